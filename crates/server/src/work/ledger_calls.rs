//! The ledger's operations as API methods. They are the same requests that its commands make.

use std::path::PathBuf;

use muster_ledger::request::*;
use muster_ledger::{Caller, Ledger, Observer};
use muster_protocol::api::{ApiError, InProject, LedgerReply, Operation, op};

use super::{announce, catch_up, directory, locate, look_again, owner_name, refusal};
use crate::api::{Call, Outcome, Served};
use crate::handle::off_loop;
use crate::{Handle, Server, inbox};

/// More than any one operation records.
const MAX_EVENTS: u32 = 1000;

/// An operation that the ledger carries out, for the server or for a command that needs none.
pub trait Performed:
    Operation<Params = InProject<Self::Own>, Reply = LedgerReply<Self::Result>>
{
    type Own: Send;
    type Result: Send;

    fn perform(
        ledger: &Ledger,
        params: &Self::Own,
        observer: &Observer,
    ) -> muster_ledger::Result<Self::Result>;
}

/// What an operation's wrapper holds.
pub trait Wrapper {
    type Inner;
}
impl<P> Wrapper for InProject<P> {
    type Inner = P;
}
impl<R> Wrapper for LedgerReply<R> {
    type Inner = R;
}

macro_rules! performed {
    (|$ledger:ident, $it:ident, $observer:ident| $($operation:ident => $result:expr,)*) => {$(
        impl Performed for op::$operation {
            type Own = <Self::Params as Wrapper>::Inner;
            type Result = <Self::Reply as Wrapper>::Inner;

            #[allow(unused_variables, reason = "few operations need all three")]
            fn perform($ledger: &Ledger, $it: &Self::Own, $observer: &Observer) -> muster_ledger::Result<Self::Result> {
                Ok($result)
            }
        }

        impl Served for op::$operation {
            async fn serve(visit: Call, call: Self::Params) -> Outcome<Self::Reply> {
                ledger_call::<Self>(&visit.handle, call).await
            }
        }
    )*};
}

performed! { |ledger, it, observer|
    GoalStart => OneGoal { goal: ledger.start_goal(it)? },
    GoalList => Goals { goals: ledger.goals(it)? },
    GoalShow => ledger.show_goal(it.goal_id)?,
    GoalClose => OneGoal { goal: ledger.close_goal(it.goal_id)? },
    GoalBlock => OneGoal { goal: ledger.block_goal(it)? },
    GoalCancel => OneGoal { goal: ledger.cancel_goal(it)? },
    GoalResume => OneGoal { goal: ledger.resume_goal(it.goal_id)? },
    TaskAdd => OneTask { task: ledger.add_task(it)? },
    TaskDepend => OneTask { task: ledger.add_dependencies(it)? },
    TaskStart => OneTask { task: ledger.start_task(it.task_id)? },
    TaskDone => OneTask { task: ledger.finish_task(it)? },
    TaskBlock => OneTask { task: ledger.block_task(it)? },
    TaskSkip => OneTask { task: ledger.skip_task(it)? },
    TaskList => Tasks { tasks: ledger.tasks(it.goal_id)? },
    CriterionAdd => OneCriterion { criterion: ledger.add_criterion(it)? },
    CriterionMeet => OneCriterion { criterion: ledger.meet_criterion(it)? },
    CriterionList => Criteria { criteria: ledger.show_goal(it.goal_id)?.criteria },
    EvidenceAdd => OneEvidence { evidence: ledger.add_evidence(it)? },
    EvidenceRun => ledger.run_evidence(it, observer)?,
    EvidenceList => AllEvidence { evidence: ledger.list_evidence(it.goal_id)? },
    EvidenceShow => ledger.show_evidence(it.evidence_id)?,
    EvidenceRetract => OneEvidence { evidence: ledger.retract_evidence(it)? },
    DecisionOpen => OneDecision { decision: ledger.open_decision(it)? },
    DecisionList => Decisions { decisions: ledger.decisions(it)? },
    PacketExport => ledger.export_packet(it)?,
    PacketCheck => ledger.check_packet(it)?,
    LedgerVerify => ledger.verify(it, observer)?,
    LedgerFinish => ledger.finish(it, observer)?,
    LedgerNext => NextAction { next: ledger.next(it.goal_id)? },
    LedgerResume => ledger.handoff(it.goal_id)?,
    LedgerDoctor => ledger.doctor(),
    LedgerValidate => ledger.validate(it)?,
    LedgerDashboard => ledger.write_dashboard(it, observer.fleet.clone())?,
}

async fn ledger_call<O: Performed>(handle: &Handle, call: O::Params) -> Outcome<O::Reply> {
    let (caller, state_dir) = handle.with(|server| {
        Ok::<_, ApiError>((caller(server, &call)?, server.paths.state_dir.clone()))
    })?;
    let has_board = O::DESCRIPTION.name == op::LedgerDashboard::DESCRIPTION.name;
    let fleet = handle
        .with(|server| inbox::fleet(&if has_board { inbox::rows(server) } else { Vec::new() }));
    let (project, reply, events) = off_loop(move || {
        let ledger = Ledger::open(caller, &state_dir).map_err(refusal)?;
        let seen = ledger.last_event().map_err(refusal)?;
        let reply = O::perform(&ledger, &call.params, &Observer { fleet, ..Observer::default() });
        let events = ledger.events_after(seen, MAX_EVENTS).map_err(refusal)?;
        Ok((ledger.project().clone(), reply, events))
    })
    .await?;
    let member = handle.with(|server| {
        let mut places = server.work.panes.iter();
        let member = places.find(|(_, place)| place.project.ledger_dir == project.ledger_dir);
        let member = member.map(|(pane, _)| *pane).filter(|_| !events.is_empty());
        match member {
            // A followed ledger's events are announced in order, whoever caused them.
            Some(pane) => {
                locate(server, pane);
                look_again(server, pane);
            }
            None => announce(server, &project, events),
        }
        member
    });
    if let Some(pane) = member {
        catch_up(handle, pane).await;
    }
    Ok(LedgerReply { result: reply.map_err(refusal)? })
}

fn caller<P>(server: &Server, call: &InProject<P>) -> Result<Caller, ApiError> {
    let pane = call.pane_id.as_deref().map(|id| server.find_pane(id)).transpose()?;
    let cwd = match &call.cwd {
        Some(cwd) => Some(PathBuf::from(cwd)).filter(|cwd| cwd.is_absolute()),
        None => directory(server, server.pane_or_focused(call.pane_id.as_deref())?),
    };
    let cwd = cwd.ok_or_else(|| ApiError::invalid_request("cwd must be an absolute path"))?;
    Ok(Caller { cwd, pane: pane.map(|pane| owner_name(server, pane)) })
}
