//! The event loop that owns the terminals. All of its state is one [`Server`] on one thread.

mod api;
mod branches;
mod clients;
mod events;
mod facts;
mod files;
mod handle;
mod moments;
mod panes;
mod readiness;
mod runtime;
mod server;
mod settings;
mod survival;
mod topology;

use crate::handle::Handle;
pub use crate::runtime::run;
use crate::server::Server;

const VERSION: &str = env!("CARGO_PKG_VERSION");
