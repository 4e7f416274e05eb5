//! `muster clean`.

use std::process::ExitCode;

use muster_ledger::text;
use muster_protocol::api::{Cleaned, LandClean, op};

use crate::context::{Context, repository_folder};
use crate::output::Output;
use crate::{call, lifecycle};

#[derive(clap::Args)]
pub struct Args {
    /// Only say what would be removed
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    output: Output,
}

pub fn run(Args { dry_run, output }: Args, context: &Context) -> anyhow::Result<ExitCode> {
    lifecycle::ensure_server(&call::paths(context)?)?;
    output.call(context, op::LandClean(LandClean { cwd: repository_folder(), dry_run }), |reply| {
        let verb = if dry_run { "would remove" } else { "removed" };
        let removed =
            reply.removed.iter().map(|Cleaned { branch, commit, reason, trash, .. }| {
                let trash = trash.as_ref().map(|it| format!("; its unsaved files are in {it}"));
                format!(
                    "{verb} {branch} ({reason}, was at {}){}\n",
                    text::short(commit),
                    trash.unwrap_or_default()
                )
            });
        let kept = reply.skipped.iter().map(|it| format!("kept {}: {}\n", it.branch, it.detail));
        Some(removed.chain(kept).collect::<String>())
            .filter(|it| !it.is_empty())
            .unwrap_or_else(|| "nothing has landed or been discarded".to_owned())
    })
}
