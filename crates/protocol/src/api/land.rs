//! Landing branches on the main line, or as pull requests.

use super::*;

operations! {
    /// Queue branches to land. An agent's request waits for a person.
    "land.queue" LandQueue(LandQueue) -> LandingsReply, Changes, |_| Nothing;
    /// Wait until landings have landed, been sent back or been held.
    "land.wait" LandWait(LandWait) -> LandingsReply, Waits, |_| Nothing;
    /// List the session's landings.
    "land.list" LandList(Empty) -> LandingsReply, Reads, |_| Nothing;
    /// Take branches out of the queue.
    "land.cancel" LandCancel(LandTargets) -> LandingsReply, Changes, |_| Nothing;
    /// Send what holds a branch, or fails its pull request, to its agent.
    "land.send" LandSend(LandTargets) -> LandingsReply, Changes, |_| Nothing;
    /// Move the main line back to where it was before the last landing.
    "land.undo" LandUndo(LandUndo) -> LandUndoneReply, Changes, |_| Nothing;
    /// Remove the worktrees, branches and panes of what has landed or been discarded.
    "land.clean" LandClean(LandClean) -> CleanedReply, Changes, |_| Session;
}

replies! {
    "landings" LandingsReply {
        landings: Vec<Landing>,
        /// The branches with work to land that `all` left out.
        skipped?: Vec<SkippedBranch>,
        /// Differs whenever `landings` does.
        revision: String,
    }
    "cleaned" CleanedReply { removed: Vec<Cleaned>, skipped: Vec<SkippedBranch> }
    "land_undone" LandUndoneReply { main_line: String, commit: String, branches: Vec<String> }
}

records! {
    #[derive(Default, clap::Args)]
    struct LandQueue {
        /// Agents, panes or branches [default: the branch that is checked out in the folder]
        #[arg(value_name = "NAME", conflicts_with = "all")]
        names?: Vec<String>,
        /// Land every worktree of the repository that is verified
        #[arg(long)]
        all?: bool,
        /// A folder of the repository. The default is the focused pane's.
        #[arg(skip)]
        cwd?: Option<String>,
        /// Push and open a pull request instead, through gh
        #[arg(long = "pr")]
        pull_request?: bool,
        /// Land even if the project has no checks
        #[arg(long)]
        unchecked?: bool,
        /// Land even with files that look like secrets or are very large
        #[arg(long)]
        any_files?: bool,
    }

    #[derive(Default)]
    struct LandWait {
        /// The `path` of each landing.
        paths: Vec<String>,
        /// Answer also as soon as `revision` is another than this.
        seen?: Option<String>,
        timeout_ms?: Option<u64>,
    }

    #[derive(Default)]
    struct LandTargets { names?: Vec<String>, cwd?: Option<String> }

    #[derive(Default)]
    struct LandUndo { cwd?: Option<String> }

    #[derive(Default)]
    struct LandClean {
        /// A folder of the repository. The default is every repository that has a pane.
        cwd?: Option<String>,
        /// Only say what would be removed.
        dry_run?: bool,
    }

    struct Cleaned {
        branch: String,
        /// Where the branch was. git keeps the commit for some weeks.
        commit: String,
        reason: CleanReason,
        path?: Option<String>,
        /// The folder that keeps the files that existed nowhere else.
        trash?: Option<String>,
    }

    struct SkippedBranch { branch: String, detail: String }

    /// A branch that was asked to land.
    struct Landing {
        branch: String,
        /// The branch's worktree.
        path: String,
        state: LandingState,
        /// Why it is held or was sent back, or how its pull request stands.
        reason?: Option<LandingReason>,
        /// One sentence on where it stands.
        detail: String,
        /// The files at fault, or the end of the log.
        log?: Option<String>,
        /// The commit that the main line moved to.
        commit?: Option<String>,
        /// Its pull request.
        url?: Option<String>,
        since_unix_ms: u64,
    }
}

words! {
    enum CleanReason { Landed, Discarded }

    enum LandingState { Queued, Checking, SentBack, Held, Landed, PullRequest, Cancelled }

    enum LandingReason {
        Conflict,
        Failed,
        /// The checks fail without this branch too.
        MainFails,
        /// An agent asked for the landing.
        Request,
        NoChecks,
        /// Some files look like secrets, or are very large.
        Files,
        /// A decision, changed tests, untrusted checks, or the agent's own dialog.
        Approval,
        /// The checkout that has the main line cannot follow.
        Checkout,
        CannotRun,
        /// git, `gh` or the disk refused.
        Error,
        /// The checks of a pull request are not over.
        Pending,
        Passed,
        Merged,
        Closed,
    }
}

impl LandingReason {
    /// Whether a person is asked in a place of its own, where the answer lets the landing go on.
    pub fn awaits_answer(self) -> bool {
        matches!(self, Self::Request | Self::NoChecks | Self::Files | Self::Approval)
    }
}

impl Landing {
    /// The word that people are shown.
    pub fn label(&self) -> &'static str {
        match (self.state, self.reason) {
            (LandingState::Queued, _) => "queued",
            (LandingState::Checking, _) => "landing",
            (LandingState::SentBack, _) => "sent back",
            (LandingState::Held, _) => "held",
            (LandingState::Landed, _) => "landed",
            (LandingState::Cancelled, _) => "cancelled",
            (LandingState::PullRequest, Some(LandingReason::Pending)) => "PR checking",
            (LandingState::PullRequest, Some(LandingReason::Passed)) => "PR passed",
            (LandingState::PullRequest, Some(LandingReason::Failed)) => "PR failed",
            (LandingState::PullRequest, Some(LandingReason::Merged)) => "PR merged",
            (LandingState::PullRequest, Some(LandingReason::Closed)) => "PR closed",
            (LandingState::PullRequest, _) => "PR open",
        }
    }

    /// Whether the queue will go on with it by itself.
    pub fn is_under_way(&self) -> bool {
        matches!(self.state, LandingState::Queued | LandingState::Checking)
    }

    pub fn needs_person(&self) -> bool {
        self.state == LandingState::Held
            || (self.state, self.reason) == (LandingState::PullRequest, Some(LandingReason::Failed))
    }
}
