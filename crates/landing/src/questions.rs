//! What a landing asks a person. Each question is a decision in the ledger, and so in the inbox.

use muster_ledger::request::DecisionList;
use muster_ledger::{Decision, DecisionStatus, Ledger, Subject};
use muster_protocol::api::LandingReason;
use muster_queue::Request;

use crate::site::ledger_at;
use crate::{Error, Result};

/// How each of them begins.
const START: &str = "Land the branch ";

pub struct Question {
    pub reason: LandingReason,
    /// Why it is asked. An answer holds for these words.
    pub cause: String,
}

pub enum Answer {
    Yes,
    No(String),
}

pub fn is_about_landing(decision: &Decision) -> bool {
    decision.subject == Subject::Question
        && decision.goal_id.is_none()
        && decision.text.starts_with(START)
}

impl Question {
    /// Opens it unless it is open, and holds the landing until there is an answer.
    pub fn ask(&self, ledger: &Ledger, request: &Request) -> Result<Answer> {
        let Self { reason, cause } = self;
        let text = format!("{START}{}? {cause}", request.branch);
        let is_it = |it: &Decision| {
            it.text == text
                && it.worktree.as_ref() == Some(&ledger.project().worktree)
                && it.status != DecisionStatus::Withdrawn
                && it.opened_unix_ms >= request.asked_unix_ms as i64
        };
        let asked = ledger.decisions(&DecisionList { open: false })?.into_iter().rfind(is_it);
        let id = match asked {
            Some(Decision { status: DecisionStatus::Approved, .. }) => return Ok(Answer::Yes),
            Some(Decision { status: DecisionStatus::Rejected, decision_id, .. }) => {
                return Ok(Answer::No(format!("a person said no to {decision_id}")));
            }
            Some(open) => open.decision_id,
            None => {
                withdraw(ledger)?;
                ledger.ask(None, text)?.decision_id
            }
        };
        Err(Error::new(*reason, format!("{id} asks a person: {cause}")))
    }
}

/// An open question would keep the worktree from being verified.
pub fn withdraw(ledger: &Ledger) -> Result<()> {
    for decision in ledger.decisions_here()?.into_iter().filter(is_about_landing) {
        ledger.withdraw_decision(decision.decision_id)?;
    }
    Ok(())
}

pub fn withdraw_questions(request: &Request) -> Result<()> {
    if request.worktree.exists() { withdraw(&ledger_at(&request.worktree)?) } else { Ok(()) }
}
