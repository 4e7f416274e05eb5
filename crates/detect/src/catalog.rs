//! Every known agent: the bundled manifests, and the user's files over them.
//!
//! A bundled manifest is parsed when its agent is first asked for. Recognising a process reads
//! only the few lines before each one's first table.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{fmt, io};

use crate::manifest::{Manifest, Origin};
use crate::process::{Process, normalise};
use crate::source::{Fault, Source};

macro_rules! bundle {
    ($($id:literal)*) => { [$(($id, include_str!(concat!("../manifests/", $id, ".toml")))),*] };
}

const BUNDLED: &[(&str, &str)] = &bundle! {
    "agy" "aider" "amp" "claude" "cline" "cn" "codex" "copilot" "crush" "cursor" "devin" "droid"
    "gemini" "grok" "hermes" "kilo" "kimi" "kiro" "letta" "maki" "mastracode" "muse" "omp"
    "opencode" "openhands" "pi" "qodercli" "qwen" "vibe"
};

/// The rules of an agent that has none of its own.
const SHARED_RULES: &str = include_str!("../manifests/shared.toml");

/// Where, in the config folder, the user's manifests are.
pub const USER_FOLDER: &str = "agent-detection";

pub(crate) fn is_bundled(id: &str) -> bool {
    BUNDLED.iter().any(|&(bundled, _)| bundled == id)
}

pub(crate) fn bundled_text(id: &str) -> Option<&'static str> {
    BUNDLED.iter().chain(&[("shared", SHARED_RULES)]).find(|it| it.0 == id).map(|it| it.1)
}

/// A user's file that was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub file: PathBuf,
    pub line: Option<usize>,
    pub reason: String,
    /// The agent that the file is named for, or last defined.
    pub agent: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file.display(), self.reason),
            None => write!(f, "{}: {}", self.file.display(), self.reason),
        }
    }
}

#[derive(Debug, Default)]
struct Entry {
    bundled: Option<&'static str>,
    header: OnceLock<Option<Source>>,
    user: Option<UserFile>,
    manifest: OnceLock<Arc<Manifest>>,
}

#[derive(Clone, Debug)]
struct UserFile {
    path: PathBuf,
    source: Arc<Source>,
}

impl Entry {
    fn header(&self) -> Option<&Source> {
        let parse = || Source::parse(self.bundled?.split("\n[").next()?).ok();
        self.header.get_or_init(parse).as_ref()
    }

    fn names(&self, get: impl Fn(&Source) -> &Option<Vec<String>>) -> &[String] {
        let own = self.user.as_ref().and_then(|file| get(&file.source).as_ref());
        own.or_else(|| get(self.header()?).as_ref()).map_or(&[], Vec::as_slice)
    }
}

#[derive(Debug)]
pub struct Catalog {
    agents: BTreeMap<String, Entry>,
    problems: Vec<Problem>,
    /// What `set_files` was last given.
    files: Vec<(PathBuf, Result<String, String>)>,
}

impl Default for Catalog {
    fn default() -> Self {
        Self::bundled()
    }
}

impl Catalog {
    pub fn bundled() -> Self {
        let entry = |&(id, text): &(&str, _)| {
            (id.to_owned(), Entry { bundled: Some(text), ..Entry::default() })
        };
        Self {
            agents: BUNDLED.iter().map(entry).collect(),
            problems: Vec::new(),
            files: Vec::new(),
        }
    }

    pub fn with_files(files: Vec<(PathBuf, io::Result<String>)>) -> Self {
        let mut catalog = Self::bundled();
        catalog.set_files(files);
        catalog
    }

    /// Replaces the user's files with these. A faulty one keeps what it last defined.
    ///
    /// Returns whether they differ from those given before.
    pub fn set_files(
        &mut self,
        files: impl IntoIterator<Item = (PathBuf, io::Result<String>)>,
    ) -> bool {
        let files: Vec<_> = files
            .into_iter()
            .map(|(path, text)| (path, text.map_err(|error| error.to_string())))
            .collect();
        if files == self.files {
            return false;
        }
        let before = std::mem::take(self);
        let mut accepted = BTreeMap::new();
        for (path, text) in &files {
            let stem = normalise(&path.file_stem().unwrap_or_default().to_string_lossy());
            let outcome = text.as_ref().map_err(|error| (None, error.clone())).and_then(|text| {
                self.accept(&stem, text.trim_start_matches('\u{feff}'))
                    .map_err(|fault| (Some(fault.line), fault.reason))
            });
            let mut refuse = |agent: &str, line, reason| {
                self.problems.push(Problem {
                    file: path.clone(),
                    line,
                    reason,
                    agent: agent.to_owned(),
                });
            };
            let (id, file) = match outcome {
                Ok((id, source)) => (id, UserFile { path: path.clone(), source: Arc::new(source) }),
                Err((line, reason)) => {
                    let last_good = before.defined_by(path);
                    refuse(
                        last_good.map_or(before.resolve(&stem).unwrap_or(&stem), |(id, _)| id),
                        line,
                        reason,
                    );
                    let Some((id, file)) = last_good else { continue };
                    (id.to_owned(), file.clone())
                }
            };
            match accepted.get(&id) {
                Some(UserFile { path: first, .. }) => {
                    refuse(&id, None, format!("{} already defines `{id}`", first.display()))
                }
                None => drop(accepted.insert(id, file)),
            }
        }
        for (id, file) in accepted {
            self.agents.entry(id).or_default().user = Some(file);
        }
        self.files = files;
        true
    }

