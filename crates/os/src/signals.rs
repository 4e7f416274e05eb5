//! Receiving signals through a descriptor that an event loop can wait on.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

pub use rustix::process::Signal;
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

/// Readable once one of the chosen signals has arrived.
pub struct Signals(SignalDelivery<UnixStream, SignalOnly>);

impl Signals {
    pub fn new(signals: &[Signal]) -> io::Result<Self> {
        let (read, write) = UnixStream::pair()?;
        let numbers = signals.iter().map(|signal| signal.as_raw());
        SignalDelivery::with_pipe(read, write, SignalOnly, numbers).map(Self)
    }

    /// The signals that arrived since the last call. Never blocks.
    pub fn take(&mut self) -> Vec<Signal> {
        self.0.pending().filter_map(Signal::from_named_raw).collect()
    }
}

/// Runs `act` with the signal's handler set aside.
pub fn with_default_action<T>(signal: Signal, act: impl FnOnce() -> T) -> T {
    // SAFETY: all zeroes is the default action, and what is put back came from the kernel.
    unsafe {
        let (default, mut handler) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigaction(signal.as_raw(), &default, &mut handler);
        let outcome = act();
        libc::sigaction(signal.as_raw(), &handler, std::ptr::null_mut());
        outcome
    }
}

/// Makes a write past `ulimit -f` fail instead of ending this process. Children are not affected.
pub fn survive_file_size_limit() -> io::Result<()> {
    signal_hook::flag::register(libc::SIGXFSZ, Default::default()).map(drop)
}

/// Sends a byte to a socket each time this process has computed for `interval`, wherever its threads
/// are stuck. An idle process sends none.
pub struct WorkMeter(signal_hook::SigId);

impl WorkMeter {
    pub fn start(socket: UnixStream, interval: Duration) -> io::Result<Self> {
        let meter = Self(signal_hook::low_level::pipe::register(libc::SIGVTALRM, socket)?);
        let interval = libc::timeval { tv_sec: interval.as_secs() as _, tv_usec: 0 };
        let timer = libc::itimerval { it_interval: interval, it_value: interval };
        // SAFETY: `timer` is valid for the call, and the old value is not asked for.
        match unsafe { setitimer(ITIMER_VIRTUAL, &timer, std::ptr::null_mut()) } {
            0 => Ok(meter),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Drop for WorkMeter {
    fn drop(&mut self) {
        signal_hook::low_level::unregister(self.0);
    }
}

// The libc crate lacks these two for Linux.
const ITIMER_VIRTUAL: libc::c_int = 1;
unsafe extern "C" {
    fn setitimer(
        which: libc::c_int,
        new: *const libc::itimerval,
        old: *mut libc::itimerval,
    ) -> libc::c_int;
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.get_read().as_fd()
    }
}
