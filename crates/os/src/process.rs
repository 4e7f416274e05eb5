//! Inspecting, signalling and preparing processes.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use rustix::process::{Pid, Resource, Rlimit, WaitOptions};

pub use crate::signals::Signal;
use crate::{explain, system};

/// The most members of a group, or ancestors of a process, that are reported.
pub const MAX_RELATIVES: usize = 64;
const LOW_PRIORITY: i32 = 10;

/// A running process. `pid` and `start_time` together identify it, since ids are reused.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    pub group: u32,
    /// Its group is the one that has the keyboard of its terminal.
    pub is_in_foreground: bool,
    /// The kernel's short name for it, which is cut at about 15 bytes.
    pub name: String,
    pub argv: Vec<String>,
    pub cwd: Option<PathBuf>,
    /// In the system's own unit; good only for comparing.
    pub start_time: u64,
}

impl Process {
    /// Describes a process, unless it has ended.
    pub fn inspect(pid: u32) -> Option<Self> {
        Some(Self { argv: system::argv(pid), cwd: system::cwd(pid), ..system::outline(pid)? })
    }

    /// Whether this very process still runs.
    pub fn is_alive(&self) -> bool {
        start_time(self.pid) == Some(self.start_time)
    }
}

/// The members of a process group, the leader first and then by age. Scans no process table.
pub fn group_members(group: u32) -> Vec<Process> {
    let mut members: Vec<Process> = (system::group_candidates(group).into_iter())
        .filter_map(Process::inspect)
        .filter(|process| process.group == group)
        .take(MAX_RELATIVES)
        .collect();
    members.sort_by_key(|process| (process.pid != group, process.start_time, process.pid));
    members
}

/// Whether all of a group waits for something to happen: none runs, is stopped, or waits for a disk.
pub fn group_is_asleep(group: u32) -> bool {
    group_members(group).iter().all(|member| system::is_asleep(member.pid))
}

/// The other processes that started with `name=value` in their environment, which finds even
/// descendants that left their session. This scans the process table, so it is for rare use.
pub fn with_variable(name: &str, value: &str) -> Vec<u32> {
    let wanted = format!("{name}={value}");
    let has_it = |&pid: &u32| {
        system::environment(pid).split(|&byte| byte == 0).any(|entry| entry == wanted.as_bytes())
    };
    system::all_pids().into_iter().filter(|&pid| pid != std::process::id()).filter(has_it).collect()
}

/// All that a command has started, which was given `name=value` and may have led `session`.
///
/// The variable alone would not do: a program may clear its environment, and macOS hides that of
/// its own programs. So the session counts too, and every descendant of what is found.
pub fn started_under(session: Option<u32>, name: &str, value: &str) -> BTreeSet<u32> {
    let mut found = BTreeSet::from_iter(with_variable(name, value));
    let mut rest: Vec<_> = system::all_pids().into_iter().filter_map(system::outline).collect();
    rest.retain(|process| process.pid != std::process::id());
    let in_session =
        |process: &&Process| session.is_some() && session_leader(process.pid) == session;
    found.extend(rest.iter().filter(in_session).map(|process| process.pid));
    loop {
        let belongs = |it: &mut Process| found.contains(&it.parent) || found.contains(&it.group);
        let children: Vec<_> = rest.extract_if(.., belongs).map(|child| child.pid).collect();
        if children.is_empty() {
            return found;
        }
        found.extend(children);
    }
}

/// The process groups in the sessions that these processes lead. This scans the process table.
pub fn groups_in_sessions(leaders: &BTreeSet<u32>) -> BTreeSet<u32> {
    let belongs = |&pid: &u32| session_leader(pid).is_some_and(|leader| leaders.contains(&leader));
    let members = system::all_pids().into_iter().filter(belongs).filter_map(system::outline);
    members.map(|process| process.group).collect()
}

/// The processes whose working directory is in `folder`. This scans the process table.
pub fn working_in(folder: &Path) -> Vec<Process> {
    let is_inside = |&pid: &u32| cwd(pid).is_some_and(|cwd| cwd.starts_with(folder));
    system::all_pids().into_iter().filter(is_inside).filter_map(Process::inspect).collect()
}

/// A process's working directory.
pub use system::cwd;

pub fn parent(pid: u32) -> Option<u32> {
    system::outline(pid).map(|process| process.parent).filter(|&parent| parent > 0)
}

/// All that runs under a process.
pub use system::descendants;

/// The parent, its parent and so on.
pub fn ancestors(pid: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(parent(pid), |&pid| parent(pid)).take(MAX_RELATIVES)
}

/// The leader of the process's session. For a process in a pane, that is the pane's own process.
pub fn session_leader(pid: u32) -> Option<u32> {
    // SAFETY: `getsid` takes any number. libc is used because kernel threads give 0.
    let leader = unsafe { libc::getsid(pid.try_into().ok()?) };
    u32::try_from(leader).ok().filter(|&leader| leader > 0)
}

/// Whether the process is known to have the file open, which only Linux tells.
pub fn has_open(pid: u32, path: &Path) -> bool {
    cfg!(target_os = "linux") && system::may_have_open(pid, path)
}

/// See [`Process::start_time`].
pub fn start_time(pid: u32) -> Option<u64> {
    system::outline(pid).map(|process| process.start_time)
}

/// Whether the process runs. One that has ended but was not yet waited for does not.
pub fn is_alive(pid: u32) -> bool {
    system::outline(pid).is_some()
}

/// Whether the group has a member.
pub fn group_exists(group: u32) -> bool {
    target(group).is_ok_and(|group| rustix::process::test_kill_process_group(group).is_ok())
}

