//! The connection to one server: where its bytes come from, and what happens when they stop.
//!
//! Nothing here blocks. Connecting runs on a thread, and reads and writes take what the kernel
//! has room for, so a stalled link never slows another.

mod connection;

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use muster_os::poll::PollFd;
use muster_protocol::wire::{ToClient, ToServer};

use self::connection::{Connection, Fault};

const FIRST_RETRY: Duration = Duration::from_millis(20);
/// Short, so that a link is back within seconds of its network.
const MAX_RETRY: Duration = Duration::from_secs(3);
/// After a refusal, which a host may punish if it is repeated quickly.
const REFUSED_RETRY: (Duration, Duration) = (Duration::from_secs(10), Duration::from_secs(300));
/// A link that lasted this long earns an immediate retry.
const SETTLED: Duration = Duration::from_secs(1);

/// A byte stream to a server on which nothing has been sent or read.
pub struct Stream {
    pub read: OwnedFd,
    pub write: OwnedFd,
    /// Dropped with the stream, to end a process that carries it. Dropping must not block.
    pub guard: Box<dyn Send>,
}

impl TryFrom<UnixStream> for Stream {
    type Error = io::Error;

    fn try_from(socket: UnixStream) -> io::Result<Self> {
        Ok(Self { read: socket.try_clone()?.into(), write: socket.into(), guard: Box::new(()) })
    }
}

/// Makes streams to one server. It runs on a thread of its own and may block, but must leave the
/// terminal alone. Its error is shown beside the machine's name.
pub trait Connector: Send {
    /// [`io::ErrorKind::PermissionDenied`] says that trying again by itself is unlikely to help.
    fn connect(&mut self) -> io::Result<Stream>;

    /// Connects while it has the terminal to itself, so it may ask for a password.
    fn log_in(&mut self) -> io::Result<Stream> {
        self.connect()
    }
}

impl<F: FnMut() -> io::Result<Stream> + Send> Connector for F {
    fn connect(&mut self) -> io::Result<Stream> {
        self()
    }
}

/// A server to show.
pub struct Machine {
    /// `None` is this machine, whose streams are sockets.
    pub name: Option<String>,
    /// A stream that is already open. Without one, the connector is asked at once.
    pub first: Option<Stream>,
    pub connector: Box<dyn Connector>,
    /// Where a first workspace opens if the session is empty.
    pub open_in: Option<String>,
}

impl Machine {
    /// `reconnect` should start the server again if it has crashed.
    pub fn local(
        socket: UnixStream,
        mut reconnect: impl FnMut() -> io::Result<UnixStream> + Send + 'static,
    ) -> Self {
        let here = std::env::current_dir().or_else(|_| muster_os::env::home()).unwrap_or_default();
        Self {
            name: None,
            first: socket.try_into().ok(),
            connector: Box::new(move || reconnect()?.try_into()),
            open_in: Some(here.to_string_lossy().into_owned()),
        }
    }
}

#[derive(Debug)]
pub enum LinkEvent {
    /// A new stream is open and waits for a `Hello`.
    Opened,
    Message(ToClient),
    /// The server has not answered for a while. Its next message ends the stall.
    Stalled,
    Lost(String),
    /// The session was stopped while the link was down.
    Gone,
    /// Retried only seldom: a person has to log in.
    Refused(String),
    /// The two sides can't talk, and retrying won't help.
    Incompatible(String),
}

/// What a connecting thread hands back.
pub(crate) struct Attempt(Box<dyn Connector>, io::Result<Stream>);

/// A connection attempt that is due, to be run on a thread.
pub(crate) struct Dial(Box<dyn Connector>);

impl Dial {
    pub fn run(mut self) -> Attempt {
        let stream = self.0.connect();
        Attempt(self.0, stream)
    }

    pub fn run_on_terminal(mut self) -> Attempt {
        let stream = self.0.log_in();
        Attempt(self.0, stream)
    }
}

pub(crate) struct Link {
    /// Absent while a thread has it.
    connector: Option<Box<dyn Connector>>,
    connection: Option<Connection>,
    is_remote: bool,
    is_closed: bool,
    changed_at: Instant,
    retry_after: Duration,
}

impl Link {
    pub fn new(machine: Machine, now: Instant, events: &mut Vec<LinkEvent>) -> Self {
        let mut link = Self {
            connector: Some(machine.connector),
            connection: None,
            is_remote: machine.name.is_some(),
            is_closed: false,
            changed_at: now,
            retry_after: Duration::ZERO,
        };
        if let Some(stream) = machine.first {
            link.open(Ok(stream), now, events);
        }
        link
    }

