//! The `work.*` methods, which the inspector is made of, and what agents' hooks ask.

use std::time::Duration;

use muster_ledger::{DecisionId, Ledger, Presence};
use muster_protocol::api::*;
use muster_protocol::wire::Role;
use muster_session::TerminalId;
use tokio::sync::oneshot;

use super::worktree::Worktree;
use super::{ask, catch_up, look_again, notice, refusal};
use crate::api::{Caller, Outcome};
use crate::handle::off_loop;
use crate::{Handle, Server, agents};

serve! {
    WorkInspect => inspect,
    WorkLog => log,
    WorkDiff => diff,
    WorkCheck => check,
    WorkSendFailure => send_failure,
    WorkDecide => decide,
    WorkTrust => trust,
    WorkClose => close,
    WorkRoute => route,
    WorkTyped => typed,
    WorkCaller => |server: &mut Server, caller: Caller, request: WorkCaller| {
        crate::agents::note_conversation(server, caller.pid.zip(request.conversation));
        let pane = caller.actor(server).pane.and_then(|it| server.pane_info(it).ok());
        Ok(WorkCallerReply { under_agent: caller.is_agents(server), pane })
    },
}

fn find(handle: &Handle, pane_id: &str) -> Result<TerminalId, ApiError> {
    handle.with(|server| server.find_pane(pane_id))
}

/// Makes a change, and answers once the pane's facts show it.
async fn act(
    handle: &Handle,
    pane: TerminalId,
    job: impl FnOnce(&mut Worktree) -> muster_ledger::Result<()> + Send + 'static,
) -> Outcome<OkReply> {
    ask(handle, pane, job).await?;
    catch_up(handle, pane).await;
    Ok(OkReply {})
}

fn require_person(handle: &Handle, caller: Caller) -> Result<Presence, ApiError> {
    let role = handle.with(|server| Some(server.clients.get(caller.client?)?.role));
    (role == Some(Role::Interface)).then_some(Presence::Client).ok_or_else(|| {
        api_error!("human_required", "only a person can do this, at an attached client")
    })
}

pub async fn inspect(handle: &Handle, request: WorkTarget) -> Outcome<WorkInspectionReply> {
    let pane = find(handle, &request.pane_id)?;
    let inspection = ask(handle, pane, move |worktree| worktree.inspect(pane)).await?;
    Ok(WorkInspectionReply { inspection })
}

pub async fn log(handle: &Handle, request: WorkLog) -> Outcome<WorkTextReply> {
    let pane = find(handle, &request.pane_id)?;
    let text = match (request.check, request.evidence_id, request.decision_id) {
        (None, None, Some(id)) => {
            let id = id.parse().map_err(ApiError::invalid_request)?;
            ask(handle, pane, move |worktree| worktree.decision_diff(id)).await?
        }
        (Some(name), None, None) => ask(handle, pane, move |it| it.check_log(pane, &name)).await?,
        (None, Some(id), None) => {
            let id = id.parse().map_err(ApiError::invalid_request)?;
            ask(handle, pane, move |worktree| worktree.evidence_text(id)).await?
        }
        _ => {
            return Err(ApiError::invalid_request(
                "give one of check, evidence_id and decision_id",
            ));
        }
    };
    Ok(WorkTextReply { text })
}

pub async fn diff(handle: &Handle, request: WorkTarget) -> Outcome<WorkTextReply> {
    let pane = find(handle, &request.pane_id)?;
    Ok(WorkTextReply { text: ask(handle, pane, move |worktree| worktree.diff(pane)).await? })
}

pub async fn check(handle: &Handle, request: WorkTarget) -> Outcome<OkReply> {
    let pane = find(handle, &request.pane_id)?;
    act(handle, pane, move |worktree| worktree.check_now(pane)).await
}

pub async fn send_failure(handle: &Handle, request: WorkTarget) -> Outcome<WorkTextReply> {
    let pane = find(handle, &request.pane_id)?;
    let text = ask(handle, pane, move |worktree| worktree.failure_to_send(pane)).await?;
    handle.with(|server| agents::queue_prompt(server, pane, &text))?;
    Ok(WorkTextReply { text })
}

pub async fn decide(handle: &Handle, caller: Caller, request: WorkDecide) -> Outcome<OkReply> {
    let (presence, pane) = (require_person(handle, caller)?, find(handle, &request.pane_id)?);
    let id: DecisionId = request.decision_id.parse().map_err(ApiError::invalid_request)?;
    let answer = if request.approve { Ledger::approve } else { Ledger::reject };
    act(handle, pane, move |worktree| {
        answer(&worktree.ledger_to_change(pane)?, id, request.note, presence).map(drop)
    })
    .await
}

pub async fn trust(handle: &Handle, caller: Caller, request: WorkTrust) -> Outcome<OkReply> {
    let (presence, pane) = (require_person(handle, caller)?, find(handle, &request.pane_id)?);
    act(handle, pane, move |worktree| {
        worktree.ledger_to_change(pane)?.trust(&request.digest, presence)?;
        // Trusting that there are no checks any more leaves nothing to run.
        worktree.check_now(pane).or(Ok(()))
    })
    .await
}

pub async fn close(handle: &Handle, request: WorkTarget) -> Outcome<OkReply> {
    let pane = find(handle, &request.pane_id)?;
    let (ledger, goal) = ask(handle, pane, move |worktree| worktree.goal_to_close(pane)).await?;
    // This waits for a run of the checks, which the worktree's own thread must never do.
    off_loop(move || ledger.close_goal(Some(goal)).map_err(refusal)).await?;
    handle.with(|server| look_again(server, pane));
    catch_up(handle, pane).await;
    Ok(OkReply {})
}

pub async fn route(handle: &Handle, request: WorkRoute) -> Outcome<OkReply> {
    let pane = find(handle, &request.pane_id)?;
    act(handle, pane, move |worktree| worktree.override_route(pane, request.route)).await
}

pub fn typed(server: &mut Server, request: WorkTyped) -> Outcome<OkReply> {
    let at = server.work.typed_at.get(&server.find_pane(&request.pane_id)?);
    // The question was timed in the pane, a moment before this request set out.
    let within = Duration::from_millis(request.within_ms.saturating_add(1000));
    let by_person = at.is_some_and(|at| at.elapsed() <= within);
    by_person.then_some(OkReply {}).ok_or_else(|| {
        api_error!("human_required", "the answer did not come from an attached client's keyboard")
    })
}

/// Answers an agent's hook. Whatever goes wrong here lets the agent go on.
pub async fn hook(handle: &Handle, pane: TerminalId, event: HookEvent) -> HookOutcome {
    let prompt = if let HookEvent::Prompt { text } = &event { Some(text.clone()) } else { None };
    let unrecorded = prompt.is_some() && !handle.with(|server| server.config.work.record_prompts);
    let event = if unrecorded { HookEvent::Prompt { text: String::new() } } else { event };
    let (reply, outcome) = oneshot::channel();
    if let Err(error) = ask(handle, pane, move |worktree| worktree.hook(pane, event, reply)).await {
        log::warn!("a hook went unanswered: {}", error.message);
    }
    let mut outcome: HookOutcome = outcome.await.unwrap_or_default();
    let notice = prompt.and_then(|text| handle.with(|server| notice::take(server, pane, &text)));
    outcome.context = notice.into_iter().chain(outcome.context).reduce(|a, b| format!("{a}\n{b}"));
    outcome
}
