//! `muster init`: settles which checks to use, and reports each file.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use muster_ledger::{Error, Ledger, Project, Settings, Trust, init};
use serde_json::json;

use super::{With, human};
use crate::context::Context;

#[derive(clap::Args)]
pub struct Init {
    /// A shell command that must pass; may be repeated [default: propose some, and ask]
    #[arg(long, value_name = "CMD")]
    check: Vec<String>,
    /// Paths whose change needs a human, as in .gitignore; may be repeated
    #[arg(long, value_name = "GLOB")]
    protect: Vec<String>,
    /// Only list what would be created, updated or skipped
    #[arg(long)]
    dry_run: bool,
}

pub fn run(With { params, output }: &With<Init>, context: &Context) -> anyhow::Result<ExitCode> {
    let (project, caller) = super::locate(context)?;
    let must_propose = params.check.is_empty() && Settings::load(&project.root)?.checks.is_empty();
    let proposed = if must_propose { init::proposals(&project.root) } else { Vec::new() };
    let checks = match must_propose {
        false => params.check.clone(),
        true if params.dry_run => proposed.clone(),
        true => choose(&proposed)?,
    };
    let steps = init::plan(&project, &checks, &params.protect)?;
    let apply = || Ledger::of(project.clone(), caller)?.init(&steps, muster_ledger::Origin::Person);
    let trust = (!params.dry_run).then(apply).transpose()?;
    let result =
        json!({ "dry_run": params.dry_run, "files": steps, "proposed": proposed, "trust": trust });
    output.result(&result, || {
        let files = steps.iter().map(|step| format!("{:<7}{}\n", step.action, step.path));
        files.collect::<String>() + &closing(&project, trust, &proposed)
    })
}

fn choose(proposed: &[String]) -> anyhow::Result<Vec<String>> {
    let refuse = |message: &str, checks: &[String]| {
        let flags: String = checks.iter().map(|check| format!(" --check '{check}'")).collect();
        Err(Error::new("checks_required", message).remedy(format!("muster init{flags}")).into())
    };
    if proposed.is_empty() {
        return refuse("no check command was recognised here; name one", &["CMD".into()]);
    }
    if !io::stdin().is_terminal() {
        return refuse(
            "there is no terminal to ask on; confirm the proposed checks by naming them",
            proposed,
        );
    }
    let mut chosen = Vec::new();
    for command in proposed {
        if human::ask(&format!("Use `{command}` as a check? [y/N] "))? {
            chosen.push(command.clone());
        }
    }
    if chosen.is_empty() { refuse("no check was chosen", &["CMD".into()]) } else { Ok(chosen) }
}

fn closing(project: &Project, trust: Option<Trust>, proposed: &[String]) -> String {
    match trust {
        None if proposed.is_empty() => "Nothing was written.".into(),
        None => format!("Nothing was written. It would propose: {}", proposed.join(", ")),
        Some(Trust::Changed) => {
            "The checks differ from those trusted. A human must run: muster trust".into()
        }
        Some(_) if !project.is_git() => "Verifying needs git. Next: git init".into(),
        Some(_) => "Next: muster goal start \"what to achieve\"".into(),
    }
}
