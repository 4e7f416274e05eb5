//! The commands that only a person may run: answering decisions and trusting checks.

use std::process::ExitCode;

use muster_ledger::request::{DecisionList, OneDecision};
use muster_ledger::{DecisionId, Error, Ledger, Trust, text};
use serde_json::json;

use super::{With, human};
use crate::context::Context;
use crate::output::Output;

#[derive(clap::Args)]
pub struct Answer {
    /// The decision [default: the only open one]
    #[arg(value_name = "DECISION")]
    decision_id: Option<DecisionId>,
    /// A remark to keep with the answer
    #[arg(long, alias = "reason")]
    note: Option<String>,
}

pub fn approve(args: &With<Answer>, context: &Context) -> anyhow::Result<ExitCode> {
    let ledger = super::open(context)?;
    let (id, question) = question(&ledger, &args.params, "Approve")?;
    let decision =
        ledger.approve(id, args.params.note.clone(), human::confirm(&question, context)?)?;
    super::print(&OneDecision { decision }, args.output)
}

pub fn reject(args: &With<Answer>, context: &Context) -> anyhow::Result<ExitCode> {
    let ledger = super::open(context)?;
    let (id, question) = question(&ledger, &args.params, "Reject")?;
    let decision =
        ledger.reject(id, args.params.note.clone(), human::confirm(&question, context)?)?;
    super::print(&OneDecision { decision }, args.output)
}

fn question(ledger: &Ledger, answer: &Answer, verb: &str) -> Result<(DecisionId, String), Error> {
    let decision = match (answer.decision_id, &ledger.decisions(&DecisionList { open: true })?[..])
    {
        (Some(id), _) => ledger.decision(id)?,
        (None, [only]) => only.clone(),
        (None, open) => {
            let message =
                format!("{} open; give the id of one", text::count(open.len(), "decision"));
            return Err(Error::new("ambiguous_decision", message).remedy("muster decision list"));
        }
    };
    let id = decision.decision_id;
    let hunks = ledger.decision_diff(id)?.unwrap_or_default();
    Ok((id, format!("{hunks}{id}: {}\n{verb} it?", decision.text)))
}

pub fn trust(output: Output, context: &Context) -> anyhow::Result<ExitCode> {
    let ledger = super::open(context)?;
    let request = ledger.trust_request()?;
    match request.trust {
        Trust::Trusted => output.result(&request, || "The checks are already trusted."),
        Trust::NoChecks => Err(Error::new("no_checks", "there are no checks to trust")
            .remedy("muster init")
            .into()),
        Trust::Changed | Trust::Unpinned => {
            let question =
                format!("{}\nLet muster run these checks, also by itself?", request.change);
            let pin =
                ledger.trust(&request.definition_sha256, human::confirm(&question, context)?)?;
            output.result(
                &json!({ "trust": Trust::Trusted, "pin": pin }),
                || "The checks are trusted.",
            )
        }
    }
}
