//! Focus. Each client has its own; the session's is that of the client last used.

use muster_protocol::wire::{Role, ToClient};
use muster_session::TerminalId;

use crate::clients::ClientId;
use crate::{Server, moments};

impl Server {
    /// Focuses a pane on a request's behalf, and takes the client last used there.
    pub fn focus(&mut self, pane: TerminalId) {
        match self.clients.latest() {
            Some(client) => {
                self.clients.send(client, &ToClient::Focus(pane));
                self.client_focused(client, pane);
            }
            None => self.note_focus(pane),
        }
    }

    pub fn client_focused(&mut self, id: ClientId, pane: TerminalId) {
        let Some(tab) = self.session().pane(pane).map(|pane| pane.tab) else { return };
        let Some(client) = self.clients.get_mut(id).filter(|client| client.role == Role::Interface)
        else {
            return;
        };
        client.focus = Some(pane);
        self.note_focus(pane);
        self.offer_tab(tab, id);
    }

    fn note_focus(&mut self, pane: TerminalId) {
        if self.session().focus().is_none_or(|focus| focus.pane != pane) {
            self.edit().focus_pane(pane);
        }
        if let Some(pane) = self.session().pane(pane) {
            moments::tab_seen(self, pane.tab);
        }
    }

    /// Whether a person has this pane's tab in front of them.
    pub fn is_in_view(&self, pane: TerminalId) -> bool {
        let tab_of = |pane| self.session().pane(pane).map(|pane| pane.tab);
        let mut looking = self.clients.iter().filter(|(_, client)| client.window_focused);
        tab_of(pane).is_some()
            && looking.any(|(_, client)| client.focus.and_then(tab_of) == tab_of(pane))
    }
}
