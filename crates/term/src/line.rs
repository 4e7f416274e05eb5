//! One row as it is read and sent: text plus runs of style.

use std::fmt::Write;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use unicode_segmentation::UnicodeSegmentation;

use crate::Pen;

/// How a run's text divides into cells. Carrying it means that no reader measures text again,
/// and that neighbouring cells never fuse into one grapheme.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Shape {
    /// Each character takes one column.
    Narrow,
    /// Each character takes two.
    Wide,
    /// The whole run is one grapheme in one column.
    NarrowCluster,
    /// The whole run is one grapheme in two.
    WideCluster,
}

impl Shape {
    pub fn cell_width(self) -> usize {
        if matches!(self, Shape::Wide | Shape::WideCluster) { 2 } else { 1 }
    }

    pub fn is_cluster(self) -> bool {
        matches!(self, Shape::NarrowCluster | Shape::WideCluster)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Stretch {
    bytes: u32,
    shape: Shape,
    pen: Pen,
    /// One more than an index into `links`; zero for none.
    link: u16,
}

/// A row of a terminal. Columns past its end are blank, in the default pen.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    text: String,
    runs: Vec<Stretch>,
    links: Vec<String>,
    /// The text goes on in the next row.
    pub wrapped: bool,
}

/// A grapheme and its place. A wide one comes once, with `width` 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell<'a> {
    pub col: u16,
    pub text: &'a str,
    pub width: u16,
    pub pen: Pen,
    /// The OSC 8 target.
    pub link: Option<&'a str>,
}

/// Neighbouring cells that look alike and are equally wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span<'a> {
    pub text: &'a str,
    pub pen: Pen,
    pub link: Option<&'a str>,
    pub(crate) shape: Shape,
}

impl<'a> Span<'a> {
    /// The columns that the span takes.
    pub fn width(&self) -> usize {
        self.cell_count() * self.shape.cell_width()
    }

    pub(crate) fn cell_count(&self) -> usize {
        if self.shape.is_cluster() { 1 } else { self.text.chars().count() }
    }

    /// The columns that each of its graphemes takes: 1 or 2.
    pub fn cell_width(&self) -> usize {
        self.shape.cell_width()
    }

    /// The text of each cell.
    #[inline]
    pub fn graphemes(self) -> impl Iterator<Item = &'a str> {
        let mut rest = self.text;
        std::iter::from_fn(move || {
            let first = rest.chars().next()?.len_utf8();
            let grapheme;
            (grapheme, rest) =
                rest.split_at(if self.shape.is_cluster() { rest.len() } else { first });
            Some(grapheme)
        })
    }

    /// What is left without the cells that end within its first `cols` columns.
    fn after(self, cols: usize) -> Self {
        let mut rest = self.text.chars();
        if let Some(last) = (cols / self.cell_width()).checked_sub(1) {
            rest.nth(last);
        }
        Span { text: rest.as_str(), ..self }
    }

    /// The columns in which it begins as `other` does.
    fn common_width(&self, other: &Span) -> usize {
        if (self.pen, self.link, self.shape) != (other.pen, other.link, other.shape)
            || self.shape.is_cluster()
        {
            return 0;
        }
        let same = self.text.bytes().zip(other.text.bytes()).take_while(|(a, b)| a == b).count();
        Span { text: &self.text[..self.text.floor_char_boundary(same)], ..*self }.width()
    }
}

impl Line {
    /// Appends text, less any control characters.
    pub fn push(&mut self, text: &str, pen: Pen, link: Option<&str>) {
        for text in text.graphemes(true).filter(|grapheme| !grapheme.contains(char::is_control)) {
            let shape = match (muster_text::grapheme_width(text), text.chars().count()) {
                (0, _) => continue,
                (1, 1) => Shape::Narrow,
                (_, 1) => Shape::Wide,
                (1, _) => Shape::NarrowCluster,
                _ => Shape::WideCluster,
            };
            self.push_span(Span { text, pen, link, shape });
        }
    }

    pub(crate) fn push_span(&mut self, Span { text, pen, link, shape }: Span) {
        if text.is_empty() {
            return;
        }
        let link = link.map_or(0, |target| {
            let known = self.links.iter().rposition(|known| known == target);
            1 + known.unwrap_or_else(|| {
                self.links.push(target.to_owned());
                self.links.len() - 1
            })
        }) as u16;
        self.text.push_str(text);
        match self.runs.last_mut() {
            Some(run)
                if !shape.is_cluster() && (run.shape, run.pen, run.link) == (shape, pen, link) =>
            {
                run.bytes += text.len() as u32;
            }
            _ => self.runs.push(Stretch { bytes: text.len() as u32, shape, pen, link }),
        }
    }

