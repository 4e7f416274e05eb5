//! The keeper's view of the running server: its process and its two sockets.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use muster_os::process::{self, ExitWatch, Signal};

use crate::protocol::{Channel, Event, Request};

/// How long a server may take to start. It may have a thousand terminals to rebuild.
const START_LIMIT: Duration = Duration::from_secs(30);
/// How long a server that is on its way out may take to exit.
const EXIT_LIMIT: Duration = Duration::from_secs(10);

pub struct Server {
    pub pid: u32,
    /// Only for a server that is not our child.
    pub watch: Option<ExitWatch>,
    pub control: Option<Channel>,
    pub ready_since: Option<Instant>,
    /// It is killed if it has not started, or exited, by then.
    pub deadline: Option<Instant>,
    events: Option<UnixStream>,
    /// Events for which the socket had no room. The keeper must not block on them, because the
    /// server may be waiting for a reply.
    unsent: Vec<u8>,
}

impl Server {
    /// A child of ours. It has no event socket if it failed to take the handover.
    pub fn starting(pid: u32, control: Channel, events: Option<UnixStream>) -> Self {
        let limit = if events.is_some() { START_LIMIT } else { Duration::from_secs(1) };
        let deadline = Some(Instant::now() + limit);
        Self {
            pid,
            watch: None,
            control: Some(control),
            ready_since: None,
            deadline,
            events,
            unsent: Vec::new(),
        }
    }

    /// The server that started us.
    pub fn adopted(pid: u32, control: Channel, events: UnixStream) -> io::Result<Self> {
        let mut server = Self::starting(pid, control, Some(events));
        server.watch = Some(ExitWatch::new(pid)?);
        server.note_ready();
        Ok(server)
    }

    pub fn note_ready(&mut self) {
        (self.ready_since, self.deadline) = (Some(Instant::now()), None);
    }

    pub fn expect_exit(&mut self) {
        self.deadline.get_or_insert(Instant::now() + EXIT_LIMIT);
    }

    pub fn kill_if_late(&mut self, now: Instant) {
        if self.deadline.take_if(|deadline| *deadline <= now).is_some() {
            log::error!("server {} does not respond; killing it", self.pid);
            let _ = process::signal(self.pid, Signal::KILL);
        }
    }

    /// The next request, if one is waiting.
    pub fn request(&mut self) -> Option<Request> {
        let control = self.control.as_ref()?;
        if !muster_os::poll::readable(control, Some(Duration::ZERO)).ok()? {
            return None;
        }
        let request = control.receive().ok().map(|(request, _)| request);
        if request.is_none() {
            self.control = None;
            self.expect_exit();
        }
        request
    }

    pub fn notify(&mut self, event: &Event) {
        if serde_json::to_writer(&mut self.unsent, event).is_ok() {
            self.unsent.push(b'\n');
        }
    }

    /// The event socket, while something waits to be written to it.
    pub fn backlog(&self) -> Option<&UnixStream> {
        self.events.as_ref().filter(|_| !self.unsent.is_empty())
    }

    pub fn flush(&mut self) {
        let Some(mut events) = self.backlog() else { return };
        match events.write(&self.unsent) {
            Ok(written) => drop(self.unsent.drain(..written)),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Err(_) => self.unsent.clear(),
        }
    }
}
