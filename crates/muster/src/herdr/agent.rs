//! `muster agent`.

use std::path::PathBuf;

use anyhow::Context as _;
use clap::builder::TypedValueParser;
use muster_protocol::api::*;
use strum::VariantNames;

use super::args::{self, Launch, Reading};
use super::{explain, show::print_read, tables, terminal};
use crate::output::{print_json, print_text};
use crate::{Context, Outcome};

pub const EXAMPLES: &str = "\
A TARGET is an agent's name, or the id of its pane.

Examples:
  muster agent start reviewer --kind codex --cwd ./api
  muster agent prompt reviewer 'Review the last commit' --wait
  muster agent last reviewer
  muster agent answer reviewer 1
  muster agent wait reviewer --until settled";

commands! {
    enum Command(cx) {
        /// List the agents; with --json, as a bare array
        List => match cx.json {
            true => cx.ask(op::AgentList(Empty {}), print_array),
            false => cx.list(op::AgentList(Empty {}), tables::agents),
        },
        /// Describe an agent, with the question that it shows
        Get(it: AgentTarget) => cx.reply(op::AgentGet(it)),
        /// Start an agent and wait until it is ready for a prompt
        #[command(after_help = "\
Examples:
  muster agent start --name frontend --argv claude --cwd ./frontend
  muster agent start reviewer --kind codex --pane w1:p2 -- --model o3")]
        Start(it: StartArgs) => cx.reply(op::AgentStart(it.into_params(cx)?)),
        /// Send a prompt; succeeds once the turn has started
        #[command(after_help = "\
Examples:
  muster agent prompt reviewer 'Review the last commit' --wait --timeout 600000
  muster agent prompt reviewer --file next-task.md --queue")]
        Prompt(it: PromptArgs) => cx.reply(op::AgentPrompt(it.into_params()?)),
        /// Pick an option of the question that a blocked agent shows
        #[command(after_help = "\
Examples:
  muster agent get reviewer | jq .result.agent.question
  muster agent answer reviewer 1 --question ID")]
        Answer {
            #[command(flatten)] it: AgentTarget,
            /// The option's number, from 1, or its words
            #[arg(required_unless_present = "text")]
            option: Option<String>,
            /// The option's words, or the answer to a question without options
            #[arg(long, conflicts_with = "option", allow_hyphen_values = true)]
            text: Option<String>,
            /// The `question.id` that `agent get` showed; any other question is refused
            #[arg(long, value_name = "ID")]
            question: Option<String>,
        } => {
            let number = option.as_ref().and_then(|it| it.parse().ok());
            let text = option.or(text).filter(|_| number.is_none());
            cx.reply(op::AgentAnswer(AgentAnswer { target: it.target, option: number, text, question }))
        },
        /// Wait for a status, a verdict, or with `settled` for the end of the turn and its checks
        #[command(after_help = "\
Example:
  muster agent wait reviewer --until blocked --timeout 60000")]
        Wait {
            /// The agents' names, or the ids of their panes; several need --any or --all
            #[arg(required = true, value_name = "TARGET")]
            targets: Vec<String>,
            /// End when one of them is there, and list those that are
            #[arg(long)]
            any: bool,
            /// End when each of them has been there
            #[arg(long, conflicts_with = "any")]
            all: bool,
            #[command(flatten)] waiting: Waiting,
        } => match (&targets[..], waiting.until, waiting.timeout) {
            (_, until, timeout_ms) if any || all => {
                cx.reply(op::AgentWaitMany(AgentWaitMany { targets, all, until, timeout_ms }))
            }
            ([target], until, timeout_ms) => {
                cx.reply(op::AgentWait(AgentWait { target: target.clone(), until, timeout_ms }))
            }
            _ => Ok(super::report_usage(&clap::Error::raw(
                clap::error::ErrorKind::MissingRequiredArgument,
                "to wait for several agents, say --any or --all\n",
            ))),
        },
        /// End an idle agent's process to free its memory; typing or a prompt wakes it
        Sleep(it: AgentTarget) => cx.reply(op::AgentSleep(it)),
        /// Bring a sleeping agent back into its conversation
        Wake(it: AgentTarget) => cx.reply(op::AgentWake(it)),
        /// Have agents that a usage limit or a budget has stopped go on, one after another
        Resume(it: AgentResume) => cx.reply(op::AgentResume(it)),
        /// Print an agent's last reply
        Last(it: AgentTarget) => cx.show(op::AgentLast(it), |reply| print_text(reply.text)),
        /// Print the text of an agent's pane
        Read { #[command(flatten)] it: AgentTarget, #[command(flatten)] reading: Reading } => {
            let PaneRead { pane_id: target, source, lines, format, before_row } = reading.of(it.target);
            let it = AgentRead { target, source, lines, format, before_row };
            cx.show(op::AgentRead(it), |reply| print_read(reply.read, lines))
        },
        /// Press keys, such as esc or ctrl+c
        SendKeys(it: AgentSendKeys) => cx.reply(op::AgentSendKeys(it)),
        /// Name an agent
        Rename {
            #[command(flatten)] it: AgentTarget,
            /// Its new name: a letter, then a-z, 0-9, _ or -
            #[arg(required_unless_present = "clear")]
            name: Option<String>,
            /// Remove its name
            #[arg(long, conflicts_with = "name")]
            clear: bool,
        } => cx.reply(op::AgentRename(AgentRename { target: it.target, name: name.filter(|_| !clear) })),
        /// Go to an agent's pane
        Focus(it: AgentTarget) => cx.reply(op::AgentFocus(it)),
        /// Fill this terminal with an agent's pane; ctrl+b q detaches
        Attach(it: terminal::Claim) => {
            cx.ask(op::AgentGet(AgentTarget { target: it.target.clone() }), |_| terminal::attach(it, cx))
        },
        /// Say what decided an agent's state, live or for a saved screen
        Explain(it: explain::Args) => explain::run(it, cx),
    }
}

