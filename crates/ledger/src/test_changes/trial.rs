//! Running the earlier tests and settings against the new code, and reading what that shows.

use std::{collections::BTreeSet, time::Instant};

use super::{
    finding::Finding,
    results::{Results, is_result_of},
    survey::{Earlier, Edit, Survey},
};
use crate::{Check, CheckRun, CheckStatus, Ledger, Observer, Packet, Result};

pub(super) struct Trial<'a> {
    pub ledger: &'a Ledger,
    /// The passing run in the worktree.
    pub packet: &'a Packet,
    /// What each of its checks reported.
    pub results: &'a [Results],
    /// When the caller's budget ends, if it has one.
    pub deadline: Option<Instant>,
    pub observer: &'a Observer<'a>,
}

impl Trial<'_> {
    /// `None` if the new code passes the earlier tests, and all of those still run.
    pub fn run(&self, survey: &Survey) -> Result<Option<Finding>> {
        let found = match self.compare(survey) {
            Err(error) if error.code != "cancelled" => Some(Finding::Unknown(error.message)),
            found => found?,
        };
        // Their text is evidence enough for tests that were only added.
        Ok(found.filter(|it| !matches!(it, Finding::Unknown(_)) || !survey.only_adds_tests()))
    }

    fn compare(&self, survey: &Survey) -> Result<Option<Finding>> {
        let unknown = |cause| Ok(Some(Finding::Unknown(cause)));
        if let Some(lost) = survey.edits.iter().find(|edit| edit.earlier == Earlier::Lost) {
            return unknown(format!("what {} held was not kept", lost.name()));
        }
        if let Some(script) = &survey.reached.anchored {
            return unknown(format!("{script} names the worktree by its full path"));
        }
        let checks = &self.packet.definition.checks;
        let runs = self.run_checks(checks, &survey.edits, "earlier tests")?;
        let mut dropped = None;
        for (at, (run, now)) in runs.iter().zip(self.results).enumerate() {
            let earlier = Results::of(run.log.as_deref().unwrap_or_default());
            if run.status == CheckStatus::Passed {
                dropped = dropped.or(no_longer_run(&earlier, now, survey));
                continue;
            }
            if let Some(cause) = obstacle(run) {
                return unknown(cause);
            }
            // New or tidied tests can satisfy a formatter, or a floor on coverage.
            let names_failures = self.results.iter().any(|it| it.is_known);
            if earlier.failed.is_empty()
                && !earlier.is_broken
                && names_failures
                && survey.only_adds_tests()
            {
                return Ok(None);
            }
            return self.blame(&checks[..=at], earlier.failed).map(Some);
        }
        Ok(dropped)
    }

    /// The last of `checks` failed. That may be the copy's fault, so the present tests run in one too.
    fn blame(&self, checks: &[Check], failed: BTreeSet<String>) -> Result<Finding> {
        let control = self.run_checks(checks, &[], "present tests, in a copy")?;
        let name = checks.last().map(|check| check.name.clone()).unwrap_or_default();
        let Some(control) = control.last().filter(|run| run.status != CheckStatus::Passed) else {
            return Ok(Finding::Fails { check: name, tests: failed });
        };
        let tests = &failed - &Results::of(control.log.as_deref().unwrap_or_default()).failed;
        Ok(match obstacle(control) {
            Some(cause) => Finding::Unknown(cause),
            None if tests.is_empty() => {
                Finding::Unknown(format!("check {name} fails in any copy of the files"))
            }
            None => Finding::Fails { check: name, tests },
        })
    }

    /// Runs checks in a copy with `edits` taken back, up to the first that does not pass.
    fn run_checks(&self, checks: &[Check], edits: &[Edit], label: &str) -> Result<Vec<CheckRun>> {
        let project = &self.ledger.project;
        let copy = project.scratch_copy(&self.packet.tree, edits, self.observer)?;
        let mut runs: Vec<CheckRun> = Vec::new();
        for check in checks {
            let [worktree, scratch] = [&project.root, &copy.root].map(|it| it.to_string_lossy());
            let check = Check {
                name: format!("{} ({label})", check.name),
                command: check.command.replace(&*worktree, &scratch),
                ..check.clone()
            };
            let left = self.deadline.map(|end| end.saturating_duration_since(Instant::now()));
            let allowed = left.unwrap_or(std::time::Duration::MAX);
            let definition = &self.packet.definition;
            let mut run =
                self.ledger.run_check(definition, &check, &copy.root, allowed, self.observer)?;
            // Some runners name a test by its file's full path.
            run.log = run.log.map(|log| log.replace(&*scratch, &worktree));
            let passed = run.status == CheckStatus::Passed;
            runs.push(run);
            if !passed {
                break;
            }
        }
        Ok(runs)
    }
}

fn obstacle(run: &CheckRun) -> Option<String> {
    (run.status == CheckStatus::NotRun).then(|| "the time budget ran out".to_owned())
}

/// Tests that pass with the earlier settings, and that the present run left out.
fn no_longer_run(earlier: &Results, now: &Results, survey: &Survey) -> Option<Finding> {
    let own_name = |result: &str| result.rsplit("::").next().unwrap_or(result).to_owned();
    let ran: BTreeSet<_> = now.passed.iter().map(|result| own_name(result)).collect();
    let is_accounted_for = |result: &String| {
        let mut known = survey.tests.renamed.iter().chain(&survey.tests.rewritten);
        ran.contains(&own_name(result)) || known.any(|test| is_result_of(result, test))
    };
    let mut tests = earlier.passed.clone();
    tests.retain(|result| !now.passed.is_empty() && !is_accounted_for(result));
    let fewer = match (earlier.total, now.total) {
        (Some(before), Some(after)) if !survey.tests.merged => before.saturating_sub(after),
        // The runner was not started, or its report was thrown away.
        (Some(before), None) if !now.is_known => before,
        _ => 0,
    };
    let count =
        fewer.max(now.deselected.saturating_sub(earlier.deselected + survey.tests.added.len()));
    // Names that are made at run time change with the tests' text, so alone they prove nothing.
    let settings_changed = survey.edits.iter().any(|it| it.role.is_settings() && survey.doubts(it));
    let is_certain = count > 0 || settings_changed && !tests.is_empty();
    is_certain.then(|| Finding::NotRun { count: count.max(tests.len()), tests })
}
