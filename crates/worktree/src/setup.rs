//! A project's `[worktree]` settings, and whether a person has trusted its set-up command.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use muster_os::file;
use muster_protocol::api::ApiError;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::{Repository, Result};

/// One pattern a line, as in `.gitignore`. Other worktree tools read it too.
const INCLUDE_FILE: &str = ".worktreeinclude";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub copy: Vec<String>,
    setup: Option<String>,
    /// The checkout that they were read from.
    #[serde(skip)]
    pub root: PathBuf,
}

impl Settings {
    /// Those of the main checkout, or if the repository is bare, of `checkout`.
    pub fn load(repository: &Repository, checkout: &Path) -> Result<Self> {
        let root = if repository.main.is_bare { checkout } else { &repository.main.path };
        let mut settings: Self = muster_ledger::Settings::load(root)
            .and_then(|project| project.section("worktree"))
            .map_err(|error| ApiError::new("invalid_settings", error))?;
        match file::read_text(root.join(INCLUDE_FILE)) {
            Ok(text) => settings.copy.extend(text.lines().map(str::to_owned)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(ApiError::new("invalid_settings", error)),
        }
        Ok(Self { root: root.to_owned(), ..settings })
    }
}

/// The shell command that makes a checkout ready to run.
pub struct SetupCommand {
    pub text: String,
    /// The checkout's files that the command names. A change to one needs new trust.
    pub scripts: BTreeMap<String, Vec<u8>>,
    trust_dir: PathBuf,
}

impl SetupCommand {
    /// The command for the checkout that the repository was found from, if the project has one.
    pub fn find(repository: &Repository) -> Result<Option<Self>> {
        let checkout = &repository.source;
        Ok(Self::of(repository, checkout, &Settings::load(repository, checkout)?))
    }

    pub(crate) fn of(
        repository: &Repository,
        checkout: &Path,
        settings: &Settings,
    ) -> Option<Self> {
        let text = settings.setup.clone().filter(|text| !text.trim().is_empty())?;
        let words = shlex::split(&text.replace([';', '&', '|', '(', ')'], " ")).unwrap_or_default();
        let is_tracked = |word: &String| {
            let args = ["--literal-pathspecs", "ls-files", "--error-unmatch", "--", word];
            checkout.join(word).is_file() && muster_os::git::run(checkout, &args).is_ok()
        };
        let scripts = words.into_iter().filter(is_tracked);
        let scripts =
            scripts.filter_map(|word| Some((word.clone(), fs::read(checkout.join(word)).ok()?)));
        let (scripts, trust_dir) = (scripts.collect(), repository.own_dir().join("trusted-setup"));
        Some(Self { text, scripts, trust_dir })
    }

    pub fn is_trusted(&self) -> bool {
        self.trust_file().exists()
    }

    /// The caller has seen to it that a person said so.
    pub fn trust(&self) -> io::Result<()> {
        file::write_atomically(self.trust_file(), &self.text)
    }

    fn trust_file(&self) -> PathBuf {
        let mut digest = Sha256::new_with_prefix(Sha256::digest(&self.text));
        self.scripts.values().for_each(|script| digest.update(Sha256::digest(script)));
        self.trust_dir.join(format!("v1-{:x}", digest.finalize()))
    }
}
