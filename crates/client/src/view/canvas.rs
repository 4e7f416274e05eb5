//! What every part of the view draws with: text, panels, key hints and click targets.

use std::rc::Rc;

use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType};

use super::text::{HOUR, age, columns, cut_line, end, line_columns};
use super::{Hit, Look, Shape, View, Window, regions};
use crate::dialog::{Context, Dialog, DialogId};
use crate::state::{Command, Millis, PaneKey, State};
use crate::widget::{Field, Key};

/// Of a dialog that asks one thing.
pub const QUESTION_WIDTH: u16 = 60;

pub struct Canvas<'a> {
    pub state: &'a State,
    pub look: Look,
    pub screen: Rect,
    pub view: View,
    pub drawn_dialog: DialogId,
}

/// A key, what it does, and the same for a click on those words.
pub struct Hint {
    pub key: String,
    pub label: &'static str,
    pub command: Option<Command>,
}

impl Hint {
    pub fn new(key: impl Into<String>, label: &'static str) -> Self {
        Self { key: key.into(), label, command: None }
    }

    /// A key of the open dialog.
    pub fn press<K: Into<Key>>(key: K, label: &'static str) -> Self {
        let key = key.into();
        let name = match key {
            Key::Char(typed) => typed.to_string(),
            Key::ESCAPE => "esc".to_owned(),
            Key::Code(code) => format!("{code:?}").to_lowercase(),
            Key::Ctrl(typed) => format!("ctrl+{typed}"),
            Key::Alt(typed) => format!("alt+{typed}"),
            Key::BackTab => "shift+tab".to_owned(),
        };
        Self { key: name, label, command: Some(Command::Press(key)) }
    }

