//! What outlives the server of a pane's agent: its name, its state and its conversation.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use muster_detect::{Echo, Reason, StandingReports, State};
use muster_os::{now_unix_ms, process};
use muster_protocol::api::AgentSession;
use muster_protocol::wire::AgentFacts;
use muster_session::{Attention, AttentionReason, Status, TerminalId};
use serde::{Deserialize, Serialize};

use super::launched::Launched;
use super::pause::{self, Paused};
use super::presence::{self, Identity};
use super::reports::Authority;
use super::{Actor, Stay, ending, prompt, sleep, status};
use crate::{Handle, Server};

/// Resumes are staggered, so the last of many takes a while.
const RESUMING: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    /// `None` for a pane without an agent.
    pub kind: Option<String>,
    name: Option<String>,
    unread: bool,
    attention: Option<Attention>,
    pub conversation: Option<AgentSession>,
    pub(super) transcript: Option<PathBuf>,
    pub(super) launched: Option<Launched>,
    /// Its key and its starter, which say whom it may answer and who may answer it.
    origin: Option<(String, Actor)>,
    pub(super) queue: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) resume_argv: Vec<String>,
    is_inferred: bool,
    pause: Paused,
    pub asleep: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    live: Option<Live>,
}

/// What holds only while the pane's processes go on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Live {
    process: Option<Identity>,
    reporter: Option<Authority>,
    #[serde(rename = "testimony")]
    reports: StandingReports,
    sequences: BTreeMap<String, u64>,
    dialogs_past: u64,
    in_turn: bool,
    ready: bool,
    /// The first prompt of the queue is in the input box.
    has_pasted: bool,
    helpers: Option<Vec<u32>>,
}

impl Saved {
    /// The part that still means something to new processes.
    pub fn lasting(mut self) -> Self {
        self.live = None;
        if self.conversation.is_none() {
            self.queue.clear();
        }
        // A dialog ends with its process.
        let is_dialog =
            |reason| matches!(reason, AttentionReason::Permission | AttentionReason::Startup);
        let unread = self.unread;
        self.attention.take_if(|attention| {
            is_dialog(attention.reason) || attention.reason == AttentionReason::Question && !unread
        });
        self
    }
}

pub fn save(server: &Server, pane: TerminalId) -> Option<Saved> {
    let (watch, facts) = (server.agents.panes.get(&pane)?, &server.panes.get(&pane)?.facts);
    let (agent, shown) = (watch.agent.as_ref(), facts.agent.as_ref());
    if let Some(awaited) = watch.awaited.as_ref().filter(|_| agent.is_none()) {
        return Some(awaited.clone());
    }
    Some(Saved {
        kind: shown.map(|shown| agent.map_or(&shown.kind, |agent| &agent.kind).clone()),
        name: shown.and_then(|shown| shown.name.clone()),
        unread: agent.is_some_and(|agent| agent.unseen),
        attention: facts.attention.clone(),
        conversation: watch.conversation.clone(),
        transcript: watch.transcript.clone(),
        launched: watch.launched.clone(),
        origin: agent.map(|agent| (agent.key.clone(), agent.starter.clone())),
        queue: agent
            .iter()
            .flat_map(|it| it.dequeued.iter().chain(&it.queued))
            .map(|text| text.to_string())
            .collect(),
        resume_argv: agent.map(|it| it.resume_argv.clone()).unwrap_or_default(),
        is_inferred: watch.is_inferred,
        pause: agent.map(|agent| agent.pause.clone()).unwrap_or_default(),
        asleep: false,
        live: agent.map(|agent| Live {
            process: agent.process.as_ref().map(|running| running.identity),
            reporter: agent.reporter.clone(),
            reports: agent.tracker.reports().clone(),
            sequences: watch.sequences.clone(),
            dialogs_past: agent.tracker.dialogs_past(),
            in_turn: agent.tracker.is_in_turn(),
            ready: agent.ready,
            helpers: agent.helpers.clone(),
            has_pasted: agent.dequeued.is_some() && agent.sent.unsubmitted.is_some(),
        }),
    })
}

/// Gives a pane back what was saved. If its agent isn't running yet, that waits for it.
pub fn restore(server: &mut Server, pane: TerminalId, saved: Saved) {
    let shown = server.facts(pane).and_then(|it| it.agent.as_ref());
    server.agents.changes = server.agents.changes.max(shown.map_or(0, |it| it.state_change_seq));
    let watch = server.agents.panes.entry(pane).or_default();
    watch.conversation = saved.conversation.clone();
    watch.is_inferred = saved.is_inferred;
    (watch.transcript, watch.launched) = (saved.transcript.clone(), saved.launched.clone());
    let Some(kind) = saved.kind.clone() else { return };
    watch.awaited = Some(saved.clone());
    match saved.live {
        _ if saved.asleep => {
            let status = if saved.unread { Status::Done } else { Status::Idle };
            let anew = AgentFacts {
                kind,
                name: saved.name,
                status,
                since_unix_ms: now_unix_ms(),
                asleep: true,
                ..AgentFacts::default()
            };
            server.update_facts(pane, |facts| _ = facts.agent.get_or_insert(anew));
            sleep::restore(server, pane);
        }
        Some(Live { process: Some(identity), .. }) if process::is_alive(identity.pid) => {
            presence::take_over(server, pane, &kind, identity)
        }
        Some(Live { process: None, reporter: Some(_), .. }) => {
            let run = server.agents.admit(pane, &kind).run;
            hand_over(server, run);
            status::refresh(server, pane);
        }
        // It ended while there was no server.
        Some(Live { process: Some(_), in_turn, .. }) => {
            watch.awaited = None;
            let run = server.agents.admit(pane, &kind).run;
            ending::end(server, run, in_turn.then(|| ending::CUT_SHORT.to_owned()));
        }
        _ => {
            show_unread(server, pane, kind, saved);
            presence::look(server, pane);
        }
    }
}

