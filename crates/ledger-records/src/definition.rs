//! What "the checks passed" means in a project.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::*;

/// All that a person trusts. Fields at their default are left out, which keeps packets' ids.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Definition {
    pub checks: Vec<Check>,
    pub protect: Vec<String>,
    /// The repository's scripts that the checks name, with the SHA-256 of what they reach in each.
    pub scripts: Fingerprints,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setup: Option<Setup>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub confinement: Confinement,
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_test_changes: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub lands_by_itself: bool,
}

/// The shell command that makes a worktree ready to run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Setup {
    pub command: String,
    /// As the checks' scripts.
    pub scripts: Fingerprints,
}

/// Where automatic runs may write.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Confinement {
    pub enabled: bool,
    /// Beside the worktree, temporary folders and caches. `~/` is the home folder.
    pub writable: Vec<String>,
}

impl Default for Confinement {
    fn default() -> Self {
        Self { enabled: true, writable: Vec::new() }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Definition {
    pub fn sha256(&self) -> String {
        format!("{:x}", Sha256::digest(serde_json::json!(self).to_string()))
    }

    pub fn commands(&self) -> Vec<&str> {
        self.checks.iter().map(|check| check.command.as_str()).collect()
    }
}

words!(Trust {
    NoChecks = "no_checks",
    /// No checks were ever pinned, as in a fresh clone.
    Unpinned = "unpinned",
    Trusted = "trusted",
    Changed = "changed",
});
