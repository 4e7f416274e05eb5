//! Starting, attaching to, upgrading and stopping servers.

mod attach;
pub mod health;
mod processes;
mod server;
mod session;
mod start;
mod status;

use std::process::ExitCode;

pub use self::attach::{
    attach, attach_to_pane, attach_without_session, local_interface, run_interface,
};
pub use self::start::ensure_server;
use crate::context::Context;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run the server in the foreground, or start, stop, upgrade or reload it
    Server(server::Args),
    /// Show whether the server runs, and its version beside this binary's
    Status(status::Args),
    /// List, attach to, stop and delete named sessions
    Session {
        #[command(subcommand)]
        command: session::Command,
    },
}

pub fn run(command: Command, context: &Context) -> anyhow::Result<ExitCode> {
    match command {
        Command::Server(args) => server::run(args, context),
        Command::Status(args) => status::run(args, context),
        Command::Session { command } => session::run(command),
    }
}
