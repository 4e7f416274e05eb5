//! What a review is made of, with no I/O.
//!
//! ```text
//! diff ─▶ rows ─▶ a page of one file      (with words, syntax and text)
//! diff ─▶ notes                           (which follow their lines, and become one prompt)
//! diff ─▶ footprint                       (whether two branches conflict)
//! timeline                                (the turns, and which of them broke a check)
//! ```

#[macro_use]
extern crate muster_protocol;

mod diff;
mod footprint;
mod generated;
mod notes;
mod rows;
mod syntax;
mod text;
mod timeline;
mod words;

pub use crate::diff::{FileDiff, MAX_LINES, has_too_many_lines, is_binary};
pub use crate::footprint::{Footprint, Touch};
pub use crate::generated::is_generated;
pub use crate::notes::{Anchor, MAX_NOTE_BYTES, MAX_NOTES, NOTES_PROMPT, Notes, Version};
pub use crate::rows::{Page, Query};
pub use crate::syntax::Grammars;
pub use crate::timeline::{Blame, Checkpoint, Timeline};
