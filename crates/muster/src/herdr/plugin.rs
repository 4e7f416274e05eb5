//! `muster plugin`. What only changes the registry works without a server.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::ensure;
use muster_plugin::{Download, Registry, Shorthand};
use muster_protocol::api::*;
use serde_json::json;

use super::args::{self, Launch};
use super::{show, tables};
use crate::call::{self, Api};
use crate::output::{agrees, print_json, print_text, table};
use crate::{Context, Outcome};

pub const EXAMPLES: &str = "\
Examples:
  muster plugin link ~/src/my-plugin
  muster plugin install OWNER/REPO --ref v1.2.0
  muster plugin action invoke my-plugin.hello
  muster plugin log list --plugin my-plugin";

commands! {
    enum Command(cx) {
        /// List the plugins
        List(it: PluginFilter) => list(it, cx),
        /// Use a plugin from a local directory
        Link {
            /// Its directory or its herdr-plugin.toml
            #[arg(value_parser = args::path)]
            path: String,
            /// Add it switched off
            #[arg(long)]
            disabled: bool,
        } => {
            let it = PluginLink { path, enabled: Some(!disabled), source: None };
            change(op::PluginLink(it), Registry::link, cx)
        },
        /// Forget a plugin; its files stay
        Unlink(it: PluginTarget) => change(op::PluginUnlink(it), Registry::unlink, cx),
        /// Fetch a plugin from GitHub with git, build it and link it
        Install {
            /// The repository on GitHub, and the plugin's directory in it
            #[arg(value_name = "OWNER/REPO[/DIR]")]
            source: Shorthand,
            /// A branch, tag or commit [default: the default branch]
            #[arg(long = "ref", value_name = "REF")]
            reference: Option<String>,
            /// Do not ask before running its code
            #[arg(long, short)]
            yes: bool,
        } => {
            let registry = registry(cx)?;
            let plugin = install(Download::fetch(&registry, &source, reference)?, &registry, yes)?;
            print_text(format!("installed {} {}", plugin.plugin_id, plugin.version))
        },
        /// Fetch again the plugins that came from GitHub, at the ref that each was installed with
        Update {
            /// Their ids [default: all]
            plugins: Vec<String>,
            /// Do not ask before running their new code
            #[arg(long, short)]
            yes: bool,
        } => update(&registry(cx)?, &plugins, yes),
        /// Forget a plugin, and delete its files if `install` fetched them
        Uninstall {
            /// Its id, or the OWNER/REPO[/DIR] that it came from
            plugin: String,
        } => print_text(format!("uninstalled {}", registry(cx)?.uninstall(&plugin)?.plugin_id)),
        /// Switch a plugin on
        Enable(it: PluginTarget) => change(op::PluginEnable(it), Registry::enable, cx),
        /// Switch a plugin off
        Disable(it: PluginTarget) => change(op::PluginDisable(it), Registry::disable, cx),
        /// Print the directory for a plugin's settings
        ConfigDir(it: PluginTarget) => print_text(registry(cx)?.config_dir(&it.plugin_id)?.display()),
        /// List and run actions
        Action { #[command(subcommand)] it: Action } => it.run(cx),
        /// See what the plugins' commands did
        Log { #[command(subcommand)] it: Log } => it.run(cx),
        /// Open, focus and close a plugin's panes
        Pane { #[command(subcommand)] it: Pane } => it.run(cx),
    }

    enum Action(cx) {
        /// List the actions
        List(it: PluginFilter) => cx.list(op::PluginActionList(it), tables::actions),
        /// Start an action; `plugin log list` shows how it ended
        Invoke {
            /// Its id, bare or as PLUGIN.ACTION
            action_id: String,
            #[command(flatten)] filter: PluginFilter,
        } => {
            let context = PluginContext { invocation_source: Some("cli".into()), ..Default::default() };
            let it = PluginActionInvoke { action_id, plugin_id: filter.plugin_id, context: Some(context) };
            cx.reply(op::PluginActionInvoke(it))
        },
    }

    enum Log(cx) {
        /// List the latest commands, oldest first
        List(it: PluginLogList) => cx.list(op::PluginLogList(it), tables::logs),
    }

    enum Pane(cx) {
        /// Open one of a plugin's panes
        Open {
            /// The plugin's id
            #[arg(long = "plugin")]
            plugin_id: String,
            /// The pane's id in the manifest
            #[arg(long, value_name = "ID")]
            entrypoint: String,
            /// Where it opens [default: as the manifest says]
            #[arg(long, value_enum)]
            placement: Option<Placement>,
            /// A popup's width, in cells or as a percentage
            #[arg(long, value_name = "SIZE", value_parser = popup_size)]
            width: Option<PopupSize>,
            /// A popup's height
            #[arg(long, value_name = "SIZE", value_parser = popup_size)]
            height: Option<PopupSize>,
            /// The workspace to open it in [default: the focused one]
            #[arg(long = "workspace")]
            workspace_id: Option<String>,
            /// The pane to split [default: the focused one]
            #[arg(long = "target-pane")]
            target_pane_id: Option<String>,
            /// The side to open a split on [default: right]
            #[arg(long, value_parser = args::split())]
            direction: Option<Split>,
            #[command(flatten)] launch: Launch,
        } => cx.reply(op::PluginPaneOpen(PluginPaneOpen {
            plugin_id, entrypoint, placement, width, height, workspace_id, target_pane_id, direction,
            env: launch.env(), focus: !launch.view.no_focus, cwd: launch.cwd,
        })),
        /// Go to a plugin's pane
        Focus(it: PaneTarget) => cx.reply(op::PluginPaneFocus(it)),
        /// Close a plugin's pane
        Close(it: PaneTarget) => cx.reply(op::PluginPaneClose(it)),
    }
}

fn registry(context: &Context) -> Result<Registry, ApiError> {
    Ok(Registry::new(&context.paths()?))
}

fn popup_size(text: &str) -> Result<PopupSize, ApiError> {
    let size = text.parse().map_or_else(|_| PopupSize::Percent(text.to_owned()), PopupSize::Cells);
    muster_plugin::cells(&size, 0).map(|_| size)
}

/// Asks the server, so that the change holds when the command returns; else edits the registry.
fn change<O: Operation<Params: Clone>>(
    operation: O,
    edit: fn(&Registry, O::Params) -> Result<O::Reply, ApiError>,
    context: &Context,
) -> Outcome {
    let (id, paths) = (call::request_id(O::DESCRIPTION), context.paths()?);
    let params = operation.params().clone();
    let reply = match Api::at(&paths).call(operation) {
        Err(error) if error.code == "server_not_running" => edit(&Registry::new(&paths), params),
        answered => answered,
    };
    match reply {
        Ok(reply) => print_json(&Response::new(id, Ok(reply))),
        Err(error) => show::refuse(id, error),
    }
}

fn list(filter: PluginFilter, context: &Context) -> Outcome {
    let mut plugins = registry(context)?.load()?;
    plugins.retain(|plugin| filter.plugin_id.as_ref().is_none_or(|id| *id == plugin.plugin_id));
    if context.json {
        let result = PluginListReply { plugins };
        return print_json(&json!({ "id": "cli:plugin:list", "result": result }));
    }
    let rows = plugins.iter().map(|plugin| {
        let state = if plugin.enabled { "enabled" } else { "disabled" };
        [&plugin.plugin_id, &plugin.version, state, &plugin.plugin_root].map(str::to_owned)
    });
    let warnings = plugins.iter().flat_map(|plugin| {
        plugin.warnings.iter().map(|warning| format!("{}: {warning}\n", plugin.plugin_id))
    });
    let table = table("no plugins", ["PLUGIN", "VERSION", "STATE", "DIRECTORY"], rows);
    print_text(format!("{table}{}", warnings.collect::<String>()))
}

fn update(registry: &Registry, ids: &[String], yes: bool) -> Outcome {
    let mut plugins = registry.load()?;
    plugins
        .retain(|it| it.source.owner.is_some() && (ids.is_empty() || ids.contains(&it.plugin_id)));
    if let Some(id) = ids.iter().find(|id| plugins.iter().all(|it| it.plugin_id != **id)) {
        anyhow::bail!("no plugin {id:?} was installed from GitHub");
    }
    for PluginInfo { plugin_id, source, enabled, .. } in plugins {
        let place =
            Vec::from_iter([source.owner, source.repo, source.subdir].into_iter().flatten())
                .join("/");
        let download = Download::fetch(
            registry,
            &place.parse().map_err(anyhow::Error::msg)?,
            source.requested_ref,
        )?;
        if source.resolved_commit.as_deref() == Some(download.commit()) {
            print_text(format!("{plugin_id} is current"))?;
            continue;
        }
        let plugin = install(download, registry, yes)?;
        if !enabled {
            registry.disable(PluginTarget { plugin_id })?;
        }
        print_text(format!("updated {} to {}", plugin.plugin_id, plugin.version))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn install(download: Download, registry: &Registry, yes: bool) -> anyhow::Result<PluginInfo> {
    eprintln!("{}", download.preview());
    if !yes {
        ensure!(
            io::stdin().is_terminal(),
            "a plugin runs with your rights; pass --yes to accept that"
        );
        ensure!(
            agrees("It will run with your rights. Install it? [y/N] "),
            "nothing was installed"
        );
    }
    Ok(download.install(registry)?)
}
