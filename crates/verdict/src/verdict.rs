//! The verdict's words.

use muster_declare::{records, words};

records! {
    /// A verdict with its cause.
    #[derive(Default, Eq)]
    struct Ruling {
        verdict: Verdict,
        /// Set when the verdict is `needs_human`.
        #[serde(default)]
        reason: Option<Reason>,
        /// One sentence that says what is wrong.
        #[serde(default)]
        detail: Option<String>,
    }
}

words! {
    #[derive(Default)]
    enum Verdict { #[default] Unchecked, Checking, Verified, Failed, Stale, NeedsHuman }

    /// Why a verdict is `needs_human`.
    enum Reason { Untrusted, Decision, TestsChanged, CannotRun }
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
