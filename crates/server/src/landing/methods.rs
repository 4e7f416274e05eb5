//! The `land.*` methods.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;

use muster_landing::Target;
use muster_os::git::Location;
use muster_os::now_unix_ms;
use muster_protocol::api::*;
use muster_queue::{Activity, Asker, Event, MAX_ENTRIES, Request, Way};
use muster_worktree::{Repository, Trash};

use super::{scene, tell};
use crate::api::{Caller, Outcome};
use crate::handle::{off_loop, within};
use crate::{Handle, Server, work};

/// How long a list waits for news of pull requests.
const FOLLOWING: Duration = Duration::from_secs(5);

serve! {
    LandQueue => queue,
    LandWait => wait,
    LandList => list,
    LandCancel => cancel,
    LandSend => send,
    LandUndo => undo,
}

fn asker(server: &Server, caller: Caller) -> Asker {
    if caller.is_agents(server) { Asker::Agent } else { Asker::Person }
}

pub fn folder(server: &Server, cwd: Option<&str>) -> Result<PathBuf, ApiError> {
    match cwd.map(PathBuf::from) {
        Some(cwd) if cwd.is_absolute() => Ok(cwd),
        Some(_) => Err(ApiError::invalid_request("cwd must be an absolute path")),
        None => {
            let found =
                server.pane_or_focused(None).ok().and_then(|it| work::directory(server, it));
            found.ok_or_else(|| api_error!("not_git_worktree", "run this in a git repository"))
        }
    }
}

fn folder_of_pane(server: &Server, name: &str) -> Option<PathBuf> {
    work::directory(server, server.find_target(name).ok()?)
}

fn reply(landings: Vec<Landing>) -> LandingsReply {
    let mut hasher = DefaultHasher::new();
    serde_json::json!(landings).to_string().hash(&mut hasher);
    LandingsReply { landings, skipped: Vec::new(), revision: format!("{:x}", hasher.finish()) }
}

fn reply_about(server: &Server, paths: &[impl AsRef<Path>]) -> LandingsReply {
    let find = |path| server.landings.all().find(|(_, it)| Path::new(&it.path) == path);
    reply(paths.iter().filter_map(|path| find(path.as_ref())).map(|it| it.1.clone()).collect())
}

/// All that is needed to find out, off the event loop, which branches are meant.
struct Search {
    folder: Result<PathBuf, ApiError>,
    /// Each name, and the folder of the agent or pane that has it.
    names: Vec<(String, Option<PathBuf>)>,
    /// Those that the session has panes in.
    repositories: BTreeSet<PathBuf>,
    worktrees_home: PathBuf,
    trash: Trash,
}

impl Search {
    fn new(server: &Server, request: &LandQueue) -> Self {
        let repository = |pane| Some(work::project_of(server, pane)?.common_dir()?.to_owned());
        Self {
            folder: folder(server, request.cwd.as_deref()),
            names: request
                .names
                .iter()
                .map(|it| (it.clone(), folder_of_pane(server, it)))
                .collect(),
            repositories: server.session().panes().filter_map(repository).collect(),
            worktrees_home: server.new_cwd(Some(&server.config.worktrees.directory), None),
            trash: Trash::new(&server.paths.state_dir),
        }
    }

    fn named(&self) -> Result<Vec<Target>, ApiError> {
        if self.names.is_empty() {
            return Ok(vec![Target::at(&self.folder.clone()?)?]);
        }
        let here = self.folder.as_ref().ok().and_then(|it| Repository::find(it).ok());
        let mut found = Vec::new();
        // Every name is looked up before any branch gets a worktree.
        for (name, of_pane) in &self.names {
            let here = here.as_ref().filter(|it| Target::is_branch(it, name));
            let is_elsewhere = |pane: &&PathBuf| {
                here.is_some_and(|here| {
                    Location::around(pane).is_none_or(|it| it.common_dir != here.git_dir)
                })
            };
            found.push(match (of_pane.as_ref().filter(|pane| !is_elsewhere(pane)), here) {
                (Some(pane), _) => Ok(Target::at(pane)?),
                (None, Some(here)) => Err((here.clone(), name)),
                (None, None) => Err((self.only_repository_with(name)?, name)),
            });
        }
        let of_branch = |(repository, name): (Repository, &String)| {
            Target::on(&repository, name, &self.worktrees_home, &self.trash)
        };
        found.into_iter().map(|it| it.or_else(of_branch)).collect()
    }

