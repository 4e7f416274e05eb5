//! The scanner in front of `vte`.
//!
//! It hands runs of text straight to the screen, collects strings under a size limit, and gives
//! `vte` only whole CSI and ESC sequences. So `vte` is always in its ground state between calls,
//! and all that is unfinished lies here, where a checkpoint can save it. NUL is nothing anywhere.

use serde::{Deserialize, Serialize};

use crate::limits::{MAX_SEQUENCE_BYTES, MAX_STRING_BYTES};
use crate::screen::Screen;

const BEL: u8 = 0x07;
const CAN: u8 = 0x18;
const SUB: u8 = 0x1a;
const ESC: u8 = 0x1b;
const DEL: u8 = 0x7f;

/// A buffer that grew past this is freed after its string.
const KEPT_CAPACITY: usize = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
enum State {
    #[default]
    Ground,
    Utf8,
    Escape,
    Csi,
    Osc,
    Dcs,
    /// PM or SOS.
    OtherString,
    Apc,
}

/// The part of a character, sequence or string that has arrived.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Unfinished {
    state: State,
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
    too_long: bool,
}

impl Unfinished {
    fn begin(&mut self, state: State, bytes: &[u8]) {
        self.state = state;
        self.too_long = false;
        self.bytes.clear();
        self.bytes.shrink_to(KEPT_CAPACITY);
        self.bytes.extend_from_slice(bytes);
    }

    fn collect(&mut self, bytes: &[u8], limit: usize) {
        if self.too_long || self.bytes.len() + bytes.len() > limit {
            self.too_long = true;
            self.bytes = Vec::new();
        } else {
            self.bytes.extend_from_slice(bytes);
        }
    }
}

#[derive(Default)]
pub(crate) struct Scanner {
    pub unfinished: Unfinished,
    parser: vte::Parser,
}

impl Scanner {
    /// Returns how many bytes it took: all, unless a synchronized update began.
    pub fn advance(&mut self, screen: &mut Screen, bytes: &[u8]) -> usize {
        let mut rest = bytes;
        let update = screen.synchronized_updates();
        while let Some(&byte) = rest.first()
            && update == screen.synchronized_updates()
        {
            let taken = match self.unfinished.state {
                State::Ground => self.ground(screen, rest),
                State::Utf8 => self.continue_character(screen, byte),
                State::Escape | State::Csi => self.continue_sequence(screen, byte),
                _ => self.continue_string(screen, rest),
            };
            rest = &rest[taken..];
        }
        bytes.len() - rest.len()
    }

    /// Takes text and controls, up to and including the first sequence.
    fn ground(&mut self, screen: &mut Screen, bytes: &[u8]) -> usize {
        let mut rest = bytes;
        while let Some(&byte) = rest.first() {
            let taken = match byte {
                b' '..=b'~' => {
                    let len = printable_prefix(rest);
                    screen.print_ascii(&rest[..len]);
                    len
                }
                ESC => {
                    let len =
                        whole_csi(rest).inspect(|&len| self.parser.advance(screen, &rest[..len]));
                    if len.is_none() {
                        self.unfinished.begin(State::Escape, &[ESC]);
                    }
                    return bytes.len() - rest.len() + len.unwrap_or(1);
                }
                0x80.. if let taken @ 1.. = screen.print_run(rest) => taken,
                0x80.. => match whole_character(rest) {
                    Some(character) => {
                        screen.print(character);
                        character.len_utf8()
                    }
                    None => {
                        self.unfinished.begin(State::Utf8, &[]);
                        break;
                    }
                },
                _ => {
                    screen.control(byte);
                    1
                }
            };
            rest = &rest[taken..];
        }
        bytes.len() - rest.len()
    }

    fn continue_character(&mut self, screen: &mut Screen, byte: u8) -> usize {
        if byte == 0 {
            return 1;
        }
        let Unfinished { state, bytes, .. } = &mut self.unfinished;
        bytes.push(byte);
        let (character, taken) = match str::from_utf8(bytes) {
            Ok(text) => (text.chars().next(), 1),
            Err(error) if error.error_len().is_none() => return 1,
            // A byte that broke a character may begin the next.
            Err(_) => (None, usize::from(bytes.len() == 1)),
        };
        *state = State::Ground;
        screen.print(character.unwrap_or(char::REPLACEMENT_CHARACTER));
        taken
    }

