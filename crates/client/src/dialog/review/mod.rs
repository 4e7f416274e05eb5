//! The review: an agent's changes on the whole screen, with notes on their lines.
//!
//! `document` holds what has come from the server, and `fetch` asks for what the screen lacks.
//! `frame` divides the screen, `rows` paints the page, and `keys` acts.

mod colors;
mod document;
mod fetch;
mod frame;
mod keys;
mod rows;
mod turns;

use muster_protocol::api::{DiffRow, Since, Spot, Trees};
use muster_session::Status;

use self::document::{Document, Place};
use self::frame::Areas;
use self::rows::Painter;
use super::{Context, Dialog};
use crate::state::{PaneKey, State};
use crate::view::canvas::Canvas;
use crate::widget::{Field, Key};

/// Rows that stay in view beyond the cursor.
const MARGIN: isize = 2;
/// From this width of the page on, the two sides face each other.
const SIDE_BY_SIDE: u16 = 140;

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Since(Since),
    Turn(u32),
}

impl Default for Scope {
    fn default() -> Self {
        Self::Since(Since::Base)
    }
}

/// What has the keys.
#[derive(Default)]
enum Mode {
    #[default]
    Reading,
    Writing(Draft),
    Searching(Field),
    /// The agent's pane.
    Talking,
    /// The popup that the editor runs in, once that has shown.
    Editing(Option<PaneKey>),
}

/// A note that is being written. It stays until the server has it.
struct Draft {
    field: Field,
    on: Noted,
    is_saving: bool,
}

enum Noted {
    Lines {
        trees: Trees,
        path: String,
        first: Spot,
        last: u32,
    },
    /// An earlier note, to reword.
    Note(u32),
}

/// A line that the cursor goes to once it has come.
struct Goal {
    path: String,
    spot: Spot,
}

#[derive(Default)]
pub struct Review {
    pane: PaneKey,
    scope: Scope,
    /// `None` until the server has answered; its refusal is shown in place.
    loaded: Option<Result<(), String>>,
    document: Document,
    requests: fetch::Requests,
    mode: Mode,
    cursor: Place,
    /// Of two lines that face each other, the cursor is on the old one.
    on_old_side: bool,
    /// The other end of a range.
    anchor: Option<Place>,
    goal: Option<Goal>,
    /// The last key asked for the end, which moves on as the last file comes in.
    keeps_to_end: bool,
    top: Place,
    /// The rows on screen, from `top` on.
    visible: Vec<Place>,
    query: String,
    /// The person's choice, over that by width.
    side_by_side: Option<bool>,
    hides_log: bool,
}

impl Review {
    pub fn of(pane: PaneKey) -> Self {
        Self { pane, ..Self::default() }
    }

    fn change_scope(&mut self, scope: Scope) {
        let (side_by_side, hides_log) = (self.side_by_side, self.hides_log);
        let requests = self.requests.anew();
        *self = Self { scope, requests, side_by_side, hides_log, ..Self::of(self.pane) };
    }

    fn target(&self, state: &State) -> String {
        state.pane_id(self.pane).unwrap_or_default()
    }

    fn agent_is_busy(&self, state: &State) -> bool {
        let status = state.facts(self.pane).map(|facts| facts.status());
        matches!(status, Some(Status::Working | Status::Blocked))
    }

    /// The line at a place, on the cursor's side if it has one there.
    fn spot_at(&self, place: Place) -> Option<Spot> {
        match self.document.row_at(place)? {
            DiffRow::Change { old: Some(old), .. } if self.on_old_side => {
                Some(Spot { line: old.number, old: true })
            }
            row => row.spot(),
        }
    }

    fn is_selected(&self, place: Place) -> bool {
        self.anchor.is_some_and(|it| (it.min(self.cursor)..=it.max(self.cursor)).contains(&place))
    }

    fn move_to(&mut self, place: Place) {
        (self.cursor, self.goal, self.keeps_to_end) = (place, None, false);
        self.anchor.take_if(|anchor| anchor.part != place.part);
    }

