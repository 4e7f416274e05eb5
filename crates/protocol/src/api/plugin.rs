//! Parameters and records of plugins.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::*;

operations! {
    /// Add a plugin from a folder.
    "plugin.link" PluginLink(PluginLink) -> PluginLinkedReply, Changes, |_| Nothing;
    /// List the plugins.
    "plugin.list" PluginList(PluginFilter) -> PluginListReply, Reads, |_| Nothing;
    /// Forget a plugin, and leave its files.
    "plugin.unlink" PluginUnlink(PluginTarget) -> PluginUnlinkedReply, Changes, |_| Nothing;
    /// Turn a plugin on.
    "plugin.enable" PluginEnable(PluginTarget) -> PluginEnabledReply, Changes, |_| Nothing;
    /// Turn a plugin off.
    "plugin.disable" PluginDisable(PluginTarget) -> PluginDisabledReply, Changes, |_| Nothing;
    /// List the plugins' actions.
    "plugin.action.list" PluginActionList(PluginFilter) -> PluginActionListReply, Reads,
        |_| Nothing;
    /// Run a plugin's action.
    "plugin.action.invoke" PluginActionInvoke(PluginActionInvoke) -> PluginActionInvokedReply, Changes,
        |_| Nothing;
    /// List the recent runs of plugins' commands.
    "plugin.log.list" PluginLogList(PluginLogList) -> PluginLogListReply, Reads, |_| Nothing;
    /// Open one of a plugin's panes.
    "plugin.pane.open" PluginPaneOpen(PluginPaneOpen) -> PluginPaneOrPopupReply, Changes,
        |_| NewPane;
    /// Go to a plugin's pane.
    "plugin.pane.focus" PluginPaneFocus(PaneTarget) -> PluginPaneFocusedReply, Changes, |_| Nothing;
    /// Close a plugin's pane.
    "plugin.pane.close" PluginPaneClose(PaneTarget) -> PluginPaneClosedReply, Changes,
        |it| Pane(&it.pane_id);
}

replies! {
    "plugin_linked" PluginLinkedReply { plugin: PluginInfo }
    "plugin_list" PluginListReply { plugins: Vec<PluginInfo> }
    "plugin_unlinked" PluginUnlinkedReply { plugin_id: String, removed: bool }
    "plugin_enabled" PluginEnabledReply { plugin: PluginInfo }
    "plugin_disabled" PluginDisabledReply { plugin: PluginInfo }
    "plugin_action_list" PluginActionListReply { actions: Vec<ActionInfo> }
    "plugin_action_invoked" PluginActionInvokedReply { action: ActionInfo, context: PluginContext, log: PluginLog }
    "plugin_log_list" PluginLogListReply { logs: Vec<PluginLog> }
    "plugin_pane_opened" PluginPaneOpenedReply { plugin_pane: PluginPaneInfo }
    "plugin_pane_focused" PluginPaneFocusedReply { plugin_pane: PluginPaneInfo }
    "plugin_pane_closed" PluginPaneClosedReply { pane_id: String }
}

/// A popup is no pane of the session, so opening one has nothing to describe.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum PluginPaneOrPopupReply {
    Pane(Box<PluginPaneOpenedReply>),
    Popup(OkReply),
}

