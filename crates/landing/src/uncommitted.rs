//! The work in a worktree that no commit holds yet, and committing it.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use muster_ledger::{Project, text};
use muster_os::git::{self, Git};
use muster_protocol::api::LandingReason;

use crate::branch::{self, paths};
use crate::site::Site;
use crate::{Error, Result};

const MAX_SUBJECT_CHARS: usize = 72;

pub struct Uncommitted {
    /// Files that git tracks or has staged, deleted ones too.
    pub changed: Vec<PathBuf>,
    pub new: Vec<PathBuf>,
    is_merging: bool,
}

impl Uncommitted {
    pub fn of(project: &Project) -> Result<Self> {
        let diff =
            ["diff", "HEAD", "--name-only", "-z", "--no-renames", "--ignore-submodules=dirty"];
        let changed = paths(&mut Git::new(&project.root, diff))?;
        let mut list =
            Git::new(&project.root, ["ls-files", "-z", "--others", "--exclude-standard"]);
        // The lines that `muster init` added there may not be committed yet.
        let rules = project.main_checkout().map(|main| main.join(".gitignore"));
        if let Some(rules) = rules.filter(|it| it.is_file()) {
            list.arg("--exclude-from").arg(rules);
        }
        let new = project.without_leftovers(paths(&mut list)?)?;
        let is_merging = branch::unfinished_operation(&project.root) == Some("merge");
        Ok(Self { changed, new, is_merging })
    }

    pub fn is_empty(&self) -> bool {
        self.changed.is_empty() && self.new.is_empty() && !self.is_merging
    }

    /// Commits it as the user would. If git refuses, what was staged is staged again.
    pub fn commit(&self, site: &Site, worktree: &Path, title: &str) -> Result<()> {
        site.require_identity(worktree)?;
        let staged = git::run(worktree, &["write-tree"])?;
        self.stage_and_commit(site, worktree, title).inspect_err(|_| {
            let _ = git::run(worktree, &["read-tree", "--reset", &staged]);
        })
    }

    fn stage_and_commit(&self, site: &Site, worktree: &Path, title: &str) -> Result<()> {
        site.git_as_user(worktree, ["add", "--update"]).bytes()?;
        if !self.new.is_empty() {
            let names = Vec::from_iter(self.new.iter().map(|it| it.as_os_str().as_bytes()));
            let add =
                ["--literal-pathspecs", "add", "--pathspec-from-file=-", "--pathspec-file-nul"];
            site.git_as_user(worktree, add).input(names.join(&0)).bytes()?;
        }
        let mut commit = site.git_as_user(worktree, ["commit", "--quiet"]);
        if self.is_merging {
            commit.args(["--no-edit", "--cleanup=strip"]);
        } else {
            commit.args(["--cleanup=whitespace", "--file=-"]).input(message(title));
        }
        let git::Output { code, stdout, stderr } = commit.output()?;
        match code {
            0 => Ok(()),
            // git's own errors exit with 128.
            1 => {
                Err(Error::new(LandingReason::Failed, "a commit hook refuses its uncommitted work")
                    .with_log(&(String::from_utf8_lossy(&stdout).into_owned() + &stderr)))
            }
            _ => Err(git::Error::Failed { name: "commit".into(), code, stderr }.into()),
        }
    }
}

/// A title that is too long for the subject is also the body.
fn message(title: &str) -> String {
    let subject = text::one_line(title, MAX_SUBJECT_CHARS);
    let is_whole = subject == text::one_line(title, usize::MAX);
    if is_whole { subject + "\n" } else { format!("{subject}\n\n{}\n", text::printable(title)) }
}
