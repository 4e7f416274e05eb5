//! Sizes and positions.

use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Size {
    pub cols: u16,
    pub rows: u16,
}

impl Size {
    /// Two columns, so that a wide character always has a place.
    pub const MIN: Size = Size { cols: 2, rows: 1 };
    /// More than an 8K display holds in a small font.
    pub const MAX: Size = Size { cols: 2000, rows: 1000 };

    /// The nearest size that a terminal can have.
    pub fn clamped(self) -> Size {
        Size {
            cols: self.cols.clamp(Self::MIN.cols, Self::MAX.cols),
            rows: self.rows.clamp(Self::MIN.rows, Self::MAX.rows),
        }
    }
}

impl Default for Size {
    fn default() -> Size {
        Size { cols: 80, rows: 24 }
    }
}

/// A row of scrollback or screen. It keeps its number as it scrolls, until the epoch changes.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct LineNumber(pub u64);

impl Add<u64> for LineNumber {
    type Output = LineNumber;

    fn add(self, rows: u64) -> LineNumber {
        LineNumber(self.0.saturating_add(rows))
    }
}

/// Stops at zero.
impl Sub<u64> for LineNumber {
    type Output = LineNumber;

    fn sub(self, rows: u64) -> LineNumber {
        LineNumber(self.0.saturating_sub(rows))
    }
}

/// The cursor, counted from zero at the screen's top left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    pub col: u16,
    pub row: u16,
    pub visible: bool,
    pub shape: CursorShape,
}

/// In the order of DECSCUSR, so `shape as u8` is that sequence's parameter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum CursorShape {
    #[default]
    Default,
    BlinkingBlock,
    Block,
    BlinkingUnderline,
    Underline,
    BlinkingBar,
    Bar,
}
