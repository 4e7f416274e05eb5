//! What the keeper and the server say to each other.
//!
//! A keeper outlives upgrades, so it must get along with every later server. Messages are JSON:
//! add variants and defaulted fields, and never change or remove one.
//!
//! Whoever starts the other gives it a control socket as standard input, and sends a [`Handover`]
//! and then each [`HandedPane`], which the other acknowledges with `null`. From there on the server
//! sends [`Request`]s. [`Event`]s have a socket of their own, one to a line, so that none can come
//! between a request and its reply. A byte in the other direction says that the server is busy.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use muster_os::file::Lock;
use muster_os::paths::Paths;
use muster_os::socket;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The arguments with which a keeper starts a server.
pub const SERVER_ARGS: [&str; 2] = ["server", "--kept"];
/// The arguments with which a server starts a keeper in place of one that died.
pub const ADOPT_ARGS: [&str; 2] = ["server", "--adopt"];
/// Rises when the keeper learns a request, so that a server can tell what it may ask.
const VERSION: u32 = 2;
/// The first keepers that check on the server, take new sockets and have a stand-by.
pub(crate) const WATCHFUL: u32 = 2;
/// More than the arguments and environment that `exec` accepts.
const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// How long either side waits for the other.
const PATIENCE: Duration = Duration::from_secs(10);

/// A process to start in a new pane.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Spawn {
    pub argv: Vec<String>,
    #[serde(with = "any_path")]
    pub cwd: PathBuf,
    /// Set on top of the keeper's environment, after `env_remove` is taken out.
    pub env: Vec<(String, String)>,
    pub env_remove: Vec<String>,
    pub cols: u16,
    pub rows: u16,
}

/// Why this server was started.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Start {
    /// The one before it got SIGKILL, which says nothing against what it was doing.
    Killed,
    Crashed {
        how: String,
    },
    Upgraded,
    /// This is the old binary again, because the new one did not start.
    UpgradeFailed {
        reason: String,
    },
    #[default]
    #[serde(other)]
    Fresh,
}

/// Something that the server has to act on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// A pane's process ended. Its output may still wait in the PTY. The code is 128 plus the
    /// signal for a signal, and unknown for a process that an earlier keeper started.
    Exited { key: u64, code: Option<i32> },
    /// The keeper was told to stop; save, and call [`Link::finish`](crate::Link::finish).
    Stop,
    /// The keeper died; call [`Link::replace_keeper`](crate::Link::replace_keeper).
    KeeperLost,
    /// The keeper asks for a sign of life. [`Link::events`](crate::Link::events) gives it.
    Ping,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Request {
    Ready,
    /// What crashed the server was dropped, so the next start is no repeat of the last.
    Progress,
    /// Answered by [`Spawned`].
    Spawn {
        key: u64,
        spawn: Spawn,
    },
    HangUp {
        key: u64,
    },
    /// With the leash of a stand-by, if the keeper is [`WATCHFUL`].
    Upgrade {
        #[serde(with = "any_path")]
        binary: PathBuf,
    },
    Finish,
    /// This server answers [`Event::Ping`]. Answered by `null`, with the leash of any stand-by.
    Watch,
    Pong,
    /// With both listeners and the lock, in place of those whose files were deleted.
    Sockets,
    #[serde(other)]
    Unknown,
}

/// With the PTY and the journal, if there is a process id.
#[derive(Serialize, Deserialize)]
pub(crate) struct Spawned {
    pub key: u64,
    pub pid: Result<u32, String>,
}

/// With the descriptors of [`Holdings`], and then the receiver's end of the event socket.
#[derive(Serialize, Deserialize)]
pub(crate) struct Handover {
    pub version: u32,
    pub sender_pid: u32,
    pub start: Start,
    pub failed_starts: u32,
    pub panes: usize,
    /// Set for a keeper that is to take over only if the present one dies in an upgrade.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stand_by: Option<StandBy>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StandBy {
    pub keeper_pid: u32,
    #[serde(with = "any_path")]
    pub binary: PathBuf,
}

impl Handover {
    pub fn new(start: Start, failed_starts: u32, panes: usize) -> Self {
        let sender_pid = std::process::id();
        Self { version: VERSION, sender_pid, start, failed_starts, panes, stand_by: None }
    }
}

/// With the PTY and the journal.
#[derive(Serialize, Deserialize)]
pub(crate) struct HandedPane {
    pub key: u64,
    pub pid: u32,
}

/// What both processes hold a copy of, so that it lasts while either does.
pub(crate) struct Holdings {
    pub api_listener: UnixListener,
    pub wire_listener: UnixListener,
    pub lock: Lock,
    pub state: OwnedFd,
}

impl Holdings {
    /// From here on, callers are told that no server runs.
    pub fn remove_sockets(&self, paths: &Paths) {
        // With another lock in the place of ours, the sockets are another session's too.
        if self.lock.is_at(&paths.lock) || !Lock::is_held(&paths.lock) {
            for socket in [&paths.api_socket, &paths.wire_socket] {
                let _ = std::fs::remove_file(socket);
            }
        }
    }
}

/// The receiver's side of a handover.
pub(crate) struct Taken {
    pub handover: Handover,
    pub holdings: Holdings,
    pub events: UnixStream,
    /// Each with its PTY and its journal.
    pub panes: Vec<(HandedPane, [OwnedFd; 2])>,
}

