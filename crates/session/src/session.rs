//! The whole session and its transitions. No tab is without a pane, and no workspace without a tab.

mod cutting;

use std::collections::BTreeMap;
use std::path::PathBuf;

use muster_declare::records;
use serde::{Deserialize, Serialize};

pub use self::cutting::Cutting;
use crate::{Layout, PaneId, Ratio, Split, Tab, TabId, TerminalId, WorkspaceId};

pub const MAX_LABEL_CHARS: usize = 256;
/// How many of a much-moved pane's earlier ids still resolve.
const MAX_FORMER_IDS: usize = 16;

/// Text fit for a title or the sidebar: trimmed, bounded, with no control character. Blank is `None`.
pub fn clean_label(text: &str) -> Option<String> {
    let spaced =
        text.trim().chars().map(|c| if c.is_whitespace() && c.is_control() { ' ' } else { c });
    let label: String = spaced.filter(|c| !c.is_control()).take(MAX_LABEL_CHARS).collect();
    (!label.is_empty()).then_some(label)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RightClick {
    #[default]
    Menu,
    Pane,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pane {
    pub id: PaneId,
    pub tab: TabId,
    /// The pane's process still knows it by the first of these.
    pub former_ids: Vec<PaneId>,
    pub label: Option<String>,
    pub right_click: RightClick,
}

records! {
    /// The git checkout that a workspace stands for.
    #[derive(Eq)]
    struct Origin {
        /// The git directory that all of the repository's worktrees share.
        repo_key: String,
        repo_name: String,
        repo_root: String,
        checkout_path: String,
        is_linked_worktree: bool,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workspace {
    pub id: WorkspaceId,
    pub label: String,
    pub cwd: PathBuf,
    pub tabs: Vec<Tab>,
    pub active_tab: TabId,
    pub origin: Option<Origin>,
    tabs_made: u32,
    panes_made: u32,
}

impl Workspace {
    pub fn panes(&self) -> impl Iterator<Item = TerminalId> {
        self.tabs.iter().flat_map(|tab| tab.layout.panes())
    }

    /// A tab's own label, or else its position.
    pub fn tab_label(&self, tab: &Tab) -> String {
        let position = || self.tabs.iter().position(|other| other.id == tab.id).unwrap_or(0) + 1;
        tab.label.clone().unwrap_or_else(|| position().to_string())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Focus {
    pub tab: TabId,
    pub pane: TerminalId,
}

/// A pane taken out of the session, and the containers that it left empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Removed {
    pub pane: Pane,
    pub closed_tab: Option<Tab>,
    pub closed_workspace: Option<Workspace>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Session {
    workspaces: Vec<Workspace>,
    panes: BTreeMap<TerminalId, Pane>,
    focused: Option<WorkspaceId>,
    workspaces_made: u32,
    terminals_made: u64,
}

impl Session {
    pub fn workspaces(&self) -> &[Workspace] {
        &self.workspaces
    }

    pub fn workspace(&self, id: WorkspaceId) -> Option<&Workspace> {
        self.workspaces.iter().find(|workspace| workspace.id == id)
    }

    pub fn workspace_mut(&mut self, id: WorkspaceId) -> Option<&mut Workspace> {
        self.workspaces.iter_mut().find(|workspace| workspace.id == id)
    }

    pub fn tabs(&self) -> impl Iterator<Item = &Tab> {
        self.workspaces.iter().flat_map(|workspace| &workspace.tabs)
    }

    pub fn tab(&self, id: TabId) -> Option<&Tab> {
        self.workspace(id.workspace)?.tabs.iter().find(|tab| tab.id == id)
    }

    pub fn tab_mut(&mut self, id: TabId) -> Option<&mut Tab> {
        self.workspace_mut(id.workspace)?.tabs.iter_mut().find(|tab| tab.id == id)
    }

    pub fn tab_of(&self, pane: TerminalId) -> Option<&Tab> {
        self.tab(self.pane(pane)?.tab)
    }

    /// Every pane, in layout order.
    pub fn panes(&self) -> impl Iterator<Item = TerminalId> {
        self.workspaces.iter().flat_map(Workspace::panes)
    }

    pub fn pane(&self, id: TerminalId) -> Option<&Pane> {
        self.panes.get(&id)
    }

    pub fn pane_mut(&mut self, id: TerminalId) -> Option<&mut Pane> {
        self.panes.get_mut(&id)
    }

    pub(crate) fn pane_where(&self, test: impl Fn(&Pane) -> bool) -> Option<TerminalId> {
        self.panes.iter().find(|(_, pane)| test(pane)).map(|(id, _)| *id)
    }

    pub fn focus(&self) -> Option<Focus> {
        self.focus_in(self.focused?)
    }

    pub fn focus_in(&self, workspace: WorkspaceId) -> Option<Focus> {
        let tab = self.tab(self.workspace(workspace)?.active_tab)?;
        Some(Focus { tab: tab.id, pane: tab.focused })
    }

    /// Focuses a pane, its tab and its workspace.
    pub fn focus_pane(&mut self, pane: TerminalId) -> Option<()> {
        let tab = self.pane(pane)?.tab;
        self.tab_mut(tab)?.focused = pane;
        self.workspace_mut(tab.workspace)?.active_tab = tab;
        self.focused = Some(tab.workspace);
        Some(())
    }

    /// An id that no pane has had.
    pub fn new_terminal(&mut self) -> TerminalId {
        self.terminals_made += 1;
        TerminalId(self.terminals_made)
    }

    /// Adds a workspace with one tab. The first workspace takes the focus.
    pub fn add_workspace(&mut self, label: String, cwd: PathBuf, layout: Layout) -> TabId {
        self.workspaces_made += 1;
        let id = WorkspaceId(self.workspaces_made);
        let active_tab = TabId { workspace: id, number: 1 };
        self.workspaces.push(Workspace {
            id,
            label,
            cwd,
            tabs: Vec::new(),
            active_tab,
            origin: None,
            tabs_made: 0,
            panes_made: 0,
        });
        self.focused.get_or_insert(id);
        self.add_tab(id, None, layout);
        active_tab
    }

    pub fn add_tab(
        &mut self,
        workspace: WorkspaceId,
        label: Option<String>,
        layout: Layout,
    ) -> Option<TabId> {
        let owner = self.workspace_mut(workspace)?;
        owner.tabs_made += 1;
        let id = TabId { workspace, number: owner.tabs_made };
        let panes = layout.panes();
        owner.tabs.push(Tab { id, label, focused: layout.first_pane(), layout, zoomed: false });
        for pane in panes {
            self.enrol(pane, id);
        }
        Some(id)
    }

    /// Fails if `target` is missing or already lies too deep.
    pub fn split(
        &mut self,
        target: TerminalId,
        new: TerminalId,
        direction: Split,
        ratio: Ratio,
    ) -> Option<()> {
        let id = self.pane(target)?.tab;
        let tab = self.tab_mut(id)?;
        tab.layout.split(target, new, direction, ratio)?;
        tab.zoomed = false;
        self.enrol(new, id)
    }

    /// Records that a pane is in a tab. One that comes from another workspace gets a new id.
    fn enrol(&mut self, terminal: TerminalId, tab: TabId) -> Option<()> {
        let workspace =
            self.workspaces.iter_mut().find(|workspace| workspace.id == tab.workspace)?;
        let mut next_id = || {
            workspace.panes_made += 1;
            PaneId { workspace: workspace.id, number: workspace.panes_made }
        };
        let pane = self.panes.entry(terminal).or_insert_with(|| Pane {
            id: next_id(),
            tab,
            former_ids: Vec::new(),
            label: None,
            right_click: RightClick::default(),
        });
        if pane.id.workspace != tab.workspace {
            if pane.former_ids.len() == MAX_FORMER_IDS {
                pane.former_ids.remove(1);
            }
            pane.former_ids.push(std::mem::replace(&mut pane.id, next_id()));
        }
        pane.tab = tab;
        Some(())
    }

    pub fn remove_pane(&mut self, pane: TerminalId) -> Option<Removed> {
        let record = self.panes.remove(&pane)?;
        Some(self.vacate(pane, record))
    }

    /// Moves a pane out of its tab to wherever `place` adds it. Nothing changes if `place` fails.
    pub fn move_pane<T>(
        &mut self,
        pane: TerminalId,
        place: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<Removed> {
        let record = self.pane(pane)?.clone();
        place(self)?;
        Some(self.vacate(pane, record))
    }

    fn vacate(&mut self, terminal: TerminalId, pane: Pane) -> Removed {
        let mut removed = Removed { pane, closed_tab: None, closed_workspace: None };
        let id = removed.pane.tab;
        if let Some(tab) = self.tab_mut(id)
            && let Some(heir) = tab.layout.remove(terminal)
        {
            if tab.focused == terminal {
                tab.focused = heir;
                tab.zoomed = false;
            }
            tab.zoomed &= tab.layout != Layout::Pane(heir);
            return removed;
        }
        let Some(workspace) = self.workspace_mut(id.workspace) else { return removed };
        let (tab, heir) = take(&mut workspace.tabs, |tab| tab.id == id);
        removed.closed_tab = tab;
        match heir {
            Some(heir) if workspace.active_tab == id => workspace.active_tab = heir.id,
            Some(_) => {}
            None => {
                let (workspace, heir) =
                    take(&mut self.workspaces, |workspace| workspace.id == id.workspace);
                if self.focused == Some(id.workspace) {
                    self.focused = heir.map(|heir| heir.id);
                }
                removed.closed_workspace = workspace;
            }
        }
        removed
    }

    /// Moves workspaces, in the order given, to stand before `anchor` or else at the end.
    pub fn move_workspaces(&mut self, ids: &[WorkspaceId], anchor: Option<WorkspaceId>) {
        let moved: Vec<_> = ids
            .iter()
            .filter_map(|id| take(&mut self.workspaces, |workspace| workspace.id == *id).0)
            .collect();
        let gap = self
            .workspaces
            .iter()
            .position(|workspace| Some(workspace.id) == anchor)
            .unwrap_or(self.workspaces.len());
        self.workspaces.splice(gap..gap, moved);
    }

    /// `gap` counts in the list as it is before the move.
    pub fn move_tab(&mut self, id: TabId, gap: usize) -> Option<()> {
        let tabs = &mut self.workspace_mut(id.workspace)?.tabs;
        let from = tabs.iter().position(|tab| tab.id == id).filter(|_| gap <= tabs.len())?;
        let tab = tabs.remove(from);
        tabs.insert(if gap > from { gap - 1 } else { gap }, tab);
        Some(())
    }

    /// Whether the parts agree with each other, which a session read from a file may not.
    pub fn is_consistent(&self) -> bool {
        let tab_agrees = |workspace: &Workspace, tab: &Tab| {
            let panes = tab.layout.panes();
            tab.id.workspace == workspace.id
                && tab.id.number <= workspace.tabs_made
                && panes.contains(&tab.focused)
                && panes.iter().all(|id| {
                    id.0 <= self.terminals_made
                        && self.pane(*id).is_some_and(|pane| {
                            pane.tab == tab.id
                                && pane.id.workspace == workspace.id
                                && pane.id.number <= workspace.panes_made
                        })
                })
        };
        self.panes().count() == self.panes.len()
            && self.focus().is_some() != self.workspaces.is_empty()
            && self.workspaces.iter().all(|workspace| {
                workspace.id.0 <= self.workspaces_made
                    && self.focus_in(workspace.id).is_some()
                    && workspace.tabs.iter().all(|tab| tab_agrees(workspace, tab))
            })
    }
}

/// Removes an item, and also gives the one before it, or else the one after.
fn take<T>(items: &mut Vec<T>, test: impl Fn(&T) -> bool) -> (Option<T>, Option<&T>) {
    let index = items.iter().position(test);
    let taken = index.map(|index| items.remove(index));
    (taken, items.get(index.unwrap_or(0).saturating_sub(1)))
}
