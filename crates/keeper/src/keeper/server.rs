//! The keeper's view of the running server: its process and its two sockets.

use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use muster_os::process::{self, ExitWatch, Signal};

use super::pulse::Pulse;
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
    deadline: Option<Instant>,
    /// Only for a server that has said that it answers.
    pub pulse: Option<Pulse>,
    /// It was killed for not answering.
    pub has_hung: bool,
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
            pulse: None,
            has_hung: false,
            events,
            unsent: Vec::new(),
        }
    }

    /// The server that started us.
    pub fn adopted(pid: u32, control: Channel, events: UnixStream) -> io::Result<Self> {
        let mut server = Self::starting(pid, control, Some(events));
        server.watch = Some(ExitWatch::new(pid)?);
        server.pulse = Some(Pulse::default());
        server.note_ready();
        Ok(server)
    }

    pub fn note_ready(&mut self) {
        (self.ready_since, self.deadline) = (Some(Instant::now()), None);
    }

    pub fn expect_exit(&mut self) {
        self.deadline.get_or_insert(Instant::now() + EXIT_LIMIT);
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.deadline.or_else(|| self.pulse.as_ref()?.deadline())
    }

    pub fn kill_if_late(&mut self, now: Instant) {
        self.has_hung |= self.pulse.as_mut().is_some_and(|pulse| pulse.has_stopped(now));
        let is_late = self.deadline.take_if(|deadline| *deadline <= now).is_some();
        if is_late || self.has_hung && self.pulse.is_some() {
            log::error!("server {} does not respond; killing it", self.pid);
            self.pulse = None;
            let _ = process::signal(self.pid, Signal::KILL);
        }
    }

    /// Whether a waiting caller is a reason to check on it. One that starts or exits has a deadline.
    pub fn is_watched(&self) -> bool {
        self.deadline.is_none() && self.pulse.as_ref().is_some_and(Pulse::is_attentive)
    }

    /// Asks for a sign of life.
    pub fn check(&mut self, now: Instant) {
        if self.deadline.is_none() && self.pulse.as_mut().is_some_and(|pulse| pulse.ask(now)) {
            self.notify(&Event::Ping);
        }
    }

    /// Readable when the server has been computing for a while.
    pub fn busy_signal(&self) -> Option<&UnixStream> {
        self.events.as_ref().filter(|_| self.is_watched())
    }

    pub fn take_busy_signal(&mut self) -> bool {
        let Some(mut events) = self.busy_signal() else { return false };
        match events.read(&mut [0; 256]) {
            Ok(1..) => true,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => false,
            _ => {
                self.expect_exit();
                false
            }
        }
    }

    /// The next request and its descriptors, if one is waiting.
    pub fn request(&mut self) -> Option<(Request, Vec<OwnedFd>)> {
        let control = self.control.as_ref()?;
        if !muster_os::poll::readable(control, Some(Duration::ZERO)).ok()? {
            return None;
        }
        let request = control.receive().ok();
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
