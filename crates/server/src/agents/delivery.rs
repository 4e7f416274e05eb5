//! Typing one prompt, safely and with confirmation.
//!
//! A prompt is pasted only into an empty input box. Enter follows as a write of its own, once the
//! text shows there, or at the cursor where no box is known, and nothing looks like a dialog. It
//! counts as delivered when a turn is seen to begin.

use std::rc::Rc;
use std::time::{Duration, Instant};

use muster_detect::{Draft, Reply, State};
use muster_protocol::api::ApiError;
use muster_session::TerminalId;
use tokio::time::{sleep, timeout};

use super::{Stay, ending, keyboard, methods, presence, status};
use crate::{Handle, Server, moments};

/// How long an agent may take to be ready when it has just started, and to redraw when it hasn't.
const STARTING: Duration = Duration::from_secs(60);
const REDRAWING: Duration = Duration::from_secs(2);
/// How long it may take to show a paste: in its box, and where none is known.
const ECHOING: Duration = Duration::from_secs(20);
const ECHOING_WITHOUT_BOX: Duration = Duration::from_secs(10);
/// How long it may take to empty the box after Enter.
const TAKING: Duration = Duration::from_secs(30);
/// When Enter is pressed again at the earliest. Some agents miss one that comes while they are busy.
const ENTER_REPEATS: [Duration; 2] = [Duration::from_secs(3), Duration::from_secs(10)];
/// An agent that is asleep at both ends of this is not about to act on the last Enter.
const ASLEEP: Duration = Duration::from_millis(500);
/// How long a turn may take to show: once the box is empty, and when there is no box to watch.
const TURN_AFTER_TAKING: Duration = Duration::from_secs(20);
const TURN_AFTER_ENTER: Duration = Duration::from_secs(5);
/// A reply that has stood this long in front of an idle agent ends a turn too short to be seen.
const UNSEEN_TURN: Duration = Duration::from_secs(1);

/// How things stood when a prompt was submitted.
#[derive(Clone, Copy)]
pub(super) struct Delivered {
    /// The number of the turn that it began or joined; a slash command may begin none.
    pub turn: u64,
    pub joined: bool,
    pub changes: u64,
}

impl Delivered {
    fn has_begun(&self, sight: &Sight) -> bool {
        !self.joined && sight.turns_begun >= self.turn
    }
}

/// What the agent showed before a prompt was pasted.
struct Pasted {
    has_box: bool,
    old_reply: Reply,
}

/// What an agent shows, as far as typing to it goes.
pub(super) struct Sight {
    pub state: State,
    ready: bool,
    /// `None` when there is no input box on screen.
    draft: Option<Draft>,
    needs_box: bool,
    person_is_typing: bool,
    /// No rule knows a dialog here, but the screen has the signs of one.
    seems_to_ask: bool,
    /// The text that waits for its Enter is where that would submit it.
    pub shows_sent_text: bool,
    /// That text is there since before a crash, and lacks only its Enter.
    shows_inherited_text: bool,
    pub turns_begun: u64,
}

/// Whether a key could reach a dialog of the pane's agent.
pub(super) fn may_be_asking(server: &mut Server, pane: TerminalId) -> bool {
    catch_up(server, pane);
    let run = server.agents.of(pane).map(|agent| agent.run);
    run.and_then(|run| sight(server, run).ok()).is_some_and(|sight| {
        sight.asks() || sight.needs_box && sight.draft.is_none() && sight.state != State::Working
    })
}

/// Whether the agent is idle, with nothing in the way of a queued prompt.
pub(super) fn is_free(server: &mut Server, run: Stay) -> Result<bool, ApiError> {
    let agent = server.agents.running(run)?;
    let at_rest = agent.tracker.state() == State::Idle && !agent.tracker.is_in_turn();
    // The next prompt would wipe the error from view, and bury the task that failed.
    let at_rest = at_rest && !agent.has_failed();
    let untouched = agent.keyboard.try_lock().is_ok();
    Ok(at_rest
        && untouched
        && presence::has_terminal(server, run.pane)
        && sight(server, run)?.obstacle().is_none())
}

