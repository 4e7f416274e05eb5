//! The outer terminal's device: raw mode, its size, and its restoration on every way out.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::ensure;
use crossterm::terminal;
use muster_term::Size;
use rustix::io::Errno;
use rustix::stdio::{stdin, stdout};

use super::sequences;

/// The terminal on standard input and output. Dropping it restores it.
pub struct Tty {
    /// It is as the shell left it. The panic hook restores it before the message is printed.
    is_restored: Arc<AtomicBool>,
}

fn restore(is_restored: &AtomicBool) {
    if !is_restored.swap(true, Ordering::Relaxed) {
        // After a hang-up there is nothing left to restore, and these fail.
        _ = write(&sequences::leave());
        _ = terminal::disable_raw_mode();
    }
}

impl Tty {
    pub fn open() -> anyhow::Result<Self> {
        let is_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
        ensure!(is_terminal, "attaching needs a terminal on standard input and output");
        let is_restored = Arc::new(AtomicBool::new(true));
        let (shared, owner) = (Arc::clone(&is_restored), std::thread::current().id());
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if std::thread::current().id() == owner {
                restore(&shared);
            }
            report(panic);
        }));
        Ok(Self { is_restored })
    }

    pub fn enter(&self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        self.is_restored.store(false, Ordering::Relaxed);
        write(&sequences::enter())
    }

    pub fn leave(&self) {
        restore(&self.is_restored);
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        self.leave();
    }
}

/// A terminal that reports no size is taken to have the usual one.
pub fn size() -> Size {
    match terminal::window_size() {
        Ok(size) if size.columns > 0 && size.rows > 0 => {
            Size { cols: size.columns.min(Size::MAX.cols), rows: size.rows.min(Size::MAX.rows) }
        }
        _ => Size::default(),
    }
}

/// Reads what is there. `None` means that the terminal has gone.
pub fn read(buffer: &mut [u8]) -> Option<&[u8]> {
    match rustix::io::read(stdin(), &mut *buffer) {
        Err(Errno::INTR | Errno::AGAIN) => Some(&[]),
        Ok(0) | Err(_) => None,
        Ok(count) => Some(&buffer[..count]),
    }
}

pub fn write(text: &str) -> io::Result<()> {
    use muster_os::poll::{PollFd, PollFlags, wait};
    let mut rest = text.as_bytes();
    while !rest.is_empty() {
        match rustix::io::write(stdout(), rest) {
            Ok(count) => rest = &rest[count..],
            // An earlier program may have left the terminal non-blocking.
            Err(Errno::INTR | Errno::AGAIN) => {
                wait(&mut [PollFd::new(&stdout(), PollFlags::OUT)], None)?;
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
