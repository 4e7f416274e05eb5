//! Bringing a database that is lost, damaged or out of date back from the audit log.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use rusqlite::{Transaction, TransactionBehavior};

use crate::{
    Error, Result,
    audit::{self, History},
    blobs::Blobs,
    now_unix_ms,
    store::{DATABASE_NAME, Store},
};

/// In the name of each file that a repair took out of use, before the time.
pub(crate) const SET_ASIDE: &str = ".set-aside-";

impl Store {
    /// Loads the log if it has events that the database lacks. That follows the loss of the
    /// database, an older copy of it being put back, and a crash while pruning.
    pub fn catch_up(&self) -> Result<()> {
        if !self.log_is_ahead()? {
            return Ok(());
        }
        let transaction = Transaction::new_unchecked(&self.db, TransactionBehavior::Exclusive)?;
        if self.log_is_ahead()? {
            let (logged, stored) = (sound_log(&self.log)?, History::in_database(&self.db)?);
            if !logged.continues(&stored) {
                stored.write_to(&aside(&self.log))?;
            }
            // This drops a last line that a crash cut short.
            logged.write_to(&self.log)?;
            logged.load_into(&self.db)?;
        }
        Ok(transaction.commit()?)
    }

    fn log_is_ahead(&self) -> Result<bool> {
        // The log is written after the database, so it must be looked at first.
        let length = self.log.metadata().map_or(0, |log| log.len());
        if length == audit::newest(&self.db)?.log_end as u64 {
            return Ok(false);
        }
        let logged = audit::newest_in_log(&self.log)?;
        let stored = audit::newest(&self.db)?.seq;
        Ok(logged > stored || stored == 0 && length > 0)
    }
}

/// Fails if a ledger that has neither a database nor a log is not a new one.
pub(crate) fn refuse_if_lost(dir: &Path) -> Result<()> {
    let has_log = dir.join(audit::LOG_NAME).metadata().is_ok_and(|log| log.len() > 0);
    if has_log || Blobs::new(dir).list().is_empty() {
        return Ok(());
    }
    Err(beyond_repair(dir, "its audit log is missing"))
}

/// Takes the database out of use, provided that the log can take its place.
pub(crate) fn set_database_aside(dir: &Path) -> Result<()> {
    if sound_log(&dir.join(audit::LOG_NAME))?.events.is_empty() {
        return Err(beyond_repair(dir, "its audit log is missing"));
    }
    for suffix in ["-wal", "-shm", "-journal", ""] {
        set_aside(&dir.join(format!("{DATABASE_NAME}{suffix}")))?;
    }
    Ok(())
}

pub(crate) fn set_aside(path: &Path) -> Result<()> {
    match fs::rename(path, aside(path)) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::at(path)(error)),
        _ => Ok(()),
    }
}

/// A name beside `path` that nothing has, so that no repair overwrites what an earlier one kept.
fn aside(path: &Path) -> PathBuf {
    let named = |time| {
        let mut name = path.as_os_str().to_owned();
        name.push(format!("{SET_ASIDE}{time}"));
        PathBuf::from(name)
    };
    (now_unix_ms()..).map(named).find(|name| !name.exists()).unwrap_or_default()
}

fn sound_log(log: &Path) -> Result<History> {
    History::in_log(log)?.map_err(|line| {
        let dir = log.parent().unwrap_or(log);
        beyond_repair(dir, &format!("{} is damaged at line {line}", audit::LOG_NAME))
    })
}

fn beyond_repair(dir: &Path, cause: &str) -> Error {
    let quoted =
        |path: &Path| shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned();
    let message = format!(
        "the ledger's database is lost, damaged or out of date, and {cause}; restore {} from a backup, or move it away to start anew",
        dir.display()
    );
    Error::new("ledger_lost", message).remedy(format!("mv {} {}", quoted(dir), quoted(&aside(dir))))
}
