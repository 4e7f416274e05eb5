//! The checkpoints that turns have left, with their verdicts.

use std::fmt;

use muster_protocol::api::{CheckFailure, Turn};
use muster_session::{DiffSize, Reason, Ruling, Verdict};
use serde::{Deserialize, Serialize};

/// The oldest checkpoints go until this many are left.
const MAX_CHECKPOINTS: usize = 200;
/// This many restores in a row can be undone.
const MAX_UNDOS: usize = 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkpoint {
    pub number: u32,
    /// The turn whose files it began with. After a restore, that is not the one before it.
    pub parent: Option<u32>,
    /// The files at its start, and at its end.
    pub before: String,
    pub tree: String,
    pub ended_unix_ms: u64,
    /// Names the files that it changed. No prompt is stored.
    pub summary: String,
    pub size: DiffSize,
    pub too_large: Vec<String>,
    pub ruling: Ruling,
    pub failures: Vec<CheckFailure>,
}

impl Checkpoint {
    fn is_verified(&self) -> bool {
        self.ruling.verdict == Verdict::Verified
    }

    /// Whether the checks ran to their end on its files.
    pub fn has_results(&self) -> bool {
        matches!(self.ruling.verdict, Verdict::Verified | Verdict::Failed)
            || matches!(self.ruling.reason, Some(Reason::TestsChanged | Reason::Decision))
    }
}

/// The files that a restore replaced.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Replaced {
    tree: String,
    current: Option<u32>,
    unix_ms: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Timeline {
    turns: Vec<Checkpoint>,
    last_number: u32,
    /// The turn that the working files come from.
    current: Option<u32>,
    replaced: Vec<Replaced>,
}

/// Where a failure began.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Blame {
    /// The first turn after which the check failed.
    pub failed: u32,
    /// The earliest that may have broken it, if the checks did not run after each turn.
    pub suspected: u32,
    /// Whether the check is known to have passed before.
    pub passed_before: bool,
    /// Somebody edited the files between those turns.
    pub edited_by_hand: bool,
    pub last_verified: Option<u32>,
}

impl fmt::Display for Blame {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { failed, suspected, .. } = self;
        let or_edit = if self.edited_by_hand { ", or an edit by hand," } else { "" };
        match self.passed_before {
            false => write!(f, "it has failed since turn {failed}")?,
            true if suspected == failed => write!(f, "turn {failed}{or_edit} broke it")?,
            true => write!(f, "one of turns {suspected} to {failed}{or_edit} broke it")?,
        }
        self.last_verified.iter().try_for_each(|turn| write!(f, "; turn {turn} was verified"))
    }
}

impl Timeline {
    /// Gives it the next number, and makes it the current one.
    pub fn push(&mut self, checkpoint: Checkpoint) -> u32 {
        self.last_number += 1;
        self.turns.push(Checkpoint {
            number: self.last_number,
            parent: self.current,
            ..checkpoint
        });
        self.current = Some(self.last_number);
        let spared = [self.current, self.last_verified()];
        while self.turns.len() > MAX_CHECKPOINTS
            && let Some(at) = self.turns.iter().position(|it| !spared.contains(&Some(it.number)))
        {
            self.turns.remove(at);
        }
        self.last_number
    }

    pub fn get(&self, number: u32) -> Option<&Checkpoint> {
        self.turns.iter().find(|it| it.number == number)
    }

    pub fn last(&self) -> Option<&Checkpoint> {
        self.turns.last()
    }

    pub fn current(&self) -> Option<&Checkpoint> {
        self.get(self.current?)
    }

    /// The newest that left these files.
    pub fn holding(&self, tree: &str) -> Option<&Checkpoint> {
        self.turns.iter().rfind(|it| it.tree == tree)
    }

    /// Records a verdict on some files, for each turn that left them.
    pub fn judge(&mut self, tree: &str, ruling: &Ruling, failures: &[CheckFailure]) {
        for turn in self.turns.iter_mut().filter(|it| it.tree == tree) {
            (turn.ruling, turn.failures) = (ruling.clone(), failures.to_vec());
        }
    }

    /// The checks added files of their own to the current turn's, and their verdict is on all.
    pub fn include_products(&mut self, tree: &str) {
        let current = self.turns.iter_mut().find(|it| Some(it.number) == self.current);
        current.into_iter().for_each(|turn| tree.clone_into(&mut turn.tree));
    }

    /// The current turn, and those that it comes from.
    fn ancestry(&self) -> impl Iterator<Item = &Checkpoint> {
        std::iter::successors(self.current(), |turn| {
            let parent = turn.parent?;
            self.turns.iter().rfind(|it| it.number <= parent && it.number < turn.number)
        })
    }

    fn last_verified(&self) -> Option<u32> {
        self.ancestry().find(|it| it.is_verified()).map(|it| it.number)
    }

    /// Which turn broke the check that fails after the current one.
    pub fn blame(&self) -> Option<Blame> {
        let current = self.current()?;
        let check = &current.failures.first()?.check;
        let (mut failed, mut suspected) = (current.number, current.number);
        let (mut passed_before, mut edited_by_hand, mut later) = (false, false, current);
        for turn in self.ancestry().skip(1) {
            edited_by_hand |= later.before != turn.tree;
            if turn.failures.iter().any(|it| it.check == *check) {
                (failed, edited_by_hand) = (turn.number, false);
            } else if turn.has_results() {
                passed_before = true;
                break;
            }
            (suspected, later) = (turn.number, turn);
        }
        let last_verified = self.last_verified();
        Some(Blame { failed, suspected, passed_before, edited_by_hand, last_verified })
    }

    /// A restore is about to replace the files `tree`.
    pub fn restoring(&mut self, number: u32, tree: String, unix_ms: u64) {
        self.replaced.push(Replaced { tree, current: self.current, unix_ms });
        self.replaced.drain(..self.replaced.len().saturating_sub(MAX_UNDOS));
        self.current = Some(number);
    }

    /// The files that the last restore replaced.
    pub fn undo_target(&self) -> Option<&str> {
        self.replaced.last().map(|it| it.tree.as_str())
    }

    pub fn undone(&mut self) {
        self.current = self.replaced.pop().and_then(|it| it.current);
    }

    /// Each tree that it needs, with when that was left.
    pub fn trees(&self) -> impl Iterator<Item = (&str, u64)> {
        let turns = self.turns.iter().flat_map(|it| [(&it.before, it), (&it.tree, it)]);
        let replaced = self.replaced.iter().map(|it| (it.tree.as_str(), it.unix_ms));
        turns.map(|(tree, it)| (tree.as_str(), it.ended_unix_ms)).chain(replaced)
    }

    /// The files that a person is likely to go back to.
    pub fn ways_back(&self) -> impl Iterator<Item = &str> {
        let turns = [self.current, self.last_verified()].into_iter().flatten();
        turns.filter_map(|number| Some(self.get(number)?.tree.as_str()))
    }

    /// Drops what refers to files that have been pruned.
    pub fn retain(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.turns.retain(|it| is_kept(&it.tree));
        self.replaced.retain(|it| is_kept(&it.tree));
    }

    /// Oldest first.
    pub fn list(&self) -> Vec<Turn> {
        let turn = |it: &Checkpoint| Turn {
            number: it.number,
            ruling: it.ruling.clone(),
            failures: it.failures.clone(),
            title: it.summary.clone(),
            size: it.size,
            ended_unix_ms: it.ended_unix_ms,
            too_large: it.too_large.clone(),
            current: Some(it.number) == self.current,
        };
        self.turns.iter().map(turn).collect()
    }
}
