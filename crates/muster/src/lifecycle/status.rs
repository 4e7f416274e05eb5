//! `muster status`: this binary, the running server, and whether the two fit.

use std::time::Duration;

use muster_os::file::Lock;
use muster_os::paths::Paths;
use muster_os::process;
use muster_protocol::api::*;
use muster_protocol::wire;
use serde_json::{Value, json};

use crate::call::Api;
use crate::herdr;
use crate::output;
use crate::{Context, Outcome};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Longer than the keeper takes to replace a server that hangs.
pub const ANSWER_LIMIT: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Part {
    Server,
    Client,
}

pub fn run(part: Option<Part>, context: &Context) -> Outcome {
    let paths = context.paths()?;
    let (mut json, mut text) = match part {
        Some(Part::Client) => client(&paths)?,
        Some(Part::Server) => server(&paths),
        None => {
            let (client, server) = (client(&paths)?, server(&paths));
            let update = json!({ "restart_needed": server.0["restart_needed"] });
            (
                json!({ "client": client.0, "server": server.0, "update": update }),
                client.1 + &server.1,
            )
        }
    };
    if herdr::is_through_link() {
        text = in_herdrs_words(&mut json);
    }
    if context.json { output::print_json(&json) } else { output::print_text(text) }
}

/// Its tools read these lines, and compare the versions with herdr's.
fn in_herdrs_words(part: &mut Value) -> String {
    if part.get("client").is_some() {
        let restart = if part["update"]["restart_needed"] == true { "yes" } else { "no" };
        let [client, server] =
            ["client", "server"].map(|name| in_herdrs_words(&mut part[name]).replace('\n', "\n  "));
        return format!(
            "client:\n  {client}\n\nserver:\n  {server}\n\nupdate:\n  restart_needed: {restart}"
        );
    }
    if part["version"].is_string() {
        part["version"] = herdr::version_for_herdrs_users().into();
    }
    let line = |key| {
        Some(format!(
            "{key}: {}",
            match &part[key] {
                Value::Null => return None,
                Value::Bool(yes) => if *yes { "yes" } else { "no" }.to_owned(),
                Value::String(text) => text.replace("not_running", "not running"),
                number => number.to_string(),
            }
        ))
    };
    Vec::from_iter(
        ["status", "version", "channel", "protocol", "compatible", "socket"]
            .into_iter()
            .filter_map(line),
    )
    .join("\n")
}

pub fn ask(api: &Api) -> Result<ServerInfo, ApiError> {
    Ok(api.call(op::ServerStatus(Empty {}))?.server)
}

pub fn is_outdated(server: &ServerInfo) -> bool {
    server.binary_replaced || server.version != VERSION
}

fn client(paths: &Paths) -> anyhow::Result<(Value, String)> {
    let binary = process::binary_path()?.to_string_lossy().into_owned();
    let json = json!({
        "version": VERSION,
        "channel": "stable",
        "protocol": PROTOCOL,
        "wire_version": wire::VERSION,
        "binary": binary,
        "session": paths.session,
    });
    Ok((json, format!("client   {VERSION}, {binary}\n")))
}

fn server(paths: &Paths) -> (Value, String) {
    let answer = ask(&Api::at(paths).with_timeout(ANSWER_LIMIT));
    let running = !answer.as_ref().is_err_and(|error| error.code == "server_not_running");
    let info = answer.as_ref().ok();
    let outdated = info.is_some_and(is_outdated);
    let json = json!({
        "status": if running { "running" } else { "not_running" },
        "running": running,
        "version": info.map(|info| &info.version),
        "protocol": info.map(|info| info.protocol),
        "wire_version": info.map(|info| info.wire_version),
        "capabilities": info.map(|info| &info.capabilities),
        "compatible": info.map(|info| info.protocol == PROTOCOL && info.wire_version == wire::VERSION),
        "socket": paths.api_socket.to_string_lossy(),
        "session": paths.session,
        "restart_needed": outdated,
        "pid": info.map(|info| info.pid),
        "keeper_pid": info.map(|info| info.keeper_pid).or_else(|| Lock::holder(&paths.lock)),
        "panes": info.map(|info| info.panes),
        "notices": info.map(|info| &info.notices),
        "log": paths.log.to_string_lossy(),
        "error": answer.as_ref().err().filter(|_| running),
    });
    let mut lines = vec![match &answer {
        Ok(info) => format!(
            "server   {}, process {}, keeper {}, panes: {}",
            info.version, info.pid, info.keeper_pid, info.panes
        ),
        Err(error) if running => format!("server   running, but {}", error.message),
        Err(_) => "server   not running".to_owned(),
    }];
    lines.push(format!("session  {}", paths.session_name()));
    lines.push(format!("socket   {}", paths.api_socket.display()));
    lines.push(format!("log      {}", paths.log.display()));
    lines.extend(
        info.into_iter().flat_map(|info| &info.notices).map(|notice| format!("notice   {notice}")),
    );
    if outdated {
        lines.push(
            "The server runs another binary. `muster server upgrade` switches, keeping every pane."
                .to_owned(),
        );
    }
    (json, lines.join("\n"))
}
