//! Finds the box in which a person types to the agent, and reads what is in it.

use std::ops::Range;

use serde::Deserialize;

use crate::pattern::{Pattern, matches};
use crate::screen::{Cursor, Screen, Snapshot, is_filled};

/// A manifest's `[input]` table. Each pattern is tried on one line.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct InputShape {
    /// The line above the text.
    top: Option<Pattern>,
    /// What comes before the text on its first line.
    first: Pattern,
    /// What comes before it on further lines.
    rest: Pattern,
    /// The line below the text. A box without one is known by the cursor in it.
    bottom: Option<Pattern>,
    /// Lines of the box that are no part of the text, just above `bottom`.
    #[serde(default)]
    footer_lines: u8,
    /// A line below which nothing is a live box: what looks like one is part of the transcript.
    not_above: Option<Pattern>,
    /// Text that makes the frame a dialog's. It is tried on all the lines at once.
    not_within: Option<Pattern>,
    /// Is removed from every line of the text, as a sidebar is.
    strip: Option<Pattern>,
    /// What an empty box shows.
    placeholder: Option<Pattern>,
    #[serde(default)]
    pub enter_delay_ms: u16,
}

/// Where the box is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct InputBox {
    pub top: usize,
    text: Range<usize>,
    /// The row after its last.
    pub end: usize,
}

/// What the box holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Draft {
    /// Nothing, or the agent's own placeholder.
    Empty,
    /// Text with the cursor before it: the agent's suggestion, unless a person has been typing.
    Suggestion(String),
    Text(String),
}

impl InputShape {
    pub fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        let optional = [
            &self.top,
            &self.bottom,
            &self.not_above,
            &self.not_within,
            &self.strip,
            &self.placeholder,
        ];
        optional.into_iter().flatten().chain([&self.first, &self.rest])
    }

    pub fn find(&self, lines: &Snapshot, cursor: Cursor) -> Option<InputBox> {
        let found = match &self.bottom {
            Some(bottom) => self.framed(lines, bottom),
            None => self.around_cursor(lines, cursor),
        }?;
        let is_other = matches(&self.not_within, lines.span(found.text.start, found.text.end))
            || lines.lines().skip(found.end).any(|line| matches(&self.not_above, line));
        (!is_other).then_some(found)
    }

    fn framed(&self, lines: &Snapshot, bottom: &Pattern) -> Option<InputBox> {
        let last = lines.rows_up(lines.len(), |line| bottom.is_match(line)).next()?;
        let edge = lines
            .rows_up(last, |line| {
                matches(&self.top, line) || !(self.rest.is_match(line) || self.first.is_match(line))
            })
            .next();
        let first = edge.map_or(0, |row| row + 1);
        let top = if self.top.is_some() {
            edge.filter(|&row| matches(&self.top, lines.line(row)))?
        } else {
            first
        };
        let text = first..last.checked_sub(self.footer_lines.into())?;
        (!text.is_empty() && self.first.is_match(lines.line(first))).then_some(InputBox {
            top,
            text,
            end: last + 1,
        })
    }

    fn around_cursor(&self, lines: &Snapshot, cursor: Cursor) -> Option<InputBox> {
        let (is_first, is_rest) =
            (|row| self.first.is_match(lines.line(row)), |row| self.rest.is_match(lines.line(row)));
        let cursor_row = match cursor {
            Cursor::At { row, .. } => row,
            Cursor::Hidden => return None,
            // Saved text has no cursor. Take the last prompt, if only a footer follows and it is no menu.
            Cursor::Unknown => (0..lines.len())
                .rev()
                .find(|&row| is_first(row) || !is_rest(row))
                .filter(|&row| {
                self.first
                    .after(lines.line(row))
                    .is_some_and(|text| crate::dialog::numbered(text).is_none())
            })?,
        };
        let mut top = (0..=cursor_row)
            .rev()
            .find(|&row| is_first(row) || !is_rest(row))
            .filter(|&row| is_first(row))?;
        while top > 0 && is_first(top - 1) && is_rest(top - 1) {
            top -= 1;
        }
        let end = (cursor_row + 1..).find(|&row| !is_filled(lines.line(row)) || !is_rest(row))?;
        Some(InputBox { top, text: top..end, end })
    }

    pub fn read(&self, found: &InputBox, lines: &Snapshot, screen: &dyn Screen) -> Draft {
        let inner = |row| {
            let lead = if row == found.text.start { &self.first } else { &self.rest };
            let text = lead.after(lines.line(row)).unwrap_or(lines.line(row));
            (
                lines.line(row).len() - text.len(),
                self.strip.as_ref().map_or(text.into(), |strip| strip.replace(text, "")),
            )
        };
        let Some(row) = found.text.clone().find(|&row| is_filled(&inner(row).1)) else {
            return Draft::Empty;
        };
        let text = found
            .text
            .clone()
            .map(|row| inner(row).1)
            .collect::<Vec<_>>()
            .join("\n")
            .trim()
            .to_owned();
        let (offset, line) = inner(row);
        // The first character may be drawn as the cursor, so the last one is asked for its style.
        // A paste is folded into a label in brackets, which may be dim as well.
        let last = offset + line.char_indices().next_back().map_or(0, |(at, _)| at);
        let is_dim = !text.starts_with('[') && screen.look(row, last).is_some_and(|look| look.dim);
        if is_dim || matches(&self.placeholder, &text) {
            return Draft::Empty;
        }
        let start = lines.line(row)[..offset].chars().count();
        match screen.cursor() {
            Cursor::At { row: at, column } if at == row && column <= start => {
                Draft::Suggestion(text)
            }
            _ => Draft::Text(text),
        }
    }
}
