//! `workflow list`, `show` and `stop`.

use std::collections::HashSet;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context as _, bail};
use muster_os::process::{self, Signal};
use muster_workflow::progress::{CallState, Progress};
use muster_workflow::{CallId, Script, Status, shorten};
use serde_json::json;

use super::display::{self, Display, Observer};
use super::library::Library;
use super::store::{FOLLOW_INTERVAL, Run, Tail};
use super::{launch, live};
use crate::output::{Output, Table};

const LISTED_RUNS: usize = 20;
const MAX_DESCRIPTION_CHARS: usize = 90;
/// Longer than a script may compute without looking up.
const STOP_LIMIT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct ShowArgs {
    /// A run's id, or a workflow's name [default: this project's latest run]
    #[arg(value_name = "RUN|NAME")]
    target: Option<String>,
    /// Show this call's prompt, activity and answer
    #[arg(long, value_name = "N")]
    call: Option<u32>,
    /// Show progress until the run ends, and exit as `workflow run` would
    #[arg(long, conflicts_with = "call")]
    follow: bool,
    #[command(flatten)]
    pub output: Output,
}

#[derive(clap::Args)]
pub struct StopArgs {
    /// The run's id [default: this project's only running one]
    run: Option<String>,
    /// Skip only this agent: its call gives null, and the run goes on
    #[arg(long, value_name = "N")]
    call: Option<u32>,
    #[command(flatten)]
    pub output: Output,
}

/// The scripts that a name leads to, and the origins of those that cannot run.
pub fn offered(library: &Library) -> (Vec<Script>, Vec<String>) {
    let (mut scripts, mut broken, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for source in library.sources().filter(|source| seen.insert(source.origin.clone())) {
        match Script::parse(source) {
            Ok(script) if scripts.iter().any(|s: &Script| s.meta.name == script.meta.name) => {}
            Ok(script) => scripts.push(script),
            Err(rejected) => broken.push(rejected.source_file.origin),
        }
    }
    (scripts, broken)
}

/// This project's latest `count` runs, and any older one that is still going.
pub fn recent_runs(library: &Library, count: usize) -> Vec<Progress> {
    let runs = Run::of_project(library).into_iter().enumerate();
    let shown = runs.filter(|(age, run)| *age < count || run.is_running());
    shown.filter_map(|(_, run)| run.progress().ok()).collect()
}

pub fn list(library: &Library, output: Output) -> anyhow::Result<ExitCode> {
    super::retention::prune(library);
    let (scripts, broken) = offered(library);
    let runs = recent_runs(library, LISTED_RUNS);
    let describe_run =
        |Progress { run_id, name, status, usage, started_unix_ms, .. }: &Progress| {
            json!({
                "run_id": run_id, "name": name, "status": status, "usage": usage,
                "started_unix_ms": started_unix_ms,
            })
        };
    let result = json!({
        "workflows": Vec::from_iter(scripts.iter().map(describe)),
        "broken": broken,
        "runs": Vec::from_iter(runs.iter().map(describe_run)),
    });
    output.result(&result, || {
        let workflows = scripts.iter().map(|Script { meta, .. }| {
            [meta.name.clone(), shorten(&meta.description, MAX_DESCRIPTION_CHARS)]
        });
        let mut text = Table::new(["WORKFLOW", "DESCRIPTION"], workflows).to_string();
        for origin in &broken {
            text += &format!("{origin} cannot run; `muster workflow lint` says why\n");
        }
        if !runs.is_empty() {
            let rows = runs.iter().map(|run| {
                [run.run_id.clone(), run.name.clone(), run.status.to_string(), display::agents(run)]
            });
            text += &format!("\n{}", Table::new(["RUN", "WORKFLOW", "STATUS", "AGENTS"], rows));
        }
        text
    })
}

fn describe(script: &Script) -> serde_json::Value {
    let mut described = json!(script.meta);
    described["origin"] = json!(script.source.origin);
    described["commands"] = json!(script.commands);
    described
}

pub fn show(args: &ShowArgs, library: &Library) -> anyhow::Result<ExitCode> {
    let run = match &args.target {
        Some(id) if id.starts_with("wf_") => Run::find(library, id)?,
        Some(name) => {
            let script = Script::parse(library.find(name)?)?;
            let result = json!({"workflow": describe(&script), "script": script.source.text});
            return args.output.result(&result, || &script.source.text);
        }
        None => Run::of_project(library).into_iter().next().context("this project has no runs")?,
    };
    if args.follow {
        return launch::conclude(&follow(&run, run.journal_from_start())?, args.output);
    }
    let progress = run.progress()?;
    if let Some(number) = args.call {
        let call = progress.calls.get(&CallId(number));
        let call = call.with_context(|| format!("{} has no call {number}", run.id))?;
        let bytes = Tail::new(&run.call_file(&call.heading.key, "log")).lines();
        let transcript = String::from_utf8_lossy(&bytes);
        let text = || format!("{}\n{transcript}", display::call_line(call).trim_start());
        return args.output.result(&json!({"call": call, "transcript": transcript}), text);
    }
    args.output.result(&json!({ "run": progress }), || display::report(&progress))
}

/// Displays a run that another process carries out, until that ends.
pub fn follow(run: &Run, mut journal: Tail) -> anyhow::Result<Progress> {
    let mut progress = Progress::new(&run.last_launch()?);
    let mut display = Display::of_followed_run();
    loop {
        let was_running = run.is_running();
        let entries = journal.entries()?;
        entries.iter().for_each(|entry| progress.apply(entry));
        if !was_running && progress.status == Status::Running {
            progress.end(Status::Interrupted);
        }
        if !entries.is_empty() || !was_running {
            display.update(&progress, &entries);
        }
        if !was_running {
            return Ok(progress);
        }
        std::thread::sleep(FOLLOW_INTERVAL);
    }
}

pub fn stop(args: &StopArgs, library: &Library) -> anyhow::Result<ExitCode> {
    let run = match &args.run {
        Some(id) => Run::find(library, id)?,
        None => {
            let mut running = Run::of_project(library).into_iter().filter(Run::is_running);
            match (running.next(), running.next()) {
                (Some(run), None) => run,
                (Some(_), Some(_)) => bail!("several runs are going; name one"),
                (None, _) => bail!("nothing is running in this project"),
            }
        }
    };
    if let Some(call) = args.call.map(CallId) {
        let is_running = |found: &Progress| {
            found.calls.get(&call).is_some_and(|call| call.state == CallState::Running)
        };
        if !is_running(&run.progress()?) || !live::end_call(&run, call) {
            bail!("call {call} of {} is not a running agent", run.id);
        }
        return args.output.result(&json!({ "skipped": call }), || format!("skipped call {call}"));
    }
    match run.process() {
        Some(pid) => process::signal(pid, Signal::TERM)?,
        None if run.progress()?.status == Status::Interrupted => live::end_leftovers(&run),
        None => {}
    }
    let deadline = Instant::now() + STOP_LIMIT;
    while run.is_running() {
        if Instant::now() > deadline {
            bail!("{} has not stopped after {} s", run.id, STOP_LIMIT.as_secs());
        }
        std::thread::sleep(FOLLOW_INTERVAL);
    }
    let progress = run.progress()?;
    args.output.result(&json!({ "run": progress }), || display::conclusion(&progress))
}
