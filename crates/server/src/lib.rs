//! The event loop that owns the terminals. All of its state is one [`Server`] on one thread.

#[macro_use]
extern crate muster_protocol;

#[macro_use]
mod api;

mod agents;
mod assignments;
mod background;
mod branches;
mod clients;
mod commands;
mod events;
mod facts;
mod files;
mod handle;
mod hooks;
mod inbox;
mod landing;
mod memos;
mod metadata;
mod moments;
mod notify;
mod overlays;
mod panes;
mod plugins;
mod readiness;
mod runtime;
mod server;
mod settings;
mod store;
mod survival;
mod timeline;
mod topology;
mod usage;
mod vitals;
mod work;
mod workflows;
mod worktrees;

use crate::handle::Handle;
pub use crate::inbox::fleet;
pub use crate::runtime::run;
use crate::server::Server;
pub use crate::work::Performed;

/// The `TERM` that programs in panes are given.
pub const PANE_TERM: &str = "xterm-256color";
const VERSION: &str = env!("CARGO_PKG_VERSION");
