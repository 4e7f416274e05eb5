//! Measuring text and fitting it into columns, in the way that panes measure it.

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// The columns that one grapheme takes: 0, 1 or 2.
#[inline]
pub fn grapheme_width(grapheme: &str) -> usize {
    grapheme.width().min(2)
}

/// The columns that a line of text takes.
pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.graphemes(true).map(grapheme_width).sum() }
}

pub fn columns(text: &str) -> u16 {
    width(text).try_into().unwrap_or(u16::MAX)
}

/// The longest start of `text` that fits.
pub fn head(text: &str, room: u16) -> &str {
    let mut used = 0;
    let beyond = text.grapheme_indices(true).find(|(_, grapheme)| {
        used += grapheme_width(grapheme);
        used > room.into()
    });
    beyond.map_or(text, |(at, _)| &text[..at])
}

/// The longest end of `text` that fits.
pub fn end(text: &str, room: u16) -> &str {
    let mut used = 0;
    let beyond = text.grapheme_indices(true).rfind(|(_, grapheme)| {
        used += grapheme_width(grapheme);
        used > room.into()
    });
    beyond.map_or(text, |(at, grapheme)| &text[at + grapheme.len()..])
}

/// Cut by width, with `…` for what is left out.
pub fn cut(text: &str, room: u16) -> String {
    match room {
        0 => String::new(),
        _ if columns(text) <= room => text.to_owned(),
        _ => format!("{}…", head(text, room - 1)),
    }
}

/// Breaks at blanks where it can. Text beyond `most` rows ends in `…`.
pub fn wrap(text: &str, room: u16, most: usize) -> Vec<String> {
    let mut rows: Vec<String> = Vec::new();
    for mut rest in text.lines().map(str::trim_end) {
        loop {
            if rows.len() == most {
                rows.last_mut().into_iter().for_each(|last| *last = cut(&format!("{last}…"), room));
                return rows;
            }
            let fits = head(rest, room.max(2));
            let ends_a_word = rest[fits.len()..].chars().next().is_none_or(|next| next == ' ');
            let end = fits.rfind(' ').filter(|at| *at > 0 && !ends_a_word).unwrap_or(fits.len());
            rows.push(rest[..end].to_owned());
            rest = rest[end..].trim_start();
            if rest.is_empty() {
                break;
            }
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_cut_by_width_and_never_through_a_glyph() {
        assert_eq!(cut("日本語です", 6), "日本…");
        assert_eq!(cut("e\u{301}e\u{301}e\u{301}", 2), "e\u{301}…");
        assert_eq!(end("日本語", 5), "本語");
    }

    #[test]
    fn wrapping_prefers_blanks_and_marks_what_it_leaves_out() {
        assert_eq!(wrap("one two three\nabcdefghij", 7, 9), ["one two", "three", "abcdefg", "hij"]);
        assert_eq!(wrap("one two three four", 8, 1), ["one two…"]);
    }
}
