//! How a cell looks, and the SGR sequence that asks for that look.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Color {
    #[default]
    Default,
    Indexed(u8),
    Rgb(u8, u8, u8),
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct Attributes: u8 {
        const BOLD = 1;
        const DIM = 1 << 1;
        const ITALIC = 1 << 2;
        const BLINK = 1 << 3;
        const REVERSE = 1 << 4;
        const HIDDEN = 1 << 5;
        const STRIKE = 1 << 6;
        const OVERLINE = 1 << 7;
    }
}

/// In the order of `SGR 4:n`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Underline {
    #[default]
    None,
    Single,
    Double,
    Curly,
    Dotted,
    Dashed,
}

impl Underline {
    pub(crate) fn from_code(code: u16) -> Underline {
        use Underline::*;
        *[None, Single, Double, Curly, Dotted, Dashed].get(usize::from(code)).unwrap_or(&Single)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pen {
    pub fg: Color,
    pub bg: Color,
    pub attributes: Attributes,
    pub underline: Underline,
    pub underline_color: Color,
}

const ATTRIBUTE_CODES: [(Attributes, &str); 8] = [
    (Attributes::BOLD, ";1"),
    (Attributes::DIM, ";2"),
    (Attributes::ITALIC, ";3"),
    (Attributes::BLINK, ";5"),
    (Attributes::REVERSE, ";7"),
    (Attributes::HIDDEN, ";8"),
    (Attributes::STRIKE, ";9"),
    (Attributes::OVERLINE, ";53"),
];

impl Pen {
    /// Appends the SGR sequence that selects this pen, whichever was selected before.
    pub fn write_sgr(&self, out: &mut String) {
        out.push_str("\x1b[0");
        out.extend(
            ATTRIBUTE_CODES
                .iter()
                .filter(|(flag, _)| self.attributes.contains(*flag))
                .map(|(_, code)| *code),
        );
        match self.underline {
            Underline::None => {}
            Underline::Single => out.push_str(";4"),
            style => _ = write!(out, ";4:{}", style as u8),
        }
        write_color(out, self.fg, 30);
        write_color(out, self.bg, 40);
        // Colons, because a terminal without SGR 58 would read the rest as attributes.
        match self.underline_color {
            Color::Default => {}
            Color::Indexed(index) => _ = write!(out, ";58:5:{index}"),
            Color::Rgb(r, g, b) => _ = write!(out, ";58:2::{r}:{g}:{b}"),
        }
        out.push('m');
    }
}

fn write_color(out: &mut String, color: Color, base: u8) {
    _ = match color {
        Color::Default => Ok(()),
        Color::Indexed(index @ 0..8) => write!(out, ";{}", base + index),
        Color::Indexed(index @ 8..16) => write!(out, ";{}", base + 52 + index),
        Color::Indexed(index) => write!(out, ";{};5;{index}", base + 8),
        Color::Rgb(r, g, b) => write!(out, ";{};2;{r};{g};{b}", base + 8),
    };
}
