//! Undoing a close. What a person closes keeps running out of sight for `session.undo_seconds`.

use std::time::Duration;

use muster_os::now_unix_ms;
use muster_protocol::api::*;
use muster_session::{Cutting, TerminalId};
use serde::{Deserialize, Serialize};

use crate::Server;
use crate::api::Caller;
use crate::api::Outcome;
use crate::topology::Closing;

/// Older closes end early to keep within this.
const MAX_UNDOABLE: usize = 32;

serve! {
    SessionUndoClose => undo_close,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Closed {
    place: Cutting,
    /// Tells closes apart, since a pane can be closed, brought back and closed again.
    until_unix_ms: u64,
}

impl Server {
    /// A script's close ends the processes now; a person's, when it is too late to undo.
    pub fn close_for(&mut self, caller: Caller, closing: Closing) -> Result<(), ApiError> {
        let seconds = self.config.session.undo_seconds;
        if seconds == 0 || caller.client.is_none() {
            return self.close(closing);
        }
        let before = self.session().clone();
        let Some(place) = before.cutting(&self.take_out(closing)?) else { return Ok(()) };
        let until_unix_ms = now_unix_ms() + seconds * 1000;
        self.survival.closed.push(Closed { place, until_unix_ms });
        plan_end(self, until_unix_ms);
        if self.survival.closed.len() > MAX_UNDOABLE {
            let oldest = self.survival.closed.remove(0);
            oldest.place.panes().for_each(|pane| self.discard(pane));
        }
        Ok(())
    }
}

/// `session.undo_close`
pub fn undo_close(server: &mut Server, _: Empty) -> Outcome<PaneInfoReply> {
    let nothing = || api_error!("nothing_to_undo", "nothing that was closed is still running");
    let Closed { place, .. } = server.survival.closed.pop().ok_or_else(nothing)?;
    let before = server.session().clone();
    server.edit().reinstate(&place);
    let returned: Vec<_> =
        server.session().panes().filter(|pane| before.pane(*pane).is_none()).collect();
    // Its tab may have no room for another split.
    for pane in place.panes().filter(|pane| !returned.contains(pane)) {
        server.discard(pane);
    }
    let tab = server.placed(*returned.first().ok_or_else(nothing)?)?.tab;
    if before.workspace(tab.workspace).is_none() {
        server.emit(Event::WorkspaceCreated { workspace: server.workspace_info(tab.workspace)? });
    }
    let new_tabs =
        server.session().tabs().map(|tab| tab.id).filter(|tab| before.tab(*tab).is_none());
    for tab in new_tabs.collect::<Vec<_>>() {
        server.announce_tab(tab)?;
    }
    for &pane in &returned {
        server.clients.pane_changed(pane);
        if before.tab(server.placed(pane)?.tab).is_some() {
            server.emit(Event::PaneCreated { pane: server.pane_info(pane)? });
        }
    }
    let focused = server.session().focus_in(tab.workspace).map(|focus| focus.pane);
    let pane = focused.filter(|pane| returned.contains(pane)).unwrap_or(returned[0]);
    server.focus(pane);
    Ok(PaneInfoReply { pane: server.pane_info(pane)? })
}

pub(super) fn holds(server: &Server, pane: TerminalId) -> bool {
    server.survival.closed.iter().any(|closed| closed.place.panes().any(|held| held == pane))
}

/// The pane's process has ended, so there is nothing to bring back.
pub(super) fn forget(server: &mut Server, pane: TerminalId) {
    if holds(server, pane) {
        server.survival.closed.retain_mut(|closed| {
            closed.place.forget(pane);
            closed.place.panes().next().is_some()
        });
        server.survival.layout_changed();
    }
}

/// Restarts the timers that died with the last server.
pub(super) fn resume_countdown(server: &mut Server) {
    for closed in server.survival.closed.clone() {
        plan_end(server, closed.until_unix_ms);
        for pane in closed.place.panes() {
            if !server.panes.contains_key(&pane) {
                forget(server, pane);
            }
        }
    }
}

fn plan_end(server: &Server, until_unix_ms: u64) {
    server.after(
        Duration::from_millis(until_unix_ms.saturating_sub(now_unix_ms())),
        move |server| {
            let due = server
                .survival
                .closed
                .iter()
                .filter(|closed| closed.until_unix_ms == until_unix_ms);
            for pane in due.flat_map(|closed| closed.place.panes()).collect::<Vec<_>>() {
                server.discard(pane);
            }
        },
    );
}
