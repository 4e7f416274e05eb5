//! Fitting text into columns: cutting, wrapping, and ages. All is measured as the panes measure it.

use muster_term::{text_width, width};
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;

use crate::state::Millis;

pub fn columns(text: &str) -> u16 {
    text_width(text).try_into().unwrap_or(u16::MAX)
}

pub fn line_columns(line: &Line) -> u16 {
    line.iter().fold(0, |sum, span| sum.saturating_add(columns(&span.content)))
}

/// The longest start of `text` that fits.
pub fn head(text: &str, room: u16) -> &str {
    let mut used = 0;
    let beyond = text.grapheme_indices(true).find(|(_, grapheme)| {
        used += width(grapheme);
        used > room.into()
    });
    beyond.map_or(text, |(at, _)| &text[..at])
}

/// The longest end of `text` that fits.
pub fn tail(text: &str, room: u16) -> &str {
    let mut used = 0;
    let beyond = text.grapheme_indices(true).rfind(|(_, grapheme)| {
        used += width(grapheme);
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

/// The same for styled text. Control characters become blanks.
pub fn cut_line(mut line: Line<'static>, room: u16) -> Line<'static> {
    for span in line.iter_mut().filter(|span| span.content.contains(char::is_control)) {
        span.content = span.content.replace(char::is_control, " ").into();
    }
    if line_columns(&line) <= room {
        return line;
    }
    let mut left = room;
    for (index, span) in line.spans.iter_mut().enumerate() {
        if columns(&span.content) >= left {
            *span = Span::styled(cut(&format!("{}…", span.content), left), span.style);
            line.spans.truncate(index + 1);
            break;
        }
        left -= columns(&span.content);
    }
    line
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

pub const HOUR: Millis = 3_600_000;

/// A span of time in its largest unit, and how long until that reads differently.
pub fn age(elapsed: Millis) -> (String, Millis) {
    const UNITS: [(Millis, char); 3] = [(24 * HOUR, 'd'), (HOUR, 'h'), (60_000, 'm')];
    let (unit, letter) = UNITS.into_iter().find(|unit| elapsed >= unit.0).unwrap_or((1000, 's'));
    (format!("{}{letter}", elapsed / unit), unit - elapsed % unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_cut_by_width_and_never_through_a_glyph() {
        assert_eq!(cut("日本語です", 6), "日本…");
        assert_eq!(cut("e\u{301}e\u{301}e\u{301}", 2), "e\u{301}…");
        assert_eq!(cut_line(Line::from(vec!["ab".into(), "c\x1bd".into()]), 2).to_string(), "a…");
        assert_eq!(tail("日本語", 5), "本語");
    }

    #[test]
    fn wrapping_prefers_blanks_and_marks_what_it_leaves_out() {
        assert_eq!(wrap("one two three\nabcdefghij", 7, 9), ["one two", "three", "abcdefg", "hij"]);
        assert_eq!(wrap("one two three four", 8, 1), ["one two…"]);
    }
}
