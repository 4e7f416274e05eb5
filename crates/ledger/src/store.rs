//! The SQLite database: records, and the event that each change commits with.

use std::{
    fmt::Display,
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use muster_os::file::Lock;
use rusqlite::{Connection, Params, Transaction, TransactionBehavior, params};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Error, GoalId, Result, audit, error::DAMAGED, recovery};

pub const DATABASE_NAME: &str = "ledger.db";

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
    /// A database that is lost, or too damaged to open, is rebuilt from the log.
    pub fn open(dir: &Path) -> Result<Self> {
        let is_damaged =
            |opened: &Result<Self>| opened.as_ref().is_err_and(|it| it.code == DAMAGED);
        let mut opened = Self::connect(dir);
        if is_damaged(&opened) {
            let _turn = Lock::acquire(dir.join("repair.lock")).map_err(Error::io)?;
            // Another process may have had its turn first.
            opened = Self::connect(dir);
            if is_damaged(&opened) {
                recovery::set_database_aside(dir)?;
                opened = Self::connect(dir);
            }
        }
        opened
    }

    fn connect(dir: &Path) -> Result<Self> {
        let db = Connection::open(dir.join(DATABASE_NAME))?;
        // A write-ahead log, which an earlier release used, needs all its users on one host. A
        // database leaves that mode once nobody else has it open.
        let _ = db.pragma_update(None, "journal_mode", "TRUNCATE");
        db.busy_timeout(BUSY_TIMEOUT)?;
        db.pragma_update(None, "synchronous", "FULL")?;
        let store = Self { db, log: dir.join(audit::LOG_NAME) };
        if store.version()? != SCHEMA_STEPS.len() {
            store.migrate(dir)?;
        }
        store.catch_up()?;
        Ok(store)
    }

    fn version(&self) -> Result<usize> {
        let version: u32 = self.db.pragma_query_value(None, "user_version", |row| row.get(0))?;
        Ok(version as usize)
    }

    fn migrate(&self, dir: &Path) -> Result<()> {
        // SQLite gives its journal the mode of the database.
        let _ = fs::set_permissions(dir.join(DATABASE_NAME), Permissions::from_mode(0o600));
        let transaction = Transaction::new_unchecked(&self.db, TransactionBehavior::Exclusive)?;
        let version = self.version()?;
        if version > SCHEMA_STEPS.len() {
            let message = format!(
                "the ledger in {} has format {version}, from a newer muster; upgrade muster",
                dir.display()
            );
            return Err(Error::new("ledger_too_new", message));
        }
        if version == 0 {
            recovery::refuse_if_lost(dir)?;
        }
        self.db.execute_batch(&SCHEMA_STEPS[version..].concat())?;
        self.db.pragma_update(None, "user_version", SCHEMA_STEPS.len() as u32)?;
        Ok(transaction.commit()?)
    }

    /// Runs guards and changes as one transaction, which no other writer can come between.
    pub fn write<T>(
        &self,
        by: Option<&str>,
        worktree: &str,
        change: impl FnOnce(&Tx) -> Result<T>,
    ) -> Result<T> {
        self.catch_up()?;
        let transaction = Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate)?;
        let value = change(&Tx { db: &self.db, by, worktree })?;
        transaction.commit()?;
        // The change is safe by now. The next command retries the log, and `validate` reports it.
        let _ = audit::project(self);
        Ok(value)
    }

    /// The goal and the body of each record that is of none of these kinds.
    pub fn bodies_except(&self, [one, other]: &[&str; 2]) -> Result<Vec<(Option<u32>, String)>> {
        let mut statement =
            self.db.prepare("SELECT goal, body FROM records WHERE kind NOT IN (?, ?)")?;
        let rows = statement.query_map([one, other], |row| row.try_into())?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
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
        let body = serde_json::to_value(&record)?;
        save(self.db, R::KIND, record.id().into(), record.index(), &body)?;
        let name = format!("{}.{verb}", R::KIND);
        audit::append(self.db, name, record.id().to_string(), self.by, body)?;
        Ok(record)
    }
}

pub(crate) fn save(db: &Connection, kind: &str, id: u32, index: Index, body: &Value) -> Result<()> {
    let values = params![kind, id, index.goal.map(u32::from), index.tag, body.to_string()];
    db.prepare_cached("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?)")?.execute(values)?;
    Ok(())
}

/// Makes the tables anew and empty, since no event can be deleted from them.
pub(crate) fn empty(db: &Connection) -> Result<()> {
    db.execute_batch("DROP TABLE records; DROP TABLE events")?;
    Ok(db.execute_batch(&SCHEMA_STEPS.concat())?)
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
