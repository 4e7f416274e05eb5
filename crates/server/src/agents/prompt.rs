//! Prompts that are safe and confirmed.
//!
//! A prompt is pasted only into an empty input box. Enter follows as a write of its own, once the
//! text shows there and no dialog has come up. It counts as delivered when a turn is seen to begin.

use std::rc::Rc;
use std::time::{Duration, Instant};

use muster_detect::{Draft, State};
use muster_protocol::api::{AgentInfo, AgentPrompt, ApiError, Reply, Until};
use muster_protocol::wire::AlertKind;
use muster_session::TerminalId;
use muster_term::{Input, KeyCode, KeyEvent, Modifiers};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::{Run, ending, find_running, methods, presence, status, wait};
use crate::handle::within;
use crate::{Handle, Server, work};

const MAX_QUEUED_PROMPTS: usize = 64;
/// How long an agent may take to be ready when it has just started, and to redraw when it hasn't.
const STARTING: Duration = Duration::from_secs(60);
const REDRAWING: Duration = Duration::from_secs(2);
/// How long it may take to show a paste.
const ECHOING: Duration = Duration::from_secs(20);
/// How long each Enter gets to empty the box. Some agents miss one that comes while they are busy.
const ENTER_WAITS: [Duration; 3] =
    [Duration::from_secs(3), Duration::from_secs(7), Duration::from_secs(20)];
/// How long a turn may take to show: once the box is empty, and when there is no box to watch.
const TURN_AFTER_TAKING: Duration = Duration::from_secs(20);
const TURN_AFTER_ENTER: Duration = Duration::from_secs(5);
/// A reply that has stood this long in front of an idle agent ends a turn too short to be seen.
const UNSEEN_TURN: Duration = Duration::from_secs(1);
/// An agent that was given a prompt while at work goes on to it within this time.
const BETWEEN_TURNS: Duration = Duration::from_secs(1);

/// How things stood when a prompt was submitted.
#[derive(Clone, Copy)]
struct Delivered {
    /// The number of the turn that it began or joined; a slash command may begin none.
    turn: u64,
    joined: bool,
    changes: u64,
}

/// What an agent shows, as far as typing to it goes.
struct Sight {
    state: State,
    ready: bool,
    /// `None` when there is no input box on screen.
    draft: Option<Draft>,
    needs_box: bool,
    person_is_typing: bool,
    turns_begun: u64,
}

pub async fn prompt(handle: &Handle, request: AgentPrompt) -> Result<Reply, ApiError> {
    let (run, queued, delivery) = handle.with(|server| {
        let run = find_running(server, &request.target)?;
        let text = accept(server, run, &request.text)?;
        let is_free = server.agents.running(run)?.queued.is_empty() && is_free(server, run)?;
        let queued = request.queue && !is_free;
        let delivery = if request.queue {
            enqueue(server, run, text)?
        } else {
            spawn_delivery(handle, run, text)
        };
        Ok::<_, ApiError>((run, queued, delivery))
    })?;
    let delivered =
        async { delivery.await.map_err(|error| ApiError::new("internal_error", error))? };
    let agent = match request.wait {
        Some(wait) => {
            within(wait.timeout_ms, async {
                wait_for_turn(handle, run, delivered.await?, &wait.until).await
            })
            .await?
        }
        None => {
            if !queued {
                delivered.await?;
                work::catch_up(handle, run.pane).await;
            }
            return Ok(Reply::AgentPrompted {
                agent: handle.with(|server| methods::info(server, run.pane))?,
                queued,
            });
        }
    };
    let mut agent = wait::with_question(handle, run, agent).await;
    work::catch_up(handle, run.pane).await;
    agent.pane.work = handle.with(|server| server.panes.get(&run.pane)?.facts.work.clone());
    Ok(Reply::AgentPrompted { agent, queued: false })
}

/// Delivers a prompt when the pane's agent is next idle. A later failure raises an alert.
pub fn queue_prompt(server: &mut Server, pane: TerminalId, text: &str) -> Result<(), ApiError> {
    let run = server
        .agents
        .of(pane)
        .map(|agent| agent.run)
        .ok_or_else(|| ApiError::new("agent_not_found", "the pane has no agent"))?;
    let text = accept(server, run, text)?;
    enqueue(server, run, text).map(drop)
}

/// The text as it will be typed: an escape or a stray control character would act as a key.
pub(super) fn typable(text: &str) -> Result<Rc<str>, ApiError> {
    let text = text
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "");
    match text.trim_end() {
        "" => Err(ApiError::new("empty_agent_prompt", "there is no text to send")),
        text => Ok(text.into()),
    }
}

fn accept(server: &mut Server, run: Run, text: &str) -> Result<Rc<str>, ApiError> {
    let text = typable(text)?;
    if !server.agents.running(run)?.launching {
        methods::require_terminal(server, run.pane)?;
    }
    Ok(text)
}

