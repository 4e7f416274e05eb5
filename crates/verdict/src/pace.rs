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
/// A turn ends with a look of its own. Until then, slow looks take this small a share of the time.
const SHARE_IN_TURN: u32 = 20;
const SLOW_LOOK: Duration = Duration::from_millis(50);
const LONGEST_PAUSE_IN_TURN: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stakes {
    Verdict,
    /// An agent is editing, and no check runs.
    Turn,
    Nothing,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Pace {
    pub next_look: Option<Instant>,
    last_look: Option<Instant>,
    pause: Duration,
    took: Duration,
    waits_for_turn: bool,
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
        let mut due = now + pause.saturating_sub(since_look).max(SHORTEST_PAUSE);
        if stakes == Stakes::Turn && self.took > SLOW_LOOK {
            due = due.max(now + self.took.saturating_mul(SHARE_IN_TURN).min(LONGEST_PAUSE_IN_TURN));
            self.waits_for_turn = true;
        }
        self.next_look = Some(self.next_look.map_or(due, |planned| planned.min(due)));
    }

    /// Whether a file event has been left waiting for longer than a verdict allows.
    pub fn is_putting_off(&self) -> bool {
        self.next_look.is_some()
            && (self.waits_for_turn || self.looks_without_rest > RESTLESS_LOOKS)
    }

    pub fn looked(&mut self, took: Duration, now: Instant) {
        *self = Self {
            next_look: None,
            last_look: Some(now),
            pause: took.saturating_mul(2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE),
            took,
            waits_for_turn: false,
            looks_without_rest: self.looks_without_rest.saturating_add(1),
        };
    }
}