    /// The row's text. Trailing blanks are left out, unless the row wraps.
    pub fn text(&self) -> &str {
        if self.wrapped { &self.text } else { self.text.trim_end_matches(' ') }
    }

    /// How many blanks [`Line::text`] leaves out.
    pub(crate) fn trailing_blanks(&self) -> usize {
        self.text.len() - self.text().len()
    }

    /// The text of the cells that touch these columns.
    pub fn text_between(&self, cols: Range<u16>) -> String {
        let touches =
            |cell: &Cell| cell.col < cols.end && cell.col.saturating_add(cell.width) > cols.start;
        self.cells().filter(touches).map(|cell| cell.text).collect()
    }

    /// The columns up to the end of the last cell.
    pub fn width(&self) -> usize {
        self.spans().map(|span| span.width()).sum()
    }

    /// Whether the row has nothing to draw.
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn spans(&self) -> impl Iterator<Item = Span<'_>> {
        let mut rest = self.text.as_str();
        self.runs.iter().map_while(move |run| {
            let text;
            (text, rest) = rest.split_at_checked(run.bytes as usize)?;
            let link = run.link.checked_sub(1).and_then(|index| self.links.get(usize::from(index)));
            Some(Span { text, pen: run.pen, link: link.map(String::as_str), shape: run.shape })
        })
    }

    /// The spans from the cell that covers `col` on, each with its first column.
    pub fn spans_from(&self, col: usize) -> impl Iterator<Item = (usize, Span<'_>)> {
        let mut end = 0;
        self.spans().filter_map(move |span| {
            let start = end;
            end += span.width();
            let skipped = col.saturating_sub(start) / span.cell_width() * span.cell_width();
            (end > col).then(|| (start + skipped, span.after(skipped)))
        })
    }

    /// The columns outside which the two rows look the same. No cell lies across either end.
    pub fn difference(&self, other: &Line) -> Range<usize> {
        let mut same = 0;
        for (ours, theirs) in self.spans().zip(other.spans()) {
            if ours != theirs {
                same += ours.common_width(&theirs);
                break;
            }
            same += ours.width();
        }
        same..self.width().max(other.width())
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        let cells = self.spans().flat_map(|span| span.graphemes().map(move |text| (span, text)));
        cells.scan(0u16, |next, (span, text)| {
            let (col, width) = (*next, span.shape.cell_width() as u16);
            *next = col.checked_add(width)?;
            Some(Cell { col, text, width, pen: span.pen, link: span.link })
        })
    }

    /// Appends the row with SGR and OSC 8 sequences. It starts and ends in the default pen.
    pub fn write_ansi(&self, out: &mut String) {
        let (mut pen, mut link) = (Pen::default(), None);
        let end = Span { text: "", pen, link, shape: Shape::Narrow };
        for span in self.spans().chain([end]) {
            if span.link != link {
                link = span.link;
                _ = write!(out, "\x1b]8;;{}\x1b\\", link.unwrap_or_default());
            }
            if span.pen != pen {
                pen = span.pen;
                pen.write_sgr(out);
            }
            out.push_str(span.text);
        }
    }

    /// Whether drawing the row can only draw: a line from another machine is checked with this.
    pub fn is_printable(&self) -> bool {
        !self.links.iter().chain([&self.text]).any(|text| text.contains(char::is_control))
    }

    /// At least as many bytes as the row takes on the wire.
    pub fn wire_size(&self) -> usize {
        const LINE: usize = 16;
        const RUN: usize = 24;
        LINE + self.text.len()
            + RUN * self.runs.len()
            + self.links.iter().map(|link| link.len() + 3).sum::<usize>()
    }
}

/// Each row's text and a newline.
pub fn plain_text<'a>(lines: impl IntoIterator<Item = &'a Line>) -> String {
    lines.into_iter().flat_map(|line| [line.text.trim_end_matches(' '), "\n"]).collect()
}

/// The text as it was printed: a newline after each row that does not wrap.
pub fn unwrapped_text<'a>(lines: impl IntoIterator<Item = &'a Line>) -> String {
    lines.into_iter().flat_map(|line| [line.text(), if line.wrapped { "" } else { "\n" }]).collect()
}

/// As [`plain_text`], with styles and links.
pub fn ansi_text<'a>(lines: impl IntoIterator<Item = &'a Line>) -> String {
    lines.into_iter().fold(String::new(), |mut out, line| {
        line.write_ansi(&mut out);
        out + "\n"
    })
}

/// As [`unwrapped_text`], with styles and links.
pub fn unwrapped_ansi_text<'a>(lines: impl IntoIterator<Item = &'a Line>) -> String {
    lines.into_iter().fold(String::new(), |mut out, line| {
        line.write_ansi(&mut out);
        out + if line.wrapped { "" } else { "\n" }
    })
}
