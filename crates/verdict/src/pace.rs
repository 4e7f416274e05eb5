//! How soon after a file event the files are looked at.

use std::time::{Duration, Instant};

/// The pause after a file event, and between two looks. That one grows with the time that a look
/// takes, so that a busy, large repository costs a fraction of a core.
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
pub const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// While no verdict is at stake, files that never rest, such as a log that git does not ignore,
/// are looked at ever more rarely: after this many looks with no rest of this length between them.
const RESTLESS_LOOKS: u32 = 20;
const REST: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stakes {
    Verdict,
    Nothing,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Pace {
    pub next_look: Option<Instant>,
    last_look: Option<Instant>,
    pause: Duration,
    looks_without_rest: u32,
}

impl Pace {
    pub fn touched(&mut self, stakes: Stakes, now: Instant) {
        let since_look = self.last_look.map_or(Duration::MAX, |last| now - last);
        if stakes == Stakes::Verdict || since_look > REST {
            self.looks_without_rest = 0;
        }
        let doublings = self.looks_without_rest.saturating_sub(RESTLESS_LOOKS);
        let pause = self.pause.saturating_mul(2u32.saturating_pow(doublings)).min(REST);
        let due = now + pause.saturating_sub(since_look).max(SHORTEST_PAUSE);
        self.next_look = Some(self.next_look.map_or(due, |planned| planned.min(due)));
    }

    /// Whether a file event has been left waiting for longer than a verdict allows.
    pub fn is_putting_off(&self) -> bool {
        self.next_look.is_some() && self.looks_without_rest > RESTLESS_LOOKS
    }

    pub fn looked(&mut self, took: Duration, now: Instant) {
        *self = Self {
            next_look: None,
            last_look: Some(now),
            pause: took.saturating_mul(2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE),
            looks_without_rest: self.looks_without_rest.saturating_add(1),
        };
    }
}