/// A delivery runs as a task of its own, so a caller who leaves never leaves half a prompt behind.
fn spawn_delivery(
    handle: &Handle,
    run: Run,
    text: Rc<str>,
) -> JoinHandle<Result<Delivered, ApiError>> {
    let handle = handle.clone();
    tokio::task::spawn_local(async move { deliver(&handle, run, &text).await })
}

fn enqueue(
    server: &mut Server,
    run: Run,
    text: Rc<str>,
) -> Result<JoinHandle<Result<Delivered, ApiError>>, ApiError> {
    let handle = Handle(server.this.upgrade().ok_or_else(super::not_running)?);
    let shown = server.running(run.pane)?.facts.agent.clone().unwrap_or_default();
    let agent = server.agents.running(run)?;
    if agent.queued.len() == MAX_QUEUED_PROMPTS {
        return Err(ApiError::new(
            "agent_prompt_failed",
            format!("{MAX_QUEUED_PROMPTS} prompts are queued for this agent already"),
        ));
    }
    agent.queued.push_back(Rc::clone(&text));
    let head = Rc::clone(&agent.queue_head);
    server.survival.pane_changed(run.pane);
    Ok(tokio::task::spawn_local(async move {
        let _head = head.lock().await;
        let outcome = async {
            handle
                .until_output(run.pane, |server| {
                    is_free(server, run).map(|free| free.then_some(())).transpose()
                })
                .await?;
            handle.with(|server| {
                server.survival.pane_changed(run.pane);
                server.agents.running(run).map(|agent| agent.queued.pop_front())
            })?;
            deliver(&handle, run, &text).await
        };
        outcome.await.inspect_err(|error| {
            let body = muster_detect::Attention::new(
                muster_detect::Reason::Error,
                &format!("{}: {text}", error.message),
            )
            .text;
            handle.with(|server| {
                status::alert(
                    server,
                    run.pane,
                    AlertKind::Failure,
                    &shown,
                    "missed a queued prompt",
                    &body,
                )
            });
        })
    }))
}

/// Whether the agent is idle, with nothing in the way of a prompt.
fn is_free(server: &mut Server, run: Run) -> Result<bool, ApiError> {
    let agent = server.agents.running(run)?;
    let at_rest = agent.tracker.state() == State::Idle && !agent.tracker.is_in_turn();
    let untouched = agent.keyboard.try_lock().is_ok();
    Ok(at_rest
        && untouched
        && presence::has_terminal(server, run.pane)
        && sight(server, run)?.obstacle().is_none())
}

