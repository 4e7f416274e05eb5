//! The entries, and what each event does to them.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::batches::Search;
use crate::entry::{Entry, Stage};
use crate::{
    Activity, Asker, Effect, Event, Examine, Fault, Job, Landing, LandingReason, LandingState,
    MAX_RETURNS, PullRequest, Request, Scene,
};

/// Beyond this many, the oldest that are over are forgotten.
pub const MAX_ENTRIES: usize = 1000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Queue {
    /// In the order in which they land. A worktree has one at most.
    pub(crate) entries: Vec<Entry>,
    #[serde(skip)]
    pub(crate) running: Option<Job>,
    /// The request that the running job is about was changed or cancelled meanwhile.
    #[serde(skip)]
    pub(crate) is_outdated: bool,
    #[serde(skip)]
    pub(crate) search: Search,
    #[serde(skip)]
    pub(crate) effects: Vec<Effect>,
}

impl Queue {
    pub fn handle(&mut self, event: Event, scene: &Scene) -> Vec<Effect> {
        match event {
            Event::Restarted => self.restart(),
            Event::Asked(requests) => requests.into_iter().for_each(|it| self.ask(it, scene)),
            Event::Offered { request, version } => {
                let is_new = |it: &mut Entry| {
                    let is_given_up = matches!(it.stage, Stage::Held { rejoins: false, .. });
                    (it.is_over() || is_given_up && !it.awaits_answer())
                        && it.version.as_ref().is_some_and(|known| *known != version)
                };
                if self.entry(&request.worktree).is_none_or(is_new) {
                    self.ask(request, scene);
                }
            }
            Event::Cancelled(worktree) => self.cancel(&worktree, scene),
            Event::Touched(worktree) => {
                self.entry(&worktree).into_iter().for_each(|it| it.is_touched = true);
            }
            Event::SendAsked(worktree) => self.send_on_request(&worktree, scene),
            Event::NotSent(worktree, cause) => {
                if let Some(Stage::SentBack(fault)) = self.entry(&worktree).map(|it| &it.stage) {
                    let fault = fault.clone().noting(&format!("its agent was not told: {cause}"));
                    self.hold(&worktree, fault, scene);
                }
            }
            Event::Undone(branches) => self.undo(&branches, scene),
            outcome => self.finish_job(outcome, scene),
        }
        if self.running.is_none()
            && let Some(job) = self.next_job(scene)
        {
            self.start(job);
        }
        std::mem::take(&mut self.effects)
    }

    /// A search for the branch at fault goes first, or a stream of new ones would starve it.
    fn next_job(&mut self, scene: &Scene) -> Option<Job> {
        let search = self.search.is_under_way().then(|| self.next_trial()).flatten();
        search.or_else(|| self.next_look(scene)).or_else(|| self.next_trial())
    }

    /// Each one, and whether it is still news for its worktree.
    pub fn landings(&self, scene: &Scene) -> Vec<(Landing, bool)> {
        let show = |entry: &Entry| {
            let (shown, worktree) = (entry.shown(), &entry.request.worktree);
            let is_concerned = self.running_concerns(worktree);
            let (state, detail) = match (&entry.stage, &self.running) {
                (Stage::Ready(_), Some(Job::Propose(_))) if is_concerned => {
                    (LandingState::Queued, "it is being pushed")
                }
                (Stage::Ready(_), _) if is_concerned || self.search.suspects(worktree) => {
                    (LandingState::Checking, "the checks run on the combined tree")
                }
                (Stage::Queued, _)
                    if entry.request.by != Asker::Agent
                        && scene.agents.get(worktree) == Some(&Activity::Blocked) =>
                {
                    let shown = Landing { reason: Some(LandingReason::Approval), ..shown };
                    let detail = "its agent waits for an answer".to_owned();
                    return Landing { state: LandingState::Held, detail, ..shown };
                }
                (Stage::Queued, Some(Job::Examine(_))) if is_concerned => {
                    (LandingState::Queued, "it is being verified and committed")
                }
                (Stage::Queued, _) if scene.is_busy(worktree) => {
                    (LandingState::Queued, "it waits for its agent's turn and verdict")
                }
                _ => return shown,
            };
            Landing { state, detail: detail.to_owned(), ..shown }
        };
        self.entries.iter().map(|entry| (show(entry), !entry.is_past)).collect()
    }

