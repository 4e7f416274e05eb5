//! The `muster` command line: parses arguments and hands each command to its module.

#[macro_use]
mod commands;

mod call;
mod context;
mod demo;
mod fleet;
mod help;
mod herdr;
mod hooks;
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

commands! {
    enum Command(cx) {
        #[command(flatten)] Lifecycle(it: lifecycle::Command) => it.run(cx),
        /// Watch scripted stand-in agents in a throwaway session, for a minute and with no account
        #[command(disable_help_subcommand = true)]
        Demo(it: demo::Args) => demo::run(it, cx),
        #[command(flatten)] Herdr(it: herdr::Command) => it.run(cx).or_else(herdr::refused),
        #[command(flatten)] Ledger(it: ledger::Command) => it.run(cx),
        /// Give a task to a new agent, in a worktree of its own
        New(it: new::Args) => new::run(it, cx),
        #[command(flatten)] Fleet(it: fleet::Command) => it.run(cx),
        /// Put branches on the main line, once the combined tree has passed the checks
        Land(it: land::Args) => land::run(it, cx),
        /// Remove the worktrees, branches and panes of what has landed or been discarded
        Clean {
            /// Only say what would be removed
            #[arg(long)]
            dry_run: bool,
        } => land::clean(dry_run, cx),
        /// Read an agent's changes, write notes on lines, and send them to it
        Review { #[command(subcommand)] it: review::Command } => it.run(cx),
        /// List an agent's turns with their verdicts, and go back to one
        Turn { #[command(subcommand)] it: review::turn::Command } => it.run(cx),
        /// Explain how a request would be routed, and change nothing
        Route(it: route::Args) => route::run(it, cx),
        /// Run and inspect scripts that orchestrate agents
        Workflow { #[command(subcommand)] it: workflow::Command } => it.run(cx),
        /// Build and audit the roles, workflow and skill for a domain
        Harness { #[command(subcommand)] it: workflow::harness::Command } => it.run(cx),
        /// Keep the hosts whose agents show beside this machine's
        Machine { #[command(subcommand)] it: remote::machines::Command } => it.run(cx),
        /// Join standard input and output to the server; `--remote` runs this through ssh
        Bridge {
            /// Run this packed command line instead
            #[arg(long, hide = true)]
            run: Option<String>,
        } => remote::bridge::run(run, cx),
        #[command(flatten)] Hooks(it: hooks::Command) => it.run(cx),
        /// Check, find or reset the settings
        Config { #[command(subcommand)] it: settings::Command } => it.run(cx),
        /// Copy the settings of another program
        Import { #[command(subcommand)] it: settings::import::Command } => it.run(cx),
        /// Run Claude Code here, with its teammates in panes beside it
        Team(it: team::Args) => team::lead(it, cx),
        #[command(hide = true)]
        TeamTmux(it: team::Args) => team::stand_in(it, cx),
        /// Serve muster's tools to an agent over standard input and output (MCP)
        Mcp => mcp::run(cx),
        /// Print the reference of all commands as Markdown
        #[command(hide = true)]
        Reference(it: reference::Args) => reference::run(it),
    }
}

type Outcome = anyhow::Result<ExitCode>;

fn main() -> ExitCode {
    muster_os::stdio::exit_quietly_on_closed_stdout();
    let cli = match Cli::try_parse_from(context::arguments()) {
        Ok(cli) => cli,
        Err(usage) => {
            let grouped = help::grouped().try_get_matches_from(context::arguments()).err();
            return herdr::report_usage(&grouped.unwrap_or(usage));
        }
    };
    let context = cli.context.clone();
    run(cli).unwrap_or_else(|error| context.refuse(&error))
}

fn run(Cli { context, no_session, default_config, skill, remote, command }: Cli) -> Outcome {
    if let Some(elsewhere) = remote::Elsewhere::find(remote, &context)? {
        return if command.is_some() { elsewhere.run_command() } else { elsewhere.attach() };
    }
    match command {
        Some(command) => command.run(&context),
        None if default_config => output::print_raw(muster_config::default_config()),
        None if skill => output::print_raw(hooks::SKILL),
        None if no_session => lifecycle::attach_without_session(),
        None => lifecycle::attach(&context),
    }
}
