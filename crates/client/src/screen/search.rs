//! Finding text in a held pane, across wrapped rows. Case counts only if the query has a capital.

use std::ops::Range;

use muster_term::LineNumber;
use regex::{Regex, RegexBuilder};

use super::{Hold, Point};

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

#[derive(Clone, Debug)]
pub struct Search {
    pub query: String,
    pub heading: Heading,
    pattern: Regex,
}

impl Search {
    pub fn new(query: &str, heading: Heading) -> Option<Self> {
        let pattern = RegexBuilder::new(&regex::escape(query))
            .case_insensitive(!query.contains(char::is_uppercase))
            .build();
        let pattern = pattern.ok().filter(|_| !query.is_empty())?;
        Some(Self { query: query.to_owned(), heading, pattern })
    }

    /// The first and last cell of each match in the printed lines that touch these rows.
    pub fn matches(&self, hold: &Hold, rows: Range<LineNumber>) -> Vec<(Point, Point)> {
        let mut found = Vec::new();
        let mut printed = hold.wrapped_rows(rows.start);
        while printed.start < rows.end {
            let is_single = printed.end == printed.start + 1;
            let text = hold.line(printed.start).map_or("", |line| line.text());
            if !is_single || self.pattern.is_match(text) {
                let (text, places) = hold.joined(printed.clone());
                let cell = |byte| places[places.partition_point(|place| place.0 <= byte) - 1].1;
                let matches = self.pattern.find_iter(&text);
                found.extend(matches.map(|at| (cell(at.start()), cell(at.end() - 1))));
            }
            printed = printed.end..hold.wrapped_rows(printed.end).end;
        }
        found
    }

    /// The next match from a point, going round at the ends, with its number and the total.
    pub fn next(
        &self,
        hold: &Hold,
        from: Point,
        heading: Heading,
    ) -> Option<(Point, usize, usize)> {
        let all = self.matches(hold, hold.first..hold.end);
        let last = all.len().checked_sub(1)?;
        let index = match heading {
            Heading::Down => all.iter().position(|found| found.0 > from).unwrap_or(0),
            Heading::Up => all.iter().rposition(|found| found.0 < from).unwrap_or(last),
        };
        Some((all[index].0, index + 1, all.len()))
    }
}
