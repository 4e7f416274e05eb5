//! A file's bytes as text that is safe to show, and hides nothing.

use std::fmt::Write;

/// Of a longer line, only this much is shown.
pub(crate) const MAX_SHOWN_BYTES: usize = 1000;
const TAB_WIDTH: usize = 4;

/// Tabs become blanks. Controls, invisible characters and bytes that are not UTF-8 are spelt out.
pub fn visible(bytes: impl AsRef<[u8]>) -> String {
    let (mut text, mut column) = (String::new(), 0);
    for chunk in bytes.as_ref().utf8_chunks() {
        for c in chunk.valid().chars() {
            column += 1;
            match c {
                '\t' => {
                    let blanks = TAB_WIDTH - (column - 1) % TAB_WIDTH;
                    text.extend(std::iter::repeat_n(' ', blanks));
                    column += blanks - 1;
                }
                '\0'..' ' => text.extend(char::from_u32(0x2400 + u32::from(c))),
                _ if c.is_control() || is_invisible(c) => {
                    let _ = write!(text, "<U+{:04X}>", u32::from(c));
                }
                _ => text.push(c),
            }
        }
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    text
}

/// Those that reorder text or take no room, and so can make code read other than it runs.
fn is_invisible(c: char) -> bool {
    matches!(c, '\u{061c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

pub(crate) fn without_ending(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\n").map_or(line, |line| line.strip_suffix(b"\r").unwrap_or(line))
}

/// A line for people. If it is too long, the part around the byte at `focus`.
pub(crate) fn excerpt(line: &[u8], focus: usize) -> String {
    let line = without_ending(line);
    if line.len() <= MAX_SHOWN_BYTES {
        return visible(line);
    }
    let is_inside_character = |at: &usize| line.get(*at).is_some_and(|byte| byte & 0xc0 == 0x80);
    let boundary = |at: usize| (at..at + 4).find(|at| !is_inside_character(at)).unwrap_or(at);
    let start = focus.saturating_sub(MAX_SHOWN_BYTES / 4).min(line.len() - MAX_SHOWN_BYTES);
    let (start, end) = (boundary(start), boundary(start + MAX_SHOWN_BYTES));
    let dots = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{}{}", dots(start > 0), visible(&line[start..end]), dots(end < line.len()))
}
