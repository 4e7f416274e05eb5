//! PTYs, descriptors, processes and paths: all that differs between systems.
//!
//! This is the only crate with `unsafe` code or `cfg(target_os)`. What Linux and macOS do
//! differently lies in `system`, as pairs of files that offer the same functions.

#![allow(unsafe_code)]

pub mod child;
pub mod confine;
pub mod env;
pub mod file;
pub mod folder;
pub mod git;
pub mod host;
pub mod load;
pub mod logout;
pub mod paths;
pub mod poll;
pub mod process;
pub mod pty;
pub mod shared_memory;
pub mod signals;
pub mod socket;
pub mod stdio;
pub mod watch;

#[cfg_attr(target_os = "linux", path = "system/linux.rs")]
#[cfg_attr(target_os = "macos", path = "system/macos.rs")]
mod system;

#[cfg_attr(target_os = "linux", path = "system/landlock.rs")]
#[cfg_attr(target_os = "macos", path = "system/seatbelt.rs")]
mod sandbox;

/// Whether one file watch covers a whole tree at no cost for each folder in it.
pub const WATCHES_TREES: bool = cfg!(target_os = "macos");

pub fn now_unix_ms() -> u64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as u64)
}

/// Puts what was being done in front of an error's message, and keeps its kind.
fn explain(error: impl Into<std::io::Error>, doing: impl std::fmt::Display) -> std::io::Error {
    let error = error.into();
    std::io::Error::new(error.kind(), format!("{doing}: {error}"))
}

/// Locks a mutex, also after a thread has panicked with it.
pub fn lock<T>(shared: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
