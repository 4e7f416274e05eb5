//! Reading, replacing and locking files. Errors name the file.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::{explain, system};

/// As many as Linux follows.
const MAX_SYMLINKS: usize = 40;

/// The limit of [`read_text`]: settings, manifests and lists. Far more than a person writes.
pub const MAX_TEXT_BYTES: u64 = 4 << 20;

/// Reads a whole regular file of at most `limit` bytes. Every file that muster holds in memory
/// comes through here. A larger one fails with [`io::ErrorKind::FileTooLarge`].
pub fn read(path: impl AsRef<Path>, limit: u64) -> io::Result<Vec<u8>> {
    let path = path.as_ref();
    let file = open(path)?;
    let read = file.metadata().and_then(|metadata| match metadata.len() > limit {
        true => Err(too_large(limit)),
        // It may grow meanwhile, or be one of the system's files that state no length.
        false => read_stream(file, limit),
    });
    read.map_err(|error| failed(error, "read", path))
}

/// Reads standard input, a pipe or the like to its end, which must come within `limit` bytes.
pub fn read_stream(stream: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit { Err(too_large(limit)) } else { Ok(bytes) }
}

/// Like [`read_text`], for a file that a person names on the command line. It may be `-` for
/// standard input, or a pipe that something writes to, such as `<(git diff)`.
pub fn read_argument(path: &Path) -> io::Result<String> {
    let read = if ["-", "/dev/stdin"].map(Path::new).contains(&path) {
        read_stream(io::stdin(), MAX_TEXT_BYTES)
    } else {
        read_stream(open_argument(path, MAX_TEXT_BYTES)?, MAX_TEXT_BYTES)
    };
    read.and_then(into_text).map_err(|error| failed(error, "read", path))
}

/// Opens a file that a person names: a regular one within `limit`, or a pipe that something writes
/// to, whose length the caller has to limit.
pub fn open_argument(path: &Path, limit: u64) -> io::Result<BufReader<File>> {
    let opened = path.metadata().and_then(|found| match found.file_type().is_fifo() {
        true => open_pipe(path),
        false if found.len() > limit => Err(too_large(limit)),
        false => open_regular(path).map(BufReader::new),
    });
    opened.map_err(|error| failed(error, "read", path))
}

fn open_pipe(path: &Path) -> io::Result<BufReader<File>> {
    let pipe = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    // A writer that is starting gets a moment. After that, a pipe without one reads as empty.
    crate::poll::readable(&pipe, Some(std::time::Duration::from_millis(500)))?;
    rustix::io::ioctl_fionbio(&pipe, false)?;
    let mut pipe = BufReader::new(pipe);
    if pipe.fill_buf()?.is_empty() {
        return Err(io::Error::other("nothing writes to that pipe"));
    }
    Ok(pipe)
}

/// Opens a file to read a part of it, or a piece at a time. It refuses a pipe, which would wait for
/// ever, and a device, which may have no end. `/dev/null` counts as an empty file.
pub fn open(path: impl AsRef<Path>) -> io::Result<File> {
    let path = path.as_ref();
    open_regular(path).map_err(|error| failed(error, "read", path))
}

fn open_regular(path: &Path) -> io::Result<File> {
    let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
    let file = OpenOptions::new().read(true).custom_flags(flags).open(path)?;
    let metadata = file.metadata()?;
    let is_null = || {
        metadata.file_type().is_char_device()
            && fs::metadata("/dev/null").is_ok_and(|null| null.rdev() == metadata.rdev())
    };
    if metadata.is_file() || is_null() {
        Ok(file)
    } else if metadata.is_dir() {
        Err(rustix::io::Errno::ISDIR.into())
    } else {
        Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"))
    }
}

fn too_large(limit: u64) -> io::Error {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    let whole = units.into_iter().find(|(shift, _)| limit > 0 && limit.trailing_zeros() >= *shift);
    let (shift, unit) = whole.unwrap_or((0, "bytes"));
    let message = format!("it is larger than the limit of {} {unit}", limit >> shift);
    io::Error::new(io::ErrorKind::FileTooLarge, message)
}

