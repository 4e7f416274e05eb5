//! Goals, tasks, evidence and packets. The commands of the same names take the same parameters.

use muster_ledger_records::request::*;
use muster_ledger_records::{PacketReview, Readiness, Status, Validation};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Description, Effect, Operation, Touches};

operations! {
    /// Start a goal, measured from the files as they are now.
    "goal.start" GoalStart(InProject<GoalStart>) -> LedgerReply<OneGoal>, Changes, |_| Nothing;
    /// List goals.
    "goal.list" GoalList(InProject<GoalList>) -> LedgerReply<Goals>, Reads, |_| Nothing;
    /// Give a goal, its verdict and what it still lacks.
    "goal.show" GoalShow(InProject<GoalRef>) -> LedgerReply<Status>, Reads, |_| Nothing;
    /// Close a goal, if its newest packet still holds for these files.
    "goal.close" GoalClose(InProject<GoalRef>) -> LedgerReply<OneGoal>, Changes, |_| Nothing;
    /// Set a goal aside until it is resumed.
    "goal.block" GoalBlock(InProject<GoalStop>) -> LedgerReply<OneGoal>, Changes, |_| Nothing;
    /// Give a goal up.
    "goal.cancel" GoalCancel(InProject<GoalStop>) -> LedgerReply<OneGoal>, Changes, |_| Nothing;
    /// Reopen a blocked goal, or take one over for a pane.
    "goal.resume" GoalResume(InProject<GoalRef>) -> LedgerReply<OneGoal>, Changes, |_| Nothing;
    /// Add a task to a goal.
    "task.add" TaskAdd(InProject<TaskAdd>) -> LedgerReply<OneTask>, Changes, |_| Nothing;
    /// Make a task wait for others.
    "task.depend" TaskDepend(InProject<TaskDepend>) -> LedgerReply<OneTask>, Changes, |_| Nothing;
    /// Start a task whose dependencies are settled.
    "task.start" TaskStart(InProject<TaskStart>) -> LedgerReply<OneTask>, Changes, |_| Nothing;
    /// Finish a task, naming its evidence.
    "task.done" TaskDone(InProject<TaskDone>) -> LedgerReply<OneTask>, Changes, |_| Nothing;
    /// Set a task aside until it is started again.
    "task.block" TaskBlock(InProject<TaskStop>) -> LedgerReply<OneTask>, Changes, |_| Nothing;
    /// Leave a task undone, which the packet lists as a risk.
    "task.skip" TaskSkip(InProject<TaskStop>) -> LedgerReply<OneTask>, Changes, |_| Nothing;
    /// List a goal's tasks.
    "task.list" TaskList(InProject<InGoal>) -> LedgerReply<Tasks>, Reads, |_| Nothing;
    /// Add an acceptance criterion to a goal.
    "criterion.add" CriterionAdd(InProject<CriterionAdd>) -> LedgerReply<OneCriterion>, Changes, |_| Nothing;
    /// Meet a criterion with evidence.
    "criterion.meet" CriterionMeet(InProject<CriterionMeet>) -> LedgerReply<OneCriterion>, Changes, |_| Nothing;
    /// List a goal's criteria, met or not.
    "criterion.list" CriterionList(InProject<InGoal>) -> LedgerReply<Criteria>, Reads, |_| Nothing;
    /// Copy a file into the ledger.
    "evidence.add" EvidenceAdd(InProject<EvidenceAdd>) -> LedgerReply<OneEvidence>, Changes, |_| Nothing;
    /// Run a command, and record it with its exit code and output.
    "evidence.run" EvidenceRun(InProject<EvidenceRun>) -> LedgerReply<Ran>, Changes, |_| Nothing;
    /// List evidence.
    "evidence.list" EvidenceList(InProject<EvidenceList>) -> LedgerReply<AllEvidence>, Reads, |_| Nothing;
    /// Give a piece of evidence and its contents.
    "evidence.show" EvidenceShow(InProject<EvidenceShow>) -> LedgerReply<Content>, Reads, |_| Nothing;
    /// Stop a piece of evidence from counting.
    "evidence.retract" EvidenceRetract(InProject<EvidenceRetract>) -> LedgerReply<OneEvidence>, Changes, |_| Nothing;
    /// Ask a question that stops completion until a person answers.
    "decision.open" DecisionOpen(InProject<DecisionOpen>) -> LedgerReply<OneDecision>, Changes, |_| Nothing;
    /// List decisions, with their answers.
    "decision.list" DecisionList(InProject<DecisionList>) -> LedgerReply<Decisions>, Reads, |_| Nothing;
    /// Give or write the newest packet, with its logs.
    "packet.export" PacketExport(InProject<PacketExport>) -> LedgerReply<Export>, Changes, |_| Nothing;
    /// Check that an exported packet is whole and about these files.
    "packet.check" PacketCheck(InProject<PacketCheck>) -> LedgerReply<PacketReview>, Changes, |_| Nothing;
    /// Run the project's checks and store a completion packet.
    "ledger.verify" LedgerVerify(InProject<Verify>) -> LedgerReply<Verified>, Changes, |_| Nothing;
    /// Verify, and close the goal if that completes it.
    "ledger.finish" LedgerFinish(InProject<Verify>) -> LedgerReply<Verified>, Changes, |_| Nothing;
    /// Name the one next action, and who may take it.
    "ledger.next" LedgerNext(InProject<InGoal>) -> LedgerReply<NextAction>, Reads, |_| Nothing;
    /// Give a short handoff from which any agent can carry on.
    "ledger.resume" LedgerResume(InProject<InGoal>) -> LedgerReply<Handoff>, Reads, |_| Nothing;
    /// Report what is ready, what is not, and what was not tried.
    "ledger.doctor" LedgerDoctor(InProject<NoParams>) -> LedgerReply<Readiness>, Changes, |_| Nothing;
    /// Check that the ledger, its audit log and its evidence agree.
    "ledger.validate" LedgerValidate(InProject<Validate>) -> LedgerReply<Validation>, Changes, |_| Nothing;
    /// Write a page that shows where the work stands.
    "ledger.dashboard" LedgerDashboard(InProject<Dashboard>) -> LedgerReply<DashboardFiles>, Changes, |_| Nothing;
}

/// An operation's own parameters, and where it is meant.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{P}InProject")]
pub struct InProject<P> {
    /// A folder of the project. The default is the pane's.
    pub cwd: Option<String>,
    /// The pane whose goal is meant when no id is given.
    pub pane_id: Option<String>,
    #[serde(flatten)]
    pub params: P,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename = "ledger")]
#[schemars(!tag, rename = "{R}LedgerReply", transform = super::schema::Typed("ledger"))]
pub struct LedgerReply<R> {
    #[serde(flatten)]
    pub result: R,
}
