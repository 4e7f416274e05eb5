//! The `agent.*` methods that answer at once.

use std::time::Instant;

use muster_detect::{Decider, Explanation};
use muster_protocol::api::*;
use muster_protocol::wire::Activity;
use muster_session::TerminalId;
use muster_term::plain_text;

use super::{find, find_running, presence, status};
use crate::api::Outcome;
use crate::api::transcript;
use crate::panes::key_inputs;
use crate::{Handle, Server};

const MAX_NAME_BYTES: usize = 32;
/// Rows of scrollback in which the start of a reply is sought.
const MAX_REPLY_ROWS: u64 = 5000;

serve! {
    AgentList => |server: &Server, _| Ok(AgentListReply { agents: list(server) }),
    AgentGet => get,
    AgentRead => read,
    AgentLast => last,
    AgentSendKeys => send_keys,
    AgentRename => rename,
    AgentFocus => focus,
    AgentExplain => explain,
}

pub(super) fn info(server: &Server, pane: TerminalId) -> Result<AgentInfo, ApiError> {
    let all = &server.running(pane)?.facts;
    let facts = all.agent.clone().ok_or_else(super::not_running)?;
    let mut record = server.pane_info(pane)?;
    (record.label, record.scroll) = (None, None);
    let agent = server.agents.of(pane);
    Ok(AgentInfo {
        pane: record,
        name: facts.name,
        state_change_seq: facts.state_change_seq,
        launch_pending: agent.is_some_and(|agent| agent.launching),
        interactive_ready: agent.is_some_and(|agent| agent.ready && agent.process.is_some()),
        screen_detection_skipped: agent.is_some_and(super::Agent::follows_lifecycle_hook),
        question: facts.question,
        queued_prompts: agent.map_or(0, |agent| agent.queued.len()),
        started_by: agent.and_then(|agent| agent.starter.pane_id(server)),
        repository: all.checkout.as_ref().map(|it| it.repository.clone()),
        branch: all.checkout.as_ref().and_then(|it| it.branch.clone()),
        task: all.task_or_title().map(String::from),
        usage: all.usage.clone(),
        asleep: facts.asleep,
        retrying: all.activity == Some(Activity::Retrying),
        pause: facts.pause,
        concern: all.concern.clone(),
    })
}

/// In layout order.
pub fn list(server: &Server) -> Vec<AgentInfo> {
    let has_agent = |pane: &TerminalId| server.facts(*pane).is_some_and(|it| it.agent.is_some());
    server.session().panes().filter(has_agent).filter_map(|pane| info(server, pane).ok()).collect()
}

pub fn get(server: &mut Server, request: AgentTarget) -> Outcome<AgentInfoReply> {
    let pane = find(server, &request.target)?;
    Ok(AgentInfoReply { agent: info(server, pane)? })
}

pub async fn read(handle: &Handle, request: AgentRead) -> Outcome<PaneReadReply> {
    let AgentRead { target, source, lines, format, before_row } = request;
    let pane = handle.with(|server| find(server, &target))?;
    let request = PaneRead { pane_id: target, source, lines, format, before_row };
    handle.with(|server| transcript::require_readable(server, pane, &request))?;
    Ok(PaneReadReply { read: transcript::read(handle, pane, &request).await? })
}

pub fn focus(server: &mut Server, request: AgentTarget) -> Outcome<AgentInfoReply> {
    let pane = find(server, &request.target)?;
    // Seeing a crashed agent removes it.
    let before = info(server, pane)?;
    server.focus(pane);
    Ok(AgentInfoReply { agent: info(server, pane).unwrap_or(before) })
}

/// `owner` is the pane whose agent may have the name already.
pub(super) fn check_name(
    server: &Server,
    name: &str,
    owner: Option<TerminalId>,
) -> Result<(), ApiError> {
    let is_allowed =
        |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || matches!(c, '_' | '-');
    if name.len() > MAX_NAME_BYTES
        || !name.starts_with(|c: char| c.is_ascii_lowercase())
        || !name.chars().all(is_allowed)
    {
        let rule = format!(
            "it starts with a letter and has at most {MAX_NAME_BYTES} of a-z, 0-9, _ and -"
        );
        refuse!("invalid_agent_name", "{name:?} is not a name: {rule}");
    }
    match owner_of(server, name).filter(|pane| Some(*pane) != owner) {
        Some(pane) => Err(api_error!(
            "agent_name_taken",
            "the agent in {} is named {name}",
            server.pane_id(pane)
        )),
        None => Ok(()),
    }
}

pub fn is_name_taken(server: &Server, name: &str) -> bool {
    owner_of(server, name).is_some()
}

