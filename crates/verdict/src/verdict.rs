//! The verdict's words.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    #[default]
    Unchecked,
    Checking,
    Verified,
    Failed,
    Stale,
    NeedsHuman,
}

impl Verdict {
    pub fn word(self) -> &'static str {
        match self {
            Self::Unchecked => "unchecked",
            Self::Checking => "checking",
            Self::Verified => "verified",
            Self::Failed => "failed",
            Self::Stale => "stale",
            Self::NeedsHuman => "needs_human",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.word())
    }
}

/// Why a verdict is `needs_human`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Untrusted,
    Decision,
    TestsChanged,
    CannotRun,
}

impl Reason {
    /// What people are shown in place of `needs_human`.
    pub fn label(self) -> &'static str {
        match self {
            Self::Untrusted => "untrusted",
            Self::Decision => "decision",
            Self::TestsChanged => "tests changed",
            Self::CannotRun => "can't run",
        }
    }
}

/// A verdict with its cause.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Ruling {
    pub verdict: Verdict,
    /// Set when the verdict is `needs_human`.
    #[serde(default)]
    pub reason: Option<Reason>,
    /// One sentence that says what is wrong.
    #[serde(default)]
    pub detail: Option<String>,
}

impl Ruling {
    pub fn needs_human(reason: Reason, detail: impl Into<String>) -> Self {
        Self { verdict: Verdict::NeedsHuman, reason: Some(reason), detail: Some(detail.into()) }
    }

    pub fn cannot_run(detail: impl Into<String>) -> Self {
        Self::needs_human(Reason::CannotRun, detail)
    }

    /// The word that people are shown.
    pub fn label(&self) -> &'static str {
        self.reason.map_or(self.verdict.word(), Reason::label)
    }
}

impl From<Verdict> for Ruling {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, reason: None, detail: None }
    }
}
