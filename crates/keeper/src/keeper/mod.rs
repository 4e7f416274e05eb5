//! The keeper's process: one thread that sleeps until a request, a signal or a deadline.

mod panes;
mod pulse;
mod restarts;
mod server;
mod stand_by;

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixListener;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use muster_os::file::{self, Lock};
use muster_os::paths::Paths;
use muster_os::poll::{self, PollFd, PollFlags};
use muster_os::process::{self, DescriptorLimit, Executable, Prepare, Signal};
use muster_os::signals::Signals;
use muster_os::socket;

use self::panes::Panes;
use self::pulse::Pulse;
use self::restarts::Restarts;
use self::server::Server;
pub(crate) use self::stand_by::Leash;
use crate::protocol::{
    self, Channel, Event, Handover, Holdings, Request, SERVER_ARGS, Spawn, Spawned, Taken,
};
use crate::state::StateSlots;

/// How long to wait for another keeper that holds the lock while it starts or stops.
const LOCK_LIMIT: Duration = Duration::from_secs(15);
/// Once restarts are used up, a caller gets one more try at most this often.
const RETRY_INTERVAL: Duration = Duration::from_secs(5);

#[derive(PartialEq, Eq)]
enum Phase {
    Running,
    /// The server was asked to save and finish.
    Stopping,
    /// The panes were hung up; only waiting is left.
    Finishing,
}

pub struct Keeper {
    paths: Paths,
    holdings: Holdings,
    signals: Signals,
    original_limit: DescriptorLimit,
    panes: Panes,
    server: Option<Server>,
    restarts: Restarts,
    /// Held from the request for an upgrade until a server is ready.
    leash: Option<Leash>,
    last_start: Instant,
    phase: Phase,
}

impl Keeper {
    /// Takes the session's lock and listens on its sockets. Callers queue from here on.
    /// Returns `None` if the session already runs.
    pub fn claim(paths: &Paths) -> io::Result<Option<Self>> {
        muster_os::stdio::seal_inherited_descriptors();
        let original_limit = process::raise_descriptor_limit();
        paths.create_dirs()?;
        let Some(lock) = lock_unless_running(paths)? else { return Ok(None) };
        let holdings = Holdings {
            state: StateSlots::allocate()?,
            wire_listener: socket::bind(&paths.wire_socket, &lock)?,
            api_listener: socket::bind(&paths.api_socket, &lock)?,
            lock,
        };
        Self::new(paths, holdings, original_limit).map(Some)
    }

    /// Takes the place of a keeper that died, for the server that started this process.
    /// Returns `None` if it only stood by, and was not needed.
    pub fn adopt(paths: &Paths) -> io::Result<Option<Self>> {
        let original_limit = process::raise_descriptor_limit();
        let control = Channel::inherit()?;
        let Taken { handover, holdings, events, panes } = control.take_over()?;
        let duty = handover.stand_by.as_ref();
        if duty.is_some_and(|duty| !stand_by::is_needed(&events, duty.keeper_pid)) {
            return Ok(None);
        }
        let mut keeper = Self::new(paths, holdings, original_limit)?;
        match duty {
            Some(duty) => {
                keeper.restarts.ask_upgrade(&duty.binary);
                keeper.restarts.note_exit(None, None);
            }
            // A server that died meanwhile is simply started again.
            None => keeper.server = Server::adopted(handover.sender_pid, control, events).ok(),
        }
        for (pane, fds) in panes {
            keeper.panes.adopt(pane, fds);
        }
        keeper.report_exits();
        log::info!("took over {} panes from a keeper that died", handover.panes);
        Ok(Some(keeper))
    }

    fn new(paths: &Paths, holdings: Holdings, original_limit: DescriptorLimit) -> io::Result<Self> {
        let signals = Signals::new(&[Signal::CHILD, Signal::TERM, Signal::HUP, Signal::INT])?;
        // The id only serves to stop a session whose server does not answer; a full disk may lack it.
        let _ = holdings.lock.sign();
        Ok(Self {
            paths: paths.clone(),
            holdings,
            signals,
            original_limit,
            panes: Panes::default(),
            server: None,
            restarts: Restarts::new(Executable::current()?),
            leash: None,
            last_start: Instant::now(),
            phase: Phase::Running,
        })
    }

