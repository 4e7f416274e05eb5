//! Linux: `/proc`, `memfd` and `pidfd`.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{FallocateFlags, MemfdFlags};
use rustix::net::{RecvFlags, SendFlags};
use rustix::process::{Pid, PidfdFlags};

use crate::load::{Load, Memory};
use crate::process::{MAX_RELATIVES, Process};

pub const SEND_FLAGS: SendFlags = SendFlags::NOSIGNAL;
pub const RECEIVE_FLAGS: RecvFlags = RecvFlags::CMSG_CLOEXEC;
/// The default of `fs.nr_open`.
pub const MAX_DESCRIPTORS: u64 = 1 << 20;
/// How many ids are tried, after a group's leader and before the newest process, on kernels
/// that do not list a process's children.
const PROBED_IDS: u32 = 256;

/// A process without its arguments and directory. Zombies and threads give `None`.
pub fn outline(pid: u32) -> Option<Process> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let fields: Vec<&str> = rest.split(' ').collect();
    // Numbered as in proc_pid_stat(5).
    let field = |number: usize| fields.get(number - 3).copied();
    let (state, exit_signal) = (field(3)?, field(38)?);
    if matches!(state, "Z" | "X") || exit_signal == "-1" {
        return None;
    }
    Some(Process {
        pid,
        parent: field(4)?.parse().ok()?,
        group: field(5)?.parse().ok()?,
        is_in_foreground: field(8) == field(5),
        name: name.to_owned(),
        start_time: field(22)?.parse().ok()?,
        ..Process::default()
    })
}

pub fn load(pid: u32) -> Option<Load> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let fields = Vec::from_iter(rest.split(' '));
    let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
    (!rest.starts_with(['Z', 'X'])).then_some(Load {
        pid,
        parent: field(4)? as u32,
        name: name.to_owned(),
        cpu_ms: (field(14)? + field(15)?) * 1000 / rustix::param::clock_ticks_per_second(),
        resident_bytes: field(24)? * rustix::param::page_size() as u64,
    })
}

/// The number after `key` in a file of the kernel's, or with an empty key, its first.
fn figure(file: impl AsRef<Path>, key: &str) -> Option<u64> {
    let text = fs::read_to_string(file).ok()?;
    text.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()
}

pub fn memory() -> Option<Memory> {
    let kilobytes = |key| Some(figure("/proc/meminfo", key)? << 10);
    let machine = Memory {
        total_bytes: kilobytes("MemTotal:")?,
        available_bytes: kilobytes("MemAvailable:")?,
    };
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let folders =
        groups.lines().filter_map(|line| match line.split_once(':')?.1.split_once(':')? {
            ("", path) => {
                Some((format!("/sys/fs/cgroup{path}"), ["memory.max", "memory.current"], ""))
            }
            ("memory", path) => Some((
                format!("/sys/fs/cgroup/memory{path}"),
                ["memory.limit_in_bytes", "memory.usage_in_bytes"],
                "total_",
            )),
            _ => None,
        });
    let capped = folders.flat_map(|(folder, [limit, usage], prefix)| {
        let of = |folder: &Path| {
            let total_bytes =
                figure(folder.join(limit), "").filter(|it| *it < machine.total_bytes)?;
            let cached = |list| {
                figure(folder.join("memory.stat"), &format!("{prefix}{list}_file ")).unwrap_or(0)
            };
            let used = figure(folder.join(usage), "")?
                .saturating_sub(cached("inactive") + cached("active"));
            Some(Memory { total_bytes, available_bytes: total_bytes.saturating_sub(used) })
        };
        Vec::from_iter(Path::new(&folder).ancestors().filter_map(of))
    });
    capped.chain([machine]).min_by_key(|it| it.available_bytes)
}

pub fn memory_kills() -> u64 {
    figure("/proc/vmstat", "oom_kill ").unwrap_or(0)
}

