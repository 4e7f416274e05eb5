//! What a review shows: which two trees, and the files, notes and questions that go with them.

use std::collections::HashSet;
use std::sync::Arc;

use muster_ledger::{Error, Result, Subject, text};
use muster_protocol::api::*;
use muster_session::{TerminalId, Verdict};
use muster_worktree::Repository;

use super::comparison::ComparedFile;
use super::{Comparison, Record, Reviewed, Worktree};

/// A client pages through one, and may be changing to another.
const KEPT_COMPARISONS: usize = 3;
/// So many fit in a reply.
const MAX_LISTED_FILES: usize = 5000;
const MAX_VIEWED_FILES: usize = 20_000;
const MAX_PATCH_BYTES: usize = 32 << 20;
const MAX_APPROVAL_CHARS: usize = 500;

impl Worktree {
    /// The working files, as of now.
    pub(super) fn present_tree(&mut self) -> Result<String> {
        self.project.worktree_dir()?;
        self.look();
        self.trouble.clone().map_or(Ok(()), Err)?;
        self.tree().cloned().map_or_else(|| Ok(self.project.snapshot()?.tree), Ok)
    }

    /// The tree that all of a review's changes are counted from, and that in words.
    pub(super) fn review_base(
        &mut self,
        pane: TerminalId,
        record: &Record,
        tree: &str,
    ) -> Result<(String, String)> {
        let arrival = self.members.get(&pane).and_then(|it| it.authorship.arrival.as_ref());
        if let Some(start) = self.standing_start(pane, record).or(arrival)
            && self.is_main_checkout()
        {
            return Ok((start.tree.clone(), "since this agent began".into()));
        }
        let fork = |it: &Self| it.project.tree_at_fork(it.reviews.main_line.as_deref(), tree);
        // The branch that was the main line may have been renamed.
        let known = self.reviews.main_line.as_ref().and_then(|_| fork(self).ok());
        if known.is_none() {
            self.reviews.main_line =
                Repository::find(&self.project.root).ok().and_then(|it| it.main_line());
        }
        let line = self.reviews.main_line.as_deref().unwrap_or("the last commit");
        Ok((known.map_or_else(|| fork(self), Ok)?, format!("against {line}")))
    }

    /// The tree that `work.diff` counts from when no goal says otherwise.
    pub fn base_of_review(&mut self, pane: TerminalId, tree: &str) -> Result<String> {
        let record = self.load_review(pane)?;
        Ok(self.review_base(pane, &record, tree)?.0)
    }

    pub(super) fn compare_for_reading(
        &mut self,
        record: &Record,
        trees: Trees,
    ) -> Result<Comparison> {
        let mut comparison = self.compare(&trees.from, &trees.to)?;
        if comparison.lacks_contents() {
            let commit = match &record.start {
                Some(start) => self.project.as_checked_out(&start.committed_tree, &trees.to)?,
                None => self.project.tree_at_fork(self.reviews.main_line.as_deref(), &trees.to)?,
            };
            comparison.fall_back_to(&commit, &mut self.reviews.measures)?;
        }
        Ok(comparison)
    }

    fn arranged(
        &mut self,
        record: &Record,
        trees: Trees,
        approvals: &[Approval],
    ) -> Result<Arc<Comparison>> {
        let unapproved: HashSet<_> =
            approvals.iter().flat_map(|it| &it.paths).map(String::as_str).collect();
        let protected = self.protected.clone();
        let role_of = |path: &str| {
            let protected = || protected.covers(path).then_some(FileRole::Protected);
            unapproved.contains(path).then_some(FileRole::Unapproved).or_else(protected)
        };
        let is_current = |it: &&Arc<Comparison>| {
            it.trees == trees && !it.lacks_contents() && it.is_arranged_by(role_of)
        };
        if let Some(known) = self.reviews.comparisons.last().filter(is_current) {
            return Ok(Arc::clone(known));
        }
        let mut comparison = self.compare_for_reading(record, trees)?;
        comparison.arrange(role_of)?;
        let (comparison, kept) = (Arc::new(comparison), &mut self.reviews.comparisons);
        kept.retain(|it| it.trees != comparison.trees);
        kept.push(Arc::clone(&comparison));
        kept.drain(..kept.len().saturating_sub(KEPT_COMPARISONS));
        Ok(comparison)
    }

    pub fn comparison(&mut self, pane: TerminalId, trees: Trees) -> Result<Arc<Comparison>> {
        if let Some(known) = self.reviews.comparisons.iter().find(|it| it.trees == trees) {
            return Ok(Arc::clone(known));
        }
        let record = self.load_review(pane)?;
        self.arranged(&record, trees, &self.approvals()?)
    }

