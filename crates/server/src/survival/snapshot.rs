//! What of the session outlasts its processes, and when that is written to disk.
//!
//! At shutdown, panes and agents often die before the server hears of it. What died without
//! finishing properly therefore stays in the snapshot for a while.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::ensure;
use muster_os::lock;
use muster_os::now_unix_ms;
use muster_protocol::wire::PaneFacts;
use muster_session::{
    Attention, AttentionReason, Cutting, Session, TabId, TerminalId, Viewport, Work,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::mirror::or_default;
use super::{agent, offer, scrollback, store};
use crate::memos::Lasts;
use crate::{Handle, Server, agents};

const FORMAT: u32 = 1;
/// Changes that follow each other this closely are written together.
const SAVE_DELAY: Duration = Duration::from_millis(250);
/// The pause between tries while saving fails, as on a full disk.
const SAVE_RETRY: Duration = Duration::from_secs(2);
/// How long before the server's own end a pane's or an agent's is put down to the shutdown.
pub(super) const SHUTDOWN_GRACE_MS: u64 = 30_000;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Snapshot {
    format: u32,
    pub session: Session,
    pub panes: BTreeMap<TerminalId, SavedPane>,
    #[serde(default, deserialize_with = "or_default")]
    pub viewports: Vec<(TabId, Viewport)>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct SavedPane {
    pub cwd: PathBuf,
    pub env: BTreeMap<String, String>,
    /// A line for the shell.
    pub command: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub agent: agents::Saved,
    #[serde(deserialize_with = "or_default")]
    pub attention: Option<Attention>,
    #[serde(deserialize_with = "or_default")]
    pub work: Option<Work>,
    pub memos: BTreeMap<String, Value>,
}

impl Snapshot {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let Header { format } = serde_json::from_str(text)?;
        ensure!(format <= FORMAT, "it has format {format}, from a later version of muster");
        let snapshot: Self = serde_json::from_str(text)?;
        ensure!(snapshot.session.is_consistent(), "its layout contradicts itself");
        Ok(snapshot)
    }
}

/// A pane that is gone from the session but stays in the snapshot.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct LostPane {
    pub id: TerminalId,
    pub place: Cutting,
    pub pane: SavedPane,
    /// `None` keeps it for the next start.
    pub until_unix_ms: Option<u64>,
}

#[derive(Default)]
pub(super) struct Saving {
    planned: bool,
    failing: bool,
    /// Counts snapshots, so that a slow write cannot replace a later one.
    taken: u64,
    written: Arc<Mutex<Written>>,
}

#[derive(Default)]
struct Written {
    number: u64,
    contents: Vec<u8>,
}

pub(super) fn plan_save(server: &mut Server) {
    if std::mem::replace(&mut server.survival.saving.planned, true) {
        return;
    }
    server.spawn(|handle| async move {
        tokio::time::sleep(SAVE_DELAY).await;
        let save = handle.with(|server| {
            server.survival.saving.planned = false;
            prepare_save(server)
        });
        let failure = super::save_off_loop(save).await.err();
        let failed = failure.is_some();
        handle.with(|server| {
            let known = std::mem::replace(&mut server.survival.saving.failing, failed);
            if let Some(error) = failure.filter(|_| !known) {
                server.notice(format!("the layout is not saved: {}", error.message));
                server.spawn(retry_save);
            }
        });
    });
}

async fn retry_save(handle: Handle) {
    while handle.with(|server| server.survival.saving.failing) {
        tokio::time::sleep(SAVE_RETRY).await;
        handle.with(plan_save);
    }
}

/// A stop by request is no shutdown, so what ended before it was not cut short by it.
pub fn stop_requested(server: &mut Server) {
    agent::forget_ended_by(server, u64::MAX);
    for id in server.session().panes().collect::<Vec<_>>() {
        offer::note_command(server, id);
    }
}

pub fn stopping(server: &mut Server) {
    for id in server.session().panes().collect::<Vec<_>>() {
        offer::note_running_command(server, id);
        agent::note(server, id);
    }
    if let Err(error) = prepare_save(server)().and_then(|()| scrollback::prepare_save(server)()) {
        log::error!("the session is not saved: {error}");
    }
}