    fn defined_by(&self, path: &Path) -> Option<(&str, &UserFile)> {
        self.agents.iter().find_map(|(id, entry)| {
            Some((id.as_str(), entry.user.as_ref().filter(|file| file.path == path)?))
        })
    }

    /// Checks one file, and says which agent it defines.
    fn accept(&self, stem: &str, text: &str) -> Result<(String, Source), Fault> {
        let source = Source::parse(text)?;
        source.check(text)?;
        let id = normalise(source.id.get_ref());
        let refuse = |reason| Err(Fault::at(text, source.id.span(), reason));
        let id = match (self.resolve(stem), self.resolve(&id)) {
            (Some(named), _) => {
                if !source.aliases.iter().chain([&id]).any(|name| self.resolve(name) == Some(named))
                {
                    return refuse(format!(
                        "the file is named for `{named}`, but its id is `{id}`"
                    ));
                }
                named.to_owned()
            }
            (None, Some(known)) => {
                return refuse(format!("rules for `{known}` belong in {known}.toml"));
            }
            (None, None) => id,
        };
        Ok((id, source.completed()))
    }

    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.agents.keys().map(String::as_str)
    }

    /// The id of the agent that goes by this id or process name.
    pub fn resolve(&self, name: &str) -> Option<&str> {
        let name = normalise(name);
        let named = |entry: &Entry| {
            entry.names(|source| &source.processes).iter().any(|other| normalise(other) == name)
        };
        let found = self
            .agents
            .get_key_value(&name)
            .or_else(|| self.agents.iter().find(|(_, entry)| named(entry)));
        found.map(|(id, _)| id.as_str())
    }

    /// The manifest of the agent that goes by this id or process name.
    pub fn get(&self, name: &str) -> Option<Arc<Manifest>> {
        let (id, entry) = self.agents.get_key_value(self.resolve(name)?)?;
        let build = || {
            let bundled = |text| Source::parse(text).ok().map(|it| Arc::new(it.completed()));
            let own = entry.user.as_ref().map(|file| file.source.clone());
            let mut layers: Vec<_> =
                own.into_iter().chain(entry.bundled.and_then(bundled)).collect();
            if layers.iter().all(|layer| layer.rules.is_none()) {
                layers.extend(bundled(SHARED_RULES));
            }
            let origin =
                entry.user.as_ref().map_or(Origin::Bundled, |file| Origin::File(file.path.clone()));
            Arc::new(Manifest::new(id.clone(), origin, layers))
        };
        Some(entry.manifest.get_or_init(build).clone())
    }

    /// The id of the agent that this process is, seen through an interpreter.
    pub fn recognise(&self, process: &Process) -> Option<&str> {
        // People call their own scripts `pi.py` too.
        let is_meant = |name: &str, id: &&str| !is_bundled(id) || !process.is_loose_script(name);
        process.names().find_map(|name| self.resolve(name).filter(|id| is_meant(name, id))).or_else(
            || {
                let script = process.script()?;
                let runs = |entry: &Entry| {
                    entry.names(|source| &source.scripts).iter().any(|part| script.contains(part))
                };
                self.agents.iter().find(|(_, entry)| runs(entry)).map(|(id, _)| id.as_str())
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_bundled_manifest_passes_the_checks_that_a_users_file_must() {
        for &(id, text) in BUNDLED.iter().chain(&[("shared", SHARED_RULES)]) {
            let source = Source::parse(text).unwrap_or_else(|fault| panic!("{id}: {fault:?}"));
            source.check(text).unwrap_or_else(|fault| panic!("{id}: {fault:?}"));
            assert_eq!(source.id.get_ref(), id);
        }
        assert!(Catalog::bundled().agents.values().all(|entry| entry.header().is_some()));
    }
}
