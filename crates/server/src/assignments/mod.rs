//! The tasks of `muster new`: starting each when its time has come, and showing those that wait.
//!
//! `muster_backlog` decides. Every step of a start can be taken again after a crash.

mod methods;
mod start;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use muster_backlog::{Backlog, Hold, Room, Stage, Task};
use muster_os::now_unix_ms;
use muster_protocol::api::{Assignment, AssignmentState, Attempt, is_held_up};
use muster_protocol::wire::PaneFacts;
use muster_session::{Status, TerminalId};

use crate::store::{Name, Store};
use crate::{Server, agents, moments};

const STORE: Name = Name { file: "tasks.json", version: 1, what: "The list of tasks" };

#[derive(Default)]
pub struct Assignments {
    backlog: Backlog,
    store: Store,
    /// Why each waiting task waits.
    holds: HashMap<String, Hold>,
    /// What a failed task's pane showed last. Pane output stays off the disk.
    last_lines: HashMap<String, String>,
    /// The task whose pane gets the focus when it opens.
    focus: Option<String>,
    is_watching: bool,
}

pub fn started(server: &mut Server) {
    server.assignments.backlog = STORE.load(server);
    let tasks = &server.assignments.backlog.tasks;
    for name in Vec::from_iter(
        tasks.iter().filter(|it| it.stage == Stage::Starting).map(|it| it.name.clone()),
    ) {
        server.spawn(|handle| start::run(handle, name));
    }
    if !server.assignments.backlog.tasks.is_empty() {
        server.spawn(|handle| async move { handle.with(changed) });
    }
}

pub fn flush(server: &Server) {
    server.assignments.store.flush(server, &STORE);
}

pub fn session_changed(server: &mut Server) {
    if !server.assignments.backlog.tasks.is_empty() {
        show(server);
    }
}

/// Notes which agent was used last.
pub fn facts_changed(server: &mut Server, pane: TerminalId, before: &PaneFacts) {
    let arrived = agents::kind(server, pane).filter(|_| before.agent.is_none()).cloned();
    let is_new = |kind: &String| server.assignments.backlog.last_agent.as_ref() != Some(kind);
    if let Some(kind) =
        arrived.filter(is_new).filter(|it| agents::check_kind(server, it, &[]).is_ok())
    {
        server.assignments.backlog.last_agent = Some(kind);
        save(server);
    }
}

pub fn prompt_entered(server: &mut Server, pane: TerminalId) {
    let mut tasks = server.assignments.backlog.tasks.iter_mut();
    if let Some(task) = tasks.find(|it| it.stage == Stage::Starting && it.pane == Some(pane.0)) {
        task.enter(Stage::Started, now_unix_ms());
        changed(server);
    }
}

pub fn branch_landed(server: &mut Server, repository: &Path, branch: &str) {
    server.assignments.backlog.landed(repository, branch, now_unix_ms());
    changed(server);
}

pub fn landing_undone(server: &mut Server, repository: &Path, branch: &str) {
    server.assignments.backlog.landing_undone(repository, branch, now_unix_ms());
    changed(server);
}

pub fn branch_removed(server: &mut Server, repository: &Path, branch: &str) {
    let is_it = |it: &&mut Task| {
        it.repository == repository && it.branch == branch && it.stage == Stage::Started
    };
    server
        .assignments
        .backlog
        .tasks
        .iter_mut()
        .filter(is_it)
        .for_each(|it| it.enter(Stage::Cancelled, now_unix_ms()));
    changed(server);
}

/// The branches that race for a task, each with its race.
pub fn races(server: &Server, repository: &Path) -> BTreeMap<String, String> {
    let own = server.assignments.backlog.tasks.iter().filter(|it| it.repository == repository);
    own.filter_map(|it| Some((it.branch.clone(), it.race.clone()?))).collect()
}

fn pane_of(server: &Server, task: &Task) -> Option<TerminalId> {
    task.pane.map(TerminalId).filter(|pane| server.session().pane(*pane).is_some())
}

fn save(server: &mut Server) {
    if let Some(backlog) = STORE.encode(&server.assignments.backlog) {
        server.assignments.store.clone().save(server, &STORE, backlog);
    }
}

/// After any change to the backlog.
fn changed(server: &mut Server) {
    advance(server);
    save(server);
    show(server);
    server.events.watchers.wake();
    if !std::mem::replace(&mut server.assignments.is_watching, true) {
        server.spawn(|handle| async move { handle.until(keep_advancing).await });
    }
}

/// Runs after each change in the session, for as long as any task waits.
fn keep_advancing(server: &mut Server) -> Option<()> {
    if advance(server) {
        save(server);
        show(server);
    }
    server.assignments.is_watching = !server.assignments.holds.is_empty();
    (!server.assignments.is_watching).then_some(())
}

