//! `agent.start`: types an agent's command at a shell's prompt, and follows it until it is ready.

use std::ops::RangeInclusive;
use std::time::Duration;

use muster_detect::State;
use muster_protocol::api::{AgentStart, ApiError, Reply};
use muster_session::TerminalId;
use muster_term::{Input, LineNumber};
use tokio::time::timeout;

use super::{Run, methods, presence, status};
use crate::panes::Launch;
use crate::topology::Closing;
use crate::{Handle, Server};

const DEFAULT_TIMEOUT_MS: u64 = 30_000;
const TIMEOUTS_MS: RangeInclusive<u64> = 3001..=300_000;
/// How long a shell gets to finish its start-up files: one that was there, and one made for this.
const SHELL_START: Duration = Duration::from_secs(2);
const NEW_SHELL_START: Duration = Duration::from_secs(15);
const SHELL_CHECK: Duration = Duration::from_millis(25);
/// Rows below the command in which a shell says that it can't find it.
const COMPLAINT_ROWS: u64 = 5;
/// Ctrl+U, so that the command isn't joined to one that was left half typed.
const CLEAR_LINE: &[u8] = b"\x15";

pub async fn start(handle: &Handle, request: AgentStart) -> Result<Reply, ApiError> {
    let (kind, argv) = handle.with(|server| check(server, &request))?;
    let (pane, patience) = handle.with(|server| match &request.pane_id {
        Some(id) => {
            server.session().find_pane(id).map(|pane| (pane, SHELL_START)).ok_or_else(|| {
                ApiError::new("agent_pane_not_found", format!("there is no pane {id}"))
            })
        }
        None => open_tab(server, &request).map(|pane| (pane, NEW_SHELL_START)),
    })?;
    // A shell that is starting says nothing when it is through, so it is asked.
    let _ = timeout(patience, async {
        while handle.with(|server| {
            server.panes.contains_key(&pane)
                && server.agents.of(pane).is_none()
                && !presence::is_at_prompt(server, pane)
        }) {
            tokio::time::sleep(SHELL_CHECK).await;
        }
    })
    .await;
    let run = handle.with(|server| {
        launch(server, pane, &request.name, &kind, &argv).inspect_err(|_| {
            if request.pane_id.is_none() {
                let _ = server.close(Closing::Pane(pane));
            }
        })
    })?;

    let limit = Duration::from_millis(request.timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS));
    let program = argv[0].clone();
    let following = tokio::task::spawn_local(follow(handle.clone(), run, program, limit));
    if request.wait {
        following.await.map_err(|error| ApiError::new("internal_error", error))??;
    }
    Ok(Reply::AgentStarted { agent: handle.with(|server| methods::info(server, pane))?, argv })
}

/// The agent's id and its command.
fn check(server: &Server, request: &AgentStart) -> Result<(String, Vec<String>), ApiError> {
    methods::check_name(server, &request.name, None)?;
    let catalog = &server.agents.catalog;
    let manifest = catalog.get(&request.kind).ok_or_else(|| {
        let known = catalog.ids().collect::<Vec<_>>().join(", ");
        ApiError::new(
            "unsupported_agent_kind",
            format!("no agent is called {:?}; these are: {known}", request.kind),
        )
    })?;
    if request.timeout_ms.is_some_and(|limit| !TIMEOUTS_MS.contains(&limit)) {
        return Err(ApiError::new(
            "invalid_agent_timeout",
            format!("the timeout must be {} to {} ms", TIMEOUTS_MS.start(), TIMEOUTS_MS.end()),
        ));
    }
    let argv = [manifest.command(), request.args.clone()].concat();
    if let Some(word) = argv.iter().find(|word| word.contains(char::is_control)) {
        return Err(ApiError::new(
            "invalid_agent_argument",
            format!("{word:?} holds a control character, which can't be typed at a shell"),
        ));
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

fn launch(
    server: &mut Server,
    pane: TerminalId,
    name: &str,
    kind: &str,
    argv: &[String],
) -> Result<Run, ApiError> {
    methods::check_name(server, name, None)?;
    if server.agents.of(pane).is_some() || !presence::is_at_prompt(server, pane) {
        return Err(ApiError::new(
            "agent_pane_busy",
            format!("{} is not at a shell's prompt", server.pane_id(pane)),
        ));
    }
    let command = shlex::try_join(argv.iter().map(String::as_str))
        .map_err(|error| ApiError::new("invalid_agent_argument", error))?;
    server.send_input(pane, &[Input::Bytes([CLEAR_LINE, command.as_bytes(), b"\r"].concat())])?;
    let agent = server.agents.admit(pane, kind);
    (agent.name, agent.launching) = (Some(name.to_owned()), true);
    let run = agent.run;
    status::publish(server, pane);
    presence::announce(server, pane, kind, None);
    Ok(run)
}

/// Ends when the agent is ready, or plainly won't be. If no process ever came, the pane is freed.
async fn follow(
    handle: Handle,
    run: Run,
    program: String,
    limit: Duration,
) -> Result<(), ApiError> {
    let typed_at = handle.with(|server| {
        server
            .running(run.pane)
            .map(|pane| pane.terminal.screen_top() + u64::from(pane.terminal.cursor().row))
    })?;
    let outcome = timeout(
        limit,
        handle.until_output(run.pane, |server| progress(server, run, &program, typed_at)),
    )
    .await;
    handle.with(|server| {
        if let Ok(agent) = server.agents.running(run) {
            agent.launching = false;
            if agent.process.is_none() {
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
    run: Run,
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
