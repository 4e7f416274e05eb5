//! Agents that a usage limit or a budget has stopped, and having them go on.

use std::rc::Rc;
use std::time::Duration;

use jiff::{Timestamp, Zoned};
use muster_detect::{Reason, UsageLimit};
use muster_os::now_unix_ms;
use muster_protocol::api::*;
use muster_session::TerminalId;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::{Stay, delivery, find_running, methods, status};
use crate::api::Outcome;
use crate::panes::key_inputs;
use crate::{Handle, Server, moments};

pub const RESUME_PROMPT: &str = "Continue with the task from where you were stopped.";
/// A screen gives the time cut to the minute, and clocks differ.
const AFTER_SHOWN_TIME_MS: u64 = 65_000;
const AFTER_EXACT_TIME_MS: u64 = 3_000;
/// An agent that has said that it will go on by itself is left alone this long after the reset.
const OWN_RESUME_MS: u64 = 3 * 60_000;
/// A timer stands still while the machine sleeps, so the clock is read at least this often.
const LONGEST_TIMER: Duration = Duration::from_secs(5 * 60);
/// A refusal comes within this time. After it, the next agent is resumed.
const REFUSAL: Duration = Duration::from_secs(5);

serve! {
    AgentResume => resume,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Paused {
    pub(super) shown: Option<Pause>,
    /// The time is from the agent's transcript.
    is_exact: bool,
    resumes_itself: bool,
    /// muster is to resume it at the reset.
    is_armed: bool,
    /// How often in a row muster has resumed it unasked.
    unasked_resumes: u16,
}

impl Paused {
    /// When a request is sure to be taken again.
    fn free_at(&self) -> Option<u64> {
        let margin = if self.is_exact { AFTER_EXACT_TIME_MS } else { AFTER_SHOWN_TIME_MS };
        Some(self.shown.as_ref()?.resets_at_unix_ms?.saturating_add(margin))
    }

    fn is_limit(&self) -> bool {
        self.shown.as_ref().is_some_and(|it| it.cause == PauseCause::UsageLimit)
    }

    fn show_limit(&mut self, resets_at_unix_ms: Option<u64>) {
        let reset = resets_at_unix_ms.and_then(|it| Timestamp::from_millisecond(it as i64).ok());
        let now = Zoned::now();
        let time = reset.map(|it| it.to_zoned(now.time_zone().clone()));
        let is_soon = |it: &Zoned| it.duration_since(&now).as_hours().abs() < 20;
        let time = time
            .map(|it| it.strftime(if is_soon(&it) { "%H:%M" } else { "%b %-d %H:%M" }).to_string());
        self.shown = Some(Pause {
            cause: PauseCause::UsageLimit,
            text: String::new(),
            resets_at_unix_ms,
            will_resume: false,
        });
        let is_over = self.free_at().is_some_and(|at| at <= now_unix_ms());
        let will_resume = time.is_some() && (self.is_armed || self.resumes_itself);
        let text = match time {
            None => "limited, and it does not say until when".to_owned(),
            Some(time) if is_over && !will_resume => format!("its limit was reset at {time}"),
            Some(time) => format!(
                "limited until {time}{}",
                if will_resume { ", and goes on then" } else { "" }
            ),
        };
        self.shown =
            Some(Pause { cause: PauseCause::UsageLimit, text, resets_at_unix_ms, will_resume });
    }
}

/// Runs before the pane's facts show that a turn has begun or ended.
pub(super) fn follow_turn(server: &mut Server, run: Stay, began: bool, ended: bool) {
    let screen = server
        .panes
        .get(&run.pane)
        .filter(|_| ended)
        .map(|it| it.terminal.screen_text().join("\n"));
    let Ok(agent) = server.agents.running(run) else { return };
    if began {
        agent.pause = Paused { unasked_resumes: agent.pause.unasked_resumes, ..Paused::default() };
    }
    let Some(screen) = screen.filter(|_| agent.pause.shown.is_none()) else { return };
    let reply = agent.tracker.last_reply("");
    let ending = agent.tracker.attention().map(|it| (it.reason, it.text.clone()));
    let ending = match ending.unwrap_or((Reason::Finished, String::new())) {
        (Reason::Error, text) => [text, reply.error.unwrap_or_default(), reply.text].join("\n"),
        // A reply that only mentions a limit has other words before that.
        _ => reply.text.trim_start().lines().next().unwrap_or_default().to_owned(),
    };
    match UsageLimit::read(&ending, &screen, Zoned::now) {
        Some(UsageLimit { resets_at, resumes_itself }) => {
            agent.pause.resumes_itself = resumes_itself;
            limit(server, run, resets_at.map(|it| it.as_millisecond() as u64));
        }
        None => agent.pause.unasked_resumes = 0,
    }
}

fn limit(server: &mut Server, run: Stay, resets_at_unix_ms: Option<u64>) {
    let allowed = server.config.agents.resumes_after_limit;
    if let Ok(agent) = server.agents.running(run) {
        agent.pause.is_armed |= agent.pause.unasked_resumes < allowed;
        agent.pause.show_limit(resets_at_unix_ms);
    }
    moments::pane_state_changed(server, run.pane);
    plan_reset(server, run);
}

/// The agent's transcript says that its last request was refused at a limit.
pub fn limit_recorded(server: &mut Server, pane: TerminalId, resets_at_unix_ms: Option<u64>) {
    let Some(agent) = server.agents.of_mut(pane).filter(|it| !it.tracker.is_in_turn()) else {
        return;
    };
    let (run, shown) = (agent.run, agent.pause.shown.as_ref().and_then(|it| it.resets_at_unix_ms));
    agent.pause.is_exact = resets_at_unix_ms.is_some();
    limit(server, run, resets_at_unix_ms.or(shown));
    status::publish(server, pane);
}

/// Why a new agent of this kind would get nowhere now.
pub fn obstacle(server: &Server, kind: &str) -> Option<String> {
    let agents = server.agents.panes.values().filter_map(|it| it.agent.as_ref());
    let mut limited = agents.filter(|it| it.kind == kind && it.pause.is_limit());
    let pause = limited
        .find(|it| it.pause.free_at().is_none_or(|at| at > now_unix_ms()))?
        .pause
        .shown
        .as_ref()?;
    Some(format!("{kind} is {}", pause.text.split(',').next().unwrap_or_default()))
}

pub(super) fn plan_reset(server: &mut Server, run: Stay) {
    let Some(pause) = server.agents.running(run).ok().map(|it| it.pause.clone()) else { return };
    let Some(free_at) = pause.free_at() else { return };
    let due = if pause.resumes_itself && free_at <= now_unix_ms() {
        free_at + OWN_RESUME_MS
    } else {
        free_at
    };
    let wait = Duration::from_millis(due.saturating_sub(now_unix_ms())).min(LONGEST_TIMER);
    server.after(wait, move |server| {
        let Some(agent) =
            server.agents.running(run).ok().filter(|it| it.pause.shown == pause.shown)
        else {
            return;
        };
        let paused = &mut agent.pause;
        if now_unix_ms() < free_at + if paused.resumes_itself { OWN_RESUME_MS } else { 0 } {
            plan_reset(server, run);
        } else {
            paused.resumes_itself = false;
            paused.show_limit(pause.shown.and_then(|it| it.resets_at_unix_ms));
            if paused.is_armed {
                paused.unasked_resumes += 1;
                server.spawn(move |handle| go_on(handle, run));
            }
            status::publish(server, run.pane);
        }
        server.events.watchers.wake();
    });
}

/// Stops the turn of an agent whose task has used up a budget.
pub fn interrupt(server: &mut Server, pane: TerminalId, text: String) {
    let Some(agent) = server.agents.of_mut(pane).filter(|it| it.pause.shown.is_none()) else {
        return;
    };
    agent.pause.shown = Some(Pause {
        cause: PauseCause::Budget,
        text,
        resets_at_unix_ms: None,
        will_resume: false,
    });
    let key = agent.tracker.manifest().map_or("esc", |it| it.interrupt_key()).to_owned();
    moments::pane_state_changed(server, pane);
    if let Err(error) = key_inputs(&Vec::from_iter(key.split(' ').map(String::from)))
        .and_then(|keys| server.write_input(pane, &keys))
    {
        log::warn!("cannot interrupt {}: {error}", server.pane_id(pane));
    }
}

fn resume(server: &mut Server, request: AgentResume) -> Outcome<AgentListReply> {
    let mut runs =
        request.targets.iter().map(|it| find_running(server, it)).collect::<Result<Vec<_>, _>>()?;
    if runs.is_empty() {
        runs.extend(
            server
                .session()
                .panes()
                .filter_map(|it| server.agents.of(it))
                .filter(|it| it.pause.is_limit())
                .map(|it| it.run),
        );
    }
    runs.retain(|run| server.agents.running(*run).is_ok_and(|it| it.pause.shown.is_some()));
    if runs.is_empty() {
        refuse!("agent_not_paused", "no usage limit or budget has stopped such an agent");
    }
    let lacks_time =
        |run: &Stay| server.agents.of(run.pane).is_some_and(|it| it.pause.free_at().is_none());
    if request.at_reset && runs.iter().any(lacks_time) {
        refuse!("no_reset_time", "the agent has not said when its limit resets");
    }
    for &run in &runs {
        let paused = &mut server.agents.running(run)?.pause;
        paused.unasked_resumes = 0;
        if request.at_reset {
            paused.is_armed = true;
            let resets_at_unix_ms = paused.shown.as_ref().and_then(|it| it.resets_at_unix_ms);
            limit(server, run, resets_at_unix_ms);
            status::publish(server, run.pane);
        } else {
            server.spawn(move |handle| go_on(handle, run));
        }
    }
    Ok(AgentListReply {
        agents: runs.iter().filter_map(|run| methods::info(server, run.pane).ok()).collect(),
    })
}

/// Agents are resumed in turn, so that a limit that still holds is not met by all at once.
async fn go_on(handle: Handle, run: Stay) {
    let turns = handle.with(|server| Rc::clone(&server.agents.resuming));
    let _turn = turns.lock().await;
    let is_paused =
        |server: &mut Server| server.agents.running(run).is_ok_and(|it| it.pause.shown.is_some());
    if !handle.with(is_paused) {
        return;
    }
    handle.with(|server| moments::agent_resumed(server, run.pane));
    match delivery::deliver(&handle, run, RESUME_PROMPT).await {
        Ok(_) => drop(
            timeout(
                REFUSAL,
                handle.until(|server| (!super::is_in_turn(server, run.pane)).then_some(())),
            )
            .await,
        ),
        Err(error) => handle.with(|server| {
            let Ok(agent) = server.agents.running(run) else { return };
            agent.pause.is_armed = false;
            if let Some(pause) = &mut agent.pause.shown {
                (pause.text, pause.will_resume) =
                    (format!("it could not be resumed: {}", error.message), false);
            }
            status::publish(server, run.pane);
        }),
    }
}
