//! `muster forget`: deleting at once what pruning would delete in time.

use std::process::ExitCode;

use muster_ledger::{Forgotten, Ledger};

use super::With;
use crate::call;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Forget {
    /// Also the copies of files that open work would use for its diffs, what repairs set aside, and
    /// the journals of workflows that could be resumed
    #[arg(long)]
    all: bool,
}

pub fn run(args: &With<Forget>, context: &Context) -> anyhow::Result<ExitCode> {
    use muster_ledger::Forget::{All, Unneeded};
    let what = if args.params.all { All } else { Unneeded };
    let (project, caller) = super::locate(context)?;
    let library = muster_workflow_host::Library::open(call::paths(context)?, &project.root)?;
    let mut forgotten = Forgotten::default();
    if project.ledger_dir.exists() {
        forgotten = Ledger::of(project, caller)?.forget(what)?;
    }
    forgotten.freed_bytes += muster_workflow_host::retention::forget(&library, what);
    args.output.result(&forgotten, || {
        let Forgotten { freed_bytes, kept_bytes } = forgotten;
        format!("forgot {} KiB; the ledger keeps {} KiB", freed_bytes >> 10, kept_bytes >> 10)
    })?;
    Ok(ExitCode::SUCCESS)
}
