//! The life of a server process: taking over from the keeper, serving, and stopping.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use muster_keeper::{Event, Inheritance, Link};
use muster_os::paths::Paths;
use muster_protocol::wire::{Farewell, ToClient};
use muster_session::TerminalId;
use tokio::io::unix::AsyncFd;
use tokio::signal::unix::{SignalKind, signal};

use crate::{Handle, Server, moments, panes, readiness, settings, survival};

/// How long clients get to read the farewell.
const FAREWELL_TIME_LIMIT: Duration = Duration::from_millis(200);
const KEEPER_RETRY: Duration = Duration::from_secs(1);

/// Serves until told to stop. It must be started by a keeper.
pub fn run(paths: Paths) -> anyhow::Result<()> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().build_local(Default::default())?;
    let served = runtime.block_on(async { tokio::task::spawn_local(serve(paths)).await });
    // Work on other threads, such as a check, must not hold up the exit.
    runtime.shutdown_background();
    served?
}

async fn serve(paths: Paths) -> anyhow::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let (keeper, inheritance) = Link::inherit()?;
    let Inheritance { panes, state, start, failed_starts } = inheritance;
    // A full disk must not stop the start.
    let _ = muster_os::host::mark(&paths.session_dir);
    let handle = Server::create(paths, keeper);
    let stop = handle.with(|server| {
        settings::reload(server);
        moments::starting(server);
        if let Err(error) = survival::revive(server, panes, state, start, failed_starts) {
            // Returning would save this empty session over the state that the old binary needs.
            log::error!("cannot take over: {error}");
            std::process::exit(1);
        }
        moments::started(server);
        crate::worktrees::expire_trash(server);
        server.keeper.ready();
        server.stop.clone()
    });
    tokio::select! {
        failed = survival::accept_callers(&handle) => failed?,
        ended = follow_keeper(&handle) => ended?,
        () = stop.notified() => handle.with(survival::stop_requested),
        _ = terminate.recv() => {}
        _ = hangup.recv() => {}
        _ = interrupt.recv() => {}
    }
    handle.with(|server| server.clients.broadcast(&ToClient::Farewell(Farewell::Stopped)));
    let all_left = handle.until(|server| server.clients.iter().next().is_none().then_some(()));
    let _ = tokio::time::timeout(FAREWELL_TIME_LIMIT, all_left).await;
    handle.with(|server| {
        moments::stopping(server);
        server.keeper.finish(&server.paths);
    });
    Ok(())
}

/// Ends when the keeper says to stop.
async fn follow_keeper(handle: &Handle) -> io::Result<()> {
    let mut link = listen(handle)?;
    loop {
        link.readable().await?.clear_ready();
        for event in handle.with(|server| server.keeper.events()) {
            match event {
                Event::Exited { key, code } => {
                    handle.with(|server| server.drain_output(TerminalId(key)));
                    // Those who wait for its last words get to read them.
                    tokio::task::yield_now().await;
                    handle.with(|server| server.process_exited(TerminalId(key), code));
                }
                Event::Ping => {}
                Event::Stop => return Ok(()),
                Event::KeeperLost => link = replace_keeper(handle).await,
            }
        }
    }
}

fn listen(handle: &Handle) -> io::Result<AsyncFd<OwnedFd>> {
    readiness::for_reading(handle.with(|server| server.keeper.as_fd().try_clone_to_owned())?)
}

/// Never gives up: this server is now all that holds the panes open.
async fn replace_keeper(handle: &Handle) -> AsyncFd<OwnedFd> {
    log::error!("the keeper died; starting another");
    loop {
        let replaced =
            handle.with(|server| server.keeper.replace_keeper(panes::held(&server.panes)));
        match replaced.and_then(|()| listen(handle)) {
            Ok(link) => return link,
            Err(error) => log::error!("cannot start a keeper: {error}"),
        }
        tokio::time::sleep(KEEPER_RETRY).await;
    }
}
