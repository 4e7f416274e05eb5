//! Carrying out what the referee asks for: a place in the queue, a run of the checks, an alert.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use muster_ledger::{Error, Observer, Origin, Priority, Progress, Result, Trust, text};
use muster_protocol::wire::AlertKind;
use muster_session::TerminalId;
use muster_verdict::{Effect, Event, Reason, Verdict};

use super::{Message, Worktree};
use crate::work::queue::{Room, Ticket};

#[derive(Default)]
pub struct Checks {
    ticket: Option<Ticket>,
    /// What the queue has just offered.
    room: Option<io::Result<Room>>,
    run: Option<RunningChecks>,
    /// The panes whose verdict has come in since the last update.
    concluded: Vec<TerminalId>,
}

/// Dropping it cancels the run.
#[derive(Default)]
struct RunningChecks {
    cancel: Arc<AtomicBool>,
    check: Option<String>,
}

impl Drop for RunningChecks {
    fn drop(&mut self) {
        self.cancel.store(true, Ordering::Relaxed);
    }
}

impl Checks {
    pub fn running_check(&self) -> Option<&String> {
        self.run.as_ref()?.check.as_ref()
    }
}

impl Worktree {
    pub(super) fn tell_referee(&mut self, event: Event<TerminalId>) {
        for effect in self.referee.handle(event, Instant::now()) {
            self.outdated = true;
            match effect {
                Effect::Look => self.look(),
                Effect::JoinQueue => self.join_queue(),
                Effect::LeaveQueue => (self.checks.ticket, self.checks.room) = (None, None),
                Effect::StartRun(pane) => {
                    if let Err(error) = self.start_run(pane) {
                        let _ = self.inbox.send(Message::RunEnded(Err(error)));
                    }
                }
                Effect::CancelRun => self.checks.run = None,
                Effect::AwaitOtherRun => self.await_other_run(),
                Effect::Announce(pane) => self.checks.concluded.push(pane),
            }
        }
    }

    pub fn check_now(&mut self, pane: TerminalId) -> Result<()> {
        self.project.worktree_dir()?;
        self.look();
        self.trouble.clone().map_or(Ok(()), Err)?;
        match self.ledger(None)?.trust_in(&self.project.definition()?)? {
            Trust::NoChecks => {
                let message = "the project has no checks";
                Err(Error::new("no_checks", message).remedy("muster init --check CMD"))
            }
            Trust::Changed | Trust::Unpinned => {
                Err(Error::new("not_trusted", "a human has to trust the checks first")
                    .remedy("muster trust"))
            }
            Trust::Trusted => {
                self.tell_referee(Event::RunAsked(pane));
                Ok(())
            }
        }
    }

    /// Runs the checks, if they may run by themselves and have no result for these files.
    pub fn check_unless_known(&mut self, pane: TerminalId) {
        self.look();
        self.refresh();
        let is_known = self.status_of(pane).is_some_and(|it| it.checked);
        if self.automation.verdicts.auto && !is_known && !self.has_turn() {
            // What keeps them from running shows in the verdict.
            let _ = self.check_now(pane);
        }
    }

    fn join_queue(&mut self) {
        let ticket = self.queue.join(self.project.root.clone());
        let (queue, number) = (Arc::clone(&self.queue), ticket.number);
        self.checks.ticket = Some(ticket);
        let wait = move || Some(Message::Room(number, queue.wait(number)?));
        if let Err(error) = self.in_background(wait) {
            let _ = self.inbox.send(Message::Room(number, Err(error)));
        }
    }

    pub(super) fn room_offered(&mut self, number: u64, room: io::Result<Room>) {
        // An edit that has just been made would only cancel the run.
        if self.referee.is_touched() {
            self.look();
        }
        if self.checks.ticket.take_if(|ticket| ticket.number == number).is_some() {
            self.checks.room = Some(room);
            self.tell_referee(Event::QueueHasRoom);
        }
    }

