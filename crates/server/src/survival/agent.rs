//! A pane's agent from one server to the next: its name, its unread mark and its conversation.

use muster_os::now_unix_ms;
use muster_session::TerminalId;
use serde::{Deserialize, Serialize};

use super::snapshot;
use crate::Server;
use crate::agents::{self, Saved};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct LastAgent {
    current: Saved,
    /// The agent as it last ran, and when it ended. A shutdown may be what ended it.
    just_ended: Option<(Saved, u64)>,
    /// The script that brings it back, until that is run or declined.
    pub script: Option<String>,
}

impl From<Saved> for LastAgent {
    fn from(current: Saved) -> Self {
        Self { current, ..Self::default() }
    }
}

impl LastAgent {
    pub fn has_just_ended(&self) -> bool {
        self.just_ended.is_some()
    }

    pub fn for_disk(&self) -> Saved {
        self.just_ended.as_ref().map_or(&self.current, |(saved, _)| saved).clone().lasting()
    }
}

/// Brings the pane's notes in line with its agent.
pub(super) fn note(server: &mut Server, id: TerminalId) {
    let Some(now) = agents::save(server, id) else { return };
    let agent = &mut server.survival.notes.entry(id).or_default().agent;
    let before = std::mem::replace(&mut agent.current, now);
    if agent.current.kind.is_some() {
        agent.just_ended = None;
    } else if before.kind.is_some() && before.conversation.is_some() {
        agent.just_ended = Some((before, now_unix_ms()));
        snapshot::plan_forgetting(server);
    }
}

/// Hands what the notes hold to the pane's agent, or to the next one to start there.
pub(super) fn give_back(server: &mut Server, id: TerminalId) {
    let saved = server.survival.notes(id).agent.current.clone();
    agents::restore(server, id, saved);
}

pub(super) fn forget_ended_by(server: &mut Server, unix_ms: u64) {
    for id in server.survival.notes.keys().copied().collect::<Vec<_>>() {
        let ended = &server.survival.notes[&id].agent.just_ended;
        if ended.as_ref().is_some_and(|(_, at)| *at <= unix_ms) {
            server.survival.notes(id).agent.just_ended = None;
        }
    }
}