    /// The worktrees whose agents and verdicts matter.
    pub fn worktrees(&self) -> impl Iterator<Item = &Path> {
        self.entries.iter().filter(|it| !it.is_past).map(|it| it.request.worktree.as_path())
    }

    /// How many more branches can be asked for.
    pub fn room(&self) -> usize {
        MAX_ENTRIES.saturating_sub(self.entries.iter().filter(|it| !it.is_over()).count())
    }

    /// Whether what is known of some pull request is about to be renewed.
    pub fn is_following(&self) -> bool {
        matches!(self.running, Some(Job::Follow(..)))
            || self.entries.iter().any(|it| it.is_touched && matches!(it.stage, Stage::Proposed(_)))
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.running.is_none()
    }

    pub(crate) fn start(&mut self, job: Job) {
        (self.running, self.is_outdated) = (Some(job.clone()), false);
        self.effects.push(Effect::Start(job));
    }

    pub(crate) fn entry(&mut self, worktree: &Path) -> Option<&mut Entry> {
        self.entries.iter_mut().find(|it| it.request.worktree == worktree)
    }

    fn running_concerns(&self, worktree: &Path) -> bool {
        match &self.running {
            Some(Job::Examine(Examine { request, .. }))
            | Some(Job::Consult(request) | Job::Glance(request) | Job::Follow(request, _)) => {
                request.worktree == worktree
            }
            Some(Job::Try(branches) | Job::Move { branches, .. }) => {
                branches.iter().any(|it| it.worktree == worktree)
            }
            Some(Job::Propose(candidate)) => candidate.worktree == worktree,
            Some(Job::TryMain(_)) | None => false,
        }
    }

    /// Past this point a branch's landing cannot be called off.
    fn is_leaving(&self, worktree: &Path) -> bool {
        matches!(self.running, Some(Job::Move { .. } | Job::Propose(_)))
            && self.running_concerns(worktree)
    }

    /// An approval or a commit may have been lost or made since a branch was found ready.
    fn restart(&mut self) {
        for entry in &mut self.entries {
            entry.is_touched = true;
            if entry.candidate().is_some() {
                entry.stage = Stage::Queued;
            }
        }
    }

    fn ask(&mut self, mut request: Request, scene: &Scene) {
        let worktree = request.worktree.clone();
        if self.is_leaving(&worktree) {
            return;
        }
        let open = self.entry(&worktree).filter(|it| !it.is_over()).cloned();
        if let Some(open) = open.filter(|it| it.request.branch == request.branch) {
            let is_waiting = open.shown().is_under_way() || open.awaits_answer();
            // An agent that asks again must not renew its own tries, or a person's consent.
            if request.by == Asker::Agent && (is_waiting || open.is_being_mended()) {
                return self.entry(&worktree).into_iter().for_each(|it| it.is_touched = true);
            }
            if request.by == Asker::Person && request.way == open.request.way {
                request.asked_unix_ms = open.request.asked_unix_ms;
                if open.shown().is_under_way() && request == open.request {
                    return;
                }
            }
        }
        self.outdate(&worktree);
        self.search.forget_main_failure();
        self.entries.retain(|it| it.request.worktree != worktree);
        if self.entries.len() >= MAX_ENTRIES
            && let Some(oldest) = self.entries.iter().position(Entry::is_over)
        {
            self.entries.remove(oldest);
        }
        self.entries.push(Entry::new(request, scene.now_unix_ms));
    }

    fn outdate(&mut self, worktree: &Path) {
        if self.running_concerns(worktree) {
            self.is_outdated = true;
            self.effects.push(Effect::Abort);
        }
    }

