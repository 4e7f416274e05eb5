//! Finding one's way in numbered rows: words, paragraphs, matches, links and the text in between.

use std::ops::Range;

use crate::{Line, LineNumber, Terminal};

/// How many rows each way a wrapped line is followed.
const MAX_WRAPS: u64 = 200;

/// Text in Chinese and Japanese has these and no blanks, so they end a word or a link.
pub const WIDE_PUNCTUATION: &str =
    "、。，．：；！？（）［］｛｝〈〉《》「」『』【】〔〕〖〗＜＞＂＇｜｡｢｣､“”‘’…";

/// A cell of scrollback or screen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub line: LineNumber,
    pub col: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heading {
    Up,
    Down,
}

impl Heading {
    pub fn reversed(self) -> Self {
        if self == Self::Up { Self::Down } else { Self::Up }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Blank,
    Word,
    Symbol,
}

/// Rows of a terminal, of which some may be missing.
pub trait Rows {
    fn line(&self, number: LineNumber) -> Option<&Line>;

    fn range(&self) -> Range<LineNumber>;

    /// The rows that make up one printed line.
    fn wrapped_rows(&self, line: LineNumber) -> Range<LineNumber> {
        let wraps = |number| self.line(number).is_some_and(|row| row.wrapped);
        let before = (1..=MAX_WRAPS.min(line.0)).take_while(|&back| wraps(line - back)).count();
        let after = (0..MAX_WRAPS).take_while(|&ahead| wraps(line + ahead)).count();
        line - before as u64..line + after as u64 + 1
    }

    /// The text of some rows without breaks, and the cell at which each grapheme's bytes start.
    fn joined(&self, rows: Range<LineNumber>) -> (String, Vec<(usize, Point)>) {
        let (mut text, mut places) = (String::new(), Vec::new());
        for line in (rows.start.0..rows.end.0).map(LineNumber) {
            for cell in self.line(line).into_iter().flat_map(Line::cells) {
                places.push((text.len(), Point { line, col: cell.col }));
                text.push_str(cell.text);
            }
        }
        (text, places)
    }

    /// Which of the `places` of [`Rows::joined`] covers a point.
    fn place_of(&self, places: &[(usize, Point)], point: Point) -> Option<usize> {
        self.line(point.line).filter(|line| usize::from(point.col) < line.width())?;
        places.iter().rposition(|place| place.1 <= point)
    }

    /// The column at which each cell of a row starts, and its first character.
    fn characters(&self, line: LineNumber) -> Vec<(u16, char)> {
        let cells = self.line(line).into_iter().flat_map(|line| line.cells());
        let mut all: Vec<_> = cells.filter_map(|c| Some((c.col, c.text.chars().next()?))).collect();
        if !self.line(line).is_some_and(|line| line.wrapped) {
            all.truncate(all.iter().rposition(|cell| cell.1 != ' ').map_or(0, |last| last + 1));
        }
        all
    }

    /// The cells after or before a point, nearest first. A line's end counts as a blank.
    fn walk(&self, from: Point, heading: Heading) -> impl Iterator<Item = (Point, char)> {
        let step = move |line: &LineNumber| match heading {
            Heading::Down => Some(*line + 1),
            Heading::Up => line.0.checked_sub(1).map(LineNumber),
        };
        let lines = std::iter::successors(Some(from.line), step);
        let cells = lines.map_while(move |line| {
            let end = (!self.line(line)?.wrapped).then_some((u16::MAX, ' '));
            let mut row = self.characters(line);
            row.extend(end);
            if heading == Heading::Up {
                row.reverse();
            }
            Some(row.into_iter().map(move |(col, character)| (Point { line, col }, character)))
        });
        let is_beyond =
            move |at: Point| if heading == Heading::Down { at > from } else { at < from };
        cells.flatten().filter(move |cell| is_beyond(cell.0))
    }

    /// Where one of vi's `w`, `b` and `e`, or its capital, leads.
    fn word_motion(&self, from: Point, motion: char) -> Option<Point> {
        let class = |character: char| match character {
            _ if character.is_whitespace() => Class::Blank,
            _ if character.is_alphanumeric() || character == '_' => Class::Word,
            _ if motion.is_uppercase() => Class::Word,
            _ => Class::Symbol,
        };
        let heading = if matches!(motion, 'b' | 'B') { Heading::Up } else { Heading::Down };
        let mut cells = self.walk(from, heading).map(|(at, character)| (at, class(character)));
        if matches!(motion, 'w' | 'W') {
            let here = self.characters(from.line).into_iter().find(|cell| cell.0 == from.col);
            let here = here.map_or(Class::Blank, |cell| class(cell.1));
            let mut rest = cells.skip_while(|cell| cell.1 == here);
            return rest.find(|cell| cell.1 != Class::Blank).map(|cell| cell.0);
        }
        let (start, kind) = cells.find(|cell| cell.1 != Class::Blank)?;
        Some(cells.take_while(|cell| cell.1 == kind).last().map_or(start, |cell| cell.0))
    }

