//! What is selected in a held pane, its text, and the word or link under the pointer.

use std::ops::Range;

use muster_term::LineNumber;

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
        let mut text = String::new();
        for number in (self.start.line.0..=self.end.line.0).map(LineNumber) {
            let (Some(line), Some(cols)) = (hold.line(number), self.columns(number)) else {
                continue;
            };
            let part = line.text_between(cols);
            if line.wrapped && self.unit != Unit::Block {
                text.push_str(&part);
            } else {
                text.extend([part.trim_end_matches(' '), "\n"]);
            }
        }
        text.truncate(text.trim_end_matches('\n').len());
        text
    }
}

/// The first and last cell of the word at a point.
pub fn word_at(hold: &Hold, point: Point) -> (Point, Point) {
    let (text, places) = hold.joined(hold.wrapped_rows(point.line));
    let in_word = |place: &&(usize, Point)| {
        !text[place.0..].starts_with(|c: char| c.is_whitespace() || WORD_ENDS.contains(c))
    };
    let Some(at) = index_at(hold, &places, point) else { return (point, point) };
    let first = places[..=at].iter().rev().take_while(in_word).last();
    let last = places[at..].iter().take_while(in_word).last();
    first.zip(last).map_or((point, point), |(first, last)| (first.1, last.1))
}

fn index_at(hold: &Hold, places: &[(usize, Point)], point: Point) -> Option<usize> {
    hold.line(point.line).filter(|line| usize::from(point.col) < line.width())?;
    places.iter().rposition(|place| place.1 <= point)
}

/// The OSC 8 target at a point, or else the URL that is written there.
pub fn link_at(hold: &Hold, point: Point) -> Option<String> {
    let cell = hold.line(point.line)?.cells().find(|cell| point.col < cell.col + cell.width)?;
    if let Some(target) = cell.link {
        return Some(target.to_owned());
    }
    let (text, places) = hold.joined(hold.wrapped_rows(point.line));
    let at = places[index_at(hold, &places, point)?].0;
    let starts = ["https://", "http://"].into_iter().flat_map(|scheme| text.match_indices(scheme));
    let url_from = |start: usize| {
        let mut url =
            text[start..].split(|c: char| c.is_whitespace() || "\"'`<>│".contains(c)).next()?;
        // Closing punctuation belongs to the sentence, unless the URL opened it.
        while url.ends_with(['.', ',', ';', ':', '!', '?', ']', '}'])
            || url.ends_with(')') && url.matches(')').count() > url.matches('(').count()
        {
            url = &url[..url.len() - 1];
        }
        (start..start + url.len()).contains(&at).then(|| url.to_owned())
    };
    starts.map(|(start, _)| start).find_map(url_from)
}
