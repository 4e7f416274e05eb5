//! Each pane's route, plan and verdict.
//!
//! All that needs git or SQLite happens on one thread for each worktree in use. This side decides
//! which worktree a pane belongs to, passes on what happens in it, and publishes what comes back.

mod environment;
mod ledger_calls;
mod link;
mod methods;
mod queue;
mod review;
mod routing;
mod worktree;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use muster_detect::Stroke;
use muster_ledger::{Caller, Project};
use muster_os::{process, pty};
use muster_protocol::api::{ApiError, Event};
use muster_protocol::wire::PaneFacts;
use muster_session::{Status, TerminalId};
use muster_term::Input;
use muster_verdict::Awaiting;
use rustc_hash::FxHashMap;
use tokio::sync::{mpsc, oneshot};
use tokio::task::AbortHandle;

pub use self::environment::of as environment_of;
pub use self::ledger_calls::Performed;
use self::link::Link;
pub use self::link::show;
pub use self::methods::hook;
pub use self::queue::Ticket;
use self::queue::{Queue, Rules};
pub use self::review::notice;
use self::routing::Routing;
use self::worktree::{Memory, Shared, Source, Worktree};
use crate::clients::is_deliberate;
use crate::{Handle, Server, moments};

const MEMO: &str = "work";
/// How long a reply that shows a pane's work waits for that to be up to date.
const CATCHING_UP: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Projects {
    /// By their top folder.
    worktrees: HashMap<PathBuf, Link>,
    panes: HashMap<TerminalId, Place>,
    /// Those that have come in since the last visit that took any.
    reports: Vec<(Project, worktree::Report)>,
    routing: Routing,
    queue: Arc<Queue>,
    reviewing: review::Reviewing,
    /// When a client's keyboard gave a pane its latest input.
    typed_at: FxHashMap<TerminalId, Instant>,
    /// Each ledger's newest announced event, as its time and number. Worktrees share a ledger.
    announced: HashMap<PathBuf, (i64, i64)>,
}

struct Place {
    project: Project,
    /// Set while the project has no use for muster: the task that notices its first ledger.
    dormant: Option<AbortHandle>,
}

#[derive(Clone, Copy, PartialEq)]
enum Follow {
    /// So that a shell that passes through a repository leaves nothing in it.
    IfInUse,
    Always,
}

impl Projects {
    fn link(&mut self, pane: TerminalId) -> Option<&mut Link> {
        let place = self.panes.get(&pane).filter(|place| place.dormant.is_none())?;
        self.worktrees.get_mut(&place.project.root)
    }
}

pub fn person_typed(server: &mut Server, pane: TerminalId) {
    server.work.typed_at.insert(pane, Instant::now());
}

/// Where the pane's work happens: an agent may have left the folder that its shell is in.
pub fn directory(server: &Server, pane: TerminalId) -> Option<PathBuf> {
    let pane = server.panes.get(&pane)?;
    let job = pane.facts.agent.as_ref().and_then(|_| pty::foreground_group(pane.pty.get_ref()));
    Some(job.and_then(process::cwd).unwrap_or_else(|| pane.cwd()))
}

/// The git worktree that the pane is in.
pub fn project_of(server: &Server, pane: TerminalId) -> Option<&Project> {
    server.work.panes.get(&pane).map(|place| &place.project).filter(|it| it.is_git())
}

pub fn queue_of_runs(server: &Server) -> Arc<Queue> {
    inform_queue(server);
    Arc::clone(&server.work.queue)
}

/// The name under which the pane owns goals. Like its environment, it outlasts a move.
fn owner_name(server: &Server, pane: TerminalId) -> String {
    let remembered = server.recall::<Memory>(pane, MEMO).map(|memory| memory.owner);
    remembered.unwrap_or_else(|| {
        Caller::pane_name(server.paths.session.as_deref(), &server.pane_id(pane))
    })
}

/// Puts the pane with the worktree that it is in now.
fn place(server: &mut Server, pane: TerminalId, follow: Follow) {
    let Some(directory) = directory(server, pane).filter(|_| server.session().pane(pane).is_some())
    else {
        return;
    };
    let Ok(project) = Project::locate(&directory, &server.paths.state_dir) else {
        server.place_in_checkout(pane, None);
        return leave(server, pane);
    };
    server.place_in_checkout(pane, Some(project.root.as_path()).filter(|_| project.is_git()));
    let memory = server.recall::<Memory>(pane, MEMO);
    let has_agent = server.facts(pane).is_some_and(|it| it.agent.is_some());
    let wanted = follow == Follow::Always || has_agent || project.is_in_use();
    let known = server.work.panes.get(&pane).filter(|place| place.project == project);
    let was_dormant = match known {
        Some(place) if place.dormant.is_none() || !wanted => return,
        known => known.is_some(),
    };
    if server.work.panes.contains_key(&pane) || !wanted {
        leave(server, pane);
    }
    if !wanted {
        if project.is_git() {
            let folder = project.ledger_dir.clone();
            let dormant = Some(server.follow_folders(move |server, changes| {
                server.files.add(changes, &folder);
                place(server, pane, Follow::IfInUse);
            }));
            server.work.panes.insert(pane, Place { project, dormant });
        }
        return;
    }
    if server.work.worktrees.get(&project.root).is_none_or(|link| link.project != project)
        && let Err(error) = start(server, project.clone(), was_dormant.then_some(0))
    {
        return log::error!("cannot follow {}: {error}", project.root.display());
    }
    let memory = Memory::carried_to(&project.root, owner_name(server, pane), memory);
    server.work.panes.insert(pane, Place { project, dormant: None });
    tell(server, pane, move |worktree| worktree.join(pane, memory, has_agent));
    pass_environment(server, pane);
    inform_queue(server);
    if let Some(status) = server.status(pane) {
        tell(server, pane, move |worktree| worktree.take_over_turn(pane, status));
    }
}

