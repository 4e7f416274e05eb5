//! The server's side: what it inherits from the keeper, and what it asks of it.

use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::Child;
use std::time::Duration;

use muster_os::file::Lock;
use muster_os::paths::Paths;
use muster_os::process::{self, DescriptorLimit, Executable, Prepare};
use muster_os::signals::WorkMeter;
use muster_os::socket;

use crate::SPARE_DESCRIPTORS;
use crate::journal::{Journal, STRIKES_TO_DROP};
use crate::keeper::Leash;
use crate::protocol::{
    self, ADOPT_ARGS, Channel, Event, HandedPane, Handover, Holdings, Request, Spawn, Spawned,
    StandBy, Start, Taken, WATCHFUL,
};
use crate::state::StateSlots;

/// The keeper checks on a server each time that has computed for this long.
const BUSY_TIME: Duration = Duration::from_secs(2);

/// A running pane as a keeper takes it over: its key, its process id, its PTY and its journal.
pub type HeldPane<'a> = (u64, u32, BorrowedFd<'a>, &'a Journal);

/// The server's share of a pane whose process the keeper started.
#[derive(Debug)]
pub struct KeptPane {
    /// The master, non-blocking.
    pub pty: OwnedFd,
    pub pid: u32,
    pub journal: Journal,
}

/// What a server starts with.
pub struct Inheritance {
    /// The panes of the last server, by the keys that it chose.
    pub panes: Vec<(u64, KeptPane)>,
    /// What the last server gave to [`Link::save_state`].
    pub state: Option<Vec<u8>>,
    pub start: Start,
    /// How many servers in a row died at their start or soon after.
    pub failed_starts: u32,
}

/// The connection to the keeper. Its descriptor is readable when there are [`Link::events`].
pub struct Link {
    control: Channel,
    events: UnixStream,
    partial_event: Vec<u8>,
    holdings: Holdings,
    state: StateSlots,
    keeper_pid: u32,
    /// A keeper outlives upgrades, and so may be too old for this.
    is_watched: bool,
    meter: Option<WorkMeter>,
    /// Of the stand-by of the upgrade that started this server.
    leash: Option<Leash>,
    /// Opened at the start, while it is sure to be there.
    binary: Executable,
    /// A keeper that this server started, and so has to wait for.
    replacement: Option<Child>,
    original_limit: DescriptorLimit,
}

impl Link {
    /// Takes over from the keeper that started this process. Also raises the descriptor limit.
    pub fn inherit() -> io::Result<(Self, Inheritance)> {
        let original_limit = process::raise_descriptor_limit();
        let control = Channel::inherit()?;
        let Taken { handover, holdings, events, panes: handed } = control.take_over()?;
        let is_watched = handover.version >= WATCHFUL;
        let mut leash = None;
        if is_watched {
            control.send(&Request::Watch, &[])?;
            leash = control.receive::<()>()?.1.pop().map(Leash);
        }
        let strikes =
            if matches!(handover.start, Start::Crashed { .. }) { STRIKES_TO_DROP } else { 1 };
        let mut panes = Vec::new();
        for (HandedPane { key, pid }, [pty, journal]) in handed {
            let mut journal = Journal::map(journal)?;
            if journal.blame(strikes) {
                log::warn!("dropped the output of process {pid}, which crashed the server again");
                let _ = control.send(&Request::Progress, &[]);
            }
            panes.push((key, KeptPane { pty, pid, journal }));
        }
        let state = StateSlots::map(holdings.state.try_clone()?)?;
        let inheritance = Inheritance {
            panes,
            state: state.load(),
            start: handover.start,
            failed_starts: handover.failed_starts,
        };
        let mut link = Self {
            control,
            events,
            partial_event: Vec::new(),
            holdings,
            state,
            keeper_pid: handover.sender_pid,
            is_watched,
            meter: None,
            leash,
            binary: Executable::current()?,
            replacement: None,
            original_limit,
        };
        link.start_meter();
        Ok((link, inheritance))
    }

