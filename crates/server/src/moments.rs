//! The moments at which features act: the one place where the core calls out to them.

use std::path::Path;

use muster_ledger::Project;
use muster_protocol::api::{Event, PaneInfo};
use muster_protocol::wire::PaneFacts;
use muster_session::{TabId, TerminalId};
use muster_term::Input;

// Where one feature has the whole answer, the moment is another name for its function.
pub use crate::agents::{list as agent_list, sleep::holds_input};
pub use crate::landing::forecasts::describe_work;
pub use crate::metadata::facts_changed as reporter_changed;
pub use crate::metadata::view::plugins_changed;
pub use crate::plugins::handle_link as link_clicked;
pub use crate::vitals::memory_is_short;
pub use crate::work::notice::{leave as notice_missed, take as notice_for_prompt};
pub use crate::work::{
    catch_up as until_facts_are_current, is_current as facts_are_current,
    look_again as verdict_awaited, person_typed,
};
use crate::{
    Handle, Server, agents, assignments, landing, metadata, notify, overlays, plugins, survival,
    timeline, usage, vitals, work, worktrees,
};

/// The settings are loaded, and the last server's panes are about to come back.
pub fn starting(server: &mut Server) {
    agents::follow_manifests(server);
    timeline::started(server);
}

/// The panes are back, and no connection has been served.
pub fn started(server: &mut Server) {
    crate::settings::follow(server);
    server.follow_ssh_agent();
    plugins::start(server);
    metadata::started(server);
    landing::started(server);
    assignments::started(server);
    notify::look_soon(server);
    if server.panes.values().any(|it| it.facts.agent.is_some()) {
        vitals::begin_rounds(server);
        Vec::from_iter(server.session().panes())
            .into_iter()
            .for_each(|it| agents::sleep::plan_sleep(server, it));
    }
}

/// The server is about to end for good; its panes still run.
pub fn stopping(server: &mut Server) {
    survival::stopping(server);
    landing::flush(server);
    assignments::flush(server);
    usage::flush(server);
}

/// After every visit to the server, and so on the hot path.
pub fn settled(server: &mut Server) {
    survival::settle(server);
}

/// A moment after a line was entered, when the pane may be running something else.
pub fn line_entered(server: &mut Server, pane: TerminalId) {
    survival::note_command(server, pane);
    work::locate(server, pane);
}

pub fn session_changed(server: &mut Server) {
    server.survival.layout_changed();
    metadata::session_changed(server);
    overlays::session_changed(server);
    work::inform_queue(server);
    assignments::session_changed(server);
}

pub fn tab_resized(server: &mut Server) {
    server.survival.layout_changed();
}

/// Something that the next server has to know of the pane has changed.
pub fn pane_state_changed(server: &mut Server, pane: TerminalId) {
    server.survival.pane_changed(pane);
}

pub fn shared_memo_changed(server: &mut Server) {
    server.survival.changed();
}

pub fn pane_opened(server: &mut Server, pane: TerminalId) {
    survival::pane_opened(server, pane);
    agents::pane_opened(server, pane);
    metadata::pane_opened(server, pane);
    work::pane_opened(server, pane);
}

/// After each read, outside a synchronized update. This is the hot path.
pub fn pane_output(server: &mut Server, pane: TerminalId) {
    agents::pane_output(server, pane);
    survival::pane_output(server, pane);
}

/// The payload of an OSC 7501 report.
pub fn pane_reported(server: &mut Server, pane: TerminalId, report: &str) {
    agents::pane_reported(server, pane, report);
}

/// Before input from a client or from `pane.send_*` is written.
pub fn pane_input(server: &mut Server, pane: TerminalId, input: &Input) {
    agents::pane_input(server, pane, input);
    survival::pane_input(server, pane, input);
    work::pane_input(server, pane, input);
    server.expect_new_directory(pane, input);
}

/// The pane's own process has ended. It closes next, unless this says that it stays.
pub fn pane_exited(server: &mut Server, pane: TerminalId, code: Option<i32>) -> bool {
    let crashed_before = agents::has_crashed(server, pane);
    agents::pane_exited(server, pane, code);
    survival::pane_exited(server, pane, code);
    // Someone has to see a crash, and a sleeper is woken where it was.
    !crashed_before && agents::has_crashed(server, pane) || agents::sleep::is_asleep(server, pane)
}

/// The terminal is gone from `Server::panes`.
pub fn pane_closed(server: &mut Server, pane: TerminalId) {
    agents::pane_closed(server, pane);
    survival::pane_closed(server, pane);
    metadata::pane_closed(server, pane);
    overlays::pane_closed(server, pane);
    work::pane_closed(server, pane);
    usage::pane_closed(server, pane);
    vitals::pane_closed(server, pane);
}

