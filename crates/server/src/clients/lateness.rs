//! Input that sat in a stalled link. It was typed at a screen that is out of date, so it is dropped.
//!
//! A client cannot call back what ssh or the network holds, which is why the server decides.

use muster_os::now_unix_ms;
use muster_protocol::wire::{AlertKind, ToClient};

use super::ClientId;
use crate::Server;

/// Input that took longer than this to arrive is late.
const MAX_DELAY_MS: u64 = 2000;
/// A client whose idea of our clock lags by this much is told the time.
const MAX_LAG_MS: u64 = 500;

/// Its times are the server's, in milliseconds.
#[derive(Default)]
pub(super) struct Lateness {
    is_late: bool,
    /// When the last stall ended. All that was sent before goes, so that no line loses only its start.
    stall_ended: u64,
    /// When a long message was last arriving. What waited behind it was slow, and not stalled.
    uploading: u64,
}

impl Lateness {
    /// Whether what is arriving now is late.
    pub fn is_late(&self) -> bool {
        self.is_late
    }

    /// Says whether this is the first sign of a stall.
    fn note(&mut self, sent: u64, now: u64) -> bool {
        // The clock may have been set back.
        self.stall_ended = self.stall_ended.min(now);
        let is_known = sent < self.stall_ended;
        let is_new = !is_known && now.saturating_sub(sent.max(self.uploading)) > MAX_DELAY_MS;
        if is_new {
            self.stall_ended = now;
        }
        self.is_late = is_known || is_new;
        is_new
    }
}

impl Server {
    pub(super) fn note_sending(&mut self, id: ClientId, sent: u64) {
        let (Some(client), now) = (self.clients.get_mut(id), now_unix_ms()) else { return };
        let has_stalled = client.lateness.note(sent, now);
        if now.saturating_sub(sent) > MAX_LAG_MS {
            client.send(&ToClient::Clock(now));
        }
        if has_stalled {
            client.send(&ToClient::Alert(AlertKind::Notice.about(
                None,
                "The link had stalled",
                "What you typed meanwhile was dropped.",
            )));
        }
    }

    pub(super) fn still_uploading(&mut self, id: ClientId) {
        if let Some(client) = self.clients.get_mut(id) {
            client.lateness.uploading = now_unix_ms();
            client.send(&ToClient::Pong);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_late(lateness: &mut Lateness, sent: u64, now: u64) -> bool {
        lateness.note(sent, now);
        lateness.is_late()
    }

    #[test]
    fn all_that_was_typed_in_a_stall_is_late_and_nothing_after_it() {
        let lateness = &mut Lateness::default();
        assert!(!is_late(lateness, 1000, 1900));
        assert!(is_late(lateness, 2000, 6000));
        assert!(is_late(lateness, 5900, 6001));
        assert!(!is_late(lateness, 6000, 6100));
    }

    #[test]
    fn keys_behind_a_long_paste_are_not_late() {
        let lateness = &mut Lateness { uploading: 19_600, ..Lateness::default() };
        assert!(!is_late(lateness, 1000, 20_000));
    }
}
