//! Pieces that the dialogs share: their keys, a text field, and fuzzy matching.

mod field;

use muster_term::{KeyCode, KeyEvent, Modifiers};

pub use self::field::Field;

/// A key as muster's own dialogs and modes see it, whichever way the terminal spelt it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Char(char),
    Ctrl(char),
    Alt(char),
    Code(KeyCode),
    BackTab,
}

impl From<char> for Key {
    fn from(typed: char) -> Self {
        Self::Char(typed)
    }
}

impl Key {
    pub const ENTER: Self = Self::Code(KeyCode::Enter);
    pub const ESCAPE: Self = Self::Code(KeyCode::Escape);
    pub const TAB: Self = Self::Code(KeyCode::Tab);

    /// An input method may put several characters in one event.
    pub fn all_of(event: &KeyEvent) -> Vec<Self> {
        let held = |modifier| event.modifiers.contains(modifier);
        if let Some(text) = &event.text {
            return text.chars().map(Self::Char).collect();
        }
        vec![match event.code.without_keypad() {
            KeyCode::Char(key) if held(Modifiers::CTRL) => {
                Self::Ctrl(event.latin_key().unwrap_or(key))
            }
            KeyCode::Char(key) if held(Modifiers::ALT) => Self::Alt(key),
            KeyCode::Char(_) if held(Modifiers::SUPER) => return Vec::new(),
            KeyCode::Char(key) if held(Modifiers::SHIFT) => {
                Self::Char(event.shifted.unwrap_or(key.to_ascii_uppercase()))
            }
            KeyCode::Char(key) => Self::Char(key),
            KeyCode::Tab if held(Modifiers::SHIFT) => Self::BackTab,
            KeyCode::Backspace if held(Modifiers::ALT) || held(Modifiers::CTRL) => Self::Ctrl('w'),
            code => Self::Code(code),
        }]
    }

    /// How far the key moves in a list, where letters are for typing.
    pub fn step(self) -> Option<isize> {
        Some(match self {
            Self::Code(KeyCode::Up) | Self::Ctrl('p' | 'k') => -1,
            Self::Code(KeyCode::Down) | Self::Ctrl('n' | 'j') => 1,
            Self::Code(KeyCode::PageUp) => -10,
            Self::Code(KeyCode::PageDown) => 10,
            _ => return None,
        })
    }

    /// The same, where letters are commands.
    pub fn vi_step(self) -> Option<isize> {
        Some(match self {
            Self::Char('k') => -1,
            Self::Char('j') => 1,
            Self::Ctrl('u' | 'b') => -10,
            Self::Ctrl('d' | 'f') => 10,
            Self::Char('g') | Self::Code(KeyCode::Home) => isize::MIN,
            Self::Char('G') | Self::Code(KeyCode::End) => isize::MAX,
            _ => return self.step(),
        })
    }

    pub fn cancels(self) -> bool {
        matches!(self, Self::ESCAPE | Self::Ctrl('c' | '['))
    }
}

/// A position in a list of `length` after a step, stopping at the ends.
pub fn stepped(position: usize, step: isize, length: usize) -> usize {
    position.saturating_add_signed(step).min(length.saturating_sub(1))
}

/// The positions of the texts that match, best first. An empty query keeps all, in order.
/// Scattered letters count only if no text holds the query's words whole.
pub fn fuzzy(query: &str, texts: &[String]) -> Vec<usize> {
    if query.trim().is_empty() {
        return (0..texts.len()).collect();
    }
    let mut matcher = frizbee::Matcher::from_query(query, &frizbee::Config::default());
    let query = query.to_lowercase();
    let (whole, scattered): (Vec<_>, _) =
        (matcher.match_list(texts).iter().map(|found| found.index as usize)).partition(|index| {
            query.split_whitespace().all(|word| texts[*index].to_lowercase().contains(word))
        });
    if whole.is_empty() { scattered } else { whole }
}
