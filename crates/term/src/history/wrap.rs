//! Laying rows out for another width, and counting the rows that would give without doing it.

use super::pack::PackedRow;
use crate::{Line, Span};

/// Joins wrapped rows and breaks them anew. Blanks that end a line never start a row.
pub(crate) struct Wrapper {
    cols: usize,
    rows: Vec<Line>,
    /// The row being filled, while the last one pushed was wrapped.
    open: Option<Line>,
    col: usize,
}

impl Wrapper {
    pub fn new(cols: usize) -> Wrapper {
        Wrapper { cols, rows: Vec::new(), open: None, col: 0 }
    }

    /// The index of the row that the next line starts in.
    pub fn next_row(&self) -> usize {
        self.rows.len()
    }

    pub fn push(&mut self, line: Line) {
        if self.open.is_none() && !line.wrapped && line.width() <= self.cols {
            self.rows.push(line);
        } else {
            self.push_and_locate(&line, 0);
        }
    }

    /// Returns the row and column that column `mark` of this line goes to. Past the end of the
    /// text, that column may lie beyond the width.
    pub fn push_and_locate(&mut self, line: &Line, mark: usize) -> (usize, usize) {
        let mut row = self.open.take().unwrap_or_default();
        let text_cols = line.width() - line.trailing_blanks();
        let (mut source_col, mut located) = (0, None);
        'cells: for span in line.spans() {
            let width = span.shape.cell_width();
            for text in span.graphemes() {
                if self.col + width > self.cols {
                    if source_col >= text_cols {
                        break 'cells;
                    }
                    row.wrapped = true;
                    self.rows.push(std::mem::take(&mut row));
                    self.col = 0;
                }
                if (source_col..source_col + width).contains(&mark) {
                    located = Some((self.rows.len(), self.col));
                }
                row.push_span(Span { text, ..span });
                self.col += width;
                source_col += width;
            }
        }
        let located = located.unwrap_or_else(|| (self.rows.len(), self.col + mark - source_col));
        if line.wrapped {
            self.open = Some(row);
        } else {
            self.rows.push(row);
            self.col = 0;
        }
        located
    }

    pub fn finish(mut self) -> Vec<Line> {
        if let Some(mut row) = self.open {
            row.wrapped = true;
            self.rows.push(row);
        }
        self.rows
    }
}

/// How many rows a [`Wrapper`] would make of these. Most rows cost a look at their header.
pub(super) fn count_rows<'a>(packed: impl Iterator<Item = PackedRow<'a>>, cols: usize) -> u64 {
    let (mut rows, mut col, mut open) = (0, 0, false);
    for row in packed {
        let mut place = |col: &mut usize, count: usize, width: usize| {
            let fitting = (cols - *col) / width;
            if count <= fitting {
                *col += count * width;
            } else {
                let (last, per_row) = (count - fitting - 1, cols / width);
                rows += 1 + last / per_row;
                *col = (last % per_row + 1) * width;
            }
        };
        let mut left = row.text_cols();
        if col + left <= cols {
            col += left;
        } else if row.has_wide() {
            for span in row.spans() {
                let width = span.shape.cell_width();
                let count = span.cell_count().min(left / width);
                place(&mut col, count, width);
                left -= count * width;
            }
        } else {
            place(&mut col, left, 1);
        }
        open = row.wrapped();
        if !open {
            rows += 1;
            col = 0;
        }
    }
    rows as u64 + u64::from(open)
}
