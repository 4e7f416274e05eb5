//! The one judgement of what a goal still lacks. `verify`, `goal close`, `next` and the verdict
//! all ask it, so they cannot disagree.

use crate::{
    CheckStatus, Criterion, CriterionState, Decision, DecisionStatus, Evidence, EvidenceId,
    EvidenceKind, Fingerprints, Gap, GapKind, Goal, GoalStatus, Ledger, Outcome, Packet, Proof,
    Result, Subject, Task, TaskStatus, Trust, text,
};

pub(crate) struct Facts<'a> {
    pub goal: Option<&'a Goal>,
    pub trust: Trust,
    /// A packet whose checks ran on the present files, under the present definition.
    pub current: Option<&'a Packet>,
    /// Changed protected paths.
    pub protected: &'a Fingerprints,
}

#[derive(Default)]
pub(crate) struct Assessment {
    pub tasks: Vec<Task>,
    pub criteria: Vec<CriterionState>,
    /// The goal's decisions, and those of the project that bear on it.
    pub decisions: Vec<Decision>,
    pub gaps: Vec<Gap>,
    pub risks: Vec<String>,
    /// Decisions that ought to be open and are not.
    pub to_ask: Vec<(String, Subject)>,
    /// Open decisions about protected paths or tests that have since changed again.
    pub outdated: Vec<Decision>,
}

impl Assessment {
    pub fn lacks(&mut self, kind: GapKind, text: impl ToString, command: impl ToString) {
        let at = self.gaps.partition_point(|gap| gap.kind as u8 <= kind as u8);
        self.gaps.insert(at, Gap { kind, text: text.to_string(), command: command.to_string() });
    }

    pub fn outcome(&self) -> Outcome {
        match self.gaps.first().map(|gap| gap.kind) {
            Some(GapKind::Budget) => Outcome::IncompleteBudgetExhausted,
            Some(kind) if kind.needs_human() => Outcome::IncompleteHumanDecisionRequired,
            Some(GapKind::NoChanges) => Outcome::NoChanges,
            Some(_) => Outcome::IncompleteValidation,
            None if self.risks.is_empty() => Outcome::CompletedVerified,
            None => Outcome::CompletedWithRisk,
        }
    }

    pub fn awaits(&mut self, decision: Decision) {
        let id = decision.decision_id;
        let text = format!("{id} awaits a human: {}", text::one_line(&decision.text, 200));
        self.lacks(GapKind::Decision, text, format!("muster decision approve {id}"));
        self.decisions.push(decision);
    }

    pub fn must_ask(&mut self, text: String, subject: Subject) {
        self.lacks(
            GapKind::Unchecked,
            format!("a human has yet to be asked: {text}"),
            "muster verify",
        );
        self.to_ask.push((text, subject));
    }
}

impl Ledger {
    pub(crate) fn assess(&self, facts: &Facts) -> Result<Assessment> {
        let mut found = Assessment::default();
        self.assess_checks(facts, &mut found)?;
        self.assess_tests(facts, &mut found)?;
        self.assess_protected(facts, &mut found)?;
        let goal_id = facts.goal.map(|goal| goal.goal_id);
        let is_question = |decision: &Decision| decision.subject == Subject::Question;
        for open in self.store.tagged::<Decision>(DecisionStatus::Open)? {
            let is_here = open.worktree.as_ref().is_none_or(|it| *it == self.project.worktree);
            if is_question(&open) && open.goal_id.map_or(is_here, |_| open.goal_id == goal_id) {
                found.awaits(open);
            }
        }
        if let Some(goal) = facts.goal {
            if goal.status == GoalStatus::Blocked {
                let text = format!("{} is blocked{}", goal.goal_id, because(&goal.reason));
                found.lacks(GapKind::Blocked, text, format!("muster goal resume {}", goal.goal_id));
            }
            let decisions = self.store.of_goal::<Decision>(goal_id)?;
            self.assess_tasks(goal, &mut found)?;
            self.assess_criteria(goal, facts, &decisions, &mut found)?;
            let is_answered = |it: &Decision| is_question(it) && it.answered_at.is_some();
            found.decisions.extend(decisions.into_iter().filter(is_answered));
        }
        found.decisions.sort_by_key(|decision| decision.decision_id);
        found.decisions.dedup();
        Ok(found)
    }

