//! What a job works with: the server's means, and the repository as it is now.

use std::any::Any;
use std::cell::OnceCell;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use muster_ledger::{Caller, Ledger, Observer, Origin, Project, Settings, Strategy};
use muster_os::env::Environment;
use muster_os::git::Git;
use muster_worktree::Repository;

use crate::main_line::MainLine;
use crate::{Error, Result, Shell};

/// Leave to run the checks, until it is dropped.
pub type Room = Box<dyn Any>;

/// What the server gives a job.
pub struct Runner {
    /// The git folder that the repository's worktrees share.
    pub repository: PathBuf,
    pub state_dir: PathBuf,
    pub shell: Shell,
    /// That of the agent in the worktree which the job is about.
    pub agent_environment: Option<Environment>,
    /// Waits in the machine's queue of runs. It fails once the job is cancelled.
    pub wait_for_room: Box<dyn Fn() -> io::Result<Room> + Send>,
    pub cancel: Arc<AtomicBool>,
}

pub(crate) struct Site<'a> {
    pub runner: &'a Runner,
    pub repository: Repository,
    pub main_line: MainLine,
    user: OnceCell<Environment>,
}

impl<'a> Site<'a> {
    pub fn open(runner: &'a Runner) -> Result<Self> {
        let repository = Repository::find(&runner.repository)?;
        let main_line = MainLine::of(&repository)?;
        Ok(Self { runner, repository, main_line, user: OnceCell::new() })
    }

    pub fn git(&self, args: &[&str]) -> Git {
        Git::new(&self.repository.main.path, args)
    }

    /// What the user's own commands have: their `PATH` for hooks, their identity and their keys.
    pub fn user_environment(&self) -> &Environment {
        self.user.get_or_init(|| self.runner.shell.environment_in(&self.repository.main.path, &[]))
    }

    pub fn git_as_user(&self, folder: &Path, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Git {
        let mut git = Git::new(folder, args);
        for (name, value) in self.user_environment().iter() {
            if let Some(name) = name.to_str().filter(|it| !it.ends_with("_PATHSPECS")) {
                git.env(name, value);
            }
        }
        git.env("GIT_TERMINAL_PROMPT", "0").without_terminal();
        git
    }

    pub fn require_identity(&self, folder: &Path) -> Result<()> {
        if self.git_as_user(folder, ["var", "GIT_COMMITTER_IDENT"]).output()?.code == 0 {
            return Ok(());
        }
        Err(Error::other(
            "git has no identity to commit with; run `git config --global user.name NAME` and \
             `git config --global user.email ADDRESS`",
        ))
    }

    pub fn strategy(&self) -> Result<Strategy> {
        Ok(Settings::load(&self.repository.main.path)?.automation.land.strategy)
    }

    /// For a run that is confined, as every automatic one is.
    pub fn observer(&self, environment: Environment) -> Observer<'static> {
        let (cancel, environment) = (Arc::clone(&self.runner.cancel), Some(environment));
        Observer { cancel, environment, origin: Origin::Automatic, ..Observer::default() }
    }
}

pub(crate) fn ledger_at(checkout: &Path) -> Result<Ledger> {
    let gone = || Error::other(format!("{} is no checkout any more", checkout.display()));
    let project = Project::repository_at(checkout).ok_or_else(gone)?;
    Ok(Ledger::of(project, Caller { cwd: checkout.to_owned(), pane: None })?)
}
