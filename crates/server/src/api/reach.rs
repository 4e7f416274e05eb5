//! Which panes a process in a pane may type into or close: the setting `server.pane_reach`.
//!
//! It stops an agent's mistakes. A process of the same user can always find a way around it.

use muster_config::PaneReach;
use muster_os::process;
use muster_protocol::api::*;
use muster_session::{TerminalId, WorkspaceId};

use super::Caller;
use crate::Server;

pub fn check(server: &Server, caller: Caller, method: &Method) -> Result<(), ApiError> {
    if server.config.server.pane_reach == PaneReach::Session || caller.client.is_some() {
        return Ok(());
    }
    let touched = touched_workspaces(server, method);
    let own = caller.pid.filter(|_| !touched.is_empty()).and_then(|pid| pane_of(server, pid));
    let Some(own) = own.and_then(|pane| server.session().pane(pane)) else { return Ok(()) };
    let Some(other) = touched.iter().find(|other| **other != own.tab.workspace) else {
        return Ok(());
    };
    let (name, pane) = (method.name(), own.id);
    log::warn!("refused {name} from {pane}, which would reach into {other}");
    let reason = "`server.pane_reach` keeps a pane to its own workspace";
    Err(ApiError::new("out_of_reach", format!("{pane} may not use {name} on {other}: {reason}")))
}

/// Variables can be stale or inherited, so the process tree says where a caller runs.
fn pane_of(server: &Server, pid: u32) -> Option<TerminalId> {
    let mut line = process::session_leader(pid).into_iter().chain(process::ancestors(pid));
    line.find_map(|pid| Some(*server.panes.iter().find(|(_, pane)| pane.pid == pid)?.0))
}

/// Where a request types, closes, or takes a pane from. Reading and reporting touch nothing.
fn touched_workspaces(server: &Server, method: &Method) -> Vec<WorkspaceId> {
    let session = server.session();
    let touched = match method {
        Method::ServerStop(_)
        | Method::WorkspaceClose(WorkspaceClose { close_group: true, .. }) => {
            return session.workspaces().iter().map(|workspace| workspace.id).collect();
        }
        Method::PaneSendText(PaneSendText { pane_id: target, .. })
        | Method::PaneSendKeys(PaneSendKeys { pane_id: target, .. })
        | Method::PaneSendInput(PaneSendInput { pane_id: target, .. })
        | Method::PaneClose(PaneTarget { pane_id: target })
        | Method::PluginPaneClose(PaneTarget { pane_id: target })
        | Method::PaneMove(PaneMove { pane_id: target, .. })
        | Method::AgentStart(AgentStart { pane_id: Some(target), .. })
        | Method::AgentPrompt(AgentPrompt { target, .. })
        | Method::AgentAnswer(AgentAnswer { target, .. })
        | Method::AgentSendKeys(AgentSendKeys { target, .. })
        | Method::TerminalOpen(TerminalOpen {
            target,
            access: TerminalAccess::Control | TerminalAccess::Takeover,
        }) => {
            let pane = server.find_target(target).and_then(|pane| server.placed(pane));
            pane.ok().map(|pane| pane.tab.workspace)
        }
        Method::TabClose(TabTarget { tab_id })
        | Method::LayoutApply(LayoutApply { tab_id: Some(tab_id), .. }) => {
            session.find_tab(tab_id).map(|tab| tab.workspace)
        }
        Method::WorkspaceClose(WorkspaceClose { workspace_id, .. })
        | Method::WorktreeRemove(WorktreeRemove { workspace_id, .. }) => {
            session.find_workspace(workspace_id)
        }
        _ => None,
    };
    touched.into_iter().collect()
}
