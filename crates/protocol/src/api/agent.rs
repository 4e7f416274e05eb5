//! Parameters and records of agents: driving them, and their own reports.
//!
//! A `target` is an agent's name, or the id of its pane.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::*;

operations! {
    /// List the agents.
    "agent.list" AgentList(Empty) -> AgentListReply, Reads, |_| Nothing;
    /// Describe an agent.
    "agent.get" AgentGet(AgentTarget) -> AgentInfoReply, Reads, |_| Nothing;
    /// Read an agent's screen or scrollback.
    "agent.read" AgentRead(AgentRead) -> PaneReadReply, Reads, |_| Nothing;
    /// Wait until an agent reaches a status or a verdict.
    "agent.wait" AgentWait(AgentWait) -> AgentInfoReply, Waits, |_| Nothing;
    /// Wait until any, or all, of several agents reach a status or a verdict.
    "agent.wait_many" AgentWaitMany(AgentWaitMany) -> AgentListReply, Waits, |_| Nothing;
    /// End an idle agent's process, and keep its row, screen and conversation.
    "agent.sleep" AgentSleep(AgentTarget) -> AgentInfoReply, Changes, |it| Pane(&it.target);
    /// Bring a sleeping agent back.
    "agent.wake" AgentWake(AgentTarget) -> AgentInfoReply, Changes, |it| Pane(&it.target);
    /// Have agents that a usage limit or a budget has stopped go on, one after another.
    "agent.resume" AgentResume(AgentResume) -> AgentListReply, Changes, |_| Session;
    /// Start an agent in an idle shell or a new tab.
    "agent.start" AgentStart(AgentStart) -> AgentStartedReply, Changes,
        |it| it.pane_id.as_deref().map_or(NewPane, Pane);
    /// Give an agent a prompt, now or when it is next idle.
    "agent.prompt" AgentPrompt(AgentPrompt) -> AgentPromptedReply, ChangesThenWaits,
        |it| Pane(&it.target);
    /// Answer the dialog that an agent shows.
    "agent.answer" AgentAnswer(AgentAnswer) -> AgentAnsweredReply, Changes, |it| Dialog(&it.target);
    /// Read an agent's last reply.
    "agent.last" AgentLast(AgentTarget) -> AgentLastReply, Reads, |_| Nothing;
    /// Press keys in an agent's pane.
    "agent.send_keys" AgentSendKeys(AgentSendKeys) -> OkReply, Changes, |it| Keyboard(&it.target);
    /// Name an agent.
    "agent.rename" AgentRename(AgentRename) -> AgentInfoReply, Changes, |_| Nothing;
    /// Go to an agent.
    "agent.focus" AgentFocus(AgentTarget) -> AgentInfoReply, Changes, |_| Nothing;
    /// Say which rule gave an agent its status.
    "agent.explain" AgentExplain(AgentTarget) -> AgentExplainReply, Reads, |_| Nothing;
    /// Report an agent's state, in place of detection.
    "pane.report_agent" PaneReportAgent(PaneReportAgent) -> OkReply, Changes, |_| Nothing;
    /// Report the conversation that an agent can be resumed with.
    "pane.report_agent_session" PaneReportAgentSession(PaneReportAgentSession) -> OkReply, Changes,
        |_| Nothing;
    /// Report that an agent has ended.
    "pane.release_agent" PaneReleaseAgent(Reporter) -> OkReply, Changes, |_| Nothing;
    /// Hand an agent's state back to detection.
    "pane.clear_agent_authority" PaneClearAgentAuthority(PaneClearAgentAuthority) -> OkReply, Changes,
        |_| Nothing;
}

