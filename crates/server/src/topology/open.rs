//! Opening workspaces, tabs and splits. Either every process starts, or nothing changes.

use std::io;
use std::path::Path;

use muster_protocol::api::{ApiError, Event};
use muster_session::{
    Layout, Origin, Ratio, Session, Split, TabId, TerminalId, WorkspaceId, clean_label,
};

use crate::Server;
use crate::panes::Launch;

/// The label that was asked for, or else the directory's name.
pub fn workspace_label(asked: Option<&str>, cwd: &Path) -> String {
    let at_home = || muster_os::env::home().is_ok_and(|home| home == cwd).then(|| "~".to_owned());
    let named = || clean_label(&cwd.file_name()?.to_string_lossy());
    asked.and_then(clean_label).or_else(at_home).or_else(named).unwrap_or_else(|| "/".to_owned())
}

impl Server {
    pub fn open_workspace(
        &mut self,
        label: Option<&str>,
        origin: Option<Origin>,
        launch: Launch,
    ) -> Result<(TabId, TerminalId), ApiError> {
        let pane = self.edit().new_terminal();
        let (label, cwd) = (workspace_label(label, &launch.cwd), launch.cwd.clone());
        let place = |session: &mut Session| {
            let tab = session.add_workspace(label, cwd, Layout::Pane(pane));
            session.workspace_mut(tab.workspace)?.origin = origin;
            Some(tab)
        };
        let tab = self
            .open(vec![(pane, launch)], place)
            .map_err(|error| ApiError::new("workspace_create_failed", error))?;
        self.emit(Event::WorkspaceCreated { workspace: self.workspace_info(tab.workspace)? });
        self.announce_tab(tab)?;
        Ok((tab, pane))
    }

    pub fn open_tab(
        &mut self,
        workspace: WorkspaceId,
        label: Option<&str>,
        launch: Launch,
    ) -> Result<(TabId, TerminalId), ApiError> {
        let pane = self.edit().new_terminal();
        let place = |session: &mut Session| {
            session.add_tab(workspace, label.and_then(clean_label), Layout::Pane(pane))
        };
        let tab = self
            .open(vec![(pane, launch)], place)
            .map_err(|error| ApiError::new("tab_create_failed", error))?;
        self.announce_tab(tab)?;
        Ok((tab, pane))
    }

    pub fn open_split(
        &mut self,
        target: TerminalId,
        direction: Split,
        ratio: Ratio,
        launch: Launch,
    ) -> Result<TerminalId, ApiError> {
        let pane = self.edit().new_terminal();
        let place = |session: &mut Session| {
            session.split(target, pane, direction, ratio)?;
            Some(session.pane(pane)?.tab)
        };
        self.open(vec![(pane, launch)], place)
            .map_err(|error| ApiError::new("pane_split_failed", error))?;
        self.emit(Event::PaneCreated { pane: self.pane_info(pane)? });
        Ok(pane)
    }

    /// Places panes in the session first, so that each process starts with its ids and its size.
    pub fn open(
        &mut self,
        launches: Vec<(TerminalId, Launch)>,
        place: impl FnOnce(&mut Session) -> Option<TabId>,
    ) -> io::Result<TabId> {
        let before = self.session().clone();
        let ids: Vec<_> = launches.iter().map(|(id, _)| *id).collect();
        let too_deep =
            || io::Error::other(format!("splits nest at most {} deep", Layout::MAX_DEPTH));
        let opened = place(self.edit()).ok_or_else(too_deep).and_then(|tab| {
            let sizes = self.pane_sizes(tab);
            for (id, launch) in launches {
                self.start_terminal(id, launch, sizes.get(&id).copied().unwrap_or_default())?;
            }
            Ok(tab)
        });
        if opened.is_err() {
            *self.edit() = before;
            ids.into_iter().for_each(|id| self.discard(id));
        }
        opened
    }

    pub fn announce_tab(&mut self, tab: TabId) -> Result<(), ApiError> {
        self.emit(Event::TabCreated { tab: self.tab_info(tab)? });
        for pane in self.tab(tab)?.layout.panes() {
            self.emit(Event::PaneCreated { pane: self.pane_info(pane)? });
        }
        Ok(())
    }
}
