//! Notes on lines: how they follow those through later edits, and the prompt that they become.

use std::fmt::Write;
use std::ops::Range;

use muster_protocol::api::{ApiError, Note, NoteState, Spot};
use muster_text::visible;
use serde::{Deserialize, Serialize};

use crate::FileDiff;
use crate::diff::lines_of;
use crate::text::excerpt;

pub const MAX_NOTES: usize = 100;
pub const MAX_NOTE_BYTES: usize = 4 << 10;
/// Of a longer range, only the start is quoted.
const MAX_QUOTED_LINES: usize = 8;
const MAX_QUOTED_BYTES: usize = 300;
/// An edit within this many lines of a note may be the answer to it.
const NEARBY_LINES: u32 = 3;
const MIN_DISTINCTIVE_LETTERS: usize = 10;

/// How the prompt begins.
pub const NOTES_PROMPT: &str = "I reviewed your changes and left";

/// A file as one tree has it.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub tree: &'a str,
    pub path: &'a str,
    /// `None` if the file is gone.
    pub contents: Option<&'a [u8]>,
}

/// Some lines of one tree, and what has happened to them since a note was written on them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Anchor {
    pub tree: String,
    pub path: String,
    /// Counted from 0. Where they were, if they are gone.
    lines: Range<u32>,
    quote: Vec<String>,
    on_removed: bool,
    fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Fate {
    Unchanged,
    ChangedNearby,
    Changed,
    Removed,
}

impl Anchor {
    /// On the lines from `first` to `last` of the new side, or of `old` if `first` says so.
    pub fn new(old: &[u8], new: Version, first: Spot, last: u32) -> Result<Self, ApiError> {
        let contents = new.contents.unwrap_or_default();
        let lines = lines_of(if first.old { old } else { contents });
        if first.line == 0 || last < first.line {
            return Err(ApiError::invalid_request(
                "lines count from 1, and a range goes downwards",
            ));
        }
        // A note on an empty file, or on one that has no lines to show, is about all of it.
        if last as usize > lines.len().max(1) {
            refuse!("line_not_found", "{} ends at line {}", visible(new.path), lines.len());
        }
        let range = first.line - 1..last.min(lines.len() as u32);
        Ok(Self {
            tree: new.tree.to_owned(),
            path: new.path.to_owned(),
            quote: quote(&lines, &range),
            lines: if first.old { FileDiff::new(old, contents).follow(range) } else { range },
            on_removed: first.old,
            fate: Fate::Unchanged,
        })
    }

    /// Moves to another tree, in which the file may have another name. `before` is the file in the
    /// anchor's own tree; where that was not kept, the quoted lines are looked for.
    pub fn follow(&mut self, before: Option<&[u8]>, now: Version) {
        (self.tree, self.path) = (now.tree.to_owned(), now.path.to_owned());
        let Some(contents) = now.contents else {
            self.fate = Fate::Removed;
            return;
        };
        let lines = lines_of(contents);
        let end = lines.len() as u32;
        let Some(diff) = before.map(|before| FileDiff::new(before, contents)) else {
            let found = self.find_quote(&lines);
            self.fate =
                if found.is_some() { self.fate.min(Fate::ChangedNearby) } else { Fate::Changed };
            self.lines = found.unwrap_or(self.lines.start.min(end)..self.lines.end.min(end));
            return;
        };
        let was = self.lines.clone();
        let followed = diff.follow(was.clone());
        self.lines = followed.start.min(end)..followed.end.min(end);
        if !diff.has_edit_near(&was, NEARBY_LINES) {
            return;
        }
        let is_intact = diff.old.get(span(&was)) == lines.get(span(&self.lines));
        // To a diff, lines that were moved are lines that were removed.
        let moved = (!is_intact && !self.on_removed).then(|| self.find_quote(&lines)).flatten();
        let moved = moved.filter(|it| diff.edits.iter().any(|edit| edit.after.contains(&it.start)));
        self.fate = match moved {
            Some(moved)
                if self.lines.is_empty() || self.fate >= Fate::Changed || self.is_distinctive() =>
            {
                self.lines = moved;
                Fate::ChangedNearby
            }
            _ if is_intact => self.fate.max(Fate::ChangedNearby),
            _ if self.lines.is_empty() => Fate::Removed,
            _ => Fate::Changed,
        };
    }

