//! Attached clients: what each one looks at, and what it has yet to be told.
//!
//! Changes are kept as marks, not as messages, so a slow client skips to the present.

mod batch;
mod connection;
mod desktop;
mod lateness;
mod requests;
mod ssh_agent;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use muster_protocol::wire::{self, Alert, Role, ToClient};
use muster_session::{Session, TerminalId, Viewport, WorkspaceId};
use muster_term::Palette;
use tokio::sync::Notify;

use self::batch::{View, Window};
use self::connection::Outgoing;
pub use self::connection::serve;
pub use self::desktop::DESKTOP_VARIABLES;
use self::lateness::Lateness;
pub use self::requests::is_deliberate;
use crate::Server;
use crate::agents::Actor;

/// Alerts kept for the next client while none is attached.
const MAX_KEPT_ALERTS: usize = 32;
/// Of the task that an alert names.
const MAX_TASK_CHARS: usize = 40;
/// A client that leaves more than this unread misses alerts and copies.
const MAX_OUTBOX_FOR_OFFERS: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClientId(u64);

pub struct Client {
    pub role: Role,
    pub viewport: Viewport,
    pub focus: Option<TerminalId>,
    pub window_focused: bool,
    /// The process at the other end of the socket.
    pub pid: Option<u32>,
    /// Set when that process runs under an agent, and so is no person.
    pub agent: Option<Actor>,
    last_used: u64,
    views: BTreeMap<TerminalId, View>,
    session_is_stale: bool,
    stale_panes: BTreeSet<TerminalId>,
    stale_workspaces: BTreeSet<WorkspaceId>,
    stale_notices: BTreeSet<String>,
    /// Encoded messages that follow the facts.
    outbox: Vec<u8>,
    outgoing: Outgoing,
    window: Window,
    lateness: Lateness,
    /// The socket in its `SSH_AUTH_SOCK`.
    ssh_agent: Option<PathBuf>,
    desktop: Option<Vec<(String, String)>>,
    calls: usize,
    wake: Rc<Notify>,
}

impl Client {
    fn send(&mut self, message: &ToClient) {
        append(message, &mut self.outbox);
        self.wake.notify_one();
    }

    fn offer(&mut self, message: &ToClient) {
        if self.outbox.len() < MAX_OUTBOX_FOR_OFFERS {
            self.send(message);
        }
    }
}

fn append(message: &ToClient, out: &mut Vec<u8>) {
    if let Err(error) = wire::encode(message, out) {
        log::warn!("a message to a client was left out: {error}");
    }
}

#[derive(Default)]
pub struct Clients {
    attached: BTreeMap<ClientId, Client>,
    /// Counts attachments and uses, which gives both ids and an order of use.
    clock: u64,
    kept_alerts: VecDeque<Alert>,
    /// When a person last attached, typed or asked for something.
    touched: Option<Instant>,
    /// Messages that stand until replaced, by name. A client that attaches later gets them too.
    notices: BTreeMap<String, ToClient>,
    /// Where `pane.scroll` left the panes that nobody looks at, until they are typed in.
    pub scrolled_unseen: BTreeMap<TerminalId, u64>,
    /// The colours of the terminal that reported last.
    pub palette: Option<Palette>,
    /// Whether it shows images.
    pub shows_images: bool,
}

impl Clients {
    pub fn get(&self, id: ClientId) -> Option<&Client> {
        self.attached.get(&id)
    }

