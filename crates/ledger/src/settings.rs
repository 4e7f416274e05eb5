//! `muster.toml`, the project's own settings.

use std::{collections::HashSet, path::Path};

use globset::{GlobBuilder, GlobSet};
use muster_os::file;
use serde::Deserialize;

use crate::{Check, Confinement, Error, Project, Result};

pub const SETTINGS_NAME: &str = "muster.toml";

const KEYS: &[&str] =
    &["check", "confinement", "gates", "land", "new", "prompts", "protect", "verdicts", "worktree"];

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Settings {
    #[serde(default, rename = "check")]
    pub checks: Vec<Check>,
    #[serde(default)]
    pub protect: Vec<String>,
    #[serde(default)]
    pub confinement: Confinement,
    pub worktree: Option<WorktreeSettings>,
    #[serde(skip)]
    pub automation: Automation,
    /// Top-level keys that nothing reads, which are most likely misspelt.
    #[serde(skip)]
    pub unknown_keys: Vec<String>,
}

/// What a new worktree needs beside its tracked files.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WorktreeSettings {
    /// Patterns of ignored files to copy from the main checkout.
    pub copy: Vec<String>,
    pub setup: Option<String>,
}

/// What the server does by itself in this project.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Automation {
    pub prompts: Prompts,
    pub verdicts: Verdicts,
    pub gates: Gates,
    pub land: Land,
    pub new: NewTasks,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Prompts {
    /// Route prompts, and name goals after them.
    pub record: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Verdicts {
    /// Run the trusted checks when a turn has changed the files.
    pub auto: bool,
    /// An agent's changes to existing tests need nobody's acceptance.
    pub allow_test_changes: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gates {
    /// Refuse edits for planned work until its goal has tasks.
    pub plan: bool,
    /// How often failing checks send an agent back before a human is asked.
    pub stop_retries: u32,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Land {
    pub strategy: Strategy,
    /// Land a worktree whenever it is verified.
    pub auto: bool,
}

/// The commits that the main line gets for a branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    #[default]
    Rebase,
    Merge,
    Squash,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NewTasks {
    /// The kind of agent that `muster new` starts.
    pub agent: Option<String>,
}

impl Default for Prompts {
    fn default() -> Self {
        Self { record: true }
    }
}

impl Default for Verdicts {
    fn default() -> Self {
        Self { auto: true, allow_test_changes: false }
    }
}

impl Default for Gates {
    fn default() -> Self {
        Self { plan: true, stop_retries: 0 }
    }
}

impl Settings {
    /// The settings of the checkout at `root`; the defaults if it has none.
    ///
    /// A linked worktree without the file has those of the main checkout, where it may be
    /// uncommitted. `[worktree]` is the main checkout's in any case, if that has one.
    pub fn load(root: &Path) -> Result<Self> {
        let main = Project::repository_at(root).and_then(|project| project.main_checkout());
        let main = main.as_deref().map_or(Ok(None), Self::read);
        let Some(own) = Self::read(root)? else { return Ok(main?.unwrap_or_default()) };
        let of_main = main.ok().flatten().and_then(|main| main.worktree);
        Ok(Self { worktree: of_main.or(own.worktree), ..own })
    }

    fn read(root: &Path) -> Result<Option<Self>> {
        let text = file::read_text_if_present(root.join(SETTINGS_NAME));
        let text = text.map_err(Error::io)?;
        text.as_deref().map(Self::parse).transpose()
    }

    pub(crate) fn parse(text: &str) -> Result<Self> {
        // A carriage return kept in a string of several lines would become part of a command.
        let text = &text.replace("\r\n", "\n");
        let mut settings: Self = toml::from_str(text).map_err(invalid)?;
        // Read apart, because an error inside a flattened table would lose its line.
        settings.automation = toml::from_str(text).map_err(invalid)?;
        let keys = toml::from_str::<toml::Table>(text).map_err(invalid)?.into_iter();
        settings.unknown_keys =
            keys.map(|(key, _)| key).filter(|key| !KEYS.contains(&key.as_str())).collect();
        if settings.confinement.writable.iter().any(|path| path.trim().is_empty()) {
            return Err(invalid("a writable path is empty"));
        }
        let mut names = HashSet::new();
        for Check { name, command, timeout_seconds } in &settings.checks {
            if name.trim().is_empty() || !names.insert(name) {
                return Err(invalid(format!(
                    "each check needs a name of its own, unlike {name:?}"
                )));
            }
            if command.trim().is_empty() || *timeout_seconds == 0 {
                return Err(invalid(format!(
                    "check {name:?} needs a command and a timeout above 0"
                )));
            }
        }
        Protected::new(settings.protect.clone())?;
        Ok(settings)
    }
}

pub(crate) fn invalid(reason: impl ToString) -> Error {
    Error::new("invalid_settings", format!("{SETTINGS_NAME}: {}", reason.to_string().trim_end()))
}

/// The paths that only a human may let change. Patterns read as in `.gitignore`, without `!`.
#[derive(Clone, Debug, Default)]
pub struct Protected {
    patterns: Vec<String>,
    globs: GlobSet,
}

impl Protected {
    pub fn new(patterns: Vec<String>) -> Result<Self> {
        let mut globs = GlobSet::builder();
        for pattern in &patterns {
            if pattern.starts_with('!') || pattern.trim_matches('/').trim().is_empty() {
                return Err(invalid(format!("{pattern:?} cannot be a protected pattern")));
            }
            let glob = from_root(pattern);
            for glob in [format!("{glob}/**"), glob] {
                globs
                    .add(GlobBuilder::new(&glob).literal_separator(true).build().map_err(invalid)?);
            }
        }
        Ok(Self { patterns, globs: globs.build().map_err(invalid)? })
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    /// Whether a path, relative to the project's root, is protected.
    pub fn covers(&self, path: impl AsRef<Path>) -> bool {
        let path = path.as_ref();
        self.globs.is_match(path)
            && !crate::protected::is_cache(&path.to_string_lossy(), &self.patterns)
    }

    /// Whether a pattern names this folder or something in it. Others, such as `node_modules`,
    /// are not worth searching when git ignores them.
    pub(crate) fn reaches_into(&self, dir: &str) -> bool {
        self.covers(dir.trim_end_matches('/'))
            || self.covers(format!("{dir}*"))
            || self.patterns.iter().any(|pattern| from_root(pattern).starts_with(dir))
    }
}

fn from_root(pattern: &str) -> String {
    let pattern = pattern.trim_end_matches('/');
    if pattern.contains('/') {
        pattern.trim_start_matches("./").trim_start_matches('/').to_owned()
    } else {
        format!("**/{pattern}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_read_as_in_gitignore() {
        let patterns = ["migrations/", ".env", "/deploy/*.yml", "./keys/**"];
        let protected = Protected::new(patterns.map(String::from).into()).unwrap();
        for path in
            ["migrations/a/1.sql", "db/migrations/1.sql", "a/.env", "deploy/a.yml", "keys/k"]
        {
            assert!(protected.covers(path), "{path}");
        }
        for path in ["migrations.md", ".env.example", "deploy/a/b.yml", "a/keys/k"] {
            assert!(!protected.covers(path), "{path}");
        }
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let text = "\u{feff}protect = ['a']\r\n[[check]]\r\nname = 't'\r\ncommand = '''\r\na\r\nb\r\n'''\r\n";
        assert_eq!(Settings::parse(text).unwrap().checks[0].command, "a\nb\n");
    }

    #[test]
    fn a_misspelt_key_of_a_check_is_an_error_with_its_line() {
        let error = Settings::parse("[[check]]\nname = 't'\ncmd = 'true'\n").unwrap_err();
        assert!(error.message.contains("line 3") && error.message.contains("cmd"), "{error}");
    }
}
