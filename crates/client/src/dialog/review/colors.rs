//! The styles of a diff, made from the theme for terminals with many colours, few or none.

use muster_config::Appearance;
use muster_protocol::api::{Ink, NoteState};
use ratatui::style::{Color, Style};

use crate::host::colors::Depth;
use crate::state::State;
use crate::view::Look;

/// How much of the theme's green or red lies under a line, and under a changed word, in percent.
const TINTS: [u16; 2] = [14, 36];

/// A light theme's colours are too pale for code on a tint, so they get this much black, in percent.
const DEEPENING: u16 = 35;

/// A named colour stays as it is.
fn mixed(base: Color, other: Color, percent: u16) -> Color {
    let (Color::Rgb(r, g, b), Color::Rgb(r2, g2, b2)) = (base, other) else { return base };
    let mix =
        |a: u8, b: u8| ((u16::from(a) * (100 - percent) + u16::from(b) * percent) / 100) as u8;
    Color::Rgb(mix(r, r2), mix(g, g2), mix(b, b2))
}

/// How the lines of one kind are written.
#[derive(Clone, Copy)]
pub struct Tint {
    pub symbol: &'static str,
    pub sign: Style,
    pub line: Style,
    pub word: Style,
    /// Where only the colour of the text tells a changed line, it has no syntax colours.
    pub takes_ink: bool,
}

pub struct Colors {
    pub look: Look,
    pub same: Tint,
    pub added: Tint,
    pub removed: Tint,
    is_light: bool,
}

impl Colors {
    pub fn of(state: &State) -> Self {
        let look = Look::of(state);
        let is_light = match look.panel.bg {
            Some(Color::Rgb(_, green, _)) => green > 128,
            _ => state.host.appearance == Some(Appearance::Light),
        };
        // The nearest of 256 colours to a faint tint is a grey.
        let tint = |symbol, sign: Style, dark: [u8; 2], light: [u8; 2]| {
            let grounds = match (look.panel.bg, sign.fg, state.host.depth) {
                (Some(ground @ Color::Rgb(..)), Some(sign @ Color::Rgb(..)), Depth::True) => {
                    TINTS.map(|share| mixed(ground, sign, share))
                }
                (Some(Color::Rgb(..)), ..) => {
                    if is_light { light } else { dark }.map(Color::Indexed)
                }
                _ => {
                    return Tint {
                        symbol,
                        sign: sign.bold(),
                        line: sign,
                        word: sign.reversed(),
                        takes_ink: false,
                    };
                }
            };
            let [line, word] = grounds.map(|ground| look.text.bg(ground));
            Tint { symbol, sign: sign.bg(grounds[0]).bold(), line, word, takes_ink: true }
        };
        Self {
            same: Tint {
                symbol: " ",
                sign: look.text,
                line: look.text,
                word: look.text,
                takes_ink: true,
            },
            added: tint("+", look.good, [22, 28], [194, 157]),
            removed: tint("-", look.bad, [52, 88], [224, 217]),
            look,
            is_light,
        }
    }

    pub fn ink(&self, ink: Ink) -> Style {
        let style = match ink {
            Ink::Comment => self.look.faint.italic(),
            Ink::String => self.look.fresh,
            Ink::Constant => self.look.urgent,
            Ink::Keyword => self.look.branch,
            Ink::Type => self.look.busy,
            Ink::Function => self.look.accent,
        };
        let deepened =
            style.fg.filter(|_| self.is_light).map(|it| mixed(it, Color::Rgb(0, 0, 0), DEEPENING));
        Style { fg: deepened.or(style.fg), ..style }
    }

    /// A shape and a style for what has become of a note.
    pub fn note(&self, state: NoteState) -> (&'static str, Style) {
        match state {
            NoteState::Unsent => ("●", self.look.urgent),
            NoteState::Sent => ("◐", self.look.busy),
            NoteState::Changed | NoteState::Removed => ("✓", self.look.good),
            NoteState::ChangedNearby => ("≈", self.look.fresh),
            NoteState::Unchanged => ("○", self.look.bad),
        }
    }
}
