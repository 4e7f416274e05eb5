//! `muster terminal session observe|control`: one pane as JSON lines, for a program to show.

mod command;
mod picture;

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::mpsc::{self, SyncSender};

use base64::prelude::{BASE64_STANDARD, Engine};
use muster_os::socket;
use muster_protocol::api::TerminalAccess;
use muster_protocol::wire::{self, AlertKind, Decoder, Farewell, Hello, Role, ToClient, ToServer};
use muster_session::{TerminalId, Viewport};
use muster_term::{Cursor, Input, Line, Mirror, Modifiers, MouseEvent, MouseKind, Size};
use serde_json::json;

use self::command::{Command, Direction};
use self::picture::Picture;
use crate::Outcome;
use crate::output::print_json;

/// Messages that wait to be handled. Beyond these the readers pause, and the server skips frames.
const MAX_WAITING: usize = 64;

enum Incoming {
    Server(ToClient),
    /// With no cause, the server's process was replaced or has ended.
    Lost(Option<wire::WireError>),
    Command(anyhow::Result<Command>),
}

struct Stream {
    pane: TerminalId,
    size: Size,
    access: TerminalAccess,
    socket: UnixStream,
    mirror: Mirror,
    picture: Picture,
    /// How many rows above the live screen are shown.
    scrolled: u64,
    frames: u64,
}

/// Streams until the pane closes, the server stops, or control is released or taken over.
pub fn run(path: &Path, pane: TerminalId, size: Size, access: TerminalAccess) -> Outcome {
    let (sender, incoming) = mpsc::sync_channel(MAX_WAITING);
    let (socket, mirror, picture) =
        (connect(path, &sender)?, Mirror::default(), Picture::default());
    let mut stream = Stream { pane, size, access, socket, mirror, picture, scrolled: 0, frames: 0 };
    stream.greet()?;
    let mut commands = (access != TerminalAccess::Observe).then(|| sender.clone());
    let reason = loop {
        // Commands are about a picture, so they wait for the first.
        if let Some(sender) = commands.take_if(|_| stream.frames > 0) {
            std::thread::spawn(move || read_commands(&sender));
        }
        match incoming.recv()? {
            Incoming::Server(message) => match stream.receive(message)? {
                Some(reason) => break reason,
                None => continue,
            },
            Incoming::Lost(Some(error)) => return Err(error.into()),
            Incoming::Lost(None) => {
                let Ok(socket) = connect(path, &sender) else { break "the server is gone".into() };
                stream.socket = socket;
                stream.greet()?;
            }
            Incoming::Command(Ok(command)) => stream.obey(command)?,
            Incoming::Command(Err(error)) => complain(&format!("{error:#}"))?,
        }
    };
    print_json(&json!({ "type": "terminal.closed", "reason": reason }))
}

fn complain(message: &str) -> anyhow::Result<()> {
    print_json(&json!({ "type": "terminal.error", "message": message })).map(drop)
}

fn connect(path: &Path, sender: &SyncSender<Incoming>) -> io::Result<UnixStream> {
    let mut socket = socket::connect(path)?;
    socket.write_all(&wire::header())?;
    let (source, sender) = (socket.try_clone()?, sender.clone());
    std::thread::spawn(move || {
        _ = sender.send(Incoming::Lost(read_messages(source, &sender).err()));
    });
    Ok(socket)
}

fn read_messages(
    mut socket: UnixStream,
    sender: &SyncSender<Incoming>,
) -> Result<(), wire::WireError> {
    let (mut decoder, mut buffer) = (Decoder::default(), vec![0; 64 << 10]);
    while let Ok(count @ 1..) = socket.read(&mut buffer) {
        decoder.push(&buffer[..count]);
        while let Some(message) = decoder.decode()? {
            // It fails only when the process is about to exit.
            let _ = sender.send(Incoming::Server(message));
        }
    }
    Ok(())
}

fn read_commands(sender: &SyncSender<Incoming>) {
    loop {
        let command = command::read(&mut io::stdin().lock());
        let is_last = matches!(command, Ok(Command::Release));
        if sender.send(Incoming::Command(command)).is_err() || is_last {
            return;
        }
    }
}

impl Stream {
    fn send(&mut self, message: &ToServer) -> anyhow::Result<()> {
        let mut bytes = Vec::new();
        wire::encode(message, &mut bytes)?;
        // The reading thread reports a connection that has ended.
        let _ = self.socket.write_all(&bytes);
        Ok(())
    }

