//! From a pane's output to its agent's status: scanning, publishing, and done versus seen.

use std::time::{Duration, Instant};

use muster_detect::{Cursor, Decider, Look, Reason, Screen, State, Stroke};
use muster_os::{now_unix_ms, process, pty};
use muster_protocol::wire::{AgentFacts, AlertKind, Question};
use muster_session::{Attention, AttentionReason, Status, TabId, TerminalId, clean_label};
use muster_term::{Input, Terminal};

use super::{Agent, Task, actors, ending, pause, presence, saved, sleep};
use crate::{Server, moments};

/// A pane gets this many scans at once, and then one when the window is over.
const SCANS_PER_WINDOW: u8 = 4;
const SCAN_WINDOW: Duration = Duration::from_millis(12);
/// How often an agent that prints is checked for still having the terminal.
const FOREGROUND_CHECK: Duration = Duration::from_secs(1);
/// How long a new agent must stay idle to be ready: some draw their input box before a dialog.
const READY_WHEN_SEEN_IDLE: Duration = Duration::from_millis(700);
const READY_WHEN_ASSUMED_IDLE: Duration = Duration::from_secs(3);
const READY_WITHOUT_ITS_REPORT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Scans {
    window: Option<Instant>,
    in_window: u8,
    foreground_checked: Option<Instant>,
    timer: Option<(Instant, Task)>,
}

#[derive(Default)]
pub(super) struct Leftovers {
    title: String,
    progress: String,
}

impl Leftovers {
    pub fn of(terminal: &Terminal) -> Self {
        Self {
            title: Screen::title(terminal).to_owned(),
            progress: Screen::progress(terminal).to_owned(),
        }
    }

    /// The terminal, less whatever of these it still shows.
    pub fn removed_from<'a>(&mut self, terminal: &'a Terminal) -> AgentScreen<'a> {
        let fresh = |left: &mut String, shown: &'a str| {
            if left == shown {
                return "";
            }
            left.clear();
            shown
        };
        AgentScreen {
            terminal,
            title: fresh(&mut self.title, Screen::title(terminal)),
            progress: fresh(&mut self.progress, Screen::progress(terminal)),
        }
    }
}

pub(super) struct AgentScreen<'a> {
    terminal: &'a Terminal,
    title: &'a str,
    progress: &'a str,
}

impl Screen for AgentScreen<'_> {
    fn write_text(&self, out: &mut String) {
        self.terminal.write_text(out);
    }

    fn title(&self) -> &str {
        self.title
    }

    fn progress(&self) -> &str {
        self.progress
    }

    fn cursor(&self) -> Cursor {
        Screen::cursor(self.terminal)
    }

    fn look(&self, row: usize, offset: usize) -> Option<Look> {
        self.terminal.look(row, offset)
    }
}

pub fn pane_output(server: &mut Server, pane: TerminalId) {
    if !presence::has_terminal(server, pane) {
        return presence::saw_output(server, pane);
    }
    let Some(agent) = server.agents.of_mut(pane) else { return };
    let (scans, now) = (&mut agent.scans, Instant::now());
    let window = match scans.window.filter(|&start| now < start + SCAN_WINDOW) {
        Some(start) => start,
        None => {
            scans.in_window = 0;
            *scans.window.insert(now)
        }
    };
    if scans.in_window == SCANS_PER_WINDOW {
        return refresh_at(server, pane, window + SCAN_WINDOW);
    }
    scans.in_window += 1;
    if scans.foreground_checked.is_none_or(|at| now > at + FOREGROUND_CHECK) {
        scans.foreground_checked = Some(now);
        presence::look(server, pane);
    }
    refresh(server, pane);
}

pub fn pane_reported(server: &mut Server, pane: TerminalId, report: &str) {
    if !presence::has_terminal(server, pane) {
        presence::look(server, pane);
    }
    let field = |name| report.split(':').find_map(|pair| pair.strip_prefix(name));
    let is_farewell = field("state=") == Some("clear") && field("id=").is_none();
    let running = server.agents.of(pane).and_then(|agent| agent.process.as_ref());
    match (running, field("app=").and_then(clean_label)) {
        (Some(running), _) if running.identity.is_carrier && is_farewell => {
            return presence::remove(server, pane);
        }
        (None, Some(app)) if !is_farewell => presence::attach_carrier(server, pane, &app),
        _ => {}
    }
    // The scan follows with the rest of this output.
    if let Some(agent) = server.agents.of_mut(pane) {
        agent.tracker.report(report);
        moments::pane_state_changed(server, pane);
    }
}

