//! A pane's status, attention and verdict as one state with a shape and a word.

use muster_protocol::wire::PaneFacts;
use muster_session::{AttentionReason, Status, Verdict};

/// Ordered by urgency, so a roll-up is a `max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    NoAgent,
    Unknown,
    Idle,
    Working,
    Verified,
    Done,
    /// The turn is over and the checks fail.
    Failed,
    /// The turn ended with a question.
    Question,
    Error,
    Crashed,
    Blocked,
}

impl Standing {
    pub fn of(facts: &PaneFacts) -> Self {
        let reason = facts.attention.as_ref().map(|attention| attention.reason);
        let verdict = facts.work.as_ref().map(|work| work.ruling.verdict);
        match (facts.status(), reason, verdict) {
            (_, Some(AttentionReason::Crashed), _) => Self::Crashed,
            _ if facts.agent.is_none() => Self::NoAgent,
            (Status::Blocked, ..) => Self::Blocked,
            (Status::Working, ..) => Self::Working,
            (_, Some(AttentionReason::Error), _) => Self::Error,
            (_, Some(AttentionReason::Question), _) => Self::Question,
            (.., Some(Verdict::Failed)) => Self::Failed,
            (Status::Done, _, Some(Verdict::Verified)) => Self::Verified,
            (Status::Done, ..) => Self::Done,
            (Status::Idle, ..) => Self::Idle,
            (Status::Unknown, ..) => Self::Unknown,
        }
    }

    pub fn shape(self) -> &'static str {
        match self {
            Self::NoAgent => "·",
            Self::Unknown => "◌",
            Self::Idle => "○",
            Self::Working => "◐",
            Self::Verified => "✓",
            Self::Done => "●",
            Self::Failed | Self::Crashed => "✗",
            Self::Question => "?",
            Self::Error => "!",
            Self::Blocked => "▲",
        }
    }

    /// The verdict is shown apart, so a failed or verified turn keeps its status's word.
    pub fn word(self, status: Status) -> &'static str {
        match self {
            Self::NoAgent => "",
            Self::Question => "question",
            Self::Error => "error",
            Self::Crashed => "crashed",
            _ => status.word(),
        }
    }

    pub fn needs_human(self) -> bool {
        self >= Self::Failed
    }
}
