//! Unicode placeholders: cells of text that each stand for one cell of an image.

use crate::{Color, Line};

pub const PLACEHOLDER: char = '\u{10eeee}';

/// The combining marks that count from 0 to 296, as runs: the first mark and how many follow on.
#[rustfmt::skip]
const MARKS: [(u32, u32); 86] = [
    (0x305, 1), (0x30d, 2), (0x310, 1), (0x312, 1), (0x33d, 3), (0x346, 1), (0x34a, 3), (0x350, 3),
    (0x357, 1), (0x35b, 1), (0x363, 13), (0x483, 5), (0x592, 4), (0x597, 3), (0x59c, 6), (0x5a8, 2),
    (0x5ab, 2), (0x5af, 1), (0x5c4, 1), (0x610, 8), (0x657, 5), (0x65d, 2), (0x6d6, 7), (0x6df, 4),
    (0x6e4, 1), (0x6e7, 2), (0x6eb, 2), (0x730, 1), (0x732, 2), (0x735, 2), (0x73a, 1), (0x73d, 1),
    (0x73f, 3), (0x743, 1), (0x745, 1), (0x747, 1), (0x749, 2), (0x7eb, 7), (0x7f3, 1), (0x816, 4),
    (0x81b, 9), (0x825, 3), (0x829, 5), (0x951, 1), (0x953, 2), (0xf82, 2), (0xf86, 2), (0x135d, 3),
    (0x17dd, 1), (0x193a, 1), (0x1a17, 1), (0x1a75, 8), (0x1b6b, 1), (0x1b6d, 7), (0x1cd0, 3),
    (0x1cda, 2), (0x1ce0, 1), (0x1dc0, 2), (0x1dc3, 7), (0x1dcb, 2), (0x1dd1, 22), (0x1dfe, 1),
    (0x20d0, 2), (0x20d4, 4), (0x20db, 2), (0x20e1, 1), (0x20e7, 1), (0x20e9, 1), (0x20f0, 1),
    (0x2cef, 3), (0x2de0, 32), (0xa66f, 1), (0xa67c, 2), (0xa6f0, 2), (0xa8e0, 18), (0xaab0, 1),
    (0xaab2, 2), (0xaab7, 2), (0xaabe, 2), (0xaac1, 1), (0xfe20, 7), (0x10a0f, 1), (0x10a38, 1),
    (0x1d185, 5), (0x1d1aa, 4), (0x1d242, 3),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placeholder {
    pub image_id: u32,
    /// Which of the placement's cells it shows.
    pub row: u16,
    pub col: u16,
}

fn number(mark: char) -> Option<u16> {
    let all = MARKS.iter().flat_map(|&(first, count)| first..first + count);
    (0..).zip(all).find(|(_, known)| *known == u32::from(mark)).map(|(number, _)| number)
}

impl Line {
    /// The row's placeholders, each with its column. The foreground colour is the image's id, and
    /// the marks are the row, the column and the id's top byte, or else follow from the cell before.
    pub fn placeholders(&self) -> impl Iterator<Item = (u16, Placeholder)> {
        let mut last: Option<(u16, Placeholder)> = None;
        self.cells().filter_map(move |cell| {
            let mut marks = cell.text.strip_prefix(PLACEHOLDER)?.chars().map_while(number);
            let (row, col, top_byte) = (marks.next(), marks.next(), marks.next());
            let color = match cell.pen.fg {
                Color::Default => return None,
                Color::Indexed(index) => index.into(),
                Color::Rgb(r, g, b) => u32::from_be_bytes([0, r, g, b]),
            };
            let follows = |(at, left): &(u16, Placeholder)| {
                at + 1 == cell.col
                    && left.image_id & 0xff_ffff == color
                    && row.is_none_or(|row| row == left.row)
                    && col.is_none_or(|col| col == left.col.saturating_add(1))
            };
            let implied = match last.filter(follows) {
                Some((_, left)) => Placeholder { col: left.col.saturating_add(1), ..left },
                None => Placeholder { image_id: color, row: 0, col: 0 },
            };
            let placeholder = Placeholder {
                image_id: top_byte.map_or(implied.image_id, |byte| color | u32::from(byte) << 24),
                row: row.unwrap_or(implied.row),
                col: col.unwrap_or(implied.col),
            };
            last = Some((cell.col, placeholder));
            last
        })
    }
}
