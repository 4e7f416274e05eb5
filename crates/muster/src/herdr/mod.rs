//! The commands that herdr's users know, and the agent commands built on them.

mod agent;
mod api;
mod args;
mod events;
mod explain;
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

pub use self::args::word;
use crate::Outcome;
use crate::output::print_raw;

/// herdr exits with 1, not 2, for a bad value of these options.
const REFUSED_NOT_MISUSED: [&str; 3] = ["--source ", "--state ", "--seq "];

commands! {
    enum Command(cx) {
        /// Start, prompt, answer, wait for and read agents
        #[command(after_help = agent::EXAMPLES)]
        Agent { #[command(subcommand)] it: agent::Command } => it.run(cx),
        /// Create, list and close workspaces
        #[command(after_help = workspace::EXAMPLES)]
        Workspace { #[command(subcommand)] it: workspace::Command } => it.run(cx),
        /// Create, list and close tabs
        #[command(after_help = tab::EXAMPLES)]
        Tab { #[command(subcommand)] it: tab::Command } => it.run(cx),
        /// Split, arrange, type into and read panes
        #[command(after_help = pane::EXAMPLES)]
        Pane { #[command(subcommand)] it: pane::Command } => it.run(cx),
        /// Open git worktrees as workspaces
        #[command(after_help = worktree::EXAMPLES)]
        Worktree {
            #[command(subcommand)] it: worktree::Command,
            /// herdr's flag. Here git's `safe.directory` alone decides about another user's repository
            #[arg(long = "trust-repository", global = true, hide = true)]
            _ignored: bool,
        } => it.run(cx),
        /// Install plugins and run their actions
        #[command(after_help = plugin::EXAMPLES)]
        Plugin { #[command(subcommand)] it: plugin::Command } => it.run(cx),
        /// Stream the session's events as JSON lines
        #[command(after_help = events::EXAMPLES)]
        Events(it: events::Args) => events::run(it, cx),
        /// Show a notification to whoever is attached
        Notification { #[command(subcommand)] it: terminal::Notification } => it.run(cx),
        /// Attach to one pane, stream it to a program, or set the outer terminal's title
        #[command(after_help = terminal::EXAMPLES)]
        Terminal { #[command(subcommand)] it: terminal::Command } => it.run(cx),
        /// Call the JSON API directly, or print its schema
        #[command(after_help = api::EXAMPLES)]
        Api { #[command(subcommand)] it: api::Command } => it.run(cx),
        /// Print a completion script for a shell
        #[command(alias = "completions", after_help = "Example:\n  source <(muster completion bash)")]
        Completion {
            /// The shell
            shell: clap_complete::Shell,
        } => completion(shell),
        #[command(hide = true, alias = "channel")]
        Update { #[arg(allow_hyphen_values = true)] _ignored: Vec<String> } => anyhow::bail!(
            "there is no self-update and no release channel; install the new version the way \
             you installed this one, and running panes carry on"
        ),
    }
}

pub fn refused(error: anyhow::Error) -> Outcome {
    show::refuse("cli".to_owned(), error.downcast::<ApiError>()?)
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

fn completion(shell: clap_complete::Shell) -> Outcome {
    let name = if is_through_link() { "herdr" } else { "muster" };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut crate::Cli::command(), name, &mut script);
    print_raw(script)
}
