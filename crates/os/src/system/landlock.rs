//! Confinement on Linux, by landlock(7).

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    path_beneath_rules,
};

pub fn command(program: &str, writable: &[PathBuf]) -> io::Result<Command> {
    let rules = rules(writable).ok().flatten().ok_or_else(|| {
        io::Error::new(io::ErrorKind::Unsupported, "that takes Linux 5.19 with Landlock turned on")
    })?;
    let mut command = Command::new(program);
    // SAFETY: the hook is two system calls, and owns the descriptor.
    unsafe {
        command.pre_exec(move || {
            let (on, unused): (libc::c_ulong, libc::c_ulong) = (1, 0);
            let failed = libc::prctl(libc::PR_SET_NO_NEW_PRIVS, on, unused, unused, unused) != 0
                || libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0) != 0;
            if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
        });
    }
    Ok(command)
}

fn rules(writable: &[PathBuf]) -> Result<Option<OwnedFd>, RulesetError> {
    // Version 1 forbids every move between folders, which builds need. Version 3 adds truncation.
    let rules = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V2))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_write(ABI::V3))?
        .create()?
        .add_rules(path_beneath_rules(writable, AccessFs::from_write(ABI::V3)))?;
    Ok(rules.into())
}

pub fn temporary_folders() -> Vec<PathBuf> {
    vec!["/tmp".into(), "/dev/shm".into()]
}
