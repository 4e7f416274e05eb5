//! All that the interface knows. It is plain data: `update` changes it and `view` reads it.

mod call;
mod command;
mod images;
mod inbox;
mod server;
mod standing;

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;

use muster_config::{Action, Appearance, Config};
use muster_protocol::api::Landing;
use muster_protocol::wire::{Alert, PaneFacts};
use muster_session::{SplitArea, TabId, TerminalId, Work, Workspace, WorkspaceId};
use muster_term::{KeyCode, Palette, Size};
use ratatui::layout::Position;

pub use self::call::{Call, Calls};
pub use self::command::Command;
pub use self::images::{Download, Images};
pub use self::inbox::Waiting;
pub use self::server::{Health, SentView, Server};
pub use self::standing::Standing;
use crate::Scope;
use crate::dialog::Dialogs;
use crate::host::colors::Depth;
use crate::host::decode::HostEvent;
use crate::screen::selection::Unit;
use crate::screen::{Point, Screen};
use crate::update::Effect;
use crate::view::View;

/// Milliseconds since 1970 on this machine's clock.
pub type Millis = u64;

/// How long typing is held back for a server that is starting, or for its answer.
pub const SERVER_PATIENCE_MS: Millis = 5000;

/// A position in [`State::servers`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ServerId(pub usize);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PaneKey {
    pub server: ServerId,
    pub pane: TerminalId,
}

impl ServerId {
    pub fn key(self, pane: TerminalId) -> PaneKey {
        PaneKey { server: self, pane }
    }
}

pub struct State {
    pub now: Millis,
    pub scope: Scope,
    pub host: Host,
    pub settings: Settings,
    pub servers: Vec<Server>,
    pub current: ServerId,
    /// Panes by when this client last focused them, the latest last.
    pub visited: Vec<PaneKey>,
    pub mode: Mode,
    pub dialogs: Dialogs,
    pub calls: Calls,
    pub sidebar: Sidebar,
    pub notices: Notices,
    pub keyboard: Keyboard,
    pub pointer: Pointer,
    pub images: Images,
    /// What was copied last.
    pub yanked: String,
    /// The view that is on screen, for finding what was clicked.
    pub view: View,
    pub staleness: Staleness,
    pub effects: Vec<Effect>,
}

/// How far the screen lags behind the state, apart from the panes' damaged rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Staleness {
    None,
    /// The view is new, and has not been painted.
    Paint,
    View,
}

/// The outer terminal.
#[derive(Clone, Debug, Default)]
pub struct Host {
    pub size: Size,
    pub depth: Depth,
    /// `NO_COLOR` is set.
    pub monochrome: bool,
    /// What it calls itself, or else `TERM_PROGRAM` or `TERM`.
    pub name: String,
    /// This client runs at the far end of an SSH connection.
    pub over_ssh: bool,
    /// `MUSTER_DISABLE_SOUND` is set.
    pub is_silenced: bool,
    pub unfocused: bool,
    pub palette: Palette,
    /// As it reported them, where the palette's may be a guess.
    pub cell_pixels: Option<(u16, u16)>,
    pub appearance: Option<Appearance>,
    /// Known only while the tab bar may show a clock.
    pub time_zone: Option<jiff::tz::TimeZone>,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub config: Config,
    pub path: PathBuf,
    /// What is wrong with the file, a line each.
    pub problems: Vec<String>,
    pub hint_seen: bool,
    /// The tab bar's commands, by their position among its entries.
    pub statuses: BTreeMap<usize, StatusCommand>,
}

#[derive(Clone, Debug, Default)]
pub struct StatusCommand {
    pub text: String,
    /// `None` while it runs.
    pub due: Option<Millis>,
}

/// What the next key means, when no dialog is open.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mode {
    #[default]
    Typing,
    Prefix,
    /// Moving about with single keys. Escape goes back to this pane.
    Navigate(Option<PaneKey>),
    Resize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Workspaces,
    Agents,
}

