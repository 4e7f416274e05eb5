//! `workflow list`, `show` and `stop`.

use muster_protocol::api::WorkflowTarget;
use muster_text::shorten;
use muster_workflow::progress::Progress;
use muster_workflow::{CallId, Entry, Script, Status, report};
use muster_workflow_host::{Library, Observer, RunFolder, RunWatch, Tail};
use serde_json::json;

use super::display::Display;
use super::launch;
use crate::output::table;
use crate::{Context, Outcome};

const MAX_DESCRIPTION_CHARS: usize = 90;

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
}

pub fn list(library: &Library, context: &Context) -> Outcome {
    let listed = library.list();
    context.result(&listed, || {
        let workflows = (listed.workflows.iter())
            .map(|it| [it.meta.name.clone(), shorten(&it.meta.description, MAX_DESCRIPTION_CHARS)]);
        let mut text = table("", ["WORKFLOW", "DESCRIPTION"], workflows);
        for origin in &listed.broken {
            text += &format!("{origin} cannot run; `muster workflow lint` says why\n");
        }
        if !listed.runs.is_empty() {
            let rows = listed.runs.iter().map(|run| {
                let agents = report::agents_of(&run.usage, run.status);
                [run.run_id.clone(), run.name.clone(), run.status.to_string(), agents]
            });
            text += &format!("\n{}", table("", ["RUN", "WORKFLOW", "STATUS", "AGENTS"], rows));
        }
        text
    })
}

fn target(run_id: &Option<String>, call: Option<u32>) -> WorkflowTarget {
    WorkflowTarget { run_id: run_id.clone(), call: call.map(CallId), ..WorkflowTarget::default() }
}

pub fn show(args: &ShowArgs, library: &Library, context: &Context) -> Outcome {
    if let Some(name) = args.target.as_ref().filter(|target| !target.starts_with("wf_")) {
        let script = Script::parse(library.find(name)?)?;
        let result = json!({"workflow": library.describe(&script), "script": script.source.text});
        return context.result(&result, || &script.source.text);
    }
    if args.follow {
        let run = library.run_or_latest(args.target.as_deref())?;
        return launch::conclude(&follow(&run)?, context);
    }
    let shown = library.get(&target(&args.target, args.call))?;
    context.result(&shown, || match (&shown.call, &shown.transcript) {
        (Some(call), Some(text)) => format!("{}\n{text}", report::call_line(call).trim_start()),
        _ => report::whole(&shown.run),
    })
}

/// Displays the latest launch of a run that another process carries out, until that ends.
pub fn follow(run: &RunFolder) -> anyhow::Result<Progress> {
    let mut progress = Progress::new(&run.last_launch()?);
    let (mut display, mut journal) = (Display::of_followed_run(), Tail::new(&run.journal_path()));
    let watch = RunWatch::new(run, &[&run.journal_path()])?;
    loop {
        let was_running = !watch.is_over();
        let entries = journal.entries()?;
        let launch = entries.iter().rposition(|entry| matches!(entry, Entry::Launched(_)));
        let entries = &entries[launch.unwrap_or(0)..];
        entries.iter().for_each(|entry| progress.apply(entry));
        if !was_running && progress.status == Status::Running {
            progress.end(Status::Interrupted);
        }
        if !entries.is_empty() || !was_running {
            display.update(&progress, entries);
        }
        if !was_running {
            return Ok(progress);
        }
        watch.wait(None);
    }
}

pub fn stop(run: Option<String>, call: Option<u32>, context: &Context) -> Outcome {
    let stopped = super::library(context)?.stop(&target(&run, call))?;
    context.result(&stopped, || match stopped.skipped {
        Some(call) => format!("skipped call {call}"),
        None => report::conclusion(&stopped.run),
    })
}