    /// Whether the same text elsewhere is these lines, and no other `}` or `return`.
    fn is_distinctive(&self) -> bool {
        let letters = self.quote.iter().flat_map(|it| it.chars()).filter(|c| c.is_alphanumeric());
        letters.count() >= MIN_DISTINCTIVE_LETTERS
    }

    /// Moves to another tree that has the same file.
    pub fn stay(&mut self, tree: &str) {
        tree.clone_into(&mut self.tree);
    }

    /// The nearest place that has the quoted lines, however they are indented.
    fn find_quote(&self, lines: &[&[u8]]) -> Option<Range<u32>> {
        let length = self.quote.len() as u32;
        let is_at = |start: &u32| {
            let there = lines[*start as usize..].iter().map(|line| quoted(line));
            there.zip(&self.quote).all(|(there, quoted)| there.trim() == quoted.trim())
        };
        let starts = 0..(lines.len() as u32 + 1).saturating_sub(length);
        let starts = starts.filter(|_| self.quote.iter().any(|line| !line.trim().is_empty()));
        let start = starts.filter(is_at).min_by_key(|start| start.abs_diff(self.lines.start))?;
        let is_cut = self.quote.len() == MAX_QUOTED_LINES;
        let length = if is_cut { length.max(self.lines.len() as u32) } else { length };
        Some(start..(start + length).min(lines.len() as u32))
    }

    /// The first and the last line, as people count them.
    pub fn numbers(&self) -> (u32, u32) {
        (self.lines.start + 1, self.lines.end.max(self.lines.start + 1))
    }
}

fn span(lines: &Range<u32>) -> Range<usize> {
    lines.start as usize..lines.end as usize
}

fn quoted(line: &[u8]) -> String {
    muster_text::shorten_bytes(&excerpt(line, 0), MAX_QUOTED_BYTES)
}

