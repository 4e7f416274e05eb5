//! `workflow lint`.

use std::process::ExitCode;

use muster_workflow::Source;
use muster_workflow::lint::{Diagnostic, Severity};
use muster_workflow_host::Library;
use serde::Serialize;
use serde_json::json;

use crate::output::Output;

#[derive(clap::Args)]
pub struct LintArgs {
    /// Names or files [default: every workflow on offer]
    #[arg(value_name = "NAME|FILE")]
    targets: Vec<String>,
    /// Make warnings errors
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Serialize)]
struct Located<'a> {
    file: &'a str,
    #[serde(flatten)]
    diagnostic: Diagnostic,
    #[serde(skip)]
    source: &'a Source,
}

pub fn lint(args: &LintArgs, library: &Library) -> anyhow::Result<ExitCode> {
    let sources: Vec<Source> = match &args.targets[..] {
        [] => library.sources().collect(),
        targets => targets.iter().map(|target| library.find(target)).collect::<Result<_, _>>()?,
    };
    let mut found = Vec::new();
    for source in &sources {
        for mut diagnostic in muster_workflow::lint::lint(source) {
            if args.strict {
                diagnostic.severity = Severity::Error;
            }
            found.push(Located { file: &source.origin, diagnostic, source });
        }
    }
    let errors = found.iter().filter(|one| one.diagnostic.severity == Severity::Error).count();
    let warnings = found.len() - errors;
    let result = json!({"diagnostics": found, "errors": errors, "warnings": warnings});
    args.output.result(&result, || {
        let listed: String =
            found.iter().map(|one| one.diagnostic.render(one.source) + "\n").collect();
        match found.len() {
            0 => format!("{} script(s) are clean", sources.len()),
            _ => format!("{listed}{errors} error(s), {warnings} warning(s)"),
        }
    })?;
    Ok(if errors == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
