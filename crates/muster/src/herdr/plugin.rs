//! `muster plugin`. What only changes the registry works without a server.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::ensure;
use muster_plugin::{Download, Registry, Shorthand};
use muster_protocol::api::*;
use serde_json::json;

use super::args::{self, Launch, word};
use super::{Call, Caller, show, tables};
use crate::call::{self, Api};
use crate::output::{Table, print_json, print_text};

pub const EXAMPLES: &str = "\
Examples:
  muster plugin link ~/src/my-plugin
  muster plugin install OWNER/REPO --ref v1.2.0
  muster plugin action invoke my-plugin.hello
  muster plugin log list --plugin my-plugin";

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the plugins
    List(Filter),
    /// Use a plugin from a local directory
    Link {
        /// Its directory or its herdr-plugin.toml
        #[arg(value_parser = args::path)]
        path: String,
        /// Add it switched off
        #[arg(long)]
        disabled: bool,
    },
    /// Forget a plugin; its files stay
    Unlink {
        /// The plugin's id
        plugin: String,
    },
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
    },
    /// Fetch again the plugins that came from GitHub, at the ref that each was installed with
    Update {
        /// Their ids [default: all]
        plugins: Vec<String>,
        /// Do not ask before running their new code
        #[arg(long, short)]
        yes: bool,
    },
    /// Forget a plugin, and delete its files if `install` fetched them
    Uninstall {
        /// Its id, or the OWNER/REPO[/DIR] that it came from
        plugin: String,
    },
    /// Switch a plugin on
    Enable {
        /// The plugin's id
        plugin: String,
    },
    /// Switch a plugin off
    Disable {
        /// The plugin's id
        plugin: String,
    },
    /// Print the directory for a plugin's settings
    ConfigDir {
        /// The plugin's id
        plugin: String,
    },
    /// List and run actions
    #[command(subcommand)]
    Action(Action),
    /// See what the plugins' commands did
    #[command(subcommand)]
    Log(Log),
    /// Open, focus and close a plugin's panes
    #[command(subcommand)]
    Pane(Pane),
}

