//! One row of the screen. Characters and styles lie apart, so plain text never touches a style.

use std::ops::Range;

use super::{Links, Style};
use crate::line::Shape;
use crate::{Line, Span};

/// The first column of a wide cell. `TAIL` always follows it.
const WIDE: u32 = 1 << 31;
/// The cell holds an offset (above the low byte) and a length in `clusters`, not a character.
const CLUSTER: u32 = 1 << 30;
const TAIL: u32 = 1 << 29;
const FLAGS: u32 = WIDE | CLUSTER | TAIL;
const BLANK: u32 = b' ' as u32;

/// Overwritten clusters stay in a row's store until it has grown by this much.
const CLUSTER_SLACK: usize = 1024;

#[derive(Clone, Debug, Default)]
pub(crate) struct Row {
    /// Columns past the end are blank.
    cells: Vec<u32>,
    /// Never longer than `cells`. Columns past the end have the default style.
    styles: Vec<Style>,
    clusters: String,
    pub wrapped: bool,
    /// Unique to this row in this state, and kept as the row scrolls.
    pub stamp: u64,
}

/// Columns of one style and shape.
pub(crate) struct Segment {
    pub cols: Range<usize>,
    pub shape: Shape,
    pub style: Style,
    ascii: bool,
}

impl Row {
    #[inline]
    pub fn write_ascii(&mut self, col: usize, text: &[u8], style: &Style) {
        let end = col + text.len();
        if col == self.cells.len() {
            self.cells.extend(text.iter().map(|&byte| u32::from(byte)));
        } else {
            self.open(col..end);
            for (cell, &byte) in self.cells[col..end].iter_mut().zip(text) {
                *cell = u32::from(byte);
            }
        }
        self.paint(col..end, style);
    }

    /// Adds characters after the last cell, each with its width.
    #[inline]
    pub fn append(&mut self, characters: impl Iterator<Item = (char, usize)>, style: &Style) {
        let start = self.cells.len();
        for (character, width) in characters {
            match width {
                1 => self.cells.push(character.into()),
                _ => self.cells.extend_from_slice(&[u32::from(character) | WIDE, TAIL]),
            }
        }
        self.paint(start..self.cells.len(), style);
    }

    /// Whether `col` follows the last cell, and no cluster could take in what is printed there.
    #[inline]
    pub fn ends_plainly_at(&self, col: usize) -> bool {
        col == self.cells.len() && self.clusters.is_empty()
    }

    #[inline]
    pub fn write_char(&mut self, col: usize, character: char, width: usize, style: &Style) {
        self.write_cell(col, u32::from(character), width, style);
    }

    pub fn write_cluster(&mut self, col: usize, cluster: &str, width: usize, style: &Style) {
        if self.clusters.len() / CLUSTER_SLACK
            != (self.clusters.len() + cluster.len()) / CLUSTER_SLACK
        {
            self.compact_clusters();
        }
        let cell = store_cluster(&mut self.clusters, cluster);
        self.write_cell(col, cell, width, style);
    }

    #[inline]
    fn write_cell(&mut self, col: usize, cell: u32, width: usize, style: &Style) {
        match (col == self.cells.len(), width) {
            (true, 1) => self.cells.push(cell),
            (true, _) => self.cells.extend_from_slice(&[cell | WIDE, TAIL]),
            (false, 1) => {
                self.open(col..col + 1);
                self.cells[col] = cell;
            }
            (false, _) => {
                self.open(col..col + 2);
                self.cells[col..col + 2].copy_from_slice(&[cell | WIDE, TAIL]);
            }
        }
        self.paint(col..col + width, style);
    }

    fn compact_clusters(&mut self) {
        let old = std::mem::take(&mut self.clusters);
        for cell in self.cells.iter_mut().filter(|cell| **cell & CLUSTER != 0) {
            *cell = *cell & WIDE | store_cluster(&mut self.clusters, cluster_of(&old, *cell));
        }
    }

    /// Makes these columns exist, with no wide cell lying across either end.
    #[inline]
    fn open(&mut self, cols: Range<usize>) {
        self.split(cols.start);
        self.split(cols.end);
        self.pad(cols.end);
    }

    /// Blanks a wide cell that lies across the left edge of this column.
    #[inline]
    fn split(&mut self, col: usize) {
        if self.cells.get(col) == Some(&TAIL) {
            self.cells[col - 1..=col].fill(BLANK);
        }
    }

    #[inline]
    pub fn pad(&mut self, len: usize) {
        if self.cells.len() < len {
            self.cells.resize(len, BLANK);
        }
    }

    #[inline]
    fn paint(&mut self, cols: Range<usize>, style: &Style) {
        if cols.start < self.styles.len() {
            let end = cols.end.min(self.styles.len());
            self.styles[cols.start..end].fill(*style);
        }
        if cols.end > self.styles.len() && !style.is_default() {
            if self.styles.len() < cols.start {
                self.styles.resize(cols.start, Style::default());
            }
            self.styles.resize(cols.end, *style);
        }
    }

