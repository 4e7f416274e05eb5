//! Working out what each pane shows, from the ledger and the last look at the files.

use std::collections::hash_map::Entry;

use muster_ledger::{Decision, Goal, Ledger, Result, Subject, Trust, text};
use muster_protocol::wire::{self, AlertKind};
use muster_session::{TerminalId, Work};
use muster_verdict::{Event, Reason, Record, Ruling, Verdict};

use super::checks::cause_of;
use super::{Member, Shown, Worktree};

const MAX_SHOWN_DECISIONS: usize = 50;
const MAX_DECISION_CHARS: usize = 500;
/// More than the inbox has room for; the inspector shows the rest.
const MAX_HUNK_BYTES: usize = 8 << 10;
/// Events that are announced at once; a subscriber could not keep up with more.
const MAX_EVENTS: u32 = 1024;

impl Worktree {
    pub(super) fn refresh(&mut self) {
        if !self.outdated {
            return;
        }
        let decisions = self.read_ledger().unwrap_or_else(|error| {
            self.statuses.clear();
            self.members.values_mut().for_each(|member| member.stopping = None);
            self.tell_referee(Event::LedgerRead(Err(cause_of(&error))));
            self.trouble = Some(error);
            Vec::new()
        });
        self.alert_to_conclusions();
        self.update_reviews();
        for (&pane, member) in &mut self.members {
            member.memory.awaits_verdict = self.referee.owes(pane);
        }
        let shown = self.members.iter().map(|(&pane, member)| {
            let work = self.work(pane, member);
            let says_something = member.memory.decision.is_some()
                || member.memory.chosen_route.is_some()
                || work.goal_id.is_some()
                || work.review.is_some()
                || work.ruling.verdict != Verdict::Unchecked;
            Shown {
                pane,
                work: says_something.then_some(work),
                decisions: self
                    .decisions_for(member, &decisions)
                    .map(|it| self.briefly(it))
                    .collect(),
                memory: member.memory.clone(),
            }
        });
        self.update.panes = shown.collect();
        self.update.revision += 1;
        self.outdated = false;
    }

    /// Returns the open decisions.
    fn read_ledger(&mut self) -> Result<Vec<Decision>> {
        let ledger = self.ledger(None)?;
        self.read_statuses(&ledger)?;
        if self.record_what_follows(&ledger)? {
            self.read_statuses(&ledger)?;
        }
        self.tell_referee(Event::LedgerRead(Ok(self.record())));
        self.alert_to_conclusions();
        if self.answer_stops()? {
            self.read_statuses(&ledger)?;
        }
        let open = ledger.decisions_here()?;
        self.read_test_hunks(&ledger, &open);
        for Member { memory, .. } in self.members.values_mut() {
            memory.gave_up.take_if(|id| open.iter().all(|it| it.decision_id != *id));
        }
        self.read_events(&ledger, &open)?;
        Ok(open)
    }

    /// What holds for the worktree, whichever goal it is read for.
    fn record(&self) -> Record {
        let status = self.statuses.values().next();
        let result = status.and_then(|status| status.result);
        Record {
            tree: self.tree().cloned(),
            trusted: status.is_some_and(|status| status.trust == Trust::Trusted),
            result,
            checked_unix_ms: result
                .and(status)
                .and_then(|it| Some(it.packet.as_ref()?.checked_unix_ms)),
            locked: self.statuses.values().any(|it| it.ruling.verdict == Verdict::Checking),
        }
    }

    fn read_test_hunks(&mut self, ledger: &Ledger, open: &[Decision]) {
        self.test_hunks.retain(|id, _| open.iter().any(|it| it.decision_id == *id));
        let is_about_tests = |it: &&Decision| matches!(it.subject, Subject::Tests { .. });
        for id in open.iter().filter(is_about_tests).map(|it| it.decision_id) {
            self.test_hunks.entry(id).or_insert_with(|| {
                let hunks = ledger.decision_diff(id).map(Option::unwrap_or_default);
                let mut hunks = hunks.unwrap_or_else(|error| error.message);
                hunks.truncate(hunks.floor_char_boundary(MAX_HUNK_BYTES));
                text::printable(&hunks)
            });
        }
    }

    fn read_statuses(&mut self, ledger: &Ledger) -> Result<()> {
        let goals = ledger.goals_here()?;
        // A goal that was started outside muster's panes is everyone's, if it is the only one.
        let is_common = |it: &&Goal| it.owner.is_none();
        let mut common = goals.iter().filter(is_common);
        let common = common.next().filter(|_| common.next().is_none());
        let tree = self.tree().cloned();
        self.statuses.clear();
        for member in self.members.values_mut() {
            let goal = member.own(&goals).or(common);
            member.goal = goal.map(|goal| goal.goal_id);
            if let Entry::Vacant(entry) = self.statuses.entry(member.goal) {
                entry.insert(ledger.status_at(goal.cloned(), tree.clone())?);
            }
        }
        Ok(())
    }

