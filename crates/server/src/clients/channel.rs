//! What carries a client's bytes: two pipes if it takes them, and else its socket.
//!
//! A key and its echo cross pipes sooner than a socket. The pipes travel with the header, and a
//! client takes them by closing the socket unused. One that only reads the header never sees them.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use muster_os::poll::pipe;
use muster_os::socket::send_with_fds;
use muster_protocol::wire::{self, Decoder};
use tokio::io::unix::AsyncFd;

use crate::readiness::{self, Socket};

pub(super) struct Channel {
    incoming: AsyncFd<File>,
    outgoing: File,
    pub peer_pid: Option<u32>,
}

impl Channel {
    /// Sends the header and waits for the client's choice. What it reads meanwhile goes to `decoder`.
    pub async fn open(socket: Socket, decoder: &mut Decoder) -> io::Result<Self> {
        let peer_pid = socket.peer_pid();
        let pipes = send_header(&socket)?;
        let mut first = [0];
        let count = socket.read(&mut first).await?;
        decoder.push(&first[..count]);
        let copy = || socket.stream().as_fd().try_clone_to_owned();
        let (incoming, outgoing) = if count == 0 { pipes } else { (copy()?, copy()?) };
        let incoming = readiness::for_reading(incoming.into())?;
        Ok(Self { incoming, outgoing: outgoing.into(), peer_pid })
    }

    pub async fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        readiness::read::<File>(&self.incoming, buffer).await
    }

    pub fn write_some(&self, bytes: &[u8]) -> io::Result<usize> {
        readiness::write_some(&self.outgoing, bytes)
    }

    pub async fn writable(&self) -> io::Result<()> {
        readiness::writable(&self.outgoing).await
    }

    pub async fn write_all(&self, bytes: &[u8]) -> io::Result<()> {
        readiness::write_all(&self.outgoing, bytes).await
    }
}

/// Returns the ends from which the server reads and to which it writes.
fn send_header(socket: &Socket) -> io::Result<(OwnedFd, OwnedFd)> {
    let ((incoming, client_writes), (client_reads, outgoing)) = (pipe()?, pipe()?);
    let theirs = [client_reads.as_fd(), client_writes.as_fd()];
    send_with_fds(socket.stream(), &wire::header(), &theirs)?;
    Ok((incoming, outgoing))
}