    /// Outside a repository, a branch may be that of any in the session.
    fn only_repository_with(&self, branch: &str) -> Result<Repository, ApiError> {
        let is_outside = self.folder.as_ref().ok().and_then(|it| Location::around(it)).is_none();
        let all = self
            .repositories
            .iter()
            .filter(|_| is_outside)
            .filter_map(|it| Repository::find(it).ok());
        let mut having = all.filter(|it| Target::is_branch(it, branch));
        match (having.next(), having.next()) {
            (Some(repository), None) => Ok(repository),
            (None, _) => {
                Err(api_error!("not_found", "no agent, pane or branch is called {branch:?}"))
            }
            _ => Err(ApiError::invalid_request(format!(
                "several repositories have a branch {branch:?}; run this in one"
            ))),
        }
    }
}

async fn queue(handle: &Handle, caller: Caller, request: LandQueue) -> Outcome<LandingsReply> {
    if request.all && !request.names.is_empty() {
        return Err(ApiError::invalid_request("give names or all, not both"));
    }
    let too_many = || api_error!("too_many", "a queue holds at most {MAX_ENTRIES} branches");
    if request.names.len() > MAX_ENTRIES {
        return Err(too_many());
    }
    let (by, search) = handle.with(|server| (asker(server, caller), Search::new(server, &request)));
    let found = off_loop(move || match request.all {
        true => muster_landing::survey(&Repository::find(&search.folder?)?),
        false => Ok((search.named()?, Vec::new())),
    });
    let (targets, mut skipped) = found.await?;
    let way = if request.pull_request { Way::PullRequest } else { Way::MainLine };
    let is_person = by == Asker::Person;
    handle.with(|server| {
        let (mut asked, mut paths) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for target in targets {
            let agents = scene::of(server, &target.repository).agents;
            // A turn that is under way would add what nobody has seen.
            if request.all && is_person && agents.get(&target.worktree) >= Some(&Activity::Working)
            {
                skipped.push(SkippedBranch {
                    branch: target.branch,
                    detail: "its agent is at work".into(),
                });
            } else if !paths.contains(&target.worktree) {
                paths.push(target.worktree.clone());
                asked.entry(target.repository.clone()).or_default().push(Request {
                    unchecked: request.unchecked && is_person,
                    any_files: request.any_files && is_person,
                    ..target.request(by, way, now_unix_ms())
                });
            }
        }
        let room =
            |repository| server.landings.queues.get(repository).map_or(MAX_ENTRIES, |it| it.room());
        if asked.iter().any(|(repository, requests)| requests.len() > room(repository)) {
            return Err(too_many());
        }
        asked
            .into_iter()
            .for_each(|(repository, requests)| tell(server, &repository, Event::Asked(requests)));
        Ok(LandingsReply { skipped, ..reply_about(server, &paths) })
    })
}

async fn wait(handle: &Handle, request: LandWait) -> Outcome<LandingsReply> {
    let has_news = |server: &mut Server| {
        let now = reply_about(server, &request.paths);
        let has_changed = request.seen.as_ref().is_some_and(|seen| *seen != now.revision);
        (has_changed || !now.landings.iter().any(Landing::is_under_way)).then_some(Ok(now))
    };
    within(request.timeout_ms, handle.until(has_news)).await
}

