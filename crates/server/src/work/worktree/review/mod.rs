//! Each review's record, and keeping that up to date as turns end and verdicts come in.
//!
//! A linked worktree has one review, whichever pane works in it. In the main checkout each pane
//! has its own, from when its agent began.

mod comparison;
mod notes;
mod reading;
mod restore;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use muster_ledger::{Baseline, Result, text};
use muster_os::now_unix_ms;
use muster_protocol::api::{CheckFailure, Trees};
use muster_review::{Checkpoint, Notes, Timeline};
use muster_session::{DiffSize, ReviewStatus, Ruling, TerminalId, Verdict};
use serde::{Deserialize, Serialize};

pub use self::comparison::Comparison;
use self::comparison::Measures;
use super::{Member, Worktree};

const BRANCH: &str = "branch";
const MAX_TITLE_CHARS: usize = 120;
const MAX_NAMED_FILES: usize = 20;
const MAX_NAMED_TESTS: usize = 20;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    /// In the main checkout: the files when the agent's first turn began.
    start: Option<Baseline>,
    /// That agent has gone, so the next one starts afresh once nothing waits.
    agent_left: bool,
    reviewed: Option<Reviewed>,
    waiting_since_unix_ms: Option<u64>,
    /// The pane whose turn was last, by [`super::Memory::review_key`].
    author: String,
    /// Of all that there is to review, and the tree that this was measured on.
    size: DiffSize,
    measured: String,
    /// Paths, each with the fingerprint that it was viewed with.
    viewed: BTreeMap<String, String>,
    notes: Notes,
    timeline: Timeline,
    revision: u64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Reviewed {
    tree: String,
    /// What that was compared with. If the base has moved since, its changes are no news.
    base: String,
}

impl Record {
    /// What pruning has to spare. Only checkpoints expire.
    fn trees(&self) -> Vec<(String, Option<i64>)> {
        let start = self.start.iter().map(|it| it.tree.as_str());
        let reviewed = self.reviewed.iter().flat_map(|it| [it.tree.as_str(), it.base.as_str()]);
        let ways_back = self.timeline.ways_back().filter(|_| self.waiting_since_unix_ms.is_some());
        // What a restore replaced may hold edits by hand, of which there is no other copy.
        let open = ways_back.chain(self.timeline.undo_target()).chain(self.notes.trees());
        let needed = start.chain(reviewed).chain(open).map(|tree| (tree, None));
        let checkpoints = self.timeline.trees().map(|(tree, left)| (tree, Some(left as i64)));
        needed.chain(checkpoints).map(|(tree, left)| (tree.to_owned(), left)).collect()
    }
}

#[derive(Default)]
pub struct Reviews {
    /// As they were last read or written, by their names.
    records: HashMap<String, Record>,
    /// The prompts of turns, which are never stored.
    titles: HashMap<(String, u32), String>,
    /// Those that were looked at last, the newest at the end.
    comparisons: Vec<Arc<Comparison>>,
    measures: Measures,
    /// Finding it takes several runs of git, so a turn uses the last answer.
    main_line: Option<String>,
    /// What fails in the packet with this id.
    failures: (String, Vec<CheckFailure>),
}

/// What a pane adds to its review.
#[derive(Default)]
pub struct Authorship {
    /// The files when its agent appeared.
    arrival: Option<Baseline>,
    /// The prompt of the present turn.
    title: Option<String>,
}

impl Worktree {
    fn is_main_checkout(&self) -> bool {
        self.project.worktree == "."
    }

    fn review_name(&self, pane: TerminalId) -> String {
        let member = self.members.get(&pane).filter(|_| self.is_main_checkout());
        member.map_or(BRANCH, |it| &it.memory.review_key).to_owned()
    }

    fn review_record(&self, pane: TerminalId) -> Option<&Record> {
        self.reviews.records.get(&self.review_name(pane))
    }

    /// Read afresh, since another session may have a pane in this worktree.
    fn load_review(&mut self, pane: TerminalId) -> Result<Record> {
        let name = self.review_name(pane);
        let record: Record = self.project.load_review(&name)?.unwrap_or_default();
        self.outdated |=
            self.reviews.records.insert(name, record.clone()).as_ref() != Some(&record);
        Ok(record)
    }

    fn store_review(&mut self, pane: TerminalId, mut record: Record) -> Result<()> {
        if self.review_record(pane) != Some(&record) {
            let name = self.review_name(pane);
            record.revision += 1;
            self.project.store_review(&name, &record, record.trees())?;
            self.reviews.titles.retain(|it, _| it.0 != name || record.timeline.get(it.1).is_some());
            self.reviews.records.insert(name, record);
            self.outdated = true;
        }
        Ok(())
    }

