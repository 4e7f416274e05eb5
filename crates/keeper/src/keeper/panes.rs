//! The keeper's panes: starting their processes, seeing them end, and ending them.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::process::Command;
use std::time::{Duration, Instant};

use muster_os::process::{self, DescriptorLimit, ExitWatch, Prepare, Signal};
use muster_os::pty;

use crate::SPARE_DESCRIPTORS;
use crate::journal::Journal;
use crate::protocol::{Event, HandedPane, Spawn};

/// How long a process has after each signal before it gets the next.
const GRACE: Duration = Duration::from_millis(250);

enum Life {
    /// SIGCHLD tells of its end.
    Child,
    /// An earlier keeper started it.
    Adopted(ExitWatch),
    Ended(Option<i32>),
}

pub struct Pane {
    pub pid: u32,
    pty: OwnedFd,
    journal: OwnedFd,
    life: Life,
}

impl Pane {
    pub fn fds(&self) -> [BorrowedFd<'_>; 2] {
        [self.pty.as_fd(), self.journal.as_fd()]
    }

    /// The id of a process that ended may be another's by now.
    fn running_pid(&self) -> Option<u32> {
        (!matches!(self.life, Life::Ended(_))).then_some(self.pid)
    }
}

/// A process group that was told to end, and the signal that it gets if it has not.
struct Ending {
    group: u32,
    next: Signal,
    at: Instant,
}

#[derive(Default)]
pub struct Panes {
    held: BTreeMap<u64, Pane>,
    endings: Vec<Ending>,
}

impl Panes {
    pub fn len(&self) -> usize {
        self.held.len()
    }

    pub fn spawn(&mut self, key: u64, spawn: &Spawn, limit: DescriptorLimit) -> io::Result<&Pane> {
        let (program, arguments) =
            spawn.argv.split_first().ok_or_else(|| io::Error::other("the command is empty"))?;
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&spawn.cwd).descriptor_limit(limit);
        for name in &spawn.env_remove {
            command.env_remove(name);
        }
        command.env("PWD", &spawn.cwd).envs(spawn.env.iter().cloned());
        let journal = Journal::allocate(self.len())?;
        let (pty, child) = pty::spawn(command, spawn.cols, spawn.rows)?;
        self.hang_up(key);
        Ok(self.held.entry(key).or_insert(Pane {
            pid: child.id(),
            pty,
            journal,
            life: Life::Child,
        }))
    }

    pub fn adopt(&mut self, HandedPane { key, pid }: HandedPane, [pty, journal]: [OwnedFd; 2]) {
        let watch = ExitWatch::new(pid).ok();
        let life = match watch.filter(|_| process::has_room_for_descriptors(SPARE_DESCRIPTORS / 2))
        {
            Some(watch) => Life::Adopted(watch),
            // Never reporting its end is better than reporting one that did not happen.
            None if process::is_alive(pid) => Life::Child,
            None => Life::Ended(None),
        };
        self.held.insert(key, Pane { pid, pty, journal, life });
    }

    pub fn to_hand_over(&self) -> impl Iterator<Item = (HandedPane, [BorrowedFd<'_>; 2])> {
        self.held.iter().map(|(&key, pane)| (HandedPane { key, pid: pane.pid }, pane.fds()))
    }

    /// The ends that no server has dealt with.
    pub fn exits(&self) -> impl Iterator<Item = Event> {
        self.held.iter().filter_map(|(&key, pane)| match pane.life {
            Life::Ended(code) => Some(Event::Exited { key, code }),
            _ => None,
        })
    }

    pub fn watches(&self) -> impl Iterator<Item = (u32, BorrowedFd<'_>)> {
        self.held.values().filter_map(|pane| match &pane.life {
            Life::Adopted(watch) => Some((pane.pid, watch.as_fd())),
            _ => None,
        })
    }

    pub fn note_exit(&mut self, pid: u32, code: Option<i32>) -> Option<Event> {
        let (&key, pane) =
            self.held.iter_mut().find(|(_, pane)| pane.running_pid() == Some(pid))?;
        pane.life = Life::Ended(code);
        Some(Event::Exited { key, code })
    }

    pub fn hang_up(&mut self, key: u64) {
        let Some(pane) = self.held.remove(&key) else { return };
        let foreground = pty::foreground_group(&pane.pty);
        self.end(pane.running_pid().into_iter().chain(foreground).collect());
    }

    /// Unlike the close of one pane, this also ends background jobs.
    pub fn hang_up_all(&mut self) {
        let panes = std::mem::take(&mut self.held);
        let leaders: BTreeSet<u32> = panes.values().filter_map(Pane::running_pid).collect();
        if !leaders.is_empty() {
            self.end(&process::groups_in_sessions(&leaders) | &leaders);
        }
    }

    fn end(&mut self, groups: BTreeSet<u32>) {
        for group in groups {
            let _ = process::signal_group(group, Signal::HUP);
            let _ = process::signal_group(group, Signal::CONT);
            self.endings.push(Ending { group, next: Signal::TERM, at: Instant::now() + GRACE });
        }
    }

    /// When the next signal is due; `None` once all that was hung up has ended.
    pub fn deadline(&self) -> Option<Instant> {
        self.endings.iter().map(|ending| ending.at).min()
    }

    pub fn escalate(&mut self, now: Instant) {
        self.endings.retain_mut(|ending| {
            if now < ending.at {
                return process::group_exists(ending.group);
            }
            let signal = std::mem::replace(&mut ending.next, Signal::KILL);
            ending.at = now + GRACE;
            process::signal_group(ending.group, signal).is_ok() && signal != Signal::KILL
        });
    }
}