    pub fn get_mut(&mut self, id: ClientId) -> Option<&mut Client> {
        self.attached.get_mut(&id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (ClientId, &Client)> {
        self.attached.iter().map(|(id, client)| (*id, client))
    }

    /// The full interface that a person used last.
    pub fn latest(&self) -> Option<ClientId> {
        let interfaces = self.iter().filter(|(_, client)| client.role == Role::Interface);
        interfaces.max_by_key(|(_, client)| client.last_used).map(|(id, _)| id)
    }

    /// For how long the person at an interface has done nothing. `None` with none attached.
    pub fn idle_for(&self) -> Option<Duration> {
        self.latest().and(self.touched).map(|it| it.elapsed())
    }

    pub fn send(&mut self, id: ClientId, message: &ToClient) {
        self.attached.entry(id).and_modify(|client| client.offer(message));
    }

    pub fn offer_to_latest(&mut self, message: &ToClient) {
        if let Some(id) = self.latest().or_else(|| self.attached.keys().last().copied()) {
            self.send(id, message);
        }
    }

    pub fn broadcast(&mut self, message: &ToClient) {
        self.mark(|client| client.send(message));
    }

    /// Tells every client, now and later, replacing the notice of the same name.
    pub fn post(&mut self, name: &str, notice: ToClient) {
        self.notices.insert(name.to_owned(), notice);
        self.mark(|client| _ = client.stale_notices.insert(name.to_owned()));
    }

    /// Ends a notice, with a last word for those who have it.
    pub fn withdraw(&mut self, name: &str, last_word: &ToClient) {
        if self.notices.remove(name).is_some() {
            self.broadcast(last_word);
        }
    }

    fn mark(&mut self, mut mark: impl FnMut(&mut Client)) {
        for client in self.attached.values_mut() {
            mark(client);
            client.wake.notify_one();
        }
    }

    pub fn session_changed(&mut self, session: &Session) {
        self.mark(|client| {
            client.session_is_stale = true;
            client.stale_workspaces.retain(|id| session.workspace(*id).is_some());
        });
    }

    pub fn pane_changed(&mut self, pane: TerminalId) {
        self.mark(|client| _ = client.stale_panes.insert(pane));
    }

    pub fn workspace_changed(&mut self, workspace: WorkspaceId) {
        self.mark(|client| _ = client.stale_workspaces.insert(workspace));
    }

    pub fn pane_gone(&mut self, pane: TerminalId) {
        self.scrolled_unseen.remove(&pane);
        self.mark(|client| {
            client.views.remove(&pane);
            client.stale_panes.remove(&pane);
        });
    }

    /// How many rows above the live screen the client last used shows.
    pub fn scroll_offset(&self, pane: TerminalId) -> u64 {
        self.latest()
            .and_then(|id| self.get(id)?.views.get(&pane))
            .map(|view| view.scroll_offset)
            .or_else(|| self.scrolled_unseen.get(&pane).copied())
            .unwrap_or(0)
    }

    /// Scrolls the pane in the client last used, if that shows it.
    pub fn scroll_to(&mut self, pane: TerminalId, offset: u64) {
        if let Some(client) = self.latest().and_then(|id| self.attached.get_mut(&id))
            && let Some(view) = client.views.get_mut(&pane)
        {
            view.scroll_offset = offset;
            client.offer(&ToClient::Scroll { pane, offset });
        } else {
            self.scrolled_unseen.insert(pane, offset);
        }
    }
}

impl Server {
    /// Shown by every interface, or else by the next one to attach.
    pub fn alert(&mut self, mut alert: Alert) {
        let facts = alert.pane.and_then(|pane| self.panes.get(&pane)).map(|it| &it.facts);
        if let Some(facts) = facts.filter(|it| it.agent.is_some() && !alert.title.is_empty()) {
            alert.title.extend(facts.checkout.iter().map(|it| format!(" · {}", it.repository)));
            let task =
                facts.task_or_title().map(|it| muster_ledger::text::one_line(it, MAX_TASK_CHARS));
            let parts = task.into_iter().chain(Some(alert.body).filter(|it| !it.is_empty()));
            alert.body = Vec::from_iter(parts).join(" · ");
        }
        let clients = &mut self.clients;
        if clients.latest().is_some() {
            let message = ToClient::Alert(alert);
            let interfaces =
                clients.attached.values_mut().filter(|client| client.role == Role::Interface);
            return interfaces.for_each(|client| client.offer(&message));
        }
        // A pane's newest alert says all that its older ones did.
        clients.kept_alerts.retain(|kept| alert.pane.is_none() || kept.pane != alert.pane);
        if clients.kept_alerts.len() == MAX_KEPT_ALERTS {
            clients.kept_alerts.pop_front();
        }
        clients.kept_alerts.push_back(alert);
    }
}
