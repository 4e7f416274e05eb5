//! Running one check in a folder, and recording how it went.

use std::{path::Path, time::Duration};

use regex::Regex;

use crate::{
    Check, CheckResult, CheckStatus, Definition, Evidence, EvidenceKind, Goal, Ledger, Observer,
    Progress, Result, runner, text,
};

const TAIL_LINES: usize = 30;

/// How one check went. Nothing of it is in the ledger until [`Ledger::record_check`].
#[derive(Debug)]
pub struct CheckRun {
    pub status: CheckStatus,
    pub exit_code: Option<i32>,
    pub duration: Duration,
    /// Absent if it was never started.
    pub log: Option<String>,
    /// Why the result says nothing about the code. Present just when it is `CannotRun`.
    pub obstacle: Option<String>,
}

impl Ledger {
    /// Runs a check on the code in `folder`: this worktree, or a scratch copy of its files.
    /// A check that is not `allowed` enough time counts as not run.
    pub fn run_check(
        &self,
        _definition: &Definition,
        check: &Check,
        folder: &Path,
        allowed: Duration,
        observer: &Observer,
    ) -> Result<CheckRun> {
        if allowed.is_zero() {
            let status = CheckStatus::NotRun;
            return Ok(CheckRun {
                status,
                exit_code: None,
                duration: allowed,
                log: None,
                obstacle: None,
            });
        }
        observer.tell(Progress::Started(check));
        let timeout = Duration::from_secs(check.timeout_seconds.into());
        let runner::Finished { exit_code, log, duration } =
            runner::run(&check.command, folder, timeout.min(allowed), observer)?;
        let tail = text::tail(log.as_bytes(), TAIL_LINES);
        let obstacle = (exit_code == Some(127)).then(|| "a program is missing".to_owned());
        let status = match exit_code {
            _ if obstacle.is_some() => CheckStatus::CannotRun,
            Some(0) if skipped_every_test(&tail) => CheckStatus::Skipped,
            Some(0) => CheckStatus::Passed,
            Some(_) => CheckStatus::Failed,
            None if allowed < timeout => CheckStatus::NotRun,
            None => CheckStatus::TimedOut,
        };
        Ok(CheckRun { status, exit_code, duration, log: Some(log), obstacle })
    }

    /// Keeps a run's log as evidence.
    pub(crate) fn record_check(
        &self,
        goal: Option<&Goal>,
        check: &Check,
        run: CheckRun,
    ) -> Result<CheckResult> {
        let CheckRun { status, exit_code, duration, log, obstacle } = run;
        let keep = |log: &String| {
            let blob = self.blobs.put(log.as_bytes())?;
            self.write(|tx| {
                let (goal, summary) =
                    (goal.map(|goal| goal.goal_id), format!("check {} {status}", check.name));
                let evidence = tx.new_evidence(goal, EvidenceKind::Check, summary, blob)?;
                let command = Some(check.command.clone());
                tx.put("added", Evidence { command, exit_code, ..evidence })
            })
        };
        let evidence = log.as_ref().map(keep).transpose()?;
        let (evidence_id, log_sha256) = evidence.map(|it| (it.evidence_id, it.sha256)).unzip();
        let log = log.filter(|_| status != CheckStatus::Passed);
        Ok(CheckResult {
            name: check.name.clone(),
            command: check.command.clone(),
            status,
            exit_code,
            duration_ms: duration.as_millis() as u64,
            evidence_id,
            log_sha256,
            tail: log.map(|log| text::tail(log.as_bytes(), TAIL_LINES)),
            obstacle,
        })
    }
}

/// Whether the closing lines of pytest or unittest say that no test really ran.
fn skipped_every_test(tail: &str) -> bool {
    let summary = Regex::new(
        r"(?-u)(?:(?:^|\n)=* ?\d+ skipped(?:, \d+ (?:deselected|warnings?))* in [ -~]*|Ran (\d+) tests? in [ -~]*\s+OK \(skipped=(\d+)\))$",
    );
    let found = summary.expect("a constant pattern").captures(tail);
    found.is_some_and(|it| {
        it.get(1).map(|ran| ran.as_str()) == it.get(2).map(|skipped| skipped.as_str())
    })
}

#[cfg(test)]
mod tests {
    use super::skipped_every_test;

    #[test]
    fn a_run_counts_as_skipped_only_when_no_test_ran() {
        assert!(skipped_every_test("ss\n===== 2 skipped, 1 warning in 0.01s ====="));
        assert!(skipped_every_test("Ran 2 tests in 0.000s\n\nOK (skipped=2)"));
        assert!(!skipped_every_test(".s\n1 passed, 1 skipped in 0.01s"));
        assert!(!skipped_every_test("Ran 3 tests in 0.000s\n\nOK (skipped=2)"));
    }
}
