//! What scripts put in the sidebar: titles, labels and tokens, and the agent view.

mod reports;
pub mod view;

use std::collections::HashMap;
use std::time::Duration;

use muster_os::now_unix_ms;
use muster_protocol::api::*;
use muster_session::{TerminalId, WorkspaceId};
use tokio::task::AbortHandle;

use self::reports::Reports;
use crate::Server;
use crate::api::Outcome;
use crate::memos::Lasts;

/// The name under which reports outlive a crash or an upgrade of the server.
const MEMO: &str = "metadata";

serve! {
    PaneReportMetadata => report_pane,
    WorkspaceReportMetadata => report_workspace,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Pane(TerminalId),
    Workspace(WorkspaceId),
}

#[derive(Default)]
pub struct Metadata {
    reports: HashMap<Subject, Reports>,
    expiries: HashMap<Subject, AbortHandle>,
    view: Option<view::View>,
}

pub fn report_pane(server: &mut Server, request: PaneReportMetadata) -> Outcome<OkReply> {
    let subject = Subject::Pane(server.find_pane(&request.pane_id)?);
    report(server, subject, &request)
}

pub fn report_workspace(server: &mut Server, request: WorkspaceReportMetadata) -> Outcome<OkReply> {
    let WorkspaceReportMetadata { workspace_id, source, tokens, lifetime } = request;
    let subject = Subject::Workspace(server.find_workspace(&workspace_id)?);
    report(server, subject, &PaneReportMetadata { source, tokens, lifetime, ..Default::default() })
}

fn report(server: &mut Server, subject: Subject, report: &PaneReportMetadata) -> Outcome<OkReply> {
    server.metadata.reports.entry(subject).or_default().apply(report, now_unix_ms())?;
    expire(server, subject);
    remember(server, subject);
    Ok(OkReply {})
}

fn remember(server: &mut Server, subject: Subject) {
    let reports = &server.metadata.reports;
    if let Subject::Pane(pane) = subject {
        return server.remember(pane, MEMO, Lasts::Process, &reports.get(&subject).cloned());
    }
    let of_workspaces = reports.iter().filter_map(|(subject, reports)| match subject {
        Subject::Workspace(id) => Some((*id, reports.clone())),
        Subject::Pane(_) => None,
    });
    server.remember_shared(MEMO, &of_workspaces.collect::<Vec<_>>());
}

fn restore(server: &mut Server, subject: Subject, reports: Reports) {
    server.metadata.reports.insert(subject, reports);
    expire(server, subject);
}

pub fn started(server: &mut Server) {
    for (id, reports) in server.recall_shared::<Vec<_>>(MEMO).unwrap_or_default() {
        restore(server, Subject::Workspace(id), reports);
    }
    view::restore(server);
}

pub fn pane_opened(server: &mut Server, pane: TerminalId) {
    if let Some(reports) = server.recall(pane, MEMO) {
        restore(server, Subject::Pane(pane), reports);
    }
}

/// Drops what is due, shows the rest, and sets the timer for the next.
fn expire(server: &mut Server, subject: Subject) {
    let now = now_unix_ms();
    let next = server.metadata.reports.get_mut(&subject).and_then(|reports| reports.expire(now));
    server.metadata.expiries.remove(&subject).inspect(AbortHandle::abort);
    if let Some(due) = next {
        let timer =
            server.after(Duration::from_millis(due - now), move |server| expire(server, subject));
        server.metadata.expiries.insert(subject, timer);
    }
    show(server, subject);
}

fn show(server: &mut Server, subject: Subject) {
    let Some(reports) = server.metadata.reports.get(&subject) else { return };
    match subject {
        Subject::Workspace(id) => {
            let tokens = reports.shown(None, None).tokens;
            server.update_workspace_facts(id, |facts| facts.tokens = tokens);
        }
        Subject::Pane(id) => {
            let agent = server.facts(id).and_then(|it| it.agent.as_ref());
            let reporter = crate::agents::reporter(server, id);
            let shown = reports.shown(agent.map(|agent| agent.kind.as_str()), reporter);
            server.update_facts(id, |facts| {
                facts.title = shown.title;
                facts.display_agent = shown.display_agent;
                facts.state_labels = shown.state_labels;
                facts.tokens = shown.tokens;
            });
        }
    }
}

/// A report may apply to one agent only, and the view goes by facts.
pub fn facts_changed(server: &mut Server, pane: TerminalId) {
    show(server, Subject::Pane(pane));
    view::refresh(server);
}

pub fn pane_closed(server: &mut Server, pane: TerminalId) {
    server.metadata.reports.remove(&Subject::Pane(pane));
}

pub fn session_changed(server: &mut Server) {
    let mut reports = std::mem::take(&mut server.metadata.reports);
    reports.retain(|subject, _| match subject {
        Subject::Workspace(id) => server.session().workspace(*id).is_some(),
        Subject::Pane(_) => true,
    });
    server.metadata.reports = reports;
    view::refresh(server);
}
