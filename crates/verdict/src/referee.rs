//! The state machine for one worktree.
//!
//! A turn that changed the files leaves a debt. While there is one, a run goes through these steps,
//! and falls back to `None` when a turn begins or an edit outdates it:
//!
//! ```text
//! None ──no turn, files at rest──▶ Queued ──room──▶ Running ──ended──▶ None
//! ```
//!
//! The debt ends when the ledger has a result for the present files, or no run can give one.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use crate::pace::{Pace, Stakes};
use crate::{Effect, Event, Look, Record, Ruling, RunResult, TurnEnd, Verdict};

/// After a run was outdated, the files have to rest this long before the next.
const REST: Duration = Duration::from_secs(2);
/// Runs for one turn. A check that edits the tree would otherwise start itself for ever.
pub const MAX_RUNS: u32 = 3;
const MAX_NAMED_PATHS: usize = 5;

/// What stands between the worktree and its next verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Awaiting {
    #[default]
    Nothing,
    /// A run is owed, and waits for a turn to end.
    Turn,
    Run,
}

#[derive(Clone, Debug, PartialEq)]
enum RunState {
    None,
    Queued,
    Running { tree: String, cancelled: bool },
    InAnotherProcess,
}

#[derive(Clone, Debug)]
struct Debt<P> {
    /// The last is the one in whose environment the checks run.
    panes: Vec<P>,
    /// A result that the files already have does not settle it.
    needs_new_run: bool,
    /// Someone asked, so the run waits for no turn.
    asked: bool,
    runs: u32,
    rest_until: Option<Instant>,
    /// What outdated the last run.
    edited: Vec<String>,
}

/// Why the last debt ended without a result.
#[derive(Clone, Debug)]
struct Fault {
    cause: String,
    /// The run that the files had then. Another one clears the fault.
    checked_unix_ms: Option<i64>,
}

#[derive(Clone, Debug)]
pub struct Referee<P> {
    has_checks: bool,
    pace: Pace,
    look: Option<Result<Look, String>>,
    /// Absent from each look until the ledger has been read for it.
    record: Option<Result<Record, String>>,
    /// The result in the last record that was read, which outlasts a look.
    last_result: Option<RunResult>,
    turns: BTreeSet<P>,
    debt: Option<Debt<P>>,
    run: RunState,
    fault: Option<Fault>,
}

impl<P> Default for Referee<P> {
    fn default() -> Self {
        Self {
            has_checks: false,
            pace: Pace::default(),
            look: None,
            record: None,
            last_result: None,
            turns: BTreeSet::new(),
            debt: None,
            run: RunState::None,
            fault: None,
        }
    }
}

impl<P: Copy + Ord> Referee<P> {
    #[must_use]
    pub fn handle(&mut self, event: Event<P>, now: Instant) -> Vec<Effect<P>> {
        let mut effects = Vec::new();
        match event {
            Event::FilesTouched => self.pace.touched(self.stakes(), now),
            Event::Looked(look) => self.looked(look, now),
            Event::LedgerRead(record) => self.ledger_read(record, now),
            Event::HasChecks(has_checks) => self.has_checks = has_checks,
            Event::TurnBegan(pane) => _ = self.turns.insert(pane),
            Event::TurnEnded(pane, end) => self.turn_ended(pane, end),
            Event::StillOwed(pane) => _ = self.owe(pane),
            Event::RunAsked(pane) => {
                let is_running = matches!(self.run, RunState::Running { cancelled: false, .. });
                let debt = self.owe(pane);
                debt.asked = true;
                debt.needs_new_run |= !is_running;
            }
            Event::PaneLeft(pane) => {
                self.turns.remove(&pane);
                self.debt.iter_mut().for_each(|debt| debt.panes.retain(|it| *it != pane));
                self.debt.take_if(|debt| debt.panes.is_empty());
            }
            Event::QueueHasRoom => effects.push(self.take_room()),
            Event::RunEnded(outcome) => self.run_ended(outcome, now, &mut effects),
            Event::OtherRunEnded => (self.run, self.record) = (RunState::None, None),
            Event::DeadlineCame => {
                if self.pace.next_look.is_some_and(|at| at <= now) {
                    effects.push(Effect::Look);
                }
                if let Some(debt) = &mut self.debt {
                    debt.rest_until.take_if(|at| *at <= now);
                }
            }
        }
        self.advance(&mut effects);
        effects
    }

    /// When to send [`Event::DeadlineCame`].
    pub fn deadline(&self) -> Option<Instant> {
        let rest = self.debt.as_ref().and_then(|debt| debt.rest_until);
        self.pace.next_look.into_iter().chain(rest).min()
    }

