//! Keys as bytes: xterm's legacy forms, its modifyOtherKeys, and the kitty protocol.

use std::borrow::Cow;
use std::fmt::Write;

use super::{
    KEYPAD, KITTY_F13, KITTY_KEYPAD_0, KITTY_KEYPAD_DECIMAL, KeyCode, KeyEvent, KeyKind, Keypad,
    Modifiers,
};
use crate::{KeyboardFlags, Modes};

/// Shift, control, alt and the like as keys of their own, and the three locks.
const MODIFIER_KEYS: [std::ops::RangeInclusive<u32>; 2] = [57441..=57454, 57358..=57360];

pub(super) fn encode(key: &KeyEvent, modes: &Modes) -> String {
    let kitty = KeyboardFlags::DISAMBIGUATE | KeyboardFlags::EVENT_TYPES | KeyboardFlags::ALL_KEYS;
    let key = &*as_shortcut(key, modes);
    let encoded = match key.kind {
        KeyKind::Release if !modes.keyboard_flags.contains(KeyboardFlags::EVENT_TYPES) => None,
        _ if modes.keyboard_flags.intersects(kitty) => encode_kitty(key, modes),
        _ => encode_legacy(key, modes),
    };
    encoded.unwrap_or_default()
}

/// Ctrl with a key of a layout that has no Latin letters means the Latin key in its place. A
/// program that has asked for both is told both.
fn as_shortcut<'a>(key: &'a KeyEvent, modes: &Modes) -> Cow<'a, KeyEvent> {
    let is_shortcut = key.modifiers.contains(Modifiers::CTRL) && typed_text(key).is_none();
    let Some(latin) = is_shortcut.then(|| key.latin_key()).flatten() else {
        return Cow::Borrowed(key);
    };
    let wants_both = modes.keyboard_flags.contains(KeyboardFlags::ALTERNATE_KEYS)
        && modes.keyboard_flags.intersects(KeyboardFlags::DISAMBIGUATE | KeyboardFlags::ALL_KEYS);
    Cow::Owned(match wants_both {
        true => KeyEvent { base_layout: Some(latin), ..key.clone() },
        false => KeyEvent { kind: key.kind, ..KeyEvent::new(KeyCode::Char(latin), key.modifiers) },
    })
}

/// The character of a key with shift and caps lock taken into account.
fn character(key: &KeyEvent, unshifted: char) -> char {
    let upper = || unshifted.to_uppercase().collect::<String>().parse().unwrap_or(unshifted);
    let shift = key.modifiers.contains(Modifiers::SHIFT);
    match (shift, key.modifiers.contains(Modifiers::CAPS_LOCK) && unshifted.is_alphabetic()) {
        (true, _) => key.shifted.unwrap_or_else(upper),
        (false, true) => upper(),
        (false, false) => unshifted,
    }
}

/// What the key types, if it is not a shortcut. Text that comes with alt is a layout's third level.
fn typed_text(key: &KeyEvent) -> Option<String> {
    let KeyCode::Char(unshifted) = key.code.without_keypad() else { return None };
    let held = key.modifiers.without_locks() - Modifiers::SHIFT;
    let own = character(key, unshifted).to_string();
    match key.text.as_ref().filter(|text| !text.is_empty() && !text.contains(char::is_control)) {
        Some(text) if held.is_empty() || *text != own => Some(text.clone()),
        _ => held.is_empty().then_some(own),
    }
}

