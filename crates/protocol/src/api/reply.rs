//! The results of all methods, told apart by `type`.

use serde_json::Value;

use super::*;

variants! {
    #[serde(tag = "type")]
    #[expect(clippy::large_enum_variant, reason = "a reply is built once and sent at once")]
    enum Reply {
        Ok,
        Pong { version: String, protocol: u32, capabilities: Option<Capabilities> },
        ServerStatus { server: ServerInfo },
        ConfigReload { status: ReloadStatus, diagnostics: Vec<String> },
        AgentManifestStatus { manifests: Vec<ManifestInfo> },
        AgentManifestReload { manifests: Vec<ManifestInfo> },
        SessionSnapshot { snapshot: Snapshot },
        NotificationShow { shown: bool, reason: NotificationReason },
        ClientWindowTitle { changed: bool, reason: WindowTitleReason },
        IntegrationList {
            integrations: Vec<IntegrationInfo>,
            /// Those that herdr lacks, whose `target` its client libraries would refuse.
            more_integrations: Vec<IntegrationInfo>,
        },
        IntegrationInstall { target: String, details: IntegrationDetails },
        IntegrationUninstall { target: String, details: IntegrationDetails },
        HookOutcome { outcome: HookOutcome },

        WorkspaceCreated { workspace: WorkspaceInfo, tab: TabInfo, root_pane: PaneInfo },
        WorkspaceList { workspaces: Vec<WorkspaceInfo> },
        WorkspaceInfo { workspace: WorkspaceInfo },
        TabCreated { tab: TabInfo, root_pane: PaneInfo },
        TabList { tabs: Vec<TabInfo> },
        TabInfo { tab: TabInfo },

        WorktreeList { source: WorktreeSource, worktrees: Vec<WorktreeInfo> },
        WorktreeCreated {
            workspace: WorkspaceInfo,
            tab: TabInfo,
            root_pane: PaneInfo,
            worktree: WorktreeInfo,
            preparation?: Preparation,
        },
        WorktreeOpened {
            workspace: WorkspaceInfo,
            tab: TabInfo,
            root_pane: PaneInfo,
            worktree: WorktreeInfo,
            already_open: bool,
        },
        WorktreeRemoved {
            workspace_id: String,
            path: String,
            forced: bool,
            /// The folder that keeps, for 30 days, the files that existed nowhere else.
            trash?: Option<String>,
            warnings?: Vec<String>,
        },

        WorkInspection { inspection: Inspection },
        WorkText { text: String },
        /// The fields that the same command prints under `--json`.
        Ledger { #[serde(flatten)] fields: serde_json::Map<String, Value> },

        PaneList { panes: Vec<PaneInfo> },
        PaneInfo { pane: PaneInfo },
        PaneCurrent { pane: PaneInfo },
        PaneFocusDirection { focus: FocusResult },
        PaneLayout { layout: Geometry },
        PaneNeighbor { neighbor: NeighborResult },
        PaneEdges { edges: EdgesResult },
        PaneResize { resize: ResizeResult },
        PaneSwap { swap: SwapResult },
        PaneZoom { zoom: ZoomResult },
        PaneMove { move_result: MoveResult },
        PaneProcessInfo { process_info: ProcessInfo },
        PaneRead { read: Read },
        OutputMatched { pane_id: String, revision: u64, matched_line: String, read: Read },
        PaneSelection { pane_id: String, text: String },
        PaneCopyMotion { pane_id: String, cursor: TextPoint, content_revision: u64 },
        PaneCopySearch {
            pane_id: String,
            matches: Vec<TextRange>,
            total: usize,
            /// The index, in `matches`, of the match that the search arrived at.
            current?: Option<usize>,
            /// Its index among all `total` matches.
            current_global?: Option<usize>,
            content_revision: u64,
        },
        PaneLinkActivated { handled: bool, url?: Option<String> },
        LayoutExport { layout: Tree },
        LayoutApply { layout: Tree },
        LayoutSplitRatioSet { layout: Tree },

        AgentList { agents: Vec<AgentInfo> },
        AgentInfo { agent: AgentInfo },
        AgentStarted { agent: AgentInfo, argv: Vec<String> },
        AgentPrompted {
            agent: AgentInfo,
            /// The prompt waits in the agent's queue.
            queued?: bool,
        },
        AgentAnswered { agent: AgentInfo },
        AgentLast { pane_id: String, text: String, source: ReplySource, truncated?: bool },
        AgentExplain { explain: Value },
        AgentView { active: bool, source?: Option<String>, label?: Option<String> },

        PluginLinked { plugin: PluginInfo },
        PluginList { plugins: Vec<PluginInfo> },
        PluginUnlinked { plugin_id: String, removed: bool },
        PluginEnabled { plugin: PluginInfo },
        PluginDisabled { plugin: PluginInfo },
        PluginActionList { actions: Vec<ActionInfo> },
        PluginActionInvoked { action: ActionInfo, context: PluginContext, log: PluginLog },
        PluginLogList { logs: Vec<PluginLog> },
        PluginPaneOpened { plugin_pane: PluginPaneInfo },
        PluginPaneFocused { plugin_pane: PluginPaneInfo },
        PluginPaneClosed { pane_id: String },

        SubscriptionStarted {
            /// The number of the newest event so far.
            seq: u64,
        },
        WaitMatched { event: EventEnvelope },
    }
}
