//! The `worktree.*` methods. Git runs off the event loop; only workspaces are changed on it.

mod occupants;
mod removal;
pub mod setup;
mod workspaces;

use std::path::{Path, PathBuf};

use muster_os::process;
use muster_protocol::api::*;
use muster_protocol::wire::AlertKind;
use muster_session::{TerminalId, clean_label};
use muster_term::Input;
use muster_worktree::{Addition, Checkout, Ports, Repository, Trash};

pub use self::removal::{remove_by_force, require_unoccupied};
use self::workspaces::{Opened, Source, describe, disown, open_at, workspace_at};
pub use self::workspaces::{environment, open_repository};
use crate::api::{Caller, Outcome};
use crate::handle::off_loop;
use crate::{Handle, Server};

serve! {
    WorktreeList => list,
    WorktreeCreate => create,
    WorktreeOpen => open,
}

pub async fn list(handle: &Handle, request: WorktreeList) -> Outcome<WorktreeListReply> {
    let repository = find(handle, request.workspace_id.as_deref(), request.cwd.as_deref()).await?;
    let (main_line, repository) = off_loop(|| Ok((repository.main_line(), repository))).await?;
    handle.with(|server| {
        let source = WorktreeSource {
            main_line,
            repo_key: repository.git_dir.display().to_string(),
            repo_name: repository.name(),
            repo_root: repository.main.path.display().to_string(),
            source_checkout_path: repository.source.display().to_string(),
            source_workspace_id: workspace_at(server, &repository.source).map(|id| id.to_string()),
        };
        let worktrees = repository.checkouts().map(|checkout| describe(server, checkout)).collect();
        Ok(WorktreeListReply { source, worktrees })
    })
}

pub async fn create(
    handle: &Handle,
    caller: Caller,
    request: WorktreeCreate,
) -> Outcome<WorktreeCreatedReply> {
    require_absolute(request.path.as_deref())?;
    let repository = find(handle, request.workspace_id.as_deref(), request.cwd.as_deref()).await?;
    let home = handle.with(|server| server.new_cwd(Some(&server.config.worktrees.directory), None));
    let (adding, mut asked, trash) = (repository.clone(), request.clone(), trash(handle));
    let added = off_loop(move || {
        // In the interface the focused workspace is often another agent's worktree.
        asked.base = asked.base.or_else(|| caller.client.and_then(|_| adding.main_line()));
        adding.add(&asked, &home, &trash)
    });
    let Addition { checkout, mut preparation } = added.await?;
    preparation
        .warnings
        .extend(assign_port(handle, &checkout).await.err().map(|error| error.message));
    handle.with(|server| {
        disown(server, &checkout.path)?;
        let opened = open_at(
            server,
            &repository,
            &checkout,
            request.workspace_id.as_deref(),
            request.label.as_deref(),
        )?;
        finish_preparing(server, caller, opened.pane, &preparation)?;
        if request.focus {
            server.focus(opened.pane);
        }
        let ((workspace, tab, root_pane), worktree) =
            (opened.records(server)?, describe(server, &checkout));
        server.emit(Event::WorktreeCreated {
            workspace: workspace.clone(),
            worktree: worktree.clone(),
        });
        Ok(WorktreeCreatedReply { workspace, tab, root_pane, worktree, preparation })
    })
}

pub async fn open(handle: &Handle, request: WorktreeOpen) -> Outcome<WorktreeOpenedReply> {
    require_absolute(request.path.as_deref())?;
    let repository = find(handle, request.workspace_id.as_deref(), request.cwd.as_deref()).await?;
    let checkout = match (&request.path, &request.branch) {
        (Some(path), None) => repository.at(Path::new(path))?,
        (None, Some(branch)) => repository.on(branch)?,
        _ => return Err(ApiError::invalid_request("give either a path or a branch")),
    };
    if checkout.is_bare || !checkout.path.is_dir() {
        refuse!("worktree_open_failed", "{} has no working files", checkout.path.display());
    }
    if let Err(error) = assign_port(handle, checkout).await {
        log::warn!("{error}");
    }
    handle.with(|server| {
        let opened @ Opened { already_open, .. } = open_at(
            server,
            &repository,
            checkout,
            request.workspace_id.as_deref(),
            request.label.as_deref(),
        )?;
        if request.focus {
            server.focus(server.tab(opened.tab)?.focused);
        }
        let ((workspace, tab, root_pane), worktree) =
            (opened.records(server)?, describe(server, checkout));
        server.emit(Event::WorktreeOpened {
            workspace: workspace.clone(),
            worktree: worktree.clone(),
            already_open,
        });
        Ok(WorktreeOpenedReply { workspace, tab, root_pane, worktree, already_open })
    })
}

