//! The escape sequences that set the outer terminal up, ask it questions and put it back.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use crossterm::event::{
    DisableBracketedPaste, DisableFocusChange, DisableMouseCapture, EnableBracketedPaste,
    EnableFocusChange, EnableMouseCapture, KeyboardEnhancementFlags, PopKeyboardEnhancementFlags,
    PushKeyboardEnhancementFlags,
};
use crossterm::terminal::{
    DisableLineWrap, EnableLineWrap, EndSynchronizedUpdate, EnterAlternateScreen,
    LeaveAlternateScreen,
};
use crossterm::{Command, cursor, style};
use muster_term::{KeyboardFlags, MouseTracking};
use muster_text::blank_controls;

/// The sequences of crossterm's commands, one after the other.
macro_rules! ansi {
    ($($command:expr),*) => {{
        let mut out = String::new();
        $(_ = $command.write_ansi(&mut out);)*
        out
    }};
}

pub fn enter() -> String {
    let keyboard = KeyboardEnhancementFlags::from_bits_retain(Reporting::INITIAL.keyboard.bits());
    let screen = ansi!(EnterAlternateScreen, DisableLineWrap);
    let input =
        ansi!(EnableBracketedPaste, EnableFocusChange, PushKeyboardEnhancementFlags(keyboard));
    // crossterm has no command for saving the title, colour scheme reports or modifyOtherKeys.
    format!("\x1b[22;0t{screen}\x1b[?2031h\x1b[>4;2m{input}")
}

/// Undoes [`enter`] and all that drawing sets, such as an open link.
pub fn leave() -> String {
    let keyboard = ansi!(EndSynchronizedUpdate, PopKeyboardEnhancementFlags);
    let input = ansi!(DisableFocusChange, DisableBracketedPaste, DisableMouseCapture);
    let cursor = ansi!(style::ResetColor, cursor::SetCursorStyle::DefaultUserShape, cursor::Show);
    let screen = ansi!(EnableLineWrap, LeaveAlternateScreen);
    format!("{keyboard}\x1b[>4m\x1b[?2031l{input}\x1b]8;;\x1b\\{cursor}{screen}\x1b[23;0t")
}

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
    /// As [`enter`] leaves it.
    pub const INITIAL: Self = Self {
        mouse: MouseTracking::Off,
        keyboard: KeyboardFlags::DISAMBIGUATE.union(KeyboardFlags::ALTERNATE_KEYS),
    };

    pub fn change_to(&mut self, wanted: Self, out: &mut String) {
        if wanted.mouse != self.mouse {
            out.push_str(&match wanted.mouse {
                MouseTracking::Off => ansi!(DisableMouseCapture),
                MouseTracking::Motion => ansi!(EnableMouseCapture),
                // crossterm's capture reports every move of the pointer, each a wake-up.
                _ => "\x1b[?1003l\x1b[?1000h\x1b[?1002h\x1b[?1006h".to_owned(),
            });
        }
        if wanted.keyboard != self.keyboard {
            _ = write!(out, "\x1b[={};1u", wanted.keyboard.bits());
        }
        *self = wanted;
    }
}

pub fn title(text: &str) -> String {
    format!("\x1b]2;{}\x1b\\", blank_controls(text))
}

pub fn clipboard(text: &str) -> String {
    format!("\x1b]52;c;{}\x07", STANDARD.encode(text))
}

/// A desktop notification, in the dialect of the terminal with this name.
pub fn notification(terminal: &str, title: &str, body: &str) -> String {
    let (title, body) = (blank_controls(title), blank_controls(body));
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
