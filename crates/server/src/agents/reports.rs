//! What hooks and scripts say about a pane's agent. A report that doesn't apply is ignored.

use std::path::PathBuf;

use muster_detect::{Reason, State};
use muster_os::process;
use muster_protocol::api::*;
use muster_session::{TerminalId, clean_label};
use serde::{Deserialize, Serialize};

use super::{Agent, presence, status};
use crate::api::{Caller, Outcome};
use crate::{Server, moments};

const MAX_SEQUENCED_SOURCES: usize = 64;
const MAX_RESUME_WORDS: usize = 64;
const MAX_RESUME_BYTES: usize = 8 << 10;
const MAX_CONVERSATION_BYTES: usize = 4096;
/// Agents whose integrations report every change of state. The others' miss some, such as an
/// interrupt, so only their conversation is taken.
const FULL_LIFECYCLE: [&str; 6] = ["pi", "omp", "mastracode", "opencode", "kilo", "kimi"];
const RESUMED_BY_PATH: [&str; 2] = ["pi", "omp"];

serve! {
    PaneReportAgent => report_state,
    PaneReportAgentSession => report_session,
    PaneReleaseAgent => release,
    PaneClearAgentAuthority => clear_authority,
}

/// Whose reports set an agent's state.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Authority {
    pub source: String,
    pub label: String,
}

/// What one of muster's own hooks tells of the pane's agent.
#[derive(Debug, Default)]
pub struct HookNote {
    pub agent: String,
    pub session_id: Option<String>,
    pub session_path: Option<String>,
    pub prompt: Option<String>,
    pub last_reply: Option<String>,
}

impl Agent {
    pub(super) fn follows_lifecycle_hook(&self) -> bool {
        self.reporter.as_ref().is_some_and(|reporter| integration_of(&reporter.source).is_some())
    }
}

/// The agent for which this is the source of an integration.
fn integration_of(source: &str) -> Option<&str> {
    let agent = source.strip_prefix("herdr:").or_else(|| source.strip_prefix("muster:"))?;
    Some(if agent == "antigravity_cli" { "agy" } else { agent })
}

/// Whether a report is newer than all before it from its source.
fn is_in_order(server: &mut Server, pane: TerminalId, source: &str, seq: Option<u64>) -> bool {
    let sequences = &mut server.agents.panes.entry(pane).or_default().sequences;
    match (seq, sequences.get(source).copied()) {
        (None, _) => true,
        (Some(seq), Some(last)) if seq <= last => false,
        (Some(_), None) if sequences.len() >= MAX_SEQUENCED_SOURCES => false,
        (Some(seq), _) => {
            sequences.insert(source.to_owned(), seq);
            true
        }
    }
}

/// The label as it is shown, unless it names a known agent and another one runs in the pane.
fn label_for(
    server: &mut Server,
    pane: TerminalId,
    label: &str,
) -> Result<Option<String>, ApiError> {
    let label = clean_label(label)
        .ok_or_else(|| api_error!("invalid_agent", "the agent's label is blank"))?;
    presence::look(server, pane);
    let running = server.agents.of(pane).filter(|agent| agent.process.is_some());
    Ok(match server.agents.catalog.resolve(&label) {
        Some(id) => running.is_none_or(|agent| agent.kind == id).then(|| id.to_owned()),
        None => Some(label),
    })
}

fn conversation(
    source: &str,
    agent: &str,
    id: Option<String>,
    path: &Option<String>,
) -> Option<AgentSession> {
    // It becomes an argument of the command that resumes the agent.
    let is_usable = |value: &String| {
        !value.is_empty()
            && value.len() <= MAX_CONVERSATION_BYTES
            && !value.starts_with('-')
            && !value.contains(char::is_control)
    };
    let path = path
        .clone()
        .filter(|path| is_usable(path) && RESUMED_BY_PATH.contains(&agent))
        .map(|path| (SessionKind::Path, path));
    let (kind, value) = path.or(id.filter(is_usable).map(|id| (SessionKind::Id, id)))?;
    (integration_of(source) == Some(agent)).then(|| AgentSession {
        source: source.to_owned(),
        agent: agent.to_owned(),
        kind,
        value,
    })
}

