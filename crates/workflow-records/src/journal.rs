//! The journal: one JSON line for all that happens in a run, and what a resume takes from it.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::PathBuf;

use muster_declare::{records, words};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::{CallId, Key, Kind, Tokens};

/// Raised only when an older muster would misread a journal; new fields and entries don't.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Entry {
    /// Opens the first launch and each resume.
    Launched(Box<Launch>),
    Phase {
        title: String,
    },
    Note {
        level: Level,
        text: String,
    },
    Started(Heading),
    /// The call was answered from an earlier launch.
    Reused(Heading),
    Result {
        call: CallId,
        key: Key,
        value: Value,
        tokens: Tokens,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        volatile: bool,
    },
    Failed {
        call: CallId,
        error: String,
        tokens: Tokens,
    },
    Ended {
        #[serde(flatten)]
        ending: Ending,
        tree: Option<String>,
        unix_ms: u64,
    },
    #[serde(other)]
    Unknown,
}

/// All that is needed to run a workflow again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub format: u32,
    pub run_id: String,
    pub name: String,
    /// The script's path, or `bundled:NAME`.
    pub origin: String,
    pub script_sha256: String,
    pub phases: Vec<String>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub args: Option<Value>,
    pub cwd: PathBuf,
    pub settings: Settings,
    /// The git tree of the working files.
    pub tree: Option<String>,
    pub unix_ms: u64,
}

/// Keeps `null` apart from an absent field, as scripts tell `null` from `undefined`.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub agent: Option<String>,
    pub agent_args: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allow_edits: bool,
    /// Tiers to models, over those of the manifest.
    pub models: BTreeMap<String, String>,
    pub runner_command: Option<String>,
    pub budget: Option<u64>,
    pub concurrency: Option<usize>,
    pub call_timeout_seconds: Option<u64>,
}

records! {
    #[schemars(rename = "WorkflowHeading")]
    struct Heading {
        call: CallId,
        key: Key,
        kind: Kind,
        label: String,
        phase: Option<String>,
        model: Option<String>,
    }

    /// Why a run failed, and where in which script.
    #[derive(Default)]
    #[schemars(rename = "WorkflowFailure")]
    struct Failure {
        message: String,
        file: Option<String>,
        line: Option<usize>,
        /// The text of that line.
        source: Option<String>,
    }
}

words! {
    #[schemars(rename = "WorkflowLevel")]
    enum Level {
        Log,
        Warning,
        /// An item of `pipeline` or `parallel` became `null`.
        Dropped,
        /// A limit was reached.
        Capped,
    }

    #[schemars(rename = "WorkflowStatus")]
    enum Status {
        Running,
        Completed,
        Failed,
        Stopped,
        /// The process died without ending its journal.
        Interrupted,
        #[strum(to_string = "dry run")]
        DryRun,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub status: Status,
    pub value: Value,
    pub error: Option<Failure>,
}

impl Ending {
    pub fn failed(failure: Failure) -> Self {
        Self { status: Status::Failed, value: Value::Null, error: Some(failure) }
    }
}

impl Status {
    /// Whether the run ended before its script did, so that it is worth resuming.
    pub fn is_cut_short(self) -> bool {
        matches!(self, Self::Failed | Self::Stopped | Self::Interrupted)
    }
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self { message, file: Some(file), line: Some(line), source: Some(source) } => {
                write!(formatter, "{file}:{line}: {message}\n  {line} | {source}")
            }
            Self { message, .. } => formatter.write_str(message),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the journal has format {0}, and this muster reads up to {FORMAT}; upgrade muster")]
pub struct NewerFormat(u64);

/// A journal's entries. A line that a crash cut short costs only the call on that line.
#[derive(Debug, Default)]
pub struct Journal {
    pub entries: Vec<Entry>,
    pub damaged_lines: usize,
}

impl Journal {
    pub fn parse(bytes: &[u8]) -> Result<Self, NewerFormat> {
        let mut journal = Self::default();
        for line in bytes.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()) {
            let line: Value = serde_json::from_slice(line).unwrap_or_default();
            if let Some(format) = line["format"].as_u64().filter(|&found| found > FORMAT.into()) {
                return Err(NewerFormat(format));
            }
            match Entry::deserialize(line) {
                Ok(entry) => journal.entries.push(entry),
                Err(_) => journal.damaged_lines += 1,
            }
        }
        Ok(journal)
    }

    pub fn last_launch(&self) -> Option<&Launch> {
        self.entries.iter().rev().find_map(|entry| match entry {
            Entry::Launched(launch) => Some(&**launch),
            _ => None,
        })
    }

    /// The tree that the run saw last.
    pub fn last_tree(&self) -> Option<&str> {
        self.entries.iter().rev().find_map(Entry::tree)
    }

    /// The results that still hold now that the working files are `tree`.
    pub fn replay(&self, tree: Option<&str>) -> Replay {
        let mut replay = Replay::default();
        let mut known_tree = None;
        for (order, entry) in self.entries.iter().enumerate() {
            match entry {
                Entry::Result { key, value, tokens, volatile, .. } => {
                    let (value, tokens, volatile) = (value.clone(), *tokens, *volatile);
                    replay.0.insert(key.clone(), Recorded { order, value, tokens, volatile });
                }
                Entry::Reused(Heading { key, .. }) => {
                    replay.0.entry(key.clone()).and_modify(|recorded| recorded.order = order);
                }
                Entry::Launched(_) if entry.tree() != known_tree => replay.forget_volatile(),
                _ => {}
            }
            known_tree = entry.tree().or(known_tree);
        }
        if tree.is_none() || tree != known_tree {
            replay.forget_volatile();
        }
        replay
    }
}

impl Entry {
    fn tree(&self) -> Option<&str> {
        match self {
            Self::Launched(launch) => launch.tree.as_deref(),
            Self::Ended { tree, .. } => tree.as_deref(),
            _ => None,
        }
    }
}

#[derive(Debug, Default)]
pub struct Replay(HashMap<Key, Recorded>);

#[derive(Debug)]
pub struct Recorded {
    /// Results are handed back in the order in which they first came, since scripts can see it.
    pub order: usize,
    pub value: Value,
    pub tokens: Tokens,
    volatile: bool,
}

impl Replay {
    pub fn take(&mut self, key: &Key) -> Option<Recorded> {
        self.0.remove(key)
    }

    fn forget_volatile(&mut self) {
        self.0.retain(|_, recorded| !recorded.volatile);
    }
}
