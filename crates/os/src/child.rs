//! Running a program with a limit on its time and its output.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::poll::{self, PollFd, PollFlags};
use crate::process::{self, ExitWatch, Prepare, Signal};

const DEFAULT_MAX_OUTPUT_BYTES: usize = 64 << 20;
/// What [`Bounded::run`] keeps of standard error.
const MAX_STDERR_BYTES: usize = 64 << 10;
/// How long a program that is ended early has to clean up, such as git's lock files.
const GRACE: Duration = Duration::from_secs(2);
/// How often a child is asked whether it has exited, where the system cannot say so.
const EXIT_POLL: Duration = Duration::from_millis(10);

/// A program to run. It leads a process group, so that all it starts can be ended with it.
#[derive(Debug)]
pub struct Bounded {
    pub command: Command,
    pub time_limit: Duration,
    max_output: usize,
    input: Vec<u8>,
    stdin: Option<OwnedFd>,
    own_session: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// With the code that a shell would report.
    Exited(i32),
    TimedOut,
    TooMuchOutput,
}

#[derive(Debug)]
pub struct Finished {
    pub end: End,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Out,
    Error,
}

impl Bounded {
    pub fn new(command: Command, time_limit: Duration) -> Self {
        let max_output = DEFAULT_MAX_OUTPUT_BYTES;
        Self { command, time_limit, max_output, input: Vec::new(), stdin: None, own_session: false }
    }

    /// What it reads on standard input, which is otherwise empty.
    pub fn input(&mut self, bytes: impl Into<Vec<u8>>) -> &mut Self {
        self.input = bytes.into();
        self
    }

    /// Gives it this descriptor as standard input.
    pub fn stdin(&mut self, descriptor: impl Into<OwnedFd>) -> &mut Self {
        self.stdin = Some(descriptor.into());
        self
    }

    /// [`Self::run`] ends it when its standard output is longer than this.
    pub fn max_output(&mut self, bytes: usize) -> &mut Self {
        self.max_output = bytes;
        self
    }

    /// Keeps it from opening our terminal.
    pub fn own_session(&mut self) -> &mut Self {
        self.own_session = true;
        self
    }

    /// Runs it until it exits or reaches a limit. A daemon that it leaves is not waited for.
    pub fn run(&mut self) -> io::Result<Finished> {
        let mut running = self.start()?;
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        loop {
            let end = running.step(Duration::MAX, None, |stream, bytes| match stream {
                Stream::Out => stdout.extend_from_slice(bytes),
                Stream::Error => stderr.extend_from_slice(bytes),
            })?;
            // The cause of a failure comes last.
            stderr.drain(..stderr.len().saturating_sub(MAX_STDERR_BYTES));
            let too_much = (stdout.len() > self.max_output).then_some(End::TooMuchOutput);
            if let Some(end) = too_much.or(end) {
                stdout.truncate(self.max_output);
                return Ok(Finished { end, stdout, stderr });
            }
        }
    }

    /// Starts it, for a caller that takes the output as it comes and limits what it keeps.
    pub fn start(&mut self) -> io::Result<Running> {
        let command = &mut self.command;
        command.stdin(self.stdin.take().map_or_else(Stdio::piped, Stdio::from));
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let command = if self.own_session { command.own_session() } else { command.own_group() };
        let mut child = command.spawn()?;
        crate::load::put_first_in_line(child.id());
        let file = |pipe: Option<OwnedFd>| pipe.map(File::from);
        let running = Running {
            stdin: file(child.stdin.take().map(Into::into)),
            outputs: [child.stdout.take().map(Into::into), child.stderr.take().map(Into::into)]
                .map(file),
            input: std::mem::take(&mut self.input),
            written: 0,
            // On macOS, a process that has ended already cannot be watched.
            exit: ExitWatch::new(child.id()).ok(),
            group: child.id(),
            child: Some(child),
            started: Instant::now(),
            time_limit: self.time_limit,
        };
        for pipe in running.outputs.iter().flatten().chain(&running.stdin) {
            rustix::io::ioctl_fionbio(pipe, true)?;
        }
        Ok(running)
    }
}