/// Starts a worktree's thread. It announces the ledger's events after `seen`, or else from now on.
fn start(server: &mut Server, project: Project, seen: Option<i64>) -> std::io::Result<()> {
    let (sender, mut reports) = mpsc::unbounded_channel();
    let routing = server.work.routing.for_project(&server.paths.config_dir, &project.root);
    let shared =
        Shared { routing, files: server.files.clone(), queue: Arc::clone(&server.work.queue) };
    let inbox = Worktree::start(project.clone(), shared, seen, sender)?;
    // After `git init`, the same folder is another project.
    let others = server.work.panes.iter().filter(|(_, it)| it.project.root == project.root);
    let outdated: Vec<_> = others.filter(|(_, it)| it.project != project).map(|it| *it.0).collect();
    for pane in outdated {
        leave(server, pane);
        server.after(Duration::ZERO, move |server| place(server, pane, Follow::IfInUse));
    }
    let task = server.spawn({
        let project = project.clone();
        |handle| async move {
            while let Some(report) = reports.recv().await {
                handle.with(|server| link::receive_soon(server, &project, report));
            }
        }
    });
    server.work.reports.retain(|(from, _)| from.root != project.root);
    server.work.worktrees.insert(project.root.clone(), Link::new(project, inbox, task));
    Ok(())
}

fn leave(server: &mut Server, pane: TerminalId) {
    tell(server, pane, move |worktree| worktree.leave(pane));
    if let Some(Place { project, dormant }) = server.work.panes.remove(&pane) {
        dormant.inspect(AbortHandle::abort);
        let is_member = |it: &Place| it.dormant.is_none() && it.project.root == project.root;
        if !server.work.panes.values().any(is_member) {
            server.work.worktrees.remove(&project.root);
            moments::worktree_changed(server, &project);
        }
    }
    server.update_facts(pane, |facts| {
        (facts.work, facts.decisions, facts.task) = (None, Vec::new(), None)
    });
}

/// A pane whose agent has left keeps that agent's environment, which knows more than its shell's.
fn pass_environment(server: &mut Server, pane: TerminalId) {
    let environment = environment::of(server, pane);
    tell(server, pane, move |worktree| worktree.set_environment(pane, environment));
}

/// Tells the queue of checks how many may run, and which worktree a person is looking at.
pub fn inform_queue(server: &Server) {
    let focused = server.session().focus().and_then(|focus| server.work.panes.get(&focus.pane));
    server.work.queue.follow(Rules {
        lock_folder: server.paths.state_dir.join("check-queue").join(muster_os::env::host_name()),
        runs_at_once: server.config.work.max_running_checks,
        memory_is_short: moments::memory_is_short(server),
        in_view: focused.map(|place| place.project.root.clone()),
    });
}

fn announce(server: &mut Server, project: &Project, events: Vec<muster_ledger::Event>) {
    for muster_ledger::Event { seq, at_unix_ms, event, id, record, .. } in events {
        let newest = server.work.announced.entry(project.ledger_dir.clone()).or_default();
        // A ledger that was deleted and made again counts from 1, but at a later time.
        if seq > newest.1 || at_unix_ms > newest.0 {
            *newest = (at_unix_ms, seq);
            let project = project.root.to_string_lossy().into_owned();
            server.emit(Event::LedgerChanged { project, change: event, id, record });
        }
    }
}

fn tell(server: &mut Server, pane: TerminalId, job: impl FnOnce(&mut Worktree) + Send + 'static) {
    if let Some(link) = server.work.link(pane) {
        link.send(Box::new(job));
    }
}

/// Has the pane's worktree do something, and returns the outcome.
async fn ask<T: Send + 'static>(
    handle: &Handle,
    pane: TerminalId,
    job: impl FnOnce(&mut Worktree) -> muster_ledger::Result<T> + Send + 'static,
) -> Result<T, ApiError> {
    let (sender, outcome) = oneshot::channel();
    handle.with(|server| {
        place(server, pane, Follow::Always);
        tell(server, pane, move |worktree| drop(sender.send(job(worktree))));
    });
    let gone = |_| api_error!("no_project", "the pane's folder is gone, or cannot be followed");
    outcome.await.map_err(gone)?.map_err(refusal)
}

