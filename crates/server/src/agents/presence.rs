//! Which agent runs in a pane: noticing its arrival and its end.

use std::time::Duration;

use muster_os::process::{self, Process};
use muster_os::pty;
use muster_protocol::api::Event;
use muster_session::{Status, TerminalId};
use serde::{Deserialize, Serialize};

use super::launched::Launched;
use super::{Task, actors, ending, nested, saved, sleep, status};
use crate::{Server, moments, readiness};

/// Pauses between looks after a pane opens or Enter is pressed, for an agent that starts silently,
/// or soon writes a title over its arguments.
const AFTER_COMMAND_MS: &[u64] = &[10, 40, 100, 150, 200, 400, 1300];
/// A pane with no agent is looked at this long after it prints, which bounds what a flood costs.
const AFTER_OUTPUT_MS: &[u64] = &[400];
/// Time for the shell to say how a process ended.
const EPITAPH_DELAY: Duration = Duration::from_millis(80);

/// When to look at a pane's foreground processes next.
#[derive(Default)]
pub(super) struct ProcessWatch {
    planned: Option<Task>,
    /// The pane printed after the plan was made.
    stale: bool,
    /// The foreground process group at the last look.
    group: Option<u32>,
    pub is_asking_tmux: bool,
}

pub(super) struct Running {
    pub identity: Identity,
    _exit: Task,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Identity {
    pub pid: u32,
    group: u32,
    /// It is not the agent itself, but something like `ssh` through which the agent reports.
    pub is_carrier: bool,
}

pub fn pane_opened(server: &mut Server, pane: TerminalId) {
    actors::note_commander(server, pane);
    expect_command(server, pane);
}

pub(super) fn expect_command(server: &mut Server, pane: TerminalId) {
    plan(server, pane, AFTER_COMMAND_MS);
}

/// Called for each output of a pane in which no agent's process has the terminal.
pub(super) fn saw_output(server: &mut Server, pane: TerminalId) {
    match server.agents.panes.get_mut(&pane) {
        Some(watch) if watch.processes.planned.is_some() => watch.processes.stale = true,
        _ => plan(server, pane, AFTER_OUTPUT_MS),
    }
}

fn plan(server: &mut Server, pane: TerminalId, pauses: &'static [u64]) {
    let Some((&pause, rest)) = pauses.split_first() else { return };
    let timer = server.after(Duration::from_millis(pause), move |server| {
        let Some(watch) = server.agents.panes.get_mut(&pane) else { return };
        watch.processes.planned = None;
        let printed = std::mem::take(&mut watch.processes.stale);
        look(server, pane);
        if !has_terminal(server, pane) {
            plan(server, pane, if rest.is_empty() && printed { AFTER_OUTPUT_MS } else { rest });
        }
    });
    server.agents.panes.entry(pane).or_default().processes.planned = Some(Task(timer));
}

pub(super) fn foreground_group(server: &Server, pane: TerminalId) -> Option<u32> {
    pty::foreground_group(server.panes.get(&pane)?.pty.get_ref())
}

/// Whether the pane's agent had the terminal at the last look. A suspended one has not.
pub(super) fn has_terminal(server: &Server, pane: TerminalId) -> bool {
    let running = server.agents.of(pane).and_then(|agent| agent.process.as_ref());
    running.is_some_and(|running| {
        Some(running.identity.group) == server.agents.panes[&pane].processes.group
    })
}

/// Like [`has_terminal`], as of this moment: for whoever is about to type.
pub(super) fn has_terminal_now(server: &Server, pane: TerminalId) -> bool {
    let running = server.agents.of(pane).and_then(|agent| agent.process.as_ref());
    running.is_some_and(|running| {
        Some(running.identity.group) == foreground_group(server, pane)
            && process::is_alive(running.identity.pid)
    })
}

/// Whether the pane's foreground program has dealt with all that was typed.
pub(super) fn is_asleep(server: &Server, pane: TerminalId) -> bool {
    foreground_group(server, pane).is_some_and(process::group_is_asleep)
}

pub(super) fn describe<'a>(
    process: &'a Process,
    executable: Option<&'a str>,
) -> muster_detect::Process<'a> {
    muster_detect::Process { name: &process.name, argv: &process.argv, executable }
}

