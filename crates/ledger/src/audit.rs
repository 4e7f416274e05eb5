//! Events, their hash chain, and the JSONL log that is projected from them.
//!
//! Each event knows its byte range in the log. Projecting writes the missing ranges, so it needs
//! no lock, can be repeated, and mends a line that a crash cut short.

use std::{fs::File, os::unix::fs::FileExt};

use rusqlite::{Connection, OptionalExtension, params};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Ledger, Result, blobs::sha256, now_unix_ms, store::Store};

/// The log's file name in the ledger's folder. It grows with every change, so it can be watched.
pub const LOG_NAME: &str = "events.jsonl";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    pub seq: i64,
    pub at_unix_ms: i64,
    /// Such as `goal.started` or `decision.approved`.
    pub event: String,
    pub id: String,
    /// The pane that asked for the change.
    pub by: Option<String>,
    /// The record as the change left it.
    pub record: serde_json::Value,
    /// The SHA-256 of the line before, without its newline; empty on the first.
    pub previous: String,
}

pub(crate) fn append(
    db: &Connection,
    event: String,
    id: String,
    by: Option<&str>,
    record: serde_json::Value,
) -> Result<()> {
    let (last, log_end, previous): (i64, i64, String) = db
        .prepare_cached("SELECT seq, log_end, hash FROM events ORDER BY seq DESC LIMIT 1")?
        .query_row([], |row| row.try_into())
        .optional()?
        .unwrap_or_default();
    let (seq, by) = (last + 1, by.map(str::to_owned));
    let event = Event { seq, at_unix_ms: now_unix_ms(), event, id, by, record, previous };
    let line = serde_json::to_string(&event)?;
    let log_end = log_end + line.len() as i64 + 1;
    db.prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?)")?.execute(params![
        seq,
        log_end,
        sha256(&line),
        line
    ])?;
    Ok(())
}

pub(crate) fn project(store: &Store) -> Result<()> {
    let path = &store.log;
    let written = std::fs::metadata(path).map_or(0, |log| log.len()) as i64;
    let sql = "SELECT log_end, line FROM events WHERE log_end > ? ORDER BY log_end";
    let mut statement = store.db.prepare_cached(sql)?;
    let (mut missing, mut end) = (String::new(), 0);
    for row in statement.query_map([written], |row| <(i64, String)>::try_from(row))? {
        let (log_end, line) = row?;
        missing.extend([&line, "\n"]);
        end = log_end as u64;
    }
    if missing.is_empty() {
        return Ok(());
    }
    let log = File::options().write(true).create(true).truncate(false).open(path);
    let start = end.saturating_sub(missing.len() as u64);
    log.and_then(|log| log.write_all_at(missing.as_bytes(), start)).map_err(Error::at(path))
}

impl Ledger {
    /// The events after number `seq`, oldest first.
    pub fn events_after(&self, seq: i64, limit: u32) -> Result<Vec<Event>> {
        let sql = "SELECT line FROM events WHERE seq > ? ORDER BY seq LIMIT ?";
        let mut statement = self.store.db.prepare_cached(sql)?;
        let lines = statement.query_map(params![seq, limit], |row| row.get::<_, String>(0))?;
        lines.map(|line| Ok(serde_json::from_str(&line?)?)).collect()
    }

    /// The number of the newest event, or 0.
    pub fn last_event(&self) -> Result<i64> {
        let sql = "SELECT coalesce(max(seq), 0) FROM events";
        Ok(self.store.db.query_row(sql, [], |row| row.get(0))?)
    }
}