#[derive(clap::Args)]
pub struct Waiting {
    /// What to wait for; may be repeated [default: idle, done or blocked]
    #[arg(long, value_name = "STATE", value_delimiter = ',', value_parser = until())]
    until: Vec<Until>,
    /// Give up after this many milliseconds [default: never]
    #[arg(long, value_name = "MS")]
    timeout: Option<u64>,
}

#[derive(clap::Args)]
pub struct StartArgs {
    /// What to call it [default: its kind]
    name: Option<String>,
    /// The same, as an option
    #[arg(long = "name", value_name = "NAME", conflicts_with = "name")]
    name_option: Option<String>,
    /// Which agent, such as claude or codex
    #[arg(long, required_unless_present = "argv", long_help = kinds())]
    kind: Option<String>,
    /// The agent and its arguments, such as 'claude --model opus'
    #[arg(long, num_args = 1.., conflicts_with = "kind")]
    argv: Vec<String>,
    /// Start it at this pane's shell prompt [default: in a new tab]
    #[arg(long, value_name = "PANE_ID", conflicts_with_all = ["workspace", "cwd", "env"])]
    pane: Option<String>,
    /// Where the new tab goes [default: this workspace, or the focused one]
    #[arg(long, value_name = "WORKSPACE_ID")]
    workspace: Option<String>,
    #[command(flatten)]
    launch: Launch,
    /// How many milliseconds it may take to get ready [default: 30000]
    #[arg(long, value_name = "MS")]
    timeout: Option<u64>,
    /// Arguments for the agent
    #[arg(last = true)]
    args: Vec<String>,
}

#[derive(clap::Args)]
#[command(mut_group("Waiting", |group| group.requires("wait")))]
pub struct PromptArgs {
    /// The agent's name, or the id of its pane
    target: String,
    /// The prompt
    #[arg(required_unless_present = "file", allow_hyphen_values = true)]
    text: Option<String>,
    /// Take the prompt from a file; - is standard input
    #[arg(long, conflicts_with = "text")]
    file: Option<PathBuf>,
    /// If the agent is busy or blocked, deliver it when the agent is next idle
    #[arg(long)]
    queue: bool,
    /// Also wait for the turn to end
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    waiting: Waiting,
}

/// In the form that herdr's tools read. A user's manifests add to them.
fn kinds() -> String {
    let ids = Vec::from_iter(muster_detect::Catalog::bundled().ids().map(String::from)).join(", ");
    format!("Which agent [possible values: {ids}]")
}

fn until() -> impl TypedValueParser<Value = Until> {
    args::word(&[Status::VARIANTS, Verdict::VARIANTS, Settled::VARIANTS].concat())
}

/// An agent without a name is given its pane's id as one, so that every `name` is a target.
fn print_array(AgentListReply { mut agents }: AgentListReply) -> Outcome {
    for agent in &mut agents {
        agent.name.get_or_insert_with(|| agent.pane.pane_id.clone());
    }
    print_json(&agents)
}

impl StartArgs {
    fn into_params(self, context: &Context) -> anyhow::Result<AgentStart> {
        let argv = match self.argv.as_slice() {
            [line] => shlex::split(line).context("--argv has an unfinished quote")?,
            _ => self.argv,
        };
        let mut words = self.kind.into_iter().chain(argv).chain(self.args);
        let kind = words.next().context("--argv names no agent")?;
        let mut params = AgentStart {
            name: self.name.or(self.name_option).unwrap_or_else(|| kind.to_lowercase()),
            kind,
            args: words.collect(),
            pane_id: self.pane,
            timeout_ms: self.timeout,
            wait: true,
            env: self.launch.env(),
            focus: self.launch.view.focus,
            cwd: self.launch.cwd,
            workspace_id: self.workspace,
        };
        if params.pane_id.is_none() && params.workspace_id.is_none() {
            params.workspace_id = context.workspace();
            params.cwd = Some(params.cwd.map_or_else(|| args::path("."), Ok)?);
        }
        Ok(params)
    }
}

impl PromptArgs {
    fn into_params(self) -> anyhow::Result<AgentPrompt> {
        let text = match self.file {
            Some(path) => {
                muster_os::file::read_argument(&path)?.replace("\r\n", "\n").trim_end().to_owned()
            }
            None => self.text.unwrap_or_default(),
        };
        let Waiting { until, timeout: timeout_ms } = self.waiting;
        let wait = self.wait.then_some(PromptWait { until, timeout_ms });
        Ok(AgentPrompt { target: self.target, text, wait, queue: self.queue })
    }
}
