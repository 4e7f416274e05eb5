//! From a prompt to the pane's route and goal.

use std::time::{Duration, Instant};

use muster_ledger::request::{GoalList, GoalStart};
use muster_ledger::{Caller, Goal, GoalStatus, Ledger, Result, Secrets, text};
use muster_review::NOTES_PROMPT;
use muster_route::{ActivePlan, Decision, PlanAction, Route};
use muster_session::TerminalId;

use super::{Member, Worktree};

const MAX_PROMPTED_GOALS: usize = 64;
const MAX_TITLE_CHARS: usize = 200;
/// An agent at work holds a prompt back, and its hook tells of it only when it is taken up.
const SECOND_REPORT_WITHIN: Duration = Duration::from_secs(600);
/// How much of two reports has to agree. A screen wraps a prompt, and may cut it short.
const COMPARED_CHARS: usize = 40;
/// How the prompts that muster writes itself begin. They carry on the work that is under way.
pub const OWN_PROMPT: &str = "muster ran this project's checks";

/// Where a prompt was heard of. With hooks, each prompt is heard of in both.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Screen,
    Hook,
}

pub struct Prompt {
    pub title: String,
    active: ActivePlan,
    /// Its one source so far, and when that told of it.
    heard_once: Option<(Source, Instant)>,
}

impl Prompt {
    fn is_repeated_by(&self, title: &str, source: Source) -> bool {
        let start = |text: &str| -> String {
            text.chars().filter(|c| !c.is_whitespace()).take(COMPARED_CHARS).collect()
        };
        let on_screen = if source == Source::Screen { title } else { &self.title };
        // Agents show a long paste as a note in brackets.
        let is_same = start(title) == start(&self.title) || on_screen.contains("[Pasted");
        is_same
            && self
                .heard_once
                .is_some_and(|(first, at)| first != source && at.elapsed() < SECOND_REPORT_WITHIN)
    }
}

impl Member {
    /// The last prompt's route, under the user's choice if there is one.
    pub(super) fn decision(&self) -> Option<Decision> {
        let decision = self.memory.decision.as_ref()?;
        let active = self.prompt.as_ref().map_or(ActivePlan::None, |prompt| prompt.active);
        let chosen = self.memory.chosen_route.map(|route| decision.overridden(route, active));
        chosen.or(Some(decision.clone()))
    }

    /// Its newest unfinished goal, an open one before a blocked one.
    pub(super) fn own<'a>(&self, goals: &'a [Goal]) -> Option<&'a Goal> {
        let is_own = |goal: &&Goal| goal.owner.as_ref() == Some(&self.memory.owner);
        let unfinished = goals.iter().filter(is_own).filter(|goal| goal.is_unfinished());
        unfinished.max_by_key(|goal| goal.status == GoalStatus::Open)
    }
}

/// For edits, or a user's choice, that no prompt was seen to lead to.
pub(super) fn unprompted() -> Decision {
    Decision {
        route: Route::Noop,
        plan: PlanAction::None,
        playbooks: Vec::new(),
        execution: None,
        reasons: Vec::new(),
        risky: false,
    }
}

/// `/clear` and `!ls` are for the agent's program, not for its model.
fn is_command(prompt: &str) -> bool {
    let first = prompt.split_whitespace().next().unwrap_or_default();
    first.starts_with('!') || first.strip_prefix('/').is_some_and(|name| !name.contains('/'))
}

impl Worktree {
    /// Routes a prompt, and says whether it was one to route.
    pub fn prompt(&mut self, pane: TerminalId, prompt: &str, source: Source) -> Result<bool> {
        if is_command(prompt) {
            return Ok(false);
        }
        let prompt = crate::work::notice::strip(prompt);
        let is_own = [
            OWN_PROMPT,
            NOTES_PROMPT,
            muster_landing::PROMPT_START,
            crate::agents::pause::RESUME_PROMPT,
        ]
        .iter()
        .any(|it| prompt.starts_with(it));
        if prompt.starts_with(NOTES_PROMPT) {
            self.name_turn(pane, "your review's notes");
        }
        if prompt.is_empty() || is_own || !self.automation.prompts.record {
            if source == Source::Hook {
                self.begin_prompted_turn(pane, source);
            }
            return Ok(false);
        }
        let routed = self.route(pane, prompt, source);
        routed.inspect_err(|error| log::warn!("a prompt got no goal: {error}")).map(|()| true)
    }

