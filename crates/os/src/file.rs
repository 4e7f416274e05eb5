//! Reading, replacing and locking files. Errors name the file.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::explain;

/// As many as Linux follows.
const MAX_SYMLINKS: usize = 40;

/// Reads a UTF-8 file, without its byte order mark.
pub fn read_text(path: impl AsRef<Path>) -> io::Result<String> {
    let path = path.as_ref();
    let text = fs::read_to_string(path).map_err(|error| failed(error, "read", path))?;
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
}

/// Like [`read_text`], for a file that need not exist.
pub fn read_text_if_present(path: impl AsRef<Path>) -> io::Result<Option<String>> {
    match read_text(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}

/// Replaces a file so that a reader, or a power cut, finds all of the old or all of the new.
///
/// A symlink is written through and stays a link. An existing file keeps its permissions; a new
/// one, and any folder made for it, is private to the user.
pub fn write_atomically(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let path = path.as_ref();
    replace(path, contents.as_ref()).map_err(|error| failed(error, "write", path))
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let target = follow_links(std::path::absolute(path)?)?;
    let folder = target.parent().ok_or(io::ErrorKind::IsADirectory)?;
    create_private_dir(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    if let Ok(existing) = target.metadata() {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.write_all(contents)?;
    draft.as_file().sync_all()?;
    draft.persist(&target)?;
    File::open(folder)?.sync_all()
}

/// Unlike `canonicalize`, this also follows a link to a file that does not exist yet.
fn follow_links(mut path: PathBuf) -> io::Result<PathBuf> {
    for _ in 0..MAX_SYMLINKS {
        let Ok(target) = path.read_link() else {
            return Ok(path);
        };
        path.pop();
        path.push(target);
    }
    Err(rustix::io::Errno::LOOP.into())
}

/// Copies a user's file to `NAME.muster.bak` beside it, before muster changes it. An earlier
/// backup is never replaced: the next is `NAME.muster-2.bak`. A missing file needs none.
pub fn back_up(path: &Path) -> io::Result<Option<PathBuf>> {
    let contents = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.map_err(|error| failed(error, "read", path))?,
    };
    let mut backup = path.with_added_extension("muster.bak");
    for number in 2.. {
        match fs::read(&backup) {
            Ok(kept) if kept != contents => {
                backup = path.with_added_extension(format!("muster-{number}.bak"));
            }
            _ => break,
        }
    }
    write_atomically(&backup, contents)?;
    Ok(Some(backup))
}

/// Creates a folder and its missing parents with mode 0700.
pub fn create_private_dir(path: impl AsRef<Path>) -> io::Result<()> {
    let path = path.as_ref();
    let created = DirBuilder::new().recursive(true).mode(0o700).create(path);
    created.map_err(|error| failed(error, "create", path))
}

/// Opens a file for appending, creating it private to the user.
pub fn append_private(path: impl AsRef<Path>) -> io::Result<File> {
    let path = path.as_ref();
    let opened = OpenOptions::new().append(true).create(true).mode(0o600).open(path);
    opened.map_err(|error| failed(error, "open", path))
}

/// An exclusive lock on a file. It lasts until every copy of its descriptor is closed.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Waits for the lock.
    pub fn acquire(path: impl AsRef<Path>) -> io::Result<Self> {
        let file = append_private(&path)?;
        file.lock().map_err(|error| failed(error, "lock", path.as_ref()))?;
        Ok(Self(file))
    }

    /// Takes the lock, or returns `None` if another holds it.
    pub fn try_acquire(path: impl AsRef<Path>) -> io::Result<Option<Self>> {
        let file = append_private(&path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(failed(error, "lock", path.as_ref())),
        }
    }

    /// Whether someone holds the lock. Creates nothing.
    pub fn is_held(path: impl AsRef<Path>) -> bool {
        File::open(path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Writes this process's id into the file, for [`Lock::holder`].
    pub fn sign(&self) -> io::Result<()> {
        self.0.set_len(0)?;
        (&self.0).write_all(std::process::id().to_string().as_bytes())
    }

    /// The process that signed the lock, while it is held.
    pub fn holder(path: impl AsRef<Path>) -> Option<u32> {
        Self::is_held(&path).then(|| fs::read_to_string(path).ok()?.parse().ok())?
    }
}

impl From<OwnedFd> for Lock {
    fn from(fd: OwnedFd) -> Self {
        Self(fd.into())
    }
}

impl AsFd for Lock {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn failed(error: io::Error, verb: &str, path: &Path) -> io::Error {
    explain(error, format_args!("cannot {verb} {}", path.display()))
}
