//! What a click, a menu entry or a line of a picker does.

use muster_config::{Action, Target};
use serde_json::Value;

use super::{PageKind, PaneKey, ServerId, Source};
use crate::widget::Key;

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// What a bound key does.
    Bound(Target),
    /// The same for a pane, or its tab or workspace, which need not be the focused one.
    On(PaneKey, Action),
    Go(PaneKey),
    /// Looks at a machine, even if it has no pane.
    Visit(ServerId),
    /// Connects to it with the terminal lent to ssh's questions.
    LogIn(ServerId),
    Call(Box<Call>),
    Pick(Source),
    /// Presses a key of the open dialog, so that a click on its hint does the same.
    Press(Key),
    /// Writes one key of config.toml.
    Set(&'static str, Value),
    Copy(String),
    OpenLink(String),
    DismissHint,
    ShowProblems,
}

impl From<Action> for Command {
    fn from(action: Action) -> Self {
        Self::Bound(Target::Action(action))
    }
}

/// A request to a server's JSON API: the one way in which the interface changes a session.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub server: ServerId,
    pub method: &'static str,
    pub params: Value,
    pub after: After,
}

/// What to do with a reply. An error is always shown.
#[derive(Clone, Debug, PartialEq)]
pub enum After {
    Nothing,
    /// The focus may move, so input waits for the reply.
    Refocus,
    Announce(String),
    /// The text of a reply from the inbox, which must not be lost.
    Replied(String),
    /// Opens the link, unless a plugin did.
    OpenLink(String),
    PickWorktree(ServerId),
    /// Says in the open dialog where a new worktree starts.
    ShowBase,
    Inspect(PaneKey),
    /// Shows the text in the pane's inspector, under this title.
    ShowPage(PaneKey, PageKind, String),
    /// Offers to repeat a refused removal with `force`.
    OfferForce(Box<Call>),
}

impl Call {
    pub fn new(server: ServerId, method: &'static str, params: Value) -> Self {
        Self { server, method, params, after: After::Nothing }
    }

    pub fn then(self, after: After) -> Self {
        Self { after, ..self }
    }
}

impl From<Call> for Command {
    fn from(call: Call) -> Self {
        Self::Call(Box::new(call))
    }
}
