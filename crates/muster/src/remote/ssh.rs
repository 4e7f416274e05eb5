//! Running the system's `ssh`, up to the far muster's greeting.

use std::io::{self, IsTerminal, Read, Write};
use std::process::{Child, ChildStderr, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use muster_os::poll::{self, PollFd, PollFlags};
use muster_os::process;

use super::failure::Failure;
use super::far::{self, Greeting, Versions};
use super::host::Host;

/// How much of the far shell's output is skipped, and how much of standard error is kept.
const MAX_NOISE_BYTES: usize = 1 << 20;
const MAX_SAID_BYTES: usize = 64 << 10;

/// Options for those that the user's own configuration leaves as `ssh -G` shows here.
const DEFAULTS: [(&str, &str); 3] = [
    ("serveraliveinterval 0", "ServerAliveInterval=15"),
    ("compression no", "Compression=yes"),
    ("connecttimeout none", "ConnectTimeout=8"),
];

/// The same, for settings under which muster could not attach, or tell why it can't. An older ssh
/// refuses an option that it does not know, so each is given only where it is needed.
const OVERRIDES: [(&str, &str); 8] = [
    ("loglevel SILENT", "LogLevel=ERROR"),
    ("loglevel QUIET", "LogLevel=ERROR"),
    ("loglevel FATAL", "LogLevel=ERROR"),
    ("stdinnull yes", "StdinNull=no"),
    ("sessiontype none", "SessionType=default"),
    ("sessiontype subsystem", "SessionType=default"),
    ("forkafterauthentication yes", "ForkAfterAuthentication=no"),
    // Another ssh of the user's may have the forwarded port.
    ("exitonforwardfailure yes", "ExitOnForwardFailure=no"),
];

/// How to reach one host.
#[derive(Clone)]
pub struct Ssh {
    pub host: Host,
    options: Vec<&'static str>,
}

impl Ssh {
    /// With only what muster can't do without added to the user's configuration.
    pub fn plain(host: Host) -> Self {
        Self::adding(host, &[])
    }

    /// With [`DEFAULTS`].
    pub fn managed(host: Host) -> Self {
        Self::adding(host, &DEFAULTS)
    }

    fn adding(host: Host, defaults: &[(&'static str, &'static str)]) -> Self {
        // ssh refuses a command where the configuration has one.
        let mut ssh = Self { host, options: vec!["RemoteCommand=none"] };
        let settings = ssh.command(&["-G"], "true").stdin(Stdio::null()).output();
        let settings = settings.map(|output| output.stdout).unwrap_or_default();
        let settings = String::from_utf8_lossy(&settings);
        let has = |start| settings.lines().any(|line| line.starts_with(start));
        // The time limit would also run while a jump host asks for its password.
        let is_proxied = has("proxyjump ") || has("proxycommand ");
        let wanted = OVERRIDES.iter().chain(defaults).filter(|(unset, option)| {
            has(unset) && !(is_proxied && option.starts_with("ConnectTimeout"))
        });
        ssh.options.extend(wanted.map(|(_, option)| option));
        ssh
    }

    pub fn command(&self, flags: &[&str], script: &str) -> Command {
        let mut command = Command::new("ssh");
        command.args(self.options.iter().flat_map(|option| ["-o", option]));
        command.args(flags).args(["--", self.host.as_str(), script]);
        command
    }
}

/// Whether someone is there for ssh's questions and notices.
#[derive(Clone, Copy)]
pub enum Attendance {
    Attended,
    /// Gives up after this long.
    Unattended(Duration),
}

/// An ssh process, which ends when this is dropped.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// An ssh whose output has been read up to the end of the greeting.
pub struct Greeted {
    pub process: Running,
    pub versions: Versions,
    pub stdout: ChildStdout,
    pub stderr: Stderr,
}

/// What ssh and the far shell print on standard error.
pub struct Stderr {
    pipe: ChildStderr,
    is_open: bool,
    /// Notices such as "touch your key" can't wait.
    is_shown: bool,
    said: Vec<u8>,
}

impl Stderr {
    fn read_some(&mut self) {
        let mut buffer = [0; 4096];
        let bytes = self.pipe.read(&mut buffer).map_or(&[][..], |count| &buffer[..count]);
        self.is_open = !bytes.is_empty();
        self.said.drain(..self.said.len().saturating_sub(MAX_SAID_BYTES));
        self.said.extend(bytes);
        if self.is_shown {
            let _ = io::stderr().write_all(bytes);
        }
    }

    /// Keeps the pipe from filling, until ssh ends.
    pub fn discard(mut self) -> io::Result<u64> {
        io::copy(&mut self.pipe, &mut io::sink())
    }

    /// Copies all that follows the far shell's noise to `out`, until ssh ends.
    pub fn forward(mut self, mut out: impl Write) -> io::Result<()> {
        let noise_end = |said: &[u8]| said.iter().position(|&byte| byte == far::END_OF_NOISE);
        if !self.is_shown {
            while self.is_open && noise_end(&self.said).is_none() {
                self.read_some();
            }
            out.write_all(&self.said[noise_end(&self.said).map_or(0, |end| end + 1)..])?;
        }
        io::copy(&mut self.pipe, &mut out).map(drop)
    }
}

/// Starts ssh with a script that runs `muster bridge`, and waits for its greeting.
pub fn start(mut command: Command, attendance: Attendance) -> Result<Greeted, Failure> {
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut process = Running(child.map_err(Failure::NoSsh)?);
    let mut stdout = process.0.stdout.take().expect("it is piped");
    let pipe = process.0.stderr.take().expect("it is piped");
    let (is_shown, deadline) = match attendance {
        Attendance::Attended => (io::stderr().is_terminal(), None),
        Attendance::Unattended(limit) => (false, Some(Instant::now() + limit)),
    };
    let mut stderr = Stderr { pipe, is_open: true, is_shown, said: Vec::new() };

    let mut line = Vec::new();
    for _ in 0..MAX_NOISE_BYTES {
        wait_for_output(&stdout, &mut stderr, deadline)?;
        // One byte at a time, because what follows the greeting is not ours to take.
        let mut byte = [0];
        if stdout.read_exact(&mut byte).is_err() {
            drop(process.0.stdin.take());
            let status = process.0.wait().map_err(Failure::NoSsh)?;
            // A proxy that outlives ssh keeps the pipe open.
            while stderr.is_open
                && poll::readable(&stderr.pipe, Some(Duration::ZERO)).unwrap_or(false)
            {
                stderr.read_some();
            }
            return Err(Failure::diagnose(process::exit_code(status), &stderr.said));
        }
        line.extend(byte);
        if byte == *b"\n" {
            match Greeting::find(&String::from_utf8_lossy(&std::mem::take(&mut line))) {
                Some(Greeting::Ready(versions)) => {
                    return Ok(Greeted { process, versions, stdout, stderr });
                }
                Some(Greeting::Missing(platform)) => {
                    return Err(Failure::Missing(muster_text::blank_controls(&platform)));
                }
                None => {}
            }
        }
    }
    Err(Failure::Far("the shell's start-up files print without end".to_owned()))
}

fn wait_for_output(
    stdout: &ChildStdout,
    stderr: &mut Stderr,
    deadline: Option<Instant>,
) -> Result<(), Failure> {
    loop {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left == Some(Duration::ZERO) {
            return Err(Failure::Unreachable("no answer".to_owned()));
        }
        let mut fds =
            [PollFd::new(stdout, PollFlags::IN), PollFd::new(&stderr.pipe, PollFlags::IN)];
        poll::wait(&mut fds[..1 + usize::from(stderr.is_open)], left).map_err(Failure::NoSsh)?;
        let [has_output, has_said] = fds.map(|fd| !fd.revents().is_empty());
        if has_said {
            stderr.read_some();
        }
        if has_output {
            return Ok(());
        }
    }
}
