//! Goals: which one a command means, and every change of state but closing.

use crate::{
    Baseline, Criterion, Decision, DecisionStatus, Error, Evidence, EvidenceKind, Goal, GoalId,
    GoalStatus, Ledger, Result, Subject, Task, now_unix_ms,
    records::OPEN,
    request::{GoalList, GoalStart, GoalStop},
    text,
};

impl Ledger {
    pub fn goal(&self, id: GoalId) -> Result<Goal> {
        self.store.get(id)
    }

    pub fn goals(&self, params: &GoalList) -> Result<Vec<Goal>> {
        if params.open { self.store.tagged(OPEN) } else { self.store.all() }
    }

    /// This worktree's unfinished goals.
    pub fn goals_here(&self) -> Result<Vec<Goal>> {
        let mut goals = self.store.tagged::<Goal>(OPEN)?;
        goals.retain(|goal| goal.worktree == self.project.worktree);
        Ok(goals)
    }

    /// The goals here that a command without an id could mean: the pane's own, else those that are
    /// open, else any. A pane's newest plan is its current one.
    fn candidates(&self) -> Result<Vec<Goal>> {
        let mut goals = self.goals_here()?;
        let is_open = |goal: &Goal| goal.status == GoalStatus::Open;
        let is_own = |goal: &&Goal| goal.owner.is_some() && goal.owner == self.caller.pane;
        if let Some(own) = goals.iter().filter(is_own).max_by_key(|goal| is_open(goal)) {
            return Ok(vec![own.clone()]);
        }
        if goals.iter().any(is_open) {
            goals.retain(is_open);
        }
        Ok(goals)
    }

    /// The goal that is named or meant, if there is one.
    pub fn meant_goal(&self, id: Option<GoalId>) -> Result<Option<Goal>> {
        if let Some(id) = id {
            return self.goal(id).map(Some);
        }
        let mut goals = self.candidates()?;
        if goals.len() > 1 {
            let ids = text::some_of(goals.iter().map(|goal| goal.goal_id), 8);
            let message = format!("several goals are open ({ids}); give the id of one");
            return Err(Error::new("ambiguous_goal", message).remedy("muster goal list --open"));
        }
        Ok(goals.pop())
    }

    /// Like [`Self::meant_goal`], for what belongs to the project when no one goal is meant.
    pub fn goal_or_project(&self, id: Option<GoalId>) -> Result<Option<Goal>> {
        match self.meant_goal(id) {
            Err(error) if error.code == "ambiguous_goal" => Ok(None),
            meant => meant,
        }
    }

    pub(crate) fn required_goal(&self, id: Option<GoalId>) -> Result<Goal> {
        self.meant_goal(id)?.ok_or_else(|| {
            Error::new("no_goal", "no goal is open").remedy("muster goal start \"what to achieve\"")
        })
    }

    /// The goal, provided that it can still change.
    pub(crate) fn unfinished_goal(&self, id: Option<GoalId>) -> Result<Goal> {
        let goal = self.required_goal(id)?;
        if goal.is_unfinished() {
            return Ok(goal);
        }
        let message = format!("{} is {}", goal.goal_id, goal.status);
        Err(Error::new("goal_finished", message).remedy("muster goal start \"what to achieve\""))
    }

    /// The working files now; nothing outside git.
    pub fn baseline(&self) -> Result<Option<Baseline>> {
        self.project.is_git().then(|| self.project.baseline(&self.protected()?)).transpose()
    }

    pub fn start_goal(&self, params: &GoalStart) -> Result<Goal> {
        let base = self.baseline()?;
        base.iter().try_for_each(|base| self.project.keep(&base.tree))?;
        base.iter().try_for_each(|base| self.note_goal_began(&base.tree))?;
        self.start_goal_from(params, base)
    }

