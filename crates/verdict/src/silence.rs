//! What becomes of a verdict while the thread that works it out does not answer.

use std::time::{Duration, Instant};

use crate::{Ruling, Verdict};

/// From then on the files may no longer be those that passed.
pub const DOUBT_AFTER: Duration = Duration::from_millis(500);
/// No healthy repository takes this long to look at.
pub const STUCK_AFTER: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, Default)]
pub struct Silence {
    since: Option<Instant>,
}

impl Silence {
    /// The thread has begun something that may block.
    pub fn begin(&mut self, now: Instant) {
        self.since.get_or_insert(now);
    }

    pub fn end(&mut self) {
        self.since = None;
    }

    pub fn is_stuck(&self, now: Instant) -> bool {
        self.has_lasted(STUCK_AFTER, now)
    }

    /// When [`Self::temper`] will next answer differently.
    pub fn deadline(&self, now: Instant) -> Option<Instant> {
        let since = self.since?;
        [since + DOUBT_AFTER, since + STUCK_AFTER].into_iter().find(|&at| at > now)
    }

    /// What to show, given the thread's last word.
    pub fn temper(&self, last: Ruling, now: Instant) -> Ruling {
        if self.is_stuck(now) {
            let seconds = STUCK_AFTER.as_secs();
            Ruling::cannot_run(format!("git or the disk has not answered for {seconds} seconds"))
        } else if last.verdict == Verdict::Verified && self.has_lasted(DOUBT_AFTER, now) {
            Verdict::Checking.into()
        } else {
            last
        }
    }

    fn has_lasted(&self, span: Duration, now: Instant) -> bool {
        self.since.is_some_and(|since| now >= since + span)
    }
}
