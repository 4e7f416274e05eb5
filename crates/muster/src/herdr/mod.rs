//! The commands that herdr's users know, and the agent commands built on them.
//!
//! Most are one API call: a group's module turns the arguments into a [`Call`], which says what
//! to send and how to show the reply.

mod agent;
mod api;
mod args;
mod events;
mod explain;
mod metadata;
mod pane;
mod pane_io;
mod plugin;
mod setup;
mod show;
mod tab;
mod tables;
mod terminal;
mod workspace;
mod worktree;

use std::process::ExitCode;

use clap::CommandFactory;
use muster_protocol::api::ApiError;

use self::show::{Call, Caller};
use crate::context::Context;
use crate::output::print_raw;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Start, prompt, answer, wait for and read agents
    #[command(after_help = agent::EXAMPLES)]
    Agent(Group<agent::Command>),
    /// Create, list and close workspaces
    #[command(after_help = workspace::EXAMPLES)]
    Workspace(Group<workspace::Command>),
    /// Create, list and close tabs
    #[command(after_help = tab::EXAMPLES)]
    Tab(Group<tab::Command>),
    /// Split, arrange, type into and read panes
    #[command(after_help = pane::EXAMPLES)]
    Pane(Group<pane::Command>),
    /// Open git worktrees as workspaces
    #[command(after_help = worktree::EXAMPLES)]
    Worktree(Group<worktree::Command>),
    /// Install plugins and run their actions
    #[command(after_help = plugin::EXAMPLES)]
    Plugin(Group<plugin::Command>),
    /// Stream the session's events as JSON lines
    #[command(after_help = events::EXAMPLES)]
    Events(events::Args),
    /// Show a notification to whoever is attached
    Notification(Group<terminal::Notification>),
    /// Set the outer terminal's title, or attach to one pane
    Terminal(Group<terminal::Command>),
    /// Call the JSON API directly, or print its schema
    #[command(after_help = api::EXAMPLES)]
    Api(Group<api::Command>),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(muster completion bash)")]
    Completion { shell: clap_complete::Shell },
    #[command(hide = true, alias = "channel")]
    Update {
        #[arg(allow_hyphen_values = true)]
        ignored: Vec<String>,
    },
}

#[derive(clap::Args)]
#[command(subcommand_required = true, arg_required_else_help = true)]
pub struct Group<C: clap::Subcommand> {
    /// Print JSON, even on a terminal
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: C,
}

impl<C: clap::Subcommand> Group<C> {
    fn run(
        self,
        context: &Context,
        run: fn(C, &Caller) -> anyhow::Result<ExitCode>,
    ) -> anyhow::Result<ExitCode> {
        run(self.command, &Caller { context, json: self.json })
    }
}

pub fn run(command: Command, context: &Context) -> anyhow::Result<ExitCode> {
    let outcome = match command {
        Command::Agent(group) => group.run(context, agent::run),
        Command::Workspace(group) => group.run(context, workspace::run),
        Command::Tab(group) => group.run(context, tab::run),
        Command::Pane(group) => group.run(context, pane::run),
        Command::Worktree(group) => group.run(context, worktree::run),
        Command::Plugin(group) => group.run(context, plugin::run),
        Command::Events(args) => events::run(args, context),
        Command::Notification(group) => group.run(context, terminal::notify),
        Command::Terminal(group) => group.run(context, terminal::run),
        Command::Api(group) => group.run(context, api::run),
        Command::Completion { shell } => completion(shell),
        Command::Update { .. } => anyhow::bail!(
            "there is no self-update and no release channel; install the new version the way \
             you installed this one, and running panes carry on"
        ),
    };
    outcome.or_else(|error| Ok(show::refuse("cli".to_owned(), error.downcast::<ApiError>()?)))
}

fn completion(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let through_link = std::env::args_os().next().is_some_and(|program| {
        std::path::Path::new(&program).file_name().is_some_and(|name| name == "herdr")
    });
    let name = if through_link { "herdr" } else { "muster" };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut crate::Cli::command(), name, &mut script);
    print_raw(script)
}