    /// What a pane shows, given what the ledger says of it for the files of the last look.
    pub fn ruling(&self, recorded: Ruling) -> Ruling {
        if let Some(cause) = self.trouble().filter(|_| self.has_checks) {
            return Ruling::cannot_run(cause);
        }
        if self.awaiting() == Awaiting::Run {
            return Verdict::Checking.into();
        }
        if let Some(fault) = self.fault.as_ref().filter(|_| self.is_trusted()) {
            return Ruling::cannot_run(&fault.cause);
        }
        let unwatched = self.files().and_then(|look| look.unwatched.as_ref());
        match (recorded.verdict, unwatched) {
            (Verdict::Verified | Verdict::Stale, Some(cause)) => Ruling::cannot_run(cause),
            (Verdict::Verified, _) if self.current_record().is_none() => Verdict::Stale.into(),
            (Verdict::Verified, _) if self.pace.is_putting_off() => Verdict::Stale.into(),
            // The lock is held by a cancelled run that has yet to end.
            (Verdict::Checking, _) if matches!(self.run, RunState::Running { .. }) => {
                Verdict::Stale.into()
            }
            _ => recorded,
        }
    }

    pub fn awaiting(&self) -> Awaiting {
        match (&self.run, &self.debt) {
            (RunState::Queued | RunState::InAnotherProcess, _) => Awaiting::Run,
            (RunState::Running { cancelled: false, .. }, _) => Awaiting::Run,
            (_, None) => Awaiting::Nothing,
            _ if self.trouble().is_some() || !self.is_trusted() => Awaiting::Nothing,
            _ if self.waits_for_turn() => Awaiting::Turn,
            _ => Awaiting::Run,
        }
    }

    /// For the next server, which sends [`Event::StillOwed`].
    pub fn owes(&self, pane: P) -> bool {
        self.debt.as_ref().is_some_and(|debt| debt.panes.contains(&pane))
    }

    /// The files that the run under way began with.
    pub fn tree_of_run(&self) -> Option<&str> {
        match &self.run {
            RunState::Running { tree, cancelled: false } => Some(tree),
            _ => None,
        }
    }

    /// Whether a file event has come since the last look.
    pub fn is_touched(&self) -> bool {
        self.pace.next_look.is_some()
    }

    fn files(&self) -> Option<&Look> {
        self.look.as_ref()?.as_ref().ok()
    }

    fn tree(&self) -> Option<&str> {
        self.files()?.tree.as_deref()
    }

    fn current_record(&self) -> Option<&Record> {
        let record = self.record.as_ref()?.as_ref().ok()?;
        (record.tree.as_deref() == self.tree()).then_some(record)
    }

    fn is_trusted(&self) -> bool {
        self.current_record().is_none_or(|record| record.trusted)
    }

    /// Why the files or the ledger could not be read.
    fn trouble(&self) -> Option<&String> {
        let in_ledger = self.record.as_ref().and_then(|record| record.as_ref().err());
        self.look.as_ref().and_then(|look| look.as_ref().err()).or(in_ledger)
    }

    fn waits_for_turn(&self) -> bool {
        !self.turns.is_empty() && !self.debt.as_ref().is_some_and(|debt| debt.asked)
    }

    fn stakes(&self) -> Stakes {
        let at_stake = self.last_result.is_some() || self.awaiting() == Awaiting::Run;
        match self.run {
            RunState::None if self.waits_for_turn() => Stakes::Turn,
            _ if at_stake => Stakes::Verdict,
            _ => Stakes::Nothing,
        }
    }

    fn looked(&mut self, look: Result<Look, String>, now: Instant) {
        self.pace.looked(look.as_ref().map_or(Duration::MAX, |look| look.took), now);
        let moved = self.tree() != look.as_ref().ok().and_then(|it| it.tree.as_deref());
        if let Some(debt) = self.debt.as_mut().filter(|_| moved) {
            debt.rest_until = debt.rest_until.map(|_| now + REST);
        }
        if let (Some(debt), Ok(Look { edited_during_run: edited, .. })) = (&mut self.debt, &look)
            && !edited.is_empty()
        {
            debt.edited.clone_from(edited);
        }
        (self.look, self.record) = (Some(look), None);
    }

    fn ledger_read(&mut self, record: Result<Record, String>, now: Instant) {
        let read = record.as_ref().ok();
        self.last_result = read.and_then(|record| record.result);
        if let Some(newest) = read.filter(|it| it.result.is_some()).map(|it| it.checked_unix_ms) {
            self.fault.take_if(|fault| fault.checked_unix_ms != newest);
            // A look that was put off while nothing was at stake is due now.
            if self.is_touched() {
                self.pace.touched(self.stakes(), now);
            }
        }
        self.record = Some(record);
    }

    fn turn_ended(&mut self, pane: P, end: TurnEnd) {
        self.turns.remove(&pane);
        let could_not_run =
            self.fault.is_some() || self.last_result == Some(RunResult::CouldNotRun);
        if end == TurnEnd::ChangedFiles || end == TurnEnd::ChangedNothing && could_not_run {
            self.owe(pane).needs_new_run |= could_not_run;
        }
    }

