//! What agents' hooks are told: context with a prompt, and whether an edit or a stop may go ahead.

use std::fmt::Write;
use std::path::{Component, Path, PathBuf};

use muster_ledger::request::DecisionList;
use muster_ledger::{
    CheckStatus, DecisionStatus, Error, GoalId, Result, Subject, TaskStatus, Todo, Verdict, text,
};
use muster_os::now_unix_ms;
use muster_protocol::api::{HookEvent, HookOutcome, HookTodo, HookTodoStatus};
use muster_route::{PlanAction, Route};
use muster_session::TerminalId;
use muster_verdict::{Awaiting, Event, TurnEnd};
use tokio::sync::oneshot::Sender;

use super::plans::OWN_PROMPT;
use super::{Member, Source, Worktree};

/// How long leave to edit a protected path lasts when it belongs to no goal.
const LEAVE_LASTS_MS: i64 = 24 * 3600 * 1000;
/// Failing checks whose logs an agent is sent.
const MAX_SENT_FAILURES: usize = 3;

#[derive(Default)]
pub struct Hooks {
    /// They have reached this server, and did so in the last whole turn.
    pub are_live: bool,
    heard_in_turn: bool,
}

impl Hooks {
    pub fn turn_ended(&mut self) {
        self.are_live = std::mem::take(&mut self.heard_in_turn);
    }
}

impl Member {
    /// Whether it is on planned work: newly routed so, or carrying on with its goal.
    pub(super) fn needs_plan(&self) -> bool {
        self.decision().is_some_and(|it| {
            it.route == Route::Planned
                || it.plan == PlanAction::Reuse && self.memory.chosen_route.is_none()
        })
    }

    /// Wording alone is too often wrong about size to refuse an edit for it.
    fn must_plan_first(&self, goal: GoalId) -> bool {
        self.memory.chosen_route.is_some() || self.memory.risky_goal == Some(goal)
    }
}

impl Worktree {
    /// Dropping `reply` lets the agent go on.
    pub fn hook(
        &mut self,
        pane: TerminalId,
        event: HookEvent,
        reply: Sender<HookOutcome>,
    ) -> Result<()> {
        let hooks = &mut self.member(pane).hooks;
        hooks.are_live = true;
        // A stop may be heard after its turn was seen to end, and says nothing of the next.
        hooks.heard_in_turn |= !matches!(event, HookEvent::Stop { .. });
        let mut outcome = HookOutcome::default();
        match event {
            HookEvent::SessionStart { resumed: true } => outcome.context = self.handoff(pane)?,
            HookEvent::SessionStart { resumed: false } => {}
            HookEvent::Prompt { text } => {
                if self.prompt(pane, &text, Source::Hook)? {
                    outcome.context = self.context(pane)?;
                }
            }
            HookEvent::BeforeEdit { paths } => outcome.refusal = self.refuse_edit(pane, &paths)?,
            HookEvent::Todos { items } => self.mirror_todos(pane, items)?,
            HookEvent::Stop { failed: false, .. } if self.holds_stop(pane) => {
                self.member(pane).stopping = Some(reply);
                return Ok(());
            }
            HookEvent::Stop { .. } => self.end_turn(pane),
        }
        let _ = reply.send(outcome);
        Ok(())
    }

    fn handoff(&mut self, pane: TerminalId) -> Result<Option<String>> {
        self.refresh();
        let Some(goal) = self.member(pane).goal else { return Ok(None) };
        Ok(Some(self.ledger(Some(pane))?.handoff(Some(goal))?.handoff))
    }

    fn context(&mut self, pane: TerminalId) -> Result<Option<String>> {
        let Some(decision) = self.member(pane).decision() else { return Ok(None) };
        self.refresh();
        let about_goal = match decision.plan {
            PlanAction::None => None,
            PlanAction::Reuse => self.handoff(pane)?,
            PlanAction::Create => self.member(pane).goal.map(|goal| {
                format!("It is goal {goal}. `muster next` names the next step, and `muster finish` closes it.")
            }),
        };
        let parts: Vec<_> = decision.context().into_iter().chain(about_goal).collect();
        Ok((!parts.is_empty()).then(|| parts.join("\n")))
    }

    fn refuse_edit(&mut self, pane: TerminalId, paths: &[String]) -> Result<Option<String>> {
        self.begin_turn(pane);
        let ledger = self.ledger(Some(pane))?;
        // Read afresh: the agent may have added a task or a pattern an instant ago.
        self.protected = ledger.protected()?;
        let goals = ledger.goals_here()?;
        let goal = self.member(pane).own(&goals).map(|goal| goal.goal_id);
        let paths: Vec<_> =
            paths.iter().flat_map(|path| names_in(&self.project.root, path)).collect();
        for path in paths.iter().filter(|path| self.protected.covers(path)) {
            let gives_leave = |it: &muster_ledger::Decision| {
                let is_recent = now_unix_ms() as i64 - it.opened_unix_ms < LEAVE_LASTS_MS;
                (it.status, &it.subject) == (DecisionStatus::Approved, &Subject::Question)
                    && it.goal_id.map_or(is_recent, |of| Some(of) == goal)
                    && it.text == leave_to_edit(path)
            };
            if !ledger.decisions(&DecisionList { open: false })?.iter().any(gives_leave) {
                let question = leave_to_edit(path);
                let question = shlex::try_quote(&question).unwrap_or_default();
                return Ok(Some(format!(
                    "muster refused this edit: {path} is protected. Do not change it in another way. \
                     If the work needs it, run `muster decision open {question}` and wait for a human to approve."
                )));
            }
        }
        if let Some(goal) = goal.filter(|_| self.automation.gates.plan && !paths.is_empty())
            && self.member(pane).needs_plan()
            && ledger.tasks(Some(goal))?.is_empty()
            && (self.member(pane).must_plan_first(goal) || self.edits_are_wide(pane, &paths)?)
        {
            return Ok(Some(format!(
                "muster refused this edit: this is planned work, and {goal} has no plan yet. Write the \
                 steps in your to-do list, or run `muster task add \"STEP\"` for each (in a sandbox, muster's MCP tool \
                 `task_add`), and edit again."
            )));
        }
        paths.into_iter().for_each(|path| self.member(pane).turn.note_edit(path));
        Ok(None)
    }

