//! A referee in a simulated worktree, under seeded edits, turns, runs, crashes and faults.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use muster_verdict::{
    Awaiting, DOUBT_AFTER, Effect, Event, LONGEST_PAUSE, Look, MAX_RUNS, Reason, Record, Referee,
    Ruling, RunResult, STUCK_AFTER, Silence, TurnEnd, Verdict,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const PANES: u8 = 2;
const STEP: Duration = Duration::from_millis(50);
/// How long `verified` may outlast an edit: the pause before a look, and the wait for its answer.
const NOTICE: Duration = LONGEST_PAUSE.saturating_add(DOUBT_AFTER).saturating_add(STEP);

#[derive(Clone, Debug)]
enum Step {
    Edit(u8),
    /// An ignored file is written.
    Noise,
    BeginTurn(u8),
    EndTurn(u8),
    Ask(u8),
    Room,
    FinishRun,
    /// The run cannot store its result, as on a full disk.
    BreakRun,
    /// `muster verify`, by hand.
    Verify,
    Wait(u32),
    Crash,
    Watching(bool),
    GitWorks(bool),
    GitHangs(bool),
    Trusted(bool),
    Installed(bool),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let mostly = || prop::bool::weighted(0.7);
    let step = prop_oneof![
        4 => (0..4u8).prop_map(Step::Edit),
        2 => Just(Step::Noise),
        3 => (0..PANES).prop_map(Step::BeginTurn),
        5 => (0..PANES).prop_map(Step::EndTurn),
        1 => (0..PANES).prop_map(Step::Ask),
        4 => Just(Step::Room),
        4 => Just(Step::FinishRun),
        1 => Just(Step::BreakRun),
        1 => Just(Step::Verify),
        6 => (1..60u32).prop_map(Step::Wait),
        1 => Just(Step::Crash),
        1 => mostly().prop_map(Step::Watching),
        1 => mostly().prop_map(Step::GitWorks),
        1 => mostly().prop_map(|works| Step::GitHangs(!works)),
        1 => mostly().prop_map(Step::Trusted),
        1 => mostly().prop_map(Step::Installed),
    ];
    prop::collection::vec(step, 0..120)
}

/// The files are a number, and the checks pass on even ones.
struct World {
    now: Instant,
    files: u8,
    /// When each of the contents was last on disk.
    last_there: HashMap<u8, Instant>,
    results: HashMap<u8, (RunResult, i64)>,
    clock: i64,
    watching: bool,
    git_works: bool,
    git_hangs: bool,
    trusted: bool,
    installed: bool,

    referee: Referee<u8>,
    /// What the server's thread has yet to be told, while git hangs.
    held_up: Vec<Step>,
    silence: Silence,
    looked_at: Option<u8>,
    published: Ruling,
    turns: HashMap<u8, u8>,
    queued: bool,
    /// The files that the run began with, and whether it was cancelled.
    run: Option<(u8, bool)>,
    runs_since_cause: u32,
    has_cause: bool,
    asked: bool,
}

impl World {
    fn new() -> Self {
        let mut world = Self {
            now: Instant::now(),
            files: 0,
            last_there: HashMap::new(),
            results: HashMap::new(),
            clock: 0,
            watching: true,
            git_works: true,
            git_hangs: false,
            trusted: true,
            installed: true,
            referee: Referee::default(),
            held_up: Vec::new(),
            silence: Silence::default(),
            looked_at: None,
            published: Ruling::default(),
            turns: HashMap::new(),
            queued: false,
            run: None,
            runs_since_cause: 0,
            has_cause: false,
            asked: false,
        };
        world.tell(Event::HasChecks(true));
        world.look();
        world
    }

    fn shown(&self) -> Ruling {
        self.silence.temper(self.published.clone(), self.now)
    }

    fn tell(&mut self, event: Event<u8>) {
        for effect in self.referee.handle(event, self.now) {
            match effect {
                Effect::Look => self.look(),
                Effect::JoinQueue => assert!(!std::mem::replace(&mut self.queued, true)),
                Effect::LeaveQueue => self.queued = false,
                Effect::StartRun(_) => {
                    assert!(self.run.is_none(), "two runs at once");
                    assert!(self.has_cause, "a run with no cause");
                    assert!(self.turns.is_empty() || self.asked, "a run began during a turn");
                    self.runs_since_cause += 1;
                    assert!(self.runs_since_cause <= MAX_RUNS, "the runs never end");
                    (self.run, self.queued, self.asked) = (Some((self.files, false)), false, false);
                }
                Effect::CancelRun => self.run.as_mut().expect("a run to cancel").1 = true,
                Effect::AwaitOtherRun => unreachable!("nobody else holds the lock"),
                Effect::Announce(_) => self.has_cause = false,
            }
        }
    }

