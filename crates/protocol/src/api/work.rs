//! A pane's plan, checks and evidence, and the ledger's operations.

pub use muster_ledger_records::{CheckStatus, TaskStatus};
use muster_session::Route;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::*;

operations! {
    /// Describe a pane's route, plan, checks and verdict.
    "work.inspect" WorkInspect(WorkTarget) -> WorkInspectionReply, Reads, |_| Nothing;
    /// Read a check's log, a piece of evidence or a decision's diff.
    "work.log" WorkLog(WorkLog) -> WorkTextReply, Reads, |_| Nothing;
    /// Read what a pane's work has changed.
    "work.diff" WorkDiff(WorkTarget) -> WorkTextReply, Reads, |_| Nothing;
    /// Run a pane's checks now.
    "work.check" WorkCheck(WorkTarget) -> OkReply, Changes, |_| Nothing;
    /// Send a failed check's log to the pane's agent.
    "work.send_failure" WorkSendFailure(WorkTarget) -> WorkTextReply, Changes,
        |it| Pane(&it.pane_id);
    /// Approve or reject a decision, as the person at a client.
    "work.decide" WorkDecide(WorkDecide) -> OkReply, Changes, |_| Nothing;
    /// Trust a project's changed checks, as the person at a client.
    "work.trust" WorkTrust(WorkTrust) -> OkReply, Changes, |_| Nothing;
    /// Close a pane's goal.
    "work.close" WorkClose(WorkTarget) -> OkReply, Changes, |it| Pane(&it.pane_id);
    /// Fix the route of a pane's prompts, or let the policy decide again.
    "work.route" WorkRoute(WorkRoute) -> OkReply, Changes, |_| Nothing;
    /// Say whether the caller runs under an agent.
    "work.caller" WorkCaller(WorkCaller) -> WorkCallerReply, Reads, |_| Nothing;
    /// Confirm that a pane's last input came from a person's keyboard.
    "work.typed" WorkTyped(WorkTyped) -> OkReply, Reads, |_| Nothing;
}

replies! {
    "work_inspection" WorkInspectionReply { inspection: Inspection }
    "work_text" WorkTextReply { text: String }
    "work_caller" WorkCallerReply { under_agent: bool, pane?: Option<PaneInfo> }
}

records! {
    #[derive(Default)]
struct WorkCaller {
/// That of the agent on whose behalf this process calls from now on, where one daemon runs several.
conversation?: Option<String>,
}

struct WorkTarget { pane_id: String }

    /// A check's log by the check's name, any evidence by its id, or the diff that a decision is about.
    struct WorkLog {
        pane_id: String,
        check?: Option<String>,
        evidence_id?: Option<String>,
        decision_id?: Option<String>,
    }

    /// Only from an attached client.
    struct WorkDecide { pane_id: String, decision_id: String, approve: bool, note?: Option<String> }

    /// Only from an attached client, with the `digest` of the change that it showed.
    struct WorkTrust { pane_id: String, digest: String }

    /// Fixes the route of the pane's prompts; without `route`, the policy decides again.
    struct WorkRoute { pane_id: String, route?: Option<Route> }

    /// Succeeds if the pane's last input came from an attached client, at most this long ago.
    struct WorkTyped { pane_id: String, within_ms: u64 }

    /// All that the inspector shows. Every text is free of control characters but newline and tab.
    #[derive(Default)]
    struct Inspection {
        work: Work,
        /// The worktree's top folder.
        project: String,
        title?: Option<String>,
        /// The verdict with its cause, such as `stale: 2 files changed since the checks ran`.
        verdict_text: String,
        /// Why the last prompt got its route.
        route_reasons: Vec<String>,
        route_overridden?: bool,
        now: Vec<String>,
        done: Vec<String>,
        next: Vec<String>,
        human: Vec<String>,
        risks: Vec<String>,
        tasks: Vec<InspectedTask>,
        checks: Vec<InspectedCheck>,
        /// The newest first.
        evidence: Vec<InspectedEvidence>,
        /// Those that are open.
        decisions: Vec<InspectedDecision>,
        /// Present while the checks wait for a human's trust.
        trust?: Option<TrustChange>,
    }

    struct InspectedTask { task_id: String, title: String, status: TaskStatus }

    struct InspectedCheck {
        name: String,
        command: String,
        status: CheckProgress,
        /// The result is for other files than those that are there now.
        stale?: bool,
        duration_ms: u64,
        /// The last lines of its log, unless it passed.
        tail?: Option<String>,
    }

    /// `kind` is `file`, `command`, `check` or `packet`.
    struct InspectedEvidence { evidence_id: String, kind: String, summary: String, exit_code?: Option<i32> }

    /// With `has_diff`, `work.log` gives the changes that it asks about.
    struct InspectedDecision { decision_id: String, text: String, has_diff?: bool }

    /// `change` is a unified diff from what was trusted last.
    struct TrustChange { digest: String, change: String }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum CheckProgress {
    #[strum(to_string = "running")]
    Running,
    #[serde(untagged)]
    #[strum(transparent)]
    Known(CheckStatus),
}
