//! The JSON API: every method, result, record and event, as herdr's protocol 22 plus muster's
//! additions.
//!
//! Each topic's file declares its operations, their replies and their records. A new event is a line
//! in `event.rs`.

#[macro_use]
mod declare;

mod agent;
mod assignment;
mod board;
mod event;
mod history;
mod hook;
mod inbox;
mod land;
mod layout;
mod ledger;
mod message;
mod metadata;
mod not_offered;
mod operation;
mod pane;
mod plugin;
mod review;
mod schema;
mod server;
mod subscription;
mod survival;
mod text;
mod work;
mod workflow;
mod workspace;
mod worktree;

pub use event::*;
pub use message::*;
pub use muster_session::{
    Attention, AttentionReason, Direction, Origin, Rect, Split, Status, Verdict, Work,
};
pub use operation::*;
pub use schema::*;

topics! {
    server "The server",
    survival "Restarts and upgrades",
    workspace "Workspaces and tabs",
    pane "Panes",
    text "Reading panes",
    layout "Arranging panes",
    agent "Agents",
    assignment "Starting tasks",
    inbox "The inbox",
    board "The board",
    history "What happened, and what it cost",
    work "A pane's work",
    review "Reviews and turns",
    land "Landing",
    ledger "The ledger",
    worktree "Worktrees",
    workflow "Workflows",
    subscription "Events",
    metadata "The sidebar",
    hook "Agents' hooks",
    plugin "Plugins",
    not_offered "herdr's methods that muster does not offer",
}

pub fn operations() -> impl Iterator<Item = &'static Description> {
    TOPICS.iter().flat_map(|(_, operations)| operations.iter().copied())
}

/// The protocol number that `ping` reports. herdr's clients compare it for equality.
pub const PROTOCOL: u32 = 22;

/// The herdr release that speaks [`PROTOCOL`], for a plugin's `min_herdr_version`.
pub const HERDR_VERSION: [u64; 3] = [0, 9, 5];

/// Environment variables, tokens and other string maps.
pub type TextMap = std::collections::BTreeMap<String, String>;
