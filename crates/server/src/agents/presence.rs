//! Which agent runs in a pane: noticing its arrival, its end, and whether that end was a crash.

use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use muster_detect::{Reason, State};
use muster_os::process::{self, ExitWatch, Process};
use muster_os::pty;
use muster_protocol::api::Event;
use muster_protocol::wire::AlertKind;
use muster_session::{Attention, AttentionReason, Status, TerminalId};

use super::{Run, Task, saved, status};
use crate::server::now_unix_ms;
use crate::{Server, readiness};

/// Pauses between looks after a pane opens or Enter is pressed, for an agent that starts silently.
const AFTER_COMMAND_MS: &[u64] = &[10, 40, 150, 500, 1500];
/// A pane with no agent is looked at this long after it prints, which bounds what a flood costs.
const AFTER_OUTPUT_MS: &[u64] = &[400];
/// Time for the shell to say how a process ended.
const EPITAPH_DELAY: Duration = Duration::from_millis(80);
/// An end this soon after a key that asks for it is no crash.
const QUITTING: Duration = Duration::from_secs(3);
/// How shells report a fatal signal.
const EPITAPHS: [&str; 8] = ["Killed", "Terminated", "Segmentation fault", "Aborted", "Bus error", " killed  ", " terminated  ", "terminated by signal"];

/// When to look at a pane's foreground processes next.
#[derive(Default)]
pub(super) struct Looks {
    planned: Option<Task>,
    /// The pane printed after the plan was made.
    stale: bool,
    /// The foreground process group at the last look.
    group: Option<u32>,
}

pub(super) struct Running {
    pub pid: u32,
    group: u32,
    /// It is not the agent itself, but something like `ssh` through which the agent reports.
    pub is_carrier: bool,
    _exit: Task,
}

pub fn pane_opened(server: &mut Server, pane: TerminalId) {
    expect_command(server, pane);
}

pub(super) fn expect_command(server: &mut Server, pane: TerminalId) {
    plan(server, pane, AFTER_COMMAND_MS);
}

/// Called for each output of a pane in which no agent's process has the terminal.
pub(super) fn saw_output(server: &mut Server, pane: TerminalId) {
    match server.agents.panes.get_mut(&pane) {
        Some(watch) if watch.looks.planned.is_some() => watch.looks.stale = true,
        _ => plan(server, pane, AFTER_OUTPUT_MS),
    }
}

fn plan(server: &mut Server, pane: TerminalId, pauses: &'static [u64]) {
    let Some((&pause, rest)) = pauses.split_first() else { return };
    let timer = server.after(Duration::from_millis(pause), move |server| {
        let Some(watch) = server.agents.panes.get_mut(&pane) else { return };
        watch.looks.planned = None;
        let printed = std::mem::take(&mut watch.looks.stale);
        look(server, pane);
        if !has_terminal(server, pane) {
            plan(server, pane, if rest.is_empty() && printed { AFTER_OUTPUT_MS } else { rest });
        }
    });
    server.agents.panes.entry(pane).or_default().looks.planned = Some(Task(timer));
}

fn foreground_group(server: &Server, pane: TerminalId) -> Option<u32> {
    pty::foreground_group(server.panes.get(&pane)?.pty.get_ref())
}

/// Whether the pane's agent had the terminal at the last look. A suspended one has not.
pub(super) fn has_terminal(server: &Server, pane: TerminalId) -> bool {
    let running = server.agents.of(pane).and_then(|agent| agent.process.as_ref());
    running.is_some_and(|running| Some(running.group) == server.agents.panes[&pane].looks.group)
}

/// Like [`has_terminal`], as of this moment: for whoever is about to type.
pub(super) fn has_terminal_now(server: &Server, pane: TerminalId) -> bool {
    let running = server.agents.of(pane).and_then(|agent| agent.process.as_ref());
    running.is_some_and(|running| Some(running.group) == foreground_group(server, pane) && process::is_alive(running.pid))
}

fn describe<'a>(process: &'a Process, executable: Option<&'a str>) -> muster_detect::Process<'a> {
    muster_detect::Process { name: &process.name, argv: &process.argv, executable }
}

fn recognise<'a>(server: &'a Server, process: &Process) -> Option<&'a str> {
    let catalog = &server.agents.catalog;
    let executable = process::executable(process.pid);
    let described = describe(process, executable.as_deref().and_then(|path| path.to_str()));
    let hinted = || catalog.resolve(&process::variable(process.pid, &["MUSTER_AGENT", "HERDR_AGENT"])?);
    catalog.recognise(&described).or_else(|| if described.is_bare_shell() { None } else { hinted() })
}

