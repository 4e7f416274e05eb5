//! `muster.toml`, the project's own settings.
//!
//! `SECTIONS` lists every table in it, whichever part of muster reads that.

use std::{collections::HashSet, fs, io::ErrorKind, path::Path};

use globset::{GlobBuilder, GlobSet};
use serde::{Deserialize, de::DeserializeOwned};

use crate::{Check, Error, Result};

pub const SETTINGS_NAME: &str = "muster.toml";

const SECTIONS: &[&str] = &["gates", "prompts", "verdicts", "worktree"];

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Settings {
    #[serde(default, rename = "check")]
    pub checks: Vec<Check>,
    #[serde(default)]
    pub protect: Vec<String>,
    #[serde(skip)]
    pub automation: Automation,
    #[serde(flatten)]
    sections: toml::Table,
}

/// What the server does by itself in this project.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Automation {
    pub prompts: Prompts,
    pub verdicts: Verdicts,
    pub gates: Gates,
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
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gates {
    /// Refuse edits for planned work until its goal has tasks.
    pub plan: bool,
    /// How often failing checks send an agent back before a human is asked.
    pub stop_retries: u32,
}

impl Default for Prompts {
    fn default() -> Self {
        Self { record: true }
    }
}

impl Default for Verdicts {
    fn default() -> Self {
        Self { auto: true }
    }
}

impl Default for Gates {
    fn default() -> Self {
        Self { plan: true, stop_retries: 0 }
    }
}

impl Settings {
    /// The settings of the project at `root`; the defaults if it has none.
    pub fn load(root: &Path) -> Result<Self> {
        let path = root.join(SETTINGS_NAME);
        match fs::read_to_string(&path) {
            Ok(text) => Self::parse(&text),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(Error::at(&path)(error)),
        }
    }

    pub(crate) fn parse(text: &str) -> Result<Self> {
        let mut settings: Self = toml::from_str(text).map_err(invalid)?;
        // Read apart, because an error inside a flattened table would lose its line.
        settings.automation = toml::from_str(text).map_err(invalid)?;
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

    /// The table `[name]`, or its default when the file has none.
    pub fn section<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        let Some(table) = self.sections.get(name) else { return Ok(T::default()) };
        table.clone().try_into().map_err(|error| invalid(format!("in [{name}]: {error}")))
    }

    /// Top-level keys that nothing reads, which are most likely misspelt.
    pub fn unknown_keys(&self) -> Vec<&str> {
        self.sections.keys().map(String::as_str).filter(|key| !SECTIONS.contains(key)).collect()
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
        self.globs.is_match(path)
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
        let text = "\u{feff}protect = ['a']\r\n[[check]]\r\nname = 't'\r\ncommand = 'true'\r\n";
        assert_eq!(Settings::parse(text).unwrap().checks[0].command, "true");
    }

    #[test]
    fn a_misspelt_key_of_a_check_is_an_error_with_its_line() {
        let error = Settings::parse("[[check]]\nname = 't'\ncmd = 'true'\n").unwrap_err();
        assert!(error.message.contains("line 3") && error.message.contains("cmd"), "{error}");
    }
}
