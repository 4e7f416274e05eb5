//! What a client knows about panes and workspaces beyond the session's structure.

use std::collections::BTreeMap;

use muster_session::{Attention, Status, TerminalId, Work};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use crate::api::Question;
use crate::api::{Assignment, Attempt, Concern, Landing, Pause, Usage};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PaneFacts {
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkout: Option<Checkout>,
    /// The terminal's title less its spinner, so that a working agent costs no traffic.
    pub terminal_title: Option<String>,
    pub agent: Option<AgentFacts>,
    pub attention: Option<Attention>,
    pub work: Option<Work>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub landing: Option<Landing>,
    /// `muster new`'s text, or else the last prompt that asked for work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<Attempt>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concern: Option<Concern>,
    /// What its agent does in this turn, such as `retrying` or `editing app.py`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activity: Option<Activity>,
    /// The tasks that have no pane yet. Their repository's first pane carries them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub backlog: Vec<Assignment>,
    /// Changes whenever `work.inspect` may answer differently.
    pub work_revision: u64,
    /// Open decisions of the pane's project.
    pub decisions: Vec<Decision>,
    /// From `pane.report_metadata`, like the three below.
    pub title: Option<String>,
    pub display_agent: Option<String>,
    pub state_labels: BTreeMap<String, String>,
    pub tokens: BTreeMap<String, String>,
}

impl PaneFacts {
    pub fn status(&self) -> Status {
        self.agent.as_ref().map_or(Status::Unknown, |agent| agent.status)
    }

    /// Work that is on its way to the main line needs no review.
    pub fn awaits_review(&self) -> bool {
        self.landing.is_none() && self.work.as_ref().is_some_and(Work::awaits_review)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentFacts {
    /// The manifest's id, or the label that was reported.
    pub kind: String,
    pub name: Option<String>,
    pub status: Status,
    pub since_unix_ms: u64,
    pub state_change_seq: u64,
    pub question: Option<Question>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_by: Option<TerminalId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pause: Option<Pause>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub asleep: bool,
}

/// The git checkout that a pane is in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkout {
    /// The git folder that the repository's worktrees share.
    pub key: String,
    pub repository: String,
    pub branch: Option<String>,
    pub is_linked: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Retrying,
    Editing(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    pub id: String,
    pub text: String,
    pub since_unix_ms: u64,
    /// If it asks to accept changed tests: the start of their diff.
    #[serde(default)]
    pub test_hunks: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkspaceFacts {
    pub branch: Option<String>,
    /// Commits ahead of and behind the upstream.
    pub ahead_behind: Option<(u32, u32)>,
    pub tokens: BTreeMap<String, String>,
}