    fn look(&mut self) {
        if self.git_hangs {
            return self.silence.begin(self.now);
        }
        let edited = self.run.is_some_and(|(files, _)| files != self.files);
        let look = Look {
            tree: Some(self.files.to_string()),
            unwatched: (!self.watching).then(|| "no watch".to_owned()),
            edited_during_run: Vec::from_iter(edited.then(|| "file".to_owned())),
            took: Duration::from_millis(u64::from(self.files) * 100),
        };
        self.looked_at = self.git_works.then_some(self.files);
        self.tell(Event::Looked(self.git_works.then_some(look).ok_or("git failed".to_owned())));
        self.read_ledger();
    }

    fn read_ledger(&mut self) {
        let found = self.looked_at.and_then(|files| self.results.get(&files).copied());
        self.tell(Event::LedgerRead(Ok(Record {
            tree: self.looked_at.map(|files| files.to_string()),
            trusted: self.trusted,
            result: found.map(|(result, _)| result),
            checked_unix_ms: found.map(|(_, at)| at),
            locked: self.run.is_some(),
        })));
        self.published = self.referee.ruling(match found {
            _ if self.run.is_some() => Verdict::Checking.into(),
            _ if !self.trusted => Ruling::needs_human(Reason::Untrusted, "untrusted"),
            Some((RunResult::Passed, _)) => Verdict::Verified.into(),
            Some((RunResult::Failed, _)) => Verdict::Failed.into(),
            Some((RunResult::CouldNotRun, _)) => Ruling::cannot_run("not installed"),
            None => Verdict::Stale.into(),
        });
    }

    fn record(&mut self, files: u8) {
        let result = match (self.installed, files % 2) {
            (false, _) => RunResult::CouldNotRun,
            (true, 0) => RunResult::Passed,
            (true, _) => RunResult::Failed,
        };
        self.clock += 1;
        self.results.insert(files, (result, self.clock));
    }

