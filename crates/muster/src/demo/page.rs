//! A pane of the demo, as its program sees it: rows to draw and keys to wait for.

use std::fmt::Write;
use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

use muster_os::poll::{self, PollFd, PollFlags};
use muster_os::pty;
use muster_os::signals::{Signal, Signals};

use crate::output::print_raw;

/// The parameters of an SGR sequence.
#[derive(Clone, Copy)]
pub struct Style(&'static str);

impl Style {
    pub const PLAIN: Self = Self("");
    pub const BOLD: Self = Self("1");
    pub const DIM: Self = Self("2");
    pub const RED: Self = Self("31");
    pub const GREEN: Self = Self("32");
    pub const YELLOW: Self = Self("33");
    pub const CYAN: Self = Self("36");
    pub const BOLD_RED: Self = Self("1;31");
    pub const BOLD_GREEN: Self = Self("1;32");
    pub const BOLD_YELLOW: Self = Self("1;33");
}

pub type Row = (Style, String);

pub struct Page {
    resizes: Signals,
}

impl Page {
    /// Takes the alternate screen, with no cursor and no wrapping, and asks for marked pastes.
    pub fn open() -> anyhow::Result<Self> {
        print_raw("\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h")?;
        Ok(Self { resizes: Signals::new(&[Signal::WINCH])? })
    }

    /// Columns and rows.
    pub fn size(&self) -> (u16, usize) {
        pty::size(io::stdout()).map_or((80, 24), |(cols, rows)| (cols, rows.into()))
    }

    /// Replaces the screen, in one synchronized update.
    pub fn draw(&self, rows: &[Row]) -> anyhow::Result<()> {
        let mut frame = String::from("\x1b[?2026h\x1b[H\x1b[J");
        for ((Style(style), text), number) in rows.iter().take(self.size().1).zip(1..) {
            let text = muster_text::blank_controls(text);
            write!(frame, "\x1b[{number}H\x1b[{style}m{text}\x1b[m")?;
        }
        print_raw(frame + "\x1b[?2026l").map(drop)
    }

    /// What was typed; nothing if the time is up or the size has changed.
    pub fn keys(&mut self, limit: Option<Duration>) -> io::Result<Vec<u8>> {
        let stdin = io::stdin();
        let sources = [stdin.as_fd(), self.resizes.as_fd()];
        let mut fds = sources.each_ref().map(|fd| PollFd::new(fd, PollFlags::IN));
        poll::wait(&mut fds, limit)?;
        let was_typed = !fds[0].revents().is_empty();
        self.resizes.take();
        if !was_typed {
            return Ok(Vec::new());
        }
        let mut keys = [0; 4096];
        match pty::read(&stdin, &mut keys)? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            count => Ok(keys[..count].to_vec()),
        }
    }
}

/// A paragraph of at most `most` rows. `lead` starts the first, and blanks the others.
pub fn paragraph(style: Style, lead: &str, text: &str, cols: u16, most: usize) -> Vec<Row> {
    let indent = " ".repeat(lead.chars().count());
    let rows = muster_text::wrap(text, cols.saturating_sub(indent.len() as u16 + 1), most);
    let leads = std::iter::once(lead).chain(std::iter::repeat(indent.as_str()));
    leads.zip(rows).map(|(lead, row)| (style, format!("{lead}{row}"))).collect()
}

pub fn blank() -> Row {
    (Style::PLAIN, String::new())
}