/// The control socket: length-prefixed messages with descriptors.
pub(crate) struct Channel(UnixStream);

impl Channel {
    /// The channel to the process that started this one.
    pub fn inherit() -> io::Result<Self> {
        let channel = Self::new(muster_os::stdio::take_stdin()?.into());
        channel.map_err(|_| io::Error::other("this is for muster's own use; run `muster server`"))
    }

    /// Starts the other process.
    pub fn spawn(mut command: Command) -> io::Result<(Self, Child)> {
        let (ours, theirs) = UnixStream::pair()?;
        let channel = Self::new(ours)?;
        let child = command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).spawn()?;
        Ok((channel, child))
    }

    fn new(socket: UnixStream) -> io::Result<Self> {
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.set_write_timeout(Some(PATIENCE))?;
        Ok(Self(socket))
    }

    pub fn send(&self, message: &impl Serialize, fds: &[BorrowedFd<'_>]) -> io::Result<()> {
        let body = serde_json::to_vec(message)?;
        let len = checked_len(body.len())? as u32;
        socket::send_with_fds(&self.0, &[&len.to_le_bytes(), &body[..]].concat(), fds)
    }

    pub fn receive<T: DeserializeOwned>(&self) -> io::Result<(T, Vec<OwnedFd>)> {
        let mut len = [0; 4];
        let fds = socket::receive_with_fds(&self.0, &mut len)?;
        let mut body = vec![0; checked_len(u32::from_le_bytes(len) as usize)?];
        socket::receive_with_fds(&self.0, &mut body)?;
        Ok((serde_json::from_slice(&body)?, fds))
    }

    /// Sends everything, and returns our end of the new event socket.
    pub fn hand_over<'a>(
        &self,
        handover: &Handover,
        holdings: &Holdings,
        panes: impl IntoIterator<Item = (HandedPane, [BorrowedFd<'a>; 2])>,
    ) -> io::Result<UnixStream> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        theirs.set_nonblocking(true)?;
        let Holdings { api_listener, wire_listener, lock, state } = holdings;
        let fds = [
            api_listener.as_fd(),
            wire_listener.as_fd(),
            lock.as_fd(),
            state.as_fd(),
            theirs.as_fd(),
        ];
        self.send(handover, &fds)?;
        for (pane, fds) in panes {
            self.send(&pane, &fds)?;
        }
        // macOS may collect a socket as garbage if its only copy is still on the way.
        self.receive::<()>()?;
        Ok(ours)
    }

    /// Receives all of [`Channel::hand_over`].
    pub fn take_over(&self) -> io::Result<Taken> {
        let (handover, fds) = self.receive::<Handover>()?;
        let [api, wire, lock, state, events] = exactly(fds)?;
        let holdings = Holdings {
            api_listener: api.into(),
            wire_listener: wire.into(),
            lock: lock.into(),
            state,
        };
        let take_pane = |_| self.receive().and_then(|(pane, fds)| Ok((pane, exactly(fds)?)));
        let panes = (0..handover.panes).map(take_pane).collect::<io::Result<_>>()?;
        // If the sender has died, what we took is all the more needed.
        let _ = self.send(&(), &[]);
        Ok(Taken { handover, holdings, events: events.into(), panes })
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// The kernel drops the descriptors for which the receiver has no room.
pub(crate) fn exactly<const N: usize>(fds: Vec<OwnedFd>) -> io::Result<[OwnedFd; N]> {
    fds.try_into().map_err(|_| io::Error::other("too many open files"))
}

fn checked_len(len: usize) -> io::Result<usize> {
    if len > MAX_MESSAGE_BYTES {
        return Err(io::Error::other(format!(
            "a message of {len} bytes is too long for the keeper"
        )));
    }
    Ok(len)
}

/// Serde refuses paths that are not UTF-8.
mod any_path {
    use super::*;

    pub fn serialize<S: serde::Serializer>(
        path: &std::path::Path,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(to)
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(from: D) -> Result<PathBuf, D::Error> {
        OsString::deserialize(from).map(PathBuf::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn survives<T: Serialize + DeserializeOwned>(message: &str) {
        let read: T = serde_json::from_str(message).unwrap();
        assert_eq!(serde_json::to_string(&read).unwrap(), message);
    }

    #[test]
    fn version_1_messages_keep_their_form() {
        survives::<Handover>(
            r#"{"version":1,"sender_pid":7,"start":{"type":"crashed","how":"x"},"failed_starts":0,"panes":1}"#,
        );
        survives::<HandedPane>(r#"{"key":1,"pid":9}"#);
        survives::<Spawned>(r#"{"key":1,"pid":{"Ok":9}}"#);
        survives::<Event>(r#"{"type":"exited","key":1,"code":3}"#);
        survives::<Request>(r#"{"type":"hang_up","key":1}"#);
        survives::<Request>(r#"{"type":"upgrade","binary":{"Unix":[47,255]}}"#);
        survives::<Request>(
            r#"{"type":"spawn","key":1,"spawn":{"argv":["sh"],"cwd":{"Unix":[47]},"env":[["A","b"]],"env_remove":["C"],"cols":80,"rows":24}}"#,
        );
    }

    #[test]
    fn a_request_of_a_later_server_is_not_an_error() {
        let request = serde_json::from_str(r#"{"type":"freeze","key":1}"#).unwrap();
        assert!(matches!(request, Request::Unknown));
    }
}
