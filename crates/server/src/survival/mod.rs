//! Losing nothing: through a crash, an upgrade, a reboot or a close by mistake.
//!
//! State is kept in two places. `mirror` copies all of it to the keeper's memory before any
//! change is acknowledged, and `recover` carries on from there with the same processes. `store`
//! writes the part that outlasts processes to disk a moment later, and `restore` starts new
//! processes from that.

mod agent;
mod mirror;
mod offer;
mod recover;
mod restore;
mod scrollback;
mod snapshot;
mod sockets;
mod store;
mod undo;
mod upgrade;

use std::collections::BTreeMap;

use muster_keeper::{KeptPane, Start};
use muster_protocol::api::ApiError;
use muster_protocol::wire::{AlertKind, PaneFacts};
use muster_session::TerminalId;
use serde::{Deserialize, Serialize};

pub use self::mirror::settle;
pub use self::offer::{note_command, pane_input};
pub use self::scrollback::pane_output;
pub use self::snapshot::{pane_exited, stop_requested, stopping};
pub use self::sockets::accept_callers;
use crate::Server;
use crate::handle::off_loop;
use crate::memos::PaneMemos;

/// The newest notices that `server.status` reports.
const MAX_NOTICES: usize = 16;
/// From this many failed starts on, only the layout and the processes are taken over, in case
/// the rest is what crashes the server.
const FAILED_STARTS_TO_DISTRUST: u32 = 4;

#[derive(Default)]
pub struct Survival {
    notes: BTreeMap<TerminalId, Notes>,
    /// For the pane that is being adopted: its facts and its revision.
    arriving: Option<(PaneFacts, u64)>,
    commands: offer::Following,
    closed: Vec<undo::Closed>,
    lost_panes: Vec<snapshot::LostPane>,
    mirror: mirror::Mirror,
    saving: snapshot::Saving,
    scrollback: scrollback::Unsaved,
    notices: Vec<String>,
    upgrade_error: Option<String>,
}

/// What is known about a pane only so that it can be brought back.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Notes {
    /// Only on their way from one server to the next. `Server::memos` has them otherwise.
    memos: PaneMemos,
    /// The command line in the foreground, or the one that is on offer.
    command: Option<String>,
    offering: bool,
    #[serde(deserialize_with = "mirror::or_default")]
    agent: agent::LastAgent,
    missing_directory: Option<restore::MissingDirectory>,
    /// How often its output was dropped for crashing the server, since anyone last typed in it.
    drops: u32,
}

/// Fills the new server from what the last one left, in memory or on disk.
pub fn revive(
    server: &mut Server,
    panes: Vec<(u64, KeptPane)>,
    state: Option<Vec<u8>>,
    start: Start,
    failed_starts: u32,
) -> anyhow::Result<()> {
    log::info!("muster {} starts ({start:?}), panes: {}", crate::VERSION, panes.len());
    let mut image = match state.as_deref().map(mirror::Image::decode).transpose() {
        Ok(image) => image,
        // The old binary can read it, and failing brings that back.
        Err(error) if start == Start::Upgraded => return Err(error),
        Err(error) => {
            server.notice(format!("cannot read the last server's state: {error}"));
            None
        }
    };
    if let Some(image) = image.as_mut().filter(|_| failed_starts >= FAILED_STARTS_TO_DISTRUST) {
        image.keep_only_layout();
        server.notice(
            "the server kept failing, so the panes' names and states were reset".to_owned(),
        );
    }
    let panes = panes.into_iter().map(|(key, pane)| (TerminalId(key), pane)).collect();
    match image {
        Some(image) => recover::carry_on(server, image, panes),
        None => restore::from_disk(server, panes),
    }
    match start {
        Start::Crashed { how } => {
            server.notice(format!(
                "the server crashed ({how}) and was replaced; see {}",
                server.paths.log.display()
            ));
        }
        Start::UpgradeFailed { reason } => {
            server.notice(format!("the upgrade failed: {reason}"));
            server.survival.upgrade_error = Some(reason);
        }
        Start::Fresh | Start::Killed | Start::Upgraded => {}
    }
    Ok(())
}

/// Runs before any feature sees the pane, so that they all find its facts as they were.
pub fn pane_opened(server: &mut Server, id: TerminalId) {
    if let (Some(arriving), Some(pane)) =
        (server.survival.arriving.take(), server.panes.get_mut(&id))
    {
        (pane.facts, pane.revision) = arriving;
    }
    server.survival.pane_changed(id);
}

pub fn pane_closed(server: &mut Server, id: TerminalId) {
    server.survival.notes.remove(&id);
    server.survival.commands.forget(id);
    undo::forget(server, id);
    server.survival.pane_changed(id);
}

/// Comes before the pane's terminal, so that features find their memos when it opens.
fn take_in(server: &mut Server, pane: TerminalId, mut notes: Notes) {
    server.memos.panes.insert(pane, std::mem::take(&mut notes.memos));
    *server.survival.notes(pane) = notes;
}

impl Survival {
    fn notes(&mut self, pane: TerminalId) -> &mut Notes {
        self.pane_changed(pane);
        self.notes.entry(pane).or_default()
    }
}

impl Server {
    /// Tells the user, now or when they next attach, and keeps it for `muster status`.
    fn notice(&mut self, text: String) {
        log::warn!("{text}");
        let body = muster_text::blank_controls(&text);
        let notices = &mut self.survival.notices;
        notices.retain(|earlier| *earlier != body);
        notices.drain(..notices.len().saturating_sub(MAX_NOTICES - 1));
        notices.push(body.clone());
        self.alert(AlertKind::Failure.about(None, "muster", body));
    }
}

/// Writes files away from the server's thread.
async fn save_off_loop(
    save: impl FnOnce() -> std::io::Result<()> + Send + 'static,
) -> Result<(), ApiError> {
    off_loop(move || save().map_err(|error| ApiError::new("save_failed", error))).await
}
