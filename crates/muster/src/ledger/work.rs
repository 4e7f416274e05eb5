//! `muster work`: what the inspector shows and does, for a pane of a running session.

use muster_protocol::api::*;
use strum::VariantNames;

use super::show;
use crate::Context;

commands! {
    enum Command(cx) {
        /// Show the pane's route, goal, verdict and checks
        Show(it: Target) => cx.call(op::WorkInspect(it.get(cx)?), |it| summary(it.inspection.clone())),
        /// Fix the route of the pane's prompts, or give the choice back to the policy
        Route {
            /// The route; auto lets the policy decide again
            #[arg(value_parser = [&["auto"], muster_route::Route::VARIANTS].concat())]
            route: String,
            #[command(flatten)] it: Target,
        } => {
            let it = WorkRoute { pane_id: it.get(cx)?.pane_id, route: route.parse().ok() };
            cx.call(op::WorkRoute(it), |_| "")
        },
        /// Run the trusted checks again, in the background
        Check(it: Target) => cx.call(op::WorkCheck(it.get(cx)?), |_| ""),
        /// Print a check's newest log
        Log {
            /// The check's name
            check: String,
            #[command(flatten)] it: Target,
        } => {
            let pane_id = it.get(cx)?.pane_id;
            let it = WorkLog { pane_id, check: Some(check), evidence_id: None, decision_id: None };
            cx.call(op::WorkLog(it), |it| it.text.clone())
        },
        /// Print what changed since the pane's goal began, or without one, all that a review shows
        Diff(it: Target) => cx.call(op::WorkDiff(it.get(cx)?), |it| it.text.clone()),
        /// Send the failing checks' logs to the pane's agent, as its next prompt
        SendFailure(it: Target) => cx.call(op::WorkSendFailure(it.get(cx)?), |it| it.text.clone()),
    }
}

#[derive(clap::Args)]
pub struct Target {
    /// The pane's id [default: the pane that this runs in]
    #[arg(long, value_name = "PANE_ID")]
    pane: Option<String>,
}

impl Target {
    fn get(self, context: &Context) -> Result<WorkTarget, ApiError> {
        let outside = || ApiError::invalid_request("outside a pane, name one with --pane");
        Ok(WorkTarget { pane_id: self.pane.or(context.pane()).ok_or_else(outside)? })
    }
}

fn summary(it: Inspection) -> String {
    let checks = it.checks.iter().map(|check| {
        format!("{} {}{}", check.name, check.status, if check.stale { " (stale)" } else { "" })
    });
    let tasks =
        it.tasks.iter().map(|task| format!("{} {} {}", task.task_id, task.status, task.title));
    show::labelled([
        ("Route", [it.work.route.to_string()].into_iter().chain(it.route_reasons).collect()),
        ("Verdict", vec![it.verdict_text]),
        ("Now", it.now),
        ("Done", it.done),
        ("Next", it.next),
        ("Human", it.human),
        ("Risks", it.risks),
        ("Tasks", tasks.collect()),
        ("Checks", checks.collect()),
    ])
}
