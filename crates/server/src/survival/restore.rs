//! Bringing the saved layout back with new processes, after a stop or a reboot.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use muster_keeper::KeptPane;
use muster_protocol::wire::PaneFacts;
use muster_session::{Layout, TerminalId};
use muster_term::{Input, Size};
use serde::{Deserialize, Serialize};

use super::memos::Memo;
use super::mirror::PaneImage;
use super::snapshot::{Casualty, SavedPane, Snapshot};
use super::{Lasts, Notes, agent, offer, recover, remark, scrollback, store};
use crate::panes::Launch;
use crate::{Server, agents};

/// The time between two agents' resumes, so that they don't all start at once.
const STAGGER: Duration = Duration::from_millis(300);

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
        } else if let Some(resume) = restart(server, id, saved, size) {
            delay += STAGGER;
            server.after(delay, move |server| resume_agent(server, id, resume));
        }
    }
    for (id, pane) in kept {
        while server.edit().new_terminal() < id {}
        let cwd = server.new_cwd(None, None);
        server.edit().add_workspace("recovered".to_owned(), cwd, Layout::Pane(id));
        recover::take_over(server, id, pane, PaneImage::default());
    }
}

/// Starts a shell in the pane, and returns the line that resumes its agent.
fn restart(server: &mut Server, id: TerminalId, saved: SavedPane, size: Size) -> Option<String> {
    let mut notes = notes(&saved);
    let mut greeting = scrollback::load(server, id);
    let mut resume =
        agents::resume_command(server, &saved.agent).and_then(|argv| offer::command_line(&argv));
    notes.command = resume.clone().or(notes.command);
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
        resume = None;
    } else if let Some(command) = &notes.command {
        notes.offering = true;
        resume.take_if(|_| !server.config.session.resume_agents_on_restore);
        if resume.is_none() {
            greeting.extend(remark(&format!("Press Enter to run again: {command}")));
        }
    }
    *server.survival.notes(id) = notes;
    server.survival.arriving = Some((facts(&saved, &cwd), 0));
    if let Err(error) =
        server.start_terminal(id, Launch { cwd, command: None, env: saved.env.clone() }, size)
    {
        server
            .notice(format!("pane {} stays saved, but did not start: {error}", server.pane_id(id)));
        server.survival.arriving = None;
        server.survival.notes.remove(&id);
        let place = server.session().cutting(&[id])?;
        server.survival.casualties.push(Casualty { id, place, pane: saved, until_unix_ms: None });
        server.edit().remove_pane(id);
        return None;
    }
    if let Some(pane) = server.panes.get_mut(&id).filter(|_| !greeting.is_empty()) {
        pane.terminal.feed(&greeting);
        pane.checkpoint();
    }
    agent::give_back(server, id);
    resume
}

/// Someone who has typed in the pane meanwhile has declined.
fn resume_agent(server: &mut Server, id: TerminalId, line: String) {
    if server.panes.contains_key(&id) && std::mem::take(&mut server.survival.notes(id).offering) {
        let _ = server.send_input(id, &[Input::Bytes(format!("{line}\r").into_bytes())]);
    }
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
