//! Evidence: files that were attached, and commands that muster ran itself.

use std::time::Duration;

use crate::{
    Check, Error, Evidence, EvidenceId, EvidenceKind, GoalId, Ledger, Observer, Result,
    blobs::Blob,
    now_unix_ms,
    request::{Content, EvidenceAdd, EvidenceRetract, EvidenceRun, Ran},
    runner,
    store::Tx,
    text,
};

/// Enough for any log, which the runner bounds to less.
const MAX_SHOWN_BYTES: usize = 2 << 20;

impl Tx<'_> {
    /// A record for a stored blob, yet to be `put`.
    pub(crate) fn new_evidence(
        &self,
        goal_id: Option<GoalId>,
        kind: EvidenceKind,
        summary: String,
        Blob { sha256, bytes }: Blob,
    ) -> Result<Evidence> {
        Ok(Evidence {
            evidence_id: self.next_id::<Evidence>()?,
            goal_id,
            worktree: linked(self.worktree).map(String::from),
            kind,
            summary,
            sha256,
            bytes,
            path: None,
            source: None,
            command: None,
            exit_code: None,
            retracted: None,
            pruned: false,
            added_unix_ms: now_unix_ms(),
        })
    }
}

impl Ledger {
    fn with_path(&self, evidence: Evidence) -> Evidence {
        Evidence { path: Some(self.blobs.path(&evidence.sha256)), ..evidence }
    }

    pub fn add_evidence(&self, params: &EvidenceAdd) -> Result<Evidence> {
        let summary = text::required("summary", &params.summary)?;
        let goal = self.goal_or_project(params.goal_id)?.map(|goal| goal.goal_id);
        let path = self.caller.cwd.join(&params.file);
        if path.is_dir() {
            let message = format!("{} is a folder; evidence is one file", path.display());
            return Err(Error::new("invalid_params", message));
        }
        let file = muster_os::file::open_argument(&path, crate::blobs::MAX_BLOB_BYTES);
        let blob = self.blobs.put(file.map_err(|error| match error.kind() {
            std::io::ErrorKind::FileTooLarge => Error::new("too_large", error.to_string()),
            _ => Error::new("io_error", error.to_string()),
        })?)?;
        let source = Some(params.file.to_string_lossy().into_owned());
        let evidence = self.write(|tx| {
            let evidence = tx.new_evidence(goal, EvidenceKind::File, summary, blob)?;
            tx.put("added", Evidence { source, ..evidence })
        })?;
        Ok(self.with_path(evidence))
    }

    /// Runs a command in the caller's folder and records how it really went.
    pub fn run_evidence(&self, params: &EvidenceRun, observer: &Observer) -> Result<Ran> {
        let command = match &params.command[..] {
            [line] => line.clone(),
            words => shlex::try_join(words.iter().map(String::as_str))
                .map_err(|error| Error::new("invalid_params", format!("the command: {error}")))?,
        };
        let recorded = text::required("command", &command)?;
        let summary = text::required("summary", params.summary.as_ref().unwrap_or(&command))?;
        let goal = self.goal_or_project(params.goal_id)?.map(|goal| goal.goal_id);
        let limit = Duration::from_secs(
            params.timeout_seconds.unwrap_or_else(Check::default_timeout).into(),
        );
        let runner::Finished { exit_code, log, .. } =
            runner::run(&command, &self.caller.cwd, limit, observer, None)?;
        let log = observer.secrets().redact(&log);
        let blob = self.blobs.put(log.as_bytes())?;
        let evidence = self.write(|tx| {
            let evidence = tx.new_evidence(goal, EvidenceKind::Command, summary, blob)?;
            tx.put("added", Evidence { command: Some(recorded), exit_code, ..evidence })
        })?;
        Ok(Ran {
            ok: exit_code == Some(0),
            exit_code,
            output: log,
            evidence: self.with_path(evidence),
        })
    }

    pub fn list_evidence(&self, goal: Option<GoalId>) -> Result<Vec<Evidence>> {
        let all = match goal {
            Some(id) => self.store.of_goal(Some(self.goal(id)?.goal_id))?,
            None => self.store.all()?,
        };
        Ok(all.into_iter().map(|evidence| self.with_path(evidence)).collect())
    }

    /// A goal's, or the project's, latest evidence, newest first.
    pub fn recent_evidence(&self, goal: Option<GoalId>, limit: u32) -> Result<Vec<Evidence>> {
        let here = linked(&self.project.worktree).unwrap_or_default();
        let recent = match goal {
            Some(_) => self.store.newest_of_goal(goal, limit)?,
            None => self.store.newest_of_no_goal(here, limit)?,
        };
        Ok(recent.into_iter().map(|evidence| self.with_path(evidence)).collect())
    }

    pub fn show_evidence(&self, id: EvidenceId) -> Result<Content> {
        let evidence = self.with_path(self.store.get(id)?);
        let bytes = self.blobs.read(&evidence.sha256);
        let start = bytes.as_ref().map(|bytes| &bytes[..bytes.len().min(MAX_SHOWN_BYTES)]);
        let is_text = |start: &&[u8]| evidence.command.is_some() || !start.contains(&0);
        let text = start.filter(is_text).map(|start| String::from_utf8_lossy(start).into_owned());
        Ok(Content { intact: bytes.is_some(), text, evidence })
    }

    pub fn retract_evidence(&self, params: &EvidenceRetract) -> Result<Evidence> {
        let retracted = Some(text::required("reason", &params.reason)?);
        let evidence = self.write(|tx| {
            tx.put("retracted", Evidence { retracted, ..self.store.get(params.evidence_id)? })
        })?;
        Ok(self.with_path(evidence))
    }

    /// What is wrong with the ledger's copy, if anything.
    pub(crate) fn damage(&self, evidence: &Evidence) -> Option<Error> {
        let id = evidence.evidence_id;
        if evidence.pruned {
            return Some(pruned(id));
        }
        (!self.blobs.is_intact(&evidence.sha256)).then(|| {
            Error::new("evidence_damaged", format!("the stored copy of {id} is missing or altered"))
                .remedy(format!("muster evidence retract {id} --reason damaged"))
        })
    }

    /// The evidence, provided that it can support a claim.
    pub(crate) fn citable(&self, id: EvidenceId) -> Result<Evidence> {
        let evidence: Evidence = self.store.get(id)?;
        if let Some(damage) = self.damage(&evidence) {
            return Err(damage);
        }
        let flaw = match evidence.kind {
            _ if evidence.retracted.is_some() => "was retracted",
            EvidenceKind::Command | EvidenceKind::Check if evidence.exit_code != Some(0) => {
                "records a command that failed"
            }
            EvidenceKind::Packet if !self.load_packet(id)?.checks_passed() => {
                "records checks that did not pass"
            }
            _ => return Ok(evidence),
        };
        Err(Error::new("evidence_unfit", format!("{id} {flaw}"))
            .remedy("muster evidence run -- CMD"))
    }
}

/// A worktree's name, unless it is the main checkout.
fn linked(worktree: &str) -> Option<&str> {
    (worktree != ".").then_some(worktree)
}

pub(crate) fn pruned(id: EvidenceId) -> Error {
    Error::new("evidence_pruned", format!("the stored copy of {id} has been pruned"))
}
