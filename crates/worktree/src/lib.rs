//! Adding and removing git worktrees, and making them ready to run.
//!
//! Everything here blocks on git or the disk, so the server calls it off its event loop.

#[macro_use]
extern crate muster_protocol;

mod add;
mod branch;
mod ports;
mod remove;
mod repository;
mod salvage;
mod trash;
mod unfinished;
mod unsaved;

pub use add::Addition;
pub use ports::{Ports, variables};
pub use remove::Removal;
pub use repository::{Checkout, Repository};
pub use trash::{MAX_TRASH_DAYS, Trash};

type Result<T> = std::result::Result<T, muster_protocol::api::ApiError>;
