//! A file's diff as rows. All are planned, which is cheap, and only those of a page get their text.

use std::collections::HashMap;
use std::ops::Range;

use imara_diff::Hunk;
use muster_protocol::api::{DiffLine, DiffRow, DiffShape, LinePage, Spot};

use crate::diff::shared_start;
use crate::text::{MAX_SHOWN_BYTES, excerpt, without_ending};
use crate::words::{Marks, changed_words};
use crate::{FileDiff, Grammars};

const DEFAULT_CONTEXT: u32 = 3;
/// With the limit on a line, this keeps a page within a frame of the wire.
const MAX_PAGE_BYTES: usize = 256 << 10;
const MAX_PAGE_ROWS: usize = 1000;
/// In a longer edit, words are compared only between lines that face each other.
const MAX_REFLOWED_LINES: usize = 40;
const MAX_HEADING_BYTES: usize = 100;
/// How far before a gap's end its heading is looked for.
const MAX_HEADING_DISTANCE: usize = 2000;

/// The two sides, as places in a pair.
const OLD: usize = 0;
const NEW: usize = 1;

#[derive(Clone, Copy)]
enum Slot {
    Gap { old: u32, new: u32, count: u32 },
    Same { old: u32, new: u32 },
    Change { edit: usize, old: Option<u32>, new: Option<u32> },
}

impl Slot {
    fn holds(self, spot: Spot) -> bool {
        let (old, new, count) = match self {
            Self::Gap { old, new, count } => (Some(old), Some(new), count),
            Self::Same { old, new } => (Some(old), Some(new), 1),
            Self::Change { old, new, .. } => (old, new, 1),
        };
        let first = if spot.old { old } else { new };
        first.is_some_and(|first| (first + 1..=first + count).contains(&spot.line))
    }
}

/// Which rows of a file to make.
pub struct Page<'a> {
    pub shape: &'a DiffShape,
    pub offset: usize,
    pub near: Option<Spot>,
    pub limit: usize,
    /// With the file's path, which tells its language.
    pub colors: Option<(&'a Grammars, &'a str)>,
}

/// Text to find: in any case, unless it has a capital.
pub struct Query<'a>(pub &'a str);

impl Query<'_> {
    pub fn is_in(&self, bytes: &[u8]) -> bool {
        let text = String::from_utf8_lossy(bytes);
        match self.0.contains(char::is_uppercase) {
            true => text.contains(self.0),
            false => text.to_lowercase().contains(self.0),
        }
    }
}