/// Takes the snapshot now, and returns the blocking work of writing it.
fn prepare_save(server: &mut Server) -> impl FnOnce() -> std::io::Result<()> + Send + use<> {
    let contents = serde_json::to_vec(&take(server));
    let saving = &mut server.survival.saving;
    saving.taken += 1;
    let (number, written, folder) =
        (saving.taken, Arc::clone(&saving.written), server.paths.session_dir.clone());
    move || {
        let contents = contents?;
        let mut written = lock(&written);
        if number > written.number {
            if contents != written.contents {
                store::write(&folder, &contents)?;
            }
            *written = Written { number, contents };
        }
        Ok(())
    }
}

fn take(server: &Server) -> Snapshot {
    let mut session = server.session().clone();
    let mut panes: BTreeMap<_, _> =
        session.panes().filter_map(|id| Some((id, saved_pane(server, id)?))).collect();
    for lost in server.survival.lost_panes.iter().rev() {
        session.reinstate(&lost.place);
        panes.insert(lost.id, lost.pane.clone());
    }
    Snapshot { format: FORMAT, session, panes, viewports: server.sizes.viewports() }
}

fn saved_pane(server: &Server, id: TerminalId) -> Option<SavedPane> {
    let (pane, blank) = (server.panes.get(&id)?, super::Notes::default());
    let notes = server.survival.notes.get(&id).unwrap_or(&blank);
    let cwd = pane.facts.cwd.as_ref().map_or_else(|| pane.launch.cwd.clone(), PathBuf::from);
    let memos = server.memos.panes.get(&id).into_iter().flatten();
    let memos = memos.filter(|(_, memo)| memo.lasts == Lasts::Pane);
    let launched = || offer::command_line(pane.launch.command.as_ref()?);
    Some(SavedPane {
        cwd: notes
            .missing_directory
            .as_ref()
            .and_then(|missing| missing.instead_of(&cwd))
            .unwrap_or(cwd),
        env: pane.launch.env.clone(),
        command: launched().or_else(|| notes.command.clone()),
        agent: notes.agent.for_disk(),
        attention: unread(&pane.facts),
        work: pane.facts.work.clone(),
        memos: memos.map(|(key, memo)| (key.clone(), memo.value.clone())).collect(),
    })
}

/// A dialog ends with its process, but news that nobody has read does not.
fn unread(facts: &PaneFacts) -> Option<Attention> {
    use AttentionReason::{Crashed, Error, Finished};
    facts
        .attention
        .clone()
        .filter(|attention| matches!(attention.reason, Finished | Error | Crashed))
}

/// Runs while the pane is still in the session.
pub fn pane_exited(server: &mut Server, id: TerminalId, code: Option<i32>) {
    if code != Some(0)
        && let (Some(place), Some(pane)) = (server.session().cutting(&[id]), saved_pane(server, id))
    {
        let until_unix_ms = Some(now_unix_ms() + SHUTDOWN_GRACE_MS);
        server.survival.lost_panes.push(LostPane { id, place, pane, until_unix_ms });
        plan_forgetting(server);
    }
}

/// Restarts the timer that died with the last server.
pub(super) fn resume_countdown(server: &mut Server) {
    let survival = &server.survival;
    if !survival.lost_panes.is_empty()
        || survival.notes.values().any(|notes| notes.agent.has_just_ended())
    {
        plan_forgetting(server);
    }
}

pub(super) fn plan_forgetting(server: &mut Server) {
    // A little later, so that the wall clock agrees that the time is up.
    server.after(Duration::from_millis(SHUTDOWN_GRACE_MS) + SAVE_DELAY, |server| {
        let now = now_unix_ms();
        agent::forget_ended_by(server, now - SHUTDOWN_GRACE_MS);
        // With no pane left, this may be a slow shutdown, and the old layout is all there is.
        if server.session().panes().next().is_some() {
            server
                .survival
                .lost_panes
                .retain(|lost| lost.until_unix_ms.is_none_or(|until| until > now));
            server.survival.layout_changed();
        }
    });
}
