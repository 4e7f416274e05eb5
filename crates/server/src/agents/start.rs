//! `agent.start`: has a shell run an agent's command, and follows it until it is ready.

use std::ops::RangeInclusive;
use std::time::Duration;

use muster_detect::{Screen, State};
use muster_protocol::api::*;
use muster_session::TerminalId;
use muster_term::LineNumber;
use tokio::time::{Instant, timeout_at};

use super::{Actor, Stay, actors, methods, presence, shell, status};
use crate::api::Outcome;
use crate::panes::Launch;
use crate::topology::Closing;
use crate::{Handle, Server};

const DEFAULT_TIMEOUT_MS: u64 = 30_000;
const TIMEOUTS_MS: RangeInclusive<u64> = 3001..=300_000;
/// How long a shell that has had a command gets to finish it.
const LAST_COMMAND: Duration = Duration::from_secs(2);
/// Linux passes no longer argument to a program.
const MAX_ARGUMENT_BYTES: usize = (128 << 10) - 1;
/// Rows below the command in which a shell says that it can't find it.
const COMPLAINT_ROWS: u64 = 5;

serve! {
    AgentStart => start,
}

pub async fn start(
    handle: &Handle,
    actor: Actor,
    request: AgentStart,
) -> Outcome<AgentStartedReply> {
    if !request.args.is_empty() && handle.with(|server| actor.is_confined(server)) {
        let why = "an agent that is started through MCP takes no arguments; leave them out \
    (the setting is `server.trust_mcp_callers`)";
        return Err(ApiError::new("out_of_reach", why));
    }
    let (kind, argv) = handle.with(|server| check(server, &request))?;
    let limit = Duration::from_millis(request.timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS));
    let deadline = Instant::now() + limit;
    let pane = handle.with(|server| match &request.pane_id {
        Some(id) => server
            .session()
            .find_pane(id)
            .ok_or_else(|| api_error!("agent_pane_not_found", "there is no pane {id}")),
        None => open_tab(server, &request),
    })?;
    let is_starting = handle.with(|server| shell::may_be_starting(server, pane));
    let patience = if is_starting { deadline } else { Instant::now() + LAST_COMMAND };
    let prompt = shell::until_prompt(handle, pane, |server| server.agents.of(pane).is_none());
    let is_free = timeout_at(patience, prompt).await == Ok(true);
    let run = handle.with(|server| {
        let launched = match is_free {
            true => {
                actors::acting(server, actor, |server| launch(server, pane, &request, &kind, &argv))
            }
            false => Err(busy(server, pane)),
        };
        launched.inspect_err(|_| {
            if request.pane_id.is_none() {
                let _ = server.close(Closing::Pane(pane));
            }
        })
    })?;

    let program = argv[0].clone();
    let following =
        tokio::task::spawn_local(follow(handle.clone(), run, program, (deadline, limit)));
    if request.wait {
        following.await.map_err(|error| ApiError::new("internal_error", error))??;
    }
    Ok(AgentStartedReply { agent: handle.with(|server| methods::info(server, pane))?, argv })
}

/// The agent's id and its command.
fn check(server: &Server, request: &AgentStart) -> Result<(String, Vec<String>), ApiError> {
    methods::check_name(server, &request.name, None)?;
    let (kind, argv) = check_kind(server, &request.kind, &request.args)?;
    if request.timeout_ms.is_some_and(|limit| !TIMEOUTS_MS.contains(&limit)) {
        refuse!(
            "invalid_agent_timeout",
            "the timeout must be {} to {} ms",
            TIMEOUTS_MS.start(),
            TIMEOUTS_MS.end()
        );
    }
    Ok((kind, argv))
}

/// The id of the agent that a name or an alias means, and its command with these arguments.
pub fn check_kind(server: &Server, kind: &str, args: &[String]) -> Outcome<(String, Vec<String>)> {
    let catalog = &server.agents.catalog;
    let manifest = catalog.get(kind).ok_or_else(|| {
        let known = catalog.ids().collect::<Vec<_>>().join(", ");
        api_error!("unsupported_agent_kind", "no agent is called {kind:?}; these are: {known}")
    })?;
    let argv = [manifest.command(), args.to_vec()].concat();
    let is_unprintable = |c: char| c.is_control() && !matches!(c, '\n' | '\r' | '\t');
    for (number, word) in argv.iter().enumerate() {
        let fault = match word.len() {
            ..=MAX_ARGUMENT_BYTES if !word.contains(is_unprintable) => continue,
            ..=MAX_ARGUMENT_BYTES => "holds a control character".to_owned(),
            _ => format!("is longer than {MAX_ARGUMENT_BYTES} bytes"),
        };
        refuse!("invalid_agent_argument", "argument {number} {fault}");
    }
    Ok((manifest.id().to_owned(), argv))
}

