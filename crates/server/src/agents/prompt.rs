//! `agent.prompt`: its queue, and the wait for the turn that a prompt begins.

use std::rc::Rc;
use std::time::Duration;

use muster_detect::State;
use muster_protocol::api::*;
use muster_protocol::wire::AlertKind;
use muster_session::TerminalId;
use tokio::task::JoinHandle;

use super::delivery::{Delivered, deliver, is_free, watch};
use super::{Stay, find_running, methods, saved, sleep, status, wait};
use crate::api::Outcome;
use crate::handle::within;
use crate::{Handle, Server, moments};

pub(super) const MAX_QUEUED_PROMPTS: usize = 64;
/// An agent that was given a prompt while at work goes on to it within this time.
const BETWEEN_TURNS: Duration = Duration::from_secs(1);

serve! {
    AgentPrompt => prompt,
}

pub async fn prompt(handle: &Handle, request: AgentPrompt) -> Outcome<AgentPromptedReply> {
    saved::until_resumed(handle, &request.target).await;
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
            let before = handle.with(|server| methods::info(server, run.pane))?;
            if !queued {
                delivered.await?;
                moments::until_facts_are_current(handle, run.pane).await;
            }
            return Ok(AgentPromptedReply {
                agent: handle.with(|server| methods::info(server, run.pane)).unwrap_or(before),
                queued,
            });
        }
    };
    let mut agent = wait::with_question(handle, run, agent).await;
    moments::until_facts_are_current(handle, run.pane).await;
    agent.pane.work = handle.with(|server| server.facts(run.pane)?.work.clone());
    Ok(AgentPromptedReply { agent, queued: false })
}

/// Delivers a prompt when the pane's agent is next idle. A later failure raises an alert.
pub fn queue_prompt(server: &mut Server, pane: TerminalId, text: &str) -> Result<(), ApiError> {
    queue_prompt_or(server, pane, text, |_| {})
}

/// Like [`queue_prompt`], and calls `missed` after such a failure.
pub fn queue_prompt_or(
    server: &mut Server,
    pane: TerminalId,
    text: &str,
    missed: impl FnOnce(&mut Server) + 'static,
) -> Result<(), ApiError> {
    if sleep::is_asleep(server, pane) {
        return sleep::wake_with(server, pane, &typable(text)?);
    }
    let run = server
        .agents
        .of(pane)
        .map(|agent| agent.run)
        .ok_or_else(|| api_error!("agent_not_found", "the pane has no agent"))?;
    let text = accept(server, run, text)?;
    let delivery = enqueue(server, run, text)?;
    server.spawn(|handle| async move {
        if !matches!(delivery.await, Ok(Ok(_))) {
            handle.with(missed);
        }
    });
    Ok(())
}

/// The text as it will be typed: an escape or a stray control character would act as a key.
pub(super) fn typable(text: &str) -> Result<Rc<str>, ApiError> {
    let text = muster_text::drop_controls(&text.replace("\r\n", "\n").replace('\r', "\n"), "\n\t");
    match text.trim_end() {
        "" => Err(api_error!("empty_agent_prompt", "there is no text to send")),
        text => Ok(text.into()),
    }
}

fn accept(server: &mut Server, run: Stay, text: &str) -> Result<Rc<str>, ApiError> {
    let text = typable(text)?;
    if !server.agents.running(run)?.launching {
        methods::require_terminal(server, run.pane)?;
    }
    Ok(text)
}

/// A delivery runs as a task of its own, so a caller who leaves never leaves half a prompt behind.
fn spawn_delivery(
    handle: &Handle,
    run: Stay,
    text: Rc<str>,
) -> JoinHandle<Result<Delivered, ApiError>> {
    let handle = handle.clone();
    tokio::task::spawn_local(async move { deliver(&handle, run, &text).await })
}

fn enqueue(
    server: &mut Server,
    run: Stay,
    text: Rc<str>,
) -> Result<JoinHandle<Result<Delivered, ApiError>>, ApiError> {
    let handle = Handle(server.this.upgrade().ok_or_else(super::not_running)?);
    let shown = server.running(run.pane)?.facts.agent.clone().unwrap_or_default();
    let agent = server.agents.running(run)?;
    if agent.queued.len() == MAX_QUEUED_PROMPTS {
        refuse!(
            "agent_prompt_failed",
            "{MAX_QUEUED_PROMPTS} prompts are queued for this agent already"
        );
    }
    agent.queued.push_back(Rc::clone(&text));
    let head = Rc::clone(&agent.queue_head);
    moments::pane_state_changed(server, run.pane);
    Ok(tokio::task::spawn_local(async move {
        let _head = head.lock().await;
        let outcome = async {
            handle
                .until_output(run.pane, |server| {
                    is_free(server, run).map(|free| free.then_some(())).transpose()
                })
                .await?;
            handle.with(|server| {
                moments::pane_state_changed(server, run.pane);
                server.agents.running(run).map(|agent| agent.dequeued = agent.queued.pop_front())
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

async fn wait_for_turn(
    handle: &Handle,
    run: Stay,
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