/// The repository of a directory, or of a workspace, by default the focused one.
pub async fn find(
    handle: &Handle,
    workspace: Option<&str>,
    cwd: Option<&str>,
) -> Result<Repository, ApiError> {
    require_absolute(cwd)?;
    let Source { first, fallback } = match (workspace, cwd) {
        (Some(_), Some(_)) => {
            return Err(ApiError::invalid_request("give a workspace or a cwd, not both"));
        }
        (None, Some(cwd)) => Source { first: cwd.into(), fallback: None },
        (workspace, None) => handle.with(|server| Source::of(server, workspace))?,
    };
    let again =
        |error| fallback.and_then(|path: PathBuf| Repository::find(&path).ok()).ok_or(error);
    let trash = trash(handle);
    off_loop(move || Repository::find(&first).or_else(again)?.tidied(&trash)).await
}

fn trash(handle: &Handle) -> Trash {
    handle.with(|server| Trash::new(&server.paths.state_dir))
}

/// Each removal does this too.
pub fn expire_trash(server: &Server) {
    let trash = Trash::new(&server.paths.state_dir);
    if trash.exists() {
        let _ = std::thread::Builder::new().spawn(move || trash.expire());
    }
}

fn require_absolute(path: Option<&str>) -> Result<(), ApiError> {
    match path.filter(|path| Path::new(path).is_relative()) {
        Some(path) => Err(ApiError::invalid_request(format!("the path {path:?} is not absolute"))),
        None => Ok(()),
    }
}

async fn assign_port(handle: &Handle, checkout: &Checkout) -> Result<(), ApiError> {
    if !checkout.is_linked {
        return Ok(());
    }
    let (ports, path) =
        (handle.with(|server| Ports::new(&server.paths.state_dir)), checkout.path.clone());
    let failed = |error| api_error!("internal_error", "the worktree has no port: {error}");
    off_loop(move || ports.assign(&path).map(drop).map_err(failed)).await
}

/// Types the set-up command at the first prompt, so that it has the user's shell environment and
/// whatever is typed next runs after it. Alerts to what needs a person.
fn finish_preparing(
    server: &mut Server,
    caller: Caller,
    pane: TerminalId,
    preparation: &Preparation,
) -> Result<(), ApiError> {
    if preparation.setup.is_some() {
        let binary = process::binary_path().map_or("muster".into(), |it| it.display().to_string());
        // Only a person is asked: a script's next line would be taken for the answer.
        let option = if caller.client.is_some() { "" } else { " --if-trusted" };
        let binary = shlex::try_quote(&binary).unwrap_or_default();
        let line = format!(" {binary} worktree setup{option}\r");
        server.write_input(pane, &[Input::Bytes(line.into_bytes())])?;
        setup::note_typed(server, pane);
    }
    let (kind, title, body) = match (preparation.setup, preparation.warnings.first()) {
        (Some(Setup::NeedsTrust), _) if caller.client.is_none() => {
            (AlertKind::Request, "Worktree set-up needs you", "Run `muster worktree setup` there")
        }
        (_, Some(warning)) => {
            (AlertKind::Failure, "The worktree may not be ready", warning.as_str())
        }
        _ => return Ok(()),
    };
    let body = clean_label(body).unwrap_or_default();
    server.alert(kind.about(Some(pane), title, body));
    Ok(())
}
