//! The record of one run of the checks.

use crate::*;

records! {
    struct Change {
        path: String,
        change: ChangeKind,
        /// The git object that it now holds; `deleted` if none.
        object: String,
    }

    struct CheckResult {
        name: String,
        command: String,
        status: CheckStatus,
        exit_code: Option<i32>,
        duration_ms: u64,
        /// The evidence that holds its log.
        evidence_id: Option<EvidenceId>,
        log_sha256: Option<String>,
        /// The log's last lines, unless it passed.
        tail: Option<String>,
        /// Why it cannot run, in one sentence.
        obstacle?: Option<String>,
    }

    struct Answer { decision_id: DecisionId, text: String, status: DecisionStatus }

    struct Packet {
        /// The SHA-256 of the other fields, as compact JSON with sorted keys.
        packet_id: String,
        format: u32,
        producer: String,
        outcome: Outcome,
        goal_id: Option<GoalId>,
        title: Option<String>,
        /// The git tree hash of the working files.
        tree: String,
        base_tree: String,
        changed_paths: Vec<Change>,
        /// Present if agents changed the tests in a way that a person has to accept.
        tests_changed?: Option<TestsChanged>,
        definition: Definition,
        checks: Vec<CheckResult>,
        checked_unix_ms: i64,
        /// Paths whose contents changed while the checks ran, which voids the results.
        changed_during_checks: Vec<String>,
        /// Files were written while the checks ran, but ended as they began.
        rewritten_during_checks: bool,
        tasks: Vec<Task>,
        criteria: Vec<CriterionState>,
        decisions: Vec<Answer>,
        risks: Vec<String>,
        /// What stands between this and completion, most pressing first.
        gaps: Vec<Gap>,
    }

    /// Changes to tests, fixtures or runner settings that a person has to accept.
    struct TestsChanged {
        /// One sentence that names the tests.
        summary: String,
        /// The tests that were removed, skipped, deselected or changed, as far as they have names.
        tests: Vec<ChangedTest>,
        /// The changed files, each with the contents, before and after, that an answer holds for.
        paths: Fingerprints,
        /// The working files in which this was found.
        tree: String,
        /// The evidence that holds the hunks.
        hunks: EvidenceId,
    }

    struct ChangedTest {
        /// As its source or its runner gives it.
        name: String,
        /// The file that held it. Absent if that file did not change and the runner does not say.
        path: Option<String>,
    }

    /// Whether an exported packet is whole, complete, and about the files that are here.
    struct PacketReview {
        ok: bool,
        packet_id: String,
        outcome: Outcome,
        tree: String,
        problems: Vec<String>,
    }
}

words! {
    enum CheckStatus {
        Passed,
        Failed,
        TimedOut,
        /// It exited 0, and said that it had skipped every test.
        Skipped,
        NotRun,
        /// Something other than the code stood in its way, which `obstacle` names.
        CannotRun,
    }

    enum ChangeKind { Added, Modified, Deleted }
}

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

impl CheckResult {
    pub fn seconds(&self) -> String {
        format!("{:.1}s", self.duration_ms as f64 / 1000.0)
    }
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
