//! Dialogs: one trait, on a stack. All are drawn, from the bottom up, and the top one has the keys.
//!
//! A dialog reads the state, and changes it only through its [`Context`]. A reply, or the text of
//! a prompt above it, comes back to it through [`DialogId::callback`].

mod board;
mod choices;
mod confirm;
mod inbox;
mod inspector;
mod menu;
mod new_task;
mod picker;
mod prompt;
mod review;
mod viewer;
mod workflow;

use std::any::Any;

use muster_config::Theme;
use muster_term::KeyCode;

pub use self::board::Board;
pub use self::choices::{Choice, Source};
pub use self::confirm::Confirm;
pub use self::inbox::Inbox;
pub use self::inspector::Inspector;
pub use self::menu::{Menu, Subject};
pub use self::new_task::NewTaskForm;
pub use self::picker::Picker;
pub use self::prompt::Prompt;
pub use self::review::Review;
pub use self::workflow::Workflow;
use crate::state::{Command, PaneKey, State};
use crate::view::canvas::Canvas;
use crate::widget::Key;

pub trait Dialog: Any {
    /// It chooses its own place, up to the whole screen. `Canvas::window` shows a pane live.
    fn draw(&self, canvas: &mut Canvas);

    /// A click on a hint arrives as that hint's key.
    fn key(&mut self, key: Key, cx: &mut Context);

    /// A notch of the wheel, as so many rows down.
    fn wheel(&mut self, rows: isize, cx: &mut Context) {
        self.key(Key::Code(if rows < 0 { KeyCode::Up } else { KeyCode::Down }), cx);
    }

    fn paste(&mut self, _text: &str) {}

    /// A click on what it drew as a `Hit::Row`. For other targets there is `Canvas::on_click`.
    fn click_row(&mut self, _row: usize, _cx: &mut Context) {}

    fn hover(&mut self, _row: usize) {}

    /// The pointer is over a row, with a button down.
    fn drag_over(&mut self, row: usize) {
        self.hover(row);
    }

    /// The outer terminal reports the pointer's moves only while they are wanted.
    fn wants_hover(&self) -> bool {
        false
    }

    fn click_beside(&mut self, cx: &mut Context) {
        cx.close();
    }

    /// Runs before each new view, at any depth of the stack: facts or the size may have changed.
    fn follow(&mut self, _cx: &mut Context) {}

    /// Whether it hides all else, which then need not be laid out.
    fn covers_screen(&self) -> bool {
        false
    }

    /// Whether closing it would lose something that was written.
    fn holds_writing(&self) -> bool {
        false
    }

    /// The pane that gets the pastes, and all keys but Escape, in its place.
    fn typed_pane(&self) -> Option<PaneKey> {
        None
    }

    /// Whether that pane gets Escape too.
    fn passes_escape(&self) -> bool {
        false
    }

    /// A theme to show before it is chosen.
    fn previewed_theme(&self, _state: &State) -> Option<&'static Theme> {
        None
    }
}

/// Stands for one opening of a dialog, and is never used again.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct DialogId(u64);

impl DialogId {
    /// A function that hands a value to this dialog, which is a `D`, if it is still open.
    pub fn callback<D: Dialog, T>(
        self,
        receive: impl Fn(&mut D, T, &mut Context) + 'static,
    ) -> impl Fn(&mut State, T) + 'static {
        move |state, value| {
            state.with_dialog(self, |dialog, cx| {
                if let Some(dialog) = (dialog as &mut dyn Any).downcast_mut() {
                    receive(dialog, value, cx);
                }
            })
        }
    }
}

#[derive(Default)]
pub struct Dialogs {
    stack: Vec<(DialogId, Box<dyn Dialog>)>,
    opened: u64,
}

impl Dialogs {
    pub fn top(&self) -> Option<&dyn Dialog> {
        self.stack.last().map(|(_, dialog)| dialog.as_ref())
    }

    pub fn is_empty(&self) -> bool {
        self.stack.is_empty()
    }

    pub fn cover_screen(&self) -> bool {
        self.stack.iter().any(|(_, dialog)| dialog.covers_screen())
    }

    pub fn close_unless_writing(&mut self) {
        if !self.stack.iter().any(|(_, dialog)| dialog.holds_writing()) {
            self.stack.clear();
        }
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        for (id, dialog) in &self.stack {
            (canvas.drawn_dialog, canvas.view.caret) = (*id, None);
            dialog.draw(canvas);
        }
    }
}

type Change = Box<dyn FnOnce(&mut State)>;

/// What a dialog sees and asks for. Its changes are made, in order, once it has returned.
pub struct Context<'a> {
    pub state: &'a State,
    pub id: DialogId,
    pub is_on_top: bool,
    closes: bool,
    changes: Vec<Change>,
}

impl Context<'_> {
    /// Closes this dialog and those above it, before any other change.
    pub fn close(&mut self) {
        self.closes = true;
    }

    pub fn change(&mut self, change: impl FnOnce(&mut State) + 'static) {
        self.changes.push(Box::new(change));
    }

    pub fn open(&mut self, dialog: impl Dialog) {
        self.change(|state| _ = state.open(dialog));
    }

    pub fn run(&mut self, command: impl Into<Command>) {
        let command = command.into();
        self.change(|state| state.run(command));
    }
}

impl State {
    /// Opens a dialog above those that are open.
    pub fn open(&mut self, dialog: impl Dialog) -> DialogId {
        self.dialogs.opened += 1;
        let id = DialogId(self.dialogs.opened);
        self.dialogs.stack.push((id, Box::new(dialog)));
        self.touch();
        id
    }

    fn with_dialog(&mut self, id: DialogId, act: impl FnOnce(&mut dyn Dialog, &mut Context)) {
        let Some(depth) = self.dialogs.stack.iter().position(|open| open.0 == id) else { return };
        let mut stack = std::mem::take(&mut self.dialogs.stack);
        let is_on_top = depth + 1 == stack.len();
        let mut cx = Context { state: self, id, is_on_top, closes: false, changes: Vec::new() };
        act(stack[depth].1.as_mut(), &mut cx);
        let Context { closes, changes, .. } = cx;
        if closes {
            stack.truncate(depth);
        }
        self.dialogs.stack = stack;
        self.touch();
        changes.into_iter().for_each(|change| change(self));
    }

    pub fn with_top_dialog(&mut self, act: impl FnOnce(&mut dyn Dialog, &mut Context)) {
        if let Some(&(id, _)) = self.dialogs.stack.last() {
            self.with_dialog(id, act);
        }
    }

    pub fn dialog_key(&mut self, key: Key) {
        self.with_top_dialog(|dialog, cx| dialog.key(key, cx));
    }

    pub fn let_dialogs_follow(&mut self) {
        let mut depth = 0;
        while let Some(&(id, _)) = self.dialogs.stack.get(depth) {
            self.with_dialog(id, |dialog, cx| dialog.follow(cx));
            depth += 1;
        }
    }
}
