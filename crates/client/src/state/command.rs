//! What a click, a menu entry or a line of a picker does.

use std::rc::Rc;

use muster_config::{Action, Target};
use serde_json::Value;

use super::{Call, PaneKey, ServerId, State};
use crate::dialog::Source;
use crate::widget::Key;

#[derive(Clone)]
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
    Call(Call),
    Pick(Source),
    /// Presses a key of the top dialog, so that a click on its hint does the same.
    Press(Key),
    /// What a dialog has asked to be done on a click.
    Callback(Rc<dyn Fn(&mut State)>),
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

impl From<Call> for Command {
    fn from(call: Call) -> Self {
        Self::Call(call)
    }
}
