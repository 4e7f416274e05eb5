//! Removing a worktree, and closing its workspace.

use std::path::{Path, PathBuf};

use muster_os::process;
use muster_protocol::api::*;
use muster_session::WorkspaceId;
use muster_worktree::{Checkout, Removal, Repository};

use super::workspaces::{leave_for_repository, workspace_at};
use super::{find, occupants, trash};
use crate::Handle;
use crate::api::Outcome;
use crate::handle::off_loop;
use crate::topology::Closing;

serve! {
    WorktreeRemove => remove,
}

struct Target {
    workspace: Option<WorkspaceId>,
    /// A folder of its repository. Its own may be gone already.
    known: PathBuf,
    path: PathBuf,
    was_linked: bool,
    force: bool,
}

impl Target {
    fn at(handle: &Handle, repository: &Path, path: PathBuf, force: bool) -> Self {
        let workspace = handle.with(|server| workspace_at(server, &path));
        Self { workspace, known: repository.to_owned(), path, was_linked: true, force }
    }
}

async fn remove(handle: &Handle, request: WorktreeRemove) -> Outcome<WorktreeRemovedReply> {
    let target = match (&request.workspace_id, &request.branch) {
        (Some(id), None) => handle.with(|server| {
            let workspace = server.workspace(server.find_workspace(id)?)?;
            let (origin, cwd) = (workspace.origin.clone(), workspace.cwd.clone());
            let was_linked = origin.as_ref().is_some_and(|origin| origin.is_linked_worktree);
            let (known, path) = origin
                .map_or((cwd.clone(), cwd), |it| (it.repo_key.into(), it.checkout_path.into()));
            Ok::<_, ApiError>(Target {
                workspace: Some(workspace.id),
                known,
                path,
                was_linked,
                force: request.force,
            })
        })?,
        (None, Some(branch)) => {
            let repository = find(handle, None, request.cwd.as_deref()).await?;
            Target::at(
                handle,
                &repository.git_dir,
                repository.on(branch)?.path.clone(),
                request.force,
            )
        }
        _ => return Err(ApiError::invalid_request("give either a workspace_id or a branch")),
    };
    remove_target(handle, target).await
}

/// Its files that exist nowhere else go to the trash.
pub async fn remove_by_force(
    handle: &Handle,
    repository: &Path,
    worktree: PathBuf,
) -> Outcome<WorktreeRemovedReply> {
    remove_target(handle, Target::at(handle, repository, worktree, true)).await
}

pub async fn require_unoccupied(handle: &Handle, worktree: &Path) -> Outcome<()> {
    let workspace = handle.with(|server| workspace_at(server, worktree));
    match agents_in(handle, workspace, worktree).await? {
        agents if agents.is_empty() => Ok(()),
        agents => Err(ApiError::new("busy_worktree_requires_force", agents.join(", "))),
    }
}

async fn agents_in(
    handle: &Handle,
    workspace: Option<WorkspaceId>,
    worktree: &Path,
) -> Outcome<Vec<String>> {
    let folder = worktree.to_owned();
    let inside = off_loop(move || Ok(process::working_in(&folder))).await?;
    Ok(handle.with(|server| occupants::agents_in(server, workspace, worktree, &inside)))
}

async fn remove_target(handle: &Handle, target: Target) -> Outcome<WorktreeRemovedReply> {
    let (Target { workspace: id, known, path, was_linked, force: forced }, bin) =
        (target, trash(handle));
    let workspace_id = id.map(|id| id.to_string()).unwrap_or_default();
    let found = off_loop(move || {
        let repository = Repository::find(&known).and_then(|found| found.tidied(&bin)).ok();
        match repository.as_ref().and_then(|it| it.at(&path).ok()).filter(|it| it.is_linked) {
            Some(checkout) => Ok((checkout.clone(), repository)),
            // Both the folder and git's record are gone, so only the workspace is left.
            None if was_linked && !path.exists() => {
                Ok((Checkout { path, is_linked: true, ..Checkout::default() }, None))
            }
            None => Err(api_error!(
                "not_linked_worktree",
                "{} is not a linked worktree",
                path.display()
            )),
        }
    });
    let (checkout, repository) = found.await?;
    let agents = agents_in(handle, id, &checkout.path).await?;
    let (worktree, bin) = (checkout.info(), trash(handle));
    let removed = off_loop(move || match repository {
        Some(repository) if forced => repository.remove_by_force(&checkout, &bin),
        Some(repository) => repository.remove(&checkout, &agents, &bin),
        None if forced || agents.is_empty() => Ok(Removal::default()),
        None => Err(api_error!(
            "busy_worktree_requires_force",
            "{}; --force closes it all the same",
            agents.join(", ")
        )),
    });
    let Removal { trash, warnings } = removed.await?;
    handle.with(|server| {
        let workspace = id.and_then(|id| server.workspace_info(id).ok());
        if let Some(id) = id.filter(|_| workspace.is_some()) {
            leave_for_repository(server, id);
            server.close(Closing::Workspace(id))?;
        }
        let (path, trash) =
            (worktree.path.clone(), trash.map(|folder| folder.display().to_string()));
        let reply = WorktreeRemovedReply {
            workspace_id: workspace_id.clone(),
            path,
            forced,
            trash,
            warnings,
        };
        server.emit(Event::WorktreeRemoved { workspace_id, workspace, worktree, forced });
        Ok(reply)
    })
}