/// Whether the pane's shell waits for a command.
pub(super) fn is_at_prompt(server: &Server, pane: TerminalId) -> bool {
    let members = foreground_group(server, pane).map(process::group_members).unwrap_or_default();
    matches!(members.as_slice(), [only] if describe(only, None).is_bare_shell())
}

/// Looks at the pane's foreground processes, and takes on the agent among them.
pub(super) fn look(server: &mut Server, pane: TerminalId) {
    let Some(group) = foreground_group(server, pane) else { return };
    let had_terminal = has_terminal(server, pane);
    server.agents.panes.entry(pane).or_default().looks.group = Some(group);
    if has_terminal(server, pane) {
        if !had_terminal {
            status::refresh(server, pane);
        }
        return;
    }
    let members = process::group_members(group);
    match members.iter().find_map(|process| Some((process.pid, recognise(server, process)?.to_owned()))) {
        Some((pid, kind)) => attach(server, pane, &kind, pid, group),
        None if had_terminal => status::refresh(server, pane),
        None => {}
    }
}

/// Takes on an agent that is known only from its own report, as one behind `ssh` is.
pub(super) fn attach_carrier(server: &mut Server, pane: TerminalId, app: &str) {
    let Some(group) = foreground_group(server, pane) else { return };
    let kind = server.agents.catalog.resolve(app).unwrap_or(app).to_owned();
    attach(server, pane, &kind, group, group);
    if let Some(running) = server.agents.of_mut(pane).and_then(|agent| agent.process.as_mut()) {
        running.is_carrier = true;
    }
}

fn attach(server: &mut Server, pane: TerminalId, kind: &str, pid: u32, group: u32) {
    let is_other = |agent: &super::Agent| agent.process.is_some() || agent.kind != kind;
    if server.agents.of(pane).is_some_and(is_other) {
        remove(server, pane);
    }
    if server.agents.of(pane).is_none() {
        server.agents.admit(pane, kind);
        announce(server, pane, kind, None);
    }
    let Some(run) = server.agents.of(pane).map(|agent| agent.run) else { return };
    let exit = Task(server.spawn(move |handle| async move {
        if let Err(error) = ended(pid).await && process::is_alive(pid) {
            return log::warn!("cannot watch process {pid} for its end: {error}");
        }
        tokio::time::sleep(EPITAPH_DELAY).await;
        handle.with(|server| process_ended(server, run, None));
    }));
    let manifest = server.agents.catalog.get(kind);
    if let Ok(agent) = server.agents.running(run) {
        agent.process = Some(Running { pid, group, is_carrier: false, _exit: exit });
        agent.tracker.set_manifest(manifest);
    }
    let watch = server.agents.panes.entry(pane).or_default();
    watch.conversation.take_if(|conversation| conversation.agent != kind);
    saved::hand_over(server, run);
    status::refresh(server, pane);
}

async fn ended(pid: u32) -> std::io::Result<()> {
    let watch = ExitWatch::new(pid)?.as_fd().try_clone_to_owned()?;
    readiness::for_reading(watch)?.readable().await.map(drop)
}

pub fn pane_exited(server: &mut Server, pane: TerminalId, code: Option<i32>) {
    if let Some(run) = server.agents.of(pane).map(|agent| agent.run) {
        process_ended(server, run, code);
    }
}