/// The number and last byte of keys that are `CSI number ; modifiers last` in every protocol.
fn functional(code: KeyCode) -> Option<(u32, char)> {
    Some(match code {
        KeyCode::Up => (1, 'A'),
        KeyCode::Down => (1, 'B'),
        KeyCode::Right => (1, 'C'),
        KeyCode::Left => (1, 'D'),
        KeyCode::Keypad(Keypad::Begin) => (1, 'E'),
        KeyCode::End => (1, 'F'),
        KeyCode::Home => (1, 'H'),
        KeyCode::Insert => (2, '~'),
        KeyCode::Delete => (3, '~'),
        KeyCode::PageUp => (5, '~'),
        KeyCode::PageDown => (6, '~'),
        KeyCode::F(number @ 1..=4) => (1, char::from(b'O' + number)),
        KeyCode::F(number @ 5..=12) => {
            ([15, 17, 18, 19, 20, 21, 23, 24][usize::from(number - 5)], '~')
        }
        _ => return None,
    })
}

/// The control character that xterm sends for ctrl with this character.
fn control_byte(character: char) -> Option<char> {
    let byte = u8::try_from(character).ok()?;
    Some(char::from(match byte {
        b'@'..=b'_' | b'a'..=b'z' => byte & 0x1f,
        b' ' | b'2' | b'`' => 0,
        b'3'..=b'7' => byte - b'3' + 0x1b,
        b'~' => 0x1e,
        b'/' | b'-' => 0x1f,
        b'8' | b'?' => 0x7f,
        _ => return None,
    }))
}

fn encode_legacy(key: &KeyEvent, modes: &Modes) -> Option<String> {
    let mut modifiers = key.modifiers.without_locks();
    let mut code = key.code.without_keypad();
    if let Some(last) = application_keypad(key).filter(|_| modes.application_keypad) {
        return Some(format!("\x1bO{last}"));
    }
    // terminfo's names for the upper function keys are the lower ones with modifiers.
    if let KeyCode::F(number @ 13..) = code {
        modifiers |= if number <= 24 { Modifiers::SHIFT } else { Modifiers::CTRL };
        code = KeyCode::F((number - 1) % 12 + 1);
    }
    let parameter = u32::from(modifiers.bits()) + 1;
    if let Some((number, last)) = functional(code) {
        return Some(match (last, parameter) {
            ('~', 1) => format!("\x1b[{number}~"),
            (_, 1) if last >= 'P' || modes.application_cursor => format!("\x1bO{last}"),
            (_, 1) => format!("\x1b[{last}"),
            _ => format!("\x1b[{number};{parameter}{last}"),
        });
    }
    if let Some(text) = typed_text(key) {
        return Some(text);
    }

    let (shift, ctrl) = (modifiers.contains(Modifiers::SHIFT), modifiers.contains(Modifiers::CTRL));
    let plain = match code {
        KeyCode::Enter => '\r',
        KeyCode::Tab if modifiers == Modifiers::SHIFT => return Some("\x1b[Z".into()),
        KeyCode::Tab => '\t',
        KeyCode::Backspace => '\x7f',
        KeyCode::Escape => '\x1b',
        KeyCode::Char(unshifted) => character(key, unshifted),
        _ => return None,
    };
    let control = if code == KeyCode::Backspace { Some('\x08') } else { control_byte(plain) }
        .filter(|_| ctrl);
    let beyond_legacy = modifiers.intersects(Modifiers::SUPER | Modifiers::HYPER | Modifiers::META);
    let loses_modifier =
        beyond_legacy || (ctrl && control.is_none()) || (shift && (ctrl || plain.is_control()));
    if (modes.modify_other_keys == 2 && parameter > 1)
        || (modes.modify_other_keys == 1 && loses_modifier)
    {
        return Some(format!("\x1b[27;{parameter};{}~", u32::from(plain)));
    }
    let mut out = String::from(if modifiers.contains(Modifiers::ALT) { "\x1b" } else { "" });
    match code {
        // A shortcut that the program cannot be told of must not type its letter.
        KeyCode::Char(_) if beyond_legacy => return None,
        KeyCode::Tab if shift => out.push_str("\x1b[Z"),
        KeyCode::Enter if modes.newline => out.push_str("\r\n"),
        _ => out.push(control.unwrap_or(plain)),
    }
    Some(out)
}

