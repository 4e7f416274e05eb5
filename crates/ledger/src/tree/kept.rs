//! The contents that are kept with a snapshot, for a later diff.

use crate::{Project, Result, Snapshot};

impl Project {
    /// Identifies the working files, and keeps the contents that a later diff needs.
    pub fn snapshot_and_keep(&self) -> Result<Snapshot> {
        let snapshot = self.snapshot()?;
        self.keep(&snapshot.tree)?;
        Ok(snapshot)
    }

    /// Keeps the contents of a snapshot that was just taken.
    pub fn keep(&self, tree: &str) -> Result<()> {
        self.tree_of(tree).map(drop)
    }

    /// The bytes of `path` in a snapshot or a commit, unless it has none or they were not kept.
    pub fn read_kept(&self, tree: &str, path: &str) -> Result<Option<Vec<u8>>> {
        self.read_object(&format!("{tree}:{path}"))
    }

    /// The bytes of a [`crate::Change::object`], unless they were not kept.
    pub fn read_object(&self, object: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.git_bytes(&["cat-file", "blob", object]).ok())
    }

    /// A commit's tree as this checkout would hold it, to compare with the `snapshot` just taken.
    pub fn as_checked_out(&self, commit_tree: &str, _snapshot: &str) -> Result<String> {
        self.tree_of(commit_tree)
    }
}
