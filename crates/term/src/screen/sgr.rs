//! SGR: changing the pen.

use vte::{Params, ParamsIter};

use super::Screen;
use crate::grid::{PackedColor, Style};
use crate::{Attributes, Color, Underline};

impl Screen {
    #[inline]
    pub(super) fn select_graphic_rendition(&mut self, params: &Params) {
        let style = &mut self.state.caret.style;
        let indexed = |index: u16| Color::Indexed(index as u8).into();
        let mut params = params.iter();
        while let Some([code, sub @ ..]) = params.next() {
            match *code {
                0 => *style = Style { link: style.link, ..Style::default() },
                1 => style.attributes |= Attributes::BOLD,
                2 => style.attributes |= Attributes::DIM,
                3 => style.attributes |= Attributes::ITALIC,
                4 => style.underline = Underline::from_code(sub.first().copied().unwrap_or(1)),
                5 | 6 => style.attributes |= Attributes::BLINK,
                7 => style.attributes |= Attributes::REVERSE,
                8 => style.attributes |= Attributes::HIDDEN,
                9 => style.attributes |= Attributes::STRIKE,
                21 => style.underline = Underline::Double,
                22 => style.attributes -= Attributes::BOLD | Attributes::DIM,
                23 => style.attributes -= Attributes::ITALIC,
                24 => style.underline = Underline::None,
                25 => style.attributes -= Attributes::BLINK,
                27 => style.attributes -= Attributes::REVERSE,
                28 => style.attributes -= Attributes::HIDDEN,
                29 => style.attributes -= Attributes::STRIKE,
                30..=37 => style.fg = indexed(code - 30),
                38 => style.fg = extended_color(sub, &mut params).unwrap_or(style.fg),
                39 => style.fg = PackedColor::default(),
                40..=47 => style.bg = indexed(code - 40),
                48 => style.bg = extended_color(sub, &mut params).unwrap_or(style.bg),
                49 => style.bg = PackedColor::default(),
                53 => style.attributes |= Attributes::OVERLINE,
                55 => style.attributes -= Attributes::OVERLINE,
                58 => {
                    style.underline_color =
                        extended_color(sub, &mut params).unwrap_or(style.underline_color)
                }
                59 => style.underline_color = PackedColor::default(),
                90..=97 => style.fg = indexed(code - 90 + 8),
                100..=107 => style.bg = indexed(code - 100 + 8),
                _ => {}
            }
        }
    }
}

/// The colour after 38, 48 or 58: in that parameter's own `sub` parts, or else in the `rest`.
fn extended_color(sub: &[u16], rest: &mut ParamsIter) -> Option<PackedColor> {
    let byte = |value: u16| u8::try_from(value).ok();
    let mut next = || rest.next().map(|param| param[0]);
    let rgb = |r, g, b| Some(Color::Rgb(byte(r)?, byte(g)?, byte(b)?));
    let color = match *sub {
        [5, index] => Color::Indexed(byte(index)?),
        [2, r, g, b] | [2, _, r, g, b, ..] => rgb(r, g, b)?,
        [] => match next()? {
            5 => Color::Indexed(byte(next()?)?),
            2 => rgb(next()?, next()?, next()?)?,
            _ => return None,
        },
        _ => return None,
    };
    Some(color.into())
}
