//! Toasts, and the confirmation of a copy.

use muster_config::ToastPosition::{self, *};
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::Hit;
use super::canvas::{Canvas, cut_bottom, cut_top, padded};
use super::text::{columns, wrap};
use crate::state::Tone;

const MAX_WIDTH: u16 = 48;
/// An error is read in full; an agent's words can be read in its pane.
const MAX_ERROR_WIDTH: u16 = 72;
const MAX_ERROR_ROWS: usize = 8;
const MAX_BODY_ROWS: usize = 2;

/// Takes a place for a box out of the free area, from the edge that `position` names.
fn place(free: &mut Rect, position: ToastPosition, width: u16, height: u16) -> Rect {
    let band = match position {
        TopLeft | TopCenter | TopRight => cut_top(free, height),
        BottomLeft | BottomCenter | BottomRight => cut_bottom(free, height),
    };
    let spare = band.width.saturating_sub(width);
    let indent = match position {
        TopLeft | BottomLeft => 0,
        TopCenter | BottomCenter => spare / 2,
        TopRight | BottomRight => spare,
    };
    Rect { x: band.x + indent, width: band.width - spare, ..band }
}

pub fn draw(canvas: &mut Canvas, area: Rect) {
    let (state, look) = (canvas.state, canvas.look);
    let settings = &state.config().ui.toast;
    let mut free = padded(area);
    // A pane's alert would only cover a dialog; an error may be the answer to what was done there.
    let shown = state.notices.toasts.iter().enumerate();
    for (index, toast) in
        shown.filter(|(_, toast)| state.dialogs.is_empty() || toast.pane.is_none())
    {
        let is_error = toast.tone == Tone::Bad && toast.pane.is_none();
        let (widest, most) =
            if is_error { (MAX_ERROR_WIDTH, MAX_ERROR_ROWS) } else { (MAX_WIDTH, MAX_BODY_ROWS) };
        let body = wrap(&toast.body, widest.min(free.width).saturating_sub(4), most);
        let width = body
            .iter()
            .chain([&toast.title])
            .map(|row| columns(row))
            .max()
            .unwrap_or(0)
            .min(widest - 4)
            + 4;
        let height = body.len() as u16 + 3;
        if height > free.height && index > 0 {
            break;
        }
        let place =
            place(&mut free, toast.position.unwrap_or(settings.muster.position), width, height);
        let mut inside = padded(canvas.panel(place, "", look.tone(toast.tone)));
        canvas.row(&mut inside, Span::styled(toast.title.clone(), look.tone(toast.tone).bold()));
        for row in body {
            canvas.row(&mut inside, Span::styled(row, look.text));
        }
        canvas.hit(place, Hit::Toast(index));
    }
    if let Some((words, _)) = &state.notices.copied {
        let row = place(&mut padded(area), settings.clipboard.position, columns(words) + 2, 1);
        canvas.text(row, Span::styled(format!(" {words} "), look.chip(look.good)));
    }
}
