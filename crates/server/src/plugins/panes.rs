//! Plugins' panes. What marks one is its environment, which outlives the server.

use muster_protocol::api::*;
use muster_session::{Ratio, TerminalId, clean_label};

use super::{context, reload, require_platform};
use crate::Server;
use crate::api::Outcome;
use crate::overlays;
use crate::panes::Launch;
use crate::topology::Closing;

serve! {
    PluginPaneOpen => open_pane,
    PluginPaneFocus => focus_pane,
    PluginPaneClose => close_pane,
}

pub fn open_pane(server: &mut Server, request: PluginPaneOpen) -> Outcome<PluginPaneOrPopupReply> {
    reload(server)?;
    let plugin = server.plugins.enabled(&request.plugin_id)?;
    let entry = find_entry(plugin, &request.entrypoint)?;
    let placement = request.placement.unwrap_or(entry.placement);
    if placement != Placement::Popup && (request.width.is_some() || request.height.is_some()) {
        refuse!("invalid_params", "only a popup has a width and a height");
    }
    let target = target(server, &request)?;
    let launch = launch(server, plugin, &entry, target, &request)?;
    let opened = match placement {
        Placement::Popup => {
            let (width, height) = (request.width.or(entry.width), request.height.or(entry.height));
            let opened = overlays::open_popup(server, launch, width.as_ref(), height.as_ref());
            return opened
                .map(|()| PluginPaneOrPopupReply::Popup(OkReply {}))
                .map_err(as_open_failure);
        }
        Placement::Overlay => overlays::open_overlay(server, target, launch),
        Placement::Zoomed => overlays::open_zoomed(server, target, launch),
        Placement::Split => server.open_split(
            target,
            request.direction.unwrap_or(Split::Right),
            Ratio::HALF,
            launch,
        ),
        Placement::Tab => {
            let workspace = server.placed(target)?.tab.workspace;
            server.open_tab(workspace, Some(&entry.title), launch).map(|(_, pane)| pane)
        }
    };
    let pane = opened.map_err(as_open_failure)?;
    server.placed_mut(pane)?.label = clean_label(&entry.title);
    if request.focus {
        server.focus(pane);
    }
    let plugin_pane = describe(server, pane)?;
    Ok(PluginPaneOrPopupReply::Pane(Box::new(PluginPaneOpenedReply { plugin_pane })))
}

fn as_open_failure(error: ApiError) -> ApiError {
    if error.code.ends_with("_failed") {
        ApiError::new("plugin_pane_open_failed", error)
    } else {
        error
    }
}

fn find_entry(plugin: &PluginInfo, entrypoint: &str) -> Result<PluginPane, ApiError> {
    if entrypoint.trim().is_empty() {
        refuse!("invalid_plugin_entrypoint", "the entrypoint is blank");
    }
    let missing = || format!("{} has no pane {entrypoint:?}", plugin.plugin_id);
    let entry = plugin.panes.iter().find(|entry| entry.id == entrypoint);
    let entry = entry.ok_or_else(|| ApiError::new("plugin_pane_not_found", missing()))?;
    require_platform(plugin, &entry.platforms).map(|()| entry.clone())
}

fn target(server: &Server, request: &PluginPaneOpen) -> Result<TerminalId, ApiError> {
    match &request.target_pane_id {
        Some(pane) => server.find_pane(pane),
        None if server.session().focus().is_none() => {
            Err(api_error!("no_active_workspace", "there is no workspace to open it in"))
        }
        None => Ok(server.focus_in(request.workspace_id.as_deref())?.pane),
    }
}

fn launch(
    server: &Server,
    plugin: &PluginInfo,
    entry: &PluginPane,
    target: TerminalId,
    request: &PluginPaneOpen,
) -> Result<Launch, ApiError> {
    let beside =
        PluginContext { focused_pane_id: Some(server.pane_id(target)), ..Default::default() };
    let context = context::complete(server, beside, "api");
    let variables = vec![("PLUGIN_ENTRYPOINT_ID", Some(entry.id.clone()))];
    let own = context::launch(server, plugin, &entry.command, &context, variables)?;
    let cwd = request.cwd.as_deref().map_or(own.cwd, |cwd| server.new_cwd(Some(cwd), None));
    Launch::new(cwd, own.command, request.env.clone().into_iter().chain(own.env).collect())
}

fn describe(server: &Server, pane: TerminalId) -> Result<PluginPaneInfo, ApiError> {
    let env = &server.running(pane)?.launch.env;
    let marks = env.get("MUSTER_PLUGIN_ID").zip(env.get("MUSTER_PLUGIN_ENTRYPOINT_ID"));
    let (plugin_id, entrypoint) = marks.ok_or_else(|| no_plugin_pane(&server.pane_id(pane)))?;
    let (plugin_id, entrypoint) = (plugin_id.clone(), entrypoint.clone());
    Ok(PluginPaneInfo { plugin_id, entrypoint, pane: server.pane_info(pane)? })
}

fn find(server: &Server, id: &str) -> Result<TerminalId, ApiError> {
    let pane = server.session().find_pane(id).ok_or_else(|| no_plugin_pane(id))?;
    describe(server, pane).map(|_| pane)
}

fn no_plugin_pane(id: &str) -> ApiError {
    api_error!("plugin_pane_not_found", "{id} is not a plugin's pane")
}

pub fn focus_pane(server: &mut Server, request: PaneTarget) -> Outcome<PluginPaneFocusedReply> {
    let pane = find(server, &request.pane_id)?;
    server.focus(pane);
    Ok(PluginPaneFocusedReply { plugin_pane: describe(server, pane)? })
}

pub fn close_pane(server: &mut Server, request: PaneTarget) -> Outcome<PluginPaneClosedReply> {
    let pane = find(server, &request.pane_id)?;
    let pane_id = server.pane_id(pane);
    server.close(Closing::Pane(pane))?;
    Ok(PluginPaneClosedReply { pane_id })
}
