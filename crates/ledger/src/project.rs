//! Where a project's files and its ledger are.

use std::{
    fs::{self, DirBuilder, File, Permissions},
    io::{self, ErrorKind},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
};

use muster_os::git::Location;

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
    /// Where the ledger's folder is read-only, this one takes what a snapshot writes.
    pub scratch: Option<PathBuf>,
}

impl Project {
    /// The project that `cwd` lies in. This starts no process and writes nothing.
    pub fn locate(cwd: &Path, state_dir: &Path) -> Result<Self> {
        let cwd = cwd.canonicalize().map_err(Error::at(cwd))?;
        if let Some(location) = Location::around(&cwd) {
            return Ok(Self::in_git(location));
        }
        let ledger_of = |root: &Path| {
            let name = crate::blobs::sha256(root.as_os_str().as_encoded_bytes());
            state_dir.join("ledgers").join(crate::text::short(&name))
        };
        let is_root = |dir: &&Path| dir.join(SETTINGS_NAME).is_file();
        let root = cwd.ancestors().find(is_root).unwrap_or(&cwd);
        let (root, ledger_dir) = (root.to_owned(), ledger_of(root));
        Ok(Self { root, ledger_dir, git_dir: None, worktree: ".".into(), scratch: None })
    }

    /// The checkout whose top is `root`.
    pub fn repository_at(root: &Path) -> Option<Self> {
        Location::at(root).map(Self::in_git)
    }

    fn in_git(location: Location) -> Self {
        let worktree = location.linked_name().map_or(".".into(), |it| it.display().to_string());
        let Location { root, git_dir, common_dir } = location;
        Self {
            root,
            ledger_dir: common_dir.join("muster"),
            git_dir: Some(git_dir),
            worktree,
            scratch: None,
        }
    }

    pub fn is_git(&self) -> bool {
        self.git_dir.is_some()
    }

    /// As it is in an agent's sandbox.
    pub fn is_read_only(&self) -> bool {
        self.ledger_dir.exists()
            && rustix::fs::access(&self.ledger_dir, rustix::fs::Access::WRITE_OK).is_err()
    }

    /// Whether anyone has set muster up here, or recorded anything.
    pub fn is_in_use(&self) -> bool {
        self.ledger_dir.exists() || self.root.join(SETTINGS_NAME).exists()
    }

    /// Whether this worktree, or the main one, has a `muster.toml`. No file's contents are copied
    /// from any other project.
    pub fn has_asked_for_muster(&self) -> bool {
        let has_settings = |root: &PathBuf| root.join(SETTINGS_NAME).exists();
        has_settings(&self.root) || self.main_checkout().as_ref().is_some_and(has_settings)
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
        if self.scratch.is_none() {
            make_private_dir(&dir).map_err(Error::at(&dir))?;
        }
        Ok(dir)
    }

    /// Creates the ledger's folder, or makes private one that an earlier release created.
    pub(crate) fn prepare_ledger_dir(&self) -> Result<()> {
        if !self.is_git() {
            muster_os::file::create_private_dir(&self.ledger_dir).map_err(Error::io)?;
        }
        make_private_dir(&self.ledger_dir).map_err(Error::at(&self.ledger_dir))
    }

    /// The names of the repository's worktrees, each with the folder that muster may have for it.
    pub(crate) fn worktree_dirs(&self) -> Vec<(String, PathBuf)> {
        let linked = self.is_git().then(|| self.ledger_dir.with_file_name("worktrees"));
        let linked = linked.and_then(|dir| dir.read_dir().ok()).into_iter().flatten().flatten();
        let linked =
            linked.map(|it| (it.file_name().display().to_string(), it.path().join("muster")));
        linked.chain([(".".into(), self.ledger_dir.clone())]).collect()
    }
}

/// Creates no parent, which would bring back a part of a repository that was deleted.
fn make_private_dir(dir: &Path) -> io::Result<()> {
    let is_open = || dir.metadata().map(|it| it.permissions().mode() & 0o077 != 0);
    match is_open() {
        Ok(false) => {}
        Ok(true) => {
            let _ = fs::set_permissions(dir, Permissions::from_mode(0o700));
            // Some file systems have no modes.
            if !is_open()? {
                make_contents_private(dir);
            }
        }
        Err(_) => match DirBuilder::new().mode(0o700).create(dir) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        },
    }
    Ok(())
}

/// Gives folders the mode 0700 and files 0600. Links are not followed.
pub(crate) fn make_contents_private(dir: &Path) {
    for entry in dir.read_dir().into_iter().flatten().flatten() {
        let Some(kind) = entry.file_type().ok().filter(|kind| !kind.is_symlink()) else { continue };
        let mode = if kind.is_dir() { 0o700 } else { 0o600 };
        let _ = fs::set_permissions(entry.path(), Permissions::from_mode(mode));
        if kind.is_dir() {
            make_contents_private(&entry.path());
        }
    }
}

/// A file to lock. Over NFS a shared lock needs it open for reading, an exclusive one for writing.
pub(crate) fn open_lock(path: &Path) -> Result<File> {
    let opened = File::options().read(true).append(true).create(true).mode(0o600).open(path);
    opened.map_err(Error::at(path))
}
