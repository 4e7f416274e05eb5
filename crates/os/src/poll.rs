//! Waiting for descriptors, in programs that have no async runtime.

use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

pub use rustix::event::{PollFd, PollFlags};

/// Waits until one of `fds` is ready, a signal arrives or the time is up.
pub fn wait(fds: &mut [PollFd<'_>], limit: Option<Duration>) -> io::Result<()> {
    let limit = limit.and_then(|limit| limit.try_into().ok());
    match rustix::event::poll(fds, limit.as_ref()) {
        Ok(_) | Err(rustix::io::Errno::INTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Waits like [`wait`], and tells whether a read would now return at once.
pub fn readable(fd: impl AsFd, limit: Option<Duration>) -> io::Result<bool> {
    let mut fds = [PollFd::new(&fd, PollFlags::IN)];
    wait(&mut fds, limit)?;
    Ok(!fds[0].revents().is_empty())
}
