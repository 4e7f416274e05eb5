//! A run in the server's panes: one for the run itself, and one to watch each agent.
//!
//! The server knows nothing of workflows. These are ordinary panes that report through the JSON
//! API, so a run goes on while the server is away.

use std::ffi::OsString;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Context as _, bail};
use muster_config::WORKFLOW_AGENT;
use muster_os::file::{read, read_text, write_atomically};
use muster_os::paths::Paths;
use muster_os::{env, process};
use muster_protocol::api::{ApiError, Method};
use muster_workflow::journal::Launch;
use muster_workflow::progress::{CallState, Progress};
use muster_workflow::{CallId, Script, Source, Status};
use serde_json::{Value, json};

use super::display::{self, Display, Observer};
use super::launch::{self, Request};
use super::library::{Library, read_small};
use super::sidebar::{Pane, Sidebar};
use super::store::{FOLLOW_INTERVAL, Run, Tail};
use super::{inspect, live, pick};
use crate::call::Api;
use crate::output::{Output, print_text};

const API_TIMEOUT: Duration = Duration::from_secs(10);
/// The environment and the arguments that a run takes to its pane.
const MAX_HANDOVER_BYTES: u64 = 16 << 20;
const START_LIMIT: Duration = Duration::from_secs(60);

/// Files by which the command hands a run to its pane.
const LAUNCH_FILE: &str = "launch.json";
const ENVIRONMENT_FILE: &str = "environment.json";
const REFUSAL_FILE: &str = "refusal";

pub fn call(api: &Api, method: &str, params: Value) -> Result<Value, ApiError> {
    api.call_json(Method::named(method, params)?)
}

pub fn api(paths: &Paths) -> Api {
    Api::at(paths).with_timeout(API_TIMEOUT)
}

pub fn own_command(arguments: &[&str]) -> std::io::Result<Vec<String>> {
    let program = process::binary_path()?.to_string_lossy().into_owned();
    Ok([&program, "workflow"].iter().chain(arguments).map(|word| word.to_string()).collect())
}

/// Opens a tab in the background, and gives its pane's id.
pub fn new_tab(api: &Api, mut params: Value) -> Result<String, ApiError> {
    params["workspace_id"] = json!(env::var("WORKSPACE_ID"));
    let created = call(api, "tab.create", params.clone()).or_else(|_| {
        // The caller's workspace may be gone, or the session may have none yet.
        params["workspace_id"].take();
        call(api, "tab.create", params.clone()).or_else(|_| call(api, "workspace.create", params))
    })?;
    Ok(created["root_pane"]["pane_id"].as_str().unwrap_or_default().to_owned())
}

/// A run that has begun in a pane.
pub struct InPane {
    pub run: Run,
    pub pane_id: String,
    journal: Tail,
    api: Api,
}

/// Starts the run in a pane; `None` if no server is running.
pub fn open(request: &Request) -> anyhow::Result<Option<InPane>> {
    let Request { run, library, script, .. } = request;
    let api = api(&library.paths);
    if call(&api, "ping", json!({})).is_err() {
        return Ok(None);
    }
    let file = |name| run.folder.join(name);
    let _ = fs::remove_file(file(REFUSAL_FILE));
    write_atomically(run.script_path(), &script.source.text)?;
    write_atomically(file(LAUNCH_FILE), serde_json::to_vec(&request.launch(None))?)?;
    // The server's environment may lack this shell's keys and PATH. A pane's `env` is saved with
    // the session, so they go through a private file that lasts only until the pane has read it.
    let environment = Vec::from_iter(std::env::vars_os());
    write_atomically(file(ENVIRONMENT_FILE), serde_json::to_vec(&environment)?)?;
    let (journal, mut probe) = (run.journal_from_now(), run.journal_from_now());
    let command = own_command(&["host", &run.folder.to_string_lossy()])?;
    let params = json!({"cwd": library.cwd, "label": script.meta.name, "command": command});
    let started = new_tab(&api, params).map_err(anyhow::Error::from).and_then(|pane_id| {
        let deadline = Instant::now() + START_LIMIT;
        while probe.entries()?.is_empty() {
            if let Ok(reason) = read_text(file(REFUSAL_FILE)) {
                bail!("{reason}");
            } else if Instant::now() > deadline {
                bail!("pane {pane_id} did not begin the run; --foreground needs no pane");
            }
            std::thread::sleep(FOLLOW_INTERVAL / 10);
        }
        Ok(pane_id)
    });
    let _ = fs::remove_file(file(ENVIRONMENT_FILE));
    Ok(Some(InPane { run: run.clone(), pane_id: started?, journal, api }))
}

