//! When a worktree's checks run, and which verdict its panes show.
//!
//! [`Referee`] is a state machine with no I/O and no clock: it takes an [`Event`] and the time, and
//! returns [`Effect`]s for the server to carry out. [`Silence`] covers the one thing that a referee
//! cannot see, which is that the thread it runs on is stuck in git or on a disk.

mod event;
mod pace;
mod referee;
mod silence;
mod verdict;

pub use crate::event::{Effect, Event, Look, Record, RunResult, TurnEnd};
pub use crate::pace::LONGEST_PAUSE;
pub use crate::referee::{Awaiting, MAX_RUNS, Referee};
pub use crate::silence::{DOUBT_AFTER, STUCK_AFTER, Silence};
pub use crate::verdict::{Reason, Ruling, Verdict};
