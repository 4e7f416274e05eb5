//! The jobs about one branch: which comes next, and what follows from its outcome.

use std::path::Path;

use crate::entry::Stage;
use crate::{Asker, Effect, Event, Examine, Finding, Job, PullRequest, Queue, Scene, Way};

impl Queue {
    /// All that waits is looked at before a trial, so that it can be checked together.
    pub(crate) fn next_look(&mut self, scene: &Scene) -> Option<Job> {
        for entry in &mut self.entries {
            let request = || entry.request.clone();
            let job = match &entry.stage {
                Stage::Ready(it) if entry.request.way == Way::PullRequest => {
                    Job::Propose(it.clone())
                }
                Stage::Ready(_) => continue,
                stage if !entry.is_touched && *stage != Stage::Queued => continue,
                Stage::Proposed(it) => Job::Follow(request(), it.clone()),
                _ if entry.is_over() => Job::Glance(request()),
                // An agent that asks to land is in its turn, and a person should be asked at once.
                _ if entry.request.by == Asker::Agent => Job::Consult(request()),
                _ if scene.is_busy(&entry.request.worktree) => continue,
                Stage::Held { rejoins: false, .. } if !entry.awaits_answer() => {
                    Job::Glance(request())
                }
                stage => Job::Examine(Examine {
                    request: request(),
                    only_if_verified: matches!(stage, Stage::Held { rejoins: true, .. })
                        || entry.request.by == Asker::Project && entry.version.is_none(),
                    unless_version: entry.version.clone().filter(|_| entry.is_being_mended()),
                }),
            };
            entry.is_touched = false;
            return Some(job);
        }
        None
    }

    pub(crate) fn finish_job(&mut self, outcome: Event, scene: &Scene) {
        let Some(job) = self.running.take().filter(|_| !self.is_outdated) else { return };
        match (job, outcome) {
            (Job::Consult(it), Event::Consulted(finding)) => {
                self.found(&it.worktree, finding, scene)
            }
            (Job::Examine(asked), Event::Examined { version, finding }) => {
                let worktree = &asked.request.worktree;
                if let Some(entry) = self.entry(worktree).filter(|_| finding != Finding::LeftAlone)
                {
                    entry.version = version;
                }
                self.found(worktree, finding, scene);
            }
            (Job::Glance(it) | Job::Follow(it, _), Event::Glanced { version }) => {
                self.glanced(&it.worktree, version);
            }
            (Job::Try(_), Event::Tried(trial)) => self.tried(trial, scene),
            (Job::TryMain(commit), Event::TriedMain(outcome)) => {
                self.tried_main(commit, outcome, scene);
            }
            (Job::Move { to, branches, .. }, Event::Moved(moved)) => {
                self.moved(to, &branches, moved, scene);
            }
            (Job::Propose(it), Event::Proposed(Err(fault))) => {
                self.hold(&it.worktree, fault, scene)
            }
            (Job::Propose(it), Event::Proposed(Ok(now))) => self.proposed(&it.worktree, now, scene),
            (Job::Follow(it, _), Event::Proposed(Ok(now))) => {
                self.proposed(&it.worktree, now, scene)
            }
            _ => {}
        }
    }

    fn found(&mut self, worktree: &Path, finding: Finding, scene: &Scene) {
        let Some(entry) = self.entry(worktree) else { return };
        match (finding, entry.stage.clone()) {
            (Finding::Approved(by), _) => {
                entry.request.by = by;
                entry.enter(Stage::Queued, scene.now_unix_ms);
            }
            // Its agent began another turn meanwhile, so what was found may be half of that turn.
            (Finding::Ready(_) | Finding::Fault(_), _)
                if entry.request.by != Asker::Agent && scene.is_in_turn(worktree) =>
            {
                entry.enter(Stage::Queued, scene.now_unix_ms);
            }
            (Finding::Ready(candidate), _) => {
                entry.enter(Stage::Ready(candidate), scene.now_unix_ms)
            }
            (Finding::Fault(fault), _) => self.fail(worktree, fault, scene),
            (Finding::Landed { commit, detail }, _) => self.land(worktree, commit, detail, scene),
            (Finding::Dropped(detail), _) => self.drop_request(worktree, detail, scene),
            (Finding::LeftAlone, Stage::SentBack(fault)) if !scene.is_in_turn(worktree) => {
                self.hold(worktree, fault.noting("its agent has changed nothing"), scene);
            }
            (Finding::LeftAlone, Stage::Queued) => {
                self.entries.retain(|it| it.request.worktree != worktree);
            }
            (Finding::LeftAlone, _) => entry.is_touched |= scene.is_in_turn(worktree),
        }
    }

    /// An entry ends with its worktree.
    fn glanced(&mut self, worktree: &Path, seen: Option<String>) {
        let Some(entry) = self.entry(worktree) else { return };
        if seen.is_none() {
            self.entries.retain(|it| it.request.worktree != worktree);
        } else if entry.version.is_none() {
            entry.version = seen;
        } else if entry.is_over() && entry.version != seen {
            entry.is_past = true;
        }
    }

    fn proposed(&mut self, worktree: &Path, now: PullRequest, scene: &Scene) {
        let Some(entry) = self.entry(worktree) else { return };
        let needed_person = entry.shown().needs_person();
        entry.enter(Stage::Proposed(now), scene.now_unix_ms);
        let shown = entry.shown();
        self.effects
            .extend((shown.needs_person() && !needed_person).then_some(Effect::Alert(shown)));
    }
}
