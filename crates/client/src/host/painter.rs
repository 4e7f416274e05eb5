//! Remembers what the outer terminal shows, and writes only the cells that differ.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Range;
use std::rc::Rc;

use muster_term::{Attributes, Color, Cursor, CursorShape, Pen, Size, Underline};

use super::colors::Depth;

/// Past this many clusters and links the table is emptied, at the price of one full repaint.
const MAX_INTERNED: usize = 1 << 16;
/// From this length on, erasing blanks is shorter than writing them.
const ERASE_RUN: usize = 12;
/// How far a terminal that doesn't join emoji may draw beyond a cluster's cells.
const OVERSHOOT: usize = 10;
const FIRST_CLUSTER: u32 = char::MAX as u32 + 1;

/// One cell of the outer terminal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Glyph {
    /// A character, or from [`FIRST_CLUSTER`] on an interned grapheme.
    pub text: u32,
    /// Zero for the second half of a wide glyph.
    pub width: u8,
    pub pen: Pen,
    /// An interned OSC 8 target, or zero.
    pub link: u32,
}

impl Glyph {
    pub const BLANK: Self = Self::blank(Pen {
        fg: Color::Default,
        bg: Color::Default,
        attributes: Attributes::empty(),
        underline: Underline::None,
        underline_color: Color::Default,
    });

    pub const fn blank(pen: Pen) -> Self {
        Self { text: ' ' as u32, width: 1, pen, link: 0 }
    }

    pub fn second_half(self) -> Self {
        Self { width: 0, ..self }
    }

    /// Whether terminals are known to disagree on how wide it is.
    fn is_disputed(self) -> bool {
        let cjk = matches!(self.text, 0x3041..=0x30ff | 0x4e00..=0x9fff | 0xac00..=0xd7a3);
        self.text >= 0x1f000 || self.width == 2 && !cjk
    }
}

/// Clusters and link targets by number, so that glyphs are small and compare quickly.
#[derive(Default)]
pub struct Strings {
    numbers: HashMap<Rc<str>, u32>,
    texts: Vec<Rc<str>>,
}

impl Strings {
    /// Never zero.
    pub fn intern(&mut self, text: &str) -> u32 {
        self.numbers.get(text).copied().unwrap_or_else(|| {
            let text: Rc<str> = text.into();
            self.texts.push(Rc::clone(&text));
            self.numbers.insert(text, self.texts.len() as u32);
            self.texts.len() as u32
        })
    }

    /// The `text` of a glyph that shows this grapheme.
    pub fn grapheme(&mut self, text: &str) -> u32 {
        let mut chars = text.chars();
        match (chars.next(), chars.next()) {
            (Some(only), None) => only.into(),
            _ => FIRST_CLUSTER + self.intern(text),
        }
    }

    fn get(&self, number: u32) -> &str {
        number.checked_sub(1).map_or("", |index| &self.texts[index as usize])
    }
}

#[derive(Default)]
pub struct Painter {
    pub strings: Strings,
    depth: Depth,
    cols: usize,
    shown: Vec<Glyph>,
    out: String,
    /// Where the terminal's cursor is, when that is certain.
    at: Option<(usize, u16)>,
    pen: Pen,
    link: u32,
    cursor_visible: bool,
    cursor_shape: CursorShape,
    /// The frame in `out` moves the cursor about, which should not be seen.
    jumps: usize,
}

impl Painter {
    /// Clears the terminal, and forgets all interned strings.
    pub fn reset(&mut self, size: Size, depth: Depth) {
        let cols = usize::from(size.cols);
        *self = Self {
            depth,
            cols,
            shown: vec![Glyph::BLANK; cols * usize::from(size.rows)],
            out: "\x1b[?25l\x1b[0m\x1b[0 q\x1b[H\x1b[2J".to_owned(),
            jumps: 2,
            ..Self::default()
        };
    }

    pub fn needs_reset(&self) -> bool {
        self.strings.texts.len() > MAX_INTERNED
    }

    /// Widens `cols` until no wide glyph that is shown lies across either end.
    pub fn whole_glyphs(&self, y: u16, cols: Range<usize>) -> Range<usize> {
        let shown = &self.shown[usize::from(y) * self.cols..][..self.cols];
        let splits = |x: usize| usize::from(shown.get(x).is_some_and(|glyph| glyph.width == 0));
        cols.start - splits(cols.start)..cols.end + splits(cols.end)
    }

    /// Paints the cells from column `from` on, which must take in [whole glyphs](Self::whole_glyphs).
    /// Halves of wide glyphs whose other half is covered become blanks.
    pub fn paint(&mut self, y: u16, from: usize, cells: &mut [Glyph]) {
        mend_halves(cells);
        let (row, end) = (usize::from(y) * self.cols, from + cells.len());
        let overdrawn = self.write_changes(y, from, cells, 0);
        if overdrawn > end {
            let rest = self.shown[row + end..row + self.cols].to_vec();
            self.write_changes(y, end, &rest, overdrawn);
        }
    }

