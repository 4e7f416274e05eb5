//! The `assignment.*` methods.

use std::collections::BTreeSet;

use muster_backlog::{Limit, Setting, Stage, Task};
use muster_ledger::{Secrets, Settings, text};
use muster_os::now_unix_ms;
use muster_protocol::api::*;
use muster_worktree::Repository;

use super::{begin, changed, describe};
use crate::agents::{self, Actor};
use crate::api::Outcome;
use crate::handle::{off_loop, within};
use crate::{Handle, Server, worktrees};

const MAX_TITLE_CHARS: usize = 200;
/// Where nothing else says which agent to start, the first of these that is installed.
const USUAL_AGENTS: [&str; 7] = ["claude", "codex", "gemini", "opencode", "copilot", "qwen", "pi"];

serve! {
    AssignmentCreate => create,
    AssignmentWait => wait,
    AssignmentList => list,
    AssignmentCancel => cancel,
    AssignmentStart => start_now,
}

/// What git says about a request.
struct Survey {
    repository: Repository,
    branches: BTreeSet<String>,
    landed: BTreeSet<String>,
    project_agent: Option<String>,
}

impl Survey {
    fn of(repository: Repository, request: &AssignmentCreate) -> Outcome<Self> {
        let base = request.base.clone().or_else(|| repository.main_line());
        let base = base.ok_or_else(|| {
            ApiError::invalid_request("the repository has no commit to start from")
        })?;
        repository.commit(&base).ok_or_else(|| {
            ApiError::invalid_request(format!("{base:?} names no commit to start from"))
        })?;
        for name in request.tasks.iter().filter_map(|it| it.name.as_ref()) {
            repository.require_branch_name(name)?;
        }
        let mut landed = BTreeSet::new();
        for name in BTreeSet::from_iter(request.tasks.iter().flat_map(|it| &it.after)) {
            landed.extend(muster_landing::landed(&repository, name)?.map(|it| it.branch));
        }
        let settings =
            Settings::load(&repository.main.path).map_err(|it| ApiError::new(it.code, it))?;
        Ok(Self {
            branches: repository.branch_names()?,
            landed,
            project_agent: settings.automation.new.agent,
            repository,
        })
    }
}

async fn create(
    handle: &Handle,
    actor: Actor,
    mut request: AssignmentCreate,
) -> Outcome<StartedReply> {
    let mut repository = worktrees::find(handle, None, request.cwd.as_deref()).await?;
    let asked = request.clone();
    let survey = off_loop(move || Survey::of(repository, &asked)).await?;
    repository = survey.repository;
    // `HEAD` means the caller's, which is another by the time that the task starts.
    if let Some(base) = request.base.as_mut().filter(|it| !survey.branches.contains(*it)) {
        let (source, name) = (repository.clone(), base.clone());
        *base = off_loop(move || Ok(source.commit(&name).unwrap_or(name))).await?;
    }
    handle.with(|server| {
        let now = now_unix_ms();
        let key = request
            .key
            .clone()
            .unwrap_or_else(|| format!("{now}-{}", server.assignments.backlog.tasks.len()));
        let made = |server: &Server| {
            let own = server.assignments.backlog.tasks.iter().filter(|it| it.key == key);
            StartedReply { started: own.map(|it| describe(server, it)).collect() }
        };
        if !made(server).started.is_empty() {
            return Ok(made(server));
        }
        if request.agents.is_empty() && request.tasks.iter().any(|it| it.agent.is_none()) {
            request.agents.push(survey.project_agent.map_or_else(|| usual_agent(server), Ok)?);
        }
        request.attempts.get_or_insert(request.agents.len().max(1));
        for kind in
            request.agents.iter_mut().chain(request.tasks.iter_mut().flat_map(|it| &mut it.agent))
        {
            *kind = agents::check_kind(server, kind, &request.args)?.0;
        }
        let common = Task {
            repository: repository.git_dir.clone(),
            repository_name: repository.name(),
            key: key.clone(),
            starter: serde_json::json!(actor),
            since_unix_ms: now,
            ..Task::default()
        };
        let (mut backlog, secrets) =
            (server.assignments.backlog.clone(), Secrets::of_this_process());
        let is_agent_name = &|name: &str| agents::is_name_taken(server, name);
        let title_of = &|text: &str| text::one_line(&secrets.redact(text), MAX_TITLE_CHARS);
        backlog.admit(
            &request,
            &Setting {
                common,
                branches: &survey.branches,
                landed: &survey.landed,
                is_agent_name,
                title_of,
            },
        )?;
        worktrees::open_repository(server, &repository)?;
        let first = backlog.tasks.iter().find(|it| it.key == key);
        server.assignments.focus = first.filter(|_| request.focus).map(|it| it.name.clone());
        server.assignments.backlog = backlog;
        changed(server);
        Ok(made(server))
    })
}