/// Reads a UTF-8 file of at most [`MAX_TEXT_BYTES`], without its byte order mark.
pub fn read_text(path: impl AsRef<Path>) -> io::Result<String> {
    read_text_up_to(path, MAX_TEXT_BYTES)
}

/// Like [`read_text`], for a file with a limit of its own.
pub fn read_text_up_to(path: impl AsRef<Path>, limit: u64) -> io::Result<String> {
    let path = path.as_ref();
    into_text(read(path, limit)?).map_err(|error| failed(error, "read", path))
}

/// UTF-8 without its byte order mark.
pub fn into_text(bytes: Vec<u8>) -> io::Result<String> {
    let text = String::from_utf8(bytes)
        .map_err(|_| io::Error::new(io::ErrorKind::InvalidData, "it is not valid UTF-8"))?;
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
    let contents = match read(path, MAX_TEXT_BYTES) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read?,
    };
    let mut backup = path.with_added_extension("muster.bak");
    for number in 2.. {
        if !backup.exists() || read(&backup, MAX_TEXT_BYTES).is_ok_and(|kept| kept == contents) {
            break;
        }
        backup = path.with_added_extension(format!("muster-{number}.bak"));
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
    let mut options = OpenOptions::new();
    // Without the flag, a pipe in the file's place would wait for a reader.
    options.append(true).create(true).mode(0o600).custom_flags(libc::O_NONBLOCK);
    options.open(path).map_err(|error| failed(error, "open", path))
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
        open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Writes this process's id into the file, for [`Lock::holder`].
    pub fn sign(&self) -> io::Result<()> {
        self.sign_for(std::process::id())
    }

    /// Like [`Lock::sign`], for another process that holds a copy of the lock.
    pub fn sign_for(&self, pid: u32) -> io::Result<()> {
        self.0.set_len(0)?;
        (&self.0).write_all(pid.to_string().as_bytes())
    }

    /// The process that signed the lock, while it is held, if that process is of this host. On a
    /// shared disk the number may be another host's, and belong to a stranger here.
    pub fn holder(path: impl AsRef<Path>) -> Option<u32> {
        let path = path.as_ref();
        let pid = Self::is_held(path).then(|| read_text(path).ok()?.trim().parse().ok())??;
        system::may_have_open(pid, path).then_some(pid)
    }

    /// Whether this is still the file at `path`. A deleted lock keeps nobody out.
    pub fn is_at(&self, path: &Path) -> bool {
        let identity = |found: fs::Metadata| (found.dev(), found.ino());
        let ours = self.0.metadata().map(identity);
        path.metadata().is_ok_and(|found| ours.is_ok_and(|ours| ours == identity(found)))
    }
}

/// Becomes readable when one of some files may have been deleted, replaced or moved.
#[derive(Debug)]
pub struct RemovalWatch(
    /// The descriptor to wait on, and then those that it depends on.
    Vec<OwnedFd>,
);

impl RemovalWatch {
    pub fn new(files: &[&Path]) -> io::Result<Self> {
        system::watch_removal(files).map(Self)
    }
}

impl AsFd for RemovalWatch {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0[0].as_fd()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_read_up_to_its_limit_and_refused_past_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("notes");
        fs::write(&path, [b'a'; 2048]).unwrap();
        assert_eq!(read(&path, 2048).unwrap().len(), 2048);
        let refusal = read(&path, 1024).unwrap_err();
        assert_eq!(refusal.kind(), io::ErrorKind::FileTooLarge);
        let expected = "notes: it is larger than the limit of 1 KiB";
        assert!(refusal.to_string().ends_with(expected), "{refusal}");
        assert!(read_stream(io::repeat(0), 1000).unwrap_err().to_string().ends_with("1000 bytes"));
    }

    #[test]
    fn pipes_and_devices_are_refused_without_waiting() {
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe");
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        for path in [&pipe, Path::new("/dev/zero")] {
            let refusal = read_text(path).unwrap_err().to_string();
            assert!(refusal.ends_with("it is not a regular file"), "{refusal}");
        }
        assert!(append_private(&pipe).is_err());
        assert_eq!(read_text("/dev/null").unwrap(), "");
    }
}
