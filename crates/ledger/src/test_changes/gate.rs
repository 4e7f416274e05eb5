//! Asking a person about changed tests, and showing what changed.

use super::{
    roles::Role,
    survey::{Earlier, Edit},
};
use crate::{
    Decision, DecisionId, DecisionStatus, GapKind, Ledger, Project, Result, Subject,
    assess::{Assessment, Facts},
    tree::Entry,
};

impl Ledger {
    pub(crate) fn assess_tests(&self, facts: &Facts, found: &mut Assessment) -> Result<()> {
        let Some(packet) = facts.current else { return Ok(()) };
        let wanted = packet.tests_changed.as_ref();
        let mut standing = None;
        for decision in self.store.all::<Decision>()? {
            let Subject::Tests { worktree, change } = &decision.subject else { continue };
            if *worktree != self.project.worktree || decision.status == DecisionStatus::Withdrawn {
                continue;
            }
            if wanted.is_some_and(|wanted| wanted.paths == change.paths) {
                standing = Some(decision);
            } else if decision.status == DecisionStatus::Open {
                found.outdated.push(decision);
            }
        }
        let Some(change) = wanted else { return Ok(()) };
        let Some(decision) = standing else {
            found.lacks(GapKind::TestsChanged, &change.summary, "muster verify");
            let (worktree, change) = (self.project.worktree.clone(), change.clone());
            let question = format!("Accept the change to the tests ({})?", change.summary);
            found.to_ask.push((question, Subject::Tests { worktree, change }));
            return Ok(());
        };
        let id = decision.decision_id;
        match decision.status {
            DecisionStatus::Open => {
                let command = format!("muster decision approve {id}");
                found.lacks(GapKind::TestsChanged, &change.summary, command);
            }
            DecisionStatus::Rejected => {
                let text = format!(
                    "{id} rejected the change to the tests ({}); undo it and fix the code",
                    change.summary
                );
                found.lacks(
                    GapKind::Rejected,
                    text,
                    format!("muster evidence show {}", change.hunks),
                );
            }
            DecisionStatus::Approved | DecisionStatus::Withdrawn => {}
        }
        found.decisions.push(decision);
        Ok(())
    }

    /// The hunks that a decision about changed tests asks about, as a unified diff.
    /// Other decisions have none.
    pub fn decision_diff(&self, id: DecisionId) -> Result<Option<String>> {
        let Subject::Tests { change, .. } = self.decision(id)?.subject else { return Ok(None) };
        let evidence: crate::Evidence = self.store.get(change.hunks)?;
        let hunks = self.blobs.read(&evidence.sha256);
        let missing = || format!("[the hunks, {}, are no longer kept]\n", change.hunks);
        Ok(Some(hunks.map_or_else(missing, |bytes| String::from_utf8_lossy(&bytes).into_owned())))
    }
}

impl Project {
    /// A unified diff of `edits` alone: of a source file, only its tests.
    pub(super) fn hunks(&self, edits: &[&Edit], tree: &str) -> Result<String> {
        let (mut entries, mut notes) = (Vec::new(), String::new());
        for edit in edits {
            let entry = match (&edit.sides, &edit.earlier) {
                ((None, None), _) => {
                    let text = muster_os::file::read_text(self.root.join(edit.name()));
                    let added: String = text
                        .iter()
                        .flat_map(|it| it.lines())
                        .map(|it| format!("+{it}\n"))
                        .collect();
                    notes += &crate::text::printable(&format!(
                        "+++ b/{} (ignored by git)\n{added}",
                        edit.name()
                    ));
                    continue;
                }
                ((_, Some(now)), Earlier::File { bytes, .. }) if edit.role == Role::Product => {
                    Some(Entry { oid: self.write_object(bytes)?, ..*now })
                }
                ((before, _), _) => *before,
            };
            entries.push((edit.path.clone(), entry));
        }
        Ok(self.diff(&self.tree_with(tree, entries)?, tree)? + &notes)
    }
}