    fn route(&mut self, pane: TerminalId, prompt: &str, source: Source) -> Result<()> {
        // Secrets go before the cut, which could leave a part of one that nothing would recognise.
        let variables = self.member(pane).environment.iter().flat_map(|it| it.iter());
        let secrets = Secrets::of_this_process().and(variables);
        let title = text::one_line(&secrets.redact(prompt), MAX_TITLE_CHARS);
        self.name_turn(pane, &title);
        let member = self.member(pane);
        let had_plan = member.decision().is_some_and(|it| it.plan != PlanAction::None);
        let first_report = member.prompt.as_mut().filter(|it| it.is_repeated_by(&title, source));
        let (active, heard_once) = match first_report {
            // The hook has the exact text, so it may overrule the screen, but not start a second goal.
            Some(first) if source == Source::Screen || had_plan || first.title == title => {
                first.heard_once = None;
                if source == Source::Hook {
                    self.begin_turn(pane);
                }
                return Ok(());
            }
            Some(first) => (first.active, None),
            None => {
                self.begin_prompted_turn(pane, source);
                (self.active_plan(pane).unwrap_or_default(), Some((source, Instant::now())))
            }
        };
        let decision = self.routing.decide(prompt, active);
        let member = self.member(pane);
        let is_assigned = member.goal.is_some() && member.goal == member.memory.assigned_goal;
        let asks_for_work = decision.route >= Route::Guarded && decision.plan != PlanAction::Reuse;
        // A screen shows a long paste only as a note in brackets.
        let is_first = member.memory.task.is_none() && decision.route != Route::Noop;
        if (asks_for_work || is_first) && !is_assigned && !title.starts_with("[Pasted") {
            member.memory.task = Some(title.clone());
        }
        member.prompt = Some(Prompt { title, active, heard_once });
        (member.memory.decision, member.memory.stops_refused) = (Some(decision), 0);
        self.carry_out_plan(pane)?;
        self.note_risk(pane)?;
        self.correct_route(pane)
    }

    /// A risky request keeps the plan gate shut through the prompts that carry it on.
    fn note_risk(&mut self, pane: TerminalId) -> Result<()> {
        if self.member(pane).memory.decision.as_ref().is_some_and(|it| it.risky) {
            let goals = self.ledger(None)?.goals_here()?;
            let member = self.member(pane);
            member.memory.risky_goal = member.own(&goals).map(|goal| goal.goal_id);
        }
        Ok(())
    }

    /// A goal that only a prompt opened does not outlive its pane with nothing in it.
    pub(super) fn drop_empty_goals(&mut self, pane: TerminalId) {
        for goal in std::mem::take(&mut self.member(pane).memory.prompted_goals) {
            let cancel = |ledger: Ledger| ledger.cancel_goal_if_empty(goal, "its pane is gone");
            if let Err(error) = self.ledger_for_goals(pane).and_then(cancel) {
                log::warn!("cannot cancel {goal}: {error}");
            }
        }
    }

    /// The repository's ledger, even if this worktree has just been removed.
    fn ledger_for_goals(&mut self, pane: TerminalId) -> Result<Ledger> {
        if !self.project.ledger_dir.exists() {
            return self.ledger(Some(pane));
        }
        let owner = Some(self.member(pane).memory.owner.clone());
        Ledger::of(self.project.clone(), Caller { cwd: self.project.root.clone(), pane: owner })
    }

    fn active_plan(&self, pane: TerminalId) -> Result<ActivePlan> {
        let mut goals = self.ledger(None)?.goals(&GoalList { open: false })?;
        goals.retain(|goal| goal.worktree == self.project.worktree);
        let Some(member) = self.members.get(&pane) else { return Ok(ActivePlan::None) };
        let had_one = goals.iter().any(|goal| goal.owner.as_ref() == Some(&member.memory.owner));
        Ok(match member.own(&goals) {
            Some(own) if own.status == GoalStatus::Open => ActivePlan::SamePane,
            Some(_) => ActivePlan::Terminal,
            None if self.goal_to_take_over(&goals).is_some() => ActivePlan::OtherPane,
            None if had_one => ActivePlan::Terminal,
            None => ActivePlan::None,
        })
    }

