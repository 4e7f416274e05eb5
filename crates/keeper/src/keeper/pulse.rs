//! Noticing a server that hangs, at no cost while all is idle.
//!
//! The keeper asks for a sign of life only when it has a reason: a caller waits at a socket, a
//! child stops or ends, or the server has been computing for a while.

use std::time::{Duration, Instant};

/// A server that leaves a question unanswered for this long is replaced.
pub const ANSWER_LIMIT: Duration = Duration::from_secs(10);
/// Questions that come closer together than this are followed by a rest of this length.
const REST: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Pulse {
    asked_at: Option<Instant>,
    answered_at: Option<Instant>,
    rests_until: Option<Instant>,
}

impl Pulse {
    /// Whether a reason would lead to a question now.
    pub fn is_attentive(&self) -> bool {
        self.asked_at.is_none() && self.rests_until.is_none()
    }

    /// Tells whether a question should be sent.
    pub fn ask(&mut self, now: Instant) -> bool {
        let is_new = self.asked_at.is_none();
        self.asked_at.get_or_insert(now);
        is_new
    }

    pub fn answered(&mut self, now: Instant) {
        if self.asked_at.is_none() {
            return;
        }
        let is_hurried = self.answered_at.replace(now).is_some_and(|last| now < last + REST);
        (self.asked_at, self.rests_until) = (None, is_hurried.then(|| now + REST));
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.asked_at.map(|asked| asked + ANSWER_LIMIT).or(self.rests_until)
    }

    /// Lets the time pass, and tells whether the server hangs.
    pub fn has_stopped(&mut self, now: Instant) -> bool {
        self.rests_until.take_if(|until| *until <= now);
        self.asked_at.is_some_and(|asked| now >= asked + ANSWER_LIMIT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unanswered_question_ends_in_a_verdict() {
        let (mut pulse, start) = (Pulse::default(), Instant::now());
        assert!(pulse.ask(start));
        pulse.answered(start);
        assert_eq!(pulse.deadline(), None);
        assert!(pulse.ask(start) && !pulse.ask(start + REST));
        assert!(!pulse.has_stopped(start + ANSWER_LIMIT - REST));
        assert!(pulse.has_stopped(start + ANSWER_LIMIT));
    }

    #[test]
    fn a_stream_of_callers_earns_the_keeper_a_rest() {
        let (mut pulse, start) = (Pulse::default(), Instant::now());
        for _ in 0..2 {
            pulse.ask(start);
            pulse.answered(start);
        }
        assert!(!pulse.is_attentive());
        assert!(!pulse.has_stopped(start + REST) && pulse.is_attentive());
    }
}
