//! The moments at which features act: the one place where the core calls out to them.

use muster_protocol::api::{AgentInfo, Event, PaneInfo};
use muster_protocol::wire::PaneFacts;
use muster_session::{TabId, TerminalId};
use muster_term::Input;

use crate::Server;

/// The settings are loaded, and no connection has been served.
pub fn started(server: &mut Server) {
    crate::settings::follow(server);
}

/// The server is about to end for good; its panes still run.
pub fn stopping(_server: &mut Server) {}

pub fn session_changed(_server: &mut Server) {}

pub fn pane_opened(_server: &mut Server, _pane: TerminalId) {}

/// After each read, outside a synchronized update. This is the hot path.
pub fn pane_output(_server: &mut Server, _pane: TerminalId) {}

/// The payload of an OSC 7501 report.
pub fn pane_reported(_server: &mut Server, _pane: TerminalId, _report: &str) {}

/// Before input from a client or from `pane.send_*` is written.
pub fn pane_input(server: &mut Server, pane: TerminalId, input: &Input) {
    server.expect_new_directory(pane, input);
}

/// The pane's own process has ended. The pane is still there, and closes next.
pub fn pane_exited(_server: &mut Server, _pane: TerminalId, _code: Option<i32>) {}

/// The terminal is gone from `Server::panes`.
pub fn pane_closed(_server: &mut Server, _pane: TerminalId) {}

pub fn facts_changed(_server: &mut Server, _pane: TerminalId, _before: &PaneFacts) {}

/// Someone focused this tab, or came back to the window that shows it.
pub fn tab_seen(_server: &mut Server, _tab: TabId) {}

pub fn event(_server: &mut Server, _event: &Event) {}

/// Adds to a pane's record what its facts don't hold.
pub fn describe_pane(_server: &Server, _pane: TerminalId, _info: &mut PaneInfo) {}

pub fn agent_list(_server: &Server) -> Vec<AgentInfo> {
    Vec::new()
}

/// Variables for a process that is about to start, which its caller's own may override.
pub fn pane_environment(_server: &Server, _pane: TerminalId) -> Vec<(String, String)> {
    Vec::new()
}
