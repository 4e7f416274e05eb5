//! Waiting for an agent's status or verdict.

use std::time::Duration;

use muster_protocol::api::*;
use muster_session::{Attention, AttentionReason, Status, TerminalId};
use tokio::time::timeout;

use super::{Agent, Stay, find, find_running, methods, sleep};
use crate::api::Outcome;
use crate::handle::within;
use crate::{Handle, Server, moments};

/// Some agents hold a dialog back for a moment after the last key.
const DRAWING_A_DIALOG: Duration = Duration::from_secs(3);
const AT_REST: [Until; 3] =
    [Until::Status(Status::Idle), Until::Status(Status::Done), Until::Status(Status::Blocked)];

serve! {
    AgentWait => wait,
    AgentWaitMany => wait_for_many,
}

/// One agent that is waited for.
struct Awaited {
    pane: TerminalId,
    /// Absent while it sleeps.
    run: Option<Stay>,
    since: u64,
}

impl Awaited {
    fn find(server: &mut Server, target: &str, goals: &[Until]) -> Outcome<Self> {
        let pane = find(server, target)?;
        let run =
            (!sleep::is_asleep(server, pane)).then(|| find_running(server, target)).transpose()?;
        if goals.iter().any(|goal| !matches!(goal, Until::Status(_))) {
            moments::verdict_awaited(server, pane);
        }
        Ok(Self { pane, run, since: server.agents.changes })
    }

    fn reached(&mut self, server: &mut Server, goals: &[Until]) -> Outcome<Option<AgentInfo>> {
        if !sleep::is_asleep(server, self.pane) {
            let woken = server.agents.of(self.pane).map(|it| it.run);
            self.run = self.run.or(woken);
            let reached =
                reached(server, self.run.ok_or_else(super::not_running)?, goals, self.since)?;
            return Ok(reached.filter(|it| {
                it.pane.agent_status == Status::Blocked || !sleep::is_waking(server, self.pane)
            }));
        }
        self.run = None;
        let (is_settled, record) =
            (moments::has_settled(server, self.pane), methods::info(server, self.pane)?);
        let is_met = |goal: &Until| match *goal {
            Until::Status(wanted) => wanted == record.pane.agent_status,
            Until::Verdict(wanted) => {
                is_settled && record.pane.work.iter().any(|it| it.ruling.verdict == wanted)
            }
            Until::Outcome(_) => is_settled,
        };
        let is_met =
            !sleep::is_waking(server, self.pane) && (goals.is_empty() || goals.iter().any(is_met));
        Ok(is_met.then_some(record))
    }
}

pub async fn wait(handle: &Handle, request: AgentWait) -> Outcome<AgentInfoReply> {
    let mut awaited =
        handle.with(|server| Awaited::find(server, &request.target, &request.until))?;
    let reached = handle.until(|server| awaited.reached(server, &request.until).transpose());
    let mut agent = within(request.timeout_ms, reached).await?;
    if let Some(run) = awaited.run {
        agent = with_question(handle, run, agent).await;
    }
    Ok(AgentInfoReply { agent })
}

/// The reply has those that got there, in the order in which they did.
async fn wait_for_many(handle: &Handle, request: AgentWaitMany) -> Outcome<AgentListReply> {
    let AgentWaitMany { targets, all, until, timeout_ms } = request;
    let find = |server: &mut Server| {
        targets.iter().map(|it| Ok((it, Awaited::find(server, it, &until)?))).collect()
    };
    let (mut left, mut agents) = (handle.with::<Outcome<Vec<_>>>(find)?, Vec::new());
    let mut first_ended = None;
    let arrived = handle.until(|server| {
        left.retain_mut(|(target, awaited)| match awaited.reached(server, &until) {
            Ok(reached) => reached.map(|agent| agents.push(agent)).is_none(),
            Err(error) => {
                first_ended.get_or_insert(api_error!(&error.code, "{target}: {}", error.message));
                false
            }
        });
        match &first_ended {
            _ if !all && !agents.is_empty() => Some(Ok(())),
            Some(error) if all || left.is_empty() => Some(Err(error.clone())),
            _ => left.is_empty().then_some(Ok(())),
        }
    });
    let outcome = within(timeout_ms, arrived).await;
    outcome.map(|()| AgentListReply { agents }).map_err(|mut error| {
        let names = Vec::from_iter(left.iter().map(|it| it.0.as_str())).join(", ");
        error.message.extend((error.code == "timeout").then(|| format!(", waiting for {names}")));
        error
    })
}

impl Agent {
    /// A queue holds at an error, so its prompts are then on no way.
    fn has_prompt_on_its_way(&self, attention: Option<&Attention>) -> bool {
        let has_erred = attention.is_some_and(|it| it.reason == AttentionReason::Error);
        !self.queued.is_empty() && !has_erred || self.keyboard.try_lock().is_err()
    }
}

/// Waits for a dialog that the agent has reported but not yet drawn, and says whether there was one.
pub(super) async fn for_dialog(handle: &Handle, run: Stay) -> bool {
    let is_coming = |server: &mut Server| {
        server.agents.running(run).is_ok_and(|agent| agent.tracker.expects_dialog())
    };
    let drawn = handle.until(|server| (!is_coming(server)).then_some(()));
    handle.with(is_coming) && timeout(DRAWING_A_DIALOG, drawn).await.is_ok()
}

/// Whoever waited for a blocked agent wants to know what it asks.
pub(super) async fn with_question(handle: &Handle, run: Stay, record: AgentInfo) -> AgentInfo {
    if record.pane.agent_status != Status::Blocked || !for_dialog(handle, run).await {
        return record;
    }
    let later = handle.with(|server| methods::info(server, run.pane)).ok();
    later.filter(|later| later.question.is_some()).unwrap_or(record)
}

/// The agent's record, if one of the goals holds now or has held after the change numbered `since`.
pub(super) fn reached(
    server: &mut Server,
    run: Stay,
    goals: &[Until],
    since: u64,
) -> Result<Option<AgentInfo>, ApiError> {
    let verdict_is_current = moments::facts_are_current(server, run.pane);
    let checks_are_over = moments::has_settled(server, run.pane);
    let facts = &server.panes.get(&run.pane).ok_or_else(super::not_running)?.facts;
    let agent = server.agents.running(run)?;
    let status = facts.status();
    let met = |goal: &Until| match *goal {
        Until::Status(wanted) => (wanted == status
            || agent.entered.get(&wanted).is_some_and(|&at| at > since))
        .then_some(wanted),
        // While a turn goes on, the verdict is about the turn before.
        Until::Verdict(wanted) => {
            let in_turn = agent.tracker.is_in_turn();
            (!in_turn
                && verdict_is_current
                && facts.work.as_ref().map(|work| work.ruling.verdict).unwrap_or_default()
                    == wanted)
                .then_some(status)
        }
        Until::Outcome(_) => {
            let has_more_to_do = agent.launching
                || agent.tracker.is_in_turn()
                || agent.has_prompt_on_its_way(facts.attention.as_ref());
            (status == Status::Blocked || !has_more_to_do && checks_are_over).then_some(status)
        }
    };
    let goals = if goals.is_empty() { &AT_REST } else { goals };
    let Some(status) = goals.iter().filter_map(met).max_by_key(|&met| met == status) else {
        return Ok(None);
    };
    let mut record = methods::info(server, run.pane)?;
    record.pane.agent_status = status;
    Ok(Some(record))
}
