//! The process that keeps panes alive when the server dies, and the server's link to it.
//!
//! The keeper is the parent of the server and of every pane's process. It holds the listening
//! sockets, a copy of each PTY and the shared memory that the server records into, and hands all
//! of them to each server that it starts. It is never on the data path.

mod journal;
mod keeper;
mod link;
pub mod logging;
mod protocol;
mod state;

pub use journal::{CutInput, Journal, Record, Recovered};
pub use keeper::Keeper;
pub use link::{HeldPane, Inheritance, KeptPane, Link};
pub use protocol::{ADOPT_ARGS, Event, SERVER_ARGS, Spawn, Start};

/// Descriptors that panes may not use up, so that callers, saves and a new keeper still find some.
const SPARE_DESCRIPTORS: u64 = 32;