    fn start_meter(&mut self) {
        let socket = self.events.try_clone().ok().filter(|_| self.is_watched);
        self.meter = socket.and_then(|socket| WorkMeter::start(socket, BUSY_TIME).ok());
    }

    /// The sockets of the JSON API and of the wire.
    pub fn listeners(&self) -> io::Result<[UnixListener; 2]> {
        Ok([self.holdings.api_listener.try_clone()?, self.holdings.wire_listener.try_clone()?])
    }

    /// Makes the session's lock and sockets again if their files are gone, and tells whether it did.
    pub fn mend_sockets(&mut self, paths: &Paths) -> io::Result<bool> {
        let Holdings { api_listener, wire_listener, lock, .. } = &mut self.holdings;
        let sockets = [(wire_listener, &paths.wire_socket), (api_listener, &paths.api_socket)];
        let lost: Vec<_> = sockets.into_iter().filter(|it| !socket::is_listened_on(it.1)).collect();
        if lost.is_empty() && lock.is_at(&paths.lock) {
            return Ok(false);
        }
        paths.create_dirs()?;
        if !lock.is_at(&paths.lock) {
            let taken = || io::Error::other("its files were deleted, and another has its name now");
            *lock = Lock::try_acquire(&paths.lock)?.ok_or_else(taken)?;
            let _ = lock.sign_for(self.keeper_pid);
        }
        for (listener, path) in lost {
            *listener = socket::bind(path, lock)?;
        }
        if self.is_watched {
            let Holdings { api_listener, wire_listener, lock, .. } = &self.holdings;
            let fds = [api_listener.as_fd(), wire_listener.as_fd(), lock.as_fd()];
            // A keeper that has died gets them through its successor's handover.
            let _ = self.control.send(&Request::Sockets, &fds);
        }
        Ok(true)
    }

    /// Says that this server has started. An upgrade can fall back until then, so nothing may be
    /// saved in a new format before.
    pub fn ready(&mut self) {
        self.tell(&Request::Ready);
        if let Some(leash) = self.leash.take() {
            leash.dismiss();
        }
    }

    pub fn keeper_pid(&self) -> u32 {
        self.keeper_pid
    }

    /// The program that this server runs.
    pub fn binary(&self) -> &Executable {
        &self.binary
    }

    /// Starts a process on a new PTY. A missing directory or program is an error.
    pub fn spawn(&self, key: u64, spawn: &Spawn) -> io::Result<KeptPane> {
        if !process::has_room_for_descriptors(SPARE_DESCRIPTORS) {
            return Err(io::Error::other(
                "too many open files; close a pane or raise `ulimit -Hn`",
            ));
        }
        let reply = self.request_spawn(key, spawn).map_err(|error| {
            io::Error::new(error.kind(), format!("the keeper did not answer: {error}"))
        });
        let pane = reply.and_then(|(pid, fds)| {
            let pid = pid.map_err(io::Error::other)?;
            let [pty, journal] = protocol::exactly(fds)?;
            let mut journal = Journal::map(journal)?;
            journal.note_resize(spawn.cols, spawn.rows);
            Ok(KeptPane { pty, pid, journal })
        });
        // The process may run although we could not take it.
        pane.inspect_err(|_| self.hang_up(key))
    }

    fn request_spawn(
        &self,
        key: u64,
        spawn: &Spawn,
    ) -> io::Result<(Result<u32, String>, Vec<OwnedFd>)> {
        self.control.send(&Request::Spawn { key, spawn: spawn.clone() }, &[])?;
        loop {
            // Other keys are late replies to requests that were given up.
            let (spawned, fds) = self.control.receive::<Spawned>()?;
            if spawned.key == key {
                return Ok((spawned.pid, fds));
            }
        }
    }

