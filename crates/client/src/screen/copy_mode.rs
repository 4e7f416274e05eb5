//! Copy mode: motions, selections and searches over a held pane.

use muster_config::Action;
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
    /// A jump that waits for its character.
    finding: Option<Jump>,
    last_find: Option<(Jump, char)>,
}

#[derive(Clone, Copy, Debug)]
struct Jump {
    heading: Heading,
    stops_short: bool,
}

impl Jump {
    fn of(action: Action) -> Option<Self> {
        let (heading, stops_short) = match action {
            Action::CopyJump => (Heading::Down, false),
            Action::CopyJumpBack => (Heading::Up, false),
            Action::CopyJumpBefore => (Heading::Down, true),
            Action::CopyJumpBackBefore => (Heading::Up, true),
            _ => return None,
        };
        Some(Self { heading, stops_short })
    }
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

    /// `action` is what the key is bound to, which counts unless text is being typed.
    pub fn copy_key(&mut self, key: Key, action: Option<Action>) -> Outcome {
        let Some(mut mode) = self.copy_mode.take() else { return Outcome::Leave };
        let outcome = mode.key(self, key, action);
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

    fn find_character(&self, from: Point, jump: Jump, wanted: char) -> Option<Point> {
        let row: Vec<_> =
            self.walk(from, jump.heading).take_while(|c| c.0.line == from.line).collect();
        let short = usize::from(jump.stops_short);
        let found = row.iter().skip(short).position(|c| c.1 == wanted && c.0.col != u16::MAX)?;
        Some(row[found].0)
    }
}

impl CopyMode {
    fn key(&mut self, hold: &mut Hold, key: Key, action: Option<Action>) -> Outcome {
        if self.typing.is_some() {
            self.query_key(hold, key);
            return Outcome::Stay;
        }
        match (self.finding.take(), key, action) {
            (Some(jump), Key::Char(wanted), _) => {
                self.last_find = Some((jump, wanted));
                return self.key(hold, key, Some(Action::CopyJumpAgain));
            }
            (Some(_), ..) => {}
            (_, Key::Char(digit @ '0'..='9'), _) if action.is_none() || self.count > 0 => {
                self.count = (self.count * 10 + (digit as u32 - '0' as u32)).min(MAX_COUNT);
            }
            (.., None) => self.count = 0,
            (.., Some(action)) if let Some(jump) = Jump::of(action) => self.finding = Some(jump),
            (.., Some(Action::CopyCancel)) if hold.is_selecting() => hold.selection = None,
            (.., Some(Action::CopyCancel | Action::CopyQuit)) => return Outcome::Leave,
            (.., Some(action)) => {
                let count = std::mem::take(&mut self.count).max(1);
                if !self.command(hold, action) {
                    for _ in 0..count {
                        self.cursor = self.motion(hold, action).unwrap_or(self.cursor);
                    }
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

    /// Whether it was a command, and so not a motion.
    fn command(&mut self, hold: &mut Hold, action: Action) -> bool {
        let heading = self.search.as_ref().map(|search| search.heading);
        match action {
            Action::CopySelect => self.select(hold, Unit::Cell),
            Action::CopySelectLines => self.select(hold, Unit::Line),
            Action::CopySelectBlock => self.select(hold, Unit::Block),
            Action::CopyOtherEnd => {
                if let Some(selection) = &mut hold.selection {
                    std::mem::swap(&mut selection.anchor, &mut self.cursor);
                }
            }
            Action::CopyYank => {
                if !hold.is_selecting() {
                    self.select(hold, Unit::Line);
                }
                hold.errand = Some(Errand::Copy);
            }
            Action::CopySearchDown => self.typing = Some((Heading::Down, Field::default())),
            Action::CopySearchUp => self.typing = Some((Heading::Up, Field::default())),
            Action::CopySearchAgain => hold.errand = heading.map(Errand::Search),
            Action::CopySearchReverse => {
                hold.errand = heading.map(Heading::reversed).map(Errand::Search)
            }
            Action::CopySearchWordDown | Action::CopySearchWordUp => {
                let heading =
                    if action == Action::CopySearchWordDown { Heading::Down } else { Heading::Up };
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

    fn motion(&self, hold: &mut Hold, action: Action) -> Option<Point> {
        let (at, page) = (self.cursor, i64::from(hold.height));
        let row = hold.characters(at.line);
        let col = |col| Point { col, ..at };
        let line = |line| Point { line, ..at };
        let mut scrolled = |rows: i64| {
            hold.scroll(rows);
            line(LineNumber(at.line.0.saturating_add_signed(rows)))
        };
        Some(match action {
            Action::CopyHalfPageUp => scrolled(-page / 2),
            Action::CopyHalfPageDown => scrolled(page / 2),
            Action::CopyPageUp => scrolled(-page),
            Action::CopyPageDown => scrolled(page),
            Action::CopyScrollUp => scrolled(-1),
            Action::CopyScrollDown => scrolled(1),
            Action::CopyLeft => {
                let inside = row.last().is_some_and(|last| at.col <= last.0);
                let before = row.iter().rfind(|cell| inside && cell.0 < at.col);
                col(before.map_or(at.col.saturating_sub(1), |cell| cell.0))
            }
            Action::CopyRight => {
                let next =
                    row.iter().find(|cell| cell.0 > at.col).map_or(at.col + 1, |cell| cell.0);
                col(next.min(hold.cols.saturating_sub(1)))
            }
            Action::CopyUp => line(at.line - 1),
            Action::CopyDown => line(at.line + 1),
            Action::CopyRowStart => col(0),
            Action::CopyFirstCharacter => col(row.iter().find(|cell| cell.1 != ' ')?.0),
            Action::CopyRowEnd => col(row.last().map_or(0, |cell| cell.0)),
            Action::CopyTop => Point { line: hold.first, col: 0 },
            Action::CopyBottom => Point { line: hold.last(), col: 0 },
            Action::CopyWindowTop => line(hold.top),
            Action::CopyWindowMiddle => line(hold.top + u64::from(hold.height / 2)),
            Action::CopyWindowBottom => line(hold.visible().end - 1),
            Action::CopyPreviousParagraph => hold.paragraph(at, Heading::Up),
            Action::CopyNextParagraph => hold.paragraph(at, Heading::Down),
            Action::CopyNextWord => hold.word_motion(at, 'w')?,
            Action::CopyPreviousWord => hold.word_motion(at, 'b')?,
            Action::CopyWordEnd => hold.word_motion(at, 'e')?,
            Action::CopyNextBigWord => hold.word_motion(at, 'W')?,
            Action::CopyPreviousBigWord => hold.word_motion(at, 'B')?,
            Action::CopyBigWordEnd => hold.word_motion(at, 'E')?,
            Action::CopyJumpAgain | Action::CopyJumpReverse => {
                let (mut jump, wanted) = self.last_find?;
                if action == Action::CopyJumpReverse {
                    jump.heading = jump.heading.reversed();
                }
                hold.find_character(at, jump, wanted)?
            }
            _ => return None,
        })
    }
}
