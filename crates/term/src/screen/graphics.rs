//! kitty's graphics commands, and how placements follow the text that they lie on.

use std::collections::VecDeque;
use std::ops::Range;

use super::Screen;
use crate::grid::Row;
use crate::image::{Arriving, Command, Placed, Refusal};
use crate::{Anchor, Image, Pixels, Placement, Size};

/// How many rows above the cursor images are followed through a reflow.
const REFLOW_REACH: u64 = 2000;

impl Screen {
    pub fn apc(&mut self, string: &[u8]) {
        let Some((chunk, base64)) = string.strip_prefix(b"G").and_then(Command::parse) else {
            return;
        };
        let arrived = self.images.receive(chunk, base64, self.at_cursor());
        let Some(Arriving { command, data, .. }) = arrived else { return };
        let mut id = self.images.named_id(&command);
        let outcome = match command.action() {
            b'd' => return self.delete_images(&command, id),
            b'p' => self.place_image(&command, id),
            action @ (b't' | b'T' | b'q') => data.and_then(|data| {
                let image = Image::of(&command, &data)?;
                if action != b'q' {
                    id = self.images.insert(&command, image, data);
                    self.state.clock += 1;
                }
                if action == b'T' { self.place_image(&command, id) } else { Ok(()) }
            }),
            _ => Err("ENOTSUP:animation is not supported"),
        };
        self.answer_graphics(&command, id, outcome);
    }

    /// Silence is how a program learns that it has to draw with text instead.
    fn answer_graphics(&mut self, command: &Command, id: u32, outcome: Result<(), Refusal>) {
        let is_wanted = command.number(b'q') <= u32::from(outcome.is_err());
        if self.shows_images && is_wanted && command.number(b'i') | command.number(b'I') != 0 {
            let given = b"Ip".iter().filter(|&&key| command.number(key) != 0);
            let keys: String =
                given.map(|&key| format!(",{}={}", char::from(key), command.number(key))).collect();
            self.reply(format_args!("\x1b_Gi={id}{keys};{}\x1b\\", outcome.err().unwrap_or("OK")));
        }
    }

    fn place_image(&mut self, command: &Command, image_id: u32) -> Result<(), Refusal> {
        let image = self.images.get(image_id).ok_or("ENOENT:no such image")?;
        let side = |start: u8, length: u8, whole: u32| {
            let start = command.number(start).min(whole - 1);
            let asked = Some(command.number(length)).filter(|&length| length > 0);
            (start, asked.unwrap_or(whole).min(whole - start))
        };
        let ((x, width), (y, height)) =
            (side(b'x', b'w', image.width), side(b'y', b'h', image.height));
        let source = Pixels { x, y, width, height };
        let (asked, cell) = ((command.number(b'c'), command.number(b'r')), self.cell_pixels());
        let Size { cols, rows } = cells_for(source, asked, cell);

        let anchor = match command.number(b'U') {
            0 => self.at_cursor(),
            _ => Anchor::Placeholders(image_id),
        };
        let (unscaled_in, z) = ((asked == (0, 0)).then_some(cell), command.number(b'z') as i32);
        self.images.place(Placed {
            image_id,
            id: command.number(b'p'),
            on_alt_screen: self.state.modes.alt_screen,
            placement: Placement { image, anchor, cols, rows, source, unscaled_in, z },
        });
        self.state.clock += 1;
        if command.number(b'U') == 0 && command.number(b'C') == 0 {
            (1..rows).for_each(|_| self.index());
            self.move_right(cols.into());
        }
        Ok(())
    }

    fn at_cursor(&self) -> Anchor {
        let at = self.state.caret.at;
        Anchor::Cell { line: self.line_of(at.row), col: at.col as u16 }
    }

    fn cell_pixels(&self) -> (u16, u16) {
        let (width, height) = self.state.palette.cell_pixels;
        (width.max(1), height.max(1))
    }

    /// A capital letter frees the data too.
    fn delete_images(&mut self, command: &Command, id: u32) {
        let which = command.letter(b'd', b'a');
        let (x, y, z) = (command.number(b'x'), command.number(b'y'), command.number(b'z') as i32);
        let (col, line) = match (which, self.state.caret.at) {
            (b'c' | b'C', at) => (at.col as i64, self.line_of(at.row)),
            _ => (i64::from(x) - 1, self.line_of(0) + i64::from(y) - 1),
        };
        let (screen, alt) = (self.lines_of(0..self.rows.len()), self.state.modes.alt_screen);
        let is_meant = |placed: &mut Placed| {
            let (placement, is_here) = (placed.placement, placed.on_alt_screen == alt);
            let in_col = is_here && placement.touches_column(col);
            let in_line = is_here && placement.touches_lines(line..line + 1);
            match which.to_ascii_lowercase() {
                b'a' => is_here && placement.touches_lines(screen.clone()),
                b'i' | b'n' => {
                    placed.image_id == id && [0, placed.id].contains(&command.number(b'p'))
                }
                b'r' => (x..=y).contains(&placed.image_id),
                b'c' | b'p' => in_col && in_line,
                b'q' => in_col && in_line && placement.z == z,
                b'x' => in_col,
                b'y' => in_line,
                b'z' => is_here && placement.z == z,
                _ => false,
            }
        };
        let deleted = self.images.placed.extract_if(.., is_meant).map(|placed| placed.image_id);
        let ids: Vec<u32> = deleted.chain([id]).collect();
        if which.is_ascii_uppercase() {
            ids.into_iter().for_each(|id| self.images.release(id));
        }
        self.state.clock += 1;
    }

