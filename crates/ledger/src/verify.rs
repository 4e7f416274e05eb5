//! Running the checks, sealing a packet, and closing a goal on it.

use std::{
    collections::HashSet,
    fs::{File, TryLockError},
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use crate::{
    Answer, CheckStatus, Definition, Error, Evidence, EvidenceKind, GapKind, Goal, GoalId,
    GoalStatus, Ledger, Observer, Outcome, Packet, Progress, Project, Result, Run, Task,
    TaskStatus, Trust,
    assess::{Assessment, Facts},
    now_unix_ms,
    packet::{self},
    products::Written,
    request::{Verified, Verify},
    runner, text,
};

/// In a worktree's own folder. It is touched when a run starts, so it can be watched.
pub const RUN_LOCK_NAME: &str = "run.lock";
/// The checks run once more when new files appeared during their first pass.
const MAX_PASSES: u32 = 2;

impl Project {
    fn run_lock(&self) -> Result<File> {
        crate::project::open_lock(&self.worktree_dir()?.join(RUN_LOCK_NAME))
    }

    /// Touches the lock, and returns when that was last done.
    fn note_run(&self) -> Result<SystemTime> {
        let lock = self.run_lock()?;
        let last_run = lock.metadata().and_then(|lock| lock.modified());
        lock.set_len(0).and(last_run).map_err(Error::at(&self.root))
    }

    /// One run per worktree at a time, across processes. The lock ends with its holder.
    fn take_turn(&self, observer: &Observer) -> Result<File> {
        let lock = self.run_lock()?;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::Error(error)) => return Err(Error::at(&self.root)(error)),
                Err(TryLockError::WouldBlock) => observer.tell(Progress::Waiting),
            }
            observer.go_on()?;
            std::thread::sleep(runner::TICK);
        }
    }

    /// Whether any process is running this worktree's checks.
    pub fn is_checking(&self) -> bool {
        self.run_lock()
            .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Blocks for as long as [`Self::is_checking`] holds.
    pub fn wait_for_checks(&self) -> Result<()> {
        self.run_lock()?.lock_shared().map_err(Error::at(&self.root))
    }
}

impl Ledger {
    /// Runs the checks because someone asked, which pins them if nothing ever was.
    pub fn verify(&self, params: &Verify, observer: &Observer) -> Result<Verified> {
        let goal = self.meant_goal(params.goal_id)?;
        let _turn = self.project.take_turn(observer)?;
        self.verify_in_turn(goal.as_ref(), params, observer)
    }

    /// Verifies, and closes the goal if that completes it.
    pub fn finish(&self, params: &Verify, observer: &Observer) -> Result<Verified> {
        let id = self.required_goal(params.goal_id)?.goal_id;
        let _turn = self.project.take_turn(observer)?;
        // Another `finish` may have had its turn first.
        let goal = self.goal(id)?;
        if let Some(evidence_id) = goal.packet {
            let packet = Box::new(self.load_packet(evidence_id)?);
            return Ok(Verified { outcome: packet.outcome, packet, evidence_id, goal: Some(goal) });
        }
        let goal = self.unfinished_goal(Some(id))?;
        let mut verified = self.verify_in_turn(Some(&goal), params, observer)?;
        if verified.outcome.is_completed() {
            verified.goal = Some(self.close_in_turn(goal)?);
        }
        Ok(verified)
    }

    fn verify_in_turn(
        &self,
        goal: Option<&Goal>,
        params: &Verify,
        observer: &Observer,
    ) -> Result<Verified> {
        let base =
            params.base.as_ref().map(|revision| self.project.tree_of(revision)).transpose()?;
        let definition = self.project.definition()?;
        let trust = self.pin_if_first(&definition, observer.origin)?;
        if trust == Trust::NoChecks {
            let message = "there is nothing to verify with: muster.toml has no [[check]]";
            return Err(Error::new("no_checks", message).remedy("muster init --check CMD"));
        }
        let budget = params.budget_seconds.map(|seconds| Duration::from_secs(seconds.into()));
        let packet = self.run_checks(goal, definition, trust, budget, observer)?;
        let base = base.map(|it| self.project.as_checked_out(&it, &packet.tree)).transpose()?;
        self.seal(goal, trust, packet, base, Then::LeaveOpen)
    }

    /// Runs trusted checks on nobody's request, and never pins. Returns whether they ran.
    pub fn verify_if_trusted(&self, goal: Option<&Goal>, observer: &Observer) -> Result<bool> {
        let _turn = self.project.take_turn(observer)?;
        let definition = self.project.definition()?;
        if self.trust_in(&definition)? != Trust::Trusted {
            return Ok(false);
        }
        let packet = self.run_checks(goal, definition, Trust::Trusted, None, observer)?;
        self.seal(goal, Trust::Trusted, packet, None, Then::LeaveOpen).map(|_| true)
    }