pub fn facts_changed(server: &mut Server, pane: TerminalId, before: &PaneFacts) {
    server.survival.pane_changed(pane);
    // Before any feature changes the facts again, or one change would be seen twice.
    timeline::facts_changed(server, pane, before);
    usage::facts_changed(server, pane, before);
    agents::sleep::facts_changed(server, pane, before);
    vitals::facts_changed(server, pane, before);
    notify::look_soon(server);
    metadata::facts_changed(server, pane);
    work::facts_changed(server, pane, before);
    landing::facts_changed(server, pane, before);
    assignments::facts_changed(server, pane, before);
}

/// muster is about to type a prompt, so all edits up to now are somebody else's.
pub async fn before_prompt(handle: &Handle, pane: TerminalId) {
    handle.with(|server| work::expect_turn(server, pane));
    work::catch_up(handle, pane).await;
}

/// A prompt reached the pane's agent, from `agent.prompt` or from its input box.
pub fn prompt_submitted(server: &mut Server, pane: TerminalId, text: &str) {
    work::prompt_submitted(server, pane, text);
}

/// A turn may be too short to show in the pane's facts, but it never misses these two.
pub fn turn_began(server: &mut Server, pane: TerminalId) {
    work::turn_began(server, pane);
    timeline::turn_began(server, pane);
    usage::turn_began(server, pane);
}

pub fn turn_ended(server: &mut Server, pane: TerminalId) {
    work::turn_ended(server, pane);
    timeline::turn_ended(server, pane);
    usage::turn_ended(server, pane);
}

/// The main line of the repository with this git folder has a branch's work now.
pub fn branch_landed(server: &mut Server, repository: &Path, branch: &str) {
    assignments::branch_landed(server, repository, branch);
}

pub fn landing_undone(server: &mut Server, repository: &Path, branch: &str) {
    assignments::landing_undone(server, repository, branch);
}

pub fn branch_removed(server: &mut Server, repository: &Path, branch: &str) {
    assignments::branch_removed(server, repository, branch);
}

/// Between turns, a worktree's files are others than before; or its last pane has left.
pub fn worktree_changed(server: &mut Server, project: &Project) {
    if let Some(repository) = project.common_dir().filter(|_| project.is_linked()) {
        landing::forecasts::renew(server, repository, &project.root);
    }
}

/// The files of the pane's worktree are others than at the last look, in a turn or not.
pub fn files_edited(server: &mut Server, pane: TerminalId) {
    vitals::restart_clock(server, pane);
}

/// Whether all that follows from the pane's last turn is known.
pub fn has_settled(server: &mut Server, pane: TerminalId) -> bool {
    work::checks_are_over(server, pane) && landing::forecasts::is_current(server, pane)
}

/// muster has pressed Enter for a prompt that it typed.
pub fn prompt_entered(server: &mut Server, pane: TerminalId) {
    assignments::prompt_entered(server, pane);
}

/// Someone focused this tab, or came back to the window that shows it.
pub fn tab_seen(server: &mut Server, tab: TabId) {
    agents::tab_seen(server, tab);
}

pub fn event(server: &mut Server, event: &Event) {
    server.survival.changed();
    plugins::event(server, event);
}

/// Adds to a pane's record what its facts don't hold.
pub fn describe_pane(server: &Server, pane: TerminalId, info: &mut PaneInfo) {
    info.agent_session = agents::conversation(server, pane).cloned();
}

/// Variables for a process that is about to start, which its caller's own may override.
pub fn pane_environment(server: &Server, pane: TerminalId) -> Vec<(String, String)> {
    worktrees::environment(server, pane).into_iter().chain(server.ssh_agent_variable()).collect()
}

/// Why no new task may start with this kind of agent now.
pub fn obstacle_to_starting(server: &Server, kind: &str) -> Option<String> {
    let memory = memory_is_short(server).then(|| "it waits while memory is short".to_owned());
    agents::pause::obstacle(server, kind).or(memory)
}

/// Memory has become short, or is no longer.
pub fn memory_changed(server: &mut Server) {
    work::inform_queue(server);
    server.events.watchers.wake();
}

/// The last chance to learn from the agent's process which conversation it has.
pub async fn before_sleep(handle: &Handle, pane: TerminalId) {
    usage::read(handle, pane).await;
}

pub fn agent_resumed(server: &mut Server, pane: TerminalId) {
    vitals::renew_budget(server, pane);
}

/// An interface has attached or detached.
pub fn presence_changed(server: &mut Server) {
    let is_present = server.clients.latest().is_some();
    server.timeline.note_presence(is_present);
    notify::look_soon(server);
}
