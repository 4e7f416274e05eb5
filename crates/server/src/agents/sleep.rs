//! Ending an idle agent's process to free its memory, and bringing it back when it is wanted.
//!
//! The pane's output is thrown away meanwhile, so its screen stays as the agent left it. What is
//! typed there is held, and given to the agent once that is ready.

use std::time::Duration;

use muster_detect::{State, Stroke};
use muster_os::load::Table;
use muster_os::process::{self, Process, Signal};
use muster_protocol::api::*;
use muster_protocol::wire::{AlertKind, PaneFacts};
use muster_session::TerminalId;
use muster_term::Input;
use tokio::time::{sleep, timeout};

use super::prompt::MAX_QUEUED_PROMPTS;
use super::{
    RelaunchKind, Stay, delivery, find, find_running, methods, presence, relaunch, saved, shell,
    status,
};
use crate::api::Outcome;
use crate::clients::is_deliberate;
use crate::memos::Lasts;
use crate::{Handle, Server, moments, readiness};

const HELD_MEMO: &str = "typed while asleep";
const WAKING_MEMO: &str = "waking";
const MAX_HELD_INPUTS: usize = 10_000;
/// How long an agent gets to save its things, and to come back.
const ENDING: Duration = Duration::from_secs(5);
const WAKING: Duration = Duration::from_secs(120);
/// An Enter that follows text at once is taken for a part of a paste.
const BEFORE_ENTER: Duration = Duration::from_millis(400);
/// Servers that an agent starts when it first needs them, and would start again.
const HELPER_WORDS: [&str; 6] =
    ["mcp", "lsp", "language-server", "langserver", "app-server", "caffeinate"];

serve! {
    AgentSleep => request_sleep,
    AgentWake => request_wake,
}

#[derive(Default)]
pub(super) struct Sleep {
    /// The process group that was told to end.
    ended_group: Option<u32>,
    is_waking: bool,
    held: Vec<Input>,
}

fn state(server: &Server, pane: TerminalId) -> Option<&Sleep> {
    server.agents.panes.get(&pane)?.sleep.as_ref()
}

/// Until its process is back.
pub fn is_asleep(server: &Server, pane: TerminalId) -> bool {
    state(server, pane).is_some() && server.agents.of(pane).is_none()
}

pub(super) fn is_waking(server: &Server, pane: TerminalId) -> bool {
    state(server, pane).is_some_and(|it| it.is_waking)
}

/// Whether a process that is found in the pane is an agent to follow, and not the one that is ending.
pub(super) fn admits(server: &Server, pane: TerminalId, group: u32) -> bool {
    state(server, pane).is_none_or(|it| it.is_waking && it.ended_group != Some(group))
}

/// Why the pane's agent cannot sleep now.
pub fn obstacle(server: &mut Server, pane: TerminalId) -> Option<String> {
    let Some(run) = server.agents.of(pane).map(|it| it.run) else {
        return Some("is not running".into());
    };
    delivery::catch_up(server, pane);
    let agent = server.agents.of(pane)?;
    let pid = agent.process.as_ref().filter(|it| !it.identity.is_carrier).map(|it| it.identity.pid);
    let why = match agent.tracker.state() {
        State::Working => "is at work",
        State::Blocked => "shows a dialog",
        _ if agent.has_failed() => "has stopped at an error or a limit",
        _ if super::has_prompt_coming(server, pane) => "has a prompt waiting",
        _ if pid.is_none() => "has no process of its own here",
        _ if !delivery::is_free(server, run).unwrap_or(false) => {
            "has a draft or a menu open, or is still starting"
        }
        _ => "",
    };
    if !why.is_empty() {
        return Some(why.to_owned());
    }
    let own = super::own_processes(server, pane);
    let is_helper = |it: &Process| {
        it.argv.iter().any(|word| HELPER_WORDS.iter().any(|name| word.contains(name)))
    };
    let children =
        Vec::from_iter(process::descendants(pid?).into_iter().filter_map(Process::inspect));
    let helpers = Vec::from_iter(children.iter().filter(|it| is_helper(it)).map(|it| it.pid));
    let is_job = |it: &&Process| {
        !own.contains(&it.pid)
            && ![it.pid]
                .into_iter()
                .chain(process::ancestors(it.pid))
                .any(|it| helpers.contains(&it))
    };
    if let Some(job) = children.iter().rfind(is_job) {
        return Some(format!("has a job in the background ({}, process {})", job.name, job.pid));
    }
    match saved::save(server, pane).and_then(|it| relaunch(server, &it, None)).map(|it| it.kind) {
        Some(RelaunchKind::Resume | RelaunchKind::Anew) => None,
        Some(RelaunchKind::Doubtful(why)) => {
            Some(format!("could not be resumed as it was launched: {why}"))
        }
        _ => Some("has no conversation that muster can resume; a hook has to name one".into()),
    }
}

