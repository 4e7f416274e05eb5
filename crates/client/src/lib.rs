//! muster's interface: the sidebar, tabs and panes of one or more servers, in your terminal.
//!
//! ```text
//! terminal, links, clock ─ Event ─▶ update(&mut State) ─ Effect ─▶ runtime
//!                                   compute_view(&State) ─ View ─▶ render, compose ─▶ painter
//! ```
//!
//! Only `runtime`, `link` and `host::tty` do I/O. The chrome is laid out and rendered when it may
//! have changed; a pane's output skips both, and goes from its damaged rows to the painter.

mod compose;
mod dialog;
mod host;
pub mod link;
mod render;
mod runtime;
mod screen;
mod state;
#[cfg(test)]
mod tests;
mod update;
mod view;
mod widget;

use std::path::PathBuf;

use muster_os::paths::Paths;
use muster_session::TerminalId;

pub use crate::link::{Connector, Machine, Stream};
pub use crate::runtime::run;

pub struct Options {
    /// The first is shown at the start.
    pub machines: Vec<Machine>,
    pub fleet: Option<Fleet>,
    /// Where this machine keeps its settings and state.
    pub paths: Paths,
    pub scope: Scope,
}

/// More machines, from a file that may change while the interface runs.
pub struct Fleet {
    pub file: PathBuf,
    pub list: fn() -> Result<Listing, String>,
}

/// Each machine with a text that stays the same for as long as its link should.
pub type Listing = Vec<(String, Machine)>;

/// How much of a server is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Session,
    /// One pane of the first machine with no chrome, sized to fill the terminal.
    Pane(TerminalId),
}

/// Why the interface ended. It displays as the line to print afterwards.
#[derive(Clone, Debug, PartialEq, Eq, strum::Display)]
pub enum Exit {
    #[strum(to_string = "[detached; everything keeps running]")]
    Detached,
    #[strum(to_string = "[server stopped]")]
    ServerStopped,
    /// The last pane, or the only one in scope, has closed.
    #[strum(to_string = "[exited]")]
    PanesClosed,
    /// A hang-up, if the terminal went away.
    #[strum(to_string = "[detached by signal {0}]")]
    Signal(i32),
}
