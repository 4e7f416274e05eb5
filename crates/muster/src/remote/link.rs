//! The interface's stream to a far server, made anew whenever it is lost.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::process::Stdio;
use std::time::Duration;

use muster_client::{Connector, Stream};
use muster_os::env;
use muster_os::process::{self, Prepare};
use muster_protocol::wire;

use super::failure::Failure;
use super::far;
use super::machines::Target;
use super::ssh::{self, Attendance, Ssh};

/// For ssh, the far shell and the server's start together, when nobody is watching.
const CONNECT_LIMIT: Duration = Duration::from_secs(20);

pub struct Link {
    target: Target,
    /// Made on first use, which for a fleet is off the interface's thread.
    ssh: OnceCell<Ssh>,
    /// Whether to go through the user's shared connection, if there is one. It saves logging in,
    /// but after a stall it is as dead as the link was.
    may_share: bool,
}

impl Link {
    pub fn new(target: Target) -> Self {
        Self { target, ssh: OnceCell::new(), may_share: true }
    }

    fn ssh(&self) -> &Ssh {
        self.ssh.get_or_init(|| self.target.ssh())
    }

    fn open(&mut self, attendance: Attendance) -> Result<Stream, Failure> {
        // As a master, this ssh would take other people's sessions along when it is ended.
        let mut flags = vec!["-T", "-o", "ControlMaster=no"];
        if !self.may_share {
            flags.extend(["-o", "ControlPath=none"]);
        }
        let is_unattended = matches!(attendance, Attendance::Unattended(_));
        if is_unattended {
            flags.extend(["-o", "BatchMode=yes"]);
        }
        let session = self.target.session.as_ref().map(|name| format!("--session={name}"));
        let mut command =
            self.ssh().command(&flags, &far::bridge_script(&session.unwrap_or_default()));
        command.stdin(Stdio::piped());
        if is_unattended {
            // A jump host's ssh gets none of our options, and must not find the terminal either.
            command.own_session().env("SSH_ASKPASS_REQUIRE", "never");
        }
        let greeted = ssh::start(command, attendance);
        self.may_share = greeted.as_ref().is_err_and(Failure::needs_a_person);
        let ssh::Greeted { mut process, versions, stdout, stderr } = greeted?;
        if versions.server_wire != Some(wire::VERSION) {
            return Err(Failure::Versions(versions));
        }
        std::thread::Builder::new().spawn(|| stderr.discard()).map_err(Failure::NoSsh)?;
        let stdin = process.0.stdin.take().expect("it is piped");
        Ok(Stream { read: stdout.into(), write: stdin.into(), guard: Box::new(process) })
    }

    /// Connects with the terminal at hand, for ssh's questions and our own.
    pub fn open_attended(&mut self) -> Result<Stream, Failure> {
        match self.open(Attendance::Attended) {
            Err(Failure::Missing(platform))
                if platform == env::platform() && self.may_install() =>
            {
                self.install()?;
                self.open(Attendance::Attended)
            }
            outcome => outcome,
        }
    }

    fn may_install(&self) -> bool {
        let (host, place) = (&self.target.host, far::INSTALLED_AT);
        let question =
            format!("muster is not installed on {host}. Copy this one to {place} there? [y/N] ");
        io::stdin().is_terminal() && crate::output::agrees(&question)
    }

    fn install(&self) -> Result<(), Failure> {
        let open = || {
            let binary = File::open(process::binary_path()?)?;
            io::Result::Ok((binary.metadata()?.len(), binary))
        };
        let (bytes, binary) =
            open().map_err(|error| Failure::Far(format!("cannot copy: {error}")))?;
        eprintln!("Copying {} MB...", bytes.div_ceil(1_000_000));
        let mut command = self.ssh().command(super::ONE_COMMAND, &far::install_script(bytes));
        let output = command.stdin(binary).output().map_err(Failure::NoSsh)?;
        match process::exit_code(output.status) {
            0 => Ok(()),
            status => Err(Failure::diagnose(status, &output.stderr)),
        }
    }
}

impl Connector for Link {
    fn connect(&mut self) -> io::Result<Stream> {
        self.open(Attendance::Unattended(CONNECT_LIMIT)).map_err(for_interface)
    }

    fn log_in(&mut self) -> io::Result<Stream> {
        eprintln!("Connecting to {}...", self.target.host);
        self.open_attended().map_err(for_interface)
    }
}

fn for_interface(failure: Failure) -> io::Error {
    let is_lasting = failure.needs_a_person() || matches!(failure, Failure::Versions(_));
    let kind = if is_lasting { io::ErrorKind::PermissionDenied } else { io::ErrorKind::Other };
    io::Error::new(kind, failure)
}