    /// Opens a debt, or renews the one that there is.
    fn owe(&mut self, pane: P) -> &mut Debt<P> {
        let old = self.debt.take();
        let needs_new_run = old.as_ref().is_some_and(|debt| debt.needs_new_run);
        let mut panes = old.map(|debt| debt.panes).unwrap_or_default();
        panes.retain(|it| *it != pane);
        panes.push(pane);
        self.fault = None;
        let (runs, rest_until, edited) = (0, None, Vec::new());
        self.debt.insert(Debt { panes, needs_new_run, asked: false, runs, rest_until, edited })
    }

    fn take_room(&mut self) -> Effect<P> {
        let tree = self.tree().map(str::to_owned);
        let debt = self.debt.as_mut().filter(|_| self.run == RunState::Queued);
        let Some((debt, tree)) = debt.zip(tree) else { return Effect::LeaveQueue };
        let Some(&pane) = debt.panes.last() else { return Effect::LeaveQueue };
        (debt.runs, debt.needs_new_run, debt.asked) = (debt.runs + 1, false, false);
        self.run = RunState::Running { tree, cancelled: false };
        if let Some(Ok(look)) = &mut self.look {
            look.edited_during_run.clear();
        }
        Effect::StartRun(pane)
    }

    fn run_ended(
        &mut self,
        outcome: Result<(), String>,
        now: Instant,
        effects: &mut Vec<Effect<P>>,
    ) {
        self.run = RunState::None;
        if let Err(cause) = outcome {
            self.give_up(cause, effects);
        } else if let Some(debt) = self.debt.as_mut().filter(|debt| debt.runs > 0) {
            debt.rest_until = Some(now + REST);
        }
        self.record = None;
    }

    fn give_up(&mut self, cause: String, effects: &mut Vec<Effect<P>>) {
        let checked_unix_ms = self.current_record().and_then(|record| record.checked_unix_ms);
        self.fault = Some(Fault { cause, checked_unix_ms });
        self.end_debt(effects);
    }

    fn end_debt(&mut self, effects: &mut Vec<Effect<P>>) {
        let pane = self.debt.take().and_then(|debt| debt.panes.last().copied());
        effects.extend(pane.map(Effect::Announce));
    }

    /// Takes the next step that the state calls for.
    fn advance(&mut self, effects: &mut Vec<Effect<P>>) {
        if let Some(tree) = self.tree_of_run() {
            // During a turn, a new file is more likely the agent's than the check's.
            let is_outdated = self.files().is_none_or(|look| {
                self.tree() != Some(tree)
                    && (!look.edited_during_run.is_empty() || !self.turns.is_empty())
            });
            if is_outdated {
                self.run = RunState::Running { tree: tree.to_owned(), cancelled: true };
                effects.push(Effect::CancelRun);
            }
        }
        if matches!(self.run, RunState::Running { .. } | RunState::InAnotherProcess) {
            return;
        }
        let record = self.current_record().cloned();
        if let Some(record) = record.as_ref().filter(|record| !record.locked) {
            self.settle(record, effects);
        }
        let is_rested = self.debt.as_ref().is_some_and(|debt| debt.rest_until.is_none());
        let may_run = is_rested && !self.waits_for_turn() && self.trouble().is_none();
        let next = match record {
            Some(Record { locked: true, .. }) => RunState::InAnotherProcess,
            Some(Record { trusted: true, tree: Some(_), .. }) if may_run => RunState::Queued,
            None if may_run => self.run.clone(),
            _ => RunState::None,
        };
        if next != self.run {
            effects.extend((self.run == RunState::Queued).then_some(Effect::LeaveQueue));
            effects.extend((next == RunState::Queued).then_some(Effect::JoinQueue));
            effects.extend((next == RunState::InAnotherProcess).then_some(Effect::AwaitOtherRun));
            self.run = next;
        }
    }

    /// Ends the debt if nothing more can be done for it. It outlasts a wait for trust.
    fn settle(&mut self, record: &Record, effects: &mut Vec<Effect<P>>) {
        let Some(debt) = &self.debt else { return };
        if !self.has_checks || record.result.is_some() && !debt.needs_new_run {
            self.end_debt(effects);
        } else if debt.runs >= MAX_RUNS && self.turns.is_empty() {
            let named: Vec<_> = debt.edited.iter().take(MAX_NAMED_PATHS).cloned().collect();
            let files = if named.is_empty() { "files".to_owned() } else { named.join(", ") };
            let cause = format!(
                "{files} changed during each of {MAX_RUNS} runs of the checks; \
                 what a check writes belongs in .gitignore"
            );
            self.give_up(cause, effects);
        }
    }
}
