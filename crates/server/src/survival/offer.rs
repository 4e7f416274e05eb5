//! A pane's command: noting what runs, and offering it again after a reboot.
//!
//! The offer is taken by Enter as the first key. Typing the command ahead instead would join it
//! to whatever a script sends next.

use std::collections::HashMap;
use std::time::Duration;

use muster_os::{process, pty};
use muster_session::TerminalId;
use muster_term::{Input, KeyCode, KeyKind};
use tokio::task::AbortHandle;

use super::snapshot::SHUTDOWN_GRACE_MS;
use crate::agents::shell;
use crate::{Handle, Server, agents, readiness};

/// A terminal that is not yet in raw mode takes 1,024 bytes in a line on macOS.
const MAX_COMMAND_BYTES: usize = 1000;

/// The tasks that wait for noted commands to end.
#[derive(Default)]
pub(super) struct Following(HashMap<TerminalId, AbortHandle>);

impl Following {
    pub fn forget(&mut self, pane: TerminalId) {
        self.0.remove(&pane).inspect(|task| task.abort());
    }
}

/// The words as a line for the shell, unless typing it would press other keys.
pub(super) fn command_line(argv: &[String]) -> Option<String> {
    shlex::try_join(argv.iter().map(String::as_str)).ok().filter(|line| is_typable(line))
}

pub(super) fn is_typable(line: &str) -> bool {
    (1..=MAX_COMMAND_BYTES).contains(&line.len()) && !line.contains(char::is_control)
}

/// The job that has the pane's terminal, unless that is the pane's own process.
fn foreground_command(server: &Server, id: TerminalId) -> Option<String> {
    let pane = server.panes.get(&id)?;
    let group = pty::foreground_group(pane.pty.get_ref()).filter(|&group| group != pane.pid)?;
    let members = process::group_members(group);
    let shell = members.first()?.parent;
    let stages = members
        .iter()
        .filter(|member| member.parent == shell)
        .map(|member| command_line(&member.argv));
    Some(stages.collect::<Option<Vec<_>>>()?.join(" | "))
}

/// Looks at what a pane runs, a moment after a line was entered in it.
pub fn note_command(server: &mut Server, id: TerminalId) {
    let command = foreground_command(server, id);
    let known = server.survival.notes.get(&id);
    if known.and_then(|notes| notes.command.as_ref()) != command.as_ref()
        && !known.is_some_and(|notes| notes.offering)
    {
        server.survival.notes(id).command = command;
        follow_command(server, id);
    }
}

/// Looks again once the noted command has ended, and no shutdown has followed.
pub(super) fn follow_command(server: &mut Server, id: TerminalId) {
    server.survival.commands.forget(id);
    let noted = server.survival.notes.get(&id).is_some_and(|notes| notes.command.is_some());
    let Some(pane) = server.panes.get(&id).filter(|_| noted) else { return };
    let job = pty::foreground_group(pane.pty.get_ref()).filter(|&group| group != pane.pid);
    let task = server.spawn(move |handle| async move {
        if let Some(leader) = job {
            let _ = readiness::process_ended(leader).await;
        }
        tokio::time::sleep(Duration::from_millis(SHUTDOWN_GRACE_MS)).await;
        handle.with(|server| note_command(server, id));
    });
    server.survival.commands.0.insert(id, task);
}

/// At a stop, a command that is no longer there may have died of the shutdown, and is kept.
pub(super) fn note_running_command(server: &mut Server, id: TerminalId) {
    if let Some(command) = foreground_command(server, id) {
        server.survival.notes(id).command = Some(command);
    }
}

/// Runs before the input is written.
pub fn pane_input(server: &mut Server, id: TerminalId, input: &Input) {
    if !server.survival.notes.get(&id).is_some_and(|notes| notes.offering || notes.drops > 0) {
        return;
    }
    let accepts = match input {
        Input::Key(key) if key.kind != KeyKind::Release => key.code == KeyCode::Enter,
        Input::Bytes(_) | Input::Paste(_) => false,
        Input::Key(_) | Input::Mouse(_) | Input::Focus(_) => return,
    };
    server.panes.entry(id).and_modify(|pane| pane.muted = false);
    server.survival.notes(id).drops = 0;
    // An answer to the shell's start-up files says nothing of the offer.
    if !server.survival.notes(id).offering || shell::is_asking(server, id) {
        return;
    }
    if !accepts {
        let notes = server.survival.notes(id);
        (notes.offering, notes.command, notes.agent.script) = (false, None, None);
        agents::give_up_resuming(server, id);
    } else if let Some(line) = take(server, id) {
        let _ = server.write_input(id, &[Input::Bytes(line.into_bytes())]);
    }
}

/// Ends the offer, and returns the line that runs its command.
fn take(server: &mut Server, id: TerminalId) -> Option<String> {
    let notes = server.survival.notes(id);
    notes.offering = false;
    let Some(script) = notes.agent.script.take() else { return notes.command.take() };
    let line = shell::line_for_script(server, id, &script);
    line.inspect_err(|error| {
        server.notice(format!("pane {}: {}", server.pane_id(id), error.message))
    })
    .ok()
}

/// Takes the offer at the shell's first prompt. Someone who has typed there before has declined.
pub(super) async fn take_unasked(handle: &Handle, id: TerminalId) {
    let stands =
        |server: &Server| server.survival.notes.get(&id).is_some_and(|notes| notes.offering);
    if shell::until_prompt(handle, id, stands).await {
        handle.with(|server| take(server, id).map(|line| shell::enter_line(server, id, &line)));
    }
}
