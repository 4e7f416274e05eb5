//! Snapshots: the git tree hash of the working files' own bytes, untracked ones too, ignored ones
//! not.
//!
//! git says which files count, and no more. It would hash them after line-ending conversion and
//! clean filters, compare times to the second and obey `assume-unchanged`, all of which can hide
//! an edit.

mod cache;
mod checkout;
mod checkpoint;
mod config;
mod dates;
mod deltas;
mod difference;
mod growth;
mod holds;
mod ignored;
mod kept;
mod listing;
mod objects;
mod oid;
mod reviews;
mod scan;
mod stamp;
mod sweep;

use std::{io, os::unix::ffi::OsStrExt, path::Path};

pub use self::{
    deltas::{Delta, Side},
    oid::Mode,
};
pub(crate) use self::{
    difference::path_text,
    growth::{BLOCK_BYTES, GROWTH_NAME, note_growth},
    oid::{Entry, Oid},
    sweep::Spared,
};
use self::{listing::Listing, scan::Scanner};
use crate::{Error, Project, Result};

/// Files can vanish between being listed and being read.
const ATTEMPTS: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    pub tree: String,
    /// Differs when any file was written, even with the contents that it had.
    pub(crate) stamp: u64,
}

impl Project {
    /// Identifies the working files, and copies none of their contents.
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.snapshot_without(Path::new(""))
    }

    /// A snapshot that leaves out one untracked file, given from the root.
    pub(crate) fn snapshot_without(&self, omitted: &Path) -> Result<Snapshot> {
        Ok(self.snapshot_and_listing(omitted)?.0)
    }

    fn snapshot_and_listing(&self, omitted: &Path) -> Result<(Snapshot, Listing)> {
        let attempt = || Scanner::new(self)?.snapshot(self, omitted.as_os_str().as_bytes());
        let mut outcome = attempt();
        for _ in 1..ATTEMPTS {
            if outcome.as_ref().is_err_and(|error| error.code == UNREADABLE) {
                outcome = attempt();
            }
        }
        outcome
    }
}

const UNREADABLE: &str = "unreadable_file";

fn unreadable(path: &[u8], error: io::Error) -> Error {
    let name = if path.is_empty() { "the project's folder".into() } else { path_text(path) };
    Error::new(UNREADABLE, format!("cannot read {}: {error}", crate::text::one_line(&name, 200)))
}
