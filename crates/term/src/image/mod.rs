//! Images of kitty's graphics protocol: what a viewer is told of them, and where they lie.
//!
//! The terminal never decodes pixels. It keeps the data as the program sent it, and the viewer
//! hands that to the outer terminal with the part that is to be seen.

mod command;
mod placeholder;
mod store;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub(crate) use self::command::{Command, Refusal};
pub use self::placeholder::{PLACEHOLDER, Placeholder};
pub(crate) use self::store::{Arriving, Images, Placed};

/// `format as u8` is the protocol's number for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ImageFormat {
    Rgb = 24,
    Rgba = 32,
    Png = 100,
}

/// A hash of an image's content, so it means the same in every pane and after a reconnection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ImageKey(pub u64);

/// An image less its data, which [`Terminal::image_data`](crate::Terminal::image_data) gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    pub key: ImageKey,
    pub format: ImageFormat,
    /// With zlib.
    pub compressed: bool,
    pub width: u32,
    pub height: u32,
    pub bytes: u32,
}

/// A rectangle of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pixels {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Anchor {
    /// The top left cell. `line` is a line number, and negative once that has scrolled off an
    /// alternate screen.
    Cell { line: i64, col: u16 },
    /// Wherever the text holds [`Placeholder`]s with this id.
    Placeholders(u32),
}

/// An image on a rectangle of cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placement {
    pub image: Image,
    pub anchor: Anchor,
    pub cols: u16,
    pub rows: u16,
    pub source: Pixels,
    /// The pixels of a cell, if the image has its own size there and is not scaled to fill them.
    pub unscaled_in: Option<(u16, u16)>,
    /// Below zero it lies under the text.
    pub z: i32,
}

impl Placement {
    /// The pixels that these of its cells show, if any.
    pub fn crop(&self, cols: Range<u16>, rows: Range<u16>) -> Option<Pixels> {
        let (source, cell) = (self.source, self.unscaled_in);
        let (x, width) = share(cols, self.cols, source.width, cell.map(|cell| cell.0))?;
        let (y, height) = share(rows, self.rows, source.height, cell.map(|cell| cell.1))?;
        Some(Pixels { x: source.x.checked_add(x)?, y: source.y.checked_add(y)?, width, height })
    }

    fn lines(&self) -> Option<Range<i64>> {
        let Anchor::Cell { line, .. } = self.anchor else { return None };
        Some(line..line + i64::from(self.rows))
    }

    fn columns(&self) -> Option<Range<i64>> {
        let Anchor::Cell { col, .. } = self.anchor else { return None };
        Some(col.into()..i64::from(col) + i64::from(self.cols))
    }

    pub(crate) fn touches_lines(&self, lines: Range<i64>) -> bool {
        self.lines().is_some_and(|own| own.start < lines.end && lines.start < own.end)
    }

    pub(crate) fn touches_column(&self, col: i64) -> bool {
        self.columns().is_some_and(|own| own.contains(&col))
    }
}

/// The start and length of the pixels in some of the cells that `pixels` are spread over.
fn share(some: Range<u16>, cells: u16, pixels: u32, per_cell: Option<u16>) -> Option<(u32, u32)> {
    let (cells, pixels) = (u64::from(cells.max(1)), u64::from(pixels));
    let spread = per_cell.map_or(pixels, |per_cell| cells * u64::from(per_cell));
    let start = spread * u64::from(some.start) / cells;
    let end = (spread * u64::from(some.end)).div_ceil(cells).min(pixels);
    (start < end).then(|| (start as u32, (end - start) as u32))
}