    pub fn truncate(&mut self, len: usize) {
        self.split(len);
        self.cells.truncate(len);
        self.styles.truncate(len);
    }

    /// Empties the row but keeps its memory, for the next line to use.
    #[inline]
    pub fn clear(&mut self) {
        self.cells.clear();
        self.styles.clear();
        self.clusters.clear();
        self.wrapped = false;
    }

    pub fn erase(&mut self, cols: Range<usize>, style: &Style) {
        if cols.end >= self.cells.len() && style.is_default() {
            self.truncate(cols.start);
        } else if !cols.is_empty() {
            self.open(cols.clone());
            self.cells[cols.clone()].fill(BLANK);
            self.paint(cols, style);
        }
    }

    /// Pushes the cells from `col` right, and off the row past `width`.
    pub fn insert_blanks(&mut self, col: usize, count: usize, width: usize, style: &Style) {
        self.split(col);
        if col < self.cells.len() {
            self.cells.splice(col..col, std::iter::repeat_n(BLANK, count));
        }
        if col < self.styles.len() {
            self.styles.splice(col..col, std::iter::repeat_n(*style, count));
        }
        self.erase(col..col + count, style);
        self.truncate(width);
    }

    /// Pulls the cells after the deleted ones left, and blanks the row's end.
    pub fn delete(&mut self, col: usize, count: usize, width: usize, style: &Style) {
        self.split(col);
        self.split(col + count);
        self.cells.drain(col.min(self.cells.len())..(col + count).min(self.cells.len()));
        self.styles.drain(col.min(self.styles.len())..(col + count).min(self.styles.len()));
        self.erase(width - count..width, style);
    }

    /// The columns of the cell that covers `col`.
    pub fn cell_at(&self, col: usize) -> Range<usize> {
        match self.cells.get(col) {
            Some(&TAIL) => col - 1..col + 1,
            Some(cell) if cell & WIDE != 0 => col..col + 2,
            _ => col..col + 1,
        }
    }

    /// Whether the cell that covers `col` ends in a zero-width joiner.
    #[inline]
    pub fn ends_in_joiner(&self, col: usize) -> bool {
        let cell = || self.cells.get(self.cell_at(col).start).filter(|cell| **cell & CLUSTER != 0);
        !self.clusters.is_empty()
            && cell().is_some_and(|&cell| cluster_of(&self.clusters, cell).ends_with('\u{200d}'))
    }

    pub fn push_cell_text(&self, col: usize, out: &mut String) {
        match self.cells.get(col).copied().unwrap_or(BLANK) {
            TAIL => {}
            cell if cell & CLUSTER != 0 => out.push_str(cluster_of(&self.clusters, cell)),
            cell => out.push(character_of(cell)),
        }
    }

    #[inline]
    pub fn style_at(&self, col: usize) -> Style {
        self.styles.get(col).copied().unwrap_or_default()
    }

    pub fn link_ids(&mut self) -> impl Iterator<Item = &mut u16> {
        self.styles.iter_mut().map(|style| &mut style.link)
    }

    /// The columns that hold text. Blanks at the end count only when the text goes on below.
    #[inline]
    pub fn text_len(&self) -> usize {
        if self.wrapped {
            self.cells.len()
        } else {
            self.cells.iter().rposition(|&cell| cell != BLANK).map_or(0, |col| col + 1)
        }
    }

    /// The columns that hold text or colour.
    #[inline]
    pub fn drawn_len(&self) -> usize {
        let text = self.text_len();
        let beyond = self.styles.get(text..).unwrap_or_default();
        text + beyond.iter().rposition(|style| !style.is_default()).map_or(0, |col| col + 1)
    }

    /// Appends the first `len` columns if they are unstyled ASCII, and says whether they were.
    #[inline]
    pub fn write_plain_ascii(&self, len: usize, out: &mut Vec<u8>) -> bool {
        let cells = &self.cells[..len];
        let is_plain = self.styles.is_empty() && is_ascii(cells);
        if is_plain {
            write_ascii_cells(cells, out);
        }
        is_plain
    }

    /// The runs of cells that hold text or colour.
    #[inline]
    pub fn segments(&self) -> impl Iterator<Item = Segment> {
        let (mut col, limit) = (0, self.drawn_len());
        let (mut style, mut style_end) = (Style::default(), 0);
        std::iter::from_fn(move || {
            if col == limit {
                return None;
            }
            if col >= style_end {
                style = self.style_at(col);
                style_end = self.end_of_style(col, &style).min(limit);
            }
            let (shape, len, ascii) = first_shape(&self.cells[col..style_end]);
            let cols = col..col + len;
            col = cols.end.min(limit);
            Some(Segment { cols, shape, style, ascii })
        })
    }

    #[inline]
    fn end_of_style(&self, start: usize, style: &Style) -> usize {
        let styled = self.styles.get(start..).unwrap_or_default();
        match styled.iter().position(|other| other != style) {
            Some(len) => start + len,
            None if style.is_default() => usize::MAX,
            None => start + styled.len(),
        }
    }