    fn start_run(&mut self, pane: TerminalId) -> Result<()> {
        let cannot_start = |error| Error::new("io_error", format!("cannot start a run: {error}"));
        let room = self.checks.room.take().transpose().map_err(cannot_start)?;
        let (ledger, inbox) = (self.ledger(Some(pane))?, self.inbox.clone());
        let goal = self.status_of(pane).and_then(|status| status.goal.clone());
        let environment = self.member(pane).environment.clone();
        // A worktree's first run may furnish it with more files.
        let has_run = self.status_of(pane).is_some_and(|status| status.packet.is_some());
        let watched_tree = self.tree().filter(|_| has_run && self.files_are_known()).cloned();
        let cancel = Arc::clone(&self.checks.run.insert(RunningChecks::default()).cancel);
        let run = move || {
            let progress = |progress: Progress| {
                if let Progress::Started(check) = progress {
                    let _ = inbox.send(Message::CheckStarted(check.name.clone()));
                }
            };
            let observer = Observer {
                fleet: Default::default(),
                progress: Some(&progress),
                cancel,
                priority: Priority::Low,
                origin: Origin::Automatic,
                environment,
                watched_tree,
            };
            let outcome = ledger.verify_if_trusted(goal.as_ref(), &observer);
            drop(room);
            Some(Message::RunEnded(outcome.map(drop)))
        };
        self.in_background(run).map_err(cannot_start)
    }

    pub(super) fn check_started(&mut self, name: String) {
        if let Some(run) = &mut self.checks.run {
            run.check = Some(name);
            self.outdated = true;
        }
    }

    pub(super) fn run_ended(&mut self, outcome: Result<()>) {
        (self.checks.run, self.outdated) = (None, true);
        // A run that went to its end has compared the files itself, and all later edits are reported.
        let status = || self.ledger(None)?.status_at(None, self.tree().cloned());
        if outcome.is_err()
            || !self.files_are_known()
            || !status().is_ok_and(|it| it.result.is_some())
        {
            self.look();
        }
        let fault = outcome.err().filter(|error| error.code != "cancelled");
        self.tell_referee(Event::RunEnded(fault.map_or(Ok(()), |error| Err(cause_of(&error)))));
    }

    fn files_are_known(&self) -> bool {
        self.watch.fault.is_none() && self.trouble.is_none() && !self.referee.is_touched()
    }

    fn await_other_run(&mut self) {
        let project = self.project.clone();
        let wait = move || {
            // If the lock cannot be opened, the next reading of the ledger says why.
            let _ = project.wait_for_checks();
            Some(Message::OtherRunEnded)
        };
        if let Err(error) = self.in_background(wait) {
            let error = Error::new("io_error", format!("cannot wait for the checks: {error}"));
            let _ = self.inbox.send(Message::RunEnded(Err(error)));
        }
    }

    fn in_background(
        &self,
        work: impl FnOnce() -> Option<Message> + Send + 'static,
    ) -> io::Result<()> {
        let inbox = self.inbox.clone();
        let thread = std::thread::Builder::new().name("checks".into());
        thread.spawn(move || work().map(|message| inbox.send(message).is_ok())).map(drop)
    }

    /// Tells the person of each verdict that has just come in and is bad news.
    pub(super) fn alert_to_conclusions(&mut self) {
        for pane in std::mem::take(&mut self.checks.concluded) {
            // A stop gate sends the failure to the agent instead.
            let Some(member) = self.members.get(&pane).filter(|it| it.stopping.is_none()) else {
                continue;
            };
            let ruling = self.ruling(pane, member);
            let failure = self.status_of(pane).and_then(|it| it.packet.as_ref()?.failures().next());
            let (title, body) = match failure {
                _ if ruling.reason == Some(Reason::CannotRun) => (
                    "the checks can't run".to_owned(),
                    ruling.detail.as_deref().unwrap_or_default(),
                ),
                Some(check) if ruling.verdict == Verdict::Failed => {
                    let last_line = check.tail.as_ref().and_then(|tail| tail.lines().last());
                    (format!("check {} failed", check.name), last_line.unwrap_or(&check.command))
                }
                _ => continue,
            };
            let (title, body) = (text::one_line(&title, 80), text::one_line(body, 200));
            self.update.alerts.push(AlertKind::Failure.about(Some(pane), title, body));
        }
    }
}

/// An error as a verdict's one sentence.
pub(super) fn cause_of(error: &Error) -> String {
    text::one_line(&error.message, muster_ledger::MAX_DETAIL_CHARS)
}
