//! Moving the cursor, scrolling and erasing.

use std::ops::Range;

use super::{Position, Screen};
use crate::Event;
use crate::grid::Style;

impl Screen {
    /// A C0 control.
    #[inline]
    pub fn control(&mut self, byte: u8) {
        match byte {
            b'\r' => self.move_to_col(0),
            b'\n' | 0x0b | 0x0c => {
                self.index();
                if self.state.modes.newline {
                    self.move_to_col(0);
                }
            }
            0x07 => self.emit(Event::Bell),
            0x08 => self.move_left(1),
            b'\t' => self.tab_forward(1),
            0x0e => self.state.caret.shifted_out = true,
            0x0f => self.state.caret.shifted_out = false,
            _ => {}
        }
    }

    #[inline]
    pub(super) fn move_to_col(&mut self, col: usize) {
        self.state.caret.at.col = col.min(self.cols() - 1);
        self.state.caret.at.pending_wrap = false;
    }

    /// Counts from the scroll region's top in origin mode.
    pub(super) fn move_to_row(&mut self, row: usize) {
        let rows = if self.state.caret.origin_mode {
            self.state.region.clone()
        } else {
            0..self.rows.len()
        };
        self.set_row((rows.start + row).min(rows.end - 1));
    }

    pub(super) fn move_to(&mut self, row: usize, col: usize) {
        self.move_to_row(row);
        self.move_to_col(col);
    }

    fn set_row(&mut self, row: usize) {
        self.state.caret.at.row = row;
        self.state.caret.at.pending_wrap = false;
    }

    pub(super) fn move_left(&mut self, count: usize) {
        self.move_to_col(self.state.caret.at.col.saturating_sub(count));
    }

    pub(super) fn move_right(&mut self, count: usize) {
        self.move_to_col(self.state.caret.at.col + count);
    }

    pub(super) fn move_up(&mut self, count: usize) {
        let (row, top) = (self.state.caret.at.row, self.state.region.start);
        self.set_row(row.saturating_sub(count).max(if row >= top { top } else { 0 }));
    }

    pub(super) fn move_down(&mut self, count: usize) {
        let (row, end) = (self.state.caret.at.row, self.state.region.end);
        self.set_row((row + count).min(if row < end { end } else { self.rows.len() } - 1));
    }

    /// IND.
    #[inline]
    pub(super) fn index(&mut self) {
        let row = self.state.caret.at.row;
        if row + 1 == self.state.region.end {
            self.scroll_up(1);
            self.set_row(row);
        } else {
            self.set_row((row + 1).min(self.rows.len() - 1));
        }
    }

    /// RI.
    pub(super) fn reverse_index(&mut self) {
        let row = self.state.caret.at.row;
        if row == self.state.region.start {
            self.scroll_down(1);
            self.set_row(row);
        } else {
            self.set_row(row.saturating_sub(1));
        }
    }

    /// Unlike other movements, this leaves a pending wrap pending.
    pub(super) fn tab_forward(&mut self, count: usize) {
        let mut stops =
            (self.state.caret.at.col + 1..self.cols()).filter(|&col| self.state.tab_stops[col]);
        self.state.caret.at.col = stops.nth(count - 1).unwrap_or(self.cols() - 1);
    }

    pub(super) fn tab_back(&mut self, count: usize) {
        let stop = (0..self.state.caret.at.col)
            .filter(|&col| self.state.tab_stops[col])
            .nth_back(count - 1);
        self.move_to_col(stop.unwrap_or(0));
    }

    /// TBC.
    pub(super) fn clear_tab_stops(&mut self, which: u16) {
        match which {
            0 => self.state.tab_stops[self.state.caret.at.col] = false,
            3 => self.state.tab_stops.fill(false),
            _ => {}
        }
    }

    /// DECSTBM. Rows count from one, and a bottom of zero is the last.
    pub(super) fn set_region(&mut self, top: usize, bottom: usize) {
        let bottom = if bottom == 0 { self.rows.len() } else { bottom.min(self.rows.len()) };
        if top < bottom {
            self.state.region = top - 1..bottom;
            self.move_to(0, 0);
        }
    }

    /// Rows that leave the top of the main screen enter scrollback, also from a partial region:
    /// inline agents write their transcript that way.
    #[inline]
    pub(super) fn scroll_up(&mut self, count: usize) {
        let region = self.state.region.clone();
        let count = count.min(region.len());
        if region.start == 0 && !self.state.modes.alt_screen {
            self.hold_images_from(region.end, count);
            (0..count).for_each(|index| self.history.push_row(&self.rows[index], &self.links));
        } else {
            self.shift_images(region.clone(), -(count as i64));
        }
        self.shift_up(region, count);
    }

    pub(super) fn scroll_down(&mut self, count: usize) {
        self.shift_down(self.state.region.clone(), count);
    }

