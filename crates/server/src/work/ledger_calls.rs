//! The ledger's operations as API methods. They are the same requests that its commands make.

use std::path::PathBuf;

use muster_ledger::{Caller, Ledger, Observer, Request};
use muster_protocol::api::{ApiError, LedgerCall, LedgerReply, Operation, op};
use serde_json::{Value, json};

use super::{announce, catch_up, directory, locate, look_again, owner_name, refusal};
use crate::api::{Call, Outcome, Served};
use crate::handle::off_loop;
use crate::{Handle, Server, inbox};

/// More than any one operation records.
const MAX_EVENTS: u32 = 1000;

macro_rules! serve_from_ledger {
    ($($operation:ident)*) => {$(
        impl Served for op::$operation {
            async fn serve(visit: Call, call: LedgerCall) -> Outcome<LedgerReply> {
                ledger_call(&visit.handle, Self::DESCRIPTION.name, call).await
            }
        }
    )*};
}

serve_from_ledger!(GoalStart GoalList GoalShow GoalClose GoalBlock GoalCancel GoalResume TaskAdd TaskDepend TaskStart TaskDone TaskBlock TaskSkip TaskList CriterionAdd CriterionMeet CriterionList EvidenceAdd EvidenceRun EvidenceList EvidenceShow EvidenceRetract DecisionOpen DecisionList PacketExport PacketCheck LedgerVerify LedgerFinish LedgerNext LedgerResume LedgerDoctor LedgerValidate LedgerDashboard);

async fn ledger_call(handle: &Handle, name: &str, call: LedgerCall) -> Outcome<LedgerReply> {
    let request = Request::from_parts(name, call.params.clone().into()).map_err(refusal)?;
    let (caller, state_dir) = handle.with(|server| {
        Ok::<_, ApiError>((caller(server, &call)?, server.paths.state_dir.clone()))
    })?;
    let has_board = matches!(request, Request::Dashboard(_));
    let fleet = handle
        .with(|server| inbox::fleet(&if has_board { inbox::rows(server) } else { Vec::new() }));
    let (project, reply, events) = off_loop(move || {
        let ledger = Ledger::open(caller, &state_dir).map_err(refusal)?;
        let seen = ledger.last_event().map_err(refusal)?;
        let reply = ledger.perform(&request, &Observer { fleet, ..Observer::default() });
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
    match json!(reply.map_err(refusal)?) {
        Value::Object(fields) => Ok(LedgerReply { fields }),
        _ => Err(ApiError::new("internal_error", "the ledger's reply is not an object")),
    }
}

fn caller(server: &Server, call: &LedgerCall) -> Result<Caller, ApiError> {
    let pane = call.pane_id.as_deref().map(|id| server.find_pane(id)).transpose()?;
    let cwd = match &call.cwd {
        Some(cwd) => Some(PathBuf::from(cwd)).filter(|cwd| cwd.is_absolute()),
        None => directory(server, server.pane_or_focused(call.pane_id.as_deref())?),
    };
    let cwd = cwd.ok_or_else(|| ApiError::invalid_request("cwd must be an absolute path"))?;
    Ok(Caller { cwd, pane: pane.map(|pane| owner_name(server, pane)) })
}