#[derive(Clone, Debug, Default)]
pub struct Sidebar {
    pub width: u16,
    pub collapsed: bool,
    /// The first entry in view, by [`Section`].
    pub scroll: [usize; 2],
    /// The wheel has moved that section, so it no longer follows the focus.
    pub scrolled_by_hand: [bool; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Good,
    Urgent,
    Bad,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Toast {
    pub tone: Tone,
    pub title: String,
    pub body: String,
    pub pane: Option<PaneKey>,
    /// In place of the configured one.
    pub position: Option<muster_config::ToastPosition>,
    pub until: Millis,
}

#[derive(Clone, Debug, Default)]
pub struct Notices {
    pub toasts: VecDeque<Toast>,
    /// Alerts that are announced if their cause still holds at that time.
    pub delayed: Vec<(Millis, ServerId, Alert)>,
    /// When someone last pressed a key or used the mouse.
    pub present_at: Millis,
    pub last_target: Option<PaneKey>,
    /// Where the key for the longest wait went last.
    pub toured: Option<PaneKey>,
    /// The confirmation of a copy, and when it goes.
    pub copied: Option<(String, Millis)>,
}

#[derive(Debug, Default)]
pub struct Keyboard {
    /// Keys that are down, and the panes that are owed their release.
    pub down: Vec<(KeyCode, PaneKey)>,
    /// The pane that was last told that it has the keyboard.
    pub focused: Option<PaneKey>,
    /// Until when input waits: for a server that is on its way, for a request that moves the
    /// focus, so that it reaches the new pane, or for the history that a search needs.
    pub waiting_until: Option<Millis>,
    pub waiting: VecDeque<HostEvent>,
}

#[derive(Clone, Debug, Default)]
pub struct Pointer {
    pub drag: Option<Drag>,
    /// Where and when the last press was, and how many came in quick succession.
    pub last_press: Option<(Position, Millis, u8)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Drag {
    /// The program in the pane has the mouse until the button is released.
    Program(PaneKey),
    Select {
        pane: PaneKey,
        unit: Unit,
        anchor: Point,
        at: Position,
        scroll_at: Option<Millis>,
    },
    Scrollbar(PaneKey),
    Divider {
        tab: TabId,
        split: SplitArea,
        from: Position,
    },
    SidebarEdge,
    /// `onto` is the one whose place it would take.
    Tab {
        tab: TabId,
        onto: TabId,
    },
    Workspace {
        server: ServerId,
        workspace: WorkspaceId,
        onto: WorkspaceId,
    },
}

impl State {
    pub fn new(
        now: Millis,
        scope: Scope,
        host: Host,
        settings: Settings,
        servers: Vec<Server>,
    ) -> Self {
        let ui = &settings.config.ui;
        let sidebar = Sidebar {
            width: ui.sidebar_width,
            collapsed: ui.sidebar_start_collapsed,
            ..Sidebar::default()
        };
        Self {
            now,
            scope,
            host,
            settings,
            servers,
            current: ServerId::default(),
            visited: Vec::new(),
            mode: Mode::Typing,
            dialogs: Dialogs::default(),
            calls: Calls::default(),
            sidebar,
            notices: Notices { present_at: now, ..Notices::default() },
            keyboard: Keyboard {
                waiting_until: Some(now + SERVER_PATIENCE_MS),
                ..Keyboard::default()
            },
            pointer: Pointer::default(),
            images: Images::default(),
            yanked: String::new(),
            view: View::default(),
            staleness: Staleness::View,
            effects: Vec::new(),
        }
    }

    pub fn config(&self) -> &Config {
        &self.settings.config
    }

    pub fn server(&self, id: ServerId) -> &Server {
        &self.servers[id.0]
    }

    pub fn server_mut(&mut self, id: ServerId) -> &mut Server {
        &mut self.servers[id.0]
    }

    pub fn each_server(&self) -> impl Iterator<Item = (ServerId, &Server)> {
        (0..).map(ServerId).zip(&self.servers)
    }

    pub fn focus(&self) -> Option<PaneKey> {
        self.server(self.current).focus.map(|pane| self.current.key(pane))
    }

    /// The terminal that keys go to: a popup while there is one.
    pub fn typing_target(&self) -> Option<PaneKey> {
        let popup = self.server(self.current).popup.filter(|_| self.scope == Scope::Session);
        popup.map(|popup| self.current.key(popup.terminal)).or(self.focus())
    }

    /// The same, unless a dialog has the keys.
    pub fn keyboard_owner(&self) -> Option<PaneKey> {
        self.dialogs.top().map_or(self.typing_target(), |dialog| dialog.typed_pane())
    }

    pub fn facts(&self, key: PaneKey) -> Option<&PaneFacts> {
        self.server(key.server).panes.get(&key.pane)
    }

    pub fn work(&self, key: PaneKey) -> Option<&Work> {
        self.facts(key)?.work.as_ref()
    }

    pub fn landing(&self, key: PaneKey) -> Option<&Landing> {
        self.facts(key)?.landing.as_ref()
    }

    pub fn focused_workspace(&self) -> Option<&Workspace> {
        self.server(self.current).workspace_of(self.focus()?.pane)
    }

    pub fn screen(&self, key: PaneKey) -> Option<&Screen> {
        self.server(key.server).screens.get(&key.pane)
    }

    pub fn screen_mut(&mut self, key: PaneKey) -> Option<&mut Screen> {
        self.server_mut(key.server).screens.get_mut(&key.pane)
    }

    pub fn tab_id(&self, key: PaneKey) -> Option<TabId> {
        self.server(key.server).session.pane(key.pane).map(|pane| pane.tab)
    }

    /// The pane's id in the API.
    pub fn pane_id(&self, key: PaneKey) -> Option<String> {
        self.server(key.server).session.pane(key.pane).map(|pane| pane.id.to_string())
    }

    fn last_visited(&self, server: ServerId, test: impl Fn(TabId) -> bool) -> Option<PaneKey> {
        let here = self.visited.iter().rev().filter(|key| key.server == server);
        here.copied().find(|key| self.tab_id(*key).is_some_and(&test))
    }

    /// Where this client lands in a tab: where it was, or else where anyone was.
    pub fn entry_of_tab(&self, server: ServerId, tab: TabId) -> Option<PaneKey> {
        let shared = || Some(server.key(self.server(server).session.tab(tab)?.focused));
        self.last_visited(server, |other| other == tab).or_else(shared)
    }

    pub fn entry_of_workspace(&self, server: ServerId, id: WorkspaceId) -> Option<PaneKey> {
        let shared = || Some(server.key(self.server(server).session.focus_in(id)?.pane));
        self.last_visited(server, |tab| tab.workspace == id).or_else(shared)
    }

    /// Every machine's workspaces in the sidebar's order.
    pub fn workspaces(&self) -> Vec<(ServerId, &Workspace)> {
        let on = |(id, server): (ServerId, _)| {
            Server::workspaces(server).into_iter().map(move |w| (id, w))
        };
        self.each_server().flat_map(on).collect()
    }

    /// Every machine's agents in the sidebar's order.
    pub fn agents(&self) -> Vec<PaneKey> {
        let on = |(id, server): (ServerId, &Server)| {
            server.agents().into_iter().map(move |pane| id.key(pane))
        };
        let mut agents: Vec<_> = self.each_server().flat_map(on).collect();
        if self.config().ui.agent_panel_sort == muster_config::AgentSort::Priority
            && self.server(self.current).agent_view.is_none()
        {
            agents.sort_by_cached_key(|key| {
                let server = self.server(key.server);
                (std::cmp::Reverse(server.standing(key.pane)), server.since(key.pane))
            });
        }
        agents
    }

    pub fn shows_hint(&self) -> bool {
        self.scope == Scope::Session && self.config().onboarding && !self.settings.hint_seen
    }

    /// An action's first key as one presses it, such as `ctrl+b i`.
    pub fn key_label(&self, action: Action) -> Option<String> {
        self.config().keys.keys_for(action).first().map(|key| self.as_pressed(key))
    }

    pub fn as_pressed(&self, key: &str) -> String {
        key.replacen("prefix+", &format!("{} ", self.config().keys.prefix()), 1)
    }
}