/// A started program. If it still runs when this is dropped, its process group is ended.
pub struct Running {
    /// Present until the drop.
    child: Option<Child>,
    group: u32,
    exit: Option<ExitWatch>,
    stdin: Option<File>,
    input: Vec<u8>,
    written: usize,
    outputs: [Option<File>; 2],
    started: Instant,
    time_limit: Duration,
}

impl Running {
    /// Waits until the program prints, reads or exits, `wake` is readable, or `patience` is over.
    /// When this reports the exit, `on_output` has had all that the program wrote.
    pub fn step(
        &mut self,
        patience: Duration,
        wake: Option<BorrowedFd>,
        mut on_output: impl FnMut(Stream, &[u8]),
    ) -> io::Result<Option<End>> {
        self.feed();
        let left = self.time_limit.saturating_sub(self.started.elapsed()).min(patience);
        let mut fds = Vec::from_iter(wake.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)));
        fds.extend(self.exit.iter().map(|exit| PollFd::new(exit, PollFlags::IN)));
        fds.extend(self.outputs.iter().flatten().map(|pipe| PollFd::new(pipe, PollFlags::IN)));
        fds.extend(self.stdin.iter().map(|pipe| PollFd::new(pipe, PollFlags::OUT)));
        poll::wait(&mut fds, Some(if self.exit.is_some() { left } else { left.min(EXIT_POLL) }))?;

        // Asked before the pipes are emptied, so that no last words are missed.
        let status = self.child.as_mut().map_or(Ok(None), Child::try_wait)?;
        for (stream, open) in [Stream::Out, Stream::Error].into_iter().zip(&mut self.outputs) {
            let Some(pipe) = open else { continue };
            let mut bytes = vec![0; rustix::io::ioctl_fionread(&*pipe)?.max(1) as usize];
            match pipe.read(&mut bytes) {
                Ok(0) => *open = None,
                Ok(count) => on_output(stream, &bytes[..count]),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Err(error) => return Err(error),
            }
        }
        let timed_out = (self.started.elapsed() >= self.time_limit).then_some(End::TimedOut);
        Ok(status.map(|status| End::Exited(process::exit_code(status))).or(timed_out))
    }

    /// The id of its process, its group and any session that it leads.
    pub fn id(&self) -> u32 {
        self.group
    }

    /// Kills the program and what it left in its process group, with no time to clean up.
    pub fn kill_group(&self) {
        let _ = process::signal_group(self.group, Signal::KILL);
    }

    fn feed(&mut self) {
        match self.stdin.as_mut().map(|pipe| pipe.write(&self.input[self.written..])) {
            Some(Ok(count)) => self.written += count,
            // A program may answer without reading it all.
            Some(Err(error)) if error.kind() != ErrorKind::WouldBlock => self.stdin = None,
            _ => {}
        }
        self.stdin.take_if(|_| self.written == self.input.len());
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let Some(mut child) = self.child.take() else { return };
        if !matches!(child.try_wait(), Ok(None)) {
            return;
        }
        let _ = process::signal_group(self.group, Signal::TERM);
        let _ = self.exit.as_ref().map(|exit| poll::readable(exit, Some(GRACE)));
        self.kill_group();
        // One that is stuck on a dead mount does not end even now.
        let _ = std::thread::Builder::new().spawn(move || child.wait());
    }
}

/// What a program prints, trimmed, if it succeeds in time.
pub fn ask(command: Command, time_limit: Duration) -> Option<String> {
    let Finished { end, stdout, .. } = Bounded::new(command, time_limit).run().ok()?;
    (end == End::Exited(0)).then(|| String::from_utf8_lossy(&stdout).trim().to_owned())
}
