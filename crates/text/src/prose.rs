//! Text that is shortened or counted for a sentence.

use std::fmt::Display;

use crate::printable;

/// One line of at most `limit` characters, without control characters.
pub fn one_line(text: &str, limit: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    if line.chars().count() <= limit {
        return line;
    }
    line.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// The first `limit` characters, with an ellipsis if there were more.
pub fn shorten(text: &str, limit: usize) -> String {
    shorten_bytes(text, text.char_indices().nth(limit).map_or(text.len(), |(end, _)| end))
}

pub fn shorten_bytes(text: &str, limit: usize) -> String {
    let kept = &text[..text.floor_char_boundary(limit)];
    format!("{kept}{}", if kept.len() < text.len() { "…" } else { "" })
}

/// The printable end of a log: at most `lines` lines, less repeats, each cut to a readable length.
pub fn tail(log: &[u8], lines: usize) -> String {
    const MAX_LINE_CHARS: usize = 400;
    let log = printable(&String::from_utf8_lossy(log));
    let cut = |line: &str| line.chars().take(MAX_LINE_CHARS).collect::<String>();
    let mut all = Vec::from_iter(log.trim_end().lines());
    all.dedup();
    let mut last: Vec<_> = all.into_iter().rev().take(lines).map(cut).collect();
    last.reverse();
    last.join("\n")
}

/// `a, b, c and 4 more`.
pub fn some_of(items: impl IntoIterator<Item = impl Display>, limit: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(limit).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The start of a hash, enough to tell two apart by eye.
pub fn short(hash: &str) -> &str {
    hash.get(..12).unwrap_or(hash)
}
