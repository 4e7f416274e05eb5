//! What the server does about each message from a client.

use std::io::{self, Write};
use std::time::Instant;

use muster_protocol::api::{Request, Response};
use muster_protocol::wire::{AlertKind, MAX_FRAME_BYTES, Role, ToClient, ToServer};
use muster_session::TerminalId;
use muster_term::{Input, KeyKind, LineNumber, MouseKind, Palette};

use super::{ClientId, View};
use crate::api::{Caller, dispatch};
use crate::{Server, agents};

/// Requests of one client that may be under way at once.
const MAX_CALLS: usize = 64;
const MAX_FETCHED_ROWS: u32 = 10_000;
const MAX_EXTENSION_CHARS: usize = 5;

/// Whether a person meant something by it, unlike a release, a hover or a turn of the wheel.
pub fn is_deliberate(input: &Input) -> bool {
    match input {
        Input::Key(key) => key.kind != KeyKind::Release,
        Input::Mouse(mouse) => matches!(mouse.kind, MouseKind::Press(_)),
        Input::Focus(_) => false,
        Input::Paste(_) | Input::Bytes(_) => true,
    }
}

impl Server {
    pub(super) fn handle_message(&mut self, id: ClientId, message: ToServer) {
        let Some(client) = self.clients.get_mut(id) else { return };
        match message {
            ToServer::SentAt(time) => self.note_sending(id, time),
            ToServer::Input { .. } | ToServer::PasteImage { .. } if client.lateness.is_late() => {}
            ToServer::Hello(_) => {}
            ToServer::Viewport(viewport) => {
                client.viewport = viewport;
                self.viewport_changed(id);
            }
            ToServer::Focus(None) => client.focus = None,
            ToServer::Focus(Some(pane)) => self.use_client(id, Some(pane)),
            ToServer::WindowFocus(focused) => {
                client.window_focused = focused;
                if let (true, focus) = (focused, client.focus) {
                    self.use_client(id, focus);
                }
            }
            ToServer::Watch(panes) => self.watch(id, panes),
            ToServer::Input { pane, input } => self.typed(id, pane, input),
            ToServer::Resize { pane, size } => self.pin_size(pane, id, size),
            ToServer::Ack(batch) => {
                if client.window.acknowledge(batch, Instant::now()) {
                    client.wake.notify_one();
                }
            }
            ToServer::Fetch { pane, from, count } => self.fetch(id, pane, from, count),
            ToServer::Scrolled { pane, offset } => {
                client.views.entry(pane).and_modify(|view| view.scroll_offset = offset);
                self.panes.entry(pane).and_modify(|pane| pane.watchers.wake());
            }
            ToServer::Call { number, request } => self.call(id, number, request),
            ToServer::Palette(palette) => self.set_palette(palette),
            ToServer::PasteImage { pane, extension, bytes } => {
                match store_image(&extension, &bytes) {
                    Ok(path) => self.typed(id, pane, Input::Paste(path)),
                    Err(error) => self.refuse(id, pane, format!("cannot store the image: {error}")),
                }
            }
            ToServer::Ping => client.send(&ToClient::Pong),
            ToServer::ShowsImages(shows) => {
                self.clients.shows_images = shows;
                for pane in self.panes.values_mut() {
                    pane.describe_host(|terminal| terminal.set_shows_images(shows));
                }
            }
            ToServer::FetchImage { pane, key, offset, count } => {
                let data = self.panes.get(&pane).and_then(|pane| pane.terminal.image_data(key));
                let rest = data.and_then(|data| data.get(offset as usize..)).unwrap_or_default();
                let bytes =
                    rest[..rest.len().min(count as usize).min(MAX_FRAME_BYTES / 2)].to_vec();
                client.send(&ToClient::ImageData { key, offset, bytes });
            }
        }
    }

    /// Makes this the client last used, and `focus` the session's focus.
    fn use_client(&mut self, id: ClientId, focus: Option<TerminalId>) {
        self.clients.clock += 1;
        self.clients.touched = Some(Instant::now());
        self.clients.attached.entry(id).and_modify(|client| client.last_used = self.clients.clock);
        self.follow_ssh_agent();
        if let Some(pane) = focus {
            self.client_focused(id, pane);
        }
    }

    fn watch(&mut self, id: ClientId, panes: Vec<TerminalId>) {
        self.clients.scrolled_unseen.retain(|pane, _| !panes.contains(pane));
        let Some(client) = self.clients.get_mut(id) else { return };
        let mut old = std::mem::take(&mut client.views);
        let running = panes.into_iter().filter(|pane| self.panes.contains_key(pane));
        for pane in running {
            client
                .views
                .entry(pane)
                .or_insert_with(|| old.remove(&pane).unwrap_or_else(View::opened));
        }
        client.wake.notify_one();
    }

