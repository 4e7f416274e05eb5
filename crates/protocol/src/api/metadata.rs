//! Parameters that change only what the sidebar shows: metadata and agent views.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::*;

/// A string sets a token; null or a blank removes it.
pub type TokenPatch = BTreeMap<String, Option<String>>;

operations! {
    /// Set a pane's title, labels and sidebar tokens.
    "pane.report_metadata" PaneReportMetadata(PaneReportMetadata) -> OkReply, Changes, |_| Nothing;
    /// Set a workspace's sidebar tokens.
    "workspace.report_metadata" WorkspaceReportMetadata(WorkspaceReportMetadata) -> OkReply, Changes,
        |_| Nothing;
    /// Filter and sort the sidebar's agents.
    "agent.view.set" AgentViewSet(AgentViewSet) -> AgentViewReply, Changes, |_| Nothing;
    /// Show the sidebar's agents as usual again.
    "agent.view.clear" AgentViewClear(AgentViewClear) -> AgentViewReply, Changes, |_| Nothing;
}

replies! {
    "agent_view" AgentViewReply { active: bool, source?: Option<String>, label?: Option<String> }
}

records! {
    #[derive(Default)]
    struct WorkspaceReportMetadata {
        workspace_id: String,
        source: String,
        tokens: TokenPatch,
        seq?: Option<u64>,
        ttl_ms?: Option<u64>,
    }

    #[derive(Default)]
    struct PaneReportMetadata {
        pane_id: String,
        source: String,
        title?: Option<String>,
        display_agent?: Option<String>,
        /// Words to show in place of a status, by status.
        state_labels?: TextMap,
        tokens?: TokenPatch,
        clear_title?: bool,
        clear_display_agent?: bool,
        clear_state_labels?: bool,
        /// Show the title, name and labels only while this agent is in the pane.
        agent?: Option<String>,
        /// Show them only while this source reports the agent's state.
        applies_to_source?: Option<String>,
        seq?: Option<u64>,
        ttl_ms?: Option<u64>,
    }

    /// Filters and orders the sidebar's agents.
    #[derive(Default)]
    struct AgentViewSet {
        source: String,
        label?: Option<String>,
        filter?: Option<ViewFilter>,
        sort?: Vec<ViewSort>,
    }

    #[derive(Default)]
    struct AgentViewClear { source?: Option<String> }

    struct ViewSort { field: ViewField, order?: SortOrder }
}

variants! {
    #[serde(tag = "op")]
    enum ViewFilter {
        All { filters: Vec<ViewFilter> },
        Any { filters: Vec<ViewFilter> },
        Not { filter: Box<ViewFilter> },
        Eq { field: ViewField, value: ViewValue },
        In { field: ViewField, values: Vec<ViewValue> },
        Exists { field: ViewField },
    }
}

/// A fact about an agent, or `{"token": NAME}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ViewField {
    Status,
    WorkspaceId,
    TabId,
    PaneId,
    Agent,
    Seen,
    StateChangeSeq,
    WorkspaceOrder,
    TabOrder,
    PaneOrder,
    Attention,
    Token(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string, a boolean, an unsigned integer or a context")]
pub enum ViewValue {
    Text(String),
    Flag(bool),
    Number(u64),
    Context { context: ViewContext },
}

words! {
    #[derive(PartialOrd, Ord)]
    enum ViewContext { CurrentWorkspaceId, CurrentTabId }

    #[derive(Default)]
    enum SortOrder { #[default] Asc, Desc }
}
