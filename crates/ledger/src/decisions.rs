//! Decisions: questions that anyone may ask and only a person may answer.

use crate::{
    Decision, DecisionId, DecisionStatus, Error, GoalId, Ledger, Presence, Result, Subject, goals,
    now_unix_ms,
    request::{DecisionList, DecisionOpen},
    store::Tx,
    text,
};

impl Tx<'_> {
    pub(crate) fn ask(
        &self,
        goal_id: Option<GoalId>,
        text: String,
        subject: Subject,
    ) -> Result<Decision> {
        self.ask_in(Some(self.worktree.to_owned()), goal_id, text, subject)
    }

    fn ask_in(
        &self,
        worktree: Option<String>,
        goal_id: Option<GoalId>,
        text: String,
        subject: Subject,
    ) -> Result<Decision> {
        let decision = Decision {
            decision_id: self.next_id::<Decision>()?,
            goal_id,
            worktree,
            text,
            subject,
            status: DecisionStatus::Open,
            note: None,
            answered_at: None,
            opened_unix_ms: now_unix_ms(),
        };
        self.put("opened", decision)
    }

    pub(crate) fn withdraw(&self, decision: Decision) -> Result<Decision> {
        self.put("withdrawn", Decision { status: DecisionStatus::Withdrawn, ..decision })
    }
}

impl Ledger {
    pub fn decision(&self, id: DecisionId) -> Result<Decision> {
        self.store.get(id)
    }

    pub fn decisions(&self, params: &DecisionList) -> Result<Vec<Decision>> {
        if params.open { self.store.tagged(DecisionStatus::Open) } else { self.store.all() }
    }

    /// The open decisions that bear on this worktree.
    pub fn decisions_here(&self) -> Result<Vec<Decision>> {
        let mut here = Vec::new();
        for decision in self.store.tagged::<Decision>(DecisionStatus::Open)? {
            let worktree = match (&decision.subject, decision.goal_id) {
                (Subject::Protected { worktree, .. } | Subject::Tests { worktree, .. }, _) => {
                    Some(worktree.clone())
                }
                (_, Some(goal)) => Some(self.goal(goal)?.worktree),
                (_, None) => decision.worktree.clone(),
            };
            here.extend(worktree.is_none_or(|it| it == self.project.worktree).then_some(decision));
        }
        Ok(here)
    }

    /// Asks about this worktree as a whole, or about one of its goals.
    pub fn ask(&self, goal: Option<GoalId>, question: String) -> Result<Decision> {
        self.write(|tx| tx.ask(goal, question, Subject::Question))
    }

    pub fn open_decision(&self, params: &DecisionOpen) -> Result<Decision> {
        let text = text::required("question", &params.text)?;
        self.write(|tx| {
            let goal = match params.goal_id {
                _ if params.project => return tx.ask_in(None, None, text, Subject::Question),
                Some(id) => Some(self.unfinished_goal(Some(id))?),
                None => self.goal_or_project(None)?,
            };
            tx.ask(goal.map(|goal| goal.goal_id), text, Subject::Question)
        })
    }

    pub fn approve(&self, id: DecisionId, note: Option<String>, at: Presence) -> Result<Decision> {
        self.answer(id, DecisionStatus::Approved, note, at)
    }

    pub fn reject(&self, id: DecisionId, note: Option<String>, at: Presence) -> Result<Decision> {
        self.answer(id, DecisionStatus::Rejected, note, at)
    }

    fn answer(
        &self,
        id: DecisionId,
        status: DecisionStatus,
        note: Option<String>,
        at: Presence,
    ) -> Result<Decision> {
        let note = goals::reason(&note)?;
        self.write(|tx| {
            let decision = self.decision(id)?;
            // A rejected gate stays shut, so its owner must be able to relent. The answer to a
            // question may already have been acted on.
            let relents = decision.status == DecisionStatus::Rejected
                && decision.subject != Subject::Question;
            if decision.status != DecisionStatus::Open && !relents {
                let message = format!("{id} is already {}", decision.status);
                return Err(
                    Error::new("decision_closed", message).remedy("muster decision list --open")
                );
            }
            tx.put(status, Decision { status, note, answered_at: Some(at), ..decision })
        })
    }

    /// For the code that opened a decision and no longer waits for it. No command does this.
    pub fn withdraw_decision(&self, id: DecisionId) -> Result<Decision> {
        self.write(|tx| match self.decision(id)? {
            open @ Decision { status: DecisionStatus::Open, .. } => tx.withdraw(open),
            answered => Ok(answered),
        })
    }
}
