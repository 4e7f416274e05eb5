//! The table of events, and the lines that carry them to subscribers.

use super::*;

macro_rules! events {
    ($($(#[$meta:meta])* $name:literal => $variant:ident $fields:tt,)*) => {
        variants! {
            /// Something that happened in the session.
            #[serde(tag = "type")]
            enum Event { $($(#[$meta])* $variant $fields,)* }
        }

        impl Event {
            pub const NAMES: &[&str] = &[$($name),*];

            /// The dotted name, by which it is subscribed to.
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$variant { .. } => $name,)*
                }
            }
        }
    };
}

events! {
    "workspace.created" => WorkspaceCreated { workspace: WorkspaceInfo },
    "workspace.updated" => WorkspaceUpdated { workspace: WorkspaceInfo },
    "workspace.metadata_updated" => WorkspaceMetadataUpdated { workspace: WorkspaceInfo },
    "workspace.closed" => WorkspaceClosed { workspace_id: String, workspace?: Option<WorkspaceInfo> },
    "workspace.renamed" => WorkspaceRenamed { workspace_id: String, label: String },
    "workspace.focused" => WorkspaceFocused { workspace_id: String },
    "workspace.moved" => WorkspaceMoved {
        workspace_id: String,
        insert_index: usize,
        workspaces: Vec<WorkspaceInfo>,
    },
    "workspace.reordered" => WorkspaceReordered {
        workspace_ids: Vec<String>,
        before_workspace_id?: Option<String>,
        workspaces: Vec<WorkspaceInfo>,
    },

    "worktree.created" => WorktreeCreated { workspace: WorkspaceInfo, worktree: WorktreeInfo },
    "worktree.opened" => WorktreeOpened {
        workspace: WorkspaceInfo,
        worktree: WorktreeInfo,
        already_open: bool,
    },
    "worktree.removed" => WorktreeRemoved {
        workspace_id: String,
        workspace?: Option<WorkspaceInfo>,
        worktree: WorktreeInfo,
        forced: bool,
    },

    "work.changed" => WorkChanged { pane_id: String, work: Option<Work> },
    "land.changed" => LandChanged { landing: Landing },
    /// `change` is the ledger's own event, such as `goal.started`, and `record` what it left.
    "ledger.changed" => LedgerChanged {
        project: String,
        change: String,
        id: String,
        record: serde_json::Value,
    },

    "tab.created" => TabCreated { tab: TabInfo },
    "tab.closed" => TabClosed { tab_id: String, workspace_id: String },
    "tab.focused" => TabFocused { tab_id: String, workspace_id: String },
    "tab.renamed" => TabRenamed { tab_id: String, workspace_id: String, label: String },
    "tab.moved" => TabMoved {
        tab_id: String,
        workspace_id: String,
        insert_index: usize,
        tabs: Vec<TabInfo>,
    },

    "pane.created" => PaneCreated { pane: PaneInfo },
    "pane.updated" => PaneUpdated { pane: PaneInfo },
    "pane.closed" => PaneClosed { pane_id: String, workspace_id: String },
    "pane.focused" => PaneFocused { pane_id: String, workspace_id: String },
    "pane.exited" => PaneExited { pane_id: String, workspace_id: String, exit_code?: Option<i32> },
    "pane.moved" => PaneMoved { #[serde(flatten)] moved: Box<Move> },
    "pane.agent_detected" => PaneAgentDetected {
        pane_id: String,
        workspace_id: String,
        agent?: Option<String>,
        released?: bool,
        final_status?: Option<Status>,
    },
    "pane.agent_status_changed" => PaneAgentStatusChanged { #[serde(flatten)] change: StatusChange },
    "layout.updated" => LayoutUpdated { layout: Geometry },

    /// Sent to any subscriber in place of events that the server no longer has.
    "events.gap" => EventsGap { from_seq: u64, to_seq: u64 },
}

records! {
    struct StatusChange {
        pane_id: String,
        workspace_id: String,
        agent_status: Status,
        agent?: Option<String>,
        title?: Option<String>,
        display_agent?: Option<String>,
        state_labels?: TextMap,
        attention?: Option<Attention>,
    }

    /// An event as a subscriber receives it.
    struct EventEnvelope {
        /// The event's name, with `_` for the dot.
        event: String,
        data: Event,
        /// Grows by one with each event of the session.
        seq: u64,
        at_unix_ms?: u64,
    }

    /// What a subscription to one pane receives.
    struct PaneEventEnvelope {
        #[serde(flatten)]
        event: PaneEvent,
        /// The number of the newest session event at that moment.
        seq: u64,
        at_unix_ms?: u64,
    }
}

variants! {
    #[serde(tag = "event", content = "data")]
    enum PaneEvent {
        #[serde(rename = "pane.agent_status_changed")]
        AgentStatusChanged { #[serde(flatten)] change: StatusChange },
        #[serde(rename = "pane.output_matched")]
        OutputMatched { pane_id: String, matched_line: String, read: Read },
        #[serde(rename = "pane.scroll_changed")]
        ScrollChanged { pane_id: String, workspace_id: String, scroll: Scroll },
    }
}

impl EventEnvelope {
    pub fn new(seq: u64, at_unix_ms: u64, data: Event) -> Self {
        Self { event: data.name().replace('.', "_"), data, seq, at_unix_ms }
    }

    pub fn to_line(&self) -> Vec<u8> {
        message::line(self)
    }
}

impl PaneEventEnvelope {
    pub fn to_line(&self) -> Vec<u8> {
        message::line(self)
    }
}

impl From<PaneInfo> for StatusChange {
    fn from(pane: PaneInfo) -> Self {
        Self {
            pane_id: pane.pane_id,
            workspace_id: pane.workspace_id,
            agent_status: pane.agent_status,
            agent: pane.agent,
            title: pane.title,
            display_agent: pane.display_agent,
            state_labels: pane.state_labels,
            attention: pane.attention,
        }
    }
}