impl InPane {
    pub fn follow(self) -> anyhow::Result<Progress> {
        display::say(&format!("In pane {}; it goes on if you leave with Ctrl-C.", self.pane_id));
        let progress = inspect::follow(&self.run, self.journal)?;
        // The result is shown here, so the pane need not wait for a reader's Enter.
        let _ = call(&self.api, "pane.send_text", json!({"pane_id": self.pane_id, "text": "\r"}));
        Ok(progress)
    }
}

/// The process of the run's pane. Started again after a reboot, it resumes the run.
pub fn host(folder: PathBuf, paths: Paths) -> anyhow::Result<ExitCode> {
    let run = Run::at(folder);
    let outcome = adopt_environment(&run).and_then(|()| handed_over(&run, paths));
    outcome.and_then(execute_here).inspect_err(|error| {
        let _ = write_atomically(run.folder.join(REFUSAL_FILE), format!("{error:#}"));
    })
}

/// Replaces this process by one with the caller's environment and this pane's identity.
fn adopt_environment(run: &Run) -> anyhow::Result<()> {
    let path = run.folder.join(ENVIRONMENT_FILE);
    let Ok(bytes) = read(&path, MAX_HANDOVER_BYTES) else { return Ok(()) };
    fs::remove_file(path)?;
    let theirs: Vec<(OsString, OsString)> = serde_json::from_slice(&bytes)?;
    let is_the_panes =
        |name: &str| ["MUSTER_", "HERDR_", "TERM"].iter().any(|p| name.starts_with(p));
    let ours = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_the_panes));
    let mut again = Command::new(process::binary_path()?);
    again.args(["workflow", "host"]).arg(&run.folder).env_clear().envs(theirs).envs(ours);
    Err(again.exec().into())
}

fn handed_over(run: &Run, paths: Paths) -> anyhow::Result<Request> {
    let path = run.folder.join(LAUNCH_FILE);
    let launch: Launch = match read(&path, MAX_HANDOVER_BYTES) {
        Ok(bytes) => fs::remove_file(path).map(|()| serde_json::from_slice(&bytes))??,
        Err(_) => run.last_launch()?,
    };
    Ok(Request {
        run: run.clone(),
        library: Library::open(paths, &launch.cwd)?,
        script: Script::parse(Source::new(launch.origin, &read_small(&run.script_path())?))?,
        args: launch.args,
        settings: launch.settings,
    })
}

/// Carries out a run in this terminal, and keeps the result on screen until it has been read.
pub fn execute_here(request: Request) -> anyhow::Result<ExitCode> {
    let mut observers: Vec<Box<dyn Observer>> = vec![Box::new(Display::of_own_run())];
    let pane = Pane::own(&request.library.paths, WORKFLOW_AGENT);
    if let Some(pane) = pane.clone() {
        let (run, cwd) = (request.run.clone(), request.library.cwd.clone());
        observers.push(Box::new(Sidebar::new(pane, run, cwd)));
    }
    let progress = live::execute(request, observers)?;
    let code = launch::conclude(&progress, Output::default())?;
    if progress.status != Status::Stopped {
        // The run's signal handlers stay installed, but a closed pane ends this read.
        pick::ask("Press Enter to close. ");
    }
    pane.inspect(Pane::release);
    Ok(if progress.status == Status::Stopped { code } else { ExitCode::SUCCESS })
}

/// The process of an agent's pane: shows the call's transcript until the call ends.
pub fn watch(folder: PathBuf, id: CallId, library: &Library) -> anyhow::Result<ExitCode> {
    let run = Run::at(folder);
    let mut journal = run.journal_from_now();
    let mut progress = run.progress()?;
    let heading = progress.calls.get(&id).context("the run has no such call")?.heading.clone();
    let pane = Pane::own(&library.paths, "workflow-agent");
    if let Some(pane) = &pane {
        pane.report("working", "");
        let tokens = json!({"run": run.id, "phase": heading.phase, "model": heading.model});
        pane.describe(json!({"display_agent": heading.label, "tokens": tokens}));
    }
    print_text(format!("To skip this agent: muster workflow stop {} --call {id}", run.id))?;
    let mut transcript = Tail::new(&run.call_file(&heading.key, "log"));
    while run.is_running() && progress.calls.get(&id).is_some_and(|c| c.state == CallState::Running)
    {
        print_text(String::from_utf8_lossy(&transcript.lines()))?;
        std::thread::sleep(FOLLOW_INTERVAL);
        journal.entries()?.iter().for_each(|entry| progress.apply(entry));
    }
    pane.inspect(Pane::release);
    Ok(ExitCode::SUCCESS)
}
