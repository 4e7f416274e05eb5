//! The escape sequences that set the outer terminal up, ask it questions and put it back.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use muster_term::{KeyboardFlags, MouseTracking};

/// Saves the title, then: alternate screen, no wrapping, bracketed paste, focus and colour scheme
/// reports, modifyOtherKeys, and a level of our own on the kitty keyboard stack.
pub const ENTER: &str =
    "\x1b[22;0t\x1b[?1049h\x1b[?7l\x1b[?2004h\x1b[?1004h\x1b[?2031h\x1b[>4;2m\x1b[>5u";

/// Undoes [`ENTER`] and all that drawing sets.
pub const LEAVE: &str = concat!(
    "\x1b[?2026l\x1b[<u\x1b[>4m\x1b[?2031l\x1b[?1004l\x1b[?2004l",
    "\x1b[?1003l\x1b[?1002l\x1b[?1000l\x1b[?1006l",
    "\x1b]8;;\x1b\\\x1b[0m\x1b[0 q\x1b[?7h\x1b[?25h\x1b[?1049l\x1b[23;0t",
);

/// Asks about the keyboard protocol, the terminal's name, its cell size and its colour scheme.
pub const IDENTITY_QUERIES: &str = "\x1b[?u\x1b[>q\x1b[16t\x1b[?996n";

/// Asks whether it shows kitty's images. tmux and screen would take this for a title.
pub const IMAGES_QUERY: &str = "\x1b_Gi=31,s=1,v=1,a=q,t=d,f=24;AAAA\x1b\\";

/// Asks for the default and the sixteen basic colours, then for what every terminal answers.
pub fn color_queries() -> String {
    let basic: String = (0..16).map(|index| format!("\x1b]4;{index};?\x1b\\")).collect();
    format!("\x1b]10;?\x1b\\\x1b]11;?\x1b\\{basic}\x1b[c")
}

/// What the outer terminal is asked to report. It follows what the panes in view ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reporting {
    pub mouse: MouseTracking,
    pub keyboard: KeyboardFlags,
}

impl Reporting {
    /// As [`ENTER`] leaves it.
    pub const INITIAL: Self = Self {
        mouse: MouseTracking::Off,
        keyboard: KeyboardFlags::DISAMBIGUATE.union(KeyboardFlags::ALTERNATE_KEYS),
    };

    pub fn change_to(&mut self, wanted: Self, out: &mut String) {
        if wanted.mouse != self.mouse {
            out.push_str(match wanted.mouse {
                MouseTracking::Off => "\x1b[?1003l\x1b[?1002l\x1b[?1000l\x1b[?1006l",
                MouseTracking::Motion => "\x1b[?1000h\x1b[?1002h\x1b[?1003h\x1b[?1006h",
                _ => "\x1b[?1003l\x1b[?1000h\x1b[?1002h\x1b[?1006h",
            });
        }
        if wanted.keyboard != self.keyboard {
            _ = write!(out, "\x1b[={};1u", wanted.keyboard.bits());
        }
        *self = wanted;
    }
}

fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect()
}

pub fn title(text: &str) -> String {
    format!("\x1b]2;{}\x1b\\", printable(text))
}

pub fn clipboard(text: &str) -> String {
    format!("\x1b]52;c;{}\x07", STANDARD.encode(text))
}

/// A desktop notification, in the dialect of the terminal with this name.
pub fn notification(terminal: &str, title: &str, body: &str) -> String {
    let (title, body) = (printable(title), printable(body));
    let terminal = terminal.to_lowercase();
    if terminal.contains("kitty") {
        format!("\x1b]99;i=muster:d=0;{title}\x1b\\\x1b]99;i=muster:p=body;{body}\x1b\\")
    } else if ["foot", "rxvt", "vte", "wezterm", "ghostty"].iter().any(|n| terminal.contains(n)) {
        format!("\x1b]777;notify;{};{body}\x1b\\", title.replace(';', ","))
    } else {
        // A leading number would make OSC 9 one of ConEmu's commands.
        let separator = if body.is_empty() { "" } else { ": " };
        let sequence = format!("\x1b]9;muster: {title}{separator}{body}\x07");
        if terminal.starts_with("tmux") {
            format!("\x1bPtmux;\x1b{sequence}\x1b\\")
        } else {
            sequence
        }
    }
}
