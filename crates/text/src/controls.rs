//! Control characters, through which someone's text could act on a terminal.

use std::fmt::Write;

const TAB_WIDTH: usize = 4;

/// For a title, a name or a message on one row: each becomes a blank.
pub fn blank_controls(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Drops all but those that are `kept`.
pub fn drop_controls(text: &str, kept: &str) -> String {
    text.replace(|c: char| c.is_control() && !kept.contains(c), "")
}

/// Text that is safe to print or to paste: colours are dropped and other controls replaced.
pub fn printable(text: &str) -> String {
    let mut clean = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\x1b' if chars.next_if_eq(&'[').is_some() => {
                while chars.next_if(|c| (' '..='?').contains(c)).is_some() {}
                chars.next_if(|c| ('@'..='~').contains(c));
            }
            '\r' if chars.peek() == Some(&'\n') => {}
            '\r' | '\n' => clean.push('\n'),
            c if c.is_control() && c != '\t' => clean.push('\u{fffd}'),
            c => clean.push(c),
        }
    }
    clean
}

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
