//! The outer terminal's colours, and those that a program has set in their place.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Color, Pen};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rgb(pub u8, pub u8, pub u8);

impl Rgb {
    /// Reads X11's `rgb:r/g/b` (one to four digits each) and `#rrggbb` forms.
    pub fn parse(spec: &str) -> Option<Rgb> {
        if let Some(hex) = spec.strip_prefix('#') {
            let digits = hex.len() / 3;
            return Some(Rgb(
                channel(hex.get(..digits)?)?,
                channel(hex.get(digits..2 * digits)?)?,
                channel(hex.get(2 * digits..).filter(|rest| rest.len() == digits)?)?,
            ));
        }
        let mut channels =
            spec.strip_prefix("rgb:").or(spec.strip_prefix("rgba:"))?.split('/').map(channel);
        Some(Rgb(channels.next()??, channels.next()??, channels.next()??))
    }

    /// The scheme of a terminal with this background.
    pub fn scheme(self) -> Scheme {
        let luma = 299 * u32::from(self.0) + 587 * u32::from(self.1) + 114 * u32::from(self.2);
        if luma >= 128_000 { Scheme::Light } else { Scheme::Dark }
    }
}

fn channel(hex: &str) -> Option<u8> {
    let full = (1..=4).contains(&hex.len()).then(|| (1 << (4 * hex.len())) - 1)?;
    Some((u32::from_str_radix(hex, 16).ok()? * 255 / full) as u8)
}

/// The form in which terminals report a colour.
impl fmt::Display for Rgb {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "rgb:{0:02x}{0:02x}/{1:02x}{1:02x}/{2:02x}{2:02x}", self.0, self.1, self.2)
    }
}

impl From<Rgb> for Color {
    fn from(Rgb(r, g, b): Rgb) -> Color {
        Color::Rgb(r, g, b)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scheme {
    #[default]
    Dark,
    Light,
}

/// What a pane answers when a program asks about the terminal that shows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Palette {
    pub foreground: Rgb,
    pub background: Rgb,
    pub ansi: [Rgb; 16],
    pub scheme: Scheme,
    /// A cell's width and height in pixels.
    pub cell_pixels: (u16, u16),
}

impl Default for Palette {
    /// xterm's colours, on black.
    fn default() -> Palette {
        let ansi = [
            0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5,
            0x7f7f7f, 0xff0000, 0x00ff00, 0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
        ]
        .map(|hex: u32| Rgb((hex >> 16) as u8, (hex >> 8) as u8, hex as u8));
        Palette {
            foreground: ansi[7],
            background: ansi[0],
            ansi,
            scheme: Scheme::Dark,
            cell_pixels: (8, 16),
        }
    }
}

impl Palette {
    /// One of the 256 indexed colours.
    pub fn indexed(&self, index: u8) -> Rgb {
        let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
        match index {
            0..16 => self.ansi[usize::from(index)],
            16..232 => {
                Rgb(level((index - 16) / 36), level((index - 16) / 6 % 6), level((index - 16) % 6))
            }
            _ => {
                let grey = 8 + 10 * (index - 232);
                Rgb(grey, grey, grey)
            }
        }
    }
}

/// Colours set with OSC 4, 10, 11 and 12. They hold for one pane, never for the outer terminal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColorOverrides {
    pub foreground: Option<Rgb>,
    pub background: Option<Rgb>,
    pub cursor: Option<Rgb>,
    pub indexed: BTreeMap<u8, Rgb>,
}

impl ColorOverrides {
    /// The pen to draw with in the outer terminal.
    pub fn apply(&self, pen: Pen) -> Pen {
        let resolve = |color, default: Option<Rgb>| match color {
            Color::Default => default.map_or(color, Color::from),
            Color::Indexed(index) => self.indexed.get(&index).map_or(color, |&rgb| rgb.into()),
            Color::Rgb(..) => color,
        };
        Pen { fg: resolve(pen.fg, self.foreground), bg: resolve(pen.bg, self.background), ..pen }
    }
}