    fn cancel(&mut self, worktree: &Path, scene: &Scene) {
        if self.is_leaving(worktree) || self.entry(worktree).is_none_or(|it| it.is_over()) {
            return;
        }
        self.outdate(worktree);
        self.drop_request(worktree, "it was taken out of the queue".into(), scene);
    }

    pub(crate) fn drop_request(&mut self, worktree: &Path, detail: String, scene: &Scene) {
        let Some(entry) = self.entry(worktree) else { return };
        entry.enter(Stage::Cancelled { detail }, scene.now_unix_ms);
        // The next glance notes the version that was cancelled.
        (entry.version, entry.is_touched) = (None, true);
        let request = entry.request.clone();
        self.effects.push(Effect::Withdraw(request));
    }

    fn undo(&mut self, branches: &[String], scene: &Scene) {
        for entry in self.entries.iter_mut().filter(|it| branches.contains(&it.request.branch)) {
            if let Stage::Landed { .. } = entry.stage {
                let detail = "its landing was undone".into();
                entry.enter(Stage::Cancelled { detail }, scene.now_unix_ms);
            }
        }
    }

    fn send_on_request(&mut self, worktree: &Path, scene: &Scene) {
        let fault = match self.entry(worktree).map(|it| it.stage.clone()) {
            Some(Stage::Held { fault, .. }) if !fault.reason.awaits_answer() => fault,
            Some(Stage::Proposed(PullRequest {
                reason: Some(reason @ LandingReason::Failed),
                detail,
                log,
                ..
            })) => Fault { reason, detail, log },
            _ => return,
        };
        self.outdate(worktree);
        self.entry(worktree).into_iter().for_each(|it| it.returns = 0);
        self.send_back(worktree, fault, scene);
    }

    fn send_back(&mut self, worktree: &Path, fault: Fault, scene: &Scene) {
        let Some(entry) = self.entry(worktree) else { return };
        entry.returns += 1;
        entry.is_touched = false;
        entry.enter(Stage::SentBack(fault.clone()), scene.now_unix_ms);
        let request = entry.request.clone();
        self.effects.push(Effect::SendBack(request, fault));
    }

    /// Gives a fault to the agent if that may help, and else to a person.
    pub(crate) fn fail(&mut self, worktree: &Path, fault: Fault, scene: &Scene) {
        let Some(returns) = self.entry(worktree).map(|it| it.returns) else { return };
        if !fault.is_for_agent() || !scene.agents.contains_key(worktree) {
            self.hold(worktree, fault, scene);
        } else if returns < MAX_RETURNS {
            self.send_back(worktree, fault, scene);
        } else {
            let fault = fault.noting(&format!("it was sent back {MAX_RETURNS} times"));
            self.hold_as(worktree, fault, false, scene);
        }
    }

    pub(crate) fn hold(&mut self, worktree: &Path, fault: Fault, scene: &Scene) {
        let rejoins = self.entry(worktree).is_some_and(|it| it.is_being_mended());
        self.hold_as(worktree, fault, rejoins, scene);
    }

    fn hold_as(&mut self, worktree: &Path, fault: Fault, rejoins: bool, scene: &Scene) {
        let Some(entry) = self.entry(worktree) else { return };
        let rejoins = rejoins && !fault.reason.awaits_answer();
        let before = entry.shown();
        entry.enter(Stage::Held { fault, rejoins }, scene.now_unix_ms);
        let shown = entry.shown();
        self.effects.extend((shown != before).then_some(Effect::Alert(shown)));
    }

    pub(crate) fn land(&mut self, worktree: &Path, commit: String, detail: String, scene: &Scene) {
        let Some(entry) = self.entry(worktree) else { return };
        entry.enter(Stage::Landed { commit, detail }, scene.now_unix_ms);
        let shown = entry.shown();
        self.effects.push(Effect::Landed(shown));
    }
}