/// `path` is that of the conversation's transcript.
fn keep(
    server: &mut Server,
    pane: TerminalId,
    conversation: Option<AgentSession>,
    path: Option<String>,
) {
    let pid = super::process_id(server, pane);
    let manifest = server.agents.of(pane).and_then(|agent| server.agents.catalog.get(&agent.kind));
    let watch = server.agents.panes.entry(pane).or_default();
    watch.is_inferred &= conversation.is_none();
    let is_new = watch.conversation != conversation;
    let transcript = path.filter(|path| path.len() <= MAX_CONVERSATION_BYTES).map(PathBuf::from);
    if conversation.is_some() && (is_new || transcript.is_some() && transcript != watch.transcript)
    {
        (watch.conversation, watch.transcript) = (conversation, transcript);
        if let Some(launched) = watch.launched.as_mut().filter(|it| it.later_directory.is_none()) {
            launched.later_directory =
                pid.and_then(process::cwd).filter(|it| it.to_str().is_some());
            // By now a launcher that hid them has started the agent itself.
            if let Some((manifest, pid)) =
                manifest.zip(pid).filter(|_| launched.has_hidden_variables)
            {
                launched.read_variables(&manifest, pid);
            }
        }
        moments::pane_state_changed(server, pane);
    }
}

/// `caller` is the process that sent the report, if that is known.
fn is_nested(server: &mut Server, pane: TerminalId, caller: Option<u32>) -> bool {
    caller.is_some_and(|pid| !presence::is_own_process(server, pane, pid))
}

pub fn report_state(
    server: &mut Server,
    Caller { pid: caller, .. }: Caller,
    PaneReportAgent { reporter: report, state, message, conversation: mut told }: PaneReportAgent,
) -> Outcome<OkReply> {
    let resume_argv = std::mem::take(&mut told.resume_argv);
    let pane = server.find_pane(&report.pane_id)?;
    check_resume_command(&resume_argv)?;
    let Some(label) = label_for(server, pane, &report.agent)? else { return Ok(OkReply {}) };
    let lacks_seq = report.seq.is_none()
        && server
            .agents
            .panes
            .get(&pane)
            .is_some_and(|watch| watch.sequences.contains_key(&report.source));
    if lacks_seq
        || is_nested(server, pane, caller)
        || !is_in_order(server, pane, &report.source, report.seq)
    {
        return Ok(OkReply {});
    }
    if integration_of(&report.source) == Some(&label) {
        let reported =
            conversation(&report.source, &label, told.agent_session_id, &told.agent_session_path);
        let kept = super::conversation(server, pane);
        let is_other = kept.zip(reported.as_ref()).is_some_and(|(kept, reported)| {
            kept.kind == reported.kind && kept.value != reported.value
        });
        let has_authority = FULL_LIFECYCLE.contains(&label.as_str());
        // A sub-agent has a conversation of its own, and its end is not the turn's.
        if has_authority && is_other {
            return Ok(OkReply {});
        }
        keep(server, pane, reported, told.agent_session_path);
        if !has_authority || server.agents.of(pane).is_none_or(|agent| agent.process.is_none()) {
            return Ok(OkReply {});
        }
    }
    if server.agents.of(pane).is_none() {
        server.agents.admit(pane, &label);
        presence::announce(server, pane, &label, None);
    }
    if let Some(agent) = server.agents.of_mut(pane) {
        let state = match state {
            ReportedState::Idle => State::Idle,
            ReportedState::Working => State::Working,
            ReportedState::Blocked => State::Blocked,
            ReportedState::Unknown => State::Unknown,
        };
        agent.tracker.set_hook_state(state, message);
        if agent.process.is_none() && !agent.launching {
            agent.kind.clone_from(&label);
        }
        agent.reporter = Some(Authority { source: report.source.clone(), label });
    }
    keep_resume_command(server, pane, &report.source, resume_argv)?;
    moments::pane_state_changed(server, pane);
    status::refresh(server, pane);
    // A title may depend on who reports, which is not among the pane's facts.
    moments::reporter_changed(server, pane);
    Ok(OkReply {})
}

pub fn report_session(
    server: &mut Server,
    Caller { pid: caller, .. }: Caller,
    PaneReportAgentSession { reporter: report, conversation: told, .. }: PaneReportAgentSession,
) -> Outcome<OkReply> {
    let Conversation { agent_session_id, agent_session_path, resume_argv } = told;
    let pane = server.find_pane(&report.pane_id)?;
    check_resume_command(&resume_argv)?;
    if let Some(label) = label_for(server, pane, &report.agent)?
        && !is_nested(server, pane, caller)
        && is_in_order(server, pane, &report.source, report.seq)
    {
        let reported = conversation(&report.source, &label, agent_session_id, &agent_session_path);
        keep(server, pane, reported, agent_session_path);
        keep_resume_command(server, pane, &report.source, resume_argv)?;
    }
    Ok(OkReply {})
}

