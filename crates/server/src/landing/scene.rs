//! What the panes say about the worktrees in the queues, and noticing when that changes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use muster_config::WORKFLOW_AGENT;
use muster_os::now_unix_ms;
use muster_queue::{Activity, Event, Scene};
use muster_session::{Ruling, Status, TerminalId};

use crate::{Handle, Server, agents, work};

pub fn panes_in<'a>(server: &'a Server, worktree: &'a Path) -> impl Iterator<Item = TerminalId> {
    let is_there = move |pane: &TerminalId| {
        work::project_of(server, *pane).is_some_and(|it| it.root == worktree)
    };
    server.session().panes().filter(is_there)
}

/// The one that a prompt goes to. A workflow's run takes none.
pub fn agent_in(server: &Server, worktree: &Path) -> Option<TerminalId> {
    panes_in(server, worktree).find(|pane| {
        let agent = server.facts(*pane).and_then(|it| it.agent.as_ref());
        agent.is_some_and(|it| it.kind != WORKFLOW_AGENT)
    })
}

fn activity(server: &mut Server, pane: TerminalId) -> Option<Activity> {
    let status = server.facts(pane)?.agent.as_ref()?.status;
    Some(match status {
        Status::Blocked => Activity::Blocked,
        Status::Working => Activity::Working,
        _ if agents::has_prompt_coming(server, pane) => Activity::Working,
        _ if !work::checks_are_over(server, pane) => Activity::Checking,
        _ => Activity::Idle,
    })
}

pub fn of(server: &mut Server, repository: &Path) -> Scene {
    let mut scene = Scene { now_unix_ms: now_unix_ms(), agents: BTreeMap::new() };
    for pane in Vec::from_iter(server.session().panes()) {
        let project =
            work::project_of(server, pane).filter(|it| it.common_dir() == Some(repository));
        if let Some(worktree) = project.map(|it| it.root.clone())
            && let Some(activity) = activity(server, pane)
        {
            let known = scene.agents.entry(worktree).or_insert(activity);
            *known = activity.max(*known);
        }
    }
    scene
}

/// What a queue may be waiting for in one pane.
#[derive(PartialEq)]
struct Sign {
    pane: TerminalId,
    activity: Option<Activity>,
    ruling: Option<Ruling>,
    decisions: Vec<String>,
}

/// For each worktree in a queue: its repository, and the signs of its panes.
type Signs = BTreeMap<PathBuf, (PathBuf, Vec<Sign>)>;

fn signs(server: &mut Server) -> Signs {
    let mut signs = Signs::new();
    for (repository, queue) in &server.landings.queues {
        signs.extend(queue.worktrees().map(|it| (it.to_owned(), (repository.clone(), Vec::new()))));
    }
    for pane in Vec::from_iter(server.session().panes()) {
        let known = work::project_of(server, pane).and_then(|it| signs.get_mut(&it.root));
        let Some(((_, known), facts)) = known.zip(server.facts(pane)) else {
            continue;
        };
        let ruling = facts.work.as_ref().map(|work| work.ruling.clone());
        let decisions = facts.decisions.iter().map(|it| it.id.clone()).collect();
        known.push(Sign { pane, activity: activity(server, pane), ruling, decisions });
    }
    signs
}

/// Tells the queues of each change in their worktrees, for as long as they have any.
pub fn watch(server: &mut Server) {
    if !std::mem::replace(&mut server.landings.is_watching, true) {
        server.spawn(keep_watch);
    }
}

async fn keep_watch(handle: Handle) {
    let mut before = Signs::new();
    loop {
        let is_news = |now: &Signs| now.is_empty() || *now != before;
        let changed = handle.until(|server| {
            let now = Some(signs(server)).filter(is_news)?;
            for (worktree, (repository, _)) in
                now.iter().filter(|(key, it)| before.get(*key) != Some(it))
            {
                super::tell(server, repository, Event::Touched(worktree.clone()));
            }
            server.landings.is_watching = !now.is_empty();
            Some(now)
        });
        let now = changed.await;
        if now.is_empty() {
            return;
        }
        before = now;
    }
}
