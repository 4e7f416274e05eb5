//! The bytes of one scrollback row.
//!
//! A row opens with 16 bits: the columns of its text, then `HAS_WIDE`, `HAS_RUNS` and `WRAPPED`.
//! Unstyled ASCII follows as it is. Any other row goes on with a 32-bit length and its runs.
//! A run is 16 bits of text length and shape, a byte that says which parts of a style follow,
//! those parts, and UTF-8. Reading checks every bound, as the bytes may come from a checkpoint.

use crate::grid::{Links, Row, Segment};
use crate::line::Shape;
use crate::{Attributes, Color, Line, Pen, Span, Underline};

const WRAPPED: u16 = 1;
const HAS_RUNS: u16 = 2;
const HAS_WIDE: u16 = 4;

/// Below these, a style's first byte has two bits for the kind of each colour.
const HAS_ATTRIBUTES: u8 = 1 << 6;
const HAS_LINK: u8 = 1 << 7;

const SHAPES: [Shape; 4] = [Shape::Narrow, Shape::Wide, Shape::NarrowCluster, Shape::WideCluster];

#[inline]
pub(super) fn pack_row(row: &Row, links: &Links, out: &mut Vec<u8>) {
    let len = row.text_len();
    out.extend_from_slice(&((len as u16) << 3 | u16::from(row.wrapped)).to_le_bytes());
    if row.write_plain_ascii(len, out) {
        return;
    }
    out.truncate(out.len() - 2);
    let mut packer = RunPacker::new(out);
    for segment in row.segments() {
        let Segment { style, shape, .. } = segment;
        packer.run(shape, style.pen(), links.get(style.link), |out| row.write_text(&segment, out));
    }
    packer.finish(len, row.wrapped);
}

pub(super) fn pack_line(line: &Line, out: &mut Vec<u8>) {
    let mut packer = RunPacker::new(out);
    for span in line.spans() {
        packer.run(span.shape, span.pen, span.link, |out| {
            out.extend_from_slice(span.text.as_bytes())
        });
    }
    packer.finish(line.width() - line.trailing_blanks(), line.wrapped);
}

struct RunPacker<'a> {
    out: &'a mut Vec<u8>,
    start: usize,
    flags: u16,
    last_link: &'a str,
}

impl<'a> RunPacker<'a> {
    fn new(out: &'a mut Vec<u8>) -> RunPacker<'a> {
        let start = out.len();
        out.extend_from_slice(&[0; 6]);
        RunPacker { out, start, flags: HAS_RUNS, last_link: "" }
    }

    #[inline]
    fn run(
        &mut self,
        shape: Shape,
        pen: Pen,
        link: Option<&'a str>,
        write_text: impl FnOnce(&mut Vec<u8>),
    ) {
        let out = &mut *self.out;
        let head = out.len();
        out.extend_from_slice(&[0; 3]);
        let mut parts = pack_color(pen.fg, out)
            | pack_color(pen.bg, out) << 2
            | pack_color(pen.underline_color, out) << 4;
        if !pen.attributes.is_empty() || pen.underline != Underline::None {
            parts |= HAS_ATTRIBUTES;
            out.extend_from_slice(&[pen.attributes.bits(), pen.underline as u8]);
        }
        if let Some(link) = link {
            parts |= HAS_LINK;
            // An empty target repeats the row's previous one.
            let target = if link == self.last_link { "" } else { link };
            out.extend_from_slice(&(target.len() as u16).to_le_bytes());
            out.extend_from_slice(target.as_bytes());
            self.last_link = link;
        }
        let text = out.len();
        write_text(out);
        let [low, high] = (((out.len() - text) as u16) << 2 | shape as u16).to_le_bytes();
        out[head..head + 3].copy_from_slice(&[low, high, parts]);
        if shape.cell_width() == 2 {
            self.flags |= HAS_WIDE;
        }
    }

    fn finish(self, text_cols: usize, wrapped: bool) {
        let len = (self.out.len() - self.start - 6) as u32;
        let head = &mut self.out[self.start..self.start + 6];
        head[..2].copy_from_slice(
            &((text_cols as u16) << 3 | self.flags | u16::from(wrapped)).to_le_bytes(),
        );
        head[2..].copy_from_slice(&len.to_le_bytes());
    }
}

#[inline]
fn pack_color(color: Color, out: &mut Vec<u8>) -> u8 {
    match color {
        Color::Default => 0,
        Color::Indexed(index) => {
            out.push(index);
            1
        }
        Color::Rgb(r, g, b) => {
            out.extend_from_slice(&[r, g, b]);
            2
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct PackedRow<'a> {
    head: u16,
    body: &'a [u8],
}

pub(super) fn packed_rows(mut bytes: &[u8]) -> impl Iterator<Item = PackedRow<'_>> {
    std::iter::from_fn(move || {
        let head = u16::from_le_bytes(take(&mut bytes)?);
        let len = if head & HAS_RUNS == 0 {
            u32::from(head >> 3)
        } else {
            u32::from_le_bytes(take(&mut bytes)?)
        };
        Some(PackedRow { head, body: bytes.split_off(..len as usize)? })
    })
}

impl<'a> PackedRow<'a> {
    pub fn wrapped(self) -> bool {
        self.head & WRAPPED != 0
    }

    pub fn has_wide(self) -> bool {
        self.head & HAS_WIDE != 0
    }

    pub fn text_cols(self) -> usize {
        usize::from(self.head >> 3)
    }

    pub fn spans(self) -> impl Iterator<Item = Span<'a>> {
        let (mut bytes, mut last_link) = (self.body, "");
        std::iter::from_fn(move || {
            if self.head & HAS_RUNS != 0 {
                return unpack_run(&mut bytes, &mut last_link);
            }
            let text =
                str::from_utf8(std::mem::take(&mut bytes)).ok().filter(|text| !text.is_empty())?;
            Some(Span { text, pen: Pen::default(), link: None, shape: Shape::Narrow })
        })
    }

    pub fn to_line(self) -> Line {
        let mut line = Line::default();
        line.wrapped = self.wrapped();
        self.spans().for_each(|span| line.push_span(span));
        line
    }
}

fn unpack_run<'a>(bytes: &mut &'a [u8], last_link: &mut &'a str) -> Option<Span<'a>> {
    let head = usize::from(u16::from_le_bytes(take(bytes)?));
    let [parts] = take(bytes)?;
    let mut pen = Pen {
        fg: unpack_color(parts, bytes)?,
        bg: unpack_color(parts >> 2, bytes)?,
        underline_color: unpack_color(parts >> 4, bytes)?,
        ..Pen::default()
    };
    if parts & HAS_ATTRIBUTES != 0 {
        let [attributes, underline] = take(bytes)?;
        pen.attributes = Attributes::from_bits_retain(attributes);
        pen.underline = Underline::from_code(underline.into());
    }
    let mut link = None;
    if parts & HAS_LINK != 0 {
        let len = usize::from(u16::from_le_bytes(take(bytes)?));
        if len > 0 {
            *last_link = str::from_utf8(bytes.split_off(..len)?).ok()?;
        }
        link = Some(*last_link);
    }
    let text = str::from_utf8(bytes.split_off(..head >> 2)?).ok()?;
    Some(Span { text, pen, link, shape: SHAPES[head & 3] })
}

fn unpack_color(kind: u8, bytes: &mut &[u8]) -> Option<Color> {
    match kind & 3 {
        1 => take(bytes).map(|[index]| Color::Indexed(index)),
        2 => take(bytes).map(|[r, g, b]| Color::Rgb(r, g, b)),
        _ => Some(Color::Default),
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}
