//! Having a pane's shell run a command, with all that the user has set up in that shell.
//!
//! A line editor cuts long lines, and takes some characters as keys. So only a short line of plain
//! characters is ever typed, at a prompt; any other command goes into a file that the line names.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::time::Duration;

use muster_declare::patterns;
use muster_detect::Screen;
use muster_os::process::{self, Process};
use muster_os::pty;
use muster_protocol::api::ApiError;
use muster_session::TerminalId;
use muster_term::Input;
use tokio::time::timeout;

use super::presence;
use crate::{Handle, Server};

const MAX_TYPED_BYTES: usize = 200;
/// Empties the line in any mode. Ctrl+U does in most; `S` does in vi's command mode, and leaves
/// that; where `S` was only a letter, Ctrl+E and Ctrl+U erase it along with the rest.
const CLEAR_LINE: &[u8] = b"\x15S\x05\x15";
/// A shell prints its prompt a moment before it waits, and some print none.
const CHECKS_AFTER_OUTPUT_MS: [u64; 9] = [5, 10, 25, 50, 100, 200, 400, 800, 1600];
const POSIX_SHELLS: [&str; 7] = ["sh", "dash", "ash", "ksh", "mksh", "bash", "zsh"];
/// These may leave the editing of a line to the terminal.
const PLAIN_SHELLS: [&str; 5] = ["sh", "dash", "ash", "ksh", "csh"];

patterns! {
    QUESTION = r"(?i)\?\s*(?:[\[(].*[\])])?:?$|\by(?:es)?/no?\b|\bpress .*(?:key|enter)\b";
}

/// The name of the shell that has the terminal to itself.
fn lone_shell(server: &Server, pane: TerminalId) -> Option<String> {
    let members = process::group_members(presence::foreground_group(server, pane)?);
    let [shell] = members.as_slice() else { return None };
    let name = shell.argv.first()?.rsplit('/').next()?.trim_start_matches('-');
    presence::describe(shell, None).is_bare_shell().then(|| name.to_owned())
}

/// Whether the shell waits for a command, and not for the answer to a question of its start-up files.
pub(super) fn is_at_prompt(server: &Server, id: TerminalId) -> bool {
    let (Some(shell), Some(pane)) = (lone_shell(server, id), server.panes.get(&id)) else {
        return false;
    };
    let line = pane.terminal.text_before_cursor();
    let line = line.trim_end();
    let edits_lines = pty::echo_is_off(pane.pty.get_ref()) && !pty::reads_lines(pane.pty.get_ref());
    let takes_commands =
        edits_lines || PLAIN_SHELLS.contains(&shell.as_str()) || line.ends_with(['$', '#', '%']);
    takes_commands && !QUESTION.is_match(line) && presence::is_asleep(server, id)
}

/// Whether a shell's start-up files wait for someone to type.
pub fn is_asking(server: &Server, id: TerminalId) -> bool {
    let says_something =
        |pane: &crate::panes::Pane| !pane.terminal.text_before_cursor().trim().is_empty();
    server.panes.get(&id).is_some_and(says_something)
        && presence::is_asleep(server, id)
        && !is_at_prompt(server, id)
}

/// Whether the pane's shell may still be on its way to a first prompt.
pub(super) fn may_be_starting(server: &Server, id: TerminalId) -> bool {
    let Some(pane) = server.panes.get(&id).filter(|pane| pane.launch.command.is_none()) else {
        return false;
    };
    let is_shell =
        || Process::inspect(pane.pid).is_some_and(|it| presence::describe(&it, None).is_shell());
    !server.agents.panes.get(&id).is_some_and(|watch| watch.had_command)
        || presence::foreground_group(server, id) == Some(pane.pid) && is_shell()
}

/// Waits for a prompt, and says whether one came while `is_wanted` held.
pub async fn until_prompt(
    handle: &Handle,
    pane: TerminalId,
    is_wanted: impl Fn(&Server) -> bool,
) -> bool {
    let revision = |server: &Server| server.panes.get(&pane).map(|it| it.terminal.revision());
    let mut checks = CHECKS_AFTER_OUTPUT_MS.iter();
    loop {
        let (seen, outcome) = handle.with(|server| {
            let is_wanted = server.panes.contains_key(&pane) && is_wanted(server);
            (revision(server), (!is_wanted || is_at_prompt(server, pane)).then_some(is_wanted))
        });
        if let Some(outcome) = outcome {
            return outcome;
        }
        let changed = handle.until_output(pane, |server| {
            (revision(server) != seen || !is_wanted(server)).then_some(())
        });
        let pause = checks.next().map_or(Duration::MAX, |&ms| Duration::from_millis(ms));
        if timeout(pause, changed).await.is_ok() {
            checks = CHECKS_AFTER_OUTPUT_MS.iter();
            // A shell that prints much is not looked at for each line.
            tokio::time::sleep(Duration::from_millis(CHECKS_AFTER_OUTPUT_MS[0])).await;
        }
    }
}

