//! What is said of an agent's state: by the agent itself through OSC 7501, and by a hook.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde::{Deserialize, Serialize};

use crate::State;
use crate::tracker::Reason;

/// Records with an id that one agent may keep open.
const MAX_SIDE_RECORDS: usize = 16;
const MAX_MESSAGE_BYTES: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Report {
    pub state: State,
    /// For an idle state, how the turn ended; `None` if it was interrupted or there was none.
    pub reason: Option<Reason>,
    pub message: Option<String>,
}

impl Report {
    pub fn new(state: State, reason: Option<Reason>, mut message: Option<String>) -> Self {
        if let Some(text) = &mut message {
            text.truncate(text.floor_char_boundary(MAX_MESSAGE_BYTES));
        }
        Self { state, reason, message }
    }
}

/// The reports that still stand. Unlike the screen, they can't be read again, so they are saved.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StandingReports {
    pub(crate) hook: Option<Report>,
    main: Option<Report>,
    /// Start-up dialogs and the like. Background work has ids too, but needs nobody.
    blocked: Vec<(String, Report)>,
}

impl StandingReports {
    /// Takes in what follows `7501;`. Returns the report if it is about the agent as a whole.
    pub(crate) fn apply(&mut self, payload: &str) -> Option<&Report> {
        let field =
            |name| payload.split(':').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        let (state, reason) = match field("state")? {
            "idle" => (State::Idle, None),
            "done" => (State::Idle, Some(Reason::Finished)),
            "error" => (State::Idle, Some(Reason::Error)),
            "working" => (State::Working, None),
            "blocked" if field("id").is_some_and(|id| id.starts_with("startup")) => {
                (State::Blocked, Some(Reason::Startup))
            }
            "blocked" if field("kind") == Some("question") => {
                (State::Blocked, Some(Reason::Question))
            }
            "blocked" => (State::Blocked, Some(Reason::Permission)),
            "clear" => (State::Unknown, None),
            _ => return None,
        };
        let decode = |text: &str| STANDARD_NO_PAD.decode(text.trim_end_matches('=')).ok();
        let message =
            field("msg").and_then(decode).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let report = Report::new(state, reason, message);
        if let Some(id) = field("id") {
            self.blocked.retain(|(other, _)| other != id);
            if state == State::Blocked && self.blocked.len() < MAX_SIDE_RECORDS {
                self.blocked.push((id.to_owned(), report));
            }
            return None;
        }
        if state == State::Unknown {
            (self.main, self.blocked) = (None, Vec::new());
            return None;
        }
        Some(self.main.insert(report))
    }

    pub(crate) fn own(&self) -> Option<&Report> {
        self.blocked.last().map(|(_, report)| report).or(self.main.as_ref())
    }
}
