//! What the ledger stores. These shapes are the stored format and the JSON API's results.

use std::{collections::BTreeMap, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::*;

/// Paths, each with a fingerprint of its contents.
pub type Fingerprints = BTreeMap<String, String>;

records! {
    struct Goal {
        goal_id: GoalId,
        title: String,
        status: GoalStatus,
        /// Why it is blocked or cancelled.
        reason: Option<String>,
        /// The pane whose plan this is.
        owner: Option<String>,
        worktree: String,
        base: Option<Baseline>,
        /// The packet that closed it.
        packet: Option<EvidenceId>,
        started_unix_ms: i64,
    }

    /// The working files at some moment, to measure later changes from.
    struct Baseline {
        tree: String,
        /// The tree of the commit that was checked out.
        committed_tree: String,
        /// Protected files that git ignores, and that the tree therefore lacks.
        ignored_protected: Fingerprints,
    }

    struct Task {
        task_id: TaskId,
        goal_id: GoalId,
        title: String,
        status: TaskStatus,
        reason: Option<String>,
        /// The tasks that must be settled first.
        after: Vec<TaskId>,
        evidence: Vec<EvidenceId>,
        /// Its key in the agent's own to-do list, if it came from there.
        todo_key: Option<String>,
    }

    struct Criterion { criterion_id: CriterionId, goal_id: GoalId, text: String, proof: Proof }

    struct Evidence {
        evidence_id: EvidenceId,
        goal_id: Option<GoalId>,
        /// Where it was gathered. Absent for the main checkout.
        worktree?: Option<String>,
        kind: EvidenceKind,
        summary: String,
        sha256: String,
        bytes: u64,
        /// Where the ledger's copy is. Never stored, so that a repository can move.
        path?: Option<PathBuf>,
        /// The file that it was copied from.
        source: Option<String>,
        /// The command that muster ran to produce it.
        command: Option<String>,
        /// Absent for a file, and for a command that was killed.
        exit_code: Option<i32>,
        /// Why it no longer counts.
        retracted: Option<String>,
        /// Its copy has been deleted, since nothing open needed it.
        pruned?: bool,
        added_unix_ms: i64,
    }

    struct Decision {
        decision_id: DecisionId,
        /// Absent when it concerns all the work in its worktree.
        goal_id: Option<GoalId>,
        /// Where it was asked. Absent when it concerns the whole project.
        worktree?: Option<String>,
        text: String,
        subject: Subject,
        status: DecisionStatus,
        note: Option<String>,
        answered_at: Option<Presence>,
        opened_unix_ms: i64,
    }

    #[serde(deny_unknown_fields)]
    struct Check {
        name: String,
        command: String,
        #[serde(default = "Check::default_timeout")]
        timeout_seconds: u32,
    }

    /// A definition that muster may run.
    struct Pin {
        pin_id: PinId,
        worktree: String,
        definition: Definition,
        /// Absent for the first pin, which `init` or `verify` makes.
        answered_at: Option<Presence>,
        /// The commit that was checked out.
        commit?: Option<String>,
    }

    /// Where a worktree's branch stood at some moment.
    struct Position {
        branch: String,
        /// Absent before the first commit.
        commit: Option<String>,
        /// The newest commits of upstream branches that it included.
        upstream: Vec<String>,
    }

    /// The index entry of a stored packet.
    struct Run {
        run_id: RunId,
        goal_id: Option<GoalId>,
        worktree: String,
        tree: String,
        outcome: Outcome,
        packet: EvidenceId,
        ended_unix_ms: i64,
    }
}

words! {
    enum TaskStatus {
        Todo,
        InProgress,
        Blocked,
        /// Ticked off in the agent's own to-do list; the next passing checks become its evidence.
        Claimed,
        Done,
        Skipped,
    }

    enum EvidenceKind {
        /// Attached by someone: muster knows its bytes, not that its summary is true.
        File,
        Command,
        Check,
        Packet,
    }

    enum DecisionStatus {
        Open,
        Approved,
        Rejected,
        /// What it asked about is gone.
        Withdrawn,
    }

    /// Where a person was seen to answer. Whoever passes one in has checked for that person.
    enum Presence { Terminal, Client }

    enum Outcome {
        CompletedVerified = "COMPLETED_VERIFIED",
        CompletedWithRisk = "COMPLETED_WITH_RISK",
        NoChanges = "NO_CHANGES",
        IncompleteValidation = "INCOMPLETE_VALIDATION",
        IncompleteHumanDecisionRequired = "INCOMPLETE_HUMAN_DECISION_REQUIRED",
        IncompleteBudgetExhausted = "INCOMPLETE_BUDGET_EXHAUSTED",
    }

    enum GoalStatus { Open, Blocked, Closed, Cancelled }
}

impl Goal {
    pub fn is_unfinished(&self) -> bool {
        matches!(self.status, GoalStatus::Open | GoalStatus::Blocked)
    }
}

impl TaskStatus {
    /// Whether nobody has to work on it any more.
    pub fn is_settled(self) -> bool {
        matches!(self, Self::Claimed | Self::Done | Self::Skipped)
    }
}

/// What meets an acceptance criterion.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "by", rename_all = "snake_case")]
pub enum Proof {
    Check { name: String },
    Evidence { evidence_id: Option<EvidenceId> },
    Human,
}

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

impl Check {
    pub fn default_timeout() -> u32 {
        600
    }
}

impl Outcome {
    pub fn is_completed(self) -> bool {
        matches!(self, Self::CompletedVerified | Self::CompletedWithRisk)
    }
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