fn refusal(error: muster_ledger::Error) -> ApiError {
    ApiError::new(error.code, &error)
}

/// Whether the pane's facts reflect all that has happened in it.
pub fn is_current(server: &mut Server, pane: TerminalId) -> bool {
    server.work.link(pane).is_none_or(|link| link.is_current())
}

/// Whether no verdict will come for the pane's files unless somebody acts.
pub fn checks_are_over(server: &mut Server, pane: TerminalId) -> bool {
    let Some(link) = server.work.link(pane).filter(|link| !link.is_stuck()) else { return true };
    let (is_current, awaiting, project) = (link.is_current(), link.awaiting, link.project.clone());
    let mut neighbours = server.work.panes.iter().filter(|(_, place)| place.project == project);
    let is_blocked = |pane: &TerminalId| server.status(*pane) == Some(Status::Blocked);
    is_current
        && match awaiting {
            Awaiting::Nothing => true,
            Awaiting::Turn => neighbours.any(|(pane, _)| is_blocked(pane)),
            Awaiting::Run => false,
        }
}

pub async fn catch_up(handle: &Handle, pane: TerminalId) {
    let current = handle.until(|server| is_current(server, pane).then_some(()));
    let _ = tokio::time::timeout(CATCHING_UP, current).await;
}

/// Gives a pane the task that `muster new` starts in it, and opens its goal.
pub async fn assign(
    handle: &Handle,
    pane: TerminalId,
    name: String,
    text: Option<String>,
) -> Result<(), ApiError> {
    ask(handle, pane, move |worktree| worktree.assign(pane, &name, text)).await
}

/// Gets a checkout its verdict, if it has a pane to show that.
pub fn check_unless_known(server: &mut Server, checkout: &Path) {
    let there = server.work.panes.iter().filter(|(_, it)| it.project.root == checkout);
    if let Some(pane) = there.map(|(pane, _)| *pane).min() {
        tell(server, pane, move |worktree| worktree.check_unless_known(pane));
    }
}

/// Takes in even an edit whose file event is still on its way.
pub fn look_again(server: &mut Server, pane: TerminalId) {
    tell(server, pane, Worktree::look);
}

/// The pane is new, or may be somewhere else now.
pub fn locate(server: &mut Server, pane: TerminalId) {
    place(server, pane, Follow::IfInUse);
}

pub fn pane_opened(server: &mut Server, pane: TerminalId) {
    // It gets its place in the session, and so its id, later in this visit.
    server.spawn(move |handle| async move { handle.with(|server| locate(server, pane)) });
}

pub fn pane_closed(server: &mut Server, pane: TerminalId) {
    server.place_in_checkout(pane, None);
    leave(server, pane);
    server.work.typed_at.remove(&pane);
}

pub fn facts_changed(server: &mut Server, pane: TerminalId, before: &PaneFacts) {
    let Some(facts) = server.facts(pane) else { return };
    let has_agent = facts.agent.is_some();
    let (moved, came_or_went) = (facts.cwd != before.cwd, has_agent != before.agent.is_some());
    let attention_changed = facts.attention != before.attention;
    if facts.work != before.work {
        let work = facts.work.clone();
        server.emit(Event::WorkChanged { pane_id: server.pane_id(pane), work });
    }
    if came_or_went {
        tell(server, pane, move |worktree| worktree.set_agent(pane, has_agent));
    }
    if moved || came_or_went {
        locate(server, pane);
    }
    if came_or_went && has_agent {
        pass_environment(server, pane);
    }
    if attention_changed {
        link::show(server, pane);
    }
}

/// Any input is a script's, until `person_typed` follows it.
pub fn pane_input(server: &mut Server, pane: TerminalId, input: &Input) {
    if is_deliberate(input) {
        server.work.typed_at.remove(&pane);
    }
    let status = server.status(pane);
    if matches!(status, Some(Status::Idle | Status::Done))
        && Stroke::all_of(input).contains(&Stroke::Enter)
    {
        expect_turn(server, pane);
    }
}

pub fn expect_turn(server: &mut Server, pane: TerminalId) {
    tell(server, pane, move |worktree| worktree.expect_turn(pane));
}

pub fn prompt_submitted(server: &mut Server, pane: TerminalId, text: &str) {
    place(server, pane, Follow::Always);
    let text = text.to_owned();
    tell(server, pane, move |worktree| drop(worktree.prompt(pane, &text, Source::Screen)));
}

pub fn turn_began(server: &mut Server, pane: TerminalId) {
    place(server, pane, Follow::Always);
    pass_environment(server, pane);
    tell(server, pane, move |worktree| worktree.turn_seen_to_begin(pane));
}

pub fn turn_ended(server: &mut Server, pane: TerminalId) {
    inform_queue(server);
    tell(server, pane, move |worktree| worktree.turn_seen_to_end(pane));
    notice::turn_ended(server, pane);
}
