//! Control characters, through which someone's text could act on a terminal.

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
