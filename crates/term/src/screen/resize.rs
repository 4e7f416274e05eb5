//! Changing size: the main screen reflows with its scrollback, the alternate one is cut.

use std::collections::VecDeque;

use super::{Position, Screen};
use crate::grid::{Links, Row};
use crate::history::Wrapper;
use crate::{Line, Size};

impl Screen {
    pub fn resize(&mut self, size: Size) {
        let old = std::mem::replace(&mut self.state.size, size);
        if old == size {
            return;
        }
        let links = std::mem::take(&mut self.links);
        let shown = std::mem::take(&mut self.rows);
        if self.state.modes.alt_screen {
            self.clear_images();
            let (parked, before) = (std::mem::take(&mut self.parked), self.state.parked_at);
            (self.parked, self.state.parked_at) = self.reflow(&parked, &links, before, old);
            if self.state.screens[0].saved.at == before {
                self.state.screens[0].saved.at = self.state.parked_at;
            }
            let dropped = (self.state.caret.at.row + 1).saturating_sub(size.rows.into());
            let lines: Vec<_> = shown.iter().skip(dropped).map(|row| row.to_line(&links)).collect();
            self.rows = self.build_rows(&lines);
        } else {
            (self.rows, self.state.caret.at) =
                self.reflow(&shown, &links, self.state.caret.at, old);
        }
        self.set_link(links.get(self.state.caret.style.link));
        self.state.region = 0..size.rows.into();
        self.state.fit();
        self.state.epoch += u64::from(size.cols != old.cols);
        if self.state.size_reports {
            self.report_size();
        }
    }

    fn reflow(
        &mut self,
        rows: &VecDeque<Row>,
        links: &Links,
        at: Position,
        old: Size,
    ) -> (VecDeque<Row>, Position) {
        let size = self.state.size;
        let (cols, height) = (usize::from(size.cols), usize::from(size.rows));
        let used = 1 + rows.iter().rposition(|row| row.text_len() > 0).unwrap_or(0).max(at.row);
        let old_starts = self.line_starts(rows, at.row);
        let mut lines = self.history.resize(size);
        let mut old_top = lines.len();
        let mut cursor = Position { row: old_top + at.row, ..at };
        lines.extend(rows.iter().take(used).map(|row| row.to_line(links)));
        if size.cols != old.cols {
            (lines, old_top, cursor) = rewrap(lines, cols, old_top, cursor);
        }

        // A full screen stays full, out of scrollback. One that was cleared keeps its top row.
        let fullest_top = lines.len().saturating_sub(height);
        let top =
            if used == rows.len() { fullest_top } else { fullest_top.max(old_top) }.min(cursor.row);
        lines[..top].iter().for_each(|line| self.history.push_line(line));
        let (rows, row) = (self.build_rows(&lines[top..]), cursor.row - top);
        self.reflow_images(&old_starts, &self.line_starts(&rows, row));
        (rows, Position { row, ..cursor })
    }
}

/// The lines at the new width, and where the row `top` and the cursor are among them.
fn rewrap(
    lines: Vec<Line>,
    cols: usize,
    top: usize,
    cursor: Position,
) -> (Vec<Line>, usize, Position) {
    let mut wrapper = Wrapper::new(cols);
    let (mut new_top, mut new_cursor) = (0, cursor);
    for (index, line) in lines.into_iter().enumerate() {
        if index == top {
            new_top = wrapper.next_row();
        }
        if index == cursor.row {
            let (row, col) =
                wrapper.push_and_locate(&line, cursor.col + usize::from(cursor.pending_wrap));
            new_cursor = Position { row, col: col.min(cols - 1), pending_wrap: col >= cols };
        } else {
            wrapper.push(line);
        }
    }
    (wrapper.finish(), new_top, new_cursor)
}
