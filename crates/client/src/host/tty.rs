//! The outer terminal's device: raw mode, its size, and its restoration on every way out.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Context;
use muster_term::Size;
use rustix::io::Errno;
use rustix::stdio::{stdin, stdout};
use rustix::termios::{self, OptionalActions, Termios};

use super::sequences;

/// Shared with the panic hook, which must restore the terminal before the message is printed.
struct Original {
    settings: Termios,
    changed: AtomicBool,
}

impl Original {
    fn restore(&self) {
        if self.changed.swap(false, Ordering::Relaxed) {
            // After a hang-up there is nothing left to restore, and these fail.
            _ = write(sequences::LEAVE);
            _ = termios::tcsetattr(stdin(), OptionalActions::Now, &self.settings);
        }
    }
}

/// The terminal on standard input and output. Dropping it restores it.
pub struct Tty(Arc<Original>);

impl Tty {
    pub fn open() -> anyhow::Result<Self> {
        let settings = termios::tcgetattr(stdout())
            .and_then(|_| termios::tcgetattr(stdin()))
            .context("attaching needs a terminal on standard input and output")?;
        let original = Arc::new(Original { settings, changed: AtomicBool::new(false) });
        let (shared, owner) = (Arc::clone(&original), std::thread::current().id());
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if std::thread::current().id() == owner {
                shared.restore();
            }
            report(panic);
        }));
        Ok(Self(original))
    }

    pub fn enter(&self) -> io::Result<()> {
        let mut raw = self.0.settings.clone();
        raw.make_raw();
        termios::tcsetattr(stdin(), OptionalActions::Now, &raw)?;
        self.0.changed.store(true, Ordering::Relaxed);
        write(sequences::ENTER)
    }

    pub fn leave(&self) {
        self.0.restore();
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        self.leave();
    }
}

/// A terminal that reports no size is taken to have the usual one.
pub fn size() -> Size {
    match termios::tcgetwinsize(stdout()) {
        Ok(size) if size.ws_col > 0 && size.ws_row > 0 => {
            Size { cols: size.ws_col.min(Size::MAX.cols), rows: size.ws_row.min(Size::MAX.rows) }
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