fn sight(server: &mut Server, run: Run) -> Result<Sight, ApiError> {
    let terminal = &server.panes.get(&run.pane).ok_or_else(super::not_running)?.terminal;
    let agent = server.agents.running(run)?;
    Ok(Sight {
        state: if agent.tracker.may_be_blocked() {
            State::Blocked
        } else {
            agent.tracker.latest_state()
        },
        ready: agent.ready,
        draft: agent.tracker.draft(terminal).map(|draft| match draft {
            Draft::Suggestion(text) if agent.typing.is_under_way() => Draft::Text(text),
            draft => draft,
        }),
        needs_box: agent.tracker.manifest().is_some_and(|manifest| manifest.needs_input_box()),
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

    /// Why nothing may be pasted now.
    fn obstacle(&self) -> Option<ApiError> {
        let (code, why) = match self.state {
            State::Blocked => (
                "agent_blocked",
                "the agent shows a dialog, which Enter would answer; use `muster agent answer`, or --queue",
            ),
            _ if !self.ready => ("agent_not_ready", "the agent has not finished starting"),
            _ if self.has_text() || self.person_is_typing => (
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
        Some(ApiError::new(code, format!("nothing was sent: {why}")))
    }
}

/// Waits until what the agent shows passes `test`, or the time is up, and returns what it shows then.
async fn watch(
    handle: &Handle,
    run: Run,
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

fn fresh_sight(server: &mut Server, run: Run) -> Result<Sight, ApiError> {
    catch_up(server, run.pane);
    sight(server, run)
}

pub(super) fn enter() -> Input {
    Input::Key(KeyEvent::new(KeyCode::Enter, Modifiers::empty()))
}

fn left_in_box(code: &str, why: &str) -> ApiError {
    ApiError::new(code, format!("{why}; the prompt may still be in the agent's input box"))
}

async fn deliver(handle: &Handle, run: Run, text: &str) -> Result<Delivered, ApiError> {
    let keyboard =
        handle.with(|server| server.agents.running(run).map(|agent| Rc::clone(&agent.keyboard)))?;
    let typing = keyboard.lock().await;
    let outcome = type_and_confirm(handle, run, text).await;
    drop(typing);
    // A queued prompt may be waiting for the keyboard.
    handle.with(|server| server.events.watchers.wake());
    outcome
}

async fn type_and_confirm(handle: &Handle, run: Run, text: &str) -> Result<Delivered, ApiError> {
    watch(handle, run, STARTING, |sight| sight.ready || sight.state == State::Blocked).await?;
    // A dialog that was just answered, or a box that was just emptied, may not be redrawn yet.
    let settled = |sight: &Sight| sight.obstacle().is_none() || sight.person_is_typing;
    let is_asking = handle.with(|server| {
        server.agents.running(run).map(|agent| {
            agent.tracker.state() == State::Blocked && agent.tracker.deadline().is_none()
        })
    })?;
    watch(handle, run, if is_asking { Duration::ZERO } else { REDRAWING }, settled).await?;

    handle.with(|server| work::expect_turn(server, run.pane));
    work::catch_up(handle, run.pane).await;
    let (before, delay, old_reply) = handle.with(|server| {
        let sight = fresh_sight(server, run)?;
        sight.obstacle().map_or(Ok(()), Err)?;
        methods::require_terminal(server, run.pane)?;
        server.write_input(run.pane, &[Input::Paste(text.to_owned())])?;
        let tracker = &server.agents.running(run)?.tracker;
        Ok::<_, ApiError>((sight, tracker.enter_delay(), tracker.last_reply("")))
    })?;
    let (has_box, needs_box) = (before.draft.is_some(), before.needs_box);
    let echoed = |sight: &Sight| !has_box || sight.has_text() || sight.state == State::Blocked;
    // Under a user's own rules, what looks like the box need not be where the text goes.
    let patience = if needs_box { ECHOING } else { REDRAWING };
    if !echoed(&watch(handle, run, patience, echoed).await?) && needs_box {
        return Err(left_in_box(
            "agent_prompt_failed",
            "Enter was not sent, since the agent never showed the text",
        ));
    }
    sleep(delay).await;

    let delivered = handle.with(|server| submit(server, run, text))?;
    let began = |sight: &Sight| !delivered.joined && sight.turns_begun >= delivered.turn;
    let taken = |sight: &Sight| began(sight) || !sight.has_text();
    for (attempt, limit) in ENTER_WAITS.into_iter().enumerate() {
        if taken(&watch(handle, run, limit, taken).await?) {
            break;
        }
        if attempt + 1 == ENTER_WAITS.len() {
            return Err(left_in_box("agent_prompt_stalled", "the agent did not take the prompt"));
        }
        handle.with(|server| press_enter(server, run))?;
    }
    handle.with(|server| status::note_prompt(server, run.pane, text));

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
                return Err(ApiError::new(
                    "agent_prompt_stalled",
                    "the prompt was submitted, but no turn was seen to start",
                ));
            }
            shown_reply = reply;
            Ok(())
        })?;
    }
    Ok(delivered)
}

fn submit(server: &mut Server, run: Run, text: &str) -> Result<Delivered, ApiError> {
    press_enter(server, run)?;
    status::mark_seen(server, run.pane);
    if text.starts_with('/') {
        ending::may_quit(server, run.pane);
    }
    let changes = server.agents.changes;
    let tracker = &mut server.agents.running(run)?.tracker;
    tracker.set_prompt(text);
    let joined = tracker.is_in_turn();
    Ok(Delivered { turn: tracker.turns_begun() + u64::from(!joined), joined, changes })
}

/// The last look and the key go out in one visit, so nothing that the server knows comes between.
fn press_enter(server: &mut Server, run: Run) -> Result<(), ApiError> {
    let sight = fresh_sight(server, run)?;
    if sight.state == State::Blocked || sight.needs_box && sight.draft.is_none() {
        return Err(left_in_box("agent_blocked", "Enter was not sent, since a dialog came up"));
    }
    if sight.person_is_typing {
        return Err(left_in_box(
            "agent_has_draft",
            "Enter was not sent, since someone began to type",
        ));
    }
    methods::require_terminal(server, run.pane)?;
    server.write_input(run.pane, &[enter()])
}

async fn wait_for_turn(
    handle: &Handle,
    run: Run,
    delivered: Delivered,
    goals: &[Until],
) -> Result<AgentInfo, ApiError> {
    let Delivered { mut turn, mut changes, joined } = delivered;
    let has_stopped = |server: &mut Server, turn| {
        server.agents.running(run).map(|agent| {
            agent.tracker.turns_ended() >= turn || agent.tracker.state() == State::Blocked
        })
    };
    if joined {
        handle
            .until(|server| {
                has_stopped(server, turn).map(|stopped| stopped.then_some(())).transpose()
            })
            .await?;
        let ended_at = handle.with(|server| server.agents.changes);
        if watch(handle, run, BETWEEN_TURNS, |sight| {
            sight.turns_begun > turn || sight.state == State::Blocked
        })
        .await?
        .turns_begun
            > turn
        {
            (turn, changes) = (turn + 1, ended_at);
        }
    }
    handle
        .until(|server| {
            // A turn can have begun while the status is still the idle one from before.
            let is_stale = |server: &mut Server| {
                Ok(!has_stopped(server, turn)?
                    && server.agents.running(run)?.tracker.state() == State::Idle)
            };
            is_stale(server)
                .and_then(
                    |stale| {
                        if stale { Ok(None) } else { wait::reached(server, run, goals, changes) }
                    },
                )
                .transpose()
        })
        .await
}