fn sight(server: &mut Server, run: Stay) -> Result<Sight, ApiError> {
    let terminal = &server.panes.get(&run.pane).ok_or_else(super::not_running)?.terminal;
    let agent = server.agents.running(run)?;
    let draft = agent.tracker.draft(terminal).map(|draft| match draft {
        Draft::Suggestion(text) if agent.typing.is_under_way() => Draft::Text(text),
        draft => draft,
    });
    let needs_box = agent.tracker.manifest().is_some_and(|manifest| manifest.needs_input_box());
    let shows_sent_text = agent.sent.unsubmitted.as_ref().is_some_and(|echo| {
        // Under a user's own rules, what looks like the box need not be where the text goes.
        matches!(&draft, Some(Draft::Text(text)) if echo.is_draft(text))
            || (!needs_box || draft.is_none()) && echo.is_shown(terminal)
    });
    Ok(Sight {
        seems_to_ask: agent.seems_to_ask(terminal),
        shows_sent_text,
        shows_inherited_text: shows_sent_text && agent.sent.is_inherited,
        state: if agent.tracker.may_be_blocked() {
            State::Blocked
        } else {
            agent.tracker.latest_state()
        },
        ready: agent.ready,
        draft,
        needs_box,
        // Without a box to look at, text that was edited is taken to be there still.
        person_is_typing: agent.typing.has_plain_text()
            || agent.typing.is_under_way() && !agent.tracker.shows_input_box(),
        turns_begun: agent.tracker.turns_begun(),
    })
}

impl Sight {
    fn has_text(&self) -> bool {
        matches!(self.draft, Some(Draft::Text(_)))
    }

    fn asks(&self) -> bool {
        self.state == State::Blocked || self.seems_to_ask
    }

    /// Why nothing may be pasted now.
    fn obstacle(&self) -> Option<ApiError> {
        let (code, why) = match self.state {
            State::Blocked => (
                "agent_blocked",
                "the agent shows a dialog, which Enter would answer; use `muster agent answer`, or --queue",
            ),
            _ if self.seems_to_ask => (
                "agent_blocked",
                "the agent seems to show a dialog, which Enter would answer; see `muster agent read`, then use `muster agent send-keys`, or --queue",
            ),
            _ if !self.ready => ("agent_not_ready", "the agent has not finished starting"),
            _ if self.has_text() && !self.shows_inherited_text || self.person_is_typing => (
                "agent_has_draft",
                "the agent's input box holds a draft; clear it with ctrl+u, or use --queue",
            ),
            State::Working if self.needs_box && self.draft.is_none() => {
                ("agent_not_idle", "the agent takes no input while it works; use --queue")
            }
            _ if self.needs_box && self.draft.is_none() => (
                "agent_not_ready",
                "the agent's input box is not on screen; close its menu, or use --queue",
            ),
            _ => return None,
        };
        Some(api_error!(code, "nothing was sent: {why}"))
    }
}

/// Waits until what the agent shows passes `test`, or the time is up, and returns what it shows then.
pub(super) async fn watch(
    handle: &Handle,
    run: Stay,
    limit: Duration,
    test: impl Fn(&Sight) -> bool,
) -> Result<Sight, ApiError> {
    let passes = |server: &mut Server| {
        sight(server, run).map(|sight| test(&sight).then_some(())).transpose()
    };
    timeout(limit, handle.until_output(run.pane, passes)).await.unwrap_or(Ok(()))?;
    handle.with(|server| fresh_sight(server, run))
}

/// Takes in even the output that the server has not got round to reading.
pub(super) fn catch_up(server: &mut Server, pane: TerminalId) {
    server.drain_output(pane);
    status::refresh(server, pane);
}

fn fresh_sight(server: &mut Server, run: Stay) -> Result<Sight, ApiError> {
    catch_up(server, run.pane);
    sight(server, run)
}

