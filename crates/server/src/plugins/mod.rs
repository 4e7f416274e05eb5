//! Running plugins: their actions, hooks, link handlers and panes.

mod context;
mod panes;
mod runs;

use muster_plugin::{Registry, is_hookable, runs_here};
use muster_protocol::api::*;

use self::runs::{Cause, Runs};
use crate::api::Outcome;
use crate::files::FolderChanges;
use crate::{Handle, Server};

serve! {
    PluginLink => async |handle: &Handle, it| change(handle, Registry::link, it).await,
    PluginUnlink => async |handle: &Handle, it| change(handle, Registry::unlink, it).await,
    PluginEnable => async |handle: &Handle, it| change(handle, Registry::enable, it).await,
    PluginDisable => async |handle: &Handle, it| change(handle, Registry::disable, it).await,
    PluginList => list,
    PluginActionList => list_actions,
    PluginActionInvoke => invoke,
}

#[derive(Default)]
pub struct Plugins {
    all: Vec<PluginInfo>,
    runs: Runs,
}

pub fn require_enabled(server: &Server, id: &str) -> Result<(), ApiError> {
    server.plugins.enabled(id).map(drop)
}

impl Plugins {
    fn enabled(&self, id: &str) -> Result<&PluginInfo, ApiError> {
        let plugin = self.all.iter().find(|plugin| plugin.plugin_id == id);
        let plugin =
            plugin.ok_or_else(|| api_error!("plugin_not_found", "there is no plugin {id:?}"))?;
        if !plugin.enabled {
            refuse!("plugin_disabled", "the plugin {id} is disabled");
        }
        Ok(plugin)
    }

    fn active(&self) -> impl Iterator<Item = &PluginInfo> {
        self.all.iter().filter(|plugin| plugin.enabled)
    }

    fn among<'a>(&'a self, only: &'a Option<String>) -> impl Iterator<Item = &'a PluginInfo> {
        self.all.iter().filter(|plugin| only.as_ref().is_none_or(|id| *id == plugin.plugin_id))
    }
}

/// Rereads the list and the manifests. If the list is broken, the last good one stays.
pub fn reload(server: &mut Server) -> Result<(), ApiError> {
    server.plugins.all = Registry::new(&server.paths).load()?;
    crate::moments::plugins_changed(server);
    Ok(())
}

/// Runs the `[[startup]]` commands, and follows the list, which other sessions change too.
pub fn start(server: &mut Server) {
    let changes = FolderChanges::default();
    follow(server, &changes);
    server.spawn(|handle| async move {
        handle.with(run_startup_commands);
        loop {
            changes.next().await;
            handle.with(|server| follow(server, &changes));
        }
    });
}

fn follow(server: &mut Server, changes: &FolderChanges) {
    server.files.add_file(changes, &Registry::new(&server.paths).file());
    if let Err(error) = reload(server) {
        log::warn!("{error}");
    }
    for plugin in server.plugins.active() {
        server.files.add(changes, plugin.plugin_root.as_ref());
    }
}

fn run_startup_commands(server: &mut Server) {
    let context = context::complete(server, PluginContext::default(), "startup");
    for plugin in server.plugins.active().cloned().collect::<Vec<_>>() {
        for entry in plugin.startup.iter().filter(|entry| runs_here(&plugin, &entry.platforms)) {
            // A refusal is in the plugins' log.
            let _ = runs::start(server, &plugin, &entry.command, &context, Cause::Startup);
        }
    }
}

/// Runs the hooks for the event that was just emitted.
pub fn event(server: &mut Server, event: &Event) {
    let hooked = server.plugins.active().flat_map(|plugin| {
        let hooks =
            plugin.events.iter().filter(|hook| hook.on == event.name() && is_hookable(&hook.on));
        hooks
            .filter(|hook| runs_here(plugin, &hook.platforms))
            .map(|hook| (plugin.clone(), hook.command.clone()))
    });
    let hooked: Vec<_> = hooked.collect();
    if hooked.is_empty() {
        return;
    }
    let envelope = EventEnvelope::new(server.events.seq, muster_os::now_unix_ms(), event.clone());
    let context = context::of_event(server, event);
    for (plugin, command) in hooked {
        // A refusal is in the plugins' log.
        let _ = runs::start(server, &plugin, &command, &context, Cause::Event(&envelope));
    }
}

async fn change<P: Send + 'static, R: Send + 'static>(
    handle: &Handle,
    edit: fn(&Registry, P) -> Outcome<R>,
    params: P,
) -> Outcome<R> {
    let registry = handle.with(|server| Registry::new(&server.paths));
    let reply = crate::handle::off_loop(move || edit(&registry, params)).await?;
    handle.with(reload).map(|()| reply)
}

