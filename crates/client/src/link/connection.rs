//! One open stream: framing, the bytes that wait to be written, and its pulse.

use std::io;
use std::time::{Duration, Instant};

use muster_os::poll::{PollFd, PollFlags};
use muster_protocol::wire::{self, Decoder, MAX_IMAGE_BYTES, ToClient, ToServer, WireError};
use rustix::io::Errno;

use super::{LinkEvent, Stream};

const MAX_UNSENT_BYTES: usize = 2 * MAX_IMAGE_BYTES;
/// Silence after which a far server is asked for a sign of life, and any server after typing.
const PING_WHEN_IDLE: Duration = Duration::from_secs(3);
const PING_AFTER_INPUT: Duration = Duration::from_millis(500);
/// How long after a ping the link counts as stalled, and a far one as lost.
const STALLED: Duration = Duration::from_secs(2);
const LOST: Duration = Duration::from_secs(6);

pub enum Fault {
    Broken(String),
    Incompatible(String),
}

#[derive(Clone, Copy)]
enum Pulse {
    /// A local server owes no answer, so nothing needs to wake.
    Quiet,
    PingAt(Instant),
    Pinged(Instant),
    Stalled(Instant),
}

impl Pulse {
    fn after_sign_of_life(is_remote: bool, now: Instant) -> Self {
        if is_remote { Self::PingAt(now + PING_WHEN_IDLE) } else { Self::Quiet }
    }
}

pub struct Connection {
    stream: Stream,
    decoder: Decoder,
    unsent: Vec<u8>,
    written: usize,
    pulse: Pulse,
    is_remote: bool,
    /// How many milliseconds a far server's clock is at least ahead of our wall clock, which unlike
    /// the monotonic one runs on while a laptop sleeps.
    clock_ahead: Option<i64>,
}

impl Connection {
    pub fn new(stream: Stream, is_remote: bool, now: Instant) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&stream.read, true)?;
        rustix::io::ioctl_fionbio(&stream.write, true)?;
        let pulse = Pulse::after_sign_of_life(is_remote, now);
        Ok(Self {
            stream,
            decoder: Decoder::default(),
            unsent: wire::header(),
            written: 0,
            pulse,
            is_remote,
            clock_ahead: None,
        })
    }

    pub fn queue(&mut self, message: &ToServer, now: Instant) -> Result<(), String> {
        if self.unsent.len() > MAX_UNSENT_BYTES {
            return Err("the server has not taken what was sent before".to_owned());
        }
        if let (ToServer::Input { .. }, Pulse::PingAt(at)) = (message, &mut self.pulse) {
            *at = (*at).min(now + PING_AFTER_INPUT);
        }
        let acts = matches!(
            message,
            ToServer::Input { .. } | ToServer::PasteImage { .. } | ToServer::Call { .. }
        );
        if acts && matches!(self.pulse, Pulse::Quiet) {
            self.pulse = Pulse::PingAt(now + PING_AFTER_INPUT);
        }
        let ahead = self.clock_ahead.filter(|_| acts && self.is_remote);
        let stamp = ahead
            .map(|ahead| ToServer::SentAt(muster_os::now_unix_ms().saturating_add_signed(ahead)));
        (stamp.iter().chain([message]))
            .try_for_each(|message| wire::encode(message, &mut self.unsent))
            .map_err(|error| error.to_string())
    }

    /// A reading that was held up on its way is too low, so the highest counts.
    fn set_clock(&mut self, message: &ToClient) {
        if let ToClient::Welcome { now_unix_ms: time, .. } | ToClient::Clock(time) = *message {
            self.clock_ahead = self
                .clock_ahead
                .max(Some((time as i64).saturating_sub(muster_os::now_unix_ms() as i64)));
        }
    }

    pub fn has_unsent(&self) -> bool {
        !self.unsent.is_empty()
    }

    pub fn flush(&mut self, now: Instant) {
        if !self.has_unsent() {
            return;
        }
        let is_upload = self.written > 0;
        match rustix::io::write(&self.stream.write, &self.unsent[self.written..]) {
            Ok(count) => self.written += count,
            Err(Errno::AGAIN | Errno::INTR) => return,
            // The reading side will find the stream's end, after any farewell.
            Err(_) => self.written = self.unsent.len(),
        }
        // A ping waits behind a long upload, whose progress is as good a sign of life.
        if is_upload {
            self.pulse = Pulse::after_sign_of_life(self.is_remote, now);
        }
        if self.written == self.unsent.len() {
            self.written = 0;
            self.unsent.clear();
            self.unsent.shrink_to(4096);
        }
    }

    pub fn readable(&self) -> PollFd<'_> {
        PollFd::new(&self.stream.read, PollFlags::IN)
    }

    pub fn writable(&self) -> Option<PollFd<'_>> {
        self.has_unsent().then(|| PollFd::new(&self.stream.write, PollFlags::OUT))
    }

    pub fn receive(
        &mut self,
        buffer: &mut [u8],
        now: Instant,
        events: &mut Vec<LinkEvent>,
    ) -> Result<(), Fault> {
        match rustix::io::read(&self.stream.read, &mut *buffer) {
            Ok(0) => return Err(Fault::Broken("the connection closed".to_owned())),
            Ok(count) => self.decoder.push(&buffer[..count]),
            Err(Errno::AGAIN | Errno::INTR) => return Ok(()),
            Err(error) => return Err(Fault::Broken(io::Error::from(error).to_string())),
        }
        self.pulse = Pulse::after_sign_of_life(self.is_remote, now);
        loop {
            match self.decoder.decode() {
                Ok(Some(message)) => {
                    self.set_clock(&message);
                    events.push(LinkEvent::Message(message));
                }
                Ok(None) => return Ok(()),
                Err(error @ WireError::Version { theirs }) => {
                    let older = match theirs < wire::VERSION {
                        true => "the server with `muster server upgrade`",
                        false => "this client",
                    };
                    return Err(Fault::Incompatible(format!("{error}; update {older}")));
                }
                Err(error) => return Err(Fault::Broken(error.to_string())),
            }
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        match self.pulse {
            Pulse::Quiet => None,
            Pulse::PingAt(at) => Some(at),
            Pulse::Pinged(at) => Some(at + STALLED),
            // A local server that hangs is its keeper's to end.
            Pulse::Stalled(at) => self.is_remote.then(|| at + (LOST - STALLED)),
        }
    }

    pub fn is_stalled(&self) -> bool {
        matches!(self.pulse, Pulse::Stalled(_))
    }

    /// Takes the next step once the deadline has passed.
    pub fn check_pulse(&mut self, now: Instant, events: &mut Vec<LinkEvent>) -> Result<(), Fault> {
        self.pulse = match self.pulse {
            Pulse::Quiet => Pulse::Quiet,
            Pulse::PingAt(_) => {
                self.queue(&ToServer::Ping, now).map_err(Fault::Broken)?;
                Pulse::Pinged(now)
            }
            Pulse::Pinged(_) => {
                events.push(LinkEvent::Stalled);
                Pulse::Stalled(now)
            }
            Pulse::Stalled(_) => return Err(Fault::Broken("no answer".to_owned())),
        };
        Ok(())
    }
}
