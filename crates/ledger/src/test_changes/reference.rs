//! The record, one for each worktree, of the contents that its tests are measured from.
//!
//! It belongs to the worktree and to no goal or commit, so neither resets it. Only three things
//! move it: a person's edit or approval, what arrives from the base branch, and a run which shows
//! that the agents' changes left the tests alone.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{arrivals::Head, survey::Edit, unlisted::Unlisted};
use crate::{
    Decision, DecisionId, DecisionStatus, Error, Ledger, Origin, Project, Result, Subject,
};

const RECORD_NAME: &str = "tests.json";
const LOCK_NAME: &str = "tests.lock";

/// How many turns' new tests are remembered while the checks fail.
const MAX_LATER_TREES: usize = 8;

/// A rewritten test may be weaker and still pass, so its earlier form is tried this many more times.
const RETRIALS: u32 = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Reference {
    /// The tree whose tests and settings nobody but a person may change.
    pub accepted: String,
    /// What later turns left, oldest first. The tests that they added count as existing too.
    pub later: Vec<String>,
    /// What `accepted` was before other people's edits moved it. They may have renamed code.
    pub before_arrivals: Option<String>,
    /// The working files when they were last looked at.
    seen: String,
    pub head: Head,
    pub unlisted: Unlisted,
    turns: Turns,
    /// The newest run, if the tests are still measured as they were for it.
    examined: Option<Examined>,
    retrials: u32,
    /// The newest approval that `accepted` includes.
    approval: Option<DecisionId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Turns {
    /// No server has seen a turn here, so any edit may be an agent's.
    NeverSeen,
    Running,
    Over,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Examined {
    tree: String,
    result: Conclusion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Conclusion {
    /// Every earlier test and setting is still there.
    Intact,
    /// Some were rewritten, and the code passes them in both forms.
    Rewritten,
    Changed,
}

#[derive(Clone, Copy, PartialEq)]
enum Author {
    Agent,
    Person,
}

impl Reference {
    pub fn trees(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.accepted).chain(&self.later)
    }

    pub fn move_trees(&mut self, moved: impl Fn(&str) -> Result<String>) -> Result<()> {
        let before = self.accepted.clone();
        for tree in std::iter::once(&mut self.accepted).chain(&mut self.later) {
            *tree = moved(tree)?;
        }
        if before != self.accepted {
            self.before_arrivals.get_or_insert(before);
        }
        self.later.dedup();
        self.later.retain(|tree| *tree != self.accepted);
        Ok(())
    }

    /// What an approval of an edit holds for.
    pub fn fingerprint(&self, edit: &Edit) -> String {
        let ignored = self.unlisted.seen.get(&edit.name()).filter(|_| edit.sides.0.is_none());
        let [before, after] = [edit.sides.0, edit.sides.1].map(|side| Some(side?.oid.to_string()));
        [before, after.or(ignored.cloned())].map(|it| it.unwrap_or("none".into())).join("..")
    }

    /// Whether a run on `tree` is known to stand without a look at the files.
    pub fn vouches_for(&self, tree: &str) -> bool {
        self.examined.as_ref().is_some_and(|it| it.tree == tree)
            || self.turns == Turns::Over && self.seen != tree
            || self.trees().all(|it| it == tree)
    }

    /// Makes the tests that are there now existing ones. Until then an agent may rework its own.
    fn close_turn(&mut self) {
        match self.examined.as_ref().map(|it| it.result) {
            Some(Conclusion::Intact) => self.accept(self.seen.clone()),
            Some(Conclusion::Rewritten) if self.later == [self.seen.clone()] => {}
            Some(Conclusion::Rewritten) if self.retrials >= RETRIALS => {
                self.accept(self.seen.clone());
            }
            Some(Conclusion::Rewritten) => self.later = vec![self.seen.clone()],
            _ => self.remember(self.seen.clone()),
        }
    }

    fn remember(&mut self, tree: String) {
        if self.trees().all(|known| *known != tree) {
            if self.later.len() == MAX_LATER_TREES {
                self.later.remove(MAX_LATER_TREES / 2);
            }
            self.later.push(tree);
        }
    }

    fn accept(&mut self, tree: String) {
        (self.accepted, self.later, self.retrials) = (tree, Vec::new(), 0);
        self.before_arrivals = None;
        self.unlisted.unaccepted.clear();
    }
}

impl Project {
    fn reference_path(&self) -> Result<PathBuf> {
        Ok(self.worktree_dir()?.join(RECORD_NAME))
    }

    pub(super) fn reference(&self) -> Result<Option<Reference>> {
        let path = self.reference_path()?;
        let text = muster_os::file::read_text_if_present(&path).map_err(Error::at(&path))?;
        let damaged = |error| {
            Error::new("ledger_error", format!("{} is damaged: {error}", path.display()))
                .remedy(format!("rm {}", path.display()))
        };
        text.map(|text| serde_json::from_str(&text).map_err(damaged)).transpose()
    }

    fn save_reference(&self, reference: &Reference) -> Result<()> {
        let mut trees = std::iter::once(&reference.seen)
            .chain(reference.trees())
            .chain(&reference.before_arrivals);
        for name in (0..MAX_LATER_TREES + 3).map(|slot| format!("tests {slot}")) {
            trees.next().map_or_else(|| self.release(&name), |tree| self.hold(&name, tree))?;
        }
        let path = self.reference_path()?;
        muster_os::file::write_atomically(&path, serde_json::to_vec(reference)?)
            .map_err(Error::at(&path))
    }
}

impl Ledger {
    /// A prompt is about to be entered, so the ignored files are as a person left them.
    pub fn turn_expected(&self, tree: &str) -> Result<()> {
        self.update_reference(Some(tree), |reference| {
            if reference.turns != Turns::Running {
                self.look_at_ignored(reference, Author::Person);
            }
            Ok(())
        })
        .map(drop)
    }

    /// A turn begins while none is running in this worktree. `tree` is from before its first edit:
    /// what changed since the last turn ended is a person's work.
    pub fn turn_began(&self, tree: &str) -> Result<()> {
        self.update_reference(Some(tree), |reference| {
            // A crash can hide the end of a turn.
            let author =
                if reference.turns == Turns::Running { Author::Agent } else { Author::Person };
            self.look_at_tree(reference, tree, author)?;
            // No tree says what ignored files were then, and the agent may have written them since.
            self.look_at_ignored(reference, Author::Agent);
            if author == Author::Agent {
                reference.close_turn();
            }
            reference.turns = Turns::Running;
            Ok(())
        })
        .map(drop)
    }

    /// The last running turn in this worktree has ended, and left `tree`.
    pub fn turn_ended(&self, tree: &str) -> Result<()> {
        self.update_reference(None, |reference| {
            self.look(reference, tree, Author::Agent)?;
            reference.close_turn();
            reference.turns = Turns::Over;
            Ok(())
        })
        .map(drop)
    }

    /// Starts measuring the tests from `tree`, unless they are measured already.
    pub fn start_measuring_tests(&self, tree: &str) -> Result<()> {
        self.update_reference(Some(tree), |_| Ok(())).map(drop)
    }

    /// Where no server tells of turns, the tests that a goal begins with are existing ones.
    pub(crate) fn note_goal_began(&self, tree: &str) -> Result<()> {
        self.update_reference(None, |reference| {
            if reference.turns == Turns::NeverSeen {
                self.project.keep(tree)?;
                reference.remember(tree.to_owned());
            }
            Ok(())
        })
        .map(drop)
    }

    pub(crate) fn note_run_began(&self, tree: &str, origin: Origin) -> Result<()> {
        self.update_reference(None, |reference| {
            let by_person = reference.turns == Turns::Over && origin != Origin::Agent;
            self.look(reference, tree, if by_person { Author::Person } else { Author::Agent })
        })
        .map(drop)
    }

    /// What a run that left `tree` measures the tests from. What a check writes, such as a snapshot
    /// in place of a deleted one, is no person's edit.
    pub(super) fn reference_after_run(&self, tree: &str) -> Result<Reference> {
        let known = self.project.reference()?.filter(|reference| reference.seen == tree);
        let look = |reference: &mut Reference| self.look(reference, tree, Author::Agent);
        known.map_or_else(|| self.update_reference(None, look), Ok)
    }

    /// Notes how the run that began with `used` ended; `None` if its checks did not pass.
    pub(super) fn conclude(&self, used: &Reference, result: Option<Conclusion>) -> Result<()> {
        self.update_reference(None, |reference| {
            if reference.seen != used.seen || reference.accepted != used.accepted {
                return Ok(());
            }
            let is_new = reference.examined.is_none();
            reference.retrials += u32::from(is_new && result == Some(Conclusion::Rewritten));
            reference.examined = result.map(|result| Examined { tree: used.seen.clone(), result });
            // Where no server tells of turns, each run ends one.
            if reference.turns != Turns::Running {
                reference.close_turn();
            }
            Ok(())
        })
        .map(drop)
    }

    /// Accounts for what `author` changed since the files were last looked at.
    fn look(&self, reference: &mut Reference, tree: &str, author: Author) -> Result<()> {
        self.look_at_tree(reference, tree, author)?;
        self.look_at_ignored(reference, author);
        Ok(())
    }

    fn look_at_ignored(&self, reference: &mut Reference, author: Author) {
        let is_suspect = |path: &str| author == Author::Agent && self.project.ignores(path);
        reference.unlisted.update(self.project.settings_files(), is_suspect);
    }

    fn look_at_tree(&self, reference: &mut Reference, tree: &str, author: Author) -> Result<()> {
        let project = &self.project;
        self.take_in_approvals(reference)?;
        let (seen, head) = (reference.seen.clone(), project.head(&reference.head)?);
        if seen != tree {
            project.keep(tree)?;
            reference.examined = None;
        }
        match author {
            Author::Person => reference.move_trees(|onto| project.carry(&seen, tree, onto))?,
            Author::Agent => {
                for (from, to) in project.arrivals(&reference.head, head.commit.as_deref(), tree)? {
                    reference.move_trees(|onto| project.carry(&from, &to, onto))?;
                }
            }
        }
        (reference.seen, reference.head) = (tree.to_owned(), head);
        Ok(())
    }

    fn take_in_approvals(&self, reference: &mut Reference) -> Result<()> {
        for decision in self.store.tagged::<Decision>(DecisionStatus::Approved)? {
            let Subject::Tests { worktree, change } = &decision.subject else { continue };
            if *worktree != self.project.worktree
                || Some(decision.decision_id) <= reference.approval
            {
                continue;
            }
            if change.tree == reference.seen {
                reference.accept(change.tree.clone());
            } else {
                reference.unlisted.unaccepted.retain(|path| !change.paths.contains_key(path));
                let paths = change.paths.keys();
                reference
                    .move_trees(|onto| self.project.take(paths.clone(), &change.tree, onto))?;
            }
            reference.approval = Some(decision.decision_id);
        }
        Ok(())
    }

    /// Changes the record, which starts from `first`, or else from what the branch began with.
    fn update_reference(
        &self,
        first: Option<&str>,
        change: impl FnOnce(&mut Reference) -> Result<()>,
    ) -> Result<Reference> {
        let path = self.project.worktree_dir()?.join(LOCK_NAME);
        let lock = crate::project::open_lock(&path)?;
        lock.lock().map_err(Error::at(&path))?;
        let before = self.project.reference()?;
        let mut reference = before.clone().map_or_else(|| self.first_reference(first), Ok)?;
        change(&mut reference)?;
        if before.as_ref() != Some(&reference) {
            self.project.save_reference(&reference)?;
        }
        Ok(reference)
    }

    fn first_reference(&self, tree: Option<&str>) -> Result<Reference> {
        let (tree, head) = match tree {
            Some(tree) => (
                self.project.keep(tree).map(|()| tree.to_owned())?,
                self.project.head(&Head::default())?,
            ),
            None => self.project.start_of_branch()?,
        };
        // An earlier worktree of this name may have left approvals.
        let approved = self.store.tagged::<Decision>(DecisionStatus::Approved)?;
        Ok(Reference {
            accepted: tree.clone(),
            later: Vec::new(),
            before_arrivals: None,
            seen: tree,
            head,
            unlisted: Unlisted { seen: self.project.settings_files(), ..Unlisted::default() },
            turns: Turns::NeverSeen,
            examined: None,
            retrials: 0,
            approval: approved.last().map(|decision| decision.decision_id),
        })
    }
}
