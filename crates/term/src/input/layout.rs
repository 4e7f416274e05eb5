//! The key of a US keyboard that lies under a key of a layout with no Latin letters.

use super::{KeyCode, KeyEvent};

/// Each pair lists the same keys: as another layout types them, and as a US keyboard does.
const LAYOUTS: [(&str, &str); 6] = [
    // Russian and Ukrainian.
    ("йцукенгшщзхъфывапролджэячсмитьбюіїє", "qwertyuiop[]asdfghjkl;'zxcvbnm,.s]'"),
    ("ςερτυθιοπασδφγηξκλζχψωβνμ", "wertyuiopasdfghjklzxcvbnm"),
    ("קראטוןםפשדגכעיחלךףזסבהנמצתץ", "ertyuiopasdfghjkl;zxcvbnm,."),
    ("ضصثقفغعهخحجدشسيبلاتنمكطئءؤرىةوزظ", "qwertyuiop[]asdfghjkl;'zxcvnm,./"),
    (
        "ㅂㅈㄷㄱㅅㅛㅕㅑㅐㅔㅁㄴㅇㄹㅎㅗㅓㅏㅣㅋㅌㅊㅍㅠㅜㅡㅃㅉㄸㄲㅆㅒㅖ",
        "qwertyuiopasdfghjklzxcvbnmQWERTOP",
    ),
    ("あいうえおー「」・\u{3000}", "aiueo-[]/ "),
];
/// Hebrew has these signs where Q and W are, and no Latin layout does.
const HEBREW_SIGNS: [(char, char); 2] = [('/', 'q'), ('\'', 'w')];
/// From a full-width form down to its ASCII character.
const FULL_WIDTH_OFFSET: u32 = 0xfee0;

impl KeyEvent {
    /// What shortcuts go by, where the layout has no Latin letter. On a Latin layout such as Dvorak
    /// the letter counts, not its place, so there is none.
    pub fn latin_key(&self) -> Option<char> {
        let KeyCode::Char(key) = self.code else { return None };
        if key.is_ascii() {
            return self.base_layout.filter(|&base| HEBREW_SIGNS.contains(&(key, base)));
        }
        self.base_layout.or_else(|| twin(key.to_lowercase().next()?))
    }
}

/// For terminals that do not report the base layout.
fn twin(key: char) -> Option<char> {
    if ('！'..='～').contains(&key) {
        return char::from_u32(u32::from(key) - FULL_WIDTH_OFFSET);
    }
    LAYOUTS
        .into_iter()
        .find_map(|(own, latin)| latin.chars().nth(own.chars().position(|other| other == key)?))
}