    fn assess_checks(&self, facts: &Facts, found: &mut Assessment) -> Result<()> {
        let (kind, text, command) = match (facts.trust, facts.current) {
            (Trust::Changed, _) => (
                GapKind::Trust,
                "the checks, their scripts or the protected paths changed since they were trusted",
                "muster trust",
            ),
            _ if !self.project.is_git() => (GapKind::Unchecked, "verifying needs git", "git init"),
            (Trust::NoChecks, _) => {
                (GapKind::Unchecked, "the project has no checks", "muster init --check CMD")
            }
            (Trust::Trusted, Some(packet)) => return self.assess_results(packet, found),
            _ => (GapKind::Unchecked, "the checks have not run on these files", "muster verify"),
        };
        found.lacks(kind, text, command);
        Ok(())
    }

    fn assess_results(&self, packet: &Packet, found: &mut Assessment) -> Result<()> {
        for check in &packet.checks {
            let name = &check.name;
            let Some(log) = check.evidence_id else {
                found.lacks(
                    GapKind::Unchecked,
                    format!("check {name} has not run"),
                    "muster verify",
                );
                continue;
            };
            let fault = match (check.status, check.exit_code) {
                (CheckStatus::Passed, _) if self.citable(log).is_ok() => continue,
                (CheckStatus::Passed | CheckStatus::NotRun, _) => {
                    let text = format!("check {name} has no sound log ({log})");
                    found.lacks(GapKind::Unchecked, text, "muster verify");
                    continue;
                }
                (CheckStatus::CannotRun, _) => {
                    let cause = check.obstacle.as_deref().unwrap_or_default();
                    let text = format!("check {name} can't run: {cause}");
                    found.lacks(GapKind::CannotRun, text, format!("muster evidence show {log}"));
                    continue;
                }
                (CheckStatus::Skipped, _) => "skipped every test".to_owned(),
                (_, Some(code)) => format!("failed with exit code {code}"),
                (_, None) => format!("timed out after {}", check.seconds()),
            };
            found.lacks(
                GapKind::Check,
                format!("check {name} {fault}"),
                format!("muster evidence show {log}"),
            );
        }
        if !packet.changed_during_checks.is_empty() {
            let paths = text::some_of(&packet.changed_during_checks, 5);
            let text = format!(
                "files changed while the checks ran: {paths}; if a check writes them, add them to .gitignore"
            );
            found.lacks(GapKind::Unchecked, text, "muster verify");
        }
        if packet.rewritten_during_checks {
            found.risks.push(
                "files were written while the checks ran, though they ended as they began".into(),
            );
        }
        Ok(())
    }

    fn assess_tasks(&self, goal: &Goal, found: &mut Assessment) -> Result<()> {
        let tasks = self.store.of_goal::<Task>(Some(goal.goal_id))?;
        let mut by_urgency: Vec<_> = tasks.iter().collect();
        by_urgency.sort_by_key(|task| match task.status {
            TaskStatus::InProgress => 0,
            TaskStatus::Todo if task.after.is_empty() || task.is_ready(&tasks) => 1,
            TaskStatus::Blocked => 2,
            _ => 3,
        });
        for task in by_urgency {
            let (id, title) = (task.task_id, text::one_line(&task.title, 120));
            let (start, done) = (
                format!("muster task start {id}"),
                format!("muster task done {id} --evidence E-…"),
            );
            let state = format!("{id} is {}: {title}{}", task.status, because(&task.reason));
            match task.status {
                TaskStatus::InProgress => found.lacks(GapKind::Task, state, done),
                TaskStatus::Todo | TaskStatus::Blocked => found.lacks(GapKind::Task, state, start),
                TaskStatus::Skipped => found.risks.push(state),
                TaskStatus::Claimed => {}
                TaskStatus::Done => drop(self.assess_support(id, &task.evidence, &done, found)?),
            }
        }
        found.tasks = tasks;
        Ok(())
    }

