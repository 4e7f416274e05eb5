//! muster's share of `workflows/harness.js`: the scan before it, and the services that it calls.

use serde::{Deserialize, Serialize};

use super::audit::{flaws, has_traces, owner};
use super::blueprint::Blueprint;
use super::registry::{Change, Harness};
use super::{
    Drift, Files, MANIFEST, Mode, POINTER, Registry, audit, check_name, fingerprint, normalized,
    render, role_path, trigger_path, workflow_path,
};

/// The script's `args`. The journal keeps it, so a resume sees the project as the build did, and
/// can bring back a lost manifest.
#[derive(Debug, Serialize, Deserialize)]
pub struct Survey {
    pub domain: String,
    request: String,
    /// Set if the user chose.
    mode: Option<Mode>,
    existing: Option<Harness>,
    drift: Vec<Drift>,
    /// Roles that are not this harness's. It may use them, and never writes them.
    other_roles: Vec<String>,
    /// The workflow's text, if it is not what its blueprint gives.
    edited_workflow: Option<String>,
    registry: Registry,
    /// This harness's files as they were.
    files: Files,
}

#[derive(Debug, thiserror::Error)]
pub enum Unbuildable {
    #[error("{MANIFEST} is missing")]
    NoManifest,
    #[error("{MANIFEST} is damaged: {0}")]
    DamagedManifest(String),
    #[error("{MANIFEST} does not list {0}")]
    Unlisted(String),
}

#[derive(Debug, Deserialize)]
pub struct Draft {
    mode: Mode,
    blueprint: Blueprint,
    /// Replaces the rendered workflow, where the old one was edited by hand.
    script: Option<String>,
    #[serde(default)]
    summary: String,
}

#[derive(Debug, Default)]
pub struct Changes {
    /// In order: the manifest comes last, so that it never lists what isn't there.
    pub write: Vec<(String, String)>,
    pub remove: Vec<String>,
    /// Files that someone else made or changed meanwhile, which stay as they are.
    pub kept: Vec<String>,
}

impl Survey {
    pub fn take(
        domain: &str,
        request: &str,
        mode: Option<Mode>,
        project: &Files,
    ) -> Result<Self, Unbuildable> {
        let mut paths = vec![workflow_path(domain), trigger_path(domain)];
        let occupied = paths.iter().find(|path| project.contains_key(*path)).cloned();
        let is_partial = mode.is_some() || occupied.is_some();
        let registry = match Registry::read(project) {
            read if mode == Some(Mode::New) => read.ok().flatten().unwrap_or_default(),
            Err(error) => return Err(Unbuildable::DamagedManifest(error)),
            Ok(None) if is_partial || has_traces(project) => return Err(Unbuildable::NoManifest),
            Ok(Some(registry)) if is_partial && !registry.harnesses.contains_key(domain) => {
                return Err(Unbuildable::Unlisted(occupied.unwrap_or_else(|| domain.to_owned())));
            }
            Ok(registry) => registry.unwrap_or_default(),
        };
        let existing = registry.harnesses.get(domain).cloned();
        let rendered = rendering(domain, existing.as_ref());
        paths.extend(rendered.keys().cloned());

        let mut other_roles = Vec::new();
        for (path, text) in project {
            let role = path.strip_prefix(".claude/agents/").and_then(|f| f.strip_suffix(".md"));
            match role {
                Some(role) if paths.contains(path) || owner(text).is_some_and(|o| o == domain) => {
                    paths.extend([path.clone(), super::skill_path(domain, role)]);
                }
                Some(role) => other_roles.push(role.to_owned()),
                None if path.starts_with(&format!(".charlie/schemas/{domain}.")) => {
                    paths.push(path.clone());
                }
                None => {}
            }
        }
        let present = |path: String| project.get(&path).map(|text| (path, normalized(text)));
        let files: Files = paths.into_iter().filter_map(present).collect();
        let workflow = workflow_path(domain);
        Ok(Self {
            domain: domain.to_owned(),
            request: request.to_owned(),
            mode,
            existing,
            drift: audit(project),
            other_roles,
            edited_workflow: (files.get(&workflow).cloned())
                .filter(|text| rendered.get(&workflow) != Some(text)),
            registry,
            files,
        })
    }

    /// The files that the harness would have. Only a full build replaces edits made by hand.
    pub fn files(&self, draft: &Draft) -> Result<Files, String> {
        check_name(&self.domain).and_then(|()| draft.blueprint.check())?;
        let mut files = render::files(&self.domain, &draft.blueprint);
        if draft.mode != Mode::New {
            let before = rendering(&self.domain, self.existing.as_ref());
            for (path, text) in &mut files {
                let edited = self.files.get(path).filter(|found| before.get(path) != Some(found));
                if let Some(edited) = edited {
                    text.clone_from(edited);
                }
            }
        }
        files.extend(draft.script.clone().map(|script| (workflow_path(&self.domain), script)));
        Ok(files)
    }

    pub fn problems(&self, draft: &Draft, files: &Files) -> Vec<String> {
        let lost = (draft.blueprint.roles.iter())
            .filter(|role| role.instructions.is_none() && !self.other_roles.contains(&role.name))
            .map(|role| format!("{} is missing", role_path(&role.name)));
        let flaws = flaws(&self.domain, files).into_iter();
        flaws.map(|Drift { path, problem }| format!("{path} {problem}")).chain(lost).collect()
    }

    /// What to do to the project, as it is now, to register a draft.
    pub fn register(&self, draft: &Draft, project: &Files) -> Result<Changes, String> {
        let files = self.files(draft)?;
        let hashes = files.iter().map(|(path, text)| (path.clone(), fingerprint(text))).collect();
        let history = self.existing.as_ref().map(|old| old.history.clone()).unwrap_or_default();
        let mut harness = Harness { blueprint: draft.blueprint.clone(), files: hashes, history };
        if self.existing.as_ref() != Some(&harness) {
            harness.history.push(Change { mode: draft.mode, summary: draft.summary.clone() });
        }
        let current = Registry::read(project).ok().flatten();
        let mut registry = current.unwrap_or_else(|| self.registry.clone());
        let replaced = registry.harnesses.insert(self.domain.clone(), harness.clone());
        if replaced.is_some_and(|found| Some(&found) != self.existing.as_ref() && found != harness)
        {
            return Err(format!("{} has been rebuilt since this build began", self.domain));
        }

        let mut changes = Changes::default();
        let now = |path: &String| project.get(path).map(|text| normalized(text));
        for (path, text) in &files {
            match now(path) {
                Some(found) if found == normalized(text) => {}
                Some(found) if self.files.get(path) != Some(&found) => {
                    changes.kept.push(path.clone())
                }
                _ => changes.write.push((path.clone(), text.clone())),
            }
        }
        let is_borrowed = |path: &String| {
            let mut roles = registry.harnesses.values().flat_map(|one| &one.blueprint.roles);
            roles.any(|role| role_path(&role.name) == *path)
        };
        for (path, text) in self.files.iter().filter(|_| draft.mode == Mode::New) {
            if !files.contains_key(path) && !is_borrowed(path) && now(path).as_ref() == Some(text) {
                changes.remove.push(path.clone());
            }
        }
        for (path, text) in [(POINTER, registry.pointer(project)), (MANIFEST, registry.to_text())] {
            if project.get(path) != Some(&text) {
                changes.write.push((path.to_owned(), text));
            }
        }
        Ok(changes)
    }
}

fn rendering(domain: &str, harness: Option<&Harness>) -> Files {
    harness.map(|harness| render::files(domain, &harness.blueprint)).unwrap_or_default()
}