    fn is_blocked(&self) -> bool {
        self.silence.deadline(self.now).is_some() || self.silence.is_stuck(self.now)
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Edit(files) => {
                self.last_there.insert(self.files, self.now);
                self.files = files;
                if self.watching {
                    self.on_thread(Step::Noise);
                }
            }
            Step::Wait(steps) => (0..steps).for_each(|_| self.tick()),
            Step::GitWorks(works) => self.git_works = works,
            Step::Installed(installed) => self.installed = installed,
            Step::GitHangs(hangs) => {
                self.git_hangs = hangs;
                if !hangs && self.is_blocked() {
                    self.silence.end();
                    self.look();
                    std::mem::take(&mut self.held_up).into_iter().for_each(|it| self.on_thread(it));
                }
            }
            step => self.on_thread(step),
        }
        self.check();
    }

    /// What has to pass through the worktree's thread.
    fn on_thread(&mut self, step: Step) {
        let looks = !matches!(step, Step::Noise | Step::BeginTurn(_) | Step::Room);
        if let Step::Watching(watching) = step {
            self.watching = watching;
        }
        if self.is_blocked() || looks && self.git_hangs {
            self.silence.begin(self.now);
            return self.held_up.push(step);
        }
        match step {
            Step::Noise => self.tell(Event::FilesTouched),
            Step::BeginTurn(pane) => {
                self.turns.entry(pane).or_insert(self.files);
                self.tell(Event::TurnBegan(pane));
            }
            Step::EndTurn(pane) => {
                let Some(&before) = self.turns.get(&pane) else { return };
                self.look();
                let changed = before != self.files;
                let retries = self.published.reason == Some(Reason::CannotRun)
                    || self
                        .results
                        .get(&self.files)
                        .is_some_and(|it| it.0 == RunResult::CouldNotRun);
                if changed || retries || !self.trusted {
                    (self.has_cause, self.runs_since_cause) = (true, 0);
                }
                self.turns.remove(&pane);
                let end = if changed { TurnEnd::ChangedFiles } else { TurnEnd::ChangedNothing };
                self.tell(Event::TurnEnded(pane, end));
            }
            Step::Ask(pane) => {
                self.look();
                (self.has_cause, self.runs_since_cause, self.asked) = (true, 0, true);
                self.tell(Event::RunAsked(pane));
            }
            Step::Room if self.queued => self.tell(Event::QueueHasRoom),
            Step::FinishRun | Step::BreakRun => {
                let Some((files, cancelled)) = self.run else { return };
                let broke = matches!(step, Step::BreakRun) && !cancelled;
                if !broke && !cancelled && files == self.files {
                    self.record(files);
                }
                self.look();
                self.run = None;
                self.tell(Event::RunEnded(if broke { Err("disk full".into()) } else { Ok(()) }));
            }
            Step::Verify if self.run.is_none() && self.trusted => {
                self.record(self.files);
                // The ledger's change is heard of before, or without, the files'.
            }
            Step::Crash => {
                let owed: BTreeSet<_> =
                    (0..PANES).filter(|&pane| self.referee.owes(pane)).collect();
                (self.referee, self.run, self.queued) = (Referee::default(), None, false);
                (self.runs_since_cause, self.asked) = (0, false);
                self.tell(Event::HasChecks(true));
                self.turns.clone().into_keys().for_each(|pane| self.tell(Event::TurnBegan(pane)));
                owed.into_iter().for_each(|pane| self.tell(Event::StillOwed(pane)));
                self.look();
            }
            Step::Watching(_) => self.look(),
            Step::Trusted(trusted) => self.trusted = trusted,
            _ => {}
        }
        self.read_ledger();
    }

    fn tick(&mut self) {
        self.now += STEP;
        if !self.is_blocked() && self.referee.deadline().is_some_and(|at| at <= self.now) {
            self.tell(Event::DeadlineCame);
            if !self.is_blocked() {
                self.read_ledger();
            }
        }
        self.check();
    }

    fn check(&self) {
        let shown = self.shown();
        assert_eq!(shown.verdict == Verdict::NeedsHuman, shown.reason.is_some());
        if shown.verdict == Verdict::Verified {
            let checked = self.looked_at.expect("files that were identified");
            assert_eq!(self.results.get(&checked).map(|it| it.0), Some(RunResult::Passed));
            let gone_for = self.last_there.get(&checked).map(|at| self.now - *at);
            assert!(
                checked == self.files || gone_for.is_some_and(|span| span <= NOTICE),
                "verified is shown for {}, and the checks passed on {checked}",
                self.files
            );
        }
    }

    /// Lets every turn and run end.
    fn come_to_rest(&mut self) {
        self.take(Step::GitHangs(false));
        (0..PANES).for_each(|pane| self.take(Step::EndTurn(pane)));
        for _ in 0..=MAX_RUNS {
            [Step::FinishRun, Step::Wait(60), Step::Room].into_iter().for_each(|it| self.take(it));
        }
    }

    fn turn(&mut self, files: u8) {
        for step in [Step::BeginTurn(0), Step::Edit(files), Step::EndTurn(0)] {
            self.take(step);
        }
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 300,
        rng_seed: RngSeed::Fixed(16),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn verified_is_never_shown_for_other_bytes_than_those_checked(steps in steps()) {
        let mut world = World::new();
        steps.into_iter().for_each(|step| world.take(step));
    }

    #[test]
    fn every_wait_ends_and_a_healthy_turn_then_gets_its_verdict(steps in steps()) {
        let mut world = World::new();
        steps.into_iter().for_each(|step| world.take(step));
        world.come_to_rest();
        prop_assert_eq!(world.referee.awaiting(), Awaiting::Nothing);
        prop_assert_ne!(world.shown().verdict, Verdict::Checking);

        for step in [Step::GitWorks, Step::Watching, Step::Trusted, Step::Installed] {
            world.take(step(true));
        }
        for (files, verdict) in [(10, Verdict::Verified), (11, Verdict::Failed)] {
            world.turn(files);
            world.come_to_rest();
            prop_assert_eq!(world.shown().verdict, verdict);
        }
    }
}

#[test]
fn a_hung_git_ends_verified_at_once_and_is_then_named() {
    let mut world = World::new();
    world.turn(2);
    world.come_to_rest();
    for step in [Step::GitHangs(true), Step::Edit(3), Step::Wait(21)] {
        world.take(step);
    }
    assert_eq!(world.shown().verdict, Verdict::Checking);
    world.take(Step::Wait(STUCK_AFTER.div_duration_f32(STEP) as u32));
    assert_eq!(world.shown().reason, Some(Reason::CannotRun));
}

#[test]
fn what_could_not_run_is_tried_again_after_a_turn_that_changed_nothing() {
    let mut world = World::new();
    world.take(Step::Installed(false));
    world.turn(2);
    world.come_to_rest();
    assert_eq!(world.shown().reason, Some(Reason::CannotRun));
    world.take(Step::Installed(true));
    world.turn(2);
    world.come_to_rest();
    assert_eq!(world.shown().verdict, Verdict::Verified);
}

#[test]
fn files_that_change_during_every_run_are_named() {
    let mut world = World::new();
    world.turn(2);
    for files in 0..MAX_RUNS as u8 {
        let run = [Step::Room, Step::Edit(20 + files), Step::FinishRun, Step::Wait(60)];
        run.into_iter().for_each(|step| world.take(step));
    }
    assert!(world.shown().detail.unwrap().starts_with("file changed during each of 3 runs"));
}
