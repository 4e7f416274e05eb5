//! What scripts have reported about one pane or workspace, and until when.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use muster_protocol::api::{ApiError, PaneReportMetadata, Status, TextMap};
use muster_session::clean_label;
use serde::{Deserialize, Serialize};
use strum::VariantNames;

const MAX_TEXT_CHARS: usize = 80;
const MAX_SOURCE_BYTES: usize = 80;
const MAX_TOKEN_NAME_BYTES: usize = 32;
const MAX_TOKENS_PER_REPORT: usize = 16;
const MAX_TOKENS: usize = 32;
const MAX_SEQUENCED_SOURCES: usize = 32;
/// Titles, names and labels of all sources together. The oldest give way.
const MAX_SHOWN: usize = 224;
const TTL_MS: RangeInclusive<u64> = 1..=86_400_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reports {
    /// Oldest first, so the newest report of a field is the one that shows.
    entries: Vec<Entry>,
    last_seq: BTreeMap<String, u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entry {
    field: Field,
    text: String,
    source: String,
    agent: Option<String>,
    reporter: Option<String>,
    expires_unix_ms: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Field {
    Title,
    DisplayAgent,
    StateLabel(Status),
    Token(String),
}

#[derive(Debug, Default, PartialEq)]
pub struct Shown {
    pub title: Option<String>,
    pub display_agent: Option<String>,
    pub state_labels: TextMap,
    pub tokens: TextMap,
}

impl Reports {
    /// Takes in all of a report, or none of it. A late one is ignored.
    pub fn apply(&mut self, report: &PaneReportMetadata, now_unix_ms: u64) -> Result<(), ApiError> {
        let changes = changes(report)?;
        let source = report.source.trim();
        let last_seq = self.last_seq.get(source);
        if report.lifetime.seq.zip(last_seq).is_some_and(|(seq, last)| seq <= *last) {
            return Ok(());
        }
        if report.lifetime.seq.is_some()
            && last_seq.is_none()
            && self.last_seq.len() >= MAX_SEQUENCED_SOURCES
        {
            refuse!(
                "metadata_sequence_source_limit",
                "at most {MAX_SEQUENCED_SOURCES} sources may number their reports"
            );
        }
        let mut entries = self.entries.clone();
        for (field, text) in changes {
            // A token is one value for all; each source has its own title, name and labels.
            entries.retain(|old| old.field != field || !old.is_token() && old.source != source);
            entries.extend(text.map(|text| Entry {
                field,
                text,
                source: source.to_owned(),
                agent: report.agent.as_deref().and_then(clean),
                reporter: report.applies_to_source.as_deref().and_then(clean),
                expires_unix_ms: report.lifetime.ttl_ms.map(|ttl| now_unix_ms + ttl),
            }));
        }
        let tokens = entries.iter().filter(|entry| entry.is_token()).count();
        if tokens > MAX_TOKENS {
            refuse!("metadata_token_limit", "at most {MAX_TOKENS} tokens");
        }
        let surplus = (entries.len() - tokens).saturating_sub(MAX_SHOWN);
        entries.extract_if(.., |entry| !entry.is_token()).take(surplus).for_each(drop);
        self.entries = entries;
        self.last_seq.extend(report.lifetime.seq.map(|seq| (source.to_owned(), seq)));
        Ok(())
    }

    /// Forgets what is due, and says when the next entry is.
    pub fn expire(&mut self, now_unix_ms: u64) -> Option<u64> {
        self.entries.retain(|entry| entry.expires_unix_ms.is_none_or(|due| due > now_unix_ms));
        self.entries.iter().filter_map(|entry| entry.expires_unix_ms).min()
    }

    /// What shows while the pane has this agent, whose state this source reports.
    pub fn shown(&self, agent: Option<&str>, reporter: Option<&str>) -> Shown {
        let holds = |wanted: &Option<String>, now| wanted.is_none() || wanted.as_deref() == now;
        let mut shown = Shown::default();
        for entry in &self.entries {
            let text = entry.text.clone();
            match &entry.field {
                Field::Token(name) => _ = shown.tokens.insert(name.clone(), text),
                _ if !holds(&entry.agent, agent) || !holds(&entry.reporter, reporter) => {}
                Field::Title => shown.title = Some(text),
                Field::DisplayAgent => shown.display_agent = Some(text),
                Field::StateLabel(status) => {
                    _ = shown.state_labels.insert(status.word().into(), text)
                }
            }
        }
        shown
    }
}

impl Entry {
    fn is_token(&self) -> bool {
        matches!(self.field, Field::Token(_))
    }
}

/// Each field that a report names, with its new text or `None` to clear it.
fn changes(report: &PaneReportMetadata) -> Result<Vec<(Field, Option<String>)>, ApiError> {
    check_source(&report.source).map_err(|rule| invalid("source", rule))?;
    if report.lifetime.ttl_ms.is_some_and(|ttl| !TTL_MS.contains(&ttl)) {
        return Err(invalid("ttl", format!("ttl_ms must be from 1 to {}", TTL_MS.end())));
    }
    if report.tokens.len() > MAX_TOKENS_PER_REPORT {
        return Err(invalid(
            "token",
            format!("at most {MAX_TOKENS_PER_REPORT} tokens in one report"),
        ));
    }
    if report.clear_title && report.title.is_some()
        || report.clear_display_agent && report.display_agent.is_some()
        || report.clear_state_labels && !report.state_labels.is_empty()
    {
        return Err(invalid("request", "a report cannot both set and clear a field"));
    }
    let mut changes = Vec::new();
    for (field, text, clear) in [
        (Field::Title, &report.title, report.clear_title),
        (Field::DisplayAgent, &report.display_agent, report.clear_display_agent),
    ] {
        changes.extend((clear || text.is_some()).then(|| (field, text.as_deref().and_then(clean))));
    }
    if report.clear_state_labels {
        changes.extend(
            Status::VARIANTS
                .iter()
                .flat_map(|it| it.parse())
                .map(|it| (Field::StateLabel(it), None)),
        );
    }
    for (word, text) in &report.state_labels {
        let unknown = |_| api_error!("invalid_state_label", "{word:?} is not a status");
        changes.push((Field::StateLabel(word.parse().map_err(unknown)?), clean(text)));
    }
    for (name, text) in &report.tokens {
        check_token_name(name).map_err(|rule| invalid("token", rule))?;
        changes.push((Field::Token(name.clone()), text.as_deref().and_then(clean)));
    }
    if changes.is_empty() {
        return Err(invalid("request", "a report must set or clear something"));
    }
    Ok(changes)
}

pub fn check_source(source: &str) -> Result<(), String> {
    check_name("source", source.trim(), MAX_SOURCE_BYTES, ":._-")
}

pub fn check_token_name(name: &str) -> Result<(), String> {
    check_name("token", name, MAX_TOKEN_NAME_BYTES, "_-")
}

fn check_name(what: &str, name: &str, max_bytes: usize, punctuation: &str) -> Result<(), String> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
    if (1..=max_bytes).contains(&name.len()) && name.chars().all(allowed) {
        return Ok(());
    }
    Err(format!(
        "the {what} {name:?} must be 1 to {max_bytes} letters, digits or any of {punctuation}"
    ))
}

pub fn clean(text: &str) -> Option<String> {
    clean_label(&clean_label(text)?.chars().take(MAX_TEXT_CHARS).collect::<String>())
}

fn invalid(part: &str, message: impl std::fmt::Display) -> ApiError {
    ApiError::new(format!("invalid_metadata_{part}"), message)
}
