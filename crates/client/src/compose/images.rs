//! Panes' images on the outer terminal. Each is cut into the rectangles that its window shows of
//! it, so none reaches over a border, a dialog or a toast.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use muster_term::{Anchor, Image, ImageKey, Placement};

use crate::render::Opening;
use crate::state::State;
use crate::view::Window;

/// The protocol allows 4,096 bytes of base64 in one command.
const CHUNK_BYTES: usize = 3072;
/// More rectangles than this are not drawn.
const MAX_PIECES: usize = 1024;

/// Some cells of a placement, and where on the terminal the first of them is.
#[derive(Clone, PartialEq)]
struct Piece {
    placement: Placement,
    x: u16,
    y: u16,
    cols: Range<u16>,
    rows: Range<u16>,
}

/// What the outer terminal holds, with the ids by which it knows them.
#[derive(Default)]
pub struct Gallery {
    sent: HashMap<ImageKey, u32>,
    shown: Vec<(Piece, u32)>,
    last_id: u32,
}

impl Gallery {
    /// Terminals differ in what clearing the screen leaves of images, so all are sent anew.
    pub fn start_over(&mut self, out: &mut String) {
        self.forget(|_| true, out);
    }

    fn forget(&mut self, is_gone: impl Fn(ImageKey) -> bool, out: &mut String) {
        for (_, id) in self.sent.extract_if(|key, _| is_gone(*key)) {
            _ = write!(out, "\x1b_Ga=d,d=I,q=2,i={id}\x1b\\");
        }
        self.shown.retain(|(piece, _)| !is_gone(piece.placement.image.key));
    }

    pub fn paint(&mut self, state: &State, openings: &[Option<Opening>], out: &mut String) {
        if self.sent.is_empty() && !state.has_placements() {
            return;
        }
        self.forget(|key| state.images.data(key).is_none(), out);
        let wanted = pieces(state, openings);
        let unwanted: Vec<_> =
            self.shown.extract_if(.., |(piece, _)| !wanted.contains(piece)).collect();
        for piece in wanted {
            if !self.shown.iter().any(|(shown, _)| *shown == piece) {
                self.show(state, piece, out);
            }
        }
        // Last, so that a moving image does not flicker.
        for (piece, id) in unwanted {
            let image_id = self.sent[&piece.placement.image.key];
            _ = write!(out, "\x1b_Ga=d,d=i,q=2,i={image_id},p={id}\x1b\\");
        }
    }

    fn show(&mut self, state: &State, piece: Piece, out: &mut String) {
        let Placement { image, z, unscaled_in, .. } = piece.placement;
        let pixels = piece.placement.crop(piece.cols.clone(), piece.rows.clone());
        let (Some(data), Some(pixels)) = (state.images.data(image.key), pixels) else { return };
        self.last_id = self.last_id.wrapping_add(1).max(1);
        let id = self.last_id;
        let image_id = *self.sent.entry(image.key).or_insert_with(|| {
            transmit(id, image, data, out);
            id
        });
        _ = write!(out, "\x1b7\x1b[{};{}H", piece.y + 1, piece.x + 1);
        _ = write!(out, "\x1b_Ga=p,q=2,C=1,i={image_id},p={id},z={z}");
        _ = write!(out, ",x={},y={},w={},h={}", pixels.x, pixels.y, pixels.width, pixels.height);
        // Left at its own size it stays sharp, but only a known cell size keeps it within bounds.
        if unscaled_in.is_none() || unscaled_in != state.host.cell_pixels {
            _ = write!(out, ",c={},r={}", piece.cols.len(), piece.rows.len());
        }
        out.push_str("\x1b\\\x1b8");
        self.shown.push((piece, id));
    }
}

fn transmit(id: u32, image: Image, data: &[u8], out: &mut String) {
    let Image { format, width, height, .. } = image;
    let compression = if image.compressed { "o=z," } else { "" };
    let mut keys = format!("a=t,i={id},f={},s={width},v={height},{compression}", format as u8);
    let mut chunks = data.chunks(CHUNK_BYTES);
    while let Some(chunk) = chunks.next() {
        _ = write!(out, "\x1b_G{}q=2,m={};", std::mem::take(&mut keys), chunks.len().min(1));
        STANDARD.encode_string(chunk, out);
        out.push_str("\x1b\\");
    }
}

fn pieces(state: &State, openings: &[Option<Opening>]) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for (index, window) in (0..).zip(&state.view.windows) {
        let is_open = |x: u16, y: u16| {
            let at = usize::from(y) * usize::from(state.host.size.cols) + usize::from(x);
            matches!(openings.get(at), Some(Some(open)) if open.window == index && !open.faded)
        };
        for placement in state.placements_in(window) {
            let mut own = Vec::new();
            for y in window.area.y..window.area.bottom() {
                let cells = cells_in_row(state, window, placement, y);
                let inside = |&(x, col, row): &(u16, u16, u16)| {
                    col < placement.cols && row < placement.rows && is_open(x, y)
                };
                let cells: Vec<_> = cells.into_iter().filter(inside).collect();
                for run in cells.chunk_by(|a, b| (a.0 + 1, a.1 + 1, a.2) == *b) {
                    let (x, col, row) = run[0];
                    let (cols, rows) = (col..col + run.len() as u16, row..row + 1);
                    add_run(&mut own, Piece { placement: *placement, x, y, cols, rows });
                }
            }
            pieces.append(&mut own);
            pieces.truncate(MAX_PIECES);
        }
    }
    pieces
}

/// In one row of the terminal: its columns, each with the placement's column and row there.
fn cells_in_row(
    state: &State,
    window: &Window,
    placement: &Placement,
    y: u16,
) -> Vec<(u16, u16, u16)> {
    let (area, Some(screen)) = (window.area, state.screen(window.pane)) else { return Vec::new() };
    let number = screen.top(area.height) + u64::from(y - area.y);
    match placement.anchor {
        Anchor::Cell { line, col } => match u16::try_from((number.0 as i64).saturating_sub(line)) {
            Ok(row) if row < placement.rows => {
                (col..area.width).map(|at| (area.x + at, at - col, row)).collect()
            }
            _ => Vec::new(),
        },
        Anchor::Placeholders(id) => (screen.line(number).into_iter())
            .flat_map(|line| line.placeholders())
            .filter(|(at, cell)| *at < area.width && cell.image_id == id)
            .map(|(at, cell)| (area.x + at, cell.col, cell.row))
            .collect(),
    }
}

/// Joins a run of one row to the piece just above it, if they make a rectangle.
fn add_run(pieces: &mut Vec<Piece>, run: Piece) {
    let is_above = |piece: &&mut Piece| {
        (piece.x, &piece.cols, piece.rows.end) == (run.x, &run.cols, run.rows.start)
            && piece.y + piece.rows.len() as u16 == run.y
    };
    if let Some(piece) = pieces.iter_mut().rfind(is_above) {
        piece.rows.end = run.rows.end;
    } else if pieces.len() < MAX_PIECES {
        pieces.push(run);
    }
}
