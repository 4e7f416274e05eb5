//! Starting one task: its worktree, the set-up, its agent, its goal and its prompt.

use std::cell::Cell;
use std::path::PathBuf;
use std::rc::Rc;

use muster_backlog::{Stage, Task};
use muster_ledger::{Secrets, text};
use muster_os::now_unix_ms;
use muster_protocol::api::{AgentStart, ApiError, Happening, WorktreeCreate, WorktreeOpen};
use muster_protocol::wire::AlertKind;
use muster_session::TerminalId;
use muster_worktree::Repository;

use super::{changed, pane_of};
use crate::api::{Caller, Outcome};
use crate::handle::off_loop;
use crate::{Handle, Server, agents, timeline, work, worktrees};

/// Many agents may be starting at once, on a busy machine.
const AGENT_START_LIMIT_MS: u64 = 180_000;
const QUOTED_LINES: usize = 6;

pub async fn run(handle: Handle, name: String) {
    let Some(task) = handle.with(|server| server.assignments.backlog.get(&name).cloned()) else {
        return;
    };
    if let Err(error) = start(&handle, task).await {
        give_up(&handle, &name, error).await;
    }
}

fn change(server: &mut Server, name: &str, change: impl FnOnce(&mut Task)) {
    if let Some(task) = server.assignments.backlog.get_mut(name) {
        change(task);
    }
    changed(server);
}

async fn start(handle: &Handle, task: Task) -> Outcome<()> {
    let pane = match handle.with(|server| pane_of(server, &task)) {
        Some(pane) => pane,
        None => open_worktree(handle, &task).await?,
    };
    let set_up = worktrees::setup::wait(handle, pane).await;
    // The verdict asks for the missing trust, and its run makes up for the set-up.
    if !handle.with(|server| worktrees::setup::was_skipped(server, pane)) {
        set_up?;
    }
    start_agent(handle, &task, pane).await?;
    let title = handle.with(|server| server.config.work.record_prompts).then(|| task.title.clone());
    work::assign(handle, pane, task.name.clone(), title).await?;
    deliver(handle, &task, pane).await
}

async fn open_worktree(handle: &Handle, task: &Task) -> Outcome<TerminalId> {
    let (folder, branch) = (task.repository.clone(), task.branch.clone());
    let (main, main_line, made) = off_loop(move || {
        let repository = Repository::find(&folder)?;
        let made =
            repository.on(&branch).ok().filter(|it| repository.has_finished(&it.path)).cloned();
        Ok((repository.main.path.display().to_string(), repository.main_line(), made))
    })
    .await?;
    let focus =
        handle.with(|server| server.assignments.focus.take_if(|it| *it == task.name).is_some());
    let (cwd, branch) = (Some(main), Some(task.branch.clone()));
    // The last server may have got as far as making it.
    let (pane, worktree) = if made.is_some() {
        let opened =
            worktrees::open(handle, WorktreeOpen { cwd, branch, focus, ..Default::default() })
                .await?;
        (opened.root_pane, opened.worktree)
    } else {
        let request = WorktreeCreate {
            cwd,
            branch,
            base: task.base.clone().or(main_line),
            focus,
            ..Default::default()
        };
        let created = worktrees::create(handle, Caller::default(), request).await?;
        (created.root_pane, created.worktree)
    };
    let path = PathBuf::from(worktree.path);
    let folder = path.clone();
    let commit = off_loop(move || {
        Ok(muster_os::git::run(&folder, &["rev-parse", "HEAD"]).unwrap_or_default())
    })
    .await?;
    handle.with(|server| {
        let pane = server.find_pane(&pane.pane_id);
        change(server, &task.name, |task| {
            (task.worktree, task.pane) = (Some((path, commit)), pane.as_ref().ok().map(|it| it.0));
        });
        pane
    })
}