    /// Asks the questions, and settles the tasks, that a standing result calls for.
    fn record_what_follows(&mut self, ledger: &Ledger) -> Result<bool> {
        let before = ledger.last_event()?;
        let has_goals = self.statuses.keys().any(Option::is_some);
        for status in self.statuses.values() {
            // The bare worktree and a goal count from different bases, and would undo each other.
            let goal = status.goal.as_ref();
            let state = (goal.map(|it| it.goal_id), status.tasks_settled(), status.criteria.len());
            if status.wants_reassessing
                && goal.is_some() == has_goals
                && !self.reassessed.contains(&state)
                && ledger.reassess(goal).is_ok()
            {
                self.reassessed.push(state);
            }
        }
        let passes = |it: &muster_ledger::Status| {
            it.checked && it.packet.as_ref().is_some_and(|packet| packet.checks_passed())
        };
        if self.statuses.values().any(passes) {
            for id in self.members.values().filter_map(|member| member.memory.gave_up) {
                ledger.withdraw_decision(id)?;
            }
        }
        Ok(ledger.last_event()? != before)
    }

    fn read_events(&mut self, ledger: &Ledger, open: &[Decision]) -> Result<()> {
        let newest = ledger.last_event()?;
        let seen = self.last_event.unwrap_or(newest).max(newest - i64::from(MAX_EVENTS));
        let events = ledger.events_after(seen, MAX_EVENTS)?;
        self.last_event = Some(events.last().map_or(newest, |event| event.seq));
        for event in events.iter().filter(|event| event.event == "decision.opened") {
            let is_it = |it: &&Decision| it.decision_id.to_string() == event.id;
            let asked = self.members.iter().find_map(|(pane, member)| {
                Some((*pane, self.decisions_for(member, open).find(is_it)?))
            });
            if let Some((pane, decision)) = asked {
                let (title, body) =
                    (format!("{} needs you", event.id), self.briefly(decision).text);
                self.update.alerts.push(AlertKind::Request.about(Some(pane), title, body));
            }
        }
        self.update.events.extend(events);
        Ok(())
    }

    /// A goal's decisions show on the pane that has it, and the worktree's others on every pane.
    pub(super) fn decisions_for<'a>(
        &self,
        member: &Member,
        open: &'a [Decision],
    ) -> impl Iterator<Item = &'a Decision> {
        let is_elsewhere = |it: &Decision| {
            it.goal_id.is_some()
                && it.goal_id != member.goal
                && self.statuses.contains_key(&it.goal_id)
        };
        open.iter().filter(move |it| !is_elsewhere(it)).take(MAX_SHOWN_DECISIONS)
    }

    pub(super) fn work(&self, pane: TerminalId, member: &Member) -> Work {
        let (status, decision) = (self.status_of(pane), member.decision());
        let route = decision.as_ref().map(|it| it.route).or(member.memory.chosen_route);
        let gates = &self.automation.gates;
        let has_gate = !self.protected.is_empty()
            || gates.stop_retries > 0
            || gates.plan && member.needs_plan();
        let mut ruling = self.ruling(pane, member);
        Work {
            route: route.unwrap_or_default(),
            plan: decision.map(|it| it.plan).unwrap_or_default(),
            goal_id: member.goal.map(String::from),
            tasks_done: status.map_or(0, |it| it.tasks_settled() as u32),
            tasks_total: status.map_or(0, |it| it.tasks.len() as u32),
            review: self.review_status(pane, member, &mut ruling),
            ruling,
            ungated: has_gate && member.has_agent && !member.hooks.are_live,
            ..Work::default()
        }
    }

    pub(super) fn ruling(&self, pane: TerminalId, member: &Member) -> Ruling {
        let recorded = self.status_of(pane).map(|status| status.ruling.clone());
        match (self.referee.ruling(recorded.unwrap_or_default()), member.memory.gave_up) {
            (Ruling { verdict: Verdict::Failed, .. }, Some(id)) => {
                let detail = format!("the checks still fail, and {id} asks what to do");
                Ruling::needs_human(Reason::Decision, detail)
            }
            (ruling, _) => ruling,
        }
    }

    fn briefly(&self, decision: &Decision) -> wire::Decision {
        wire::Decision {
            id: decision.decision_id.into(),
            text: text::one_line(&decision.text, MAX_DECISION_CHARS),
            since_unix_ms: decision.opened_unix_ms as u64,
            test_hunks: self.test_hunks.get(&decision.decision_id).cloned(),
        }
    }
}
