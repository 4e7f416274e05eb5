//! What goes to a client next, and when. The first change goes at once; only what follows is paced.

use std::collections::VecDeque;
use std::mem::take;
use std::time::{Duration, Instant};

use muster_protocol::wire::ToClient;
use muster_term::FrameReader;

use super::{ClientId, append};
use crate::Server;

/// The least time between two frames of a pane that nobody types in.
const FRAME_INTERVAL: Duration = Duration::from_millis(16);
/// How many frames after a key skip that pause: programs often answer in more than one write.
const FRAMES_PER_KEY: u8 = 2;
/// Frames wait while this much is unacknowledged, so a slow link never holds more than one screen.
const MAX_UNACKNOWLEDGED_BYTES: usize = 4 << 10;
/// The same for the frames that answer a key.
const MAX_UNACKNOWLEDGED_BYTES_FOR_KEYS: usize = 16 << 10;

/// One client's place in one pane's output.
#[derive(Default)]
pub(super) struct View {
    reader: FrameReader,
    up_to_date: bool,
    last_frame: Option<Instant>,
    prompt_frames: u8,
    pub scroll_offset: u64,
}

impl View {
    /// Says whether the client's task has to look again.
    pub fn mark_changed(&mut self) -> bool {
        take(&mut self.up_to_date) || self.prompt_frames > 0
    }

    pub fn expect_echo(&mut self) {
        self.prompt_frames = FRAMES_PER_KEY;
    }
}

/// The batches with frames that are sent and not yet acknowledged.
#[derive(Default)]
pub(super) struct Window {
    batches_sent: u64,
    in_flight: VecDeque<(u64, usize)>,
    bytes: usize,
}

impl Window {
    /// Says whether frames may have been waiting for this.
    pub fn acknowledge(&mut self, batch: u64) -> bool {
        let was_full = self.bytes >= MAX_UNACKNOWLEDGED_BYTES;
        while let Some((_, bytes)) = self.in_flight.pop_front_if(|(number, _)| *number <= batch) {
            self.bytes -= bytes;
        }
        was_full
    }
}

impl Server {
    /// Appends all that is due to `out`, and says when a frame that was held back will be.
    pub(super) fn next_batch(
        &mut self,
        id: ClientId,
        now: Instant,
        out: &mut Vec<u8>,
    ) -> Option<Instant> {
        if take(&mut self.clients.get_mut(id)?.session_is_stale) {
            append(&ToClient::Session(Box::new(self.session().clone())), out);
        }
        let client = self.clients.attached.get_mut(&id)?;
        for (id, pane) in
            take(&mut client.stale_panes).iter().filter_map(|id| self.panes.get_key_value(id))
        {
            append(&ToClient::Pane(*id, Box::new(pane.facts.clone())), out);
        }
        for (id, facts) in take(&mut client.stale_workspaces)
            .iter()
            .filter_map(|id| self.workspace_facts.get_key_value(id))
        {
            append(&ToClient::Workspace(*id, facts.clone()), out);
        }
        out.append(&mut take(&mut client.outbox));
        for notice in
            take(&mut client.stale_notices).iter().filter_map(|name| self.clients.notices.get(name))
        {
            append(notice, out);
        }

        let (frames_start, mut next_due) = (out.len(), None::<Instant>);
        for (pane, view) in client.views.iter_mut().filter(|(_, view)| !view.up_to_date) {
            let prompt = view.prompt_frames > 0;
            if client.window.bytes
                >= if prompt { MAX_UNACKNOWLEDGED_BYTES_FOR_KEYS } else { MAX_UNACKNOWLEDGED_BYTES }
            {
                continue;
            }
            if let Some(due) = view
                .last_frame
                .map(|last| last + FRAME_INTERVAL)
                .filter(|due| !prompt && *due > now)
            {
                next_due = Some(next_due.map_or(due, |other| other.min(due)));
                continue;
            }
            // A pane in the middle of a synchronized update is marked again at its end.
            view.up_to_date = true;
            let terminal = self
                .panes
                .get(pane)
                .map(|pane| &pane.terminal)
                .filter(|terminal| !terminal.synchronizing());
            let Some(frame) = terminal.and_then(|terminal| view.reader.next_frame(terminal)) else {
                continue;
            };
            view.last_frame = Some(now);
            view.prompt_frames = view.prompt_frames.saturating_sub(1);
            if frame.is_partial() {
                (view.up_to_date, view.last_frame, next_due) = (false, None, Some(now));
            }
            append(&ToClient::Frame(*pane, frame), out);
        }

        if !out.is_empty() {
            let (window, frame_bytes) = (&mut client.window, out.len() - frames_start);
            window.batches_sent += 1;
            if frame_bytes > 0 {
                window.in_flight.push_back((window.batches_sent, frame_bytes));
                window.bytes += frame_bytes;
            }
            append(&ToClient::Sync(window.batches_sent), out);
        }
        next_due
    }
}
