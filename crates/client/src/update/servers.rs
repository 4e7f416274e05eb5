//! What servers say, and what they are told: input, focus, room and the panes in view.

use muster_protocol::wire::{Farewell, Hello, Role, ToClient, ToServer};
use muster_session::{Session, TerminalId};
use muster_term::{Frame, Input};

use super::Effect;
use crate::link::LinkEvent;
use crate::state::{Drag, Health, PaneKey, SERVER_PATIENCE_MS, SentView, Server, ServerId, State};
use crate::{Exit, Scope, view};

/// A local server that is not back after this long is not coming back.
const LOCAL_RETURN_MS: u64 = 10_000;
/// How long keys are held for a local server that hangs: until its keeper has replaced it.
const LOCAL_STALL_MS: u64 = 15_000;

impl State {
    pub(super) fn link_event(&mut self, id: ServerId, event: LinkEvent) {
        match event {
            LinkEvent::Message(message) => return self.message(id, message),
            LinkEvent::Opened => self.greet(id),
            LinkEvent::Stalled => self.stall(id),
            LinkEvent::Lost(reason) if self.server(id).name.is_none() => {
                self.lose_local(id, reason)
            }
            LinkEvent::Lost(reason) => {
                self.lose(id, Health::Down(reason));
                self.resume_input();
            }
            LinkEvent::Gone => self.server_stopped(id),
            LinkEvent::Refused(reason) => self.lose(id, Health::Refused(reason)),
            LinkEvent::Incompatible(reason) => self.end(id, reason.clone(), Effect::Abort(reason)),
        }
        self.touch();
    }

    fn stall(&mut self, id: ServerId) {
        self.server_mut(id).health = Health::Stalled;
        if id == self.current && self.server(id).name.is_none() {
            self.keyboard.waiting_until = Some(self.now + LOCAL_STALL_MS);
        }
    }

    pub(super) fn add_server(&mut self, server: Server) {
        self.servers.push(server);
        self.touch();
    }

    pub(super) fn remove_server(&mut self, id: ServerId) {
        self.end(id, "removed".to_owned(), Effect::Exit(Exit::Detached));
        self.server_mut(id).is_removed = true;
        if self.current == id {
            self.current = ServerId::default();
        }
        self.touch();
    }

    fn greet(&mut self, id: ServerId) {
        let viewport = view::viewport(self);
        let role = if self.scope == Scope::Session { Role::Interface } else { Role::Terminal };
        let server = self.server_mut(id);
        server.told = Some(SentView { viewport, ..SentView::default() });
        // A server sends these again only if they still hold.
        (server.popup, server.agent_view, server.window_title) = (None, None, None);
        let open_in = server.open_in.clone().filter(|_| role == Role::Interface);
        self.effects.push(Effect::Send(id, ToServer::Hello(Hello { role, viewport, open_in })));
        if let Scope::Pane(pane) = self.scope {
            self.effects.push(Effect::Send(id, ToServer::Resize { pane, size: self.host.size }));
        }
        if self.host.unfocused {
            self.effects.push(Effect::Send(id, ToServer::WindowFocus(false)));
        }
        if self.host.appearance.is_some() {
            self.effects.push(Effect::Send(id, ToServer::Palette(self.host.palette.clone())));
        }
    }

    fn lose(&mut self, id: ServerId, health: Health) {
        let server = self.server_mut(id);
        (server.health, server.told, server.download) = (health, None, None);
        server
            .screens
            .values_mut()
            .flat_map(|screen| &mut screen.hold)
            .for_each(|hold| hold.forget_fetch());
        self.abandon_calls(id);
    }

    fn server_stopped(&mut self, id: ServerId) {
        self.end(id, "stopped".to_owned(), Effect::Exit(Exit::ServerStopped));
    }

    /// A local server is back in a moment after an upgrade or a crash, so typing waits for it.
    fn lose_local(&mut self, id: ServerId, reason: String) {
        let now = self.now;
        if id == self.current && self.server(id).is_up() {
            self.keyboard.waiting_until = Some(now + SERVER_PATIENCE_MS);
        }
        if now < *self.server_mut(id).lost_at.get_or_insert(now) + LOCAL_RETURN_MS {
            self.lose(id, Health::Down(reason));
        } else {
            self.end(id, reason.clone(), Effect::Abort(format!("the server is gone: {reason}")));
        }
    }

    /// Gives a server up. The interface ends with the last one.
    fn end(&mut self, id: ServerId, reason: String, last_effect: Effect) {
        self.lose(id, Health::Ended(reason));
        self.resume_input();
        self.effects.push(Effect::CloseLink(id));
        if self.servers.iter().all(|server| matches!(server.health, Health::Ended(_))) {
            self.effects.push(last_effect);
        } else {
            self.set_session(id, Session::default());
        }
    }

