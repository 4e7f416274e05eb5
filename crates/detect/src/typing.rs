//! Notices what a person submits in an agent's input box.
//!
//! The box is the better witness of edited text, and the keys of text that was pasted, or typed
//! faster than the agent draws. Nothing is kept while the box is off the screen, so answers to
//! dialogs and passwords never are.

use crate::input_box::Draft;

/// Bytes of one prompt that are kept.
const MAX_PROMPT_BYTES: usize = 64 << 10;
const PASTE_START: &str = "\x1b[200~";
const PASTE_END: &str = "\x1b[201~";
/// Kitty's modifier bits for Caps Lock and Num Lock.
const LOCKS: u32 = 64 | 128;

#[derive(Debug, Default)]
pub struct Typing {
    typed: String,
    /// A key was pressed whose effect only the agent knows, so `typed` can't be trusted.
    edited: bool,
    /// The box's last text.
    shown: String,
    /// What Enter was pressed on, if the keys alone tell it.
    entered: Option<Option<String>>,
    in_paste: bool,
}

enum Key {
    Text(char),
    Enter,
    Backspace,
    Edit,
    /// A release, a mouse report or a change of focus.
    Nothing,
}

impl Typing {
    /// Whether a person has typed something that hasn't been submitted or erased.
    pub fn is_under_way(&self) -> bool {
        !self.typed.is_empty() || self.entered.is_some()
    }

    /// Whether text has been typed that the box doesn't show yet, or not any more.
    pub fn has_plain_text(&self) -> bool {
        !self.edited && !self.typed.trim().is_empty()
    }

    /// Takes in bytes on their way to an agent whose input box is on screen.
    pub fn keys(&mut self, bytes: &[u8]) {
        let text = String::from_utf8_lossy(bytes);
        let mut rest = text.as_ref();
        while !rest.is_empty() {
            if self.in_paste {
                let (pasted, after) = rest
                    .split_once(PASTE_END)
                    .map_or((rest, None), |(pasted, after)| (pasted, Some(after)));
                pasted
                    .replace("\r\n", "\n")
                    .chars()
                    .for_each(|c| self.press(Key::Text(if c == '\r' { '\n' } else { c })));
                self.in_paste = after.is_none();
                rest = after.unwrap_or_default();
            } else if let Some(after) = rest.strip_prefix(PASTE_START) {
                self.in_paste = true;
                rest = after;
            } else {
                let (key, after) = next_key(rest);
                self.press(key);
                rest = after;
            }
        }
    }

    fn press(&mut self, key: Key) {
        match key {
            Key::Text(c) if self.typed.len() < MAX_PROMPT_BYTES => self.typed.push(c),
            Key::Backspace => self.edited |= self.typed.pop().is_none(),
            Key::Enter => {
                let plain = self.has_plain_text().then(|| std::mem::take(&mut self.typed));
                // An Enter that the agent took for a line break leaves earlier text in the box.
                self.entered = Some(plain.filter(|_| self.entered.is_none()));
                self.typed.clear();
                self.edited = false;
            }
            Key::Edit => self.edited = true,
            Key::Text(_) | Key::Nothing => {}
        }
    }

    /// Takes in the box as it now is. Returns a prompt once the agent has taken it out of the box.
    pub fn sees(&mut self, draft: Option<Draft>) -> Option<String> {
        let text = match draft {
            Some(Draft::Text(text)) => text,
            Some(Draft::Suggestion(text)) if self.is_under_way() => text,
            gone => {
                let shown = std::mem::take(&mut self.shown);
                if gone.is_none() || !shown.is_empty() && self.entered.is_none() {
                    self.typed.clear();
                }
                self.edited &= !self.typed.is_empty();
                // An empty box that never showed the text may just not have been redrawn yet.
                if shown.is_empty() && gone.is_some() && matches!(self.entered, Some(Some(_))) {
                    return None;
                }
                return self
                    .entered
                    .take()?
                    .or(Some(shown))
                    .map(|text| text.trim().to_owned())
                    .filter(|text| !text.is_empty());
            }
        };
        // Text that came with no keys, as when an interrupted prompt is put back.
        self.edited |= !self.is_under_way();
        self.shown = text;
        None
    }

    /// Takes in that a turn began. Returns the prompt that began it, if the box never showed it.
    pub fn turn_began(&mut self) -> Option<String> {
        self.entered.take_if(|_| self.shown.is_empty())?
    }
}

fn next_key(text: &str) -> (Key, &str) {
    if let Some(sequence) = text.strip_prefix("\x1b[") {
        let Some(end) = sequence.find(|c| ('@'..='~').contains(&c)) else { return (Key::Edit, "") };
        return (control_sequence(&sequence[..end], &sequence[end..=end]), &sequence[end + 1..]);
    }
    let mut chars = text.chars();
    let key = match chars.next() {
        Some('\x1b') => match chars.next() {
            Some('\r') => Key::Text('\n'),
            Some('O') => chars.next().map_or(Key::Edit, |_| Key::Edit),
            _ => Key::Edit,
        },
        Some(c) => plain_key(c),
        None => Key::Nothing,
    };
    (key, chars.as_str())
}

fn plain_key(c: char) -> Key {
    match c {
        '\r' => Key::Enter,
        '\x7f' | '\x08' => Key::Backspace,
        '\n' => Key::Text(c),
        // Kitty numbers its function keys in the private use area.
        '\u{e000}'..='\u{f8ff}' => Key::Edit,
        _ if c.is_control() => Key::Edit,
        _ => Key::Text(c),
    }
}

/// Reads the kitty keyboard protocol's `CSI code;modifiers u` and xterm's `CSI 27;modifiers;code ~`.
fn control_sequence(parameters: &str, last: &str) -> Key {
    let number = |field: usize, part: usize| {
        parameters.split(';').nth(field)?.split(':').nth(part)?.parse::<u32>().ok()
    };
    if parameters.starts_with('<') || matches!(last, "I" | "O") || number(1, 1) == Some(3) {
        return Key::Nothing;
    }
    let code = match last {
        "u" => number(0, 0),
        "~" if number(0, 0) == Some(27) => number(2, 0),
        _ => None,
    };
    match (code.and_then(char::from_u32), number(1, 0).unwrap_or(1).saturating_sub(1) & !LOCKS) {
        (Some(c), 0) => plain_key(c),
        (Some('\r'), _) => Key::Text('\n'),
        _ => Key::Edit,
    }
}
