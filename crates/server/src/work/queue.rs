//! The machine's one queue for checks that run by themselves.
//!
//! A run holds a lock on one of a few files, which all of the user's servers on this host share.
//! Within a server, the worktree in view goes first, and then the one that has waited longest.

use std::fs::{File, TryLockError};
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use muster_os::lock;

/// Another server's run ends without a word, so the first in line tries the locks this often.
const RETRY: Duration = Duration::from_millis(250);
/// A machine may be short of memory all day, and a verdict has to come in the end.
const MAX_WAIT_FOR_MEMORY: Duration = Duration::from_secs(5 * 60);

#[derive(Default)]
pub struct Queue {
    line: Mutex<Line>,
    moved: Condvar,
}

#[derive(Default)]
struct Line {
    /// Each one's number and worktree.
    waiting: Vec<(u64, PathBuf)>,
    numbers_given: u64,
    rules: Rules,
}

#[derive(Clone, Default, PartialEq)]
pub struct Rules {
    pub lock_folder: PathBuf,
    /// 0 stands for half the cores.
    pub runs_at_once: usize,
    pub memory_is_short: bool,
    pub in_view: Option<PathBuf>,
}

/// A place in the line. Dropping it leaves.
pub struct Ticket {
    pub number: u64,
    queue: Arc<Queue>,
}

/// Room for one run, until it is dropped.
pub struct Room {
    lock: File,
    queue: Arc<Queue>,
}

impl Queue {
    pub fn follow(&self, rules: Rules) {
        if std::mem::replace(&mut lock(&self.line).rules, rules.clone()) != rules {
            self.moved.notify_all();
        }
    }

    pub fn join(self: &Arc<Self>, worktree: PathBuf) -> Ticket {
        let mut line = lock(&self.line);
        line.numbers_given += 1;
        let number = line.numbers_given;
        line.waiting.push((number, worktree));
        Ticket { number, queue: Arc::clone(self) }
    }

    /// Blocks until there is room for this ticket. `None` if it was dropped first.
    pub fn wait(self: &Arc<Self>, number: u64) -> Option<io::Result<Room>> {
        let (mut line, joined) = (lock(&self.line), Instant::now());
        loop {
            let lacks_memory = line.rules.memory_is_short && joined.elapsed() < MAX_WAIT_FOR_MEMORY;
            let position = line.waiting.iter().position(|(it, _)| *it == number)?;
            let in_view = line.rules.in_view.as_ref();
            let first = line.waiting.iter().position(|(_, it)| Some(it) == in_view).unwrap_or(0);
            if position != first {
                line = self.moved.wait(line).unwrap_or_else(PoisonError::into_inner);
            } else if !lacks_memory && let Some(lock) = take_free_lock(&line.rules).transpose() {
                line.waiting.remove(position);
                self.moved.notify_all();
                return Some(lock.map(|lock| Room { lock, queue: Arc::clone(self) }));
            } else {
                line =
                    self.moved.wait_timeout(line, RETRY).unwrap_or_else(PoisonError::into_inner).0;
            }
        }
    }
}

fn take_free_lock(rules: &Rules) -> io::Result<Option<File>> {
    let half_the_cores =
        || std::thread::available_parallelism().map_or(1, |it| it.get() / 2).max(1);
    let count = if rules.runs_at_once == 0 { half_the_cores() } else { rules.runs_at_once };
    muster_os::file::create_private_dir(&rules.lock_folder)?;
    for number in 0..count {
        let file = File::create(rules.lock_folder.join(number.to_string()))?;
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::WouldBlock) => {}
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
    Ok(None)
}

impl Drop for Ticket {
    fn drop(&mut self) {
        lock(&self.queue.line).waiting.retain(|(number, _)| *number != self.number);
        self.queue.moved.notify_all();
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        // Closing would not do while a child that is about to start holds a copy.
        let _ = self.lock.unlock();
        self.queue.moved.notify_all();
    }
}