    fn mirror_todos(&mut self, pane: TerminalId, items: Vec<HookTodo>) -> Result<()> {
        self.refresh();
        let member = self.member(pane);
        // A small job's list is no plan, and must not overwrite that of the pane's goal.
        let Some(goal) = member.goal.filter(|_| member.needs_plan() || member.decision().is_none())
        else {
            return Ok(());
        };
        let todo = |HookTodo { text, status }| Todo {
            key: text.clone(),
            title: text,
            status: match status {
                HookTodoStatus::Pending => TaskStatus::Todo,
                HookTodoStatus::InProgress => TaskStatus::InProgress,
                HookTodoStatus::Done => TaskStatus::Claimed,
            },
        };
        self.ledger_to_change(pane)?
            .replace_todos(goal, &items.into_iter().map(todo).collect::<Vec<_>>())
    }

    /// Whether the stop has to wait for the checks, which are then called for.
    fn holds_stop(&mut self, pane: TerminalId) -> bool {
        self.look();
        let holds = self.automation.gates.stop_retries > 0 && self.turn_changed_files(pane);
        if holds {
            self.tell_referee(Event::TurnEnded(pane, TurnEnd::ChangedFiles));
        }
        holds
    }

    /// Answers the stops whose checks have run, and says whether that changed the ledger.
    pub(super) fn answer_stops(&mut self) -> Result<bool> {
        let mut asked = false;
        if self.referee.awaiting() == Awaiting::Run {
            return Ok(asked);
        }
        let stopping = |(pane, it): (&TerminalId, &mut Member)| Some((*pane, it.stopping.take()?));
        for (pane, reply) in self.members.iter_mut().filter_map(stopping).collect::<Vec<_>>() {
            let has_failed = self.status_of(pane).is_some_and(|status| status.checked);
            let failure = self.failure(pane).filter(|_| has_failed);
            let tries = self.automation.gates.stop_retries;
            let member = self.member(pane);
            if failure.is_some() && member.memory.stops_refused < tries {
                member.memory.stops_refused += 1;
                let _ = reply.send(HookOutcome { refusal: failure, context: None });
                if member.is_working {
                    self.tell_referee(Event::TurnBegan(pane));
                }
                continue;
            }
            if failure.is_some() && member.memory.gave_up.is_none() {
                let text = format!(
                    "The checks still fail after the agent was sent back {}. Look at it, then answer.",
                    text::count(tries as usize, "time")
                );
                let goal = member.goal;
                let decision = self.ledger(Some(pane))?.ask(goal, text)?;
                (self.member(pane).memory.gave_up, asked) = (Some(decision.decision_id), true);
            }
            self.member(pane).memory.stops_refused = 0;
            self.close_turn(pane);
        }
        Ok(asked)
    }

    /// The failing checks and the ends of their logs, in words for the agent.
    fn failure(&self, pane: TerminalId) -> Option<String> {
        let packet = self.status_of(pane).filter(|it| it.result.is_some())?.packet.as_ref()?;
        let unrunnable = packet.checks.iter().filter(|it| it.status == CheckStatus::CannotRun);
        let faults = Vec::from_iter(packet.failures().chain(unrunnable).take(MAX_SENT_FAILURES));
        let outcome = if faults.first()?.status.is_failure() { "fail" } else { "can't run" };
        let mut message = format!(
            "{OWN_PROMPT} on your work, and they {outcome}. Fix the cause; do not weaken the checks or the tests.\n"
        );
        for check in faults {
            let code =
                check.exit_code.map(|code| format!(", exit code {code}")).unwrap_or_default();
            let tail = Vec::from_iter(check.obstacle.iter().chain(&check.tail).cloned()).join("\n");
            let _ = write!(
                message,
                "\nCheck {} (`{}`): {}{code}\n{tail}\n",
                check.name, check.command, check.status
            );
        }
        Some(message)
    }

    pub fn failure_to_send(&mut self, pane: TerminalId) -> Result<String> {
        self.look();
        self.refresh();
        self.failure(pane).ok_or_else(|| {
            let verdict =
                self.status_of(pane).map_or(Verdict::Unchecked, |status| status.ruling.verdict);
            Error::new(
                "nothing_failed",
                format!("no check has failed on these files; they are {verdict}"),
            )
        })
    }
}

fn leave_to_edit(path: &str) -> String {
    format!("May the agent edit protected {path}?")
}

/// The names, from `root`, that a write to `path` would change: its own, and those that links lead to.
fn names_in(root: &Path, path: &str) -> Vec<String> {
    let mut real = PathBuf::new();
    let mut unresolved = PathBuf::new();
    for part in root.join(path).components() {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
        }
        unresolved.clone_from(&real);
        real = real.canonicalize().unwrap_or(real);
    }
    let names = [root.join(path), unresolved, real].map(|it| {
        let name = it.strip_prefix(root).ok()?;
        let is_plain = name.components().all(|part| matches!(part, Component::Normal(_)));
        is_plain.then(|| name.to_string_lossy().into_owned())
    });
    let mut names: Vec<_> = names.into_iter().flatten().collect();
    names.dedup();
    names
}
