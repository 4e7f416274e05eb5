//! Files that make the next snapshot quicker. Without them it is slower, and no less right.

use std::path::{Path, PathBuf};

use serde::{Serialize, de::DeserializeOwned};

use crate::{Error, Project, Result};

/// Raised when the shape of anything cached changes.
const FORMAT: u32 = 2;
const MAX_CACHE_BYTES: usize = 1 << 30;

pub(crate) const CACHE_NAME: &str = "cache";

impl Project {
    pub(crate) fn cache_dir(&self) -> Result<PathBuf> {
        let dir = self.scratch.clone().unwrap_or(self.worktree_dir()?).join(CACHE_NAME);
        muster_os::file::create_private_dir(&dir).map_err(Error::io)?;
        Ok(dir)
    }
}

fn encoding() -> impl bincode::config::Config {
    bincode::config::standard().with_fixed_int_encoding().with_limit::<MAX_CACHE_BYTES>()
}

pub(crate) fn load<T: DeserializeOwned + Default>(path: &Path) -> T {
    let bytes = muster_os::file::read(path, MAX_CACHE_BYTES as u64).unwrap_or_default();
    // The closing mark tells a whole file from one that a power cut left with zeros.
    match bincode::serde::decode_from_slice(&bytes, encoding()) {
        Ok(((FORMAT, value, FORMAT), _)) => value,
        _ => T::default(),
    }
}

pub(crate) fn save(path: &Path, value: &impl Serialize) {
    if let Ok(bytes) = bincode::serde::encode_to_vec((FORMAT, value, FORMAT), encoding()) {
        let _ = crate::replace_file(path, &bytes);
    }
}
