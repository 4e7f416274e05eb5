//! This process's standard streams.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

/// What a shell reports for a program that SIGPIPE ended.
const BROKEN_PIPE_EXIT: i32 = 128 + libc::SIGPIPE;

/// Makes the process end without a message when it writes to a standard output that nobody
/// reads any more, as in `muster pane list | head -1`. Other pipes still give errors.
pub fn exit_quietly_on_closed_stdout() {
    extern "C" fn on_broken_pipe(_: libc::c_int) {
        let mut stdout =
            libc::pollfd { fd: libc::STDOUT_FILENO, events: libc::POLLOUT, revents: 0 };
        // SAFETY: `poll` and `_exit` are async-signal-safe, and `stdout` is one valid entry.
        unsafe {
            if libc::poll(&mut stdout, 1, 0) == 1
                && stdout.revents & (libc::POLLERR | libc::POLLHUP) != 0
            {
                libc::_exit(BROKEN_PIPE_EXIT);
            }
        }
    }
    // SAFETY: the handler has the signature that `signal` expects and touches no shared state.
    unsafe { libc::signal(libc::SIGPIPE, on_broken_pipe as *const () as libc::sighandler_t) };
}

/// Takes over standard input, and leaves `/dev/null` there for children to inherit.
pub fn take_stdin() -> io::Result<OwnedFd> {
    let taken = io::stdin().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    Ok(taken)
}

/// Sends all that is written to standard error from now on to `target`.
pub fn redirect_stderr(target: impl AsFd) -> io::Result<()> {
    Ok(rustix::stdio::dup2_stderr(target)?)
}

/// Keeps descriptors that our parent leaked to us from reaching the programs that we start.
pub fn seal_inherited_descriptors() {
    let open = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let numbers = open.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    for fd in numbers.filter(|&fd: &i32| fd > libc::STDERR_FILENO) {
        // SAFETY: this only sets a flag, and fails harmlessly on a descriptor that has closed.
        unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
}