replies! {
    "agent_list" AgentListReply { agents: Vec<AgentInfo> }
    "agent_info" AgentInfoReply { agent: AgentInfo }
    "agent_started" AgentStartedReply { agent: AgentInfo, argv: Vec<String> }
    "agent_prompted" AgentPromptedReply {
        agent: AgentInfo,
        /// The prompt waits in the agent's queue.
        queued?: bool,
    }
    "agent_answered" AgentAnsweredReply { agent: AgentInfo }
    "agent_last" AgentLastReply { pane_id: String, text: String, source: ReplySource, truncated?: bool }
    "agent_explain" AgentExplainReply {
        #[schemars(with = "muster_detect::Explanation")]
        explain: Value,
    }
}

records! {
    struct AgentInfo {
        #[serde(flatten)]
        pane: PaneInfo,
        name?: Option<String>,
        /// A server-wide counter, as of this agent's last change of state.
        state_change_seq: u64,
        launch_pending?: bool,
        interactive_ready?: bool,
        screen_detection_skipped?: bool,
        /// The dialog that a blocked agent shows.
        question?: Option<Question>,
        queued_prompts?: usize,
        /// The pane from which it was started, unless a person typed its command.
        started_by?: Option<String>,
        repository?: Option<String>,
        branch?: Option<String>,
        /// `muster new`'s text, or else the last prompt that asked for work.
        task?: Option<String>,
        usage?: Option<Usage>,
        asleep?: bool,
        /// It is at work, and waits to repeat a request.
        retrying?: bool,
        pause?: Option<Pause>,
        concern?: Option<Concern>,
    }

    #[derive(Default)]
    struct Question {
        /// Differs for another question; `agent.answer` takes it as `question`.
        id: String,
        text: String,
        /// `agent.answer` counts these from 1.
        options: Vec<String>,
    }

    /// Why an agent has stopped in the middle of its task.
    struct Pause {
        cause: PauseCause,
        /// Such as `limited until 15:00`.
        text: String,
        resets_at_unix_ms?: Option<u64>,
        /// It goes on at that time, by itself or through muster.
        will_resume?: bool,
    }

    #[derive(Default)]
    struct AgentWaitMany {
        targets: Vec<String>,
        /// Wait for each of them, and not only for the first.
        all?: bool,
        until?: Vec<Until>,
        timeout_ms?: Option<u64>,
    }

    #[derive(Default, clap::Args)]
    struct AgentResume {
        /// Their names, or the ids of their panes [default: all at a usage limit]
        targets?: Vec<String>,
        /// When the limit resets, and not now
        #[arg(long)]
        at_reset?: bool,
    }

    #[derive(clap::Args)]
    struct AgentTarget {
        /// The agent's name, or the id of its pane
        target: String,
    }

    #[derive(Default)]
    struct AgentRead {
        target: String,
        source: ReadSource,
        lines?: Option<usize>,
        format?: ReadFormat,
        before_row?: Option<u64>,
    }

    #[derive(Default)]
    struct AgentWait {
        target: String,
        /// Any of these ends the wait. Default: idle, done or blocked.
        until?: Vec<Until>,
        timeout_ms?: Option<u64>,
    }

    #[derive(Default)]
    struct AgentStart {
        name: String,
        /// An agent's id or alias, such as `claude`.
        kind: String,
        /// A pane whose shell is idle. Without it, the agent gets a new tab.
        pane_id?: Option<String>,
        args?: Vec<String>,
        /// How long it may take to get ready. Default: 30,000.
        timeout_ms?: Option<u64>,
        /// Reply only once the agent is ready for a prompt.
        wait?: bool,
        /// Where the new tab goes.
        workspace_id?: Option<String>,
        /// The new tab's directory.
        cwd?: Option<String>,
        /// Variables for the new tab.
        env?: TextMap,
        focus?: bool,
    }

    #[derive(Default)]
    struct AgentPrompt {
        target: String,
        text: String,
        /// Reply only once the turn has ended.
        wait?: Option<PromptWait>,
        /// Deliver it when the agent is next idle.
        queue?: bool,
    }

    #[derive(Default)]
    struct PromptWait { until?: Vec<Until>, timeout_ms?: Option<u64> }

    /// Either `option` or `text`.
    #[derive(Default)]
    struct AgentAnswer {
        target: String,
        /// An option of the question, from 1.
        option?: Option<usize>,
        /// An option's words, or the answer to a question that has no options.
        text?: Option<String>,
        /// The `id` of the question that was seen. Any other question is not answered.
        question?: Option<String>,
    }

    #[derive(clap::Args)]
    struct AgentSendKeys {
        /// The agent's name, or the id of its pane
        target: String,
        /// The keys, in order; if one is unknown, none is sent
        #[arg(required = true)]
        keys: Vec<String>,
    }

    struct AgentRename {
        target: String,
        /// Left out, it clears the name.
        name?: Option<String>,
    }

    #[derive(clap::Args)]
    struct PaneReportAgent {
        #[serde(flatten)] #[command(flatten)] reporter: Reporter,
        /// What the agent is doing
        #[arg(long, value_enum)]
        state: ReportedState,
        /// The question or the reason, for the sidebar
        #[arg(long, allow_hyphen_values = true)]
        message?: Option<String>,
        #[serde(flatten)] #[command(flatten)] conversation: Conversation,
    }

    #[derive(clap::Args)]
    struct PaneReportAgentSession {
        #[serde(flatten)] #[command(flatten)] reporter: Reporter,
        #[serde(flatten)] #[command(flatten)] conversation: Conversation,
        /// How it began: startup, resume, clear, compact, branch, new, fork or select
        #[arg(long, value_name = "CAUSE")]
        session_start_source?: Option<String>,
    }

    #[derive(clap::Args)]
    struct Reporter {
        /// The pane, such as w1:p2
        pane_id: String,
        /// Who reports, such as custom:my-hook
        #[arg(long)]
        source: String,
        /// The agent's id, or any label
        #[arg(long)]
        agent: String,
        /// A number that grows with each report, so that a late one is ignored
        #[arg(long)]
        seq?: Option<u64>,
    }

    #[derive(Default, clap::Args)]
    struct Conversation {
        /// The conversation's id
        #[arg(long, value_name = "ID")]
        agent_session_id?: Option<String>,
        /// The conversation's file
        #[arg(long, value_name = "PATH")]
        agent_session_path?: Option<String>,
        /// The command that resumes the agent after a restart: a bare name, and its arguments
        #[arg(last = true, value_name = "COMMAND")]
        resume_argv?: Vec<String>,
    }

    #[derive(Default)]
    struct PaneClearAgentAuthority { pane_id: String, source?: Option<String>, seq?: Option<u64> }
}

