//! Starting plugins' commands, and the log of how they ended.

use std::collections::VecDeque;
use std::io;

use muster_os::now_unix_ms;
use muster_protocol::api::*;

use super::context;
use crate::api::Outcome;
use crate::background::{self, Finished};
use crate::panes::Launch;
use crate::{Handle, Server};

const MAX_RUNNING: usize = 32;
/// Hooks beyond `MAX_RUNNING` wait their turn, so that a burst of events loses none.
const MAX_WAITING: usize = 1024;
const MAX_LOGS: usize = 200;
const DEFAULT_LISTED: usize = 50;

serve! {
    PluginLogList => list_logs,
}

#[derive(Default)]
pub struct Runs {
    logs: VecDeque<PluginLog>,
    started: u64,
    running: usize,
    waiting: VecDeque<(String, Launch)>,
}

#[derive(Clone, Copy)]
pub enum Cause<'a> {
    Startup,
    Action(&'a str),
    Event(&'a EventEnvelope),
}

/// Starts a command without waiting for it. A refusal is logged too.
pub fn start(
    server: &mut Server,
    plugin: &PluginInfo,
    command: &[String],
    context: &PluginContext,
    cause: Cause,
) -> Result<PluginLog, ApiError> {
    let (action_id, event, event_json) = match cause {
        Cause::Startup => (None, Some("startup".to_owned()), None),
        Cause::Action(id) => (Some(id.to_owned()), None, None),
        Cause::Event(envelope) => {
            (None, Some(envelope.data.name().to_owned()), serde_json::to_string(envelope).ok())
        }
    };
    let variables = vec![
        ("PANE_ID", context.focused_pane_id.clone()),
        ("PLUGIN_ACTION_ID", action_id.clone()),
        ("PLUGIN_EVENT", event.clone()),
        ("PLUGIN_EVENT_JSON", event_json),
    ];
    let launch = context::launch(server, plugin, command, context, variables);
    let runs = &mut server.plugins.runs;
    runs.started += 1;
    let log = PluginLog {
        log_id: format!("plugin-log-{}", runs.started),
        plugin_id: plugin.plugin_id.clone(),
        command: command.to_vec(),
        started_unix_ms: now_unix_ms(),
        action_id,
        event,
        ..PluginLog::default()
    };
    if runs.logs.len() == MAX_LOGS {
        runs.logs.pop_front();
    }
    runs.logs.push_back(log.clone());
    let started = launch.and_then(|launch| admit(server, log.log_id.clone(), launch, cause));
    if let Err(error) = &started {
        server.plugins.runs.finish(&log.log_id, Err(io::Error::other(error.clone())));
    }
    started.map(|()| log)
}

fn admit(
    server: &mut Server,
    log_id: String,
    launch: Launch,
    cause: Cause,
) -> Result<(), ApiError> {
    let runs = &mut server.plugins.runs;
    if runs.running < MAX_RUNNING {
        runs.running += 1;
        server.spawn(|handle| work(handle, log_id, launch));
    } else if runs.waiting.len() < MAX_WAITING && !matches!(cause, Cause::Action(_)) {
        runs.waiting.push_back((log_id, launch));
    } else {
        refuse!(
            "plugin_command_limit_reached",
            "{MAX_RUNNING} commands of plugins are still running"
        );
    }
    Ok(())
}

/// Runs a command, and then those that wait.
async fn work(handle: Handle, log_id: String, launch: Launch) {
    let mut next = Some((log_id, launch));
    while let Some((log_id, launch)) = next {
        let outcome = background::run(launch).await;
        next = handle.with(|server| {
            let runs = &mut server.plugins.runs;
            runs.finish(&log_id, outcome);
            runs.running -= usize::from(runs.waiting.is_empty());
            runs.waiting.pop_front()
        });
    }
}

impl Runs {
    fn finish(&mut self, log_id: &str, outcome: io::Result<Finished>) {
        let Some(log) = self.logs.iter_mut().find(|log| log.log_id == log_id) else { return };
        log.finished_unix_ms = Some(now_unix_ms());
        match outcome {
            Ok(Finished { exit_code, stdout, stderr }) => {
                (log.exit_code, log.stdout, log.stderr) =
                    (Some(exit_code), Some(stdout), Some(stderr));
            }
            Err(error) => log.error = Some(error.to_string()),
        }
        log.status =
            if log.exit_code == Some(0) { LogStatus::Succeeded } else { LogStatus::Failed };
    }
}

pub fn list_logs(server: &Server, request: PluginLogList) -> Outcome<PluginLogListReply> {
    let is_asked =
        |log: &&PluginLog| request.plugin_id.as_ref().is_none_or(|id| *id == log.plugin_id);
    let newest = server.plugins.runs.logs.iter().rev().filter(is_asked);
    let mut logs: Vec<_> =
        newest.take(request.limit.unwrap_or(DEFAULT_LISTED).max(1)).cloned().collect();
    logs.reverse();
    Ok(PluginLogListReply { logs })
}
