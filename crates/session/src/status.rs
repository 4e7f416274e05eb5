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
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Work {
    /// `noop`, `direct`, `guarded` or `planned`.
    pub route: String,
    /// The last prompt's plan action: `none`, `reuse` or `create`.
    pub plan: String,
    pub goal_id: Option<String>,
    pub tasks_done: u32,
    pub tasks_total: u32,
    #[serde(flatten)]
    pub ruling: Ruling,
    /// The project has gates, and this agent's hooks don't reach muster.
    #[serde(default)]
    pub ungated: bool,
}
