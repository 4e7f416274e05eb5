//! From the ids in a request to things that exist, or else the API's error for it.

use std::fmt::Display;

use muster_protocol::api::ApiError;
use muster_session::{Focus, Tab, TabId, TerminalId, Workspace, WorkspaceId};

use crate::Server;
use crate::panes::Pane;

fn missing(kind: &str, id: impl Display) -> ApiError {
    api_error!(format!("{kind}_not_found"), "{kind} {id} not found")
}

fn nothing_focused(kind: &str) -> ApiError {
    api_error!(
        format!("{kind}_not_found"),
        "there is no {kind} yet; make one with `muster workspace create`"
    )
}

impl Server {
    pub fn find_workspace(&self, id: &str) -> Result<WorkspaceId, ApiError> {
        self.session().find_workspace(id).ok_or_else(|| missing("workspace", id))
    }

    pub fn find_tab(&self, id: &str) -> Result<TabId, ApiError> {
        self.session().find_tab(id).ok_or_else(|| missing("tab", id))
    }

    pub fn find_pane(&self, id: &str) -> Result<TerminalId, ApiError> {
        self.session().find_pane(id).ok_or_else(|| missing("pane", id))
    }

    /// By an agent's name, a terminal's id or a pane's.
    pub fn find_target(&self, target: &str) -> Result<TerminalId, ApiError> {
        let is_named = |pane: &TerminalId| {
            let agent = self.facts(*pane).and_then(|it| it.agent.as_ref());
            agent.is_some_and(|agent| agent.name.as_deref() == Some(target))
        };
        let found = self.session().panes().find(is_named).or_else(|| TerminalId::parse(target));
        found.map_or_else(|| self.find_pane(target), Ok)
    }

    pub fn pane_or_focused(&self, id: Option<&str>) -> Result<TerminalId, ApiError> {
        match id {
            Some(id) => self.find_pane(id),
            None => self
                .session()
                .focus()
                .map(|focus| focus.pane)
                .ok_or_else(|| nothing_focused("pane")),
        }
    }

    /// The active tab and its focused pane, in the given workspace or else the focused one.
    pub fn focus_in(&self, workspace: Option<&str>) -> Result<Focus, ApiError> {
        let focus = match workspace {
            Some(id) => self.session().focus_in(self.find_workspace(id)?),
            None => self.session().focus(),
        };
        focus.ok_or_else(|| nothing_focused("workspace"))
    }

    /// The given workspace, or else all of them.
    pub fn workspaces_in(
        &self,
        filter: Option<&str>,
    ) -> Result<impl Iterator<Item = &Workspace> + use<'_>, ApiError> {
        let only = filter.map(|id| self.find_workspace(id)).transpose()?;
        Ok(self
            .session()
            .workspaces()
            .iter()
            .filter(move |workspace| only.is_none_or(|id| id == workspace.id)))
    }

    pub fn workspace(&self, id: WorkspaceId) -> Result<&Workspace, ApiError> {
        self.session().workspace(id).ok_or_else(|| missing("workspace", id))
    }

    pub fn workspace_mut(&mut self, id: WorkspaceId) -> Result<&mut Workspace, ApiError> {
        self.edit().workspace_mut(id).ok_or_else(|| missing("workspace", id))
    }

    pub fn tab(&self, id: TabId) -> Result<&Tab, ApiError> {
        self.session().tab(id).ok_or_else(|| missing("tab", id))
    }

    pub fn tab_mut(&mut self, id: TabId) -> Result<&mut Tab, ApiError> {
        self.edit().tab_mut(id).ok_or_else(|| missing("tab", id))
    }

    /// A pane's place in the session.
    pub fn placed(&self, id: TerminalId) -> Result<&muster_session::Pane, ApiError> {
        self.session().pane(id).ok_or_else(|| missing("pane", id))
    }

    pub fn placed_mut(&mut self, id: TerminalId) -> Result<&mut muster_session::Pane, ApiError> {
        self.edit().pane_mut(id).ok_or_else(|| missing("pane", id))
    }

    /// A pane's terminal and process.
    pub fn running(&self, id: TerminalId) -> Result<&Pane, ApiError> {
        self.panes.get(&id).ok_or_else(|| missing("pane", id))
    }

    /// A pane's public id; for a terminal outside the session, the terminal's.
    pub fn pane_id(&self, id: TerminalId) -> String {
        self.session().pane(id).map_or_else(|| id.to_string(), |pane| pane.id.to_string())
    }
}
