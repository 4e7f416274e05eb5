//! The spellings of keys: control bytes, xterm's, rxvt's, modifyOtherKeys and the kitty protocol.

use muster_term::{KeyCode, KeyEvent, KeyKind, Keypad, Modifiers};

pub fn ascii(byte: u8) -> KeyEvent {
    let plain = |code| KeyEvent::new(code, Modifiers::empty());
    let control = |byte: u8| KeyEvent::new(KeyCode::Char(byte.into()), Modifiers::CTRL);
    match byte {
        0 => control(b' '),
        b'\t' => plain(KeyCode::Tab),
        b'\r' => plain(KeyCode::Enter),
        0x1b => plain(KeyCode::Escape),
        0x7f => plain(KeyCode::Backspace),
        1..=0x1a => control(byte + 0x60),
        0x1c..=0x1f => control(byte + 0x40),
        _ => KeyEvent::from_char(byte.into()),
    }
}

pub fn modifiers(parameter: u32) -> Modifiers {
    Modifiers::from_bits_truncate(parameter.saturating_sub(1) as u8)
}

/// Whether the key is spelt as an escape sequence in every terminal.
pub fn has_sequence(code: KeyCode) -> bool {
    use KeyCode::{Backspace, Char, Enter, Escape, Other, Tab};
    !matches!(code, Char(_) | Enter | Tab | Backspace | Escape | Other(_))
}

/// The key that `SS3 last` names.
pub fn single_shift(last: u8) -> Option<KeyCode> {
    Some(KeyCode::Keypad(match last {
        b'M' => Keypad::Enter,
        b'X' => Keypad::Equal,
        b'j' => Keypad::Multiply,
        b'k' => Keypad::Add,
        b'l' => Keypad::Separator,
        b'm' => Keypad::Subtract,
        b'n' => Keypad::Decimal,
        b'o' => Keypad::Divide,
        b'p'..=b'y' => Keypad::Digit(last - b'p'),
        _ => return by_letter(last),
    }))
}

fn by_letter(last: u8) -> Option<KeyCode> {
    Some(match last {
        b'A' => KeyCode::Up,
        b'B' => KeyCode::Down,
        b'C' => KeyCode::Right,
        b'D' => KeyCode::Left,
        b'E' => KeyCode::Keypad(Keypad::Begin),
        b'F' => KeyCode::End,
        b'H' => KeyCode::Home,
        b'P'..=b'S' => KeyCode::F(last - b'P' + 1),
        _ => return None,
    })
}

fn by_number(number: u32) -> Option<KeyCode> {
    let function = |skipped: u32| KeyCode::F((number - skipped) as u8);
    Some(match number {
        1 | 7 => KeyCode::Home,
        2 => KeyCode::Insert,
        3 => KeyCode::Delete,
        4 | 8 => KeyCode::End,
        5 => KeyCode::PageUp,
        6 => KeyCode::PageDown,
        11..=15 => function(10),
        17..=21 => function(11),
        23..=26 => function(12),
        28 | 29 => function(13),
        31..=34 => function(14),
        57427 => KeyCode::Keypad(Keypad::Begin),
        _ => return None,
    })
}

/// The key that `CSI body last` names.
pub fn control_sequence(body: &str, last: u8) -> Option<KeyEvent> {
    if !body.bytes().all(|byte| byte.is_ascii_digit() || matches!(byte, b';' | b':')) {
        return None;
    }
    let field = |index: usize| body.split(';').nth(index).unwrap_or_default().split(':');
    let number = |index: usize, part: usize| field(index).nth(part)?.parse::<u32>().ok();
    let held = modifiers(number(1, 0).unwrap_or(1));
    let event = match last {
        b'u' => {
            let text: String =
                field(2).filter_map(|code| char::from_u32(code.parse().ok()?)).collect();
            let text = (!text.is_empty() && !text.contains(char::is_control)).then_some(text);
            // An input method's text comes with no key.
            let code = match number(0, 0)? {
                0 => text.as_ref()?.chars().next()?.into(),
                code => code,
            };
            let key = by_codepoint(code, held)?;
            KeyEvent {
                text,
                shifted: number(0, 1).and_then(char::from_u32).or(key.shifted),
                base_layout: number(0, 2).and_then(char::from_u32),
                ..key
            }
        }
        b'~' if number(0, 0) == Some(27) => {
            let key = by_codepoint(number(2, 0)?, held)?;
            match key.code {
                // modifyOtherKeys sends the character that shift has already made.
                KeyCode::Char(typed) if key.shifted.is_none() && typed != ' ' => {
                    KeyEvent { shifted: held.contains(Modifiers::SHIFT).then_some(typed), ..key }
                }
                _ => key,
            }
        }
        b'~' => KeyEvent::new(by_number(number(0, 0)?)?, held),
        b'$' => KeyEvent::new(by_number(number(0, 0)?)?, Modifiers::SHIFT),
        b'^' => KeyEvent::new(by_number(number(0, 0)?)?, Modifiers::CTRL),
        b'@' => KeyEvent::new(by_number(number(0, 0)?)?, Modifiers::CTRL | Modifiers::SHIFT),
        b'Z' => KeyEvent::new(KeyCode::Tab, held | Modifiers::SHIFT),
        b'a'..=b'd' if body.is_empty() => {
            KeyEvent::new(by_letter(last.to_ascii_uppercase())?, Modifiers::SHIFT)
        }
        _ if number(0, 0).unwrap_or(1) == 1 => KeyEvent::new(by_letter(last)?, held),
        _ => return None,
    };
    let kind = match number(1, 1) {
        Some(2) => KeyKind::Repeat,
        Some(3) => KeyKind::Release,
        _ => KeyKind::Press,
    };
    Some(KeyEvent { kind, ..event })
}

fn by_codepoint(code: u32, held: Modifiers) -> Option<KeyEvent> {
    let key = match KeyCode::from_kitty(code)? {
        KeyCode::Char(control @ '\0'..' ') => ascii(control as u8),
        KeyCode::Char(typed) => KeyEvent::from_char(typed),
        code => KeyEvent::new(code, Modifiers::empty()),
    };
    Some(KeyEvent { modifiers: key.modifiers | held, ..key })
}
