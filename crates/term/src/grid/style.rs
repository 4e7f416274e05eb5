//! A pen and a link in sixteen bytes that copy and compare as a block.

use serde::{Deserialize, Serialize};

use crate::{Attributes, Color, Pen, Underline};

/// A colour's kind in the top byte (default, indexed, RGB) and its value below.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct PackedColor(u32);

impl From<Color> for PackedColor {
    fn from(color: Color) -> PackedColor {
        PackedColor(u32::from_be_bytes(match color {
            Color::Default => [0; 4],
            Color::Indexed(index) => [1, 0, 0, index],
            Color::Rgb(r, g, b) => [2, r, g, b],
        }))
    }
}

impl From<PackedColor> for Color {
    fn from(packed: PackedColor) -> Color {
        match packed.0.to_be_bytes() {
            [1, _, _, index] => Color::Indexed(index),
            [2, r, g, b] => Color::Rgb(r, g, b),
            _ => Color::Default,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Eq, Serialize, Deserialize)]
#[repr(C)]
pub(crate) struct Style {
    pub fg: PackedColor,
    pub bg: PackedColor,
    pub underline_color: PackedColor,
    pub attributes: Attributes,
    pub underline: Underline,
    /// An id in [`super::Links`]; zero for none.
    pub link: u16,
}

impl PartialEq for Style {
    #[inline]
    fn eq(&self, other: &Style) -> bool {
        self.bits() == other.bits()
    }
}

impl Style {
    /// The fields in memory order, so that comparing takes two loads and no branches.
    #[inline]
    fn bits(&self) -> u128 {
        let low = u64::from(self.fg.0) | u64::from(self.bg.0) << 32;
        let high = u64::from(self.underline_color.0)
            | u64::from(self.attributes.bits()) << 32
            | (self.underline as u64) << 40
            | u64::from(self.link) << 48;
        u128::from(low) | u128::from(high) << 64
    }

    #[inline]
    pub fn is_default(&self) -> bool {
        self.bits() == 0
    }

    pub fn new(pen: Pen, link: u16) -> Style {
        Style {
            fg: pen.fg.into(),
            bg: pen.bg.into(),
            underline_color: pen.underline_color.into(),
            attributes: pen.attributes,
            underline: pen.underline,
            link,
        }
    }

    pub fn pen(&self) -> Pen {
        Pen {
            fg: self.fg.into(),
            bg: self.bg.into(),
            underline_color: self.underline_color.into(),
            attributes: self.attributes,
            underline: self.underline,
        }
    }

    /// What erasing leaves behind: the background alone.
    pub fn erased(&self) -> Style {
        Style { bg: self.bg, ..Style::default() }
    }
}
