//! How the set-up in a new worktree's first pane stands, for those who wait for it.

use std::time::Duration;

use muster_os::process;
use muster_protocol::api::*;
use muster_protocol::wire::AlertKind;
use muster_session::{TerminalId, clean_label};
use serde::{Deserialize, Serialize};

use crate::api::{Caller, Outcome};
use crate::handle::within;
use crate::memos::Lasts;
use crate::{Handle, Server, readiness};

const MEMO: &str = "setup";
/// How long a new shell may take to get to the line that was typed for it.
const SHELL_START_LIMIT: Duration = Duration::from_secs(120);

serve! {
    WorktreeReportSetup => report,
    WorktreeWaitForSetup => async |handle: &Handle, request: SetupWait| {
        let pane = handle.with(|server| server.find_pane(&request.pane_id))?;
        within(request.timeout_ms, wait(handle, pane)).await.map(|()| OkReply {})
    },
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
enum Stage {
    Typed,
    Running { pid: u32 },
    Over { progress: SetupProgress, detail: String },
}

pub(super) fn note_typed(server: &mut Server, pane: TerminalId) {
    server.remember(pane, MEMO, Lasts::Process, &Stage::Typed);
}

fn report(server: &mut Server, caller: Caller, report: SetupReport) -> Outcome<OkReply> {
    let pane = server.find_pane(&report.pane_id)?;
    let (progress, detail) = (report.progress, clean_label(&report.detail).unwrap_or_default());
    if progress == SetupProgress::Failed {
        let title = "Worktree set-up failed".to_owned();
        server.alert(AlertKind::Request.about(Some(pane), title, detail.clone()));
    }
    let stage = match (progress, caller.pid) {
        (SetupProgress::Running, Some(pid)) => Stage::Running { pid },
        _ => Stage::Over { progress, detail },
    };
    server.remember(pane, MEMO, Lasts::Process, &stage);
    server.events.watchers.wake();
    Ok(OkReply {})
}

/// Whether the set-up was left out for want of trust.
pub fn was_skipped(server: &Server, pane: TerminalId) -> bool {
    matches!(server.recall(pane, MEMO), Some(Stage::Over { progress: SetupProgress::Skipped, .. }))
}

/// Ends at once in a pane that has no set-up.
pub async fn wait(handle: &Handle, pane: TerminalId) -> Outcome<()> {
    let failed = |detail: &str| Err(ApiError::new("worktree_setup_failed", detail));
    let stage = |server: &Server| server.running(pane).map(|_| server.recall::<Stage>(pane, MEMO));
    loop {
        let seen = handle.with(|server| stage(server))?;
        let changed =
            handle.until(|server| (stage(server).as_ref().ok() != Some(&seen)).then_some(()));
        match &seen {
            None | Some(Stage::Over { progress: SetupProgress::Done, .. }) => return Ok(()),
            Some(Stage::Over { detail, .. }) => return failed(detail),
            Some(Stage::Typed) => {
                if tokio::time::timeout(SHELL_START_LIMIT, changed).await.is_err() {
                    return failed("set-up failed: the pane's shell did not run it");
                }
            }
            Some(Stage::Running { pid }) if !process::is_alive(*pid) => {
                return failed("set-up failed: it was interrupted");
            }
            Some(Stage::Running { pid }) => tokio::select! {
                () = changed => {}
                ended = readiness::process_ended(*pid) => {
                    if ended.is_err() {
                        tokio::time::sleep(Duration::from_secs(1)).await;
                    }
                }
            },
        }
    }
}
