//! What the ledger stores. These shapes are the stored format and the JSON API's results.

use std::{collections::BTreeMap, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::*;

/// Paths, each with a fingerprint of its contents.
pub type Fingerprints = BTreeMap<String, String>;

words!(GoalStatus {
    Open = "open",
    Blocked = "blocked",
    Closed = "closed",
    Cancelled = "cancelled",
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Goal {
    pub goal_id: GoalId,
    pub title: String,
    pub status: GoalStatus,
    /// Why it is blocked or cancelled.
    pub reason: Option<String>,
    /// The pane whose plan this is.
    pub owner: Option<String>,
    pub worktree: String,
    pub base: Option<Baseline>,
    /// The packet that closed it.
    pub packet: Option<EvidenceId>,
    pub started_unix_ms: i64,
}

impl Goal {
    pub fn is_unfinished(&self) -> bool {
        matches!(self.status, GoalStatus::Open | GoalStatus::Blocked)
    }
}

/// The working files at some moment, to measure later changes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Baseline {
    pub tree: String,
    /// The tree of the commit that was checked out.
    pub committed_tree: String,
    /// Protected files that git ignores, and that the tree therefore lacks.
    pub ignored_protected: Fingerprints,
}

words!(TaskStatus {
    Todo = "todo",
    InProgress = "in_progress",
    Blocked = "blocked",
    /// Ticked off in the agent's own to-do list; the next passing checks become its evidence.
    Claimed = "claimed",
    Done = "done",
    Skipped = "skipped",
});

impl TaskStatus {
    /// Whether nobody has to work on it any more.
    pub fn is_settled(self) -> bool {
        matches!(self, Self::Claimed | Self::Done | Self::Skipped)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Task {
    pub task_id: TaskId,
    pub goal_id: GoalId,
    pub title: String,
    pub status: TaskStatus,
    pub reason: Option<String>,
    /// The tasks that must be settled first.
    pub after: Vec<TaskId>,
    pub evidence: Vec<EvidenceId>,
    /// Its key in the agent's own to-do list, if it came from there.
    pub todo_key: Option<String>,
}

/// What meets an acceptance criterion.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "by", rename_all = "snake_case")]
pub enum Proof {
    Check { name: String },
    Evidence { evidence_id: Option<EvidenceId> },
    Human,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Criterion {
    pub criterion_id: CriterionId,
    pub goal_id: GoalId,
    pub text: String,
    pub proof: Proof,
}

words!(EvidenceKind {
    /// Attached by someone: muster knows its bytes, not that its summary is true.
    File = "file",
    Command = "command",
    Check = "check",
    Packet = "packet",
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    pub evidence_id: EvidenceId,
    pub goal_id: Option<GoalId>,
    /// Where it was gathered. Absent for the main checkout.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worktree: Option<String>,
    pub kind: EvidenceKind,
    pub summary: String,
    pub sha256: String,
    pub bytes: u64,
    /// Where the ledger's copy is. Never stored, so that a repository can move.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<PathBuf>,
    /// The file that it was copied from.
    pub source: Option<String>,
    /// The command that muster ran to produce it.
    pub command: Option<String>,
    /// Absent for a file, and for a command that was killed.
    pub exit_code: Option<i32>,
    /// Why it no longer counts.
    pub retracted: Option<String>,
    /// Its copy has been deleted, since nothing open needed it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pruned: bool,
    pub added_unix_ms: i64,
}

words!(DecisionStatus {
    Open = "open",
    Approved = "approved",
    Rejected = "rejected",
    /// What it asked about is gone.
    Withdrawn = "withdrawn",
});

/// What a decision is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Subject {
    Question,
    /// An answer holds for exactly these contents.
    Protected {
        worktree: String,
        paths: Fingerprints,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        position: Option<Position>,
    },
    Criterion {
        criterion_id: CriterionId,
    },
    /// An answer holds for exactly the contents of the change's paths.
    Tests {
        worktree: String,
        change: TestsChanged,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    pub decision_id: DecisionId,
    /// Absent when it concerns all the work in its worktree.
    pub goal_id: Option<GoalId>,
    /// Where it was asked. Absent when it concerns the whole project.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worktree: Option<String>,
    pub text: String,
    pub subject: Subject,
    pub status: DecisionStatus,
    pub note: Option<String>,
    pub answered_at: Option<Presence>,
    pub opened_unix_ms: i64,
}

words!(
    /// Where a person was seen to answer. Whoever passes one in has checked for that person.
    Presence {
        Terminal = "terminal",
        Client = "client",
    }
);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    pub name: String,
    pub command: String,
    #[serde(default = "Check::default_timeout")]
    pub timeout_seconds: u32,
}

impl Check {
    pub fn default_timeout() -> u32 {
        600
    }
}

/// A definition that muster may run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pin {
    pub pin_id: PinId,
    pub worktree: String,
    pub definition: Definition,
    /// Absent for the first pin, which `init` or `verify` makes.
    pub answered_at: Option<Presence>,
    /// The commit that was checked out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

/// Where a worktree's branch stood at some moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Position {
    pub branch: String,
    /// Absent before the first commit.
    pub commit: Option<String>,
    /// The newest commits of upstream branches that it included.
    pub upstream: Vec<String>,
}

words!(Outcome {
    CompletedVerified = "COMPLETED_VERIFIED",
    CompletedWithRisk = "COMPLETED_WITH_RISK",
    NoChanges = "NO_CHANGES",
    IncompleteValidation = "INCOMPLETE_VALIDATION",
    IncompleteHumanDecisionRequired = "INCOMPLETE_HUMAN_DECISION_REQUIRED",
    IncompleteBudgetExhausted = "INCOMPLETE_BUDGET_EXHAUSTED",
});

impl Outcome {
    pub fn is_completed(self) -> bool {
        matches!(self, Self::CompletedVerified | Self::CompletedWithRisk)
    }
}

/// The index entry of a stored packet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub run_id: RunId,
    pub goal_id: Option<GoalId>,
    pub worktree: String,
    pub tree: String,
    pub outcome: Outcome,
    pub packet: EvidenceId,
    pub ended_unix_ms: i64,
}

impl Task {
    /// Whether it is waiting to be started, with nothing in its way.
    pub fn is_ready(&self, all: &[Task]) -> bool {
        self.status == TaskStatus::Todo && self.waits_for(all).is_none()
    }

    pub fn waits_for<'a>(&self, all: &'a [Task]) -> Option<&'a Task> {
        all.iter().find(|task| self.after.contains(&task.task_id) && !task.status.is_settled())
    }
}
