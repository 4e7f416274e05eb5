//! Bare `muster`: the interface, on a session that is started if need be.

use std::io::{self, IsTerminal, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{anyhow, bail, ensure};
use muster_client::{Exit, Fleet, Machine, Options, Scope};
use muster_config::Config;
use muster_os::paths::Paths;
use muster_os::{env, file, socket};
use muster_protocol::wire;
use muster_session::TerminalId;

use super::{ensure_server, server, session, status};
use crate::call::Api;
use crate::{Context, Outcome, remote};

pub fn attach(context: &Context) -> Outcome {
    show(&context.paths()?, Some(remote::fleet()?))
}

/// Runs the interface on a session of its own, which ends and is forgotten with it.
pub fn attach_without_session() -> Outcome {
    let paths = Paths::resolve(Some(&format!("temporary-{}", std::process::id())))?;
    let shown = show(&paths, None);
    if session::is_running(&paths) {
        server::stop(&paths)?;
    }
    if paths.session_dir.exists() {
        session::delete(&paths)?;
    }
    shown.map(|_| ExitCode::SUCCESS)
}

fn show(paths: &Paths, fleet: Option<Fleet>) -> Outcome {
    refuse_nesting(paths)?;
    ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal(),
        "the interface needs a terminal; `muster server start` starts a session without one"
    );
    run_interface(Options { fleet, ..local_interface(paths)? })
        .map_err(|error| follow_upgrade(paths).unwrap_or(error))
}

/// Becomes the server's own binary, if this one is too old to draw from it. It returns why that
/// failed, or nothing if the server's age was not the trouble.
fn follow_upgrade(paths: &Paths) -> Option<anyhow::Error> {
    let server = status::ask(&Api::at(paths).with_timeout(status::ANSWER_LIMIT)).ok()?;
    let is_newer = server.wire_version > wire::VERSION && !server.binary_replaced;
    is_newer.then(|| {
        let failure = Command::new(&server.binary).args(std::env::args_os().skip(1)).exec();
        anyhow!("the server is newer, and its {} does not run: {failure}", server.binary)
    })
}

/// The whole interface on one session of this machine, which is started if need be.
pub fn local_interface(paths: &Paths) -> io::Result<Options> {
    let machines = vec![Machine::local(ensure_server(paths)?, reconnect(paths.clone()))];
    Ok(Options { machines, fleet: None, paths: paths.clone(), scope: Scope::Session })
}

/// Shows one pane of a running session, with no chrome.
pub fn attach_to_pane(paths: Paths, pane: TerminalId) -> Outcome {
    let local = Machine::local(socket::connect(&paths.wire_socket)?, reconnect(paths.clone()));
    run_interface(Options { machines: vec![local], fleet: None, paths, scope: Scope::Pane(pane) })
}

/// Runs the interface, and says afterwards why it ended.
pub fn run_interface(options: Options) -> Outcome {
    let exit = muster_client::run(options)?;
    // After a hang-up there is no terminal to write to.
    let _ = writeln!(io::stdout(), "{exit}");
    Ok(match exit {
        Exit::Signal(number) => ExitCode::from(128 + number as u8),
        _ => ExitCode::SUCCESS,
    })
}

/// A stop removes the socket. One that is there but refuses means that the keeper died too.
fn reconnect(paths: Paths) -> impl FnMut() -> io::Result<std::os::unix::net::UnixStream> + Send {
    move || match socket::connect(&paths.wire_socket) {
        Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => ensure_server(&paths),
        connection => connection,
    }
}

fn refuse_nesting(paths: &Paths) -> anyhow::Result<()> {
    if env::var("ENV").is_none() {
        return Ok(());
    }
    if Paths::resolve(None)?.api_socket == paths.api_socket {
        bail!("this is a pane of that very session; a nested interface would show itself");
    }
    let config = Config::default().reload(file::read_text(&paths.config_file)).config;
    ensure!(
        config.experimental.allow_nested,
        "this is a muster pane; to run a nested interface in it, set `allow_nested = true` under \
         [experimental] in {}",
        paths.config_file.display()
    );
    Ok(())
}
