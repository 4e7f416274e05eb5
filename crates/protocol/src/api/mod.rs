//! The JSON API: every method, result, record and event, as herdr's protocol 22 plus muster's
//! additions.
//!
//! A new method is a line in `method.rs`, its result a variant in `reply.rs`, and a new event a
//! line in `event.rs`. Their fields live in the file of their topic.

#[macro_use]
mod declare;

mod agent;
mod event;
mod hook;
mod inbox;
mod layout;
mod message;
mod metadata;
mod method;
mod pane;
mod plugin;
mod reply;
mod schema;
mod server;
mod subscription;
mod survival;
mod text;
mod work;
mod workspace;
mod worktree;

pub use agent::*;
pub use event::*;
pub use hook::*;
pub use inbox::*;
pub use layout::*;
pub use message::*;
pub use metadata::*;
pub use method::*;
pub use muster_session::{
    Attention, AttentionReason, Direction, Rect, Split, Status, Verdict, Work,
};
pub use pane::*;
pub use plugin::*;
pub use reply::*;
pub use schema::*;
pub use server::*;
pub use subscription::*;
pub use survival::*;
pub use text::*;
pub use work::*;
pub use workspace::*;
pub use worktree::*;

/// The protocol number that `ping` reports. herdr's clients compare it for equality.
pub const PROTOCOL: u32 = 22;

/// The herdr release that speaks [`PROTOCOL`], for a plugin's `min_herdr_version`.
pub const HERDR_VERSION: [u64; 3] = [0, 9, 0];

/// Environment variables, tokens and other string maps.
pub type TextMap = std::collections::BTreeMap<String, String>;
