//! Where the files of removed worktrees wait, in case somebody misses them.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use muster_os::{file, folder};

/// How long the trash keeps what one removal put there.
pub const MAX_TRASH_DAYS: u64 = 30;

/// The trash of all repositories and sessions of this user. It is private.
#[derive(Clone, Debug)]
pub struct Trash {
    folder: PathBuf,
}

impl Trash {
    pub fn new(state_dir: &Path) -> Self {
        Self { folder: state_dir.join("trash") }
    }

    pub fn exists(&self) -> bool {
        self.folder.exists()
    }

    /// Deletes what has been here for longer than [`MAX_TRASH_DAYS`].
    pub fn expire(&self) {
        let limit = Duration::from_secs(MAX_TRASH_DAYS * 24 * 60 * 60);
        for entry in self.folder.read_dir().into_iter().flatten().flatten() {
            let age = entry.metadata().and_then(|it| it.modified()).map(|time| time.elapsed());
            if matches!(age, Ok(Ok(age)) if age > limit) {
                let _ = folder::delete(&entry.path());
            }
        }
    }

    /// A place for one removal's files. Its folder is made with the first of them.
    pub(crate) fn bin(&self, name: &str) -> Bin {
        Bin { trash: self.folder.clone(), name: name.to_owned(), folder: None }
    }
}

pub(crate) struct Bin {
    trash: PathBuf,
    name: String,
    pub folder: Option<PathBuf>,
}

impl Bin {
    /// Keeps a file or a link under `relative`, and leaves the original where it is.
    pub fn keep(&mut self, original: &Path, relative: &Path) -> io::Result<()> {
        let target = self.open()?.join(relative);
        if target.symlink_metadata().is_ok() {
            return Ok(());
        }
        file::create_private_dir(target.parent().unwrap_or(&target))?;
        if let Ok(destination) = original.read_link() {
            return std::os::unix::fs::symlink(destination, target);
        }
        // A second name takes no time and no space, and also gets what a program still writes.
        fs::hard_link(original, &target).or_else(|_| {
            fs::copy(original, &target)?;
            file::open(&target)?.sync_all()
        })
    }

    fn open(&mut self) -> io::Result<PathBuf> {
        let mut number = 1;
        loop {
            if let Some(folder) = &self.folder {
                return Ok(folder.clone());
            }
            file::create_private_dir(&self.trash)?;
            let folder = self.trash.join(format!("{}-{number}", self.name));
            match fs::create_dir(&folder) {
                Ok(()) => self.folder = Some(folder),
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
                Err(error) => return Err(error),
            }
        }
    }
}
