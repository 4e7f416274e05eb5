//! The settings of git that bear on which files count, and on how they compare with a commit.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use super::{oid::Algorithm, stamp::digest};
use crate::{Project, Result, git};

pub(crate) struct GitConfig {
    /// The last value of each key. A key with no `=` reads as `true`.
    values: BTreeMap<Vec<u8>, Vec<u8>>,
}

impl Project {
    pub(crate) fn git_config(&self) -> Result<GitConfig> {
        let listed = self.git_bytes(&["config", "-z", "--list"])?;
        let values = git::items(&listed).map(|item| {
            let mut parts = item.splitn(2, |&byte| byte == b'\n');
            (parts.next().unwrap_or_default().to_vec(), parts.next().unwrap_or(b"true").to_vec())
        });
        Ok(GitConfig { values: values.collect() })
    }
}

impl GitConfig {
    fn get(&self, key: &str) -> Option<&[u8]> {
        self.values.get(key.as_bytes()).map(Vec::as_slice)
    }

    /// Changes with any of the settings that matter here.
    pub fn digest(&self) -> u64 {
        let matters = |key: &[u8]| key.starts_with(b"core.") || key.starts_with(b"extensions.");
        digest(self.values.iter().filter(|(key, _)| matters(key)).collect::<Vec<_>>())
    }

    /// Whether a key, given in lower case, is set to anything but false. `None` if it is not set.
    pub fn is_on(&self, key: &str) -> Option<bool> {
        let value = self.get(key)?.to_ascii_lowercase();
        Some(!matches!(&value[..], b"false" | b"no" | b"off" | b"0" | b""))
    }

    pub fn algorithm(&self) -> Algorithm {
        match self.get("extensions.objectformat") {
            Some(b"sha256") => Algorithm::Sha256,
            _ => Algorithm::Sha1,
        }
    }

    /// The user's own list of patterns to ignore.
    pub fn excludes_file(&self) -> PathBuf {
        let Some(path) = self.get("core.excludesfile").map(OsStr::from_bytes).map(Path::new) else {
            return muster_os::env::config_home().unwrap_or_default().join("git/ignore");
        };
        let in_home = |rest| muster_os::env::home().unwrap_or_default().join(rest);
        path.strip_prefix("~").map_or_else(|_| path.to_owned(), in_home)
    }
}
