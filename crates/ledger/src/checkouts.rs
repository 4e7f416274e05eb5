//! The checkouts of one repository, and which of them a path belongs to.

use std::path::{Path, PathBuf};

use muster_os::folder::real;
use muster_os::git::Location;

use crate::Project;

impl Project {
    /// The git folder that all worktrees share.
    pub fn common_dir(&self) -> Option<&Path> {
        self.ledger_dir.parent().filter(|_| self.is_git())
    }

    pub fn is_linked(&self) -> bool {
        self.worktree != "."
    }

    /// The main checkout, if this is a linked worktree of a repository that has one.
    pub fn main_checkout(&self) -> Option<PathBuf> {
        Location::at(&self.root)?.main_checkout()
    }
}

/// The folder whose code is to run, and every other that holds a version of that code.
pub(crate) struct Checkouts {
    pub own: PathBuf,
    pub others: Vec<PathBuf>,
}

impl Checkouts {
    /// `folder` is the project's root, or a scratch copy of it.
    pub fn seen_from(folder: &Path, project: &Project) -> Self {
        let own = real(folder);
        let linked = project.common_dir().into_iter().flat_map(Location::all_linked);
        let linked = linked.filter_map(|it| it.root.canonicalize().ok());
        let mut others: Vec<_> =
            linked.chain(project.main_checkout()).chain([project.root.clone()]).collect();
        // A repository of dotfiles would claim every toolchain in the home.
        let home = muster_os::env::home().map(|home| real(&home)).unwrap_or_default();
        others.retain(|other| *other != own && !home.starts_with(other));
        others.sort();
        others.dedup();
        Self { own, others }
    }

    /// The other checkout that `path` leads into. Worktrees may lie inside one another.
    pub fn other_with(&self, path: &Path) -> Option<&Path> {
        let path = real(path);
        let holders = self.others.iter().chain([&self.own]).filter(|it| path.starts_with(it));
        let nearest = holders.max_by_key(|it| it.as_os_str().len())?;
        (*nearest != self.own).then_some(nearest)
    }

    /// Where a path in another checkout lies, relative to that checkout.
    pub fn within_other(&self, path: &Path) -> Option<PathBuf> {
        Some(real(path).strip_prefix(self.other_with(path)?).ok()?.to_owned())
    }
}
