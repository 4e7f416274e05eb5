//! Where a project's files and its ledger are.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use crate::{Error, Result, settings::SETTINGS_NAME};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    /// The top of the worktree; outside git, the folder with `muster.toml`.
    pub root: PathBuf,
    /// Shared by all worktrees of a repository.
    pub ledger_dir: PathBuf,
    /// This worktree's own git folder.
    pub git_dir: Option<PathBuf>,
    /// git's name for a linked worktree, and `.` for the main one. It survives a move.
    pub worktree: String,
}

impl Project {
    /// The project that `cwd` lies in. This starts no process and writes nothing.
    pub fn locate(cwd: &Path, state_dir: &Path) -> Result<Self> {
        let cwd = cwd.canonicalize().map_err(Error::at(cwd))?;
        if let Some(project) = cwd.ancestors().find_map(Self::repository_at) {
            return Ok(project);
        }
        let ledger_of = |root: &Path| {
            let name = crate::blobs::sha256(root.as_os_str().as_encoded_bytes());
            state_dir.join("ledgers").join(crate::text::short(&name))
        };
        let is_root = |dir: &&Path| dir.join(SETTINGS_NAME).is_file();
        let root = cwd.ancestors().find(is_root).unwrap_or(&cwd);
        let (root, ledger_dir) = (root.to_owned(), ledger_of(root));
        Ok(Self { root, ledger_dir, git_dir: None, worktree: ".".into() })
    }

    /// The repository whose top is `root`, laid out as gitrepository-layout(5) describes.
    pub(crate) fn repository_at(root: &Path) -> Option<Self> {
        let mut git_dir = root.join(".git");
        if let Ok(link) = fs::read_to_string(&git_dir) {
            git_dir = root.join(link.strip_prefix("gitdir:")?.trim());
        }
        let git_dir = git_dir.canonicalize().ok().filter(|dir| dir.join("HEAD").exists())?;
        let (common, worktree) = match fs::read_to_string(git_dir.join("commondir")) {
            Ok(common) => (
                git_dir.join(common.trim()).canonicalize().ok()?,
                git_dir.file_name()?.to_string_lossy().into_owned(),
            ),
            Err(_) => (git_dir.clone(), ".".into()),
        };
        let ledger_dir = common.join("muster");
        Some(Self { root: root.to_owned(), ledger_dir, git_dir: Some(git_dir), worktree })
    }

    pub fn is_git(&self) -> bool {
        self.git_dir.is_some()
    }

    /// Whether anyone has set muster up here, or recorded anything.
    pub fn is_in_use(&self) -> bool {
        self.ledger_dir.exists() || self.root.join(SETTINGS_NAME).exists()
    }

    pub fn exists(&self) -> bool {
        self.root.is_dir() && self.git_dir.iter().all(|dir| dir.join("HEAD").exists())
    }

    /// The folder for this worktree's cache and lock, which git removes along with the worktree.
    pub fn worktree_dir(&self) -> Result<PathBuf> {
        let Some(git_dir) = &self.git_dir else {
            let root = self.root.display();
            let message = format!("verifying needs git, and {root} is not in a git repository");
            return Err(Error::new("needs_git", message).remedy("git init"));
        };
        let dir = git_dir.join("muster");
        match fs::create_dir(&dir) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(Error::at(&dir)(error)),
            _ => Ok(dir),
        }
    }
}
