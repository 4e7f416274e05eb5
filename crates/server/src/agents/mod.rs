//! The agents in the panes: recognising them, following their state, and driving them safely.
//!
//! Nothing here polls. Output and input lead to a look at the screen or at the foreground
//! processes, and the kernel says when an agent's process ends.

mod actors;
mod answer;
mod delivery;
mod ending;
mod keyboard;
mod launched;
mod manifests;
mod methods;
mod nested;
pub mod pause;
mod presence;
mod prompt;
mod relaunch;
mod reports;
mod saved;
pub mod shell;
pub mod sleep;
mod start;
mod status;
mod wait;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use muster_detect::{Catalog, Manifest, Tracker, Typing};
use muster_os::now_unix_ms;
use muster_protocol::api::{AgentSession, ApiError};
use muster_session::{Status, TerminalId};
use rustc_hash::FxHashMap;
use tokio::sync::Mutex;
use tokio::task::AbortHandle;

pub use self::actors::{Actor, acting, is_run_by_daemon, may_answer, may_type, note_conversation};
pub use self::ending::{has_crashed, pane_exited};
pub use self::manifests::follow_manifests;
pub use self::methods::{is_name_taken, list, name_if_unnamed};
pub use self::presence::{is_coding_agent, is_own_process, pane_opened};
pub use self::prompt::{queue_prompt, queue_prompt_or};
pub use self::relaunch::{Relaunch, RelaunchKind, relaunch};
pub use self::reports::{HookNote, infer_conversation, note_hook};
pub use self::saved::{Saved, give_up_resuming, restore, save, start_anew};
pub use self::start::{check_kind, start};
pub use self::status::{pane_input, pane_output, pane_reported, tab_seen};
use crate::Server;

#[derive(Default)]
pub struct Agents {
    catalog: Catalog,
    panes: FxHashMap<TerminalId, Watch>,
    /// Counts every agent's changes of status.
    changes: u64,
    runs: u64,
    /// Who is behind the present visit to the server.
    actor: Actor,
    /// By process: when it started, and the conversation for which it calls.
    callers: HashMap<u32, (Option<u64>, String)>,
    /// Held while a paused agent is being resumed.
    resuming: Rc<Mutex<()>>,
}

/// What is kept for each pane, whether or not it has an agent now.
#[derive(Default)]
struct Watch {
    agent: Option<Agent>,
    processes: presence::ProcessWatch,
    /// The title and progress that the last agent left behind, which say nothing of the next.
    leftovers: status::Leftovers,
    conversation: Option<AgentSession>,
    /// The file in which a hook has said that the conversation is kept.
    transcript: Option<PathBuf>,
    /// No hook has named the conversation, so a later turn may show that it has changed.
    is_inferred: bool,
    launched: Option<launched::Launched>,
    /// Who gave the pane's shell its latest command, or else opened the pane.
    commander: Actor,
    had_command: bool,
    /// The last `seq` of each source of reports.
    sequences: BTreeMap<String, u64>,
    /// What the next agent of the saved kind inherits.
    awaited: Option<Saved>,
    sleep: Option<sleep::Sleep>,
}

/// One stay of one agent in a pane.
#[derive(Default)]
struct Agent {
    run: Stay,
    /// Tells it from every other agent, also after a resume.
    key: String,
    starter: Actor,
    kind: String,
    name: Option<String>,
    tracker: Tracker,
    /// `None` for an agent that was only reported, or is still being launched.
    process: Option<presence::Running>,
    reporter: Option<reports::Authority>,
    /// `agent.start` typed its command, and it has not been ready since.
    launching: bool,
    /// It has stopped starting up, so a prompt won't be lost.
    ready: bool,
    unseen: bool,
    /// The tracker's counts of turns begun and ended, as far as they were announced.
    announced: (u64, u64),
    /// The last change of status before the latest turn began.
    before_turn: u64,
    /// For each status, the `state_change_seq` at which it was last entered.
    entered: HashMap<Status, u64>,
    scans: status::Scans,
    typing: Typing,
    sent: keyboard::Sent,
    /// A prompt that muster has entered, until the agent is seen to take it.
    entered_prompt: Option<String>,
    /// The command that resumes it, if it has reported one.
    resume_argv: Vec<String>,
    /// The arguments that `agent.start` gave it.
    given_arguments: Option<Vec<String>>,
    /// The log's entry on the last answer to one of its dialogs.
    last_answer: Option<String>,
    /// When someone last pressed a key that may be meant to end the agent.
    asked_to_quit: Option<Instant>,
    /// The last turn's reply, as a hook gave it.
    hook_reply: Option<String>,
    /// Held by whoever is typing a prompt or an answer.
    keyboard: Rc<Mutex<()>>,
    /// Held by the queued prompt whose turn it is.
    queue_head: Rc<Mutex<()>>,
    queued: VecDeque<Rc<str>>,
    /// The prompt that has left that queue, until Enter is pressed for it.
    dequeued: Option<Rc<str>>,
    pause: pause::Paused,
    /// The processes that it had started by the time that it was ready, such as its MCP servers.
    helpers: Option<Vec<u32>>,
}

/// Names one stay of an agent, so that a wait never follows the pane's next one by mistake.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Stay {
    pane: TerminalId,
    number: u64,
}