/// The last byte of `SS3 x` for a keypad key. Num lock overrides the mode, as in xterm.
fn application_keypad(key: &KeyEvent) -> Option<char> {
    match (key.code, key.code.without_keypad()) {
        _ if !(key.modifiers - Modifiers::CAPS_LOCK).is_empty() => None,
        (KeyCode::Keypad(Keypad::Enter), _) => Some('M'),
        (KeyCode::Keypad(Keypad::Equal), _) => Some('X'),
        (KeyCode::Keypad(_), KeyCode::Char(character)) => Some(char::from(character as u8 + 0x40)),
        _ => None,
    }
}

fn kitty_number(code: KeyCode) -> Option<(u32, char)> {
    let number = match code {
        // `CSI R` would read as a cursor position report.
        KeyCode::F(3) => return Some((13, '~')),
        _ if functional(code).is_some() => return functional(code),
        KeyCode::Char(character) => character.into(),
        KeyCode::Enter => 13,
        KeyCode::Tab => 9,
        KeyCode::Backspace => 127,
        KeyCode::Escape => 27,
        KeyCode::F(number @ 13..=35) => KITTY_F13 + u32::from(number - 13),
        KeyCode::Keypad(Keypad::Digit(digit)) => KITTY_KEYPAD_0 + u32::from(digit % 10),
        KeyCode::Keypad(key) => {
            KITTY_KEYPAD_DECIMAL + KEYPAD.iter().position(|entry| entry.0 == key)? as u32
        }
        KeyCode::Other(number) => number,
        _ => return None,
    };
    Some((number, 'u'))
}

fn encode_kitty(key: &KeyEvent, modes: &Modes) -> Option<String> {
    let flags = modes.keyboard_flags;
    let released = key.kind == KeyKind::Release;
    let text = typed_text(key).filter(|_| !released);
    if !flags.contains(KeyboardFlags::ALL_KEYS) {
        let bare = key.modifiers.without_locks().is_empty();
        match key.code {
            _ if text.is_some() => return text,
            // These stay usable in a shell that a crashed program left in this mode.
            KeyCode::Enter | KeyCode::Tab | KeyCode::Backspace if bare => {
                return encode_legacy(key, modes).filter(|_| !released);
            }
            KeyCode::Other(number) if MODIFIER_KEYS.iter().any(|keys| keys.contains(&number)) => {
                return None;
            }
            _ => {}
        }
    }
    let (number, last) = kitty_number(key.code)?;
    let mut fields =
        [number.to_string(), (u32::from(key.modifiers.bits()) + 1).to_string(), String::new()];
    if let (KeyCode::Char(unshifted), true) =
        (key.code, flags.contains(KeyboardFlags::ALTERNATE_KEYS))
    {
        let differs = |other: &char| *other != unshifted;
        let shifted = key
            .modifiers
            .contains(Modifiers::SHIFT)
            .then(|| character(key, unshifted))
            .filter(differs);
        let [shifted, base] = [shifted, key.base_layout.filter(differs)].map(|alternate| {
            alternate.map_or(String::new(), |alternate| u32::from(alternate).to_string())
        });
        fields[0] = format!("{number}:{shifted}:{base}").trim_end_matches(':').to_owned();
    }
    if flags.contains(KeyboardFlags::EVENT_TYPES) && key.kind != KeyKind::Press {
        _ = write!(fields[1], ":{}", key.kind as u8 + 1);
    }
    if let Some(text) = text.filter(|_| flags.contains(KeyboardFlags::TEXT)) {
        fields[2] = text
            .chars()
            .map(|character| u32::from(character).to_string())
            .collect::<Vec<_>>()
            .join(":");
    }
    if fields[1] == "1" {
        fields[1].clear();
        if number == 1 && last != 'u' {
            fields[0].clear();
        }
    }
    Some(format!("\x1b[{}{last}", fields.join(";").trim_end_matches(';')))
}
