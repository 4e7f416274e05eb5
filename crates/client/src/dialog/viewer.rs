//! A log or a diff on the whole screen.

use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Span;

use super::{Context, Dialog};
use crate::state::{Call, State};
use crate::view::canvas::{Canvas, Hint, padded};
use crate::view::text::head;
use crate::view::{Look, screen};
use crate::widget::{Key, stepped};

#[derive(Clone)]
pub enum Content {
    Text,
    Log,
    Diff,
    /// A change of the checks, with the request that trusts exactly that.
    Trust(Call),
}

pub struct Viewer {
    content: Content,
    title: String,
    text: String,
    /// The text broken to `width`, each row with the first character of its line.
    rows: Vec<(char, String)>,
    width: u16,
    top: usize,
}

impl Viewer {
    pub fn new(content: Content, title: String, text: String) -> Self {
        // A log says at its end what went wrong.
        let top = if matches!(content, Content::Log) { usize::MAX } else { 0 };
        Self { content, title, text, rows: Vec::new(), width: 0, top }
    }
}

impl Dialog for Viewer {
    fn draw(&self, canvas: &mut Canvas) {
        let (look, mut room) = (canvas.look, page_room(canvas.state));
        let is_log = matches!(self.content, Content::Text | Content::Log);
        let mut hints = vec![Hint::press(Key::ESCAPE, "back"), Hint::new("↑↓", "scroll")];
        if matches!(self.content, Content::Trust(_)) {
            hints.insert(0, Hint::press('y', "trust"));
        }
        canvas.dialog(canvas.screen, &self.title, hints);
        let shown = self.rows.iter().skip(self.top).take(room.height.into());
        let mut edge = padded(Rect { y: room.bottom(), height: 1, ..canvas.screen });
        if shown.len() < self.rows.len() {
            let place =
                format!(" {}–{} of {} ", self.top + 1, self.top + shown.len(), self.rows.len());
            canvas.text_right(&mut edge, Span::styled(place, look.soft));
        }
        for (first, row) in shown {
            let style = if is_log { look.text } else { diff_style(&look, *first) };
            canvas.row(&mut room, Span::styled(row.clone(), style));
        }
        if self.rows.is_empty() {
            let nothing = if is_log { "It printed nothing." } else { "No change." };
            canvas.row(&mut room, Span::styled(nothing, look.faint));
        }
    }

    fn key(&mut self, key: Key, cx: &mut Context) {
        let step = match (key, &self.content) {
            (Key::Char('y' | 't'), Content::Trust(call)) => {
                cx.run(call.clone());
                return cx.close();
            }
            _ if key.cancels() || matches!(key, Key::Char('n' | 'q')) => return cx.close(),
            (Key::Char(' '), _) => page_room(cx.state).height as isize,
            _ => key.vi_step().unwrap_or(0),
        };
        self.top = stepped(self.top, step, self.rows.len());
    }

    fn follow(&mut self, cx: &mut Context) {
        let room = page_room(cx.state);
        if self.width != room.width {
            (self.rows, self.width) = (page_rows(&self.text, room.width), room.width);
        }
        self.top = self.top.min(self.rows.len().saturating_sub(room.height.into()));
    }
}

/// Where a page's text goes.
fn page_room(state: &State) -> Rect {
    padded(screen(state).inner(Margin::new(1, 1)))
}

/// Long lines are broken and never cut, so that a change can't hide beyond the edge.
pub fn page_rows(text: &str, width: u16) -> Vec<(char, String)> {
    let mut rows = Vec::new();
    for mut rest in text.replace('\t', "    ").lines() {
        let is_heading = ["diff --git", "--- ", "+++ "].iter().any(|it| rest.starts_with(it));
        let first = if is_heading { '=' } else { rest.chars().next().unwrap_or(' ') };
        loop {
            let fits = Some(head(rest, width.max(2))).filter(|it| !it.is_empty()).unwrap_or(rest);
            rows.push((first, fits.to_owned()));
            rest = &rest[fits.len()..];
            if rest.is_empty() {
                break;
            }
        }
    }
    rows
}

/// The style of a diff's row, by what [`page_rows`] gave with it.
pub fn diff_style(look: &Look, first: char) -> Style {
    match first {
        '+' => look.good,
        '-' => look.bad,
        '@' => look.accent,
        '=' => look.text.bold(),
        _ => look.soft,
    }
}
