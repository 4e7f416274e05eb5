//! Where a checkout and its git folders are.
//!
//! The server needs this on its event loop, and while git hangs or fails, so the folders are found
//! by following the links that gitrepository-layout(5) describes. Whatever depends on a
//! repository's settings or its format for references is asked of git.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The limit of git's files that hold one path.
const MAX_LINK_BYTES: u64 = 64 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The folder that holds `.git`.
    pub root: PathBuf,
    /// This checkout's own git folder.
    pub git_dir: PathBuf,
    /// The git folder that all checkouts of the repository share.
    pub common_dir: PathBuf,
}

impl Location {
    /// The checkout that `directory` lies in. This starts no process.
    pub fn around(directory: &Path) -> Option<Self> {
        directory.canonicalize().ok()?.ancestors().find_map(Self::at)
    }

    /// The checkout whose top is `root`.
    pub fn at(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        let git_dir = follow(&dot_git, "gitdir:").unwrap_or(dot_git).canonicalize().ok();
        let git_dir = git_dir.filter(|dir| dir.join("HEAD").exists())?;
        let common = follow(&git_dir.join("commondir"), "");
        let common_dir = common.map_or(Ok(git_dir.clone()), |dir| dir.canonicalize()).ok()?;
        Some(Self { root: root.to_owned(), git_dir, common_dir })
    }

    /// git's name for a linked worktree, which survives a move.
    pub fn linked_name(&self) -> Option<&OsStr> {
        self.git_dir.file_name().filter(|_| self.git_dir != self.common_dir)
    }

    /// The main checkout, if this is a linked worktree of a repository that has one.
    pub fn main_checkout(&self) -> Option<PathBuf> {
        let common = self.linked_name().map(|_| &self.common_dir)?;
        let beside = common.parent().filter(|_| common.ends_with(".git")).map(Path::to_owned);
        // The usual case needs no process: a bare repository has no index.
        if beside.is_some() && common.join("index").exists() {
            return beside;
        }
        let git = |args: &[&str]| super::run(common, &[&["--git-dir=."], args].concat()).ok();
        match git(&["config", "core.worktree"]) {
            // A submodule's git folder lies elsewhere, and names its checkout.
            Some(named) => common.join(named).canonicalize().ok(),
            None => beside
                .filter(|_| git(&["config", "--bool", "core.bare"]).as_deref() != Some("true")),
        }
    }

    /// The linked worktrees that git has a record of, even those whose folder is gone. git's own
    /// list does not say which record is whose. A `root` may hold links and `..`.
    pub fn all_linked(common_dir: &Path) -> impl Iterator<Item = Self> {
        let records = common_dir.join("worktrees").read_dir().into_iter().flatten().flatten();
        records.filter_map(|record| {
            let root = follow(&record.path().join("gitdir"), "")?.parent()?.to_owned();
            Some(Self { root, git_dir: record.path(), common_dir: common_dir.to_owned() })
        })
    }
}

/// The path that a file names after `prefix`, which may be relative to the file's folder.
fn follow(file: &Path, prefix: &str) -> Option<PathBuf> {
    let link = crate::file::read(file, MAX_LINK_BYTES).ok()?;
    Some(file.parent()?.join(OsStr::from_bytes(link.strip_prefix(prefix.as_bytes())?.trim_ascii())))
}
