//! Running the trusted checks on a commit, in a checkout that is made for that one run.

use std::fs;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use muster_ledger::{CheckResult, CheckStatus, Ledger, Trust, text};
use muster_os::file::{self, Lock};
use muster_os::folder;
use muster_os::git::{self, Git, Location};
use muster_protocol::api::LandingReason;
use muster_queue::{Candidate, Fault, Trial, TrialOutcome};
use muster_worktree::Ports;
use sha2::{Digest, Sha256};

use crate::combine::Combiner;
use crate::site::{Site, ledger_at};
use crate::{Error, Result, branch};

const CHECKOUT_NAME: &str = "muster-landing";
/// Cargo knows what is outdated in it, and takes minutes to fill it anew.
const CARGO_TARGET: &str = "target";

pub fn refusal(batch: &[Candidate], fault: &Fault) -> Trial {
    let refused = batch.iter().map(|it| (it.clone(), fault.clone())).collect();
    Trial { refused, included: Vec::new(), base: String::new(), outcome: TrialOutcome::NotRun }
}

pub fn try_batch(site: &Site, batch: &[Candidate]) -> Result<Trial> {
    // First, so that the main line is not read long before the checks can start.
    let bench = Bench::take(site)?;
    let (combiner, base) = (Combiner::new(site)?, site.main_line.tip()?);
    let (mut head, mut included, mut refused) = (base.clone(), Vec::new(), Vec::new());
    for candidate in batch {
        let added = combiner.add(&head, candidate, &included);
        match added.and_then(|next| site.main_line.require_way(&head, &next).map(|()| next)) {
            Ok(next) => {
                head = next;
                included.push(candidate.clone());
            }
            // It is tried again once the branches before it have landed or failed.
            Err(Error(fault)) if fault.reason == LandingReason::Conflict && head != base => {}
            Err(Error(fault)) => refused.push((candidate.clone(), fault)),
        }
    }
    let outcome = if included.is_empty() {
        TrialOutcome::NotRun
    } else if head == base {
        TrialOutcome::Passed(head)
    } else {
        match bench.check(&head)? {
            Checked::Passed => TrialOutcome::Passed(head),
            Checked::NoChecks if included.iter().all(|it| it.unchecked) => {
                TrialOutcome::Passed(head)
            }
            Checked::NoChecks => TrialOutcome::Failed(Fault::new(
                LandingReason::Error,
                "the combined tree has no checks; --unchecked lands it all the same",
            )),
            Checked::Failed(fault) => TrialOutcome::Failed(fault),
        }
    };
    Ok(Trial { refused, included, base, outcome })
}

pub fn try_main(site: &Site, commit: &str) -> Result<()> {
    match Bench::take(site)?.check(commit)? {
        Checked::Passed | Checked::NoChecks => Ok(()),
        Checked::Failed(fault) => Err(Error(fault)),
    }
}

enum Checked {
    Passed,
    NoChecks,
    Failed(Fault),
}

/// The place of a repository's trials, which all sessions share, and room for one run.
struct Bench<'a> {
    site: &'a Site<'a>,
    checkout: PathBuf,
    _room: crate::Room,
    _turn: Lock,
}

impl<'a> Bench<'a> {
    fn take(site: &'a Site) -> Result<Self> {
        let key = Sha256::digest(site.repository.git_dir.as_os_str().as_encoded_bytes());
        let folder = site.runner.state_dir.join("landing").join(text::short(&format!("{key:x}")));
        file::create_private_dir(&folder)?;
        let _turn = Lock::acquire(folder.join("lock"))?;
        let checkout = folder.canonicalize()?.join(CHECKOUT_NAME);
        Ok(Self { site, checkout, _room: (site.runner.wait_for_room)()?, _turn })
    }

    fn check(&self, commit: &str) -> Result<Checked> {
        self.clear()?;
        let outcome = self.check_out(commit).and_then(|()| self.run(&ledger_at(&self.checkout)?));
        // What stays is in the way of the next trial, which then says so.
        let _ = self.clear();
        outcome
    }

    fn check_out(&self, commit: &str) -> Result<()> {
        let turn = self.site.repository.lock()?;
        // A hook may be a file of the commit, which must not run unconfined.
        let add = ["-c", "core.hooksPath=/dev/null", "worktree", "add", "--quiet", "--detach"];
        let mut git = self.site.git_as_user(&self.site.repository.main.path, add);
        git.arg(&self.checkout).arg(commit).time_limit(git::TRANSFER_TIME_LIMIT);
        git.holding(turn.as_fd().try_clone_to_owned()?).bytes()?;
        // It fails if there is none, or the commit has a folder of that name.
        let _ = fs::rename(self.kept_target(), self.checkout.join(CARGO_TARGET));
        Ok(())
    }

