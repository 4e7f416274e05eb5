//! What detection needs to know about a terminal.

use muster_term::{Attributes, Color, Terminal};

/// A pane's live screen, whatever the user has scrolled to.
pub trait Screen {
    /// Appends the rows, each right-trimmed and ended by `\n`, without the trailing blank ones.
    fn write_text(&self, out: &mut String);

    /// Whether this text stands on the screen, however it wrapped.
    fn shows(&self, text: &str) -> bool {
        let squeezed = |text: &str| text.replace(char::is_whitespace, "");
        let mut shown = String::new();
        self.write_text(&mut shown);
        squeezed(&shown).contains(&squeezed(text))
    }

    /// The latest OSC 0 or 2 payload.
    fn title(&self) -> &str {
        ""
    }

    /// The latest OSC 9 payload, after `9;`.
    fn progress(&self) -> &str {
        ""
    }

    fn cursor(&self) -> Cursor {
        Cursor::Unknown
    }

    /// The cursor's row, as far as the cursor.
    fn text_before_cursor(&self) -> String {
        String::new()
    }

    /// How the text that starts `offset` bytes into a row is drawn, if styles are known.
    fn look(&self, _row: usize, _offset: usize) -> Option<Look> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cursor {
    At {
        row: usize,
        column: usize,
    },
    Hidden,
    /// The screen is a saved text.
    Unknown,
}

/// As much of a cell's style as tells an agent's own furniture from the text that it shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Look {
    pub dim: bool,
    /// The foreground is not the terminal's default.
    pub coloured: bool,
    pub background: Color,
}

impl Screen for Terminal {
    fn write_text(&self, out: &mut String) {
        self.write_screen_text(out);
        out.truncate(out.trim_end_matches('\n').len());
        if !out.is_empty() {
            out.push('\n');
        }
    }

    fn title(&self) -> &str {
        self.title()
    }

    fn progress(&self) -> &str {
        self.last_osc_9()
    }

    fn cursor(&self) -> Cursor {
        let cursor = self.cursor();
        if cursor.visible {
            Cursor::At { row: cursor.row.into(), column: cursor.col.into() }
        } else {
            Cursor::Hidden
        }
    }

    fn text_before_cursor(&self) -> String {
        let cursor = self.cursor();
        // In the last column, the cursor stays on the character that it has just written.
        let end = cursor.col + u16::from(cursor.col + 1 == self.size().cols);
        let line = self.line(self.screen_top() + u64::from(cursor.row));
        line.map(|line| line.text_between(0..end)).unwrap_or_default()
    }

    fn look(&self, row: usize, offset: usize) -> Option<Look> {
        let line = self.line(self.screen_top() + row as u64)?;
        let mut end = 0;
        let pen = line
            .spans()
            .find(|span| {
                end += span.text.len();
                end > offset
            })?
            .pen;
        Some(Look {
            dim: pen.attributes.contains(Attributes::DIM),
            coloured: pen.fg != Color::default(),
            background: pen.bg,
        })
    }
}

/// A screen saved as text, with no title, cursor or styles.
pub struct PlainText<'a>(pub &'a str);

impl Screen for PlainText<'_> {
    fn write_text(&self, out: &mut String) {
        for line in self.0.trim_start_matches('\u{feff}').trim_end().lines() {
            out.push_str(line.trim_end());
            out.push('\n');
        }
    }
}

/// The screen's text at one moment, with an index of its lines. Reused from scan to scan.
#[derive(Debug, Default)]
pub(crate) struct Snapshot {
    text: String,
    /// Where each line starts, and where the text ends.
    starts: Vec<usize>,
}

impl Snapshot {
    pub fn of(screen: &dyn Screen) -> Self {
        let mut snapshot = Self::default();
        snapshot.take(screen);
        snapshot
    }

    pub fn take(&mut self, screen: &dyn Screen) {
        self.text.clear();
        screen.write_text(&mut self.text);
        self.starts.clear();
        self.starts.push(0);
        self.starts.extend(memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|at| at + 1));
    }

    pub fn len(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    /// One line without its newline; empty below the last.
    pub fn line(&self, row: usize) -> &str {
        if row < self.len() { &self.text[self.starts[row]..self.starts[row + 1] - 1] } else { "" }
    }

    /// Whole lines with their newlines.
    pub fn span(&self, from: usize, to: usize) -> &str {
        let to = to.min(self.len());
        if from < to { &self.text[self.starts[from]..self.starts[to]] } else { "" }
    }

    pub fn lines(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        (0..self.len()).map(|row| self.line(row))
    }

    /// The rows above `end` whose text passes `test`, from the bottom up.
    pub fn rows_up(&self, end: usize, test: impl Fn(&str) -> bool) -> impl Iterator<Item = usize> {
        (0..end.min(self.len())).rev().filter(move |&row| test(self.line(row)))
    }
}

pub(crate) fn is_filled(line: &str) -> bool {
    !line.trim_start().is_empty()
}