async fn start_agent(handle: &Handle, task: &Task, pane: TerminalId) -> Outcome<()> {
    let has_agent = || handle.with(|server| agents::kind(server, pane).is_some());
    if !has_agent() {
        let request = AgentStart {
            name: task.name.clone(),
            kind: task.agent.clone(),
            pane_id: Some(handle.with(|server| server.pane_id(pane))),
            args: task.args.clone(),
            timeout_ms: Some(AGENT_START_LIMIT_MS),
            wait: true,
            ..AgentStart::default()
        };
        let starter = serde_json::from_value(task.starter.clone()).unwrap_or_default();
        match agents::start(handle, starter, request).await {
            // It asks something first, or the last server had typed its command.
            Err(error) if error.code != "timeout" && has_agent() => {}
            started => drop(started?),
        }
    }
    handle.with(|server| agents::name_if_unnamed(server, pane, &task.name));
    Ok(())
}

/// Ends once Enter has been pressed for the task, which takes it out of `Starting`.
async fn deliver(handle: &Handle, task: &Task, pane: TerminalId) -> Outcome<()> {
    let is_starting = |server: &Server| {
        server.assignments.backlog.get(&task.name).is_some_and(|it| it.stage == Stage::Starting)
    };
    let was_missed = Rc::new(Cell::new(false));
    let missed = Rc::clone(&was_missed);
    handle.with(|server| {
        // A queue outlasts a crash.
        if !is_starting(server) || agents::has_prompt_coming(server, pane) {
            return Ok(());
        }
        agents::queue_prompt_or(
            server,
            pane,
            task.text.as_deref().unwrap_or_default(),
            move |server| {
                missed.set(true);
                server.events.watchers.wake();
            },
        )
    })?;
    let outcome = handle.until(|server| {
        let failed = |why| Some(Err(api_error!("agent_prompt_failed", "{} {why}", task.agent)));
        match agents::kind(server, pane) {
            _ if !is_starting(server) => Some(Ok(())),
            None => failed("ended before it was given the task"),
            Some(_) if was_missed.get() => failed("did not take the task as a prompt"),
            Some(_) => None,
        }
    });
    outcome.await
}

/// Takes away all that was made for the task, and keeps its text.
async fn give_up(handle: &Handle, name: &str, error: ApiError) {
    let task = handle.with(|server| server.assignments.backlog.get(name).cloned());
    let Some(task) = task.filter(|it| it.stage == Stage::Starting) else { return };
    let shown = handle.with(|server| {
        Some(server.panes.get(&pane_of(server, &task)?)?.terminal.screen_text().join("\n"))
    });
    // The advice to read a pane is of no use once that is gone.
    let mut cause =
        error.message.split("; see `muster pane read").next().unwrap_or_default().to_owned();
    if let Some((path, commit)) = task.worktree.clone() {
        let (repository, branch) = (task.repository.clone(), task.branch.clone());
        let removed = async {
            worktrees::remove_by_force(handle, &repository.clone(), path).await?;
            off_loop(move || Repository::find(&repository)?.delete_branch(&branch, &commit)).await
        };
        cause.extend(removed.await.err().map(|left| format!("; {}", left.message)));
    }
    let cause = text::one_line(&Secrets::of_this_process().redact(&cause), 400);
    handle.with(|server| {
        let lines = shown
            .map(|it| Secrets::of_this_process().redact(&text::tail(it.as_bytes(), QUOTED_LINES)));
        server
            .assignments
            .last_lines
            .extend(lines.filter(|it| !it.is_empty()).map(|it| (name.to_owned(), it)));
        server.alert(AlertKind::Failure.about(
            None,
            format!("{name} did not start"),
            cause.clone(),
        ));
        timeline::note_about(server, name, None, Happening::Failed, "did not start");
        change(server, name, |task| {
            (task.worktree, task.pane) = (None, None);
            task.enter(Stage::Failed(cause), now_unix_ms());
        });
    });
}
