//! Where the records of reviews are stored. Each names the trees that pruning is to spare for it.

use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
};

use muster_os::file;
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};

use crate::{Error, MAX_KEPT_AGE, Project, Result};

const REVIEWS_NAME: &str = "reviews";
const DISCARDED_NAME: &str = "discarded";
const FORMAT: u32 = 1;
const MAX_RECORD_BYTES: u64 = 32 << 20;

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    /// Each with when it was left. One with no time is spared for as long as the record lasts.
    trees: Vec<(String, Option<i64>)>,
    record: T,
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Stored<T>> {
    let bytes = file::read(path, MAX_RECORD_BYTES).map_err(Error::io)?;
    serde_json::from_slice(&bytes).map_err(|error| {
        Error::new("ledger_error", format!("{} is damaged: {error}", path.display()))
            .remedy(format!("rm {}", path.display()))
    })
}

impl Project {
    fn review_path(&self, name: &str) -> Result<PathBuf> {
        let file = crate::blobs::sha256(name);
        Ok(self.worktree_dir()?.join(REVIEWS_NAME).join(crate::text::short(&file)))
    }

    pub fn load_review<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let path = self.review_path(name)?;
        if !path.exists() {
            return Ok(None);
        }
        if read::<IgnoredAny>(&path)?.format > FORMAT {
            let message = format!("{} is from a newer muster; upgrade muster", path.display());
            return Err(Error::new("ledger_too_new", message));
        }
        Ok(Some(read(&path)?.record))
    }

    pub fn store_review(
        &self,
        name: &str,
        record: &impl Serialize,
        trees: Vec<(String, Option<i64>)>,
    ) -> Result<()> {
        let stored = serde_json::to_vec(&Stored { format: FORMAT, trees, record })?;
        file::write_atomically(self.review_path(name)?, stored).map_err(Error::io)
    }

    /// Marks this linked worktree's work as unwanted. It deletes nothing.
    pub fn discard(&self) -> Result<()> {
        if !self.is_linked() {
            let message = "only a branch in a worktree of its own can be discarded";
            return Err(Error::new("not_a_worktree", message).remedy("muster turn restore NAME N"));
        }
        file::write_atomically(self.worktree_dir()?.join(DISCARDED_NAME), "").map_err(Error::io)
    }

    pub fn undiscard(&self) -> Result<()> {
        let mark = self.worktree_dir()?.join(DISCARDED_NAME);
        match std::fs::remove_file(&mark) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::at(&mark)(error)),
            _ => Ok(()),
        }
    }

    pub fn is_discarded(&self) -> bool {
        self.git_dir.iter().any(|dir| dir.join("muster").join(DISCARDED_NAME).exists())
    }
}

/// The trees that a worktree's reviews name, each with when it was left unless it is needed.
/// It deletes the records that nobody has touched for as long as anything is kept.
pub(super) fn trees_in_review(worktree_dir: &Path) -> Vec<(String, Option<i64>)> {
    let mut trees = Vec::new();
    for entry in worktree_dir.join(REVIEWS_NAME).read_dir().into_iter().flatten().flatten() {
        let written = entry.metadata().and_then(|it| it.modified()).ok();
        if written.and_then(|it| it.elapsed().ok()) > Some(MAX_KEPT_AGE) {
            let _ = std::fs::remove_file(entry.path());
        } else if let Ok(stored) = read::<IgnoredAny>(&entry.path()) {
            trees.extend(stored.trees);
        }
    }
    trees
}
