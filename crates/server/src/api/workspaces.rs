//! The `workspace.*` methods.

use std::collections::BTreeSet;

use muster_protocol::api::*;

use super::Outcome;
use crate::Server;
use crate::panes::Launch;
use crate::topology::{Closing, workspace_label};

serve! {
    WorkspaceCreate => create,
    WorkspaceList => list,
    WorkspaceGet => get,
    WorkspaceFocus => focus,
    WorkspaceRename => rename,
    WorkspaceMove => move_one,
    WorkspaceMoveBlock => move_block,
    WorkspaceClose => close,
}

fn create(server: &mut Server, request: WorkspaceCreate) -> Outcome<WorkspaceCreatedReply> {
    let source = match &request.source_workspace_id {
        Some(id) => Some(server.focus_in(Some(id))?),
        None => server.session().focus(),
    };
    let cwd = server.new_cwd(request.cwd.as_deref(), source.map(|focus| focus.pane));
    let (tab, pane) = server.open_workspace(
        request.label.as_deref(),
        None,
        Launch::new(cwd, request.command, request.env)?,
    )?;
    if request.focus || source.is_none() {
        server.focus(pane);
    }
    Ok(WorkspaceCreatedReply {
        workspace: server.workspace_info(tab.workspace)?,
        tab: server.tab_info(tab)?,
        root_pane: server.pane_info(pane)?,
    })
}

fn list(server: &Server, _: Empty) -> Outcome<WorkspaceListReply> {
    Ok(WorkspaceListReply { workspaces: server.workspace_infos()? })
}

fn get(server: &Server, request: WorkspaceTarget) -> Outcome<WorkspaceInfoReply> {
    Ok(WorkspaceInfoReply {
        workspace: server.workspace_info(server.find_workspace(&request.workspace_id)?)?,
    })
}

fn focus(server: &mut Server, request: WorkspaceTarget) -> Outcome<WorkspaceInfoReply> {
    server.focus(server.focus_in(Some(&request.workspace_id))?.pane);
    get(server, request)
}

fn rename(server: &mut Server, request: WorkspaceRename) -> Outcome<WorkspaceInfoReply> {
    let id = server.find_workspace(&request.workspace_id)?;
    let workspace = server.workspace_mut(id)?;
    let label = workspace_label(Some(&request.label), &workspace.cwd);
    workspace.label.clone_from(&label);
    server.emit(Event::WorkspaceRenamed { workspace_id: id.to_string(), label });
    Ok(WorkspaceInfoReply { workspace: server.workspace_info(id)? })
}

fn move_one(server: &mut Server, request: WorkspaceMove) -> Outcome<WorkspaceListReply> {
    let (id, insert_index) = (server.find_workspace(&request.workspace_id)?, request.insert_index);
    let all = server.session().workspaces();
    let Some(after_gap) = all.get(insert_index..) else {
        refuse!("workspace_move_failed", "insert_index is at most {}", all.len());
    };
    let anchor = after_gap.iter().map(|workspace| workspace.id).find(|other| *other != id);
    server.edit().move_workspaces(&[id], anchor);
    server.emit(Event::WorkspaceMoved {
        workspace_id: id.to_string(),
        insert_index,
        workspaces: server.workspace_infos()?,
    });
    list(server, Empty {})
}

fn move_block(server: &mut Server, request: WorkspaceMoveBlock) -> Outcome<WorkspaceListReply> {
    let ids = request
        .workspace_ids
        .iter()
        .map(|id| server.find_workspace(id))
        .collect::<Result<Vec<_>, _>>()?;
    let anchor = request.before_workspace_id.map(|id| server.find_workspace(&id)).transpose()?;
    let distinct: BTreeSet<_> = ids.iter().chain(&anchor).collect();
    if ids.is_empty() || distinct.len() < ids.len() + anchor.iter().len() {
        refuse!(
            "workspace_move_block_failed",
            "give at least one workspace, each only once, and not the anchor"
        );
    }
    server.edit().move_workspaces(&ids, anchor);
    server.emit(Event::WorkspaceReordered {
        workspace_ids: ids.iter().map(ToString::to_string).collect(),
        before_workspace_id: anchor.map(|id| id.to_string()),
        workspaces: server.workspace_infos()?,
    });
    list(server, Empty {})
}

fn close(server: &mut Server, caller: super::Caller, request: WorkspaceClose) -> Outcome<OkReply> {
    let id = server.find_workspace(&request.workspace_id)?;
    let repository = server
        .workspace(id)?
        .origin
        .as_ref()
        .filter(|origin| request.close_group && !origin.is_linked_worktree);
    let in_group = |key: &String| repository.is_some_and(|origin| origin.repo_key == *key);
    let all = server.session().workspaces().iter();
    let closed = all.filter(|other| {
        other.id == id || other.origin.as_ref().is_some_and(|origin| in_group(&origin.repo_key))
    });
    for id in closed.map(|workspace| workspace.id).collect::<Vec<_>>() {
        server.close_for(caller, Closing::Workspace(id))?;
    }
    Ok(OkReply {})
}
