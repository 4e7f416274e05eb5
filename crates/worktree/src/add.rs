//! Adding a worktree.

use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use muster_os::git;
use muster_protocol::api::{ApiError, Preparation, Setup, WorktreeCreate};

use crate::setup::Settings;
use crate::{Checkout, Repository, Result, SetupCommand, copy};

const QUALITIES: [&str; 16] = [
    "amber", "brisk", "calm", "clear", "deep", "early", "fair", "green", "high", "keen", "level",
    "mild", "north", "quiet", "swift", "wide",
];
const PLACES: [&str; 16] = [
    "bay", "brook", "cliff", "cove", "dune", "field", "ford", "glen", "grove", "heath", "lake",
    "marsh", "moor", "pass", "ridge", "shore",
];

/// A worktree that was just added.
pub struct Addition {
    pub checkout: Checkout,
    pub preparation: Preparation,
}

impl Repository {
    /// Adds a worktree, by default somewhere in `home`, and copies in the files that the project
    /// lists. A refused request leaves no branch and no directory.
    pub fn add(&self, request: &WorktreeCreate, home: &Path) -> Result<Addition> {
        let _turn = self.lock().map_err(failed)?;
        let git = |args: &[&str]| git::run(&self.source, args).map(|out| out.trim().to_owned());
        let branch = request.branch.clone().unwrap_or_else(invent_branch);
        if git(&["check-ref-format", "--branch", &branch]).ok().as_ref() != Some(&branch) {
            return Err(ApiError::invalid_request(format!("{branch:?} is no name for a branch")));
        }
        let path = match &request.path {
            Some(path) => PathBuf::from(path),
            None => free_path(&home.join(self.name()), &slug(&branch)),
        };
        if path.exists() && !path.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
            return Err(failed(format!("{} already exists", path.display())));
        }
        let settings = Settings::load(self, &self.source)?;
        let mut warnings = Vec::new();
        let is_new = git(&["show-ref", "--verify", &format!("refs/heads/{branch}")]).is_err();
        if is_new {
            let base = request.base.as_deref().unwrap_or("HEAD");
            let commit = format!("{base}^{{commit}}");
            let commit = git(&["rev-parse", "--verify", "--end-of-options", &commit])
                .map_err(|_| failed(format!("{base:?} names no commit to start from")))?;
            git(&["branch", "--", &branch, &commit]).map_err(failed)?;
        } else if request.base.as_deref().is_some_and(|base| base != "HEAD") {
            warnings.push(format!("the branch {branch} exists, so the base was not used"));
        }
        let added = git(&["worktree", "add", "--quiet", "--", &path.to_string_lossy(), &branch]);
        let checkout = match (Self::find(&self.source)?.at(&path), added) {
            (Ok(checkout), Ok(_)) => checkout.clone(),
            // A failing post-checkout hook leaves a whole worktree.
            (Ok(checkout), Err(error)) if checkout.branch.as_ref() == Some(&branch) => {
                warnings.push(error.to_string());
                checkout.clone()
            }
            (found, added) => {
                if is_new {
                    // It was made just above, and has no commits of its own.
                    let _ = git(&["branch", "--delete", "--force", "--", &branch]);
                }
                added.map_err(failed)?;
                found?.clone()
            }
        };
        let preparation = self.prepare(&checkout.path, &settings, warnings);
        Ok(Addition { checkout, preparation })
    }

    fn prepare(&self, path: &Path, settings: &Settings, warnings: Vec<String>) -> Preparation {
        let mut preparation = Preparation { warnings, ..Preparation::default() };
        if let Err(error) = copy::listed_files(settings, path, &mut preparation) {
            preparation.warnings.push(format!("no files were copied: {error}"));
        }
        preparation.setup = SetupCommand::of(self, path, settings)
            .map(|command| if command.is_trusted() { Setup::Started } else { Setup::NeedsTrust });
        preparation
    }
}

fn invent_branch() -> String {
    let [quality, place, high, low, ..] = RandomState::new().hash_one(()).to_le_bytes();
    let quality = QUALITIES[usize::from(quality) % QUALITIES.len()];
    let place = PLACES[usize::from(place) % PLACES.len()];
    format!("worktree/{quality}-{place}-{high:02x}{low:02x}")
}

fn slug(branch: &str) -> String {
    let lowered = branch.to_lowercase();
    let words = lowered.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let slug = words.collect::<Vec<_>>().join("-");
    if slug.is_empty() { "worktree".to_owned() } else { slug }
}

/// Two branches can share a slug, and two repositories a name.
fn free_path(folder: &Path, slug: &str) -> PathBuf {
    let (mut path, mut number) = (folder.join(slug), 1);
    while path.exists() {
        number += 1;
        path = folder.join(format!("{slug}-{number}"));
    }
    path
}

fn failed(message: impl std::fmt::Display) -> ApiError {
    ApiError::new("worktree_create_failed", message)
}