    /// Whether what is cited for a claim still counts.
    fn assess_support(
        &self,
        claim: impl std::fmt::Display,
        cited: &[EvidenceId],
        command: &str,
        found: &mut Assessment,
    ) -> Result<bool> {
        let cited =
            cited.iter().map(|&id| self.store.get(id)).collect::<Result<Vec<Evidence>>>()?;
        if let Some(gone) = cited.iter().find(|evidence| evidence.retracted.is_some()) {
            let text = format!("{claim} rests on {}, which was retracted", gone.evidence_id);
            found.lacks(GapKind::Evidence, text, command);
            return Ok(false);
        }
        if cited.iter().all(|evidence| evidence.kind == EvidenceKind::File) {
            found.risks.push(format!(
                "{claim} rests on an attached file, not on anything that muster ran"
            ));
        }
        Ok(true)
    }

    fn assess_criteria(
        &self,
        goal: &Goal,
        facts: &Facts,
        decisions: &[Decision],
        found: &mut Assessment,
    ) -> Result<()> {
        for criterion in self.store.of_goal::<Criterion>(Some(goal.goal_id))? {
            let id = criterion.criterion_id;
            let unmet = format!("{id} is not met: {}", text::one_line(&criterion.text, 120));
            let meet = format!("muster criterion meet {id} --evidence E-…");
            let met = match &criterion.proof {
                Proof::Evidence { evidence_id: Some(cited) } => {
                    self.assess_support(id, &[*cited], &meet, found)?
                }
                Proof::Evidence { evidence_id: None } => {
                    found.lacks(GapKind::Criterion, unmet, meet);
                    false
                }
                Proof::Check { name } => {
                    let mut checks = facts.current.iter().flat_map(|packet| &packet.checks);
                    let met = checks.any(|it| it.name == *name && it.status == CheckStatus::Passed);
                    if !met {
                        found.lacks(
                            GapKind::Criterion,
                            format!("{unmet} (check {name})"),
                            "muster verify",
                        );
                    }
                    met
                }
                Proof::Human => assess_approval(&criterion, facts, decisions, unmet, found),
            };
            found.criteria.push(CriterionState { criterion, met });
        }
        Ok(())
    }
}

/// A human is asked once the checks pass, and after a rejection once they have passed again.
fn assess_approval(
    criterion: &Criterion,
    facts: &Facts,
    decisions: &[Decision],
    unmet: String,
    found: &mut Assessment,
) -> bool {
    let subject = Subject::Criterion { criterion_id: criterion.criterion_id };
    let passed = facts.current.filter(|packet| packet.checks_passed());
    let newest = decisions.iter().rfind(|decision| decision.subject == subject);
    match (newest, passed) {
        (Some(approved @ Decision { status: DecisionStatus::Approved, .. }), _) => {
            found.decisions.push(approved.clone());
            return true;
        }
        (Some(open @ Decision { status: DecisionStatus::Open, .. }), _) => {
            found.awaits(open.clone())
        }
        (Some(rejected), Some(packet)) if rejected.opened_unix_ms >= packet.checked_unix_ms => {
            let text =
                format!("{unmet}; {} rejected it{}", rejected.decision_id, because(&rejected.note));
            found.lacks(GapKind::Rejected, text, "muster verify");
            found.decisions.push(rejected.clone());
        }
        (_, Some(_)) => found.must_ask(format!("Is this met? {}", criterion.text), subject),
        (_, None) => found.lacks(GapKind::Criterion, unmet, "muster verify"),
    }
    false
}

fn because(reason: &Option<String>) -> String {
    reason.as_ref().map(|reason| format!(" ({})", text::one_line(reason, 120))).unwrap_or_default()
}
