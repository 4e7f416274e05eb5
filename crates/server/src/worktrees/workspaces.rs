//! Which workspace stands for which checkout, and opening one under its repository's.

use std::path::{Path, PathBuf};

use muster_protocol::api::{ApiError, Event, PaneInfo, TabInfo, WorkspaceInfo, WorktreeInfo};
use muster_session::{Origin, TabId, TerminalId, Workspace, WorkspaceId};
use muster_worktree::{Checkout, Ports, Repository};

use crate::Server;
use crate::panes::Launch;

/// The directories in which to look for a repository.
pub struct Source {
    pub first: PathBuf,
    pub fallback: Option<PathBuf>,
}

impl Source {
    /// People often open a workspace at home and then change into a project.
    pub fn of(server: &Server, workspace: Option<&str>) -> Result<Self, ApiError> {
        let focus = server.focus_in(workspace)?;
        let workspace = server.workspace(focus.tab.workspace)?;
        Ok(match &workspace.origin {
            Some(origin) => Self {
                first: (&origin.checkout_path).into(),
                fallback: Some((&origin.repo_root).into()),
            },
            None => Self {
                first: server.running(focus.pane)?.cwd(),
                fallback: Some(workspace.cwd.clone()),
            },
        })
    }
}

#[derive(Clone, Copy)]
pub struct Opened {
    pub tab: TabId,
    pub pane: TerminalId,
    pub already_open: bool,
}

impl Opened {
    pub fn records(self, server: &Server) -> Result<(WorkspaceInfo, TabInfo, PaneInfo), ApiError> {
        Ok((
            server.workspace_info(self.tab.workspace)?,
            server.tab_info(self.tab)?,
            server.pane_info(self.pane)?,
        ))
    }
}

/// The workspace that stands for a checkout, or else one that was opened there.
pub fn workspace_at(server: &Server, checkout: &Path) -> Option<WorkspaceId> {
    let all = server.session().workspaces();
    let stands_for = |it: &&Workspace| {
        it.origin.as_ref().is_some_and(|origin| Path::new(&origin.checkout_path) == checkout)
    };
    let opened_in = |it: &&Workspace| {
        it.origin.is_none() && it.cwd.canonicalize().is_ok_and(|cwd| cwd == checkout)
    };
    all.iter().find(stands_for).or_else(|| all.iter().find(opened_in)).map(|workspace| workspace.id)
}

/// A new worktree may take the place of one that was deleted by hand. That one's workspace, whose
/// shells are in the deleted folder, does not stand for the new one.
pub fn disown(server: &mut Server, checkout: &Path) -> Result<(), ApiError> {
    let Some(id) = workspace_at(server, checkout) else { return Ok(()) };
    let workspace = server.workspace_mut(id)?;
    if workspace.origin.take().is_some() {
        workspace.cwd = checkout.parent().unwrap_or(checkout).to_owned();
        server.emit(Event::WorkspaceUpdated { workspace: server.workspace_info(id)? });
    }
    Ok(())
}

/// If a worktree's workspace has the focus, that goes to its repository's.
pub fn leave_for_repository(server: &mut Server, id: WorkspaceId) {
    let is_focused = server.session().focus().is_some_and(|focus| focus.tab.workspace == id);
    let origin = server.workspace(id).ok().and_then(|workspace| workspace.origin.as_ref());
    let parent = origin.and_then(|origin| workspace_at(server, Path::new(&origin.repo_root)));
    if let Some(focus) = parent.filter(|_| is_focused).and_then(|it| server.session().focus_in(it))
    {
        server.focus(focus.pane);
    }
}

pub fn describe(server: &Server, checkout: &Checkout) -> WorktreeInfo {
    WorktreeInfo {
        open_workspace_id: workspace_at(server, &checkout.path).map(|id| id.to_string()),
        port: Ports::new(&server.paths.state_dir).all().remove(&checkout.path),
        ..checkout.info()
    }
}

