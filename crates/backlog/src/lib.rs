//! The tasks of `muster new`, with no I/O: reading a list, naming, and which task starts next.

#[macro_use]
extern crate muster_protocol;

mod admission;
mod backlog;
mod list;
mod naming;

pub use admission::{MAX_ATTEMPTS, MAX_OPEN_TASKS, MAX_TEXT_BYTES, Setting};
pub use backlog::{Backlog, Hold, Limit, Room, Stage, Task};
pub use list::parse_list;
pub use naming::name_for;
