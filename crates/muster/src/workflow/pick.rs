//! `workflow pick`, which the UI opens: choose a workflow, consent to it, and run it here.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context as _, bail};
use muster_os::file::write_atomically;
use muster_workflow::{Script, sha256};
use serde_json::Value;

use super::display::say;
use super::launch::{Options, Request};
use super::library::Library;
use super::{inspect, live, panes};
use crate::output::Table;

pub fn pick(library: Library) -> anyhow::Result<ExitCode> {
    loop {
        match prepare(&library) {
            Ok(Some(request)) => return panes::execute_here(request),
            Ok(None) => return Ok(ExitCode::SUCCESS),
            Err(error) => say(&format!("{error:#}\n")),
        }
    }
}

fn prepare(library: &Library) -> anyhow::Result<Option<Request>> {
    let (scripts, _) = inspect::offered(library);
    let rows = scripts.iter().zip(1..).map(|(Script { meta, .. }, number): (_, u32)| {
        [number.to_string(), meta.name.clone(), meta.description.clone()]
    });
    say(&Table::new(["", "WORKFLOW", "DESCRIPTION"], rows).to_string());
    let Some(choice) = ask("Number or name (Enter to leave): ").filter(|text| !text.is_empty())
    else {
        return Ok(None);
    };
    let numbered = choice.parse().ok().and_then(|n: usize| scripts.get(n.checked_sub(1)?));
    let script = numbered.or_else(|| scripts.iter().find(|script| script.meta.name == choice));
    let script = script.with_context(|| format!("no workflow is named {choice:?}"))?;

    say(&format!("\n{}", script.source.origin));
    for phase in &script.meta.phases {
        say(&format!("  {}  {}", phase.title, phase.detail.as_deref().unwrap_or_default()));
    }
    require_consent(script, library)?;
    say(script.meta.when_to_use.as_deref().unwrap_or_default());
    let Some(args) = ask("Its args, as text or JSON (Enter for none): ") else { return Ok(None) };
    let args =
        (!args.is_empty()).then(|| serde_json::from_str(&args).unwrap_or(Value::String(args)));
    let source = Some(script.source.clone());
    let request = Request::new(library.clone(), source, args, &Options::default())?;
    if script.calls_agents {
        live::Agents::new(library, &request.settings).check_ready()?;
    }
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
    match &script.commands[..] {
        [] => say("  No check() call stands in this one."),
        commands => commands.iter().for_each(|command| say(&format!("  {command}"))),
    }
    if !ask("Run it? [y/N] ").is_some_and(|answer| matches!(&*answer.to_lowercase(), "y" | "yes")) {
        bail!("not run");
    }
    Ok(write_atomically(receipt, &script.source.origin)?)
}

/// `None` at the end of input.
pub fn ask(question: &str) -> Option<String> {
    let _ = io::stderr().write_all(question.as_bytes());
    Some(io::stdin().lines().next()?.ok()?.trim().to_owned())
}