/// Finds or opens the checkout's workspace, and its repository's. `asker` is the workspace that
/// the request named.
pub fn open_at(
    server: &mut Server,
    repository: &Repository,
    checkout: &Checkout,
    asker: Option<&str>,
    label: Option<&str>,
) -> Result<Opened, ApiError> {
    let main = &repository.main;
    if checkout.is_linked && !main.is_bare {
        let asker =
            server.focus_in(asker).ok().filter(|focus| is_inside(server, focus.pane, repository));
        match workspace_at(server, &main.path).or(asker.map(|focus| focus.tab.workspace)) {
            Some(parent) => adopt(server, parent, origin(repository, main))?,
            None => _ = open(server, repository, main, None)?,
        }
    }
    let Some(id) = workspace_at(server, &checkout.path) else {
        return open(server, repository, checkout, label);
    };
    adopt(server, id, origin(repository, checkout))?;
    let tab = server.workspace(id)?.active_tab;
    Ok(Opened { tab, pane: server.tab(tab)?.layout.first_pane(), already_open: true })
}

/// Sees to it that the main checkout has a workspace.
pub fn open_repository(server: &mut Server, repository: &Repository) -> Result<(), ApiError> {
    if repository.main.is_bare {
        return Ok(());
    }
    open_at(server, repository, &repository.main, None, None).map(drop)
}

/// Whether a pane is in the main checkout, and its workspace stands for nothing yet.
fn is_inside(server: &Server, pane: TerminalId, repository: &Repository) -> bool {
    let workspace = server.placed(pane).and_then(|placed| server.workspace(placed.tab.workspace));
    let is_in = |checkout: &Checkout| {
        server.running(pane).is_ok_and(|it| it.cwd().starts_with(&checkout.path))
    };
    workspace.is_ok_and(|it| it.origin.is_none())
        && is_in(&repository.main)
        && !repository.linked.iter().any(is_in)
}

fn adopt(server: &mut Server, id: WorkspaceId, origin: Origin) -> Result<(), ApiError> {
    if server.workspace(id)?.origin.as_ref() != Some(&origin) {
        server.workspace_mut(id)?.origin = Some(origin);
        server.emit(Event::WorkspaceUpdated { workspace: server.workspace_info(id)? });
    }
    Ok(())
}

/// Opens a workspace beside the others of its repository: the main checkout first, a new one last.
fn open(
    server: &mut Server,
    repository: &Repository,
    checkout: &Checkout,
    label: Option<&str>,
) -> Result<Opened, ApiError> {
    let origin = origin(repository, checkout);
    let all = server.session().workspaces();
    let is_kin =
        |it: &Workspace| it.origin.as_ref().is_some_and(|other| other.repo_key == origin.repo_key);
    let place = match checkout.is_linked {
        true => all.iter().rposition(is_kin).map(|last| last + 1),
        false => all.iter().position(is_kin),
    };
    let next = place.and_then(|place| all.get(place)).map(|it| it.id);
    let label = label.map_or_else(|| checkout.label(), str::to_owned);
    let launch = Launch { cwd: checkout.path.clone(), ..Launch::default() };
    let (tab, pane) = server.open_workspace(Some(&label), Some(origin), launch)?;
    if let Some(next) = next {
        server.edit().move_workspaces(&[tab.workspace], Some(next));
        server.emit(Event::WorkspaceReordered {
            workspace_ids: vec![tab.workspace.to_string()],
            before_workspace_id: Some(next.to_string()),
            workspaces: server.workspace_infos()?,
        });
    }
    Ok(Opened { tab, pane, already_open: false })
}

fn origin(repository: &Repository, checkout: &Checkout) -> Origin {
    Origin {
        repo_key: repository.git_dir.display().to_string(),
        repo_name: repository.name(),
        repo_root: repository.main.path.display().to_string(),
        checkout_path: checkout.path.display().to_string(),
        is_linked_worktree: checkout.is_linked,
    }
}

/// The variables of every pane in a linked worktree's workspace.
pub fn environment(server: &Server, pane: TerminalId) -> Vec<(String, String)> {
    let workspace = server.placed(pane).and_then(|placed| server.workspace(placed.tab.workspace));
    let origin = workspace.ok().and_then(|workspace| workspace.origin.as_ref());
    let Some(origin) = origin.filter(|origin| origin.is_linked_worktree) else { return Vec::new() };
    let port = Ports::new(&server.paths.state_dir).all().remove(Path::new(&origin.checkout_path));
    muster_worktree::variables(origin.checkout_path.as_ref(), origin.repo_root.as_ref(), port)
}