    /// Cells before column `overdrawn` are written even if they are the same. Returns that column,
    /// as the glyphs that were written have moved it.
    fn write_changes(
        &mut self,
        y: u16,
        from: usize,
        cells: &[Glyph],
        mut overdrawn: usize,
    ) -> usize {
        let start = usize::from(y) * self.cols + from;
        let mut index = 0;
        while let Some(&glyph) = cells.get(index) {
            let (x, mut count) = (from + index, usize::from(glyph.width));
            if glyph != self.shown[start + index] || x < overdrawn {
                self.move_to(x, y);
                self.select(glyph);
                let rest = &cells[index..];
                let blanks = rest.iter().take_while(|next| **next == Glyph::BLANK).count();
                if blanks >= ERASE_RUN || x + blanks == self.cols {
                    _ = write!(self.out, "\x1b[{blanks}X");
                    count = blanks;
                } else if glyph.is_disputed() {
                    self.write_disputed(glyph, x, y);
                    overdrawn = x + count + OVERSHOOT;
                } else {
                    // Blanks that are too few to erase are written together, and counted once.
                    let shown = &self.shown[start + index..][..blanks];
                    let last_change = shown.iter().rposition(|shown| *shown != Glyph::BLANK);
                    count = count.max(last_change.map_or(0, |last| last + 1));
                    (0..count / usize::from(glyph.width)).for_each(|_| self.write(glyph));
                    self.at = Some((x + count, y));
                }
            }
            index += count;
        }
        self.shown[start..start + cells.len()].copy_from_slice(cells);
        overdrawn
    }

    /// Blanks the glyph's cells first, in case it is drawn narrower, and forgets where it ended.
    fn write_disputed(&mut self, glyph: Glyph, x: usize, y: u16) {
        if glyph.width == 2 {
            self.out.push_str("  ");
            self.at = None;
            self.move_to(x, y);
        }
        self.write(glyph);
        self.at = None;
    }

    fn write(&mut self, glyph: Glyph) {
        match char::from_u32(glyph.text) {
            Some(character) => self.out.push(character),
            None => self.out.push_str(self.strings.get(glyph.text - FIRST_CLUSTER)),
        }
    }

    fn move_to(&mut self, x: usize, y: u16) {
        match self.at.replace((x, y)) {
            Some(at) if at == (x, y) => return,
            Some((from, row)) if row == y && from < x => _ = write!(self.out, "\x1b[{}C", x - from),
            _ => _ = write!(self.out, "\x1b[{};{}H", y + 1, x + 1),
        }
        self.jumps += 1;
    }

    fn select(&mut self, glyph: Glyph) {
        if glyph.pen != self.pen {
            self.pen = glyph.pen;
            self.depth.reduce(glyph.pen).write_sgr(&mut self.out);
        }
        self.select_link(glyph.link);
    }

    fn select_link(&mut self, link: u32) {
        if std::mem::replace(&mut self.link, link) == link {
            return;
        }
        // The id keeps a link whole although its cells are written at different times.
        _ = match link {
            0 => write!(self.out, "\x1b]8;;\x1b\\"),
            _ => write!(self.out, "\x1b]8;id=muster{link};{}\x1b\\", self.strings.get(link)),
        };
    }

    /// Ends a frame and appends it to `out`. A hidden cursor is parked too, for input methods.
    pub fn finish(&mut self, cursor: Cursor, out: &mut String) {
        let whole_frame = self.jumps > 1;
        self.select_link(0);
        self.move_to(cursor.col.into(), cursor.row);
        if whole_frame {
            out.push_str("\x1b[?2026h");
        }
        if self.cursor_visible && (whole_frame || !cursor.visible) {
            out.push_str("\x1b[?25l");
            self.cursor_visible = false;
        }
        out.push_str(&self.out);
        if cursor.visible && cursor.shape != self.cursor_shape {
            self.cursor_shape = cursor.shape;
            _ = write!(out, "\x1b[{} q", cursor.shape as u8);
        }
        if cursor.visible && !std::mem::replace(&mut self.cursor_visible, true) {
            out.push_str("\x1b[?25h");
        }
        if whole_frame {
            out.push_str("\x1b[?2026l");
        }
        self.out.clear();
        self.jumps = 0;
    }
}

fn mend_halves(row: &mut [Glyph]) {
    let mut x = 0;
    while let Some(&glyph) = row.get(x) {
        match glyph.width {
            1 => {}
            2 if row.get(x + 1) == Some(&glyph.second_half()) => x += 1,
            _ => row[x] = Glyph::blank(glyph.pen),
        }
        x += 1;
    }
}
