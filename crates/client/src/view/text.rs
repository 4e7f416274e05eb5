//! Fitting styled text into columns, and ages.

pub use muster_text::{columns, cut, end, head, wrap};
use ratatui::text::{Line, Span};

use crate::state::Millis;

pub fn line_columns(line: &Line) -> u16 {
    line.iter().fold(0, |sum, span| sum.saturating_add(columns(&span.content)))
}

/// Cut by width, with `…` for what is left out. Control characters become blanks.
pub fn cut_line(mut line: Line<'static>, room: u16) -> Line<'static> {
    for span in line.iter_mut().filter(|span| span.content.contains(char::is_control)) {
        span.content = muster_text::blank_controls(&span.content).into();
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
    fn styled_text_is_cut_without_its_controls() {
        assert_eq!(cut_line(Line::from(vec!["ab".into(), "c\x1bd".into()]), 2).to_string(), "a…");
    }
}
