//! The host of a real run: a thread for each call, the journal on disk, and signals.

mod agents;
mod child;
mod ledger;
mod transcript;
mod worktrees;

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use muster_os::file::write_atomically;
use muster_os::signals::{Signal, Signals};
use muster_os::{now_unix_ms, poll};
use muster_workflow::journal::{Failure, Journal, Launch, Level};
use muster_workflow::progress::Progress;
use muster_workflow::{
    Call, CallId, Entry, Host, Outcome, Plan, Reference, Role, Source, Status, Task, Wake, bundled,
};
use serde_json::Value;

pub use agents::Agents;
pub use child::{end_call, end_leftovers};

use crate::store::JournalWriter;
use crate::{Library, PendingRun, RunFolder, harness};
use worktrees::Worktrees;

/// A power cut loses at most this much of the journal. Syncing each line would cost more than a
/// quick call does.
const SYNC_DELAY: Duration = Duration::from_millis(250);
const REDRAW_INTERVAL: Duration = Duration::from_millis(80);
const DEFAULT_CALL_TIMEOUT_SECONDS: u64 = 3600;

/// Something that shows a run while it goes on.
pub trait Observer: Send {
    /// `progress` already includes `entries`. After a pause, there is one update with none.
    fn update(&mut self, progress: &Progress, entries: &[Entry]);
}

enum Event {
    Finished(CallId, Outcome),
    Note(Level, String),
    Stop,
}

/// What the threads of a run's calls share.
struct Shared {
    request: PendingRun,
    agents: Agents,
    worktrees: Worktrees,
    events: Sender<Event>,
    /// Readable once the run is over.
    ended: io::PipeReader,
    /// The same, in the form that the ledger takes.
    is_over: Arc<AtomicBool>,
}

impl Shared {
    fn note(&self, level: Level, text: String) {
        let _ = self.events.send(Event::Note(level, text));
    }

    fn call_timeout(&self) -> Duration {
        let seconds = self.request.settings.call_timeout_seconds;
        Duration::from_secs(seconds.unwrap_or(DEFAULT_CALL_TIMEOUT_SECONDS).min(u32::MAX.into()))
    }

    fn perform(&self, task: &Task) -> Outcome {
        let outcome = match &task.call {
            Call::Agent(call) => agents::ask(self, task, call),
            Call::Check(call) => ledger::check(self, task, call),
            Call::Approve { question } => ledger::approve(self, task, question),
            Call::Timer { .. } => Ok(Outcome::Value { value: Value::Null, volatile: false }),
        };
        outcome.unwrap_or_else(|error| Outcome::Refused(format!("{error:#}")))
    }
}

struct LiveHost {
    shared: Arc<Shared>,
    events: Receiver<Event>,
    workers: HashMap<CallId, JoinHandle<()>>,
    timers: BTreeSet<(Instant, CallId)>,
    journal: JournalWriter,
    sync_due: Option<Instant>,
    observed: Sender<Entry>,
    has_result: bool,
    first_error: Option<String>,
}

impl Host for LiveHost {
    fn start(&mut self, task: Task) {
        let id = task.id;
        if let Call::Timer { ms } = task.call {
            self.timers.insert((Instant::now() + Duration::from_millis(ms), id));
            return;
        }
        let shared = Arc::clone(&self.shared);
        let work = move || drop(shared.events.send(Event::Finished(id, shared.perform(&task))));
        match thread::Builder::new().spawn(work) {
            Ok(worker) => drop(self.workers.insert(id, worker)),
            Err(error) => {
                let refusal = Outcome::Refused(format!("cannot start a thread: {error}"));
                let _ = self.shared.events.send(Event::Finished(id, refusal));
            }
        }
    }

    fn wait(&mut self) -> Wake {
        loop {
            let now = Instant::now();
            if self.sync_due.take_if(|due| *due <= now).is_some() {
                // A disk that fails here fails the next append, or the last sync, too.
                let _ = self.journal.sync();
            }
            let timer = self.timers.first().copied();
            let due = timer.map(|(due, _)| due).into_iter().chain(self.sync_due).min();
            let patience = due.map_or(Duration::MAX, |due| due.saturating_duration_since(now));
            match self.events.recv_timeout(patience) {
                Ok(Event::Finished(id, outcome)) => {
                    self.workers.remove(&id);
                    return Wake::Finished(id, outcome);
                }
                Ok(Event::Note(level, text)) => drop(self.record(Entry::Note { level, text })),
                Ok(Event::Stop) => return Wake::Stop,
                Err(_) => {
                    if let Some((_, id)) = timer.filter(|(due, _)| *due <= Instant::now()) {
                        self.timers.pop_first();
                        let fired = Outcome::Value { value: Value::Null, volatile: false };
                        return Wake::Finished(id, fired);
                    }
                }
            }
        }
    }

    fn record(&mut self, entry: Entry) -> io::Result<()> {
        match &entry {
            Entry::Result { .. } | Entry::Reused(_) => self.has_result = true,
            Entry::Failed { error, .. } => {
                _ = self.first_error.get_or_insert_with(|| error.clone())
            }
            _ => {}
        }
        let written = self.journal.append(&entry);
        self.sync_due.get_or_insert_with(|| Instant::now() + SYNC_DELAY);
        let _ = self.observed.send(entry);
        written
    }