    /// Judges a goal by the result that the present files already have, running nothing.
    /// It is `cancelled` if the checks are running, since that run will judge.
    pub fn reassess(&self, goal: Option<&Goal>) -> Result<Verified> {
        let impatient = Observer { cancel: Arc::new(true.into()), ..Observer::default() };
        let _turn = self.project.take_turn(&impatient)?;
        let (packet, trust, base) = self.standing_result(goal)?;
        self.seal(goal, trust, packet, base, Then::LeaveOpen)
    }

    /// Closes a goal, after looking again at the tree, the logs and the newest packet.
    pub fn close_goal(&self, id: Option<GoalId>) -> Result<Goal> {
        let id = self.required_goal(id)?.goal_id;
        let _turn = self.project.take_turn(&Observer::default())?;
        match self.goal(id)? {
            closed @ Goal { status: GoalStatus::Closed, .. } => Ok(closed),
            _ => self.close_in_turn(self.unfinished_goal(Some(id))?),
        }
    }

    fn close_in_turn(&self, goal: Goal) -> Result<Goal> {
        let (packet, trust, base) = self.standing_result(Some(&goal))?;
        let id = goal.goal_id;
        if packet.checked_unix_ms < goal.started_unix_ms {
            let message = format!("the checks have not run since {id} began");
            return Err(Error::new("not_verified", message).remedy("muster finish"));
        }
        let Verified { outcome, packet, goal, .. } =
            self.seal(Some(&goal), trust, packet, base, Then::Close)?;
        if let Some(closed) = goal.filter(|goal| goal.status == GoalStatus::Closed) {
            return Ok(closed);
        }
        let gaps: String =
            packet.gaps.iter().take(10).map(|gap| format!("\n  {}", gap.text)).collect();
        let message = format!("{id} cannot close: {outcome}{gaps}");
        let remedy = packet.gaps.first().map(|gap| gap.command.clone());
        Err(Error { remedy, ..Error::new("incomplete", message) })
    }

    /// The newest packet for the present files and definition, and the base that it measured from.
    fn standing_result(&self, goal: Option<&Goal>) -> Result<(Packet, Trust, Option<String>)> {
        let refuse = |code, message: String| Err(Error::new(code, message).remedy("muster verify"));
        let tree = self.project.snapshot()?.tree;
        let definition = self.project.definition()?;
        let trust = self.trust_in(&definition)?;
        if trust == Trust::Changed {
            let message = "the checks changed since they were trusted, which needs a human";
            return Err(Error::new("not_trusted", message).remedy("muster trust"));
        }
        let Some(run) = self.run_for(&tree)? else {
            return refuse("not_verified", "the checks have never run here".into());
        };
        if run.tree != tree {
            let changes = self.project.changes(&run.tree, &tree).unwrap_or_default();
            let paths = text::some_of(changes.iter().map(|change| &change.path), 5);
            return refuse(
                "stale",
                format!("the verdict is stale; changed since the checks ran: {paths}"),
            );
        }
        let packet = self.load_packet(run.packet)?;
        if packet.definition != definition {
            return refuse("stale", "the verdict is stale; the checks were redefined since".into());
        }
        if !self.tests_were_examined(&packet)? {
            return refuse("stale", "the verdict is stale; there were other tests since".into());
        }
        let same_goal = packet.goal_id == goal.map(|goal| goal.goal_id);
        let base = same_goal.then(|| packet.base_tree.clone());
        Ok((packet, trust, base))
    }