    fn approvals(&self) -> Result<Vec<Approval>> {
        let approval = |it: muster_ledger::Decision| {
            let paths = match it.subject {
                Subject::Protected { paths, .. } => paths,
                Subject::Tests { change, .. } => change.paths,
                _ => return None,
            };
            Some(Approval {
                decision_id: it.decision_id.into(),
                text: text::one_line(&it.text, MAX_APPROVAL_CHARS),
                paths: paths.into_keys().take(MAX_LISTED_FILES).collect(),
            })
        };
        Ok(self.ledger(None)?.decisions_here()?.into_iter().filter_map(approval).collect())
    }

    pub fn show_review(&mut self, pane: TerminalId, request: &ReviewShow) -> Result<Review> {
        let tree = self.present_tree()?;
        self.refresh();
        let mut record = self.load_review(pane)?;
        let (trees, scope) = self.scope(pane, &record, request, &tree)?;
        let approvals = self.approvals()?;
        let comparison = self.arranged(&record, trees.clone(), &approvals)?;
        let size = comparison.size();
        // The main line may have taken the work in since it was measured.
        if (request.since, request.turn) == (Since::Base, None) && !record.author.is_empty() {
            (record.size, record.measured) = (size, tree.clone());
            record.waiting_since_unix_ms.take_if(|_| size.file_count == 0);
            self.store_review(pane, record.clone())?;
        }
        let limit = request.limit.unwrap_or(usize::MAX);
        let offset = page_around(&comparison, request.near.as_deref(), limit).unwrap_or(0);
        let packet = self.status_of(pane).filter(|it| it.checked).and_then(|it| it.packet.as_ref());
        let log_tail = packet.and_then(|it| it.failures().next()?.tail.clone());
        Ok(Review {
            viewed: comparison.files.iter().filter(|it| is_viewed(&record, it)).count(),
            files: listed(&record, &comparison, offset, limit),
            notes: self.notes_to_show(&record.notes, &trees.to, &tree)?,
            failures: self.reviews.failures.1.clone(),
            is_branch: !self.is_main_checkout(),
            log_tail,
            offset,
            approvals,
            trees,
            scope,
            size,
        })
    }

    fn scope(
        &mut self,
        pane: TerminalId,
        record: &Record,
        request: &ReviewShow,
        tree: &str,
    ) -> Result<(Trees, String)> {
        let until_now = |from| Trees { from, to: tree.to_owned() };
        match (request.turn, request.since, &record.reviewed) {
            (Some(number), ..) => {
                Ok((self.turn_trees(record, number)?, format!("in turn {number}")))
            }
            (_, Since::Turn, _) => {
                let Some(last) = record.timeline.last().map(|it| it.number) else {
                    self.require_checkpoints()?;
                    return Ok((until_now(tree.to_owned()), "in any turn".into()));
                };
                Ok((self.turn_trees(record, last)?, format!("in turn {last}, the last")))
            }
            (_, Since::Reviewed, Some(reviewed)) => {
                let (base, _) = self.review_base(pane, record, tree)?;
                let from = self.project.carry(&reviewed.base, &base, &reviewed.tree)?;
                Ok((until_now(from), "since you last reviewed".into()))
            }
            _ => self.review_base(pane, record, tree).map(|(base, words)| (until_now(base), words)),
        }
    }

    pub(super) fn require_checkpoints(&self) -> Result<()> {
        self.project.worktree_dir()?;
        self.project.has_asked_for_muster().then_some(()).ok_or_else(|| {
            let message = "turns leave checkpoints only in a project that has a muster.toml";
            Error::new("no_checkpoints", message).remedy("muster init")
        })
    }

    pub(super) fn turn_trees(&self, record: &Record, number: u32) -> Result<Trees> {
        self.require_checkpoints()?;
        let missing =
            |message| Error::new("turn_not_found", message).remedy("muster turn list NAME");
        let turn = record
            .timeline
            .get(number)
            .ok_or_else(|| missing(format!("there is no turn {number}")))?;
        let kept =
            self.project.trees_kept([&turn.before, &turn.tree].map(String::as_str).into_iter())?;
        if !kept.contains(&turn.before) || !kept.contains(&turn.tree) {
            return Err(missing(format!("turn {number} has been pruned")));
        }
        Ok(Trees { from: turn.before.clone(), to: turn.tree.clone() })
    }

