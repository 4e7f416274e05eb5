//! The `workflow.*` methods. A run is an ordinary pane, so the server keeps nothing about it.

use std::path::PathBuf;

use muster_os::env::Environment;
use muster_os::paths::Paths;
use muster_protocol::api::*;
use muster_session::WorkspaceId;
use muster_workflow_host::{Handover, Library, PendingRun};

use crate::api::{Caller, Outcome};
use crate::handle::off_loop;
use crate::panes::Launch;
use crate::{Handle, Server, agents};

serve! {
    WorkflowList => list,
    WorkflowRun => run,
    WorkflowGet => get,
    WorkflowStop => stop,
}

async fn list(handle: &Handle, caller: Caller, place: WorkflowPlace) -> Outcome<WorkflowListReply> {
    Place::find(handle, caller, &place)?.visit(|library| Ok(library.list())).await
}

async fn get(handle: &Handle, caller: Caller, target: WorkflowTarget) -> Outcome<WorkflowRunReply> {
    Place::find(handle, caller, &target.place)?.visit(move |library| library.get(&target)).await
}

async fn stop(
    handle: &Handle,
    caller: Caller,
    target: WorkflowTarget,
) -> Outcome<WorkflowStoppedReply> {
    Place::find(handle, caller, &target.place)?.visit(move |library| library.stop(&target)).await
}

async fn run(handle: &Handle, caller: Caller, asked: WorkflowRun) -> Outcome<WorkflowStartedReply> {
    let (place, focus) = (Place::find(handle, caller, &asked.place)?, asked.focus);
    let (workspace, actor) = (place.workspace, handle.with(|server| caller.actor(server)));
    // A script's keys and PATH go with its run. A client's may be another machine's.
    let script = caller.pid.filter(|_| caller.client.is_none());
    let prepared = place.visit(move |library| {
        let mut pending = PendingRun::new(library, &asked)?;
        pending.environment = script.and_then(Environment::of_process);
        pending.check_ready()?;
        Ok((Handover::new(&pending)?, pending))
    });
    let (handover, PendingRun { library, script, warning, .. }) = prepared.await?;
    let launch = Launch::new(library.cwd, Some(handover.command.clone()), TextMap::new())?;
    let open = |server: &mut Server| {
        let label = Some(script.meta.name.as_str());
        let (_, pane) = match workspace {
            Some(workspace) => server.open_tab(workspace, label, launch)?,
            None => server.open_workspace(label, None, launch)?,
        };
        if focus || workspace.is_none() {
            server.focus(pane);
        }
        Ok::<_, ApiError>(server.pane_id(pane))
    };
    let pane_id = handle.with(|server| agents::acting(server, actor, open))?;
    let run = off_loop(move || handover.started().map_err(refused)).await?;
    Ok(WorkflowStartedReply { run, pane_id, warning })
}

struct Place {
    paths: Paths,
    cwd: PathBuf,
    /// There is none in an empty session.
    workspace: Option<WorkspaceId>,
}

impl Place {
    fn find(handle: &Handle, caller: Caller, asked: &WorkflowPlace) -> Outcome<Self> {
        handle.with(|server| {
            let pane = match &asked.pane_id {
                Some(id) => Some(server.find_pane(id)?),
                None => (caller.actor(server).pane.filter(|pane| server.placed(*pane).is_ok()))
                    .or_else(|| server.pane_or_focused(None).ok()),
            };
            let cwd = match asked.cwd.as_ref().map(PathBuf::from) {
                Some(cwd) if cwd.is_absolute() => cwd,
                Some(cwd) => Err(ApiError::invalid_request(format!("{cwd:?} is not absolute")))?,
                None => {
                    server.running(pane.map_or_else(|| server.pane_or_focused(None), Ok)?)?.cwd()
                }
            };
            let workspace = pane.and_then(|pane| Some(server.placed(pane).ok()?.tab.workspace));
            Ok(Self { paths: server.paths.clone(), cwd, workspace })
        })
    }

    async fn visit<T: Send + 'static>(
        self,
        work: impl FnOnce(Library) -> anyhow::Result<T> + Send + 'static,
    ) -> Outcome<T> {
        off_loop(move || Library::open(self.paths, &self.cwd).and_then(work).map_err(refused)).await
    }
}

fn refused(error: anyhow::Error) -> ApiError {
    api_error!("refused", "{error:#}")
}
