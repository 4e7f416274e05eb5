//! `workflow pick`, which the interface opens: choose a workflow or a run, consent, and run it here.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context as _, bail};
use muster_ledger::Settings;
use muster_os::file::write_atomically;
use muster_workflow::progress::Progress;
use muster_workflow::{Script, Status, sha256, shorten};
use serde_json::Value;

use super::display::{self, say};
use super::launch::{Options, Request};
use super::library::Library;
use super::{inspect, panes};
use crate::output::Table;

const CLEAR_SCREEN: &[u8] = b"\x1b[H\x1b[J";
const LISTED_RUNS: usize = 5;
/// With the other columns, this fits a pane beside the sidebar on most terminals.
const MAX_DESCRIPTION_CHARS: usize = 60;

pub fn pick(library: Library) -> anyhow::Result<ExitCode> {
    loop {
        let (scripts, _) = inspect::offered(&library);
        let runs = inspect::recent_runs(&library, LISTED_RUNS);
        say(&menu(&scripts, &runs));
        let choice = ask("Number or name (Enter to leave): ").filter(|text| !text.is_empty());
        let Some(choice) = choice else { return Ok(ExitCode::SUCCESS) };
        match prepare(&choice, &scripts, &runs, &library) {
            Ok(Some(request)) => {
                let _ = io::stderr().write_all(CLEAR_SCREEN);
                return panes::execute_here(request);
            }
            Ok(None) => say(""),
            Err(error) => say(&format!("{error:#}\n")),
        }
    }
}

/// The runs are numbered on from the workflows.
fn menu(scripts: &[Script], runs: &[Progress]) -> String {
    let numbers = |first: usize| (first..).map(|number| number.to_string());
    let rows = scripts.iter().zip(numbers(1)).map(|(Script { meta, .. }, number)| {
        [number, meta.name.clone(), shorten(&meta.description, MAX_DESCRIPTION_CHARS)]
    });
    let mut text = Table::new(["", "WORKFLOW", "DESCRIPTION"], rows).to_string();
    if !runs.is_empty() {
        let rows = runs.iter().zip(numbers(scripts.len() + 1)).map(|(run, number)| {
            [number, run.name.clone(), run.status.to_string(), display::agents(run)]
        });
        text += &format!("\n{}", Table::new(["", "RUN", "STATUS", "AGENTS"], rows));
    }
    text
}

fn prepare(
    choice: &str,
    scripts: &[Script],
    runs: &[Progress],
    library: &Library,
) -> anyhow::Result<Option<Request>> {
    let named = || scripts.iter().position(|script| script.meta.name == choice);
    let index = choice.parse().ok().and_then(|number: usize| number.checked_sub(1)).or_else(named);
    let index = index.filter(|index| *index < scripts.len() + runs.len());
    let index = index.with_context(|| format!("{choice:?} is not in the list"))?;
    let request = match scripts.get(index) {
        Some(script) => begin(script, library)?,
        None => resume(&runs[index - scripts.len()], library)?,
    };
    request.iter().try_for_each(Request::check_ready)?;
    Ok(request)
}

fn begin(script: &Script, library: &Library) -> anyhow::Result<Option<Request>> {
    say(&format!("\n{}: {}", script.source.origin, script.meta.description));
    for phase in &script.meta.phases {
        say(&format!("  {:<12}{}", phase.title, phase.detail.as_deref().unwrap_or_default()));
    }
    require_consent(script, library)?;
    say(script.meta.when_to_use.as_deref().unwrap_or_default());
    let Some(args) = ask("Its args, as text or JSON (Enter for none): ") else { return Ok(None) };
    let args =
        (!args.is_empty()).then(|| serde_json::from_str(&args).unwrap_or(Value::String(args)));
    Request::new(library.clone(), Some(script.source.clone()), args, &Options::default()).map(Some)
}

fn resume(run: &Progress, library: &Library) -> anyhow::Result<Option<Request>> {
    say(&format!("\n{}", display::report(run)));
    if matches!(run.status, Status::Running | Status::Completed) || !agrees("Resume it?") {
        return Ok(None);
    }
    let request = Request::new(library.clone(), None, None, &Options::resuming(&run.run_id))?;
    require_consent(&request.script, library)?;
    Ok(Some(request))
}

/// Asks once for each project and each text of a script.
fn require_consent(script: &Script, library: &Library) -> anyhow::Result<()> {
    let subject = sha256(&format!("{}\n{}", library.project.root.display(), script.source.text));
    let receipt = library.paths.state_dir.join("workflow-consents").join(subject);
    if receipt.exists() {
        return Ok(());
    }
    say(
        "\nRunning a script consents to the commands that it holds, and that any script it calls\n\
         holds. They run as you, with no further question.",
    );
    script.commands.iter().for_each(|command| say(&format!("  {command}")));
    if script.commands.is_empty() {
        say("  None is written out in this one.");
    } else {
        for check in Settings::load(&library.project.root)?.checks {
            say(&format!("  the project's check {:?} is: {}", check.name, check.command));
        }
    }
    if !agrees("Run it?") {
        bail!("not run");
    }
    Ok(write_atomically(receipt, &script.source.origin)?)
}

fn agrees(question: &str) -> bool {
    let answer = ask(&format!("{question} [y/N] "));
    answer.is_some_and(|answer| matches!(&*answer.to_lowercase(), "y" | "yes"))
}

/// `None` at the end of input.
pub fn ask(question: &str) -> Option<String> {
    let _ = io::stderr().write_all(crate::output::printable(question).as_bytes());
    Some(io::stdin().lines().next()?.ok()?.trim().to_owned())
}
