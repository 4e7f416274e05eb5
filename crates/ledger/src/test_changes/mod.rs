//! Whether passing checks needed an agent's own changes to the tests.

mod arrivals;
mod carry;
mod gate;
mod reference;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::reference::Conclusion;
use crate::{
    ChangeKind, CheckStatus, EvidenceId, EvidenceKind, Fingerprints, Ledger, Observer, Packet,
    Result, text,
};

/// Changes to tests, fixtures or runner settings that a person has to accept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestsChanged {
    /// One sentence that names the tests.
    pub summary: String,
    /// The tests that were removed, skipped, deselected or changed, as far as they have names.
    pub tests: Vec<String>,
    /// The changed files, with the contents that an approval holds for.
    pub paths: Fingerprints,
    /// The working files in which this was found.
    pub tree: String,
    /// The evidence that holds the hunks.
    pub hunks: EvidenceId,
}

impl Ledger {
    /// Holds the tests of a run that has just ended against the earlier ones.
    pub(crate) fn examine_tests(
        &self,
        packet: &mut Packet,
        _allowed: std::time::Duration,
        _observer: &Observer,
    ) -> Result<()> {
        if packet.checks.iter().all(|check| check.status == CheckStatus::NotRun) {
            return Ok(());
        }
        let tree = &packet.tree;
        let used = self.reference_after_run(tree)?;
        if !packet.checks_passed() {
            return self.conclude(&used, None);
        }
        let mut reference = used.clone();
        for (from, to) in self.project.merging(&used.head, tree)? {
            reference.move_trees(|onto| self.project.carry(&from, &to, onto))?;
        }
        let mut changes = self.project.changes(&reference.accepted, tree)?;
        changes.retain(|it| it.change != ChangeKind::Added && it.path.contains("test"));
        if changes.is_empty() {
            return self.conclude(&used, Some(Conclusion::Intact));
        }
        self.conclude(&used, Some(Conclusion::Changed))?;
        let paths: Fingerprints = changes.into_iter().map(|it| (it.path, it.object)).collect();
        let summary = format!("The agent changed {}.", text::some_of(paths.keys(), 3));
        let earlier = self.project.take(paths.keys(), &reference.accepted, tree)?;
        let blob = self.blobs.put(self.project.diff(&earlier, tree)?.as_bytes())?;
        let hunks = self.write(|tx| {
            tx.put("added", tx.new_evidence(None, EvidenceKind::File, summary.clone(), blob)?)
        })?;
        let (tests, tree, hunks) = (Vec::new(), tree.clone(), hunks.evidence_id);
        packet.tests_changed = Some(TestsChanged { summary, tests, paths, tree, hunks });
        Ok(())
    }

    /// Whether a packet's word on the tests still stands. Files can return to contents that once
    /// passed, by losing a test that was added since.
    pub(crate) fn tests_were_examined(&self, packet: &Packet) -> Result<bool> {
        let reference = self.project.reference()?.filter(|_| packet.checks_passed());
        let Some(reference) = reference.filter(|it| !it.vouches_for(&packet.tree)) else {
            return Ok(true);
        };
        for tree in reference.trees() {
            if self.project.changes(tree, &packet.tree)?.iter().any(|it| it.path.contains("test")) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
