//! What a user or a script sends to a pane, before it is encoded for the program there.

mod encode;
mod keys;
mod layout;
mod names;

use serde::{Deserialize, Serialize};

pub use names::UnknownKey;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Input {
    Key(KeyEvent),
    Paste(String),
    Mouse(MouseEvent),
    Focus(bool),
    /// Sent as they are.
    Bytes(#[serde(with = "serde_bytes")] Vec<u8>),
}

bitflags::bitflags! {
    /// The bits are those of xterm and kitty: a sequence's parameter is one more than `bits()`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct Modifiers: u8 {
        const SHIFT = 1;
        const ALT = 2;
        const CTRL = 4;
        const SUPER = 8;
        const HYPER = 16;
        const META = 32;
        const CAPS_LOCK = 64;
        const NUM_LOCK = 128;
    }
}

impl Modifiers {
    pub fn without_locks(self) -> Modifiers {
        self - Modifiers::CAPS_LOCK - Modifiers::NUM_LOCK
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum KeyCode {
    /// The key's unshifted character where that is known: `A` is `Char('a')` with shift. Space too.
    Char(char),
    Enter,
    Tab,
    Backspace,
    Escape,
    Left,
    Right,
    Up,
    Down,
    Home,
    End,
    PageUp,
    PageDown,
    Insert,
    Delete,
    /// F1 to F35.
    F(u8),
    Keypad(Keypad),
    /// Any other key by its number in the kitty protocol: locks, media and modifier keys.
    Other(u32),
}

/// In the order of the kitty protocol's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Keypad {
    Digit(u8),
    Decimal,
    Divide,
    Multiply,
    Subtract,
    Add,
    Enter,
    Equal,
    Separator,
    Left,
    Right,
    Up,
    Down,
    PageUp,
    PageDown,
    Home,
    End,
    Insert,
    Delete,
    Begin,
}

const KITTY_F13: u32 = 57376;
const KITTY_KEYPAD_0: u32 = 57399;
const KITTY_KEYPAD_DECIMAL: u32 = 57409;

/// The keypad after its digits: each key, its name, and the main key that it stands for.
const KEYPAD: [(Keypad, &str, KeyCode); 19] = [
    (Keypad::Decimal, "decimal", KeyCode::Char('.')),
    (Keypad::Divide, "divide", KeyCode::Char('/')),
    (Keypad::Multiply, "multiply", KeyCode::Char('*')),
    (Keypad::Subtract, "subtract", KeyCode::Char('-')),
    (Keypad::Add, "add", KeyCode::Char('+')),
    (Keypad::Enter, "enter", KeyCode::Enter),
    (Keypad::Equal, "equal", KeyCode::Char('=')),
    (Keypad::Separator, "separator", KeyCode::Char(',')),
    (Keypad::Left, "left", KeyCode::Left),
    (Keypad::Right, "right", KeyCode::Right),
    (Keypad::Up, "up", KeyCode::Up),
    (Keypad::Down, "down", KeyCode::Down),
    (Keypad::PageUp, "pageup", KeyCode::PageUp),
    (Keypad::PageDown, "pagedown", KeyCode::PageDown),
    (Keypad::Home, "home", KeyCode::Home),
    (Keypad::End, "end", KeyCode::End),
    (Keypad::Insert, "insert", KeyCode::Insert),
    (Keypad::Delete, "delete", KeyCode::Delete),
    (Keypad::Begin, "begin", KeyCode::Keypad(Keypad::Begin)),
];

impl KeyCode {
    /// The key that `CSI number u` names.
    pub fn from_kitty(number: u32) -> Option<KeyCode> {
        Some(match number {
            9 => KeyCode::Tab,
            13 => KeyCode::Enter,
            27 => KeyCode::Escape,
            8 | 127 => KeyCode::Backspace,
            KITTY_F13..KITTY_KEYPAD_0 => KeyCode::F((number - KITTY_F13 + 13) as u8),
            KITTY_KEYPAD_0..KITTY_KEYPAD_DECIMAL => {
                KeyCode::Keypad(Keypad::Digit((number - KITTY_KEYPAD_0) as u8))
            }
            KITTY_KEYPAD_DECIMAL..=57427 => {
                KeyCode::Keypad(KEYPAD[(number - KITTY_KEYPAD_DECIMAL) as usize].0)
            }
            57344..=57454 => KeyCode::Other(number),
            _ => KeyCode::Char(char::from_u32(number)?),
        })
    }

    /// The main key that a keypad key stands for; any other key itself.
    pub fn without_keypad(self) -> KeyCode {
        match self {
            KeyCode::Keypad(Keypad::Digit(digit)) => KeyCode::Char(char::from(b'0' + digit % 10)),
            KeyCode::Keypad(key) => {
                KEYPAD.iter().find(|entry| entry.0 == key).map_or(self, |entry| entry.2)
            }
            _ => self,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum KeyKind {
    #[default]
    Press,
    Repeat,
    Release,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct KeyEvent {
    pub code: KeyCode,
    pub modifiers: Modifiers,
    pub kind: KeyKind,
    /// What the key types, where the outer terminal said so.
    pub text: Option<String>,
    /// The key's character with shift, in the user's layout.
    pub shifted: Option<char>,
    /// The key at the same place on a US keyboard.
    pub base_layout: Option<char>,
}

impl KeyEvent {
    /// A press.
    pub fn new(code: KeyCode, modifiers: Modifiers) -> KeyEvent {
        KeyEvent {
            code,
            modifiers,
            kind: KeyKind::Press,
            text: None,
            shifted: None,
            base_layout: None,
        }
    }

    /// The press that types a character. An ASCII capital is its letter with shift.
    pub fn from_char(typed: char) -> KeyEvent {
        if typed.is_ascii_uppercase() {
            let key = KeyEvent::new(KeyCode::Char(typed.to_ascii_lowercase()), Modifiers::SHIFT);
            KeyEvent { shifted: Some(typed), ..key }
        } else {
            KeyEvent::new(KeyCode::Char(typed), Modifiers::empty())
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MouseButton {
    Left,
    Middle,
    Right,
    Back,
    Forward,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MouseKind {
    Press(MouseButton),
    Release(MouseButton),
    Drag(MouseButton),
    Move,
    ScrollUp,
    ScrollDown,
    ScrollLeft,
    ScrollRight,
}

/// Positions count from zero at the pane's top left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MouseEvent {
    pub kind: MouseKind,
    pub col: u16,
    pub row: u16,
    pub modifiers: Modifiers,
}