pub fn pane_input(server: &mut Server, pane: TerminalId, input: &Input) {
    let strokes = Stroke::all_of(input);
    if strokes.is_empty() {
        return;
    }
    mark_seen(server, pane);
    let enters = strokes.contains(&Stroke::Enter);
    if !presence::has_terminal(server, pane) {
        if enters {
            actors::note_command(server, pane);
            presence::expect_command(server, pane);
        }
        return;
    }
    if strokes.contains(&Stroke::Suspend) {
        presence::expect_command(server, pane);
    }
    let (Some(agent), Some(state)) = (server.agents.of_mut(pane), server.panes.get(&pane)) else {
        return;
    };
    let is_password =
        || pty::echo_is_off(state.pty.get_ref()) && pty::reads_lines(state.pty.get_ref());
    let takes_prompts =
        match agent.tracker.manifest().is_some_and(|manifest| manifest.needs_input_box()) {
            true => agent.tracker.shows_input_box(),
            false => !is_password(),
        };
    let at_dialog = agent.tracker.may_be_blocked();
    // Once a line is under way, a question at the cursor is the person's own.
    let seems_to_ask =
        !at_dialog && !agent.typing.is_under_way() && agent.seems_to_ask(&state.terminal);
    if takes_prompts && !at_dialog && !seems_to_ask {
        strokes.iter().for_each(|stroke| agent.typing.press(stroke, Instant::now()));
    }
    let echo_due = agent.typing.deadline().filter(|_| agent.tracker.shows_input_box());
    if strokes.contains(&Stroke::Interrupt) || agent.typing.entered_command() {
        ending::may_quit(server, pane);
    }
    if at_dialog || seems_to_ask {
        actors::note_answer(server, pane, "keys");
    }
    if let Some(due) = echo_due {
        refresh_at(server, pane, due);
    }
}

pub fn tab_seen(server: &mut Server, tab: TabId) {
    for pane in server.session().tab(tab).map(|tab| tab.layout.panes()).unwrap_or_default() {
        saved::mark_read(server, pane);
        mark_seen(server, pane);
    }
}

/// A person has looked at how the last turn, or the agent, ended.
pub(super) fn mark_seen(server: &mut Server, pane: TerminalId) {
    let is_asleep = sleep::is_asleep(server, pane);
    match server.agents.of_mut(pane) {
        // It is the reason why the queue waits.
        Some(agent) if agent.has_failed() && !agent.queued.is_empty() => {}
        Some(agent)
            if agent.unseen
                || agent.tracker.state() != State::Blocked
                    && agent.tracker.attention().is_some() =>
        {
            agent.unseen = false;
            agent.tracker.set_ending(None);
            publish(server, pane);
        }
        None if is_asleep => server.update_facts(pane, |facts| {
            facts.attention = None;
            facts.agent.iter_mut().for_each(|it| it.status = Status::Idle);
        }),
        None if server.panes.get(&pane).is_some_and(|it| it.facts.agent.is_some()) => {
            presence::remove(server, pane)
        }
        _ => {}
    }
}

fn refresh_at(server: &mut Server, pane: TerminalId, due: Instant) {
    if server
        .agents
        .of(pane)
        .is_none_or(|agent| agent.scans.timer.as_ref().is_some_and(|(planned, _)| *planned <= due))
    {
        return;
    }
    let timer = server.after(due.saturating_duration_since(Instant::now()), move |server| {
        if let Some(agent) = server.agents.of_mut(pane) {
            agent.scans.timer = None;
        }
        refresh(server, pane);
        server.events.watchers.wake();
    });
    if let Some(agent) = server.agents.of_mut(pane) {
        agent.scans.timer = Some((due, Task(timer)));
    }
}

