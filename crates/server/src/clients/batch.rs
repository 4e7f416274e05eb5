//! What goes to a client next, and when. The first change goes at once; only what follows is paced.

use std::collections::VecDeque;
use std::io;
use std::mem::take;
use std::time::{Duration, Instant};

use muster_protocol::wire::ToClient;
use muster_session::TerminalId;
use muster_term::{FrameReader, LineNumber, Terminal};

use super::{Client, ClientId, append};
use crate::Server;
use crate::panes::Panes;

/// The least time between two frames of a pane that nobody types in.
const FRAME_INTERVAL: Duration = Duration::from_millis(16);
/// How many frames after a key skip that pause: programs often answer in more than one write.
const FRAMES_PER_KEY: u8 = 2;
/// Frames wait while this much is unacknowledged, so a slow link never holds more than one screen.
const MAX_UNACKNOWLEDGED_BYTES: usize = 4 << 10;
/// The same for the frames that answer a key.
const MAX_UNACKNOWLEDGED_BYTES_FOR_KEYS: usize = 16 << 10;
/// Less than this is not worth an acknowledgement, which would cost each echo two more wake-ups.
const ACKNOWLEDGED_FROM_BYTES: usize = 1 << 10;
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
    /// A pane that has just opened shows its blank screen and then its first output, both at once.
    pub fn opened() -> Self {
        Self { prompt_frames: FRAMES_PER_KEY, ..Self::default() }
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
    last_number: u64,
    in_flight: VecDeque<(u64, usize, Instant)>,
    bytes: usize,
    /// The part of `bytes` that the next numbered batch will answer for.
    unnumbered_bytes: usize,
    quickest_round_trip: Option<Duration>,
}

impl Window {
    /// Gives the batch a number if the client is to acknowledge it. The first one with a frame
    /// always gets one, to measure the link.
    fn note_batch(&mut self, frame_bytes: usize, now: Instant) -> Option<u64> {
        self.bytes += frame_bytes;
        self.unnumbered_bytes += frame_bytes;
        let least = if self.last_number == 0 { 1 } else { ACKNOWLEDGED_FROM_BYTES };
        (self.unnumbered_bytes >= least).then(|| {
            self.last_number += 1;
            self.in_flight.push_back((self.last_number, take(&mut self.unnumbered_bytes), now));
            self.last_number
        })
    }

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

/// What a client's task waits for after a write.
#[derive(PartialEq, Eq)]
pub(super) enum Next {
    Room,
    Change,
    /// A change, or the time of a frame that was held back.
    ChangeOr(Instant),
}

impl Server {
    /// Writes what the channel takes of all that is due.
    pub(super) fn write_batch(&mut self, id: ClientId) -> io::Result<Next> {
        let Some(client) = self.clients.get_mut(id) else { return Ok(Next::Change) };
        if !client.outgoing.flush()? {
            return Ok(Next::Room);
        }
        self.append_facts(id);
        let client = self.clients.attached.get_mut(&id);
        client.map_or(Ok(Next::Change), |client| client.write_frames(&self.panes))
    }

    fn append_facts(&mut self, id: ClientId) {
        let session = self.clients.get(id).filter(|client| client.session_is_stale);
        let session = session.map(|_| ToClient::Session(Box::new(self.session().clone())));
        let Some(client) = self.clients.attached.get_mut(&id) else { return };
        client.session_is_stale = false;
        let out = client.outgoing.buffer();
        session.iter().for_each(|session| append(session, out));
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
    }

    /// The frame that answers a key is written here and now: ahead of the scan for agents, and with
    /// no turn of the event loop. Facts wait for the end of the visit, and frames never pass them.
    pub fn screen_changed(&mut self, pane: TerminalId) {
        for client in self.clients.attached.values_mut() {
            let Some(view) = client.views.get_mut(&pane) else { continue };
            let (is_echo, is_news) = (view.prompt_frames > 0, take(&mut view.up_to_date));
            let is_done = match is_echo && client.has_all_facts() {
                true => client.write_frames(&self.panes).is_ok_and(|next| next == Next::Change),
                false => !is_echo && !is_news,
            };
            if !is_done {
                client.wake.notify_one();
            }
        }
    }
}

impl Client {
    fn has_all_facts(&self) -> bool {
        !self.session_is_stale
            && self.stale_panes.is_empty()
            && self.stale_workspaces.is_empty()
            && self.stale_notices.is_empty()
            && self.outbox.is_empty()
            && self.outgoing.is_empty()
    }

    /// Ends a batch with the frames that are due, and starts to write it.
    fn write_frames(&mut self, panes: &Panes) -> io::Result<Next> {
        let (out, now) = (self.outgoing.buffer(), Instant::now());
        let (frames_start, mut next_due) = (out.len(), None::<Instant>);
        for (pane, view) in self.views.iter_mut().filter(|(_, view)| !view.up_to_date) {
            let prompt = view.prompt_frames > 0;
            if self.window.bytes
                >= if prompt { MAX_UNACKNOWLEDGED_BYTES_FOR_KEYS } else { MAX_UNACKNOWLEDGED_BYTES }
            {
                continue;
            }
            let terminal = panes.get(pane).map(|pane| &pane.terminal);
            let paced = view.last_frame.filter(|_| !prompt).map(|last| last + FRAME_INTERVAL);
            let flooding = || view.flood_goes_on(terminal.filter(|_| self.window.is_slow())?, now);
            if let Some(due) = paced.filter(|due| *due > now).or_else(flooding) {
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
            let number = self.window.note_batch(out.len() - frames_start, now);
            append(&ToClient::Sync(number), out);
        }
        let is_written = self.outgoing.flush()?;
        Ok(if is_written { next_due.map_or(Next::Change, Next::ChangeOr) } else { Next::Room })
    }
}

#[cfg(test)]
mod tests {
    use muster_term::Size;

    use super::*;

    #[test]
    fn small_frames_share_an_acknowledgement_and_never_fill_the_window() {
        let (mut window, now) = (Window::default(), Instant::now());
        let mut asked = 0;
        for _ in 0..1000 {
            if let Some(number) = window.note_batch(40, now) {
                window.acknowledge(number, now);
                asked += 1;
            }
            assert!(window.bytes < ACKNOWLEDGED_FROM_BYTES);
        }
        assert_eq!(asked, 1 + 999 / ACKNOWLEDGED_FROM_BYTES.div_ceil(40));
    }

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
