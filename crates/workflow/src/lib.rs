//! The workflow script runtime, its lint and its journal.
//!
//! [`run`] executes a [`Script`] in QuickJS. It starts no process and opens no file: each call
//! that a script makes goes to a [`Host`], and so does each journal [`Entry`].

pub mod bundled;
mod call;
mod engine;
pub mod harness;
pub mod headless;
mod host;
pub mod journal;
pub mod lint;
pub mod progress;
mod role;
mod scheduler;
pub mod schema;
mod script;

use sha2::{Digest, Sha256};

pub use call::{AgentCall, Call, CallId, CheckCall, Key, Kind, Tokens};
pub use host::{Host, Outcome, Reference, Task, Wake};
pub use journal::{Ending, Entry, Failure, Replay, Status};
pub use role::Role;
pub use scheduler::{Limits, Plan, run};
pub use script::{Meta, PhaseMeta, Rejected, Script, Source};

/// The SHA-256 of a text, in hexadecimal.
pub fn sha256(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))
}

/// The first `limit` characters of `text`, with an ellipsis if there were more.
pub fn shorten(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
