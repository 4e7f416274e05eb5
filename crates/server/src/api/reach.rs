//! What a caller may type into or close: the settings `server.pane_reach` and `server.answer_reach`.
//!
//! They stop an agent's mistakes. A process of the same user can always find a way around them.

use muster_config::PaneReach;
use muster_protocol::api::*;
use muster_session::WorkspaceId;

use super::Caller;
use crate::Server;
use crate::agents::{self, Actor};

/// Returns who the caller is, for a method that types, closes or opens a pane.
pub fn check(server: &mut Server, caller: Caller, method: &Method) -> Result<Actor, ApiError> {
    let touched = touched_workspaces(server, method);
    let actor = match (caller.client, caller.pid) {
        _ if touched.is_empty() && !opens_pane(method) => return Ok(Actor::default()),
        (Some(client), _) => {
            server.clients.get(client).and_then(|client| client.agent.clone()).unwrap_or_default()
        }
        (None, pid) => Actor::of_process(server, pid.unwrap_or_default()),
    };
    if server.config.server.pane_reach == PaneReach::Workspace
        && let Some(own) = actor.pane.and_then(|pane| server.session().pane(pane))
        && let Some(other) = touched.iter().find(|other| **other != own.tab.workspace)
    {
        let (name, pane) = (method.name(), own.id);
        log::warn!("refused {name} from {pane}, which would reach into {other}");
        let reason = "`server.pane_reach` keeps a pane to its own workspace";
        let message = format!("{pane} may not use {name} on {other}: {reason}");
        return Err(ApiError::new("out_of_reach", message));
    }
    // A prompt is never sent at a dialog, whoever gives it.
    match method {
        Method::AgentAnswer(AgentAnswer { target, .. }) => server
            .find_target(target)
            .map_or(Ok(()), |pane| agents::may_answer(server, &actor, pane)),
        Method::PaneSendText(PaneSendText { pane_id: target, .. })
        | Method::PaneSendKeys(PaneSendKeys { pane_id: target, .. })
        | Method::PaneSendInput(PaneSendInput { pane_id: target, .. })
        | Method::AgentSendKeys(AgentSendKeys { target, .. }) => {
            server.find_target(target).map_or(Ok(()), |pane| agents::may_type(server, &actor, pane))
        }
        _ => Ok(()),
    }?;
    Ok(actor)
}

fn opens_pane(method: &Method) -> bool {
    matches!(
        method,
        Method::AgentStart(_)
            | Method::WorkspaceCreate(_)
            | Method::TabCreate(_)
            | Method::PaneSplit(_)
            | Method::LayoutApply(_)
            | Method::PluginPaneOpen(_)
            | Method::CommandInvoke(_)
    )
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
        | Method::PaneReset(PaneTarget { pane_id: target })
        | Method::CommandInvoke(CommandInvoke { pane_id: Some(target), .. })
        | Method::WorkSendFailure(WorkTarget { pane_id: target })
        | Method::WorkClose(WorkTarget { pane_id: target })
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
        // The popup lies over the focused workspace.
        Method::PopupClose(_) => session.focus().map(|focus| focus.tab.workspace),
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
