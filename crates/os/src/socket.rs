//! Local sockets: binding, connecting, knowing the peer, and passing descriptors.

use std::fs::{self, Permissions};
use std::io::{self, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::time::{Duration, Instant};

use interprocess::local_socket::{GenericFilePath, ListenerOptions, ToFsName};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, SendAncillaryBuffer,
    SendAncillaryMessage, SocketAddrUnix, SocketType,
};

use crate::file::Lock;
use crate::{explain, system};

/// The most descriptors that travel with one message.
pub const MAX_FDS: usize = 8;
/// About Linux's default. macOS gives 8 KiB, which is less than one screen.
const SEND_BUFFER_BYTES: usize = 208 << 10;
const RESEND_PAUSE: Duration = Duration::from_millis(1);

/// Listens at `path` with mode 0600, replacing a socket that nobody listens on.
///
/// The lock keeps two processes from both finding the socket stale. Dropping the listener leaves
/// the path in place, since another process may hold a copy.
pub fn bind(path: &Path, _held: &Lock) -> io::Result<UnixListener> {
    listen(path)
        .map_err(|error| explain(error, format_args!("cannot listen at {}", path.display())))
}

fn listen(path: &Path) -> io::Result<UnixListener> {
    let is_socket = path.symlink_metadata().is_ok_and(|found| found.file_type().is_socket());
    if is_socket && !is_listened_on(path) {
        fs::remove_file(path)?;
    }
    let options =
        ListenerOptions::new().name(path.to_fs_name::<GenericFilePath>()?).reclaim_name(false);
    let listener: interprocess::os::unix::uds_local_socket::Listener = options.create_sync_as()?;
    fs::set_permissions(path, Permissions::from_mode(0o600))?;
    let listener = OwnedFd::from(listener);
    rustix::net::sockopt::set_socket_send_buffer_size(&listener, SEND_BUFFER_BYTES)?;
    Ok(listener.into())
}

/// Whether a process of this host listens there. It never waits, and in doubt says yes.
pub fn is_listened_on(path: &Path) -> bool {
    let call = || {
        let socket = rustix::net::socket(AddressFamily::UNIX, SocketType::STREAM, None)?;
        rustix::io::ioctl_fionbio(&socket, true)?;
        rustix::net::connect(&socket, &SocketAddrUnix::new(path)?)
    };
    !call().is_err_and(|error| is_absent(&error.into()))
}

/// Leaves a call waiting at a session's socket. That has its keeper check on the server.
pub fn knock(path: &Path) {
    is_listened_on(path);
}

/// Connects to a socket that a process of this user listens on.
pub fn connect(path: impl AsRef<Path>) -> io::Result<UnixStream> {
    let stream = UnixStream::connect(path)?;
    require_same_user(&stream)?;
    Ok(stream)
}

/// Whether an error of [`connect`] means that nobody listens there.
pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused)
}

/// Fails unless the other end belongs to this user.
pub fn require_same_user(socket: impl AsFd) -> io::Result<()> {
    match system::peer_user(socket.as_fd())? {
        user if user == rustix::process::geteuid().as_raw() => Ok(()),
        user => Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            format!("the other end of the socket belongs to user {user}"),
        )),
    }
}

/// The process that connected, or that listens.
pub fn peer_pid(socket: impl AsFd) -> Option<u32> {
    system::peer_pid(socket.as_fd())
}

/// Writes all of `bytes`, which must not be empty, and passes `fds` along with the first.
pub fn send_with_fds(
    mut socket: &UnixStream,
    bytes: &[u8],
    fds: &[BorrowedFd<'_>],
) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FDS))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !fds.is_empty() && !control.push(SendAncillaryMessage::ScmRights(fds)) {
        return Err(io::Error::other("too many descriptors for one message"));
    }
    let data = [IoSlice::new(bytes)];
    let start = Instant::now();
    let sent = loop {
        match rustix::net::sendmsg(socket, &data, &mut control, system::SEND_FLAGS) {
            Err(Errno::INTR) => {}
            // With no room for descriptors, a send fails instead of waiting for the receiver.
            Err(Errno::MSGSIZE | Errno::NOBUFS | Errno::TOOMANYREFS)
                if socket.write_timeout()?.is_some_and(|limit| start.elapsed() < limit) =>
            {
                std::thread::sleep(RESEND_PAUSE)
            }
            sent => break sent?,
        }
    };
    socket.write_all(&bytes[sent..])
}

/// Fills `bytes`, and returns the descriptors that came with them. Those for which this process
/// had no room are missing.
pub fn receive_with_fds(socket: &UnixStream, mut bytes: &mut [u8]) -> io::Result<Vec<OwnedFd>> {
    let mut fds = Vec::new();
    while !bytes.is_empty() {
        match read_with_fds(socket, bytes, &mut fds)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => bytes = &mut bytes[count..],
        }
    }
    Ok(fds)
}

/// One read, which adds to `fds` the descriptors that came with its bytes.
fn read_with_fds(
    socket: impl AsFd,
    bytes: &mut [u8],
    fds: &mut Vec<OwnedFd>,
) -> rustix::io::Result<usize> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FDS))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let received = retry_on_intr(|| {
        let data = &mut [IoSliceMut::new(bytes)];
        rustix::net::recvmsg(&socket, data, &mut control, system::RECEIVE_FLAGS)
    })?;
    for message in control.drain() {
        let RecvAncillaryMessage::ScmRights(passed) = message else { continue };
        for fd in passed {
            // macOS cannot set the flag as it receives.
            rustix::io::fcntl_setfd(&fd, rustix::io::FdFlags::CLOEXEC)?;
            fds.push(fd);
        }
    }
    Ok(received.bytes)
}
