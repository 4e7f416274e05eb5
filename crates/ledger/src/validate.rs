//! Whether the database, the audit log and the evidence files agree.

use std::collections::BTreeMap;

use crate::{
    Error, Event, Evidence, Ledger, Result, Validation,
    audit::{self, History},
    blobs::sha256,
    error::DAMAGED,
    recovery,
    request::Validate,
};

const REPAIR: &str = "muster validate --repair";

impl Ledger {
    pub fn validate(&self, params: &Validate) -> Result<Validation> {
        if params.repair {
            self.repair()?;
            let repaired = Self::of(self.project.clone(), self.caller.clone())?;
            return repaired.validate(&Validate { repair: false });
        }
        // Holding the write lock keeps all three still while they are compared.
        let (mut problems, events, evidence) = self.write(|_| {
            audit::project(&self.store)?;
            let (mut problems, events) = self.examine_database()?;
            problems.extend(self.examine_log()?);
            Ok((problems, events, self.store.all::<Evidence>()?))
        })?;
        if let Some(last) = problems.last_mut() {
            *last += &format!("\n  run: {REPAIR}");
        }
        let copied = evidence.iter().filter(|item| item.retracted.is_none() && !item.pruned);
        problems.extend(copied.filter_map(|item| self.damage(item)).map(|it| it.to_string()));
        Ok(Validation { ok: problems.is_empty(), events, evidence: evidence.len(), problems })
    }

    /// Writes the log again from a sound database, or else sets the database aside, so that it is
    /// rebuilt from a sound log. What is replaced is kept.
    fn repair(&self) -> Result<()> {
        let is_sound = self.write(|_| {
            let projected = audit::project(&self.store);
            if !self.examine_database()?.0.is_empty() {
                return Ok(false);
            }
            if projected.is_err() || self.examine_log()?.is_some() {
                recovery::set_aside(&self.store.log)?;
            }
            Ok(true)
        });
        match is_sound {
            Ok(true) => Ok(()),
            Err(error) if error.code != DAMAGED => Err(error),
            _ => recovery::set_database_aside(&self.project.ledger_dir),
        }
    }

    /// The history, provided that the database and the log agree on it. The caller holds the
    /// write lock.
    pub(crate) fn sound_history(&self) -> Result<History> {
        audit::project(&self.store)?;
        match self.examine_database()?.0.into_iter().next().or(self.examine_log()?) {
            Some(problem) => Err(Error::new(DAMAGED, problem).remedy(REPAIR)),
            None => History::in_database(&self.store.db),
        }
    }

    /// Also returns the number of events.
    fn examine_database(&self) -> Result<(Vec<String>, usize)> {
        let (db, mut problems) = (&self.store.db, Vec::new());
        let integrity: String = db.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
        if integrity != "ok" {
            return Ok((vec![format!("the database is damaged: {integrity}")], 0));
        }

        let (mut count, mut previous, mut newest) = (0, String::new(), BTreeMap::new());
        let mut events =
            db.prepare("SELECT seq, hash, CAST(line AS BLOB) FROM events ORDER BY seq")?;
        for row in events.query_map([], |row| <(i64, String, Vec<u8>)>::try_from(row))? {
            let (seq, hash, line) = row?;
            let event = serde_json::from_slice::<Event>(&line).ok();
            if event.as_ref().is_none_or(|it| it.previous != previous) || sha256(&line) != hash {
                problems.push(format!("the hash chain is broken at event {seq}"));
            }
            // An event about the ledger as a whole has no id.
            if let Some(event) = event
                && let Some(number) =
                    event.id.rsplit('-').next().and_then(|it| it.parse::<u32>().ok())
            {
                newest.insert(
                    (event.kind().to_owned(), number),
                    event.record.to_string().into_bytes(),
                );
            }
            (count, previous) = (count + 1, hash);
        }

        let mut records = db.prepare("SELECT kind, id, CAST(body AS BLOB) FROM records")?;
        for row in records.query_map([], |row| <(String, u32, Vec<u8>)>::try_from(row))? {
            let (kind, id, body) = row?;
            if newest.remove(&(kind.clone(), id)) != Some(body) {
                problems.push(format!("{kind} {id} is not as its last event left it"));
            }
        }
        problems.extend(newest.keys().map(|(kind, id)| format!("{kind} {id} has been deleted")));
        Ok((problems, count))
    }

    fn examine_log(&self) -> Result<Option<String>> {
        let log = audit::read_log(&self.store.log)?;
        let mut logged = log.split_inclusive(|&byte| byte == b'\n');
        let mut statement =
            self.store.db.prepare("SELECT CAST(line AS BLOB) FROM events ORDER BY seq")?;
        let mut stored = statement.query_map([], |row| row.get::<_, Vec<u8>>(0))?;
        for number in 1.. {
            match (logged.next(), stored.next().transpose()?) {
                (None, None) => break,
                (Some(logged), Some(line)) if logged.strip_suffix(b"\n") == Some(&line) => {}
                _ => {
                    let log = self.store.log.display();
                    return Ok(Some(format!("{log} differs from the database at line {number}")));
                }
            }
        }
        Ok(None)
    }
}