/// News that nobody has read keeps its row, though the agent is not running.
fn show_unread(server: &mut Server, pane: TerminalId, kind: String, saved: Saved) {
    let shown = saved.attention.as_ref().map(|attention| AgentFacts {
        kind,
        name: saved.name,
        status: if saved.unread { Status::Done } else { Status::Unknown },
        since_unix_ms: attention.since_unix_ms,
        ..AgentFacts::default()
    });
    server.update_facts(pane, |facts| (facts.agent, facts.attention) = (shown, saved.attention));
}

/// Someone has looked at the pane in which a saved agent is awaited.
pub(super) fn mark_read(server: &mut Server, pane: TerminalId) {
    if let Some(awaited) = server.agents.panes.get_mut(&pane).and_then(|it| it.awaited.as_mut())
        && (awaited.unread || awaited.queue.is_empty())
    {
        (awaited.unread, awaited.attention) = (false, None);
    }
}

/// The user has put a restored pane to another use, so the next start resumes nothing in it.
pub fn give_up_resuming(server: &mut Server, pane: TerminalId) {
    if let Some(watch) = server.agents.panes.get_mut(&pane)
        && let Some(awaited) = &mut watch.awaited
    {
        (watch.conversation, awaited.conversation) = (None, None);
        (watch.launched, awaited.launched, awaited.origin) = (None, None, None);
        awaited.queue.clear();
    }
}

/// The awaited agent comes back without its conversation, and will report another.
pub fn start_anew(server: &mut Server, pane: TerminalId) {
    server.agents.panes.entry(pane).and_modify(|watch| watch.conversation = None);
}

/// Waits for a target that is about to be resumed, as right after the server has started.
pub(super) async fn until_resumed(handle: &Handle, target: &str) {
    if let Ok(pane) = handle.with(|server| server.find_target(target)) {
        sleep::wake_and_wait(handle, pane).await;
    }
    let is_back = |server: &mut Server| {
        let by_id = server.session().find_pane(target);
        let is_due = server.agents.panes.iter().any(|(&pane, watch)| {
            watch.awaited.as_ref().is_some_and(|saved| {
                saved.conversation.is_some()
                    && watch.agent.is_none()
                    && (by_id == Some(pane) || saved.name.as_deref() == Some(target))
            })
        });
        (!is_due || !server.config.session.resume_agents_on_restore).then_some(())
    };
    if handle.with(is_back).is_none() {
        let _ = tokio::time::timeout(RESUMING, handle.until(is_back)).await;
    }
}

/// Passes on to a newly found agent what was saved of it.
pub(super) fn hand_over(server: &mut Server, run: Stay) {
    let Some(watch) = server.agents.panes.get_mut(&run.pane) else { return };
    let kind = watch.agent.as_ref().map(|agent| agent.kind.clone());
    let Some(saved) = watch.awaited.take().filter(|saved| saved.kind == kind) else { return };
    // A process that went on may have changed its title and its folder since it was first seen.
    let is_unread = watch.launched.as_ref().is_none_or(|launched| launched.arguments.is_none());
    if saved.launched.is_some() && (saved.live.is_some() || is_unread) {
        watch.launched = saved.launched;
    }
    let live = saved.live.unwrap_or_default();
    watch.sequences.extend(live.sequences);
    let name = saved.name.filter(|name| server.agents.named(name).is_none());
    let shown = server.facts(run.pane).and_then(|it| it.agent.as_ref());
    let entered = shown.map(|shown| (shown.status, shown.state_change_seq));
    let Ok(agent) = server.agents.running(run) else { return };
    agent.name = agent.name.take().or(name);
    agent.resume_argv = saved.resume_argv;
    if let Some(origin) = saved.origin.filter(|_| !agent.launching) {
        (agent.key, agent.starter) = origin;
    }
    (agent.unseen, agent.ready, agent.reporter) = (saved.unread, live.ready, live.reporter);
    (agent.pause, agent.helpers) = (saved.pause, live.helpers);
    agent.entered.extend(entered);
    agent.tracker.set_reports(live.reports);
    agent.tracker.set_dialogs_past(live.dialogs_past);
    let ending = saved.attention.filter(|_| !live.in_turn).and_then(as_ending);
    if ending.is_some() || live.in_turn {
        agent.tracker.take_over(if live.in_turn { State::Working } else { State::Idle }, ending);
        agent.announced = (agent.tracker.turns_begun(), agent.tracker.turns_ended());
    }
    if let Some(text) = saved.queue.first().filter(|_| live.has_pasted) {
        (agent.sent.unsubmitted, agent.sent.is_inherited) = (Some(Echo::inherited(text)), true);
    }
    for text in saved.queue {
        if let Err(error) = prompt::queue_prompt(server, run.pane, &text) {
            log::warn!("a queued prompt was not restored: {}", error.message);
        }
    }
    pause::plan_reset(server, run);
}

fn as_ending(attention: Attention) -> Option<muster_detect::Attention> {
    let reason = match attention.reason {
        AttentionReason::Finished => Reason::Finished,
        AttentionReason::Question => Reason::Question,
        AttentionReason::Error => Reason::Error,
        _ => return None,
    };
    Some(muster_detect::Attention { reason, text: attention.text })
}
