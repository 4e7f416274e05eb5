//! Goals, tasks, evidence, checks and completion packets: what makes "done" a guarded change.
//!
//! Everything here is synchronous and needs no server. What only a person may do takes a
//! [`Presence`].

mod assess;
mod audit;
mod blobs;
mod changes;
mod check;
mod checkouts;
mod criteria;
mod dashboard;
mod decisions;
mod definition;
mod doctor;
mod error;
mod evidence;
mod export;
mod git;
mod goals;
mod handoff;
pub mod init;
mod packet;
mod products;
mod project;
mod protected;
mod records;
mod recovery;
mod redact;
mod retention;
mod runner;
mod scripts;
mod settings;
mod setup;
mod status;
mod store;
mod tasks;
mod test_changes;
pub mod text;
mod tree;
mod trust;
mod validate;
mod verify;

use std::{
    io::Write,
    path::{Path, PathBuf},
};

pub use muster_ledger_records::*;
pub use muster_verdict::Verdict;

pub use crate::{
    audit::{Event, LOG_NAME},
    check::{CHECKED_LEDGER, CheckRun, Obstacle, RefusedWrite},
    dashboard::Fleet,
    error::{Error, Result},
    project::Project,
    redact::Secrets,
    retention::{Forget, Forgotten, MAX_KEPT_AGE, size_on_disk},
    runner::{Observer, Origin, Priority, Progress},
    settings::{Automation, Protected, SETTINGS_NAME, Settings, Strategy},
    setup::{Furnished, SetupTurn},
    status::MAX_DETAIL_CHARS,
    store::DATABASE_NAME,
    tasks::Todo,
    test_changes::{failed_tests, is_test_path},
    tree::{Delta, Mode as FileMode, Side, Snapshot},
    trust::TrustRequest,
    verify::RUN_LOCK_NAME,
};
use crate::{
    blobs::Blobs,
    records::Protection,
    store::{Store, Tx},
};

/// Who is asking, and from where.
#[derive(Clone, Debug)]
pub struct Caller {
    /// Commands run here, and relative paths start here.
    pub cwd: PathBuf,
    /// The caller's pane, from [`Caller::pane_name`]. It owns the goals that it starts.
    pub pane: Option<String>,
}

impl Caller {
    /// Pane ids repeat between sessions, which share a ledger.
    pub fn pane_name(session: Option<&str>, pane_id: &str) -> String {
        session.map_or_else(|| pane_id.to_owned(), |session| format!("{session}/{pane_id}"))
    }
}

/// One connection to a project's ledger. Any number may be open, in any processes.
pub struct Ledger {
    project: Project,
    caller: Caller,
    store: Store,
    blobs: Blobs,
}

impl Ledger {
    /// Opens, or creates, the ledger of the project that the caller is in.
    pub fn open(caller: Caller, state_dir: &Path) -> Result<Self> {
        Self::of(Project::locate(&caller.cwd, state_dir)?, caller)
    }

    pub fn of(project: Project, caller: Caller) -> Result<Self> {
        project.prepare_ledger_dir()?;
        let dir = &project.ledger_dir;
        let ledger = Self { store: Store::open(dir)?, blobs: Blobs::new(dir), project, caller };
        // A ledger that cannot be pruned still works, and `validate` says what is wrong with it.
        let _ = ledger.prune_if_due();
        Ok(ledger)
    }

    pub fn project(&self) -> &Project {
        &self.project
    }

    fn write<T>(&self, change: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        if std::env::var_os(CHECKED_LEDGER).is_some_and(|it| it == self.project.ledger_dir) {
            return Err(Error::new("inside_check", "a check cannot change its project's ledger"));
        }
        self.store.write(self.caller.pane.as_deref(), &self.project.worktree, change)
    }
}

fn now_unix_ms() -> i64 {
    muster_os::now_unix_ms() as i64
}

/// Replaces a file in one step without waiting for the disk: for what can be made again.
fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let replace = || {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    };
    replace().map_err(Error::at(path))
}
