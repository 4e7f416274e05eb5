//! Rectangles, directions, and where a layout puts its panes.

use muster_declare::{records, words};
use serde::{Deserialize, Serialize};

use crate::{Ratio, Side, TerminalId};

records! {
    #[derive(Copy, Default, Eq, Hash)]
    struct Rect { x: u16, y: u16, width: u16, height: u16 }
}

words! {
    enum Direction { Left, Right, Up, Down }

    /// Where the second half of a split lies.
    enum Split { Right, Down }
}

impl Direction {
    /// The kind of split whose divider this direction crosses.
    pub fn axis(self) -> Split {
        match self {
            Self::Left | Self::Right => Split::Right,
            Self::Up | Self::Down => Split::Down,
        }
    }

    /// The side of such a split that lies in this direction.
    pub fn side(self) -> Side {
        match self {
            Self::Left | Self::Up => Side::First,
            Self::Right | Self::Down => Side::Second,
        }
    }
}

impl Rect {
    /// The coordinate of one edge; right and bottom are exclusive.
    pub fn edge(self, direction: Direction) -> u16 {
        match direction {
            Direction::Left => self.x,
            Direction::Right => self.x.saturating_add(self.width),
            Direction::Up => self.y,
            Direction::Down => self.y.saturating_add(self.height),
        }
    }

    pub fn inset(self, by: Insets) -> Self {
        Self {
            x: self.x.saturating_add(by.left.min(self.width)),
            y: self.y.saturating_add(by.top.min(self.height)),
            width: self.width.saturating_sub(by.left).saturating_sub(by.right),
            height: self.height.saturating_sub(by.top).saturating_sub(by.bottom),
        }
    }

    pub fn divide(self, split: Split, ratio: Ratio) -> (Self, Self) {
        let share = |length: u16| (f64::from(length) * ratio.get()).round() as u16;
        match split {
            Split::Right => {
                let left = share(self.width);
                (Self { width: left, ..self }, self.inset(Insets { left, ..Insets::default() }))
            }
            Split::Down => {
                let top = share(self.height);
                (Self { height: top, ..self }, self.inset(Insets { top, ..Insets::default() }))
            }
        }
    }

    /// How many cells of the edge in `direction` this shares with `other`.
    fn contact(self, other: Self, direction: Direction) -> u16 {
        use Direction::{Down, Left, Right, Up};
        let (opposite, start, end) = match direction {
            Left => (Right, Up, Down),
            Right => (Left, Up, Down),
            Up => (Down, Left, Right),
            Down => (Up, Left, Right),
        };
        if self.edge(direction) != other.edge(opposite) {
            return 0;
        }
        self.edge(end).min(other.edge(end)).saturating_sub(self.edge(start).max(other.edge(start)))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Insets {
    pub left: u16,
    pub top: u16,
    pub right: u16,
    pub bottom: u16,
}

impl Insets {
    pub const fn all(cells: u16) -> Self {
        Self { left: cells, top: cells, right: cells, bottom: cells }
    }
}

/// The room that a client has for a tab, and the cells that its borders take from each pane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Viewport {
    pub area: Rect,
    /// Around a pane that has the area to itself.
    pub lone: Insets,
    /// On the sides of a tiled pane that face another pane.
    pub inner: Insets,
    /// On the sides of a tiled pane that face the area's edge.
    pub outer: Insets,
    /// Only the focused pane is shown, as on a phone.
    pub one_at_a_time: bool,
}

impl Viewport {
    /// The part of a pane's `rect` that its terminal fills.
    pub fn content(&self, rect: Rect) -> Rect {
        if rect == self.area {
            return rect.inset(self.lone);
        }
        let facing = |direction| {
            if rect.edge(direction) == self.area.edge(direction) { self.outer } else { self.inner }
        };
        rect.inset(Insets {
            left: facing(Direction::Left).left,
            top: facing(Direction::Up).top,
            right: facing(Direction::Right).right,
            bottom: facing(Direction::Down).bottom,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct SplitArea {
    pub path: Vec<Side>,
    pub direction: Split,
    pub ratio: Ratio,
    pub rect: Rect,
}

/// A layout laid over an area, in tree order. The panes tile the area exactly.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arrangement {
    pub panes: Vec<(TerminalId, Rect)>,
    pub splits: Vec<SplitArea>,
}

impl Arrangement {
    pub fn rect(&self, pane: TerminalId) -> Option<Rect> {
        self.panes.iter().find(|(id, _)| *id == pane).map(|(_, rect)| *rect)
    }

    /// The pane with the longest shared edge; the first of equals.
    pub fn neighbor(&self, pane: TerminalId, direction: Direction) -> Option<TerminalId> {
        let from = self.rect(pane)?;
        let others = self.panes.iter().rev().filter(|(id, _)| *id != pane);
        let contacts = others.map(|(id, rect)| (*id, from.contact(*rect, direction)));
        contacts.filter(|(_, cells)| *cells > 0).max_by_key(|(_, cells)| *cells).map(|(id, _)| id)
    }
}