    fn message(&mut self, id: ServerId, message: ToClient) {
        let now = self.now;
        let server = self.server_mut(id);
        match message {
            // What was read together with a farewell.
            _ if server.told.is_none() => return,
            ToClient::Frame(pane, frame) => return self.frame(id.key(pane), frame),
            ToClient::Sync(_) | ToClient::Pong => {
                let was_up = std::mem::replace(&mut server.health, Health::Up) == Health::Up;
                server.lost_at = None;
                if let ToClient::Sync(Some(batch)) = message {
                    self.effects.push(Effect::Send(id, ToServer::Ack(batch)));
                }
                if was_up {
                    return;
                }
                if !std::mem::replace(&mut self.server_mut(id).has_been_up, true) {
                    self.ask_what_happened(id, None);
                }
                self.resume_input();
            }
            ToClient::Welcome { hostname, now_unix_ms, .. } => {
                let ahead = (now_unix_ms as i64).saturating_sub(now as i64);
                server.clock_ahead = if server.name.is_some() { ahead } else { 0 };
                server.hostname = hostname;
            }
            ToClient::Session(session) => self.set_session(id, *session),
            ToClient::Pane(pane, facts) => {
                server.revision += 1;
                server.panes.insert(pane, *facts);
            }
            ToClient::Workspace(workspace, facts) => {
                _ = server.workspace_facts.insert(workspace, facts)
            }
            ToClient::Focus(pane) => self.focus_from_server(id.key(pane)),
            ToClient::Lines { pane, epoch, from, lines } => {
                if let Some(hold) = server.screens.get_mut(&pane).and_then(|s| s.hold.as_mut()) {
                    hold.receive(epoch, from, lines);
                    if hold.errand.is_some() {
                        self.stop_waiting();
                    }
                    self.run_errand(id.key(pane));
                }
            }
            ToClient::Reply { number, response } => self.take_response(id, number, &response),
            ToClient::Alert(alert) => self.alert(id, alert),
            ToClient::AlertAt(alert, corner) => self.alert_at(id, alert, corner),
            ToClient::Scroll { pane, offset } => {
                let hold = server.screens.get(&pane).and_then(|screen| screen.hold.as_ref());
                let rows = hold.map_or(0, |hold| hold.offset()).wrapping_sub(offset) as i64;
                self.scroll(id.key(pane), rows);
            }
            ToClient::Clipboard(text) => self.set_clipboard(text),
            ToClient::WindowTitle(title) => server.window_title = title,
            ToClient::AgentView(view) => server.agent_view = view,
            ToClient::Popup(popup) => server.popup = popup,
            ToClient::Clock(_) => return,
            ToClient::ImageData { key, offset, bytes } => {
                return self.image_part(id, key, offset, &bytes);
            }
            ToClient::Farewell(Farewell::Stopped) => self.server_stopped(id),
            ToClient::Farewell(Farewell::Refused(reason)) => {
                self.end(id, reason.clone(), Effect::Abort(reason))
            }
        }
        self.touch();
    }

    /// The hot path: the chrome is left alone unless the frame moves the scrollbar.
    fn frame(&mut self, key: PaneKey, frame: Frame) {
        let height = self.view.window(key).map_or(0, |window| window.area.height);
        let Some(screen) = self.screen_mut(key) else { return };
        let thumb = screen.thumb(height);
        screen.mirror.apply(frame);
        if let Some(hold) = &mut screen.hold {
            hold.outdated |= screen.mirror.damaged_rows().next().is_some();
        }
        if screen.thumb(height) != thumb {
            self.touch();
        }
        self.release_if_finished(key);
    }

    fn set_session(&mut self, id: ServerId, session: Session) {
        if !session.is_consistent() {
            return self.complain("A server's session was ignored", "Its parts don't agree.");
        }
        let scope = self.scope;
        let is_only_server = self.servers.iter().filter(|server| !server.is_removed).count() == 1;
        let server = &mut self.servers[id.0];
        server.revision += 1;
        let old = std::mem::replace(&mut server.session, session);
        let session = &server.session;
        let popup = server.popup.map(|popup| popup.terminal);
        server.panes.retain(|pane, _| session.pane(*pane).is_some());
        server.screens.retain(|pane, _| session.pane(*pane).is_some() || popup == Some(*pane));
        server.workspace_facts.retain(|workspace, _| session.workspace(*workspace).is_some());
        self.visited.retain(|key| key.server != id || session.pane(key.pane).is_some());

        let exists = |pane: &TerminalId| session.pane(*pane).is_some();
        let place = server.focus.and_then(|pane| old.pane(pane)).map(|pane| pane.tab);
        let (kept, shared) = (server.focus.filter(exists), session.focus().map(|focus| focus.pane));
        let nearby = place.and_then(|tab| {
            self.entry_of_tab(id, tab).or_else(|| self.entry_of_workspace(id, tab.workspace))
        });
        let focus = match scope {
            Scope::Pane(pane) => self.tab_id(id.key(pane)).map(|_| pane),
            Scope::Session => kept.or(nearby.map(|key| key.pane)).or(shared),
        };
        let was_up = self.server(id).is_up();
        self.server_mut(id).focus = focus;
        if focus.is_none()
            && (scope != Scope::Session || is_only_server && was_up && place.is_some())
        {
            self.effects.push(Effect::Exit(Exit::PanesClosed));
        }
        let elsewhere = self.each_server().find_map(|(id, server)| Some(id.key(server.focus?)));
        if let (None, Some(_), Some(key)) = (self.focus(), place, elsewhere) {
            self.current = key.server;
        }
        if let Some(key) = self.focus().filter(|key| self.visited.last() != Some(key)) {
            self.go(key);
        }
    }

