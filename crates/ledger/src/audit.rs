//! Events, their hash chain, and the JSONL log that is projected from them.
//!
//! Each event knows its byte range in the log. Projecting writes the missing ranges, so it can be
//! repeated, and mends a line that a crash cut short.

use std::{
    collections::HashSet,
    fs::File,
    io::ErrorKind,
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::Path,
};

use rusqlite::{Connection, OptionalExtension, params};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Error, Evidence, Ledger, Result,
    blobs::sha256,
    now_unix_ms, records,
    store::{self, Store},
    tree::note_growth,
};

const MAX_LOG_BYTES: u64 = 1 << 30;

/// Says that the events before it were thinned out and chained anew.
const PRUNED: &str = "ledger.pruned";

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
    pub record: Value,
    /// The SHA-256 of the line before, without its newline; empty on the first.
    pub previous: String,
}

impl Event {
    /// The kind of its record.
    pub(crate) fn kind(&self) -> &str {
        self.event.split('.').next().unwrap_or_default()
    }
}

/// The end of the chain; all zero and empty before the first event.
#[derive(Default)]
pub(crate) struct Newest {
    pub seq: i64,
    pub log_end: i64,
    hash: String,
}

pub(crate) fn newest(db: &Connection) -> Result<Newest> {
    let (seq, log_end, hash) = db
        .prepare_cached("SELECT seq, log_end, hash FROM events ORDER BY seq DESC LIMIT 1")?
        .query_row([], |row| row.try_into())
        .optional()?
        .unwrap_or_default();
    Ok(Newest { seq, log_end, hash })
}

pub(crate) fn append(
    db: &Connection,
    event: String,
    id: String,
    by: Option<&str>,
    record: Value,
) -> Result<()> {
    let Newest { seq, log_end, hash: previous } = newest(db)?;
    let (seq, by) = (seq + 1, by.map(str::to_owned));
    let event = Event { seq, at_unix_ms: now_unix_ms(), event, id, by, record, previous };
    insert(db, seq, log_end, &serde_json::to_string(&event)?).map(drop)
}

/// Returns where the line ends in the log.
fn insert(db: &Connection, seq: i64, log_start: i64, line: &str) -> Result<i64> {
    let log_end = log_start + line.len() as i64 + 1;
    let values = params![seq, log_end, sha256(line), line];
    db.prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?)")?.execute(values)?;
    Ok(log_end)
}

pub(crate) fn project(store: &Store) -> Result<()> {
    // While the database is being read, pruning cannot replace the log.
    let _reading =
        store.db.is_autocommit().then(|| store.db.unchecked_transaction()).transpose()?;
    newest(&store.db)?;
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
    let log = File::options().write(true).create(true).truncate(false).mode(0o600).open(path);
    note_growth(path.parent().unwrap_or(path), missing.len() as u64);
    let start = end.saturating_sub(missing.len() as u64);
    log.and_then(|log| log.write_all_at(missing.as_bytes(), start)).map_err(Error::at(path))
}

/// The bytes of the log; none if it is missing.
pub(crate) fn read_log(path: &Path) -> Result<Vec<u8>> {
    match muster_os::file::read(path, MAX_LOG_BYTES) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        read => read.map_err(Error::io),
    }
}

/// The number of the last event in the log that can be read, or 0.
pub(crate) fn newest_in_log(path: &Path) -> Result<i64> {
    let log = read_log(path)?;
    let mut lines = log.rsplit(|&byte| byte == b'\n').skip(1);
    Ok(lines.find_map(|it| serde_json::from_slice::<Event>(it).ok()).map_or(0, |it| it.seq))
}

/// All the events, each with its line.
#[derive(Default)]
pub(crate) struct History {
    pub events: Vec<(Event, String)>,
}

