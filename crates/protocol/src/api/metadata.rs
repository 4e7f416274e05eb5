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
    #[derive(Default, clap::Args)]
    struct WorkspaceReportMetadata {
        /// The workspace, such as w2 or 2
        workspace_id: String,
        /// Who reports, such as user:ci
        #[arg(long)]
        source: String,
        #[arg(skip)] tokens: TokenPatch,
        #[serde(flatten)] #[command(flatten)] lifetime: Lifetime,
    }

    #[derive(Default, clap::Args)]
    struct PaneReportMetadata {
        /// The pane, such as w1:p2
        pane_id: String,
        /// Who reports, such as user:ci
        #[arg(long)]
        source: String,
        /// The pane's title
        #[arg(long, conflicts_with = "clear_title", allow_hyphen_values = true)]
        title?: Option<String>,
        /// The name to show for the agent
        #[arg(long, value_name = "NAME", conflicts_with = "clear_display_agent")]
        display_agent?: Option<String>,
        /// Words to show in place of a status, by status.
        #[arg(skip)] state_labels?: TextMap,
        #[arg(skip)] tokens?: TokenPatch,
        /// Remove the title
        #[arg(long)]
        clear_title?: bool,
        /// Show the agent's own name again
        #[arg(long)]
        clear_display_agent?: bool,
        /// Show the usual words again
        #[arg(long)]
        clear_state_labels?: bool,
        /// Show the title, name and labels only while this agent is in the pane
        #[arg(long)]
        agent?: Option<String>,
        /// Show them only while this source reports the agent's state
        #[arg(long, value_name = "SOURCE")]
        applies_to_source?: Option<String>,
        #[serde(flatten)] #[command(flatten)] lifetime: Lifetime,
    }

    #[derive(Default, clap::Args)]
    struct Lifetime {
        /// A number that grows with each report, so that a late one is ignored
        #[arg(long)]
        seq?: Option<u64>,
        /// Forget this report after so many milliseconds
        #[arg(long, value_name = "MS")]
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
    enum ViewContext { CurrentWorkspaceId, CurrentTabId }

    #[derive(Default)]
    enum SortOrder { #[default] Asc, Desc }
}
