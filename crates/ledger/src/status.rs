//! Where things stand: the verdict, the next action, and the five answers that sum it up.

use muster_verdict::{Reason, Ruling, RunResult, Verdict};

use crate::{
    Actor, Definition, Error, Fingerprints, GapKind, Goal, GoalId, Ledger, Next, Packet, Result,
    Status, TaskStatus, Trust, UNPINNED,
    assess::{Assessment, Facts},
    text,
};

/// The length of a verdict's one sentence.
pub const MAX_DETAIL_CHARS: usize = 400;

impl Ledger {
    pub fn next(&self, id: Option<GoalId>) -> Result<Next> {
        match self.meant_goal(id) {
            Err(Error { code: "ambiguous_goal", message, .. }) => {
                Ok(Next::new(Actor::Agent, message, "muster next --goal G-…"))
            }
            goal => Ok(self.status(goal?)?.next),
        }
    }

    /// The goal that is named or meant; with none open, the newest.
    pub fn show_goal(&self, id: Option<GoalId>) -> Result<Status> {
        let goal = match self.meant_goal(id)? {
            Some(goal) => goal,
            None => self.store.all::<Goal>()?.pop().map_or_else(|| self.required_goal(None), Ok)?,
        };
        self.status(Some(goal))
    }

    /// How a goal, or the bare worktree, stands at this moment. It runs no check and records nothing.
    pub fn status(&self, goal: Option<Goal>) -> Result<Status> {
        let snapshot = self.project.is_git().then(|| self.project.snapshot()).transpose()?;
        self.status_at(goal, snapshot.map(|snapshot| snapshot.tree))
    }

