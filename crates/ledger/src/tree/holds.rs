//! Named holds on snapshots. Pruning spares a held tree, and the contents that were kept with it.

use std::{fs, io::ErrorKind, path::PathBuf};

use crate::{Error, Project, Result};

pub(crate) const HOLDS_NAME: &str = "holds";

impl Project {
    fn hold_path(&self, name: &str) -> Result<PathBuf> {
        let file = crate::blobs::sha256(name);
        Ok(self.worktree_dir()?.join(HOLDS_NAME).join(crate::text::short(&file)))
    }

    /// Holds `tree` under `name`, in place of what that name held. Holds go with their worktree.
    pub fn hold(&self, name: &str, tree: &str) -> Result<()> {
        if self.held(name)?.as_deref() == Some(tree) {
            return Ok(());
        }
        let path = self.hold_path(name)?;
        muster_os::file::write_atomically(&path, tree).map_err(Error::at(&path))
    }

    pub fn held(&self, name: &str) -> Result<Option<String>> {
        let path = self.hold_path(name)?;
        muster_os::file::read_text_if_present(&path).map_err(Error::at(&path))
    }

    pub fn release(&self, name: &str) -> Result<()> {
        let path = self.hold_path(name)?;
        match fs::remove_file(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::at(&path)(error)),
            _ => Ok(()),
        }
    }
}
