//! Many entries at a glance: how each agent ended up, and its hours as a row of marks.

use std::collections::{BTreeMap, HashMap};

use muster_protocol::api::{Happening, InboxEntry, Need, Summary, TextMap, TimelineEntry};
use muster_session::AttentionReason;

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Finished,
    Failed,
    Landed,
}

pub fn of<'a>(
    entries: impl Iterator<Item = &'a TimelineEntry>,
    inbox: &[InboxEntry],
    now_unix_ms: u64,
) -> Summary {
    let mut outcomes = HashMap::new();
    for entry in entries {
        let outcome = outcomes.entry(entry.pane_id.as_ref().unwrap_or(&entry.name)).or_insert(None);
        *outcome = match (entry.kind, entry.detail.as_str()) {
            (Happening::Landing, "landed") => Some(Outcome::Landed),
            (Happening::Failed, _) | (Happening::Verdict, "failed") => Some(Outcome::Failed),
            (Happening::Verdict, _) if *outcome == Some(Outcome::Landed) => *outcome,
            (Happening::Finished, _) | (Happening::Verdict, "verified") => Some(Outcome::Finished),
            (Happening::Began | Happening::Blocked | Happening::Paused, _) => None,
            _ => *outcome,
        };
    }
    let mut summary = Summary::default();
    let is_failure = |need: &Need| {
        matches!(
            need,
            Need::FailedChecks
                | Need::Agent { reason: AttentionReason::Error | AttentionReason::Crashed, .. }
        )
    };
    for entry in inbox.iter().filter(|it| it.urgent && !is_failure(&it.need)) {
        let waiting = match &entry.need {
            Need::Paused { pane_ids, .. } => pane_ids.clone(),
            Need::Task if outcomes.get(&entry.name) == Some(&Some(Outcome::Failed)) => continue,
            Need::Task => vec![entry.name.clone()],
            _ if entry.is_about_its_pane() => vec![entry.pane_id.clone()],
            _ => continue,
        };
        outcomes.retain(|key, _| !waiting.contains(key));
        summary.waiting += waiting.len();
        summary.longest_wait_ms =
            summary.longest_wait_ms.max(now_unix_ms.saturating_sub(entry.since_unix_ms));
    }
    let count = |wanted| outcomes.values().filter(|it| **it == Some(wanted)).count();
    Summary {
        finished: count(Outcome::Finished),
        failed: count(Outcome::Failed),
        landed: count(Outcome::Landed),
        ..summary
    }
}

/// By pane. A cell shows the most telling of all that fell into its time.
pub fn strips<'a>(
    entries: impl Iterator<Item = &'a TimelineEntry>,
    now_unix_ms: u64,
    span_ms: u64,
    cells: usize,
) -> TextMap {
    const MARKS: &[u8] = b" .wvbf";
    let rank = |mark: u8| MARKS.iter().position(|it| *it == mark);
    let start = now_unix_ms.saturating_sub(span_ms);
    let cell_at = |time: u64| {
        ((time.saturating_sub(start) as u128 * cells as u128 / span_ms.max(1) as u128) as usize)
            .min(cells - 1)
    };
    let mut strips = BTreeMap::<&String, (Vec<u8>, u8)>::new();
    for entry in entries {
        let Some(pane_id) = &entry.pane_id else { continue };
        let (strip, state) = strips.entry(pane_id).or_insert_with(|| (vec![b' '; cells], b' '));
        let (mark, lasting) = match (entry.kind, entry.detail.as_str()) {
            (Happening::Began | Happening::Answered, _) => (b'w', b'w'),
            (Happening::Blocked | Happening::Paused | Happening::Stalled, _) => (b'b', b'b'),
            (Happening::Failed, _) => (b'f', b'.'),
            (Happening::Finished | Happening::Slept, _) => (b'.', b'.'),
            (Happening::Verdict, "failed") => (b'f', *state),
            (Happening::Verdict, "verified") | (Happening::Landing, "landed") => (b'v', *state),
            _ => continue,
        };
        let at = cell_at(entry.at_unix_ms);
        strip[at] = if entry.at_unix_ms < start {
            lasting
        } else {
            std::cmp::max_by_key(strip[at], mark, |it| rank(*it))
        };
        strip[at + 1..].fill(lasting);
        *state = lasting;
    }
    strips
        .into_iter()
        .map(|(pane, (strip, _))| (pane.clone(), strip.into_iter().map(char::from).collect()))
        .collect()
}
