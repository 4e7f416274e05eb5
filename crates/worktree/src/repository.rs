//! A repository and its checkouts, as git lists them.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use muster_os::folder::real;
use muster_os::{file, git};
use muster_protocol::api::{ApiError, WorktreeInfo};

use crate::Result;

#[derive(Clone, Debug, PartialEq)]
pub struct Repository {
    /// The git directory that all checkouts share.
    pub git_dir: PathBuf,
    pub main: Checkout,
    pub linked: Vec<Checkout>,
    /// The checkout that the repository was found from.
    pub source: PathBuf,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checkout {
    pub path: PathBuf,
    pub branch: Option<String>,
    pub head: Option<String>,
    pub is_bare: bool,
    pub is_prunable: bool,
    pub is_linked: bool,
}

impl Repository {
    /// The repository that `directory` lies in.
    pub fn find(directory: &Path) -> Result<Self> {
        let outside = |error| {
            let message = format!("{} is in no git repository: {error}", directory.display());
            ApiError::new("not_git_worktree", message)
        };
        let locate =
            |what| directory.join(git::run(directory, &["rev-parse", what])?).canonicalize();
        let git_dir = locate("--git-common-dir").map_err(outside)?;
        let listing = git::run(directory, &["worktree", "list", "--porcelain"])
            .map_err(|error| ApiError::new("worktree_list_failed", error))?;
        let mut checkouts = listing.split("\n\n").filter_map(Checkout::parse);
        let mut main = checkouts.next().ok_or_else(|| outside(io::ErrorKind::NotFound.into()))?;
        let linked: Vec<_> = checkouts.map(|it| Checkout { is_linked: true, ..it }).collect();
        let source = locate("--show-toplevel").unwrap_or_else(|_| main.path.clone());
        // For a submodule, git lists the git directory in place of the main checkout.
        if linked.iter().all(|checkout| checkout.path != source) {
            main.path.clone_from(&source);
        }
        Ok(Self { git_dir, main, linked, source })
    }

    pub fn name(&self) -> String {
        // A bare repository often hides in the folder of its worktrees, as `.bare`.
        let is_hidden =
            |name: &&OsStr| self.main.is_bare && name.as_encoded_bytes().starts_with(b".");
        let name = self
            .main
            .path
            .iter()
            .rfind(|name| !is_hidden(name))
            .unwrap_or_default()
            .to_string_lossy();
        name.strip_suffix(".git").filter(|stem| !stem.is_empty()).unwrap_or(&name).to_owned()
    }

    pub fn checkouts(&self) -> impl Iterator<Item = &Checkout> {
        [&self.main].into_iter().chain(&self.linked)
    }

    pub fn at(&self, path: &Path) -> Result<&Checkout> {
        let path = real(path);
        let found = self.checkouts().find(|checkout| checkout.path == path);
        found.ok_or_else(|| self.missing(format_args!("at {}", path.display())))
    }

    pub fn on(&self, branch: &str) -> Result<&Checkout> {
        let mut found = self.checkouts().filter(|it| it.branch.as_deref() == Some(branch));
        match (found.next(), found.next()) {
            (Some(checkout), None) => Ok(checkout),
            (None, _) => Err(self.missing(format_args!("on the branch {branch:?}"))),
            _ => Err(api_error!(
                "ambiguous_worktree_branch",
                "several worktrees are on {branch:?}; give a path"
            )),
        }
    }

    fn missing(&self, place: std::fmt::Arguments) -> ApiError {
        api_error!("worktree_not_found", "{} has no worktree {place}", self.name())
    }

    /// Where muster keeps its own files about this repository.
    pub(crate) fn own_dir(&self) -> PathBuf {
        self.git_dir.join("muster")
    }

    /// Makes additions and removals take turns; git's own locks would fail the later one.
    pub fn lock(&self) -> io::Result<file::Lock> {
        file::create_private_dir(self.own_dir())?;
        file::Lock::acquire(self.lock_file())
    }

    pub(crate) fn lock_file(&self) -> PathBuf {
        self.own_dir().join("worktrees.lock")
    }
}

impl Checkout {
    fn parse(record: &str) -> Option<Self> {
        let field = |name: &str| record.lines().find_map(|line| line.strip_prefix(name));
        let path = PathBuf::from(field("worktree ")?);
        Some(Self {
            path: real(&path),
            branch: field("branch refs/heads/").map(str::to_owned),
            // All zeros stands for a branch without commits.
            head: field("HEAD ").filter(|id| id.contains(|c| c != '0')).map(str::to_owned),
            is_bare: field("bare").is_some(),
            is_prunable: field("prunable").is_some(),
            is_linked: false,
        })
    }

    /// A linked worktree goes by its branch, and any other checkout by its directory.
    pub fn label(&self) -> String {
        let folder = || self.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        self.branch.clone().filter(|_| self.is_linked).unwrap_or_else(folder)
    }

    /// Its record, less what only a session knows.
    pub fn info(&self) -> WorktreeInfo {
        WorktreeInfo {
            path: self.path.display().to_string(),
            branch: self.branch.clone(),
            label: self.label(),
            is_bare: self.is_bare,
            is_detached: self.branch.is_none() && !self.is_bare,
            is_prunable: self.is_prunable,
            is_linked_worktree: self.is_linked,
            ..WorktreeInfo::default()
        }
    }
}
