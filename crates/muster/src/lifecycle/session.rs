//! `muster session`: named sessions, each with its own server and saved layout.

use muster_os::file::Lock;
use muster_os::paths::Paths;
use muster_protocol::api::ApiError;
use serde_json::{Value, json};

use super::server;
use crate::output;
use crate::{Context, Outcome};

commands! {
    enum Command(cx) {
        /// List the sessions, running or saved
        List => list(cx),
        /// Attach to a session, starting it if need be
        Attach { name: String } => super::attach(&named(name)),
        /// End a session's panes and server; its layout stays saved
        Stop { name: String } => change(name, cx, "stopped", |paths| {
            server::stop(paths).map_err(|error| ApiError::new("session_stop_failed", error.message))
        }),
        /// Delete a stopped session's saved layout and logs
        Delete { name: String } => change(name, cx, "deleted", delete),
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
    Context { session: Some(name), ..Context::default() }
}

fn list(context: &Context) -> Outcome {
    let sessions = Paths::sessions()?;
    if context.json {
        return output::print_json(
            &json!({ "sessions": sessions.iter().map(describe).collect::<Value>() }),
        );
    }
    let rows = sessions.iter().map(|paths| {
        let state = if is_running(paths) { "running" } else { "stopped" };
        [paths.session_name().to_owned(), state.to_owned(), paths.session_dir.display().to_string()]
    });
    output::print_text(output::table("", ["NAME", "STATE", "FOLDER"], rows))
}

fn change(
    name: String,
    context: &Context,
    outcome: &str,
    act: impl FnOnce(&Paths) -> Result<(), ApiError>,
) -> Outcome {
    let paths = named(name).paths()?;
    act(&paths)?;
    match context.json {
        true => output::print_json(&json!({ outcome: true, "session": describe(&paths) })),
        false => output::print_text(format!("{outcome} session {}", paths.session_name())),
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