/// A sleeping agent keeps its name.
fn owner_of(server: &Server, name: &str) -> Option<TerminalId> {
    let sleeps =
        || server.find_target(name).ok().filter(|pane| super::sleep::is_asleep(server, *pane));
    server.agents.named(name).map(|run| run.pane).or_else(sleeps)
}

/// An agent that a crash parted from its launch has no name yet.
pub fn name_if_unnamed(server: &mut Server, pane: TerminalId, name: &str) {
    let is_free = !is_name_taken(server, name);
    if let Some(agent) = server.agents.of_mut(pane).filter(|it| is_free && it.name.is_none()) {
        agent.name = Some(name.to_owned());
        status::publish(server, pane);
    }
}

pub fn rename(server: &mut Server, request: AgentRename) -> Outcome<AgentInfoReply> {
    let run = find_running(server, &request.target)?;
    request.name.iter().try_for_each(|name| check_name(server, name, Some(run.pane)))?;
    server.agents.running(run)?.name = request.name;
    status::publish(server, run.pane);
    Ok(AgentInfoReply { agent: info(server, run.pane)? })
}

pub(super) fn require_terminal(server: &Server, pane: TerminalId) -> Result<(), ApiError> {
    if presence::has_terminal_now(server, pane) {
        return Ok(());
    }
    Err(api_error!(
        "agent_not_ready",
        "nothing was sent: no known agent's process is in the pane's foreground"
    ))
}

pub fn send_keys(server: &mut Server, request: AgentSendKeys) -> Outcome<OkReply> {
    let run = find_running(server, &request.target)?;
    let keys = key_inputs(&request.keys)?;
    require_terminal(server, run.pane)?;
    server.send_input(run.pane, &keys)?;
    Ok(OkReply {})
}

pub fn last(server: &mut Server, request: AgentTarget) -> Outcome<AgentLastReply> {
    let run = find_running(server, &request.target)?;
    let pane_id = server.pane_id(run.pane);
    if let Some(text) = server.agents.running(run)?.hook_reply.clone() {
        let truncated = muster_hooks::was_cut(&text);
        return Ok(AgentLastReply { pane_id, text, source: ReplySource::Hook, truncated });
    }
    status::refresh(server, run.pane);
    let terminal = &server.running(run.pane)?.terminal;
    // What lies above a full-screen agent is its shell's.
    let rows = if terminal.modes().alt_screen { 0 } else { MAX_REPLY_ROWS };
    let history = plain_text(&terminal.lines(terminal.screen_top() - rows..terminal.screen_top()));
    let tracker = &server.agents.running(run)?.tracker;
    let is_starting =
        tracker.turns_begun() == 0 && tracker.state() == muster_detect::State::Blocked;
    let reply = tracker.last_reply(&history);
    let text =
        [reply.text, reply.error.unwrap_or_default()].join("\n\n").trim_matches('\n').to_owned();
    if text.is_empty() || is_starting {
        refuse!(
            "agent_reply_not_found",
            "the agent's screen shows no reply since its last prompt; `muster agent read` prints all of it"
        );
    }
    Ok(AgentLastReply { pane_id, text, source: ReplySource::Screen, truncated: reply.truncated })
}

pub fn explain(server: &mut Server, request: AgentTarget) -> Outcome<AgentExplainReply> {
    let run = find_running(server, &request.target)?;
    let agents = &mut server.agents;
    let (Some(watch), Some(pane)) = (agents.panes.get_mut(&run.pane), server.panes.get(&run.pane))
    else {
        return Err(super::not_running());
    };
    let screen = watch.leftovers.removed_from(&pane.terminal);
    let agent = watch.agent.as_ref().ok_or_else(super::not_running)?;
    let Some(manifest) = agents.catalog.get(&agent.kind) else {
        refuse!(
            "agent_explain_unavailable",
            "`{}` has no manifest: it reports its own state",
            agent.kind
        );
    };
    let mut explanation = Explanation {
        warning: agents.catalog.warning(&agent.kind),
        ..agent.tracker.explain(&manifest, &screen, Instant::now())
    };
    if agent.follows_lifecycle_hook() && agent.tracker.decider() == Decider::Hook {
        explanation.screen_detection_skipped = true;
        explanation.screen_detection_skip_reason = Some("full_lifecycle_hook_authority");
        (explanation.matched_rule, explanation.evaluated_rules) = (None, Vec::new());
    }
    let explain = serde_json::to_value(explanation)
        .map_err(|error| ApiError::new("internal_error", error))?;
    Ok(AgentExplainReply { explain })
}
