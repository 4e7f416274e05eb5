//! Where the work stands, and what it still lacks.

use muster_text as text;
use muster_verdict::{Ruling, RunResult, Verdict};

use crate::*;

records! {
    /// Something missing, and the command that supplies it.
    struct Gap { kind: GapKind, text: String, command: String }

    struct CriterionState {
        #[serde(flatten)]
        criterion: Criterion,
        met: bool,
    }

    /// One action, why, and who may take it.
    struct Next { command: String, reason: String, actor: Actor, requires_human: bool }

    /// Now, Done, Next, Human needed and Risks, as lines for people.
    struct Overview {
        now: Vec<String>,
        done: Vec<String>,
        next: Vec<String>,
        human: Vec<String>,
        risks: Vec<String>,
    }

    struct Status {
        goal: Option<Goal>,
        #[serde(flatten)]
        ruling: Ruling,
        trust: Trust,
        /// The tree hash of the working files; absent outside git.
        tree: Option<String>,
        /// The newest packet for these files, else the newest for this worktree.
        packet: Option<Packet>,
        /// Whether that packet's checks all ran on these files and still count.
        checked: bool,
        #[serde(skip)]
        result: Option<RunResult>,
        /// What changed since that packet.
        stale_paths: Vec<String>,
        tasks: Vec<Task>,
        criteria: Vec<CriterionState>,
        decisions: Vec<Decision>,
        gaps: Vec<Gap>,
        risks: Vec<String>,
        next: Next,
        /// Whether [`Ledger::reassess`] would record something.
        #[serde(skip)]
        wants_reassessing: bool,
    }
}

words! {
    /// In the order in which they should be dealt with.
    enum GapKind {
        Budget,
        Trust,
        /// Something other than the code keeps a check from giving a result.
        CannotRun,
        /// The checks pass, with changes to the tests that a human has yet to accept.
        TestsChanged,
        Decision,
        Blocked,
        /// A human said no to what is there.
        Rejected,
        Check,
        Evidence,
        Task,
        /// The checks have no result for the files as they are.
        Unchecked,
        Criterion,
        NoChanges,
    }

    enum Actor { Agent, Human }
}

impl GapKind {
    pub fn needs_human(self) -> bool {
        matches!(
            self,
            Self::Trust | Self::CannotRun | Self::TestsChanged | Self::Decision | Self::Blocked
        )
    }
}

pub const UNPINNED: &str = "nobody has trusted these checks yet";

impl Next {
    pub fn new(actor: Actor, reason: impl ToString, command: impl ToString) -> Self {
        let requires_human = actor == Actor::Human;
        Self { command: command.to_string(), reason: reason.to_string(), actor, requires_human }
    }
}

impl Status {
    pub fn tasks_settled(&self) -> usize {
        self.tasks.iter().filter(|task| task.status.is_settled()).count()
    }

    /// The verdict, with how stale it is.
    pub fn verdict_line(&self) -> String {
        match self.ruling.verdict {
            Verdict::Stale if !self.stale_paths.is_empty() => {
                format!(
                    "stale: {} changed since the checks ran",
                    text::count(self.stale_paths.len(), "file")
                )
            }
            Verdict::NeedsHuman => {
                format!(
                    "{}: {}",
                    self.ruling.label(),
                    self.ruling.detail.as_deref().unwrap_or_default()
                )
            }
            verdict => verdict.to_string(),
        }
    }

    pub fn overview(&self) -> Overview {
        let line = |text: &str| text::one_line(text, 160);
        let with = |status| self.tasks.iter().filter(move |task| task.status == status);
        let mut now: Vec<_> = match &self.goal {
            Some(goal) => vec![format!("{} {} ({})", goal.goal_id, line(&goal.title), goal.status)],
            None => vec!["No goal is open".into()],
        };
        now.extend(
            with(TaskStatus::InProgress)
                .map(|task| format!("{} {}", task.task_id, line(&task.title))),
        );

        let mut done = Vec::new();
        if let Some(packet) = self.packet.as_ref().filter(|it| self.checked && it.checks_passed()) {
            let logs = text::some_of(packet.checks.iter().filter_map(|check| check.evidence_id), 4);
            done.push(format!(
                "{} passed on these files · {logs}",
                text::count(packet.checks.len(), "check")
            ));
        }
        done.extend(with(TaskStatus::Done).map(|task| {
            format!("{} {} · {}", task.task_id, line(&task.title), text::some_of(&task.evidence, 3))
        }));
        done.extend(with(TaskStatus::Claimed).map(|task| {
            format!("{} {} · the agent's word, unchecked", task.task_id, line(&task.title))
        }));

        let human =
            self.gaps.iter().filter(|gap| gap.kind.needs_human()).map(|gap| gap.text.clone());
        let unpinned = (self.trust == Trust::Unpinned).then(|| UNPINNED.into());
        let is_fault =
            |gap: &&Gap| matches!(gap.kind, GapKind::Check | GapKind::Evidence | GapKind::Rejected);
        let faults = self.gaps.iter().filter(is_fault).map(|gap| gap.text.clone());
        let stale = (self.ruling.verdict == Verdict::Stale).then(|| self.verdict_line());
        Overview {
            now,
            done,
            next: vec![self.next.reason.clone(), self.next.command.clone()],
            human: unpinned.into_iter().chain(human).collect(),
            risks: faults.chain(stale).chain(self.risks.iter().cloned()).collect(),
        }
    }
}