    /// Starts a goal whose work began earlier, at `base`.
    pub fn start_goal_from(&self, params: &GoalStart, base: Option<Baseline>) -> Result<Goal> {
        let title = text::required("goal's title", &params.title)?;
        let (owner, worktree) = (self.caller.pane.clone(), self.project.worktree.clone());
        self.write(|tx| {
            let is_rival = |goal: &Goal| {
                goal.status == GoalStatus::Open && goal.owner == owner && goal.worktree == worktree
            };
            if let Some(open) = self.store.tagged(OPEN)?.into_iter().find(is_rival)
                && !params.new
            {
                let message = format!(
                    "{} is still open: {}\nFinish or cancel it, or start another with --new",
                    open.goal_id,
                    text::one_line(&open.title, 80)
                );
                return Err(Error::new("active_work_exists", message).remedy("muster finish"));
            }
            let goal = Goal {
                goal_id: tx.next_id::<Goal>()?,
                title,
                status: GoalStatus::Open,
                reason: None,
                owner,
                worktree,
                base,
                packet: None,
                started_unix_ms: now_unix_ms(),
            };
            tx.put("started", goal)
        })
    }

    pub fn block_goal(&self, params: &GoalStop) -> Result<Goal> {
        let reason = reason(&params.reason)?;
        self.write(|tx| {
            let goal = self.unfinished_goal(params.goal_id)?;
            tx.put("blocked", Goal { status: GoalStatus::Blocked, reason, ..goal })
        })
    }

    pub fn cancel_goal(&self, params: &GoalStop) -> Result<Goal> {
        let reason = reason(&params.reason)?;
        self.write(|tx| {
            let goal = self.unfinished_goal(params.goal_id)?;
            let decisions = self.store.of_goal::<Decision>(Some(goal.goal_id))?;
            for decision in decisions.into_iter().filter(|it| it.status == DecisionStatus::Open) {
                // Cancelling must not be a way round a question, so the worktree inherits it.
                match decision.subject {
                    Subject::Question => tx.put("moved", Decision { goal_id: None, ..decision })?,
                    _ => tx.withdraw(decision)?,
                };
            }
            tx.put("cancelled", Goal { status: GoalStatus::Cancelled, reason, ..goal })
        })
    }

    /// Cancels an open goal that has no task, criterion, question or attached evidence.
    pub fn cancel_goal_if_empty(&self, id: GoalId, reason: &str) -> Result<()> {
        let is_attached =
            |it: &Evidence| matches!(it.kind, EvidenceKind::File | EvidenceKind::Command);
        self.write(|tx| {
            let (goal, of) = (self.goal(id)?, Some(id));
            let is_empty = self.store.of_goal::<Task>(of)?.is_empty()
                && self.store.of_goal::<Criterion>(of)?.is_empty()
                && self.store.of_goal::<Decision>(of)?.is_empty()
                && !self.store.of_goal::<Evidence>(of)?.iter().any(is_attached);
            if is_empty && goal.status == GoalStatus::Open && goal.owner == self.caller.pane {
                let reason = Some(reason.to_owned());
                tx.put("cancelled", Goal { status: GoalStatus::Cancelled, reason, ..goal })?;
            }
            Ok(())
        })
    }

    /// Reopens a blocked goal, and makes it this worktree's. Called from a pane, also that pane's.
    pub fn resume_goal(&self, id: Option<GoalId>) -> Result<Goal> {
        self.write(|tx| {
            let goal = self.unfinished_goal(id)?;
            let owner = self.caller.pane.clone().or(goal.owner.clone());
            let (status, worktree) = (GoalStatus::Open, self.project.worktree.clone());
            let resumed = Goal { status, reason: None, owner, worktree, ..goal.clone() };
            if resumed == goal { Ok(goal) } else { tx.put("resumed", resumed) }
        })
    }
}

pub(crate) fn reason(given: &Option<String>) -> Result<Option<String>> {
    given.as_deref().map(|reason| text::required("reason", reason)).transpose()
}
