//! Parameters and records about the server as a whole.

use muster_config::ReloadStatus;

use super::*;

operations! {
    /// Ask for the server's version and protocol number.
    "ping" Ping(Empty) -> PongReply, Reads, |_| Nothing;
    /// Save the session, end every pane and stop the server.
    "server.stop" ServerStop(Empty) -> OkReply, Changes, |_| Session;
    /// Read `config.toml` again.
    "server.reload_config" ServerReloadConfig(Empty) -> ConfigReloadReply, Changes, |_| Nothing;
    /// List where each agent's detection rules came from.
    "server.agent_manifests" ServerAgentManifests(Empty) -> AgentManifestStatusReply, Reads,
        |_| Nothing;
    /// Read the agents' detection rules again.
    "server.reload_agent_manifests" ServerReloadAgentManifests(Empty) -> AgentManifestReloadReply, Changes,
        |_| Nothing;
    /// Describe every workspace, tab, pane, layout and agent at one moment.
    "session.snapshot" SessionSnapshot(Empty) -> SessionSnapshotReply, Reads, |_| Nothing;
    /// Show a notification to whoever is attached.
    "notification.show" NotificationShow(NotificationShow) -> NotificationShowReply, Changes,
        |_| Nothing;
    /// Set the outer terminal's title.
    "client.window_title.set" ClientWindowTitleSet(ClientWindowTitleSet) -> ClientWindowTitleReply, Changes,
        |_| Nothing;
    /// Give the outer terminal its usual title back.
    "client.window_title.clear" ClientWindowTitleClear(Empty) -> ClientWindowTitleReply, Changes,
        |_| Nothing;
    /// Run a custom command or a plugin's action, as its key would.
    "command.invoke" CommandInvoke(CommandInvoke) -> CommandReply, Changes,
        |it| it.pane_id.as_deref().map_or(NewPane, Pane);
    /// Close the popup.
    "popup.close" PopupClose(Empty) -> OkReply, Changes, |_| Popup;
}

replies! {
    "pong" PongReply { version: String, protocol: u32, capabilities: Option<Capabilities> }
    "config_reload" ConfigReloadReply { status: ReloadStatus, diagnostics: Vec<String> }
    "agent_manifest_status" AgentManifestStatusReply { manifests: Vec<ManifestInfo> }
    "agent_manifest_reload" AgentManifestReloadReply { manifests: Vec<ManifestInfo> }
    "session_snapshot" SessionSnapshotReply { snapshot: Snapshot }
    "notification_show" NotificationShowReply { shown: bool, reason: NotificationReason }
    "client_window_title" ClientWindowTitleReply { changed: bool, reason: WindowTitleReason }
}

/// A command that is a plugin's action answers as that action does.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum CommandReply {
    Action(Box<PluginActionInvokedReply>),
    Started(OkReply),
}

records! {
    struct Capabilities { live_handoff: bool, detached_server_daemon: bool }

    #[derive(Default)]
    struct ServerLiveHandoff {
        /// The executable of the new server.
        import_exe?: Option<String>,
        expected_protocol?: Option<u32>,
        expected_version?: Option<String>,
    }

    /// The whole session at one moment.
    struct Snapshot {
        version: String,
        protocol: u32,
        workspaces: Vec<WorkspaceInfo>,
        tabs: Vec<TabInfo>,
        panes: Vec<PaneInfo>,
        layouts: Vec<Geometry>,
        agents: Vec<AgentInfo>,
        focused_workspace_id?: Option<String>,
        focused_tab_id?: Option<String>,
        focused_pane_id?: Option<String>,
        /// The newest event that this snapshot reflects; subscribe with it as `since_seq`.
        seq?: u64,
    }

    /// Where an agent's detection rules came from.
    #[derive(Default)]
    struct ManifestInfo {
        agent: String,
        source: String,
        /// `bundled` or `local override`.
        source_kind: String,
        /// Always false: muster downloads no manifests.
        local_override_shadowing_remote: bool,
        active_version?: Option<String>,
        warning?: Option<String>,
    }

    #[derive(Default, clap::Args)]
    struct NotificationShow {
        /// The title
        title: String,
        /// The text below the title
        #[arg(long, allow_hyphen_values = true)]
        body?: Option<String>,
        /// The corner to show it in
        #[arg(long, value_enum)]
        position?: Option<Corner>,
        /// The sound to play
        #[arg(long, value_enum, default_value_t)]
        sound?: Sound,
    }

    struct ClientWindowTitleSet { title: String }

    #[derive(clap::Args)]
    struct IntegrationTarget {
        /// An agent's id, such as claude; `muster integration status` lists them
        target: String,
    }

    struct IntegrationDetails { messages: Vec<String> }

    struct IntegrationInfo {
        target: String,
        label: String,
        command: String,
        /// The agent's command is on the server's PATH.
        available: bool,
        state: IntegrationState,
    }

    #[derive(Default)]
    struct CommandInvoke {
        /// A `[[keys.command]]` entry by its description or its position from 0, or a plugin action.
        command_id: String,
        workspace_id?: Option<String>,
        tab_id?: Option<String>,
        pane_id?: Option<String>,
        selection?: Option<PaneSelectionRead>,
        /// The selection as text, from a caller that has it already.
        selected_text?: Option<String>,
    }
}

words! {

    #[derive(clap::ValueEnum)]
    enum Corner {
        TopLeft = "top-left",
        TopRight = "top-right",
        BottomLeft = "bottom-left",
        BottomRight = "bottom-right",
    }

    #[derive(Default, clap::ValueEnum)]
    enum Sound { #[default] None, Done, Request }

    enum NotificationReason { Shown, Disabled, RateLimited, NoForegroundClient, Busy }

    enum WindowTitleReason { Set, Cleared, NoForegroundClient }

    enum IntegrationState { NotInstalled, Current, Outdated }
}
