//! Sleeping until a file changes, which is how other processes follow a run.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use muster_os::watch;

use crate::RunFolder;

/// A user has only so many watches, and agents use them too. Without one, this often will do.
const UNWATCHED_INTERVAL: Duration = Duration::from_millis(500);
/// A busy run's changes are gathered for this long.
const REDRAW_INTERVAL: Duration = Duration::from_millis(50);

pub struct Changes {
    wakes: Receiver<()>,
    waker: SyncSender<()>,
    watcher: Option<watch::Watcher>,
}

impl Changes {
    /// The files need not exist yet, but their folders must.
    pub fn of(files: &[&Path]) -> Self {
        let (waker, wakes) = mpsc::sync_channel(1);
        let (sender, files) = (waker.clone(), Vec::from_iter(files.iter().map(PathBuf::from)));
        let watcher = watch::files(&files, move || _ = sender.try_send(()));
        Self { wakes, waker, watcher: watcher.ok() }
    }

    /// The return of `block`, which gets a thread of its own, counts as a change too.
    pub fn also_after(&self, block: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let waker = self.waker.clone();
        let wake = move || {
            block();
            let _ = waker.try_send(());
        };
        std::thread::Builder::new().spawn(wake).map(drop)
    }

    /// Waits for a change since the last call, and gives `false` once the deadline has passed.
    pub fn wait(&self, deadline: Option<Instant>) -> bool {
        let left =
            deadline.map_or(Duration::MAX, |it| it.saturating_duration_since(Instant::now()));
        let patience = if self.watcher.is_some() { left } else { left.min(UNWATCHED_INTERVAL) };
        let _ = self.wakes.recv_timeout(patience);
        !left.is_zero()
    }
}

/// Follows a run that another process carries out. The run's lock tells of its end, even by a kill.
pub struct RunWatch {
    changes: Changes,
    is_over: Arc<AtomicBool>,
}

impl RunWatch {
    pub fn new(run: &RunFolder, files: &[&Path]) -> io::Result<Self> {
        let (changes, is_over) = (Changes::of(files), Arc::new(AtomicBool::new(!run.is_running())));
        let (lock, flag) = (run.lock_path(), Arc::clone(&is_over));
        changes.also_after(move || {
            let _ = File::open(lock).and_then(|file| file.lock_shared());
            flag.store(true, Ordering::Release);
        })?;
        Ok(Self { changes, is_over })
    }

    pub fn is_over(&self) -> bool {
        self.is_over.load(Ordering::Acquire)
    }

    /// Waits until one of the files has changed or the run is over; `false` past the deadline.
    pub fn wait(&self, deadline: Option<Instant>) -> bool {
        let is_in_time = self.changes.wait(deadline);
        if !self.is_over() {
            std::thread::sleep(REDRAW_INTERVAL);
        }
        is_in_time
    }
}