fn check_resume_command(argv: &[String]) -> Outcome<()> {
    let fault = match argv.first() {
        Some(program) if program.is_empty() || program.contains(['/', '\\']) => {
            "must start with a command's name, not a path"
        }
        _ if argv.iter().any(|word| word.contains(|c: char| c == '\'' || c.is_control())) => {
            "may hold no apostrophe or control character"
        }
        _ if argv.len() > MAX_RESUME_WORDS || argv.concat().len() > MAX_RESUME_BYTES => {
            "may have 64 words and 8 KiB"
        }
        _ => return Ok(()),
    };
    Err(api_error!("invalid_resume_argv", "resume_argv {fault}"))
}

fn keep_resume_command(
    server: &mut Server,
    pane: TerminalId,
    source: &str,
    argv: Vec<String>,
) -> Outcome<()> {
    if argv.is_empty() {
        return Ok(());
    }
    let holds = |agent: &&mut Agent| {
        agent.reporter.as_ref().is_some_and(|it| it.source == source)
            || integration_of(source) == Some(&agent.kind)
    };
    let refusal =
        || api_error!("resume_not_accepted", "{source} does not report this pane's agent");
    server.agents.of_mut(pane).filter(holds).ok_or_else(refusal)?.resume_argv = argv;
    moments::pane_state_changed(server, pane);
    Ok(())
}

pub fn release(server: &mut Server, request: Reporter) -> Outcome<OkReply> {
    let pane = server.find_pane(&request.pane_id)?;
    let label = label_for(server, pane, &request.agent)?;
    if server
        .agents
        .of(pane)
        .and_then(|agent| agent.reporter.as_ref())
        .is_some_and(|reporter| Some(&reporter.label) == label.as_ref())
    {
        withdraw(server, pane, Some(&request.source), request.seq);
    }
    Ok(OkReply {})
}

pub fn clear_authority(server: &mut Server, request: PaneClearAgentAuthority) -> Outcome<OkReply> {
    let pane = server.find_pane(&request.pane_id)?;
    withdraw(server, pane, request.source.as_deref(), request.seq);
    Ok(OkReply {})
}

/// Returns the pane to its screen's rules. An agent that was only reported is then gone.
fn withdraw(server: &mut Server, pane: TerminalId, source: Option<&str>, seq: Option<u64>) {
    let Some(current) = super::reporter(server, pane).map(str::to_owned) else { return };
    if source.is_some_and(|source| source != current) || !is_in_order(server, pane, &current, seq) {
        return;
    }
    match server.agents.of_mut(pane).filter(|agent| agent.process.is_some() || agent.launching) {
        Some(agent) => {
            agent.reporter = None;
            agent.tracker.clear_hook_state();
            moments::pane_state_changed(server, pane);
            status::refresh(server, pane);
            moments::reporter_changed(server, pane);
        }
        None => presence::remove(server, pane),
    }
}

pub fn note_hook(server: &mut Server, pane: TerminalId, note: HookNote) {
    let Ok(Some(label)) = label_for(server, pane, &note.agent) else { return };
    let reported =
        conversation(&format!("muster:{label}"), &label, note.session_id, &note.session_path);
    keep(server, pane, reported, note.session_path);
    let Some(agent) = server.agents.of_mut(pane) else { return };
    if let Some(prompt) = note.prompt {
        agent.tracker.set_prompt(&prompt);
        agent.hook_reply = None;
    }
    if let Some(text) = note.last_reply {
        // The hook may come after the screen has shown the turn's end.
        if agent
            .tracker
            .attention()
            .is_some_and(|ending| ending.reason == Reason::Finished && ending.text.is_empty())
        {
            agent.tracker.set_ending(Some(
                muster_detect::Reply { text: text.clone(), ..Default::default() }.ending(),
            ));
        }
        agent.hook_reply = Some(text.trim_end().to_owned());
        status::publish(server, pane);
    }
}

/// Notes the conversation that the agent's own files have shown, so that it can be resumed.
pub fn infer_conversation(
    server: &mut Server,
    pane: TerminalId,
    id: Option<String>,
    path: Option<String>,
) {
    let Some(kind) =
        super::kind(server, pane).filter(|_| !super::is_told_by_hook(server, pane)).cloned()
    else {
        return;
    };
    keep(server, pane, conversation(&format!("muster:{kind}"), &kind, id, &path), path);
    server.agents.panes.entry(pane).or_default().is_inferred = true;
}
