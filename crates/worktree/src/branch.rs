//! Which branch a new worktree is on, and where that starts.

use std::collections::BTreeSet;

use muster_os::git;
use muster_protocol::api::ApiError;

use crate::add::failed;
use crate::{Repository, Result};

/// What a main line is called when no remote says so.
const MAIN_LINES: [&str; 3] = ["main", "master", "trunk"];

/// The branch that a request means.
pub(crate) struct Branch {
    pub name: String,
    /// Set unless it exists here already.
    pub start: Option<String>,
    /// The remote's branch of the same name, such as `refs/remotes/origin/fix`.
    pub upstream: Option<String>,
}

impl Repository {
    /// The branch that work is merged into: the remote's default, by its local name if it has one.
    pub fn main_line(&self) -> Option<String> {
        let default = self.remotes().into_iter().find_map(|remote| {
            let head = self.git(&["symbolic-ref", &format!("refs/remotes/{remote}/HEAD")]).ok()?;
            let name = head.strip_prefix(&format!("refs/remotes/{remote}/"))?;
            let local = self.commit(&format!("refs/heads/{name}")).map(|_| name.to_owned());
            local.or_else(|| self.commit(&head).map(|_| format!("{remote}/{name}")))
        });
        default.or_else(|| {
            let mut names = MAIN_LINES.into_iter().chain(self.main.branch.as_deref());
            let found = names.find(|name| self.commit(&format!("refs/heads/{name}")).is_some());
            found.map(str::to_owned).or_else(|| self.main.head.clone())
        })
    }

    pub fn require_branch_name(&self, name: &str) -> Result<()> {
        let is_name = self.git(&["check-ref-format", "--branch", name]).is_ok_and(|it| it == name);
        is_name
            .then_some(())
            .ok_or_else(|| ApiError::invalid_request(format!("{name:?} is no name for a branch")))
    }

    /// A local branch, or else a remote's, or else a new one at `base`.
    pub(crate) fn branch(&self, name: &str, base: Option<&str>) -> Result<Branch> {
        self.require_branch_name(name)?;
        let local = |name: &str| {
            let branch = Branch { name: name.to_owned(), start: None, upstream: None };
            self.commit(&format!("refs/heads/{name}")).map(|_| branch)
        };
        let on = |remote: &str, name: &str| {
            let upstream = format!("refs/remotes/{remote}/{name}");
            let start = Some(self.commit(&upstream).filter(|_| name != "HEAD")?);
            Some(Branch { name: name.to_owned(), start, upstream: Some(upstream) })
        };
        let remotes = self.remotes();
        // A local branch called `origin/fix` would hide the remote's.
        let with_remote = |remote: &String| {
            let branch = on(remote, name.strip_prefix(remote)?.strip_prefix('/')?)?;
            local(&branch.name).or(Some(branch))
        };
        let found = local(name)
            .or_else(|| remotes.iter().find_map(|remote| on(remote, name)))
            .or_else(|| remotes.iter().find_map(with_remote));
        if let Some(branch) = found {
            return Ok(branch);
        }
        let base = base.unwrap_or("HEAD");
        let start = self.commit(base);
        let start =
            start.ok_or_else(|| failed(format!("{base:?} names no commit to start from")))?;
        Ok(Branch { name: name.to_owned(), start: Some(start), upstream: None })
    }

    /// Deletes a branch, unless it has left `tip` or is checked out.
    pub fn delete_branch(&self, name: &str, tip: &str) -> Result<()> {
        if self.commit(&format!("refs/heads/{name}")).as_deref() != Some(tip) {
            return Err(failed(format!("the branch {name} has moved, and stays")));
        }
        git::run(&self.main.path, &["branch", "--delete", "--force", "--", name])
            .map(drop)
            .map_err(failed)
    }

    /// The names of the local branches, and of the remotes' without their remote.
    pub fn branch_names(&self) -> Result<BTreeSet<String>> {
        let mut names = BTreeSet::new();
        for (format, place) in [
            ("--format=%(refname:lstrip=2)", "refs/heads"),
            ("--format=%(refname:lstrip=3)", "refs/remotes"),
        ] {
            names.extend(
                self.git(&["for-each-ref", format, place])
                    .map_err(failed)?
                    .lines()
                    .map(String::from),
            );
        }
        Ok(names)
    }

    /// The one that `checkout.defaultRemote` names comes first, and then `origin`.
    fn remotes(&self) -> Vec<String> {
        let preferred = self.git(&["config", "checkout.defaultRemote"]).unwrap_or_default();
        let listed = self.git(&["remote"]).unwrap_or_default();
        let mut remotes: Vec<_> = listed.lines().map(str::to_owned).collect();
        remotes.sort_by_key(|remote| (*remote != preferred, remote != "origin"));
        remotes
    }

    pub fn commit(&self, name: &str) -> Option<String> {
        self.git(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]).ok()
    }

    pub(crate) fn git(&self, args: &[&str]) -> git::Result<String> {
        git::run(&self.source, args)
    }
}
