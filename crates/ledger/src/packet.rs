//! The completion packet: all that was known about one tree at one moment.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Change, CriterionState, DecisionId, DecisionStatus, Definition, Error, Evidence, EvidenceId,
    Gap, GoalId, Ledger, Outcome, Result, Run, Task, TestsChanged, blobs::sha256, records::words,
};

pub(crate) const FORMAT: u32 = 1;

/// How far back a return to earlier contents finds its old result.
const REMEMBERED_RUNS: u32 = 32;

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

pub(crate) fn id_of(mut packet: Value) -> String {
    if let Some(fields) = packet.as_object_mut() {
        fields.retain(|name, _| name != "packet_id" && name != "logs");
    }
    packet.sort_all_objects();
    sha256(packet.to_string())
}

impl Ledger {
    pub(crate) fn packet_bytes(&self, id: EvidenceId) -> Result<Vec<u8>> {
        let evidence: Evidence = self.store.get(id)?;
        if evidence.pruned {
            return Err(crate::evidence::pruned(id));
        }
        let bytes = self.blobs.read(&evidence.sha256).filter(|_| evidence.retracted.is_none());
        bytes.ok_or_else(|| {
            Error::new(
                "evidence_damaged",
                format!("the packet {id} is missing, altered or retracted"),
            )
            .remedy("muster verify")
        })
    }

    pub fn load_packet(&self, id: EvidenceId) -> Result<Packet> {
        Ok(serde_json::from_slice(&self.packet_bytes(id)?)?)
    }

    /// This worktree's newest run on `tree`, else its newest run. A later one overrides an earlier.
    pub(crate) fn run_for(&self, tree: &str) -> Result<Option<Run>> {
        let runs = self.store.newest_tagged::<Run>(&self.project.worktree, REMEMBERED_RUNS)?;
        Ok(runs.iter().find(|run| run.tree == tree).or(runs.first()).cloned())
    }
}
