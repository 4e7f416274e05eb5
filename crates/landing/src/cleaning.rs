//! Which worktrees and branches are of no more use.

use std::collections::BTreeSet;
use std::path::PathBuf;

use muster_ledger::Project;
use muster_protocol::api::{CleanReason, SkippedBranch};
use muster_worktree::Repository;

use crate::main_line::MainLine;
use crate::uncommitted::Uncommitted;
use crate::{Result, branch, history};

pub struct Leftover {
    pub branch: String,
    /// The branch is deleted only while it is at this commit.
    pub tip: String,
    pub worktree: Option<PathBuf>,
    pub reason: CleanReason,
}

/// Those that have landed or been discarded, and those that have gone on since they landed.
/// `merged` are the branches whose pull requests were merged.
pub fn leftovers(
    repository: &Repository,
    merged: &[String],
) -> Result<(Vec<Leftover>, Vec<SkippedBranch>)> {
    let (main_line, folder) = (MainLine::of(repository)?, &repository.main.path);
    let mut names = BTreeSet::from_iter(history::read(repository)?.into_iter().map(|it| it.branch));
    let existing = muster_os::git::run(
        folder,
        &["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"],
    )?;
    let existing = BTreeSet::from_iter(existing.lines());
    names
        .extend(repository.linked.iter().filter_map(branch::name_of).chain(merged.iter().cloned()));
    let (mut found, mut skipped) = (Vec::new(), Vec::new());
    for name in
        names.into_iter().filter(|it| *it != main_line.name && existing.contains(it.as_str()))
    {
        let Some(tip) = branch::commit(folder, &format!("refs/heads/{name}"))? else { continue };
        let checkout =
            repository.checkouts().find(|it| branch::name_of(it).as_ref() == Some(&name));
        let project = checkout.and_then(|it| Project::repository_at(&it.path));
        let landed = history::newest(repository, &main_line, |it| it.branch == name)?;
        let is_pushed = || {
            let copies = ["for-each-ref", "--contains", &tip, "refs/remotes"];
            muster_os::git::run(folder, &copies).is_ok_and(|it| !it.is_empty())
        };
        let is_discarded = project.as_ref().is_some_and(Project::is_discarded);
        let obstacle = match &project {
            _ if is_discarded => None,
            _ if landed.is_none() && !merged.contains(&name) => continue,
            // A worktree with no commits of its own may be another's that has the same name.
            None if landed.as_ref().is_some_and(|it| it.tip != tip) => continue,
            _ if landed.map_or_else(|| !is_pushed(), |it| it.tip != tip) => {
                Some("it has moved on since it landed")
            }
            Some(project) if !project.is_linked() => Some("the main checkout is on it"),
            Some(project) if !Uncommitted::of(project)?.is_empty() => {
                Some("it was edited after it landed")
            }
            _ => None,
        };
        let reason = if is_discarded { CleanReason::Discarded } else { CleanReason::Landed };
        match obstacle {
            Some(detail) => skipped.push(SkippedBranch { branch: name, detail: detail.into() }),
            None => found.push(Leftover {
                worktree: checkout.map(|it| it.path.clone()),
                branch: name,
                tip,
                reason,
            }),
        }
    }
    Ok((found, skipped))
}