impl FileDiff<'_> {
    pub fn page(&self, page: &Page) -> LinePage {
        let (slots, limit) = (self.plan(page.shape), page.limit.min(MAX_PAGE_ROWS));
        let near = page.near.map(|spot| {
            slots.iter().position(|slot| slot.holds(spot)).unwrap_or(slots.len().saturating_sub(1))
        });
        let offset = near.map_or(page.offset, |at| at.saturating_sub(limit / 2)).min(slots.len());
        let inker = |lines| page.colors.and_then(|(grammars, path)| grammars.inker(path, lines));
        let mut inkers = [inker(&self.old), inker(&self.new)];
        let mut marks = HashMap::new();
        let (mut rows, mut bytes) = (Vec::new(), 0);
        for slot in slots.iter().skip(offset).take(limit) {
            let mut finish = |side: usize, mut line: DiffLine| {
                if let Some(inker) = &mut inkers[side] {
                    line.inks = inker.inks_of(line.number as usize - 1);
                }
                bytes += line.text.len() + 20 * (line.inks.len() + line.changed.len());
                line
            };
            rows.push(match *slot {
                Slot::Gap { new, count, .. } => {
                    DiffRow::Gap { line: new + 1, count, heading: self.heading(new + count) }
                }
                Slot::Same { old, new } => {
                    let new = finish(NEW, plain_line(new, self.new[new as usize], 0));
                    DiffRow::Same { old_number: old + 1, new }
                }
                Slot::Change { edit, old, new } => {
                    let mut line = |side, at| self.changed_line(edit, side, at, &mut marks);
                    let (old, new) = (old.map(|at| line(OLD, at)), new.map(|at| line(NEW, at)));
                    let old = old.map(|line| finish(OLD, line));
                    DiffRow::Change { old, new: new.map(|line| finish(NEW, line)) }
                }
            });
            if bytes > MAX_PAGE_BYTES {
                break;
            }
        }
        LinePage { offset, total: slots.len(), rows }
    }

    /// The next line of the diff that has the text, within this file.
    pub fn find(&self, query: &Query, after: Option<Spot>, backward: bool) -> Option<Spot> {
        let mut slots = self.plan(&DiffShape::default());
        if backward {
            slots.reverse();
        }
        let passed = after.and_then(|spot| slots.iter().position(|slot| slot.holds(spot)));
        slots[passed.map_or(0, |at| at + 1)..].iter().find_map(|slot| {
            let (lines, at, old) = match *slot {
                Slot::Same { new, .. } | Slot::Change { new: Some(new), .. } => {
                    (&self.new, new, false)
                }
                Slot::Change { old: Some(old), .. } => (&self.old, old, true),
                _ => return None,
            };
            query.is_in(lines[at as usize]).then_some(Spot { line: at + 1, old })
        })
    }

    fn plan(&self, shape: &DiffShape) -> Vec<Slot> {
        let context = shape.context.unwrap_or(DEFAULT_CONTEXT);
        let ends = (self.old.len() as u32, self.new.len() as u32);
        let mut is_opened = vec![false; self.new.len()];
        for &(first, last) in &shape.opened {
            let lines = first.saturating_sub(1) as usize..last.min(ends.1) as usize;
            is_opened.get_mut(lines).into_iter().for_each(|lines| lines.fill(true));
        }
        let (mut slots, mut old, mut new) = (Vec::new(), 0, 0);
        for edit in 0..=self.edits.len() {
            let next = self.edits.get(edit);
            let count = next.map_or(ends.1, |it| it.after.start) - new;
            let is_shown = |step: u32| {
                edit > 0 && step < context
                    || next.is_some() && count - step <= context
                    || is_opened[(new + step) as usize]
            };
            let mut step = 0;
            while step < count {
                // A gap of one line would take the room of that line.
                let hidden = (step..count).take_while(|step| !is_shown(*step)).count() as u32;
                let (old, new) = (old + step, new + step);
                slots.push(match hidden {
                    0 | 1 => Slot::Same { old, new },
                    count => Slot::Gap { old, new, count },
                });
                step += hidden.max(1);
            }
            let Some(Hunk { before, after }) = next else { break };
            let (mut removed, mut added) = (before.clone(), after.clone());
            while !removed.is_empty() || !added.is_empty() {
                let old = removed.next();
                let new = if shape.side_by_side || old.is_none() { added.next() } else { None };
                slots.push(Slot::Change { edit, old, new });
            }
            (old, new) = (before.end, after.end);
        }
        slots
    }

    /// As in git, the nearest line above that begins with a letter.
    fn heading(&self, below: u32) -> String {
        let above = self.new[..below as usize].iter().rev().take(MAX_HEADING_DISTANCE);
        let mut above = above.filter(|_| (below as usize) < self.new.len());
        let found = above.find(|line| line.first().is_some_and(u8::is_ascii_alphabetic));
        let mut heading = found.map(|line| excerpt(line, 0)).unwrap_or_default();
        heading.truncate(heading.floor_char_boundary(MAX_HEADING_BYTES));
        heading
    }

    fn side(&self, edit: usize, side: usize) -> (&[&[u8]], Range<u32>) {
        let Hunk { before, after } = self.edits[edit].clone();
        if side == OLD { (&self.old, before) } else { (&self.new, after) }
    }

    /// A line of an edit, with the one that faces it on the other side.
    fn with_partner(&self, edit: usize, side: usize, at: u32) -> (&[u8], Option<&[u8]>) {
        let ((lines, own), (others, mut facing)) =
            (self.side(edit, side), self.side(edit, 1 - side));
        (lines[at as usize], facing.nth((at - own.start) as usize).map(|at| others[at as usize]))
    }

    fn unmarked_line(&self, edit: usize, side: usize, at: u32) -> DiffLine {
        let (bytes, partner) = self.with_partner(edit, side, at);
        let mut line = plain_line(at, bytes, partner.map_or(0, |it| shared_start(bytes, it)));
        if !bytes.ends_with(b"\n") && partner.is_none_or(|it| it.ends_with(b"\n")) {
            line.remark.get_or_insert("no newline at the end".into());
        } else if bytes.ends_with(b"\r\n") && partner.is_some_and(|it| !it.ends_with(b"\r\n")) {
            line.remark.get_or_insert("CRLF".into());
        }
        line
    }

    /// `known` has the marks that were worked out, by an edit and the first line of it compared.
    fn changed_line(
        &self,
        edit: usize,
        side: usize,
        at: u32,
        known: &mut HashMap<(usize, usize), [Vec<Marks>; 2]>,
    ) -> DiffLine {
        let ranges = [OLD, NEW].map(|side| self.side(edit, side).1);
        let offset = (at - ranges[side].start) as usize;
        let is_short = ranges.iter().all(|lines| lines.len() <= MAX_REFLOWED_LINES);
        let (first, count) = if is_short { (0, MAX_REFLOWED_LINES) } else { (offset, 1) };
        let marks = known.entry((edit, first)).or_insert_with(|| {
            let texts = [OLD, NEW].map(|side| {
                let lines = ranges[side].clone().skip(first).take(count);
                Vec::from_iter(lines.map(|at| self.unmarked_line(edit, side, at).text))
            });
            let [old, new] =
                texts.each_ref().map(|it| Vec::from_iter(it.iter().map(String::as_str)));
            changed_words(&old, &new)
        });
        let has_other_side = ranges[1 - side].len() > first;
        let changed = if has_other_side { marks[side][offset - first].clone() } else { Vec::new() };
        DiffLine { changed, ..self.unmarked_line(edit, side, at) }
    }
}

fn plain_line(at: u32, bytes: &[u8], focus: usize) -> DiffLine {
    let length = without_ending(bytes).len();
    let remark = (length > MAX_SHOWN_BYTES).then(|| format!("part of a line of {length} bytes"));
    DiffLine { number: at + 1, text: excerpt(bytes, focus), remark, ..DiffLine::default() }
}