async fn request_sleep(handle: &Handle, request: AgentTarget) -> Outcome<AgentInfoReply> {
    let pane = handle.with(|server| find(server, &request.target))?;
    if !handle.with(|server| is_asleep(server, pane)) {
        handle.with(|server| find_running(server, &request.target))?;
        crate::moments::before_sleep(handle, pane).await;
        let refused = |why| api_error!("agent_cannot_sleep", "{} {why}", request.target);
        put_to_sleep(handle, pane).await.map_err(refused)?;
    }
    Ok(AgentInfoReply { agent: handle.with(|server| methods::info(server, pane))? })
}

async fn put_to_sleep(handle: &Handle, pane: TerminalId) -> Result<(), String> {
    let processes = handle.with(|server| {
        obstacle(server, pane).map_or(Ok(()), Err)?;
        let group = presence::foreground_group(server, pane).ok_or("has left")?;
        let mut saved = saved::save(server, pane).ok_or("has left")?.lasting();
        saved.asleep = true;
        let watch = server.agents.panes.entry(pane).or_default();
        (watch.agent, watch.awaited) = (None, Some(saved));
        watch.sleep = Some(Sleep { ended_group: Some(group), ..Sleep::default() });
        server.panes.entry(pane).and_modify(|it| it.muted = true);
        server.update_facts(pane, |facts| facts.agent.iter_mut().for_each(|it| it.asleep = true));
        let table = Table::read();
        let members = process::group_members(group).into_iter().map(|it| it.pid);
        // Codex's daemon serves the other panes too.
        let is_shared = |pid| {
            Process::inspect(pid).is_some_and(|it| it.argv.iter().any(|word| word == "app-server"))
        };
        let all = members
            .flat_map(|pid| table.tree(pid, |it| is_shared(it.pid)))
            .filter_map(|it| Process::inspect(it.pid));
        let all = Vec::from_iter(all);
        all.iter().for_each(|it| drop(process::signal(it.pid, Signal::TERM)));
        Ok::<_, String>(all)
    })?;
    let deadline = tokio::time::Instant::now() + ENDING;
    for process in processes.iter().filter(|it| it.is_alive()) {
        let _ = tokio::time::timeout_at(deadline, readiness::process_ended(process.pid)).await;
        if process.is_alive() && process::signal(process.pid, Signal::KILL).is_ok() {
            let _ = timeout(ENDING, readiness::process_ended(process.pid)).await;
        }
    }
    Ok(())
}

/// Plans the sleep of an agent that has just come to rest.
pub fn facts_changed(server: &mut Server, pane: TerminalId, before: &PaneFacts) {
    let at_rest = |facts: &PaneFacts| {
        let agent =
            facts.agent.as_ref().filter(|it| matches!(it.status, Status::Idle | Status::Done));
        agent.filter(|it| !it.asleep).map(|it| it.state_change_seq)
    };
    if server
        .panes
        .get(&pane)
        .and_then(|it| at_rest(&it.facts))
        .is_some_and(|now| Some(now) != at_rest(before))
    {
        plan_sleep(server, pane);
    }
}

pub fn plan_sleep(server: &mut Server, pane: TerminalId) {
    let idle_for = Duration::from_secs_f64(server.config.agents.sleep_after_minutes * 60.0);
    let rest =
        move |server: &Server| server.agents.of(pane).map(|it| (it.run, it.tracker.turns_begun()));
    let Some(planned) = rest(server).filter(|_| !idle_for.is_zero()) else { return };
    server.spawn(move |handle| async move {
        loop {
            sleep(idle_for).await;
            let is_wanted = |server: &Server| {
                server.config.agents.sleep_after_minutes > 0.0 && rest(server) == Some(planned)
            };
            let (is_wanted, is_in_view) = handle.with(|server| {
                (is_wanted(server), server.clients.latest().is_some() && server.is_in_view(pane))
            });
            if !is_wanted || !is_in_view && put_to_sleep(&handle, pane).await.is_ok() {
                return;
            }
        }
    });
}

