//! How large each pane is. A tab follows one client: the one that last typed in it.
//!
//! Agents reprint their transcript on every resize, so looking, switching and leaving resize
//! as little as they can.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::{Duration, Instant};

use muster_session::{Insets, Rect, Session, TabId, TerminalId, Viewport};
use muster_term::Size;
use rustc_hash::FxHashMap;

use crate::Server;
use crate::clients::ClientId;

/// The least time between two resizes of a tab, so that a drag sends few signals.
const RESIZE_INTERVAL: Duration = Duration::from_millis(80);
/// The room that a client's default sidebar and tab bar take.
const HEADLESS_CHROME: Insets = Insets { left: 26, top: 1, right: 0, bottom: 0 };

#[derive(Default)]
pub struct Sizes {
    tabs: FxHashMap<TabId, (Option<ClientId>, Viewport)>,
    /// What new tabs get, even after the client that had it is gone.
    latest: Option<Viewport>,
    resized: HashMap<TabId, Instant>,
    postponed: HashSet<TabId>,
    /// Panes that a one-pane client has sized outright.
    pinned: HashMap<TerminalId, ClientId>,
}

impl Sizes {
    pub fn pinned_by(&self, pane: TerminalId) -> Option<ClientId> {
        self.pinned.get(&pane).copied()
    }

    /// With these, the next server gives every pane the size that it has now.
    pub fn viewports(&self) -> Vec<(TabId, Viewport)> {
        let mut viewports: Vec<_> =
            self.tabs.iter().map(|(tab, (_, viewport))| (*tab, *viewport)).collect();
        viewports.sort_by_key(|(tab, _)| *tab);
        viewports
    }

    pub fn set_viewports(&mut self, viewports: Vec<(TabId, Viewport)>) {
        self.latest = viewports.last().map(|(_, viewport)| *viewport);
        self.tabs = viewports.into_iter().map(|(tab, viewport)| (tab, (None, viewport))).collect();
    }
}

fn cells(viewport: &Viewport) -> u32 {
    u32::from(viewport.area.width) * u32::from(viewport.area.height)
}

impl Server {
    pub fn viewport(&self, tab: TabId) -> Viewport {
        let own = self.sizes.tabs.get(&tab).map(|(_, viewport)| *viewport);
        let attached = || self.clients.get(self.clients.latest()?).map(|client| client.viewport);
        own.or_else(attached).or(self.sizes.latest).unwrap_or_else(|| {
            let (width, height) =
                (self.config.server.headless_cols, self.config.server.headless_rows);
            let area = Rect { x: 0, y: 0, width, height }.inset(HEADLESS_CHROME);
            Viewport { area, inner: Insets::all(1), outer: Insets::all(1), ..Viewport::default() }
        })
    }

    /// Panes hidden by a zoom keep the size that they have when tiled.
    pub fn pane_sizes(&self, id: TabId) -> BTreeMap<TerminalId, Size> {
        let Some(tab) = self.session().tab(id) else { return BTreeMap::new() };
        let viewport = self.viewport(id);
        let tiled = tab.layout.arrange(viewport.area).panes.into_iter();
        let hidden = tiled
            .map(|(pane, rect)| (pane, if viewport.one_at_a_time { viewport.area } else { rect }));
        let contents = hidden
            .chain(tab.shown(&viewport, tab.focused))
            .map(|(pane, rect)| (pane, viewport.content(rect)));
        contents
            .map(|(pane, rect)| (pane, Size { cols: rect.width, rows: rect.height }.clamped()))
            .collect()
    }

    pub fn fit_changed_tabs(&mut self, before: &Session) {
        let live: HashSet<_> = self.session().tabs().map(|tab| tab.id).collect();
        self.sizes.tabs.retain(|tab, _| live.contains(tab));
        self.sizes.resized.retain(|tab, _| live.contains(tab));
        let changed = self.session().tabs().filter(|tab| before.tab(tab.id) != Some(tab));
        for tab in changed.map(|tab| tab.id).collect::<Vec<_>>() {
            let follows = (self.clients.latest(), self.viewport(tab));
            self.sizes.tabs.entry(tab).or_insert(follows);
            self.fit(tab);
        }
    }