fn left_in_box(code: &str, why: &str) -> ApiError {
    api_error!(code, "{why}; the prompt may still be in the agent's input box")
}

pub(super) async fn deliver(handle: &Handle, run: Stay, text: &str) -> Result<Delivered, ApiError> {
    let keyboard =
        handle.with(|server| server.agents.running(run).map(|agent| Rc::clone(&agent.keyboard)))?;
    let typing = keyboard.lock().await;
    let notice = handle.with(|server| moments::notice_for_prompt(server, run.pane, text));
    // Not every agent takes several lines, so none is added.
    let text = notice.as_ref().map_or_else(|| text.to_owned(), |it| format!("{text} {it}"));
    let outcome = type_and_confirm(handle, run, &text).await;
    if outcome.is_err() && notice.is_some() {
        handle.with(|server| moments::notice_missed(server, run.pane, notice));
    }
    drop(typing);
    // A queued prompt may be waiting for the keyboard.
    handle.with(|server| {
        if let Ok(agent) = server.agents.running(run) {
            agent.sent.settle();
            (agent.entered_prompt, agent.dequeued) = (None, None);
            moments::pane_state_changed(server, run.pane);
        }
        server.events.watchers.wake();
    });
    outcome
}

async fn type_and_confirm(handle: &Handle, run: Stay, text: &str) -> Result<Delivered, ApiError> {
    let pasted = paste(handle, run, text).await?;
    let delivered = handle.with(|server| submit(server, run, text))?;
    let seen = async {
        see_taken(handle, run, delivered).await?;
        handle.with(|server| status::note_entered_prompt(server, run.pane));
        see_turn(handle, run, text, pasted, delivered).await
    };
    match seen.await {
        // That is what `/quit` is for.
        Err(error) if text.starts_with('/') && error == super::not_running() => Ok(delivered),
        outcome => outcome,
    }
}

async fn paste(handle: &Handle, run: Stay, text: &str) -> Result<Pasted, ApiError> {
    watch(handle, run, STARTING, |sight| sight.ready || sight.state == State::Blocked).await?;
    // A dialog that was just answered, or a box that was just emptied, may not be redrawn yet.
    let settled = |sight: &Sight| sight.obstacle().is_none() || sight.person_is_typing;
    let is_asking = handle.with(|server| {
        server.agents.running(run).map(|agent| {
            agent.tracker.state() == State::Blocked && agent.tracker.deadline().is_none()
        })
    })?;
    let patience = if is_asking { Duration::ZERO } else { REDRAWING };
    let seen = watch(handle, run, patience, settled).await?;
    seen.obstacle().map_or(Ok(()), Err)?;
    if seen.shows_inherited_text {
        let old_reply =
            handle.with(|it| it.agents.running(run).map(|it| it.tracker.last_reply("")))?;
        return Ok(Pasted { has_box: seen.draft.is_some(), old_reply });
    }
    let field = keyboard::find_field(handle, run).await?;

    moments::before_prompt(handle, run.pane).await;
    let (before, delay, old_reply) = handle.with(|server| {
        let sight = fresh_sight(server, run)?;
        sight.obstacle().map_or(Ok(()), Err)?;
        keyboard::put(server, run, field, text)?;
        let tracker = &server.agents.running(run)?.tracker;
        Ok::<_, ApiError>((sight, tracker.enter_delay(), tracker.last_reply("")))
    })?;
    let patience = if before.needs_box { ECHOING } else { ECHOING_WITHOUT_BOX };
    let echoed = |sight: &Sight| sight.shows_sent_text || sight.state == State::Blocked;
    watch(handle, run, patience, echoed).await?;
    sleep(delay).await;
    // The screen may be in the middle of being redrawn.
    watch(handle, run, REDRAWING, echoed).await?;
    Ok(Pasted { has_box: before.draft.is_some(), old_reply })
}

