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
pub mod lint;
mod role;
mod scheduler;
pub mod schema;
mod script;

pub use call::{AgentCall, Call, CheckCall};
pub use host::{Host, Outcome, Reference, Task, Wake};
pub use journal::{Ending, Entry, Failure, Replay, Status};
pub use muster_workflow_records::*;
pub use role::Role;
pub use scheduler::{Limits, Plan, run};
pub use script::{Rejected, Script, Source};
