//! One line of text that is being typed, with readline's keys.

use muster_term::KeyCode;
use unicode_segmentation::UnicodeSegmentation;

use super::Key;

const MAX_FIELD_BYTES: usize = 16 << 10;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Field {
    text: String,
    cursor: usize,
}

impl Field {
    pub fn new(text: &str) -> Self {
        let mut field = Self::default();
        field.insert(text);
        field
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text before and after the cursor.
    pub fn halves(&self) -> (&str, &str) {
        self.text.split_at(self.cursor)
    }

    /// Line breaks and other control characters become spaces.
    pub fn insert(&mut self, text: &str) {
        let text = muster_text::blank_controls(text);
        let fits = text.floor_char_boundary(MAX_FIELD_BYTES.saturating_sub(self.text.len()));
        self.text.insert_str(self.cursor, &text[..fits]);
        self.cursor += fits;
    }

    pub fn key(&mut self, key: Key) {
        let (before, after) = self.halves();
        let previous = self.cursor - before.graphemes(true).next_back().map_or(0, str::len);
        let next = self.cursor + after.graphemes(true).next().map_or(0, str::len);
        let word_start = before.trim_end().rfind(' ').map_or(0, |space| space + 1);
        let word_end = self.text.len() - after.trim_start().trim_start_matches(|c| c != ' ').len();
        match key {
            Key::Char(typed) => self.insert(typed.encode_utf8(&mut [0; 4])),
            Key::Code(KeyCode::Left) | Key::Ctrl('b') => self.cursor = previous,
            Key::Code(KeyCode::Right) | Key::Ctrl('f') => self.cursor = next,
            Key::Code(KeyCode::Home) | Key::Ctrl('a') => self.cursor = 0,
            Key::Code(KeyCode::End) | Key::Ctrl('e') => self.cursor = self.text.len(),
            Key::Alt('b') => self.cursor = word_start,
            Key::Alt('f') => self.cursor = word_end,
            Key::Code(KeyCode::Backspace) | Key::Ctrl('h') => self.erase_to(previous),
            Key::Code(KeyCode::Delete) | Key::Ctrl('d') => self.erase_to(next),
            Key::Ctrl('w') => self.erase_to(word_start),
            Key::Alt('d') => self.erase_to(word_end),
            Key::Ctrl('u') => self.erase_to(0),
            Key::Ctrl('k') => self.erase_to(self.text.len()),
            _ => {}
        }
    }

    fn erase_to(&mut self, edge: usize) {
        self.text.drain(edge.min(self.cursor)..edge.max(self.cursor));
        self.cursor = edge.min(self.cursor);
    }
}
