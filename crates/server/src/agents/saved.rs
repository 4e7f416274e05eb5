//! What outlives the server of a pane's agent: its name, its unread mark and its conversation.

use muster_detect::{Reason, State};
use muster_protocol::api::AgentSession;
use muster_protocol::wire::AgentFacts;
use muster_session::{Attention, AttentionReason, TerminalId};
use serde::{Deserialize, Serialize};

use super::{Run, presence, prompt, status};
use crate::Server;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    /// `None` for a pane without an agent.
    pub kind: Option<String>,
    pub name: Option<String>,
    pub unread: bool,
    /// It was in the middle of a turn, whose end nobody has seen.
    pub in_turn: bool,
    pub attention: Option<Attention>,
    pub conversation: Option<AgentSession>,
    pub queue: Vec<String>,
}

pub fn save(server: &Server, pane: TerminalId) -> Saved {
    let (Some(watch), Some(state)) = (server.agents.panes.get(&pane), server.panes.get(&pane)) else { return Saved::default() };
    let (agent, shown) = (watch.agent.as_ref(), state.facts.agent.as_ref());
    if let Some(awaited) = watch.awaited.as_ref().filter(|_| shown.is_none()) {
        return awaited.clone();
    }
    Saved {
        kind: shown.map(|shown| agent.map_or(&shown.kind, |agent| &agent.kind).clone()),
        name: shown.and_then(|shown| shown.name.clone()),
        unread: agent.is_some_and(|agent| agent.unseen),
        in_turn: agent.is_some_and(|agent| agent.tracker.turns_begun() > agent.tracker.turns_ended()),
        attention: state.facts.attention.clone(),
        conversation: watch.conversation.clone(),
        queue: agent.iter().flat_map(|agent| &agent.queued).map(|text| text.to_string()).collect(),
    }
}

/// Gives a pane back what was saved. If its agent isn't running yet, that waits for it.
pub fn restore(server: &mut Server, pane: TerminalId, saved: Saved) {
    server.agents.panes.entry(pane).or_default().conversation = saved.conversation.clone();
    let Some(kind) = saved.kind.clone() else { return };
    if let Some(crash) = saved.attention.clone().filter(|attention| attention.reason == AttentionReason::Crashed) {
        let shown = AgentFacts { kind, name: saved.name, since_unix_ms: crash.since_unix_ms, ..AgentFacts::default() };
        return server.update_facts(pane, |facts| (facts.agent, facts.attention) = (Some(shown), Some(crash)));
    }
    server.agents.panes.entry(pane).or_default().awaited = Some(saved);
    presence::look(server, pane);
    if let Some(run) = server.agents.of(pane).map(|agent| agent.run) {
        hand_over(server, run);
        status::refresh(server, pane);
    }
}

/// Passes on to a newly found agent what was saved of it.
pub(super) fn hand_over(server: &mut Server, run: Run) {
    let Some(saved) = server.agents.panes.get_mut(&run.pane).and_then(|watch| watch.awaited.take()) else { return };
    let name = saved.name.filter(|name| server.agents.named(name).is_none());
    let Some(agent) = server.agents.running(run).ok().filter(|agent| Some(&agent.kind) == saved.kind.as_ref()) else { return };
    agent.name = agent.name.take().or(name);
    agent.unseen = saved.unread;
    let ending = saved.attention.filter(|_| !saved.in_turn).and_then(|Attention { reason, text, .. }| {
        let reason = match reason {
            AttentionReason::Finished => Reason::Finished,
            AttentionReason::Question => Reason::Question,
            AttentionReason::Error => Reason::Error,
            _ => return None,
        };
        Some(muster_detect::Attention { reason, text })
    });
    if ending.is_some() || saved.in_turn {
        agent.tracker.take_over(if saved.in_turn { State::Working } else { State::Idle }, ending);
        agent.announced = (agent.tracker.turns_begun(), agent.tracker.turns_ended());
    }
    for text in saved.queue {
        if let Err(error) = prompt::queue_prompt(server, run.pane, &text) {
            log::warn!("a queued prompt was not restored: {}", error.message);
        }
    }
}

/// The command that continues the saved conversation, if the agent has one.
pub fn resume_command(server: &Server, saved: &Saved) -> Option<Vec<String>> {
    let conversation = saved.conversation.as_ref()?;
    server.agents.catalog.get(&conversation.agent)?.resume_command(&conversation.value)
}
