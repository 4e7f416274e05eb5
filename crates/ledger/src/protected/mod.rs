//! Which protected paths differ from what a person last approved, and asking about them.
//!
//! A path starts from the contents that it had when it became protected. From there it moves only
//! by an approved decision, or by what arrives from upstream. Goals and commits play no part.

mod caches;
mod upstream;

use std::collections::BTreeSet;

pub(crate) use self::caches::is_cache;
use self::upstream::Upstream;
use crate::{
    Decision, DecisionStatus, Fingerprints, GapKind, Goal, Ledger, Position, Protected, Protection,
    Result, Run, Subject,
    assess::{Assessment, Facts},
    changes::differences,
    text,
};

/// What a path is taken to hold when it becomes protected.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Start {
    /// Someone has just protected the files as they are.
    Present,
    /// The pattern was found in `muster.toml`, so uncommitted changes are nobody's choice yet.
    Committed,
}

impl Ledger {
    /// Records where the patterns that are new to this worktree start from.
    pub(crate) fn begin_protecting(&self, protected: &Protected, start: Start) -> Result<()> {
        if protected.is_empty() || !self.project.is_git() || !self.store.db.is_autocommit() {
            return Ok(());
        }
        let new_to = |records: &[Protection]| -> Vec<String> {
            let is_new = |it: &&String| !records.iter().any(|record| record.patterns.contains(it));
            protected.patterns().iter().filter(is_new).cloned().collect()
        };
        let new_here =
            || Ok::<_, crate::Error>(new_to(&self.store.tagged(&self.project.worktree)?));
        let patterns = new_here()?;
        if patterns.is_empty() {
            return Ok(());
        }
        let mut base = self.project.baseline(&Protected::new(patterns.clone())?)?;
        let present = base.tree.clone();
        // A goal from a release that kept no such records knows what was there before its work.
        if start == Start::Committed
            && self.store.all::<Protection>()?.is_empty()
            && let Some(earlier) = self.goals_here()?.into_iter().find_map(|goal| goal.base)
            && self.project.has_tree(&earlier.committed_tree)?
        {
            base = earlier;
        }
        let tree = match start {
            _ if new_to(&self.store.all()?).is_empty() => None,
            Start::Present => Some(present),
            Start::Committed => Some(self.project.as_checked_out(&base.committed_tree, &present)?),
        };
        let position = self.project.position()?;
        self.write(|tx| {
            if new_here()? == patterns {
                let protection = Protection {
                    protection_id: tx.next_id::<Protection>()?,
                    worktree: self.project.worktree.clone(),
                    position,
                    patterns,
                    tree,
                    ignored: base.ignored_protected,
                };
                tx.put("began", protection)?;
            }
            Ok(())
        })
    }

    /// An agent has come into this worktree. If no work was ever done here, the ignored files that
    /// have appeared since they became protected, such as a `.env`, are a person's.
    pub fn agent_arrived(&self) -> Result<()> {
        let (protected, worktree) = (self.protected()?, &self.project.worktree);
        // A record without patterns is this method's own.
        let is_first = || -> Result<bool> {
            let records = self.store.tagged::<Protection>(worktree)?;
            Ok(!records.is_empty()
                && records.iter().all(|it| !it.patterns.is_empty())
                && self.store.newest_tagged::<Run>(worktree, 1)?.is_empty()
                && self.store.all::<Goal>()?.iter().all(|goal| goal.worktree != *worktree))
        };
        if protected.is_empty() || !is_first()? {
            return Ok(());
        }
        let ignored = self.project.ignored_protected(&protected)?;
        let position = self.project.position()?;
        self.write(|tx| {
            if is_first()? {
                let (protection_id, worktree) = (tx.next_id::<Protection>()?, worktree.clone());
                let (patterns, tree) = (Vec::new(), None);
                tx.put(
                    "began",
                    Protection { protection_id, worktree, position, patterns, tree, ignored },
                )?;
            }
            Ok(())
        })
    }

