//! A count of what the ledger has gained since it was pruned, which one `stat` reads.

use std::{io::Write, path::Path};

/// The count is this file's length, with one byte for each block.
pub(crate) const GROWTH_NAME: &str = "growth";
/// What the smallest file takes on disk.
pub(crate) const BLOCK_BYTES: u64 = 4096;

pub(crate) fn note_growth(ledger_dir: &Path, bytes: u64) {
    let marks = vec![b'.'; bytes.div_ceil(BLOCK_BYTES) as usize];
    let count = muster_os::file::append_private(ledger_dir.join(GROWTH_NAME));
    let _ = count.and_then(|mut count| count.write_all(&marks));
}