    /// Like [`Self::status`], for a caller that has just hashed the tree.
    pub fn status_at(&self, goal: Option<Goal>, tree: Option<String>) -> Result<Status> {
        let (definition, broken) = match self.project.definition() {
            Ok(definition) => (definition, None),
            Err(error) => (Definition::default(), Some(error)),
        };
        let trust = self.trust_in(&definition)?;
        let run = tree.as_ref().map(|tree| self.run_for(tree)).transpose()?.flatten();
        let packet = run.as_ref().and_then(|run| self.load_packet(run.packet).ok());
        let is_current =
            |it: &&Packet| Some(&it.tree) == tree.as_ref() && it.definition == definition;
        let current = match packet.as_ref().filter(is_current) {
            Some(packet) if self.tests_were_examined(packet)? => Some(packet),
            _ => None,
        };
        let goal_id = goal.as_ref().map(|goal| goal.goal_id);
        let protected = match current {
            Some(packet) => self.protected_changes(goal.as_ref(), &packet.tree)?,
            None => Fingerprints::new(),
        };
        let mut found =
            self.assess(&Facts { goal: goal.as_ref(), trust, current, protected: &protected })?;
        let broken = broken.map(|error| text::one_line(&error.message, MAX_DETAIL_CHARS));
        if let Some(cause) = &broken {
            found.gaps.retain(|gap| !matches!(gap.kind, GapKind::Trust | GapKind::Unchecked));
            found.lacks(GapKind::Trust, cause, "muster doctor");
        }
        // These are too dear to work out each time, and hold for as long as the packet does.
        if let Some(packet) = current.filter(|packet| packet.goal_id == goal_id) {
            for gap in packet.gaps.iter().filter(|gap| gap.kind == GapKind::NoChanges) {
                found.lacks(gap.kind, &gap.text, &gap.command);
            }
        }

        let stale_paths = match (&run, &tree) {
            (Some(run), Some(tree)) => self.project.changes(&run.tree, tree).unwrap_or_default(),
            _ => Vec::new(),
        };
        let passed = current.is_some_and(|packet| self.holds(packet));
        let failed = current
            .is_some_and(|it| it.failures().count() > 0 && it.changed_during_checks.is_empty());
        let stale_paths: Vec<_> = stale_paths.into_iter().map(|change| change.path).collect();
        let gap = |kinds: &[GapKind]| {
            let gap = found.gaps.iter().find(|gap| kinds.contains(&gap.kind));
            gap.map(|gap| text::one_line(&gap.text, MAX_DETAIL_CHARS))
        };
        let obstacle = gap(&[GapKind::CannotRun]);
        let result = match obstacle {
            _ if failed => Some(RunResult::Failed),
            Some(_) => Some(RunResult::CouldNotRun),
            None => passed.then_some(RunResult::Passed),
        };
        let ever_ran = packet
            .as_ref()
            .map_or(run.is_some(), |it| it.checks.iter().any(|it| it.evidence_id.is_some()));
        let question = found.to_ask.first().map(|(text, _)| text::one_line(text, MAX_DETAIL_CHARS));
        let ruling = if self.project.is_git() && self.project.is_checking() {
            Verdict::Checking.into()
        } else if let Some(cause) = broken {
            Ruling::cannot_run(cause)
        } else if matches!(trust, Trust::Changed | Trust::Unpinned) {
            let detail = gap(&[GapKind::Trust]).unwrap_or_else(|| UNPINNED.to_owned());
            Ruling::needs_human(Reason::Untrusted, detail)
        } else if failed || gap(&[GapKind::Rejected]).is_some() {
            Ruling { detail: gap(&[GapKind::Rejected, GapKind::Check]), ..Verdict::Failed.into() }
        } else if let Some(cause) = obstacle {
            Ruling::cannot_run(cause)
        } else if trust == Trust::Trusted && !passed && ever_ran {
            let paths = text::one_line(&text::some_of(&stale_paths, 3), MAX_DETAIL_CHARS);
            let detail =
                (!paths.is_empty()).then(|| format!("{paths} changed since the checks ran"));
            Ruling { detail, ..Verdict::Stale.into() }
        } else if let Some(detail) = gap(&[GapKind::TestsChanged]) {
            Ruling::needs_human(Reason::TestsChanged, detail)
        } else if let Some(detail) = gap(&[GapKind::Decision, GapKind::Blocked]).or(question) {
            Ruling::needs_human(Reason::Decision, detail)
        } else if passed && !found.gaps.iter().any(|gap| gap.kind.needs_human()) {
            Verdict::Verified.into()
        } else {
            Verdict::Unchecked.into()
        };
        let has_claims = found.tasks.iter().any(|task| task.status == TaskStatus::Claimed);
        let wants_reassessing = (passed || failed)
            && (!found.to_ask.is_empty() || !found.outdated.is_empty() || passed && has_claims);
        if goal.as_ref().is_some_and(|goal| !goal.is_unfinished()) {
            found.gaps.clear();
        }
        let next = next(goal.as_ref(), &found);
        let Assessment { tasks, criteria, decisions, gaps, risks, .. } = found;
        Ok(Status {
            goal,
            ruling,
            trust,
            tree,
            packet,
            checked: passed || failed,
            result,
            stale_paths,
            tasks,
            criteria,
            decisions,
            gaps,
            risks,
            next,
            wants_reassessing,
        })
    }

    /// Whether a packet's checks passed, and their logs are still there to show it.
    fn holds(&self, packet: &Packet) -> bool {
        let mut logs = packet.checks.iter().filter_map(|check| check.evidence_id);
        packet.checks_passed() && logs.all(|log| self.citable(log).is_ok())
    }
}

fn next(goal: Option<&Goal>, found: &Assessment) -> Next {
    let goal = goal.filter(|goal| goal.is_unfinished());
    match (found.gaps.first(), goal) {
        (Some(gap), _) if gap.kind.needs_human() => {
            Next::new(Actor::Human, &gap.text, &gap.command)
        }
        (Some(gap), goal) if goal.is_some() || gap.kind == GapKind::Check => {
            Next::new(Actor::Agent, &gap.text, &gap.command)
        }
        (_, Some(goal)) => {
            let reason = "the checks pass on these files and nothing is open";
            Next::new(Actor::Agent, reason, format!("muster goal close {}", goal.goal_id))
        }
        (_, None) => {
            Next::new(Actor::Agent, "no goal is open", "muster goal start \"what to achieve\"")
        }
    }
}
