//! macOS: `libproc`, POSIX shared memory and `kqueue`.

use std::ffi::{CStr, OsStr};
use std::fs::{File, Permissions};
use std::io::{self, Seek};
use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};
use std::{mem, ptr};

use rustix::net::{RecvFlags, SendFlags};
use rustix::process::Pid;
use rustix::shm;

use crate::load::{Load, Memory};
use crate::process::{MAX_RELATIVES, Process};

pub const SEND_FLAGS: SendFlags = SendFlags::empty();
pub const RECEIVE_FLAGS: RecvFlags = RecvFlags::empty();
/// `OPEN_MAX`, above which `setrlimit` refuses.
pub const MAX_DESCRIPTORS: u64 = 10_240;

/// A process without its arguments and directory. Zombies give `None`.
pub fn outline(pid: u32) -> Option<Process> {
    // SAFETY: this flavour fills a `proc_bsdinfo`.
    let info = unsafe { pid_info::<libc::proc_bsdinfo>(pid, libc::PROC_PIDTBSDINFO) };
    let Some(info) = info else { return outline_of_other_user(pid) };
    (info.pbi_status != libc::SZOMB).then(|| Process {
        pid,
        parent: info.pbi_ppid,
        group: info.pbi_pgid,
        is_in_foreground: info.e_tpgid == info.pbi_pgid,
        name: String::from_utf8_lossy(&until_nul(&info.pbi_comm)).into_owned(),
        start_time: info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec,
        ..Process::default()
    })
}

/// All that macOS tells about the likes of `sudo` and `login`. It lacks the start time.
fn outline_of_other_user(pid: u32) -> Option<Process> {
    // SAFETY: this flavour fills a `proc_bsdshortinfo`.
    let info: libc::proc_bsdshortinfo = unsafe { pid_info(pid, libc::PROC_PIDT_SHORTBSDINFO) }?;
    (info.pbsi_status != libc::SZOMB).then(|| Process {
        pid,
        parent: info.pbsi_ppid,
        group: info.pbsi_pgid,
        name: String::from_utf8_lossy(&until_nul(&info.pbsi_comm)).into_owned(),
        ..Process::default()
    })
}

pub fn load(pid: u32) -> Option<Load> {
    // SAFETY: this flavour fills a `proc_taskallinfo`.
    let info = unsafe { pid_info::<libc::proc_taskallinfo>(pid, libc::PROC_PIDTASKALLINFO) }?;
    // The times are in ticks of this clock, which on Intel are nanoseconds.
    let ticks_per_ms = system_figure(c"hw.tbfrequency").unwrap_or(1_000_000_000) / 1000;
    Some(Load {
        pid,
        parent: info.pbsd.pbi_ppid,
        name: String::from_utf8_lossy(&until_nul(&info.pbsd.pbi_comm)).into_owned(),
        cpu_ms: (info.ptinfo.pti_total_user + info.ptinfo.pti_total_system) / ticks_per_ms.max(1),
        resident_bytes: info.ptinfo.pti_resident_size,
    })
}

/// A number of four or eight bytes. Every Mac is little-endian.
fn system_figure(name: &CStr) -> Option<u64> {
    let (mut value, mut len) = (0u64, size_of::<u64>());
    // SAFETY: the kernel writes at most `len` bytes.
    let status = unsafe {
        libc::sysctlbyname(name.as_ptr(), (&raw mut value).cast(), &mut len, ptr::null_mut(), 0)
    };
    check(status).ok().map(|_| value)
}

pub fn memory() -> Option<Memory> {
    let (total_bytes, free_percent) =
        (system_figure(c"hw.memsize")?, system_figure(c"kern.memorystatus_level")?);
    Some(Memory { total_bytes, available_bytes: total_bytes / 100 * free_percent })
}

pub fn memory_kills() -> u64 {
    0
}

/// macOS goes by size alone.
pub fn put_first_in_line(_pid: u32) {}

pub fn is_asleep(pid: u32) -> bool {
    // SAFETY: this flavour fills a `proc_taskallinfo`.
    let info = unsafe { pid_info::<libc::proc_taskallinfo>(pid, libc::PROC_PIDTASKALLINFO) };
    info.is_none_or(|info| info.pbsd.pbi_status != libc::SSTOP && info.ptinfo.pti_numrunning == 0)
}

pub fn argv(pid: u32) -> Vec<String> {
    let area = argument_area(pid).unwrap_or_default();
    // The count, the program's path, NULs for alignment, and then the arguments.
    let parse = || {
        let (count, rest) = area.split_first_chunk()?;
        let rest = &rest[CStr::from_bytes_until_nul(rest).ok()?.count_bytes()..];
        let arguments = rest.split(|&byte| byte == 0).skip_while(|piece| piece.is_empty());
        let arguments = arguments.take(u32::from_ne_bytes(*count) as usize);
        Some(arguments.map(|argument| String::from_utf8_lossy(argument).into_owned()).collect())
    };
    parse().unwrap_or_default()
}

