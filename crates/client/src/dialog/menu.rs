//! The context menus.

use muster_config::Action;
use muster_protocol::api::{self, PaneInputSet, op};
use muster_session::RightClick;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;

use super::{Context, Dialog};
use crate::state::{Call, Command, PaneKey, State};
use crate::view::Hit;
use crate::view::canvas::{Canvas, first_row, padded};
use crate::view::text::columns;
use crate::widget::{Key, stepped};

pub struct Menu {
    at: Position,
    pub entries: Vec<(&'static str, Command)>,
    selected: usize,
}

/// What was clicked, which a pane within it stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    Pane,
    Tab,
    Workspace,
}

const PANE: &[(&str, Action)] = &[
    ("Split right", Action::SplitVertical),
    ("Split down", Action::SplitHorizontal),
    ("Zoom", Action::Zoom),
    ("Paste", Action::PasteBuffer),
    ("Search", Action::SearchScrollback),
    ("Review", Action::Review),
    ("Inspect", Action::Inspector),
    ("Rename", Action::RenamePane),
    ("Move to…", Action::MovePane),
    ("Reset terminal", Action::ResetPane),
    ("Close pane", Action::ClosePane),
];
const TAB: &[(&str, Action)] = &[
    ("New tab", Action::NewTab),
    ("Rename", Action::RenameTab),
    ("Move left", Action::MoveTabPrevious),
    ("Move right", Action::MoveTabNext),
    ("Close tab", Action::CloseTab),
];
const WORKSPACE: &[(&str, Action)] = &[
    ("New workspace", Action::NewWorkspace),
    ("New worktree", Action::NewWorktree),
    ("Open worktree", Action::OpenWorktree),
    ("Rename", Action::RenameWorkspace),
    ("Close workspace", Action::CloseWorkspace),
];

impl Menu {
    pub fn new(state: &State, subject: Subject, key: PaneKey, at: Position) -> Self {
        let server = state.server(key.server);
        let actions = match subject {
            Subject::Pane => PANE,
            Subject::Tab => TAB,
            Subject::Workspace => WORKSPACE,
        };
        let mut entries: Vec<_> =
            actions.iter().map(|(label, action)| (*label, Command::On(key, *action))).collect();
        if subject != Subject::Tab && server.is_in_linked_worktree(key.pane) {
            entries.insert(entries.len() - 1, ("Land", Command::On(key, Action::Land)));
            let remove = ("Remove worktree", Command::On(key, Action::RemoveWorktree));
            entries.extend((subject == Subject::Workspace).then_some(remove));
        }
        if let (Subject::Pane, Some(pane)) = (subject, server.session.pane(key.pane)) {
            let (label, right_click) = match pane.right_click {
                RightClick::Menu => ("Right clicks to the program", api::RightClick::Pane),
                RightClick::Pane => ("Right clicks to this menu", api::RightClick::Herdr),
            };
            let params = PaneInputSet { pane_id: pane.id.to_string(), right_click };
            let call = Call::new(key.server, op::PaneInputSet(params));
            entries.insert(entries.len() - 1, (label, call.into()));
        }
        Self { at, entries, selected: 0 }
    }
}

impl Dialog for Menu {
    fn draw(&self, canvas: &mut Canvas) {
        let width = self.entries.iter().map(|entry| columns(entry.0)).max().unwrap_or(0) + 5;
        let place = Rect::new(self.at.x, self.at.y, width, self.entries.len() as u16 + 2)
            .clamp(canvas.screen);
        canvas.hit(canvas.screen, Hit::Outside);
        let inside = canvas.panel(place, "", canvas.look.accent);
        let first = first_row(self.selected, self.entries.len(), inside.height.into());
        for ((index, (label, _)), row) in
            self.entries.iter().enumerate().skip(first).zip(inside.rows())
        {
            if index == self.selected {
                canvas.mark_current(row);
            }
            canvas.text(padded(row), Span::styled(*label, canvas.look.text));
            canvas.hit(row, Hit::Row(index));
        }
    }

    fn key(&mut self, key: Key, cx: &mut Context) {
        self.selected = stepped(self.selected, key.vi_step().unwrap_or(0), self.entries.len());
        if key == Key::ENTER {
            cx.run(self.entries[self.selected].1.clone());
        }
        if matches!(key, Key::ENTER | Key::Char('q')) || key.cancels() {
            cx.close();
        }
    }

    fn click_row(&mut self, row: usize, cx: &mut Context) {
        self.selected = row;
        self.key(Key::ENTER, cx);
    }

    fn hover(&mut self, row: usize) {
        self.selected = row;
    }

    fn wants_hover(&self) -> bool {
        true
    }
}
