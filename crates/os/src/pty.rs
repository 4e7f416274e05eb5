//! Pseudo-terminals. A PTY is only its master's descriptor, so it can pass between processes.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, retry_on_intr};
use rustix::termios::{self, InputModes, LocalModes, OptionalActions, Winsize};

use crate::explain;

/// The longest line that a terminal passes on whole to a program that reads lines.
pub const MAX_LINE_BYTES: usize = if cfg!(target_os = "macos") { 1023 } else { 4095 };

/// Runs `command` as the leader of a new session on a new PTY, and returns the non-blocking
/// master. A missing directory or program is an error.
///
/// portable-pty only opens the pair: its own spawn turns a missing directory into the home folder
/// and reports a failed `exec` as success.
pub fn spawn(mut command: Command, cols: u16, rows: u16) -> io::Result<(OwnedFd, Child)> {
    if let Some(cwd) = command.get_current_dir().filter(|cwd| !cwd.is_dir()) {
        let message = format!("there is no directory {}", cwd.display());
        return Err(io::Error::new(io::ErrorKind::NotFound, message));
    }
    let (master, slave) =
        open(cols, rows).map_err(|error| explain(error, "cannot open a terminal"))?;
    command.stdin(slave.try_clone()?).stdout(slave.try_clone()?).stderr(slave);
    // SAFETY: the hook makes only async-signal-safe calls and does not allocate.
    unsafe { command.pre_exec(take_terminal) };
    let child = command.spawn().map_err(|error| {
        explain(error, format_args!("cannot run {}", command.get_program().display()))
    })?;
    crate::load::put_first_in_line(child.id());
    Ok((master, child))
}

fn open(cols: u16, rows: u16) -> io::Result<(OwnedFd, OwnedFd)> {
    let size = portable_pty::PtySize { rows, cols, ..Default::default() };
    let pair = portable_pty::native_pty_system().openpty(size).map_err(io::Error::other)?;
    let (Some(master), Some(name)) = (pair.master.as_raw_fd(), pair.master.tty_name()) else {
        return Err(io::Error::other("the terminal has no name"));
    };
    // SAFETY: `pair` keeps the descriptor open until this function returns.
    let master = unsafe { BorrowedFd::borrow_raw(master) }.try_clone_to_owned()?;
    rustix::io::ioctl_fionbio(&master, true)?;
    let slave =
        rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
    // Without this, Backspace at a plain prompt erases one byte of a character.
    let mut modes = termios::tcgetattr(&slave)?;
    modes.input_modes |= InputModes::IUTF8;
    termios::tcsetattr(&slave, OptionalActions::Now, &modes)?;
    Ok((master, slave))
}

fn take_terminal() -> io::Result<()> {
    use libc::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGTTIN, SIGTTOU};
    // Signals that `nohup` or a shell's `&` had us ignore would stay ignored in the pane.
    for signal in [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGTTIN, SIGTTOU] {
        // SAFETY: restoring the default action installs no handler.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    rustix::process::setsid()?;
    Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
}

/// Reads output. Returns 0 once every process has closed the terminal.
pub fn read(pty: impl AsFd, buffer: &mut [u8]) -> io::Result<usize> {
    match retry_on_intr(|| rustix::io::read(&pty, &mut *buffer)) {
        Err(Errno::IO) => Ok(0),
        result => Ok(result?),
    }
}

/// Writes as much input as the terminal takes now.
pub fn write(pty: impl AsFd, bytes: &[u8]) -> io::Result<usize> {
    Ok(retry_on_intr(|| rustix::io::write(&pty, bytes))?)
}

/// Sets the size. The program gets SIGWINCH only if it changed.
pub fn resize(pty: impl AsFd, cols: u16, rows: u16) -> io::Result<()> {
    resize_with_pixels(pty, cols, rows, (0, 0))
}

/// Like [`resize`], with one cell's width and height for programs that draw images.
pub fn resize_with_pixels(
    pty: impl AsFd,
    cols: u16,
    rows: u16,
    cell: (u16, u16),
) -> io::Result<()> {
    let (ws_xpixel, ws_ypixel) = (cols.saturating_mul(cell.0), rows.saturating_mul(cell.1));
    Ok(termios::tcsetwinsize(pty, Winsize { ws_col: cols, ws_row: rows, ws_xpixel, ws_ypixel })?)
}

/// The size, as columns and rows.
pub fn size(pty: impl AsFd) -> io::Result<(u16, u16)> {
    let size = termios::tcgetwinsize(pty)?;
    Ok((size.ws_col, size.ws_row))
}

/// The process group that has the terminal now.
pub fn foreground_group(pty: impl AsFd) -> Option<u32> {
    use std::os::fd::AsRawFd;
    // SAFETY: the descriptor is open. libc is used because a terminal without a session gives 0.
    let group = unsafe { libc::tcgetpgrp(pty.as_fd().as_raw_fd()) };
    u32::try_from(group).ok().filter(|&group| group > 0)
}

/// Whether the terminal does not echo, as at a password prompt or in a full-screen program.
pub fn echo_is_off(pty: impl AsFd) -> bool {
    local_modes(pty).is_some_and(|modes| !modes.contains(LocalModes::ECHO))
}

/// Whether the program reads whole lines, and not single keys.
pub fn reads_lines(pty: impl AsFd) -> bool {
    local_modes(pty).is_some_and(|modes| modes.contains(LocalModes::ICANON))
}

fn local_modes(pty: impl AsFd) -> Option<LocalModes> {
    Some(termios::tcgetattr(pty).ok()?.local_modes)
}

/// Has the terminal edit and echo lines again, after a program that was ended in raw mode.
pub fn restore_lines(master: impl AsFd) -> io::Result<()> {
    let mut modes = termios::tcgetattr(&master)?;
    modes.local_modes |= LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG;
    modes.input_modes |= InputModes::ICRNL;
    modes.output_modes |= termios::OutputModes::OPOST;
    Ok(termios::tcsetattr(&master, OptionalActions::Now, &modes)?)
}