    fn greet(&mut self) -> anyhow::Result<()> {
        let hello = Hello { role: Role::Terminal, viewport: Viewport::default(), open_in: None };
        self.send(&ToServer::Hello(hello))?;
        if self.access != TerminalAccess::Observe {
            self.send(&ToServer::Resize { pane: self.pane, size: self.size })?;
        }
        self.send(&ToServer::Watch(vec![self.pane]))
    }

    /// Gives the reason if the stream is over.
    fn receive(&mut self, message: ToClient) -> anyhow::Result<Option<String>> {
        match message {
            ToClient::Session(session) if session.pane(self.pane).is_none() => {
                return Ok(Some("the pane closed".into()));
            }
            ToClient::Farewell(Farewell::Stopped) => return Ok(Some("the server stopped".into())),
            ToClient::Farewell(Farewell::Refused(reason)) => return Ok(Some(reason)),
            ToClient::Reply { .. } => return Ok(Some("released".into())),
            ToClient::Frame(_, frame) => {
                self.mirror.apply(frame);
                self.show()?;
            }
            ToClient::Lines { lines, .. } if self.scrolled > 0 => {
                self.print(&lines, Cursor::default())?;
            }
            ToClient::Alert(alert) if alert.kind == AlertKind::Failure => complain(&alert.body)?,
            ToClient::Sync(Some(batch)) => self.send(&ToServer::Ack(batch))?,
            _ => {}
        }
        Ok(None)
    }

    fn obey(&mut self, command: Command) -> anyhow::Result<()> {
        let pane = self.pane;
        match command {
            Command::Input(input) => {
                self.scrolled = 0;
                self.send(&ToServer::Input { pane, input })?;
            }
            Command::Resize(size) => {
                self.size = size;
                return self.send(&ToServer::Resize { pane, size });
            }
            Command::Scroll(direction, lines) if self.mirror.modes().wants_wheel() => {
                let is_up = direction == Direction::Up;
                let kind = if is_up { MouseKind::ScrollUp } else { MouseKind::ScrollDown };
                let (col, row) = (self.size.cols / 2, self.size.rows / 2);
                let input =
                    Input::Mouse(MouseEvent { kind, col, row, modifiers: Modifiers::empty() });
                let turn = ToServer::Input { pane, input };
                return (0..lines).try_for_each(|_| self.send(&turn));
            }
            Command::Scroll(Direction::Up, lines) => {
                let history = self.mirror.screen_top().0.saturating_sub(self.mirror.first_line().0);
                self.scrolled = history.min(self.scrolled + u64::from(lines));
            }
            Command::Scroll(Direction::Down, lines) => {
                self.scrolled = self.scrolled.saturating_sub(lines.into());
            }
            // The answer shows that the server has taken all input before it.
            Command::Release => {
                let request = json!({ "id": "", "method": "ping", "params": {} }).to_string();
                return self.send(&ToServer::Call { number: 0, request });
            }
        }
        self.show()
    }

    fn show(&mut self) -> anyhow::Result<()> {
        if self.scrolled > 0 {
            let (from, count) = (self.mirror.screen_top() - self.scrolled, self.size.rows.into());
            return self.send(&ToServer::Fetch { pane: self.pane, from, count });
        }
        // A picture that is shorter than the pane keeps the cursor's row in view.
        let cursor = self.mirror.cursor();
        let hidden = (cursor.row + 1).saturating_sub(self.size.rows);
        let lines = self.mirror.rows().get(hidden.into()..).unwrap_or_default().to_vec();
        self.print(&lines, Cursor { row: cursor.row - hidden, ..cursor })
    }

    fn print(&mut self, lines: &[Line], cursor: Cursor) -> anyhow::Result<()> {
        let Some(update) = self.picture.update(self.size, lines, cursor, self.mirror.modes())
        else {
            return Ok(());
        };
        self.frames += 1;
        let frame = json!({
            "type": "terminal.frame",
            "seq": self.frames,
            "encoding": "ansi",
            "width": self.size.cols,
            "height": self.size.rows,
            "full": update.is_full,
            "bytes": BASE64_STANDARD.encode(update.ansi),
        });
        print_json(&frame).map(drop)
    }
}