    /// A packet with the checks' results and nothing else.
    fn run_checks(
        &self,
        goal: Option<&Goal>,
        definition: Definition,
        trust: Trust,
        budget: Option<Duration>,
        observer: &Observer,
    ) -> Result<Packet> {
        let last_run = self.project.note_run()?;
        let started = Instant::now();
        self.project.furnish_once();
        let mut before =
            self.project.snapshot_for_run(last_run, observer.watched_tree.as_deref())?;
        self.note_run_began(&before.tree, observer.origin)?;
        let mut passes = 0;
        let (checks, after, changes) = loop {
            let mut checks = Vec::new();
            for check in &definition.checks {
                let left =
                    budget.map_or(Duration::MAX, |budget| budget.saturating_sub(started.elapsed()));
                let allowed = if trust == Trust::Trusted { left } else { Duration::ZERO };
                let run =
                    self.run_check(&definition, check, &self.project.root, allowed, observer)?;
                let result = self.record_check(goal, check, run)?;
                observer.tell(Progress::Finished(&result));
                checks.push(result);
            }
            passes += 1;
            let after = self.project.snapshot()?;
            observer.go_on()?;
            let changes = self.project.changes(&before.tree, &after.tree)?;
            let all_passed = checks.iter().all(|check| check.status == CheckStatus::Passed);
            match self.project.note_written(&changes)? {
                Written::PresumedProducts if all_passed && passes < MAX_PASSES => before = after,
                Written::PresumedProducts if all_passed => break (checks, after, changes),
                Written::Edits => break (checks, after, changes),
                _ => break (checks, after, Vec::new()),
            }
        };
        let tree = if changes.is_empty() { &after.tree } else { &before.tree }.clone();
        self.project.keep(&after.tree)?;
        let mut packet = Packet {
            packet_id: String::new(),
            format: packet::FORMAT,
            producer: concat!("muster ", env!("CARGO_PKG_VERSION")).into(),
            outcome: Outcome::IncompleteValidation,
            goal_id: None,
            title: None,
            base_tree: String::new(),
            changed_paths: Vec::new(),
            tests_changed: None,
            definition,
            checks,
            checked_unix_ms: self.moment_after_history(goal)?,
            changed_during_checks: changes.into_iter().map(|change| change.path).collect(),
            rewritten_during_checks: before.tree == after.tree && before.stamp != after.stamp,
            tree,
            tasks: Vec::new(),
            criteria: Vec::new(),
            decisions: Vec::new(),
            risks: Vec::new(),
            gaps: Vec::new(),
        };
        let left = budget.map_or(Duration::MAX, |budget| budget.saturating_sub(started.elapsed()));
        self.examine_tests(&mut packet, left, observer).map(|()| packet)
    }

    /// The present time. If the clock was set back, one that still follows the goal and its questions.
    fn moment_after_history(&self, goal: Option<&Goal>) -> Result<i64> {
        let Some(goal) = goal else { return Ok(now_unix_ms()) };
        let asked = self.store.of_goal::<crate::Decision>(Some(goal.goal_id))?.into_iter();
        let asked = asked.map(|decision| decision.opened_unix_ms + 1);
        Ok(asked.fold(goal.started_unix_ms.max(now_unix_ms()), i64::max))
    }

    /// The tree that a goal's changes are counted from, given the tree that is there now.
    pub fn base_tree(&self, goal: Option<&Goal>, tree: &str) -> Result<String> {
        let Some(base) = goal.and_then(|goal| goal.base.as_ref()) else {
            return self.project.as_checked_out(&self.project.committed_tree()?, tree);
        };
        if base.tree != tree {
            return Ok(base.tree.clone());
        }
        // Nothing changed since the goal began. What was uncommitted then is its work, unless an
        // earlier goal has closed on it.
        let closed = self.store.all::<Goal>()?.into_iter().rev().find_map(|goal| goal.packet);
        let claimed = closed.is_some_and(|id| self.load_packet(id).is_ok_and(|it| it.tree == tree));
        self.project.as_checked_out(if claimed { &base.tree } else { &base.committed_tree }, tree)
    }

