//! Checking the ready branches together, and finding the one that fails.
//!
//! A batch that fails is halved. A half that passes lands at once, and one that fails is halved
//! again. A branch is blamed only when it has failed by itself, on a main line that passes. So each
//! run lands a branch, takes one out, or narrows the search, however flaky the checks are.

use std::path::{Path, PathBuf};

use crate::entry::Stage;
use crate::{Candidate, Fault, Job, LandingReason, Moved, Queue, Scene, Trial, TrialOutcome, Way};

pub const MAX_BATCH: usize = 64;
/// How often in a row others may move the main line during a run before a person is told.
pub const MAX_OVERTAKINGS: u32 = 10;

#[derive(Clone, Debug, Default)]
pub(crate) struct Search {
    /// The checks failed with all of these.
    suspects: Vec<PathBuf>,
    /// A branch that failed by itself, while the main line is tried without it.
    accused: Option<(Candidate, Fault)>,
    /// A commit of the main line that fails by itself. A pass is not remembered, so that a
    /// database which has stopped since is blamed on no branch.
    main_failure: Option<(String, Fault)>,
    overtakings: u32,
}

impl Search {
    pub(crate) fn is_under_way(&self) -> bool {
        !self.suspects.is_empty()
    }

    pub fn suspects(&self, worktree: &Path) -> bool {
        self.suspects.iter().any(|it| it == worktree)
            || self.accused.as_ref().is_some_and(|(it, _)| it.worktree == worktree)
    }

    /// Whoever asks again may have mended what lies outside the repository.
    pub fn forget_main_failure(&mut self) {
        self.main_failure = None;
    }
}

impl Queue {
    fn ready(&self) -> Vec<Candidate> {
        let for_main_line = self.entries.iter().filter(|it| it.request.way == Way::MainLine);
        for_main_line.filter_map(|it| it.candidate().cloned()).collect()
    }

    pub(crate) fn next_trial(&mut self) -> Option<Job> {
        let mut batch = self.ready();
        let search = &mut self.search;
        search.suspects.retain(|suspect| batch.iter().any(|it| it.worktree == *suspect));
        if !search.suspects.is_empty() {
            batch.retain(|it| search.suspects.contains(&it.worktree));
            batch.truncate((batch.len() / 2).max(1));
        }
        // On a main line that fails, only a branch that mends it can pass.
        batch.truncate(if search.main_failure.is_some() { 1 } else { MAX_BATCH });
        (!batch.is_empty()).then_some(Job::Try(batch))
    }

    pub(crate) fn tried(&mut self, trial: Trial, scene: &Scene) {
        let Trial { refused, included, base, outcome } = trial;
        for (candidate, fault) in refused {
            self.fail(&candidate.worktree, fault, scene);
        }
        match (outcome, included.as_slice()) {
            (TrialOutcome::NotRun, _) => {}
            (TrialOutcome::Passed(to), _) => {
                self.start(Job::Move { from: base, to, branches: included });
            }
            (TrialOutcome::Failed(fault), [alone]) => {
                self.search.suspects.clear();
                self.search.accused = Some((alone.clone(), fault));
                match self.search.main_failure.clone().filter(|(commit, _)| *commit == base) {
                    Some((_, of_main)) => self.tried_main(base, Err(of_main), scene),
                    None => self.start(Job::TryMain(base)),
                }
            }
            (TrialOutcome::Failed(_), _) => {
                self.search.suspects = included.into_iter().map(|it| it.worktree).collect();
            }
        }
    }

    pub(crate) fn tried_main(&mut self, commit: String, outcome: Result<(), Fault>, scene: &Scene) {
        self.search.main_failure = outcome.clone().err().map(|fault| (commit, fault));
        let ready = self.ready();
        let accused = self.search.accused.take().filter(|(it, _)| ready.contains(it));
        let Some((Candidate { worktree, .. }, fault)) = accused else { return };
        match outcome {
            // What keeps the checks from running came with the branch, like an undeclared dependency.
            Ok(()) if fault.reason == LandingReason::CannotRun => {
                self.fail(&worktree, Fault { reason: LandingReason::Failed, ..fault }, scene);
            }
            Ok(()) => self.fail(&worktree, fault, scene),
            Err(of_main) if of_main.reason == LandingReason::Failed => {
                let detail = format!("the main line fails without it too: {}", of_main.detail);
                let fault = Fault { reason: LandingReason::MainFails, detail, ..of_main };
                self.hold(&worktree, fault, scene);
            }
            // The others would only meet the same obstacle.
            Err(obstacle) => {
                ready.iter().for_each(|it| self.hold(&it.worktree, obstacle.clone(), scene));
            }
        }
    }

    pub(crate) fn moved(&mut self, to: String, batch: &[Candidate], moved: Moved, scene: &Scene) {
        self.search.overtakings += 1;
        let fault = match moved {
            Moved::Overtaken if self.search.overtakings < MAX_OVERTAKINGS => return,
            Moved::Overtaken => Fault::new(
                LandingReason::Error,
                format!("the main line moved during each of {MAX_OVERTAKINGS} runs of the checks"),
            ),
            Moved::Refused(fault) => fault,
            Moved::Done(details) => {
                (self.search.main_failure, self.search.overtakings) = (None, 0);
                for (candidate, detail) in batch.iter().zip(details) {
                    self.land(&candidate.worktree, to.clone(), detail, scene);
                }
                return self.requeue_for_mended_main(scene);
            }
        };
        self.search.overtakings = 0;
        batch.iter().for_each(|it| self.hold(&it.worktree, fault.clone(), scene));
    }

    fn requeue_for_mended_main(&mut self, scene: &Scene) {
        for entry in &mut self.entries {
            if matches!(&entry.stage, Stage::Held { fault, .. } if fault.reason == LandingReason::MainFails)
            {
                entry.enter(Stage::Queued, scene.now_unix_ms);
            }
        }
    }
}
