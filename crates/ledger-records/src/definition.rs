//! What "the checks passed" means in a project.

use sha2::{Digest, Sha256};

use crate::*;

records! {
    /// All that a person trusts. Fields at their default are left out, which keeps packets' ids.
    #[derive(Default)]
    struct Definition {
        checks: Vec<Check>,
        protect: Vec<String>,
        /// The repository's scripts that the checks name, with the SHA-256 of what they reach in each.
        scripts: Fingerprints,
        setup?: Option<Setup>,
        confinement?: Confinement,
        allow_test_changes?: bool,
        lands_by_itself?: bool,
    }

    /// The shell command that makes a worktree ready to run.
    struct Setup {
        command: String,
        /// As the checks' scripts.
        scripts: Fingerprints,
    }

    /// Where automatic runs may write.
    #[serde(default, deny_unknown_fields)]
    struct Confinement {
        enabled: bool,
        /// Beside the worktree, temporary folders and caches. `~/` is the home folder.
        writable: Vec<String>,
    }
}

words! {
    enum Trust {
        NoChecks,
        /// No checks were ever pinned, as in a fresh clone.
        Unpinned,
        Trusted,
        Changed,
    }
}

impl Default for Confinement {
    fn default() -> Self {
        Self { enabled: true, writable: Vec::new() }
    }
}

impl Definition {
    pub fn sha256(&self) -> String {
        format!("{:x}", Sha256::digest(serde_json::json!(self).to_string()))
    }

    pub fn commands(&self) -> Vec<&str> {
        self.checks.iter().map(|check| check.command.as_str()).collect()
    }
}
