//! One branch in the queue. These shapes are stored.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Candidate, Landing, LandingReason, LandingState};

/// How often one request sends a branch back to its agent before a person is asked.
pub const MAX_RETURNS: u32 = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub branch: String,
    pub worktree: PathBuf,
    /// The command with which an agent brings the main line into the branch.
    pub catch_up: String,
    pub by: Asker,
    pub way: Way,
    /// It may land although the project has no checks.
    pub unchecked: bool,
    /// It may land with files that look like secrets or are very large.
    pub any_files: bool,
    /// Answers to questions from before this time are about another landing.
    pub asked_unix_ms: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Asker {
    /// Or a script outside any agent.
    Person,
    /// Until a person approves.
    Agent,
    /// Its setting to land whatever is verified.
    Project,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Way {
    MainLine,
    PullRequest,
}

/// Why a branch did not land.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub reason: LandingReason,
    /// One sentence.
    pub detail: String,
    /// The files at fault, or the end of the log.
    pub log: Option<String>,
}

impl Fault {
    pub fn new(reason: LandingReason, detail: impl Into<String>) -> Self {
        Self { reason, detail: detail.into(), log: None }
    }

    pub fn with_log(self, log: impl Into<String>) -> Self {
        Self { log: Some(log.into()).filter(|log| !log.is_empty()), ..self }
    }

    pub(crate) fn is_for_agent(&self) -> bool {
        matches!(self.reason, LandingReason::Conflict | LandingReason::Failed)
    }

    pub(crate) fn noting(self, note: &str) -> Self {
        Self { detail: format!("{}; {note}", self.detail), ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullRequest {
    pub url: String,
    /// Absent while it has no checks.
    pub reason: Option<LandingReason>,
    pub detail: String,
    /// The ends of its failed checks' logs.
    pub log: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Stage {
    Queued,
    /// Committed, verified and approved.
    Ready(Candidate),
    SentBack(Fault),
    /// With `rejoins`, its agent may still mend it.
    Held {
        fault: Fault,
        rejoins: bool,
    },
    Landed {
        commit: String,
        detail: String,
    },
    Proposed(PullRequest),
    /// Kept so that a project which lands by itself leaves this version alone.
    Cancelled {
        detail: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub request: Request,
    pub stage: Stage,
    pub since_unix_ms: u64,
    pub returns: u32,
    /// The branch's commit and files when it was last examined.
    pub version: Option<String>,
    /// It is over, and its worktree has gone on to other work.
    pub is_past: bool,
    /// Something happened in its worktree since then.
    #[serde(skip)]
    pub is_touched: bool,
}

impl Entry {
    pub fn new(request: Request, since_unix_ms: u64) -> Self {
        let (stage, version) = (Stage::Queued, None);
        Self {
            request,
            stage,
            since_unix_ms,
            returns: 0,
            version,
            is_past: false,
            is_touched: true,
        }
    }

    pub fn enter(&mut self, stage: Stage, now_unix_ms: u64) {
        if self.stage != stage {
            (self.stage, self.since_unix_ms) = (stage, now_unix_ms);
        }
    }

    pub fn candidate(&self) -> Option<&Candidate> {
        if let Stage::Ready(candidate) = &self.stage { Some(candidate) } else { None }
    }

    pub fn is_over(&self) -> bool {
        matches!(self.stage, Stage::Landed { .. } | Stage::Cancelled { .. })
    }

    /// Whether it is with its agent, who was told what to mend.
    pub fn is_being_mended(&self) -> bool {
        matches!(self.stage, Stage::SentBack(_) | Stage::Held { rejoins: true, .. })
    }

    pub fn awaits_answer(&self) -> bool {
        matches!(&self.stage, Stage::Held { fault, .. } if fault.reason.awaits_answer())
    }

    pub fn shown(&self) -> Landing {
        let plain = |state, detail: &str| Landing {
            branch: self.request.branch.clone(),
            path: self.request.worktree.display().to_string(),
            state,
            reason: None,
            detail: detail.to_owned(),
            log: None,
            commit: None,
            url: None,
            since_unix_ms: self.since_unix_ms,
        };
        let faulty = |state, fault: &Fault| Landing {
            reason: Some(fault.reason),
            log: fault.log.clone(),
            ..plain(state, &fault.detail)
        };
        match &self.stage {
            Stage::Queued | Stage::Ready(_) => plain(LandingState::Queued, "it waits its turn"),
            Stage::SentBack(fault) => faulty(LandingState::SentBack, fault),
            Stage::Held { fault, .. } => faulty(LandingState::Held, fault),
            Stage::Landed { commit, detail } => {
                Landing { commit: Some(commit.clone()), ..plain(LandingState::Landed, detail) }
            }
            Stage::Proposed(PullRequest { url, reason, detail, log }) => Landing {
                url: Some(url.clone()),
                reason: *reason,
                log: log.clone(),
                ..plain(LandingState::PullRequest, detail)
            },
            Stage::Cancelled { detail } => plain(LandingState::Cancelled, detail),
        }
    }
}
