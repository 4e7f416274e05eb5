//! Who is behind a request, who started each agent, and so who may answer its dialogs.
//!
//! This stops an agent's mistakes. A process of the same user can always find a way around it.

use std::fmt;

use muster_config::AnswerReach;
use muster_os::process;
use muster_protocol::api::ApiError;
use muster_session::TerminalId;
use serde::{Deserialize, Serialize};

use super::{Agent, delivery, ending, presence};
use crate::Server;

/// How many starters of starters are remembered.
const MAX_LINEAGE: usize = 32;

/// Whoever types or calls. The default is a person at a client.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Actor {
    #[serde(skip)]
    pid: Option<u32>,
    pub pane: Option<TerminalId>,
    /// The id that the pane had, for when it is gone.
    pane_id: Option<String>,
    /// The key of the agent that it runs under, then of the one that started that, and so on.
    lineage: Vec<String>,
    /// It is `muster mcp`, whose agent may be in a sandbox.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_tool_server: bool,
}

impl Actor {
    pub fn of_process(server: &Server, pid: u32) -> Self {
        let line: Vec<_> = [pid].into_iter().chain(process::ancestors(pid)).collect();
        let (pane, mut lineage) = codex_session(server, &line)
            .or_else(|| in_pane(server, &line))
            .or_else(|| left_pane(server, &line))
            .unwrap_or_default();
        lineage.truncate(MAX_LINEAGE);
        let command = |it: process::Process| {
            let mut words = it.argv.into_iter().skip(1).filter(|it| !it.starts_with("--session="));
            words
                .next()
                .and_then(|first| if first == "--session" { words.nth(1) } else { Some(first) })
        };
        let is_tool_server =
            process::Process::inspect(pid).and_then(command).is_some_and(|it| it == "mcp");
        if is_tool_server && lineage.is_empty() {
            lineage.push(format!("tool server {pid}"));
        }
        Self {
            pid: Some(pid),
            pane,
            pane_id: pane.map(|pane| server.pane_id(pane)),
            lineage,
            is_tool_server,
        }
    }

    pub fn is_under_agent(&self) -> bool {
        !self.lineage.is_empty()
    }

    /// Whether it must not get through another agent what a sandbox may keep from its own.
    pub(super) fn is_confined(&self, server: &Server) -> bool {
        self.is_tool_server && !server.config.server.trust_mcp_callers
    }

    /// The pane's id now, which differs after a move.
    pub(super) fn pane_id(&self, server: &Server) -> Option<String> {
        let placed = server.session().pane(self.pane?);
        placed.map(|placed| placed.id.to_string()).or_else(|| self.pane_id.clone())
    }
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(pid) = self.pid else { return f.write_str("a person at a client") };
        let under = if self.is_under_agent() { " under an agent" } else { "" };
        match &self.pane_id {
            Some(pane) => write!(f, "process {pid}{under} in {pane}"),
            None => write!(f, "process {pid}{under} outside the panes"),
        }
    }
}

impl Agent {
    fn lineage(&self) -> Vec<String> {
        [&self.key].into_iter().chain(&self.starter.lineage).cloned().collect()
    }
}

type Place = (Option<TerminalId>, Vec<String>);

fn pane_of(server: &Server, pid: u32) -> Option<TerminalId> {
    server.panes.iter().find(|(_, pane)| pane.pid == pid).map(|(&id, _)| id)
}

/// `line` is a process and its ancestors. Variables can be stale, so these are asked first.
fn in_pane(server: &Server, line: &[u32]) -> Option<Place> {
    let (depth, pane) =
        line.iter().enumerate().find_map(|(at, &pid)| Some((at, pane_of(server, pid)?)))?;
    let inside = &line[..=depth];
    let is_above = |agent: &&Agent| match &agent.process {
        Some(running) => inside.contains(&running.identity.pid),
        None => agent.reporter.is_some(),
    };
    if let Some(agent) = server.agents.of(pane).filter(is_above) {
        return Some((Some(pane), agent.lineage()));
    }
    // One in the background, as a workflow's are, or one that has not been noticed yet.
    let unattended = inside.iter().rev().find(|&&pid| presence::is_coding_agent(server, pid));
    let key = unattended.map(|&pid| format!("process {pid} {:?}", process::start_time(pid)));
    // What an agent has typed at another pane's shell is still that agent's doing.
    let commander = server.agents.panes.get(&pane).map(|watch| watch.commander.lineage.clone());
    Some((Some(pane), key.into_iter().chain(commander.unwrap_or_default()).collect()))
}

/// A process whose parent has ended is the agent's if it came from that pane since the agent did.
fn left_pane(server: &Server, line: &[u32]) -> Option<Place> {
    let named = |pid| {
        let socket = process::variable(pid, &["MUSTER_SOCKET_PATH"])?;
        let id = process::variable(pid, &["MUSTER_PANE_ID"])?;
        server.session().find_pane(&id).filter(|_| server.paths.api_socket.as_os_str() == &*socket)
    };
    let home = |&pid: &u32| {
        let by_session = process::session_leader(pid).and_then(|leader| pane_of(server, leader));
        Some((pid, by_session.or_else(|| named(pid))?))
    };
    // A plugin is told a pane's id too, but is the server's child.
    if line.contains(&std::process::id()) {
        return None;
    }
    let (eldest, pane) = line.iter().map_while(home).last()?;
    let is_older = |agent: &&Agent| {
        let began = agent.process.as_ref().and_then(|it| process::start_time(it.identity.pid));
        began.is_some() && began <= process::start_time(eldest)
    };
    Some((
        Some(pane),
        server.agents.of(pane).filter(is_older).map(Agent::lineage).unwrap_or_default(),
    ))
}

