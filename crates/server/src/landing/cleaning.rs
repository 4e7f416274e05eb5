//! `land.clean`: removing the worktrees, branches and panes of what has landed or been discarded.

use std::collections::BTreeSet;
use std::path::PathBuf;

use muster_landing::Leftover;
use muster_protocol::api::*;
use muster_worktree::Repository;

use crate::api::{Caller, Outcome};
use crate::handle::off_loop;
use crate::{Handle, moments, work, worktrees};

serve! {
    LandClean => clean,
}

async fn clean(handle: &Handle, caller: Caller, request: LandClean) -> Outcome<CleanedReply> {
    let folders = handle.with(|server| {
        caller.require_person(server)?;
        let repository = |pane| Some(work::project_of(server, pane)?.common_dir()?.to_owned());
        Ok::<BTreeSet<PathBuf>, ApiError>(match &request.cwd {
            Some(cwd) => [super::methods::folder(server, Some(cwd))?].into(),
            None => server.session().panes().filter_map(repository).collect(),
        })
    })?;
    let mut reply = CleanedReply { removed: Vec::new(), skipped: Vec::new() };
    for folder in folders {
        let repository = off_loop(move || Repository::find(&folder)).await?;
        let merged = handle.with(|server| {
            let own =
                server.landings.all().filter(|(key, _)| **key == repository.git_dir).map(|it| it.1);
            Vec::from_iter(
                own.filter(|it| it.reason == Some(LandingReason::Merged))
                    .map(|it| it.branch.clone()),
            )
        });
        let searched = repository.clone();
        let (found, skipped) =
            off_loop(move || Ok(muster_landing::leftovers(&searched, &merged)?)).await?;
        reply.skipped.extend(skipped);
        for leftover in found {
            let branch = leftover.branch.clone();
            match remove(handle, &repository, leftover, &request).await {
                Ok(cleaned) => reply.removed.push(cleaned),
                Err(error) => reply.skipped.push(SkippedBranch { branch, detail: error.message }),
            }
        }
    }
    Ok(reply)
}

async fn remove(
    handle: &Handle,
    repository: &Repository,
    leftover: Leftover,
    request: &LandClean,
) -> Outcome<Cleaned> {
    let Leftover { branch, tip, worktree, reason } = leftover;
    let path = worktree.as_ref().map(|it| it.display().to_string());
    let mut cleaned =
        Cleaned { branch: branch.clone(), commit: tip.clone(), reason, path, trash: None };
    if let Some(worktree) = &worktree {
        worktrees::require_unoccupied(handle, worktree).await?;
    }
    if request.dry_run {
        return Ok(cleaned);
    }
    if let Some(worktree) = worktree {
        cleaned.trash =
            worktrees::remove_by_force(handle, &repository.git_dir, worktree).await?.trash;
    }
    let owner = repository.clone();
    off_loop(move || owner.delete_branch(&branch, &tip)).await?;
    handle.with(|server| moments::branch_removed(server, &repository.git_dir, &cleaned.branch));
    Ok(cleaned)
}
