//! The commands by which hooks and scripts report on a pane or a workspace.

use muster_protocol::api::*;

use super::args;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Report the state of a pane's agent, in place of what its screen shows
    #[command(after_help = "\
Example:
  muster pane report-agent w1:p2 --source custom:bot --agent bot --state working")]
    ReportAgent {
        #[command(flatten)]
        reporter: Reporter,
        /// What the agent is doing
        #[arg(long)]
        #[arg(value_parser = args::word::<ReportedState>(&["idle", "working", "blocked", "unknown"]))]
        state: ReportedState,
        /// The question or the reason, for the sidebar
        #[arg(long, allow_hyphen_values = true)]
        message: Option<String>,
        #[command(flatten)]
        conversation: Conversation,
    },
    /// Report the conversation that a pane's agent has open
    ReportAgentSession {
        #[command(flatten)]
        reporter: Reporter,
        #[command(flatten)]
        conversation: Conversation,
        /// How it began: startup, resume, clear, compact, branch, new, fork or select
        #[arg(long, value_name = "CAUSE")]
        session_start_source: Option<String>,
    },
    /// Take back a report
    ReleaseAgent(Reporter),
    /// Set a title, labels and tokens for the sidebar to show
    #[command(after_help = "\
Example:
  muster pane report-metadata w1:p2 --source ci --token build=green --ttl-ms 60000")]
    ReportMetadata(Box<PaneMetadata>),
}

#[derive(clap::Args)]
pub struct Reporter {
    /// The pane, such as w1:p2
    pane: String,
    /// Who reports, such as custom:my-hook
    #[arg(long)]
    source: String,
    /// The agent's id, or any label
    #[arg(long)]
    agent: String,
    /// A number that grows with each report, so that a late one is ignored
    #[arg(long)]
    seq: Option<u64>,
}

#[derive(clap::Args)]
pub struct Conversation {
    /// The conversation's id
    #[arg(long, value_name = "ID")]
    agent_session_id: Option<String>,
    /// The conversation's file
    #[arg(long, value_name = "PATH")]
    agent_session_path: Option<String>,
    /// The command that resumes the agent after a restart
    #[arg(last = true, value_name = "COMMAND")]
    resume_argv: Vec<String>,
}

#[derive(clap::Args)]
pub struct Tokens {
    /// Who reports, such as user:ci
    #[arg(long)]
    source: String,
    /// Set a token, which a sidebar row shows as $NAME; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = args::pair)]
    token: Vec<(String, String)>,
    /// Remove a token; may be repeated
    #[arg(long, value_name = "NAME")]
    clear_token: Vec<String>,
    /// A number that grows with each report, so that a late one is ignored
    #[arg(long)]
    seq: Option<u64>,
    /// Forget this report after so many milliseconds
    #[arg(long, value_name = "MS")]
    ttl_ms: Option<u64>,
}

#[derive(clap::Args)]
pub struct PaneMetadata {
    /// The pane, such as w1:p2
    pane: String,
    #[command(flatten)]
    tokens: Tokens,
    /// The pane's title
    #[arg(long, conflicts_with = "clear_title", allow_hyphen_values = true)]
    title: Option<String>,
    /// Remove the title
    #[arg(long)]
    clear_title: bool,
    /// The name to show for the agent
    #[arg(long, value_name = "NAME", conflicts_with = "clear_display_agent")]
    display_agent: Option<String>,
    /// Show the agent's own name again
    #[arg(long)]
    clear_display_agent: bool,
    /// The word to show for a status; may be repeated
    #[arg(long, value_name = "STATUS=TEXT", value_parser = args::pair)]
    state_label: Vec<(String, String)>,
    /// Show the usual words again
    #[arg(long)]
    clear_state_labels: bool,
    /// Show the title, name and labels only while this agent is in the pane
    #[arg(long)]
    agent: Option<String>,
    /// Show them only while this source reports the agent's state
    #[arg(long, value_name = "SOURCE")]
    applies_to_source: Option<String>,
}

impl Tokens {
    fn patch(&self) -> TokenPatch {
        let set = self.token.iter().map(|(name, value)| (name.clone(), Some(value.clone())));
        set.chain(self.clear_token.iter().map(|name| (name.clone(), None))).collect()
    }

    pub fn for_workspace(self, workspace_id: String) -> WorkspaceReportMetadata {
        let tokens = self.patch();
        let Self { source, seq, ttl_ms, .. } = self;
        WorkspaceReportMetadata { workspace_id, source, tokens, seq, ttl_ms }
    }
}

impl From<Command> for Method {
    fn from(command: Command) -> Self {
        match command {
            Command::ReportAgent { reporter, state, message, conversation } => {
                op::PaneReportAgent(PaneReportAgent {
                    pane_id: reporter.pane,
                    source: reporter.source,
                    agent: reporter.agent,
                    seq: reporter.seq,
                    state,
                    message,
                    agent_session_id: conversation.agent_session_id,
                    agent_session_path: conversation.agent_session_path,
                    resume_argv: conversation.resume_argv,
                })
                .into()
            }
            Command::ReportAgentSession { reporter, conversation, session_start_source } => {
                op::PaneReportAgentSession(PaneReportAgentSession {
                    pane_id: reporter.pane,
                    source: reporter.source,
                    agent: reporter.agent,
                    seq: reporter.seq,
                    agent_session_id: conversation.agent_session_id,
                    agent_session_path: conversation.agent_session_path,
                    resume_argv: conversation.resume_argv,
                    session_start_source,
                })
                .into()
            }
            Command::ReleaseAgent(Reporter { pane: pane_id, source, agent, seq }) => {
                op::PaneReleaseAgent(PaneReleaseAgent { pane_id, source, agent, seq }).into()
            }
            Command::ReportMetadata(args) => op::PaneReportMetadata(PaneReportMetadata {
                pane_id: args.pane,
                tokens: args.tokens.patch(),
                source: args.tokens.source,
                seq: args.tokens.seq,
                ttl_ms: args.tokens.ttl_ms,
                title: args.title,
                display_agent: args.display_agent,
                state_labels: args.state_label.into_iter().collect(),
                clear_title: args.clear_title,
                clear_display_agent: args.clear_display_agent,
                clear_state_labels: args.clear_state_labels,
                agent: args.agent,
                applies_to_source: args.applies_to_source,
            })
            .into(),
        }
    }
}
