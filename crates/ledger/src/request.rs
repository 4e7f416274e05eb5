//! The table of operations. Each one's parameters are its flags and its JSON at once.

use std::path::PathBuf;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::*;

macro_rules! params {
    ($(struct $name:ident { $($(#[$meta:meta])* $field:ident: $type:ty,)* })*) => {$(
        #[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name { $($(#[$meta])* pub $field: $type,)* }
    )*};
}

params! {
    struct Nothing {}
    struct GoalStart {
        /// What is to be achieved
        title: String,
        /// Start it although a goal is already open here
        #[arg(long)]
        #[serde(default)]
        new: bool,
    }
    struct GoalList {
        /// Leave out closed and cancelled goals
        #[arg(long)]
        #[serde(default)]
        open: bool,
    }
    struct GoalRef {
        /// The goal [default: the pane's, or the only, open goal]
        #[arg(value_name = "GOAL")]
        goal_id: Option<GoalId>,
    }
    struct GoalStop {
        /// The goal [default: the pane's, or the only, open goal]
        #[arg(value_name = "GOAL")]
        goal_id: Option<GoalId>,
        /// Why, for whoever comes next
        #[arg(long)]
        reason: Option<String>,
    }
    struct InGoal {
        /// The goal [default: the pane's, or the only, open goal]
        #[arg(long = "goal", value_name = "GOAL")]
        goal_id: Option<GoalId>,
    }
    struct TaskAdd {
        /// What is to be done
        title: String,
        /// A task that must be settled first; may be repeated
        #[arg(long, alias = "depends-on", value_name = "TASK", value_delimiter = ',')]
        #[serde(default)]
        after: Vec<TaskId>,
        /// The goal [default: the pane's, or the only, open goal]
        #[arg(long = "goal", value_name = "GOAL")]
        goal_id: Option<GoalId>,
    }
    struct TaskDepend {
        /// The task that has to wait
        #[arg(value_name = "TASK")]
        task_id: TaskId,
        /// A task that must be settled first; may be repeated
        #[arg(long, value_name = "TASK", value_delimiter = ',', required = true)]
        after: Vec<TaskId>,
    }
    struct TaskStart {
        /// The task [default: the first that is ready]
        #[arg(value_name = "TASK")]
        task_id: Option<TaskId>,
    }
    struct TaskDone {
        /// The task [default: the one in progress]
        #[arg(value_name = "TASK")]
        task_id: Option<TaskId>,
        /// What shows that it is done; may be repeated
        #[arg(long, value_name = "EVIDENCE", value_delimiter = ',')]
        #[serde(default)]
        evidence: Vec<EvidenceId>,
    }
    struct TaskStop {
        /// The task [default: the one in progress]
        #[arg(value_name = "TASK")]
        task_id: Option<TaskId>,
        /// Why, for whoever comes next
        #[arg(long)]
        reason: Option<String>,
    }
    struct CriterionAdd {
        /// What must be true. Without --check or --human, evidence has to meet it
        text: String,
        /// It is met when the check of this name passes
        #[arg(long, value_name = "NAME", conflicts_with = "human")]
        check: Option<String>,
        /// It is met when a human approves
        #[arg(long)]
        #[serde(default)]
        human: bool,
        /// The goal [default: the pane's, or the only, open goal]
        #[arg(long = "goal", value_name = "GOAL")]
        goal_id: Option<GoalId>,
    }
    struct CriterionMeet {
        /// The criterion
        #[arg(value_name = "CRITERION")]
        criterion_id: CriterionId,
        /// What shows that it is true
        #[arg(long)]
        evidence: EvidenceId,
    }
    struct EvidenceAdd {
        /// The file to copy into the ledger
        #[arg(long)]
        file: PathBuf,
        /// What it shows
        #[arg(long)]
        summary: String,
        /// The goal [default: the pane's, or the only, open goal, if any]
        #[arg(long = "goal", value_name = "GOAL")]
        goal_id: Option<GoalId>,
    }
    struct EvidenceRun {
        /// A program and its arguments, or one shell command line
        #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
        command: Vec<String>,
        /// What it shows [default: the command]
        #[arg(long)]
        summary: Option<String>,
        /// Stop it after this long [default: 600]
        #[arg(long = "timeout", value_name = "SECONDS")]
        timeout_seconds: Option<u32>,
        /// The goal [default: the pane's, or the only, open goal, if any]
        #[arg(long = "goal", value_name = "GOAL")]
        goal_id: Option<GoalId>,
    }
    struct EvidenceList {
        /// Only this goal's evidence
        #[arg(long = "goal", value_name = "GOAL")]
        goal_id: Option<GoalId>,
    }
    struct EvidenceShow {
        /// The evidence
        #[arg(value_name = "EVIDENCE")]
        evidence_id: EvidenceId,
    }
    struct EvidenceRetract {
        /// The evidence
        #[arg(value_name = "EVIDENCE")]
        evidence_id: EvidenceId,
        /// Why it no longer counts
        #[arg(long)]
        reason: String,
    }
    struct DecisionOpen {
        /// The question for a human
        text: String,
        /// The goal [default: the pane's, or the only, open goal; else the project]
        #[arg(long = "goal", value_name = "GOAL")]
        goal_id: Option<GoalId>,
        /// Stop every goal of the project until it is answered
        #[arg(long, conflicts_with = "goal_id")]
        #[serde(default)]
        project: bool,
    }
    struct DecisionList {
        /// Leave out those that are answered
        #[arg(long)]
        #[serde(default)]
        open: bool,
    }
    struct Verify {
        /// The goal [default: the pane's, or the only, open goal]
        #[arg(long = "goal", value_name = "GOAL")]
        goal_id: Option<GoalId>,
        /// Count changes from this revision, for work that was committed before the goal began
        #[arg(long, value_name = "REV")]
        base: Option<String>,
        /// The time that all checks together may take
        #[arg(long = "budget", value_name = "SECONDS")]
        budget_seconds: Option<u32>,
    }
    struct PacketExport {
        /// Markdown suits a pull request; only JSON can be checked
        #[arg(long, value_enum, default_value_t)]
        #[serde(default)]
        format: Format,
        /// Write to this file instead of printing
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
        /// This goal's newest packet [default: this worktree's newest]
        #[arg(long = "goal", value_name = "GOAL")]
        goal_id: Option<GoalId>,
    }
    struct PacketCheck {
        /// A file from `muster packet export`
        file: PathBuf,
    }
    struct Validate {
        /// Write whichever of the database and the audit log is damaged again from the other
        #[arg(long)]
        #[serde(default)]
        repair: bool,
    }
    struct Dashboard {
        /// The folder to write to [default: in the ledger's folder]
        #[arg(long, value_name = "DIR")]
        output: Option<PathBuf>,
        /// The goal to put on top [default: the pane's, or the only, open goal]
        #[arg(long = "goal", value_name = "GOAL")]
        goal_id: Option<GoalId>,
    }
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Json,
    Markdown,
}

macro_rules! requests {
    ($ledger:ident, $params:ident, $observer:ident;
     $($name:literal $variant:ident($type:ty) => $perform:expr,)*) => {
        #[derive(Clone, Debug, Serialize, JsonSchema)]
        #[serde(tag = "method", content = "params")]
        pub enum Request { $(#[serde(rename = $name)] $variant($type),)* }

        impl Request {
            pub const NAMES: &[&str] = &[$($name),*];

            /// Decodes the parameters of the operation called `name`.
            pub fn from_parts(name: &str, params: serde_json::Value) -> Result<Self> {
                match name {
                    $($name => serde_json::from_value(params).map(Self::$variant),)*
                    _ => Err(serde::de::Error::unknown_variant(name, Self::NAMES)),
                }
                .map_err(|error| Error::new("invalid_request", format!("{name}: {error}")))
            }
        }

        impl Ledger {
            pub fn perform(&self, request: &Request, $observer: &Observer) -> Result<Reply> {
                let $ledger = self;
                Ok(match request {
                    $(Request::$variant($params) => { let _ = $params; $perform })*
                })
            }
        }
    };
}

requests! { ledger, it, observer;
    "goal.start" GoalStart(GoalStart) => Reply::Goal { goal: ledger.start_goal(it)? },
    "goal.list" GoalList(GoalList) => Reply::Goals { goals: ledger.goals(it)? },
    "goal.show" GoalShow(GoalRef) => Reply::Status(Box::new(ledger.show_goal(it.goal_id)?)),
    "goal.close" GoalClose(GoalRef) => Reply::Goal { goal: ledger.close_goal(it.goal_id)? },
    "goal.block" GoalBlock(GoalStop) => Reply::Goal { goal: ledger.block_goal(it)? },
    "goal.cancel" GoalCancel(GoalStop) => Reply::Goal { goal: ledger.cancel_goal(it)? },
    "goal.resume" GoalResume(GoalRef) => Reply::Goal { goal: ledger.resume_goal(it.goal_id)? },
    "task.add" TaskAdd(TaskAdd) => Reply::Task { task: ledger.add_task(it)? },
    "task.depend" TaskDepend(TaskDepend) => Reply::Task { task: ledger.add_dependencies(it)? },
    "task.start" TaskStart(TaskStart) => Reply::Task { task: ledger.start_task(it.task_id)? },
    "task.done" TaskDone(TaskDone) => Reply::Task { task: ledger.finish_task(it)? },
    "task.block" TaskBlock(TaskStop) => Reply::Task { task: ledger.block_task(it)? },
    "task.skip" TaskSkip(TaskStop) => Reply::Task { task: ledger.skip_task(it)? },
    "task.list" TaskList(InGoal) => Reply::Tasks { tasks: ledger.tasks(it.goal_id)? },
    "criterion.add" CriterionAdd(CriterionAdd) => Reply::Criterion { criterion: ledger.add_criterion(it)? },
    "criterion.meet" CriterionMeet(CriterionMeet) => Reply::Criterion { criterion: ledger.meet_criterion(it)? },
    "criterion.list" CriterionList(InGoal) => Reply::Criteria { criteria: ledger.show_goal(it.goal_id)?.criteria },
    "evidence.add" EvidenceAdd(EvidenceAdd) => Reply::Evidence { evidence: ledger.add_evidence(it)? },
    "evidence.run" EvidenceRun(EvidenceRun) => Reply::Ran(ledger.run_evidence(it, observer)?),
    "evidence.list" EvidenceList(EvidenceList) => Reply::EvidenceList { evidence: ledger.list_evidence(it.goal_id)? },
    "evidence.show" EvidenceShow(EvidenceShow) => Reply::Content(ledger.show_evidence(it.evidence_id)?),
    "evidence.retract" EvidenceRetract(EvidenceRetract) => Reply::Evidence { evidence: ledger.retract_evidence(it)? },
    "decision.open" DecisionOpen(DecisionOpen) => Reply::Decision { decision: ledger.open_decision(it)? },
    "decision.list" DecisionList(DecisionList) => Reply::Decisions { decisions: ledger.decisions(it)? },
    "packet.export" PacketExport(PacketExport) => Reply::Export(ledger.export_packet(it)?),
    "packet.check" PacketCheck(PacketCheck) => Reply::Review(ledger.check_packet(it)?),
    "ledger.verify" Verify(Verify) => Reply::Verified(ledger.verify(it, observer)?),
    "ledger.finish" Finish(Verify) => Reply::Verified(ledger.finish(it, observer)?),
    "ledger.next" Next(InGoal) => Reply::Next { next: ledger.next(it.goal_id)? },
    "ledger.resume" Resume(InGoal) => Reply::Handoff(ledger.handoff(it.goal_id)?),
    "ledger.doctor" Doctor(Nothing) => Reply::Readiness(ledger.doctor()),
    "ledger.validate" Validate(Validate) => Reply::Validation(ledger.validate(it)?),
    "ledger.dashboard" Dashboard(Dashboard) => Reply::Dashboard(ledger.write_dashboard(it, observer.fleet.clone())?),
}

/// The `result` object of each operation.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Reply {
    Goal { goal: Goal },
    Goals { goals: Vec<Goal> },
    Status(Box<Status>),
    Task { task: Task },
    Tasks { tasks: Vec<Task> },
    Criterion { criterion: Criterion },
    Criteria { criteria: Vec<CriterionState> },
    Evidence { evidence: Evidence },
    EvidenceList { evidence: Vec<Evidence> },
    Ran(Ran),
    Content(Content),
    Decision { decision: Decision },
    Decisions { decisions: Vec<Decision> },
    Verified(Verified),
    Export(Export),
    Review(PacketReview),
    Next { next: Next },
    Handoff(Handoff),
    Readiness(Readiness),
    Validation(Validation),
    Dashboard(DashboardFiles),
}

impl Reply {
    /// False when the operation worked and its answer is no.
    pub fn is_success(&self) -> bool {
        match self {
            Self::Ran(ran) => ran.ok,
            Self::Content(content) => content.intact,
            Self::Verified(verified) => verified.outcome.is_completed(),
            Self::Review(review) => review.ok,
            Self::Readiness(readiness) => !readiness.has_problem(),
            Self::Validation(validation) => validation.ok,
            _ => true,
        }
    }
}

/// A command that muster ran and recorded.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Ran {
    pub ok: bool,
    /// Absent when it was stopped at its time limit.
    pub exit_code: Option<i32>,
    pub output: String,
    pub evidence: Evidence,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Content {
    pub evidence: Evidence,
    pub intact: bool,
    /// The start of the copy, if that is text.
    pub text: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Verified {
    pub outcome: Outcome,
    pub packet: Box<Packet>,
    /// The stored packet.
    pub evidence_id: EvidenceId,
    pub goal: Option<Goal>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Export {
    pub packet_id: String,
    pub path: Option<PathBuf>,
    /// The document, unless it was written to `path`.
    pub text: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Handoff {
    pub goal_id: Option<GoalId>,
    pub verdict: Verdict,
    pub next: Next,
    /// About 1,000 tokens at most, for any agent.
    pub handoff: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct DashboardFiles {
    pub html: PathBuf,
    pub data: PathBuf,
}
