//! The outer terminal's bytes, cut anywhere, as keys, mouse events, pastes and replies.

mod keys;
mod reports;
#[cfg(test)]
mod tests;

use std::mem::take;
use std::time::Duration;

use muster_term::{KeyCode, KeyEvent, Modifiers, MouseEvent, Rgb, Scheme};

/// A little under what one wire frame carries.
pub const MAX_PASTE_BYTES: usize = 30 << 20;
const MAX_SEQUENCE_BYTES: usize = 1024;
/// How long to wait for more after bytes that are also a whole key, such as Escape.
const KEY_PATIENCE: Duration = Duration::from_millis(15);
const SEQUENCE_PATIENCE: Duration = Duration::from_millis(250);
const PASTE_PATIENCE: Duration = Duration::from_secs(3);
const ESC: u8 = 0x1b;
const PASTE_END: &[u8] = b"\x1b[201~";

#[derive(Clone, Debug, PartialEq)]
pub enum HostEvent {
    Key(KeyEvent),
    Mouse(MouseEvent),
    Paste(String),
    /// A paste over [`MAX_PASTE_BYTES`], which was dropped whole.
    PasteTooLong,
    Focus(bool),
    /// Not UTF-8, so only the program in the pane can know what it means.
    Byte(u8),
    Reply(Reply),
}

/// An answer to one of our queries, or news of the same kind.
#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    Foreground(Rgb),
    Background(Rgb),
    Indexed(u8, Rgb),
    Scheme(Scheme),
    CellPixels(u16, u16),
    KittyKeyboard,
    KittyGraphics,
    Version(String),
    /// Asked for last, so it says that all other answers are in.
    DeviceAttributes,
}

enum Token {
    Event(HostEvent),
    PasteStart,
    Ignored,
}

/// A token and the bytes that it took, or `None` if it is unfinished.
type Step = Option<(Token, usize)>;

#[derive(Debug, Default)]
enum Paste {
    #[default]
    None,
    /// This much of the pending bytes holds no end marker.
    Searched(usize),
    Overflowed,
}

#[derive(Debug, Default)]
pub struct Decoder {
    pending: Vec<u8>,
    /// A sequence that we stopped waiting for. If its tail comes after all, it is not typed.
    abandoned: Vec<u8>,
    paste: Paste,
    /// The kitty protocol is on, so Escape never comes as a lone byte.
    unambiguous: bool,
}

impl Decoder {
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<HostEvent> {
        let abandoned = take(&mut self.abandoned);
        if !abandoned.is_empty() && completes(&abandoned, bytes) {
            self.pending = abandoned;
        }
        self.pending.extend_from_slice(bytes);

        let mut events = Vec::new();
        let mut used = 0;
        loop {
            if !matches!(self.paste, Paste::None) {
                self.pending.drain(..take(&mut used));
                match self.end_of_paste() {
                    Some(event) => events.push(event),
                    None => break,
                }
            }
            let Some((token, length)) = next_token(&self.pending[used..]) else { break };
            used += length;
            match token {
                Token::Event(event) => {
                    self.unambiguous |= event == HostEvent::Reply(Reply::KittyKeyboard);
                    events.push(event);
                }
                Token::PasteStart => self.paste = Paste::Searched(0),
                Token::Ignored => {}
            }
        }
        self.pending.drain(..used);
        events
    }

    /// How long a silence must last before [`Decoder::expire`] is called.
    pub fn patience(&self) -> Option<Duration> {
        match (&self.paste, self.pending.as_slice()) {
            (Paste::None, []) => None,
            (Paste::None, [ESC] | [ESC, _]) if !self.unambiguous => Some(KEY_PATIENCE),
            (Paste::None, _) => Some(SEQUENCE_PATIENCE),
            _ => Some(PASTE_PATIENCE),
        }
    }

    /// Stops waiting for the rest of a sequence.
    pub fn expire(&mut self) -> Vec<HostEvent> {
        let mut pending = take(&mut self.pending);
        match take(&mut self.paste) {
            Paste::None => {}
            Paste::Searched(_) => return vec![pasted(&pending)],
            Paste::Overflowed => return vec![HostEvent::PasteTooLong],
        }
        let escape = || KeyEvent::new(KeyCode::Escape, Modifiers::empty());
        let first = pending.starts_with(&[ESC, ESC]).then(escape);
        self.abandoned = pending.split_off(usize::from(first.is_some()));
        let last = match *self.abandoned {
            [ESC] => Some(escape()),
            [ESC, byte] if byte.is_ascii() => Some(with_alt(keys::ascii(byte))),
            _ => None,
        };
        first.into_iter().chain(last).map(HostEvent::Key).collect()
    }

    fn end_of_paste(&mut self) -> Option<HostEvent> {
        let searched = if let Paste::Searched(bytes) = self.paste { bytes } else { 0 };
        let Some(offset) = memchr::memmem::find(&self.pending[searched..], PASTE_END) else {
            let searched = self.pending.len().saturating_sub(PASTE_END.len());
            if searched > MAX_PASTE_BYTES || matches!(self.paste, Paste::Overflowed) {
                self.pending = self.pending.split_off(searched);
                self.paste = Paste::Overflowed;
            } else {
                self.paste = Paste::Searched(searched);
            }
            return None;
        };
        let end = searched + offset;
        let event = match take(&mut self.paste) {
            Paste::Searched(_) if end <= MAX_PASTE_BYTES => pasted(&self.pending[..end]),
            _ => HostEvent::PasteTooLong,
        };
        self.pending = self.pending.split_off(end + PASTE_END.len());
        Some(event)
    }
}

