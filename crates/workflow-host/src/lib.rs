//! Finding workflows, carrying their runs out, and keeping them on disk.
//!
//! A run is a process of its own, in a pane or in the foreground, so it goes on while the server is
//! away. Others know it only by its folder. The commands and the server's `workflow.*` methods
//! both come here, and everything here blocks.

mod changes;
mod dry_run;
mod handover;
pub mod harness;
mod launch;
mod library;
mod live;
mod methods;
pub mod retention;
mod store;

pub use changes::RunWatch;
pub use handover::{Handover, own_command};
pub use launch::PendingRun;
pub use library::Library;
pub use live::{Observer, execute};
pub use store::{RunFolder, Tail};
