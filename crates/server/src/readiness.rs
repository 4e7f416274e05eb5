//! Non-blocking sockets and PTYs.
//!
//! Descriptors are registered for reading only. A standing interest in writing would wake the
//! server each time a peer reads, so that interest lasts only while a write is stuck.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;

use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

/// The pause after a failed accept, as when descriptors run out.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

#[expect(deprecated, reason = "it is unsound only for a type that doesn't own its descriptor")]
fn register<T: AsRawFd + Into<OwnedFd>>(
    descriptor: T,
    interest: Interest,
) -> io::Result<AsyncFd<T>> {
    AsyncFd::with_interest(descriptor, interest)
}

pub fn for_reading<T: AsRawFd + Into<OwnedFd>>(descriptor: T) -> io::Result<AsyncFd<T>> {
    register(descriptor, Interest::READABLE)
}

fn for_writing(descriptor: &impl AsFd) -> io::Result<AsyncFd<OwnedFd>> {
    register(descriptor.as_fd().try_clone_to_owned()?, Interest::WRITABLE)
}

pub async fn writable(descriptor: &impl AsFd) -> io::Result<()> {
    for_writing(descriptor)?.writable().await.map(drop)
}

/// Only one task at a time may wait to read a descriptor.
///
/// Callers name `T`: on macOS, inferring it sends the compiler into an endless search.
pub async fn read<T: AsRawFd>(descriptor: &AsyncFd<T>, buffer: &mut [u8]) -> io::Result<usize>
where
    for<'a> &'a T: Read,
{
    loop {
        let mut ready = std::future::poll_fn(|task| descriptor.poll_read_ready(task)).await?;
        if let Ok(read) = ready.try_io(|descriptor| descriptor.get_ref().read(buffer)) {
            // A short read emptied it, which spares a call to find that out.
            if read.as_ref().is_ok_and(|count| *count < buffer.len()) {
                ready.clear_ready();
            }
            return read;
        }
    }
}

/// Writes what fits now, and says how much that was.
pub fn write_some(mut descriptor: impl Write, bytes: &[u8]) -> io::Result<usize> {
    if bytes.is_empty() {
        return Ok(0);
    }
    match descriptor.write(bytes) {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(0),
        written => written,
    }
}

pub async fn write_all(descriptor: impl Write + AsFd + Copy, mut bytes: &[u8]) -> io::Result<()> {
    loop {
        bytes = &bytes[write_some(descriptor, bytes)?..];
        if bytes.is_empty() {
            return Ok(());
        }
        writable(&descriptor).await?;
    }
}

/// Waits for the end of any process, not only of a child.
pub async fn process_ended(pid: u32) -> io::Result<()> {
    let watch = muster_os::process::ExitWatch::new(pid)?.as_fd().try_clone_to_owned()?;
    for_reading(watch)?.readable().await.map(drop)
}

/// Serves each connection that this user makes, in a task of its own.
pub async fn accept<F>(listener: UnixListener, serve: impl Fn(Socket) -> F) -> io::Result<()>
where
    F: Future<Output = io::Result<()>> + 'static,
{
    listener.set_nonblocking(true)?;
    let listener = for_reading(listener)?;
    loop {
        match listener.async_io(Interest::READABLE, UnixListener::accept).await {
            Ok((stream, _)) => match Socket::new(stream) {
                Ok(socket) => drop(tokio::task::spawn_local(serve(socket))),
                Err(error) => log::warn!("refused a connection: {error}"),
            },
            Err(error) => {
                log::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(ACCEPT_RETRY).await;
            }
        }
    }
}

pub struct Socket(AsyncFd<UnixStream>);

impl Socket {
    fn new(stream: UnixStream) -> io::Result<Self> {
        muster_os::socket::require_same_user(&stream)?;
        stream.set_nonblocking(true)?;
        for_reading(stream).map(Self)
    }

    pub fn peer_pid(&self) -> Option<u32> {
        muster_os::socket::peer_pid(self.stream())
    }

    pub fn stream(&self) -> &UnixStream {
        self.0.get_ref()
    }

    pub async fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        read::<UnixStream>(&self.0, buffer).await
    }

    pub async fn write_all(&self, bytes: &[u8]) -> io::Result<()> {
        write_all(self.stream(), bytes).await
    }

    /// Ends when the peer is gone. One that only shut its writing half, as `nc` does, still listens.
    pub async fn hung_up(&self) -> io::Result<()> {
        let descriptor = for_writing(self.stream())?;
        loop {
            let mut ready = descriptor.writable().await?;
            if ready.ready().is_write_closed() {
                return Ok(());
            }
            ready.clear_ready();
        }
    }
}
