//! Events change the state and ask for effects. Nothing here does I/O or reads a clock.

mod actions;
mod away;
mod images;
mod keys;
mod mouse;
mod notices;
mod reading;
pub mod requests;
mod servers;
mod settings;

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use muster_protocol::wire::ToServer;
use muster_term::{Input, KeyEvent, Size};
use serde_json::Value;

use crate::Exit;
use crate::host::decode::HostEvent;
use crate::link::LinkEvent;
use crate::state::{Drag, Millis, PaneKey, Server, ServerId, Staleness, State};
use crate::view::compute_view;

#[derive(Debug)]
pub enum Event {
    Host(HostEvent),
    Resize(Size),
    Link(ServerId, LinkEvent),
    MachineAdded(Box<Server>),
    MachineRemoved(ServerId),
    /// [`State::deadline`] has passed.
    Tick,
    /// The outcome of reading config.toml.
    ConfigFile(io::Result<String>),
    /// The clipboard's PNG image, if it held one, and the key that asked for it.
    ClipboardImage(PaneKey, Option<Vec<u8>>, KeyEvent),
    StatusOutput(usize, String),
    /// An effect went wrong: what, and why.
    Failed(&'static str, String),
}

#[derive(Debug)]
pub enum Effect {
    Send(ServerId, ToServer),
    CloseLink(ServerId),
    LogIn(ServerId),
    /// A sequence for the outer terminal.
    Write(String),
    /// Paints everything anew.
    Repaint,
    Program(Program),
    /// Shows text in the user's editor.
    Edit(String),
    ReadConfig,
    SaveSetting(&'static str, Value),
    RememberHint,
    Exit(Exit),
    Abort(String),
}

/// What another program on this machine does for the interface, in the background.
#[derive(Debug)]
pub enum Program {
    Copy(String),
    Notify {
        title: String,
        body: String,
    },
    Play(PathBuf),
    Open(String),
    /// Reads an image from the clipboard, for the pane in which this key was pressed.
    PasteImage(PaneKey, KeyEvent),
    /// A command of the tab bar.
    Status {
        index: usize,
        script: String,
        patience: Duration,
        env: Vec<(&'static str, String)>,
    },
}

pub fn update(state: &mut State, event: Event, now: Millis) -> Vec<Effect> {
    state.now = now;
    match event {
        Event::Host(event) => state.host_event(event),
        Event::Resize(size) => state.resized(size),
        Event::Link(server, event) => state.link_event(server, event),
        Event::MachineAdded(server) => state.add_server(*server),
        Event::MachineRemoved(server) => state.remove_server(server),
        Event::Tick => state.tick(),
        Event::ConfigFile(file) => state.reload_config(file),
        Event::ClipboardImage(key, Some(bytes), _) => {
            let extension = "png".to_owned();
            state.send(key.server, ToServer::PasteImage { pane: key.pane, extension, bytes });
        }
        Event::ClipboardImage(key, None, pressed) => state.send_input(key, Input::Key(pressed)),
        Event::StatusOutput(index, text) => state.status_output(index, text),
        Event::Failed(what, why) => state.complain(what, why),
    }
    std::mem::take(&mut state.effects)
}

/// Ends a batch of events: lays the view out if need be, and tells the servers what it shows.
pub fn settle(state: &mut State) -> Vec<Effect> {
    state.refresh_view();
    state.fetch_images();
    std::mem::take(&mut state.effects)
}

/// The last effects of an interface that is ending.
pub fn farewell(state: &mut State) -> Vec<Effect> {
    state.report_focus(None);
    std::mem::take(&mut state.effects)
}

impl State {
    /// Notes that the chrome may have changed.
    pub fn touch(&mut self) {
        self.staleness = Staleness::View;
    }

    fn refresh_view(&mut self) {
        if self.staleness == Staleness::View {
            self.let_dialogs_follow();
            self.view = compute_view(self);
            self.sidebar.scroll = self.view.sidebar_scroll;
            self.staleness = Staleness::Paint;
            self.tell_servers();
            self.report_focus(self.typing_target().filter(|_| !self.host.unfocused));
        }
    }

    fn host_event(&mut self, event: HostEvent) {
        if matches!(
            event,
            HostEvent::Key(_) | HostEvent::Mouse(_) | HostEvent::Paste(_) | HostEvent::Focus(true)
        ) {
            self.note_presence();
        }
        match event {
            HostEvent::Reply(reply) => self.host_reply(reply),
            HostEvent::Focus(focused) => self.window_focus(focused),
            _ if self.keyboard.waiting_until.is_some() => self.keyboard.waiting.push_back(event),
            HostEvent::Key(key) => self.key(key),
            HostEvent::Mouse(mouse) => self.mouse(mouse),
            HostEvent::Paste(text) => self.paste(text),
            HostEvent::PasteTooLong => {
                let limit = crate::host::decode::MAX_PASTE_BYTES >> 20;
                self.complain(
                    "Nothing was pasted",
                    format!("A paste may hold {limit} MiB at most."),
                );
            }
            HostEvent::Byte(byte) => self.type_into_focus(Input::Bytes(vec![byte])),
        }
    }

    /// Lets waiting input go on once the rest of the server's batch has been heard.
    pub fn stop_waiting(&mut self) {
        self.keyboard.waiting_until = self.keyboard.waiting_until.map(|_| self.now);
    }

    /// Goes on with the input that waited for a reply.
    fn resume_input(&mut self) {
        self.keyboard.waiting_until = None;
        std::mem::take(&mut self.keyboard.waiting)
            .into_iter()
            .for_each(|event| self.host_event(event));
    }

    fn resized(&mut self, size: Size) {
        self.host.size = size;
        self.pointer.drag = None;
        self.effects.push(Effect::Repaint);
        self.touch();
    }

    /// When something is next due. With nothing happening and no age on screen, never.
    pub fn deadline(&self) -> Option<Millis> {
        let notices = &self.notices;
        let dragging = match self.pointer.drag {
            Some(Drag::Select { scroll_at, .. }) => scroll_at,
            _ => None,
        };
        let single = [self.view.changes_at, self.keyboard.waiting_until, dragging];
        (single.into_iter().flatten())
            .chain(notices.copied.iter().map(|copied| copied.1))
            .chain(notices.toasts.iter().map(|toast| toast.until))
            .chain(notices.delayed.iter().map(|delayed| delayed.0))
            .chain(self.settings.statuses.values().filter_map(|status| status.due))
            .min()
    }

    fn tick(&mut self) {
        if self.keyboard.waiting_until.is_some_and(|until| until <= self.now) {
            self.resume_input();
        }
        self.expire_notices();
        self.run_due_statuses();
        self.scroll_while_selecting();
        self.touch();
    }
}