/// A task that ends when this is dropped.
struct Task(AbortHandle);

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Agents {
    fn of(&self, pane: TerminalId) -> Option<&Agent> {
        self.panes.get(&pane)?.agent.as_ref()
    }

    fn of_mut(&mut self, pane: TerminalId) -> Option<&mut Agent> {
        self.panes.get_mut(&pane)?.agent.as_mut()
    }

    fn running(&mut self, run: Stay) -> Result<&mut Agent, ApiError> {
        self.of_mut(run.pane).filter(|agent| agent.run == run).ok_or_else(not_running)
    }

    fn named(&self, name: &str) -> Option<Stay> {
        let mut all = self.panes.values().filter_map(|watch| watch.agent.as_ref());
        all.find(|agent| agent.name.as_deref() == Some(name)).map(|agent| agent.run)
    }

    /// Puts a new agent in a pane that has none.
    fn admit(&mut self, pane: TerminalId, kind: &str) -> &mut Agent {
        self.runs += 1;
        let watch = self.panes.entry(pane).or_default();
        let agent = Agent {
            run: Stay { pane, number: self.runs },
            key: format!("{}-{}", now_unix_ms(), self.runs),
            starter: watch.commander.clone(),
            kind: kind.to_owned(),
            ..Agent::default()
        };
        watch.agent.insert(agent)
    }
}

fn not_running() -> ApiError {
    api_error!("agent_not_running", "the agent has ended")
}

/// The pane of the agent with this name or pane id. A crashed agent is found too.
fn find(server: &mut Server, target: &str) -> Result<TerminalId, ApiError> {
    if let Some(run) = server.agents.named(target) {
        return Ok(run.pane);
    }
    let by_id = server.session().find_pane(target);
    // An agent that has printed nothing yet may have gone unnoticed.
    by_id.inspect(|&pane| presence::look(server, pane));
    let shown = |pane: &TerminalId| server.facts(*pane)?.agent.as_ref();
    let crashed = || {
        server
            .session()
            .panes()
            .find(|pane| shown(pane).is_some_and(|agent| agent.name.as_deref() == Some(target)))
    };
    by_id.filter(|pane| shown(pane).is_some()).or_else(crashed).ok_or_else(|| {
        api_error!(
            "agent_not_found",
            "no agent is named {target:?} or runs in a pane of that id; see `muster agent list`"
        )
    })
}

fn find_running(server: &mut Server, target: &str) -> Result<Stay, ApiError> {
    let pane = find(server, target)?;
    if sleep::is_asleep(server, pane) {
        refuse!("agent_asleep", "{target} is asleep; a prompt or `muster agent wake` wakes it");
    }
    server.agents.of(pane).map(|agent| agent.run).ok_or_else(not_running)
}

/// The conversation that the pane's agent could be resumed with.
pub fn conversation(server: &Server, pane: TerminalId) -> Option<&AgentSession> {
    server.agents.panes.get(&pane)?.conversation.as_ref()
}

/// The id of the pane's agent, such as `claude`.
pub fn kind(server: &Server, pane: TerminalId) -> Option<&String> {
    server.agents.of(pane).map(|agent| &agent.kind)
}

/// Whether the pane's agent is at work, waits for an answer, or is about to be given a prompt.
pub fn is_occupied(server: &Server, pane: TerminalId) -> bool {
    let status = server.status(pane);
    matches!(status, Some(Status::Working | Status::Blocked)) || has_prompt_coming(server, pane)
}

/// Whether a prompt or an answer is being typed for the pane's agent.
pub fn is_being_prompted(server: &Server, pane: TerminalId) -> bool {
    server.agents.of(pane).is_some_and(|it| it.keyboard.try_lock().is_err())
}

pub fn is_in_turn(server: &Server, pane: TerminalId) -> bool {
    server.agents.of(pane).is_some_and(|agent| agent.tracker.is_in_turn())
}

/// Whether a prompt is queued for the pane's agent, or is being typed.
pub fn has_prompt_coming(server: &Server, pane: TerminalId) -> bool {
    let is_held = |lock: &Mutex<()>| lock.try_lock().is_err();
    let agent = server.agents.of(pane);
    sleep::is_waking(server, pane)
        || agent.is_some_and(|it| {
            !it.queued.is_empty() || is_held(&it.queue_head) || is_held(&it.keyboard)
        })
}

/// The source whose reports set the pane's state.
pub fn reporter(server: &Server, pane: TerminalId) -> Option<&str> {
    Some(&server.agents.of(pane)?.reporter.as_ref()?.source)
}

pub fn pane_closed(server: &mut Server, pane: TerminalId) {
    server.agents.panes.remove(&pane);
    shell::withdraw(server, pane);
}

/// The process of the pane's agent, if it has one of its own.
pub fn process_id(server: &Server, pane: TerminalId) -> Option<u32> {
    Some(server.agents.of(pane)?.process.as_ref()?.identity.pid)
}

/// The processes that are the agent itself, and no command that it runs.
pub fn own_processes(server: &Server, pane: TerminalId) -> Vec<u32> {
    let helpers = server.agents.of(pane).and_then(|agent| agent.helpers.clone());
    process_id(server, pane).into_iter().chain(helpers.unwrap_or_default()).collect()
}

pub fn manifest(server: &Server, pane: TerminalId) -> Option<Arc<Manifest>> {
    server.agents.of(pane)?.tracker.manifest().cloned()
}

/// The prompt of the present turn, or else of the last.
pub fn last_prompt(server: &Server, pane: TerminalId) -> Option<&str> {
    server.agents.of(pane)?.tracker.prompt()
}

/// The file in which a hook has said that the conversation is kept.
pub fn transcript(server: &Server, pane: TerminalId) -> Option<&PathBuf> {
    server.agents.panes.get(&pane)?.transcript.as_ref().filter(|_| is_told_by_hook(server, pane))
}

/// Whether the conversation is the agent's own word, and was not worked out from its files.
pub fn is_told_by_hook(server: &Server, pane: TerminalId) -> bool {
    conversation(server, pane).is_some()
        && server.agents.panes.get(&pane).is_some_and(|it| !it.is_inferred)
}