    /// Judges a goal by a packet's results, asks what a human must be asked, and stores the packet.
    fn seal(
        &self,
        goal: Option<&Goal>,
        trust: Trust,
        mut packet: Packet,
        base: Option<String>,
        then: Then,
    ) -> Result<Verified> {
        let goal_id = goal.map(|goal| goal.goal_id);
        packet.base_tree = base.map_or_else(|| self.base_tree(goal, &packet.tree), Ok)?;
        packet.changed_paths = self.project.changes(&packet.base_tree, &packet.tree)?;
        let protected = self.protected_changes(goal, &packet.tree)?;
        let damage = goal_id.map_or(Ok(Vec::new()), |goal| self.damaged_evidence(goal))?;

        // From here on no other writer can come between the judgement and what follows from it.
        self.write(|tx| {
            let goal = goal_id.map(|id| self.goal(id)).transpose()?;
            let facts = Facts { goal: goal.as_ref(), trust, current: Some(&packet), protected: &protected };
            let Assessment { to_ask, outdated, .. } = self.assess(&facts)?;
            outdated.into_iter().try_for_each(|decision| tx.withdraw(decision).map(drop))?;
            to_ask.into_iter().try_for_each(|(text, about)| tx.ask(goal_id, text, about).map(drop))?;
            if packet.checks_passed() {
                let logs: Vec<_> = packet.checks.iter().filter_map(|check| check.evidence_id).collect();
                let tasks = self.store.of_goal::<Task>(goal_id)?;
                for task in tasks.into_iter().filter(|task| task.status == TaskStatus::Claimed) {
                    tx.put("done", Task { status: TaskStatus::Done, evidence: logs.clone(), ..task })?;
                }
            }

            let mut found = self.assess(&facts)?;
            for error in damage {
                found.lacks(GapKind::Evidence, error.message, error.remedy.unwrap_or_default());
            }
            let cut_short = packet.checks.iter().any(|check| check.status == CheckStatus::NotRun);
            if cut_short && trust == Trust::Trusted && packet.packet_id.is_empty() {
                found.lacks(GapKind::Budget, "the time budget ran out", "muster verify");
            }
            if goal.is_some() && packet.changed_paths.is_empty() && protected.is_empty() {
                let text = "nothing changed since the goal began; name the commit before its work, or cancel it";
                found.lacks(GapKind::NoChanges, text, "muster finish --base REV");
            }
            let (evidence_id, packet) = self.store_packet(tx, judged(packet, goal.as_ref(), found))?;
            let goal = match goal {
                Some(goal) if then == Then::Close && packet.outcome.is_completed() && goal.is_unfinished() => {
                    let closed = Goal { status: GoalStatus::Closed, packet: Some(evidence_id), ..goal };
                    Some(tx.put("closed", closed)?)
                }
                goal => goal,
            };
            Ok(Verified { outcome: packet.outcome, packet: Box::new(packet), evidence_id, goal })
        })
    }

    /// Stores a packet, unless it is the newest already.
    fn store_packet(
        &self,
        tx: &crate::store::Tx,
        packet: Packet,
    ) -> Result<(crate::EvidenceId, Packet)> {
        let newest = self.run_for(&packet.tree)?.map(|run| run.packet);
        if let Some(id) = newest.filter(|&id| self.load_packet(id).is_ok_and(|old| old == packet)) {
            return Ok((id, packet));
        }
        let (goal_id, outcome) = (packet.goal_id, packet.outcome);
        let blob = self.blobs.put(&*serde_json::to_vec_pretty(&packet)?)?;
        let evidence = tx.new_evidence(goal_id, EvidenceKind::Packet, outcome.to_string(), blob)?;
        let evidence_id = tx.put("added", evidence)?.evidence_id;
        let run = Run {
            run_id: tx.next_id::<Run>()?,
            goal_id,
            worktree: self.project.worktree.clone(),
            tree: packet.tree.clone(),
            outcome,
            packet: evidence_id,
            ended_unix_ms: now_unix_ms(),
        };
        tx.put("ended", run).map(|_| (evidence_id, packet))
    }

    /// Damage to what a goal has gathered or cites. Old logs and packets are not relied on.
    fn damaged_evidence(&self, goal: GoalId) -> Result<Vec<Error>> {
        let mut relied_on = self.store.of_goal::<Evidence>(Some(goal))?;
        relied_on.retain(|it| matches!(it.kind, EvidenceKind::File | EvidenceKind::Command));
        let by_tasks =
            self.store.of_goal::<Task>(Some(goal))?.into_iter().flat_map(|task| task.evidence);
        let by_criteria = self.store.of_goal::<crate::Criterion>(Some(goal))?.into_iter();
        let by_criteria = by_criteria.filter_map(|criterion| match criterion.proof {
            crate::Proof::Evidence { evidence_id } => evidence_id,
            _ => None,
        });
        for id in by_tasks.chain(by_criteria) {
            relied_on.push(self.store.get(id)?);
        }
        let mut seen = HashSet::new();
        let distinct =
            relied_on.iter().filter(|it| it.retracted.is_none() && seen.insert(&it.sha256));
        Ok(distinct.filter_map(|evidence| self.damage(evidence)).collect())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Then {
    Close,
    LeaveOpen,
}

fn judged(packet: Packet, goal: Option<&Goal>, found: Assessment) -> Packet {
    let outcome = found.outcome();
    let Assessment { tasks, criteria, decisions, gaps, risks, .. } = found;
    let answer = |it: crate::Decision| Answer {
        decision_id: it.decision_id,
        text: it.text,
        status: it.status,
    };
    let packet = Packet {
        outcome,
        goal_id: goal.map(|goal| goal.goal_id),
        title: goal.map(|goal| goal.title.clone()),
        tasks,
        criteria,
        decisions: decisions.into_iter().map(answer).collect(),
        risks,
        gaps,
        ..packet
    };
    Packet { packet_id: packet::id_of(serde_json::json!(packet)), ..packet }
}
