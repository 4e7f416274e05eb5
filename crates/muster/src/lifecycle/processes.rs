//! The entry points of a session's two processes, the keeper and the server.

use std::process::ExitCode;

use anyhow::bail;
use muster_keeper::{Keeper, logging};
use muster_os::paths::Paths;
use muster_os::{file, stdio};

/// What Rust's runtime exits with after a panic.
const PANIC_EXIT: i32 = 101;

pub fn keep_in_foreground(paths: &Paths) -> anyhow::Result<ExitCode> {
    logging::init(&paths.log, "keeper");
    let Some(keeper) = Keeper::claim(paths)? else {
        bail!("a server is already running at {}", paths.api_socket.display());
    };
    keeper.run()?;
    Ok(ExitCode::SUCCESS)
}

/// Closing standard error tells the process that started this one that the sockets are there.
pub fn keep_in_background(paths: &Paths) -> anyhow::Result<ExitCode> {
    logging::init(&paths.log, "keeper");
    if let Some(keeper) = Keeper::claim(paths)? {
        let log = file::append_private(&paths.log).or_else(|_| file::append_private("/dev/null"));
        stdio::redirect_stderr(log?)?;
        keeper.run()?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn keep_for_running_server(paths: &Paths) -> anyhow::Result<ExitCode> {
    logging::init(&paths.log, "keeper");
    Keeper::adopt(paths)?.run()?;
    Ok(ExitCode::SUCCESS)
}

pub fn serve(paths: Paths) -> anyhow::Result<ExitCode> {
    logging::init(&paths.log, "server");
    // A panic in one task would leave the others with half-changed state. A new server is safer.
    std::panic::set_hook(Box::new(|panic| {
        log::error!("{panic}");
        std::process::exit(PANIC_EXIT);
    }));
    bail!("this build has no server")
}
