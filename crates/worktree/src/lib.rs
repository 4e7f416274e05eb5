//! Adding and removing git worktrees, and making them ready to run.
//!
//! Everything here blocks on git or the disk, so the server calls it off its event loop.

mod add;
mod copy;
mod ports;
mod remove;
mod repository;
mod setup;

pub use add::Addition;
pub use ports::Ports;
pub use repository::{Checkout, Repository};
pub use setup::SetupCommand;

type Result<T> = std::result::Result<T, muster_protocol::api::ApiError>;
