//! The `workflow` and `harness` commands.

mod display;
mod harness;
mod inspect;
mod launch;
mod lint;
mod panes;
mod pick;
mod sidebar;

use std::path::PathBuf;
use std::process::ExitCode;

use muster_protocol::api::ApiError;
use muster_workflow::CallId;
use muster_workflow_host::Library;

use crate::call;
use crate::context::Context;
use crate::output::Output;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run and inspect scripts that orchestrate agents
    Workflow {
        #[command(subcommand)]
        command: WorkflowCommand,
    },
    /// Build and audit the roles, workflow and skill for a domain
    Harness {
        #[command(subcommand)]
        command: harness::Command,
    },
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum WorkflowCommand {
    /// Run a workflow, or resume a run
    Run(Box<launch::RunArgs>),
    /// Choose a workflow to run, or a run to look at or resume
    Pick,
    /// List the workflows on offer and this project's runs
    List {
        #[command(flatten)]
        output: Output,
    },
    /// Show a run's phases, calls and result, or a workflow's script
    Show(inspect::ShowArgs),
    /// Stop a run, which can be resumed later
    Stop(inspect::StopArgs),
    /// Check scripts without running them
    Lint(lint::LintArgs),
    /// Carry out a run in this pane
    #[command(hide = true)]
    Host { folder: PathBuf },
    /// Show one call of a run in this pane
    #[command(hide = true)]
    Watch { folder: PathBuf, call: u32 },
}

pub fn run(command: Command, context: &Context) -> anyhow::Result<ExitCode> {
    let library = Library::open(call::paths(context)?, &std::env::current_dir()?)?;
    let command = match command {
        Command::Workflow { command } => command,
        Command::Harness { command } => return harness::run(command, library),
    };
    match command {
        WorkflowCommand::Run(args) => reporting(args.options.output, launch::run(*args, library)),
        WorkflowCommand::Pick => pick::pick(library),
        WorkflowCommand::List { output } => inspect::list(&library, output),
        WorkflowCommand::Show(args) => reporting(args.output, inspect::show(&args, &library)),
        WorkflowCommand::Stop(args) => reporting(args.output, inspect::stop(&args, &library)),
        WorkflowCommand::Lint(args) => reporting(args.output, lint::lint(&args, &library)),
        WorkflowCommand::Host { folder } => panes::host(folder, library.paths),
        WorkflowCommand::Watch { folder, call } => panes::watch(folder, CallId(call), &library),
    }
}

/// Gives an error in the form that was asked for.
fn reporting(output: Output, outcome: anyhow::Result<ExitCode>) -> anyhow::Result<ExitCode> {
    outcome.or_else(|error| Ok(output.refuse(&ApiError::new("refused", format!("{error:#}")))))
}
