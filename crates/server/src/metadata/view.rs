//! The agent view: a script's filter and order for the sidebar's agents.

use std::cmp::Ordering;

use muster_protocol::api::*;
use muster_protocol::wire::{PaneFacts, ToClient};
use muster_session::{Focus, TerminalId};

use super::reports::{check_source, check_token_name, clean};
use crate::api::Outcome;
use crate::{Server, plugins};

const NAME: &str = "agent view";
/// A view is applied to every agent at each change of any.
const MAX_FILTER_TERMS: usize = 256;
const MAX_SORT_KEYS: usize = 16;

serve! {
    AgentViewSet => set,
    AgentViewClear => clear,
}

pub struct View {
    request: AgentViewSet,
    /// What clients were last told.
    agents: Option<Vec<TerminalId>>,
}

pub fn set(server: &mut Server, mut request: AgentViewSet) -> Outcome<AgentViewReply> {
    check(&request).map_err(|reason| ApiError::new("invalid_agent_view", reason))?;
    if let Some(plugin_id) = request.source.strip_prefix("plugin:") {
        plugins::reload(server)?;
        plugins::require_enabled(server, plugin_id)?;
    }
    request.label = request.label.as_deref().and_then(clean);
    server.remember_shared(NAME, &request);
    server.metadata.view = Some(View { request, agents: None });
    refresh(server);
    describe(server)
}

/// Takes up the view that was set before a crash or an upgrade.
pub fn restore(server: &mut Server) {
    server.metadata.view = server.recall_shared(NAME).map(|request| View { request, agents: None });
    refresh(server);
}

pub fn clear(server: &mut Server, request: AgentViewClear) -> Outcome<AgentViewReply> {
    drop_if(server, |source| request.source.as_ref().is_none_or(|only| only == source));
    describe(server)
}

/// Ends the view if its source passes the test.
fn drop_if(server: &mut Server, test: impl FnOnce(&str) -> bool) {
    if server.metadata.view.take_if(|view| test(&view.request.source)).is_some() {
        server.remember_shared(NAME, &());
        server.clients.withdraw(NAME, &ToClient::AgentView(None));
    }
}

/// A plugin's view ends with the plugin.
pub fn plugins_changed(server: &mut Server) {
    let owner =
        server.metadata.view.as_ref().and_then(|it| it.request.source.strip_prefix("plugin:"));
    if owner.is_some_and(|id| plugins::require_enabled(server, id).is_err()) {
        drop_if(server, |_| true);
    }
}

fn describe(server: &Server) -> Outcome<AgentViewReply> {
    let view = server.metadata.view.as_ref().map(|view| &view.request);
    Ok(AgentViewReply {
        active: view.is_some(),
        source: view.map(|view| view.source.clone()),
        label: view.and_then(|view| view.label.clone()),
    })
}

/// Tells clients the view's agents, if they have changed.
pub fn refresh(server: &mut Server) {
    let Some(View { request, agents: told }) = &server.metadata.view else { return };
    let mut rows = rows(server);
    rows.retain(|row| request.filter.as_ref().is_none_or(|filter| row.passes(filter)));
    rows.sort_by(|a, b| {
        request
            .sort
            .iter()
            .fold(Ordering::Equal, |so_far, key| so_far.then_with(|| a.compare(b, key)))
    });
    let agents: Vec<_> = rows.iter().map(|row| row.id).collect();
    if told.as_ref() != Some(&agents) {
        let label = request.label.clone().unwrap_or_else(|| request.source.clone());
        server.clients.post(NAME, ToClient::AgentView(Some((label, agents.clone()))));
        server.metadata.view.iter_mut().for_each(|view| view.agents = Some(agents.clone()));
    }
}

