//! Scrollback: rows packed into chunks as they leave the screen.
//!
//! A chunk keeps the width at which it was written. A resize only counts the rows that each chunk
//! now makes; its text is wrapped again when someone reads it. The limit counts lines as they were
//! printed, not rows, so narrowing a pane loses nothing.

mod pack;
mod wrap;

use std::collections::VecDeque;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::grid::{Links, Row};
use crate::limits::SCROLLBACK_BYTES_PER_LINE;
use crate::{Line, Size};
use pack::{PackedRow, packed_rows};
pub(crate) use wrap::Wrapper;

/// A chunk closes at the first line end past either of these. Reading a row decodes its chunk.
const CHUNK_BYTES: usize = 15_000;
const CHUNK_LINES: usize = 512;
/// An endless line is cut into chunks too. It shows a short row there after a resize.
const MAX_CHUNK_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Chunk {
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
    /// The width at which the rows were written.
    cols: u16,
    /// The rows that it makes at the current width.
    rows: u64,
    /// The lines that end in it.
    lines: usize,
}

impl Chunk {
    fn count_rows<'a>(&self, packed: impl Iterator<Item = PackedRow<'a>>, cols: u16) -> u64 {
        if cols == self.cols {
            packed.count() as u64
        } else {
            wrap::count_rows(packed, cols.into())
        }
    }

    fn read(&self, skip: usize, count: usize, cols: u16, out: &mut Vec<Line>) {
        if cols == self.cols {
            out.extend(packed_rows(&self.bytes).skip(skip).take(count).map(PackedRow::to_line));
            return;
        }
        let mut wrapper = Wrapper::new(cols.into());
        for row in packed_rows(&self.bytes) {
            wrapper.push(row.to_line());
            if wrapper.next_row() >= skip + count {
                break;
            }
        }
        out.extend(wrapper.finish().into_iter().skip(skip).take(count));
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct History {
    limit: usize,
    closed: VecDeque<Chunk>,
    /// Always at the current width.
    open: Chunk,
    /// The number of the first row of the first chunk.
    start: u64,
    /// Totals over all chunks.
    rows: u64,
    lines: usize,
    closed_bytes: usize,
}

impl History {
    pub fn new(cols: u16, limit: usize) -> History {
        let open = Chunk { cols, ..Chunk::default() };
        History {
            limit,
            closed: VecDeque::new(),
            open,
            start: 0,
            rows: 0,
            lines: 0,
            closed_bytes: 0,
        }
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    pub fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
        if limit == 0 { self.clear() } else { self.trim() }
    }

    /// The number of the oldest row. The first chunk may hold older ones, past the limit.
    pub fn first(&self) -> u64 {
        let mut excess = self.lines.saturating_sub(self.limit);
        let chunk = self.closed.front().unwrap_or(&self.open);
        let expired = packed_rows(&chunk.bytes).take_while(|row| {
            let expired = excess > 0;
            excess -= usize::from(expired && !row.wrapped());
            expired
        });
        self.start + chunk.count_rows(expired, self.open.cols)
    }

    /// The number of the screen's top row.
    pub fn end(&self) -> u64 {
        self.start + self.rows
    }

    pub fn heap_bytes(&self) -> usize {
        self.closed_bytes + self.open.bytes.capacity()
    }

    #[inline]
    pub fn push_row(&mut self, row: &Row, links: &Links) {
        self.push(row.wrapped, |out| pack::pack_row(row, links, out));
    }

    pub fn push_line(&mut self, line: &Line) {
        self.push(line.wrapped, |out| pack::pack_line(line, out));
    }

    #[inline]
    fn push(&mut self, wrapped: bool, pack: impl FnOnce(&mut Vec<u8>)) {
        if self.limit == 0 {
            self.start += 1;
            return;
        }
        pack(&mut self.open.bytes);
        self.open.rows += 1;
        self.rows += 1;
        self.open.lines += usize::from(!wrapped);
        self.lines += usize::from(!wrapped);
        let full = self.open.bytes.len() >= if wrapped { MAX_CHUNK_BYTES } else { CHUNK_BYTES };
        if full || self.open.lines >= CHUNK_LINES {
            self.close_chunk();
        }
        self.trim();
    }

    fn close_chunk(&mut self) {
        self.closed_bytes += self.open.bytes.len();
        // The copy has the exact size, and the open chunk keeps its buffer.
        self.closed.push_back(self.open.clone());
        self.open.bytes.clear();
        self.open.bytes.shrink_to(2 * MAX_CHUNK_BYTES);
        (self.open.rows, self.open.lines) = (0, 0);
    }

    #[inline]
    fn trim(&mut self) {
        while let Some(oldest) = self.closed.front()
            && (self.lines - oldest.lines >= self.limit
                || self.closed_bytes - oldest.bytes.len()
                    > self.limit.saturating_mul(SCROLLBACK_BYTES_PER_LINE))
        {
            self.start += oldest.rows;
            self.rows -= oldest.rows;
            self.lines -= oldest.lines;
            self.closed_bytes -= oldest.bytes.len();
            self.closed.pop_front();
        }
    }

    pub fn clear(&mut self) {
        *self = History { start: self.end(), ..History::new(self.open.cols, self.limit) };
    }

    fn chunks(&self) -> impl Iterator<Item = &Chunk> {
        self.closed.iter().chain([&self.open])
    }

    /// Those of these rows that scrollback holds.
    pub fn read(&self, rows: Range<u64>) -> Vec<Line> {
        let mut lines = Vec::new();
        if rows.start >= self.end() {
            return lines;
        }
        let (wanted, mut chunk_start) = (rows.start.max(self.first())..rows.end, self.start);
        for chunk in self.chunks() {
            let (from, to) =
                (wanted.start.max(chunk_start), wanted.end.min(chunk_start + chunk.rows));
            if from < to {
                chunk.read(
                    (from - chunk_start) as usize,
                    (to - from) as usize,
                    self.open.cols,
                    &mut lines,
                );
            }
            chunk_start += chunk.rows;
        }
        lines
    }

    /// Changes the width. Hands back the newest rows, still at the old width and enough to fill
    /// a screen of the new size, for the caller to reflow together with the screen.
    pub fn resize(&mut self, size: Size) -> Vec<Line> {
        let enough_bytes = MAX_CHUNK_BYTES + 4 * usize::from(size.cols) * usize::from(size.rows);
        let (mut kept, mut rows, mut lines, mut bytes) =
            (self.closed.len(), self.open.rows, self.open.lines, 0);
        while kept > 0 && lines <= usize::from(size.rows) && bytes < enough_bytes {
            kept -= 1;
            rows += self.closed[kept].rows;
            lines += self.closed[kept].lines;
            bytes += self.closed[kept].bytes.len();
        }
        let end = self.end();
        let tail = self.read(end - rows..end);
        self.closed.truncate(kept);
        if kept == 0 {
            self.start = end - tail.len() as u64;
        }
        if size.cols != self.open.cols {
            for chunk in &mut self.closed {
                chunk.rows = chunk.count_rows(packed_rows(&chunk.bytes), size.cols);
            }
        }
        self.open = Chunk { cols: size.cols, ..Chunk::default() };
        self.sum_chunks();
        tail
    }

    fn sum_chunks(&mut self) {
        self.rows = self.chunks().map(|chunk| chunk.rows).sum();
        self.lines = self.chunks().map(|chunk| chunk.lines).sum();
        self.closed_bytes = self.closed.iter().map(|chunk| chunk.bytes.len()).sum();
    }

    /// Derives every count from the packed bytes, so that a damaged checkpoint cannot upset them.
    pub fn recount(&mut self, cols: u16) {
        self.open.cols = cols;
        self.start = self.start.min(u64::MAX / 2);
        for chunk in self.closed.iter_mut().chain([&mut self.open]) {
            chunk.rows = chunk.count_rows(packed_rows(&chunk.bytes), cols);
            chunk.lines = packed_rows(&chunk.bytes).filter(|row| !row.wrapped()).count();
        }
        self.sum_chunks();
    }
}
