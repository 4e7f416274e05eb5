//! The requests that have a key in several places: landing, sleeping, cancelling a task.

use muster_config::Action;
use muster_protocol::api::{
    AgentTarget, AssignmentNames, CleanedReply, LandClean, LandQueue, LandTargets, LandUndo,
    LandingsReply, op,
};

use crate::dialog::Confirm;
use crate::state::{Call, PaneKey, ServerId, State, Tone};

pub fn sleep(server: ServerId, target: String) -> Call {
    Call::announced(server, op::AgentSleep(AgentTarget { target }), "Asleep")
}

pub fn cancel_task(server: ServerId, name: String) -> Call {
    let request = op::AssignmentCancel(AssignmentNames { names: vec![name] });
    Call::then(server, request, |state, reply| {
        state.yanked = reply.tasks.into_iter().filter_map(|it| it.text).collect();
        state.toast(Tone::Good, "Cancelled", "Its text is in the paste buffer.", None);
    })
}

pub fn land(server: ServerId, names: Vec<String>) -> Call {
    queue(server, LandQueue { names, ..LandQueue::default() })
}

pub fn send_fault(server: ServerId, pane_id: String) -> Call {
    let request = op::LandSend(LandTargets { names: vec![pane_id], cwd: None });
    Call::announced(server, request, "Sent to the agent")
}

pub fn cancel_landing(server: ServerId, pane_id: String) -> Call {
    let request = op::LandCancel(LandTargets { names: vec![pane_id], cwd: None });
    Call::announced(server, request, "Taken out of the queue")
}

fn queue(server: ServerId, request: LandQueue) -> Call {
    Call::then(server, op::LandQueue(request), |state, LandingsReply { landings, skipped, .. }| {
        let left_out = skipped.iter().map(|it| format!("{}: {}", it.branch, it.detail));
        let left_out = Vec::from_iter(left_out).join("\n");
        match &landings[..] {
            [] => state.toast(Tone::Plain, "Nothing to land", left_out, None),
            [one] => state.toast(Tone::Plain, format!("Landing {}", one.branch), left_out, None),
            all => {
                state.toast(Tone::Plain, format!("Landing {} branches", all.len()), left_out, None)
            }
        }
    })
}

fn offer_to_clean(server: ServerId) -> Call {
    let request = |dry_run| op::LandClean(LandClean { cwd: None, dry_run });
    Call::then(server, request(true), move |state, CleanedReply { removed, .. }| {
        if removed.is_empty() {
            return state.toast(Tone::Plain, "Nothing to clean", "", None);
        }
        let lines = removed.iter().map(|it| format!("{} ({})", it.branch, it.reason)).collect();
        let call =
            Call::then(server, request(false), |state, CleanedReply { removed, skipped }| {
                let kept = Vec::from_iter(
                    skipped.iter().map(|it| format!("{} stays: {}", it.branch, it.detail)),
                );
                state.toast(
                    Tone::Good,
                    format!("Removed {}", removed.len()),
                    kept.join("\n"),
                    None,
                );
            });
        state.open(Confirm::new("Remove these worktrees and branches?", lines, "remove", call));
    })
}

impl State {
    pub(super) fn act_on_landing(&mut self, key: PaneKey, action: Action) -> Option<()> {
        let (server, names) = (key.server, vec![self.pane_id(key)?]);
        let cwd = self.facts(key)?.cwd.clone();
        let request = match action {
            Action::LandAll => LandQueue { all: true, cwd, ..LandQueue::default() },
            Action::Clean => {
                self.call(offer_to_clean(server));
                return Some(());
            }
            Action::UndoLanding => {
                let call = Call::then(server, op::LandUndo(LandUndo { cwd }), |state, undone| {
                    let title = format!("{} is back as it was", undone.main_line);
                    state.toast(
                        Tone::Good,
                        title,
                        format!("Without {}", undone.branches.join(", ")),
                        None,
                    );
                });
                let lines = vec!["The main line goes back. The branches keep their work.".into()];
                self.open(Confirm::new("Undo the last landing?", lines, "undo", call));
                return Some(());
            }
            _ => LandQueue {
                names,
                pull_request: action == Action::OpenPullRequest,
                ..LandQueue::default()
            },
        };
        self.call(queue(server, request));
        Some(())
    }
}
