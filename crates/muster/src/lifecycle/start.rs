//! Starting a session in the background when there is none.

use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};

use muster_os::paths::Paths;
use muster_os::process::{Executable, Prepare};
use muster_os::{logout, socket};

/// Variables that describe the pane this command was typed in, and are wrong in a new session.
const PANE_VARIABLES: [&str; 5] = ["ENV", "PANE_ID", "TAB_ID", "WORKSPACE_ID", "SESSION"];

/// Starts the session unless it runs, and returns a connection to its wire socket.
/// From then on both sockets take callers, who wait until the server is up.
pub fn ensure_server(paths: &Paths) -> io::Result<UnixStream> {
    match socket::connect(&paths.wire_socket) {
        Err(error) if socket::is_absent(&error) => {
            start_keeper(paths)?;
            socket::connect(&paths.wire_socket)
        }
        connection => connection,
    }
}

/// Of several keepers that start at once, one gets the lock and the others exit.
fn start_keeper(paths: &Paths) -> io::Result<()> {
    // The keeper finds the session by its socket, which takes the session's folder.
    paths.create_dirs()?;
    let binary = Executable::current()?;
    let mut command = binary.command();
    command.args(["server", "--background"]).env("MUSTER_SOCKET_PATH", &paths.api_socket);
    for name in PANE_VARIABLES {
        command.env_remove(format!("MUSTER_{name}")).env_remove(format!("HERDR_{name}"));
    }
    // A keeper that cannot leave the login is better than none, and `muster doctor` tells of it.
    match logout::outside_login(&command).map(run_until_listening) {
        Some(Ok(())) => Ok(()),
        _ => run_until_listening(command),
    }
}

fn run_until_listening(mut command: Command) -> io::Result<()> {
    let mut keeper = command
        .own_session()
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()?;
    let mut complaint = String::new();
    if let Some(mut stderr) = keeper.stderr.take() {
        stderr.read_to_string(&mut complaint)?;
    }
    match complaint.trim().trim_start_matches("muster: ") {
        "" => Ok(()),
        reason => Err(io::Error::other(format!("cannot start the server: {reason}"))),
    }
}
