//! Colours as users write them.

use std::fmt;
use std::str::FromStr;

use toml::de::DeValue;

use crate::schema::{Value, quoted, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Color {
    /// The outer terminal's own foreground or background.
    Reset,
    /// One of the terminal's 16 colours.
    Ansi(u8),
    Rgb(u8, u8, u8),
}

const ANSI_NAMES: [&str; 16] = [
    "black",
    "red",
    "green",
    "yellow",
    "blue",
    "magenta",
    "cyan",
    "gray",
    "darkgray",
    "lightred",
    "lightgreen",
    "lightyellow",
    "lightblue",
    "lightmagenta",
    "lightcyan",
    "white",
];

impl Color {
    pub(crate) const fn hex(rgb: u32) -> Color {
        let [_, red, green, blue] = rgb.to_be_bytes();
        Color::Rgb(red, green, blue)
    }
}

impl FromStr for Color {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let word = written.trim().to_ascii_lowercase();
        let color = if let Some(digits) = word.strip_prefix('#') {
            from_hex(digits)
        } else if let Some(channels) = word.strip_prefix("rgb(") {
            channels.strip_suffix(')').and_then(from_channels)
        } else {
            from_name(&word)
        };
        color.ok_or_else(|| {
            format!("{written:?} is no colour; write #rrggbb, rgb(r,g,b) or a name such as cyan")
        })
    }
}

fn from_hex(digits: &str) -> Option<Color> {
    let nibbles = digits.chars().map(|digit| digit.to_digit(16).map(|value| value as u8));
    match nibbles.collect::<Option<Vec<u8>>>()?[..] {
        [r, g, b] => Some(Color::Rgb(r * 17, g * 17, b * 17)),
        [r1, r0, g1, g0, b1, b0] => Some(Color::Rgb(r1 * 16 + r0, g1 * 16 + g0, b1 * 16 + b0)),
        _ => None,
    }
}

fn from_channels(list: &str) -> Option<Color> {
    let channels = list.split(',').map(|channel| channel.trim().parse().ok());
    let [red, green, blue] = channels.collect::<Option<Vec<u8>>>()?.try_into().ok()?;
    Some(Color::Rgb(red, green, blue))
}

fn from_name(word: &str) -> Option<Color> {
    let name = match word {
        "reset" | "default" | "none" | "transparent" => return Some(Color::Reset),
        "grey" => "gray",
        "darkgrey" => "darkgray",
        "purple" => "magenta",
        other => other,
    };
    ANSI_NAMES.iter().position(|known| *known == name).map(|index| Color::Ansi(index as u8))
}

impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Color::Reset => f.write_str("reset"),
            Color::Ansi(index) => f.write_str(ANSI_NAMES[usize::from(index % 16)]),
            Color::Rgb(red, green, blue) => write!(f, "#{red:02x}{green:02x}{blue:02x}"),
        }
    }
}

impl Value for Color {
    fn read(value: &DeValue) -> Result<Self, String> {
        text(value)?.parse()
    }

    fn to_toml(&self) -> Option<String> {
        quoted(&self.to_string())
    }
}
