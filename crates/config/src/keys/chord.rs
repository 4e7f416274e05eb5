//! One key with its modifiers, and the chords that a key event can stand for on any layout.

use std::fmt;
use std::str::FromStr;

use muster_term::{KeyCode, KeyEvent, Modifiers};
use toml::de::DeValue;

use crate::schema::{Value, quoted, text};

/// The signs of a US keyboard that take shift, and the keys that they are on.
const SHIFTED: (&str, &str) = ("~!@#$%^&*()_+{}|:\"<>?", "`1234567890-=[]\\;',./");

const MODIFIER_NAMES: [(Modifiers, &str); 5] = [
    (Modifiers::CTRL, "ctrl"),
    (Modifiers::ALT, "alt"),
    (Modifiers::SUPER, "super"),
    (Modifiers::HYPER, "hyper"),
    (Modifiers::SHIFT, "shift"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Chord {
    pub code: KeyCode,
    pub modifiers: Modifiers,
}

impl Chord {
    pub fn matches(self, event: &KeyEvent) -> bool {
        (self.types_text() || !Chord::is_typing(event)) && Chord::readings(event).contains(&self)
    }

    /// Whether all the event's readings type text, which settles most keys without finding them.
    pub(super) fn is_typing(event: &KeyEvent) -> bool {
        Chord { code: event.code, modifiers: event.modifiers.without_locks() }.types_text()
    }

    pub(super) fn types_text(self) -> bool {
        matches!(self.code, KeyCode::Char(_)) && (self.modifiers - Modifiers::SHIFT).is_empty()
    }

    /// A capital is its letter with shift.
    fn typed(character: char, modifiers: Modifiers) -> Chord {
        let lower = character.to_lowercase().next().unwrap_or(character);
        let shift = if lower == character { Modifiers::empty() } else { Modifiers::SHIFT };
        Chord { code: KeyCode::Char(lower), modifiers: modifiers | shift }
    }

    /// The chords that an event may mean, the likeliest first.
    pub(super) fn readings(event: &KeyEvent) -> Vec<Chord> {
        let modifiers = event.modifiers.without_locks();
        let key = match event.code.without_keypad() {
            KeyCode::Char(key) => key,
            code => return vec![Chord { code, modifiers }],
        };
        let unshifted = modifiers - Modifiers::SHIFT;
        let mut readings = Vec::new();

        // AltGr and input methods type a character that is not the key's own.
        let text = event.text.as_deref().and_then(|text| text.parse::<char>().ok());
        let composed = text.filter(|text| !text.is_control() && !text.to_lowercase().eq([key]));
        readings.extend(composed.map(|text| Chord::typed(text, Modifiers::empty())));
        if composed.is_none() || !modifiers.is_empty() {
            readings.push(Chord::typed(key, modifiers));
        }
        if modifiers.contains(Modifiers::SHIFT) {
            // Without the shifted key, the terminal has already applied shift to a symbol.
            let symbol = event.shifted.or(key.is_ascii_punctuation().then_some(key));
            readings.extend(symbol.map(|symbol| Chord::typed(symbol, unshifted)));
        } else if let Some(plain) = translate(key, SHIFTED) {
            readings.push(Chord::typed(plain, modifiers | Modifiers::SHIFT));
        }

        if let Some(latin) = event.latin_key() {
            let modifiers = Chord::typed(key, modifiers).modifiers;
            readings.push(Chord::typed(latin, modifiers));
            if modifiers.contains(Modifiers::SHIFT) {
                let symbol = translate(latin, (SHIFTED.1, SHIFTED.0));
                readings.extend(symbol.map(|symbol| Chord::typed(symbol, unshifted)));
            }
        }
        readings
    }
}

fn translate(character: char, (from, to): (&str, &str)) -> Option<char> {
    let (before, _) = from.split_once(character)?;
    to.chars().nth(before.chars().count())
}

impl FromStr for Chord {
    type Err = String;

    fn from_str(name: &str) -> Result<Chord, String> {
        let event = KeyEvent::from_any_name(name).map_err(|error| error.to_string())?;
        Ok(match event.code.without_keypad() {
            KeyCode::Char(key) => Chord::typed(key, event.modifiers),
            code => Chord { code, modifiers: event.modifiers },
        })
    }
}

impl fmt::Display for Chord {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for name in modifier_names(self.modifiers) {
            write!(f, "{name}+")?;
        }
        match self.code {
            KeyCode::Char(' ') => f.write_str("space"),
            KeyCode::Char('+') => f.write_str("plus"),
            KeyCode::Char(key) => write!(f, "{key}"),
            KeyCode::Escape => f.write_str("esc"),
            KeyCode::F(number) => write!(f, "f{number}"),
            named => f.write_str(&format!("{named:?}").to_lowercase()),
        }
    }
}

fn modifier_names(modifiers: Modifiers) -> impl Iterator<Item = &'static str> {
    MODIFIER_NAMES.into_iter().filter(move |entry| modifiers.contains(entry.0)).map(|entry| entry.1)
}

impl Value for Chord {
    fn read(value: &DeValue) -> Result<Self, String> {
        text(value)?.parse()
    }

    fn to_toml(&self) -> Option<String> {
        quoted(&self.to_string())
    }
}

/// Modifiers with no key, such as `ctrl+alt`. Empty when the setting is off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HeldModifiers(pub Modifiers);

impl HeldModifiers {
    pub fn matches(self, held: Modifiers) -> bool {
        !self.0.is_empty() && held.without_locks() == self.0
    }
}

impl Value for HeldModifiers {
    fn read(value: &DeValue) -> Result<Self, String> {
        match text(value)?.trim() {
            "" | "off" | "none" => Ok(HeldModifiers::default()),
            names => KeyEvent::from_name(&format!("{names}+space"))
                .map(|event| HeldModifiers(event.modifiers))
                .map_err(|_| format!("expected modifiers such as \"ctrl+alt\", found {names:?}")),
        }
    }

    fn to_toml(&self) -> Option<String> {
        quoted(&modifier_names(self.0).collect::<Vec<_>>().join("+"))
    }
}
