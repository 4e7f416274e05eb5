//! Whether the database, the audit log and the evidence files agree.

use std::{collections::BTreeMap, fs};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{Error, Event, Evidence, Ledger, Result, audit, blobs::sha256, request::Validate};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Validation {
    pub ok: bool,
    pub events: usize,
    pub evidence: usize,
    pub problems: Vec<String>,
}

impl Ledger {
    pub fn validate(&self, params: &Validate) -> Result<Validation> {
        let mut problems = Vec::new();
        // Holding the write lock keeps all three still while they are compared.
        let (events, evidence) = self.write(|_| {
            if params.repair && self.store.log.exists() {
                let aside = self.store.log.with_extension("jsonl.before-repair");
                fs::rename(&self.store.log, &aside).map_err(Error::at(&aside))?;
            }
            audit::project(&self.store)?;
            Ok((self.compare_history(&mut problems)?, self.store.all::<Evidence>()?))
        })?;
        let damaged = evidence.iter().filter(|item| item.retracted.is_none());
        problems.extend(damaged.filter_map(|item| self.damage(item)).map(|it| it.to_string()));
        Ok(Validation { ok: problems.is_empty(), events, evidence: evidence.len(), problems })
    }

    /// Returns the number of events.
    fn compare_history(&self, problems: &mut Vec<String>) -> Result<usize> {
        let db = &self.store.db;
        let integrity: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        if integrity != "ok" {
            problems.push(format!("the database is damaged: {integrity}"));
        }

        let log = fs::read(&self.store.log).unwrap_or_default();
        let mut logged = log.split_inclusive(|&byte| byte == b'\n');
        let (mut count, mut previous, mut log_differs) = (0, String::new(), None);
        let mut newest = BTreeMap::new();
        let mut events = db.prepare("SELECT hash, line FROM events ORDER BY seq")?;
        for row in events.query_map([], |row| <(String, String)>::try_from(row))? {
            let (hash, line) = row?;
            let event: Event = serde_json::from_str(&line)?;
            count += 1;
            if event.previous != previous || sha256(&line) != hash {
                problems.push(format!("the hash chain is broken at event {}", event.seq));
            }
            if logged.next().and_then(|it| it.strip_suffix(b"\n")) != Some(line.as_bytes()) {
                log_differs.get_or_insert(count);
            }
            let kind = event.event.split('.').next().unwrap_or_default().to_owned();
            let number = event.id.rsplit('-').next().and_then(|digits| digits.parse().ok());
            newest.insert((kind, number.unwrap_or(0u32)), event.record.to_string());
            previous = hash;
        }
        if let Some(line) = log_differs.or(logged.next().map(|_| count + 1)) {
            problems.push(format!(
                "{} differs from the database at line {line}\n  run: muster validate --repair",
                self.store.log.display()
            ));
        }

        let mut records = db.prepare("SELECT kind, id, body FROM records")?;
        for row in records.query_map([], |row| <(String, u32, String)>::try_from(row))? {
            let (kind, id, body) = row?;
            if newest.remove(&(kind.clone(), id)) != Some(body) {
                problems.push(format!("{kind} {id} is not as its last event left it"));
            }
        }
        problems.extend(newest.keys().map(|(kind, id)| format!("{kind} {id} has been deleted")));
        Ok(count)
    }
}