    /// For what nobody waits on: a failure is logged, and the next request for the review says it.
    fn keep_review(
        &mut self,
        pane: TerminalId,
        change: impl FnOnce(&mut Self, &mut Record) -> Result<()>,
    ) {
        if !self.project.is_git() || !self.project.exists() {
            return;
        }
        let kept = self.load_review(pane).and_then(|mut record| {
            let changed = change(self, &mut record);
            self.store_review(pane, record).and(changed)
        });
        if let Err(error) = kept {
            log::warn!("cannot keep the review of {}: {error}", self.project.root.display());
        }
    }

    pub(super) fn review_joined(&mut self, pane: TerminalId) {
        self.keep_review(pane, |_, _| Ok(()));
        self.review_sees_agent(pane);
    }

    pub(super) fn review_sees_agent(&mut self, pane: TerminalId) {
        let files = self.files.clone();
        let member = self.member(pane);
        if member.has_agent {
            member.authorship.arrival = files;
        } else if member.authorship.arrival.take().is_some() {
            self.keep_review(pane, |_, record| {
                record.agent_left = record.start.is_some();
                Ok(())
            });
        }
    }

    pub(super) fn review_left(&mut self, pane: TerminalId) {
        if self.is_main_checkout() {
            self.reviews.records.remove(&self.review_name(pane));
        }
    }

    /// `prompt` has had its secrets taken out.
    pub(super) fn name_turn(&mut self, pane: TerminalId, prompt: &str) {
        if !prompt.contains("[Pasted") {
            self.member(pane).authorship.title = Some(text::one_line(prompt, MAX_TITLE_CHARS));
        }
    }

    pub(super) fn review_turn_began(&mut self, pane: TerminalId, files: Baseline) {
        self.keep_review(pane, |worktree, record| {
            record.notes.turn_began();
            if worktree.is_main_checkout() && worktree.standing_start(pane, record).is_none() {
                (record.start, record.reviewed) = (Some(files.clone()), None);
            }
            record.agent_left = false;
            worktree.project.keep(&files.tree)
        });
    }