fn quote(lines: &[&[u8]], range: &Range<u32>) -> Vec<String> {
    let lines = lines.get(span(range)).unwrap_or_default();
    lines.iter().take(MAX_QUOTED_LINES).map(|line| quoted(line)).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Progress {
    Unsent,
    Sent,
    /// A turn has begun since it was sent.
    Heard,
    Answered,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Entry {
    id: u32,
    text: String,
    anchor: Anchor,
    progress: Progress,
}

impl Entry {
    fn note(&self) -> Note {
        let (line, last_line) = self.anchor.numbers();
        let Anchor { path, quote, on_removed, fate, .. } = self.anchor.clone();
        let state = match (self.progress, fate) {
            (Progress::Unsent, _) => NoteState::Unsent,
            (_, Fate::Changed) => NoteState::Changed,
            (_, Fate::Removed) => NoteState::Removed,
            (_, Fate::ChangedNearby) => NoteState::ChangedNearby,
            (Progress::Answered, _) => NoteState::Unchanged,
            _ => NoteState::Sent,
        };
        Note {
            id: self.id,
            path,
            line,
            last_line,
            text: self.text.clone(),
            quote,
            on_removed,
            state,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Notes {
    entries: Vec<Entry>,
    last_id: u32,
}

impl Notes {
    pub fn add(&mut self, anchor: Anchor, text: &str) -> Result<Note, ApiError> {
        let text = accepted(text)?;
        if self.unsent().count() >= MAX_NOTES {
            refuse!("too_many_notes", "{MAX_NOTES} notes are waiting already; send those first");
        }
        self.last_id += 1;
        let entry = Entry { id: self.last_id, text, anchor, progress: Progress::Unsent };
        let note = entry.note();
        self.entries.push(entry);
        Ok(note)
    }

    /// Without `text`, it deletes the note.
    pub fn edit(&mut self, id: u32, text: Option<&str>) -> Result<(), ApiError> {
        let at = self.entries.iter().position(|it| it.id == id);
        let at = at.ok_or_else(|| api_error!("note_not_found", "there is no note {id}"))?;
        match text.map(accepted).transpose()? {
            Some(text) => {
                (self.entries[at].text, self.entries[at].progress) = (text, Progress::Unsent)
            }
            None => drop(self.entries.remove(at)),
        }
        Ok(())
    }

    pub fn anchors(&mut self) -> impl Iterator<Item = &mut Anchor> {
        self.entries.iter_mut().map(|it| &mut it.anchor)
    }

    pub fn trees(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|it| it.anchor.tree.as_str())
    }

    fn unsent(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|it| it.progress == Progress::Unsent)
    }

    /// In the order of their files and lines.
    pub fn list(&self) -> Vec<Note> {
        let mut notes = Vec::from_iter(self.entries.iter().map(Entry::note));
        notes.sort_by(|a, b| (&a.path, a.line, a.id).cmp(&(&b.path, b.line, b.id)));
        notes
    }

    /// All the unsent notes as one prompt, with their ids.
    pub fn prompt(&self) -> Option<(String, Vec<u32>)> {
        let notes =
            Vec::from_iter(self.list().into_iter().filter(|it| it.state == NoteState::Unsent));
        let mut prompt = match notes.len() {
            0 => return None,
            1 => format!("{NOTES_PROMPT} a note. Please address it.\n"),
            count => format!("{NOTES_PROMPT} {count} notes. Please address each.\n"),
        };
        for note in &notes {
            let _ = write!(prompt, "\n{}:{}", visible(&note.path), note.lines());
            prompt += if note.on_removed { " (on lines that you removed)\n" } else { "\n" };
            for line in &note.quote {
                let _ = writeln!(prompt, "> {line}");
            }
            let _ = writeln!(prompt, "{}", note.text);
        }
        Some((prompt, notes.iter().map(|it| it.id).collect()))
    }

    /// These are on their way. Those that were answered earlier have been seen, and go.
    pub fn sent(&mut self, ids: &[u32]) {
        self.entries.retain(|it| it.progress != Progress::Answered);
        for it in self.entries.iter_mut().filter(|it| ids.contains(&it.id)) {
            (it.progress, it.anchor.fate) = (Progress::Sent, Fate::Unchanged);
        }
    }

    /// These never reached the agent.
    pub fn missed(&mut self, ids: &[u32]) {
        let missed = self.entries.iter_mut().filter(|it| ids.contains(&it.id));
        missed.for_each(|it| it.progress = Progress::Unsent);
    }

    pub fn turn_began(&mut self) {
        self.advance(Progress::Sent, Progress::Heard);
    }

    pub fn turn_ended(&mut self) {
        self.advance(Progress::Heard, Progress::Answered);
    }

    fn advance(&mut self, from: Progress, to: Progress) {
        self.entries.iter_mut().filter(|it| it.progress == from).for_each(|it| it.progress = to);
    }

    /// The review is over. What nobody has been told yet stays.
    pub fn close(&mut self) {
        self.entries.retain(|it| matches!(it.progress, Progress::Unsent | Progress::Sent));
    }
}

fn accepted(text: &str) -> Result<String, ApiError> {
    match text.trim() {
        "" => Err(ApiError::invalid_request("the note is empty")),
        long if long.len() > MAX_NOTE_BYTES => {
            Err(ApiError::invalid_request(format!("a note takes {MAX_NOTE_BYTES} bytes at most")))
        }
        text => Ok(Vec::from_iter(text.lines().map(visible)).join("\n")),
    }
}