    /// Keeps a server running until the session is stopped.
    pub fn run(mut self) -> io::Result<()> {
        loop {
            while self.server.is_none()
                && self.phase == Phase::Running
                && !self.restarts.is_exhausted()
            {
                self.start_server();
            }
            if self.server.is_none() {
                match self.phase {
                    Phase::Running if self.panes.len() == 0 => return Err(self.give_up()),
                    Phase::Running => {}
                    Phase::Stopping | Phase::Finishing => self.finish(),
                }
                if self.phase == Phase::Finishing && self.panes.deadline().is_none() {
                    return Ok(());
                }
            }
            let ended = self.wait()?;
            self.step(ended);
        }
    }

    /// Sleeps until there is work, and returns the adopted processes that have ended.
    fn wait(&self) -> io::Result<Vec<u32>> {
        let server = self.server.as_ref();
        let server_watch =
            server.and_then(|server| Some((server.pid, server.watch.as_ref()?.as_fd())));
        let (pids, mut readable): (Vec<_>, Vec<_>) =
            self.panes.watches().chain(server_watch).unzip();
        readable.push(self.signals.as_fd());
        readable.extend(server.and_then(|server| server.control.as_ref()).map(AsFd::as_fd));
        readable.extend(server.and_then(Server::busy_signal).map(AsFd::as_fd));
        if self.is_parked() || server.is_some_and(Server::is_watched) {
            readable
                .extend([self.holdings.api_listener.as_fd(), self.holdings.wire_listener.as_fd()]);
        }
        let mut fds: Vec<_> = readable.iter().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
        fds.extend(
            server.and_then(Server::backlog).map(|events| PollFd::new(events, PollFlags::OUT)),
        );
        let deadline =
            self.panes.deadline().into_iter().chain(server.and_then(Server::deadline)).min();
        poll::wait(
            &mut fds,
            deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())),
        )?;
        Ok(pids
            .into_iter()
            .zip(fds)
            .filter(|(_, fd)| !fd.revents().is_empty())
            .map(|(pid, _)| pid)
            .collect())
    }

    fn step(&mut self, ended: Vec<u32>) {
        // The stop goes first: at shutdown the panes die with it, and must not seem to have quit.
        let signals = self.signals.take();
        if signals.iter().any(|&signal| signal != Signal::CHILD) {
            self.stop();
        }
        self.serve_requests();
        while let Some((pid, status)) = process::reap_child() {
            self.note_exit(pid, Some(status));
        }
        for pid in ended {
            self.note_exit(pid, None);
        }
        let now = Instant::now();
        self.panes.escalate(now);
        let is_called = self.called_listener().is_some();
        if let Some(server) = &mut self.server {
            // A server that is stopped raises SIGCHLD too.
            let has_reason = server.take_busy_signal() || !signals.is_empty();
            if has_reason || is_called && server.is_watched() {
                server.check(now);
            }
            server.flush();
            server.kill_if_late(now);
        } else if self.is_parked() {
            self.answer_while_parked();
        }
    }

    fn serve_requests(&mut self) {
        while let Some(server) = &mut self.server
            && let Some((request, mut fds)) = server.request()
        {
            match request {
                Request::Ready => {
                    server.note_ready();
                    self.restarts.note_ready();
                    self.dismiss_stand_by();
                }
                Request::Progress => self.restarts.failed_starts = 0,
                Request::Spawn { key, spawn } => self.spawn(key, &spawn),
                Request::HangUp { key } => self.panes.hang_up(key),
                Request::Upgrade { binary } => {
                    server.expect_exit();
                    self.restarts.ask_upgrade(&binary);
                    self.leash = fds.pop().map(Leash);
                }
                Request::Finish => {
                    server.expect_exit();
                    self.finish();
                }
                Request::Watch => {
                    server.pulse = Some(Pulse::default());
                    let leash = Vec::from_iter(self.leash.iter().map(|leash| leash.0.as_fd()));
                    let _ = server.control.as_ref().map(|control| control.send(&(), &leash));
                }
                Request::Pong => {}
                Request::Sockets => self.take_sockets(fds),
                Request::Unknown => log::warn!("ignored a request of a later version"),
            }
            // Any request is a sign of life, and the server may have been waiting for us.
            if let Some(pulse) = self.server.as_mut().and_then(|server| server.pulse.as_mut()) {
                pulse.answered(Instant::now());
            }
        }
    }

    fn take_sockets(&mut self, fds: Vec<OwnedFd>) {
        if let Ok([api, wire, lock]) = protocol::exactly(fds) {
            let Holdings { api_listener, wire_listener, lock: held, .. } = &mut self.holdings;
            (*api_listener, *wire_listener, *held) = (api.into(), wire.into(), lock.into());
        }
    }

    fn dismiss_stand_by(&mut self) {
        if let Some(leash) = self.leash.take() {
            leash.dismiss();
        }
    }

    fn spawn(&mut self, key: u64, spawn: &Spawn) {
        let Some(control) = self.server.as_ref().and_then(|server| server.control.as_ref()) else {
            return;
        };
        // If the server died meanwhile, its successor finds a pane that it does not know.
        let _ = match self.panes.spawn(key, spawn, self.original_limit) {
            Ok(pane) => control.send(&Spawned { key, pid: Ok(pane.pid) }, &pane.fds()),
            Err(error) => control.send(&Spawned { key, pid: Err(error.to_string()) }, &[]),
        };
    }

    fn note_exit(&mut self, pid: u32, status: Option<ExitStatus>) {
        if self.server.as_ref().is_some_and(|server| server.pid == pid) {
            // Its last words decide what happens next.
            self.serve_requests();
            match self.server.take().filter(|_| self.phase == Phase::Running) {
                Some(server) if server.has_hung => self.restarts.note_hang(),
                Some(server) => {
                    let uptime = server.ready_since.map(|since| since.elapsed());
                    self.restarts.note_exit(status, uptime);
                }
                None => {}
            }
        } else if let Some(event) = self.panes.note_exit(pid, status.map(process::exit_code))
            && let Some(server) = &mut self.server
        {
            server.notify(&event);
        }
    }

    fn start_server(&mut self) {
        self.last_start = Instant::now();
        let mut command = self.restarts.binary.command();
        command.args(SERVER_ARGS).env("MUSTER_SOCKET_PATH", &self.paths.api_socket);
        command.own_session().descriptor_limit(self.original_limit);
        if let Ok(log) = file::append_private(&self.paths.log) {
            command.stderr(log);
        }
        match Channel::spawn(command) {
            Ok((control, child)) => {
                let Restarts { start, failed_starts, .. } = &self.restarts;
                let handover = Handover::new(start.clone(), *failed_starts, self.panes.len());
                let events =
                    control.hand_over(&handover, &self.holdings, self.panes.to_hand_over());
                self.server = Some(Server::starting(child.id(), control, events.ok()));
                self.report_exits();
            }
            Err(error) => self.restarts.note_failure(error.to_string()),
        }
    }

    fn report_exits(&mut self) {
        if let Some(server) = &mut self.server {
            self.panes.exits().for_each(|event| server.notify(&event));
        }
    }

    /// No server will start, but there are panes to keep alive until one does.
    fn is_parked(&self) -> bool {
        self.server.is_none() && self.phase == Phase::Running && self.restarts.is_exhausted()
    }

    /// One at which a caller waits.
    fn called_listener(&self) -> Option<&UnixListener> {
        let listeners = [&self.holdings.api_listener, &self.holdings.wire_listener];
        listeners.into_iter().find(|it| poll::readable(it, Some(Duration::ZERO)).unwrap_or(false))
    }

    /// Tries again for a caller, or turns it away so that it does not wait in vain.
    fn answer_while_parked(&mut self) {
        let Some(listener) = self.called_listener() else { return };
        if self.last_start.elapsed() < RETRY_INTERVAL {
            let _ = listener.set_nonblocking(true).and_then(|()| listener.accept());
        } else {
            self.restarts.take_installed_binary();
            self.start_server();
        }
    }

    fn stop(&mut self) {
        if self.phase == Phase::Running {
            self.phase = Phase::Stopping;
        }
        if let Some(server) = &mut self.server {
            server.notify(&Event::Stop);
            server.expect_exit();
        }
    }

    fn finish(&mut self) {
        self.phase = Phase::Finishing;
        self.dismiss_stand_by();
        self.holdings.remove_sockets(&self.paths);
        self.panes.hang_up_all();
    }

    fn give_up(&mut self) -> io::Error {
        self.finish();
        io::Error::other(format!("the server does not start; see {}", self.paths.log.display()))
    }
}

fn lock_unless_running(paths: &Paths) -> io::Result<Option<Lock>> {
    let deadline = Instant::now() + LOCK_LIMIT;
    while Instant::now() < deadline {
        if let Some(lock) = Lock::try_acquire(&paths.lock)? {
            return Ok(Some(lock));
        }
        if socket::connect(&paths.api_socket).is_ok() {
            return Ok(None);
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    let holder = Lock::holder(&paths.lock)
        .map_or_else(|| "a process of another host".to_owned(), |pid| format!("process {pid}"));
    Err(io::Error::other(format!(
        "{holder} holds {}, but its socket is gone; end it first",
        paths.lock.display()
    )))
}
