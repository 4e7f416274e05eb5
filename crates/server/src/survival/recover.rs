//! Carrying on after a crash or an upgrade, with the processes that the keeper held.

use std::collections::BTreeMap;

use muster_keeper::{Journal, KeptPane, Record};
use muster_os::pty;
use muster_session::TerminalId;
use muster_term::{Size, Terminal};

use super::mirror::{Image, PaneImage};
use super::{agent, offer, snapshot, undo};
use crate::Server;
use crate::panes::{self, QUIET_JOURNAL_BYTES, remark};

/// A program that keeps printing what crashes the server is no longer listened to after this.
const DROPS_TO_MUTE: u32 = 3;

pub(super) fn carry_on(
    server: &mut Server,
    mut image: Image,
    kept: BTreeMap<TerminalId, KeptPane>,
) {
    let layout = image.layout;
    *server.edit() = layout.session;
    server.sizes.set_viewports(layout.viewports);
    server.workspace_facts = image.workspace_facts;
    server.events.seq = image.event_seq;
    server.memos.shared = image.memos;
    server.survival.closed = layout.closed;
    server.survival.lost_panes = layout.lost_panes;
    for (id, pane) in kept {
        if server.session().pane(id).is_some() || undo::holds(server, id) {
            take_over(server, id, pane, image.panes.remove(&id).unwrap_or_default());
        } else {
            // A popup, or a pane whose opening was never acknowledged.
            server.keeper.hang_up(id.0);
        }
    }
    // These were being closed.
    let gone = server.session().panes().filter(|id| !server.panes.contains_key(id));
    for id in gone.collect::<Vec<_>>() {
        server.edit().remove_pane(id);
    }
    undo::resume_countdown(server);
    snapshot::resume_countdown(server);
}

/// Rebuilds a running pane's terminal and starts serving it.
pub(super) fn take_over(server: &mut Server, id: TerminalId, mut kept: KeptPane, image: PaneImage) {
    let (mut terminal, whole) = replay(&mut kept, server.config.terminal.scrollback_lines);
    let mut notes = image.notes;
    let mut complaint = None;
    if !whole {
        notes.drops += 1;
        let text = complaint.insert(match notes.drops {
            ..DROPS_TO_MUTE => "some output could not be recovered and was dropped",
            _ => "output keeps crashing the server, and is dropped until you type in the pane",
        });
        terminal.reset_modes();
        terminal.feed(&[b"\r\n".as_slice(), &remark(text)].concat());
    }
    // A long journal would slow the next recovery, and making a checkpoint may be what crashes.
    if !whole || kept.journal.held_bytes() > QUIET_JOURNAL_BYTES {
        panes::checkpoint(&mut kept.journal, &terminal, Journal::checkpoint);
    }
    let muted = notes.drops >= DROPS_TO_MUTE;
    // The last server may have died between noting a size and setting it.
    let size = terminal.size();
    if pty::size(&kept.pty).is_ok_and(|set| set != (size.cols, size.rows)) {
        let _ = pty::resize(&kept.pty, size.cols, size.rows);
    }
    super::take_in(server, id, notes);
    server.survival.arriving = Some((image.facts, image.revision));
    if let Err(error) = server.adopt(id, kept, terminal, image.launch) {
        server.survival.arriving = None;
        return server.notice(format!("cannot serve pane {}: {error}", server.pane_id(id)));
    }
    if server.close_cut_input(id) {
        let pane = server.pane_id(id);
        server
            .notice(format!("pane {pane}: the end of its input, such as a paste, did not arrive"));
    }
    agent::give_back(server, id);
    server.write_replies(id);
    server.handle_terminal_events(id);
    server.publish_title(id);
    server.show_output(id);
    offer::follow_command(server, id);
    server.panes.entry(id).and_modify(|pane| {
        pane.muted |= muted;
        // Up to here, a crash is put down to this pane's output.
        pane.journal.finish_replay();
    });
    if let Some(text) = complaint {
        server.notice(format!("pane {}: {text}", server.pane_id(id)));
    }
}

/// The terminal as the last server left it, and whether nothing is missing from it.
fn replay(kept: &mut KeptPane, scrollback_lines: usize) -> (Terminal, bool) {
    let recovered = kept.journal.recover();
    let mut whole = !recovered.dropped_output;
    let restored = recovered.checkpoint.and_then(|checkpoint| {
        let restored = Terminal::restore(&checkpoint);
        whole &= restored.is_ok();
        restored.inspect_err(|error| log::error!("process {}: {error}", kept.pid)).ok()
    });
    let mut terminal = restored.unwrap_or_else(|| {
        let size = pty::size(&kept.pty).map(|(cols, rows)| Size { cols, rows });
        Terminal::new(size.unwrap_or_default(), scrollback_lines)
    });
    for record in recovered.records {
        match record {
            Record::Output(bytes) => terminal.feed(&bytes),
            Record::Resize { cols, rows } => terminal.resize(Size { cols, rows }),
            Record::Unparsed(bytes) => {
                terminal.feed(&bytes);
                continue;
            }
        }
        // The last server has acted on these.
        terminal.take_replies();
        terminal.take_events();
    }
    (terminal, whole)
}