    /// After a reconnection this client's own place wins over the one that the server suggests.
    fn focus_from_server(&mut self, key: PaneKey) {
        let server = self.server_mut(key.server);
        // The server takes only our own word for where we look.
        server.told.iter_mut().for_each(|told| told.focus = None);
        let is_return =
            matches!(server.health, Health::Down(_) | Health::Refused(_)) && server.focus.is_some();
        if is_return || self.scope != Scope::Session || self.tab_id(key).is_none() {
            return;
        }
        if key.server == self.current {
            self.go(key);
        } else {
            self.server_mut(key.server).focus = Some(key.pane);
        }
    }

    pub(super) fn go(&mut self, key: PaneKey) {
        if self.tab_id(key).is_none() {
            return;
        }
        self.current = key.server;
        self.server_mut(key.server).focus = Some(key.pane);
        self.visited.retain(|other| *other != key);
        self.visited.push(key);
        self.sidebar.scrolled_by_hand = [false; 2];
        let session = &self.servers[key.server.0].session;
        let tab_of = |other: PaneKey| Some((other.server, session.pane(other.pane)?.tab));
        self.notices.toasts.retain(|toast| toast.pane.and_then(tab_of) != tab_of(key));
        self.touch();
    }

    /// Sends each server what has changed since it was last told.
    pub(super) fn tell_servers(&mut self) {
        let viewport = view::viewport(self);
        let shows_images = self.shows_images();
        let is_dragging_edge = self.pointer.drag == Some(Drag::SidebarEdge);
        for (id, server) in (0..).map(ServerId).zip(&mut self.servers) {
            let Some(told) = &mut server.told else { continue };
            let mut send = |message| self.effects.push(Effect::Send(id, message));
            if std::mem::replace(&mut told.shows_images, shows_images) != shows_images {
                send(ToServer::ShowsImages(shows_images == Some(true)));
            }
            let is_current = id == self.current;
            if is_current
                && !is_dragging_edge
                && std::mem::replace(&mut told.viewport, viewport) != viewport
            {
                send(match self.scope {
                    Scope::Session => ToServer::Viewport(viewport),
                    Scope::Pane(pane) => ToServer::Resize { pane, size: self.host.size },
                });
            }
            let focus = server.focus.filter(|_| is_current);
            // Attaching gives a client a focus, which it must give up if it looks elsewhere.
            if told.focus.replace(focus) != Some(focus) && (focus.is_some() || !is_current) {
                send(ToServer::Focus(focus));
            }
            let windows = self.view.windows.iter().filter(|window| window.pane.server == id);
            let mut watched: Vec<_> = windows.map(|window| window.pane.pane).collect();
            watched.sort();
            watched.dedup();
            if watched != told.watched {
                send(ToServer::Watch(watched.clone()));
                told.offsets.retain(|pane, _| watched.contains(pane));
                told.watched = watched;
            }
            for &pane in &told.watched {
                let hold = &mut server.screens.entry(pane).or_default().hold;
                if let Some((from, count)) = hold.as_mut().and_then(|hold| hold.next_fetch()) {
                    send(ToServer::Fetch { pane, from, count });
                }
                let offset = hold.as_ref().map_or(0, |hold| hold.offset());
                if told.offsets.insert(pane, offset).unwrap_or(0) != offset {
                    send(ToServer::Scrolled { pane, offset });
                }
            }
        }
    }

    /// Tells the programs that asked for it that they have lost or gained the keyboard.
    pub(super) fn report_focus(&mut self, focus: Option<PaneKey>) {
        let focus = focus.filter(|key| self.server(key.server).is_up());
        let old = std::mem::replace(&mut self.keyboard.focused, focus);
        for (key, has_focus) in [(old, false), (focus, true)].into_iter().filter(|_| old != focus) {
            let input = Input::Focus(has_focus);
            self.effects.extend(
                key.map(|key| Effect::Send(key.server, ToServer::Input { pane: key.pane, input })),
            );
        }
    }

    /// While a server is not answering, what is meant for it is dropped.
    pub fn send(&mut self, id: ServerId, message: ToServer) {
        if self.server(id).is_up() {
            // The server must know of a new focus before it gets what was typed there.
            self.refresh_view();
            self.effects.push(Effect::Send(id, message));
        }
    }

    pub(super) fn send_input(&mut self, key: PaneKey, input: Input) {
        self.send(key.server, ToServer::Input { pane: key.pane, input });
    }
}