    fn load(&mut self, reference: &Reference) -> Result<Source, String> {
        self.shared.request.library.load(reference)
    }

    fn role(&mut self, name: &str) -> Result<Role, String> {
        self.shared.request.library.role(name)
    }

    fn serve(&mut self, name: &str, input: Value) -> Result<Value, String> {
        harness::serve(name, input, &self.shared.request).map_err(|error| format!("{error:#}"))
    }
}

/// Carries out a launch in this process.
pub fn execute(request: PendingRun, observers: Vec<Box<dyn Observer>>) -> anyhow::Result<Progress> {
    let (run, library) = (request.run.clone(), request.library.clone());
    let (sender, events) = mpsc::channel();
    stop_on_signals(sender.clone())?;
    let _claim = run.claim()?;
    let before = run.journal()?;
    if before.entries.last().is_some_and(|entry| !matches!(entry, Entry::Ended { .. })) {
        end_leftovers(&run);
    }
    write_atomically(run.script_path(), &request.script.source.text)?;
    let launch = request.launch(tree(&library, &run));
    let plan = Plan {
        script: request.script.clone(),
        args: request.args.clone(),
        replay: before.replay(launch.tree.as_deref()),
        limits: request.limits(),
        services: request.script.source == bundled::harness(),
    };
    let (ended, end) = io::pipe()?;
    let (agents, worktrees) = (Agents::new(&request), Worktrees::new(&library, &run));
    let (observed, observer) = observe(&launch, observers);
    let mut host = LiveHost {
        shared: Arc::new(Shared {
            request,
            agents,
            worktrees,
            events: sender,
            ended,
            is_over: Arc::default(),
        }),
        events,
        workers: HashMap::new(),
        timers: BTreeSet::new(),
        journal: run.journal_writer()?,
        sync_due: None,
        has_result: false,
        first_error: None,
        observed,
    };
    let warnings = resume_warnings(&before, &launch);
    host.record(Entry::Launched(Box::new(launch)))?;
    for text in warnings {
        host.record(Entry::Note { level: Level::Warning, text })?;
    }

    let mut ending = muster_workflow::run(plan, &mut host);
    if let (Status::Completed, false, Some(error)) =
        (ending.status, host.has_result, host.first_error.take())
    {
        (ending.status, ending.error) = (
            Status::Failed,
            Some(Failure::new(format!("every call failed, the first with: {error}"))),
        );
    }

    drop(end);
    host.shared.is_over.store(true, Ordering::Relaxed);
    host.workers.drain().for_each(|(_, worker)| drop(worker.join()));
    for text in host.shared.worktrees.tidy() {
        host.record(Entry::Note { level: Level::Log, text })?;
    }
    host.record(Entry::Ended { ending, tree: tree(&library, &run), unix_ms: now_unix_ms() })?;
    host.journal.sync()?;
    let LiveHost { observed, .. } = host;
    drop(observed);
    observer.thread().unpark();
    observer.join().or_else(|_| run.progress())
}

/// Names the working files that the run acts on: the project's, and those of its worktrees.
pub fn tree(library: &Library, run: &RunFolder) -> Option<String> {
    let mut tree = library.project.snapshot().ok()?.tree;
    for path in Worktrees::new(library, run).existing() {
        let project = muster_ledger::Project::locate(&path, &library.paths.state_dir);
        tree += &format!("+{}", project.and_then(|project| project.snapshot()).ok()?.tree);
    }
    Some(tree)
}

fn resume_warnings(before: &Journal, launch: &Launch) -> Vec<String> {
    let mut warnings = Vec::new();
    if before.last_tree().is_some_and(|tree| Some(tree) != launch.tree.as_deref()) {
        warnings.push(
            "the tree has moved since this run last saw it: reused answers may be out of date, \
             and their edits are not made again"
                .to_owned(),
        );
    }
    if before.damaged_lines > 0 {
        warnings.push(format!("{} damaged journal line(s) were skipped", before.damaged_lines));
    }
    warnings
}

fn stop_on_signals(events: Sender<Event>) -> io::Result<()> {
    let mut signals = Signals::new(&[Signal::INT, Signal::TERM, Signal::HUP])?;
    thread::Builder::new().spawn(move || {
        while poll::readable(&signals, None).is_ok() {
            // Once the run is over, a signal means what it usually does.
            if !signals.take().is_empty() && events.send(Event::Stop).is_err() {
                std::process::exit(0);
            }
        }
    })?;
    Ok(())
}

/// Observers get a thread of their own, so that a slow terminal or server never slows the run.
fn observe(
    launch: &Launch,
    mut observers: Vec<Box<dyn Observer>>,
) -> (Sender<Entry>, JoinHandle<Progress>) {
    let (sender, receiver) = mpsc::channel();
    let mut progress = Progress::new(launch);
    let thread = thread::spawn(move || {
        let mut entries = Vec::new();
        while progress.status == Status::Running {
            if entries.is_empty() {
                let Ok(first) = receiver.recv() else { break };
                entries.push(first);
            } else {
                thread::park_timeout(REDRAW_INTERVAL);
                entries.clear();
            }
            entries.extend(receiver.try_iter());
            entries.iter().for_each(|entry| progress.apply(entry));
            observers.iter_mut().for_each(|observer| observer.update(&progress, &entries));
        }
        progress
    });
    (sender, thread)
}
