//! Putting panes back where they were, into a session that has changed since.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Pane, Session, Workspace};
use crate::{Layout, Ratio, Split, Tab, TerminalId};

/// Some panes of one workspace, and the place that they had in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cutting {
    position: usize,
    workspace: Workspace,
    panes: BTreeMap<TerminalId, Pane>,
}

impl Cutting {
    pub fn panes(&self) -> impl Iterator<Item = TerminalId> {
        self.panes.keys().copied()
    }

    pub fn forget(&mut self, pane: TerminalId) {
        self.panes.remove(&pane);
    }
}

impl Session {
    /// Notes where panes of one workspace are, before they are removed.
    pub fn cutting(&self, panes: &[TerminalId]) -> Option<Cutting> {
        let id = self.pane(*panes.first()?)?.tab.workspace;
        let position = self.workspaces.iter().position(|workspace| workspace.id == id)?;
        let records = panes.iter().filter_map(|pane| Some((*pane, self.pane(*pane)?.clone())));
        Some(Cutting {
            position,
            workspace: self.workspaces[position].clone(),
            panes: records.collect(),
        })
    }

    /// Puts the panes back under their old ids, with their tabs and workspace if those are gone.
    pub fn reinstate(&mut self, cutting: &Cutting) {
        let old = &cutting.workspace;
        let returning =
            |pane: TerminalId| cutting.panes.contains_key(&pane) && self.pane(pane).is_none();
        let parts = old
            .tabs
            .iter()
            .enumerate()
            .filter_map(|(index, tab)| Some((index, tab, only(&tab.layout, returning)?)));
        for (index, tab, part) in parts.collect::<Vec<_>>() {
            if self.workspace(old.id).is_none() {
                let empty = Workspace { tabs: Vec::new(), active_tab: tab.id, ..old.clone() };
                self.workspaces.insert(cutting.position.min(self.workspaces.len()), empty);
                self.focused.get_or_insert(old.id);
            }
            let Some(workspace) = self.workspace_mut(old.id) else { return };
            let panes = part.panes();
            match workspace.tabs.iter_mut().find(|present| present.id == tab.id) {
                Some(present) => rejoin(present, &tab.layout, &panes),
                None => {
                    let focused =
                        if panes.contains(&tab.focused) { tab.focused } else { part.first_pane() };
                    let zoomed = tab.zoomed && part == tab.layout;
                    let tab = Tab { layout: part, focused, zoomed, ..tab.clone() };
                    workspace.tabs.insert(index.min(workspace.tabs.len()), tab);
                }
            }
            if tab.id == old.active_tab {
                workspace.active_tab = tab.id;
            }
            let placed = self.tab(tab.id).map(|tab| tab.layout.panes()).unwrap_or_default();
            let back = panes.into_iter().filter(|pane| placed.contains(pane));
            self.panes
                .extend(back.filter_map(|pane| Some((pane, cutting.panes.get(&pane)?.clone()))));
        }
    }
}

/// The old arrangement if the rest of the tab still has it, and else a split beside some pane.
fn rejoin(tab: &mut Tab, old: &Layout, panes: &[TerminalId]) {
    let present = tab.layout.panes();
    tab.zoomed = false;
    if only(old, |pane| present.contains(&pane)).as_ref() == Some(&tab.layout)
        && let Some(layout) = only(old, |pane| present.contains(&pane) || panes.contains(&pane))
    {
        tab.layout = layout;
        return;
    }
    for &pane in panes {
        let mut targets = [tab.focused].into_iter().chain(present.iter().copied());
        targets.find_map(|target| tab.layout.split(target, pane, Split::Right, Ratio::HALF));
    }
}

/// The layout with only the panes that pass, if any does.
fn only(layout: &Layout, keep: impl Fn(TerminalId) -> bool) -> Option<Layout> {
    let mut rest = layout.clone();
    for pane in layout.panes().into_iter().filter(|&pane| !keep(pane)) {
        rest.remove(pane)?;
    }
    Some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two workspaces; the first has a tab of panes 1 to 3 and a tab of pane 4.
    fn session() -> Session {
        let mut session = Session::default();
        let [a, b, c, d, e] = std::array::from_fn(|_| session.new_terminal());
        let tab = session.add_workspace("one".into(), "/".into(), Layout::Pane(a));
        session.split(a, b, Split::Down, Ratio::HALF);
        session.split(a, c, Split::Right, Ratio::HALF);
        session.add_tab(tab.workspace, Some("logs".into()), Layout::Pane(d));
        session.add_workspace("two".into(), "/".into(), Layout::Pane(e));
        session
    }

    fn cut(session: &mut Session, panes: &[u64]) -> Cutting {
        let panes: Vec<_> = panes.iter().map(|&pane| TerminalId(pane)).collect();
        let cutting = session.cutting(&panes).unwrap();
        panes.iter().for_each(|&pane| drop(session.remove_pane(pane)));
        cutting
    }

    #[test]
    fn any_closes_undone_in_reverse_give_back_the_same_layout() {
        let orders: [&[&[u64]]; 4] =
            [&[&[2]], &[&[4], &[1]], &[&[1, 2, 3, 4]], &[&[3], &[5], &[1], &[2], &[4]]];
        for closes in orders {
            let (before, mut session) = (session(), session());
            let cuttings: Vec<_> = closes.iter().map(|panes| cut(&mut session, panes)).collect();
            cuttings.iter().rev().for_each(|cutting| session.reinstate(cutting));
            let shape = |session: &Session| {
                let tabs =
                    session.tabs().map(|tab| (tab.id, tab.label.clone(), tab.layout.clone()));
                (tabs.collect::<Vec<_>>(), session.panes.clone())
            };
            assert!(session.is_consistent());
            assert_eq!(shape(&session), shape(&before), "{closes:?}");
        }
    }

    #[test]
    fn a_pane_returns_to_a_tab_that_was_rearranged_meanwhile() {
        let mut session = session();
        let id = session.pane(TerminalId(2)).unwrap().id;
        let cutting = cut(&mut session, &[2]);
        let new = session.new_terminal();
        session.split(TerminalId(1), new, Split::Down, Ratio::HALF);
        session.reinstate(&cutting);
        assert!(session.is_consistent());
        assert_eq!(session.tab_of(new).unwrap().layout.panes().len(), 4);
        assert_eq!(session.pane(TerminalId(2)).unwrap().id, id);
    }
}