fn recognise<'a>(server: &'a Server, process: &Process) -> Option<&'a str> {
    let catalog = &server.agents.catalog;
    let executable = process::executable(process.pid);
    let described = describe(process, executable.as_deref().and_then(|path| path.to_str()));
    let hinted =
        || catalog.resolve(&process::variable(process.pid, &["MUSTER_AGENT", "HERDR_AGENT"])?);
    catalog
        .recognise(&described)
        .or_else(|| if described.is_bare_shell() { None } else { hinted() })
}

impl Server {
    /// The agent that a process is, in a pane or not.
    pub fn agent_kind(&self, process: &Process) -> Option<&str> {
        recognise(self, process)
    }
}

/// Whether a process is one of the coding agents, by its own name.
pub fn is_coding_agent(server: &Server, pid: u32) -> bool {
    let catalog = &server.agents.catalog;
    let kind = Process::inspect(pid).and_then(|it| catalog.recognise(&describe(&it, None)));
    kind.and_then(|kind| catalog.get(kind)).is_some_and(|manifest| manifest.is_bundled_agent())
}

/// Whether a shell has the pane's terminal to itself.
pub(super) fn has_only_shell(server: &Server, pane: TerminalId) -> bool {
    let members = foreground_group(server, pane).map(process::group_members).unwrap_or_default();
    matches!(members.as_slice(), [only] if describe(only, None).is_bare_shell())
}

/// Looks at the pane's foreground processes, and takes on the agent among them.
pub(super) fn look(server: &mut Server, pane: TerminalId) {
    let Some(group) = foreground_group(server, pane) else { return };
    let had_terminal = has_terminal(server, pane);
    server.agents.panes.entry(pane).or_default().processes.group = Some(group);
    if has_terminal(server, pane) {
        if !had_terminal {
            status::refresh(server, pane);
        }
        return;
    }
    let members = process::group_members(group);
    if !attach_among(server, pane, group, &members)
        && !attach_among(server, pane, group, &nested::behind_wrappers(&members))
    {
        nested::ask_tmux(server, pane, group, &members);
        if had_terminal {
            status::refresh(server, pane);
        }
    }
}

/// `group` is the one that has the pane's terminal.
pub(super) fn attach_among(
    server: &mut Server,
    pane: TerminalId,
    group: u32,
    processes: &[Process],
) -> bool {
    // One that is in the middle of an `exec` has no arguments yet.
    let mut started = processes.iter().filter(|process| !process.argv.is_empty());
    let found =
        started.find_map(|process| Some((process.pid, recognise(server, process)?.to_owned())));
    found
        .map(|(pid, kind)| attach(server, pane, &kind, Identity { pid, group, is_carrier: false }))
        .is_some()
}

/// Takes on an agent that is known only from its own report, as one behind `ssh` is.
pub(super) fn attach_carrier(server: &mut Server, pane: TerminalId, app: &str) {
    let Some(group) = foreground_group(server, pane) else { return };
    let kind = server.agents.catalog.resolve(app).unwrap_or(app).to_owned();
    attach(server, pane, &kind, Identity { pid: group, group, is_carrier: true });
}

/// Goes on with an agent that the last server knew, and that everyone has heard of.
pub(super) fn take_over(server: &mut Server, pane: TerminalId, kind: &str, identity: Identity) {
    server.agents.panes.entry(pane).or_default().processes.group = foreground_group(server, pane);
    server.agents.admit(pane, kind);
    attach(server, pane, kind, identity);
}

