//! The SQLite database: records, and the event that each change commits with.

use std::{
    fmt::Display,
    fs::File,
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, Params, Transaction, TransactionBehavior, config::DbConfig, params};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Error, GoalId, Result, audit};

/// Step `n` takes `user_version` from `n` to `n + 1`. A released step never changes.
const SCHEMA_STEPS: &[&str] = &["
    CREATE TABLE records (
        kind TEXT NOT NULL, id INTEGER NOT NULL, goal INTEGER, tag TEXT NOT NULL,
        body TEXT NOT NULL, UNIQUE (kind, id)
    ) STRICT;
    CREATE INDEX records_by_goal ON records (kind, goal, id);
    CREATE INDEX records_by_tag ON records (kind, tag, id);
    CREATE TABLE events (
        seq INTEGER PRIMARY KEY, log_end INTEGER NOT NULL UNIQUE, hash TEXT NOT NULL,
        line TEXT NOT NULL
    ) STRICT;
    CREATE TRIGGER events_are_not_updated BEFORE UPDATE ON events
        BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
    CREATE TRIGGER events_are_not_deleted BEFORE DELETE ON events
        BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
"];

const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

/// Each command reads the write-ahead log as it opens the database, so that log is kept short.
const CHECKPOINT_PAGES: u32 = 64;

pub(crate) trait Record: Serialize + DeserializeOwned {
    const KIND: &'static str;
    type Id: Copy + Display + From<u32> + Into<u32>;

    fn id(&self) -> Self::Id;
    fn index(&self) -> Index;
}

/// The two columns, beside its id, that a record can be looked up by.
pub(crate) struct Index {
    goal: Option<GoalId>,
    tag: String,
}

impl Index {
    pub fn new(goal: Option<GoalId>, tag: impl Display) -> Self {
        Self { goal, tag: tag.to_string() }
    }
}

pub(crate) struct Store {
    pub db: Connection,
    pub log: PathBuf,
}

impl Store {
    pub fn open(dir: &Path) -> Result<Self> {
        let db = Connection::open(dir.join("ledger.db"))?;
        db.busy_timeout(BUSY_TIMEOUT)?;
        // A checkpoint at every exit would cost a short command more than all its other work.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        db.pragma_update(None, "synchronous", "FULL")?;
        db.pragma_update(None, "journal_size_limit", 0)?;
        let store = Self { db, log: dir.join(audit::LOG_NAME) };
        if store.version()? != SCHEMA_STEPS.len() {
            store.migrate(dir)?;
        }
        Ok(store)
    }

    fn version(&self) -> Result<usize> {
        let version: u32 = self.db.pragma_query_value(None, "user_version", |row| row.get(0))?;
        Ok(version as usize)
    }

    fn migrate(&self, dir: &Path) -> Result<()> {
        // SQLite does not wait for its turn to change the journal mode.
        let lock = File::open(dir).map_err(Error::at(dir))?;
        lock.lock().map_err(Error::at(dir))?;
        let version = self.version()?;
        if version > SCHEMA_STEPS.len() {
            let message = format!(
                "the ledger in {} has format {version}, from a newer muster; upgrade muster",
                dir.display()
            );
            return Err(Error::new("ledger_too_new", message));
        }
        self.db.pragma_update(None, "journal_mode", "WAL")?;
        for (done, step) in SCHEMA_STEPS.iter().enumerate().skip(version) {
            let next = done + 1;
            self.db
                .execute_batch(&format!("BEGIN; {step} PRAGMA user_version = {next}; COMMIT"))?;
        }
        Ok(())
    }

    /// Runs guards and changes as one transaction, which no other writer can come between.
    pub fn write<T>(
        &self,
        by: Option<&str>,
        worktree: &str,
        change: impl FnOnce(&Tx) -> Result<T>,
    ) -> Result<T> {
        self.checkpoint_if_long()?;
        let transaction = Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate)?;
        let value = change(&Tx { db: &self.db, by, worktree })?;
        transaction.commit()?;
        // The change is safe by now. The next command retries the log, and `validate` reports it.
        let _ = audit::project(self);
        Ok(value)
    }

    /// Checkpointing just before a write lets that write start the write-ahead log afresh.
    fn checkpoint_if_long(&self) -> Result<()> {
        let wal = std::fs::metadata(self.log.with_file_name("ledger.db-wal"));
        if wal.is_ok_and(|wal| wal.len() > u64::from(CHECKPOINT_PAGES) * 4096) {
            self.db.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))?;
        }
        Ok(())
    }

    fn select<R: Record>(&self, clause: &str, params: impl Params) -> Result<Vec<R>> {
        let sql = format!("SELECT body FROM records WHERE kind = '{}' {clause}", R::KIND);
        let mut statement = self.db.prepare_cached(&sql)?;
        let bodies = statement.query_map(params, |row| row.get::<_, String>(0))?;
        bodies.map(|body| Ok(serde_json::from_str(&body?)?)).collect()
    }

    pub fn get<R: Record>(&self, id: R::Id) -> Result<R> {
        self.select("AND id = ?", [id.into()])?.pop().ok_or_else(|| {
            Error::new("not_found", format!("there is no {} {id}", R::KIND))
                .remedy(format!("muster {} list", R::KIND))
        })
    }

    pub fn all<R: Record>(&self) -> Result<Vec<R>> {
        self.select("ORDER BY id", [])
    }

    pub fn of_goal<R: Record>(&self, goal: Option<GoalId>) -> Result<Vec<R>> {
        self.select("AND goal IS ? ORDER BY id", [goal.map(u32::from)])
    }

    pub fn newest_of_goal<R: Record>(&self, goal: Option<GoalId>, limit: u32) -> Result<Vec<R>> {
        self.select("AND goal IS ? ORDER BY id DESC LIMIT ?", params![goal.map(u32::from), limit])
    }

    pub fn newest_of_no_goal<R: Record>(&self, tag: &str, limit: u32) -> Result<Vec<R>> {
        self.select("AND goal IS NULL AND tag = ? ORDER BY id DESC LIMIT ?", params![tag, limit])
    }

    pub fn tagged<R: Record>(&self, tag: impl Display) -> Result<Vec<R>> {
        self.select("AND tag = ? ORDER BY id", [tag.to_string()])
    }

    pub fn newest_tagged<R: Record>(&self, tag: &str, limit: u32) -> Result<Vec<R>> {
        self.select("AND tag = ? ORDER BY id DESC LIMIT ?", params![tag, limit])
    }
}

