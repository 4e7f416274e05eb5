//! Bringing the saved layout back with new processes, after a stop or a reboot.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use muster_keeper::KeptPane;
use muster_protocol::wire::PaneFacts;
use muster_session::{Layout, TerminalId};
use muster_term::Size;
use serde::{Deserialize, Serialize};

use super::mirror::PaneImage;
use super::snapshot::{LostPane, SavedPane, Snapshot};
use super::{Notes, agent, offer, recover, scrollback, store};
use crate::agents::{Relaunch, RelaunchKind};
use crate::memos::{Lasts, Memo};
use crate::panes::{Launch, remark};
use crate::{Server, agents};

const OFFER: &str = "Press Enter to run again";

/// A saved directory that was not there, such as one on a disk that is not mounted yet.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct MissingDirectory {
    saved: PathBuf,
    stand_in: PathBuf,
}

impl MissingDirectory {
    /// The directory to try again next time, unless the user has moved on.
    pub fn instead_of(&self, cwd: &Path) -> Option<PathBuf> {
        (cwd == self.stand_in).then(|| self.saved.clone())
    }
}

/// `kept` has panes only if the last server died before it had left any state that can be read.
pub(super) fn from_disk(server: &mut Server, mut kept: BTreeMap<TerminalId, KeptPane>) {
    let (snapshot, complaints) = store::read(&server.paths.session_dir, Snapshot::parse);
    complaints.into_iter().for_each(|complaint| server.notice(complaint));
    let Snapshot { session, mut panes, viewports, .. } = snapshot.unwrap_or_default();
    scrollback::remove_unwanted(server);
    *server.edit() = session;
    server.sizes.set_viewports(viewports);
    let sizes: Vec<_> = server.session().tabs().flat_map(|tab| server.pane_sizes(tab.id)).collect();
    let mut delay = Duration::ZERO;
    for (id, size) in sizes {
        let saved = panes.remove(&id).unwrap_or_default();
        if let Some(pane) = kept.remove(&id) {
            let launch = Launch { cwd: saved.cwd.clone(), command: None, env: saved.env.clone() };
            let image = PaneImage {
                facts: facts(&saved, &saved.cwd),
                notes: notes(&saved),
                launch,
                revision: 0,
            };
            recover::take_over(server, id, pane, image);
        } else if restart(server, id, saved, size) {
            server.spawn(move |handle| async move {
                tokio::time::sleep(delay).await;
                offer::take_unasked(&handle, id).await;
            });
            delay += Duration::from_millis(server.config.session.startup_per_agent_delay_ms);
        }
    }
    for (id, pane) in kept {
        while server.edit().new_terminal() < id {}
        let cwd = server.new_cwd(None, None);
        server.edit().add_workspace("recovered".to_owned(), cwd, Layout::Pane(id));
        recover::take_over(server, id, pane, PaneImage::default());
    }
}

/// Starts a shell in the pane, and says whether its agent is to resume unasked.
fn restart(server: &mut Server, id: TerminalId, saved: SavedPane, size: Size) -> bool {
    let mut notes = notes(&saved);
    let mut greeting = scrollback::load(server, id);
    let relaunch = agents::relaunch(server, &saved.agent, saved.command.as_deref());
    let kind = relaunch.as_ref().map(|relaunch| &relaunch.kind);
    let is_anew = kind == Some(&RelaunchKind::Anew);
    let mut resumes = server.config.session.resume_agents_on_restore
        && (is_anew || kind == Some(&RelaunchKind::Resume));
    let cwd = saved
        .cwd
        .ancestors()
        .find(|folder| folder.is_dir())
        .map_or_else(|| server.new_cwd(None, None), Path::to_owned);
    if cwd != saved.cwd {
        let text = format!("{} is missing; the next start tries it again", saved.cwd.display());
        greeting.extend(remark(&text));
        server.notice(format!("pane {}: {text}", server.pane_id(id)));
        notes.missing_directory =
            Some(MissingDirectory { saved: saved.cwd.clone(), stand_in: cwd.clone() });
        resumes = false;
    } else if saved.agent.asleep {
        greeting.extend(remark("The agent is asleep. Typing here wakes it."));
        resumes = false;
    } else if let Some(Relaunch { shown, script, kind }) = relaunch {
        (notes.offering, notes.agent.script) = (true, Some(script));
        if let RelaunchKind::Doubtful(why) = kind {
            greeting.extend(remark(&format!("The agent may not resume as it was launched: {why}")));
        }
        let action = if resumes { "Running again" } else { OFFER };
        greeting.extend(remark(&format!("{action}: {shown}")));
    } else if let Some(command) = &notes.command {
        notes.offering = true;
        greeting.extend(remark(&format!("{OFFER}: {command}")));
    }
    super::take_in(server, id, notes);
    server.survival.arriving = Some((facts(&saved, &cwd), 0));
    if let Err(error) =
        server.start_terminal(id, Launch { cwd, command: None, env: saved.env.clone() }, size)
    {
        server
            .notice(format!("pane {} stays saved, but did not start: {error}", server.pane_id(id)));
        server.survival.arriving = None;
        server.survival.notes.remove(&id);
        server.memos.panes.remove(&id);
        let Some(place) = server.session().cutting(&[id]) else { return false };
        server.survival.lost_panes.push(LostPane { id, place, pane: saved, until_unix_ms: None });
        server.edit().remove_pane(id);
        return false;
    }
    if let Some(pane) = server.panes.get_mut(&id).filter(|_| !greeting.is_empty()) {
        pane.terminal.feed(&greeting);
        pane.checkpoint();
    }
    agent::give_back(server, id);
    if is_anew {
        agents::start_anew(server, id);
    }
    resumes
}

fn facts(saved: &SavedPane, cwd: &Path) -> PaneFacts {
    let cwd = Some(cwd.to_string_lossy().into_owned());
    PaneFacts {
        cwd,
        attention: saved.attention.clone(),
        work: saved.work.clone(),
        ..PaneFacts::default()
    }
}

fn notes(saved: &SavedPane) -> Notes {
    let memos = saved
        .memos
        .iter()
        .map(|(key, value)| (key.clone(), Memo { lasts: Lasts::Pane, value: value.clone() }));
    Notes {
        memos: memos.collect(),
        command: saved.command.clone().filter(|line| offer::is_typable(line)),
        agent: saved.agent.clone().into(),
        ..Notes::default()
    }
}
