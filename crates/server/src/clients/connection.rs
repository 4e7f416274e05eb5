//! One client's connection: the greeting, then reading and writing side by side.

use std::io;
use std::rc::Rc;
use std::time::{Duration, Instant};

use muster_os::now_unix_ms;
use muster_protocol::wire::{self, Alert, Decoder, Farewell, Hello, Role, ToClient, ToServer};
use tokio::sync::Notify;

use super::batch::Next;
use super::{Client, ClientId, append};
use crate::agents::Actor;
use crate::panes::Launch;
use crate::readiness::{self, Socket};
use crate::{Handle, Server};

const MAX_CLIENTS: usize = 256;
const HELLO_TIME_LIMIT: Duration = Duration::from_secs(10);
/// A ping waits behind a long upload, so the server speaks up by itself this often during one.
const UPLOAD_PULSE: Duration = Duration::from_millis(500);
const READ_BYTES: usize = 16 << 10;
/// A client that asks for this much without reading it is dropped.
const MAX_OUTBOX_BYTES: usize = 64 << 20;

struct Incoming {
    socket: Rc<Socket>,
    decoder: Decoder,
    buffer: Vec<u8>,
}

impl Incoming {
    /// Calls `still_arriving` now and then while the bytes of one message keep coming.
    async fn next(&mut self, still_arriving: impl Fn()) -> io::Result<ToServer> {
        let (mut has_begun, mut since) = (false, None);
        loop {
            if let Some(message) = self.decoder.decode().map_err(io::Error::other)? {
                return Ok(message);
            }
            if has_begun && since.get_or_insert_with(Instant::now).elapsed() >= UPLOAD_PULSE {
                since = Some(Instant::now());
                still_arriving();
            }
            match self.socket.read(&mut self.buffer).await? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                count => self.decoder.push(&self.buffer[..count]),
            }
            has_begun = true;
        }
    }
}

/// The batch that is being written.
pub(super) struct Outgoing {
    socket: Rc<Socket>,
    batch: Vec<u8>,
    written: usize,
}

impl Outgoing {
    pub fn is_empty(&self) -> bool {
        self.batch.is_empty()
    }

    pub fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.batch
    }

    /// Writes what the socket takes now, and says whether that was all.
    pub fn flush(&mut self) -> io::Result<bool> {
        self.written += readiness::write_some(self.socket.stream(), &self.batch[self.written..])?;
        if self.written == self.batch.len() {
            self.written = 0;
            self.batch.clear();
            self.batch.shrink_to(READ_BYTES);
        }
        Ok(self.is_empty())
    }
}

pub async fn serve(handle: Handle, socket: Socket) -> io::Result<()> {
    let (hello, incoming) = tokio::time::timeout(HELLO_TIME_LIMIT, greet(socket)).await??;
    let socket = Rc::clone(&incoming.socket);
    let wake = Rc::new(Notify::new());
    let id = match handle.with(|server| server.attach(hello, Rc::clone(&socket), Rc::clone(&wake)))
    {
        Ok(id) => id,
        Err(reason) => {
            let mut refusal = Vec::new();
            append(&ToClient::Farewell(Farewell::Refused(reason)), &mut refusal);
            return socket.write_all(&refusal).await;
        }
    };
    let ended = tokio::select! {
        biased;
        ended = write_batches(&handle, &socket, id, &wake) => ended,
        ended = read_messages(&handle, incoming, id) => ended,
    };
    handle.with(|server| server.detach(id));
    ended
}

async fn greet(socket: Socket) -> io::Result<(Hello, Incoming)> {
    socket.write_all(&wire::header()).await?;
    let (socket, decoder) = (Rc::new(socket), Decoder::default());
    let mut incoming = Incoming { socket, decoder, buffer: vec![0; READ_BYTES] };
    match incoming.next(|| ()).await? {
        ToServer::Hello(hello) => Ok((hello, incoming)),
        _ => Err(io::Error::other("a client sent no greeting")),
    }
}

