//! The landing queue of one repository: `(state, event, scene) -> effects`, with no I/O.
//!
//! The queue asks for one [`Job`] at a time and is told what came of it. Only its entries are
//! stored. Whatever was under way at a crash is found out again from the repository.
//!
//! ```text
//! asked ─▶ Examine ─▶ Try ─▶ Move ─▶ landed
//!             │        │ └─ a batch that fails is halved
//!             ▼        ▼
//!           held ◀─ sent back ─▶ Examine, after the agent's turn
//! ```

mod batches;
mod entry;
mod event;
mod jobs;
mod queue;

use muster_protocol::api::{Landing, LandingReason, LandingState};

pub use batches::{MAX_BATCH, MAX_OVERTAKINGS};
pub use entry::{Asker, Fault, MAX_RETURNS, PullRequest, Request, Way};
pub use event::{
    Activity, Candidate, Effect, Event, Examine, Finding, Job, Moved, Scene, Trial, TrialOutcome,
};
pub use queue::{MAX_ENTRIES, Queue};