pub fn put_first_in_line(pid: u32) {
    // In thousandths of all memory. Anyone may raise it, and only root may lower it.
    const HANDICAP: i32 = 300;
    let own =
        fs::read_to_string("/proc/self/oom_score_adj").ok().and_then(|it| it.trim().parse().ok());
    let _ = fs::write(
        format!("/proc/{pid}/oom_score_adj"),
        (own.unwrap_or(0) + HANDICAP).min(1000).to_string(),
    );
}

pub fn is_asleep(pid: u32) -> bool {
    let stat = fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
    String::from_utf8_lossy(&stat).rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with('S'))
}

pub fn argv(pid: u32) -> Vec<String> {
    let line = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    let line = String::from_utf8_lossy(&line);
    // A program that renames itself pads the rest with NULs. Otherwise they are empty arguments.
    let title = Some(line.trim_end_matches('\0')).filter(|words| !words.contains('\0'));
    title.unwrap_or(&line).split_terminator('\0').map(str::to_owned).collect()
}

/// Entries that each end in NUL.
pub fn environment(pid: u32) -> Vec<u8> {
    fs::read(format!("/proc/{pid}/environ")).unwrap_or_default()
}

pub fn all_pids() -> Vec<u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub fn executable(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/exe")).ok()
}

pub fn cwd(pid: u32) -> Option<PathBuf> {
    let path = fs::read_link(format!("/proc/{pid}/cwd")).ok()?;
    Some(if path.exists() { path } else { without_deleted_mark(path) })
}

/// Linux adds this to the name of a file or a folder that has been deleted or replaced.
fn without_deleted_mark(path: PathBuf) -> PathBuf {
    let plain = path.as_os_str().as_bytes().strip_suffix(b" (deleted)");
    plain.map(|plain| OsStr::from_bytes(plain).into()).unwrap_or(path)
}

/// Ids that are in the group, possibly with threads among them.
pub fn group_candidates(group: u32) -> Vec<u32> {
    // SAFETY: `getpgid` takes any number.
    let in_group = |pid: &u32| unsafe { libc::getpgid(pid.cast_signed()) } == group.cast_signed();
    let leader = outline(group).filter(|_| Path::new("/proc/thread-self/children").exists());
    let Some(leader) = leader else {
        return nearby_ids(group).filter(in_group).collect();
    };
    // The other commands of a pipeline are the leader's siblings. The keeper's children are
    // left out, as each leads a session and there may be a thousand.
    let mut found = vec![group];
    if crate::process::session_leader(group) != Some(group) {
        found.extend(children(leader.parent).filter(|pid| *pid != group && in_group(pid)));
    }
    let mut visited = 0;
    while visited < found.len().min(MAX_RELATIVES) {
        found.extend(children(found[visited]).filter(in_group));
        visited += 1;
    }
    found
}

pub fn descendants(pid: u32) -> Vec<u32> {
    if !Path::new("/proc/thread-self/children").exists() {
        return crate::load::Table::read()
            .tree(pid, |_| false)
            .iter()
            .skip(1)
            .map(|it| it.pid)
            .collect();
    }
    let (mut found, mut visited) = (Vec::from_iter(children(pid)), 0);
    while let Some(&next) = found.get(visited) {
        found.extend(children(next));
        visited += 1;
    }
    found
}

fn children(pid: u32) -> impl Iterator<Item = u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    threads.flat_map(|thread| {
        let list = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        list.split_whitespace().filter_map(|pid| pid.parse().ok()).collect::<Vec<u32>>()
    })
}

/// Ids are handed out in order, so a group's members started soon after its leader or just now.
fn nearby_ids(leader: u32) -> impl Iterator<Item = u32> {
    let load = fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let newest = load.split_whitespace().last().and_then(|pid| pid.parse().ok()).unwrap_or(leader);
    let early = leader..leader.saturating_add(PROBED_IDS);
    let recent = newest.saturating_sub(PROBED_IDS).max(1)..=newest;
    early.clone().chain(recent.filter(move |pid| !early.contains(pid)))
}

pub fn watch_exit(pid: Pid) -> io::Result<OwnedFd> {
    Ok(rustix::process::pidfd_open(pid, PidfdFlags::empty())?)
}

