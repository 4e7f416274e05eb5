//! `workflow run`: from the command line to a run, here or in a pane, and then to its result.

use std::process::ExitCode;

use muster_protocol::api::{
    Empty, PaneSendText, WorkflowOptions, WorkflowRun, WorkflowStartedReply, op,
};
use muster_workflow::progress::{CallState, Progress};
use muster_workflow::{Status, report};
use muster_workflow_host::{Library, PendingRun, RunFolder, execute};
use serde_json::{Value, json};

use super::display::{self, Display};
use super::{inspect, panes};
use crate::call::Api;
use crate::output::complain;
use crate::{Context, Outcome, output::exit};

const DRY_RUN_CAVEAT: &str = "A dry run starts no agent and runs no command: it proves nothing \
                              about logins or providers. Real answers may lead to other calls.";

#[derive(clap::Args)]
pub struct RunArgs {
    /// A workflow's name or file. With --resume, the default is the run's own
    #[arg(value_name = "NAME|FILE", required_unless_present = "resume")]
    target: Option<String>,
    /// The script's `args`
    #[arg(long, value_name = "JSON", value_parser = parse_json, allow_hyphen_values = true)]
    args: Option<Value>,
    /// Go through the script with placeholder answers, and start nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    pub options: Options,
}

// What `workflow run` and `harness build` have in common.
#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    pub run: WorkflowOptions,
    /// Run here, even if a server is running
    #[arg(long)]
    foreground: bool,
    /// Return as soon as the run has its pane
    #[arg(long, conflicts_with = "foreground")]
    detach: bool,
}

fn parse_json(text: &str) -> Result<Value, String> {
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("{error}; a text needs its own quotes, as in '\"text\"'"))
}

pub fn run(args: RunArgs, context: &Context) -> Outcome {
    let library = super::library(context)?;
    let RunArgs { target, args, dry_run, options } = args;
    let args_text = args.map(|args| args.to_string());
    let asked = WorkflowRun { workflow: target, args_text, ..options.asked(&library) };
    if dry_run {
        return rehearse(&PendingRun::new(library, &asked)?, context);
    }
    start(asked, library, &options, context)
}

impl Options {
    pub fn asked(&self, library: &Library) -> WorkflowRun {
        let mut asked = WorkflowRun { options: self.run.clone(), ..WorkflowRun::default() };
        asked.place.cwd = Some(library.cwd.to_string_lossy().into_owned());
        asked
    }
}

/// Has the server start the run in a pane, or without a server carries it out here.
pub fn start(
    asked: WorkflowRun,
    library: Library,
    options: &Options,
    context: &Context,
) -> Outcome {
    let api = panes::api(&library.paths);
    if options.foreground || api.call(op::Ping(Empty {})).is_err() {
        let pending = PendingRun::new(library, &asked)?;
        pending.warning.iter().for_each(complain);
        pending.check_ready()?;
        anyhow::ensure!(!options.detach, "--detach needs a server: `muster server start`");
        return conclude(&execute(pending, vec![Box::new(Display::of_own_run())])?, context);
    }
    let started = Api::at(&library.paths).call(op::WorkflowRun(asked))?;
    let WorkflowStartedReply { run, pane_id, warning } = &started;
    warning.iter().for_each(complain);
    if options.detach {
        return context.result(&started, || format!("{} runs in pane {pane_id}", run.run_id));
    }
    display::say(&format!("In pane {pane_id}; it goes on if you leave with Ctrl-C."));
    let progress = inspect::follow(&RunFolder::find(&library, &run.run_id)?)?;
    // The result is shown here, so the pane need not wait for a reader's Enter.
    let _ =
        api.call(op::PaneSendText(PaneSendText { pane_id: pane_id.clone(), text: "\r".into() }));
    conclude(&progress, context)
}

fn rehearse(request: &PendingRun, context: &Context) -> Outcome {
    request.warning.iter().for_each(complain);
    let (script, progress) = (&request.script, request.rehearse()?);
    let not_ready = request.check_ready().err().map(|error| error.to_string());

    let mut lines = vec![format!("{}: {}", script.meta.name, script.meta.description)];
    for call in progress.calls.values() {
        let verb = if call.state == CallState::Reused { "reuse" } else { "call" };
        let heading = &call.heading;
        let details = [&heading.phase, &heading.model].into_iter().flatten();
        let details: String = details.map(|detail| format!(" · {detail}")).collect();
        lines.push(format!("  would {verb} {:?}: {}{details}", heading.kind, heading.label));
    }
    let notes = progress.logs.iter().map(|note| format!("  {}", report::note(note)));
    lines.extend(notes.chain(script.commands.iter().map(|text| format!("It may run: {text}"))));
    lines.extend(progress.error.iter().map(|failure| format!("It stopped at {failure}")));
    lines.extend(not_ready.iter().map(|error| format!("Not ready: {error}")));
    lines.push(DRY_RUN_CAVEAT.to_owned());
    let result = json!({"run": progress, "commands": script.commands, "not_ready": not_ready, "note": DRY_RUN_CAVEAT});
    context.result(&result, || lines.join("\n"))?;
    Ok(if progress.status == Status::Failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Prints a run's value on standard output, and why it has none on standard error.
pub fn conclude(progress: &Progress, context: &Context) -> Outcome {
    display::say(&report::conclusion(progress));
    context.result(&json!({ "run": progress }), || report::value(&progress.value))?;
    let succeeded = matches!(progress.status, Status::Completed | Status::DryRun);
    exit(succeeded)
}
