//! One worktree and the panes in it, on a thread of their own.
//!
//! The thread sleeps until the server gives it a job, a file changes or a run of the checks ends.
//! It then works out what each pane shows, and sends that back as one [`Update`].

mod checks;
mod gates;
mod inspect;
mod plans;
mod review;
mod shown;
mod turns;
mod watch;

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use muster_ledger::{
    Automation, Baseline, Caller, DecisionId, Error, GoalId, Ledger, Project, Protected, Result,
    Settings, Status,
};
use muster_os::env::Environment;
use muster_protocol::api::HookOutcome;
use muster_protocol::wire::{self, Alert};
use muster_route::{Decision, Route};
use muster_session::{TerminalId, Work};
use muster_verdict::{Awaiting, Event, Look, Referee};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;

pub use self::plans::Source;
use super::queue::{Queue, Room};
use super::routing::Routing;
use crate::files::FileWatches;

/// A command writes several events in a row.
const LEDGER_PAUSE: Duration = Duration::from_millis(10);

pub type Job = Box<dyn FnOnce(&mut Worktree) + Send>;

pub enum Message {
    Job(Job),
    FilesChanged,
    LedgerChanged,
    /// The queue's answer to the ticket with this number.
    Room(u64, io::Result<Room>),
    CheckStarted(String),
    RunEnded(Result<()>),
    OtherRunEnded,
    Stop,
}

pub enum Report {
    /// The thread has begun something that may block. `Done` follows.
    Busy,
    Done(Update),
}

/// What all worktrees use together.
pub struct Shared {
    pub routing: Routing,
    pub files: FileWatches,
    pub queue: Arc<Queue>,
}

#[derive(Default)]
pub struct Update {
    /// How many jobs it reflects.
    pub handled: u64,
    /// Grows whenever an inspection may have changed.
    pub revision: u64,
    pub awaiting: Awaiting,
    /// No turn is under way, and the files are others than when this was last set.
    pub has_new_files: bool,
    /// A look has found other files than the one before.
    pub was_edited: bool,
    /// All of them, or none if nothing has changed.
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

/// What the next server gets to know about a pane.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub owner: String,
    /// The start of the last prompt that asked for work, less its secrets.
    pub task: Option<String>,
    /// The goal of a task that `muster new` gave. Until that is over, no prompt replaces `task`.
    assigned_goal: Option<GoalId>,
    /// Names its review in a main checkout. Unlike `owner`, no later pane has the same.
    review_key: String,
    root: PathBuf,
    /// The policy's answer to the last prompt, as the turn's edits have corrected it.
    decision: Option<Decision>,
    chosen_route: Option<Route>,
    /// When something was last entered between turns, and the files then.
    entered_on: Option<(u64, Baseline)>,
    /// The files as they were when the present turn began.
    turn_base: Option<Baseline>,
    /// A turn has left files that the checks have no result for.
    awaits_verdict: bool,
    stops_refused: u32,
    /// The decision that was opened when the agent ran out of tries.
    gave_up: Option<DecisionId>,
    /// The goals that muster opened for its prompts.
    prompted_goals: Vec<GoalId>,
    /// Its goal, if that is for work that can do harm.
    risky_goal: Option<GoalId>,
}

impl Memory {
    pub fn carried_to(root: &Path, owner: String, old: Option<Self>) -> Self {
        let mut old = old.unwrap_or_default();
        if old.review_key.is_empty() {
            old.review_key = format!("{owner} {}", muster_os::now_unix_ms());
        }
        match old {
            same if same.root == root => same,
            Self { chosen_route, review_key, .. } => {
                Self { owner, review_key, root: root.to_owned(), chosen_route, ..Self::default() }
            }
        }
    }
}

#[derive(Default)]
struct Member {
    memory: Memory,
    has_agent: bool,
    /// Its agent was seen to begin a turn, and not yet to end it.
    is_working: bool,
    environment: Option<Environment>,
    goal: Option<GoalId>,
    prompt: Option<plans::Prompt>,
    turn: turns::Turn,
    hooks: gates::Hooks,
    authorship: review::Authorship,
    /// The stop hook that waits for the checks.
    stopping: Option<oneshot::Sender<HookOutcome>>,
}

