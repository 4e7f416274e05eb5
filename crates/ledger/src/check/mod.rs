//! Running one check on the code in a folder, and recording how it went.

mod confinement;
pub(crate) mod environment;
mod missing;
pub(crate) mod node;
pub(crate) mod python;
mod tampering;

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use muster_os::{confine, env::Environment};
use regex::Regex;

pub use self::confinement::RefusedWrite;
use self::environment::{Prefer, Surroundings};
use crate::{
    Check, CheckResult, CheckStatus, Definition, Error, Evidence, EvidenceKind, Goal, Ledger,
    Observer, Origin, Progress, Result, Setup,
    definition::read_script,
    runner::{self, Finished},
    setup::Need,
    text,
};

const TAIL_LINES: usize = 30;
const SETUP_TIME_LIMIT: Duration = Duration::from_secs(30 * 60);
/// Tells a muster that a check starts which ledger it must leave alone.
pub const CHECKED_LEDGER: &str = "MUSTER_CHECKED_LEDGER";

/// How one check went. Nothing of it is in the ledger until [`Ledger::record_check`].
#[derive(Debug)]
pub struct CheckRun {
    pub status: CheckStatus,
    pub exit_code: Option<i32>,
    pub duration: Duration,
    /// Absent if it was never started.
    pub log: Option<String>,
    /// Why the result says nothing about the code. Present just when it is `CannotRun`.
    pub obstacle: Option<Obstacle>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub enum Obstacle {
    /// A program, a dependency or the worktree's own install, which a set-up may supply.
    Missing(String),
    Refused(RefusedWrite),
    Other(String),
}

impl CheckRun {
    fn not_run() -> Self {
        let status = CheckStatus::NotRun;
        Self { status, exit_code: None, duration: Duration::ZERO, log: None, obstacle: None }
    }

    fn stopped_by(self, obstacle: Obstacle) -> Self {
        let log = format!("{}[muster: can't run: {obstacle}]\n", self.log.unwrap_or_default());
        Self { status: CheckStatus::CannotRun, log: Some(log), obstacle: Some(obstacle), ..self }
    }

    pub fn lacks_something(&self) -> bool {
        matches!(self.obstacle, Some(Obstacle::Missing(_)))
    }
}

/// What the attempts at one check have in common.
struct Job<'a> {
    ledger: &'a Ledger,
    definition: &'a Definition,
    check: &'a Check,
    folder: &'a Path,
    observer: &'a Observer<'a>,
    /// The command, with what it reaches of the scripts that the checks name.
    script: String,
    started: Instant,
    allowed: Duration,
}

impl Ledger {
    /// Runs a check on the code in `folder`: this worktree, or a scratch copy of its files. A
    /// linked worktree is first given what it lacks. A check that is not `allowed` enough time
    /// counts as not run.
    pub fn run_check(
        &self,
        definition: &Definition,
        check: &Check,
        folder: &Path,
        allowed: Duration,
        observer: &Observer,
    ) -> Result<CheckRun> {
        if allowed.is_zero() {
            return Ok(CheckRun::not_run());
        }
        observer.tell(Progress::Started(check));
        let named = crate::scripts::named_by(&check.command).into_iter();
        let named =
            named.filter_map(|path| Some(definition.scripts.get_key_value(path.to_str()?)?.0));
        let scripts = named.filter_map(|path| read_script(folder, path, &[&check.command]).ok());
        let scripts = scripts.map(|bytes| format!("\n{}", String::from_utf8_lossy(&bytes)));
        let script = check.command.clone() + &scripts.collect::<String>();
        let started = Instant::now();
        let job =
            Job { ledger: self, definition, check, folder, observer, script, started, allowed };
        if folder != self.project.root {
            return job.attempt(Prefer::Own).map(|(run, _)| run);
        }
        self.project.furnish_once();
        job.run_in_worktree()
    }

    /// Keeps a run's log as evidence.
    pub fn record_check(
        &self,
        goal: Option<&Goal>,
        check: &Check,
        run: CheckRun,
    ) -> Result<CheckResult> {
        let CheckRun { status, exit_code, duration, log, obstacle, .. } = run;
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
            obstacle: obstacle.map(|it| it.to_string()),
        })
    }
}

