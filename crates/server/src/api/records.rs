//! The API's records of workspaces, tabs, panes and layouts, built from the server's state.

use muster_os::{process, pty};
use muster_protocol::api::{
    ApiError, Geometry, PaneInfo, PanePlace, Scroll, SplitPlace, TabInfo, WorkspaceInfo,
};
use muster_session::{Side, Status, TabId, TerminalId, WorkspaceId};

use crate::{Server, moments};

impl Server {
    fn rolled_up(&self, panes: impl IntoIterator<Item = TerminalId>) -> Status {
        panes
            .into_iter()
            .filter_map(|id| self.panes.get(&id))
            .map(|pane| pane.facts.status())
            .max()
            .unwrap_or_default()
    }

    pub fn workspace_info(&self, id: WorkspaceId) -> Result<WorkspaceInfo, ApiError> {
        let workspace = self.workspace(id)?;
        Ok(WorkspaceInfo {
            workspace_id: id.to_string(),
            number: self.session().workspaces().iter().take_while(|other| other.id != id).count()
                + 1,
            label: workspace.label.clone(),
            focused: self.session().focus().is_some_and(|focus| focus.tab.workspace == id),
            pane_count: workspace.panes().count(),
            tab_count: workspace.tabs.len(),
            active_tab_id: workspace.active_tab.to_string(),
            agent_status: self.rolled_up(workspace.panes()),
            tokens: self
                .workspace_facts
                .get(&id)
                .map(|facts| facts.tokens.clone())
                .unwrap_or_default(),
            worktree: workspace.origin.clone(),
        })
    }

    pub fn workspace_infos(&self) -> Result<Vec<WorkspaceInfo>, ApiError> {
        self.session()
            .workspaces()
            .iter()
            .map(|workspace| self.workspace_info(workspace.id))
            .collect()
    }

    pub fn tab_info(&self, id: TabId) -> Result<TabInfo, ApiError> {
        let tab = self.tab(id)?;
        let panes = tab.layout.panes();
        Ok(TabInfo {
            tab_id: id.to_string(),
            workspace_id: id.workspace.to_string(),
            number: id.number as usize,
            label: self.workspace(id.workspace)?.tab_label(tab),
            focused: self.session().focus().is_some_and(|focus| focus.tab == id),
            pane_count: panes.len(),
            agent_status: self.rolled_up(panes),
        })
    }

    pub fn pane_info(&self, id: TerminalId) -> Result<PaneInfo, ApiError> {
        let (placed, pane) = (self.placed(id)?, self.running(id)?);
        let facts = pane.facts.clone();
        let cwd = pane.cwd();
        let job = pty::foreground_group(pane.pty.get_ref());
        let foreground_cwd =
            if job == Some(pane.pid) { Some(cwd.clone()) } else { job.and_then(process::cwd) };
        let mut info = PaneInfo {
            pane_id: placed.id.to_string(),
            terminal_id: id.to_string(),
            workspace_id: placed.tab.workspace.to_string(),
            tab_id: placed.tab.to_string(),
            focused: self.session().focus().is_some_and(|focus| focus.pane == id),
            agent_status: facts.status(),
            revision: pane.revision,
            cwd: Some(cwd.to_string_lossy().into_owned()),
            foreground_cwd: foreground_cwd.map(|cwd| cwd.to_string_lossy().into_owned()),
            label: placed.label.clone(),
            agent: facts.agent.map(|agent| agent.kind),
            display_agent: facts.display_agent,
            title: facts.title,
            terminal_title: Some(pane.terminal.title().to_owned())
                .filter(|title| !title.is_empty()),
            terminal_title_stripped: facts.terminal_title,
            state_labels: facts.state_labels,
            tokens: facts.tokens,
            agent_session: None,
            scroll: Some(self.scroll(id)),
            attention: facts.attention,
            work: facts.work,
            landing: facts.landing,
        };
        moments::describe_pane(self, id, &mut info);
        Ok(info)
    }

    pub fn scroll(&self, id: TerminalId) -> Scroll {
        let Some(terminal) = self.panes.get(&id).map(|pane| &pane.terminal) else {
            return Scroll::default();
        };
        let history = terminal.screen_top().0.saturating_sub(terminal.first_line().0);
        Scroll {
            offset_from_bottom: self.clients.scroll_offset(id).min(history) as usize,
            max_offset_from_bottom: history as usize,
            viewport_rows: terminal.size().rows.into(),
        }
    }

    pub fn geometry(&self, id: TabId) -> Result<Geometry, ApiError> {
        let (tab, area) = (self.tab(id)?, self.viewport(id).area);
        let arrangement = tab.layout.arrange(area);
        let panes = arrangement.panes.iter().map(|&(pane, rect)| PanePlace {
            pane_id: self.pane_id(pane),
            focused: pane == tab.focused,
            rect,
        });
        let splits = arrangement.splits.iter().enumerate().map(|(index, split)| {
            let path: String = split
                .path
                .iter()
                .map(|side| if *side == Side::First { '0' } else { '1' })
                .collect();
            let id = format!("split_{index}_{}", if path.is_empty() { "root" } else { &path });
            SplitPlace {
                id,
                direction: split.direction,
                ratio: split.ratio.get() as f32,
                rect: split.rect,
            }
        });
        Ok(Geometry {
            workspace_id: id.workspace.to_string(),
            tab_id: id.to_string(),
            zoomed: tab.zoomed,
            area,
            focused_pane_id: self.pane_id(tab.focused),
            panes: panes.collect(),
            splits: splits.collect(),
        })
    }
}
