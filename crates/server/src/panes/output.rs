//! The path of a byte: from the PTY, through the journal, into the terminal, and on to its readers.

use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::rc::Rc;
use std::time::{Duration, Instant};

use muster_keeper::Journal;
use muster_protocol::wire::{AlertKind, ToClient};
use muster_session::{TerminalId, clean_label};
use muster_term::{Event, SYNC_TIMEOUT};
use tokio::io::unix::AsyncFd;

use crate::{Handle, Server, moments};

/// No system cuts a PTY read shorter than this while it has more to give.
const SHORT_READ_BYTES: usize = 1024;
/// A quiet pane with a longer journal takes a checkpoint, which gives the journal's memory back.
pub const QUIET_JOURNAL_BYTES: usize = 32 << 10;
const QUIET: Duration = Duration::from_millis(400);
/// A pane that never goes quiet, but prints less than this between two looks, is only trickling.
const TRICKLE_BYTES: usize = 64 << 10;
const TRICKLING_JOURNAL_BYTES: usize = 512 << 10;
/// The least time between two alerts of one pane.
const ALERT_INTERVAL: Duration = Duration::from_secs(1);
/// How many reads an ended process's last words get, in case another process still writes.
const MAX_LAST_READS: usize = 64;

pub(super) async fn pump(handle: Handle, id: TerminalId, pty: Rc<AsyncFd<OwnedFd>>) {
    while let Ok(mut ready) = pty.readable().await {
        match handle.with(|server| server.read_output(id)) {
            Ok(0) => return,
            Ok(bytes) if bytes < SHORT_READ_BYTES => ready.clear_ready(),
            // Keys and other panes get their turn between the reads of a flood.
            Ok(_) => tokio::task::yield_now().await,
            Err(error)
                if error.kind() == ErrorKind::WouldBlock && !ready.ready().is_read_closed() =>
            {
                ready.clear_ready()
            }
            Err(error) => return log::warn!("cannot read {id}: {error}"),
        }
    }
}

/// A line of muster's own among a program's output.
pub fn remark(text: &str) -> Vec<u8> {
    format!("\x1b[0;2m[muster] {}\x1b[m\r\n", muster_text::blank_controls(text)).into_bytes()
}

/// A title less the one glyph that agents animate in front of it.
fn without_spinner(title: &str) -> Option<String> {
    let is_spinner = |glyph: char| !glyph.is_ascii() && !glyph.is_alphanumeric();
    let rest = title
        .trim_start()
        .strip_prefix(is_spinner)
        .filter(|rest| rest.is_empty() || rest.starts_with([' ', '\u{fe0f}']));
    clean_label(rest.map_or(title, |rest| rest.trim_start_matches('\u{fe0f}')))
}

/// Takes the journal's length at the last look. A flood waits until the journal is full.
fn is_good_time_for_checkpoint(before: usize, journal: &Journal) -> bool {
    let printed = journal.pending_bytes().abs_diff(before);
    printed == 0 || (printed < TRICKLE_BYTES && journal.held_bytes() > TRICKLING_JOURNAL_BYTES)
}

impl Server {
    fn read_output(&mut self, id: TerminalId) -> io::Result<usize> {
        let Some(pane) = self.panes.get_mut(&id) else { return Ok(0) };
        if pane.muted {
            return muster_os::pty::read(pane.pty.get_ref(), &mut [0; 2 * SHORT_READ_BYTES]);
        }
        if pane.journal.is_full() {
            super::checkpoint(&mut pane.journal, &pane.terminal, Journal::checkpoint_in_flood);
        }
        let bytes = pane.journal.read_from(pane.pty.get_ref())?;
        let count = bytes.len();
        pane.terminal.feed(bytes);
        pane.journal.mark_parsed();
        let long_journal =
            !pane.checkpoint_planned && pane.journal.held_bytes() > QUIET_JOURNAL_BYTES;
        self.write_replies(id);
        self.handle_terminal_events(id);
        self.show_output(id);
        if long_journal {
            self.plan_checkpoint(id);
        }
        Ok(count)
    }

    /// Reads what a process wrote just before it ended.
    pub fn drain_output(&mut self, id: TerminalId) {
        (0..MAX_LAST_READS).find(|_| !matches!(self.read_output(id), Ok(1..)));
    }

    /// Tells a terminal's readers that it changed, once it shows a whole frame.
    pub fn show_output(&mut self, id: TerminalId) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        if !pane.terminal.synchronizing() {
            pane.synchronizing.take().inspect(|timer| timer.abort());
            pane.watchers.wake();
            self.screen_changed(id);
            moments::pane_output(self, id);
        } else if pane.synchronizing.is_none() {
            let timer = self.after(SYNC_TIMEOUT, move |server| {
                server.panes.entry(id).and_modify(|pane| pane.terminal.end_synchronized_update());
                server.show_output(id);
            });
            self.panes.entry(id).and_modify(|pane| pane.synchronizing = Some(timer));
        }
    }

    fn plan_checkpoint(&mut self, id: TerminalId) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        pane.checkpoint_planned = true;
        let length = pane.journal.pending_bytes();
        self.after(QUIET, move |server| match server.panes.get_mut(&id) {
            Some(pane) if is_good_time_for_checkpoint(length, &pane.journal) => {
                pane.checkpoint_planned = false;
                pane.checkpoint();
            }
            _ => server.plan_checkpoint(id),
        });
    }

    pub fn handle_terminal_events(&mut self, id: TerminalId) {
        let events = self.panes.get_mut(&id).map(|pane| pane.terminal.take_events());
        events.into_iter().flatten().for_each(|event| self.handle_terminal_event(id, event));
    }

    fn handle_terminal_event(&mut self, id: TerminalId, event: Event) {
        match event {
            Event::Bell => self.alert_from(id, AlertKind::Bell, String::new(), String::new()),
            Event::Notification { title, body } => {
                self.alert_from(id, AlertKind::Notice, title, body)
            }
            Event::Clipboard(text) => self.clients.offer_to_latest(&ToClient::Clipboard(text)),
            Event::TitleChanged => self.publish_title(id),
            Event::CwdChanged => self.check_directory(id),
            Event::AgentReport(report) => moments::pane_reported(self, id, &report),
            _ => {}
        }
    }

    pub fn publish_title(&mut self, id: TerminalId) {
        let Some(pane) = self.panes.get(&id) else { return };
        let title = without_spinner(pane.terminal.title());
        if title != pane.facts.terminal_title {
            self.update_facts(id, |facts| facts.terminal_title = title);
        }
    }

    fn alert_from(&mut self, id: TerminalId, kind: AlertKind, title: String, body: String) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        if pane.last_alert.is_none_or(|last| last.elapsed() >= ALERT_INTERVAL) {
            pane.last_alert = Some(Instant::now());
            self.alert(kind.about(Some(id), title, body));
        }
    }
}