/// A word as POSIX shells and fish both read it.
pub(super) fn quote(word: &str) -> String {
    if is_plain(word) {
        return word.to_owned();
    }
    format!(
        "'{}'",
        word.split('\'').map(|part| part.replace('\\', r"'\\'")).collect::<Vec<_>>().join(r"'\''")
    )
}

fn is_plain(word: &str) -> bool {
    !word.is_empty()
        && !word.starts_with('=')
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=:,+".contains(c))
}

pub(super) fn join(words: &[String]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

/// Runs a command as if it had been typed, so that the shell's aliases and functions apply.
pub(super) fn run(server: &mut Server, pane: TerminalId, words: &[String]) -> Result<(), ApiError> {
    let command = join(words);
    if command.len() <= MAX_TYPED_BYTES && words.iter().all(|word| is_plain(word)) {
        return enter_line(server, pane, &command);
    }
    let remove = format!("command rm -f {}", quote(&script_path(server, pane).to_string_lossy()));
    let (reader, script) = match lone_shell(server, pane).as_deref() {
        Some("fish") => ("source", format!("{remove}\n{command}\n")),
        Some(shell) if POSIX_SHELLS.contains(&shell) => (".", format!("{remove}\n{command}\n")),
        _ => ("/bin/sh", format!("{remove}\nexec {command}\n")),
    };
    let line = store(server, pane, reader, &script)?;
    enter_line(server, pane, &line)
}

/// The line that has any shell run this POSIX script.
pub fn line_for_script(
    server: &Server,
    pane: TerminalId,
    script: &str,
) -> Result<String, ApiError> {
    store(server, pane, "/bin/sh", script)
}

pub fn enter_line(server: &mut Server, pane: TerminalId, line: &str) -> Result<(), ApiError> {
    server.send_input(pane, &[as_input(line)])
}

/// Like [`enter_line`], for a line that is nobody's doing.
pub(super) fn write_line(
    server: &mut Server,
    pane: TerminalId,
    line: &str,
) -> Result<(), ApiError> {
    server.write_input(pane, &[as_input(line)])
}

fn as_input(line: &str) -> Input {
    Input::Bytes([CLEAR_LINE, line.as_bytes(), b"\r"].concat())
}

/// Gives a shell a clear screen and a plain terminal, after a program whose last output was not shown.
pub(super) fn take_back_terminal(server: &mut Server, id: TerminalId) {
    let is_plain = lone_shell(server, id).is_some_and(|it| PLAIN_SHELLS.contains(&it.as_str()));
    let Some(pane) = server.panes.get_mut(&id) else { return };
    // The other shells set the terminal up for each prompt.
    if is_plain && let Err(error) = pty::restore_lines(pane.pty.get_ref()) {
        log::warn!("cannot reset the terminal of {id}: {error}");
    }
    pane.terminal.reset_modes();
    pane.terminal.feed(b"\x1b[H\x1b[2J");
    pane.checkpoint();
    server.show_output(id);
}

fn script_path(server: &Server, pane: TerminalId) -> PathBuf {
    server.paths.session_dir.join(format!("launch-{}", pane.0))
}

/// The line starts with a blank, which keeps it out of most shells' history.
fn store(
    server: &Server,
    pane: TerminalId,
    reader: &str,
    script: &str,
) -> Result<String, ApiError> {
    let path = script_path(server, pane);
    let file =
        std::fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(&path);
    file.and_then(|mut file| file.write_all(script.as_bytes())).map_err(|error| {
        api_error!("agent_start_failed", "cannot write {}: {error}", path.display())
    })?;
    Ok(format!(" {reader} {}", quote(&path.to_string_lossy())))
}

/// Keeps a command that the shell has not got to from running later.
pub(super) fn withdraw(server: &Server, pane: TerminalId) {
    let _ = std::fs::remove_file(script_path(server, pane));
}
