//! A pane's text as it was when the user began to scroll or select. Output can't move or change
//! it, even by clearing the scrollback. Older lines are fetched as they are needed.

use std::collections::BTreeMap;
use std::ops::Range;

use muster_term::{Line, LineNumber, Mirror, Rows};

use super::Point;
use super::copy_mode::CopyMode;
use super::search::Heading;
use super::selection::Selection;

/// The lines asked for at once: a few screens for scrolling, more for a search.
const PAGE: u64 = 200;
const MAX_FETCH: u64 = 2000;

/// What waits for lines that are still on their way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Errand {
    Copy,
    Search(Heading),
    Edit,
}

#[derive(Debug)]
pub struct Hold {
    epoch: u64,
    lines: BTreeMap<LineNumber, Line>,
    /// Where the screen began. Lines from here on could still change in the pane.
    screen_top: LineNumber,
    fetching: Option<Range<LineNumber>>,
    pub first: LineNumber,
    pub end: LineNumber,
    pub cols: u16,
    /// The first line in the window, and the window's height.
    pub top: LineNumber,
    pub height: u16,
    /// The pane has changed since.
    pub outdated: bool,
    pub selection: Option<Selection>,
    pub copy_mode: Option<CopyMode>,
    pub errand: Option<Errand>,
}

impl Hold {
    pub(super) fn new(mirror: &Mirror, top: LineNumber) -> Self {
        let mut hold = Self {
            epoch: mirror.epoch(),
            lines: BTreeMap::new(),
            screen_top: mirror.screen_top(),
            fetching: None,
            first: mirror.first_line().min(top),
            end: top,
            cols: mirror.size().cols,
            top,
            height: 1,
            outdated: false,
            selection: None,
            copy_mode: None,
            errand: None,
        };
        hold.catch_up(mirror);
        hold
    }

    /// Takes in what was printed since, unless the pane's lines have been numbered anew.
    pub(super) fn catch_up(&mut self, mirror: &Mirror) {
        if mirror.epoch() != self.epoch || mirror.first_line() > self.screen_top {
            return;
        }
        self.lines.split_off(&self.screen_top);
        (self.screen_top, self.end) = (mirror.screen_top(), mirror.line_range().end);
        let numbers = (0..).map(|row| mirror.screen_top() + row);
        self.lines.extend(numbers.zip(mirror.rows().iter().cloned()));
        self.outdated = false;
    }

    pub fn line(&self, number: LineNumber) -> Option<&Line> {
        self.lines.get(&number)
    }

    pub fn lines(&self) -> impl Iterator<Item = &Line> {
        self.lines.values()
    }

    pub fn last(&self) -> LineNumber {
        (self.end - 1).max(self.first)
    }

    pub fn visible(&self) -> Range<LineNumber> {
        self.top..self.top + self.height.into()
    }

    /// How many lines lie below the window.
    pub fn offset(&self) -> u64 {
        self.end.0.saturating_sub(self.visible().end.0)
    }

    pub fn is_selecting(&self) -> bool {
        self.selection.is_some()
    }

    pub fn scroll(&mut self, rows: i64) {
        let lowest = (self.end - self.height.into()).max(self.first);
        self.top = LineNumber(self.top.0.saturating_add_signed(rows)).clamp(self.first, lowest);
        let window = self.top..=self.visible().end - 1;
        if let Some(mode) = &mut self.copy_mode {
            mode.cursor.line = mode.cursor.line.clamp(*window.start(), *window.end());
        }
    }

    /// Scrolls as little as brings a line into the window.
    pub fn reveal(&mut self, line: LineNumber) {
        self.top = self.top.clamp(line + 1 - self.height.into(), line);
    }

    /// The cell at a position in the window.
    pub fn point(&self, col: u16, row: u16) -> Point {
        Point { line: (self.top + row.into()).min(self.last()), col }
    }

    /// The lines that must be here before the errand can be run.
    fn errand_range(&self) -> Option<Range<LineNumber>> {
        Some(match (self.errand?, &self.selection) {
            (Errand::Copy, Some(selection)) => selection.lines(),
            _ => self.first..self.end,
        })
    }

    /// The errand, once its lines are here.
    pub fn take_errand(&mut self) -> Option<Errand> {
        self.errand_range().filter(|range| self.last_gap(range.clone()).is_none())?;
        self.errand.take()
    }

    fn last_gap(&self, range: Range<LineNumber>) -> Option<LineNumber> {
        let (start, end) = (range.start.max(self.first), range.end.min(self.screen_top));
        let mut present = self.lines.range(start..end.max(start)).rev().map(|(number, _)| *number);
        (start.0..end.0).rev().map(LineNumber).find(|number| present.next() != Some(*number))
    }

    /// What to ask the server for now, as a first line and a count. One request is out at a time.
    pub fn next_fetch(&mut self) -> Option<(LineNumber, u32)> {
        if self.fetching.is_some() {
            return None;
        }
        let margin = u64::from(self.height);
        let wanted = [
            Some((self.visible(), PAGE.max(margin))),
            self.errand_range().map(|range| (range, MAX_FETCH)),
            Some((self.top - margin..self.top + 2 * margin, PAGE)),
        ];
        let (gap, most) = wanted
            .into_iter()
            .flatten()
            .find_map(|(range, most)| Some((self.last_gap(range)?, most)))?;
        let known = self.lines.range(..gap).next_back().map_or(self.first, |(line, _)| *line + 1);
        let from = (gap + 1 - most).max(known).max(self.first);
        self.fetching = Some(from..gap + 1);
        Some((from, (gap.0 + 1 - from.0) as u32))
    }

    pub fn receive(&mut self, epoch: u64, from: LineNumber, lines: Vec<Line>) {
        let Some(asked) = self.fetching.take() else { return };
        // What the pane no longer has is beyond reach, and so is all that lies above it.
        if epoch != self.epoch || lines.is_empty() || from >= asked.end {
            self.first = self.first.max(asked.end);
        } else {
            if from > asked.start {
                self.first = self.first.max(from);
            }
            for (number, line) in (from.0..asked.end.0).zip(lines) {
                let line = if line.is_printable() { line } else { Line::default() };
                self.lines.entry(LineNumber(number)).or_insert(line);
            }
        }
        self.scroll(0);
    }

    /// The answer to the last request will never come.
    pub fn forget_fetch(&mut self) {
        self.fetching = None;
    }
}

impl Rows for Hold {
    fn line(&self, number: LineNumber) -> Option<&Line> {
        self.lines.get(&number)
    }

    fn range(&self) -> Range<LineNumber> {
        self.first..self.end
    }
}
