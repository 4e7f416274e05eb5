//! One server as the client knows it: its facts, its screens, and what it has been told.

use std::collections::{BTreeMap, HashMap};

use muster_protocol::wire::{PaneFacts, Popup, WorkspaceFacts};
use muster_session::{AttentionReason, Session, TerminalId, Viewport, Workspace, WorkspaceId};

use super::{Download, Millis, Standing};
use crate::screen::Screen;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Health {
    #[default]
    Connecting,
    Up,
    Stalled,
    /// Being retried.
    Down(String),
    /// Waiting for a person to log in.
    Refused(String),
    /// Given up on.
    Ended(String),
}

/// What the server last heard from this client on the present stream.
#[derive(Debug, Default)]
pub struct SentView {
    pub viewport: Viewport,
    pub focus: Option<Option<TerminalId>>,
    pub watched: Vec<TerminalId>,
    pub offsets: HashMap<TerminalId, u64>,
    pub shows_images: Option<bool>,
}

#[derive(Debug, Default)]
pub struct Server {
    /// `None` is this machine.
    pub name: Option<String>,
    pub open_in: Option<String>,
    pub health: Health,
    /// Since when it has been away, if it is this machine's.
    pub lost_at: Option<Millis>,
    pub hostname: String,
    /// How far its clock is ahead of ours.
    pub clock_ahead: i64,
    pub has_been_up: bool,
    /// Grows with each change of its session or its panes' facts.
    pub revision: u64,
    pub session: Session,
    pub panes: HashMap<TerminalId, PaneFacts>,
    pub workspace_facts: HashMap<WorkspaceId, WorkspaceFacts>,
    pub agent_view: Option<(String, Vec<TerminalId>)>,
    pub window_title: Option<String>,
    pub popup: Option<Popup>,
    pub screens: BTreeMap<TerminalId, Screen>,
    /// This client's own focus here, kept while it looks at another machine.
    pub focus: Option<TerminalId>,
    /// `None` while no stream is open.
    pub told: Option<SentView>,
    pub download: Option<Download>,
    /// No longer among the saved machines.
    pub is_removed: bool,
}

impl Server {
    pub fn new(name: Option<String>, open_in: Option<String>) -> Self {
        Self { name, open_in, ..Self::default() }
    }

    pub fn is_up(&self) -> bool {
        self.health == Health::Up
    }

    /// Why its facts and screens may be out of date.
    pub fn trouble(&self) -> Option<String> {
        match &self.health {
            Health::Up => None,
            Health::Connecting => Some("connecting".to_owned()),
            Health::Stalled => Some("not answering".to_owned()),
            Health::Down(reason) => Some(format!("reconnecting: {reason}")),
            Health::Refused(reason) | Health::Ended(reason) => Some(reason.clone()),
        }
    }

    /// Whether only a person can bring it back.
    pub fn needs_login(&self) -> bool {
        let is_waiting = matches!(self.health, Health::Refused(_) | Health::Ended(_));
        is_waiting && self.name.is_some() && !self.is_removed
    }

    /// The same with the way out, which comes first since reasons are long.
    pub fn advice(&self) -> Option<String> {
        let way_out = if self.needs_login() { "Enter logs in · " } else { "" };
        Some(format!("{way_out}{}", self.trouble()?))
    }

    /// One of its times, on our clock.
    pub fn local_time(&self, unix_ms: u64) -> Millis {
        unix_ms.saturating_add_signed(self.clock_ahead.saturating_neg())
    }

    /// The workspace whose repository this one is a linked worktree of.
    pub fn parent_of(&self, workspace: &Workspace) -> Option<WorkspaceId> {
        let own = workspace.origin.as_ref().filter(|origin| origin.is_linked_worktree)?;
        let is_parent = |other: &&Workspace| {
            other
                .origin
                .as_ref()
                .is_some_and(|o| !o.is_linked_worktree && o.repo_key == own.repo_key)
        };
        self.session.workspaces().iter().find(is_parent).map(|parent| parent.id)
    }

    /// In order, but with worktrees after their repository's workspace.
    pub fn workspaces(&self) -> Vec<&Workspace> {
        let all = self.session.workspaces();
        let mut ordered: Vec<_> = all.iter().enumerate().collect();
        ordered.sort_by_cached_key(|(position, workspace)| match self.parent_of(workspace) {
            Some(parent) => (all.iter().position(|other| other.id == parent), true),
            None => (Some(*position), false),
        });
        ordered.into_iter().map(|(_, workspace)| workspace).collect()
    }

