//! Landing branches: each repository's queue, joined to git, the agents and the inbox.
//!
//! `muster_queue` decides, and `muster_landing` does its jobs on a thread of their own. This side
//! tells the queue what happens in the panes, and carries out what it asks for.

mod cleaning;
pub mod forecasts;
mod jobs;
mod methods;
mod scene;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use muster_ledger::text;
use muster_os::git::Location;
use muster_os::now_unix_ms;
use muster_protocol::api::{self, Happening, Landing, LandingReason, LandingState, WorktreeOpen};
use muster_protocol::wire::{AlertKind, PaneFacts};
use muster_queue::{Asker, Effect, Event, Fault, Queue, Request, Way};
use muster_session::{Status, TerminalId, Verdict};

use crate::handle::off_loop;
use crate::store::{Name, Store};
use crate::{Server, agents, moments, timeline, work, worktrees};

const STORE: Name = Name { file: "landing-queue.json", version: 1, what: "The landing queue" };
/// How long an agent that is not at work may leave its prompt waiting, as behind a draft.
const PROMPT_PATIENCE: Duration = Duration::from_secs(60);
/// GitHub tells nobody when checks end, so `gh` is asked, ever more rarely, while they run.
const FOLLOW_MS: std::ops::RangeInclusive<u64> = 5_000..=300_000;
const MAX_WAIT_FOR_FIRST_CHECK_MS: u64 = 10 * 60_000;
const MAX_WAIT_FOR_LAST_CHECK_MS: u64 = 24 * 60 * 60_000;

#[derive(Default)]
pub struct Landings {
    /// By the git folder that a repository's worktrees share, like the next two.
    queues: BTreeMap<PathBuf, Queue>,
    jobs: BTreeMap<PathBuf, jobs::Running>,
    follow_timers: BTreeSet<PathBuf>,
    /// Each queue's landings as they were last published, and whether their panes show them.
    shown: BTreeMap<PathBuf, Vec<(Landing, bool)>>,
    is_watching: bool,
    /// What is older than this server is in the timeline already.
    started_unix_ms: u64,
    forecasts: forecasts::Forecasts,
    store: Store,
}

impl Landings {
    fn all(&self) -> impl Iterator<Item = (&PathBuf, &Landing)> {
        self.shown
            .iter()
            .flat_map(|(repository, all)| all.iter().map(move |it| (repository, &it.0)))
    }
}

pub fn started(server: &mut Server) {
    server.landings.started_unix_ms = now_unix_ms();
    server.landings.queues = STORE.load(server);
    let panes = Vec::from_iter(server.session().panes());
    if !server.landings.queues.is_empty() {
        // A queue has to know whose turn is under way before it commits anything.
        panes.iter().for_each(|&pane| work::locate(server, pane));
    }
    for repository in Vec::from_iter(server.landings.queues.keys().cloned()) {
        tell(server, &repository, Event::Restarted);
    }
    server.after(Duration::ZERO, move |server| {
        for pane in panes {
            show(server, pane);
            facts_changed(server, pane, &PaneFacts::default());
        }
    });
}

pub fn flush(server: &Server) {
    server.landings.store.flush(server, &STORE);
}

/// Offers a branch that has just become verified to a project that lands by itself.
pub fn facts_changed(server: &mut Server, pane: TerminalId, before: &PaneFacts) {
    show(server, pane);
    let is_ready = |facts: &PaneFacts| {
        facts.work.as_ref().is_some_and(|it| it.ruling.verdict == Verdict::Verified)
            && !matches!(facts.status(), Status::Working | Status::Blocked)
    };
    if is_ready(before) || !server.panes.get(&pane).is_some_and(|it| is_ready(&it.facts)) {
        return;
    }
    let Some(project) = work::project_of(server, pane).filter(|it| it.is_linked()) else { return };
    let worktree = project.root.clone();
    server.spawn(|handle| async move {
        if let Ok(Some((target, version))) =
            off_loop(move || Ok(muster_landing::offer(&worktree))).await
        {
            let request = target.request(Asker::Project, Way::MainLine, now_unix_ms());
            handle.with(|server| {
                tell(server, &target.repository, Event::Offered { request, version })
            });
        }
    });
}

fn tell(server: &mut Server, repository: &Path, event: Event) {
    let scene = scene::of(server, repository);
    let effects =
        server.landings.queues.entry(repository.to_owned()).or_default().handle(event, &scene);
    for effect in effects {
        match effect {
            Effect::Start(job) => jobs::start(server, repository, job),
            Effect::Abort => jobs::abort(server, repository),
            Effect::SendBack(request, fault) => send_back(server, repository, request, &fault),
            Effect::Alert(landing) => {
                let is_main_failing = landing.reason == Some(LandingReason::MainFails);
                let main = Location::at(Path::new(&landing.path)).and_then(|it| it.main_checkout());
                main.iter()
                    .filter(|_| is_main_failing)
                    .for_each(|it| work::check_unless_known(server, it));
                call_person(server, landing)
            }
            Effect::Landed(landing) => {
                alert(server, AlertKind::Notice, &landing);
                moments::branch_landed(server, repository, &landing.branch);
            }
            Effect::Withdraw(request) => {
                _ = server.spawn(|_| async move {
                    let withdrawn =
                        off_loop(move || Ok(muster_landing::withdraw_questions(&request)?));
                    if let Err(error) = withdrawn.await {
                        log::warn!("a question about a landing stays open: {error}");
                    }
                })
            }
        }
    }
    publish(server, repository);
    server.landings.queues.retain(|_, queue| !queue.is_empty());
    follow_pull_requests(server, repository);
    if let Some(queues) = STORE.encode(&server.landings.queues) {
        server.landings.store.clone().save(server, &STORE, queues);
    }
    scene::watch(server);
}

