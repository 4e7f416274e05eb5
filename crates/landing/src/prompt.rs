//! The one prompt that sends a branch back to its agent.

use muster_protocol::api::LandingReason;
use muster_queue::{Fault, Request, Way};

/// A prompt that begins so carries on the work that is under way.
pub const PROMPT_START: &str = "muster could not land";

pub fn prompt(request: &Request, fault: &Fault) -> String {
    let command = format!("`{}`", request.catch_up);
    let advice = match (request.way, fault.reason) {
        (Way::PullRequest, _) => {
            "Fix the cause without rewriting commits that were pushed; do not weaken the checks or the tests.".to_owned()
        }
        (_, LandingReason::Conflict) => format!(
            "Finish any merge or rebase that is in progress. Then run {command}, resolve the conflicts so that \
             the work of both sides is kept, and finish that too."
        ),
        _ => format!(
            "Your branch has to pass together with what the main line has now, in a clean checkout without the files that \
             git ignores. Run {command}, then fix the cause; do not weaken the checks or the tests."
        ),
    };
    let log = fault.log.as_ref().map(|log| format!("\n\n{log}")).unwrap_or_default();
    format!(
        "{PROMPT_START} your branch {}: {}.\n{advice} Do not push, and leave the main line alone: muster tries again when your turn is over.{log}",
        request.branch, fault.detail
    )
}
