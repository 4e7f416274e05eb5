//! Pruning the logs, packets and copies that nothing open needs, by age and by size.
//!
//! What people wrote stays: goals, tasks, criteria, decisions, and the records of their evidence.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    fs,
    path::Path,
    time::{Duration, SystemTime},
};

use muster_os::file::{self, Lock};
use regex::Regex;
use rusqlite::{Transaction, TransactionBehavior};
use serde::Serialize;

use crate::{
    Decision, DecisionStatus, Error, Evidence, EvidenceId, EvidenceKind, Goal, Ledger, Pin,
    Protection, Result, Run, Secrets,
    audit::History,
    now_unix_ms,
    records::OPEN,
    recovery::SET_ASIDE,
    store::Record,
    tree::{BLOCK_BYTES, GROWTH_NAME, Spared},
};

/// Logs, packets, copies and workflow journals that nothing open needs go after this long.
pub const MAX_KEPT_AGE: Duration = Duration::from_secs(30 * 24 * 3600);
/// The oldest logs and packets go until they and the history fit in this.
const MAX_HISTORY_BYTES: u64 = 32 << 20;
/// The oldest snapshots go until their trees and copies fit in this.
const MAX_SNAPSHOT_BYTES: u64 = 16 << 20;
/// The ledger is pruned once it has grown by this much, and otherwise once a day.
const PRUNE_AFTER_BYTES: u64 = 8 << 20;
const PRUNE_INTERVAL: Duration = Duration::from_secs(24 * 3600);

/// This many of the newest logs go last, since their runs may not have ended.
const NEWEST_SPARED: usize = 100;
/// A file of evidence has its record within this time, or never will.
const RECORDING_TIME: Duration = Duration::from_secs(600);

/// The log, and the database's events and records, each hold a record once.
const HISTORY_COPIES: u64 = 3;

/// Holds when pruning began in this ledger, and was last written when it last ran.
const MARK_NAME: &str = "pruned";

