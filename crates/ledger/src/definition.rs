//! What "the checks passed" means in a project, as its working files define it.

use std::path::Path;

use muster_os::file;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Check, Error, Fingerprints, Project, Result, Settings, blobs::sha256, scripts};

/// A check may name a committed program rather than a script.
const MAX_SCRIPT_BYTES: u64 = 256 << 20;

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
        sha256(serde_json::json!(self).to_string())
    }

    pub(crate) fn commands(&self) -> Vec<&str> {
        self.checks.iter().map(|check| check.command.as_str()).collect()
    }

    /// A script of the checks whose copy under `root` would do something else.
    pub fn altered_script(&self, root: &Path) -> Option<&str> {
        let now = |path: &str| read_script(root, path, &self.commands()).ok().map(sha256);
        let altered = self.scripts.iter().find(|(path, hash)| now(path).as_ref() != Some(hash));
        altered.map(|(path, _)| path.as_str())
    }
}

impl Project {
    /// The definition that the working files hold now.
    pub fn definition(&self) -> Result<Definition> {
        let Settings { checks, protect, confinement, worktree, automation, .. } =
            Settings::load(&self.root)?;
        let setup = worktree.and_then(|it| it.setup).filter(|it| !it.trim().is_empty());
        let setup = setup.map(|command| {
            self.fingerprints(&[&command]).map(|scripts| Setup { command, scripts })
        });
        let definition = Definition {
            checks,
            protect,
            scripts: Fingerprints::new(),
            setup: setup.transpose()?,
            confinement,
            allow_test_changes: automation.verdicts.allow_test_changes,
            lands_by_itself: automation.land.auto,
        };
        Ok(Definition { scripts: self.fingerprints(&definition.commands())?, ..definition })
    }

    fn fingerprints(&self, commands: &[&str]) -> Result<Fingerprints> {
        let mut found = Fingerprints::new();
        for path in commands.iter().flat_map(|command| scripts::named_by(command)) {
            let path = path.strip_prefix(&self.root).unwrap_or(&path);
            let name = path.to_string_lossy().into_owned();
            let in_project = path.is_relative() && !path.starts_with("..");
            // What git ignores is a tool or a build product, and no script of the repository.
            if in_project && self.root.join(path).is_file() && !self.ignores(&name) {
                let reached = read_script(&self.root, &name, commands)?;
                found.insert(name, sha256(reached));
            }
        }
        Ok(found)
    }
}

pub(crate) fn read_whole_script(root: &Path, path: &str) -> Result<Vec<u8>> {
    let bytes = file::read(root.join(path), MAX_SCRIPT_BYTES);
    bytes.map_err(|error| Error::new("io_error", error.to_string()))
}

/// What the commands reach of one of their scripts.
pub(crate) fn read_script(root: &Path, path: &str, commands: &[&str]) -> Result<Vec<u8>> {
    Ok(scripts::reached(Path::new(path), read_whole_script(root, path)?, commands))
}
