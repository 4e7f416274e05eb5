//! A queue in a simulated repository, under seeded requests, turns, outside commits and crashes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use muster_protocol::api::{LandingReason, LandingState};
use muster_queue::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const BRANCHES: usize = 8;
/// Far more than any sequence of steps here can call for.
const MAX_JOBS_TO_REST: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Good,
    /// It fails on any combined tree.
    Bad,
    /// It conflicts with every other of its kind.
    Rival,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Agent {
    None,
    Mends,
    Fiddles,
    Idles,
}

#[derive(Clone, Debug)]
enum Step {
    Ask(usize, Asker),
    Cancel(usize),
    Approve(usize),
    EndTurn(usize),
    FinishJob,
    /// The next run of the checks fails, whatever the code.
    Flake,
    CommitOutside,
    /// With `true`, after the running job has had its effect.
    Crash(bool),
}

/// A commit is the set of the branches that it has, and how many outside commits.
type Commit = (BTreeSet<usize>, u32);

#[derive(Default)]
struct World {
    queue: Queue,
    branches: Vec<(Kind, Agent)>,
    versions: BTreeMap<usize, u32>,
    in_turn: BTreeSet<usize>,
    /// Asked for by a person, or approved by one.
    allowed: BTreeSet<usize>,
    job: Option<Job>,
    main: Commit,
    passed: BTreeSet<Commit>,
    flakes: u32,
    runs: usize,
    prompts: BTreeMap<usize, u32>,
}

fn worktree(branch: usize) -> PathBuf {
    branch.to_string().into()
}

fn number(worktree: &Path) -> usize {
    worktree.to_str().unwrap().parse().unwrap()
}

fn name(commit: &Commit) -> String {
    serde_json::to_string(commit).unwrap()
}

fn request(branch: usize, by: Asker) -> Request {
    Request {
        branch: branch.to_string(),
        worktree: worktree(branch),
        catch_up: String::new(),
        by,
        way: Way::MainLine,
        unchecked: false,
        any_files: false,
        asked_unix_ms: 0,
    }
}

impl World {
    fn scene(&self) -> Scene {
        let with_agent = (0..self.branches.len()).filter(|it| self.branches[*it].1 != Agent::None);
        let activity =
            |it| if self.in_turn.contains(&it) { Activity::Working } else { Activity::Idle };
        Scene {
            now_unix_ms: 0,
            agents: with_agent.map(|it| (worktree(it), activity(it))).collect(),
        }
    }

    fn tell(&mut self, event: Event) {
        for effect in self.queue.handle(event, &self.scene()) {
            match effect {
                Effect::Start(job) => assert_eq!(self.job.replace(job), None, "one job at a time"),
                Effect::SendBack(request, _) => {
                    let branch = number(&request.worktree);
                    self.in_turn.insert(branch);
                    let prompts = self.prompts.entry(branch).or_default();
                    *prompts += 1;
                    assert!(*prompts <= MAX_RETURNS);
                }
                _ => {}
            }
        }
        for (landing, _) in self.queue.landings(&self.scene()) {
            let is_there = self.main.0.contains(&landing.branch.parse().unwrap());
            assert!(is_there || landing.state != LandingState::Landed, "{landing:?}");
        }
    }

    fn check(&mut self, commit: &Commit) -> Result<(), Fault> {
        self.runs += 1;
        let is_flaky = self.flakes.checked_sub(1).inspect(|left| self.flakes = *left).is_some();
        if is_flaky || commit.0.iter().any(|it| self.branches[*it].0 == Kind::Bad) {
            return Err(Fault::new(LandingReason::Failed, "it fails"));
        }
        self.passed.insert(commit.clone());
        Ok(())
    }