/// Brings events, waits and the panes' facts up to date with a queue.
fn publish(server: &mut Server, repository: &Path) {
    let scene = scene::of(server, repository);
    let now =
        server.landings.queues.get(repository).map(|it| it.landings(&scene)).unwrap_or_default();
    let before = server.landings.shown.remove(repository).unwrap_or_default();
    let is_new = |landing: &&Landing| before.iter().all(|(old, _)| old != *landing);
    let changed = Vec::from_iter(now.iter().map(|it| &it.0).filter(is_new).cloned());
    server.landings.shown.extend((!now.is_empty()).then(|| (repository.to_owned(), now)));
    for pane in Vec::from_iter(server.session().panes()) {
        show(server, pane);
    }
    for landing in changed {
        let was_so =
            before.iter().any(|(old, _)| (&old.path, old.state) == (&landing.path, landing.state));
        if !landing.is_under_way()
            && !was_so
            && landing.since_unix_ms >= server.landings.started_unix_ms
        {
            let pane = scene::agent_in(server, Path::new(&landing.path));
            timeline::note_about(
                server,
                &landing.branch,
                pane,
                Happening::Landing,
                landing.label(),
            );
        }
        server.emit(api::Event::LandChanged { landing });
    }
    server.events.watchers.wake();
}

fn show(server: &mut Server, pane: TerminalId) {
    let landing = work::project_of(server, pane).and_then(|project| {
        let mut all = server.landings.shown.get(project.common_dir()?)?.iter();
        let (landing, is_news) = all.find(|(it, _)| Path::new(&it.path) == project.root)?;
        (*is_news && landing.state != LandingState::Cancelled).then(|| landing.clone())
    });
    if server.facts(pane).is_some_and(|it| it.landing != landing) {
        server.update_facts(pane, |facts| facts.landing = landing);
    }
}

fn send_back(server: &mut Server, repository: &Path, request: Request, fault: &Fault) {
    let prompt = muster_landing::prompt(&request, fault);
    let queued = match scene::agent_in(server, &request.worktree) {
        Some(pane) => {
            agents::queue_prompt(server, pane, &prompt).map(|()| pane).map_err(|it| it.message)
        }
        None => Err("there is none in its worktree".to_owned()),
    };
    let repository = repository.to_owned();
    server.spawn(|handle| async move {
        let cause = match queued {
            Err(cause) => cause,
            Ok(pane) => loop {
                let is_taken =
                    |server: &mut Server| (!agents::has_prompt_coming(server, pane)).then_some(());
                if tokio::time::timeout(PROMPT_PATIENCE, handle.until(is_taken)).await.is_ok() {
                    // Its whole turn may be over before the watch on the panes has seen it begin.
                    return handle.with(|server| {
                        tell(server, &repository, Event::Touched(request.worktree))
                    });
                }
                let status = handle.with(|server| server.status(pane));
                if status != Some(Status::Working) {
                    break "it takes no prompt now".to_owned();
                }
            },
        };
        handle.with(|server| tell(server, &repository, Event::NotSent(request.worktree, cause)));
    });
}

/// The inbox lists panes, so a worktree that has none gets one.
fn call_person(server: &mut Server, landing: Landing) {
    if scene::panes_in(server, Path::new(&landing.path)).next().is_some() {
        // A decision or a verdict raises its own alert.
        if !landing.reason.is_some_and(LandingReason::awaits_answer) {
            alert(server, AlertKind::Failure, &landing);
        }
        return;
    }
    server.spawn(|handle| async move {
        let path = Some(landing.path.clone());
        let request = WorktreeOpen { cwd: path.clone(), path, ..WorktreeOpen::default() };
        if let Err(error) = worktrees::open(&handle, request).await {
            log::warn!("cannot open {}: {error}", landing.path);
        }
        handle.with(|server| alert(server, AlertKind::Request, &landing));
    });
}

fn alert(server: &mut Server, kind: AlertKind, landing: &Landing) {
    let pane = scene::panes_in(server, Path::new(&landing.path)).next();
    let title = text::one_line(&format!("{}: {}", landing.branch, landing.label()), 80);
    server.alert(kind.about(pane, title, text::one_line(&landing.detail, 200)));
}

fn follow_pull_requests(server: &mut Server, repository: &Path) {
    let age = |landing: &Landing| now_unix_ms().saturating_sub(landing.since_unix_ms);
    let is_awaited = |landing: &&Landing| match (landing.state, landing.reason) {
        (LandingState::PullRequest, None) => age(landing) < MAX_WAIT_FOR_FIRST_CHECK_MS,
        (LandingState::PullRequest, Some(LandingReason::Pending)) => {
            age(landing) < MAX_WAIT_FOR_LAST_CHECK_MS
        }
        _ => false,
    };
    let landings = server.landings.shown.get(repository).into_iter().flatten().map(|it| &it.0);
    let awaited = Vec::from_iter(landings.filter(is_awaited));
    let Some(youngest) = awaited.iter().map(|it| age(it)).min() else { return };
    if server.landings.follow_timers.contains(repository) {
        return;
    }
    let worktrees = Vec::from_iter(awaited.iter().map(|it| PathBuf::from(&it.path)));
    let delay = Duration::from_millis((youngest / 4).clamp(*FOLLOW_MS.start(), *FOLLOW_MS.end()));
    let key = repository.to_owned();
    server.after(delay, move |server| {
        worktrees.into_iter().for_each(|it| tell(server, &key, Event::Touched(it)));
        server.landings.follow_timers.remove(&key);
        follow_pull_requests(server, &key);
    });
    server.landings.follow_timers.insert(repository.to_owned());
}