pub fn installed_binary() -> io::Result<PathBuf> {
    std::env::current_exe().map(without_deleted_mark)
}

pub fn running_binary() -> io::Result<PathBuf> {
    Ok("/proc/self/exe".into())
}

pub fn path_to_run(binary: &File) -> io::Result<PathBuf> {
    Ok(format!("/proc/self/fd/{}", binary.as_raw_fd()).into())
}

pub fn peer_user(socket: BorrowedFd<'_>) -> io::Result<u32> {
    Ok(peer(socket)?.uid)
}

pub fn peer_pid(socket: BorrowedFd<'_>) -> Option<u32> {
    u32::try_from(peer(socket).ok()?.pid).ok().filter(|&pid| pid > 0)
}

/// Through libc, because a peer in another PID namespace has id 0, which rustix cannot hold.
fn peer(socket: BorrowedFd<'_>) -> io::Result<libc::ucred> {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut len = size_of_val(&peer) as libc::socklen_t;
    // SAFETY: `peer` is the type that this option writes, and `len` is its size.
    let status = unsafe {
        libc::getsockopt(
            socket.as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_PEERCRED,
            (&raw mut peer).cast(),
            &mut len,
        )
    };
    if status == 0 { Ok(peer) } else { Err(io::Error::last_os_error()) }
}

pub fn anonymous_memory() -> io::Result<OwnedFd> {
    Ok(rustix::fs::memfd_create("muster", MemfdFlags::CLOEXEC)?)
}

/// Faults in all the pages with one call. Kernels before 5.14 refuse.
pub fn populate(pages: &mut [u8]) -> bool {
    // SAFETY: the memory is ours, and this advice does not change its contents.
    unsafe { libc::madvise(pages.as_mut_ptr().cast(), pages.len(), libc::MADV_POPULATE_WRITE) == 0 }
}

pub fn punch_hole(memory: BorrowedFd<'_>, range: &Range<usize>) -> bool {
    let mode = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
    rustix::fs::fallocate(memory, mode, range.start as u64, range.len() as u64).is_ok()
}

/// Whether the process has the file open.
pub fn may_have_open(pid: u32, path: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|found| (found.dev(), found.ino()));
    let mut open = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    identity(path).is_some_and(|file| open.any(|fd| identity(&fd.path()) == Some(file)))
}

/// Whether a change of this host's name would be the process's too, which a container's is not.
pub fn shares_host_name(pid: u32) -> bool {
    fs::read_link(format!("/proc/{pid}/ns/uts")).ok() == fs::read_link("/proc/self/ns/uts").ok()
}

/// Empty where there is none, as in most containers.
pub fn machine_id() -> String {
    crate::file::read_text("/etc/machine-id").unwrap_or_default().trim().to_owned()
}

pub fn is_network_folder(folder: &Path) -> bool {
    // `f_type` of NFS, SMB in its three forms, Lustre, GPFS, Ceph, both AFS, BeeGFS, GFS2 and OCFS2.
    const SHARED: [u32; 12] = [
        0x6969,
        0x517b,
        0xff53_4d42,
        0xfe53_4d42,
        0x0bd0_0bd0,
        0x4750_4653,
        0x00c3_6400,
        0x5346_414f,
        0x6b41_4653,
        0x1983_0326,
        0x0116_1970,
        0x7461_636f,
    ];
    rustix::fs::statfs(folder).is_ok_and(|found| SHARED.contains(&(found.f_type as u32)))
}

pub fn watch_removal(files: &[&Path]) -> io::Result<Vec<OwnedFd>> {
    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
    let watch = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
    for file in files {
        // A file that is open outlives its name, and only its count of links changes.
        inotify::add_watch(&watch, *file, WatchFlags::ATTRIB | WatchFlags::MOVE_SELF)?;
        if let Some(folder) = file.parent() {
            inotify::add_watch(&watch, folder, WatchFlags::MOVE_SELF)?;
        }
    }
    Ok(vec![watch])
}
