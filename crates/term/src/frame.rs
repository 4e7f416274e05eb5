//! What changed on a screen, and the client's copy that those changes keep up to date.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::limits::MAX_PLACEMENTS;
use crate::{ColorOverrides, Cursor, Line, LineNumber, Modes, Placement, Size};

/// All that a viewer knows of a terminal besides its rows and colours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Header {
    pub size: Size,
    pub cursor: Cursor,
    pub modes: Modes,
    pub first_line: LineNumber,
    pub screen_top: LineNumber,
    pub epoch: u64,
}

/// Rows that the mirror already has, in a new place. `from` counts in the screen before the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Move {
    pub from: u16,
    pub to: u16,
    pub count: u16,
}

/// The difference between two states of a screen. Apply every frame, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    pub(crate) header: Header,
    /// The reader is new: the mirror starts from a blank screen.
    pub(crate) fresh: bool,
    pub(crate) colors: Option<ColorOverrides>,
    /// All of them, if any changed.
    pub(crate) placements: Option<Vec<Placement>>,
    pub(crate) moves: Vec<Move>,
    pub(crate) rows: Vec<(u16, Line)>,
    pub(crate) partial: bool,
}

impl Frame {
    /// Whether rows were left for the next frame, to keep this one within its size limit.
    pub fn is_partial(&self) -> bool {
        self.partial
    }
}

/// The columns of a row that must be drawn again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Damage {
    start: u16,
    end: u16,
}

impl Damage {
    pub const NONE: Damage = Damage { start: u16::MAX, end: 0 };
    pub const ALL: Damage = Damage { start: 0, end: u16::MAX };

    /// Widens it to take in these columns too.
    pub fn add(&mut self, cols: Range<usize>) {
        if !cols.is_empty() {
            let narrow = |col| u16::try_from(col).unwrap_or(u16::MAX);
            self.start = self.start.min(narrow(cols.start));
            self.end = self.end.max(narrow(cols.end));
        }
    }

    /// Its columns in a row of this width, unless there are none.
    pub fn within(self, width: u16) -> Option<Range<usize>> {
        Some(self.start.into()..self.end.min(width).into()).filter(|cols| !cols.is_empty())
    }
}

/// A copy of a terminal's screen.
#[derive(Clone, Debug, Default)]
pub struct Mirror {
    header: Header,
    colors: ColorOverrides,
    placements: Vec<Placement>,
    rows: Vec<Line>,
    /// For each row, the columns that frames have changed.
    damage: Vec<Damage>,
}

impl Mirror {
    /// Frames may come from another machine, so parts that make no sense are skipped.
    pub fn apply(&mut self, frame: Frame) {
        let header = Header { size: frame.header.size.clamped(), ..frame.header };
        let height = usize::from(header.size.rows);
        if frame.fresh {
            *self = Mirror::default();
        }
        if frame.fresh
            || frame.colors.is_some()
            || header.size != self.header.size
            || header.modes.reverse_video != self.header.modes.reverse_video
        {
            self.damage.clear();
        }
        self.damage.resize(height, Damage::ALL);
        self.header = header;
        if let Some(colors) = frame.colors {
            self.colors = colors;
        }
        if let Some(mut placements) = frame.placements {
            placements.truncate(MAX_PLACEMENTS);
            self.placements = placements;
        }

        let moves = frame.moves.iter().flat_map(|step| {
            (0..usize::from(step.count))
                .map(|offset| (usize::from(step.from) + offset, usize::from(step.to) + offset))
        });
        let moved: Vec<_> = moves
            .take(height)
            .filter_map(|(from, to)| Some((to, self.rows.get(from)?.clone())))
            .collect();
        self.rows.resize(height, Line::default());
        let sent = frame.rows.into_iter().filter(|(_, line)| line.is_printable());
        for (index, line) in
            moved.into_iter().chain(sent.map(|(index, line)| (usize::from(index), line)))
        {
            if index < height {
                self.damage[index].add(self.rows[index].difference(&line));
                self.rows[index] = line;
            }
        }
    }

    /// The screen, top row first. Empty before the first frame.
    pub fn rows(&self) -> &[Line] {
        &self.rows
    }

    /// A row of the screen by its number. Scrollback stays in the server.
    pub fn line(&self, number: LineNumber) -> Option<&Line> {
        self.rows.get(usize::try_from(number.0.checked_sub(self.header.screen_top.0)?).ok()?)
    }

    pub fn size(&self) -> Size {
        self.header.size
    }

    pub fn cursor(&self) -> Cursor {
        self.header.cursor
    }

    pub fn modes(&self) -> Modes {
        self.header.modes
    }

    pub fn colors(&self) -> &ColorOverrides {
        &self.colors
    }

    pub fn placements(&self) -> &[Placement] {
        &self.placements
    }

    pub fn first_line(&self) -> LineNumber {
        self.header.first_line
    }

    pub fn screen_top(&self) -> LineNumber {
        self.header.screen_top
    }

    /// The numbers of all lines, scrollback and screen.
    pub fn line_range(&self) -> Range<LineNumber> {
        self.first_line()..self.screen_top() + self.rows.len() as u64
    }

    pub fn epoch(&self) -> u64 {
        self.header.epoch
    }

    /// The rows that frames have changed since [`Mirror::clear_damage`].
    pub fn damaged_rows(&self) -> impl Iterator<Item = u16> {
        (0..).zip(&self.damage).filter(|(_, damage)| **damage != Damage::NONE).map(|(row, _)| row)
    }

    /// What they have changed in each row.
    pub fn damage(&self) -> &[Damage] {
        &self.damage
    }

    pub fn clear_damage(&mut self) {
        self.damage.fill(Damage::NONE);
    }
}
