//! What a client knows about panes and workspaces beyond the session's structure.

use std::collections::BTreeMap;

use muster_session::{Attention, Status, TerminalId, Work};
use serde::{Deserialize, Serialize};

pub use crate::api::Question;
use crate::api::{Assignment, Attempt, Concern, Landing, Pause, Usage};

records! {
    #[derive(Default)]
    #[serde(default)]
    struct PaneFacts {
        cwd: Option<String>,
        checkout?: Option<Checkout>,
        /// The terminal's title less its spinner, so that a working agent costs no traffic.
        terminal_title: Option<String>,
        agent: Option<AgentFacts>,
        attention: Option<Attention>,
        work: Option<Work>,
        landing?: Option<Landing>,
        /// `muster new`'s text, or else the last prompt that asked for work.
        task?: Option<String>,
        attempt?: Option<Attempt>,
        usage?: Option<Usage>,
        concern?: Option<Concern>,
        /// What its agent does in this turn, such as `retrying` or `editing app.py`.
        activity?: Option<Activity>,
        /// The tasks that have no pane yet. Their repository's first pane carries them.
        backlog?: Vec<Assignment>,
        /// Changes whenever `work.inspect` may answer differently.
        work_revision: u64,
        /// Open decisions of the pane's project.
        decisions: Vec<Decision>,
        /// From `pane.report_metadata`, like the three below.
        title: Option<String>,
        display_agent: Option<String>,
        state_labels: BTreeMap<String, String>,
        tokens: BTreeMap<String, String>,
    }

    #[derive(Default)]
    #[serde(default)]
    struct AgentFacts {
        /// The manifest's id, or the label that was reported.
        kind: String,
        name: Option<String>,
        status: Status,
        since_unix_ms: u64,
        state_change_seq: u64,
        question: Option<Question>,
        started_by?: Option<TerminalId>,
        pause?: Option<Pause>,
        asleep?: bool,
    }

    /// The git checkout that a pane is in.
    #[derive(Default)]
    #[serde(default)]
    struct Checkout {
        /// The git folder that the repository's worktrees share.
        key: String,
        repository: String,
        branch: Option<String>,
        is_linked: bool,
    }

    struct Decision {
        id: String,
        text: String,
        since_unix_ms: u64,
        /// If it asks to accept changed tests: the start of their diff.
        #[serde(default)]
        test_hunks: Option<String>,
    }

    #[derive(Default)]
    #[serde(default)]
    struct WorkspaceFacts {
        branch: Option<String>,
        /// Commits ahead of and behind the upstream.
        ahead_behind: Option<(u32, u32)>,
        tokens: BTreeMap<String, String>,
    }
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Retrying,
    Editing(String),
}