async fn read_messages(handle: &Handle, mut incoming: Incoming, id: ClientId) -> io::Result<()> {
    loop {
        let message = incoming.next(|| handle.with(|server| server.still_uploading(id))).await?;
        let unread = handle.with(|server| {
            server.handle_message(id, message);
            server.clients.get(id).map_or(0, |client| client.outbox.len())
        });
        if unread > MAX_OUTBOX_BYTES {
            return Err(io::Error::other("a client reads none of its replies"));
        }
    }
}

async fn write_batches(
    handle: &Handle,
    socket: &Socket,
    id: ClientId,
    wake: &Notify,
) -> io::Result<()> {
    loop {
        match handle.with(|server| server.write_batch(id))? {
            Next::Room => readiness::writable(socket.stream()).await?,
            Next::Change => wake.notified().await,
            Next::ChangeOr(due) => drop(tokio::time::timeout_at(due.into(), wake.notified()).await),
        }
    }
}

impl Server {
    fn attach(
        &mut self,
        hello: Hello,
        socket: Rc<Socket>,
        wake: Rc<Notify>,
    ) -> Result<ClientId, String> {
        if self.clients.attached.len() >= MAX_CLIENTS {
            return Err(format!("a server takes at most {MAX_CLIENTS} clients"));
        }
        self.clients.clock += 1;
        let (id, pid) = (ClientId(self.clients.clock), socket.peer_pid());
        let mut client = Client {
            role: hello.role,
            viewport: hello.viewport,
            focus: None,
            window_focused: true,
            pid,
            agent: pid.map(|pid| Actor::of_process(self, pid)).filter(Actor::is_under_agent),
            last_used: self.clients.clock,
            views: Default::default(),
            session_is_stale: true,
            stale_panes: self.panes.keys().copied().collect(),
            stale_workspaces: self.workspace_facts.keys().copied().collect(),
            stale_notices: self.clients.notices.keys().cloned().collect(),
            outbox: Vec::new(),
            outgoing: Outgoing { socket, batch: Vec::new(), written: 0 },
            window: Default::default(),
            lateness: Default::default(),
            ssh_agent: pid.and_then(super::ssh_agent::of_process),
            desktop: pid.and_then(super::desktop::of_process),
            calls: 0,
            wake,
        };
        let hostname = muster_os::env::host_name();
        client.send(&ToClient::Welcome {
            version: crate::VERSION.to_owned(),
            hostname,
            now_unix_ms: now_unix_ms(),
        });
        self.clients.attached.insert(id, client);
        if hello.role == Role::Terminal {
            return Ok(id);
        }
        self.follow_ssh_agent();
        if let Some(directory) = hello.open_in.filter(|_| self.session().workspaces().is_empty()) {
            // A remote client's directory may not exist here.
            let cwd = Some(self.new_cwd(Some(&directory), None)).filter(|cwd| cwd.is_dir());
            let launch = Launch {
                cwd: cwd.unwrap_or_else(|| self.new_cwd(None, None)),
                ..Launch::default()
            };
            if let Err(error) = self.open_workspace(None, None, launch) {
                self.detach(id);
                return Err(error.message);
            }
        }
        // The client says itself where it looks: it may be back from a lost link, or on another machine.
        if let Some(focus) = self.session().focus() {
            self.clients.send(id, &ToClient::Focus(focus.pane));
        }
        self.clients.touched = Some(std::time::Instant::now());
        crate::moments::presence_changed(self);
        let mut kept = std::mem::take(&mut self.clients.kept_alerts);
        // The client sums these up as what happened while its person was away.
        let is_news_of_agent = |alert: &Alert| {
            alert.pane.iter().any(|it| self.facts(*it).is_some_and(|it| it.agent.is_some()))
        };
        if kept.iter().filter(|it| is_news_of_agent(it)).count() > 1 {
            kept.retain(|it| !is_news_of_agent(it));
        }
        for alert in kept {
            self.clients.send(id, &ToClient::Alert(alert));
        }
        Ok(id)
    }

    fn detach(&mut self, id: ClientId) {
        self.clients.attached.remove(&id);
        self.follow_ssh_agent();
        self.release_sizes(id);
        crate::moments::presence_changed(self);
        self.events.watchers.wake();
    }
}
