//! Small questions to git about a checkout and its commits.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use muster_ledger::Project;
use muster_os::file;
use muster_os::git::{self, Git, Location};
use muster_worktree::Checkout;

use crate::Result;

/// The file that git keeps during each operation, and the operation's name.
const OPERATIONS: [(&str, &str); 5] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

/// Differs after a commit or an edit in the worktree. Absent if the worktree is gone.
pub fn version(worktree: &Path) -> Option<String> {
    let files = Project::repository_at(worktree)?.snapshot().map(|it| it.tree).unwrap_or_default();
    Some(format!("{} {files}", git::run(worktree, &["rev-parse", "HEAD"]).unwrap_or_default()))
}

pub fn unfinished_operation(checkout: &Path) -> Option<&'static str> {
    let git_dir = Location::at(checkout)?.git_dir;
    OPERATIONS.iter().find(|(file, _)| git_dir.join(file).exists()).map(|(_, name)| *name)
}

/// A checkout's branch, even while a rebase has detached it.
pub fn name_of(checkout: &Checkout) -> Option<String> {
    checkout.branch.clone().or_else(|| {
        let git_dir = Location::at(&checkout.path)?.git_dir;
        let read = |folder| file::read_text(git_dir.join(folder).join("head-name")).ok();
        let name = read("rebase-merge").or_else(|| read("rebase-apply"))?;
        Some(name.trim_end().strip_prefix("refs/heads/")?.to_owned())
    })
}

pub fn commit(folder: &Path, revision: &str) -> Result<Option<String>> {
    let name = format!("{revision}^{{commit}}");
    let found =
        Git::new(folder, ["rev-parse", "-q", "--verify", "--end-of-options", &name]).answer()?;
    Ok(found.map(|it| String::from_utf8_lossy(&it).trim_end().to_owned()))
}

/// A commit that git no longer has is part of nothing.
pub fn is_ancestor(folder: &Path, older: &str, newer: &str) -> Result<bool> {
    Ok(commit(folder, older)?.is_some()
        && Git::new(folder, ["merge-base", "--is-ancestor", older, newer]).answer()?.is_some())
}

/// The paths that a git with `-z` lists.
pub fn paths(git: &mut Git) -> Result<Vec<PathBuf>> {
    Ok(git::items(&git.bytes()?).map(|path| OsStr::from_bytes(path).into()).collect())
}
