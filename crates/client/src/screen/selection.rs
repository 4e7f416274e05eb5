//! What is selected in a held pane, its text, and the word under the pointer.

use std::ops::Range;

use muster_term::{LineNumber, Rows, WIDE_PUNCTUATION};

use super::{Hold, Point};

/// Besides white space, these end a double-clicked word. Paths and URLs stay whole.
const WORD_ENDS: &str = "\"'`()[]{}<>,;|│┃";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Cell,
    Word,
    Line,
    Block,
}

/// Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Selection {
    pub unit: Unit,
    pub anchor: Point,
    pub head: Point,
    start: Point,
    end: Point,
}

impl Selection {
    pub fn new(hold: &Hold, unit: Unit, anchor: Point, head: Point) -> Self {
        let (mut start, mut end) = (anchor.min(head), anchor.max(head));
        match unit {
            Unit::Cell => {}
            Unit::Word => (start, end) = (word_at(hold, start).0, word_at(hold, end).1),
            Unit::Line => {
                start = Point { line: hold.wrapped_rows(start.line).start, col: 0 };
                end = Point { line: hold.wrapped_rows(end.line).end - 1, col: u16::MAX };
            }
            Unit::Block => {
                (start.col, end.col) = (anchor.col.min(head.col), anchor.col.max(head.col));
            }
        }
        Self { unit, anchor, head, start, end }
    }

    pub fn lines(&self) -> Range<LineNumber> {
        self.start.line..self.end.line + 1
    }

    /// The selected columns of one row.
    pub fn columns(&self, line: LineNumber) -> Option<Range<u16>> {
        let is_block = self.unit == Unit::Block;
        let from = if is_block || line == self.start.line { self.start.col } else { 0 };
        let to = if is_block || line == self.end.line { self.end.col } else { u16::MAX };
        self.lines().contains(&line).then_some(from..to.saturating_add(1))
    }

    /// Rows that wrap are joined, and blanks at the ends of lines are left out.
    pub fn text(&self, hold: &Hold) -> String {
        if self.unit != Unit::Block {
            return hold.text_between(self.start, self.end);
        }
        let rows = (self.start.line.0..=self.end.line.0).map(LineNumber).filter_map(|number| {
            Some(hold.line(number)?.text_between(self.columns(number)?).trim_end().to_owned())
        });
        rows.collect::<Vec<_>>().join("\n").trim_end_matches('\n').to_owned()
    }
}

/// The first and last cell of the word at a point.
pub fn word_at(hold: &Hold, point: Point) -> (Point, Point) {
    let (text, places) = hold.joined(hold.wrapped_rows(point.line));
    let ends_it =
        |c: char| c.is_whitespace() || WORD_ENDS.contains(c) || WIDE_PUNCTUATION.contains(c);
    let in_word = |place: &&(usize, Point)| !text[place.0..].starts_with(ends_it);
    let Some(at) = hold.place_of(&places, point) else { return (point, point) };
    let first = places[..=at].iter().rev().take_while(in_word).last();
    let last = places[at..].iter().take_while(in_word).last();
    first.zip(last).map_or((point, point), |(first, last)| (first.1, last.1))
}
