//! The second keeper of an upgrade, for the moment in which there is no server to replace the first.
//!
//! It holds a copy of everything and waits on a socket. The other end, the *leash*, goes from the old
//! server to the keeper and on to the new server. A byte on it says that the stand-by is not needed.
//! Its end without one says that all who held it have died.

use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use muster_os::poll;
use muster_os::process::ExitWatch;

/// A process's descriptors close a moment before its end is reported.
const DYING_TIME: Duration = Duration::from_secs(2);

pub(crate) struct Leash(pub OwnedFd);

impl Leash {
    pub fn dismiss(self) {
        let _ = UnixStream::from(self.0).write(&[0]);
    }
}

/// Waits until the upgrade is over, and tells whether the session is left without a keeper.
pub(super) fn is_needed(mut leash: &UnixStream, keeper: u32) -> bool {
    let keeper = ExitWatch::new(keeper);
    while !poll::readable(leash, None).unwrap_or(true) {}
    // The old server may have died before it handed the leash to a keeper that is well.
    !matches!(leash.read(&mut [0]), Ok(1))
        && keeper
            .ok()
            .is_none_or(|keeper| poll::readable(keeper, Some(DYING_TIME)).unwrap_or(false))
}