/// Reads the screen, weighs the evidence, and tells everyone what changed.
pub(super) fn refresh(server: &mut Server, pane: TerminalId) {
    let has_terminal = presence::has_terminal(server, pane);
    let (Some(watch), Some(state)) = (server.agents.panes.get_mut(&pane), server.panes.get(&pane))
    else {
        return;
    };
    let Some(agent) = &mut watch.agent else { return };
    let (screen, now) = (watch.leftovers.removed_from(&state.terminal), Instant::now());
    // The screen of a suspended agent is its shell's.
    if agent.process.is_some() && !has_terminal {
        return publish(server, pane);
    }
    agent.tracker.observe(&screen, now);
    let began = agent.tracker.turns_begun() > agent.announced.0;
    let mut submitted = if agent.tracker.shows_input_box()
        || agent.tracker.manifest().is_some_and(|manifest| manifest.needs_input_box())
    {
        agent.typing.sees(agent.tracker.draft(&screen), now)
    } else {
        agent.typing.sees_no_box(|text| screen.shows(text));
        None
    };
    if began {
        submitted = submitted.or_else(|| agent.typing.turn_began());
    }
    // Some agents start all over after a start-up dialog.
    agent.ready &= agent.tracker.attention().is_none_or(|asked| asked.reason != Reason::Startup);
    let ready_at = agent.ready_at();
    if !agent.ready && (began || ready_at.is_some_and(|at| at <= now)) {
        (agent.ready, agent.launching) = (true, false);
        // Once a turn has begun, its commands would pass for helpers.
        let pid = agent.process.as_ref().map(|it| it.identity.pid).filter(|_| !began);
        agent.helpers = Some(pid.map(process::descendants).unwrap_or_default());
        moments::pane_state_changed(server, pane);
        server.events.watchers.wake();
    }
    let Some(agent) = server.agents.of_mut(pane) else { return };
    let echo_due = agent.typing.deadline().filter(|_| agent.tracker.shows_input_box());
    let due = [agent.tracker.deadline(), ready_at.filter(|_| !agent.ready), echo_due];
    let due = due.into_iter().flatten().min();
    if let Some(prompt) = submitted {
        note_prompt(server, pane, &prompt);
    }
    if let Some(due) = due {
        refresh_at(server, pane, due);
    }
    publish(server, pane);
}

pub(super) fn note_entered_prompt(server: &mut Server, pane: TerminalId) {
    if let Some(prompt) = server.agents.of_mut(pane).and_then(|it| it.entered_prompt.take()) {
        note_prompt(server, pane, &prompt);
    }
}

fn note_prompt(server: &mut Server, pane: TerminalId, prompt: &str) {
    if let Some(agent) = server.agents.of_mut(pane) {
        agent.tracker.set_prompt(prompt);
    }
    if server.config.work.record_prompts {
        moments::prompt_submitted(server, pane, prompt);
    }
}

impl Agent {
    fn ready_at(&self) -> Option<Instant> {
        let will_report = self.tracker.manifest().is_some_and(|manifest| manifest.reports_ready());
        let patience = match self.tracker.decider() {
            Decider::Rule if will_report => READY_WITHOUT_ITS_REPORT,
            Decider::Fallback => READY_WHEN_ASSUMED_IDLE,
            _ => READY_WHEN_SEEN_IDLE,
        };
        (self.process.is_some() && self.tracker.latest_state() == State::Idle)
            .then(|| self.tracker.since() + patience)
    }

    /// Whether the last turn ended in an error that is still on show.
    pub(super) fn has_failed(&self) -> bool {
        self.pause.shown.is_some()
            || self.tracker.attention().is_some_and(|ending| ending.reason == Reason::Error)
    }

    /// The dialog on screen. Its id differs even from that of the same question asked again.
    pub(super) fn question(&self) -> Option<Question> {
        let dialog = self.tracker.dialog()?;
        let id = format!("{}-{}", dialog.id, self.tracker.dialogs_past());
        Some(Question {
            id,
            text: self.tracker.attention()?.text.clone(),
            options: dialog.options.clone(),
        })
    }

    fn label(&self) -> &str {
        self.reporter.as_ref().map_or(&self.kind, |reporter| &reporter.label)
    }
}

fn reason_of(reason: Reason) -> AttentionReason {
    match reason {
        Reason::Permission => AttentionReason::Permission,
        Reason::Question => AttentionReason::Question,
        Reason::Startup => AttentionReason::Startup,
        Reason::Error => AttentionReason::Error,
        Reason::Finished => AttentionReason::Finished,
    }
}

