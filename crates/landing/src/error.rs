//! Whatever stops a job, as the fault that people and agents are told of.

use std::fmt::Display;
use std::io;

use muster_ledger::{MAX_DETAIL_CHARS, Secrets, text};
use muster_os::git;
use muster_protocol::api::{ApiError, LandingReason};
use muster_queue::Fault;

const MAX_LOG_LINES: usize = 40;
/// A fault is stored with the queue, and travels with its panes' facts.
const MAX_LOG_BYTES: usize = 4 << 10;

#[derive(Debug)]
pub struct Error(pub Fault);

impl Error {
    pub(crate) fn new(reason: LandingReason, detail: impl Display) -> Self {
        let detail = Secrets::of_this_process().redact(&detail.to_string());
        Self(Fault::new(reason, text::one_line(&detail, MAX_DETAIL_CHARS)))
    }

    pub(crate) fn other(detail: impl Display) -> Self {
        Self::new(LandingReason::Error, detail)
    }

    pub(crate) fn with_log(self, log: &str) -> Self {
        Self(self.0.with_log(end_of(log)))
    }
}

/// As much of a log as a fault holds.
pub(crate) fn end_of(log: &str) -> String {
    let tail = Secrets::of_this_process().redact(&text::tail(log.as_bytes(), MAX_LOG_LINES));
    tail[tail.ceil_char_boundary(tail.len().saturating_sub(MAX_LOG_BYTES))..].to_owned()
}

/// git seldom gives the cause of a failed write. It words one that it could not begin otherwise.
pub(crate) fn tells_of_full_disk(stderr: &str) -> bool {
    let signs = ["No space left", "Out of diskspace", "unable to write", "couldn't write"];
    signs.iter().any(|it| stderr.contains(it))
}

impl From<git::Error> for Error {
    fn from(error: git::Error) -> Self {
        match &error {
            git::Error::Failed { stderr, .. } if tells_of_full_disk(stderr) => {
                Self::other(format!("the disk seems to be full: {error}")).with_log(stderr)
            }
            git::Error::Failed { stderr, .. } => Self::other(&error).with_log(stderr),
            _ => Self::other(error),
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::other(error)
    }
}

impl From<muster_ledger::Error> for Error {
    fn from(error: muster_ledger::Error) -> Self {
        Self::other(error)
    }
}

impl From<ApiError> for Error {
    fn from(error: ApiError) -> Self {
        Self::other(error.message)
    }
}

impl From<Error> for ApiError {
    fn from(Error(fault): Error) -> Self {
        Self::new("land_failed", fault.detail)
    }
}
