//! Deleting the journals and transcripts of runs that are over, by age and by size.

use std::fs;
use std::time::SystemTime;

use muster_ledger::{Forget, MAX_KEPT_AGE, size_on_disk};
use muster_workflow::Status;

use super::library::Library;
use super::store::{RunFolder, runs_folder};

/// The oldest runs go until those of all projects fit in this.
const MAX_RUNS_BYTES: u64 = 256 << 20;

/// Ages count from when this file was made, so that an upgrade takes nothing away by itself.
const MARK_NAME: &str = "pruned-since";

pub fn prune(library: &Library) {
    let mark = runs_folder(library).join(MARK_NAME);
    let Ok(since) = mark.metadata().and_then(|mark| mark.modified()) else {
        // Until the first run there is no folder, and nothing to do.
        let _ = muster_os::file::append_private(mark);
        return;
    };
    let mut runs: Vec<_> = RunFolder::all(library).filter(is_spare).collect();
    runs.sort_by_cached_key(|run| std::cmp::Reverse(run.last_written()));
    let mut bytes = 0;
    for (newer, run) in runs.iter().enumerate() {
        let written = run.last_written().unwrap_or_else(SystemTime::now).max(since);
        bytes += size_on_disk(&run.folder);
        if written.elapsed().is_ok_and(|age| age > MAX_KEPT_AGE)
            || newer > 0 && bytes > MAX_RUNS_BYTES
        {
            remove(run);
        }
    }
}

/// Deletes this project's runs that are over, and returns the bytes that they took. One that could
/// be resumed goes only with [`Forget::All`].
pub fn forget(library: &Library, what: Forget) -> u64 {
    let is_done = |run: &RunFolder| {
        run.progress().is_ok_and(|it| matches!(it.status, Status::Completed | Status::DryRun))
    };
    let runs = RunFolder::of_project(library).into_iter().filter(is_spare);
    runs.filter(|run| what == Forget::All || is_done(run)).map(|run| remove(&run)).sum()
}

/// A worktree that a run has left behind holds work.
fn is_spare(run: &RunFolder) -> bool {
    let worktrees = run.folder.join("worktrees").read_dir();
    !run.is_running() && !worktrees.is_ok_and(|mut left| left.next().is_some())
}

/// Returns the bytes that were freed.
fn remove(run: &RunFolder) -> u64 {
    let bytes = size_on_disk(&run.folder);
    // The lock keeps a resume from starting meanwhile.
    run.claim().ok().and_then(|_lock| fs::remove_dir_all(&run.folder).ok()).map_or(0, |()| bytes)
}
