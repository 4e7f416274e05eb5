//! One worktree and the panes in it, on a thread of their own.
//!
//! The thread sleeps until the server gives it a job, a file changes or a run of the checks ends.
//! It then works out what each pane shows, and sends that back as one [`Update`].

mod checks;
mod gates;
mod inspect;
mod plans;
mod shown;
mod turns;
mod watch;

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use muster_ledger::{
    Automation, Baseline, Caller, DecisionId, Error, GoalId, Ledger, Project, Protected, Result,
    Settings, Status,
};
use muster_protocol::api::HookOutcome;
use muster_protocol::wire::{self, Alert};
use muster_route::{Decision, Route};
use muster_session::{TerminalId, Work};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;
use tokio::task::AbortHandle;

pub use self::plans::Source;
use super::routing::Routing;

/// Jobs that may wait for one worktree; more are dropped.
const MAX_WAITING_JOBS: u64 = 4096;
/// The pause after a file event, and between two looks at the files. That one grows with the time
/// that a look takes, so that a busy, large repository costs a fraction of a core.
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// While no verdict is at stake, files that never rest, such as a log that git does not ignore,
/// are looked at ever more rarely: after this many looks with no rest of this length between them.
const RESTLESS_LOOKS: u32 = 20;
const REST: Duration = Duration::from_secs(30);
/// A command writes several events in a row.
const LEDGER_PAUSE: Duration = Duration::from_millis(10);

type Job = Box<dyn FnOnce(&mut Worktree) + Send>;

enum Message {
    Job(Job),
    FilesChanged,
    LedgerChanged,
    CheckStarted(String),
    RunEnded(Result<()>),
    Stop,
}

/// The server's end. Dropping it ends the thread and its run of the checks.
pub struct Link {
    pub project: Project,
    pub sent: u64,
    pub handled: u64,
    inbox: Sender<Message>,
    reader: Option<AbortHandle>,
}

impl Link {
    pub fn read_by(mut self, reader: AbortHandle) -> Self {
        self.reader = Some(reader);
        self
    }

    pub fn send(&mut self, job: Job) {
        if self.sent - self.handled < MAX_WAITING_JOBS && self.inbox.send(Message::Job(job)).is_ok()
        {
            self.sent += 1;
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let _ = self.inbox.send(Message::Stop);
        self.reader.iter().for_each(AbortHandle::abort);
    }
}

#[derive(Default)]
pub struct Update {
    /// How many jobs it reflects.
    pub handled: u64,
    /// Grows whenever an inspection may have changed.
    pub revision: u64,
    pub panes: Vec<Shown>,
    pub events: Vec<muster_ledger::Event>,
    pub alerts: Vec<Alert>,
}

pub struct Shown {
    pub pane: TerminalId,
    pub work: Option<Work>,
    pub decisions: Vec<wire::Decision>,
    pub memory: Memory,
}

/// What the next server gets to know about a pane. It holds no prompt.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub owner: String,
    root: PathBuf,
    /// The policy's answer to the last prompt, as the turn's edits have corrected it.
    decision: Option<Decision>,
    chosen_route: Option<Route>,
    /// The files as they were when the present turn began.
    turn_base: Option<Baseline>,
    /// A turn has left files that the checks have no result for.
    awaits_verdict: bool,
    stops_refused: u32,
    /// The decision that was opened when the agent ran out of tries.
    gave_up: Option<DecisionId>,
}

impl Memory {
    pub fn carried_to(root: &Path, owner: String, old: Option<Self>) -> Self {
        match old.unwrap_or_default() {
            same if same.root == root => same,
            Self { chosen_route, .. } => {
                Self { owner, root: root.to_owned(), chosen_route, ..Self::default() }
            }
        }
    }
}

#[derive(Default)]
struct Member {
    memory: Memory,
    has_agent: bool,
    goal: Option<GoalId>,
    prompt: Option<plans::Prompt>,
    turn: turns::Turn,
    hooks: gates::Hooks,
    /// The stop hook that waits for the checks.
    stopping: Option<oneshot::Sender<HookOutcome>>,
}

