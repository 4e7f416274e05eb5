//! From the ids that people type, older spellings included, to things that exist.

use crate::{PaneId, Session, TabId, TerminalId, WorkspaceId};

fn at_position<'a, T>(items: &'a [T], position: &str) -> Option<&'a T> {
    items.get(position.parse::<usize>().ok()?.checked_sub(1)?)
}

impl Session {
    /// `w2`, or a position: `2`, `w_2`.
    pub fn find_workspace(&self, text: &str) -> Option<WorkspaceId> {
        let workspace = match WorkspaceId::parse(text) {
            Some(id) => self.workspace(id),
            None => at_position(self.workspaces(), text.strip_prefix("w_").unwrap_or(text)),
        };
        workspace.map(|workspace| workspace.id)
    }

    /// `w1:t2`, or a position: `1:2`, `t_1_2`.
    pub fn find_tab(&self, text: &str) -> Option<TabId> {
        if let Some(id) = TabId::parse(text) {
            return self.tab(id).map(|tab| tab.id);
        }
        let (workspace, position) = match text.strip_prefix("t_") {
            Some(rest) => rest.rsplit_once('_')?,
            None => text.split_once(':')?,
        };
        at_position(&self.workspace(self.find_workspace(workspace)?)?.tabs, position)
            .map(|tab| tab.id)
    }

    /// `w1:p2`, an id from before a move, `1-2` or `p_7`.
    pub fn find_pane(&self, text: &str) -> Option<TerminalId> {
        if let Some(number) = text.strip_prefix("p_") {
            return Some(TerminalId(number.parse().ok()?)).filter(|id| self.pane(*id).is_some());
        }
        let id = PaneId::parse(text).or_else(|| {
            let (workspace, number) = text.split_once('-')?;
            Some(PaneId {
                workspace: self.find_workspace(workspace)?,
                number: number.parse().ok()?,
            })
        })?;
        self.pane_where(|pane| pane.id == id || pane.former_ids.contains(&id))
    }
}
