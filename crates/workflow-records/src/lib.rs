//! What is known of a workflow and its runs: its meta, journal and progress.
//!
//! These are apart from the script engine, so that the API and the interface can use them.

mod call;
pub mod journal;
mod meta;
pub mod progress;
pub mod report;

use sha2::{Digest, Sha256};

pub use call::{CallId, Key, Kind, Tokens};
pub use meta::{Meta, PhaseMeta};

/// The SHA-256 of a text, in hexadecimal.
pub fn sha256(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))
}
