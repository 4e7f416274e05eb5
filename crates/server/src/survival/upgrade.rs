//! `server.status` and `server.live_handoff`. An upgrade is an exit that the keeper expects.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use muster_os::process;
use muster_protocol::api::*;
use muster_protocol::wire;
use serde::Deserialize;

use crate::api::Outcome;
use crate::panes::{self, Pane};
use crate::{Handle, Server, VERSION};

/// How long a new binary has to say what it is.
const PROBE_LIMIT: Duration = Duration::from_secs(10);
/// How long an upgrade waits for programs to take their input.
const INPUT_LIMIT: Duration = Duration::from_secs(5);
/// Lets the reply leave before the server does.
const EXIT_DELAY: Duration = Duration::from_millis(10);

serve! {
    ServerStatus => status,
    ServerLiveHandoff => live_handoff,
}

pub fn status(server: &Server, _: Empty) -> Outcome<ServerStatusReply> {
    let binary = server.keeper.binary();
    let server = ServerInfo {
        version: VERSION.to_owned(),
        protocol: PROTOCOL,
        wire_version: wire::VERSION,
        capabilities: Capabilities { live_handoff: true, detached_server_daemon: true },
        pid: std::process::id(),
        keeper_pid: server.keeper.keeper_pid(),
        panes: server.session().panes().count(),
        binary: binary.path().display().to_string(),
        binary_replaced: binary.is_replaced(),
        upgrade_error: server.survival.upgrade_error.clone(),
        notices: server.survival.notices.clone(),
    };
    Ok(ServerStatusReply { server })
}

pub async fn live_handoff(handle: &Handle, request: ServerLiveHandoff) -> Outcome<OkReply> {
    let refusal = |reason: String| ApiError::new("handoff_failed", reason);
    let binary = match request.import_exe {
        Some(path) => std::path::absolute(PathBuf::from(path)),
        None => process::binary_path(),
    };
    let binary = binary.map_err(|error| refusal(format!("no binary to upgrade to: {error}")))?;
    let name = binary.display();
    let found = probe(&binary)
        .await
        .map_err(|error| refusal(format!("{name} is no working muster: {error}")))?;
    if let Some(expected) = request.expected_version.filter(|expected| *expected != found.version) {
        return Err(refusal(format!("{name} has version {}, not {expected}", found.version)));
    }
    if let Some(expected) = request.expected_protocol.filter(|expected| *expected != found.protocol)
    {
        return Err(refusal(format!("{name} speaks protocol {}, not {expected}", found.protocol)));
    }
    // Input that a program has not taken by the exit is cut.
    let deadline = Instant::now() + INPUT_LIMIT;
    let has_input = |server: &mut Server| server.panes.values().any(Pane::has_unread_input);
    while handle.with(has_input) && Instant::now() < deadline {
        tokio::time::sleep(EXIT_DELAY).await;
    }
    handle.with(|server| {
        server.after(EXIT_DELAY, move |server| {
            match server.keeper.upgrade(&binary, panes::held(&server.panes)) {
                // All that the next server needs is with the keeper already.
                Ok(()) => std::process::exit(0),
                Err(error) => {
                    server.notice(format!("the upgrade failed: {error}"));
                    server.survival.upgrade_error = Some(error.to_string());
                }
            }
        });
        server.survival.upgrade_error = None;
    });
    Ok(OkReply {})
}

#[derive(Deserialize)]
struct Identity {
    version: String,
    protocol: u32,
}

/// Catches a wrong path or a broken download while this server still serves.
async fn probe(binary: &Path) -> anyhow::Result<Identity> {
    let mut command = tokio::process::Command::new(binary);
    command.args(["status", "client", "--json"]).stdin(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(PROBE_LIMIT, command.output()).await??;
    anyhow::ensure!(output.status.success(), "{}", output.status);
    serde_json::from_slice(&output.stdout)
        .map_err(|_| anyhow::anyhow!("it does not report a version"))
}