pub struct Worktree {
    project: Project,
    routing: Routing,
    inbox: Sender<Message>,
    members: BTreeMap<TerminalId, Member>,
    watch: watch::Watch,
    queue: Arc<Queue>,
    referee: Referee<TerminalId>,
    /// When to take in the ledger's change.
    read_at: Option<Instant>,
    /// The files at the last look; absent outside git, and while nobody needs them.
    files: Option<Baseline>,
    /// The files at the last look that worked, while looks fail.
    files_before_trouble: Option<Baseline>,
    protected: Protected,
    has_checks: bool,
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
    /// The start of each open decision's diff, for those that are about tests.
    test_hunks: HashMap<DecisionId, String>,
    reviews: review::Reviews,
    /// The files, and whether they were discarded, as of the last `has_new_files`.
    announced_files: Option<(String, bool)>,
    update: Update,
}

impl Worktree {
    /// Returns the thread's inbox.
    pub fn start(
        project: Project,
        Shared { routing, files, queue }: Shared,
        last_event: Option<i64>,
        reports: UnboundedSender<Report>,
    ) -> io::Result<Sender<Message>> {
        let (inbox, messages) = mpsc::channel();
        let worktree = Self {
            watch: watch::Watch::new(project.clone(), &files, inbox.clone()),
            project,
            routing,
            inbox: inbox.clone(),
            members: BTreeMap::new(),
            queue,
            referee: Referee::default(),
            read_at: None,
            files: None,
            files_before_trouble: None,
            protected: Protected::default(),
            has_checks: false,
            automation: Automation::default(),
            statuses: HashMap::new(),
            outdated: true,
            reassessed: Vec::new(),
            checks: checks::Checks::default(),
            trouble: None,
            last_event,
            test_hunks: HashMap::new(),
            reviews: review::Reviews::default(),
            announced_files: None,
            update: Update::default(),
        };
        std::thread::Builder::new()
            .name("worktree".into())
            .spawn(move || worktree.serve(&messages, &reports))?;
        Ok(inbox)
    }

    fn serve(mut self, messages: &Receiver<Message>, reports: &UnboundedSender<Report>) {
        loop {
            let first = match self.referee.deadline().into_iter().chain(self.read_at).min() {
                Some(due) => messages.recv_timeout(due.saturating_duration_since(Instant::now())),
                None => messages.recv().map_err(RecvTimeoutError::from),
            };
            let _ = reports.send(Report::Busy);
            // Jobs go first: a turn that has just begun starts from the files before its edits.
            for message in first.into_iter().chain(messages.try_iter()).collect::<Vec<_>>() {
                match message {
                    Message::Job(job) => {
                        job(&mut self);
                        self.update.handled += 1;
                    }
                    Message::FilesChanged => self.tell_referee(Event::FilesTouched),
                    Message::LedgerChanged => {
                        self.read_at.get_or_insert(Instant::now() + LEDGER_PAUSE);
                    }
                    Message::Room(ticket, room) => self.room_offered(ticket, room),
                    Message::CheckStarted(name) => self.check_started(name),
                    Message::RunEnded(outcome) => self.run_ended(outcome),
                    Message::OtherRunEnded => {
                        self.look();
                        self.tell_referee(Event::OtherRunEnded);
                    }
                    Message::Stop => return,
                }
            }
            let now = Instant::now();
            if self.read_at.take_if(|at| *at <= now).is_some() {
                self.outdated = true;
                if self.watch.take_ledger_change() || self.files.is_none() {
                    self.look();
                }
            }
            if self.referee.deadline().is_some_and(|at| at <= now) {
                self.outdated = true;
                self.tell_referee(Event::DeadlineCame);
            }
            self.refresh();
            let files = self.tree().map(|tree| (tree.clone(), self.project.is_discarded()));
            if !self.has_turn() && files != self.announced_files {
                (self.announced_files, self.update.has_new_files) = (files, true);
            }
            let Update { handled, revision, .. } = self.update;
            let next = Update { handled, revision, ..Update::default() };
            self.update.awaiting = self.referee.awaiting();
            let _ = reports.send(Report::Done(std::mem::replace(&mut self.update, next)));
        }
    }