#[derive(clap::Args)]
pub struct Filter {
    /// Only this plugin
    #[arg(long)]
    plugin: Option<String>,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// List the actions
    List(Filter),
    /// Start an action; `plugin log list` shows how it ended
    Invoke {
        /// Its id, bare or as PLUGIN.ACTION
        action: String,
        #[command(flatten)]
        filter: Filter,
    },
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Log {
    /// List the latest commands, oldest first
    List {
        #[command(flatten)]
        filter: Filter,
        /// How many, at most 200 [default: 50]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Pane {
    /// Open one of a plugin's panes
    Open(Box<OpenArgs>),
    /// Go to a plugin's pane
    Focus {
        /// The pane, such as w1:p2
        pane: String,
    },
    /// Close a plugin's pane
    Close {
        /// The pane, such as w1:p2
        pane: String,
    },
}

#[derive(clap::Args)]
pub struct OpenArgs {
    /// The plugin's id
    #[arg(long)]
    plugin: String,
    /// The pane's id in the manifest
    #[arg(long, value_name = "ID")]
    entrypoint: String,
    /// Where it opens [default: as the manifest says]
    #[arg(long, value_parser = word::<Placement>(&["overlay", "popup", "split", "tab", "zoomed"]))]
    placement: Option<Placement>,
    /// A popup's width, in cells or as a percentage
    #[arg(long, value_name = "SIZE", value_parser = popup_size)]
    width: Option<PopupSize>,
    /// A popup's height
    #[arg(long, value_name = "SIZE", value_parser = popup_size)]
    height: Option<PopupSize>,
    /// The workspace to open it in [default: the focused one]
    #[arg(long)]
    workspace: Option<String>,
    /// The pane to split [default: the focused one]
    #[arg(long, value_name = "PANE")]
    target_pane: Option<String>,
    /// The side to open a split on [default: right]
    #[arg(long, value_parser = args::split())]
    direction: Option<Split>,
    #[command(flatten)]
    launch: Launch,
}

fn popup_size(text: &str) -> Result<PopupSize, ApiError> {
    let size = text.parse().map_or_else(|_| PopupSize::Percent(text.to_owned()), PopupSize::Cells);
    muster_plugin::cells(&size, 0).map(|_| size)
}

pub fn run(command: Command, caller: &Caller) -> anyhow::Result<ExitCode> {
    let target = |plugin_id| PluginTarget { plugin_id };
    let registry = Registry::new(&call::paths(caller.context)?);
    match command {
        Command::List(filter) => list(&registry, filter, caller),
        Command::Link { path, disabled } => {
            let params = PluginLink { path, enabled: Some(!disabled), source: None };
            change(op::PluginLink(params), Registry::link, caller)
        }
        Command::Unlink { plugin } => {
            change(op::PluginUnlink(target(plugin)), Registry::unlink, caller)
        }
        Command::Enable { plugin } => {
            change(op::PluginEnable(target(plugin)), Registry::enable, caller)
        }
        Command::Disable { plugin } => {
            change(op::PluginDisable(target(plugin)), Registry::disable, caller)
        }
        Command::Install { source, reference, yes } => {
            let download = Download::fetch(&registry, &source, reference)?;
            eprintln!("{}", download.preview());
            if !yes {
                confirm()?;
            }
            let plugin = download.install(&registry)?;
            print_text(format!("installed {} {}", plugin.plugin_id, plugin.version))
        }
        Command::Update { plugins, yes } => update(&registry, &plugins, yes),
        Command::Uninstall { plugin } => {
            print_text(format!("uninstalled {}", registry.uninstall(&plugin)?.plugin_id))
        }
        Command::ConfigDir { plugin } => print_text(registry.config_dir(&plugin)?.display()),
        Command::Action(command) => caller.make(command.into()),
        Command::Log(Log::List { filter, limit }) => {
            let params = PluginLogList { plugin_id: filter.plugin, limit };
            caller.make(Call::list(op::PluginLogList(params), tables::logs))
        }
        Command::Pane(command) => caller.make(Call::json(command)),
    }
}

/// Asks the server, so that the change holds when the command returns; else edits the registry.
fn change<O: Operation<Params: Clone>>(
    operation: O,
    edit: fn(&Registry, O::Params) -> Result<O::Reply, ApiError>,
    caller: &Caller,
) -> anyhow::Result<ExitCode> {
    let (id, paths) = (call::request_id(O::DESCRIPTION), call::paths(caller.context)?);
    let params = operation.params().clone();
    let reply = match Api::at(&paths).call(operation) {
        Err(error) if error.code == "server_not_running" => edit(&Registry::new(&paths), params),
        answered => answered,
    };
    match reply {
        Ok(reply) => print_json(&Response::new(id, Ok(reply))),
        Err(error) => Ok(show::refuse(id, error)),
    }
}

fn list(registry: &Registry, filter: Filter, caller: &Caller) -> anyhow::Result<ExitCode> {
    let mut plugins = registry.load()?;
    plugins.retain(|plugin| filter.plugin.as_ref().is_none_or(|id| *id == plugin.plugin_id));
    if caller.json {
        let result = PluginListReply { plugins };
        return print_json(&json!({ "id": "cli:plugin:list", "result": result }));
    }
    if plugins.is_empty() {
        return print_text("no plugins");
    }
    let rows = plugins.iter().map(|plugin| {
        let state = if plugin.enabled { "enabled" } else { "disabled" };
        [&plugin.plugin_id, &plugin.version, state, &plugin.plugin_root].map(str::to_owned)
    });
    let warnings = plugins.iter().flat_map(|plugin| {
        plugin.warnings.iter().map(|warning| format!("{}: {warning}\n", plugin.plugin_id))
    });
    let table = Table::new(["PLUGIN", "VERSION", "STATE", "DIRECTORY"], rows);
    print_text(format!("{table}{}", warnings.collect::<String>()))
}

fn update(registry: &Registry, ids: &[String], yes: bool) -> anyhow::Result<ExitCode> {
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
        eprintln!("{}", download.preview());
        if !yes {
            confirm()?;
        }
        let plugin = download.install(registry)?;
        if !enabled {
            registry.disable(PluginTarget { plugin_id })?;
        }
        print_text(format!("updated {} to {}", plugin.plugin_id, plugin.version))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn confirm() -> anyhow::Result<()> {
    ensure!(io::stdin().is_terminal(), "a plugin runs with your rights; pass --yes to accept that");
    eprint!("It will run with your rights. Install it? [y/N] ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "nothing was installed");
    Ok(())
}

impl From<Action> for Call {
    fn from(command: Action) -> Self {
        match command {
            Action::List(Filter { plugin: plugin_id }) => {
                Self::list(op::PluginActionList(PluginFilter { plugin_id }), tables::actions)
            }
            Action::Invoke { action: action_id, filter: Filter { plugin: plugin_id } } => {
                let invocation_source = Some("cli".to_owned());
                let context = Some(PluginContext { invocation_source, ..Default::default() });
                let params = PluginActionInvoke { action_id, plugin_id, context };
                Self::json(op::PluginActionInvoke(params))
            }
        }
    }
}

impl From<Pane> for Method {
    fn from(command: Pane) -> Self {
        match command {
            Pane::Focus { pane: pane_id } => op::PluginPaneFocus(PaneTarget { pane_id }).into(),
            Pane::Close { pane: pane_id } => op::PluginPaneClose(PaneTarget { pane_id }).into(),
            Pane::Open(args) => op::PluginPaneOpen(PluginPaneOpen {
                plugin_id: args.plugin,
                entrypoint: args.entrypoint,
                placement: args.placement,
                width: args.width,
                height: args.height,
                workspace_id: args.workspace,
                target_pane_id: args.target_pane,
                direction: args.direction,
                env: args.launch.env(),
                focus: args.launch.focus.unless_declined(),
                cwd: args.launch.cwd,
            })
            .into(),
        }
    }
}
