//! What a pane reports: its agent's state, why it needs a human, and how its work stands.

use muster_declare::{records, words};
use muster_verdict::Ruling;

records! {
    #[derive(Eq)]
    struct Attention {
        reason: AttentionReason,
        /// The question, or the last line.
        text: String,
        since_unix_ms: u64,
        /// For an error that is a usage limit: when that resets.
        resets_at_unix_ms?: Option<u64>,
    }

    #[derive(Default, Eq)]
    struct Work {
        route: crate::Route,
        /// What the last prompt did about a plan.
        plan: crate::PlanAction,
        goal_id: Option<String>,
        tasks_done: u32,
        tasks_total: u32,
        #[serde(flatten)]
        ruling: Ruling,
        /// The project has gates, and this agent's hooks don't reach muster.
        #[serde(default)]
        ungated: bool,
        /// Present once a turn has changed files.
        review?: Option<ReviewStatus>,
        /// The main line and the other live worktrees' branches that its own cannot be merged with.
        #[serde(default)]
        conflicts_with: Vec<String>,
        /// Present in a linked worktree.
        branch?: Option<BranchStanding>,
    }

    #[derive(Default, Eq)]
    struct ReviewStatus {
        /// Since when finished work has waited for a person to review it.
        waiting_since_unix_ms: Option<u64>,
        /// Of all that there is to review, as the last turn left it.
        #[serde(flatten)]
        size: DiffSize,
        /// While the checks fail: the first turn after which they did.
        broken_by: Option<u32>,
        /// While the checks fail: the newest verified turn that the files come from.
        last_verified: Option<u32>,
        /// A person has marked the branch as unwanted.
        #[serde(default)]
        discarded: bool,
        /// Changes with each turn, restore and note.
        revision: u64,
    }

    /// How a worktree's branch, with its uncommitted work, stands to the main line.
    #[derive(Default, Eq)]
    struct BranchStanding {
        #[serde(flatten)]
        size: DiffSize,
        /// The main line's commits that it lacks.
        behind: u32,
        /// The main line has all of its work.
        merged: bool,
        conflicting_files: Vec<String>,
    }

    #[derive(Copy, Default, Eq)]
    struct DiffSize { file_count: usize, added: u64, removed: u64 }
}

words! {
    /// Ordered by urgency, so a roll-up is a `max`.
    #[derive(Default)]
    enum Status {
        #[default]
        Unknown,
        Idle,
        Working,
        /// Idle, and not seen since.
        Done,
        Blocked,
    }

    enum AttentionReason { Permission, Question, Startup, Error, Crashed, Finished }
}

impl Work {
    pub fn awaits_review(&self) -> bool {
        self.review.as_ref().is_some_and(|it| it.waiting_since_unix_ms.is_some() && !it.discarded)
    }

    /// Such as `conflicts with main, fix-login`.
    pub fn conflict_line(&self) -> Option<String> {
        (!self.conflicts_with.is_empty())
            .then(|| format!("conflicts with {}", self.conflicts_with.join(", ")))
    }

    /// Of all that would land, or in a main checkout, of what waits for a review.
    pub fn size(&self) -> Option<DiffSize> {
        let size =
            self.branch.as_ref().map(|it| it.size).or(self.review.as_ref().map(|it| it.size));
        size.filter(|it| it.file_count > 0)
    }
}

impl std::fmt::Display for DiffSize {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { file_count, added, removed } = self;
        write!(f, "{} +{added} −{removed}", muster_text::count(*file_count, "file"))
    }
}