/// The fields of records that hold what someone typed.
const TYPED_FIELDS: [&str; 5] = ["title", "summary", "text", "reason", "note"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Forget {
    /// All that nothing open needs.
    Unneeded,
    /// Also the copies of working files that open work would use for its diffs.
    All,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Forgotten {
    pub freed_bytes: u64,
    pub kept_bytes: u64,
}

/// How much of what nothing open needs may stay.
#[derive(Clone, Copy)]
struct Allowance {
    since_unix_ms: i64,
    history_bytes: u64,
    snapshot_bytes: u64,
}

impl Allowance {
    /// What is left for logs and packets beside the history that is never pruned. Some always is.
    fn beside(self, history: &History) -> Self {
        let lasting = history
            .events
            .iter()
            .filter(|(it, _)| it.kind() != Run::KIND && it.event != "evidence.added");
        let bytes = lasting.map(|(_, line)| line.len() as u64).sum::<u64>() * HISTORY_COPIES;
        let left = self.history_bytes.saturating_sub(bytes);
        Self { history_bytes: left.max(self.history_bytes / 8), ..self }
    }
}

impl Ledger {
    /// Deletes at once what pruning would delete in time.
    pub fn forget(&self, what: Forget) -> Result<Forgotten> {
        let dir = &self.project.ledger_dir;
        let _turn = Lock::acquire(dir.join("prune.lock")).map_err(Error::io)?;
        let before = size_on_disk(dir);
        let nothing = Allowance { since_unix_ms: i64::MAX, history_bytes: 0, snapshot_bytes: 0 };
        self.prune_history(nothing)?;
        self.prune_snapshots(nothing, what)?;
        let _ = fs::remove_dir_all(dir.join("dashboard"));
        if what == Forget::All {
            self.remove_set_aside(i64::MAX);
        }
        let kept_bytes = size_on_disk(dir);
        Ok(Forgotten { freed_bytes: before.saturating_sub(kept_bytes), kept_bytes })
    }

    pub(crate) fn prune_if_due(&self) -> Result<()> {
        let dir = &self.project.ledger_dir;
        let (mark, growth) = (dir.join(MARK_NAME), dir.join(GROWTH_NAME));
        let is_due = || {
            let last = mark.metadata().and_then(|it| it.modified()).map(|it| it.elapsed());
            let age = last.map(|age| age.unwrap_or_else(|ahead| ahead.duration()));
            growth.metadata().is_ok_and(|it| it.len() * BLOCK_BYTES > PRUNE_AFTER_BYTES)
                || !age.is_ok_and(|age| age < PRUNE_INTERVAL)
        };
        if !is_due() {
            return Ok(());
        }
        let turn = Lock::try_acquire(dir.join("prune.lock")).map_err(Error::io)?;
        if turn.is_none() || !is_due() {
            return Ok(());
        }
        let began = file::read_text(&mark).ok().and_then(|text| text.parse::<i64>().ok());
        crate::replace_file(&mark, began.unwrap_or_else(now_unix_ms).to_string().as_bytes())?;
        let _ = fs::remove_file(growth);

        // Ages count from when pruning began, so that an upgrade takes nothing away by itself.
        let cutoff = now_unix_ms() - MAX_KEPT_AGE.as_millis() as i64;
        let allowance = Allowance {
            since_unix_ms: if began.is_some_and(|began| began < cutoff) { cutoff } else { 0 },
            history_bytes: MAX_HISTORY_BYTES,
            snapshot_bytes: MAX_SNAPSHOT_BYTES,
        };
        let has_asked = self.project.has_asked_for_muster() || !self.store.all::<Pin>()?.is_empty();
        if !has_asked {
            // An earlier release copied files from any project.
            self.prune_snapshots(allowance, Forget::All)?;
        }
        if began.is_some() {
            self.remove_set_aside(allowance.since_unix_ms);
            let history = self.prune_history(allowance);
            history.and(self.prune_snapshots(allowance, Forget::Unneeded))?;
        }
        Ok(())
    }

    fn remove_set_aside(&self, before_unix_ms: i64) {
        for entry in self.project.ledger_dir.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let time = name.split_once(SET_ASIDE).and_then(|(_, time)| time.parse::<i64>().ok());
            if time.is_some_and(|time| time < before_unix_ms) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    /// The newest run of each worktree that is still there, and of each unfinished goal.
    fn standing_runs(&self) -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        for (worktree, _) in self.project.worktree_dirs() {
            runs.extend(self.store.newest_tagged(&worktree, 1)?);
        }
        for goal in self.store.tagged::<Goal>(OPEN)? {
            runs.extend(self.store.newest_of_goal(Some(goal.goal_id), 1)?);
        }
        Ok(runs)
    }

    fn prune_snapshots(&self, allowance: Allowance, what: Forget) -> Result<()> {
        let bases = self.store.tagged::<Goal>(OPEN)?.into_iter().filter_map(|goal| goal.base);
        let protections = self.store.all::<Protection>()?.into_iter().filter_map(|it| it.tree);
        let packets =
            self.standing_runs()?.into_iter().filter_map(|it| self.load_packet(it.packet).ok());
        self.project.sweep_objects(&Spared {
            whole: bases.flat_map(|base| [base.tree, base.committed_tree]).collect(),
            outlines: protections.chain(packets.flat_map(|it| [it.tree, it.base_tree])).collect(),
            recent_since_unix_ms: allowance.since_unix_ms,
            recent_bytes: allowance.snapshot_bytes,
            contents: what == Forget::Unneeded,
        })
    }

    /// Rewrites the log without what has expired, and loads the database from it.
    fn prune_history(&self, allowance: Allowance) -> Result<()> {
        let db = &self.store.db;
        let transaction = Transaction::new_unchecked(db, TransactionBehavior::Exclusive)?;
        let mut history = self.sound_history()?;
        let evidence = self.store.all::<Evidence>()?;
        let cited = self.cited_evidence()?;
        let expired = self.expired(&evidence, &cited, allowance.beside(&history))?;

        let newest = evidence.last().map(|it| it.evidence_id);
        let (marked, dropped): (Vec<&Evidence>, Vec<_>) = expired.iter().partition(|it| {
            // The newest record of a kind keeps its id from being used again.
            !is_by_product(it)
                || cited.contains_key(&it.evidence_id)
                || Some(it.evidence_id) == newest
        });
        let mut gone: HashSet<_> = dropped.iter().map(|it| it.evidence_id.to_string()).collect();
        let mut runs = self.store.all::<Run>()?;
        runs.pop();
        runs.retain(|run| gone.contains(&run.packet.to_string()));
        gone.extend(runs.iter().map(|run| run.run_id.to_string()));

        let is_changed = redact(&mut history) || !expired.is_empty();
        if is_changed {
            let marked = marked.into_iter().map(|it| Evidence { pruned: true, ..it.clone() });
            history = history.pruned(&gone, marked)?;
            history.write_to(&self.store.log)?;
            history.load_into(db)?;
        }
        self.remove_blobs(&expired, allowance)?;
        transaction.commit()?;
        if is_changed {
            // Until then the file keeps its size, and the bytes of what was deleted.
            db.execute_batch("VACUUM")?;
        }
        Ok(())
    }

    /// The evidence that goals, tasks and the like name, and whether something open needs it.
    fn cited_evidence(&self) -> Result<HashMap<EvidenceId, bool>> {
        let open: HashSet<u32> =
            self.store.tagged::<Goal>(OPEN)?.iter().map(|goal| goal.goal_id.into()).collect();
        let asked = self.store.tagged::<Decision>(DecisionStatus::Open)?;
        let asked = serde_json::to_string(&asked)?;
        let citation = Regex::new(r#""E-([0-9]+)""#).expect("a constant pattern");
        let records = self.store.bodies_except(&[Evidence::KIND, Run::KIND])?.into_iter();
        let records = records.map(|(goal, body)| (goal.is_some_and(|it| open.contains(&it)), body));
        let mut cited = HashMap::new();
        for (is_open, body) in records.chain([(true, asked)]) {
            for number in citation.captures_iter(&body).filter_map(|it| it[1].parse::<u32>().ok()) {
                *cited.entry(number.into()).or_default() |= is_open;
            }
        }
        Ok(cited)
    }

    fn expired<'a>(
        &self,
        evidence: &'a [Evidence],
        cited: &HashMap<EvidenceId, bool>,
        allowance: Allowance,
    ) -> Result<Vec<&'a Evidence>> {
        let logs_of = |packet| {
            let checks = self.load_packet(packet).into_iter().flat_map(|it| it.checks);
            checks.filter_map(|check| check.evidence_id).chain([packet])
        };
        let mut needed: BTreeSet<_> = cited.iter().filter(|it| *it.1).map(|it| *it.0).collect();
        needed.extend(self.standing_runs()?.into_iter().flat_map(|run| logs_of(run.packet)));
        let goals = self.store.all::<Goal>()?;
        let is_open = |id| goals.iter().any(|goal| goal.goal_id == id && goal.is_unfinished());
        let is_needed = |it: &Evidence| {
            needed.contains(&it.evidence_id)
                || !is_by_product(it) && it.goal_id.is_some_and(is_open)
        };

        // What closed a goal, or was attached or cited, outlasts the logs of other runs.
        let closing: BTreeSet<_> =
            goals.iter().filter_map(|it| it.packet).flat_map(logs_of).collect();
        let mut spare: Vec<_> = evidence.iter().filter(|it| !it.pruned && !is_needed(it)).collect();
        let in_flight =
            evidence.len().checked_sub(NEWEST_SPARED).map(|at| evidence[at].evidence_id);
        spare.sort_by_key(|it| {
            let id = it.evidence_id;
            let is_chosen = !is_by_product(it) || cited.contains_key(&id) || closing.contains(&id);
            std::cmp::Reverse((Some(id) >= in_flight, is_chosen, id))
        });
        let mut room = allowance.history_bytes;
        spare.retain(|it| {
            let bytes = it.bytes.next_multiple_of(BLOCK_BYTES) + BLOCK_BYTES;
            let left =
                room.checked_sub(bytes).filter(|_| it.added_unix_ms >= allowance.since_unix_ms);
            left.inspect(|left| room = *left).is_none()
        });
        Ok(spare)
    }

    /// Deletes the files of expired evidence, and old ones that no record ever named.
    fn remove_blobs(&self, expired: &[&Evidence], allowance: Allowance) -> Result<()> {
        let hash = Regex::new("[0-9a-f]{64}").expect("a constant pattern");
        let live = self.store.all::<Evidence>()?.into_iter().filter(|it| !it.pruned);
        let mut named: HashSet<_> = live.map(|it| it.sha256).collect();
        for (_, body) in self.store.bodies_except(&[Evidence::KIND, Run::KIND])? {
            named.extend(hash.find_iter(&body).map(|it| it.as_str().to_owned()));
        }
        let mut recorded = HashMap::new();
        for it in expired {
            let at = recorded.entry(&it.sha256).or_default();
            *at = it.added_unix_ms.max(*at);
        }
        let unrecorded =
            allowance.since_unix_ms.min(now_unix_ms() - RECORDING_TIME.as_millis() as i64);
        for (sha256, written) in self.blobs.list().into_iter().filter(|it| !named.contains(&it.0)) {
            // One that was stored again since its last record is about to get another.
            let written = written.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
            let last_use = recorded.get(&sha256).map_or(unrecorded, |at| unrecorded.max(*at));
            if written.as_millis() as i64 <= last_use {
                let _ = fs::remove_file(self.blobs.path(&sha256));
            }
        }
        Ok(())
    }
}

/// Whether a run of the checks made it, rather than someone's choice.
fn is_by_product(evidence: &Evidence) -> bool {
    matches!(evidence.kind, EvidenceKind::Check | EvidenceKind::Packet)
}

/// Takes out the secrets that an earlier release recorded. Returns whether there were any.
fn redact(history: &mut History) -> bool {
    let (secrets, mut found) = (Secrets::of_this_process(), false);
    let records = history.events.iter_mut().filter_map(|(event, _)| event.record.as_object_mut());
    for (name, value) in records.flatten() {
        if let Some(text) = value.as_str().filter(|_| TYPED_FIELDS.contains(&name.as_str())) {
            let redacted = secrets.redact(text);
            found |= redacted != text;
            *value = redacted.into();
        }
    }
    found
}

/// The bytes that a file or a folder takes. Links are not followed.
pub fn size_on_disk(path: &Path) -> u64 {
    let Ok(file) = path.symlink_metadata() else { return 0 };
    let inside = file.is_dir().then(|| path.read_dir().ok()).flatten().into_iter().flatten();
    let inside: u64 = inside.flatten().map(|entry| size_on_disk(&entry.path())).sum();
    inside + file.len().next_multiple_of(BLOCK_BYTES)
}