async fn list(handle: &Handle, _: Empty) -> Outcome<LandingsReply> {
    handle.with(|server| {
        let is_outdated =
            |it: &Landing| it.state == LandingState::PullRequest || !Path::new(&it.path).exists();
        let outdated = server.landings.all().filter(|(_, it)| is_outdated(it));
        for (repository, path) in
            Vec::from_iter(outdated.map(|(key, it)| (key.clone(), it.path.clone())))
        {
            tell(server, &repository, Event::Touched(path.into()));
        }
    });
    let is_current = |server: &mut Server| {
        server.landings.queues.values().all(|it| !it.is_following()).then_some(())
    };
    let _ = tokio::time::timeout(FOLLOWING, handle.until(is_current)).await;
    let is_there = |landing: &&Landing| Path::new(&landing.path).exists();
    Ok(handle.with(|server| {
        reply(server.landings.all().map(|it| it.1).filter(is_there).cloned().collect())
    }))
}

/// The landings that these names mean, each with its repository.
fn known(server: &Server, request: &LandTargets) -> Result<Vec<(PathBuf, Landing)>, ApiError> {
    let here = folder(server, request.cwd.as_deref()).ok().and_then(|it| Location::around(&it));
    let at =
        |place: &Location| server.landings.all().find(|(_, it)| Path::new(&it.path) == place.root);
    let named = |name: &String| {
        let of_pane = folder_of_pane(server, name).and_then(|it| Location::around(&it));
        let branches = server.landings.all().filter(|(_, it)| it.branch == *name);
        let is_here =
            |repository: &PathBuf| here.as_ref().is_some_and(|it| it.common_dir == *repository);
        let branch = branches.max_by_key(|(repository, _)| is_here(repository));
        (
            branch.filter(|it| is_here(it.0)).or(of_pane.as_ref().and_then(at)).or(branch),
            format!("{name:?}"),
        )
    };
    let unnamed =
        request.names.is_empty().then(|| (here.as_ref().and_then(at), "this worktree".to_owned()));
    let found = request.names.iter().map(named).chain(unnamed).map(|(found, name)| {
        let found = found.map(|(repository, landing)| (repository.clone(), landing.clone()));
        found.ok_or_else(|| api_error!("not_found", "{name} was not asked to land"))
    });
    found.collect()
}

fn act(
    server: &mut Server,
    landings: Vec<(PathBuf, Landing)>,
    event: fn(PathBuf) -> Event,
) -> LandingsReply {
    landings
        .iter()
        .for_each(|(repository, it)| tell(server, repository, event(it.path.clone().into())));
    reply_about(server, &Vec::from_iter(landings.into_iter().map(|it| it.1.path)))
}

fn cancel(server: &mut Server, caller: Caller, request: LandTargets) -> Outcome<LandingsReply> {
    caller.require_person(server)?;
    let landings = known(server, &request)?;
    let reply = act(server, landings, Event::Cancelled);
    match reply.landings.iter().find(|it| it.state != LandingState::Cancelled) {
        Some(Landing { branch, .. }) => Err(api_error!(
            "too_late",
            "it is too late to take {branch} out; `muster land --undo` takes a landing back"
        )),
        None => Ok(reply),
    }
}

fn send(server: &mut Server, caller: Caller, request: LandTargets) -> Outcome<LandingsReply> {
    caller.require_person(server)?;
    let landings = known(server, &request)?;
    for (_, landing @ Landing { branch, path, .. }) in &landings {
        if !landing.needs_person() || landing.reason.is_some_and(LandingReason::awaits_answer) {
            refuse!("nothing_failed", "{branch} has no failure to send: {}", landing.detail);
        }
        if scene::agent_in(server, Path::new(path)).is_none() {
            refuse!("agent_not_found", "no agent runs in {path}");
        }
    }
    Ok(act(server, landings, Event::SendAsked))
}

async fn undo(handle: &Handle, caller: Caller, request: LandUndo) -> Outcome<LandUndoneReply> {
    let folder = handle.with(|server| {
        caller.require_person(server)?;
        folder(server, request.cwd.as_deref())
    })?;
    let undone = off_loop(move || {
        let repository = Repository::find(&folder)?;
        Ok((muster_landing::undo(&repository)?, repository.git_dir))
    });
    let (reply, repository) = undone.await?;
    handle.with(|server| {
        tell(server, &repository, Event::Undone(reply.branches.clone()));
        reply
            .branches
            .iter()
            .for_each(|it| crate::moments::landing_undone(server, &repository, it));
    });
    Ok(reply)
}