records! {
    #[derive(Default)]
    struct PluginInfo {
        plugin_id: String,
        name: String,
        version: String,
        #[serde(default)]
        min_herdr_version: String,
        description?: Option<String>,
        manifest_path: String,
        plugin_root: String,
        enabled: bool,
        #[serde(default)]
        source: PluginSource,
        warnings?: Vec<String>,
        platforms?: Option<Vec<Platform>>,
        build?: Vec<PluginCommand>,
        startup?: Vec<PluginCommand>,
        actions?: Vec<PluginAction>,
        events?: Vec<PluginHook>,
        panes?: Vec<PluginPane>,
        link_handlers?: Vec<LinkHandler>,
    }

    #[derive(Default)]
    struct PluginSource {
        #[serde(default)]
        kind: PluginSourceKind,
        owner?: Option<String>,
        repo?: Option<String>,
        subdir?: Option<String>,
        requested_ref?: Option<String>,
        resolved_commit?: Option<String>,
        managed_path?: Option<String>,
        installed_unix_ms?: Option<u64>,
    }

    struct PluginCommand { command: Vec<String>, platforms?: Option<Vec<Platform>> }

    struct PluginAction {
        id: String,
        title: String,
        command: Vec<String>,
        description?: Option<String>,
        contexts?: Vec<ActionContext>,
        platforms?: Option<Vec<Platform>>,
    }

    struct PluginHook { on: String, command: Vec<String>, platforms?: Option<Vec<Platform>> }

    struct PluginPane {
        id: String,
        title: String,
        command: Vec<String>,
        description?: Option<String>,
        #[serde(default)]
        placement: Placement,
        width?: Option<PopupSize>,
        height?: Option<PopupSize>,
        platforms?: Option<Vec<Platform>>,
    }

    struct LinkHandler {
        id: String,
        title: String,
        pattern: String,
        action: String,
        platforms?: Option<Vec<Platform>>,
    }

    struct ActionInfo {
        plugin_id: String,
        action_id: String,
        title: String,
        command: Vec<String>,
        description?: Option<String>,
        contexts?: Vec<ActionContext>,
        platforms?: Option<Vec<Platform>>,
    }

    /// What a plugin's command is told about where it was invoked.
    #[derive(Default)]
    struct PluginContext {
        workspace_id?: Option<String>,
        workspace_label?: Option<String>,
        workspace_cwd?: Option<String>,
        worktree?: Option<Origin>,
        tab_id?: Option<String>,
        tab_label?: Option<String>,
        focused_pane_id?: Option<String>,
        focused_pane_cwd?: Option<String>,
        focused_pane_agent?: Option<String>,
        focused_pane_status?: Option<Status>,
        selected_text?: Option<String>,
        invocation_source?: Option<String>,
        correlation_id?: Option<String>,
        clicked_url?: Option<String>,
        link_handler_id?: Option<String>,
    }

    /// One run of a plugin's command.
    #[derive(Default)]
    struct PluginLog {
        log_id: String,
        plugin_id: String,
        command: Vec<String>,
        status: LogStatus,
        started_unix_ms: u64,
        action_id?: Option<String>,
        event?: Option<String>,
        finished_unix_ms?: Option<u64>,
        exit_code?: Option<i32>,
        stdout?: Option<String>,
        stderr?: Option<String>,
        error?: Option<String>,
    }

    struct PluginPaneInfo { plugin_id: String, entrypoint: String, pane: PaneInfo }

    #[derive(clap::Args)]
    struct PluginTarget {
        /// The plugin's id
        plugin_id: String,
    }

    #[derive(Default, clap::Args)]
    struct PluginFilter {
        /// Only this plugin
        #[arg(long = "plugin")]
        plugin_id?: Option<String>,
    }

    #[derive(Default)]
    struct PluginLink {
        /// A plugin's directory or its manifest.
        path: String,
        /// Default: true.
        enabled?: Option<bool>,
        source?: Option<Box<PluginSource>>,
    }

    #[derive(Default)]
    struct PluginActionInvoke {
        /// Bare, or as `<plugin>.<action>`.
        action_id: String,
        plugin_id?: Option<String>,
        /// What it leaves out is filled from the focus.
        context?: Option<PluginContext>,
    }

    #[derive(Default, clap::Args)]
    struct PluginLogList {
        /// Only this plugin
        #[arg(long = "plugin")]
        plugin_id?: Option<String>,
        /// How many, from 1 to 200 [default: 50]
        #[arg(long, value_name = "N")]
        limit?: Option<usize>,
    }

    #[derive(Default)]
    struct PluginPaneOpen {
        plugin_id: String,
        entrypoint: String,
        placement?: Option<Placement>,
        width?: Option<PopupSize>,
        height?: Option<PopupSize>,
        workspace_id?: Option<String>,
        target_pane_id?: Option<String>,
        direction?: Option<Split>,
        cwd?: Option<String>,
        env?: TextMap,
        focus?: bool,
    }
}

words! {
    #[derive(Default)]
    enum PluginSourceKind { #[default] Local, Github }

    enum Platform { Linux, Macos, Windows }

    enum ActionContext { Global, Workspace, Tab, Pane, Selection }

    #[derive(Default, clap::ValueEnum)]
    enum Placement { #[default] Overlay, Popup, Split, Tab, Zoomed }

    #[derive(Default)]
    enum LogStatus { #[default] Running, Succeeded, Failed }
}

/// A popup's width or height: cells, border included, or a share such as `"80%"`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number of cells, or a percentage such as \"80%\"")]
pub enum PopupSize {
    Cells(u16),
    Percent(String),
}