    /// Scrolls as little as keeps the cursor in view, and lists the rows on screen.
    fn scroll(&mut self, state: &State) {
        let page = Areas::of(self, state).page;
        self.document.side_by_side = self.side_by_side.unwrap_or(page.width >= SIDE_BY_SIDE);
        self.cursor = self.document.nearest(self.cursor);
        let (document, painter) = (&self.document, Painter::new(self, state, page.width));
        let fitting = |from, backward| {
            let mut room = isize::try_from(page.height).unwrap_or(0);
            let has_room = |place: &Place| {
                let had_room = room > 0;
                room -= painter.paint(*place).len() as isize;
                if backward { room >= 0 } else { had_room }
            };
            Vec::from_iter(document.walk(from, backward).take_while(has_room))
        };
        let top_for = |last| fitting(last, true).pop().unwrap_or(last);
        let lowest = document.stepped(self.cursor, -MARGIN);
        let highest = top_for(document.stepped(self.cursor, MARGIN)).min(self.cursor);
        let top = document.nearest(self.top).min(lowest).max(highest);
        (self.top, self.visible) = (top, fitting(top, false));
    }
}

impl Dialog for Review {
    fn draw(&self, canvas: &mut Canvas) {
        frame::draw(self, canvas);
    }

    fn key(&mut self, key: Key, cx: &mut Context) {
        self.press(key, cx);
        // The next key may come before the next view.
        self.cursor = self.document.nearest(self.cursor);
    }

    fn paste(&mut self, text: &str) {
        if let Mode::Writing(Draft { field, .. }) | Mode::Searching(field) = &mut self.mode {
            field.insert(text);
        }
    }

    fn wheel(&mut self, rows: isize, _: &mut Context) {
        if matches!(self.mode, Mode::Reading) {
            self.turn_page(rows);
        }
    }

    /// Each row on screen has two numbers: one for its old side, and one for its new.
    fn click_row(&mut self, row: usize, cx: &mut Context) {
        let Some(&place) = self.visible.get(row / 2) else { return };
        if matches!(self.mode, Mode::Writing(_)) {
            return;
        }
        let is_line = matches!(
            self.document.row_at(place),
            Some(DiffRow::Same { .. } | DiffRow::Change { .. })
        );
        let is_second = (self.cursor, self.on_old_side) == (place, row.is_multiple_of(2));
        (self.mode, self.anchor, self.on_old_side) = (Mode::Reading, None, row.is_multiple_of(2));
        self.move_to(place);
        if is_second || !is_line {
            self.key(Key::ENTER, cx);
        }
    }

    fn drag_over(&mut self, row: usize) {
        let place = self.visible.get(row / 2).copied();
        let place = place.filter(|it| it.part == self.cursor.part && *it != self.cursor);
        if let (Some(place), Mode::Reading) = (place, &self.mode) {
            self.anchor.get_or_insert(self.cursor);
            self.cursor = place;
        }
    }

    fn follow(&mut self, cx: &mut Context) {
        if cx.state.pane_id(self.pane).is_none() {
            return cx.close();
        }
        let popup = cx.state.server(self.pane.server).popup;
        match (&mut self.mode, popup) {
            (Mode::Editing(editor), Some(it)) => *editor = Some(self.pane.server.key(it.terminal)),
            (Mode::Editing(Some(_)), None) => {
                self.mode = Mode::Reading;
                self.requests.reload();
            }
            _ => {}
        }
        if self.keeps_to_end && self.goal.is_none() {
            self.cursor = self.document.stepped(self.cursor, isize::MAX);
        }
        self.approach_goal();
        self.scroll(cx.state);
        self.fetch(cx);
    }

    fn holds_writing(&self) -> bool {
        matches!(self.mode, Mode::Writing(_) | Mode::Editing(Some(_)))
    }

    fn typed_pane(&self) -> Option<PaneKey> {
        match self.mode {
            Mode::Talking => Some(self.pane),
            Mode::Editing(editor) => editor,
            _ => None,
        }
    }

    fn passes_escape(&self) -> bool {
        matches!(self.mode, Mode::Editing(_))
    }
}