pub fn list(server: &mut Server, filter: PluginFilter) -> Outcome<PluginListReply> {
    reload(server)?;
    Ok(PluginListReply { plugins: server.plugins.among(&filter.plugin_id).cloned().collect() })
}

pub fn list_actions(server: &mut Server, filter: PluginFilter) -> Outcome<PluginActionListReply> {
    reload(server)?;
    Ok(PluginActionListReply {
        actions: server.plugins.among(&filter.plugin_id).flat_map(actions).collect(),
    })
}

fn actions(plugin: &PluginInfo) -> impl Iterator<Item = ActionInfo> {
    plugin.actions.iter().cloned().map(|action| ActionInfo {
        plugin_id: plugin.plugin_id.clone(),
        action_id: action.id,
        title: action.title,
        command: action.command,
        description: action.description,
        contexts: action.contexts,
        platforms: action.platforms.or_else(|| plugin.platforms.clone()),
    })
}

pub fn invoke(
    server: &mut Server,
    request: PluginActionInvoke,
) -> Outcome<PluginActionInvokedReply> {
    reload(server)?;
    let action = find_action(&server.plugins, &request)?;
    let plugin = server.plugins.enabled(&action.plugin_id)?.clone();
    require_platform(&plugin, &action.platforms)?;
    let context = context::complete(server, request.context.unwrap_or_default(), "api");
    let log =
        runs::start(server, &plugin, &action.command, &context, Cause::Action(&action.action_id))?;
    Ok(PluginActionInvokedReply { action, context, log })
}

fn find_action(plugins: &Plugins, request: &PluginActionInvoke) -> Result<ActionInfo, ApiError> {
    let name = &request.action_id;
    // An action's own id has no dot.
    let (owner, bare) =
        name.rsplit_once('.').map_or((None, &name[..]), |(owner, bare)| (Some(owner), bare));
    if let Some(id) = &request.plugin_id {
        plugins.enabled(id)?;
    }
    let mut found: Vec<_> = plugins.among(&request.plugin_id).flat_map(actions).collect();
    found
        .retain(|action| action.action_id == bare && owner.is_none_or(|id| id == action.plugin_id));
    if found.iter().any(|action| plugins.enabled(&action.plugin_id).is_ok()) {
        found.retain(|action| plugins.enabled(&action.plugin_id).is_ok());
    }
    if found.len() > 1 {
        let names: Vec<_> =
            found.iter().map(|action| format!("{}.{bare}", action.plugin_id)).collect();
        refuse!("ambiguous_plugin_action", "say which: {}", names.join(", "));
    }
    found.pop().ok_or_else(|| match plugins.all.iter().find(|it| Some(&*it.plugin_id) == owner) {
        Some(plugin) if muster_plugin::read_manifest(plugin.manifest_path.as_ref()).is_err() => {
            ApiError::new("plugin_manifest_unavailable", plugin.warnings.join("; "))
        }
        _ => api_error!("plugin_action_not_found", "there is no action {name:?}"),
    })
}

fn require_platform(
    plugin: &PluginInfo,
    platforms: &Option<Vec<Platform>>,
) -> Result<(), ApiError> {
    let message =
        || format!("{} does not offer this on {}", plugin.plugin_id, std::env::consts::OS);
    runs_here(plugin, platforms)
        .then_some(())
        .ok_or_else(|| ApiError::new("platform_unsupported", message()))
}

/// Gives a clicked link to the first handler whose pattern matches, and says if there was one.
pub fn handle_link(server: &mut Server, pane_id: String, url: &str) -> Result<bool, ApiError> {
    let takes = |plugin, handler: &LinkHandler| {
        runs_here(plugin, &handler.platforms)
            && regex::Regex::new(&handler.pattern).is_ok_and(|pattern| pattern.is_match(url))
    };
    let mut handlers = server
        .plugins
        .active()
        .flat_map(|plugin| plugin.link_handlers.iter().map(move |it| (plugin, it)));
    let found =
        handlers.find(|(plugin, handler)| takes(plugin, handler)).map(|(plugin, handler)| {
            PluginActionInvoke {
                action_id: handler.action.clone(),
                plugin_id: Some(plugin.plugin_id.clone()),
                context: Some(PluginContext {
                    focused_pane_id: Some(pane_id),
                    clicked_url: Some(url.to_owned()),
                    link_handler_id: Some(handler.id.clone()),
                    invocation_source: Some("link_click".to_owned()),
                    ..PluginContext::default()
                }),
            }
        });
    drop(handlers);
    found.map_or(Ok(false), |request| invoke(server, request).map(|_| true))
}
