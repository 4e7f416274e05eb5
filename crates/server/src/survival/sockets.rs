//! Accepting callers, and listening again when a socket's file was deleted.

use std::io;
use std::os::fd::AsFd;
use std::rc::Rc;
use std::time::Duration;

use muster_os::file::RemovalWatch;

use crate::{Handle, api, clients, readiness};

/// Lets whoever deletes a whole folder finish, before it is made again.
const PAUSE: Duration = Duration::from_millis(200);

/// Ends only with an error.
pub async fn accept_callers(handle: &Handle) -> io::Result<()> {
    let unread = Rc::new(api::Unread::default());
    loop {
        let [api, wire] = handle.with(|server| server.keeper.listeners())?;
        tokio::select! {
            failed = readiness::accept(api, |socket| api::serve(handle.clone(), Rc::clone(&unread), socket)) => failed?,
            failed = readiness::accept(wire, |socket| clients::serve(handle.clone(), socket)) => failed?,
            watched = until_bound_again(handle) => watched?,
        }
    }
}

async fn until_bound_again(handle: &Handle) -> io::Result<()> {
    let paths = handle.with(|server| server.paths.clone());
    loop {
        // Made before the look, so that nothing can happen unseen between the two.
        let watch = RemovalWatch::new(&[&paths.api_socket, &paths.wire_socket, &paths.lock])
            .and_then(|watch| {
                Ok((readiness::for_reading(watch.as_fd().try_clone_to_owned()?)?, watch))
            });
        match handle.with(|server| server.keeper.mend_sockets(&paths)) {
            Ok(true) => {
                log::warn!("a socket or the lock was deleted, and is made again");
                let _ = muster_os::host::mark(&paths.session_dir);
                return Ok(());
            }
            Ok(false) => {}
            Err(error) => handle.with(|server| {
                server.notice(format!("new callers cannot reach this session: {error}"))
            }),
        }
        match watch {
            Ok((changes, _watch)) => drop(changes.readable().await?),
            Err(error) => {
                log::warn!("a deleted socket will not be noticed: {error}");
                std::future::pending().await
            }
        }
        tokio::time::sleep(PAUSE).await;
    }
}