/// Entries that each end in NUL.
pub fn environment(pid: u32) -> Vec<u8> {
    let area = argument_area(pid).unwrap_or_default();
    let Some((count, rest)) = area.split_first_chunk() else { return Vec::new() };
    let after_path = rest.split(|&byte| byte == 0).skip(1).skip_while(|piece| piece.is_empty());
    after_path.skip(u32::from_ne_bytes(*count) as usize).collect::<Vec<_>>().join(&0)
}

pub fn all_pids() -> Vec<u32> {
    // SAFETY: the first call only counts; the second writes at most `size` bytes of process ids.
    unsafe {
        // With room for those that start between the calls.
        let mut pids = vec![0u32; 2 * libc::proc_listallpids(ptr::null_mut(), 0).max(0) as usize];
        let size = size_of_val(&pids[..]) as libc::c_int;
        libc::proc_listallpids(pids.as_mut_ptr().cast(), size);
        pids.into_iter().filter(|&pid| pid != 0).collect()
    }
}

fn argument_area(pid: u32) -> Option<Vec<u8>> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid.try_into().ok()?];
    let mut len = 0;
    // SAFETY: the first call only reports the size; the second writes at most `len` bytes.
    unsafe {
        check(libc::sysctl(name.as_mut_ptr(), 3, ptr::null_mut(), &mut len, ptr::null_mut(), 0))
            .ok()?;
        let mut area = vec![0u8; len];
        check(libc::sysctl(
            name.as_mut_ptr(),
            3,
            area.as_mut_ptr().cast(),
            &mut len,
            ptr::null_mut(),
            0,
        ))
        .ok()?;
        area.truncate(len);
        Some(area)
    }
}

pub fn executable(pid: u32) -> Option<PathBuf> {
    let mut path = [0u8; libc::PROC_PIDPATHINFO_MAXSIZE as usize];
    // SAFETY: the kernel writes at most the given length.
    let length = unsafe {
        libc::proc_pidpath(pid.try_into().ok()?, path.as_mut_ptr().cast(), path.len() as u32)
    };
    let length = usize::try_from(length).ok().filter(|&length| length > 0)?;
    Some(OsStr::from_bytes(&path[..length]).into())
}

pub fn cwd(pid: u32) -> Option<PathBuf> {
    // SAFETY: this flavour fills a `proc_vnodepathinfo`.
    let info: libc::proc_vnodepathinfo = unsafe { pid_info(pid, libc::PROC_PIDVNODEPATHINFO) }?;
    let path = until_nul(info.pvi_cdir.vip_path.as_flattened());
    (!path.is_empty()).then(|| OsStr::from_bytes(&path).into())
}

/// # Safety
/// `T` must be the plain C structure that `flavor` fills.
unsafe fn pid_info<T>(pid: u32, flavor: libc::c_int) -> Option<T> {
    let size = size_of::<T>() as libc::c_int;
    // SAFETY: zeroes are a valid `T`, and the kernel writes at most `size` bytes.
    unsafe {
        let mut info: T = mem::zeroed();
        (libc::proc_pidinfo(pid.try_into().ok()?, flavor, 0, (&raw mut info).cast(), size) == size)
            .then_some(info)
    }
}

fn until_nul(text: &[libc::c_char]) -> Vec<u8> {
    text.iter().map(|&byte| byte as u8).take_while(|&byte| byte != 0).collect()
}

pub fn descendants(pid: u32) -> Vec<u32> {
    crate::load::Table::read().tree(pid, |_| false).iter().skip(1).map(|it| it.pid).collect()
}

/// Ids that are in the group.
pub fn group_candidates(group: u32) -> Vec<u32> {
    let mut pids = [0u32; MAX_RELATIVES];
    let size = size_of_val(&pids) as libc::c_int;
    // SAFETY: the kernel writes at most `size` bytes of process ids.
    unsafe { libc::proc_listpgrppids(group.cast_signed(), pids.as_mut_ptr().cast(), size) };
    pids.into_iter().filter(|&pid| pid != 0).collect()
}

pub fn watch_exit(pid: Pid) -> io::Result<OwnedFd> {
    let exit = libc::kevent {
        ident: pid.as_raw_pid() as usize,
        filter: libc::EVFILT_PROC,
        flags: libc::EV_ADD,
        fflags: libc::NOTE_EXIT,
        data: 0,
        udata: ptr::null_mut(),
    };
    // SAFETY: `kqueue` returns a descriptor that nothing else owns, and `exit` is one valid change.
    unsafe {
        let queue = OwnedFd::from_raw_fd(check(libc::kqueue())?);
        check(libc::kevent(queue.as_raw_fd(), &exit, 1, ptr::null_mut(), 0, ptr::null()))?;
        Ok(queue)
    }
}

/// A copy that [`path_to_run`] made is started under the name of its original.
pub fn installed_binary() -> io::Result<PathBuf> {
    let running = running_binary()?;
    let real = |path: &Path| path.canonicalize().ok();
    let is_copy = real(&crate::paths::scratch_dir())
        .is_some_and(|copies| running.parent().and_then(real) == Some(copies));
    let original = std::env::args_os().next().map(PathBuf::from);
    Ok(original.filter(|path| is_copy && path.is_absolute()).unwrap_or(running))
}