/// A new server goes on with the sleep, or with the waking.
pub(super) fn restore(server: &mut Server, pane: TerminalId) {
    let held: Vec<Input> = server.recall(pane, HELD_MEMO).unwrap_or_default();
    let watch = server.agents.panes.entry(pane).or_default();
    let is_wanted = !held.is_empty() || watch.awaited.iter().any(|it| !it.queue.is_empty());
    watch.sleep = Some(Sleep { held, ..Sleep::default() });
    server.panes.entry(pane).and_modify(|it| it.muted = true);
    let was_waking = server.recall::<bool>(pane, WAKING_MEMO) == Some(true);
    if is_wanted || was_waking {
        server.after(Duration::ZERO, move |server| wake(server, pane));
    }
}

/// Whether this input waits for the agent, or is dropped for meaning nothing to a sleeper.
pub fn holds_input(
    server: &mut Server,
    pane: TerminalId,
    inputs: &[Input],
) -> Result<bool, ApiError> {
    // A dialog at its start takes the keys, and what was held waits behind that.
    let asks = server.agents.of(pane).is_some_and(|it| it.tracker.may_be_blocked());
    let Some(sleep) =
        server.agents.panes.get_mut(&pane).and_then(|it| it.sleep.as_mut()).filter(|_| !asks)
    else {
        return Ok(false);
    };
    let typed = Vec::from_iter(
        inputs.iter().filter(|it| is_deliberate(it) && !matches!(it, Input::Mouse(_))).cloned(),
    );
    if sleep.held.len() + typed.len() > MAX_HELD_INPUTS {
        refuse!("pane_send_failed", "nothing was sent: the agent is still waking");
    }
    if !typed.is_empty() {
        sleep.held.extend(typed);
        remember_held(server, pane);
        wake(server, pane);
    }
    Ok(true)
}

fn remember_held(server: &mut Server, pane: TerminalId) {
    let held = state(server, pane).map(|it| it.held.clone()).unwrap_or_default();
    server.remember(pane, HELD_MEMO, Lasts::Process, &held);
}

pub(super) fn wake_with(
    server: &mut Server,
    pane: TerminalId,
    prompt: &str,
) -> Result<(), ApiError> {
    let awaited = server.agents.panes.get_mut(&pane).and_then(|it| it.awaited.as_mut());
    let awaited = awaited.filter(|it| it.queue.len() < MAX_QUEUED_PROMPTS);
    awaited
        .ok_or_else(|| api_error!("agent_prompt_failed", "the agent's queue is full"))?
        .queue
        .push(prompt.to_owned());
    moments::pane_state_changed(server, pane);
    wake(server, pane);
    Ok(())
}

async fn request_wake(handle: &Handle, request: AgentTarget) -> Outcome<AgentInfoReply> {
    let pane = handle.with(|server| find(server, &request.target))?;
    wake_and_wait(handle, pane).await;
    handle.with(|server| {
        find_running(server, &request.target)?;
        Ok(AgentInfoReply { agent: methods::info(server, pane)? })
    })
}

/// Ends once the agent is back and has what was typed, asks something, or has failed to wake.
pub(super) async fn wake_and_wait(handle: &Handle, pane: TerminalId) {
    handle.with(|server| wake(server, pane));
    let asks =
        |server: &Server| server.agents.of(pane).is_some_and(|it| it.tracker.may_be_blocked());
    handle.until(|server| (!is_waking(server, pane) || asks(server)).then_some(())).await;
}

fn wake(server: &mut Server, pane: TerminalId) {
    let sleep = server.agents.panes.get_mut(&pane).and_then(|it| it.sleep.as_mut());
    if sleep.is_some_and(|it| !std::mem::replace(&mut it.is_waking, true)) {
        server.remember(pane, WAKING_MEMO, Lasts::Process, &true);
        server.spawn(move |handle| async move {
            let outcome = match timeout(WAKING, bring_back(&handle, pane)).await {
                Ok(Ok(run)) => hand_over_input(&handle, run).await,
                Ok(Err(why)) => Err(why),
                Err(_) => Err("it did not start in time".to_owned()),
            };
            handle.with(|server| end_waking(server, pane, outcome));
        });
    }
}

