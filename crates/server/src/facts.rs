//! The one way to change what is known about a pane or a workspace.

use muster_protocol::api::Event;
use muster_protocol::wire::{PaneFacts, WorkspaceFacts};
use muster_session::{Status, TerminalId, WorkspaceId};

use crate::{Server, moments};

impl Server {
    pub fn facts(&self, id: TerminalId) -> Option<&PaneFacts> {
        self.panes.get(&id).map(|pane| &pane.facts)
    }

    pub fn status(&self, id: TerminalId) -> Option<Status> {
        self.facts(id).map(PaneFacts::status)
    }

    /// If `update` changes anything, clients, waits and subscribers hear of it.
    pub fn update_facts(&mut self, id: TerminalId, update: impl FnOnce(&mut PaneFacts)) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        let before = pane.facts.clone();
        update(&mut pane.facts);
        let after = &pane.facts;
        if *after == before {
            return;
        }
        let revised =
            after.terminal_title != before.terminal_title || after.tokens != before.tokens;
        let renamed = agent_name(after) != agent_name(&before);
        let restated = presentation(after) != presentation(&before);
        pane.revision += u64::from(revised);
        self.clients.pane_changed(id);
        self.events.watchers.wake();
        if (revised || renamed)
            && let Ok(pane) = self.pane_info(id)
        {
            self.emit(Event::PaneUpdated { pane });
        }
        if restated && let Ok(pane) = self.pane_info(id) {
            self.emit(Event::PaneAgentStatusChanged { change: pane.into() });
        }
        moments::facts_changed(self, id, &before);
    }

    pub fn update_workspace_facts(
        &mut self,
        id: WorkspaceId,
        update: impl FnOnce(&mut WorkspaceFacts),
    ) {
        if self.session().workspace(id).is_none() {
            return;
        }
        let facts = self.workspace_facts.entry(id).or_default();
        let before = facts.clone();
        update(facts);
        if *facts == before {
            return;
        }
        self.clients.workspace_changed(id);
        if facts.tokens != before.tokens
            && let Ok(workspace) = self.workspace_info(id)
        {
            self.emit(Event::WorkspaceMetadataUpdated { workspace });
        }
    }
}

fn agent_name(facts: &PaneFacts) -> Option<&str> {
    facts.agent.as_ref()?.name.as_deref()
}

/// What `pane.agent_status_changed` is about.
fn presentation(facts: &PaneFacts) -> impl PartialEq {
    let kind = facts.agent.as_ref().map(|agent| &agent.kind);
    (facts.status(), kind, &facts.title, &facts.display_agent, &facts.state_labels)
}
