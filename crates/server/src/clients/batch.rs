//! What goes to a client next, and when. The first change goes at once; only what follows is paced.

use std::collections::VecDeque;
use std::mem::take;
use std::time::{Duration, Instant};

use muster_protocol::wire::ToClient;
use muster_term::{FrameReader, LineNumber, Terminal};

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
/// A link whose quickest acknowledgement takes this long is slow.
const SLOW_ROUND_TRIP: Duration = Duration::from_millis(30);
/// On a slow link, the time between frames of output that scrolls too fast for anyone to read.
const FLOOD_INTERVAL: Duration = Duration::from_millis(500);
/// Output that has scrolled by a screenful since the last frame floods until it pauses this long.
const FLOOD_PAUSE: Duration = Duration::from_millis(25);

/// One client's place in one pane's output.
#[derive(Default)]
pub(super) struct View {
    reader: FrameReader,
    up_to_date: bool,
    last_frame: Option<Instant>,
    prompt_frames: u8,
    /// The top of the screen in the last frame.
    sent_top: LineNumber,
    /// The same at the last look, and since when it has been there.
    seen_top: Option<(LineNumber, Instant)>,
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

    /// When to look again, if a frame now would be one more of a flood. This keeps the link empty,
    /// so that the screen which ends the flood has nothing to wait behind.
    fn flood_goes_on(&mut self, terminal: &Terminal, now: Instant) -> Option<Instant> {
        let top = terminal.screen_top();
        if top < self.sent_top + terminal.size().rows.into() {
            return None;
        }
        let seen = self.seen_top.filter(|(seen, _)| *seen == top).unwrap_or((top, now));
        self.seen_top = Some(seen);
        Some((seen.1 + FLOOD_PAUSE).min(self.last_frame? + FLOOD_INTERVAL)).filter(|due| *due > now)
    }
}

/// The batches with frames that are sent and not yet acknowledged.
#[derive(Default)]
pub(super) struct Window {
    batches_sent: u64,
    in_flight: VecDeque<(u64, usize, Instant)>,
    bytes: usize,
    quickest_round_trip: Option<Duration>,
}

impl Window {
    /// Says whether frames may have been waiting for this.
    pub fn acknowledge(&mut self, batch: u64, now: Instant) -> bool {
        let was_full = self.bytes >= MAX_UNACKNOWLEDGED_BYTES;
        while let Some((_, bytes, sent)) = self.in_flight.pop_front_if(|sent| sent.0 <= batch) {
            self.bytes -= bytes;
            self.quickest_round_trip =
                self.quickest_round_trip.into_iter().chain([now - sent]).min();
        }
        was_full
    }

    fn is_slow(&self) -> bool {
        self.quickest_round_trip >= Some(SLOW_ROUND_TRIP)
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
            let terminal = self.panes.get(pane).map(|pane| &pane.terminal);
            let paced = view.last_frame.map(|last| last + FRAME_INTERVAL);
            let flooding =
                || view.flood_goes_on(terminal.filter(|_| client.window.is_slow())?, now);
            if let Some(due) = paced.filter(|due| !prompt && *due > now).or_else(flooding) {
                next_due = Some(next_due.map_or(due, |other| other.min(due)));
                continue;
            }
            // A pane in the middle of a synchronized update is marked again at its end.
            view.up_to_date = true;
            let Some(terminal) = terminal.filter(|terminal| !terminal.synchronizing()) else {
                continue;
            };
            let Some(frame) = view.reader.next_frame(terminal) else { continue };
            (view.last_frame, view.sent_top) = (Some(now), terminal.screen_top());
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
                window.in_flight.push_back((window.batches_sent, frame_bytes, now));
                window.bytes += frame_bytes;
            }
            append(&ToClient::Sync(window.batches_sent), out);
        }
        next_due
    }
}

#[cfg(test)]
mod tests {
    use muster_term::Size;

    use super::*;

    #[test]
    fn a_flood_waits_for_a_pause_or_its_turn_and_readable_output_never_does() {
        let start = Instant::now();
        let at = |ms| start + Duration::from_millis(ms);
        let mut view = View { last_frame: Some(start), ..View::default() };
        let mut terminal = Terminal::new(Size { cols: 10, rows: 5 }, 100);
        let mut wait_after = |lines, ms| {
            terminal.feed(&vec![b'\n'; lines]);
            view.flood_goes_on(&terminal, at(ms))
        };
        assert_eq!(wait_after(8, 20), None);
        assert_eq!(wait_after(8, 40), Some(at(40) + FLOOD_PAUSE));
        assert_eq!(wait_after(0, 70), None);
        assert_eq!(wait_after(1, 490), Some(start + FLOOD_INTERVAL));
        assert_eq!(wait_after(1, 500), None);
    }
}