    fn perform(&mut self, job: Job) -> Event {
        let version =
            |it: &Request| Some(format!("{:?}", self.versions.get(&number(&it.worktree))));
        match job {
            Job::Consult(it) if self.allowed.contains(&number(&it.worktree)) => {
                Event::Consulted(Finding::Approved(Asker::Person))
            }
            Job::Consult(_) => {
                Event::Consulted(Finding::Fault(Fault::new(LandingReason::Request, "may it?")))
            }
            Job::Glance(it) => Event::Glanced { version: version(&it) },
            Job::Examine(Examine { request, unless_version, .. }) => {
                let version = version(&request);
                let Request { branch, worktree, .. } = request;
                let finding = if self.main.0.contains(&number(&worktree)) {
                    Finding::Landed { commit: name(&self.main), detail: String::new() }
                } else if unless_version == version {
                    Finding::LeftAlone
                } else {
                    Finding::Ready(Candidate {
                        branch,
                        worktree,
                        tip: String::new(),
                        unchecked: false,
                    })
                };
                Event::Examined { version, finding }
            }
            Job::Try(batch) => {
                let (mut head, mut included, mut refused) =
                    (self.main.clone(), Vec::new(), Vec::new());
                for candidate in batch {
                    let branch = number(&candidate.worktree);
                    let is_rival = |it: &usize| self.branches[*it].0 == Kind::Rival;
                    if !is_rival(&branch) || !head.0.iter().any(is_rival) {
                        head.0.insert(branch);
                        included.push(candidate);
                    } else if included.is_empty() {
                        refused
                            .push((candidate, Fault::new(LandingReason::Conflict, "it conflicts")));
                    }
                }
                let outcome = match (!included.is_empty()).then(|| self.check(&head)) {
                    None => TrialOutcome::NotRun,
                    Some(Ok(())) => TrialOutcome::Passed(name(&head)),
                    Some(Err(fault)) => TrialOutcome::Failed(fault),
                };
                Event::Tried(Trial { refused, included, base: name(&self.main), outcome })
            }
            Job::TryMain(commit) => {
                Event::TriedMain(self.check(&serde_json::from_str(&commit).unwrap()))
            }
            Job::Move { from, .. } if from != name(&self.main) => Event::Moved(Moved::Overtaken),
            Job::Move { to, branches, .. } => {
                let to: Commit = serde_json::from_str(&to).unwrap();
                assert!(self.passed.contains(&to), "only what passed lands");
                assert!(to.0.is_superset(&self.main.0) && to.1 == self.main.1, "no commit is lost");
                assert!(
                    to.0.difference(&self.main.0).all(|it| self.allowed.contains(it)),
                    "a person lands"
                );
                self.main = to;
                Event::Moved(Moved::Done(vec![String::new(); branches.len()]))
            }
            Job::Propose(_) | Job::Follow(..) => unreachable!("nobody asks for a pull request"),
        }
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Ask(branch, by) => {
                self.allowed.extend((by == Asker::Person).then_some(branch));
                let landings = self.queue.landings(&self.scene());
                let is_back = landings.iter().any(|(it, _)| {
                    it.branch == branch.to_string() && it.state == LandingState::SentBack
                });
                // Only a person renews the tries of a branch that is with its agent.
                if by == Asker::Person || !is_back {
                    self.prompts.remove(&branch);
                }
                self.tell(Event::Asked(vec![request(branch, by)]));
            }
            Step::Cancel(branch) => {
                self.tell(Event::Cancelled(worktree(branch)));
                let is_out = |(it, _): &(muster_protocol::api::Landing, bool)| {
                    it.branch == branch.to_string() && it.state == LandingState::Cancelled
                };
                if self.queue.landings(&self.scene()).iter().any(is_out) {
                    self.allowed.remove(&branch);
                }
            }
            Step::Approve(branch) => {
                self.allowed.insert(branch);
                self.tell(Event::Touched(worktree(branch)));
            }
            Step::EndTurn(branch) if self.in_turn.remove(&branch) => {
                let (kind, agent) = &mut self.branches[branch];
                *self.versions.entry(branch).or_default() += u32::from(*agent != Agent::Idles);
                if *agent == Agent::Mends {
                    *kind = Kind::Good;
                }
                self.tell(Event::Touched(worktree(branch)));
            }
            Step::EndTurn(_) => {}
            Step::FinishJob => {
                if let Some(outcome) = self.job.take().map(|job| self.perform(job)) {
                    self.tell(outcome);
                }
            }
            Step::Flake => self.flakes += 1,
            Step::CommitOutside => self.main.1 += 1,
            Step::Crash(had_effect) => {
                self.job.take().filter(|_| had_effect).map(|job| self.perform(job));
                self.queue = serde_json::from_value(serde_json::json!(self.queue)).unwrap();
                self.tell(Event::Restarted);
            }
        }
    }

    fn come_to_rest(&mut self) {
        for _ in 0..MAX_JOBS_TO_REST {
            match self.in_turn.first() {
                _ if self.job.is_some() => self.take(Step::FinishJob),
                Some(&branch) => self.take(Step::EndTurn(branch)),
                None => return,
            }
        }
        panic!("the queue never rests");
    }

    fn ask_for_all(branches: Vec<(Kind, Agent)>) -> Self {
        let all = 0..branches.len();
        let mut world = Self { branches, allowed: all.clone().collect(), ..Self::default() };
        world.tell(Event::Asked(all.map(|it| request(it, Asker::Person)).collect()));
        world
    }
}