/// `code` is known only for the pane's own process.
fn process_ended(server: &mut Server, run: Run, code: Option<i32>) {
    let pane = run.pane;
    let Ok(agent) = server.agents.running(run) else { return };
    let asked = agent.asked_to_quit.is_some_and(|at| at.elapsed() < QUITTING);
    let is_own = agent.process.as_ref().is_some_and(|running| !running.is_carrier);
    // A test runner may well end while it is at work; an interactive agent never means to.
    let interactive = agent.tracker.manifest().is_some_and(|manifest| manifest.is_bundled_agent());
    let busy = matches!(agent.tracker.latest_state(), State::Working | State::Blocked);
    let cut_short = interactive && busy && agent.tracker.turns_begun() > agent.tracker.turns_ended();
    let starting = agent.tracker.attention().is_some_and(|attention| attention.reason == Reason::Startup);
    let epitaph = epitaph(server, pane);
    let crashed = is_own && !asked && code.map_or(cut_short && !starting || epitaph.is_some(), |code| code != 0 && interactive);
    let shown = server.panes.get(&pane).and_then(|pane| pane.facts.agent.clone());
    let conversation = super::conversation(server, pane).cloned();
    let Some(mut shown) = shown.filter(|_| crashed) else {
        remove(server, pane);
        return expect_command(server, pane);
    };
    let text = match (code, epitaph) {
        (Some(code), _) => format!("ended with code {code}"),
        (None, Some(epitaph)) => format!("ended: {}", epitaph.trim().to_lowercase()),
        (None, None) => "ended in the middle of a turn".to_owned(),
    };
    take_out(server, pane);
    server.agents.panes.entry(pane).or_default().conversation = conversation;
    server.agents.changes += 1;
    (shown.status, shown.question) = (Status::Unknown, None);
    (shown.since_unix_ms, shown.state_change_seq) = (now_unix_ms(), server.agents.changes);
    let attention = Attention { reason: AttentionReason::Crashed, text, since_unix_ms: shown.since_unix_ms };
    status::alert(server, pane, AlertKind::Failure, &shown, "crashed", &attention.text);
    server.update_facts(pane, |facts| (facts.agent, facts.attention) = (Some(shown), Some(attention)));
    expect_command(server, pane);
}

/// What the shell said, just above its new prompt, of a signal that ended its command.
fn epitaph(server: &Server, pane: TerminalId) -> Option<&'static str> {
    let terminal = &server.panes.get(&pane)?.terminal;
    let cursor = terminal.screen_top() + u64::from(terminal.cursor().row);
    let lines = terminal.lines(cursor - 3..cursor + 1);
    // In an agent's own words, a sentence would go on after it.
    let says = |line: &str, word: &str| line.split_once(word).is_some_and(|(_, rest)| word.contains(' ') || !rest.trim_start_matches(' ').starts_with(['.', ',']) && !(rest.starts_with(' ') && rest[1..].starts_with(char::is_alphanumeric)));
    EPITAPHS.into_iter().find(|word| lines.iter().any(|line| says(line.text(), word)))
}

/// Forgets the pane's agent.
pub(super) fn remove(server: &mut Server, pane: TerminalId) {
    take_out(server, pane);
    server.update_facts(pane, |facts| (facts.agent, facts.attention) = (None, None));
}

fn take_out(server: &mut Server, pane: TerminalId) {
    let (Some(watch), Some(state)) = (server.agents.panes.get_mut(&pane), server.panes.get(&pane)) else { return };
    let Some(agent) = watch.agent.take() else { return };
    if agent.process.is_some() {
        watch.leftovers = status::Leftovers::of(&state.terminal);
        watch.conversation = None;
        watch.sequences.clear();
    }
    let status = state.facts.status();
    announce(server, pane, &agent.kind, Some(status));
}

/// `final_status` is given for an agent that has left.
pub(super) fn announce(server: &mut Server, pane: TerminalId, kind: &str, final_status: Option<Status>) {
    let Some(placed) = server.session().pane(pane) else { return };
    let (pane_id, workspace_id) = (placed.id.to_string(), placed.tab.workspace.to_string());
    let (agent, released) = (Some(kind.to_owned()), final_status.is_some());
    server.emit(Event::PaneAgentDetected { pane_id, workspace_id, agent, released, final_status });
}

/// Whether a hook's process was started by the pane's agent, and not by an agent which that one
/// runs as a tool and which has inherited the pane's variables.
pub fn is_own_process(server: &mut Server, pane: TerminalId, pid: u32) -> bool {
    look(server, pane);
    let Some(owner) = server.agents.of(pane).and_then(|agent| agent.process.as_ref()) else { return true };
    let between: Vec<_> = process::ancestors(pid).take_while(|&ancestor| ancestor != owner.pid).filter_map(Process::inspect).collect();
    let is_agent = |process: &&Process| server.agents.catalog.recognise(&describe(process, None)).is_some();
    // An agent's launcher and its own child processes follow one another with no shell between.
    let mut outwards_in = between.iter().rev().skip_while(|process| process.group == owner.group && is_agent(process));
    !outwards_in.any(|process| is_agent(&process))
}

/// Notes a key after which the agent may end without having crashed.
pub(super) fn may_quit(server: &mut Server, pane: TerminalId) {
    if let Some(agent) = server.agents.of_mut(pane) {
        agent.asked_to_quit = Some(Instant::now());
    }
}