    #[inline]
    fn shift_up(&mut self, rows: Range<usize>, count: usize) {
        for _ in 0..count.min(rows.len()) {
            if rows.len() == self.rows.len() {
                self.rows.rotate_left(1);
            } else if let Some(row) = self.rows.remove(rows.start) {
                self.rows.insert(rows.end - 1, row);
            }
            self.blank_row(rows.end - 1);
        }
    }

    fn shift_down(&mut self, rows: Range<usize>, count: usize) {
        self.shift_images(rows.clone(), count as i64);
        for _ in 0..count.min(rows.len()) {
            if let Some(row) = self.rows.remove(rows.end - 1) {
                self.rows.insert(rows.start, row);
            }
            self.blank_row(rows.start);
        }
    }

    #[inline]
    fn blank_row(&mut self, index: usize) {
        let (style, cols) = (self.state.caret.style.erased(), self.cols());
        let row = self.row_mut(index);
        row.clear();
        if !style.is_default() {
            row.erase(0..cols, &style);
        }
    }

    /// The scroll region from the cursor down, if the cursor is in it.
    fn region_below(&self) -> Option<Range<usize>> {
        let row = self.state.caret.at.row;
        self.state.region.contains(&row).then_some(row..self.state.region.end)
    }

    /// IL.
    pub(super) fn insert_lines(&mut self, count: usize) {
        if let Some(rows) = self.region_below() {
            self.shift_down(rows, count);
            self.state.caret.at.pending_wrap = false;
        }
    }

    /// DL.
    pub(super) fn delete_lines(&mut self, count: usize) {
        if let Some(rows) = self.region_below() {
            self.shift_images(rows.clone(), -(count as i64));
            self.shift_up(rows, count);
            self.state.caret.at.pending_wrap = false;
        }
    }

    /// ICH.
    pub(super) fn insert_blanks(&mut self, count: usize) {
        let (Position { col, row, .. }, style, cols) = self.edit_point();
        self.row_mut(row).insert_blanks(col, count.min(cols - col), cols, &style);
    }

    /// DCH.
    pub(super) fn delete_cells(&mut self, count: usize) {
        let (Position { col, row, .. }, style, cols) = self.edit_point();
        let row = self.row_mut(row);
        row.delete(col, count.min(cols - col), cols, &style);
        row.wrapped = false;
    }

    /// ECH.
    pub(super) fn erase_cells(&mut self, count: usize) {
        let (Position { col, .. }, _, cols) = self.edit_point();
        self.erase(col..cols.min(col + count));
    }

    fn edit_point(&mut self) -> (Position, Style, usize) {
        self.state.caret.at.pending_wrap = false;
        (self.state.caret.at, self.state.caret.style.erased(), self.cols())
    }

    fn erase(&mut self, cols: Range<usize>) {
        let (style, to_the_end) = (self.state.caret.style.erased(), cols.end == self.cols());
        let row = self.row_mut(self.state.caret.at.row);
        row.erase(cols, &style);
        row.wrapped &= !to_the_end;
    }

    /// EL.
    pub(super) fn erase_in_line(&mut self, which: u16) {
        let at = self.state.caret.at;
        match which {
            // Programs clear after a full row, and expect its last character to stay.
            0 if at.pending_wrap => self.erase(self.cols()..self.cols()),
            0 => self.erase(at.col..self.cols()),
            1 => self.erase(0..at.col + 1),
            2 => self.erase(0..self.cols()),
            _ => {}
        }
    }

    /// ED.
    pub(super) fn erase_in_display(&mut self, which: u16) {
        let (row, height) = (self.state.caret.at.row, self.rows.len());
        let rows = match which {
            0 => row + 1..height,
            1 => 0..row,
            2 => {
                self.clear_images();
                0..height
            }
            3 => return self.clear_history(),
            _ => return,
        };
        if which < 2 {
            self.erase_in_line(which);
        } else if !self.state.modes.alt_screen {
            // What a cleared screen showed stays within reach, in scrollback.
            let used =
                self.rows.iter().rposition(|row| row.text_len() > 0).map_or(0, |row| row + 1);
            (0..used).for_each(|index| self.history.push_row(&self.rows[index], &self.links));
        }
        rows.for_each(|index| self.blank_row(index));
    }

    pub fn clear_history(&mut self) {
        // Full-screen programs send this with every frame; the shell's scrollback is not theirs.
        if !self.state.modes.alt_screen && self.history.first() < self.history.end() {
            self.history.clear();
            self.state.epoch += 1;
            self.state.clock += 1;
        }
    }

    /// DECALN.
    pub(super) fn fill_with_e(&mut self) {
        let text = vec![b'E'; self.cols()];
        for index in 0..self.rows.len() {
            let row = self.row_mut(index);
            row.clear();
            row.write_ascii(0, &text, &Style::default());
        }
        self.state.region = 0..self.rows.len();
        self.move_to(0, 0);
    }
}