    /// Where the main checkout's review begins, unless that was an earlier agent's.
    fn standing_start<'a>(&self, pane: TerminalId, record: &'a Record) -> Option<&'a Baseline> {
        let has_agent = self.members.get(&pane).is_some_and(|it| it.has_agent);
        let is_over = record.agent_left && has_agent && record.waiting_since_unix_ms.is_none();
        record.start.as_ref().filter(|_| !is_over)
    }

    pub(super) fn review_turn_ended(&mut self, pane: TerminalId, before: &str) {
        let title = self.member(pane).authorship.title.take();
        let tree = self.tree().filter(|tree| *tree != before).cloned();
        self.keep_review(pane, |worktree, record| {
            record.notes.turn_ended();
            let Some(tree) = tree else { return Ok(()) };
            record.author.clone_from(&worktree.member(pane).memory.review_key);
            record.waiting_since_unix_ms = Some(now_unix_ms());
            // Nobody has judged this work yet, so nothing may clean it away.
            worktree.project.undiscard()?;
            if worktree.project.has_asked_for_muster() {
                let number = worktree.add_checkpoint(record, before, &tree)?;
                let name = worktree.review_name(pane);
                worktree.reviews.titles.extend(title.map(|title| ((name, number), title)));
            }
            record.notes = worktree.notes_at(&record.notes, &tree)?;
            worktree.measure(pane, record, &tree)
        });
    }

    fn add_checkpoint(&mut self, record: &mut Record, before: &str, tree: &str) -> Result<u32> {
        let mut too_large = self.project.checkpoint(before, tree)?;
        too_large.truncate(MAX_NAMED_FILES);
        let changes = self.compare(before, tree)?;
        let paths = text::some_of(changes.files.iter().map(|it| &it.listed.path), 3);
        Ok(record.timeline.push(Checkpoint {
            before: before.to_owned(),
            tree: tree.to_owned(),
            ended_unix_ms: now_unix_ms(),
            summary: text::one_line(&paths, MAX_TITLE_CHARS),
            size: changes.size(),
            too_large,
            ..Checkpoint::default()
        }))
    }

    fn compare(&mut self, from: &str, to: &str) -> Result<Comparison> {
        let trees = Trees { from: from.to_owned(), to: to.to_owned() };
        Comparison::new(&self.project, trees, &mut self.reviews.measures)
    }

    fn measure(&mut self, pane: TerminalId, record: &mut Record, tree: &str) -> Result<()> {
        tree.clone_into(&mut record.measured);
        let (from, _) = self.review_base(pane, record, tree)?;
        record.size = self.compare_for_reading(record, Trees { from, to: tree.to_owned() })?.size();
        record.waiting_since_unix_ms.take_if(|_| record.size.file_count == 0);
        Ok(())
    }

    /// Gives turns their verdicts, and measures waiting work again after an edit by hand.
    pub(super) fn update_reviews(&mut self) {
        let Some(tree) = self.tree().cloned() else { return };
        for pane in Vec::from_iter(self.members.keys().copied()) {
            self.read_failures(pane);
            self.judge_turn(pane, &tree);
            let is_outdated =
                |it: &Record| it.waiting_since_unix_ms.is_some() && it.measured != tree;
            if !self.has_turn() && self.review_record(pane).is_some_and(is_outdated) {
                self.keep_review(pane, |worktree, record| worktree.measure(pane, record, &tree));
            }
        }
    }

    fn read_failures(&mut self, pane: TerminalId) {
        let packet = self.status_of(pane).filter(|it| it.checked).and_then(|it| it.packet.as_ref());
        let id = packet.map(|it| it.packet_id.clone()).unwrap_or_default();
        if self.reviews.failures.0 != id {
            let failures = packet.into_iter().flat_map(|it| it.failures()).map(|check| {
                let log = check.evidence_id.and_then(|id| self.evidence_text(id).ok());
                let tests = muster_ledger::failed_tests(&log.unwrap_or_default()).into_iter();
                let tests =
                    tests.take(MAX_NAMED_TESTS).map(|it| text::one_line(&it, MAX_TITLE_CHARS));
                CheckFailure { check: check.name.clone(), tests: tests.collect() }
            });
            self.reviews.failures = (id, failures.collect());
        }
    }

    fn judge_turn(&mut self, pane: TerminalId, tree: &str) {
        let Some((record, member)) = self.review_record(pane).zip(self.members.get(&pane)) else {
            return;
        };
        let (ruling, failures) = (self.ruling(pane, member), self.reviews.failures.1.clone());
        let has_results = self.status_of(pane).is_some_and(|it| it.checked);
        // Panes of one worktree have verdicts of their own when their goals differ.
        if !matches!(ruling.verdict, Verdict::Verified | Verdict::Failed | Verdict::NeedsHuman)
            || !self.speaks_for_review(member, record)
        {
            return;
        }
        let lacks_only_products = |turn: &Checkpoint| {
            has_results
                && !turn.has_results()
                && !self.has_turn()
                && self.project.edits_between(&turn.tree, tree).is_ok_and(|it| it.is_empty())
        };
        let adds_products = match record.timeline.holding(tree) {
            Some(turn) if turn.ruling == ruling && turn.failures == failures => return,
            Some(turn) if turn.has_results() && !has_results => return,
            Some(_) => false,
            None if record.timeline.current().is_some_and(lacks_only_products) => true,
            None => return,
        };
        self.keep_review(pane, |_, record| {
            if adds_products {
                record.timeline.include_products(tree);
            }
            record.timeline.judge(tree, &ruling, &failures);
            Ok(())
        });
    }

    /// The pane whose turn was last, and when that has closed, the first of the others.
    fn speaks_for_review(&self, member: &Member, record: &Record) -> bool {
        let mut keys = self.members.values().map(|it| &it.memory.review_key);
        let speaker = keys.clone().find(|key| **key == record.author).or(keys.next());
        speaker == Some(&member.memory.review_key)
    }

    /// Also adds to a failure's `ruling` the tests that fail, and the turn that broke them.
    pub(super) fn review_status(
        &self,
        pane: TerminalId,
        member: &Member,
        ruling: &mut Ruling,
    ) -> Option<ReviewStatus> {
        let record = self.review_record(pane).filter(|it| !it.author.is_empty());
        let failure = self.reviews.failures.1.first().filter(|_| ruling.verdict == Verdict::Failed);
        let is_last_turn = |it: &&Record| it.timeline.current().map(|it| &it.tree) == self.tree();
        let blame = record.filter(is_last_turn).and_then(|it| it.timeline.blame());
        let blame = blame.filter(|_| failure.is_some());
        if let Some((failure, detail)) = failure.zip(ruling.detail.as_mut()) {
            if !failure.tests.is_empty() {
                *detail += &format!(": {}", text::some_of(&failure.tests, 2));
            }
            detail.extend(blame.map(|blame| format!("; {blame}")));
        }
        record.map(|record| ReviewStatus {
            waiting_since_unix_ms: (record.waiting_since_unix_ms)
                .filter(|_| self.speaks_for_review(member, record)),
            size: record.size,
            broken_by: blame.map(|it| it.failed),
            last_verified: blame.and_then(|it| it.last_verified),
            discarded: self.project.is_discarded(),
            revision: record.revision,
        })
    }
}
