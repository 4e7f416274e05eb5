//! Removing a worktree, so that nothing is lost and nothing is left halfway.

use std::path::{Path, PathBuf};
use std::{fs, io};

use muster_os::folder;
use muster_os::git::{self, Location};
use muster_protocol::api::ApiError;

use crate::salvage::Salvage;
use crate::unfinished::Step;
use crate::unsaved::listed;
use crate::{Checkout, Repository, Result, Trash};

/// What a removal left behind.
#[derive(Debug, Default)]
pub struct Removal {
    /// The folder with the files that existed nowhere else.
    pub trash: Option<PathBuf>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Care {
    /// A file that cannot be kept stops the removal.
    KeepAll,
    KeepWhatCanBe,
}

impl Repository {
    /// Deletes a linked worktree that holds no uncommitted and no unmerged work, and in which
    /// none of `agents` works. Its branch stays.
    pub fn remove(&self, checkout: &Checkout, agents: &[String], trash: &Trash) -> Result<Removal> {
        let _turn = self.lock().map_err(failed)?;
        let work = self.unsaved_work(checkout).map_err(failed)?;
        let (code, state) = match (agents, work.as_str()) {
            ([], "") => return self.delete(checkout, trash, Care::KeepAll).map_err(failed),
            ([], _) => ("dirty_worktree_requires_force", "holds work"),
            _ => ("busy_worktree_requires_force", "is in use"),
        };
        let (path, agents) = (checkout.path.display(), listed("agents", &agents.join("\n")));
        let message = format!("{path} {state}; --force removes it all the same{agents}{work}");
        Err(ApiError::new(code, message))
    }

    /// Deletes a linked worktree whatever it holds. Its branch stays.
    pub fn remove_by_force(&self, checkout: &Checkout, trash: &Trash) -> Result<Removal> {
        let _turn = self.lock().map_err(failed)?;
        self.delete(checkout, trash, Care::KeepWhatCanBe).map_err(failed)
    }

    /// The caller holds the lock.
    pub(crate) fn delete(
        &self,
        checkout: &Checkout,
        trash: &Trash,
        care: Care,
    ) -> io::Result<Removal> {
        let (path, record) = (&checkout.path, self.record_of(checkout)?);
        if record.join("locked").exists() {
            let path = path.display();
            return Err(io::Error::other(format!("{path} is locked; see `git worktree unlock`")));
        }
        let removal = self.salvage(checkout, &record, trash, care)?;
        // One rename takes the whole folder away, however the deleting goes afterwards.
        let aside = set_aside_name(path);
        let note = self.begin(path, &Step::Removing { aside: aside.clone() })?;
        if path.exists()
            && let Err(error) = fs::rename(path, &aside)
        {
            note.end();
            return Err(io::Error::other(format!("cannot move {}: {error}", path.display())));
        }
        git::run(&self.git_dir, &["worktree", "remove", "--force", "--", &path.to_string_lossy()])?;
        let left = folder::delete(&aside).err().map(|it| format!("some files are left: {it}"));
        note.end();
        trash.expire();
        Ok(Removal { warnings: removal.warnings.into_iter().chain(left).collect(), ..removal })
    }

    /// Finds another place for all that exists only in the worktree. It deletes nothing of it.
    fn salvage(
        &self,
        checkout: &Checkout,
        record: &Path,
        trash: &Trash,
        care: Care,
    ) -> io::Result<Removal> {
        let path = &checkout.path;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let bin = trash.bin(&format!("{}-{name}", self.name()));
        let mut salvage =
            Salvage { worktree: path, main: &self.main.path, bin, failures: Vec::new() };
        if path.exists() && salvage.checkout(path, record).is_err() {
            // git cannot say what it holds, so all of it is kept.
            salvage.keep(path, Path::new(""), |_| false);
        }
        for submodule in self.submodules_with_work(record) {
            let place = Path::new(".git-submodules")
                .join(submodule.place.iter().skip(1).collect::<PathBuf>());
            salvage.keep(&record.join(&submodule.place), &place, |_| false);
        }
        let failures =
            listed("files that cannot be put in the trash", &salvage.failures.join("\n"));
        if care == Care::KeepAll && !failures.is_empty() {
            salvage.bin.folder.iter().for_each(|bin| drop(folder::delete(bin)));
            let path = path.display();
            return Err(io::Error::other(format!(
                "{path} stays; --force removes it all the same{failures}"
            )));
        }
        let mut warnings = Vec::from_iter(failures.strip_prefix('\n').map(str::to_owned));
        if let (None, Some(head)) = (&checkout.branch, &checkout.head)
            && !self.unmerged(checkout)?.is_empty()
        {
            let branch = format!("removed-worktree-{}", head.get(..12).unwrap_or(head));
            git::run(&self.git_dir, &["branch", "--force", &branch, head])?;
            warnings.push(format!("its commits were on no branch, and are now on {branch}"));
        }
        Ok(Removal { trash: salvage.bin.folder, warnings })
    }

    /// git's folder about a linked worktree, with its index and its submodules' history.
    pub(crate) fn record_of(&self, checkout: &Checkout) -> io::Result<PathBuf> {
        let is_its_own = |it: &Location| muster_os::folder::real(&it.root) == checkout.path;
        Location::all_linked(&self.git_dir).find(is_its_own).map(|it| it.git_dir).ok_or_else(|| {
            io::Error::other(format!("git has no record of {}", checkout.path.display()))
        })
    }
}

fn set_aside_name(path: &Path) -> PathBuf {
    let mut names = (1..).map(|number| path.with_file_name(format!(".muster-removed-{number}")));
    names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default()
}

fn failed(error: io::Error) -> ApiError {
    ApiError::new("worktree_remove_failed", error)
}