impl Job<'_> {
    fn run_in_worktree(&self) -> Result<CheckRun> {
        let project = &self.ledger.project;
        let Some(setup) = &self.definition.setup else { return self.attempt_either_way() };
        // A set-up in a pane may be under way.
        let turn = project.take_setup_turn(setup, self.observer)?;
        let is_pinned =
            self.ledger.pins()?.iter().any(|pin| pin.definition.setup.as_ref() == Some(setup));
        // What is installed in the main checkout is its owner's business.
        let need = if project.is_linked() && is_pinned { turn.need() } else { Need::None };
        let first = (need != Need::Now).then(|| self.attempt(Prefer::Own)).transpose()?;
        let first = match first {
            Some((run, _)) if run.status == CheckStatus::Passed && need == Need::Again => {
                turn.forget_failure();
                return Ok(run);
            }
            Some((run, borrowed)) => {
                let may_help = run.lacks_something()
                    || run.status == CheckStatus::Failed && (borrowed || need == Need::Again);
                if need == Need::None || !may_help {
                    return self
                        .or_with_main_checkouts(run, borrowed)
                        .map(|run| self.with_advice(run));
                }
                (borrowed && run.status == CheckStatus::Failed).then_some(run)
            }
            None => None,
        };
        let failure = self.set_up(setup)?;
        turn.end(failure.is_none())?;
        let Some(failure) = failure else { return self.attempt_either_way() };
        // The code may need nothing of what the set-up failed to supply.
        let run = match first {
            Some(failed) => return Ok(failed),
            None if need == Need::Now => self.attempt(Prefer::Own)?.0,
            None => CheckRun::not_run(),
        };
        Ok(if run.status == CheckStatus::Passed { run } else { failure })
    }

    fn with_advice(&self, run: CheckRun) -> CheckRun {
        match run.obstacle {
            Some(Obstacle::Missing(lack)) if !self.ledger.project.is_linked() => {
                let obstacle =
                    Obstacle::Missing(format!("{lack}; `muster worktree setup` runs the set-up"));
                CheckRun { obstacle: Some(obstacle), ..run }
            }
            _ => run,
        }
    }

    fn attempt_either_way(&self) -> Result<CheckRun> {
        let (run, borrowed) = self.attempt(Prefer::Own)?;
        self.or_with_main_checkouts(run, borrowed)
    }

    /// The main checkout's virtual environment may hold packages that the project never declared.
    fn or_with_main_checkouts(&self, run: CheckRun, borrowed: bool) -> Result<CheckRun> {
        let lender = || python::Venv::of(&self.ledger.project.main_checkout()?);
        if borrowed || !run.lacks_something() || lender().is_none() {
            return Ok(run);
        }
        let (other, _) = self.attempt(Prefer::MainCheckouts)?;
        Ok(if other.obstacle.is_none() { other } else { run })
    }

    /// One run of the check, and whether it used the dependencies of another checkout.
    fn attempt(&self, prefer: Prefer) -> Result<(CheckRun, bool)> {
        let Self { ledger, folder, script, .. } = self;
        let surroundings =
            Surroundings::arrange(&ledger.project, folder, script, self.inherited(), prefer);
        let surroundings = surroundings.map_err(Error::at(folder))?;
        if let Some(sentence) = surroundings.foreign_code {
            return Ok((CheckRun::not_run().stopped_by(Obstacle::Missing(sentence)), false));
        }
        let timeout = Duration::from_secs(self.check.timeout_seconds.into());
        let mut environment = surroundings.environment.clone();
        environment.set(CHECKED_LEDGER, &ledger.project.ledger_dir);
        let mut run =
            self.run(&self.check.command, timeout, environment, &surroundings.writable)?;
        let log = text::printable(run.log.as_deref().unwrap_or_default());
        let lack = match (run.status, run.exit_code) {
            (CheckStatus::Failed, Some(code)) => {
                missing::lacking(ledger, folder, script, code, &log)
            }
            _ => None,
        };
        let has_result = matches!(run.status, CheckStatus::Passed | CheckStatus::Failed);
        if let Some(sentence) =
            lack.or_else(|| surroundings.ran_foreign_python().filter(|_| has_result))
        {
            run = run.stopped_by(Obstacle::Missing(sentence));
        } else if run.status == CheckStatus::Passed
            && skipped_every_test(&text::tail(log.as_bytes(), TAIL_LINES))
        {
            run.status = CheckStatus::Skipped;
        }
        Ok((run, surroundings.borrows))
    }

    /// Runs the set-up. If it fails, that is the check's result.
    fn set_up(&self, setup: &Setup) -> Result<Option<CheckRun>> {
        let project = &self.ledger.project;
        let environment = match project.setup_environment(self.inherited()) {
            Ok(environment) => environment,
            Err(error) => {
                return Ok(Some(CheckRun::not_run().stopped_by(Obstacle::Other(error.message))));
            }
        };
        let run = self.run(&setup.command, SETUP_TIME_LIMIT, environment, &[])?;
        Ok(match run.status {
            CheckStatus::Passed => None,
            CheckStatus::CannotRun | CheckStatus::NotRun => Some(run),
            _ => {
                let log = text::tail(run.log.as_deref().unwrap_or_default().as_bytes(), TAIL_LINES);
                let is_error = |line: &&str| line.to_lowercase().contains("err");
                let cause = log
                    .lines()
                    .find(is_error)
                    .or(log.lines().last())
                    .unwrap_or("it printed nothing");
                let sentence = format!("the set-up failed: {}", text::one_line(cause, 200));
                Some(run.stopped_by(Obstacle::Other(sentence)))
            }
        })
    }

    fn inherited(&self) -> Environment {
        self.observer.environment.clone().unwrap_or_else(Environment::current)
    }

    /// Runs a command, confined if it has to be.
    fn run(
        &self,
        command: &str,
        timeout: Duration,
        environment: Environment,
        also_writable: &[PathBuf],
    ) -> Result<CheckRun> {
        let Self { ledger, folder, .. } = self;
        let (settings, origin) = (&self.definition.confinement, self.observer.origin);
        let writable = (origin == Origin::Automatic && settings.enabled).then(|| {
            [&confinement::writable(settings, folder, &environment), also_writable].concat()
        });
        if writable.is_some()
            && let Err(error) = confine::check_support()
        {
            let sentence = format!(
                "this system cannot confine automatic runs ({error}); `enabled = false` under [confinement] in muster.toml lets them run"
            );
            return Ok(CheckRun::not_run().stopped_by(Obstacle::Other(sentence)));
        }
        // Where it cannot reach git's folder, a change there is someone else's. A set-up may
        // install hooks, as it does when a person runs it.
        let git_dir = ledger.project.common_dir().unwrap_or(folder);
        let reaches = |paths: &Vec<PathBuf>| {
            paths.iter().any(|it| git_dir.starts_with(it) || it.starts_with(git_dir))
        };
        let is_watched = command == self.check.command && writable.as_ref().is_none_or(reaches);
        let before = is_watched.then(|| ledger.before_run(origin)).transpose()?;

        let left = self.allowed.saturating_sub(self.started.elapsed());
        let observer = Observer { environment: Some(environment), ..self.observer.clone() };
        let finished =
            runner::run(command, folder, timeout.min(left), &observer, writable.as_deref());
        // A cancelled run has had its effects too.
        let tampering = before.map(|before| ledger.tampering_since(&before)).transpose()?.flatten();
        let Finished { exit_code, log, duration } = finished?;
        let log = observer.secrets().redact(&log);
        let status = match exit_code {
            Some(0) => CheckStatus::Passed,
            Some(_) => CheckStatus::Failed,
            None if left < timeout => CheckStatus::NotRun,
            None => CheckStatus::TimedOut,
        };
        let refused = writable.filter(|_| status == CheckStatus::Failed);
        let refused = refused
            .and_then(|paths| confinement::refused_write(&text::printable(&log), folder, &paths));
        let run = CheckRun { status, exit_code, duration, log: Some(log), obstacle: None };
        Ok(match tampering.map(Obstacle::Other).or(refused.map(Obstacle::Refused)) {
            Some(obstacle) => run.stopped_by(obstacle),
            None => run,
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