    /// The newest open goal here; one that no agent is on goes first, and one at work last.
    fn goal_to_take_over<'a>(&self, goals: &'a [Goal]) -> Option<&'a Goal> {
        goals.iter().filter(|goal| goal.status == GoalStatus::Open).max_by_key(|goal| {
            let mut members = self.members.values();
            let owner =
                members.find(|it| it.has_agent && goal.owner.as_ref() == Some(&it.memory.owner));
            owner.map_or(2, |owner| u8::from(owner.memory.turn_base.is_none()))
        })
    }

    fn carry_out_plan(&mut self, pane: TerminalId) -> Result<()> {
        let ledger = self.ledger_to_change(pane)?;
        let member = self.member(pane);
        let active = member.prompt.as_ref().map(|prompt| prompt.active);
        match member.decision().map(|decision| decision.plan) {
            Some(PlanAction::Create)
                if member.goal.is_some() && member.goal == member.memory.assigned_goal =>
            {
                Ok(())
            }
            Some(PlanAction::Create) => self.start_goal(pane, &ledger, "Planned work"),
            Some(PlanAction::Reuse) if active == Some(ActivePlan::OtherPane) => {
                let goals = ledger.goals_here()?;
                let goal = self.goal_to_take_over(&goals).map(|goal| goal.goal_id);
                goal.map_or(Ok(()), |goal| ledger.resume_goal(Some(goal)).map(drop))
            }
            _ => Ok(()),
        }
    }

    /// Starts a goal that is named after the prompt, and measured from before the turn's edits.
    pub(super) fn start_goal(
        &mut self,
        pane: TerminalId,
        ledger: &Ledger,
        unnamed: &str,
    ) -> Result<()> {
        let files = self.files.clone();
        let member = self.member(pane);
        let title = member.prompt.as_ref().map_or(unnamed, |prompt| &prompt.title).to_owned();
        let base = member.memory.turn_base.clone().or(member.turn.base_of_last()).or(files);
        let goal = ledger.start_goal_from(&GoalStart { title, new: true }, base)?;
        let prompted = &mut member.memory.prompted_goals;
        prompted.push(goal.goal_id);
        prompted.drain(..prompted.len().saturating_sub(MAX_PROMPTED_GOALS));
        Ok(())
    }

    /// Opens the goal of a task that `muster new` is about to give. Its `text` is without secrets,
    /// and absent if prompts are not recorded.
    pub fn assign(&mut self, pane: TerminalId, name: &str, text: Option<String>) -> Result<()> {
        self.look();
        let text = text.filter(|_| self.automation.prompts.record);
        let ledger = self.ledger_to_change(pane)?;
        if self.member(pane).own(&ledger.goals_here()?).is_none() {
            self.start_goal(pane, &ledger, text.as_deref().unwrap_or(name))?;
        }
        let memory = &mut self.member(pane).memory;
        (memory.task, memory.assigned_goal) = (text, memory.prompted_goals.last().copied());
        Ok(())
    }

    /// Starts a goal for work that has become planned, unless the pane has one.
    pub(super) fn ensure_goal(&mut self, pane: TerminalId, unnamed: &str) -> Result<()> {
        let ledger = self.ledger_to_change(pane)?;
        let goals = ledger.goals_here()?;
        let member = self.member(pane);
        match (member.own(&goals), &mut member.memory.decision) {
            (Some(Goal { status: GoalStatus::Open, .. }), Some(decision)) => {
                if decision.plan == PlanAction::Create {
                    decision.plan = PlanAction::Reuse;
                }
                Ok(())
            }
            _ => self.start_goal(pane, &ledger, unnamed),
        }
    }

    pub fn override_route(&mut self, pane: TerminalId, route: Option<Route>) -> Result<()> {
        let member = self.member(pane);
        let was_planned = member.decision().is_some_and(|it| it.route == Route::Planned);
        member.memory.chosen_route = route;
        let was_asked = member.memory.decision.as_ref().is_some_and(|it| it.route != Route::Noop);
        if route == Some(Route::Planned) && was_asked && !was_planned {
            self.ensure_goal(pane, "Planned work")?;
        }
        Ok(())
    }
}
