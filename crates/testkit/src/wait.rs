//! Waiting on a condition, so that no test has to guess how long something takes.

use std::time::{Duration, Instant};

/// Generous, because only a failing test waits this long and the machine may be busy.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// Returns the first value that `check` gives, or panics naming `what`.
#[track_caller]
pub fn wait_for<T>(what: &str, check: impl FnMut() -> Option<T>) -> T {
    let Some(value) = poll(check) else { panic!("waited {PATIENCE:?} for {what}") };
    value
}

/// Returns once `check` holds, or panics naming `what`.
#[track_caller]
pub fn wait_until(what: &str, mut check: impl FnMut() -> bool) {
    wait_for(what, || check().then_some(()));
}

pub(crate) fn poll<T>(mut check: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if let Some(value) = check() {
            return Some(value);
        }
        // Checks often start a process, so they get rarer the longer the wait is.
        let pause = start.elapsed() / 4;
        std::thread::sleep(pause.clamp(Duration::from_millis(2), Duration::from_millis(100)));
    }
    None
}