/// Starts the tasks whose time has come, and says whether anything is different now.
fn advance(server: &mut Server) -> bool {
    let facts = |task: &Task| Some(&server.panes.get(&pane_of(server, task)?)?.facts);
    let is_discarded =
        |facts: &PaneFacts| facts.work.iter().flat_map(|it| &it.review).any(|it| it.discarded);
    let room = Room {
        max_running: server.config.work.max_running_tasks,
        is_working: &|task| pane_of(server, task).is_some_and(|it| agents::is_occupied(server, it)),
        is_abandoned: &|task| facts(task).is_none_or(is_discarded),
        is_held_up: &|task| facts(task).is_some_and(is_held_up),
        obstacle: &|task| moments::obstacle_to_starting(server, &task.agent),
    };
    let (mut holds, mut due) = (HashMap::new(), Vec::new());
    for (name, hold) in server.assignments.backlog.plan(&room) {
        match hold {
            Some(hold) => drop(holds.insert(name.to_owned(), hold)),
            None => due.push(name.to_owned()),
        }
    }
    let is_different = !due.is_empty() || holds != server.assignments.holds;
    server.assignments.holds = holds;
    due.into_iter().for_each(|name| begin(server, name));
    is_different
}

fn begin(server: &mut Server, name: String) {
    if let Some(task) = server.assignments.backlog.get_mut(&name) {
        task.enter(Stage::Starting, now_unix_ms());
        server.assignments.last_lines.remove(&name);
        server.spawn(|handle| start::run(handle, name));
    }
}

fn describe(server: &Server, task: &Task) -> Assignment {
    let (pane, hold) = (pane_of(server, task), server.assignments.holds.get(&task.name));
    let is_asking = pane
        .and_then(|it| server.panes.get(&it))
        .is_some_and(|it| it.facts.status() == Status::Blocked);
    let (state, detail) = match &task.stage {
        Stage::Waiting => {
            (AssignmentState::Waiting, hold.map(|it| it.detail.clone()).unwrap_or_default())
        }
        Stage::Starting if is_asking => (
            AssignmentState::Asking,
            "its agent asks something first, in the inbox; the task waits for that".into(),
        ),
        Stage::Starting => (AssignmentState::Starting, String::new()),
        Stage::Started => (AssignmentState::Started, String::new()),
        Stage::Failed(cause) => {
            let lines = server.assignments.last_lines.get(&task.name);
            (
                AssignmentState::Failed,
                lines.map_or(cause.clone(), |lines| format!("{cause}\n{lines}")),
            )
        }
        Stage::Landed => (AssignmentState::Landed, String::new()),
        Stage::Cancelled => (AssignmentState::Cancelled, String::new()),
    };
    Assignment {
        name: task.name.clone(),
        branch: task.branch.clone(),
        path: task.worktree.as_ref().map(|(path, _)| path.display().to_string()),
        pane_id: pane.map(|pane| server.pane_id(pane)),
        stuck: state == AssignmentState::Failed || hold.is_some_and(|it| it.is_stuck),
        state,
        detail,
        task: task.title.clone(),
        text: None,
        agent: task.agent.clone(),
        repository: task.repository_name.clone(),
        race: task.race.clone(),
        since_unix_ms: task.since_unix_ms,
    }
}

/// The first pane of the repository's first workspace, or else of the session.
fn carrier(server: &Server, repository: &Path) -> Option<TerminalId> {
    let all = server.session().workspaces();
    let own = all
        .iter()
        .find(|it| it.origin.as_ref().is_some_and(|it| Path::new(&it.repo_key) == repository));
    own.or(all.first())?.panes().next()
}

fn show(server: &mut Server) {
    let backlog = &server.assignments.backlog;
    let (mut waiting, mut attempts) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
    for task in &backlog.tasks {
        match (pane_of(server, task), &task.race) {
            (Some(pane), Some(race)) => {
                let beaten_by = backlog.winner_over(task).map(|it| it.name.clone());
                attempts.insert(
                    pane,
                    Attempt { race: race.clone(), beaten_by, started_unix_ms: task.since_unix_ms },
                );
            }
            (None, _) if !task.is_over() && task.stage != Stage::Started => {
                waiting
                    .entry(carrier(server, &task.repository))
                    .or_default()
                    .push(describe(server, task));
            }
            _ => {}
        }
    }
    for pane in Vec::from_iter(server.session().panes()) {
        let now = (waiting.remove(&Some(pane)).unwrap_or_default(), attempts.remove(&pane));
        if server
            .panes
            .get(&pane)
            .is_some_and(|it| (&it.facts.backlog, &it.facts.attempt) != (&now.0, &now.1))
        {
            server.update_facts(pane, |facts| (facts.backlog, facts.attempt) = now);
        }
    }
}
