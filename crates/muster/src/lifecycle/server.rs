//! `muster server` and its subcommands.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context as _, bail};
use muster_os::file::Lock;
use muster_os::paths::Paths;
use muster_os::process::{self, Signal};
use muster_protocol::api::*;
use serde_json::json;

use super::{ensure_server, status};
use crate::call::Api;
use crate::output::{print_text, table};
use crate::{Context, Outcome};

/// After this long without an answer, a stop goes to the keeper instead.
const STOP_REPLY_LIMIT: Duration = Duration::from_secs(3);
const STOP_LIMIT: Duration = Duration::from_secs(15);
/// Long enough for the keeper to give up on a new binary that hangs, and start the old one.
const UPGRADE_LIMIT: Duration = Duration::from_secs(90);
const CHECK_INTERVAL: Duration = Duration::from_millis(5);

commands! {
    enum Command(cx) {
        /// Start the server in the background, unless it runs
        Start => start(&cx.paths()?),
        /// End every pane and the server; the layout returns at the next start
        Stop => Ok(stop(&cx.paths()?).map(|()| ExitCode::SUCCESS)?),
        /// Hand the running panes to a new binary, or keep the old one if the new one fails
        Upgrade {
            /// The new binary [default: this one]
            #[arg(long, value_name = "PATH")]
            binary: Option<PathBuf>,
        } => upgrade(binary, cx),
        /// Read config.toml again
        ReloadConfig => cx.reply(op::ServerReloadConfig(Empty {})),
        /// Read the agent manifests again; changed files also apply by themselves
        ReloadAgentManifests => cx.reply(op::ServerReloadAgentManifests(Empty {})),
        /// List the agent manifests in use
        AgentManifests => cx.show(op::ServerAgentManifests(Empty {}), list_manifests),
        #[command(hide = true)]
        UpdateAgentManifests => bail!(ApiError::new("not_implemented", format!(
            "muster downloads no manifests: upgrade muster, or put your own in {}",
            cx.paths()?.config_dir.join(muster_detect::USER_FOLDER).display()
        ))),
    }
}

fn start(paths: &Paths) -> Outcome {
    let ping = || ensure_server(paths).map(|_| Api::at(paths).call(op::Ping(Empty {})));
    let answer = match ping()? {
        // What took the connection may have been a session in its last moment.
        Err(error) if error.code == "server_not_running" => ping()?,
        answer => answer,
    };
    answer.with_context(|| format!("the server did not start; see {}", paths.log.display()))?;
    Ok(ExitCode::SUCCESS)
}

/// Returns once the panes, the server and the keeper are gone.
pub fn stop(paths: &Paths) -> Result<(), ApiError> {
    let keeper = Lock::holder(&paths.lock);
    let api = Api::at(paths).with_timeout(STOP_REPLY_LIMIT);
    match (api.call_json(op::ServerStop(Empty {})), keeper) {
        (Ok(_), _) => {}
        (Err(error), _) if error.code == "out_of_reach" => return Err(error),
        (Err(_), Some(keeper)) => drop(process::signal(keeper, Signal::TERM)),
        (Err(error), None) => return Err(error),
    }
    let deadline = Instant::now() + STOP_LIMIT;
    // A new session may take the lock at once, so the keeper's own end counts as well.
    while Lock::is_held(&paths.lock) && Lock::holder(&paths.lock) == keeper {
        if Instant::now() > deadline {
            let message = format!("the server did not stop; see {}", paths.log.display());
            return Err(ApiError::new("session_stop_failed", message));
        }
        std::thread::sleep(CHECK_INTERVAL);
    }
    Ok(())
}

fn upgrade(binary: Option<PathBuf>, context: &Context) -> Outcome {
    let paths = context.paths()?;
    let binary = binary.map_or_else(process::binary_path, std::path::absolute)?;
    let import_exe = Some(binary.to_str().context("the binary's path is not UTF-8")?.to_owned());
    let api = Api::at(&paths).with_timeout(UPGRADE_LIMIT);
    let old = status::ask(&api)?;
    api.call_json(op::ServerLiveHandoff(ServerLiveHandoff { import_exe, ..Default::default() }))?;
    let is_new_failure =
        |new: &ServerInfo| new.upgrade_error.is_some() && new.upgrade_error != old.upgrade_error;
    let deadline = Instant::now() + UPGRADE_LIMIT;
    // The old server may still take a call or two, and drop them as it exits.
    let new = loop {
        match status::ask(&api) {
            Ok(new) if new.pid != old.pid || is_new_failure(&new) => break new,
            Err(error) if error.code == "server_not_running" => bail!(error),
            _ if Instant::now() < deadline => std::thread::sleep(CHECK_INTERVAL),
            _ => {
                let message = format!("no new server answered; see {}", paths.log.display());
                bail!(ApiError::new("timeout", message))
            }
        }
    };
    if let Some(reason) = &new.upgrade_error {
        let message = format!("{reason}; {} runs on with every pane", old.version);
        bail!(ApiError::new("handoff_failed", message));
    }
    context.result(&json!({ "server": new }), || {
        format!("upgraded from {} to {}; panes kept: {}", old.version, new.version, new.panes)
    })
}

fn list_manifests(reply: AgentManifestStatusReply) -> Outcome {
    let rows = reply.manifests.into_iter().map(|it| {
        [it.agent, it.active_version.unwrap_or_default(), it.source, it.warning.unwrap_or_default()]
    });
    print_text(table("", ["AGENT", "VERSION", "SOURCE", "WARNING"], rows))
}