    /// The protected paths whose contents in `tree` nobody has approved, and those whose approval
    /// is part of this goal's work.
    pub(crate) fn protected_changes(
        &self,
        goal: Option<&Goal>,
        tree: &str,
    ) -> Result<Fingerprints> {
        let protected = self.protected()?;
        if protected.is_empty() {
            return Ok(Fingerprints::new());
        }
        let (answers, records) = (self.answers()?, self.store.all::<Protection>()?);
        let ignored = self.project.ignored_protected(&protected)?;
        let mut changed = self.changed_ignored(&records, &ignored);

        let upstream = Upstream::of(&self.project)?;
        let mut earlier = Vec::new();
        for (record, base) in records.iter().filter_map(|it| Some((it, it.tree.as_ref()?))) {
            let (own, before) =
                (Protected::new(record.patterns.clone())?, Protected::new(earlier.clone())?);
            let covers =
                |path: &str| protected.covers(path) && own.covers(path) && !before.covers(path);
            let measure =
                Measure { ledger: self, answers: &answers, upstream: &upstream, record, tree };
            for (path, now) in measure.changed_paths(base, &covers)? {
                // A file that git has begun to ignore is gone from the tree, but still there.
                changed.insert(path.clone(), ignored.get(&path).cloned().unwrap_or(now));
            }
            earlier.extend(record.patterns.iter().cloned());
        }

        let goal_id = goal.map(|goal| goal.goal_id);
        changed.retain(|path, now| {
            let is_earlier_work = |it: &Decision| goal_id.is_none() || it.goal_id != goal_id;
            let approval = answers.on(path, now).filter(|it| it.status == DecisionStatus::Approved);
            protected.covers(path) && !approval.is_some_and(is_earlier_work)
        });
        Ok(changed)
    }

    /// Each worktree has ignored files of its own. A copy of another's counts as unchanged.
    fn changed_ignored(&self, records: &[Protection], now: &Fingerprints) -> Fingerprints {
        let (own, others): (Vec<_>, Vec<_>) =
            records.iter().partition(|it| it.worktree == self.project.worktree);
        // Where patterns overlap, the earliest record holds.
        let first = own.iter().rev().flat_map(|it| it.ignored.clone()).collect();
        let mut changed = differences(&first, now);
        changed.retain(|path, now| {
            first.contains_key(path) || !others.iter().any(|it| it.ignored.get(path) == Some(now))
        });
        changed
    }

    fn answers(&self) -> Result<Answers> {
        let mut decisions = self.store.tagged::<Decision>(DecisionStatus::Approved)?;
        decisions.extend(self.store.tagged(DecisionStatus::Rejected)?);
        decisions.sort_by_key(|decision| std::cmp::Reverse(decision.decision_id));
        let (worktree, branch) = (self.project.worktree.clone(), self.project.branch());
        Ok(Answers { decisions, worktree, branch })
    }

    pub(crate) fn assess_protected(&self, facts: &Facts, found: &mut Assessment) -> Result<()> {
        let mut unanswered = facts.protected.clone();
        if !unanswered.is_empty() {
            let answers = self.answers()?;
            for decision in &answers.decisions {
                let is_answer = |path: &String, now: &mut String| {
                    answers.on(path, now).is_some_and(|it| it.decision_id == decision.decision_id)
                };
                let paths: Vec<_> = unanswered.extract_if(.., is_answer).map(|it| it.0).collect();
                if paths.is_empty() {
                    continue;
                }
                if decision.status == DecisionStatus::Rejected {
                    let (id, paths) = (decision.decision_id, text::some_of(paths, 5));
                    let text = format!("{id} rejected the change to {paths}; undo it");
                    found.lacks(GapKind::Rejected, text, "muster verify");
                }
                found.decisions.push(decision.clone());
            }
        }
        let mut wanted = !unanswered.is_empty();
        for open in self.store.tagged::<Decision>(DecisionStatus::Open)? {
            match &open.subject {
                Subject::Protected { worktree, .. } if *worktree != self.project.worktree => {}
                Subject::Protected { paths, .. } if *paths == unanswered => {
                    wanted = false;
                    found.awaits(open);
                }
                Subject::Protected { .. }
                    if open.goal_id.is_none()
                        || open.goal_id == facts.goal.map(|it| it.goal_id) =>
                {
                    found.outdated.push(open);
                }
                _ => {}
            }
        }
        if wanted {
            let text =
                format!("Accept the change to protected {}?", text::some_of(unanswered.keys(), 50));
            let (worktree, position) = (self.project.worktree.clone(), self.project.position()?);
            let position = Some(position);
            found.must_ask(text, Subject::Protected { worktree, paths: unanswered, position });
        }
        Ok(())
    }
}

