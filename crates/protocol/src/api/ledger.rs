//! The ledger's operations.

use super::*;

operations! {
    /// As the command of the same name.
    "goal.start" GoalStart(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "goal.list" GoalList(LedgerCall) -> LedgerReply, Reads, |_| Nothing;
    /// As the command of the same name.
    "goal.show" GoalShow(LedgerCall) -> LedgerReply, Reads, |_| Nothing;
    /// As the command of the same name.
    "goal.close" GoalClose(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "goal.block" GoalBlock(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "goal.cancel" GoalCancel(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "goal.resume" GoalResume(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "task.add" TaskAdd(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "task.depend" TaskDepend(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "task.start" TaskStart(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "task.done" TaskDone(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "task.block" TaskBlock(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "task.skip" TaskSkip(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "task.list" TaskList(LedgerCall) -> LedgerReply, Reads, |_| Nothing;
    /// As the command of the same name.
    "criterion.add" CriterionAdd(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "criterion.meet" CriterionMeet(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "criterion.list" CriterionList(LedgerCall) -> LedgerReply, Reads, |_| Nothing;
    /// As the command of the same name.
    "evidence.add" EvidenceAdd(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "evidence.run" EvidenceRun(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "evidence.list" EvidenceList(LedgerCall) -> LedgerReply, Reads, |_| Nothing;
    /// As the command of the same name.
    "evidence.show" EvidenceShow(LedgerCall) -> LedgerReply, Reads, |_| Nothing;
    /// As the command of the same name.
    "evidence.retract" EvidenceRetract(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "decision.open" DecisionOpen(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "decision.list" DecisionList(LedgerCall) -> LedgerReply, Reads, |_| Nothing;
    /// As the command of the same name.
    "packet.export" PacketExport(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "packet.check" PacketCheck(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "ledger.verify" LedgerVerify(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "ledger.finish" LedgerFinish(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "ledger.next" LedgerNext(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "ledger.resume" LedgerResume(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "ledger.doctor" LedgerDoctor(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "ledger.validate" LedgerValidate(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
    /// As the command of the same name.
    "ledger.dashboard" LedgerDashboard(LedgerCall) -> LedgerReply, Changes, |_| Nothing;
}

replies! {
    "ledger" LedgerReply { #[serde(flatten)] fields: serde_json::Map<String, serde_json::Value> }
}