    /// Appends a segment's text as UTF-8.
    #[inline]
    pub fn write_text(&self, segment: &Segment, out: &mut Vec<u8>) {
        let cells = &self.cells[segment.cols.clone()];
        if segment.ascii {
            write_ascii_cells(cells, out);
        } else if segment.shape.is_cluster() {
            self.write_cell_text(cells[0], out);
        } else {
            let mut end = out.len();
            out.resize(end + cells.len() * char::MAX_LEN_UTF8, 0);
            for &cell in cells.iter().step_by(segment.shape.cell_width()) {
                end += character_of(cell).encode_utf8(&mut out[end..]).len();
            }
            out.truncate(end);
        }
    }

    /// Appends the text as UTF-8, less trailing blanks.
    pub fn write_trimmed_text(&self, out: &mut Vec<u8>) {
        let cells = &self.cells
            [..self.cells.iter().rposition(|&cell| cell != BLANK).map_or(0, |col| col + 1)];
        for block in cells.chunks(16) {
            if is_ascii(block) {
                write_ascii_cells(block, out);
            } else {
                block.iter().for_each(|&cell| self.write_cell_text(cell, out));
            }
        }
    }

    #[inline]
    fn write_cell_text(&self, cell: u32, out: &mut Vec<u8>) {
        if cell & CLUSTER != 0 {
            out.extend_from_slice(cluster_of(&self.clusters, cell).as_bytes());
        } else if cell != TAIL {
            // Copying a fixed four bytes and cutting back is quicker than a copy of varying size.
            let mut bytes = [0; 4];
            let len = out.len() + character_of(cell).encode_utf8(&mut bytes).len();
            out.extend_from_slice(&bytes);
            out.truncate(len);
        }
    }

    pub fn to_line(&self, links: &Links) -> Line {
        let mut line = Line::default();
        line.wrapped = self.wrapped;
        let mut bytes = Vec::with_capacity(self.cells.len());
        for segment in self.segments() {
            bytes.clear();
            self.write_text(&segment, &mut bytes);
            let text = str::from_utf8(&bytes).unwrap_or_default();
            let Segment { style, shape, .. } = segment;
            line.push_span(Span { text, pen: style.pen(), link: links.get(style.link), shape });
        }
        line
    }

    /// The cells of `line` that fit in `width` columns.
    pub fn from_line(line: &Line, width: usize, links: &mut Links) -> Row {
        let mut row = Row { wrapped: line.wrapped, ..Row::default() };
        for span in line.spans() {
            let style = Style::new(
                span.pen,
                span.link.and_then(|target| links.intern(target)).unwrap_or(0),
            );
            let cell_width = span.shape.cell_width();
            for text in span.graphemes() {
                let col = row.cells.len();
                match text.parse() {
                    _ if col + cell_width > width => return row,
                    Ok(character) => row.write_char(col, character, cell_width, &style),
                    Err(_) => row.write_cluster(col, text, cell_width, &style),
                }
            }
        }
        row
    }
}

#[inline]
fn is_ascii(cells: &[u32]) -> bool {
    cells.iter().fold(0, |bits, cell| bits | cell) < 0x80
}

#[inline]
fn write_ascii_cells(cells: &[u32], out: &mut Vec<u8>) {
    out.extend(cells.iter().map(|&cell| cell as u8));
}

/// The shape of the first cell, the columns for which it lasts, and whether they are all ASCII.
#[inline]
fn first_shape(cells: &[u32]) -> (Shape, usize, bool) {
    match cells[0] & FLAGS {
        0 => {
            let blocks = cells.as_chunks::<8>().0.iter().take_while(|block| is_ascii(*block));
            let (mut len, mut bits) = (blocks.count() * 8, 0);
            while let Some(&cell) = cells.get(len).filter(|cell| **cell & FLAGS == 0) {
                (len, bits) = (len + 1, bits | cell);
            }
            (Shape::Narrow, len, bits < 0x80)
        }
        WIDE => {
            let heads = cells.iter().step_by(2).take_while(|cell| **cell & FLAGS == WIDE);
            (Shape::Wide, heads.count() * 2, false)
        }
        CLUSTER => (Shape::NarrowCluster, 1, false),
        _ => (Shape::WideCluster, 2, false),
    }
}

#[inline]
fn character_of(cell: u32) -> char {
    char::from_u32(cell & !FLAGS).unwrap_or(char::REPLACEMENT_CHARACTER)
}

fn store_cluster(store: &mut String, cluster: &str) -> u32 {
    let cluster = &cluster[..cluster.floor_char_boundary(crate::limits::MAX_GRAPHEME_BYTES)];
    let cell = CLUSTER | (store.len() as u32) << 8 | cluster.len() as u32;
    store.push_str(cluster);
    cell
}

fn cluster_of(store: &str, cell: u32) -> &str {
    let (start, len) = (((cell & !FLAGS) >> 8) as usize, (cell & 0xff) as usize);
    &store[start..start + len]
}
