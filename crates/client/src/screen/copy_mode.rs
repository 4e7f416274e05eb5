//! Copy mode: vi's motions over a held pane.

use muster_term::{KeyCode, LineNumber, Rows};

use super::search::{Heading, Search};
use super::selection::{Selection, Unit, word_at};
use super::{Errand, Hold, Point};
use crate::widget::{Field, Key};

const MAX_COUNT: u32 = 9999;

#[derive(Debug, Default)]
pub struct CopyMode {
    pub cursor: Point,
    /// A query that is being typed.
    pub typing: Option<(Heading, Field)>,
    pub search: Option<Search>,
    /// How the last search went, such as `3/17`.
    pub outcome: String,
    count: u32,
    /// `f`, `F`, `t` or `T`, waiting for its character.
    finding: Option<char>,
    last_find: Option<(char, char)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Stay,
    Leave,
}

impl Hold {
    pub fn enter_copy_mode(&mut self, cursor: Point) {
        self.copy_mode.get_or_insert_with(|| CopyMode { cursor, ..CopyMode::default() });
        self.scroll(0);
    }

    pub fn copy_key(&mut self, key: Key) -> Outcome {
        let Some(mut mode) = self.copy_mode.take() else { return Outcome::Leave };
        let outcome = mode.key(self, key);
        self.place_cursor(mode);
        outcome
    }

    /// Runs the search, once all lines are here.
    pub fn find(&mut self, heading: Heading) {
        let Some(mut mode) = self.copy_mode.take() else { return };
        match mode.search.as_ref().and_then(|search| search.next(self, mode.cursor, heading)) {
            Some((point, number, total)) => {
                (mode.cursor, mode.outcome) = (point, format!("{number}/{total}"));
                if !self.visible().contains(&point.line) {
                    self.top = point.line - u64::from(self.height / 2);
                }
            }
            None => mode.outcome = "no match".to_owned(),
        }
        self.place_cursor(mode);
    }

    fn place_cursor(&mut self, mut mode: CopyMode) {
        mode.cursor.line = mode.cursor.line.clamp(self.first, self.last());
        self.scroll(0);
        self.reveal(mode.cursor.line);
        self.selection =
            self.selection.map(|old| Selection::new(self, old.unit, old.anchor, mode.cursor));
        self.copy_mode = Some(mode);
    }

    fn find_character(&self, from: Point, motion: char, wanted: char) -> Option<Point> {
        let heading = if motion.is_lowercase() { Heading::Down } else { Heading::Up };
        let row: Vec<_> = self.walk(from, heading).take_while(|c| c.0.line == from.line).collect();
        let short = usize::from(matches!(motion, 't' | 'T'));
        let found = row.iter().skip(short).position(|c| c.1 == wanted && c.0.col != u16::MAX)?;
        Some(row[found].0)
    }
}

impl CopyMode {
    fn key(&mut self, hold: &mut Hold, key: Key) -> Outcome {
        if self.typing.is_some() {
            self.query_key(hold, key);
            return Outcome::Stay;
        }
        match (self.finding.take(), key) {
            (Some(motion), Key::Char(wanted)) => {
                self.last_find = Some((motion, wanted));
                return self.key(hold, Key::Char(';'));
            }
            (Some(_), _) => {}
            (_, Key::Char(motion @ ('f' | 'F' | 't' | 'T'))) => self.finding = Some(motion),
            (_, Key::Char(digit @ '0'..='9')) if digit != '0' || self.count > 0 => {
                self.count = (self.count * 10 + (digit as u32 - '0' as u32)).min(MAX_COUNT);
            }
            (_, Key::Code(KeyCode::Escape)) if hold.is_selecting() => hold.selection = None,
            (_, Key::Char('q') | Key::Ctrl('c') | Key::Code(KeyCode::Escape)) => {
                return Outcome::Leave;
            }
            _ => {
                let count = std::mem::take(&mut self.count).max(1);
                if !self.command(hold, key) {
                    (0..count)
                        .for_each(|_| self.cursor = self.motion(hold, key).unwrap_or(self.cursor));
                }
            }
        }
        Outcome::Stay
    }

    fn query_key(&mut self, hold: &mut Hold, key: Key) {
        let Some((heading, field)) = &mut self.typing else { return };
        match key {
            Key::Code(KeyCode::Enter) => {
                self.search = Search::new(field.text(), *heading).or(self.search.take());
                hold.errand = Some(Errand::Search(*heading));
                self.typing = None;
            }
            Key::Code(KeyCode::Escape) | Key::Ctrl('c') => self.typing = None,
            _ => field.key(key),
        }
    }

