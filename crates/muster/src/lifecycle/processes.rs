//! The entry points of a session's two processes, the keeper and the server.

use std::process::ExitCode;

use anyhow::bail;
use muster_keeper::{Keeper, logging};
use muster_os::paths::Paths;
use muster_os::{file, signals, stdio};

use crate::Outcome;

pub fn keep_in_foreground(paths: &Paths) -> Outcome {
    begin(paths, "keeper")?;
    let Some(keeper) = Keeper::claim(paths)? else {
        bail!("a server is already running at {}", paths.api_socket.display());
    };
    keeper.run()?;
    Ok(ExitCode::SUCCESS)
}

/// Closing standard error tells the process that started this one that the sockets are there.
pub fn keep_in_background(paths: &Paths) -> Outcome {
    begin(paths, "keeper")?;
    if let Some(keeper) = Keeper::claim(paths)? {
        let log = file::append_private(&paths.log).or_else(|_| file::append_private("/dev/null"));
        stdio::redirect_stderr(log?)?;
        keeper.run()?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn keep_for_running_server(paths: &Paths) -> Outcome {
    begin(paths, "keeper")?;
    Keeper::adopt(paths)?.map(Keeper::run).transpose()?;
    Ok(ExitCode::SUCCESS)
}

pub fn serve(paths: Paths) -> Outcome {
    begin(&paths, "server")?;
    logging::exit_on_panic();
    muster_server::run(paths).map(|()| ExitCode::SUCCESS)
}

fn begin(paths: &Paths, role: &'static str) -> std::io::Result<()> {
    logging::init(&paths.log, role);
    signals::survive_file_size_limit()
}