/// What people have said about protected paths, newest first, as seen from one branch of one
/// worktree.
struct Answers {
    decisions: Vec<Decision>,
    worktree: String,
    branch: String,
}

impl Answers {
    fn is_here(&self, worktree: &str, position: &Position) -> bool {
        worktree == self.worktree && position.branch == self.branch
    }

    /// If the decision is an approval given here: its paths, and where the branch stood.
    fn approved_here<'a>(&self, it: &'a Decision) -> Option<(&'a Fingerprints, &'a Position)> {
        let Subject::Protected { worktree, paths, position: Some(position) } = &it.subject else {
            return None;
        };
        let is_approved = it.status == DecisionStatus::Approved;
        (is_approved && self.is_here(worktree, position)).then_some((paths, position))
    }

    fn paths_approved_here(&self) -> impl Iterator<Item = &String> {
        self.decisions.iter().filter_map(|it| self.approved_here(it)).flat_map(|it| it.0.keys())
    }

    fn last_approval_here(&self, path: &str) -> Option<&Position> {
        let mut approvals = self.decisions.iter().filter_map(|it| self.approved_here(it));
        approvals.find(|(paths, _)| paths.contains_key(path)).map(|(_, position)| position)
    }

    /// The answer for these contents. An approval here outdates all that came before it.
    fn on(&self, path: &str, contents: &str) -> Option<&Decision> {
        for decision in &self.decisions {
            let Subject::Protected { paths, .. } = &decision.subject else { continue };
            match paths.get(path) {
                Some(answered) if answered == contents => return Some(decision),
                Some(_) if self.approved_here(decision).is_some() => return None,
                _ => {}
            }
        }
        None
    }
}

/// Compares `tree` with one record of where patterns started.
struct Measure<'a> {
    ledger: &'a Ledger,
    answers: &'a Answers,
    upstream: &'a Upstream<'a>,
    record: &'a Protection,
    tree: &'a str,
}

impl Measure<'_> {
    /// The paths that have moved other than from upstream, whether or not a decision covers that.
    fn changed_paths(&self, base: &str, covers: &dyn Fn(&str) -> bool) -> Result<Fingerprints> {
        let (project, start) = (&self.ledger.project, &self.record.position);
        let base = if project.has_tree(base)? { base.to_owned() } else { project.empty_tree()? };
        let mut unlike_start = self.unlike(&base, covers)?;
        // Another branch may have left before the start, or from upstream.
        if !unlike_start.is_empty() && !self.answers.is_here(&self.record.worktree, start) {
            for commit in start.commit.iter().chain(&start.upstream) {
                if let Some(fork) = project.fork_point(commit)? {
                    unlike_start =
                        &unlike_start & &self.unlike(&project.tree_of(&fork)?, covers)?;
                }
            }
        }

        let mut paths = unlike_start.clone();
        paths.extend(self.answers.paths_approved_here().cloned());
        paths.extend(self.upstream.paths_changed_since(start)?);
        paths.retain(|path| covers(path));
        let approved_at = |path: &str| self.answers.last_approval_here(path).unwrap_or(start);
        let arrivals = self.upstream.arrivals(&paths, self.tree, &approved_at)?;
        let mut changed = project.objects_at(self.tree, &paths)?;
        changed.retain(|path, _| {
            !arrivals.held.contains(path)
                && (unlike_start.contains(path)
                    || arrivals.merged.contains(path)
                    || self.answers.last_approval_here(path).is_some())
        });
        Ok(changed)
    }

    fn unlike(&self, base: &str, covers: &dyn Fn(&str) -> bool) -> Result<BTreeSet<String>> {
        let project = &self.ledger.project;
        let paths = |base: &str| -> Result<BTreeSet<_>> {
            let changes = project.changes(base, self.tree)?.into_iter();
            Ok(changes.map(|change| change.path).filter(|path| covers(path)).collect())
        };
        match paths(base)? {
            none if none.is_empty() => Ok(none),
            _ => paths(&project.as_checked_out(base, self.tree)?),
        }
    }
}
