//! What agents' own transcripts say of tokens, cost and limits.
//!
//! A manifest's `[usage]` table is the [`Shape`] of an agent's records. [`Shape::locate`] finds a
//! conversation, and a [`Cursor`] reads what has been added to it. Both block on the disk.

mod cursor;
mod locate;
mod shape;

pub use cursor::{Cursor, News, Tally};
pub use locate::{Clues, Conversation};
pub use shape::Shape;
