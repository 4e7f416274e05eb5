//! Runner settings and stand-ins for modules that git ignores, and that no tree therefore shows.

use std::{collections::BTreeSet, fs};

use serde::{Deserialize, Serialize};

use super::roles::{self, Role};
use crate::{Fingerprints, Project, blobs::sha256};

/// Where runners look for settings. A walk of the whole worktree would cost every turn too much.
const FOLDERS: &[&str] = &["", ".cargo/", ".config/", "src/", "test/", "tests/"];
const MAX_SETTINGS_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Unlisted {
    /// The settings files as they were last seen, ignored or not.
    pub seen: Fingerprints,
    /// The ignored ones that agents wrote.
    pub unaccepted: BTreeSet<String>,
}

impl Project {
    pub(super) fn settings_files(&self) -> Fingerprints {
        let mut found = Fingerprints::new();
        for folder in FOLDERS {
            for entry in fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten() {
                let path = format!("{folder}{}", entry.file_name().display());
                if roles::by_name(&path) == Role::Settings
                    && let Ok(bytes) = muster_os::file::read(entry.path(), MAX_SETTINGS_BYTES)
                {
                    found.insert(path, sha256(bytes));
                }
            }
        }
        found.extend(self.rival_modules().into_iter().map(|path| (path, "rival".to_owned())));
        found
    }
}

impl Unlisted {
    /// `is_suspect` says whether a file that changed is one that an agent wrote and git ignores.
    pub fn update(&mut self, now: Fingerprints, is_suspect: impl Fn(&str) -> bool) {
        self.unaccepted.retain(|path| now.get(path) == self.seen.get(path));
        let changed = now.keys().filter(|path| self.seen.get(*path) != now.get(*path));
        self.unaccepted.extend(changed.filter(|path| is_suspect(path)).cloned());
        self.seen = now;
    }
}