/// Brings the pane's facts in line with its agent.
pub(super) fn publish(server: &mut Server, pane: TerminalId) {
    let Some(agent) = server.agents.of(pane) else { return };
    let turns = (agent.tracker.turns_begun(), agent.tracker.turns_ended());
    let (began, ended) = (turns.0 > agent.announced.0, turns.1 > agent.announced.1);
    let run = agent.run;
    if began || ended {
        pause::follow_turn(server, run, began, ended);
    }
    let Some(agent) = server.agents.of(pane) else { return };
    let in_view = ended && server.is_in_view(pane);
    let suspended = agent.process.is_some() && !presence::has_terminal(server, pane);
    let change = server.agents.changes + 1;
    let (Some(agent), Some(state)) = (server.agents.of_mut(pane), server.panes.get(&pane)) else {
        return;
    };
    agent.announced = turns;
    if began {
        agent.before_turn = change - 1;
        agent.hook_reply.take_if(|_| !ended);
    }
    let reason = agent.tracker.attention().map(|attention| attention.reason);
    if ended {
        agent.unseen = !in_view && reason != Some(Reason::Error) && agent.pause.shown.is_none();
    }
    let status = match agent.tracker.state() {
        _ if suspended => Status::Unknown,
        State::Idle if agent.unseen => Status::Done,
        State::Idle => Status::Idle,
        State::Working => Status::Working,
        State::Blocked => Status::Blocked,
        State::Unknown => Status::Unknown,
    };
    agent.unseen &= matches!(status, Status::Done | Status::Unknown);
    let wanted = agent
        .tracker
        .attention()
        .filter(|attention| !suspended && (attention.reason != Reason::Finished || agent.unseen));
    let wanted = wanted.map(|attention| (reason_of(attention.reason), attention.text.as_str()));
    let pause = agent.pause.shown.clone().filter(|_| matches!(status, Status::Idle | Status::Done));
    let wanted = pause.as_ref().map(|it| (AttentionReason::Error, it.text.as_str())).or(wanted);
    let question = agent.question().filter(|_| !suspended);

    let (before, old_attention) = (state.facts.agent.as_ref(), state.facts.attention.as_ref());
    let steady = before
        .filter(|before| before.status == status && !ended && agent.entered.contains_key(&status));
    let same_attention = wanted == old_attention.map(|old| (old.reason, old.text.as_str()));
    let same_agent = steady.is_some_and(|old| {
        old.kind == agent.label()
            && old.name == agent.name
            && old.question == question
            && old.pause == pause
            && !old.asleep
    });
    if same_agent && same_attention && !began {
        return;
    }
    let now = now_unix_ms();
    let (since_unix_ms, state_change_seq) =
        steady.map_or((now, change), |old| (old.since_unix_ms, old.state_change_seq));
    // A dialog that is drawn in parts is still one wait.
    let attention = wanted.map(|(reason, text)| {
        let since_unix_ms =
            old_attention.filter(|_| steady.is_some()).map_or(now, |old| old.since_unix_ms);
        let resets_at_unix_ms = pause.as_ref().and_then(|it| it.resets_at_unix_ms);
        Attention { reason, text: text.to_owned(), since_unix_ms, resets_at_unix_ms }
    });
    let facts = AgentFacts {
        kind: agent.label().to_owned(),
        name: agent.name.clone(),
        status,
        since_unix_ms,
        state_change_seq,
        question,
        started_by: agent.starter.pane,
        pause: pause.clone(),
        asleep: false,
    };
    let news = attention.clone().filter(|_| ended || status == Status::Blocked && steady.is_none());
    agent.entered.insert(status, state_change_seq);
    server.agents.changes = server.agents.changes.max(state_change_seq);

    if began {
        // A quick turn's edits would otherwise be put down to the prompt before.
        note_entered_prompt(server, pane);
        moments::turn_began(server, pane);
    }
    if let Some(Attention { reason, text, .. }) = news {
        let (kind, what) = match reason {
            _ if pause.is_some() => (AlertKind::Request, "has paused"),
            AttentionReason::Finished => (AlertKind::Done, "finished"),
            AttentionReason::Error | AttentionReason::Crashed => {
                (AlertKind::Failure, "hit an error")
            }
            AttentionReason::Question => (AlertKind::Request, "has a question"),
            AttentionReason::Permission | AttentionReason::Startup => {
                (AlertKind::Request, "needs you")
            }
        };
        alert(server, pane, kind, &facts, what, &text);
    }
    server.update_facts(pane, |shown| (shown.agent, shown.attention) = (Some(facts), attention));
    if ended {
        moments::turn_ended(server, pane);
    }
    server.events.watchers.wake();
}

pub(super) fn alert(
    server: &mut Server,
    pane: TerminalId,
    kind: AlertKind,
    agent: &AgentFacts,
    what: &str,
    body: &str,
) {
    let title = format!("{} {what}", agent.name.as_ref().unwrap_or(&agent.kind));
    server.alert(kind.about(Some(pane), title, body));
}
