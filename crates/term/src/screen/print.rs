//! Putting characters in cells: wrapping, wide characters, graphemes and character sets.

use std::iter::from_fn;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthChar;

use super::{Charset, Screen};
use crate::limits::MAX_GRAPHEME_BYTES;
use crate::scan::whole_character;

/// DEC Special Graphics, from `_` on.
const LINE_DRAWING: [char; 32] = [
    ' ', '◆', '▒', '␉', '␌', '␍', '␊', '°', '±', '␤', '␋', '┘', '┐', '┌', '└', '┼', '⎺', '⎻', '─',
    '⎼', '⎽', '├', '┤', '┴', '┬', '│', '≤', '≥', 'π', '≠', '£', '·',
];

/// Skin tones, the halves of flags, and half-width sound marks take room, yet join a cell.
#[inline]
fn is_modifier(character: char) -> bool {
    matches!(character, '\u{1f3fb}'..='\u{1f3ff}' | '\u{1f1e6}'..='\u{1f1ff}' | '\u{ff9e}' | '\u{ff9f}')
}

impl Screen {
    /// Prints bytes that are all printable ASCII.
    #[inline]
    pub fn print_ascii(&mut self, mut text: &[u8]) {
        let caret = &self.state.caret;
        let charset = caret.charsets[usize::from(caret.shifted_out)];
        if charset != Charset::Ascii || self.state.insert_mode || !self.state.autowrap {
            return self.print_ascii_singly(text, charset);
        }
        self.state.last_printed = text.last().map(|&byte| char::from(byte));
        while !text.is_empty() {
            if self.state.caret.at.pending_wrap {
                self.wrap(self.cols());
            }
            let (at, style) = (self.state.caret.at, self.state.caret.style);
            let fitting;
            (fitting, text) = text.split_at(text.len().min(self.cols() - at.col));
            self.row_mut(at.row).write_ascii(at.col, fitting, &style);
            self.advance_to(at.col + fitting.len());
        }
    }

    #[cold]
    fn print_ascii_singly(&mut self, text: &[u8], charset: Charset) {
        for &byte in text {
            let character = match (charset, byte) {
                (Charset::LineDrawing, b'_'..=b'~') => LINE_DRAWING[usize::from(byte - b'_')],
                (Charset::British, b'#') => '£',
                _ => char::from(byte),
            };
            self.place(character, 1);
        }
    }

    /// Prints the multibyte characters that `bytes` begins with for as long as each just takes the next cells
    /// at the end of the row, and returns their length.
    #[inline]
    pub fn print_run(&mut self, bytes: &[u8]) -> usize {
        let (at, style, cols) = (self.state.caret.at, self.state.caret.style, self.cols());
        let (mut taken, mut col, mut last) = (0, at.col, None);
        let mut next = || {
            let character = whole_character(&bytes[taken..]).filter(|next| !is_modifier(*next))?;
            let width = character.width().filter(|width| *width > 0)?.min(2);
            (col + width <= cols).then(|| {
                (taken, col, last) = (taken + character.len_utf8(), col + width, Some(character));
                (character, width)
            })
        };
        if !at.pending_wrap
            && !self.state.insert_mode
            && self.rows[at.row].ends_plainly_at(at.col)
            && let Some(first) = next()
        {
            self.row_mut(at.row).append([first].into_iter().chain(from_fn(next)), &style);
            self.advance_to(col);
            self.state.last_printed = last;
        }
        taken
    }

    pub fn print(&mut self, character: char) {
        let Some(width) = character.width() else { return };
        let row = &self.rows[self.state.caret.at.row];
        let may_join = width == 0
            || is_modifier(character)
            || self.previous_col().is_some_and(|col| row.ends_in_joiner(col));
        if !(may_join && self.join(character, width)) {
            self.place(character, width.min(2));
        }
    }

    /// REP.
    pub(super) fn repeat(&mut self, count: usize) {
        let Some(character) = self.state.last_printed else { return };
        let width = character.width().unwrap_or(1).clamp(1, 2);
        // As in tmux, one short sequence cannot print more than a row.
        (0..count.min(self.cols())).for_each(|_| self.place(character, width));
    }

    #[inline]
    fn place(&mut self, character: char, width: usize) {
        if self.make_room(width) {
            let (at, style) = (self.state.caret.at, self.state.caret.style);
            self.row_mut(at.row).write_char(at.col, character, width, &style);
            self.advance_to(at.col + width);
        }
        self.state.last_printed = Some(character);
    }

    /// Moves the cursor to where a cell of this width fits, if there is such a place.
    #[inline]
    fn make_room(&mut self, width: usize) -> bool {
        let (at, cols) = (self.state.caret.at, self.cols());
        if self.state.autowrap && at.pending_wrap {
            self.wrap(cols);
        } else if at.col + width > cols {
            if !self.state.autowrap {
                return false;
            }
            self.wrap(at.col);
        }
        if self.state.insert_mode {
            self.insert_blanks(width);
        }
        true
    }

    /// Goes on in the next row, after `len` columns of this one.
    fn wrap(&mut self, len: usize) {
        let row = self.row_mut(self.state.caret.at.row);
        row.truncate(len);
        row.pad(len);
        row.wrapped = true;
        self.state.caret.at.col = 0;
        self.index();
    }

    #[inline]
    fn advance_to(&mut self, col: usize) {
        let cols = self.cols();
        self.state.caret.at.pending_wrap = col >= cols;
        self.state.caret.at.col = col.min(cols - 1);
    }

    #[inline]
    fn previous_col(&self) -> Option<usize> {
        let at = self.state.caret.at;
        if at.pending_wrap { Some(at.col) } else { at.col.checked_sub(1) }
    }

    /// Adds a character to the cell before the cursor. False if it needs a cell of its own.
    fn join(&mut self, character: char, width: usize) -> bool {
        let Some(previous) = self.previous_col() else { return width == 0 };
        let row_index = self.state.caret.at.row;
        let row = &self.rows[row_index];
        let (cell, mut cluster) = (row.cell_at(previous), String::new());
        let style = row.style_at(cell.start);
        row.push_cell_text(cell.start, &mut cluster);
        cluster.push(character);
        // A skin tone after a letter is one grapheme, but programs and fonts give it its own cell.
        let after_text =
            cell.len() == 1 && width == 2 && cluster.starts_with(|first| first < '\u{2000}');
        if cluster.len() > MAX_GRAPHEME_BYTES
            || (width > 0 && (after_text || cluster.graphemes(true).nth(1).is_some()))
        {
            return width == 0;
        }
        if muster_text::grapheme_width(&cluster) <= cell.len() {
            self.row_mut(row_index).write_cluster(cell.start, &cluster, cell.len(), &style);
            return true;
        }
        // The cell grows to two columns, and may have to move to the next row for that.
        if cell.end == self.cols() {
            if !self.state.autowrap {
                return true;
            }
            self.wrap(cell.start);
        } else {
            self.state.caret.at.col = cell.start;
        }
        let at = self.state.caret.at;
        self.row_mut(at.row).write_cluster(at.col, &cluster, 2, &style);
        self.advance_to(at.col + 2);
        true
    }
}