    fn typed(&mut self, id: ClientId, pane: TerminalId, input: Input) {
        let Some(client) = self.clients.get_mut(id) else { return };
        let agent = client.agent.clone();
        let by_person = client.role == Role::Interface && is_deliberate(&input);
        if is_deliberate(&input) {
            client.views.entry(pane).and_modify(View::expect_echo);
            if client.role == Role::Interface && client.focus == Some(pane) {
                client.window_focused = true;
                if self.clients.latest() != Some(id) {
                    self.use_client(id, Some(pane));
                }
                if let Some(tab) = self.session().pane(pane).map(|pane| pane.tab) {
                    self.take_tab(tab, id);
                }
            }
        }
        let send = |server: &mut Server| server.send_input(pane, &[input]);
        let sent = match agent {
            _ if !self.panes.contains_key(&pane) => Ok(()),
            Some(agent) => agents::may_type(self, &agent, pane)
                .and_then(|()| agents::acting(self, agent, send)),
            None => send(self),
        };
        if let Err(error) = sent {
            self.refuse(id, pane, error.message);
        }
        if by_person && self.panes.contains_key(&pane) {
            self.clients.touched = Some(Instant::now());
            crate::moments::person_typed(self, pane);
        }
    }

    fn refuse(&mut self, id: ClientId, pane: TerminalId, body: String) {
        let title = format!("Not sent to {}", self.pane_id(pane));
        self.clients.send(id, &ToClient::Alert(AlertKind::Failure.about(None, title, body)));
    }

    fn fetch(&mut self, id: ClientId, pane: TerminalId, from: LineNumber, count: u32) {
        let (Some(client), Some(running)) = (self.clients.get_mut(id), self.panes.get(&pane))
        else {
            return;
        };
        let terminal = &running.terminal;
        let end = (from + u64::from(count.min(MAX_FETCHED_ROWS)))
            .min(terminal.screen_top() + u64::from(terminal.size().rows));
        let from = from.max(terminal.first_line());
        let mut bytes = 0;
        let fitting = terminal.lines(from..end.max(from)).into_iter().take_while(|line| {
            bytes += line.wire_size();
            bytes < MAX_FRAME_BYTES / 2
        });
        client.send(&ToClient::Lines {
            pane,
            epoch: terminal.epoch(),
            from,
            lines: fitting.collect(),
        });
    }

    fn call(&mut self, id: ClientId, number: u64, request: String) {
        let Some(client) = self.clients.get_mut(id) else { return };
        client.calls += 1;
        let caller = Caller { client: Some(id), pid: client.pid };
        let request = if client.calls > MAX_CALLS {
            Err(api_error!("ui_busy", "{MAX_CALLS} requests of this client are still under way"))
        } else if client.lateness.is_late() {
            Err(api_error!("timeout", "the request was held up by a stalled link"))
        } else {
            Request::parse(request.as_bytes())
        };
        // A client also asks things by itself, so only one whose person is here counts as used.
        if let Some(focus) = client.focus.filter(|_| client.window_focused)
            && self.clients.latest() != Some(id)
        {
            self.use_client(id, Some(focus));
        }
        self.spawn(move |handle| async move {
            let response = match request {
                Ok(request) => dispatch(&handle, caller, request).await,
                Err(error) => Response::refusal(b"", error),
            };
            let response = String::from_utf8_lossy(&response).into_owned();
            handle.with(|server| {
                server.clients.attached.entry(id).and_modify(|client| {
                    client.calls -= 1;
                    client.send(&ToClient::Reply { number, response });
                });
            });
        });
    }

    fn set_palette(&mut self, palette: Palette) {
        if self.clients.palette.as_ref() == Some(&palette) {
            return;
        }
        for pane in self.panes.values_mut() {
            pane.describe_host(|terminal| terminal.set_palette(palette.clone()));
        }
        self.clients.palette = Some(palette);
        for id in self.panes.keys().copied().collect::<Vec<_>>() {
            self.write_replies(id);
        }
    }
}

fn store_image(extension: &str, bytes: &[u8]) -> io::Result<String> {
    let extension: String =
        extension.chars().filter(char::is_ascii_alphanumeric).take(MAX_EXTENSION_CHARS).collect();
    let mut file = tempfile::Builder::new()
        .prefix("muster-paste-")
        .suffix(&format!(".{extension}"))
        .tempfile()?;
    file.write_all(bytes)?;
    Ok(file.keep()?.1.to_string_lossy().into_owned())
}
