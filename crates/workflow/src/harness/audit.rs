//! Drift: where the files and the manifest disagree. No model is involved.

use serde::{Deserialize, Serialize};

use super::registry::{BEGIN, Harness};
use super::{Files, MANIFEST, POINTER, Registry, fingerprint, role_path, workflow_path};
use crate::Source;
use crate::lint::lint;
use crate::role::Document;

const MAX_SKILL_LINES: usize = 500;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Drift {
    pub path: String,
    pub problem: String,
}

fn drift(path: &str, problem: impl Into<String>) -> Drift {
    Drift { path: path.to_owned(), problem: problem.into() }
}

pub fn audit(files: &Files) -> Vec<Drift> {
    let registry = match Registry::read(files) {
        Ok(Some(registry)) => registry,
        Ok(None) if has_traces(files) => return vec![drift(MANIFEST, "is missing")],
        Ok(None) => return Vec::new(),
        Err(error) => return vec![drift(MANIFEST, format!("is damaged: {error}"))],
    };
    let mut found = Vec::new();
    for (domain, harness) in &registry.harnesses {
        found.extend(changed_files(harness, files));
        found.extend(flaws(domain, files));
    }
    let is_listed = |path| registry.harnesses.values().any(|one| one.files.contains_key(path));
    let strays = files.iter().filter(|(path, text)| is_generated(path, text) && !is_listed(*path));
    found.extend(strays.map(|(path, _)| drift(path, "is not in the manifest")));
    if files.get(POINTER) != Some(&registry.pointer(files)) {
        found.push(drift(POINTER, "does not point to the harnesses of the manifest"));
    }
    found
}

fn changed_files(harness: &Harness, files: &Files) -> Vec<Drift> {
    let own = harness.files.iter().filter_map(|(path, registered)| match files.get(path) {
        None => Some(drift(path, "is missing")),
        Some(text) if fingerprint(text) != *registered => Some(drift(path, "has changed")),
        Some(_) => None,
    });
    let borrowed = harness.blueprint.roles.iter().filter(|role| role.instructions.is_none());
    let lost = borrowed.map(|role| role_path(&role.name)).filter(|path| !files.contains_key(path));
    own.chain(lost.map(|path| drift(&path, "is missing"))).collect()
}

/// What is wrong with a domain's files in themselves. Lint is strict here.
pub(super) fn flaws(domain: &str, files: &Files) -> Vec<Drift> {
    let workflow = workflow_path(domain);
    let (skills, schemas) =
        (format!(".claude/skills/{domain}-"), format!(".charlie/schemas/{domain}."));
    let mut found = Vec::new();
    for (path, text) in files {
        if *path == workflow {
            found.extend(lint(&Source::new(path, text)).iter().map(|problem| {
                drift(path, format!("fails the lint at line {}: {}", problem.line, problem.message))
            }));
        } else if path.starts_with(&skills) && text.lines().count() >= MAX_SKILL_LINES {
            found.push(drift(path, format!("must have under {MAX_SKILL_LINES} lines")));
        } else if path.starts_with(&schemas)
            && let Err(error) = serde_json::from_str::<serde_json::Value>(&super::normalized(text))
        {
            found.push(drift(path, format!("is not JSON: {error}")));
        }
    }
    found
}

/// The domain that a role's file says it belongs to.
pub(super) fn owner(text: &str) -> Option<String> {
    Document::parse(text).field("harness")
}

fn is_generated(path: &str, text: &str) -> bool {
    path.starts_with(".charlie/schemas/")
        || (path.starts_with(".claude/agents/") && owner(text).is_some())
}

/// Whether a harness has ever been built here.
pub(super) fn has_traces(files: &Files) -> bool {
    files.get(POINTER).is_some_and(|text| text.contains(BEGIN))
        || files.iter().any(|(path, text)| is_generated(path, text))
}
