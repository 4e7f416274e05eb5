//! Adding a worktree.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use muster_ledger::{Caller, Furnished, Ledger, Project, Settings};
use muster_os::file::Lock;
use muster_os::folder::real;
use muster_os::git::{self, Git};
use muster_protocol::api::{ApiError, Preparation, Setup, WorktreeCreate};

use crate::branch::Branch;
use crate::remove::Care;
use crate::unfinished::Step;
use crate::{Checkout, Repository, Result, Trash};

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
    pub fn add(&self, request: &WorktreeCreate, home: &Path, trash: &Trash) -> Result<Addition> {
        let turn = self.lock().map_err(failed)?;
        let name = request.branch.clone().unwrap_or_else(invent_branch);
        Settings::load(self.furnisher()).map_err(|it| ApiError::new("invalid_settings", it))?;
        let now = self.tidy(trash)?;
        let branch = now.branch(&name, request.base.as_deref())?;
        let mut warnings = Vec::new();
        let path = request.path.as_deref().map(|path| real(Path::new(path)));
        // One that git finished after the server that asked for it had died.
        let orphan = now.on(&branch.name).ok().filter(|checkout| {
            self.note_on(&checkout.path).exists()
                && path.as_ref().is_none_or(|path| *path == checkout.path)
        });
        let checkout = match orphan {
            Some(checkout) => checkout.clone(),
            None => {
                let is_new = branch.start.is_some() && branch.upstream.is_none();
                if !is_new && request.base.as_deref().is_some_and(|base| base != "HEAD") {
                    warnings.push(format!("the branch {name} exists, so the base was not used"));
                }
                let default = || free_path(&real(home).join(self.name()), &slug(&branch.name));
                now.fill(&path.unwrap_or_else(default), &branch, &turn, trash, &mut warnings)?
            }
        };
        let preparation = self.prepare(&checkout.path, warnings);
        self.note_on(&checkout.path).end();
        Ok(Addition { checkout, preparation })
    }

    /// Whether there is a worktree at `path` that is not being added or removed.
    pub fn has_finished(&self, path: &Path) -> bool {
        let path = real(path);
        self.at(&path).is_ok() && path.exists() && !self.note_on(&path).exists()
    }

    /// Has git make the worktree. The caller ends its note.
    fn fill(
        &self,
        path: &Path,
        branch: &Branch,
        turn: &Lock,
        trash: &Trash,
        warnings: &mut Vec<String>,
    ) -> Result<Checkout> {
        if path.exists() && !path.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
            return Err(failed(format!("{} already exists", path.display())));
        }
        if self.at(path).is_ok_and(|checkout| !checkout.is_prunable) {
            return Err(failed(format!("git keeps {} for a locked worktree", path.display())));
        }
        let Branch { name, start, upstream } = branch;
        // git still reserves the place and the branch of a folder that was deleted by hand.
        let is_in_the_way = |it: &&Checkout| {
            it.is_prunable
                && (it.path == path || it.branch.as_ref() == Some(name) && !it.path.exists())
        };
        for deleted in self.linked.iter().filter(is_in_the_way) {
            let removal = self.delete(deleted, trash, Care::KeepAll).map_err(failed)?;
            warnings.extend(removal.warnings);
            warnings.extend(removal.trash.map(|trash| {
                format!("what was left of {} is in {}", deleted.path.display(), trash.display())
            }));
        }
        let step = Step::Adding { branch: name.clone(), made_at: start.clone() };
        let note = self.begin(path, &step).map_err(failed)?;
        let add = || {
            if let Some(start) = start {
                self.git(&["branch", "--", name, start])?;
            }
            if let Some(upstream) = upstream {
                // It fails for a remote's branch that no fetch keeps up to date.
                let _ = self.git(&["branch", "--set-upstream-to", upstream, "--", name]);
            }
            let mut git = Git::new(&self.source, ["worktree", "add", "--quiet", "--"]);
            git.arg(path).arg(name).without_terminal().time_limit(git::TRANSFER_TIME_LIMIT);
            // git shares the lock, so that nobody tidies up under one that outlives the server.
            io::Result::Ok(git.holding(turn.as_fd().try_clone_to_owned()?).bytes()?)
        };
        let (added, now) = (add(), Self::find(&self.source)?);
        let made = now.at(path).ok().filter(|it| it.branch.as_ref() == Some(name));
        // A failing post-checkout hook leaves a whole worktree.
        if let Some(checkout) = made.filter(|checkout| now.is_whole(checkout)) {
            warnings.extend(added.err().map(|error| error.to_string()));
            return Ok(checkout.clone());
        }
        now.undo_adding(path, name, start.as_deref(), trash);
        note.end();
        Err(failed(added.err().unwrap_or_else(|| io::Error::other("git made no worktree"))))
    }

    /// The checkout that a new worktree gets its ignored files and submodules from.
    fn furnisher(&self) -> &Path {
        if self.main.is_bare { &self.source } else { &self.main.path }
    }

    fn prepare(&self, path: &Path, mut warnings: Vec<String>) -> Preparation {
        let Some(project) = Project::repository_at(path) else {
            return Preparation { warnings, ..Preparation::default() };
        };
        let Furnished { copied, warnings: more } = project.furnish(self.furnisher());
        warnings.extend(more);
        let setup = setup_of(project).unwrap_or_else(|error| {
            warnings.push(format!("no set-up was run: {error}"));
            None
        });
        Preparation { copied, setup, warnings }
    }
}

fn setup_of(project: Project) -> muster_ledger::Result<Option<Setup>> {
    let Some(setup) = project.definition()?.setup else { return Ok(None) };
    let caller = Caller { cwd: project.root.clone(), pane: None };
    let is_trusted = Ledger::of(project, caller)?.trusts_setup(&setup)?;
    Ok(Some(if is_trusted { Setup::Started } else { Setup::NeedsTrust }))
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

pub(crate) fn failed(message: impl std::fmt::Display) -> ApiError {
    ApiError::new("worktree_create_failed", message)
}