fn branches() -> impl Strategy<Value = Vec<(Kind, Agent)>> {
    let kind = prop::sample::select(&[Kind::Good, Kind::Good, Kind::Bad, Kind::Rival][..]);
    let agent =
        prop::sample::select(&[Agent::None, Agent::Mends, Agent::Fiddles, Agent::Idles][..]);
    prop::collection::vec((kind, agent), BRANCHES)
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        4 => (0..BRANCHES).prop_map(|it| Step::Ask(it, Asker::Person)),
        2 => (0..BRANCHES).prop_map(|it| Step::Ask(it, Asker::Agent)),
        1 => (0..BRANCHES).prop_map(Step::Cancel),
        1 => (0..BRANCHES).prop_map(Step::Approve),
        4 => (0..BRANCHES).prop_map(Step::EndTurn),
        16 => Just(Step::FinishJob),
        1 => Just(Step::Flake),
        1 => Just(Step::CommitOutside),
        2 => any::<bool>().prop_map(Step::Crash),
    ];
    prop::collection::vec(step, 0..120)
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(19), failure_persistence: None, ..Config::default() })]

    #[test]
    fn only_what_passed_lands_and_nothing_stalls_in_silence(branches in branches(), steps in steps()) {
        let mut world = World { branches, ..World::default() };
        steps.into_iter().for_each(|step| world.take(step));
        world.come_to_rest();
        for (landing, _) in world.queue.landings(&world.scene()) {
            prop_assert!(!landing.is_under_way() && landing.state != LandingState::SentBack, "{landing:?}");
        }
    }

    #[test]
    fn every_good_or_mended_branch_lands_whatever_the_others_do(branches in branches()) {
        let mut world = World::ask_for_all(branches.clone());
        world.come_to_rest();
        for (branch, (kind, agent)) in branches.into_iter().enumerate() {
            prop_assert!(world.main.0.contains(&branch) || kind != Kind::Good && agent != Agent::Mends);
        }
    }
}

#[test]
fn twenty_branches_take_one_run_and_at_most_nine_with_a_bad_one() {
    for bad in 0..=20 {
        let kind = |it| if it == bad { Kind::Bad } else { Kind::Good };
        let mut world = World::ask_for_all((0..20).map(|it| (kind(it), Agent::None)).collect());
        world.come_to_rest();
        let (landed, most_runs) = if bad == 20 { (20, 1) } else { (19, 9) };
        assert_eq!(world.main.0.len(), landed);
        assert!(world.runs <= most_runs, "{} runs with the bad one at {bad}", world.runs);
    }
}

#[test]
fn checks_that_always_fail_are_blamed_on_no_agent() {
    let mut world = World::ask_for_all(vec![(Kind::Good, Agent::Fiddles); BRANCHES]);
    world.flakes = u32::MAX;
    world.come_to_rest();
    let landings = world.queue.landings(&world.scene());
    assert!(landings.iter().all(|(it, _)| it.reason == Some(LandingReason::MainFails)));
    assert!(world.prompts.is_empty());
}
