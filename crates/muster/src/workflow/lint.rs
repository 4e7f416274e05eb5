//! `workflow lint`.

use muster_workflow::Source;
use muster_workflow::lint::{Diagnostic, Severity};
use serde::Serialize;
use serde_json::json;

use crate::{Context, Outcome, output::exit};

#[derive(Serialize)]
struct Located<'a> {
    file: &'a str,
    #[serde(flatten)]
    diagnostic: Diagnostic,
    #[serde(skip)]
    source: &'a Source,
}

pub fn lint(targets: &[String], strict: bool, context: &Context) -> Outcome {
    let library = super::library(context)?;
    let sources: Vec<Source> = match targets {
        [] => library.sources().collect(),
        targets => targets.iter().map(|target| library.find(target)).collect::<Result<_, _>>()?,
    };
    let mut found = Vec::new();
    for source in &sources {
        for mut diagnostic in muster_workflow::lint::lint(source) {
            if strict {
                diagnostic.severity = Severity::Error;
            }
            found.push(Located { file: &source.origin, diagnostic, source });
        }
    }
    let errors = found.iter().filter(|one| one.diagnostic.severity == Severity::Error).count();
    let warnings = found.len() - errors;
    let result = json!({"diagnostics": found, "errors": errors, "warnings": warnings});
    context.result(&result, || {
        let listed: String =
            found.iter().map(|one| one.diagnostic.render(one.source) + "\n").collect();
        match found.len() {
            0 => format!("{} script(s) are clean", sources.len()),
            _ => format!("{listed}{errors} error(s), {warnings} warning(s)"),
        }
    })?;
    exit(errors == 0)
}