    pub fn join(&mut self, pane: TerminalId, memory: Memory, has_agent: bool) {
        let is_owed = memory.awaits_verdict;
        self.members.insert(pane, Member { memory, has_agent, ..Member::default() });
        self.outdated = true;
        if self.files.is_none() {
            self.look();
        }
        if has_agent {
            self.agent_arrived();
        }
        self.review_joined(pane);
        if is_owed {
            self.tell_referee(Event::StillOwed(pane));
        }
    }

    pub fn leave(&mut self, pane: TerminalId) {
        self.end_turn(pane);
        self.drop_empty_goals(pane);
        self.review_left(pane);
        self.members.remove(&pane);
        self.tell_referee(Event::PaneLeft(pane));
    }

    pub fn set_environment(&mut self, pane: TerminalId, environment: Environment) {
        self.members.entry(pane).and_modify(|member| member.environment = Some(environment));
    }

    pub fn set_agent(&mut self, pane: TerminalId, has_agent: bool) {
        let member = self.member(pane);
        member.has_agent = has_agent;
        if !has_agent {
            member.hooks = gates::Hooks::default();
            self.end_turn(pane);
            return self.review_sees_agent(pane);
        }
        if self.files.is_none() {
            self.look();
        }
        self.agent_arrived();
        self.review_sees_agent(pane);
    }

    /// If this fails, a person is asked about more files, never fewer.
    fn agent_arrived(&self) {
        if let Err(error) = self.ledger(None).and_then(|ledger| ledger.agent_arrived()) {
            log::warn!(
                "cannot note the protected files in {}: {error}",
                self.project.root.display()
            );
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

    /// Reads the project's settings and identifies its files.
    pub fn look(&mut self) {
        let (started, before) = (Instant::now(), self.files.take());
        let touched = self.watch.take_changed_paths();
        let edited_during_run = self.read_files().and_then(|()| {
            let trees = self.referee.tree_of_run().zip(self.tree());
            trees.map_or(Ok(Vec::new()), |(from, to)| self.project.edits_during_run(from, to))
        });
        self.trouble = edited_during_run.as_ref().err().cloned();
        let look = edited_during_run.map(|edited_during_run| Look {
            tree: self.tree().cloned(),
            unwatched: self.watch.fault.clone(),
            edited_during_run,
            took: started.elapsed(),
        });
        let last_read = before.clone().or(self.files_before_trouble.take());
        self.files_before_trouble = last_read.filter(|_| self.trouble.is_some());
        self.outdated = true;
        self.tell_referee(Event::Looked(look.map_err(|error| checks::cause_of(&error))));
        if self.files == before {
            self.watch.mute_ignored(touched, &self.protected);
        } else {
            self.update.was_edited |= before.is_some();
            self.reassessed.clear();
            self.correct_routes();
        }
    }

    fn read_files(&mut self) -> Result<()> {
        let settings = Settings::load(&self.project.root);
        self.has_checks = !settings.as_ref().is_ok_and(|it| it.checks.is_empty());
        self.tell_referee(Event::HasChecks(self.has_checks));
        let ledger = self.ledger(None)?;
        self.watch.follow_ledger();
        if self.last_event.is_none() {
            self.last_event = Some(ledger.last_event()?);
        }
        // The verdict reports broken settings; until they are mended, the last good ones hold.
        if let Ok(settings) = settings {
            self.automation = settings.automation;
        }
        self.protected = ledger.protected()?;
        let is_worked_in = |it: &Member| it.has_agent || it.prompt.is_some() || it.hooks.are_live;
        if self.project.is_git() && (self.has_checks || self.members.values().any(is_worked_in)) {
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
