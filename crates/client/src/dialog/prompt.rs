//! Asks for one line of text.

use ratatui::text::Span;

use super::{Context, Dialog};
use crate::state::State;
use crate::view::canvas::{Canvas, Hint, QUESTION_WIDTH, centered, cut_top, padded};
use crate::widget::{Field, Key};

type Submit = Box<dyn FnOnce(&mut State, String)>;

pub struct Prompt {
    title: &'static str,
    /// What an empty answer means.
    placeholder: &'static str,
    field: Field,
    /// A line under the field.
    pub note: Option<String>,
    submit: Option<Submit>,
}

impl Prompt {
    pub fn new(
        title: &'static str,
        placeholder: &'static str,
        text: &str,
        submit: impl FnOnce(&mut State, String) + 'static,
    ) -> Self {
        let field = Field::new(text);
        Self { title, placeholder, field, note: None, submit: Some(Box::new(submit)) }
    }
}

impl Dialog for Prompt {
    fn draw(&self, canvas: &mut Canvas) {
        let hints = vec![Hint::press(Key::ENTER, "ok"), Hint::press(Key::ESCAPE, "cancel")];
        let inside = canvas.dialog(centered(canvas.screen, QUESTION_WIDTH, 5), self.title, hints);
        canvas.field(
            padded(centered(inside, inside.width, 1)),
            "› ",
            &self.field,
            self.placeholder,
        );
        if let Some(note) = &self.note {
            let mut below = padded(inside);
            cut_top(&mut below, 2);
            canvas.row(&mut below, Span::styled(note.clone(), canvas.look.soft));
        }
    }

    fn key(&mut self, key: Key, cx: &mut Context) {
        if let Some(submit) = self.submit.take_if(|_| key == Key::ENTER) {
            let text = self.field.text().trim().to_owned();
            cx.change(|state| submit(state, text));
            cx.close();
        } else if key.cancels() {
            cx.close();
        } else {
            self.field.key(key);
        }
    }

    fn paste(&mut self, text: &str) {
        self.field.insert(text);
    }

    fn holds_writing(&self) -> bool {
        !self.field.text().is_empty()
    }
}