fn pasted(bytes: &[u8]) -> HostEvent {
    HostEvent::Paste(String::from_utf8_lossy(bytes).into_owned())
}

fn with_alt(key: KeyEvent) -> KeyEvent {
    KeyEvent { modifiers: key.modifiers | Modifiers::ALT, ..key }
}

/// Whether `tail` finishes `head` in a way that typing would not.
fn completes(head: &[u8], tail: &[u8]) -> bool {
    let Some((token, length)) = next_token(&[head, tail].concat()) else { return false };
    let was_a_key = matches!(head, [ESC] | [ESC, _]);
    length > head.len()
        && match token {
            Token::Event(HostEvent::Mouse(_) | HostEvent::Reply(_)) | Token::PasteStart => true,
            Token::Event(_) => !was_a_key || length > head.len() + 2,
            Token::Ignored => false,
        }
}

fn key(event: KeyEvent, length: usize) -> Step {
    Some((Token::Event(HostEvent::Key(event)), length))
}

fn next_token(bytes: &[u8]) -> Step {
    let escape = || key(KeyEvent::new(KeyCode::Escape, Modifiers::empty()), 1);
    match bytes {
        [] | [ESC] | [ESC, b'[' | b'O' | b']' | b'P' | b'_'] => None,
        // rxvt and PuTTY put Escape before a key's own sequence to say that Alt is held.
        [ESC, ESC] | [ESC, ESC, b'[' | b'O', ..] => match next_token(&bytes[1..])? {
            (Token::Event(HostEvent::Key(event)), length) if keys::has_sequence(event.code) => {
                key(with_alt(event), 1 + length)
            }
            _ => escape(),
        },
        [ESC, ESC, ..] => escape(),
        [ESC, b'[', 0x20..=0x7e, ..] => control_sequence(bytes),
        [ESC, b'O', rest @ ..] => match rest {
            [b'2'..=b'9'] => None,
            [modifier @ b'2'..=b'9', last, ..] if let Some(code) = keys::single_shift(*last) => {
                key(KeyEvent::new(code, keys::modifiers(u32::from(modifier - b'0'))), 4)
            }
            [last, ..] if let Some(code) = keys::single_shift(*last) => {
                key(KeyEvent::new(code, Modifiers::empty()), 3)
            }
            _ => key(with_alt(keys::ascii(b'O')), 2),
        },
        [ESC, b']', b'0'..=b'9', ..] | [ESC, b'P', b'>', ..] | [ESC, b'_', b'G', ..] => {
            control_string(bytes)
        }
        [ESC, rest @ ..] => match character(rest)? {
            (Token::Event(HostEvent::Key(event)), length) => key(with_alt(event), 1 + length),
            _ => escape(),
        },
        _ => character(bytes),
    }
}

fn character(bytes: &[u8]) -> Step {
    let first = *bytes.first()?;
    if first.is_ascii() {
        return key(keys::ascii(first), 1);
    }
    let length = (first.leading_ones() as usize).min(bytes.len());
    match std::str::from_utf8(&bytes[..length]) {
        Ok(text) => key(KeyEvent::from_char(text.chars().next()?), length),
        Err(error) => error.error_len().map(|_| (Token::Event(HostEvent::Byte(first)), 1)),
    }
}

fn control_sequence(bytes: &[u8]) -> Step {
    match bytes[2..] {
        [b'M', button, col, row, ..] => {
            let [button, col, row] = [button, col, row].map(|byte| byte.saturating_sub(32).into());
            return Some((reports::mouse(button, col, row, b'M'), 6));
        }
        [b'[', last @ b'A'..=b'E', ..] => {
            return key(KeyEvent::new(KeyCode::F(last - b'A' + 1), Modifiers::empty()), 4);
        }
        [b'M', ..] | [b'['] => return None,
        _ => {}
    }
    // rxvt ends shifted keys with `$`, which elsewhere is an intermediate byte of private replies.
    let goes_on = |byte: u8| (0x20..0x40).contains(&byte) && (byte != b'$' || bytes[2] == b'?');
    let end = (2..bytes.len()).find(|&at| !goes_on(bytes[at]) || at == MAX_SEQUENCE_BYTES)?;
    let last = bytes[end];
    if !(0x20..0x7f).contains(&last) {
        return Some((Token::Ignored, end));
    }
    let body = std::str::from_utf8(&bytes[2..end]).unwrap_or_default();
    let token = reports::control_sequence(body, last).unwrap_or_else(|| {
        keys::control_sequence(body, last)
            .map_or(Token::Ignored, |key| Token::Event(HostEvent::Key(key)))
    });
    Some((token, end + 1))
}

/// OSC, DCS or APC. A byte that no reply holds means that the reply broke off and typing began.
fn control_string(bytes: &[u8]) -> Step {
    let is_color = [b"]4;", b"]10", b"]11"].iter().any(|start| bytes[1..].starts_with(*start));
    let fits = |byte: u8| {
        if is_color { byte.is_ascii_hexdigit() || b"rg;:/#".contains(&byte) } else { byte >= b' ' }
    };
    let end = (2..bytes.len()).find(|&at| !fits(bytes[at]) || at == MAX_SEQUENCE_BYTES)?;
    let length = match bytes[end..] {
        [ESC] => return None,
        [ESC, b'\\', ..] => end + 2,
        [0x07, ..] => end + 1,
        _ => return Some((Token::Ignored, end)),
    };
    let reply = reports::control_string(&String::from_utf8_lossy(&bytes[1..end]));
    Some((reply.map_or(Token::Ignored, |reply| Token::Event(HostEvent::Reply(reply))), length))
}
