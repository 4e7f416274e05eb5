//! The context menus.

use muster_config::Action;
use muster_session::RightClick;
use ratatui::layout::Position;
use serde_json::json;

use super::{Call, Command, PaneKey, State};

#[derive(Debug)]
pub struct Menu {
    pub at: Position,
    pub entries: Vec<(&'static str, Command)>,
    pub selected: usize,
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
        let origin = server.workspace_of(key.pane).and_then(|workspace| workspace.origin.as_ref());
        if subject == Subject::Workspace && origin.is_some_and(|origin| origin.is_linked_worktree) {
            entries.push(("Remove worktree", Command::On(key, Action::RemoveWorktree)));
        }
        if let (Subject::Pane, Some(pane)) = (subject, server.session.pane(key.pane)) {
            let (label, target) = match pane.right_click {
                RightClick::Menu => ("Right clicks to the program", "pane"),
                RightClick::Pane => ("Right clicks to this menu", "herdr"),
            };
            let params = json!({"pane_id": pane.id.to_string(), "right_click": target});
            let call = Call::new(key.server, "pane.input.set", params);
            entries.insert(entries.len() - 1, (label, call.into()));
        }
        Self { at, entries, selected: 0 }
    }
}