fn usual_agent(server: &Server) -> Outcome<String> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_installed = |kind: &&str| {
        let command = agents::check_kind(server, kind, &[]).map(|it| it.1).unwrap_or_default();
        command.first().is_some_and(|program| {
            std::env::split_paths(&path).any(|it| it.join(program).is_file())
        })
    };
    let last = server.assignments.backlog.last_agent.clone();
    last.or_else(|| USUAL_AGENTS.into_iter().find(is_installed).map(String::from)).ok_or_else(
        || {
            api_error!(
                "unsupported_agent_kind",
                "no usual agent is installed; name one with --agent"
            )
        },
    )
}

/// The names of the tasks that these mean. A race's name means all of its attempts.
fn meant(server: &Server, names: &[String]) -> Outcome<Vec<String>> {
    let tasks = &server.assignments.backlog.tasks;
    if let Some(name) = names.iter().find(|name| !tasks.iter().any(|it| it.is_called(name))) {
        refuse!("not_found", "no task is called {name:?}; see `muster new --list`");
    }
    Ok(tasks
        .iter()
        .filter(|it| names.iter().any(|name| it.is_called(name)))
        .map(|it| it.name.clone())
        .collect())
}

fn described(server: &Server, names: &[String]) -> Vec<Assignment> {
    names
        .iter()
        .filter_map(|it| server.assignments.backlog.get(it))
        .map(|it| describe(server, it))
        .collect()
}

async fn wait(handle: &Handle, request: AssignmentWait) -> Outcome<StartedReply> {
    let names = handle.with(|server| meant(server, &request.names))?;
    let settled = handle.until(|server| {
        let started = described(server, &names);
        // The prompt is entered a moment before its turn shows.
        let is_being_typed = |it: &Assignment| {
            let pane = it.pane_id.as_ref().and_then(|id| server.find_pane(id).ok());
            it.state == AssignmentState::Started
                && pane.is_some_and(|it| agents::is_being_prompted(server, it))
        };
        let is_starting =
            |it: &Assignment| it.state == AssignmentState::Starting || is_being_typed(it);
        (!started.iter().any(is_starting)).then_some(Ok(StartedReply { started }))
    });
    within(request.timeout_ms, settled).await
}

fn list(server: &Server, _: Empty) -> Outcome<AssignmentsReply> {
    let whole = |task: &Task| Assignment { text: task.text.clone(), ..describe(server, task) };
    Ok(AssignmentsReply { tasks: server.assignments.backlog.tasks.iter().map(whole).collect() })
}

/// Those of these that wait or have failed. It is an error if none does.
fn unstarted(server: &Server, names: &[String]) -> Outcome<Vec<String>> {
    let mut found = meant(server, names)?;
    found.retain(|it| {
        server
            .assignments
            .backlog
            .get(it)
            .is_some_and(|it| matches!(it.stage, Stage::Waiting | Stage::Failed(_)))
    });
    if found.is_empty() {
        refuse!(
            "too_late",
            "it does not wait; `muster review discard` gives up a task that has started"
        );
    }
    Ok(found)
}

fn cancel(server: &mut Server, request: AssignmentNames) -> Outcome<AssignmentsReply> {
    let mut tasks = Vec::new();
    for name in unstarted(server, &request.names)? {
        let Some(task) = server.assignments.backlog.get_mut(&name) else { continue };
        let text = task.text.clone();
        task.enter(Stage::Cancelled, now_unix_ms());
        tasks.extend(
            described(server, &[name])
                .into_iter()
                .map(|it| Assignment { text: text.clone(), ..it }),
        );
    }
    changed(server);
    Ok(AssignmentsReply { tasks })
}

fn start_now(server: &mut Server, request: AssignmentNames) -> Outcome<StartedReply> {
    let names = unstarted(server, &request.names)?;
    for name in &names {
        server
            .assignments
            .backlog
            .get_mut(name)
            .into_iter()
            .for_each(|it| (it.after, it.limit) = (Vec::new(), Limit::None));
        begin(server, name.clone());
    }
    changed(server);
    Ok(StartedReply { started: described(server, &names) })
}
