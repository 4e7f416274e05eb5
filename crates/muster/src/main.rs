//! The `muster` command line: parses arguments and hands each command to its module.

mod call;
mod clean;
mod context;
mod demo;
mod fleet;
mod help;
mod herdr;
mod hooks;
mod inbox;
mod land;
mod ledger;
mod lifecycle;
mod mcp;
mod new;
mod output;
mod reference;
mod remote;
mod review;
mod route;
mod settings;
mod team;
mod workflow;

use std::process::ExitCode;

use clap::Parser;

use crate::context::Context;

/// A terminal multiplexer for people who run many AI coding agents at once. With no command, it
/// opens the interface
#[derive(Parser)]
#[command(name = "muster", version)]
struct Cli {
    #[command(flatten)]
    context: Context,
    /// Run a session that ends, and is forgotten, when the interface exits
    #[arg(long, conflicts_with = "session")]
    no_session: bool,
    /// Print a config.toml with every setting and its default
    #[arg(long)]
    default_config: bool,
    /// Print the skill that teaches an agent to drive other agents
    #[arg(long)]
    skill: bool,
    /// Use the session of another machine: an ssh config name, user@host or ssh://user@host:port
    #[arg(long, value_name = "HOST", conflicts_with = "no_session")]
    remote: Option<remote::Host>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
enum Command {
    #[command(flatten)]
    Lifecycle(lifecycle::Command),
    /// Watch scripted stand-in agents in a throwaway session, for a minute and with no account
    #[command(disable_help_subcommand = true)]
    Demo(demo::Args),
    #[command(flatten)]
    Herdr(herdr::Command),
    #[command(flatten)]
    Ledger(ledger::Command),
    /// Give a task to a new agent, in a worktree of its own
    New(new::Args),
    /// List all that waits for you in this session, the most pressing first
    Inbox(output::Output),
    #[command(flatten)]
    Fleet(fleet::Command),
    /// Put branches on the main line, once the combined tree has passed the checks
    Land(land::Args),
    /// Remove the worktrees, branches and panes of what has landed or been discarded
    Clean(clean::Args),
    /// Read an agent's changes, write notes on lines, and send them to it
    #[command(subcommand)]
    Review(review::Command),
    /// List an agent's turns with their verdicts, and go back to one
    #[command(subcommand)]
    Turn(review::turn::Command),
    #[command(flatten)]
    Route(route::Command),
    #[command(flatten)]
    Workflow(workflow::Command),
    #[command(flatten)]
    Remote(remote::Command),
    #[command(flatten)]
    Hooks(hooks::Command),
    #[command(flatten)]
    Settings(settings::Command),
    /// Run Claude Code here, with its teammates in panes beside it
    Team(team::Args),
    #[command(hide = true)]
    TeamTmux(team::Args),
    /// Serve muster's tools to an agent over standard input and output (MCP)
    Mcp,
    /// Print the reference of all commands as Markdown
    #[command(hide = true)]
    Reference(reference::Args),
}

fn main() -> ExitCode {
    muster_os::stdio::exit_quietly_on_closed_stdout();
    let cli = match Cli::try_parse_from(context::arguments()) {
        Ok(cli) => cli,
        Err(usage) => {
            let grouped = help::grouped().try_get_matches_from(context::arguments()).err();
            return herdr::report_usage(&grouped.unwrap_or(usage));
        }
    };
    run(cli).unwrap_or_else(|error| {
        output::complain(error);
        ExitCode::FAILURE
    })
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    let Cli { context, no_session, default_config, skill, remote, command } = cli;
    if let Some(elsewhere) = remote::Elsewhere::find(remote, &context)? {
        return if command.is_some() { elsewhere.run_command() } else { elsewhere.attach() };
    }
    match command {
        None if default_config => settings::print_defaults(),
        None if skill => hooks::print_skill(),
        None if no_session => lifecycle::attach_without_session(),
        None => lifecycle::attach(&context),
        Some(Command::Lifecycle(command)) => lifecycle::run(command, &context),
        Some(Command::Demo(args)) => demo::run(args, &context),
        Some(Command::Herdr(command)) => herdr::run(command, &context),
        Some(Command::Ledger(command)) => ledger::run(command, &context),
        Some(Command::New(args)) => new::run(args, &context),
        Some(Command::Clean(args)) => clean::run(args, &context),
        Some(Command::Inbox(output)) => inbox::run(output, &context),
        Some(Command::Fleet(command)) => fleet::run(command, &context),
        Some(Command::Land(args)) => land::run(args, &context),
        Some(Command::Review(command)) => review::run(command, &context),
        Some(Command::Turn(command)) => review::turn::run(command, &context),
        Some(Command::Route(command)) => route::run(command, &context),
        Some(Command::Workflow(command)) => workflow::run(command, &context),
        Some(Command::Remote(command)) => remote::run(command, &context),
        Some(Command::Hooks(command)) => hooks::run(command, &context),
        Some(Command::Settings(command)) => settings::run(command, &context),
        Some(Command::Team(args)) => team::lead(args, &context),
        Some(Command::TeamTmux(args)) => team::stand_in(args, &context),
        Some(Command::Mcp) => mcp::run(&context),
        Some(Command::Reference(args)) => reference::run(args),
    }
}