    /// Has the keeper end a pane's processes, by HUP, TERM and then KILL, and forget it.
    pub fn hang_up(&self, key: u64) {
        self.tell(&Request::HangUp { key });
    }

    /// All that happened since the last call. Reads until the socket would block.
    pub fn events(&mut self) -> Vec<Event> {
        let end = self.events.read_to_end(&mut self.partial_event);
        let whole =
            self.partial_event.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        let lines = self.partial_event[..whole].split(|&byte| byte == b'\n');
        let mut events: Vec<Event> =
            lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
        self.partial_event.drain(..whole);
        if events.extract_if(.., |event| *event == Event::Ping).count() > 0 {
            self.tell(&Request::Pong);
        }
        if !end.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock) {
            events.push(Event::KeeperLost);
        }
        events
    }

    /// Starts a new keeper and gives it the panes. The link has a new descriptor afterwards.
    pub fn replace_keeper<'a>(
        &mut self,
        panes: impl IntoIterator<Item = HeldPane<'a>>,
    ) -> io::Result<()> {
        let (control, events, keeper) = self.start_keeper(panes, None)?;
        (self.control, self.events, self.keeper_pid) = (control, events, keeper.id());
        self.replacement.replace(keeper).into_iter().for_each(end);
        self.partial_event.clear();
        self.is_watched = true;
        self.start_meter();
        Ok(())
    }

    fn start_keeper<'a>(
        &self,
        panes: impl IntoIterator<Item = HeldPane<'a>>,
        stand_by: Option<StandBy>,
    ) -> io::Result<(Channel, UnixStream, Child)> {
        let panes: Vec<_> = (panes.into_iter())
            .map(|(key, pid, pty, journal)| (HandedPane { key, pid }, [pty, journal.as_fd()]))
            .collect();
        let mut command = self.binary.command();
        command.args(ADOPT_ARGS).own_session().descriptor_limit(self.original_limit);
        let (control, keeper) = Channel::spawn(command)?;
        let handover = Handover { stand_by, ..Handover::new(Start::Fresh, 0, panes.len()) };
        match control.hand_over(&handover, &self.holdings, panes) {
            Ok(events) => Ok((control, events, keeper)),
            Err(error) => {
                end(keeper);
                Err(error)
            }
        }
    }

    /// Keeps `state` for the next server, in place of the last. It costs one copy in memory.
    pub fn save_state(&mut self, state: &[u8]) {
        if let Err(error) = self.state.save(state) {
            log::error!("{error}");
        }
    }

    /// Ends the session: every pane, and then the keeper. The server should exit now.
    pub fn finish(&self, paths: &Paths) {
        self.holdings.remove_sockets(paths);
        self.tell(&Request::Finish);
    }

    /// Has the keeper start `binary` once this server has exited, which it should do now.
    pub fn upgrade<'a>(
        &self,
        binary: &Path,
        panes: impl IntoIterator<Item = HeldPane<'a>>,
    ) -> io::Result<()> {
        let request = Request::Upgrade { binary: binary.to_owned() };
        if !self.is_watched {
            return self.control.send(&request, &[]);
        }
        let duty = StandBy { keeper_pid: self.keeper_pid, binary: binary.to_owned() };
        let (_, leash, stand_by) = self.start_keeper(panes, Some(duty))?;
        self.control.send(&request, &[leash.as_fd()]).inspect_err(|_| end(stand_by))?;
        // It stays open until this process is gone, so that no stand-by starts a server beside it.
        std::mem::forget(leash);
        Ok(())
    }

    /// A dead keeper shows as [`Event::KeeperLost`], and its successor is told the whole state.
    fn tell(&self, request: &Request) {
        if let Err(error) = self.control.send(request, &[]) {
            log::warn!("the keeper missed {request:?}: {error}");
        }
    }
}

fn end(mut keeper: Child) {
    let _ = keeper.kill();
    let _ = keeper.wait();
}

impl AsFd for Link {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.events.as_fd()
    }
}
