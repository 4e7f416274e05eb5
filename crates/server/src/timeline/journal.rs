//! The timeline's entries, in memory and as lines of a private file.

use std::collections::VecDeque;
use std::io::Write;
use std::path::{Path, PathBuf};

use muster_os::{file, now_unix_ms};
use muster_protocol::api::TimelineEntry;
use serde::{Deserialize, Serialize};

const FILE_NAME: &str = "timeline.jsonl";
const MAX_ENTRIES: usize = 10_000;
const MAX_AGE_MS: u64 = 14 * 24 * 3_600_000;
const MAX_FILE_BYTES: u64 = 64 << 20;

/// One that cannot be read, such as a line that a crash cut short, is passed over.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Line {
    Entry(TimelineEntry),
    /// The last client has detached, or the first has attached.
    Presence {
        present: bool,
        at_unix_ms: u64,
    },
}

#[derive(Default)]
pub struct Timeline {
    path: PathBuf,
    entries: VecDeque<TimelineEntry>,
    lines_in_file: usize,
    is_person_present: bool,
    left_unix_ms: u64,
}

impl Timeline {
    pub(super) fn open(session_dir: &Path) -> Self {
        let mut timeline = Self { path: session_dir.join(FILE_NAME), ..Self::default() };
        let bytes = file::read(&timeline.path, MAX_FILE_BYTES).unwrap_or_default();
        for line in
            bytes.split(|byte| *byte == b'\n').filter_map(|it| serde_json::from_slice(it).ok())
        {
            timeline.take(line);
        }
        // Whoever was attached to the last server has seen all up to its end.
        if std::mem::take(&mut timeline.is_person_present) {
            timeline.left_unix_ms = timeline.entries.back().map_or(0, |it| it.at_unix_ms + 1);
        }
        if timeline.lines_in_file > timeline.entries.len() + MAX_ENTRIES / 100
            || !bytes.is_empty() && !bytes.ends_with(b"\n")
        {
            timeline.rewrite();
        }
        timeline
    }

    pub(super) fn since(&self, unix_ms: u64) -> impl Iterator<Item = &TimelineEntry> {
        self.entries.iter().filter(move |it| it.at_unix_ms >= unix_ms)
    }

    /// When the last client detached, or 0 if there has been none.
    pub(super) fn absence_began(&self) -> u64 {
        self.left_unix_ms
    }

    pub(super) fn add(&mut self, entry: TimelineEntry) {
        self.append(Line::Entry(entry));
    }

    pub fn note_presence(&mut self, present: bool) {
        if present != self.is_person_present {
            self.append(Line::Presence { present, at_unix_ms: now_unix_ms() });
        }
    }

    fn take(&mut self, line: Line) {
        self.lines_in_file += 1;
        match line {
            Line::Entry(entry) => self.entries.push_back(entry),
            Line::Presence { present: true, .. } => self.is_person_present = true,
            Line::Presence { at_unix_ms, .. } => {
                (self.is_person_present, self.left_unix_ms) = (false, at_unix_ms)
            }
        }
        let oldest = now_unix_ms().saturating_sub(MAX_AGE_MS);
        while self.entries.len() > MAX_ENTRIES
            || self.entries.front().is_some_and(|it| it.at_unix_ms < oldest)
        {
            self.entries.pop_front();
        }
    }

    fn append(&mut self, line: Line) {
        let text = format!("{}\n", serde_json::json!(line));
        self.take(line);
        if self.lines_in_file > self.entries.len() + MAX_ENTRIES / 4 {
            self.rewrite();
        } else if let Err(error) =
            file::append_private(&self.path).and_then(|mut it| it.write_all(text.as_bytes()))
        {
            log::warn!("the timeline misses an entry: {error}");
        }
    }

    fn rewrite(&mut self) {
        let presence =
            |present| serde_json::json!(Line::Presence { present, at_unix_ms: self.left_unix_ms });
        let presence = [Some(presence(false)), self.is_person_present.then(|| presence(true))];
        let lines = self
            .entries
            .iter()
            .map(|it| serde_json::json!(it))
            .chain(presence.into_iter().flatten());
        self.lines_in_file = self.entries.len();
        if let Err(error) = file::write_atomically(
            &self.path,
            lines.map(|it| format!("{it}\n")).collect::<String>(),
        ) {
            log::warn!("cannot shorten the timeline: {error}");
        }
    }
}
