//! Running the trusted checks by themselves: one run at a time, dropped when an edit outdates it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use muster_ledger::{Error, Observer, Priority, Progress, Result, Trust, Verdict, text};
use muster_protocol::wire::{Alert, AlertKind};
use muster_session::TerminalId;

use super::{Message, Worktree};

/// After a run was dropped, the files have to rest this long before the next.
const REST: Duration = Duration::from_secs(2);
/// Runs for one turn. A check that edits the tree would otherwise start itself for ever.
const MAX_RUNS: u32 = 3;

#[derive(Default)]
pub struct Checks {
    run: Option<Run>,
    /// Another process has the worktree's checks, and a thread waits for it.
    waiting: bool,
    runs: u32,
    pub retry_at: Option<Instant>,
    /// Someone wants a run even if the files have a result.
    demanded: bool,
    /// Why the last turn got no verdict.
    pub fault: Option<String>,
}

struct Run {
    tree: String,
    cancel: Arc<AtomicBool>,
    check: Option<String>,
}

impl Run {
    fn cancel(&self) {
        self.cancel.store(true, Ordering::Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.cancel.load(Ordering::Relaxed)
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.cancel();
    }
}

impl Checks {
    pub fn running_check(&self) -> Option<&String> {
        self.run.as_ref().filter(|run| !run.is_cancelled())?.check.as_ref()
    }

    /// The ledger's verdict, with what only this side knows about runs.
    pub fn adjust(&self, verdict: Verdict) -> Verdict {
        let is_open = matches!(verdict, Verdict::Unchecked | Verdict::Stale);
        match &self.run {
            Some(run) if !run.is_cancelled() => Verdict::Checking,
            Some(_) if self.demanded || self.runs == 0 => Verdict::Checking,
            Some(_) if verdict == Verdict::Checking => Verdict::Stale,
            _ if is_open && (self.retry_at.is_some() || self.fault.is_some()) => Verdict::Stale,
            _ => verdict,
        }
    }
}

impl Worktree {
    /// At a turn's end: wants a verdict if the turn changed the files, or the last one is stale.
    pub(super) fn call_for_verdict(&mut self, pane: TerminalId) {
        let is_stale = self.status_of(pane).is_some_and(|it| it.verdict == Verdict::Stale);
        if is_stale || self.turn_changed_files(pane) {
            self.member(pane).memory.awaits_verdict = true;
            (self.checks.runs, self.checks.retry_at) = (0, None);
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
                self.member(pane).memory.awaits_verdict = true;
                self.checks.demanded = self.checks.run.as_ref().is_none_or(Run::is_cancelled);
                (self.checks.runs, self.checks.retry_at) = (0, None);
                Ok(())
            }
        }
    }

    pub(super) fn files_changed(&mut self) {
        let outdated = self.checks.run.as_ref().filter(|run| Some(&run.tree) != self.tree());
        let newly_outdated = outdated.filter(|run| !run.is_cancelled()).inspect(|run| run.cancel());
        if newly_outdated.is_some() {
            self.checks.runs = self.checks.runs.max(1);
            if let Some((run, tree)) = self.checks.run.as_ref().zip(self.tree())
                && self.checks.runs >= MAX_RUNS
            {
                let changes = self.project.changes(&run.tree, tree).unwrap_or_default();
                self.checks.fault = Some(keeps_changing(changes.iter().map(|it| &it.path)));
            }
        }
        if self.checks.retry_at.is_some() {
            self.checks.retry_at = Some(Instant::now() + REST);
        }
    }

    pub(super) fn check_started(&mut self, name: String) {
        if let Some(run) = &mut self.checks.run {
            run.check = Some(name);
            self.outdated = true;
        }
    }

    pub(super) fn run_ended(&mut self, outcome: Result<()>) {
        self.look();
        self.checks.waiting = false;
        if self.checks.run.take().is_some() && self.checks.runs > 0 {
            self.checks.retry_at = Some(Instant::now() + REST);
        }
        if let Some(error) = outcome.err().filter(|error| error.code != "cancelled") {
            log::warn!("cannot check {}: {error}", self.project.root.display());
            (self.checks.fault, self.checks.runs) = (Some(error.message), MAX_RUNS);
        }
    }

