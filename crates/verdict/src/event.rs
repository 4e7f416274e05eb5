//! What a referee is told, and what it asks for. `P` names a pane.

use std::time::Duration;

#[derive(Clone, Debug)]
pub enum Event<P> {
    /// A file may have changed.
    FilesTouched,
    /// The files were identified, or could not be, for this cause.
    Looked(Result<Look, String>),
    /// The ledger was read for the files of the last look, or could not be, for this cause.
    LedgerRead(Result<Record, String>),
    /// Whether the project has any checks. Without them, no trouble is worth a verdict.
    HasChecks(bool),
    TurnBegan(P),
    TurnEnded(P, TurnEnd),
    /// The last server owed this pane a verdict.
    StillOwed(P),
    /// Someone wants a run, even if the files have a result.
    RunAsked(P),
    PaneLeft(P),
    /// The machine's queue has room for the run that [`Effect::JoinQueue`] asked for.
    QueueHasRoom,
    /// Follows each [`Effect::StartRun`], and a look. An error is why it recorded no result.
    RunEnded(Result<(), String>),
    /// Follows each [`Effect::AwaitOtherRun`], and a look.
    OtherRunEnded,
    /// [`crate::Referee::deadline`] has come.
    DeadlineCame,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TurnEnd {
    ChangedFiles,
    ChangedNothing,
    /// The project runs its checks only when asked.
    WantsNoRun,
}

/// The working files at one moment.
#[derive(Clone, Debug)]
pub struct Look {
    /// Identifies their bytes. Absent outside git, and while nobody needs it.
    pub tree: Option<String>,
    /// Why a later edit may go unnoticed.
    pub unwatched: Option<String>,
    /// The paths that differ from what the run under way began with, less its own products.
    pub edited_during_run: Vec<String>,
    pub took: Duration,
}

/// What the ledger says about one tree.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub tree: Option<String>,
    /// A person has agreed to run the checks as they are defined now.
    pub trusted: bool,
    pub result: Option<RunResult>,
    /// When the checks last ran on this tree, which tells one run from the next.
    pub checked_unix_ms: Option<i64>,
    /// Some process holds the worktree's checks.
    pub locked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunResult {
    Passed,
    Failed,
    /// A program was missing, say. That can be mended without changing a file.
    CouldNotRun,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect<P> {
    /// Identify the files, then read the ledger.
    Look,
    JoinQueue,
    /// Give up the place in the queue, or the room that it has just offered.
    LeaveQueue,
    /// Run the checks, in this pane's environment.
    StartRun(P),
    CancelRun,
    /// Wait for another process's run of the checks.
    AwaitOtherRun,
    /// The verdict that this pane was owed is in.
    Announce(P),
}
