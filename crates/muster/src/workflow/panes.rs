//! A run in the server's panes: one for the run itself, and one to watch each agent.
//!
//! These are ordinary panes that report through the JSON API, so a run goes on while the server
//! is away.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context as _;
use muster_config::WORKFLOW_AGENT;
use muster_os::paths::Paths;
use muster_workflow::progress::CallState;
use muster_workflow::{CallId, Status};
use muster_workflow_host::{
    Handover, Library, Observer, PendingRun, RunFolder, RunWatch, Tail, execute,
};

use super::display::Display;
use super::launch;
use super::sidebar::{Pane, Sidebar};
use crate::call::Api;
use crate::output::{ask, print_text};
use crate::{Context, Outcome};

const API_TIMEOUT: Duration = Duration::from_secs(10);

pub fn api(paths: &Paths) -> Api {
    Api::at(paths).with_timeout(API_TIMEOUT)
}

/// The process of the run's pane. Started again after a reboot, it resumes the run.
pub fn host(folder: PathBuf, paths: Paths) -> Outcome {
    let run = RunFolder::at(folder);
    let outcome = Handover::receive(&run, paths).and_then(execute_here);
    outcome.inspect_err(|error| Handover::refuse(&run, error))
}

/// Carries out a run in this terminal, and keeps the result on screen until it has been read.
pub fn execute_here(request: PendingRun) -> Outcome {
    let mut observers: Vec<Box<dyn Observer>> = vec![Box::new(Display::of_own_run())];
    let pane = Pane::own(&request.library.paths, WORKFLOW_AGENT);
    if let Some(pane) = pane.clone() {
        let (run, cwd) = (request.run.clone(), request.library.cwd.clone());
        observers.push(Box::new(Sidebar::new(pane, run, cwd)));
    }
    let progress = execute(request, observers)?;
    let code = launch::conclude(&progress, &Context::default())?;
    if progress.status != Status::Stopped {
        // The run's signal handlers stay installed, but a closed pane ends this read.
        ask("Press Enter to close. ");
    }
    pane.inspect(Pane::release);
    Ok(if progress.status == Status::Stopped { code } else { ExitCode::SUCCESS })
}

/// The process of an agent's pane: shows the call's transcript until the call ends.
pub fn watch(folder: PathBuf, id: CallId, library: &Library) -> Outcome {
    let run = RunFolder::at(folder);
    let mut journal = run.journal_from_now();
    let mut progress = run.progress()?;
    let heading = progress.calls.get(&id).context("the run has no such call")?.heading.clone();
    let pane = Pane::own(&library.paths, "workflow-agent");
    if let Some(pane) = &pane {
        pane.report("working", "");
        let tokens =
            [("run", Some(run.id.clone())), ("phase", heading.phase), ("model", heading.model)];
        pane.describe(&heading.label, "working", tokens);
    }
    print_text(format!("To skip this agent: muster workflow stop {} --call {id}", run.id))?;
    let log = run.call_file(&heading.key, "log");
    let (watch, mut transcript) =
        (RunWatch::new(&run, &[&run.journal_path(), &log])?, Tail::new(&log));
    journal.entries()?.iter().for_each(|entry| progress.apply(entry));
    while !watch.is_over() && progress.calls.get(&id).is_some_and(|c| c.state == CallState::Running)
    {
        print_text(String::from_utf8_lossy(&transcript.lines()))?;
        watch.wait(None);
        journal.entries()?.iter().for_each(|entry| progress.apply(entry));
    }
    pane.inspect(Pane::release);
    Ok(ExitCode::SUCCESS)
}
