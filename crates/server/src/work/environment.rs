//! The environment that a pane's checks get. It stays in memory.

use muster_os::env::Environment;
use muster_os::pty;
use muster_session::TerminalId;

use crate::{Server, agents};

/// That of the pane's agent; without one, that of its foreground job.
pub fn of(server: &Server, pane: TerminalId) -> Environment {
    let job = server.panes.get(&pane).and_then(|it| pty::foreground_group(it.pty.get_ref()));
    let mut processes = agents::process_id(server, pane).into_iter().chain(job);
    processes.find_map(Environment::of_job).unwrap_or_else(|| server.first_environment(pane))
}
