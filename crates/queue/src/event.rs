//! What the queue is told, and what it asks for.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Asker, Fault, Landing, PullRequest, Request};

/// The world at the moment of an event.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    pub now_unix_ms: u64,
    /// The worktrees that have an agent.
    pub agents: BTreeMap<PathBuf, Activity>,
}

/// Ordered so that the greatest speaks for a worktree with several agents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    Idle,
    /// Its turn is over, and the verdict has yet to come.
    Checking,
    /// In a turn, or about to be given a prompt.
    Working,
    Blocked,
}

impl Scene {
    pub(crate) fn is_busy(&self, worktree: &Path) -> bool {
        self.agents.get(worktree).is_some_and(|it| *it != Activity::Idle)
    }

    pub(crate) fn is_in_turn(&self, worktree: &Path) -> bool {
        self.agents.get(worktree).is_some_and(|it| *it >= Activity::Working)
    }
}

/// Branches are named by their worktrees.
#[derive(Clone, Debug)]
pub enum Event {
    /// The entries have just been read from the disk.
    Restarted,
    /// They arrive together, so that they are checked together.
    Asked(Vec<Request>),
    /// A project that lands by itself has this version of a branch verified.
    Offered {
        request: Request,
        version: String,
    },
    Cancelled(PathBuf),
    /// Its agent, its verdict, its decisions or its pull request may have changed.
    Touched(PathBuf),
    /// A person wants the agent to mend what holds its branch, or fails its pull request.
    SendAsked(PathBuf),
    /// The agent did not get the prompt, for this reason.
    NotSent(PathBuf, String),
    /// The landing of these branches was taken back.
    Undone(Vec<String>),
    /// The rest are the outcomes of jobs. A `version` is absent if the worktree is gone.
    Consulted(Finding),
    Examined {
        version: Option<String>,
        finding: Finding,
    },
    Glanced {
        version: Option<String>,
    },
    Tried(Trial),
    TriedMain(Result<(), Fault>),
    Moved(Moved),
    Proposed(Result<PullRequest, Fault>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Its outcome comes back as an event, and no other job starts until then.
    Start(Job),
    /// The running job's outcome is of no use any more.
    Abort,
    SendBack(Request, Fault),
    /// It has just come to need a person.
    Alert(Landing),
    Landed(Landing),
    /// The questions about this request need no answer any more.
    Withdraw(Request),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Job {
    /// Asks a person about an agent's request, or reads the answer.
    Consult(Request),
    Examine(Examine),
    /// Reads a branch's version, and changes nothing.
    Glance(Request),
    /// Combines these with the main line, in order, and runs the checks on the result.
    Try(Vec<Candidate>),
    /// Runs the checks on this commit of the main line.
    TryMain(String),
    /// Moves the main line, if it is still at `from`.
    Move {
        from: String,
        to: String,
        branches: Vec<Candidate>,
    },
    /// Pushes a branch, and opens its pull request unless it has one.
    Propose(Candidate),
    /// Reads how a pull request stands.
    Follow(Request, PullRequest),
}

/// Takes a branch through the gates, and commits its uncommitted work.
#[derive(Clone, Debug, PartialEq)]
pub struct Examine {
    pub request: Request,
    /// Nobody waits for it: unless it is verified already, it is left alone.
    pub only_if_verified: bool,
    /// The version that was sent back, which is not worth another try.
    pub unless_version: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    /// For [`Job::Consult`]: the request now counts as this asker's.
    Approved(Asker),
    Ready(Candidate),
    Fault(Fault),
    /// For [`Examine::only_if_verified`] and [`Examine::unless_version`].
    LeftAlone,
    /// The main line has it from an earlier landing.
    Landed {
        commit: String,
        detail: String,
    },
    /// A person said no, or there is nothing to land.
    Dropped(String),
}

/// A commit that may land.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub branch: String,
    pub worktree: PathBuf,
    pub tip: String,
    /// A person agreed to land it with no checks.
    pub unchecked: bool,
}

#[derive(Clone, Debug)]
pub struct Trial {
    /// Those that cannot be combined with the main line. One that only conflicts with an earlier
    /// branch of the batch is in neither list, since that one may yet fail.
    pub refused: Vec<(Candidate, Fault)>,
    pub included: Vec<Candidate>,
    /// The main line's commit.
    pub base: String,
    pub outcome: TrialOutcome,
}

#[derive(Clone, Debug)]
pub enum TrialOutcome {
    /// With the commit that passed.
    Passed(String),
    Failed(Fault),
    /// Nothing was included, or the job was aborted.
    NotRun,
}

#[derive(Clone, Debug)]
pub enum Moved {
    /// With a sentence for each branch, in order.
    Done(Vec<String>),
    /// Somebody else moved the main line first.
    Overtaken,
    Refused(Fault),
}
