//! What a plugin's command is told: its context, and its environment.

use std::path::Path;

use muster_plugin::Registry;
use muster_protocol::api::*;
use muster_session::TerminalId;
use serde_json::{Value, json};

use crate::Server;
use crate::background;
use crate::panes::Launch;

/// Fills the gaps of a context from the pane, tab or workspace that it names, or else the focus.
pub fn complete(server: &Server, given: PluginContext, source: &str) -> PluginContext {
    let session = server.session();
    let pane = match (&given.focused_pane_id, &given.tab_id, &given.workspace_id) {
        (Some(pane), ..) => session.find_pane(pane),
        (_, Some(tab), _) => session.find_tab(tab).and_then(|tab| Some(session.tab(tab)?.focused)),
        (.., workspace) => server.focus_in(workspace.as_deref()).ok().map(|focus| focus.pane),
    };
    // What has closed leaves only its workspace to describe.
    let around = match pane {
        Some(pane) => of_pane(server, pane),
        None => of_workspace(server, given.workspace_id.as_deref().unwrap_or_default()),
    };
    let around = around.unwrap_or_default();
    PluginContext {
        workspace_id: given.workspace_id.or(around.workspace_id),
        workspace_label: given.workspace_label.or(around.workspace_label),
        workspace_cwd: given.workspace_cwd.or(around.workspace_cwd),
        worktree: given.worktree.or(around.worktree),
        tab_id: given.tab_id.or(around.tab_id),
        tab_label: given.tab_label.or(around.tab_label),
        focused_pane_id: given.focused_pane_id.or(around.focused_pane_id),
        focused_pane_cwd: given.focused_pane_cwd.or(around.focused_pane_cwd),
        focused_pane_agent: given.focused_pane_agent.or(around.focused_pane_agent),
        focused_pane_status: given.focused_pane_status.or(around.focused_pane_status),
        invocation_source: given.invocation_source.or_else(|| Some(source.to_owned())),
        ..given
    }
}

/// The context of what an event is about, which need not have the focus.
pub fn of_event(server: &Server, event: &Event) -> PluginContext {
    let data = json!(event);
    let records = [&data, &data["pane"], &data["tab"], &data["workspace"]];
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let id = |name| records.iter().find_map(|record| text(&record[name]));
    let about = PluginContext {
        workspace_id: id("workspace_id"),
        workspace_label: text(&data["workspace"]["label"]),
        worktree: serde_json::from_value(data["workspace"]["worktree"].clone()).ok(),
        tab_id: id("tab_id"),
        focused_pane_id: id("pane_id"),
        ..PluginContext::default()
    };
    complete(server, about, event.name())
}

fn of_workspace(server: &Server, id: &str) -> Result<PluginContext, ApiError> {
    let id = server.find_workspace(id)?;
    let workspace = server.workspace_info(id)?;
    Ok(PluginContext {
        workspace_id: Some(workspace.workspace_id),
        workspace_label: Some(workspace.label),
        workspace_cwd: Some(server.workspace(id)?.cwd.display().to_string()),
        worktree: workspace.worktree,
        ..PluginContext::default()
    })
}

fn of_pane(server: &Server, id: TerminalId) -> Result<PluginContext, ApiError> {
    let pane = server.pane_info(id)?;
    Ok(PluginContext {
        tab_label: Some(server.tab_info(server.placed(id)?.tab)?.label),
        tab_id: Some(pane.tab_id),
        focused_pane_id: Some(pane.pane_id),
        focused_pane_cwd: pane.cwd,
        focused_pane_agent: pane.agent,
        focused_pane_status: Some(pane.agent_status),
        ..of_workspace(server, &pane.workspace_id)?
    })
}

/// One of a plugin's commands, to start in its directory with its variables and these.
pub fn launch(
    server: &Server,
    plugin: &PluginInfo,
    command: &[String],
    context: &PluginContext,
    variables: Vec<(&str, Option<String>)>,
) -> Result<Launch, ApiError> {
    let (registry, id) = (Registry::new(&server.paths), &plugin.plugin_id);
    let common = [
        ("PLUGIN_ID", Some(id.clone())),
        ("PLUGIN_ROOT", Some(plugin.plugin_root.clone())),
        ("PLUGIN_CONFIG_DIR", Some(registry.config_dir(id)?.display().to_string())),
        ("PLUGIN_STATE_DIR", Some(registry.state_dir(id)?.display().to_string())),
        ("PLUGIN_CONTEXT_JSON", Some(json!(context).to_string())),
        ("PLUGIN_CLICKED_URL", context.clicked_url.clone()),
        ("PLUGIN_LINK_HANDLER_ID", context.link_handler_id.clone()),
        ("WORKSPACE_ID", context.workspace_id.clone()),
        ("TAB_ID", context.tab_id.clone()),
    ];
    let (root, mut command) = (Path::new(&plugin.plugin_root), command.to_vec());
    // A pane may be asked to start in another directory.
    if let Some(program) = command.first_mut().filter(|program| program.contains('/')) {
        *program = root.join(&program).display().to_string();
    }
    Launch::new(
        root.to_owned(),
        Some(command),
        background::environment(server, common.into_iter().chain(variables)),
    )
}
