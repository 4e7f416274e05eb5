//! The `workflow` and `harness` commands.

mod display;
pub mod harness;
mod inspect;
mod launch;
mod lint;
mod panes;
mod pick;
mod sidebar;

use std::path::PathBuf;

use muster_workflow::CallId;
use muster_workflow_host::Library;

use crate::Context;

commands! {
    enum Command(cx) {
        /// Run a workflow, or resume a run
        Run(it: launch::RunArgs) => launch::run(it, cx),
        /// Choose a workflow to run, or a run to look at or resume
        Pick => pick::pick(library(cx)?),
        /// List the workflows on offer and this project's runs
        List => inspect::list(&library(cx)?, cx),
        /// Show a run's phases, calls and result, or a workflow's script
        Show(it: inspect::ShowArgs) => inspect::show(&it, &library(cx)?, cx),
        /// Stop a run, which can be resumed later
        Stop {
            /// The run's id [default: this project's only running one]
            run: Option<String>,
            /// Skip only this agent: its call gives null, and the run goes on
            #[arg(long, value_name = "N")]
            call: Option<u32>,
        } => inspect::stop(run, call, cx),
        /// Check scripts without running them
        Lint {
            /// Names or files [default: every workflow on offer]
            #[arg(value_name = "NAME|FILE")]
            targets: Vec<String>,
            /// Make warnings errors
            #[arg(long)]
            strict: bool,
        } => lint::lint(&targets, strict, cx),
        /// Carry out a run in this pane
        #[command(hide = true)]
        Host { folder: PathBuf } => panes::host(folder, cx.paths()?),
        /// Show one call of a run in this pane
        #[command(hide = true)]
        Watch { folder: PathBuf, call: u32 } => panes::watch(folder, CallId(call), &library(cx)?),
    }
}

fn library(context: &Context) -> anyhow::Result<Library> {
    Library::open(context.paths()?, &std::env::current_dir()?)
}
