//! The life of a server process: taking over from the keeper, serving, and stopping.

use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

use muster_keeper::{Event, Link};
use muster_os::paths::Paths;
use muster_protocol::wire::{Farewell, ToClient};
use muster_session::TerminalId;
use tokio::signal::unix::{SignalKind, signal};

use crate::{Handle, Server, api, clients, moments, readiness, settings};

/// How long clients get to read the farewell.
const FAREWELL_TIME_LIMIT: Duration = Duration::from_millis(200);

/// Serves until told to stop. It must be started by a keeper.
pub fn run(paths: Paths) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let tasks = tokio::task::LocalSet::new();
    let served = tasks.block_on(&runtime, async { tokio::task::spawn_local(serve(paths)).await });
    // Work on other threads, such as a check, must not hold up the exit.
    drop(tasks);
    runtime.shutdown_background();
    Ok(served??)
}

async fn serve(paths: Paths) -> io::Result<()> {
    let (keeper, inheritance) = Link::inherit()?;
    let handle = Server::create(paths, keeper);
    let stop = handle.with(|server| {
        settings::reload(server);
        moments::started(server);
        server.keeper.ready();
        server.stop.clone()
    });
    let (mut terminate, mut hangup, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::hangup())?,
        signal(SignalKind::interrupt())?,
    );
    tokio::select! {
        failed = readiness::accept(inheritance.api_listener, |socket| api::serve(handle.clone(), socket)) => failed?,
        failed = readiness::accept(inheritance.wire_listener, |socket| clients::serve(handle.clone(), socket)) => failed?,
        ended = follow_keeper(&handle) => ended?,
        () = stop.notified() => {}
        _ = terminate.recv() => {}
        _ = hangup.recv() => {}
        _ = interrupt.recv() => {}
    }
    handle.with(|server| server.clients.broadcast(&ToClient::Farewell(Farewell::Stopped)));
    let all_left = handle.until(|server| server.clients.iter().next().is_none().then_some(()));
    let _ = tokio::time::timeout(FAREWELL_TIME_LIMIT, all_left).await;
    handle.with(|server| {
        moments::stopping(server);
        server.keeper.finish();
    });
    Ok(())
}

/// Ends when the keeper says to stop.
async fn follow_keeper(handle: &Handle) -> io::Result<()> {
    let listen = || {
        readiness::for_reading(handle.with(|server| server.keeper.as_fd().try_clone_to_owned())?)
    };
    let mut link = listen()?;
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
                Event::Stop => return Ok(()),
                Event::KeeperLost => {
                    handle.with(|server| {
                        let panes = server
                            .panes
                            .iter()
                            .map(|(id, pane)| (id.0, pane.pid, pane.pty.as_fd(), &pane.journal));
                        server.keeper.replace_keeper(panes)
                    })?;
                    link = listen()?;
                }
            }
        }
    }
}