fn attach(server: &mut Server, pane: TerminalId, kind: &str, identity: Identity) {
    let pid = identity.pid;
    if !sleep::admits(server, pane, identity.group) {
        return;
    }
    let is_other = |agent: &super::Agent| agent.process.is_some() || agent.kind != kind;
    if server.agents.of(pane).is_some_and(is_other) {
        remove(server, pane);
    }
    if server.agents.of(pane).is_none() {
        server.agents.admit(pane, kind);
        announce(server, pane, kind, None);
    }
    let Some(run) = server.agents.of(pane).map(|agent| agent.run) else { return };
    let is_panes_own = server.panes.get(&pane).is_some_and(|pane| pane.pid == pid);
    let exit = Task(server.spawn(move |handle| async move {
        // The keeper tells of that one's end, with its code.
        if is_panes_own {
            return;
        }
        if let Err(error) = readiness::process_ended(pid).await
            && process::is_alive(pid)
        {
            return log::warn!("cannot watch process {pid} for its end: {error}");
        }
        tokio::time::sleep(EPITAPH_DELAY).await;
        handle.with(|server| ending::process_ended(server, run, None));
    }));
    let manifest = server.agents.catalog.get(kind);
    let root = server.panes.get(&pane).map_or(pid, |pane| pane.pid);
    let own_manifest = manifest.as_ref().filter(|_| !identity.is_carrier);
    let mut launched =
        own_manifest.and_then(|it| Launched::read(&server.agents.catalog, it, pid, root));
    if let Ok(agent) = server.agents.running(run) {
        if let Some(launched) = launched.as_mut().filter(|it| it.arguments.is_none()) {
            launched.arguments = agent.given_arguments.take();
        }
        agent.process = Some(Running { identity, _exit: exit });
        agent.tracker.set_manifest(manifest);
    }
    let watch = server.agents.panes.entry(pane).or_default();
    watch.launched = launched;
    watch.conversation.take_if(|conversation| conversation.agent != kind);
    saved::hand_over(server, run);
    moments::pane_state_changed(server, pane);
    status::refresh(server, pane);
}

/// A launcher may run the agent's program once to set it up, as with `cline auth`. If that is
/// what has ended, this goes on looking for the agent, and says so.
pub(super) fn outlast_set_up(server: &mut Server, run: super::Stay) -> bool {
    let foreground = foreground_group(server, run.pane);
    let Ok(agent) = server.agents.running(run) else { return false };
    let is_starting = agent.launching && !agent.ready && !agent.tracker.may_be_blocked();
    let has_launcher = |it: &mut Running| {
        let Identity { pid, group, .. } = it.identity;
        is_starting && pid != group && foreground == Some(group) && process::is_alive(group)
    };
    let goes_on = agent.process.take_if(has_launcher).is_some();
    if goes_on {
        expect_command(server, run.pane);
    }
    goes_on
}

/// Forgets the pane's agent.
pub(super) fn remove(server: &mut Server, pane: TerminalId) {
    take_out(server, pane);
    server.update_facts(pane, |facts| (facts.agent, facts.attention) = (None, None));
}

pub(super) fn take_out(server: &mut Server, pane: TerminalId) {
    let (Some(watch), Some(state)) = (server.agents.panes.get_mut(&pane), server.panes.get(&pane))
    else {
        return;
    };
    let Some(agent) = watch.agent.take() else { return };
    if agent.process.is_some() {
        watch.leftovers = status::Leftovers::of(&state.terminal);
        (watch.conversation, watch.transcript, watch.launched) = (None, None, None);
        watch.sequences.clear();
    }
    let status = state.facts.status();
    announce(server, pane, &agent.kind, Some(status));
}

/// `final_status` is given for an agent that has left.
pub(super) fn announce(
    server: &mut Server,
    pane: TerminalId,
    kind: &str,
    final_status: Option<Status>,
) {
    let Some(placed) = server.session().pane(pane) else { return };
    let (pane_id, workspace_id) = (placed.id.to_string(), placed.tab.workspace.to_string());
    let (agent, released) = (Some(kind.to_owned()), final_status.is_some());
    server.emit(Event::PaneAgentDetected { pane_id, workspace_id, agent, released, final_status });
}

/// Whether a hook's process was started by the pane's agent, and not by an agent which that one
/// runs as a tool and which has inherited the pane's variables.
pub fn is_own_process(server: &mut Server, pane: TerminalId, pid: u32) -> bool {
    look(server, pane);
    let Some(owner) = server.agents.of(pane).and_then(|agent| agent.process.as_ref()) else {
        return true;
    };
    let between: Vec<_> = process::ancestors(pid)
        .take_while(|&ancestor| ancestor != owner.identity.pid)
        .filter_map(Process::inspect)
        .collect();
    let is_agent =
        |process: &&Process| server.agents.catalog.recognise(&describe(process, None)).is_some();
    // An agent's launcher and its own child processes follow one another with no shell between.
    let mut outwards_in = between
        .iter()
        .rev()
        .skip_while(|process| process.group == owner.identity.group && is_agent(process));
    !outwards_in.any(|process| is_agent(&process))
}
