//! `workflow pick`: on a bare terminal, choose a workflow or a run, consent, and run it here.

use std::process::ExitCode;

use anyhow::{Context as _, ensure};
use muster_protocol::api::{WorkflowListReply, WorkflowRun, WorkflowTarget};
use muster_text::shorten;
use muster_workflow::report;
use muster_workflow_host::{Library, PendingRun};

use super::display::say;
use super::panes;
use crate::Outcome;
use crate::output::{agrees, ask, table};

const MAX_DESCRIPTION_CHARS: usize = 60;

pub fn pick(library: Library) -> Outcome {
    loop {
        let listed = library.list();
        let workflows = (listed.workflows.iter())
            .map(|it| (&it.meta.name, shorten(&it.meta.description, MAX_DESCRIPTION_CHARS)));
        let runs = listed.runs.iter().map(|it| (&it.name, format!("{} {}", it.status, it.run_id)));
        let rows = workflows.chain(runs).zip(1..);
        let rows =
            rows.map(|((name, about), number): (_, u32)| [number.to_string(), name.clone(), about]);
        say(&table("", ["", "WORKFLOW", ""], rows));
        let choice = ask("Number or name (Enter to leave): ").filter(|text| !text.is_empty());
        let Some(choice) = choice else { return Ok(ExitCode::SUCCESS) };
        match prepare(&choice, &listed, &library) {
            Ok(pending) => return panes::execute_here(pending),
            Err(error) => say(&format!("{error:#}\n")),
        }
    }
}

/// The runs are numbered on from the workflows.
fn prepare(
    choice: &str,
    listed: &WorkflowListReply,
    library: &Library,
) -> anyhow::Result<PendingRun> {
    let WorkflowListReply { workflows, runs, .. } = listed;
    let named = || workflows.iter().position(|it| it.meta.name == choice);
    let index = choice.parse().ok().and_then(|number: usize| number.checked_sub(1)).or_else(named);
    let index = index.filter(|index| *index < workflows.len() + runs.len());
    let index = index.with_context(|| format!("{choice:?} is not in the list"))?;
    let resume = index.checked_sub(workflows.len()).map(|index| runs[index].run_id.clone());
    let workflow = match &resume {
        None => workflows[index].clone(),
        Some(_) => {
            let shown =
                library.get(&WorkflowTarget { run_id: resume.clone(), ..Default::default() })?;
            say(&format!("\n{}", report::whole(&shown.run)));
            shown.workflow.context("there is nothing to resume")?
        }
    };
    say(&format!("\n{}", workflow.consent_text()));
    let question = if resume.is_some() { "Resume it? [y/N] " } else { "Run it? [y/N] " };
    ensure!(agrees(question), "not run");
    let mut asked = WorkflowRun { sha256: Some(workflow.sha256), ..WorkflowRun::default() };
    if resume.is_none() {
        let args = ask("Its args, as text or JSON (Enter for none): ").context("not run")?;
        (asked.workflow, asked.args_text) =
            (Some(workflow.origin), Some(args).filter(|it| !it.is_empty()));
    }
    asked.options.resume = resume;
    let pending = PendingRun::new(library.clone(), &asked)?;
    pending.warning.iter().for_each(|warning| say(warning));
    pending.check_ready()?;
    Ok(pending)
}
