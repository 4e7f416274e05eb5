//! The `tab.*` methods.

use muster_protocol::api::*;
use muster_session::clean_label;

use super::Outcome;
use crate::Server;
use crate::panes::Launch;
use crate::topology::Closing;

serve! {
    TabCreate => create,
    TabList => list,
    TabGet => get,
    TabFocus => focus,
    TabRename => rename,
    TabMove => move_to,
    TabClose => close,
}

fn create(server: &mut Server, request: TabCreate) -> Outcome<TabCreatedReply> {
    let source = server.focus_in(request.workspace_id.as_deref())?;
    let cwd = server.new_cwd(request.cwd.as_deref(), Some(source.pane));
    let launch = Launch::new(cwd, request.command, request.env)?;
    let (tab, pane) = server.open_tab(source.tab.workspace, request.label.as_deref(), launch)?;
    if request.focus {
        server.focus(pane);
    }
    Ok(TabCreatedReply { tab: server.tab_info(tab)?, root_pane: server.pane_info(pane)? })
}

fn infos(server: &Server, workspace: Option<&str>) -> Result<Vec<TabInfo>, ApiError> {
    server
        .workspaces_in(workspace)?
        .flat_map(|workspace| &workspace.tabs)
        .map(|tab| server.tab_info(tab.id))
        .collect()
}

fn list(server: &Server, request: WorkspaceFilter) -> Outcome<TabListReply> {
    Ok(TabListReply { tabs: infos(server, request.workspace_id.as_deref())? })
}

fn get(server: &Server, request: TabTarget) -> Outcome<TabInfoReply> {
    Ok(TabInfoReply { tab: server.tab_info(server.find_tab(&request.tab_id)?)? })
}

fn focus(server: &mut Server, request: TabTarget) -> Outcome<TabInfoReply> {
    server.focus(server.tab(server.find_tab(&request.tab_id)?)?.focused);
    get(server, request)
}

fn rename(server: &mut Server, request: TabRename) -> Outcome<TabInfoReply> {
    let id = server.find_tab(&request.tab_id)?;
    server.tab_mut(id)?.label = clean_label(&request.label);
    let tab = server.tab_info(id)?;
    server.emit(Event::TabRenamed {
        tab_id: tab.tab_id.clone(),
        workspace_id: tab.workspace_id.clone(),
        label: tab.label.clone(),
    });
    Ok(TabInfoReply { tab })
}

fn move_to(server: &mut Server, request: TabMove) -> Outcome<TabListReply> {
    let (id, insert_index) = (server.find_tab(&request.tab_id)?, request.insert_index);
    if server.edit().move_tab(id, insert_index).is_none() {
        let count = server.workspace(id.workspace)?.tabs.len();
        refuse!("tab_move_failed", "insert_index is at most {count}");
    }
    let workspace_id = id.workspace.to_string();
    let tabs = infos(server, Some(&workspace_id))?;
    server.emit(Event::TabMoved {
        tab_id: id.to_string(),
        workspace_id,
        insert_index,
        tabs: tabs.clone(),
    });
    Ok(TabListReply { tabs })
}

fn close(server: &mut Server, caller: super::Caller, request: TabTarget) -> Outcome<OkReply> {
    server.close_for(caller, Closing::Tab(server.find_tab(&request.tab_id)?))?;
    Ok(OkReply {})
}
