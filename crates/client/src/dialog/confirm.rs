//! Asks before a request that can't be undone.

use ratatui::text::Span;

use super::{Context, Dialog};
use crate::state::Command;
use crate::view::canvas::{Canvas, Hint, QUESTION_WIDTH, centered, cut_top, padded};
use crate::view::text::wrap;
use crate::widget::Key;

const MAX_CONFIRM_ROWS: usize = 12;

pub struct Confirm {
    pub title: String,
    pub lines: Vec<String>,
    pub verb: &'static str,
    pub command: Command,
}

impl Confirm {
    pub fn new(
        title: impl ToString,
        lines: Vec<String>,
        verb: &'static str,
        command: impl Into<Command>,
    ) -> Self {
        Self { title: title.to_string(), lines, verb, command: command.into() }
    }
}

impl Dialog for Confirm {
    fn draw(&self, canvas: &mut Canvas) {
        let width = QUESTION_WIDTH.min(canvas.screen.width);
        let rows = wrap(&self.lines.join("\n"), width.saturating_sub(4), MAX_CONFIRM_ROWS);
        let hints = vec![Hint::press('y', self.verb), Hint::press('n', "keep")];
        let place = centered(canvas.screen, width, rows.len() as u16 + 4);
        let mut inside = padded(canvas.dialog(place, &self.title, hints));
        cut_top(&mut inside, 1);
        for row in rows {
            canvas.row(&mut inside, Span::styled(row, canvas.look.text));
        }
    }

    fn key(&mut self, key: Key, cx: &mut Context) {
        match key {
            Key::Char('y' | 'Y') | Key::ENTER => cx.run(self.command.clone()),
            Key::Char('n' | 'N' | 'q') => {}
            _ if key.cancels() => {}
            _ => return,
        }
        cx.close();
    }
}
