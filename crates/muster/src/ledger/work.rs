//! `muster work`: what the inspector shows and does, for a pane of a running session.

use std::process::ExitCode;

use muster_protocol::api::*;

use super::show;
use crate::context::Context;
use crate::output::Output;

#[derive(clap::Args)]
pub struct Target {
    /// The pane's id [default: the pane that this runs in]
    #[arg(long, value_name = "PANE")]
    pane: Option<String>,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show the pane's route, goal, verdict and checks
    Show(Target),
    /// Fix the route of the pane's prompts, or give the choice back to the policy
    Route {
        /// The route; auto lets the policy decide again
        #[arg(value_parser = ["auto", "noop", "direct", "guarded", "planned"])]
        route: String,
        #[command(flatten)]
        target: Target,
    },
    /// Run the trusted checks again, in the background
    Check(Target),
    /// Print a check's newest log
    Log {
        /// The check's name
        check: String,
        #[command(flatten)]
        target: Target,
    },
    /// Print what changed since the pane's goal began, or without one, all that a review shows
    Diff(Target),
    /// Send the failing checks' logs to the pane's agent, as its next prompt
    SendFailure(Target),
}

pub fn run(command: Command, context: &Context) -> anyhow::Result<ExitCode> {
    let (Command::Show(target)
    | Command::Route { target, .. }
    | Command::Check(target)
    | Command::Log { target, .. }
    | Command::Diff(target)
    | Command::SendFailure(target)) = &command;
    let output = target.output;
    let Some(pane_id) = target.pane.clone().or_else(|| muster_os::env::var("PANE_ID")) else {
        return Ok(
            output.refuse(&ApiError::invalid_request("outside a pane, name one with --pane"))
        );
    };
    let target = WorkTarget { pane_id: pane_id.clone() };
    let text = |reply: &WorkTextReply| reply.text.clone();
    match command {
        Command::Show(_) => {
            output.call(context, op::WorkInspect(target), |it| summary(it.inspection.clone()))
        }
        Command::Route { route, .. } => {
            let route =
                (route != "auto").then(|| route.parse()).transpose().map_err(anyhow::Error::msg)?;
            output.call(context, op::WorkRoute(WorkRoute { pane_id, route }), |_| "")
        }
        Command::Check(_) => output.call(context, op::WorkCheck(target), |_| ""),
        Command::Log { check, .. } => {
            let log = WorkLog { pane_id, check: Some(check), evidence_id: None, decision_id: None };
            output.call(context, op::WorkLog(log), text)
        }
        Command::Diff(_) => output.call(context, op::WorkDiff(target), text),
        Command::SendFailure(_) => output.call(context, op::WorkSendFailure(target), text),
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
