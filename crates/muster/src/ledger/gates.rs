//! The commands that only a person may run: answering decisions and trusting checks.

use muster_ledger::request::{DecisionList, OneDecision};
use muster_ledger::{Decision, DecisionId, Error, Ledger, Presence, Trust, text};
use serde_json::json;

use super::human;
use crate::{Context, Outcome};

#[derive(clap::Args)]
pub struct Answer {
    /// The decision [default: the only open one]
    #[arg(value_name = "DECISION")]
    decision_id: Option<DecisionId>,
    /// A remark to keep with the answer
    #[arg(long, alias = "reason")]
    note: Option<String>,
}

type Answering = fn(&Ledger, DecisionId, Option<String>, Presence) -> Result<Decision, Error>;

pub fn answer(answer: Answer, verb: &str, act: Answering, context: &Context) -> Outcome {
    let ledger = super::open(context)?;
    let (id, question) = question(&ledger, &answer, verb)?;
    let decision = act(&ledger, id, answer.note, human::confirm(&question, context)?)?;
    super::print(&OneDecision { decision }, context)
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

pub fn trust(context: &Context) -> Outcome {
    let ledger = super::open(context)?;
    let request = ledger.trust_request()?;
    match request.trust {
        Trust::Trusted => context.result(&request, || "The checks are already trusted."),
        Trust::NoChecks => Err(Error::new("no_checks", "there are no checks to trust")
            .remedy("muster init")
            .into()),
        Trust::Changed | Trust::Unpinned => {
            let question =
                format!("{}\nLet muster run these checks, also by itself?", request.change);
            let pin =
                ledger.trust(&request.definition_sha256, human::confirm(&question, context)?)?;
            context.result(
                &json!({ "trust": Trust::Trusted, "pin": pin }),
                || "The checks are trusted.",
            )
        }
    }
}
