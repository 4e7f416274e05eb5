//! Copies of evidence, addressed by their SHA-256.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use sha2::{Digest, Sha256};

use crate::{Error, Result, tree::note_growth};

pub(crate) const MAX_BLOB_BYTES: u64 = 256 << 20;

/// An unfinished copy this old was left by a command that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

pub(crate) fn sha256(bytes: impl AsRef<[u8]>) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

pub(crate) fn sha256_of_file(path: &Path) -> io::Result<String> {
    let mut hasher = Sha256::new();
    io::copy(&mut muster_os::file::open(path)?, &mut hasher)?;
    Ok(format!("{:x}", hasher.finalize()))
}

pub(crate) struct Blob {
    pub sha256: String,
    pub bytes: u64,
}

pub(crate) struct Blobs {
    dir: PathBuf,
}

impl Blobs {
    pub fn new(ledger_dir: &Path) -> Self {
        Self { dir: ledger_dir.join("evidence") }
    }

    pub fn path(&self, sha256: &str) -> PathBuf {
        self.dir.join(sha256)
    }

    /// Stores a copy that is on disk before this returns. A damaged copy is replaced.
    pub fn put(&self, source: impl Read) -> Result<Blob> {
        self.copy(source).map_err(Error::at(&self.dir))?.ok_or_else(|| {
            Error::new("too_large", format!("evidence is limited to {} MiB", MAX_BLOB_BYTES >> 20))
        })
    }

    fn copy(&self, source: impl Read) -> io::Result<Option<Blob>> {
        let incoming = self.dir.join("incoming");
        muster_os::file::create_private_dir(&incoming)?;
        for entry in fs::read_dir(&incoming)?.flatten() {
            let modified = entry.metadata().and_then(|file| file.modified());
            if modified.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)) {
                let _ = fs::remove_file(entry.path());
            }
        }
        let mut copy = tempfile::NamedTempFile::new_in(incoming)?;
        let bytes = io::copy(&mut source.take(MAX_BLOB_BYTES + 1), copy.as_file_mut())?;
        if bytes > MAX_BLOB_BYTES {
            return Ok(None);
        }
        copy.flush()?;
        let sha256 = sha256_of_file(copy.path())?;
        if self.is_intact(&sha256) {
            // Pruning spares a file that is newer than its records.
            File::open(self.path(&sha256))?.set_modified(SystemTime::now())?;
        } else {
            copy.as_file().sync_data()?;
            copy.persist(self.path(&sha256))?;
            File::open(&self.dir)?.sync_all()?;
        }
        note_growth(self.dir.parent().unwrap_or(&self.dir), bytes);
        Ok(Some(Blob { sha256, bytes }))
    }

    /// The stored copies, each with when it was last stored.
    pub fn list(&self) -> Vec<(String, SystemTime)> {
        let copy = |entry: fs::DirEntry| {
            let file = entry.metadata().ok().filter(|file| file.is_file())?;
            Some((entry.file_name().into_string().ok()?, file.modified().ok()?))
        };
        self.dir.read_dir().into_iter().flatten().flatten().filter_map(copy).collect()
    }

    pub fn is_intact(&self, sha256: &str) -> bool {
        sha256_of_file(&self.path(sha256)).is_ok_and(|found| found == sha256)
    }

    /// The bytes, unless they are missing or altered.
    pub fn read(&self, expected: &str) -> Option<Vec<u8>> {
        let bytes = muster_os::file::read(self.path(expected), MAX_BLOB_BYTES);
        bytes.ok().filter(|bytes| sha256(bytes) == expected)
    }
}
