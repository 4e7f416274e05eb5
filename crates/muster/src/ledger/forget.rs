//! `muster forget`: deleting at once what pruning would delete in time.

use muster_ledger::{Forgotten, Ledger};

use crate::{Context, Outcome};

#[derive(clap::Args)]
pub struct Forget {
    /// Also the copies of files that open work would use for its diffs, what repairs set aside, and
    /// the journals of workflows that could be resumed
    #[arg(long)]
    all: bool,
}

pub fn run(args: &Forget, context: &Context) -> Outcome {
    use muster_ledger::Forget::{All, Unneeded};
    let what = if args.all { All } else { Unneeded };
    let (project, caller) = super::locate(context)?;
    let library = muster_workflow_host::Library::open(context.paths()?, &project.root)?;
    let mut forgotten = Forgotten::default();
    if project.ledger_dir.exists() {
        forgotten = Ledger::of(project, caller)?.forget(what)?;
    }
    forgotten.freed_bytes += muster_workflow_host::retention::forget(&library, what);
    context.result(&forgotten, || {
        let Forgotten { freed_bytes, kept_bytes } = forgotten;
        format!("forgot {} KiB; the ledger keeps {} KiB", freed_bytes >> 10, kept_bytes >> 10)
    })
}