    /// Those of the keys that do something now.
    pub fn offered(keys: impl IntoIterator<Item = (Key, &'static str, bool)>) -> Vec<Self> {
        keys.into_iter().filter(|it| it.2).map(|(key, label, _)| Self::press(key, label)).collect()
    }

    pub fn columns(&self) -> u16 {
        columns(&self.key) + columns(self.label) + 3
    }
}

/// Takes rows off the top of an area, as many as it has. Its siblings do the same elsewhere.
pub fn cut_top(area: &mut Rect, rows: u16) -> Rect {
    let taken = Rect { height: rows.min(area.height), ..*area };
    *area = Rect { y: taken.bottom(), height: area.height - taken.height, ..*area };
    taken
}

pub fn cut_bottom(area: &mut Rect, rows: u16) -> Rect {
    let kept = cut_top(area, area.height.saturating_sub(rows));
    std::mem::replace(area, kept)
}

pub fn cut_left(area: &mut Rect, cols: u16) -> Rect {
    let taken = Rect { width: cols.min(area.width), ..*area };
    *area = Rect { x: taken.right(), width: area.width - taken.width, ..*area };
    taken
}

pub fn cut_right(area: &mut Rect, cols: u16) -> Rect {
    let kept = cut_left(area, area.width.saturating_sub(cols));
    std::mem::replace(area, kept)
}

/// Less a column on each side.
pub fn padded(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

/// In the middle of `area`, and no larger than it.
pub fn centered(area: Rect, width: u16, height: u16) -> Rect {
    let (width, height) = (width.min(area.width), height.min(area.height));
    Rect::new(area.x + (area.width - width) / 2, area.y + (area.height - height) / 2, width, height)
}

/// The first of `length` rows to show in `room`, so that the selected one is near the middle.
pub fn first_row(selected: usize, length: usize, room: usize) -> usize {
    selected.saturating_sub(room / 2).min(length.saturating_sub(room))
}

/// The place of a large dialog: within a margin, or all of a phone's screen.
pub fn large(state: &State, (width, height): (u16, u16)) -> Rect {
    match regions::is_phone(state) {
        true => super::screen(state),
        false => centered(super::screen(state).inner(Margin::new(2, 1)), width, height),
    }
}

impl<'a> Canvas<'a> {
    pub fn new(state: &'a State) -> Self {
        let (look, screen) = (Look::of(state), regions::screen(state));
        Self { state, look, screen, view: View::default(), drawn_dialog: DialogId::default() }
    }

    pub fn fill(&mut self, area: Rect, style: Style) {
        self.view.shapes.push(Shape::Fill(area, style));
    }

    pub fn border(&mut self, area: Rect, block: Block<'static>) {
        self.view.shapes.push(Shape::Border(area, Box::new(block)));
    }

    pub fn hit(&mut self, area: Rect, hit: Hit) {
        self.view.hits.push((area, hit));
    }

    pub fn button(&mut self, area: Rect, command: impl Into<Command>) {
        self.hit(area, Hit::Run(command.into()));
    }

    /// Hands a click there to the dialog that is being drawn.
    pub fn on_click<D: Dialog>(
        &mut self,
        area: Rect,
        act: impl Fn(&mut D, &mut Context) + 'static,
    ) {
        let callback = self.drawn_dialog.callback(move |dialog, (), cx| act(dialog, cx));
        self.button(area, Command::Callback(Rc::new(move |state| callback(state, ()))));
    }

    pub fn window(&mut self, pane: PaneKey, area: Rect) {
        self.view.shapes.push(Shape::Window(self.view.windows.len()));
        self.view.windows.push(Window { pane, area: area.intersection(self.screen) });
    }

    /// Writes in the first row of `area`, cut to fit, and returns the cells that it took.
    pub fn text(&mut self, mut area: Rect, line: impl Into<Line<'static>>) -> Rect {
        self.text_left(&mut area, line)
    }

    /// The same, and takes those columns off the area.
    pub fn text_left(&mut self, area: &mut Rect, line: impl Into<Line<'static>>) -> Rect {
        let line = cut_line(line.into(), area.width);
        let taken = cut_top(&mut cut_left(area, line_columns(&line)), 1);
        self.view.shapes.push(Shape::Text(taken, line));
        taken
    }

    pub fn text_right(&mut self, area: &mut Rect, line: impl Into<Line<'static>>) -> Rect {
        let line = cut_line(line.into(), area.width);
        self.text(cut_right(area, line_columns(&line)), line)
    }

    /// Writes one row, and takes it off the top of the area.
    pub fn row(&mut self, area: &mut Rect, line: impl Into<Line<'static>>) -> Rect {
        let row = cut_top(area, 1);
        self.text(row, line);
        row
    }

    /// Writes `most` rows at most, and takes them off the top of the area.
    pub fn paragraph(&mut self, area: &mut Rect, text: &str, style: Style, most: usize) {
        for row in muster_text::wrap(text, area.width, most) {
            self.row(area, Span::styled(row, style));
        }
    }

    /// A row of a dialog's list, which a click selects.
    pub fn list_row(&mut self, area: Rect, index: usize, is_current: bool) {
        self.hit(area, Hit::Row(index));
        if is_current {
            self.mark_current(area);
        }
    }

    pub fn rule(&mut self, row: Rect) {
        self.text(row, Span::styled("─".repeat(row.width.into()), self.look.line));
    }

    /// A line down the first column of `area`.
    pub fn column(&mut self, area: Rect, symbol: &'static str, style: Style) {
        for row in area.rows() {
            self.text(row, Span::styled(symbol, style));
        }
    }

    /// Marks the current entry of a list, in a way that needs no colour.
    pub fn mark_current(&mut self, area: Rect) {
        self.fill(area, self.look.current);
        self.column(area, "▌", self.look.accent);
    }

    /// As many hints as fit, in order.
    pub fn hints(&mut self, mut row: Rect, hints: Vec<Hint>) {
        for hint in hints {
            if hint.columns() > row.width {
                continue;
            }
            let key = Span::styled(format!(" {}", hint.key), self.look.accent.bold());
            let label = Span::styled(format!(" {} ", hint.label), self.look.soft);
            let taken = self.text_left(&mut row, vec![key, label]);
            hint.command.into_iter().for_each(|command| self.button(taken, command));
        }
    }

    /// A box over what is there, with a title on its top edge. Returns the inside.
    pub fn panel(&mut self, area: Rect, title: &str, edge: Style) -> Rect {
        self.fill(area, self.look.panel);
        self.hit(area, Hit::Inert);
        self.border(area, Block::bordered().border_type(BorderType::Rounded).border_style(edge));
        if !title.is_empty() {
            self.text(padded(area), Span::styled(format!(" {title} "), self.look.text.bold()));
        }
        area.inner(Margin::new(1, 1))
    }

    /// A panel that has the keys: the rest fades, and a click beside it closes it.
    pub fn dialog(&mut self, mut area: Rect, title: &str, hints: Vec<Hint>) -> Rect {
        self.view.shapes.push(Shape::Veil);
        self.hit(self.screen, Hit::Outside);
        let inside = self.panel(area, title, self.look.accent);
        self.hints(padded(cut_bottom(&mut area, 1)), hints);
        inside
    }

    /// A text field with the cursor in it, scrolled so that the cursor shows.
    pub fn field(&mut self, mut row: Rect, prompt: &str, field: &Field, placeholder: &str) {
        self.text_left(&mut row, Span::styled(prompt.to_owned(), self.look.accent.bold()));
        let (before, after) = field.halves();
        let before = end(before, row.width.saturating_sub(if after.is_empty() { 1 } else { 2 }));
        self.text_left(&mut row, Span::styled(before.to_owned(), self.look.text));
        self.view.caret = Some(Position { x: row.x, y: row.y });
        match field.text() {
            "" => self.text(row, Span::styled(placeholder.to_owned(), self.look.faint)),
            _ => self.text(row, Span::styled(after.to_owned(), self.look.text)),
        };
    }

    /// Notes that the view goes out of date. Whole seconds let many ages share one wake-up.
    pub fn changes_at(&mut self, time: Millis) {
        let time = time.next_multiple_of(1000);
        self.view.changes_at = Some(self.view.changes_at.map_or(time, |other| other.min(time)));
    }

    /// How long ago something was, such as `4m`. The view is redrawn as that changes.
    pub fn age(&mut self, since: Millis) -> String {
        let (text, lasts) = age(self.state.now.saturating_sub(since));
        self.changes_at(self.state.now + lasts);
        text
    }

    /// Like [`Self::age`], but nothing for the first hour, so that a resting session stays asleep.
    pub fn age_at_rest(&mut self, since: Millis) -> Option<String> {
        let shown_from = since.saturating_add(HOUR);
        if self.state.now < shown_from {
            self.changes_at(shown_from);
            return None;
        }
        Some(self.age(since))
    }
}
