//! The work in a worktree that only a forced removal gives up.

use std::io;
use std::path::{Path, PathBuf};

use muster_os::git;

use crate::{Checkout, Repository};

/// How many files, and how many commits, a refusal names.
const MAX_LISTED: usize = 20;

impl Repository {
    /// A heading and a list for each kind of work, or nothing.
    pub(crate) fn unsaved_work(&self, checkout: &Checkout) -> io::Result<String> {
        let record = self.record_of(checkout)?;
        let in_submodules = self.submodules_with_work(&record).into_iter().map(|it| it.commits);
        let is_inside = |other: &&Checkout| {
            other.path != checkout.path
                && other.path.starts_with(&checkout.path)
                && other.path.exists()
        };
        let inside = self.linked.iter().filter(is_inside);
        let inside: String = inside.map(|other| format!("{}\n", other.path.display())).collect();
        Ok([
            listed("uncommitted", &uncommitted(checkout, &record)?),
            listed("not merged into another branch", &self.unmerged(checkout)?),
            listed("not pushed from a submodule", &in_submodules.collect::<String>()),
            listed("other worktrees inside it", &inside),
        ]
        .concat())
    }

    /// The commits that no other branch has. The branch's own copy on a remote doesn't count.
    pub(crate) fn unmerged(&self, checkout: &Checkout) -> io::Result<String> {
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

    /// A worktree has its own clone of each submodule, in its record. These are the clones with
    /// commits that neither a remote nor the main checkout's clone has.
    pub(crate) fn submodules_with_work(&self, record: &Path) -> Vec<Submodule> {
        let (mut found, mut waiting) = (Vec::new(), vec![PathBuf::from("modules")]);
        while let Some(place) = waiting.pop() {
            let folder = record.join(&place);
            if !folder.join("HEAD").is_file() {
                let entries = folder.read_dir().into_iter().flatten().flatten();
                let folders = entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()));
                waiting.extend(folders.map(|entry| place.join(entry.file_name())));
                continue;
            }
            waiting.push(place.join("modules"));
            let name = place.strip_prefix("modules").unwrap_or(&place).display();
            let commits = match own_commits(&folder, &self.git_dir.join(&place)) {
                Ok(commits) => commits.iter().map(|commit| format!("{name}: {commit}\n")).collect(),
                Err(error) => format!("{name}: {error}\n"),
            };
            if !commits.is_empty() {
                found.push(Submodule { place, commits });
            }
        }
        found
    }
}

pub(crate) struct Submodule {
    /// Its git directory, relative to the worktree's record.
    pub place: PathBuf,
    commits: String,
}

/// The first few commits that only the submodule's clone at `git_dir` has.
fn own_commits(git_dir: &Path, twin: &Path) -> io::Result<Vec<String>> {
    // The work tree that its settings name may be gone.
    let git = |folder, args: &[&str]| {
        git::run(folder, &[&["--git-dir=.", "--work-tree=."], args].concat())
    };
    let limit = format!("--max-count={}", MAX_LISTED + 1);
    let log = ["log", "--no-show-signature", "--format=%h %s", &limit];
    // A clone comes with the remote's tags, some of which are on none of its branches.
    let commits = git(
        git_dir,
        &[&log[..], &["--exclude=refs/tags/*", "--all", "--not", "--remotes"]].concat(),
    )?;
    let is_in_twin = |commit: &&str| {
        commit.split(' ').next().is_some_and(|id| git(twin, &["cat-file", "-e", id]).is_ok())
    };
    Ok(commits.lines().filter(|commit| !is_in_twin(commit)).map(str::to_owned).collect())
}

fn uncommitted(checkout: &Checkout, record: &Path) -> git::Result<String> {
    if !checkout.path.exists() {
        return Ok(String::new());
    }
    // Named outright, since the worktree's `.git` file may be missing.
    let git_dir = format!("--git-dir={}", record.display());
    let git = ["-c", "core.quotePath=false", &git_dir, "--work-tree=."];
    let status = ["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"];
    git::run(&checkout.path, &[&git[..], &status].concat())
}

pub(crate) fn listed(heading: &str, items: &str) -> String {
    let lines: String = items.lines().take(MAX_LISTED).map(|line| format!("\n  {line}")).collect();
    match items.lines().count() {
        0 => String::new(),
        1..=MAX_LISTED => format!("\n{heading}:{lines}"),
        count => format!("\n{heading}:{lines}\n  and {} more", count - MAX_LISTED),
    }
}