/// Presses Enter again if the text stays in the box, but never behind one that a stalled agent has
/// yet to act on: Gemini would submit the text twice.
async fn see_taken(handle: &Handle, run: Stay, delivered: Delivered) -> Result<(), ApiError> {
    let taken = |sight: &Sight| delivered.has_begun(sight) || !sight.has_text();
    let (pressed, mut repeats) = (Instant::now(), ENTER_REPEATS.into_iter().peekable());
    let mut was_asleep = false;
    while !taken(&watch(handle, run, ASLEEP, taken).await?) {
        if pressed.elapsed() > TAKING {
            return Err(left_in_box("agent_prompt_stalled", "the agent did not take the prompt"));
        }
        let is_asleep = handle.with(|server| presence::is_asleep(server, run.pane));
        if was_asleep && is_asleep && repeats.next_if(|due| pressed.elapsed() >= *due).is_some() {
            handle.with(|server| press_enter(server, run))?;
            was_asleep = false;
        } else {
            was_asleep = is_asleep;
        }
    }
    Ok(())
}

async fn see_turn(
    handle: &Handle,
    run: Stay,
    text: &str,
    Pasted { has_box, old_reply }: Pasted,
    delivered: Delivered,
) -> Result<Delivered, ApiError> {
    let began = |sight: &Sight| delivered.has_begun(sight);
    let deadline = Instant::now() + if has_box { TURN_AFTER_TAKING } else { TURN_AFTER_ENTER };
    let mut shown_reply = old_reply.clone();
    while !delivered.joined && !began(&watch(handle, run, UNSEEN_TURN, began).await?) {
        // `/clear` and its like do their work without a turn.
        if text.starts_with('/') {
            return Ok(Delivered { turn: delivered.turn - 1, ..delivered });
        }
        handle.with(|server| {
            let tracker = &mut server.agents.running(run)?.tracker;
            let reply = tracker.last_reply("");
            let is_new = has_box
                && !reply.truncated
                && reply != old_reply
                && (!reply.text.is_empty() || reply.error.is_some());
            if is_new && reply == shown_reply {
                tracker.begin_turn();
            } else if Instant::now() > deadline {
                refuse!(
                    "agent_prompt_stalled",
                    "the prompt was submitted, but no turn was seen to start"
                );
            }
            shown_reply = reply;
            Ok(())
        })?;
    }
    // Between Enter and the turn, a slow agent may have been idle once more.
    let before_turn = handle.with(|server| server.agents.running(run).map(|it| it.before_turn))?;
    Ok(Delivered { changes: delivered.changes.max(before_turn), ..delivered })
}

fn submit(server: &mut Server, run: Stay, text: &str) -> Result<Delivered, ApiError> {
    press_enter(server, run)?;
    status::mark_seen(server, run.pane);
    if text.starts_with('/') {
        ending::may_quit(server, run.pane);
    }
    let changes = server.agents.changes;
    moments::pane_state_changed(server, run.pane);
    moments::prompt_entered(server, run.pane);
    let agent = server.agents.running(run)?;
    (agent.entered_prompt, agent.dequeued) = (Some(text.to_owned()), None);
    let tracker = &mut agent.tracker;
    tracker.set_prompt(text);
    let joined = tracker.is_in_turn();
    Ok(Delivered { turn: tracker.turns_begun() + u64::from(!joined), joined, changes })
}

/// The last look and the key go out in one visit, so nothing that the server knows comes between.
fn press_enter(server: &mut Server, run: Stay) -> Result<(), ApiError> {
    let sight = fresh_sight(server, run)?;
    if sight.asks() || sight.needs_box && sight.draft.is_none() {
        return Err(left_in_box("agent_blocked", "Enter was not sent, since a dialog came up"));
    }
    if sight.person_is_typing {
        return Err(left_in_box(
            "agent_has_draft",
            "Enter was not sent, since someone began to type",
        ));
    }
    if !sight.shows_sent_text {
        return Err(left_in_box(
            "agent_prompt_failed",
            "Enter was not sent, since the agent does not show the text at its cursor",
        ));
    }
    methods::require_terminal(server, run.pane)?;
    server.write_input(run.pane, &[keyboard::enter()])
}
