//! What a pane reports: its agent's state, why it needs a human, and how its work stands.

use muster_verdict::Ruling;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Ordered by urgency, so a roll-up is a `max`.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Unknown,
    Idle,
    Working,
    /// Idle, and not seen since.
    Done,
    Blocked,
}

impl Status {
    pub const ALL: [Self; 5] =
        [Self::Idle, Self::Working, Self::Blocked, Self::Done, Self::Unknown];

    pub fn word(self) -> &'static str {
        match self {
            Self::Unknown => "unknown",
            Self::Idle => "idle",
            Self::Working => "working",
            Self::Done => "done",
            Self::Blocked => "blocked",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AttentionReason {
    Permission,
    Question,
    Startup,
    Error,
    Crashed,
    Finished,
}

impl AttentionReason {
    pub fn word(self) -> &'static str {
        match self {
            Self::Permission => "permission",
            Self::Question => "question",
            Self::Startup => "startup",
            Self::Error => "error",
            Self::Crashed => "crashed",
            Self::Finished => "finished",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Attention {
    pub reason: AttentionReason,
    /// The question, or the last line.
    pub text: String,
    pub since_unix_ms: u64,
    /// For an error that is a usage limit: when that resets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resets_at_unix_ms: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Work {
    pub route: crate::Route,
    /// What the last prompt did about a plan.
    pub plan: crate::PlanAction,
    pub goal_id: Option<String>,
    pub tasks_done: u32,
    pub tasks_total: u32,
    #[serde(flatten)]
    pub ruling: Ruling,
    /// The project has gates, and this agent's hooks don't reach muster.
    #[serde(default)]
    pub ungated: bool,
    /// Present once a turn has changed files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<ReviewStatus>,
    /// The main line and the other live worktrees' branches that its own cannot be merged with.
    #[serde(default)]
    pub conflicts_with: Vec<String>,
    /// Present in a linked worktree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<BranchStanding>,
}

impl Work {
    pub fn awaits_review(&self) -> bool {
        self.review.as_ref().is_some_and(|it| it.waiting_since_unix_ms.is_some() && !it.discarded)
    }

    /// Such as `conflicts with main, fix-login`.
    pub fn conflict_line(&self) -> Option<String> {
        (!self.conflicts_with.is_empty())
            .then(|| format!("conflicts with {}", self.conflicts_with.join(", ")))
    }

    /// Of all that would land, or in a main checkout, of what waits for a review.
    pub fn size(&self) -> Option<DiffSize> {
        let size =
            self.branch.as_ref().map(|it| it.size).or(self.review.as_ref().map(|it| it.size));
        size.filter(|it| it.file_count > 0)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ReviewStatus {
    /// Since when finished work has waited for a person to review it.
    pub waiting_since_unix_ms: Option<u64>,
    /// Of all that there is to review, as the last turn left it.
    #[serde(flatten)]
    pub size: DiffSize,
    /// While the checks fail: the first turn after which they did.
    pub broken_by: Option<u32>,
    /// While the checks fail: the newest verified turn that the files come from.
    pub last_verified: Option<u32>,
    /// A person has marked the branch as unwanted.
    #[serde(default)]
    pub discarded: bool,
    /// Changes with each turn, restore and note.
    pub revision: u64,
}

/// How a worktree's branch, with its uncommitted work, stands to the main line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BranchStanding {
    #[serde(flatten)]
    pub size: DiffSize,
    /// The main line's commits that it lacks.
    pub behind: u32,
    /// The main line has all of its work.
    pub merged: bool,
    pub conflicting_files: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DiffSize {
    pub file_count: usize,
    pub added: u64,
    pub removed: u64,
}

impl std::fmt::Display for DiffSize {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { file_count, added, removed } = self;
        let plural = if *file_count == 1 { "" } else { "s" };
        write!(f, "{file_count} file{plural} +{added} −{removed}")
    }
}