pub fn running_binary() -> io::Result<PathBuf> {
    std::env::current_exe()
}

/// macOS cannot run a file by its descriptor, so this makes a copy. The signature is in the file.
pub fn path_to_run(mut binary: &File) -> io::Result<PathBuf> {
    let (folder, found) = (crate::paths::create_scratch_dir()?, binary.metadata()?);
    let path = folder.join(format!("muster-{}-{}", found.ino(), found.mtime()));
    if !path.exists() {
        let mut copy = tempfile::NamedTempFile::new_in(&folder)?;
        binary.rewind()?;
        io::copy(&mut binary, &mut copy)?;
        copy.as_file().set_permissions(Permissions::from_mode(0o700))?;
        copy.persist(&path)?;
    }
    Ok(path)
}

pub fn peer_user(socket: BorrowedFd<'_>) -> io::Result<u32> {
    let (mut user, mut group) = (0, 0);
    // SAFETY: both pointers are to integers of the right type.
    check(unsafe { libc::getpeereid(socket.as_raw_fd(), &mut user, &mut group) })?;
    Ok(user)
}

pub fn peer_pid(socket: BorrowedFd<'_>) -> Option<u32> {
    let mut pid: libc::pid_t = 0;
    let mut len = size_of_val(&pid) as libc::socklen_t;
    // SAFETY: `pid` is the type that this option writes, and `len` is its size.
    let status = unsafe {
        libc::getsockopt(
            socket.as_raw_fd(),
            libc::SOL_LOCAL,
            libc::LOCAL_PEERPID,
            (&raw mut pid).cast(),
            &mut len,
        )
    };
    check(status).ok().and(pid.try_into().ok())
}

pub fn anonymous_memory() -> io::Result<OwnedFd> {
    // The name may have 31 bytes, and is needed only until it is unlinked.
    let nanos = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().subsec_nanos();
    let name = format!("/muster-{}-{nanos}", std::process::id());
    let flags = shm::OFlags::CREATE | shm::OFlags::EXCL | shm::OFlags::RDWR;
    let memory = shm::open(&name, flags, shm::Mode::RUSR | shm::Mode::WUSR)?;
    shm::unlink(&name)?;
    Ok(memory)
}

/// macOS has no call for this.
pub fn populate(_pages: &mut [u8]) -> bool {
    false
}

/// macOS cannot take pages out of a shared memory object.
pub fn punch_hole(_memory: BorrowedFd<'_>, _range: &Range<usize>) -> bool {
    false
}

fn check(status: libc::c_int) -> io::Result<libc::c_int> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(status) }
}

/// macOS does not say cheaply what a process has open, so this asks whether it is a muster.
pub fn may_have_open(pid: u32, _path: &Path) -> bool {
    let (theirs, ours) = (outline(pid), outline(std::process::id()));
    theirs.zip(ours).is_some_and(|(it, ours)| it.name == ours.name || it.name.starts_with("muster"))
}

pub fn shares_host_name(_pid: u32) -> bool {
    true
}

pub fn machine_id() -> String {
    let (mut id, patience) = ([0; 16], libc::timespec { tv_sec: 1, tv_nsec: 0 });
    // SAFETY: `id` has the 16 bytes of a UUID. A failure leaves it zero.
    unsafe { libc::gethostuuid(id.as_mut_ptr(), &patience) };
    format!("{:032x}", u128::from_be_bytes(id))
}

pub fn is_network_folder(folder: &Path) -> bool {
    rustix::fs::statfs(folder).is_ok_and(|found| found.f_flags & libc::MNT_LOCAL as u32 == 0)
}

/// A socket cannot be opened to watch it, so this watches the first file's folder. The watch lasts
/// while that descriptor is open, which is therefore kept.
pub fn watch_removal(files: &[&Path]) -> io::Result<Vec<OwnedFd>> {
    let folder = files.first().and_then(|file| file.parent()).ok_or(io::ErrorKind::NotFound)?;
    let folder = OwnedFd::from(File::open(folder)?);
    let change = libc::kevent {
        ident: folder.as_raw_fd() as usize,
        filter: libc::EVFILT_VNODE,
        flags: libc::EV_ADD | libc::EV_CLEAR,
        fflags: libc::NOTE_WRITE | libc::NOTE_DELETE | libc::NOTE_RENAME,
        data: 0,
        udata: ptr::null_mut(),
    };
    // SAFETY: `kqueue` returns a descriptor that nothing else owns, and `change` is one valid change.
    unsafe {
        let queue = OwnedFd::from_raw_fd(check(libc::kqueue())?);
        check(libc::kevent(queue.as_raw_fd(), &change, 1, ptr::null_mut(), 0, ptr::null()))?;
        Ok(vec![queue, folder])
    }
}