fn open_tab(server: &mut Server, request: &AgentStart) -> Result<TerminalId, ApiError> {
    let workspace = match &request.workspace_id {
        Some(id) => Some(server.find_workspace(id)?),
        None => server.session().focus().map(|focus| focus.tab.workspace),
    };
    let source = workspace
        .and_then(|workspace| server.session().focus_in(workspace))
        .map(|focus| focus.pane);
    let launch =
        Launch::new(server.new_cwd(request.cwd.as_deref(), source), None, request.env.clone())?;
    let (_, pane) = match workspace {
        Some(workspace) => server.open_tab(workspace, Some(&request.name), launch)?,
        None => server.open_workspace(None, None, launch)?,
    };
    if request.focus {
        server.focus(pane);
    }
    Ok(pane)
}

fn busy(server: &Server, pane: TerminalId) -> ApiError {
    let why = match server.panes.get(&pane).filter(|_| server.agents.of(pane).is_none()) {
        Some(state) if shell::is_asking(server, pane) => {
            format!("; it shows {:?}", state.terminal.text_before_cursor().trim())
        }
        _ => String::new(),
    };
    api_error!("agent_pane_busy", "{} is not at a shell's prompt{why}", server.pane_id(pane))
}

fn launch(
    server: &mut Server,
    pane: TerminalId,
    request: &AgentStart,
    kind: &str,
    argv: &[String],
) -> Result<Stay, ApiError> {
    methods::check_name(server, &request.name, None)?;
    shell::run(server, pane, argv)?;
    let agent = server.agents.admit(pane, kind);
    (agent.name, agent.launching) = (Some(request.name.clone()), true);
    agent.given_arguments = Some(argv[1..].to_vec());
    let run = agent.run;
    status::publish(server, pane);
    presence::announce(server, pane, kind, None);
    Ok(run)
}

/// Ends when the agent is ready, or plainly won't be. If no process ever came, the pane is freed.
async fn follow(
    handle: Handle,
    run: Stay,
    program: String,
    (deadline, limit): (Instant, Duration),
) -> Result<(), ApiError> {
    let typed_at = handle.with(|server| {
        server
            .running(run.pane)
            .map(|pane| pane.terminal.screen_top() + u64::from(pane.terminal.cursor().row))
    })?;
    let outcome = timeout_at(
        deadline,
        handle.until_output(run.pane, |server| progress(server, run, &program, typed_at)),
    )
    .await;
    handle.with(|server| {
        if let Ok(agent) = server.agents.running(run) {
            agent.launching = false;
            if agent.process.is_none() {
                shell::withdraw(server, run.pane);
                presence::remove(server, run.pane);
            }
        }
        let late = || {
            format!(
                "{program} was not ready within {} ms; see `muster pane read {}`",
                limit.as_millis(),
                server.pane_id(run.pane)
            )
        };
        outcome.unwrap_or_else(|_| Err(ApiError::new("timeout", late())))
    })
}

fn progress(
    server: &mut Server,
    run: Stay,
    program: &str,
    typed_at: LineNumber,
) -> Option<Result<(), ApiError>> {
    let failed = |server: &Server, what: &str| {
        let message =
            format!("{program} {what}; see `muster pane read {}`", server.pane_id(run.pane));
        Some(Err(ApiError::new("agent_start_failed", message)))
    };
    let Ok(agent) = server.agents.running(run) else {
        return failed(server, "ended before it was ready");
    };
    if let Some(attention) =
        agent.tracker.attention().filter(|_| agent.tracker.state() == State::Blocked)
    {
        let name = agent.name.as_deref().unwrap_or_default();
        let message = format!(
            "{program} runs, but asks first: {} (see `muster agent get {name}`, then `muster agent answer`)",
            attention.text
        );
        return Some(Err(ApiError::new("agent_not_ready", message)));
    }
    if agent.ready || agent.process.is_some() {
        return agent.ready.then_some(Ok(()));
    }
    let terminal = &server.panes.get(&run.pane)?.terminal;
    let complains = |line: &str| {
        line.contains(program) && (line.contains("not found") || line.contains("Unknown command"))
    };
    let printed = terminal.lines(typed_at..typed_at + COMPLAINT_ROWS);
    if printed.iter().any(|line| complains(line.text())) {
        failed(server, "was not found by the pane's shell")
    } else {
        None
    }
}
