//! Whether an agent's end was a crash, which stays on its pane until someone has seen it.
//!
//! Only a parent learns how a process ended, and most agents' parent is the pane's shell.

use std::time::{Duration, Instant};

use muster_detect::{Reason, State};
use muster_os::now_unix_ms;
use muster_protocol::wire::AlertKind;
use muster_session::{Attention, AttentionReason, Status, TerminalId};

use super::{Stay, presence, status};
use crate::Server;

pub(super) const CUT_SHORT: &str = "ended in the middle of a turn";
/// Turns off the reports of mouse, focus and keys that would reach a shell as text, and shows the cursor.
const PLAIN_INPUT: &[u8] = b"\x1b[?1000;1002;1003;1004l\x1b[=0u\x1b[>4m\x1b[?25h";
/// An end this soon after a key that asks for it is no crash.
const QUITTING: Duration = Duration::from_secs(3);
/// How shells report a fatal signal.
const EPITAPHS: [&str; 8] = [
    "Killed",
    "Terminated",
    "Segmentation fault",
    "Aborted",
    "Bus error",
    " killed  ",
    " terminated  ",
    "terminated by signal",
];

/// Notes a key after which the agent may end without having crashed.
pub(super) fn may_quit(server: &mut Server, pane: TerminalId) {
    if let Some(agent) = server.agents.of_mut(pane) {
        agent.asked_to_quit = Some(Instant::now());
    }
}

/// Notes an answer to a dialog. One that comes before any work may ask whether to go on at all.
pub(super) fn may_decline(server: &mut Server, pane: TerminalId) {
    let is_starting = |agent: &super::Agent| {
        let reason = agent.tracker.attention().map(|asked| asked.reason);
        reason == Some(Reason::Startup) || !agent.ready || agent.tracker.turns_begun() == 0
    };
    if server.agents.of(pane).is_some_and(is_starting) {
        may_quit(server, pane);
    }
}

pub fn pane_exited(server: &mut Server, pane: TerminalId, code: Option<i32>) {
    if let Some(run) = server.agents.of(pane).map(|agent| agent.run) {
        process_ended(server, run, code);
    }
}

pub fn has_crashed(server: &Server, pane: TerminalId) -> bool {
    let attention = server.facts(pane).and_then(|it| it.attention.as_ref());
    attention.is_some_and(|attention| attention.reason == AttentionReason::Crashed)
}

/// `code` is known only for the pane's own process.
pub(super) fn process_ended(server: &mut Server, run: Stay, code: Option<i32>) {
    if presence::outlast_set_up(server, run) {
        return;
    }
    let epitaph = epitaph(server, run.pane);
    let Ok(agent) = server.agents.running(run) else { return };
    let asked = agent.asked_to_quit.is_some_and(|at| at.elapsed() < QUITTING);
    let is_own = agent.process.as_ref().is_some_and(|running| !running.identity.is_carrier);
    // A test runner may well end while it is at work; an interactive agent never means to.
    let interactive = agent.tracker.manifest().is_some_and(|manifest| manifest.is_bundled_agent());
    let busy = matches!(agent.tracker.latest_state(), State::Working | State::Blocked);
    // Declining a start-up dialog is a way to quit.
    let declined = !agent.ready && (agent.last_answer.is_some() || agent.tracker.may_be_blocked());
    let was_killed =
        code == Some(128 + 9) || epitaph.is_some_and(|it| it.to_lowercase().contains("killed"));
    let crash = match (code, epitaph) {
        _ if asked || !is_own => None,
        _ if was_killed && muster_os::load::claim_memory_kill() => {
            Some("was killed because memory ran out".to_owned())
        }
        (Some(code @ 129..), _) => Some(format!("ended by signal {}", code - 128)),
        (Some(_), _) | (None, None) if declined => None,
        (Some(code), _) => (code != 0 && interactive).then(|| format!("ended with code {code}")),
        (None, Some(epitaph)) => Some(format!("ended: {}", epitaph.trim().to_lowercase())),
        (None, None) => {
            (interactive && busy && agent.tracker.is_in_turn()).then(|| CUT_SHORT.to_owned())
        }
    };
    end(server, run, crash);
}

/// `crash` says what happened, unless the agent was meant to end.
pub(super) fn end(server: &mut Server, Stay { pane, .. }: Stay, crash: Option<String>) {
    presence::expect_command(server, pane);
    let shown = server.facts(pane).and_then(|it| it.agent.clone());
    let Some((mut shown, text)) = shown.zip(crash) else {
        return presence::remove(server, pane);
    };
    let watch = server.agents.panes.entry(pane).or_default();
    let resumable = (watch.conversation.take(), watch.transcript.take(), watch.launched.take());
    presence::take_out(server, pane);
    let watch = server.agents.panes.entry(pane).or_default();
    (watch.conversation, watch.transcript, watch.launched) = resumable;
    server.agents.changes += 1;
    (shown.status, shown.question) = (Status::Unknown, None);
    (shown.since_unix_ms, shown.state_change_seq) = (now_unix_ms(), server.agents.changes);
    let attention = Attention {
        reason: AttentionReason::Crashed,
        text,
        since_unix_ms: shown.since_unix_ms,
        resets_at_unix_ms: None,
    };
    status::alert(server, pane, AlertKind::Failure, &shown, "crashed", &attention.text);
    server.update_facts(pane, |facts| {
        (facts.agent, facts.attention) = (Some(shown), Some(attention))
    });
    if presence::has_only_shell(server, pane)
        && let Some(state) = server.panes.get_mut(&pane)
    {
        state.terminal.feed(PLAIN_INPUT);
        state.checkpoint();
        server.show_output(pane);
    }
}

/// What the shell said, just above its new prompt, of a signal that ended its command.
fn epitaph(server: &Server, pane: TerminalId) -> Option<&'static str> {
    let terminal = &server.panes.get(&pane)?.terminal;
    let cursor = terminal.screen_top() + u64::from(terminal.cursor().row);
    let lines = terminal.lines(cursor - 3..cursor + 1);
    // In an agent's own words, a sentence would go on after it.
    let goes_on = |rest: &str| {
        rest.trim_start_matches(' ').starts_with(['.', ','])
            || rest.strip_prefix(' ').is_some_and(|next| next.starts_with(char::is_alphanumeric))
    };
    let says = |line: &str, word: &str| {
        line.split_once(word).is_some_and(|(_, rest)| word.contains(' ') || !goes_on(rest))
    };
    EPITAPHS.into_iter().find(|word| lines.iter().any(|line| says(line.text(), word)))
}
