//! `muster server` and its subcommands.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Context as _;
use muster_os::file::Lock;
use muster_os::paths::Paths;
use muster_os::process::{self, Signal};
use muster_protocol::api::*;
use serde_json::json;

use super::{ensure_server, processes, status};
use crate::call::{self, Api};
use crate::context::Context;
use crate::output::{self, Output, Table};

/// After this long without an answer, a stop goes to the keeper instead.
const STOP_REPLY_LIMIT: Duration = Duration::from_secs(3);
const STOP_LIMIT: Duration = Duration::from_secs(15);
/// Long enough for the keeper to give up on a new binary that hangs, and start the old one.
const UPGRADE_LIMIT: Duration = Duration::from_secs(90);
const CHECK_INTERVAL: Duration = Duration::from_millis(5);

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[arg(long, hide = true)]
    background: bool,
    // These two are `muster_keeper::SERVER_ARGS` and `ADOPT_ARGS`.
    #[arg(long, hide = true)]
    kept: bool,
    #[arg(long, hide = true)]
    adopt: bool,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
enum Command {
    /// Start the server in the background, unless it runs
    Start,
    /// End every pane and the server; the layout returns at the next start
    Stop,
    /// Hand the running panes to a new binary, or keep the old one if the new one fails
    Upgrade {
        /// The new binary [default: this one]
        #[arg(long, value_name = "PATH")]
        binary: Option<PathBuf>,
        #[command(flatten)]
        output: Output,
    },
    /// Read config.toml again
    ReloadConfig,
    /// Read the agent manifests again; changed files also apply by themselves
    ReloadAgentManifests,
    /// List the agent manifests in use
    AgentManifests(Output),
    #[command(hide = true)]
    UpdateAgentManifests(Output),
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let paths = call::paths(context)?;
    match args.command {
        None if args.kept => processes::serve(paths),
        None if args.adopt => processes::keep_for_running_server(&paths),
        None if args.background => processes::keep_in_background(&paths),
        None => processes::keep_in_foreground(&paths),
        Some(Command::Start) => start(&paths),
        Some(Command::Stop) => Ok(stop(&paths).map(|()| ExitCode::SUCCESS)?),
        Some(Command::Upgrade { binary, output }) => upgrade(&paths, binary, output),
        Some(Command::ReloadConfig) => print_reply(&paths, op::ServerReloadConfig(Empty {})),
        Some(Command::ReloadAgentManifests) => {
            print_reply(&paths, op::ServerReloadAgentManifests(Empty {}))
        }
        Some(Command::AgentManifests(output)) => list_manifests(&paths, output),
        Some(Command::UpdateAgentManifests(output)) => {
            let folder = paths.config_dir.join("agent-detection");
            let reason = format!(
                "muster downloads no manifests: upgrade muster, or put your own in {}",
                folder.display()
            );
            Ok(output.refuse(&ApiError::new("not_implemented", reason)))
        }
    }
}

fn start(paths: &Paths) -> anyhow::Result<ExitCode> {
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

fn upgrade(paths: &Paths, binary: Option<PathBuf>, output: Output) -> anyhow::Result<ExitCode> {
    let binary = binary.map_or_else(process::binary_path, std::path::absolute)?;
    let binary = binary.to_str().context("the binary's path is not UTF-8")?;
    let api = Api::at(paths).with_timeout(UPGRADE_LIMIT);
    let handoff = ServerLiveHandoff { import_exe: Some(binary.to_owned()), ..Default::default() };
    let upgraded = status::ask(&api).and_then(|old| {
        api.call_json(op::ServerLiveHandoff(handoff))?;
        let is_new_failure = |new: &ServerInfo| {
            new.upgrade_error.is_some() && new.upgrade_error != old.upgrade_error
        };
        let deadline = Instant::now() + UPGRADE_LIMIT;
        // The old server may still take a call or two, and drop them as it exits.
        while Instant::now() < deadline {
            match status::ask(&api) {
                Ok(new) if new.pid != old.pid || is_new_failure(&new) => return Ok((old, new)),
                Err(error) if error.code == "server_not_running" => return Err(error),
                _ => std::thread::sleep(CHECK_INTERVAL),
            }
        }
        Err(ApiError::new(
            "timeout",
            format!("no new server answered; see {}", paths.log.display()),
        ))
    });
    match upgraded {
        Err(error) => Ok(output.refuse(&error)),
        Ok((old, new)) => match &new.upgrade_error {
            Some(reason) => {
                let message = format!("{reason}; {} runs on with every pane", old.version);
                Ok(output.refuse(&ApiError::new("handoff_failed", message)))
            }
            None => output.result(&json!({ "server": new }), || {
                format!(
                    "upgraded from {} to {}; panes kept: {}",
                    old.version, new.version, new.panes
                )
            }),
        },
    }
}

/// Prints the whole reply, as the commands that herdr has do.
fn print_reply(paths: &Paths, operation: impl Operation) -> anyhow::Result<ExitCode> {
    let method = Method::from(operation);
    let id = call::request_id(method.description);
    match Api::at(paths).call_json(method) {
        Ok(result) => output::print_json(&json!({ "id": id, "result": result })),
        Err(error) => {
            output::complain_in_json(&json!({ "id": id, "error": error }));
            Ok(ExitCode::FAILURE)
        }
    }
}

fn list_manifests(paths: &Paths, output: Output) -> anyhow::Result<ExitCode> {
    let method = op::ServerAgentManifests(Empty {});
    if output.json {
        return print_reply(paths, method);
    }
    let manifests = Api::at(paths).call(method)?.manifests;
    let rows = manifests.into_iter().map(|manifest| {
        let (version, warning) = (manifest.active_version, manifest.warning);
        [manifest.agent, version.unwrap_or_default(), manifest.source, warning.unwrap_or_default()]
    });
    output::print_text(Table::new(["AGENT", "VERSION", "SOURCE", "WARNING"], rows))
}