pub struct Worktree {
    project: Project,
    routing: Routing,
    inbox: Sender<Message>,
    members: BTreeMap<TerminalId, Member>,
    watch: watch::Watch,
    look_at: Option<Instant>,
    pause: Duration,
    /// When the last look ended, and how many followed each other with no rest.
    looks: (Instant, u32),
    /// The files at the last look; absent outside git, and while nobody needs them.
    files: Option<Baseline>,
    protected: Protected,
    automation: Automation,
    /// How the members' goals stand, and under `None` the bare worktree.
    statuses: HashMap<Option<GoalId>, Status>,
    /// Something has happened since `statuses` was worked out.
    outdated: bool,
    /// The goals, with their counts of settled tasks and of criteria, that were judged on these
    /// files. Each is judged once, so that two servers never take turns at it.
    reassessed: Vec<(Option<GoalId>, usize, usize)>,
    checks: checks::Checks,
    /// Why the files or the ledger could not be read.
    trouble: Option<Error>,
    last_event: Option<i64>,
    update: Update,
}

impl Worktree {
    pub fn start(
        project: Project,
        routing: Routing,
        last_event: Option<i64>,
        updates: UnboundedSender<Update>,
    ) -> io::Result<Link> {
        let (inbox, messages) = mpsc::channel();
        let worktree = Self {
            watch: watch::Watch::new(project.clone(), inbox.clone()),
            project: project.clone(),
            routing,
            inbox: inbox.clone(),
            members: BTreeMap::new(),
            look_at: None,
            pause: SHORTEST_PAUSE,
            looks: (Instant::now(), 0),
            files: None,
            protected: Protected::default(),
            automation: Automation::default(),
            statuses: HashMap::new(),
            outdated: true,
            reassessed: Vec::new(),
            checks: checks::Checks::default(),
            trouble: None,
            last_event,
            update: Update::default(),
        };
        std::thread::Builder::new()
            .name("worktree".into())
            .spawn(move || worktree.serve(&messages, &updates))?;
        Ok(Link { project, sent: 0, handled: 0, inbox, reader: None })
    }

    fn serve(mut self, messages: &Receiver<Message>, updates: &UnboundedSender<Update>) {
        loop {
            let first = match self.look_at.into_iter().chain(self.checks.retry_at).min() {
                Some(due) => messages.recv_timeout(due.saturating_duration_since(Instant::now())),
                None => messages.recv().map_err(RecvTimeoutError::from),
            };
            let handled = self.update.handled;
            // Jobs go first: a turn that has just begun starts from the files before its edits.
            for message in first.into_iter().chain(messages.try_iter()).collect::<Vec<_>>() {
                match message {
                    Message::Job(job) => {
                        job(&mut self);
                        self.update.handled += 1;
                    }
                    Message::FilesChanged => self.plan_look(),
                    Message::LedgerChanged => self.look_within(LEDGER_PAUSE),
                    Message::CheckStarted(name) => self.check_started(name),
                    Message::RunEnded(outcome) => self.run_ended(outcome),
                    Message::Stop => return,
                }
            }
            let is_due = |at: &mut Instant| *at <= Instant::now();
            if self.look_at.take_if(is_due).is_some() {
                self.take_in_file_events();
            }
            self.outdated |= self.checks.retry_at.take_if(is_due).is_some();
            self.refresh();
            if self.update.handled > handled || !self.update.panes.is_empty() {
                let Update { handled, revision, .. } = self.update;
                let next = Update { handled, revision, ..Update::default() };
                let _ = updates.send(std::mem::replace(&mut self.update, next));
            }
        }
    }

    pub fn join(&mut self, pane: TerminalId, memory: Memory, has_agent: bool) {
        self.members.insert(pane, Member { memory, has_agent, ..Member::default() });
        self.outdated = true;
        if self.files.is_none() {
            self.look();
        }
    }

