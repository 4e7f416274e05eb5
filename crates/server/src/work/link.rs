//! The server's end of a worktree's thread, and publishing what that thread reports.

use std::collections::HashMap;
use std::sync::mpsc::Sender;
use std::time::Instant;

use muster_config::WORKFLOW_AGENT;
use muster_ledger::{Project, SETTINGS_NAME};
use muster_session::{AttentionReason, Ruling, TerminalId, Verdict, Work};
use muster_verdict::{Awaiting, Silence};
use tokio::task::AbortHandle;

use super::worktree::{Job, Message, Report, Update};
use super::{MEMO, announce};
use crate::memos::Lasts;
use crate::{Server, moments};

/// Jobs that may wait for one worktree; more are dropped.
const MAX_WAITING_JOBS: u64 = 4096;

/// Dropping it ends the thread and its run of the checks.
pub struct Link {
    pub project: Project,
    inbox: Sender<Message>,
    reader: AbortHandle,
    sent: u64,
    handled: u64,
    pub awaiting: Awaiting,
    /// The thread's last word on each pane.
    reported: HashMap<TerminalId, Option<Work>>,
    silence: Silence,
    alarm: Option<AbortHandle>,
}

impl Link {
    pub fn new(project: Project, inbox: Sender<Message>, reader: AbortHandle) -> Self {
        Self {
            project,
            inbox,
            reader,
            sent: 0,
            handled: 0,
            awaiting: Awaiting::Nothing,
            reported: HashMap::new(),
            silence: Silence::default(),
            alarm: None,
        }
    }

    pub fn send(&mut self, job: Job) {
        if self.sent - self.handled < MAX_WAITING_JOBS && self.inbox.send(Message::Job(job)).is_ok()
        {
            self.sent += 1;
        }
    }

    pub fn is_stuck(&self) -> bool {
        self.silence.is_stuck(Instant::now())
    }

    /// Whether the panes' facts reflect all that has happened, or say why they cannot.
    pub fn is_current(&self) -> bool {
        self.handled == self.sent || self.is_stuck()
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let _ = self.inbox.send(Message::Stop);
        self.reader.abort();
        self.alarm.iter().for_each(AbortHandle::abort);
    }
}

fn link_of<'a>(server: &'a mut Server, project: &Project) -> Option<&'a mut Link> {
    server.work.worktrees.get_mut(&project.root).filter(|link| link.project == *project)
}

/// A change to a ledger has all its worktrees report. One visit takes them all, since the state is
/// handed to the keeper after each.
pub fn receive_soon(server: &mut Server, project: &Project, report: Report) {
    server.work.reports.push((project.clone(), report));
    if server.work.reports.len() == 1 {
        server.after(std::time::Duration::ZERO, |server| {
            for (project, report) in std::mem::take(&mut server.work.reports) {
                receive(server, &project, report);
            }
        });
    }
}

fn receive(server: &mut Server, project: &Project, report: Report) {
    let Some(link) = link_of(server, project) else { return };
    match report {
        Report::Busy => {
            link.silence.begin(Instant::now());
            set_alarm(server, project);
        }
        Report::Done(update) => {
            link.silence.end();
            link.alarm.take().inspect(AbortHandle::abort);
            (link.handled, link.awaiting) = (update.handled, update.awaiting);
            publish(server, project, update);
        }
    }
}

/// Has the verdicts shown anew when the silence has lasted long enough to change them.
fn set_alarm(server: &mut Server, project: &Project) {
    let now = Instant::now();
    let Some(at) = link_of(server, project).and_then(|link| link.silence.deadline(now)) else {
        return;
    };
    let alarm = server.after(at - now, {
        let project = project.clone();
        move |server| {
            set_alarm(server, &project);
            show_all(server, &project);
        }
    });
    link_of(server, project).into_iter().for_each(|link| link.alarm = Some(alarm.clone()));
}

fn publish(server: &mut Server, project: &Project, update: Update) {
    if let Some(link) = link_of(server, project).filter(|_| !update.panes.is_empty()) {
        link.reported = update.panes.iter().map(|it| (it.pane, it.work.clone())).collect();
    }
    for shown in update.panes {
        if server.work.link(shown.pane).is_some_and(|link| link.project == *project) {
            server.remember(shown.pane, MEMO, Lasts::Pane, &shown.memory);
            server.update_facts(shown.pane, |facts| {
                (facts.decisions, facts.work_revision) = (shown.decisions, update.revision);
                facts.task = shown.memory.task;
            });
            if update.was_edited {
                moments::files_edited(server, shown.pane);
            }
        }
    }
    if update.has_new_files {
        moments::worktree_changed(server, project);
    }
    show_all(server, project);
    announce(server, project, update.events);
    update.alerts.into_iter().for_each(|alert| server.alert(alert));
}

fn show_all(server: &mut Server, project: &Project) {
    let members = server.work.panes.iter().filter(|(_, place)| place.project == *project);
    Vec::from_iter(members.map(|(pane, _)| *pane)).into_iter().for_each(|pane| show(server, pane));
    server.events.watchers.wake();
}

/// Sets the pane's work to the thread's last word, less what has put that in doubt since.
pub fn show(server: &mut Server, pane: TerminalId) {
    let Some(facts) = server.facts(pane) else { return };
    let is_failed_workflow = facts.agent.as_ref().is_some_and(|it| it.kind == WORKFLOW_AGENT)
        && facts.attention.as_ref().is_some_and(|it| it.reason == AttentionReason::Error);
    // Until the thread has spoken, the last server's word stands.
    let restored = facts.work.clone();
    let Some(link) = server.work.link(pane) else { return };
    let mut work = link.reported.entry(pane).or_insert(restored).clone();
    let says_nothing_yet = work.as_ref().is_none_or(|it| it.ruling.verdict == Verdict::Unchecked);
    if !says_nothing_yet || link.is_stuck() && link.project.root.join(SETTINGS_NAME).exists() {
        let ruling = &mut work.get_or_insert_default().ruling;
        *ruling = link.silence.temper(std::mem::take(ruling), Instant::now());
        if is_failed_workflow && ruling.verdict == Verdict::Verified {
            let detail = Some("the checks pass, but the workflow failed".to_owned());
            *ruling = Ruling { detail, ..Verdict::Failed.into() };
        }
    }
    moments::describe_work(server, pane, &mut work);
    server.update_facts(pane, |facts| facts.work = work);
}
