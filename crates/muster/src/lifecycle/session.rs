//! `muster session`: named sessions, each with its own server and saved layout.

use std::process::ExitCode;

use muster_os::file::Lock;
use muster_os::paths::Paths;
use muster_protocol::api::ApiError;
use serde_json::{Value, json};

use super::server;
use crate::call;
use crate::context::Context;
use crate::output::{self, Output, Table};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the sessions, running or saved
    List(Output),
    /// Attach to a session, starting it if need be
    Attach { name: String },
    /// End a session's panes and server; its layout stays saved
    Stop {
        name: String,
        #[command(flatten)]
        output: Output,
    },
    /// Delete a stopped session's saved layout and logs
    Delete {
        name: String,
        #[command(flatten)]
        output: Output,
    },
}

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::List(output) => list(output),
        Command::Attach { name } => super::attach(&named(name)),
        Command::Stop { name, output } => change(name, output, "stopped", |paths| {
            server::stop(paths).map_err(|error| ApiError::new("session_stop_failed", error.message))
        }),
        Command::Delete { name, output } => change(name, output, "deleted", delete),
    }
}

pub fn is_running(paths: &Paths) -> bool {
    Lock::is_held(&paths.lock)
}

pub fn delete(paths: &Paths) -> Result<(), ApiError> {
    let name = paths.session_name();
    let refuse = |message: String| ApiError::new("session_delete_failed", message);
    if !paths.session_dir.is_dir() {
        return Err(refuse(format!("there is no session {name}")));
    }
    if is_running(paths) {
        return Err(refuse(format!(
            "session {name} is running; `muster session stop {name}` ends it"
        )));
    }
    // The lock lies elsewhere if the folder's path is too long for a socket.
    let _ = std::fs::remove_file(&paths.lock);
    let removed = std::fs::remove_dir_all(&paths.session_dir);
    removed
        .map_err(|error| refuse(format!("cannot delete {}: {error}", paths.session_dir.display())))
}

fn named(name: String) -> Context {
    let mut context = Context::default();
    context.session.replace(name);
    context
}

fn list(output: Output) -> anyhow::Result<ExitCode> {
    let sessions = Paths::sessions()?;
    if output.json {
        return output::print_json(
            &json!({ "sessions": sessions.iter().map(describe).collect::<Value>() }),
        );
    }
    let rows = sessions.iter().map(|paths| {
        let state = if is_running(paths) { "running" } else { "stopped" };
        [paths.session_name().to_owned(), state.to_owned(), paths.session_dir.display().to_string()]
    });
    output::print_text(Table::new(["NAME", "STATE", "FOLDER"], rows))
}

fn change(
    name: String,
    output: Output,
    outcome: &str,
    act: impl FnOnce(&Paths) -> Result<(), ApiError>,
) -> anyhow::Result<ExitCode> {
    match call::paths(&named(name)).and_then(|paths| act(&paths).map(|()| paths)) {
        Err(error) => Ok(output.refuse(&error)),
        Ok(paths) if output.json => {
            output::print_json(&json!({ outcome: true, "session": describe(&paths) }))
        }
        Ok(paths) => output::print_text(format!("{outcome} session {}", paths.session_name())),
    }
}

fn describe(paths: &Paths) -> Value {
    json!({
        "name": paths.session_name(),
        "default": paths.session.is_none(),
        "running": is_running(paths),
        "socket_path": paths.api_socket.to_string_lossy(),
        "session_dir": paths.session_dir.to_string_lossy(),
    })
}