    /// Those of the screen that shows, and of its scrollback.
    pub fn placements(&self) -> Vec<Placement> {
        let (alt, first) = (self.state.modes.alt_screen, self.history.first() as i64);
        let is_shown = |placed: &&Placed| match placed.placement.anchor {
            Anchor::Placeholders(_) => true,
            Anchor::Cell { .. } => {
                placed.on_alt_screen == alt && placed.placement.touches_lines(first..i64::MAX)
            }
        };
        self.images.placed.iter().filter(is_shown).map(|placed| placed.placement).collect()
    }

    fn line_of(&self, row: usize) -> i64 {
        self.history.end() as i64 + row as i64
    }

    fn lines_of(&self, rows: Range<usize>) -> Range<i64> {
        self.line_of(rows.start)..self.line_of(rows.end)
    }

    /// Gives the top line of each of one screen's placements to `to`, for a new one or none.
    fn relocate_images(&mut self, alt: bool, to: impl Fn(&Placement, i64) -> Option<i64>) {
        self.images.placed.retain_mut(|Placed { placement, on_alt_screen, .. }| {
            match placement.anchor {
                Anchor::Cell { line, col } if *on_alt_screen == alt => to(placement, line)
                    .map(|line| placement.anchor = Anchor::Cell { line, col })
                    .is_some(),
                _ => true,
            }
        });
    }

    /// These rows move down, or up, among themselves. Only the screen's edges cut an image: one
    /// that would reach over a margin goes.
    #[inline]
    pub(super) fn shift_images(&mut self, rows: Range<usize>, down: i64) {
        if self.images.placed.is_empty() {
            return;
        }
        let (alt, lines) = (self.state.modes.alt_screen, self.lines_of(rows.clone()));
        let (is_open_above, is_open_below) = (alt && rows.start == 0, rows.end == self.rows.len());
        self.relocate_images(alt, |placement, line| {
            if !placement.touches_lines(lines.clone()) {
                return Some(line);
            }
            let (top, end) = (line + down, line + down + i64::from(placement.rows));
            let fits_above = if is_open_above { end > lines.start } else { top >= lines.start };
            let fits_below = if is_open_below { top < lines.end } else { end <= lines.end };
            (fits_above && fits_below).then_some(top)
        });
    }

    /// Rows are about to enter scrollback, which renumbers those that stay put from `row` down.
    #[inline]
    pub(super) fn hold_images_from(&mut self, row: usize, count: usize) {
        if !self.images.placed.is_empty() {
            let first = self.line_of(row);
            let held = |line| if line >= first { line + count as i64 } else { line };
            self.relocate_images(false, |_, line| Some(held(line)));
        }
    }

    pub(super) fn clear_images(&mut self) {
        let (alt, top) = (self.state.modes.alt_screen, self.line_of(0));
        self.relocate_images(alt, |placement, line| {
            (!alt && !placement.touches_lines(top..i64::MAX)).then_some(line)
        });
    }

    /// Where each unwrapped line of the main screen and its scrollback starts, from the cursor's
    /// upward. A reflow changes the numbers and keeps the order.
    pub(super) fn line_starts(&self, rows: &VecDeque<Row>, cursor_row: usize) -> Vec<i64> {
        if self.images.placed.is_empty() {
            return Vec::new();
        }
        let end = self.history.end();
        let history = self.history.read(end.saturating_sub(REFLOW_REACH)..end);
        let wraps = history.iter().map(|line| line.wrapped);
        let wraps = wraps.chain(rows.range(..cursor_row).map(|row| row.wrapped));
        let above = wraps.rev().chain([false]);
        let numbers = (0..=self.line_of(cursor_row)).rev();
        numbers.zip(above).filter(|(_, continues)| !continues).map(|(line, _)| line).collect()
    }

    pub(super) fn reflow_images(&mut self, old_starts: &[i64], new_starts: &[i64]) {
        self.relocate_images(false, |_, line| {
            let index = old_starts.iter().position(|&start| start <= line)?;
            Some(new_starts.get(index)? + line - old_starts[index])
        });
    }
}

/// The cells that an image takes. With only columns or only rows asked for, it keeps its shape.
fn cells_for(source: Pixels, asked: (u32, u32), cell: (u16, u16)) -> Size {
    let (width, height) = (u64::from(source.width), u64::from(source.height));
    let (cell_width, cell_height) = (u64::from(cell.0), u64::from(cell.1));
    let (most_cols, most_rows) = (u64::from(Size::MAX.cols), u64::from(Size::MAX.rows));
    let (cols, rows) = match (most_cols.min(asked.0.into()), most_rows.min(asked.1.into())) {
        (0, 0) => (width.div_ceil(cell_width), height.div_ceil(cell_height)),
        (cols, 0) => (cols, (cols * cell_width * height).div_ceil(width * cell_height)),
        (0, rows) => ((rows * cell_height * width).div_ceil(height * cell_width), rows),
        both => both,
    };
    Size { cols: cols.min(most_cols) as u16, rows: rows.min(most_rows) as u16 }
}