    /// Whether the key was a command, and so not a motion.
    fn command(&mut self, hold: &mut Hold, key: Key) -> bool {
        let heading = self.search.as_ref().map(|search| search.heading);
        match key {
            Key::Char('v' | ' ') => self.select(hold, Unit::Cell),
            Key::Char('V') => self.select(hold, Unit::Line),
            Key::Ctrl('v') => self.select(hold, Unit::Block),
            Key::Char('o') => {
                if let Some(selection) = &mut hold.selection {
                    std::mem::swap(&mut selection.anchor, &mut self.cursor);
                }
            }
            Key::Char('y' | 'Y') | Key::Code(KeyCode::Enter) => {
                if !hold.is_selecting() {
                    self.select(hold, Unit::Line);
                }
                hold.errand = Some(Errand::Copy);
            }
            Key::Char('/') => self.typing = Some((Heading::Down, Field::default())),
            Key::Char('?') => self.typing = Some((Heading::Up, Field::default())),
            Key::Char('n') => hold.errand = heading.map(Errand::Search),
            Key::Char('N') => hold.errand = heading.map(Heading::reversed).map(Errand::Search),
            Key::Char(symbol @ ('*' | '#')) => {
                let heading = if symbol == '*' { Heading::Down } else { Heading::Up };
                let word = Selection::new(hold, Unit::Word, self.cursor, self.cursor).text(hold);
                self.cursor = word_at(hold, self.cursor).0;
                self.search = Search::new(&word, heading);
                hold.errand = Some(Errand::Search(heading));
            }
            _ => return false,
        }
        true
    }

    fn select(&self, hold: &mut Hold, unit: Unit) {
        hold.selection = match hold.selection {
            Some(old) if old.unit == unit => None,
            old => {
                Some(Selection::new(hold, unit, old.map_or(self.cursor, |s| s.anchor), self.cursor))
            }
        };
    }

    fn motion(&self, hold: &mut Hold, key: Key) -> Option<Point> {
        use KeyCode::{Down, End, Home, Left, PageDown, PageUp, Right, Up};
        let (at, page) = (self.cursor, i64::from(hold.height));
        let row = hold.characters(at.line);
        let col = |col| Point { col, ..at };
        let line = |line| Point { line, ..at };
        let mut scrolled = |rows: i64| {
            hold.scroll(rows);
            line(LineNumber(at.line.0.saturating_add_signed(rows)))
        };
        Some(match key {
            Key::Ctrl('u') => scrolled(-page / 2),
            Key::Ctrl('d') => scrolled(page / 2),
            Key::Ctrl('b') | Key::Code(PageUp) => scrolled(-page),
            Key::Ctrl('f') | Key::Code(PageDown) => scrolled(page),
            Key::Ctrl('y') => scrolled(-1),
            Key::Ctrl('e') => scrolled(1),
            Key::Char('h') | Key::Code(Left) => {
                let inside = row.last().is_some_and(|last| at.col <= last.0);
                let before = row.iter().rfind(|cell| inside && cell.0 < at.col);
                col(before.map_or(at.col.saturating_sub(1), |cell| cell.0))
            }
            Key::Char('l') | Key::Code(Right) => {
                let next =
                    row.iter().find(|cell| cell.0 > at.col).map_or(at.col + 1, |cell| cell.0);
                col(next.min(hold.cols.saturating_sub(1)))
            }
            Key::Char('k') | Key::Code(Up) => line(at.line - 1),
            Key::Char('j') | Key::Code(Down) => line(at.line + 1),
            Key::Char('0') | Key::Code(Home) => col(0),
            Key::Char('^') => col(row.iter().find(|cell| cell.1 != ' ')?.0),
            Key::Char('$') | Key::Code(End) => col(row.last().map_or(0, |cell| cell.0)),
            Key::Char('g') => Point { line: hold.first, col: 0 },
            Key::Char('G') => Point { line: hold.last(), col: 0 },
            Key::Char('H') => line(hold.top),
            Key::Char('M') => line(hold.top + u64::from(hold.height / 2)),
            Key::Char('L') => line(hold.visible().end - 1),
            Key::Char('{') => hold.paragraph(at, Heading::Up),
            Key::Char('}') => hold.paragraph(at, Heading::Down),
            Key::Char(motion @ ('w' | 'W' | 'b' | 'B' | 'e' | 'E')) => {
                hold.word_motion(at, motion)?
            }
            Key::Char(repeat @ (';' | ',')) => {
                let (motion, wanted) = self.last_find?;
                let reversed = if motion.is_lowercase() {
                    motion.to_ascii_uppercase()
                } else {
                    motion.to_ascii_lowercase()
                };
                hold.find_character(at, if repeat == ';' { motion } else { reversed }, wanted)?
            }
            _ => return None,
        })
    }
}
