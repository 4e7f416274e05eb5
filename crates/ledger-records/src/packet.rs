//! The record of one run of the checks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::*;

words!(ChangeKind {
    Added = "added",
    Modified = "modified",
    Deleted = "deleted",
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub path: String,
    pub change: ChangeKind,
    /// The git object that it now holds; `deleted` if none.
    pub object: String,
}

words!(CheckStatus {
    Passed = "passed",
    Failed = "failed",
    TimedOut = "timed_out",
    /// It exited 0, and said that it had skipped every test.
    Skipped = "skipped",
    NotRun = "not_run",
    /// Something other than the code stood in its way, which `obstacle` names.
    CannotRun = "cannot_run",
});

impl CheckStatus {
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Passed | Self::NotRun | Self::CannotRun)
    }

    pub fn mark(self) -> char {
        match self {
            Self::Passed => '✓',
            Self::NotRun => '○',
            Self::CannotRun => '!',
            _ => '✗',
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CheckResult {
    pub name: String,
    pub command: String,
    pub status: CheckStatus,
    pub exit_code: Option<i32>,
    pub duration_ms: u64,
    /// The evidence that holds its log.
    pub evidence_id: Option<EvidenceId>,
    pub log_sha256: Option<String>,
    /// The log's last lines, unless it passed.
    pub tail: Option<String>,
    /// Why it cannot run, in one sentence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<String>,
}

impl CheckResult {
    pub fn seconds(&self) -> String {
        format!("{:.1}s", self.duration_ms as f64 / 1000.0)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    pub decision_id: DecisionId,
    pub text: String,
    pub status: DecisionStatus,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Packet {
    /// The SHA-256 of the other fields, as compact JSON with sorted keys.
    pub packet_id: String,
    pub format: u32,
    pub producer: String,
    pub outcome: Outcome,
    pub goal_id: Option<GoalId>,
    pub title: Option<String>,
    /// The git tree hash of the working files.
    pub tree: String,
    pub base_tree: String,
    pub changed_paths: Vec<Change>,
    /// Present if agents changed the tests in a way that a person has to accept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests_changed: Option<TestsChanged>,
    pub definition: Definition,
    pub checks: Vec<CheckResult>,
    pub checked_unix_ms: i64,
    /// Paths whose contents changed while the checks ran, which voids the results.
    pub changed_during_checks: Vec<String>,
    /// Files were written while the checks ran, but ended as they began.
    pub rewritten_during_checks: bool,
    pub tasks: Vec<Task>,
    pub criteria: Vec<CriterionState>,
    pub decisions: Vec<Answer>,
    pub risks: Vec<String>,
    /// What stands between this and completion, most pressing first.
    pub gaps: Vec<Gap>,
}

impl Packet {
    pub fn checks_passed(&self) -> bool {
        !self.checks.is_empty()
            && self.checks.iter().all(|check| check.status == CheckStatus::Passed)
            && self.changed_during_checks.is_empty()
    }

    pub fn failures(&self) -> impl Iterator<Item = &CheckResult> {
        self.checks.iter().filter(|check| check.status.is_failure())
    }
}

/// Changes to tests, fixtures or runner settings that a person has to accept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestsChanged {
    /// One sentence that names the tests.
    pub summary: String,
    /// The tests that were removed, skipped, deselected or changed, as far as they have names.
    pub tests: Vec<ChangedTest>,
    /// The changed files, each with the contents, before and after, that an answer holds for.
    pub paths: Fingerprints,
    /// The working files in which this was found.
    pub tree: String,
    /// The evidence that holds the hunks.
    pub hunks: EvidenceId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChangedTest {
    /// As its source or its runner gives it.
    pub name: String,
    /// The file that held it. Absent if that file did not change and the runner does not say.
    pub path: Option<String>,
}

/// Whether an exported packet is whole, complete, and about the files that are here.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PacketReview {
    pub ok: bool,
    pub packet_id: String,
    pub outcome: Outcome,
    pub tree: String,
    pub problems: Vec<String>,
}