pub fn signal(pid: u32, signal: Signal) -> io::Result<()> {
    Ok(rustix::process::kill_process(target(pid)?, signal)?)
}

pub fn signal_group(group: u32, signal: Signal) -> io::Result<()> {
    Ok(rustix::process::kill_process_group(target(group)?, signal)?)
}

/// To `kill`, 0 means our own group and group 1 means every process.
fn target(pid: u32) -> io::Result<Pid> {
    let pid = i32::try_from(pid).ok().filter(|&pid| pid > 1).and_then(Pid::from_raw);
    pid.ok_or_else(|| rustix::io::Errno::SRCH.into())
}

/// Collects one child that has ended, if there is one.
pub fn reap_child() -> Option<(u32, ExitStatus)> {
    let (pid, status) = rustix::process::wait(WaitOptions::NOHANG).ok()??;
    Some((pid.as_raw_pid().unsigned_abs(), ExitStatus::from_raw(status.as_raw())))
}

/// The exit code as a shell reports it: 128 plus the number of a fatal signal.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}

/// Becomes readable when a process ends, which need not be a child of ours.
#[derive(Debug)]
pub struct ExitWatch(OwnedFd);

impl ExitWatch {
    pub fn new(pid: u32) -> io::Result<Self> {
        system::watch_exit(target(pid)?).map(Self)
    }
}

impl AsFd for ExitWatch {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Ways to set up a child process.
pub trait Prepare {
    /// Makes it lead a process group, so that [`signal_group`] reaches all that it starts.
    fn own_group(&mut self) -> &mut Self;
    /// Makes it lead a session, out of reach of our terminal's signals.
    fn own_session(&mut self) -> &mut Self;
    /// Has it give way to interactive work.
    fn low_priority(&mut self) -> &mut Self;
    /// Gives it the limit that [`raise_descriptor_limit`] found.
    fn descriptor_limit(&mut self, limit: DescriptorLimit) -> &mut Self;
}

impl Prepare for Command {
    fn own_group(&mut self) -> &mut Self {
        self.process_group(0)
    }

    fn own_session(&mut self) -> &mut Self {
        // SAFETY: the hook is one system call.
        unsafe { self.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) }
    }

    fn low_priority(&mut self) -> &mut Self {
        // SAFETY: the hook is one system call. It fails only if the priority is lower already.
        unsafe {
            self.pre_exec(|| rustix::process::setpriority_process(None, LOW_PRIORITY).or(Ok(())))
        }
    }

    fn descriptor_limit(&mut self, DescriptorLimit(limit): DescriptorLimit) -> &mut Self {
        // SAFETY: the hook is one system call.
        unsafe {
            self.pre_exec(move || rustix::process::setrlimit(Resource::Nofile, limit).or(Ok(())))
        }
    }
}

/// How many descriptors a process may have open.
#[derive(Clone, Copy, Debug)]
pub struct DescriptorLimit(Rlimit);

/// Lets this process open as many descriptors as the system allows, and returns the old limit.
/// Children should get that back: `select` breaks above 1,024.
pub fn raise_descriptor_limit() -> DescriptorLimit {
    let old = rustix::process::getrlimit(Resource::Nofile);
    let most = old.maximum.unwrap_or(u64::MAX).min(system::MAX_DESCRIPTORS);
    if old.current.is_some_and(|current| current < most) {
        let _ = rustix::process::setrlimit(Resource::Nofile, Rlimit { current: Some(most), ..old });
    }
    DescriptorLimit(old)
}

/// Whether `count` more descriptors fit. Gaps among the open ones make it err towards yes.
pub fn has_room_for_descriptors(count: u64) -> bool {
    let limit = rustix::process::getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let lowest_free = rustix::io::fcntl_dupfd_cloexec(io::stdin(), 0);
    lowest_free.is_ok_and(|fd| fd.as_raw_fd() as u64 + count <= limit)
}

/// Where this program was started from. After an upgrade, the new binary is there.
pub fn binary_path() -> io::Result<PathBuf> {
    system::installed_binary()
}

/// A program that can be run again even after its file was replaced or deleted.
#[derive(Debug)]
pub struct Executable {
    path: PathBuf,
    file: File,
}

impl Executable {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)
            .map_err(|error| explain(error, format_args!("cannot open {}", path.display())))?;
        Ok(Self { path: path.to_owned(), file })
    }

    /// The program that this process runs.
    pub fn current() -> io::Result<Self> {
        Ok(Self { path: binary_path()?, file: File::open(system::running_binary()?)? })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the path no longer leads to this program.
    pub fn is_replaced(&self) -> bool {
        let identity =
            |found: io::Result<std::fs::Metadata>| found.ok().map(|file| (file.dev(), file.ino()));
        identity(self.path.metadata()) != identity(self.file.metadata())
    }

    pub fn command(&self) -> Command {
        // The path is preferred because the process takes its name from it.
        let held = self.is_replaced().then(|| system::path_to_run(&self.file).ok()).flatten();
        let mut command = Command::new(held.as_ref().unwrap_or(&self.path));
        command.arg0(&self.path);
        command
    }
}

/// The first of these variables that the process started with.
pub fn variable(pid: u32, names: &[&str]) -> Option<String> {
    let environment = system::environment(pid);
    let environment = String::from_utf8_lossy(&environment);
    let value = |name| {
        environment.split('\0').find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='))
    };
    names.iter().copied().find_map(value).map(str::to_owned)
}

/// The program that a process runs, with links followed.
pub use system::executable;