    fn kept_target(&self) -> PathBuf {
        self.checkout.with_file_name(CARGO_TARGET)
    }

    /// Removes the checkout, in whatever state a run or a crash has left it.
    fn clear(&self) -> Result<()> {
        let turn = self.site.repository.lock()?;
        let is_ours =
            |it: &Location| it.root.ends_with(CHECKOUT_NAME) && self.is_checkout(&it.root);
        for record in Location::all_linked(&self.site.repository.git_dir).filter(is_ours) {
            // Without this file, no other git looks at the half that is left.
            fs::remove_file(record.git_dir.join("gitdir"))?;
            folder::delete(&record.git_dir)?;
        }
        drop(turn);
        let target = self.checkout.join(CARGO_TARGET);
        if !target.is_symlink() && target.join(".rustc_info.json").exists() {
            let _ = fs::rename(target, self.kept_target());
        }
        Ok(folder::delete(&self.checkout)?)
    }

    fn is_checkout(&self, root: &Path) -> bool {
        root.parent().and_then(|it| it.canonicalize().ok()).as_deref() == self.checkout.parent()
    }

    fn run(&self, ledger: &Ledger) -> Result<Checked> {
        let failed = |reason, detail: String| Ok(Checked::Failed(Error::new(reason, detail).0));
        let project = ledger.project();
        let definition = match project.definition() {
            Ok(definition) => definition,
            Err(error) => return failed(LandingReason::Failed, error.message),
        };
        match ledger.trust_in(&definition)? {
            Trust::Trusted => {}
            Trust::NoChecks => return Ok(Checked::NoChecks),
            Trust::Changed | Trust::Unpinned => {
                let detail = "nobody has trusted the checks as the combined tree has them";
                return failed(LandingReason::Failed, format!("{detail}; see `muster trust`"));
            }
        }
        let warnings = project.main_checkout().map(|main| project.furnish(&main).warnings);
        if let Some(warning) = warnings.into_iter().flatten().next() {
            return failed(LandingReason::CannotRun, warning);
        }
        let port = Ports::new(&self.site.runner.state_dir).assign(&self.checkout)?;
        let main = &self.site.repository.main.path;
        let variables = muster_worktree::variables(&self.checkout, main, Some(port));
        let observer =
            self.site.observer(self.site.runner.shell.environment_in(&self.checkout, &variables));
        for check in &definition.checks {
            let run =
                ledger.run_check(&definition, check, &project.root, Duration::MAX, &observer)?;
            let result = ledger.record_check(None, check, run)?;
            if result.status != CheckStatus::Passed {
                return Ok(Checked::Failed(fault_of(&result, "on the combined tree").0));
            }
        }
        let diff = ["diff", "HEAD", "--name-only", "-z", "--ignore-submodules=dirty"];
        let rewritten = branch::paths(&mut Git::new(&self.checkout, diff))?;
        if rewritten.is_empty() {
            return Ok(Checked::Passed);
        }
        let names = text::some_of(rewritten.iter().map(|it| it.display()), 5);
        failed(
            LandingReason::Failed,
            format!(
                "the checks or the set-up rewrite {names}, so they ran on other files than would land"
            ),
        )
    }
}

/// Why a check that did not pass keeps a branch from landing.
pub fn fault_of(check: &CheckResult, place: &str) -> Error {
    let (reason, how) = match (&check.obstacle, check.status) {
        (Some(obstacle), _) => (LandingReason::CannotRun, format!("can't run {place}: {obstacle}")),
        (_, CheckStatus::TimedOut) => (LandingReason::Failed, format!("times out {place}")),
        (_, CheckStatus::Skipped) => (LandingReason::Failed, format!("skips every test {place}")),
        _ => (LandingReason::Failed, format!("fails {place}")),
    };
    let whole = check.evidence_id.map(|id| format!("; `muster evidence show {id}` has all of it"));
    let (tail, command) =
        (check.tail.as_deref().unwrap_or_default(), text::one_line(&check.command, 200));
    Error::new(reason, format!("check {} {how}", check.name)).with_log(&format!(
        "{tail}\n[the end of the output of `{command}`{}]",
        whole.unwrap_or_default()
    ))
}
