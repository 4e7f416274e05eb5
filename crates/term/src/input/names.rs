//! Keys by name, as scripts write them: `ctrl+c`, `shift+enter`, `f5`.

use super::{KEYPAD, KeyCode, KeyEvent, Keypad, Modifiers};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "unsupported key {0:?}: write modifiers and one key joined by +, such as ctrl+c, enter or shift+tab"
)]
pub struct UnknownKey(pub String);

impl KeyEvent {
    /// Reads the names that herdr's API takes, and no others.
    pub fn from_name(name: &str) -> Result<KeyEvent, UnknownKey> {
        parse(name, basic_key).ok_or_else(|| UnknownKey(name.to_owned()))
    }

    /// Also reads `home`, `end`, `pageup`, `pagedown`, `insert`, `delete` and the keypad (`kp_5`, `kp_enter`).
    pub fn from_any_name(name: &str) -> Result<KeyEvent, UnknownKey> {
        parse(name, |key| basic_key(key).or_else(|| extra_key(key)))
            .ok_or_else(|| UnknownKey(name.to_owned()))
    }
}

fn parse(name: &str, named_key: impl Fn(&str) -> Option<KeyCode>) -> Option<KeyEvent> {
    let name = match name {
        "+" => "plus",
        " " => "space",
        "C-c" | "c-c" => "ctrl+c",
        _ => name,
    };
    let mut modifiers = Modifiers::empty();
    let mut key = None;
    for part in name.split('+').map(str::trim) {
        let lower = part.to_ascii_lowercase();
        if let Some(modifier) = modifier(&lower) {
            modifiers |= modifier;
            continue;
        }
        let event = match part.parse() {
            Ok(character) => KeyEvent::from_char(character),
            Err(_) => KeyEvent::new(named_key(&lower)?, Modifiers::empty()),
        };
        if key.replace(event).is_some() {
            return None;
        }
    }
    key.map(|key| KeyEvent { modifiers: key.modifiers | modifiers, ..key })
}

fn modifier(name: &str) -> Option<Modifiers> {
    Some(match name {
        "ctrl" | "control" => Modifiers::CTRL,
        "shift" => Modifiers::SHIFT,
        "alt" | "option" | "meta" => Modifiers::ALT,
        "cmd" | "command" | "super" => Modifiers::SUPER,
        "hyper" => Modifiers::HYPER,
        _ => return None,
    })
}

fn basic_key(name: &str) -> Option<KeyCode> {
    Some(match name {
        "enter" | "return" => KeyCode::Enter,
        "esc" | "escape" => KeyCode::Escape,
        "tab" => KeyCode::Tab,
        "backspace" | "bs" => KeyCode::Backspace,
        "left" => KeyCode::Left,
        "right" => KeyCode::Right,
        "up" => KeyCode::Up,
        "down" => KeyCode::Down,
        "space" => KeyCode::Char(' '),
        "minus" => KeyCode::Char('-'),
        "plus" => KeyCode::Char('+'),
        "comma" => KeyCode::Char(','),
        "period" => KeyCode::Char('.'),
        "slash" => KeyCode::Char('/'),
        "backslash" => KeyCode::Char('\\'),
        "quote" => KeyCode::Char('\''),
        "double_quote" | "double-quote" => KeyCode::Char('"'),
        "semicolon" => KeyCode::Char(';'),
        "colon" => KeyCode::Char(':'),
        "percent" => KeyCode::Char('%'),
        "ampersand" => KeyCode::Char('&'),
        "backtick" => KeyCode::Char('`'),
        _ => KeyCode::F(
            name.strip_prefix('f')?.parse().ok().filter(|number| (1..=35).contains(number))?,
        ),
    })
}

fn extra_key(name: &str) -> Option<KeyCode> {
    Some(match name.replace(['_', '-'], "").as_str() {
        "home" => KeyCode::Home,
        "end" => KeyCode::End,
        "pageup" | "pgup" => KeyCode::PageUp,
        "pagedown" | "pgdn" => KeyCode::PageDown,
        "insert" | "ins" => KeyCode::Insert,
        "delete" | "del" => KeyCode::Delete,
        name => KeyCode::Keypad(match name.strip_prefix("kp")?.as_bytes() {
            [digit @ b'0'..=b'9'] => Keypad::Digit(digit - b'0'),
            key => KEYPAD.iter().find(|entry| entry.1.as_bytes() == key)?.0,
        }),
    })
}
