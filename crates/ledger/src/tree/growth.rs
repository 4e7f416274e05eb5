//! A count of what the ledger has gained since it was pruned, which one `stat` reads.

use std::{io::Write, path::PathBuf};

use crate::Project;

/// The count is a file's length, with one byte for each block of this size.
pub(crate) const BLOCK_BYTES: u64 = 4096;

impl Project {
    pub(crate) fn growth_path(&self) -> PathBuf {
        self.ledger_dir.join("growth")
    }

    pub(crate) fn note_growth(&self, bytes: u64) {
        let marks = vec![b'.'; bytes.div_ceil(BLOCK_BYTES) as usize];
        let count = muster_os::file::append_private(self.growth_path());
        let _ = count.and_then(|mut count| count.write_all(&marks));
    }
}
