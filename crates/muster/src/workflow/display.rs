//! A run's progress as text: a line for each event, and on a terminal a live block below them.

use std::io::{self, IsTerminal, Write};

use muster_workflow::progress::{CallState, Note, Progress};
use muster_workflow::report::{agents, call_line, note, phases, tokens};
use muster_workflow::{Entry, Status};
use muster_workflow_host::Observer;

use crate::output::printable;

const MAX_LIVE_CALLS: usize = 8;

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