fn check(request: &AgentViewSet) -> Result<(), String> {
    check_source(&request.source)?;
    let mut fields: Vec<_> = request.sort.iter().map(|key| &key.field).collect();
    let (mut pending, mut terms) = (Vec::from_iter(&request.filter), 0);
    while let Some(filter) = pending.pop() {
        terms += 1;
        match filter {
            ViewFilter::All { filters } | ViewFilter::Any { filters } => pending.extend(filters),
            ViewFilter::Not { filter } => pending.push(filter),
            ViewFilter::Eq { field, .. } | ViewFilter::Exists { field } => fields.push(field),
            ViewFilter::In { field, values } => {
                terms += values.len();
                fields.push(field);
            }
        }
    }
    if terms > MAX_FILTER_TERMS || request.sort.len() > MAX_SORT_KEYS {
        return Err(format!(
            "at most {MAX_FILTER_TERMS} filter terms and {MAX_SORT_KEYS} sort keys"
        ));
    }
    fields.into_iter().try_for_each(|field| match field {
        ViewField::Token(name) => check_token_name(name),
        _ => Ok(()),
    })
}

/// An agent, with all that a view can ask about it.
struct Row<'a> {
    id: TerminalId,
    place: &'a muster_session::Pane,
    facts: &'a PaneFacts,
    /// The positions of its workspace, its tab and itself.
    order: [usize; 3],
    focus: Option<Focus>,
}

fn rows(server: &Server) -> Vec<Row<'_>> {
    let (session, mut rows) = (server.session(), Vec::new());
    for (workspace_order, workspace) in session.workspaces().iter().enumerate() {
        for (tab_order, tab) in workspace.tabs.iter().enumerate() {
            let panes = tab.layout.panes().into_iter().enumerate();
            rows.extend(panes.filter_map(|(pane_order, id)| {
                let facts = &server.panes.get(&id).filter(|pane| pane.facts.agent.is_some())?.facts;
                let order = [workspace_order, tab_order, pane_order];
                Some(Row { id, place: session.pane(id)?, facts, order, focus: session.focus() })
            }));
        }
    }
    rows
}

impl Row<'_> {
    fn value(&self, field: &ViewField) -> Option<ViewValue> {
        use ViewValue::{Flag, Number, Text};
        let (agent, tab) = (self.facts.agent.as_ref()?, self.place.tab);
        Some(match field {
            ViewField::Status => Text(agent.status.word().to_owned()),
            ViewField::WorkspaceId => Text(tab.workspace.to_string()),
            ViewField::TabId => Text(tab.to_string()),
            ViewField::PaneId => Text(self.place.id.to_string()),
            ViewField::Agent => Text(agent.kind.clone()),
            ViewField::Seen => Flag(agent.status != Status::Done),
            ViewField::StateChangeSeq => Number(agent.state_change_seq),
            ViewField::WorkspaceOrder => Number(self.order[0] as u64),
            ViewField::TabOrder => Number(self.order[1] as u64),
            ViewField::PaneOrder => Number(self.order[2] as u64),
            ViewField::Attention => Number(agent.status as u64),
            ViewField::Token(name) => Text(self.facts.tokens.get(name)?.clone()),
        })
    }

    fn equals(&self, field: &ViewField, value: &ViewValue) -> bool {
        let ViewValue::Context { context } = value else {
            return self.value(field).as_ref() == Some(value);
        };
        self.focus.is_some_and(|Focus { tab, .. }| {
            let id = match context {
                ViewContext::CurrentWorkspaceId => tab.workspace.to_string(),
                ViewContext::CurrentTabId => tab.to_string(),
            };
            self.equals(field, &ViewValue::Text(id))
        })
    }

    fn passes(&self, filter: &ViewFilter) -> bool {
        match filter {
            ViewFilter::All { filters } => filters.iter().all(|filter| self.passes(filter)),
            ViewFilter::Any { filters } => filters.iter().any(|filter| self.passes(filter)),
            ViewFilter::Not { filter } => !self.passes(filter),
            ViewFilter::Eq { field, value } => self.equals(field, value),
            ViewFilter::In { field, values } => {
                values.iter().any(|value| self.equals(field, value))
            }
            ViewFilter::Exists { field } => self.value(field).is_some(),
        }
    }

    /// A missing value comes last in either order.
    fn compare(&self, other: &Self, key: &ViewSort) -> Ordering {
        match (self.value(&key.field), other.value(&key.field)) {
            (Some(ours), Some(theirs)) if key.order == SortOrder::Desc => theirs.cmp(&ours),
            (Some(ours), Some(theirs)) => ours.cmp(&theirs),
            (ours, theirs) => ours.is_none().cmp(&theirs.is_none()),
        }
    }
}
