//! A run's progress as text: a line for each event, and on a terminal a live block below them.

use std::io::{self, IsTerminal, Write};

use muster_workflow::journal::Level;
use muster_workflow::progress::{CallProgress, CallState, Note, Progress};
use muster_workflow::{Entry, Kind, Status, shorten};
use serde_json::Value;

use crate::output::printable;

const MAX_LIVE_CALLS: usize = 8;
const MAX_ERROR_CHARS: usize = 400;

/// Something that shows a run while it goes on.
pub trait Observer: Send {
    /// `progress` already includes `entries`. After a pause, there is one update with none.
    fn update(&mut self, progress: &Progress, entries: &[Entry]);
}

/// Writes to standard error, so that standard output holds only the result.
pub struct Display {
    is_live: bool,
    /// Rows of the live block that lie above the cursor.
    live_rows: usize,
    /// At the block's start, the cursor keeps its place when a split rewraps the rows.
    rests_at_start: bool,
    shown_phase: Option<String>,
}

impl Display {
    pub fn of_own_run() -> Self {
        Self { rests_at_start: true, ..Self::of_followed_run() }
    }

    /// Ctrl-C ends a follower at once, and the prompt must then come below the block.
    pub fn of_followed_run() -> Self {
        let is_live = io::stderr().is_terminal();
        Self { is_live, live_rows: 0, rests_at_start: false, shown_phase: None }
    }

    fn back_to_start(&mut self) -> String {
        match std::mem::take(&mut self.live_rows) {
            0 => "\r".to_owned(),
            rows => format!("\x1b[{rows}F"),
        }
    }

    fn line(&mut self, progress: &Progress, entry: &Entry) -> Option<String> {
        match entry {
            Entry::Launched(launch) => Some(format!("{} · {}", launch.name, launch.run_id)),
            Entry::Phase { title } => (self.shown_phase.replace(title.clone()).as_ref()
                != Some(title))
            .then(|| format!("{title}:")),
            Entry::Note { level, text } => {
                Some(format!("  {}", note(&Note { level: *level, text: text.clone() })))
            }
            Entry::Result { call, .. } | Entry::Failed { call, .. } => {
                progress.calls.get(call).map(call_line)
            }
            Entry::Reused(heading) => progress.calls.get(&heading.call).map(call_line),
            _ => None,
        }
    }
}

impl Observer for Display {
    fn update(&mut self, progress: &Progress, entries: &[Entry]) {
        let mut text = if self.is_live { self.back_to_start() + "\x1b[J" } else { String::new() };
        for line in
            entries.iter().filter_map(|entry| self.line(progress, entry)).collect::<Vec<_>>()
        {
            text += &(printable(&line) + "\n");
        }
        if self.is_live && progress.status == Status::Running {
            let running = progress.calls_in(CallState::Running).take(MAX_LIVE_CALLS);
            let totals = [
                phases(progress),
                format!("agents: {}", agents(progress)),
                format!("tokens: {}", tokens(progress)),
            ];
            for row in running.map(call_line).chain(totals) {
                // With wrapping off, each takes one row at any width.
                text += &format!("\x1b[?7l{}\x1b[?7h\n", printable(&row.replace('\n', " ")));
                self.live_rows += 1;
            }
            if self.rests_at_start {
                text += &self.back_to_start();
            }
        }
        let _ = io::stderr().write_all(text.as_bytes());
    }
}

/// Tells the person, on standard error.
pub fn say(text: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(text));
}

pub fn call_line(call: &CallProgress) -> String {
    let (mark, word) = match (call.state, call.heading.kind) {
        (CallState::Running, Kind::Approve) => ('▲', "needs you"),
        (CallState::Running, _) => ('◐', "working"),
        (CallState::Done, _) => ('✓', "done"),
        (CallState::Reused, _) => ('↺', "reused"),
        (CallState::Failed, _) => ('✗', "failed"),
        (CallState::Unfinished, _) => ('○', "unfinished"),
    };
    let kind = match call.heading.kind {
        Kind::Check => "check: ",
        Kind::Approve => "approve: ",
        _ => "",
    };
    let mut line =
        format!("  {mark} {word:<7} #{} {kind}{}", call.heading.call, call.heading.label);
    let tokens = (call.tokens.output > 0).then(|| format!("{} tokens", call.tokens.output));
    let error = call.error.as_ref().map(|error| shorten(error, MAX_ERROR_CHARS));
    for detail in [call.heading.model.clone(), tokens, error].into_iter().flatten() {
        line += &format!(" · {detail}");
    }
    line
}

pub fn note(Note { level, text }: &Note) -> String {
    match level {
        Level::Log => text.clone(),
        Level::Warning => format!("warning: {text}"),
        Level::Dropped => format!("dropped: {text}"),
        Level::Capped => format!("capped: {text}"),
    }
}

/// Each phase with its finished and started calls, as in `Review 3/3 › Refute 1/6`.
pub fn phases(progress: &Progress) -> String {
    Vec::from_iter(progress.phases.iter().map(|title| phase(progress, title))).join(" › ")
}

pub fn phase(progress: &Progress, title: &str) -> String {
    let calls = progress.calls.values().filter(|call| call.heading.phase.as_deref() == Some(title));
    let is_over = |call: &&CallProgress| call.state != CallState::Running;
    match calls.clone().count() {
        0 => title.to_owned(),
        started => format!("{title} {}/{started}", calls.filter(is_over).count()),
    }
}

pub fn agents(progress: &Progress) -> String {
    let usage = &progress.usage;
    let running = progress.calls_in(CallState::Running).filter(|c| c.heading.kind == Kind::Agent);
    let others = [
        (running.count(), "working"),
        (usage.agents_reused, "reused"),
        (usage.agents_error, "failed"),
    ];
    let others = others.iter().filter(|(count, _)| *count > 0);
    others.fold(format!("{} done", usage.agents_done), |text, (count, word)| {
        format!("{text}, {count} {word}")
    })
}

pub fn tokens(progress: &Progress) -> String {
    let budget = progress.budget.map(|total| format!(" of {}", rounded(total))).unwrap_or_default();
    let usage = &progress.usage;
    format!("{} in, {}{budget} out", rounded(usage.input_tokens), rounded(usage.output_tokens))
}

fn rounded(count: u64) -> String {
    match count {
        0..10_000 => count.to_string(),
        10_000..10_000_000 => format!("{}k", count / 1000),
        _ => format!("{}M", count / 1_000_000),
    }
}

pub fn summary(progress: &Progress) -> String {
    format!("{} · agents: {} · tokens: {}", progress.status, agents(progress), tokens(progress))
}

pub fn conclusion(progress: &Progress) -> String {
    let mut text = summary(progress);
    if let Some(failure) = &progress.error {
        text += &format!("\n{failure}");
    }
    if matches!(progress.status, Status::Failed | Status::Stopped | Status::Interrupted) {
        text += &format!("\nTo go on: muster workflow run --resume {}", progress.run_id);
    }
    text
}

/// All that is known of a run.
pub fn report(progress: &Progress) -> String {
    let mut lines = vec![format!("{} · {}", progress.name, progress.run_id), phases(progress)];
    lines.extend(progress.calls.values().map(call_line));
    lines.extend(progress.logs.iter().map(note));
    lines.extend([conclusion(progress), value(&progress.value)]);
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

pub fn value(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => format!("{other:#}"),
    }
}
