//! A run's git worktrees. Each has a branch, and is removed only if nothing in it has changed.

use std::path::{Path, PathBuf};

use anyhow::Context as _;
use muster_os::file::{read_text, write_atomically};
use muster_workflow::harness::check_name;
use muster_worktree::{MAX_TRASH_DAYS, Removal, Repository, Trash};

use crate::workflow::library::Library;
use crate::workflow::store::Run;

pub struct Worktrees {
    repository: PathBuf,
    /// Where in the repository the run began.
    subfolder: PathBuf,
    run: Run,
    trash: Trash,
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
        let base = read_text(self.base_file()).ok();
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
        Self {
            repository,
            subfolder,
            run: run.clone(),
            trash: Trash::new(&library.paths.state_dir),
        }
    }

    /// The worktree of this name, made from `HEAD` if the run has none yet.
    pub fn open(&self, name: &str) -> anyhow::Result<Worktree> {
        check_name(name).map_err(|error| anyhow::anyhow!("the worktree's name {error}"))?;
        let worktree = self.named(name);
        let head = git(&self.repository, &["rev-parse", "--verify", "HEAD"]);
        let head = head.context("a worktree needs a git repository with a commit")?;
        // If only its folder was deleted, the branch may still hold work.
        if git(&self.repository, &["rev-parse", "--verify", &worktree.branch]).is_err() {
            write_atomically(worktree.base_file(), &head)?;
        }
        self.find()?.ensure(&worktree.path, &worktree.branch, &head, &self.trash)?;
        Ok(self.named(name))
    }

    fn find(&self) -> anyhow::Result<Repository> {
        Ok(Repository::find(&self.repository)?)
    }

    /// `None` if it stays. Otherwise what the user should hear of its removal.
    pub fn remove_if_unchanged(&self, worktree: &Worktree) -> Option<Vec<String>> {
        let repository = self.find().ok().filter(|_| !worktree.has_changed())?;
        let removed = repository.remove(repository.at(&worktree.path).ok()?, &[], &self.trash);
        let Removal { trash, warnings } = removed.ok()?;
        let _ = git(&self.repository, &["branch", "-D", &worktree.branch]);
        let kept = trash.map(|trash| {
            let (branch, trash) = (&worktree.branch, trash.display());
            format!("the ignored files of {branch} are kept for {MAX_TRASH_DAYS} days in {trash}")
        });
        Some(kept.into_iter().chain(warnings).collect())
    }

    /// Removes the unchanged worktrees, and says where the others are.
    pub fn tidy(&self) -> Vec<String> {
        let kept = |it: &Worktree| {
            vec![format!("changes are kept in {}, on {}", it.path.display(), it.branch)]
        };
        let all = self.existing().into_iter();
        all.filter_map(|path| Some(self.named(path.file_name()?.to_str()?)))
            .flat_map(|it| self.remove_if_unchanged(&it).unwrap_or_else(|| kept(&it)))
            .collect()
    }

    pub fn existing(&self) -> Vec<PathBuf> {
        let entries = self.folder().read_dir().into_iter().flatten().flatten();
        // A hidden one is being deleted.
        let is_hidden = |path: &Path| {
            path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."))
        };
        let mut paths = Vec::from_iter(
            entries
                .map(|entry| entry.path())
                .filter(|path| path.join(".git").exists() && !is_hidden(path)),
        );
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

fn git(folder: &Path, arguments: &[&str]) -> muster_os::git::Result<String> {
    muster_os::git::run(folder, arguments).map(|output| output.trim().to_owned())
}
