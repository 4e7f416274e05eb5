//! One command, run by the muster of another machine.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::process::{ExitCode, Stdio};

use muster_os::process;

use super::failure::{Failure, SSH_STATUS};
use super::machines::Target;
use super::ssh::{self, Attendance};
use super::{ONE_COMMAND, far};
use crate::Outcome;

const PROBE_PATIENCE: std::time::Duration = std::time::Duration::from_secs(20);

/// Its input, its two outputs and its exit status become ours.
pub fn run(target: &Target, words: &[OsString]) -> Outcome {
    let session = target.session.iter().map(|name| format!("--session={name}").into());
    let words: Vec<OsString> = session.chain(words.iter().cloned()).collect();
    let (ssh, script) = (target.ssh(), far::bridge_script(&format!("--run={}", far::pack(&words))));

    let status = if io::stdin().is_terminal() && io::stdout().is_terminal() {
        // The command may ask a question or take over the screen.
        let flags = [ONE_COMMAND, &["-t", "-e", "none", "-o", "LogLevel=ERROR"]].concat();
        ssh.command(&flags, &script).status().map_err(Failure::NoSsh)?
    } else {
        let mut command = ssh.command(ONE_COMMAND, &script);
        // ssh would swallow keys that are meant for the shell or a pager.
        command.stdin(if io::stdin().is_terminal() { Stdio::null() } else { Stdio::inherit() });
        let mut greeted = ssh::start(command, Attendance::Attended)?;
        let errors = std::thread::spawn(|| greeted.stderr.forward(io::stderr()));
        io::copy(&mut greeted.stdout, &mut io::stdout())?;
        let _ = errors.join();
        greeted.process.0.wait()?
    };
    match process::exit_code(status) {
        SSH_STATUS => anyhow::bail!("ssh failed, or lost the connection before the command ended"),
        far::MISSING_STATUS => {
            anyhow::bail!("muster is not installed there; `muster --remote HOST` offers to copy it")
        }
        code => Ok(ExitCode::from(code as u8)),
    }
}

/// Whether its muster answers, with no question asked.
pub fn probe(target: &Target) -> Result<(), Failure> {
    let script = far::bridge_script(&format!("--run={}", far::pack(&["--version".into()])));
    let mut command =
        target.ssh().command(&[ONE_COMMAND, &["-o", "BatchMode=yes"]].concat(), &script);
    command.stdin(Stdio::null());
    ssh::start(command, Attendance::Unattended(PROBE_PATIENCE)).map(drop)
}