async fn bring_back(handle: &Handle, pane: TerminalId) -> Result<Stay, String> {
    if let Some(group) = handle.with(|server| state(server, pane)?.ended_group) {
        let _ = timeout(2 * ENDING, readiness::process_ended(group)).await;
    }
    handle.with(|server| {
        server.drain_output(pane);
        let state = server.panes.get_mut(&pane).filter(|it| it.muted)?;
        state.muted = false;
        presence::look(server, pane);
        // The last server may have started it already.
        if server.agents.of(pane).is_none() {
            shell::take_back_terminal(server, pane);
        }
        Some(())
    });
    if shell::until_prompt(handle, pane, |server| is_asleep(server, pane)).await {
        handle.with(|server| {
            let saved = server.agents.panes.get(&pane).and_then(|it| it.awaited.as_ref());
            let command = saved
                .and_then(|it| relaunch(server, it, None))
                .ok_or("its conversation is not known")?;
            if command.kind == RelaunchKind::Anew {
                saved::start_anew(server, pane);
            }
            let line =
                shell::line_for_script(server, pane, &command.script).map_err(|it| it.message)?;
            presence::expect_command(server, pane);
            shell::write_line(server, pane, &line).map_err(|it| it.message)
        })?;
    }
    handle
        .until(|server| {
            server
                .agents
                .of(pane)
                .map(|it| Ok(it.run))
                .or(server.running(pane).err().map(|it| Err(it.message)))
        })
        .await
}

async fn hand_over_input(handle: &Handle, run: Stay) -> Result<(), String> {
    let gone = |_| "it ended again at once".to_owned();
    loop {
        let is_ready = |server: &mut Server| {
            server
                .agents
                .running(run)
                .map(|it| (it.ready && !it.tracker.may_be_blocked()).then_some(()))
                .transpose()
        };
        handle.until(is_ready).await.map_err(gone)?;
        let next = handle.with(|server| state(server, run.pane)?.held.first().cloned());
        let Some(next) = next else { return Ok(()) };
        if Stroke::all_of(&next).contains(&Stroke::Enter) {
            sleep(BEFORE_ENTER).await;
        }
        handle.with(|server| {
            let held = &mut server.agents.panes.get_mut(&run.pane)?.sleep.as_mut()?.held;
            let text = held
                .iter()
                .skip(1)
                .take_while(|it| !Stroke::all_of(it).contains(&Stroke::Enter))
                .count();
            let inputs = Vec::from_iter(held.drain(..=text));
            remember_held(server, run.pane);
            server.send_input_now(run.pane, &inputs).ok()
        });
    }
}

fn end_waking(server: &mut Server, pane: TerminalId, outcome: Result<(), String>) {
    server.remember(pane, WAKING_MEMO, Lasts::Process, &false);
    let Some(watch) = server.agents.panes.get_mut(&pane) else { return };
    let held = watch.sleep.take().map(|it| it.held).unwrap_or_default();
    let queued = watch.awaited.take().map(|it| it.queue).unwrap_or_default();
    remember_held(server, pane);
    server.events.watchers.wake();
    let (Err(why), Some(state)) = (outcome, server.panes.get_mut(&pane)) else { return };
    // The shell has the terminal now, so what was meant for the agent is shown there, not typed.
    let typed: Vec<u8> = held.iter().flat_map(|it| state.terminal.encode(it)).collect();
    for text in [String::from_utf8_lossy(&typed).into_owned()]
        .iter()
        .chain(&queued)
        .filter(|it| !it.is_empty())
    {
        state.terminal.feed(&crate::panes::remark(&format!("Not delivered: {text}")));
    }
    state.checkpoint();
    let shown = state.facts.agent.clone().unwrap_or_default();
    server.show_output(pane);
    let text = format!("did not wake: {why}");
    status::alert(server, pane, AlertKind::Failure, &shown, "did not wake", &why);
    server.update_facts(pane, |facts| {
        facts.agent = Some(muster_protocol::wire::AgentFacts {
            asleep: false,
            status: Status::Unknown,
            ..shown
        });
        let since_unix_ms = muster_os::now_unix_ms();
        facts.attention = Some(Attention {
            reason: AttentionReason::Crashed,
            text,
            since_unix_ms,
            resets_at_unix_ms: None,
        });
    });
}