    /// Starts the run that is owed, or settles the debt if the files have their result.
    pub(super) fn pursue_verdict(&mut self) -> Result<()> {
        let Some(status) = self.statuses.values().next() else { return Ok(()) };
        if self.checks.run.is_some() || self.checks.waiting {
            return Ok(());
        }
        if self.statuses.values().any(|status| status.verdict == Verdict::Checking) {
            let project = self.project.clone();
            self.in_background(move || project.wait_for_checks())?;
            self.checks.waiting = true;
            return Ok(());
        }
        let checked = status.checked && !self.checks.demanded;
        let owed = self.members.iter().find(|(_, member)| member.memory.awaits_verdict);
        match (owed.map(|(pane, _)| *pane), self.tree().cloned()) {
            // The run follows as soon as a human has trusted the checks.
            (Some(_), _) if matches!(status.trust, Trust::Changed | Trust::Unpinned) => {}
            (Some(pane), Some(tree))
                if !checked && status.trust == Trust::Trusted && self.checks.runs < MAX_RUNS =>
            {
                if self.checks.retry_at.is_none() {
                    self.start_run(pane, tree)?;
                }
            }
            (owed, _) => {
                let void = status.packet.as_ref().filter(|it| !it.changed_during_checks.is_empty());
                let fault = self.checks.fault.take().filter(|_| !checked);
                let explained = void.filter(|_| !checked && owed.is_some());
                self.checks = Checks {
                    fault: fault.or(explained.map(|it| keeps_changing(&it.changed_during_checks))),
                    ..Checks::default()
                };
                owed.into_iter().for_each(|pane| self.alert_to_failure(pane));
                self.members.values_mut().for_each(|member| member.memory.awaits_verdict = false);
            }
        }
        Ok(())
    }

    pub(super) fn is_pursuing_verdict(&self) -> bool {
        self.checks.run.is_some() || self.checks.waiting || self.checks.retry_at.is_some()
    }

    fn start_run(&mut self, pane: TerminalId, tree: String) -> Result<()> {
        let (ledger, inbox) = (self.ledger(Some(pane))?, self.inbox.clone());
        let goal = self.status_of(pane).and_then(|status| status.goal.clone());
        let run = Run { tree, cancel: Arc::default(), check: None };
        let cancel = Arc::clone(&run.cancel);
        self.in_background(move || {
            let progress = |progress: Progress| {
                if let Progress::Started(check) = progress {
                    let _ = inbox.send(Message::CheckStarted(check.name.clone()));
                }
            };
            let observer = Observer {
                progress: Some(&progress),
                cancel,
                priority: Priority::Low,
                origin: muster_ledger::Origin::Automatic,
                environment: None,
            };
            ledger.verify_if_trusted(goal.as_ref(), &observer).map(drop)
        })?;
        self.checks = Checks { run: Some(run), runs: self.checks.runs + 1, ..Checks::default() };
        Ok(())
    }

    fn in_background(&self, work: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
        let inbox = self.inbox.clone();
        let thread = std::thread::Builder::new().name("checks".into());
        let started = thread.spawn(move || drop(inbox.send(Message::RunEnded(work()))));
        started.map(drop).map_err(|error| Error::new("io_error", error.to_string()))
    }

    fn alert_to_failure(&mut self, pane: TerminalId) {
        // A stop gate sends the failure to the agent instead.
        let is_stopping = self.members.get(&pane).is_some_and(|it| it.stopping.is_some());
        let status = self.status_of(pane).filter(|it| it.checked && !is_stopping);
        let failure = status.and_then(|it| it.packet.as_ref()?.failures().next());
        if let Some(check) = failure {
            let last_line = check.tail.as_ref().and_then(|tail| tail.lines().last());
            let alert = Alert {
                kind: AlertKind::Failure,
                pane: Some(pane),
                title: text::one_line(&format!("check {} failed", check.name), 80),
                body: text::one_line(last_line.unwrap_or(&check.command), 200),
            };
            self.update.alerts.push(alert);
        }
    }
}

fn keeps_changing<'a>(paths: impl IntoIterator<Item = &'a String>) -> String {
    let paths = text::some_of(paths, 5);
    format!(
        "files keep changing while the checks run: {paths}; if a check writes them, add them to .gitignore"
    )
}
