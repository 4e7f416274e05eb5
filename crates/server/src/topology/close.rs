//! Closing panes, tabs and workspaces. A container that is left empty closes too, and no other.

use muster_protocol::api::{ApiError, Event};
use muster_session::{TabId, TerminalId, WorkspaceId};

use crate::{Server, moments};

/// What was asked to close. Its children's closing is not announced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Closing {
    Pane(TerminalId),
    Tab(TabId),
    Workspace(WorkspaceId),
}

impl Server {
    pub fn close(&mut self, closing: Closing) -> Result<(), ApiError> {
        for pane in self.take_out(closing)? {
            self.discard(pane);
        }
        Ok(())
    }

    /// Removes panes from the session and announces it. Their processes still run.
    pub fn take_out(&mut self, closing: Closing) -> Result<Vec<TerminalId>, ApiError> {
        let (workspace, panes) = match closing {
            Closing::Pane(pane) => (self.placed(pane)?.tab.workspace, vec![pane]),
            Closing::Tab(tab) => (tab.workspace, self.tab(tab)?.layout.panes()),
            Closing::Workspace(workspace) => {
                (workspace, self.workspace(workspace)?.panes().collect())
            }
        };
        let (record, workspace_id) = (self.workspace_info(workspace)?, workspace.to_string());
        let last = panes.iter().filter_map(|pane| self.edit().remove_pane(*pane)).last();
        let Some(last) = last else { return Ok(panes) };
        if let Closing::Pane(_) = closing {
            self.emit(Event::PaneClosed {
                pane_id: last.pane.id.to_string(),
                workspace_id: workspace_id.clone(),
            });
        }
        if let Some(tab) = last.closed_tab.filter(|_| closing != Closing::Workspace(workspace)) {
            self.emit(Event::TabClosed {
                tab_id: tab.id.to_string(),
                workspace_id: workspace_id.clone(),
            });
        }
        if last.closed_workspace.is_some() {
            self.emit(Event::WorkspaceClosed { workspace_id, workspace: Some(record) });
        }
        Ok(panes)
    }

    pub fn process_exited(&mut self, id: TerminalId, exit_code: Option<i32>) {
        let stays = moments::pane_exited(self, id, exit_code);
        if let Some(pane) = self.session().pane(id) {
            let (pane_id, workspace_id) = (pane.id.to_string(), pane.tab.workspace.to_string());
            self.emit(Event::PaneExited { pane_id, workspace_id, exit_code });
            if stays && self.follow_with_shell(id).is_ok() {
                return;
            }
        }
        if self.close(Closing::Pane(id)).is_err() {
            self.discard(id);
        }
    }
}
