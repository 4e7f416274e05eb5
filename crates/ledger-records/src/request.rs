//! What each operation takes and gives. Its parameters are its flags and its JSON at once.

use std::path::PathBuf;

use muster_verdict::Verdict;

use crate::*;

macro_rules! params {
    ($(struct $name:ident $fields:tt)*) => { records! {$(#[derive(clap::Args)] struct $name $fields)*} };
}

params! {
    struct NoParams {}
    struct GoalStart {
        /// What is to be achieved
        title: String,
        /// Start it although a goal is already open here
        #[arg(long)]
        new?: bool,
    }
    struct GoalList {
        /// Leave out closed and cancelled goals
        #[arg(long)]
        open?: bool,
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
        after?: Vec<TaskId>,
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
        evidence?: Vec<EvidenceId>,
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
        human?: bool,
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
        project?: bool,
    }
    struct DecisionList {
        /// Leave out those that are answered
        #[arg(long)]
        open?: bool,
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
        format?: Format,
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
        repair?: bool,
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

records! {
    struct OneGoal { goal: Goal }
    struct Goals { goals: Vec<Goal> }
    struct OneTask { task: Task }
    struct Tasks { tasks: Vec<Task> }
    struct OneCriterion { criterion: Criterion }
    struct Criteria { criteria: Vec<CriterionState> }
    struct OneEvidence { evidence: Evidence }
    struct AllEvidence { evidence: Vec<Evidence> }
    struct OneDecision { decision: Decision }
    struct Decisions { decisions: Vec<Decision> }
    struct NextAction { next: Next }

    /// A command that muster ran and recorded.
    struct Ran {
        ok: bool,
        /// Absent when it was stopped at its time limit.
        exit_code: Option<i32>,
        output: String,
        evidence: Evidence,
    }

    struct Content {
        evidence: Evidence,
        intact: bool,
        /// The start of the copy, if that is text.
        text: Option<String>,
    }

    struct Verified {
        outcome: Outcome,
        packet: Box<Packet>,
        /// The stored packet.
        evidence_id: EvidenceId,
        goal: Option<Goal>,
    }

    struct Export {
        packet_id: String,
        path: Option<PathBuf>,
        /// The document, unless it was written to `path`.
        text: Option<String>,
    }

    struct Handoff {
        goal_id: Option<GoalId>,
        verdict: Verdict,
        next: Next,
        /// About 1,000 tokens at most, for any agent.
        handoff: String,
    }

    struct DashboardFiles { html: PathBuf, data: PathBuf }
}

words! {
    #[derive(Default, clap::ValueEnum)]
    enum Format { #[default] Json, Markdown }
}
