//! Finding text in a held pane, across wrapped rows. Case counts only if the query has a capital.

use std::ops::Range;

pub use muster_term::Heading;
use muster_term::{LineNumber, Rows};
use regex::{Regex, RegexBuilder};

use super::{Hold, Point};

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
        hold.matches(rows, |text| self.pattern.find_iter(text).map(|at| at.range()).collect())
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
