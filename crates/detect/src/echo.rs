//! Whether text that was sent to a program shows where that program takes its input.

use crate::screen::{Cursor, Screen, Snapshot};

/// How many of a text's last characters have to show.
const TAIL_CHARS: usize = 16;
/// How much of a text's end is kept, which is more than a screen holds.
const KEPT_CHARS: usize = 32 << 10;
/// A shorter row could be part of any text, and of any dialog.
const TELLING_CHARS: usize = 12;
/// How far back from the cursor the start of a paste's placeholder is sought.
const PLACEHOLDER_CHARS: usize = 300;
/// How a terminal that does the echoing itself shows the end of a paste.
const ECHOED_PASTE_END: &str = "^[[201~";

/// A text that is about to be sent, and how the screen stood before it.
#[derive(Debug)]
pub struct Echo {
    text: String,
    lines: Vec<String>,
    at_cursor_before: Option<String>,
    rows_before: usize,
}

impl Echo {
    pub fn expect(text: &str, screen: &dyn Screen) -> Self {
        let mut echo = Self::inherited(text);
        let lines = Snapshot::of(screen);
        echo.at_cursor_before = up_to_cursor(screen, &lines).map(|(_, row)| row);
        echo.rows_before = echo.rows_ending_in_it(&lines);
        echo
    }

    /// For a text that was sent while another server ran.
    pub fn inherited(text: &str) -> Self {
        let lines: Vec<_> = last_chars(text, KEPT_CHARS).lines().map(bare).collect();
        Self { text: lines.concat(), lines, at_cursor_before: None, rows_before: 0 }
    }

    /// Whether the text's end, or a placeholder for it, has come to stand at the cursor.
    pub fn is_shown(&self, screen: &dyn Screen) -> bool {
        let lines = Snapshot::of(screen);
        let is_once_more = || self.rows_ending_in_it(&lines) > self.rows_before;
        let Some((above, row)) = up_to_cursor(screen, &lines) else {
            // The program draws a cursor of its own, so any row may be the one.
            return is_once_more();
        };
        // Beside a sidebar, the rows above don't join up with this one.
        let words = row.trim_start_matches(|c: char| !c.is_alphanumeric());
        let is_last_row = !words.is_empty() && self.text.ends_with(words);
        (self.ends(&(above + &row)) || is_last_row)
            && (self.at_cursor_before.as_ref() != Some(&row) || is_once_more())
    }

    /// Whether this content of an input box, which was empty before, is the text.
    pub fn is_draft(&self, draft: &str) -> bool {
        let draft = bare(draft);
        // Agents fold pastes, images and long lines into labels of many forms.
        let has_label = draft.split_once('[').is_some_and(|(_, rest)| rest.contains(']'));
        draft.contains(self.tail()) || self.text.ends_with(&draft) || has_label
    }

    /// Whether a row of the screen is a part of the text, after whatever mark stands before it.
    pub(crate) fn accounts_for(&self, row: &str) -> bool {
        let row = bare(row);
        let words = row.trim_start_matches(|c: char| !c.is_alphanumeric());
        match words.chars().count() {
            0 => false,
            1..TELLING_CHARS => self.lines.iter().any(|line| line.ends_with(words)),
            _ => self.text.contains(words),
        }
    }

    pub(crate) fn has(&self, words: &str) -> bool {
        self.text.contains(&bare(words))
    }

    /// Whether it is a command to the agent, for which the agent may offer completions.
    pub(crate) fn is_command(&self) -> bool {
        self.text.starts_with('/')
    }

    fn tail(&self) -> &str {
        last_chars(&self.text, TAIL_CHARS)
    }

    fn ends(&self, shown: &str) -> bool {
        let label = last_chars(shown, PLACEHOLDER_CHARS).strip_suffix(']');
        let label = label.and_then(|inner| inner.rsplit_once('['));
        shown.ends_with(self.tail())
            || label.is_some_and(|(_, label)| label.to_lowercase().contains("paste"))
    }

    fn rows_ending_in_it(&self, lines: &Snapshot) -> usize {
        let mut shown = String::new();
        let rows = lines.lines().map(bare).filter(|row| !row.is_empty());
        rows.filter(|row| {
            shown += row;
            self.ends(&shown)
        })
        .count()
    }
}

/// The rows above a visible cursor, and its own row as far as the cursor.
fn up_to_cursor(screen: &dyn Screen, lines: &Snapshot) -> Option<(String, String)> {
    let Cursor::At { row, .. } = screen.cursor() else { return None };
    let (mut above, mut own) = (bare(lines.span(0, row)), bare(&screen.text_before_cursor()));
    if (above.clone() + &own).ends_with(ECHOED_PASTE_END) {
        let on_row = own.len().min(ECHOED_PASTE_END.len());
        own.truncate(own.len() - on_row);
        above.truncate(above.len() - (ECHOED_PASTE_END.len() - on_row));
    }
    Some((above, own))
}

/// The text less what wrapping, frames and drawn cursors add, and what a terminal may not keep.
fn bare(text: &str) -> String {
    let is_drawing = |c| matches!(c, '\u{2500}'..='\u{259f}');
    let is_invisible = |c| matches!(c, '\u{200b}'..='\u{200f}' | '\u{fe00}'..='\u{fe0f}');
    text.replace(|c: char| c.is_whitespace() || is_drawing(c) || is_invisible(c), "")
}

fn last_chars(text: &str, count: usize) -> &str {
    &text[text.char_indices().nth_back(count - 1).map_or(0, |(at, _)| at)..]
}