    fn open(&mut self, stream: io::Result<Stream>, now: Instant, events: &mut Vec<LinkEvent>) {
        self.changed_at = now;
        match stream.and_then(|stream| Connection::new(stream, self.is_remote, now)) {
            Ok(connection) => {
                self.connection = Some(connection);
                events.push(LinkEvent::Opened);
            }
            Err(error) if self.is_remote && error.kind() == io::ErrorKind::PermissionDenied => {
                self.retry_after = (self.retry_after * 2).clamp(REFUSED_RETRY.0, REFUSED_RETRY.1);
                events.push(LinkEvent::Refused(error.to_string()));
            }
            // Only a stop removes the socket.
            Err(error) if !self.is_remote && error.kind() == io::ErrorKind::NotFound => {
                events.push(LinkEvent::Gone);
            }
            Err(error) => self.fail(Fault::Broken(error.to_string()), now, events),
        }
    }

    fn fail(&mut self, fault: Fault, now: Instant, events: &mut Vec<LinkEvent>) {
        let settled = self.connection.take().is_some() && now >= self.changed_at + SETTLED;
        self.retry_after = match settled {
            true => Duration::ZERO,
            false => (self.retry_after * 2).clamp(FIRST_RETRY, MAX_RETRY),
        };
        self.changed_at = now;
        events.push(match fault {
            Fault::Broken(reason) => LinkEvent::Lost(reason),
            Fault::Incompatible(reason) => {
                self.close();
                LinkEvent::Incompatible(reason)
            }
        });
    }

    pub fn finish(&mut self, attempt: Attempt, now: Instant, events: &mut Vec<LinkEvent>) {
        self.connector = Some(attempt.0);
        // With a connection still there, the attempt was only a knock.
        if !self.is_closed && self.connection.is_none() {
            self.open(attempt.1, now, events);
        }
    }

    /// An attempt out of turn, which also revives a closed link. None while one is under way.
    pub fn take_dial(&mut self) -> Option<Dial> {
        self.is_closed = false;
        self.connector.take_if(|_| self.connection.is_none()).map(Dial)
    }

    /// Ends the link, with no retry.
    pub fn close(&mut self) {
        (self.connection, self.is_closed) = (None, true);
    }

    /// Queues a message. While the link is down it is dropped, and never sent later.
    pub fn send(&mut self, message: &ToServer, now: Instant) -> Result<(), String> {
        self.connection.as_mut().map_or(Ok(()), |connection| connection.queue(message, now))
    }

    pub fn flush(&mut self, now: Instant) {
        if let Some(connection) = &mut self.connection {
            connection.flush(now);
        }
    }

    pub fn has_unsent(&self) -> bool {
        self.connection.as_ref().is_some_and(Connection::has_unsent)
    }

    pub fn readable(&self) -> Option<PollFd<'_>> {
        self.connection.as_ref().map(Connection::readable)
    }

    /// Present while something waits to be written.
    pub fn writable(&self) -> Option<PollFd<'_>> {
        self.connection.as_ref()?.writable()
    }

    pub fn receive(&mut self, buffer: &mut [u8], now: Instant, events: &mut Vec<LinkEvent>) {
        if let Some(Err(fault)) = self.connection.as_mut().map(|c| c.receive(buffer, now, events)) {
            self.fail(fault, now, events);
        }
    }

    /// When [`Link::tick`] next has something to do.
    pub fn deadline(&self) -> Option<Instant> {
        match &self.connection {
            Some(connection) => connection.deadline(),
            None if self.is_closed => None,
            None => self.connector.as_ref().map(|_| self.changed_at + self.retry_after),
        }
    }

    pub fn tick(&mut self, now: Instant, events: &mut Vec<LinkEvent>) -> Option<Dial> {
        self.deadline().filter(|deadline| *deadline <= now)?;
        match self.connection.as_mut().map(|connection| connection.check_pulse(now, events)) {
            // A call that waits at its socket has the keeper check on a local server.
            Some(Ok(())) => {
                let is_stalled = self.connection.as_ref().is_some_and(Connection::is_stalled);
                self.connector.take_if(|_| is_stalled && !self.is_remote).map(Dial)
            }
            Some(Err(fault)) => {
                self.fail(fault, now, events);
                None
            }
            None => self.connector.take().map(Dial),
        }
    }
}
