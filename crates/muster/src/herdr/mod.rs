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
mod stream;
mod tab;
mod tables;
mod terminal;
mod workspace;
mod worktree;

use std::path::Path;
use std::process::ExitCode;

use clap::CommandFactory;
use clap::error::{ContextKind, ErrorKind};
use muster_protocol::api::{ApiError, HERDR_VERSION};

use self::show::{Call, Caller};
use crate::context::Context;
use crate::output::print_raw;

/// herdr exits with 1, not 2, for a bad value of these options.
const REFUSED_NOT_MISUSED: [&str; 3] = ["--source ", "--state ", "--seq "];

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
    #[group(skip)]
    Worktree {
        #[command(flatten)]
        group: Group<worktree::Command>,
        /// herdr's flag. Here git's `safe.directory` alone decides about another user's repository
        #[arg(long, global = true, hide = true)]
        trust_repository: bool,
    },
    /// Install plugins and run their actions
    #[command(after_help = plugin::EXAMPLES)]
    Plugin(Group<plugin::Command>),
    /// Stream the session's events as JSON lines
    #[command(after_help = events::EXAMPLES)]
    Events(events::Args),
    /// Show a notification to whoever is attached
    Notification(Group<terminal::Notification>),
    /// Attach to one pane, stream it to a program, or set the outer terminal's title
    #[command(after_help = terminal::EXAMPLES)]
    Terminal(Group<terminal::Command>),
    /// Call the JSON API directly, or print its schema
    #[command(after_help = api::EXAMPLES)]
    Api(Group<api::Command>),
    /// Print a completion script for a shell
    #[command(alias = "completions", after_help = "Example:\n  source <(muster completion bash)")]
    Completion {
        /// The shell
        shell: clap_complete::Shell,
    },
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
    #[arg(long, global = true, display_order = 900)]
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
        Command::Worktree { group, .. } => group.run(context, worktree::run),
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

/// Prints what clap has to say in place of running a command, with herdr's forms and exit codes.
pub fn report_usage(error: &clap::Error) -> ExitCode {
    if error.kind() == ErrorKind::DisplayVersion && is_through_link() {
        println!("herdr {} (muster {})", version_for_herdrs_users(), env!("CARGO_PKG_VERSION"));
        return ExitCode::SUCCESS;
    }
    // clap repeats what was typed among its own colours, so such a message gets none.
    let has_control = |text: String| text.contains(char::is_control);
    if error.context().any(|(kind, it)| kind != ContextKind::Usage && has_control(it.to_string())) {
        eprint!("{}", crate::output::printable(&error.render().to_string()));
    } else {
        // With nowhere to print to, the exit code still tells.
        let _ = error.print();
    }
    let is_bad_value = matches!(error.kind(), ErrorKind::InvalidValue | ErrorKind::ValueValidation)
        && error.get(ContextKind::InvalidValue).is_some_and(|value| !value.to_string().is_empty());
    let option = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    if is_bad_value && REFUSED_NOT_MISUSED.iter().any(|name| option.starts_with(name)) {
        return ExitCode::FAILURE;
    }
    ExitCode::from(error.exit_code() as u8)
}

/// The version that scripts compare with the herdr release that they need.
pub fn version_for_herdrs_users() -> String {
    HERDR_VERSION.map(|it| it.to_string()).join(".")
}

pub fn is_through_link() -> bool {
    std::env::args_os().next().is_some_and(|program| Path::new(&program).ends_with("herdr"))
}

fn completion(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let name = if is_through_link() { "herdr" } else { "muster" };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut crate::Cli::command(), name, &mut script);
    print_raw(script)
}
