//! `pane.move`: a running pane goes to another tab or workspace.

use muster_protocol::api::*;
use muster_session::{Layout, Removed, TabId, TerminalId, clean_label};

use super::Outcome;
use super::panes::ratio_or_half;
use crate::Server;
use crate::topology::workspace_label;

serve! {
    PaneMove => move_pane,
}

fn move_pane(server: &mut Server, request: PaneMove) -> Outcome<PaneMoveReply> {
    let pane = server.find_pane(&request.pane_id)?;
    let previous = server.placed(pane)?.clone();
    let was_focused = server.pane_or_focused(None)? == pane;
    let reason = obstacle(server, previous.tab, &request.destination)?;
    let removed =
        if reason.is_none() { Some(relocate(server, pane, &request.destination)?) } else { None };
    if removed.is_some() {
        // A client follows its pane, so one that is to stay behind has to be told.
        let stay = server.session().focus().map(|focus| focus.pane).filter(|_| was_focused);
        request.focus.then_some(pane).or(stay).inspect(|pane| server.focus(*pane));
    }

    let tab = server.placed(pane)?.tab;
    let target_layout = server.geometry(tab)?;
    let made_tab = removed.is_some() && !matches!(request.destination, Destination::Tab { .. });
    let made_workspace =
        made_tab && matches!(request.destination, Destination::NewWorkspace { .. });
    let (closed_tab, closed_workspace) =
        removed.map(|removed| (removed.closed_tab, removed.closed_workspace)).unwrap_or_default();
    let moved = Move {
        pane: server.pane_info(pane)?,
        previous_pane_id: previous.id.to_string(),
        previous_workspace_id: previous.tab.workspace.to_string(),
        previous_tab_id: previous.tab.to_string(),
        created_workspace: server.workspace_info(tab.workspace).ok().filter(|_| made_workspace),
        created_tab: server.tab_info(tab).ok().filter(|_| made_tab),
        closed_workspace_id: closed_workspace.map(|workspace| workspace.id.to_string()),
        closed_tab_id: closed_tab.map(|tab| tab.id.to_string()),
    };
    let move_result = MoveResult {
        moved,
        changed: reason.is_none(),
        reason,
        focused_pane_id: target_layout.focused_pane_id.clone(),
        target_layout,
        source_layout: server.geometry(previous.tab).ok(),
    };
    if move_result.changed {
        announce(server, move_result.moved.clone());
    }
    Ok(PaneMoveReply { move_result })
}

fn obstacle(
    server: &Server,
    source: TabId,
    destination: &Destination,
) -> Result<Option<Unchanged>, ApiError> {
    let target = match destination {
        Destination::Tab { tab_id, .. } => Some(server.tab(server.find_tab(tab_id)?)?),
        _ => None,
    };
    Ok(if target.is_some_and(|tab| tab.id == source) {
        Some(Unchanged::SameTab)
    } else {
        (server.tab(source)?.zoomed || target.is_some_and(|tab| tab.zoomed))
            .then_some(Unchanged::ZoomedTab)
    })
}

fn relocate(
    server: &mut Server,
    pane: TerminalId,
    destination: &Destination,
) -> Result<Removed, ApiError> {
    let removed = match destination {
        Destination::Tab { tab_id, split, target_pane_id, ratio } => {
            let tab = server.tab(server.find_tab(tab_id)?)?;
            let target = target_pane_id
                .as_ref()
                .map_or(Some(tab.focused), |id| server.session().find_pane(id));
            let Some(target) = target.filter(|target| tab.layout.path_to(*target).is_some()) else {
                refuse!("target_pane_not_found", "the target pane is not in tab {}", tab.id);
            };
            server.edit().move_pane(pane, |session| {
                session.split(target, pane, *split, ratio_or_half(*ratio))
            })
        }
        Destination::NewTab { workspace_id, label } => {
            let own = server.placed(pane)?.tab.workspace;
            let workspace =
                workspace_id.as_ref().map_or(Ok(own), |id| server.find_workspace(id))?;
            let label = label.as_deref().and_then(clean_label);
            server
                .edit()
                .move_pane(pane, |session| session.add_tab(workspace, label, Layout::Pane(pane)))
        }
        Destination::NewWorkspace { label, tab_label } => {
            let cwd = server.running(pane)?.cwd();
            let label = workspace_label(label.as_deref(), &cwd);
            server.edit().move_pane(pane, |session| {
                let tab = session.add_workspace(label, cwd, Layout::Pane(pane));
                session
                    .tab_mut(tab)
                    .map(|tab| tab.label = tab_label.as_deref().and_then(clean_label))
            })
        }
    };
    removed.ok_or_else(|| {
        api_error!("pane_move_failed", "splits nest at most {} deep", Layout::MAX_DEPTH)
    })
}

fn announce(server: &mut Server, moved: Move) {
    let workspace_id = moved.previous_workspace_id.clone();
    let containers = [
        moved.closed_tab_id.clone().map(|tab_id| Event::TabClosed { tab_id, workspace_id }),
        moved
            .closed_workspace_id
            .clone()
            .map(|workspace_id| Event::WorkspaceClosed { workspace_id, workspace: None }),
        moved.created_workspace.clone().map(|workspace| Event::WorkspaceCreated { workspace }),
        moved.created_tab.clone().map(|tab| Event::TabCreated { tab }),
    ];
    containers.into_iter().flatten().for_each(|event| server.emit(event));
    server.emit(Event::PaneMoved { moved: Box::new(moved) });
}
