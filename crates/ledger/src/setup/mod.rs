//! Making a linked worktree ready to run: copied files, submodules, and the set-up command.

mod copy;
mod submodules;

use std::{fs, io, path::Path};

use muster_os::{env::Environment, file, folder};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    Error, Observer, Progress, Project, Result, Settings, Setup,
    check::{
        environment, node,
        python::{VENV_NAMES, Venv},
    },
    checkouts::Checkouts,
    runner,
};

const FURNISHED_NAME: &str = "furnished";
const LOCK_NAME: &str = "setup.lock";
const RECORD_NAME: &str = "setup.json";

/// The starts of the names of files that say what a set-up installs.
const DEPENDENCY_FILES: &[&str] = &[
    "package",
    "pnpm-",
    "yarn.lock",
    "bun.lock",
    "pyproject.toml",
    "setup.",
    "requirements",
    "uv.lock",
    "poetry.lock",
    "Pipfile",
    "Gemfile",
    "composer.",
    "mix.",
];

/// What a worktree was given from the main checkout.
#[derive(Debug, Default)]
pub struct Furnished {
    pub copied: Vec<String>,
    pub warnings: Vec<String>,
}

impl Project {
    /// Gives a linked worktree the listed files and the submodules that `source` has. This runs
    /// nothing of the project's, so it needs no trust.
    pub fn furnish(&self, source: &Path) -> Furnished {
        let mut furnished = Furnished::default();
        let listed = Settings::load(source).map(|it| it.worktree.unwrap_or_default().copy);
        let copied = listed
            .map_err(io::Error::other)
            .and_then(|patterns| copy::listed_files(patterns, source, &self.root, &mut furnished));
        furnished
            .warnings
            .extend(copied.err().map(|error| format!("no files were copied: {error}")));
        submodules::check_out(source, &self.root, &mut furnished.warnings);
        if let Ok(dir) = self.worktree_dir() {
            // Without the note, it is only done again.
            let _ = crate::replace_file(&dir.join(FURNISHED_NAME), b"");
        }
        furnished
    }

    /// Furnishes a worktree that muster did not make.
    pub fn furnish_once(&self) {
        if self.worktree_dir().is_ok_and(|dir| !dir.join(FURNISHED_NAME).exists())
            && let Some(main) = self.main_checkout()
        {
            self.furnish(&main);
        }
    }

    /// The environment for the set-up, which is refused if it would replace what another checkout
    /// has installed.
    pub fn setup_environment(&self, inherited: Environment) -> Result<Environment> {
        let checkouts = Checkouts::seen_from(&self.root, self);
        for name in
            VENV_NAMES.iter().chain(&[node::MODULES]).filter(|it| self.root.join(it).is_dir())
        {
            if let Some(other) = checkouts.other_with(&self.root.join(name)) {
                let message = format!(
                    "{name} is a link into another checkout, {}; remove it, so that the set-up can run",
                    other.display()
                );
                return Err(Error::new("shared_dependencies", message));
            }
        }
        Ok(environment::for_setup(self, inherited))
    }

    /// One set-up at a time in a worktree, and no check meanwhile.
    pub fn take_setup_turn<'a>(
        &'a self,
        setup: &'a Setup,
        observer: &Observer,
    ) -> Result<SetupTurn<'a>> {
        let path = self.worktree_dir()?.join(LOCK_NAME);
        loop {
            if let Some(lock) = file::Lock::try_acquire(&path).map_err(Error::at(&path))? {
                return Ok(SetupTurn { project: self, setup, _lock: lock });
            }
            observer.tell(Progress::Waiting);
            observer.go_on()?;
            std::thread::sleep(runner::TICK);
        }
    }

    /// Whether dependencies are installed here, by whatever means.
    pub fn has_dependencies(&self) -> bool {
        has_venv(&self.root) || self.root.join(node::MODULES).is_dir()
    }
}

fn has_venv(checkout: &Path) -> bool {
    Venv::of(checkout).is_some_and(|venv| !venv.is_bare())
}

/// How a worktree's last set-up went.
#[derive(Serialize, Deserialize)]
struct Record {
    succeeded: bool,
    inputs: String,
}

/// When a check should have the set-up run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Need {
    None,
    /// If the check lacks something.
    OnDemand,
    /// If the check does not pass, since the last set-up failed.
    Again,
    Now,
}

pub struct SetupTurn<'a> {
    project: &'a Project,
    setup: &'a Setup,
    _lock: file::Lock,
}

impl SetupTurn<'_> {
    pub(crate) fn need(&self) -> Need {
        let path = self.project.worktree_dir().map(|dir| dir.join(RECORD_NAME));
        let text = path.ok().and_then(|path| file::read_text(path).ok());
        let can_borrow = || {
            self.project.main_checkout().is_some_and(|main| has_venv(&main))
                && !self.setup.command.contains("uv ")
        };
        match text.and_then(|text| serde_json::from_str(&text).ok()) {
            Some(Record { succeeded: false, .. }) => Need::Again,
            Some(Record { inputs, .. }) if inputs == self.inputs() => Need::None,
            Some(_) => Need::OnDemand,
            None if self.project.has_dependencies() || can_borrow() => Need::OnDemand,
            None => Need::Now,
        }
    }

    /// Notes how the set-up went.
    pub fn end(&self, succeeded: bool) -> Result<()> {
        let Project { root, .. } = self.project;
        // The lines that `init` added to .gitignore may not be committed yet.
        for name in VENV_NAMES.iter().chain(&[node::MODULES]) {
            let folder = root.join(name);
            let is_installed =
                *name == node::MODULES && folder.is_dir() || folder.join("pyvenv.cfg").exists();
            if is_installed && !self.project.ignores(&format!("{name}/")) {
                hide_from_git(&folder).map_err(Error::at(&folder))?;
            }
        }
        let record = serde_json::to_vec(&Record { succeeded, inputs: self.inputs() })?;
        crate::replace_file(&self.project.worktree_dir()?.join(RECORD_NAME), &record)
    }

    /// The checks passed, so what the set-up failed to do was done by hand, or is not needed.
    pub(crate) fn forget_failure(&self) {
        let _ = self.end(true);
    }

    /// Changes when running the set-up again might do more.
    fn inputs(&self) -> String {
        let lists_dependencies = |path: &std::path::PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            DEPENDENCY_FILES.iter().any(|start| name.starts_with(start))
        };
        let mut files: Vec<_> =
            folder::paths(&self.project.root).filter(lists_dependencies).collect();
        files.sort();
        let mut digest = Sha256::new_with_prefix(
            serde_json::json!([self.setup, self.project.has_dependencies()]).to_string(),
        );
        for path in files {
            digest.update(crate::blobs::sha256_of_file(&path).unwrap_or_default());
        }
        format!("{:x}", digest.finalize())
    }
}

/// Has git ignore a folder, without a change to the project's files.
pub(crate) fn hide_from_git(folder: &Path) -> io::Result<()> {
    let rules = folder.join(".gitignore");
    if rules.exists() { Ok(()) } else { fs::write(rules, "*\n") }
}
