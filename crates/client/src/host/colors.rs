//! How many colours the outer terminal has, and the nearest of them to any other.

use muster_term::{Color, Palette, Pen, Rgb, Underline};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Depth {
    Sixteen,
    Indexed,
    #[default]
    True,
}

impl Depth {
    /// From `TERM` and `COLORTERM`. The terminal's answers may raise it later.
    pub fn from_names(term: &str, colorterm: &str) -> Self {
        const MODERN: [&str; 7] =
            ["direct", "kitty", "ghostty", "alacritty", "foot", "wezterm", "contour"];
        if matches!(colorterm, "truecolor" | "24bit") || MODERN.iter().any(|n| term.contains(n)) {
            Self::True
        } else if term.contains("256") {
            Self::Indexed
        } else {
            Self::Sixteen
        }
    }

    pub fn reduce(self, pen: Pen) -> Pen {
        if self == Self::True {
            return pen;
        }
        // Terminals this old misread the colons of styled underlines.
        let plain = self == Self::Sixteen;
        Pen {
            fg: self.nearest(pen.fg),
            bg: self.nearest(pen.bg),
            underline: match pen.underline {
                Underline::None => Underline::None,
                _ if plain => Underline::Single,
                styled => styled,
            },
            underline_color: if plain { Color::Default } else { self.nearest(pen.underline_color) },
            ..pen
        }
    }

    fn nearest(self, color: Color) -> Color {
        let palette = Palette::default();
        let wanted = match color {
            Color::Rgb(r, g, b) => Rgb(r, g, b),
            Color::Indexed(index @ 16..) if self == Self::Sixteen => palette.indexed(index),
            _ => return color,
        };
        let Rgb(r, g, b) = wanted;
        let distance = |index: &u8| {
            let Rgb(r2, g2, b2) = palette.indexed(*index);
            [(r, r2), (g, g2), (b, b2)]
                .map(|(a, b)| u32::from(a.abs_diff(b)).pow(2))
                .iter()
                .sum::<u32>()
        };
        let step = |level: u8| if level < 48 { 0 } else { (level.saturating_sub(35) / 40).max(1) };
        let cube = 16 + 36 * step(r) + 6 * step(g) + step(b);
        let grey = 232 + ((r / 3 + g / 3 + b / 3).saturating_sub(3) / 10).min(23);
        let best = match self {
            Self::Sixteen => (0..16).min_by_key(distance),
            _ => [cube, grey].into_iter().min_by_key(distance),
        };
        best.map_or(color, Color::Indexed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_indexed_colour_is_its_own_nearest() {
        for index in 16..=255 {
            let color = Palette::default().indexed(index).into();
            assert_eq!(Depth::Indexed.nearest(color), Color::Indexed(index));
        }
        assert_eq!(Depth::Sixteen.nearest(Color::Rgb(250, 10, 10)), Color::Indexed(9));
    }
}
