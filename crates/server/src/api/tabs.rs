//! The `tab.*` methods.

use muster_protocol::api::{
    ApiError, Event, Reply, TabCreate, TabInfo, TabMove, TabRename, TabTarget, WorkspaceFilter,
};
use muster_session::clean_label;

use super::Outcome;
use crate::Server;
use crate::panes::Launch;
use crate::topology::Closing;

pub fn create(server: &mut Server, request: TabCreate) -> Outcome {
    let source = server.focus_in(request.workspace_id.as_deref())?;
    let cwd = server.new_cwd(request.cwd.as_deref(), Some(source.pane));
    let launch = Launch::new(cwd, request.command, request.env)?;
    let (tab, pane) = server.open_tab(source.tab.workspace, request.label.as_deref(), launch)?;
    if request.focus {
        server.focus(pane);
    }
    Ok(Reply::TabCreated { tab: server.tab_info(tab)?, root_pane: server.pane_info(pane)? })
}

fn infos(server: &Server, workspace: Option<&str>) -> Result<Vec<TabInfo>, ApiError> {
    server
        .workspaces_in(workspace)?
        .flat_map(|workspace| &workspace.tabs)
        .map(|tab| server.tab_info(tab.id))
        .collect()
}

pub fn list(server: &Server, request: WorkspaceFilter) -> Outcome {
    Ok(Reply::TabList { tabs: infos(server, request.workspace_id.as_deref())? })
}

pub fn get(server: &Server, request: TabTarget) -> Outcome {
    Ok(Reply::TabInfo { tab: server.tab_info(server.find_tab(&request.tab_id)?)? })
}

pub fn focus(server: &mut Server, request: TabTarget) -> Outcome {
    server.focus(server.tab(server.find_tab(&request.tab_id)?)?.focused);
    get(server, request)
}

pub fn rename(server: &mut Server, request: TabRename) -> Outcome {
    let id = server.find_tab(&request.tab_id)?;
    server.tab_mut(id)?.label = clean_label(&request.label);
    let tab = server.tab_info(id)?;
    server.emit(Event::TabRenamed {
        tab_id: tab.tab_id.clone(),
        workspace_id: tab.workspace_id.clone(),
        label: tab.label.clone(),
    });
    Ok(Reply::TabInfo { tab })
}

pub fn move_to(server: &mut Server, request: TabMove) -> Outcome {
    let (id, insert_index) = (server.find_tab(&request.tab_id)?, request.insert_index);
    if server.edit().move_tab(id, insert_index).is_none() {
        let count = server.workspace(id.workspace)?.tabs.len();
        return Err(ApiError::new("tab_move_failed", format!("insert_index is at most {count}")));
    }
    let workspace_id = id.workspace.to_string();
    let tabs = infos(server, Some(&workspace_id))?;
    server.emit(Event::TabMoved {
        tab_id: id.to_string(),
        workspace_id,
        insert_index,
        tabs: tabs.clone(),
    });
    Ok(Reply::TabList { tabs })
}

pub fn close(server: &mut Server, caller: super::Caller, request: TabTarget) -> Outcome {
    server.close_for(caller, Closing::Tab(server.find_tab(&request.tab_id)?))?;
    Ok(Reply::Ok)
}
