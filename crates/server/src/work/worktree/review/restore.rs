//! Putting the files back to a turn's, and undoing that.

use muster_ledger::{Error, Result, text};
use muster_os::now_unix_ms;
use muster_protocol::api::{LeftFile, Restored};
use muster_session::{TerminalId, Verdict};
use muster_verdict::Event;

use super::Worktree;

const MAX_LEFT_FILES: usize = 1000;

impl Worktree {
    /// Restores turn `number`, or else undoes the last restore. It also returns the paths that changed.
    pub fn restore(
        &mut self,
        pane: TerminalId,
        number: Option<u32>,
    ) -> Result<(Restored, Vec<String>)> {
        self.require_checkpoints()?;
        if self.has_turn() {
            return Err(Error::new("agent_working", "an agent is at work in this folder"));
        }
        let mut record = self.load_review(pane)?;
        let target = match number {
            Some(0) => self.turn_trees(&record, 1)?.from,
            Some(number) => self.turn_trees(&record, number)?.to,
            None => {
                let target = record.timeline.undo_target().into_iter();
                let none = || Error::new("nothing_to_undo", "no restore is left to undo");
                self.project.trees_kept(target)?.into_iter().next().ok_or_else(none)?
            }
        };
        let project = self.project.clone();
        let restore = project.prepare_restore(&target)?;
        let (replaced, mut saved_as) = (restore.replaced.clone(), None);
        match number {
            Some(number) => record.timeline.restoring(number, replaced.clone(), now_unix_ms()),
            None if record.timeline.holding(&replaced).is_none() && !restore.changes_nothing() => {
                let before = record.timeline.current().map_or(&target, |it| &it.tree).clone();
                saved_as = Some(self.add_checkpoint(&mut record, &before, &replaced)?);
            }
            None => {}
        }
        // The way back is on the disk before any file is touched.
        self.store_review(pane, record)?;
        let outcome = restore.apply();
        let tree = self.present_tree()?;

        let mut record = self.load_review(pane)?;
        // Going back to tests that nobody accepted must not make them a person's own.
        let is_verified = record
            .timeline
            .holding(&target)
            .is_some_and(|it| it.ruling.verdict == Verdict::Verified);
        if self.has_checks && !is_verified && tree != replaced {
            let ledger = self.ledger(None)?;
            ledger.turn_began(&replaced).and_then(|()| ledger.turn_ended(&tree))?;
        }
        let outcome = outcome?;
        if number.is_none() {
            record.timeline.undone();
        }
        record.notes = self.notes_at(&record.notes, &tree)?;
        self.measure(pane, &mut record, &tree)?;
        self.store_review(pane, record)?;
        if self.automation.verdicts.auto {
            self.tell_referee(Event::StillOwed(pane));
        }
        let left = outcome.untouched.into_iter().take(MAX_LEFT_FILES);
        let left = left
            .map(|(path, why)| LeftFile { path, reason: text::one_line(&why.to_string(), 200) });
        Ok((
            Restored { changed: outcome.changed.len(), left: left.collect(), saved_as },
            outcome.changed,
        ))
    }
}