/// The right to write. Reads through the `Store` see what it has written.
pub(crate) struct Tx<'a> {
    db: &'a Connection,
    by: Option<&'a str>,
    pub worktree: &'a str,
}

impl Tx<'_> {
    pub fn next_id<R: Record>(&self) -> Result<R::Id> {
        let sql = "SELECT coalesce(max(id), 0) + 1 FROM records WHERE kind = ?";
        Ok(self.db.query_row(sql, [R::KIND], |row| row.get::<_, u32>(0))?.into())
    }

    /// Saves a record, with the event `<kind>.<verb>` that carries its new state.
    pub fn put<R: Record>(&self, verb: impl Display, record: R) -> Result<R> {
        let Index { goal, tag } = record.index();
        let body = serde_json::to_value(&record)?;
        let id: u32 = record.id().into();
        self.db
            .prepare_cached("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?)")?
            .execute(params![R::KIND, id, goal.map(u32::from), tag, body.to_string()])?;
        let name = format!("{}.{verb}", R::KIND);
        audit::append(self.db, name, record.id().to_string(), self.by, body)?;
        Ok(record)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_earlier_format_is_brought_up_to_date() {
        for version in 0..=SCHEMA_STEPS.len() {
            let dir = tempfile::tempdir().unwrap();
            let db = Connection::open(dir.path().join("ledger.db")).unwrap();
            db.execute_batch(&SCHEMA_STEPS[..version].concat()).unwrap();
            db.pragma_update(None, "user_version", version as u32).unwrap();
            let store = Store::open(dir.path()).unwrap();
            assert_eq!(store.version().unwrap(), SCHEMA_STEPS.len());
            assert_eq!(store.all::<crate::Goal>().unwrap(), []);
        }
    }

    #[test]
    fn a_newer_format_is_refused() {
        let dir = tempfile::tempdir().unwrap();
        Store::open(dir.path()).unwrap().db.pragma_update(None, "user_version", 99).unwrap();
        assert_eq!(Store::open(dir.path()).err().unwrap().code, "ledger_too_new");
    }
}
