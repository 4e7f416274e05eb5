//! Removing a worktree, and the work that would be lost by it.

use std::io;

use muster_os::git;
use muster_protocol::api::ApiError;

use crate::{Checkout, Repository, Result};

/// How many files, and how many commits, a refusal names.
const MAX_LISTED: usize = 20;

impl Repository {
    /// Deletes a linked worktree that holds no uncommitted and no unmerged work.
    pub fn remove(&self, checkout: &Checkout) -> Result<()> {
        let _turn = self.lock().map_err(failed)?;
        let work = [
            listed("uncommitted", &uncommitted(checkout).map_err(failed)?),
            listed("not merged into another branch", &self.unmerged(checkout).map_err(failed)?),
        ]
        .concat();
        if work.is_empty() {
            return self.delete(checkout, &[]);
        }
        let path = checkout.path.display();
        let message = format!("{path} holds work; --force removes it all the same{work}");
        Err(ApiError::new("dirty_worktree_requires_force", message))
    }

    /// Deletes a linked worktree whatever it holds. Its branch stays.
    pub fn remove_by_force(&self, checkout: &Checkout) -> Result<()> {
        let _turn = self.lock().map_err(failed)?;
        self.delete(checkout, &["--force"])
    }

    fn delete(&self, checkout: &Checkout, options: &[&str]) -> Result<()> {
        let path = checkout.path.to_string_lossy();
        let args = [&["worktree", "remove"], options, &["--", &path]].concat();
        git::run(&self.git_dir, &args).map(drop).map_err(failed)
    }

    /// The commits that no other branch has. The branch's own copy on a remote doesn't count.
    fn unmerged(&self, checkout: &Checkout) -> io::Result<String> {
        let Some(head) = &checkout.head else { return Ok(String::new()) };
        let branch = checkout.branch.as_deref().unwrap_or("HEAD");
        let (local, remote) = (format!("--exclude={branch}"), format!("--exclude=*/{branch}"));
        let mut args = vec!["log", "--no-show-signature", "--format=%h %s", head, "--not"];
        args.extend([&local, "--branches", &remote, "--remotes"]);
        args.extend(self.main.head.as_deref());
        let commits = git::run(&self.git_dir, &args)?;
        let mut trunks = self.main.head.as_deref().into_iter().chain(["refs/remotes/origin/HEAD"]);
        if !commits.is_empty() && trunks.any(|trunk| self.is_squashed(head, trunk).unwrap_or(false))
        {
            return Ok(String::new());
        }
        Ok(commits)
    }

    /// Whether `head` makes changes, and `trunk` has them all by a squash or a rebase.
    fn is_squashed(&self, head: &str, trunk: &str) -> io::Result<bool> {
        let git = |args: &[&str]| git::run(&self.git_dir, args);
        Ok(!git(&["diff", "--name-only", &format!("{trunk}...{head}")])?.is_empty()
            && git(&["merge-tree", "--write-tree", trunk, head])?
                == git(&["rev-parse", &format!("{trunk}^{{tree}}")])?)
    }
}

fn uncommitted(checkout: &Checkout) -> io::Result<String> {
    if !checkout.path.exists() {
        return Ok(String::new());
    }
    let status = ["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"];
    git::run(&checkout.path, &[&["-c", "core.quotePath=false"][..], &status].concat())
}

fn listed(heading: &str, items: &str) -> String {
    let lines: String = items.lines().take(MAX_LISTED).map(|line| format!("\n  {line}")).collect();
    match items.lines().count() {
        0 => String::new(),
        1..=MAX_LISTED => format!("\n{heading}:{lines}"),
        count => format!("\n{heading}:{lines}\n  and {} more", count - MAX_LISTED),
    }
}

fn failed(error: io::Error) -> ApiError {
    ApiError::new("worktree_remove_failed", error)
}