impl History {
    pub fn in_database(db: &Connection) -> Result<Self> {
        let mut statement = db.prepare("SELECT line FROM events ORDER BY seq")?;
        let mut history = Self::default();
        for line in statement.query_map([], |row| row.get::<_, String>(0))? {
            let line = line?;
            history.events.push((serde_json::from_str(&line)?, line));
        }
        Ok(history)
    }

    /// The log's whole lines, or else the number of the first that breaks the chain.
    pub fn in_log(path: &Path) -> Result<std::result::Result<Self, usize>> {
        let (log, mut history) = (read_log(path)?, Self::default());
        for line in
            log.split_inclusive(|&byte| byte == b'\n').filter_map(|it| it.strip_suffix(b"\n"))
        {
            let read = str::from_utf8(line).ok();
            match read.and_then(|line| Some((serde_json::from_str::<Event>(line).ok()?, line))) {
                Some((event, line)) if history.leads_to(&event) => {
                    history.events.push((event, line.to_owned()));
                }
                _ => return Ok(Err(history.events.len() + 1)),
            }
        }
        Ok(if history.events.is_empty() && !log.is_empty() { Err(1) } else { Ok(history) })
    }

    /// The number and the hash of the last event.
    fn head(&self) -> (i64, String) {
        self.events.last().map(|(event, line)| (event.seq, sha256(line))).unwrap_or_default()
    }

    fn leads_to(&self, event: &Event) -> bool {
        let (seq, hash) = self.head();
        event.seq > seq && event.previous == hash
    }

    /// Whether this has all of `earlier`, or was pruned from it.
    pub fn continues(&self, earlier: &Self) -> bool {
        let (_, head) = earlier.head();
        let follows =
            |it: &Event| it.previous == head || it.event == PRUNED && it.record["head"] == head;
        self.events.iter().any(|(event, _)| follows(event))
    }

    /// The history without the records whose ids are `gone`, and with new states for `marked`.
    pub fn pruned(
        self,
        gone: &HashSet<String>,
        marked: impl Iterator<Item = Evidence>,
    ) -> Result<Self> {
        let ((last, head), at_unix_ms) = (self.head(), now_unix_ms());
        let mut added = Vec::new();
        for it in marked {
            added.push(("evidence.pruned", it.evidence_id.to_string(), serde_json::to_value(it)?));
        }
        added.push((PRUNED, String::new(), json!({ "records": gone.len(), "head": head })));
        let added = added.into_iter().zip(last + 1..).map(|((event, id, record), seq)| {
            let (event, previous) = (event.to_owned(), String::new());
            Event { seq, at_unix_ms, event, id, by: None, record, previous }
        });
        let kept = self.events.into_iter().map(|(event, _)| event);
        let kept = kept.filter(|event| event.event != PRUNED && !gone.contains(&event.id));
        let mut pruned = Self::default();
        for event in kept.chain(added) {
            let event = Event { previous: pruned.head().1, ..event };
            let line = serde_json::to_string(&event)?;
            pruned.events.push((event, line));
        }
        Ok(pruned)
    }

    /// Replaces a log in one step that is on disk when this returns.
    pub fn write_to(&self, path: &Path) -> Result<()> {
        let lines: String = self.events.iter().flat_map(|(_, line)| [line, "\n"]).collect();
        muster_os::file::write_atomically(path, lines).map_err(Error::io)
    }

    /// Replaces all that the database holds. The caller has a transaction open.
    pub fn load_into(&self, db: &Connection) -> Result<()> {
        store::empty(db)?;
        let mut log_end = 0;
        for (event, line) in &self.events {
            log_end = insert(db, event.seq, log_end, line)?;
            match records::index_of(event.kind(), &event.record)? {
                Some((id, index)) => store::save(db, event.kind(), id, index, &event.record)?,
                None if event.event == PRUNED => {}
                None => {
                    let message =
                        format!("the event {} is from a newer muster; upgrade muster", event.event);
                    return Err(Error::new("ledger_too_new", message));
                }
            }
        }
        Ok(())
    }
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
