//! A run's git worktrees. Each has a branch, and is removed only if nothing in it has changed.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::Context as _;
use muster_os::file::write_atomically;
use muster_workflow::harness::check_name;

use crate::workflow::library::Library;
use crate::workflow::store::Run;

pub struct Worktrees {
    repository: PathBuf,
    /// Where in the repository the run began.
    subfolder: PathBuf,
    run: Run,
    /// git's worktree commands trip over each other's half-made entries.
    turn: Mutex<()>,
}

pub struct Worktree {
    pub path: PathBuf,
    pub cwd: PathBuf,
    pub branch: String,
}

impl Worktree {
    /// Holds the commit that the worktree began at.
    fn base_file(&self) -> PathBuf {
        self.path.with_extension("base")
    }

    /// In doubt, it has.
    pub fn has_changed(&self) -> bool {
        let base = fs::read_to_string(self.base_file()).ok();
        let status = git(&self.path, &["status", "--porcelain", "--untracked-files=normal"]);
        let is_at_base = |name: &str| git(&self.path, &["rev-parse", name]).ok() == base;
        !(status.is_ok_and(|lines| lines.is_empty())
            && is_at_base("HEAD")
            && is_at_base(&self.branch))
    }
}

impl Worktrees {
    pub fn new(library: &Library, run: &Run) -> Self {
        let repository = library.project.root.clone();
        let subfolder = library.cwd.strip_prefix(&repository).unwrap_or(Path::new("")).to_owned();
        Self { repository, subfolder, run: run.clone(), turn: Mutex::new(()) }
    }

    /// The worktree of this name, made from `HEAD` if the run has none yet.
    pub fn open(&self, name: &str) -> anyhow::Result<Worktree> {
        check_name(name).map_err(|error| anyhow::anyhow!("the worktree's name {error}"))?;
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let worktree = self.named(name);
        if !worktree.path.exists() {
            let head = git(&self.repository, &["rev-parse", "--verify", "HEAD"]);
            let head = head.context("a worktree needs a git repository with a commit")?;
            let (path, branch) = (worktree.path.to_string_lossy(), &worktree.branch);
            // If only its folder was deleted, the branch may still hold work.
            if git(&self.repository, &["rev-parse", "--verify", branch]).is_err() {
                write_atomically(worktree.base_file(), &head)?;
                git(&self.repository, &["branch", branch, &head])?;
            }
            git(&self.repository, &["worktree", "add", "--force", &path, branch])?;
        }
        Ok(self.named(name))
    }

    /// Tells whether it is gone.
    pub fn remove_if_unchanged(&self, worktree: &Worktree) -> bool {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let path = worktree.path.to_string_lossy();
        let is_gone = !worktree.has_changed()
            && git(&self.repository, &["worktree", "remove", &path]).is_ok();
        if is_gone {
            let _ = git(&self.repository, &["branch", "-D", &worktree.branch]);
        }
        is_gone
    }

    /// Removes the unchanged worktrees, and says where the others are.
    pub fn tidy(&self) -> Vec<String> {
        let all = self.existing().into_iter();
        all.filter_map(|path| Some(self.named(path.file_name()?.to_str()?)))
            .filter(|worktree| !self.remove_if_unchanged(worktree))
            .map(|kept| format!("changes are kept in {}, on {}", kept.path.display(), kept.branch))
            .collect()
    }

    pub fn existing(&self) -> Vec<PathBuf> {
        let entries = self.folder().read_dir().into_iter().flatten().flatten();
        let mut paths =
            Vec::from_iter(entries.map(|entry| entry.path()).filter(|path| path.is_dir()));
        paths.sort();
        paths
    }

    fn folder(&self) -> PathBuf {
        self.run.folder.join("worktrees")
    }

    fn named(&self, name: &str) -> Worktree {
        let path = self.folder().join(name);
        let inside = path.join(&self.subfolder).components().collect::<PathBuf>();
        let cwd = if inside.is_dir() { inside } else { path.clone() };
        Worktree { path, cwd, branch: format!("muster/{}-{name}", self.run.id) }
    }
}

fn git(folder: &Path, arguments: &[&str]) -> std::io::Result<String> {
    muster_os::git::run(folder, arguments).map(|output| output.trim().to_owned())
}
