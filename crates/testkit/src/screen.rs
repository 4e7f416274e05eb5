//! The outer terminal: runs the real client on a PTY, types into it and reads what it draws.

use std::io::ErrorKind;
use std::os::fd::OwnedFd;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;

use muster_os::poll::{self, PollFd, PollFlags};
use muster_os::{process, pty};
use muster_term::{Input, KeyEvent, Size, Terminal};

use crate::Sandbox;
use crate::wait::{self, PATIENCE};

const SCROLLBACK_LINES: usize = 1000;
/// How soon the reading thread notices that its screen was dropped.
const IDLE_CHECK: Duration = Duration::from_millis(200);

struct Shown {
    terminal: Terminal,
    received: Vec<u8>,
    closed: bool,
}

/// A thread reads all the time and answers queries, as a terminal does.
pub struct Screen {
    child: Child,
    pty: OwnedFd,
    shown: Arc<Mutex<Shown>>,
}

impl Screen {
    /// Runs bare `muster`.
    pub fn attach(sandbox: &Sandbox, cols: u16, rows: u16) -> Self {
        Self::run(sandbox.command(), cols, rows)
    }

    /// Runs any command, such as [`Sandbox::command`] with arguments.
    pub fn run(command: Command, cols: u16, rows: u16) -> Self {
        let (pty, child) = pty::spawn(command, cols, rows).unwrap();
        let terminal = Terminal::new(Size { cols, rows }, SCROLLBACK_LINES);
        let shown = Arc::new(Mutex::new(Shown { terminal, received: Vec::new(), closed: false }));
        let (source, sink) = (pty.try_clone().unwrap(), Arc::downgrade(&shown));
        std::thread::spawn(move || read_until_closed(&source, &sink));
        Self { child, pty, shown }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Types bytes as they are: `"\x02q"` is Ctrl+B and then Q.
    pub fn send(&self, bytes: impl AsRef<[u8]>) {
        let mut rest = bytes.as_ref();
        while !rest.is_empty() {
            let mut writable = [PollFd::new(&self.pty, PollFlags::OUT)];
            poll::wait(&mut writable, Some(PATIENCE)).unwrap();
            rest = &rest[pty::write(&self.pty, rest).expect("the program reads its input")..];
        }
    }

    /// Presses keys by name, such as `ctrl+b`, in the encoding that the program asked for.
    pub fn press(&self, keys: &[&str]) {
        for name in keys {
            let key = Input::Key(KeyEvent::from_any_name(name).unwrap());
            self.send(self.with_terminal(|terminal| terminal.encode(&key)));
        }
    }

    pub fn resize(&self, cols: u16, rows: u16) {
        self.shown().terminal.resize(Size { cols, rows });
        pty::resize(&self.pty, cols, rows).unwrap();
    }

    /// The rows of the screen, joined by newlines.
    pub fn text(&self) -> String {
        self.shown().terminal.screen_text().join("\n")
    }

    /// All that the program has written so far.
    pub fn received(&self) -> Vec<u8> {
        self.shown().received.clone()
    }

    /// For modes, colours, the cursor and events.
    pub fn with_terminal<T>(&self, look: impl FnOnce(&mut Terminal) -> T) -> T {
        look(&mut self.shown().terminal)
    }

    /// Waits until the screen shows `text`, and returns the screen.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        self.wait_until(&format!("{text:?}"), |screen| screen.contains(text))
    }

    /// Waits until the screen's text passes `check`, and returns it.
    #[track_caller]
    pub fn wait_until(&self, what: &str, mut check: impl FnMut(&str) -> bool) -> String {
        match wait::poll(|| Some(self.text()).filter(|screen| check(screen))) {
            Some(screen) => screen,
            None => panic!("waited for {what}; the screen shows:\n{}", self.text()),
        }
    }

    /// Waits until the program has ended and all its output is shown, and returns its exit code.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> i32 {
        let ended = wait::poll(|| self.child.try_wait().unwrap().filter(|_| self.shown().closed));
        let Some(status) = ended else {
            panic!("the program did not exit; it shows:\n{}", self.text())
        };
        process::exit_code(status)
    }

    fn shown(&self) -> MutexGuard<'_, Shown> {
        self.shown.lock().unwrap()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn read_until_closed(pty: &OwnedFd, shown: &Weak<Mutex<Shown>>) {
    let mut buffer = vec![0; 1 << 16];
    while poll::readable(pty, Some(IDLE_CHECK)).is_ok()
        && let Some(shown) = shown.upgrade()
        && let Ok(mut shown) = shown.lock()
    {
        match pty::read(pty, &mut buffer) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Ok(0) | Err(_) => return shown.closed = true,
            Ok(count) => {
                shown.received.extend(&buffer[..count]);
                shown.terminal.feed(&buffer[..count]);
                let _ = pty::write(pty, &shown.terminal.take_replies());
            }
        }
    }
}