    pub fn leave(&mut self, pane: TerminalId) {
        self.members.remove(&pane);
        self.outdated = true;
    }

    pub fn set_agent(&mut self, pane: TerminalId, has_agent: bool) {
        let member = self.member(pane);
        member.has_agent = has_agent;
        if !has_agent {
            member.hooks = gates::Hooks::default();
            self.end_turn(pane);
        } else if self.files.is_none() {
            self.look();
        }
    }

    /// A member, to change. The server sends jobs only for panes that have joined.
    fn member(&mut self, pane: TerminalId) -> &mut Member {
        self.outdated = true;
        self.members.entry(pane).or_default()
    }

    fn ledger(&self, pane: Option<TerminalId>) -> Result<Ledger> {
        // Opening the ledger would make its folder again, inside a repository that was deleted.
        if !self.project.exists() {
            return Err(Error::new(
                "no_project",
                format!("{} is gone", self.project.root.display()),
            ));
        }
        let owner = pane.and_then(|pane| self.members.get(&pane)).map(|it| it.memory.owner.clone());
        Ledger::of(self.project.clone(), Caller { cwd: self.project.root.clone(), pane: owner })
    }

    pub fn ledger_to_change(&mut self, pane: TerminalId) -> Result<Ledger> {
        self.outdated = true;
        self.ledger(Some(pane))
    }

    fn plan_look(&mut self) {
        let at_stake = self.is_pursuing_verdict() || self.statuses.values().any(|it| it.checked);
        if at_stake || self.looks.0.elapsed() > REST {
            self.looks.1 = 0;
        }
        let doublings = self.looks.1.saturating_sub(RESTLESS_LOOKS);
        let pause = self.pause.saturating_mul(2u32.saturating_pow(doublings)).min(REST);
        self.look_within(pause.saturating_sub(self.looks.0.elapsed()).max(SHORTEST_PAUSE));
    }

    fn look_within(&mut self, pause: Duration) {
        let due = Instant::now() + pause;
        self.look_at = Some(self.look_at.map_or(due, |planned| planned.min(due)));
    }

    fn take_in_file_events(&mut self) {
        self.outdated = true;
        if self.watch.take_ledger_change_only() && self.files.is_some() {
            return;
        }
        self.look();
    }

    /// Reads the project's settings and hashes its files.
    pub fn look(&mut self) {
        let (started, before) = (Instant::now(), self.files.take());
        let touched = self.watch.take_changed_paths();
        self.trouble = self.read_files().err();
        self.pause = (started.elapsed() * 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        self.looks = (Instant::now(), self.looks.1.saturating_add(1));
        (self.outdated, self.look_at) = (true, None);
        if self.files == before {
            self.watch.mute_ignored(touched, &self.protected);
        } else {
            self.reassessed.clear();
            self.files_changed();
            self.correct_routes();
        }
    }

    fn read_files(&mut self) -> Result<()> {
        let ledger = self.ledger(None)?;
        self.watch.follow_ledger();
        if self.last_event.is_none() {
            self.last_event = Some(ledger.last_event()?);
        }
        let settings = Settings::load(&self.project.root);
        let has_checks = !settings.as_ref().is_ok_and(|it| it.checks.is_empty());
        // The verdict reports broken settings; until they are mended, the last good ones hold.
        if let Ok(settings) = settings {
            self.automation = settings.automation;
        }
        self.protected = ledger.protected()?;
        let is_worked_in = |it: &Member| it.has_agent || it.prompt.is_some() || it.hooks.are_live;
        if self.project.is_git() && (has_checks || self.members.values().any(is_worked_in)) {
            self.watch.follow_files();
            self.files = Some(self.project.baseline(&self.protected)?);
        }
        Ok(())
    }

    fn tree(&self) -> Option<&String> {
        self.files.as_ref().map(|files| &files.tree)
    }

    fn status_of(&self, pane: TerminalId) -> Option<&Status> {
        self.statuses.get(&self.members.get(&pane)?.goal)
    }
}