    pub fn workspace_of(&self, pane: TerminalId) -> Option<&Workspace> {
        self.session.workspace(self.session.pane(pane)?.tab.workspace)
    }

    /// The name of the repository that a pane is in, or else of its workspace.
    pub fn repository_of(&self, pane: TerminalId) -> Option<String> {
        let workspace = self.workspace_of(pane)?;
        let checkout =
            self.panes.get(&pane).and_then(|it| it.checkout.as_ref()).map(|it| &it.repository);
        Some(
            checkout
                .or(workspace.origin.as_ref().map(|it| &it.repo_name))
                .unwrap_or(&workspace.label)
                .clone(),
        )
    }

    pub fn is_in_linked_worktree(&self, pane: TerminalId) -> bool {
        let origin = self.workspace_of(pane).and_then(|workspace| workspace.origin.as_ref());
        origin.is_some_and(|origin| origin.is_linked_worktree)
    }

    /// A crashed agent stays listed.
    pub fn is_agent(&self, pane: TerminalId) -> bool {
        self.panes.get(&pane).is_some_and(|facts| {
            facts.agent.is_some()
                || facts.attention.as_ref().is_some_and(|a| a.reason == AttentionReason::Crashed)
        })
    }

    pub fn agents(&self) -> Vec<TerminalId> {
        let listed = match &self.agent_view {
            Some((_, panes)) => panes.clone(),
            None => self.workspaces().into_iter().flat_map(Workspace::panes).collect(),
        };
        listed.into_iter().filter(|pane| self.is_agent(*pane)).collect()
    }

    pub fn standing(&self, pane: TerminalId) -> Standing {
        self.panes.get(&pane).map_or(Standing::NoAgent, Standing::of)
    }

    pub fn rolled_up(&self, panes: impl IntoIterator<Item = TerminalId>) -> Standing {
        panes.into_iter().map(|pane| self.standing(pane)).max().unwrap_or(Standing::NoAgent)
    }

    /// When the pane came to stand as it does.
    pub fn since(&self, pane: TerminalId) -> Option<Millis> {
        let facts = self.panes.get(&pane)?;
        let attention = facts.attention.as_ref().map(|attention| attention.since_unix_ms);
        Some(self.local_time(attention.or(facts.agent.as_ref().map(|agent| agent.since_unix_ms))?))
    }

    pub fn agent_label(&self, pane: TerminalId) -> Option<&str> {
        let facts = self.panes.get(&pane)?;
        let agent = facts.agent.as_ref();
        let name = agent.and_then(|agent| agent.name.as_deref());
        name.or(facts.display_agent.as_deref()).or(agent.map(|agent| agent.kind.as_str()))
    }

    /// The name that the user or a report gave the pane.
    pub fn given_label(&self, pane: TerminalId) -> Option<&str> {
        let own = self.session.pane(pane)?.label.as_deref();
        own.or_else(|| self.panes.get(&pane)?.title.as_deref())
    }

    /// The best name that there is for a pane.
    pub fn pane_label(&self, pane: TerminalId) -> String {
        let facts = self.panes.get(&pane);
        let title = facts.and_then(|facts| facts.terminal_title.as_deref());
        let folder = facts.and_then(|facts| facts.cwd.as_deref()?.rsplit('/').next());
        let mut names =
            [self.given_label(pane), self.agent_label(pane), title, folder].into_iter().flatten();
        names.find(|name| !name.is_empty()).unwrap_or("shell").to_owned()
    }

    pub fn workspace_label(&self, workspace: &Workspace) -> String {
        match &self.name {
            Some(name) => format!("{name}: {}", workspace.label),
            None => workspace.label.clone(),
        }
    }

    /// The label of the pane's tab, unless that would say nothing.
    pub fn tab_label(&self, pane: TerminalId) -> Option<String> {
        let (workspace, tab) = (self.workspace_of(pane)?, self.session.tab_of(pane)?);
        (workspace.tabs.len() > 1 || tab.label.is_some()).then(|| workspace.tab_label(tab))
    }

    /// Machine, workspace, tab and pane in one line.
    pub fn path(&self, pane: TerminalId) -> String {
        let workspace = self.workspace_of(pane).map(|workspace| self.workspace_label(workspace));
        let parts = [workspace, self.tab_label(pane), Some(self.pane_label(pane))];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" › ")
    }
}