variants! {
    /// What is amiss with a pane, other than what its agent says.
    #[serde(tag = "kind")]
    enum Concern {
        /// It is at work, with no output, edit or busy command since then, and was flagged after `quiet_ms`.
        Stalled { since_unix_ms: u64, quiet_ms: u64 },
        /// One of its processes is about to use up the memory.
        Runaway { process: String, pid: u32, memory_bytes: u64, since_unix_ms: u64 },
        /// Memory is short, and the agents in these panes are idle.
        MemoryShort { idle: Vec<String>, since_unix_ms: u64 },
    }
}

words! {
    enum PauseCause { UsageLimit, Budget }

    /// A status other than `done`, which only the server can know.
    #[derive(clap::ValueEnum)]
    enum ReportedState { Idle, Working, Blocked, Unknown }

    /// Where an agent's last reply was taken from.
    enum ReplySource { Hook, Screen }

    /// The turn and its checks are over, whatever came of them, or the agent is blocked.
    enum Settled { Settled }
}

/// A status or a verdict to wait for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a status, such as idle, a verdict, such as verified, or settled"
)]
pub enum Until {
    Status(Status),
    Verdict(Verdict),
    Outcome(Settled),
}

impl From<ReportedState> for Status {
    fn from(state: ReportedState) -> Self {
        match state {
            ReportedState::Idle => Self::Idle,
            ReportedState::Working => Self::Working,
            ReportedState::Blocked => Self::Blocked,
            ReportedState::Unknown => Self::Unknown,
        }
    }
}