/// Codex's daemon runs the commands of every Codex, so only their conversation tells them apart.
fn codex_session(server: &Server, line: &[u32]) -> Option<Place> {
    let told =
        server.agents.callers.get(&line[0]).filter(|it| it.0 == process::start_time(line[0]));
    let thread =
        told.map(|it| it.1.clone()).or_else(|| process::variable(line[0], &["CODEX_THREAD_ID"]))?;
    let has_it = |pane: &TerminalId| {
        super::conversation(server, *pane).is_some_and(|conversation| conversation.value == thread)
    };
    if let Some(pane) = server.session().panes().find(has_it) {
        return Some((Some(pane), server.agents.of(pane)?.lineage()));
    }
    let is_daemon = is_run_by_daemon(line[0]);
    is_daemon.then(|| (None, vec![format!("conversation {thread}")]))
}

/// A process says for which conversation it calls.
pub fn note_conversation(server: &mut Server, told: Option<(u32, String)>) {
    let callers = &mut server.agents.callers;
    callers.retain(|pid, it| it.0 == process::start_time(*pid));
    callers.extend(told.map(|(pid, conversation)| (pid, (process::start_time(pid), conversation))));
}

/// Puts down to `actor` all that is typed and opened during `act`.
pub fn acting<T>(server: &mut Server, actor: Actor, act: impl FnOnce(&mut Server) -> T) -> T {
    server.agents.actor = actor;
    let outcome = act(server);
    server.agents.actor = Actor::default();
    outcome
}

/// Enter was pressed in a pane that has no agent.
pub(super) fn note_command(server: &mut Server, pane: TerminalId) {
    let watch = server.agents.panes.entry(pane).or_default();
    let is_first = !std::mem::replace(&mut watch.had_command, true);
    if watch.commander != server.agents.actor
        && (is_first || presence::has_only_shell(server, pane))
    {
        note_commander(server, pane);
    }
}

pub(super) fn note_commander(server: &mut Server, pane: TerminalId) {
    let agents = &mut server.agents;
    agents.panes.entry(pane).or_default().commander.clone_from(&agents.actor);
}

pub fn may_answer(server: &Server, actor: &Actor, pane: TerminalId) -> Result<(), ApiError> {
    let (Some(own), Some(agent)) = (actor.lineage.first(), server.agents.of(pane)) else {
        return Ok(());
    };
    let is_question =
        agent.tracker.attention().is_some_and(|it| it.reason == muster_detect::Reason::Question);
    if !is_question && (actor.is_confined(server) || agent.starter.is_confined(server)) {
        let why = "nothing was sent: this dialog is in the user's inbox, and only they may answer it; \
    wait for the agent meanwhile (the setting is `server.trust_mcp_callers`)";
        return Err(ApiError::new("out_of_reach", why));
    }
    if server.config.server.answer_reach == AnswerReach::Session
        || agent.starter.lineage.contains(own)
    {
        return Ok(());
    }
    let pane = server.pane_id(pane);
    log::warn!("refused an answer in {pane} from {actor}");
    Err(api_error!(
        "out_of_reach",
        "nothing was sent: an agent may answer only the agents that it started, and {pane} is \
             not one; ask the user to answer it (the setting is `server.answer_reach`)"
    ))
}

/// Any key may be an answer while a dialog is up.
pub fn may_type(server: &mut Server, actor: &Actor, pane: TerminalId) -> Result<(), ApiError> {
    if !actor.is_under_agent() {
        return Ok(());
    }
    presence::look(server, pane);
    if delivery::may_be_asking(server, pane) { may_answer(server, actor, pane) } else { Ok(()) }
}

/// Logs an answer of the present actor. The question's words are pane output, which stays off the disk.
pub(super) fn note_answer(server: &mut Server, pane: TerminalId, answer: &str) {
    ending::may_decline(server, pane);
    let (actor, pane_id) = (server.agents.actor.clone(), server.pane_id(pane));
    let Some(agent) = server.agents.of_mut(pane) else { return };
    let question =
        agent.question().map_or("a dialog".to_owned(), |it| format!("question {}", it.id));
    let entry = format!("{actor} answered {question} of {} in {pane_id} with {answer}", agent.kind);
    // The keys of one answer are one entry, where it is known to be one question.
    if agent.last_answer.as_ref() != Some(&entry) || agent.question().is_none() {
        log::info!("{entry}");
    }
    agent.last_answer = Some(entry);
}

/// Codex's daemon serves every Codex of the user, with the variables of the pane that started it.
pub fn is_run_by_daemon(pid: u32) -> bool {
    let mut ancestors = process::ancestors(pid).filter_map(process::Process::inspect);
    ancestors.any(|ancestor| ancestor.argv.iter().any(|word| word == "app-server"))
}