    fn fit(&mut self, tab: TabId) {
        let mut sizes = self.pane_sizes(tab);
        sizes.retain(|id, size| {
            !self.sizes.pinned.contains_key(id)
                && self.panes.get(id).is_some_and(|pane| pane.terminal.size() != *size)
        });
        if sizes.is_empty() || self.sizes.postponed.contains(&tab) {
            return;
        }
        if let Some(wait) = self
            .sizes
            .resized
            .get(&tab)
            .and_then(|last| RESIZE_INTERVAL.checked_sub(last.elapsed()))
        {
            self.sizes.postponed.insert(tab);
            self.after(wait, move |server| {
                server.sizes.postponed.remove(&tab);
                server.fit(tab);
            });
            return;
        }
        self.sizes.resized.insert(tab, Instant::now());
        sizes.into_iter().for_each(|(id, size)| self.resize_terminal(id, size));
    }

    pub fn resize_terminal(&mut self, id: TerminalId, size: Size) {
        if let Some(pane) =
            self.panes.get_mut(&id).filter(|pane| pane.terminal.size() != size.clamped())
        {
            pane.resize(size.clamped());
            self.write_replies(id);
            self.show_output(id);
        }
    }

    /// Makes a tab follow this client.
    pub fn take_tab(&mut self, tab: TabId, id: ClientId) {
        let Some(viewport) = self.clients.get(id).map(|client| client.viewport) else { return };
        self.sizes.latest = Some(viewport);
        if self.sizes.tabs.insert(tab, (Some(id), viewport)) != Some((Some(id), viewport)) {
            crate::moments::tab_resized(self);
            self.fit(tab);
        }
    }

    /// A client that only looks takes a tab whose client has left, or is smaller and elsewhere.
    pub(super) fn offer_tab(&mut self, tab: TabId, id: ClientId) {
        let Some(viewer) = self.clients.get(id) else { return };
        let owner = self.sizes.tabs.get(&tab).and_then(|(owner, _)| self.clients.get((*owner)?));
        let is_there = |pane| self.session().pane(pane).is_some_and(|pane| pane.tab == tab);
        if owner.is_none_or(|owner| {
            !owner.focus.is_some_and(is_there) && cells(&owner.viewport) < cells(&viewer.viewport)
        }) {
            self.take_tab(tab, id);
        }
    }

    /// Hidden tabs follow at once, so that switching to one later resizes nothing.
    pub fn viewport_changed(&mut self, id: ClientId) {
        let followers = self.sizes.tabs.iter().filter(|(_, (owner, _))| *owner == Some(id));
        for tab in followers.map(|(tab, _)| *tab).collect::<Vec<_>>() {
            self.take_tab(tab, id);
        }
    }

    pub fn pin_size(&mut self, pane: TerminalId, id: ClientId, size: Size) {
        if self.panes.contains_key(&pane) {
            self.sizes.pinned.insert(pane, id);
            self.resize_terminal(pane, size);
        }
    }

    /// After a client has left, those who look at its tabs take them.
    pub fn release_sizes(&mut self, gone: ClientId) {
        let unpinned: Vec<_> = self.sizes.pinned.extract_if(|_, owner| *owner == gone).collect();
        let tab_of = |pane| self.session().pane(pane).map(|pane| pane.tab);
        let refit: Vec<_> = unpinned.into_iter().filter_map(|(pane, _)| tab_of(pane)).collect();
        let viewers: Vec<_> = self
            .clients
            .iter()
            .filter_map(|(id, client)| Some((tab_of(client.focus?)?, id)))
            .collect();
        refit.into_iter().for_each(|tab| self.fit(tab));
        viewers.into_iter().for_each(|(tab, id)| self.offer_tab(tab, id));
    }
}