    fn continue_sequence(&mut self, screen: &mut Screen, byte: u8) -> usize {
        let unfinished = &mut self.unfinished;
        let after_escape = unfinished.bytes == [ESC];
        let first_final = if unfinished.state == State::Csi { b'@' } else { b'0' };
        match byte {
            CAN | SUB => unfinished.state = State::Ground,
            ESC => unfinished.begin(State::Escape, &[ESC]),
            ..b' ' | DEL => screen.control(byte),
            0x80.. => {
                unfinished.state = State::Ground;
                return 0;
            }
            b'[' if after_escape => unfinished.begin(State::Csi, b"\x1b["),
            b']' if after_escape => unfinished.begin(State::Osc, &[]),
            b'P' if after_escape => unfinished.begin(State::Dcs, &[]),
            b'_' if after_escape => unfinished.begin(State::Apc, &[]),
            b'X' | b'^' if after_escape => unfinished.begin(State::OtherString, &[]),
            _ => {
                unfinished.collect(&[byte], MAX_SEQUENCE_BYTES);
                if byte >= first_final {
                    unfinished.state = State::Ground;
                    self.parser.advance(screen, &unfinished.bytes);
                }
            }
        }
        1
    }

    fn continue_string(&mut self, screen: &mut Screen, bytes: &[u8]) -> usize {
        let unfinished = &mut self.unfinished;
        let len = bytes.iter().position(|&byte| byte < b' ').unwrap_or(bytes.len());
        if unfinished.state != State::OtherString {
            unfinished.collect(&bytes[..len], MAX_STRING_BYTES);
        }
        let Some(&control) = bytes.get(len) else { return len };
        match (control, unfinished.state) {
            (BEL, State::Osc) => screen.osc(&unfinished.bytes, "\x07"),
            (ESC, State::Osc) => screen.osc(&unfinished.bytes, "\x1b\\"),
            (ESC, State::Dcs) => screen.dcs(&unfinished.bytes),
            (ESC, State::Apc) => screen.apc(&unfinished.bytes),
            (ESC | CAN | SUB, _) => {}
            _ => return len + 1,
        }
        // The backslash of a string terminator then ends an ESC sequence that does nothing.
        if control == ESC {
            unfinished.begin(State::Escape, &[ESC])
        } else {
            unfinished.begin(State::Ground, &[])
        }
        len + 1
    }
}

/// The length of the printable ASCII that `bytes` starts with, found a word at a time.
#[inline]
fn printable_prefix(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        // A carry or borrow can only spoil bytes after the first unprintable one.
        let unprintable =
            (word | word.wrapping_add(ONES) | word.wrapping_sub(ONES * 0x20)) & (ONES * 0x80);
        if unprintable != 0 {
            return index * 8 + unprintable.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + rest.iter().take_while(|byte| (b' '..DEL).contains(byte)).count()
}

/// The length of the CSI sequence that `bytes` starts with, if it is all there and has no control in it.
#[inline]
fn whole_csi(bytes: &[u8]) -> Option<usize> {
    let body = bytes[..bytes.len().min(MAX_SEQUENCE_BYTES)].strip_prefix(b"\x1b[")?;
    let last = body.iter().position(|byte| !(b' '..b'@').contains(byte))?;
    (b'@'..DEL).contains(&body[last]).then_some(last + 3)
}

/// The multibyte character that `bytes` starts with, if it is all there and valid.
#[inline]
pub(crate) fn whole_character(bytes: &[u8]) -> Option<char> {
    let bits = |byte: u8, shift: u32| u32::from(byte & 0x3f) << shift;
    let (code, least) = match *bytes {
        [a @ 0xe0..=0xef, b @ 0x80..=0xbf, c @ 0x80..=0xbf, ..] => {
            (bits(a & 0x0f, 12) | bits(b, 6) | bits(c, 0), 0x800)
        }
        [a @ 0xc0..=0xdf, b @ 0x80..=0xbf, ..] => (bits(a, 6) | bits(b, 0), 0x80),
        [a @ 0xf0..=0xf7, b @ 0x80..=0xbf, c @ 0x80..=0xbf, d @ 0x80..=0xbf, ..] => {
            (bits(a & 0x07, 18) | bits(b, 12) | bits(c, 6) | bits(d, 0), 0x1_0000)
        }
        _ => return None,
    };
    char::from_u32(code).filter(|_| code >= least)
}