    /// The blank row beyond the paragraph, or else the first or last row.
    fn paragraph(&self, from: Point, heading: Heading) -> Point {
        let Range { start, end } = self.range();
        let is_blank =
            |line: &u64| self.line(LineNumber(*line)).is_none_or(|l| l.text().is_empty());
        let line = match heading {
            Heading::Up => (start.0..=from.line.0).rev().skip_while(is_blank).find(is_blank),
            Heading::Down => (from.line.0..end.0).skip_while(is_blank).find(is_blank),
        };
        let edge = if heading == Heading::Up { start } else { (end - 1).max(start) };
        Point { line: line.map_or(edge, LineNumber), col: 0 }
    }

    /// The first and last cell of what `find` finds in the printed lines that touch these rows.
    fn matches(
        &self,
        rows: Range<LineNumber>,
        find: impl Fn(&str) -> Vec<Range<usize>>,
    ) -> Vec<(Point, Point)> {
        let mut found = Vec::new();
        let mut printed = self.wrapped_rows(rows.start);
        while printed.start < rows.end {
            let is_single = printed.end == printed.start + 1;
            if !is_single || !find(self.line(printed.start).map_or("", Line::text)).is_empty() {
                let (text, places) = self.joined(printed.clone());
                let cell = |byte| places[places.partition_point(|place| place.0 <= byte) - 1].1;
                let matches = find(&text).into_iter().filter(|bytes| !bytes.is_empty());
                found.extend(matches.map(|bytes| (cell(bytes.start), cell(bytes.end - 1))));
            }
            printed = printed.end..self.wrapped_rows(printed.end).end;
        }
        found
    }

    /// Both ends are included. Rows that wrap are joined, and blanks at line ends are left out.
    fn text_between(&self, start: Point, end: Point) -> String {
        let mut text = String::new();
        for number in (start.line.0..=end.line.0).map(LineNumber) {
            let Some(line) = self.line(number) else { continue };
            let from = if number == start.line { start.col } else { 0 };
            let to = if number == end.line { end.col.saturating_add(1) } else { u16::MAX };
            let part = line.text_between(from..to);
            if line.wrapped {
                text.push_str(&part);
            } else {
                text.extend([part.trim_end_matches(' '), "\n"]);
            }
        }
        text.truncate(text.trim_end_matches('\n').len());
        text
    }

    /// The OSC 8 target at a point, or else the URL that is written there.
    fn link_at(&self, point: Point) -> Option<String> {
        let cell = self.line(point.line)?.cells().find(|cell| point.col < cell.col + cell.width)?;
        if let Some(target) = cell.link {
            return Some(target.to_owned());
        }
        let (text, places) = self.joined(self.wrapped_rows(point.line));
        let at = places[self.place_of(&places, point)?].0;
        let starts =
            ["https://", "http://"].into_iter().flat_map(|scheme| text.match_indices(scheme));
        let url_from = |start: usize| {
            let ends_it = |c: char| {
                c.is_whitespace() || "\"'`<>│".contains(c) || WIDE_PUNCTUATION.contains(c)
            };
            let mut url = text[start..].split(ends_it).next()?;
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
}

/// A copy of neighbouring rows of a terminal.
pub struct Excerpt {
    first: LineNumber,
    lines: Vec<Line>,
}

impl Excerpt {
    /// Those of these rows that exist.
    pub fn of(terminal: &Terminal, rows: Range<LineNumber>) -> Self {
        let first = rows.start.max(terminal.first_line());
        Self { first, lines: terminal.lines(first..rows.end.max(first)) }
    }
}

impl Rows for Excerpt {
    fn line(&self, number: LineNumber) -> Option<&Line> {
        self.lines.get(usize::try_from(number.0.checked_sub(self.first.0)?).ok()?)
    }

    fn range(&self) -> Range<LineNumber> {
        self.first..self.first + self.lines.len() as u64
    }
}