    pub fn review_files(&mut self, pane: TerminalId, request: ReviewFiles) -> Result<FilePage> {
        let comparison = self.comparison(pane, request.trees)?;
        let near = page_around(&comparison, request.near.as_deref(), request.limit);
        let offset = near.unwrap_or(request.offset);
        Ok(FilePage {
            offset,
            files: listed(&self.load_review(pane)?, &comparison, offset, request.limit),
        })
    }

    pub fn mark_viewed(&mut self, pane: TerminalId, request: ReviewMark) -> Result<()> {
        let fingerprint = self.comparison(pane, request.trees)?.file(&request.path)?.fingerprint();
        let mut record = self.load_review(pane)?;
        record.viewed.remove(&request.path);
        if record.viewed.len() == MAX_VIEWED_FILES {
            record.viewed.pop_first();
        }
        record.viewed.extend(request.viewed.then_some((request.path, fingerprint)));
        self.store_review(pane, record)
    }

    /// Notes that a person has dealt with the work up to the tree `seen`.
    pub(super) fn mark_reviewed(
        &mut self,
        pane: TerminalId,
        record: &mut Record,
        seen: Option<String>,
    ) -> Result<()> {
        let now = self.present_tree()?;
        let tree = seen.unwrap_or_else(|| now.clone());
        if self.project.trees_kept([tree.as_str()].into_iter())?.is_empty() {
            return Err(Error::new(
                "invalid_params",
                format!("{tree:?} is no tree of this project"),
            ));
        }
        self.project.keep(&tree)?;
        // A turn that ended after the person last looked still waits.
        if tree == now || record.timeline.current().is_some_and(|it| it.tree == tree) {
            record.waiting_since_unix_ms = None;
        }
        let (base, _) = self.review_base(pane, record, &now)?;
        record.reviewed = Some(Reviewed { tree, base });
        Ok(())
    }

    pub fn end_review(&mut self, pane: TerminalId, seen: Option<String>) -> Result<()> {
        let mut record = self.load_review(pane)?;
        self.mark_reviewed(pane, &mut record, seen)?;
        record.notes.close();
        self.store_review(pane, record)
    }

    pub fn discard(&mut self, pane: TerminalId, undo: bool) -> Result<()> {
        self.outdated = true;
        if undo {
            return self.project.undiscard();
        }
        self.project.discard()?;
        self.end_review(pane, None)
    }

    pub fn turns(&mut self, pane: TerminalId) -> Result<Vec<Turn>> {
        self.require_checkpoints()?;
        self.refresh();
        let mut timeline = self.load_review(pane)?.timeline;
        let kept = self.project.trees_kept(timeline.trees().map(|it| it.0))?;
        timeline.retain(|tree| kept.contains(tree));
        let (name, mut turns) = (self.review_name(pane), timeline.list());
        let verdict = self.members.get(&pane).map(|it| self.ruling(pane, it).verdict);
        let is_checking = verdict == Some(Verdict::Checking)
            && timeline.current().is_some_and(|it| Some(&it.tree) == self.tree());
        for turn in &mut turns {
            if let Some(title) = self.reviews.titles.get(&(name.clone(), turn.number)) {
                turn.title.clone_from(title);
            }
            if turn.current && is_checking {
                turn.ruling = Verdict::Checking.into();
            }
        }
        Ok(turns)
    }

    pub fn turn_diff(&mut self, pane: TerminalId, number: u32) -> Result<String> {
        let record = self.load_review(pane)?;
        let Trees { from, to } = self.turn_trees(&record, number)?;
        self.project.diff_up_to(&from, &to, MAX_PATCH_BYTES)
    }

    pub fn review_patch(&self, trees: &Trees) -> Result<String> {
        self.project.diff_up_to(&trees.from, &trees.to, MAX_PATCH_BYTES)
    }
}

fn page_around(comparison: &Comparison, path: Option<&str>, limit: usize) -> Option<usize> {
    Some(comparison.position(path?)?.saturating_sub(limit.min(MAX_LISTED_FILES) / 2))
}

fn is_viewed(record: &Record, file: &ComparedFile) -> bool {
    record.viewed.get(&file.listed.path).is_some_and(|it| *it == file.fingerprint())
}

fn listed(
    record: &Record,
    comparison: &Comparison,
    offset: usize,
    limit: usize,
) -> Vec<ReviewedFile> {
    let page = comparison.files.iter().skip(offset).take(limit.min(MAX_LISTED_FILES));
    page.map(|it| ReviewedFile { viewed: is_viewed(record, it), ..it.listed.clone() }).collect()
}
