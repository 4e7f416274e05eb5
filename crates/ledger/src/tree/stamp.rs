//! Telling from metadata alone that a file has not been written.
//!
//! A stamp is a digest of size, inode, mode, mtime and ctime to the nanosecond. No program can set
//! a ctime back, so an edit changes the stamp unless it falls in the same step of the kernel's clock.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    path::Path,
    time::{Duration, Instant},
};

use rustix::fs::{Stat, Timespec, Timestamps, UTIME_NOW};

use crate::{Error, Result};

/// The kernel's clock for file times moves in steps; within one, two edits look alike.
const CLOCK_STEP: Duration = Duration::from_millis(30);
const WHOLE_SECONDS_CLOCK_STEP: Duration = Duration::from_secs(2);

pub(crate) fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

pub(crate) fn stamp(file: &Stat) -> u64 {
    let times = (file.st_mtime, file.st_mtime_nsec);
    let changed = (file.st_ctime, file.st_ctime_nsec);
    digest((file.st_size, file.st_ino, file.st_mode, times, changed))
}

fn changed(file: &Stat) -> Duration {
    Duration::new(file.st_ctime.max(0) as u64, file.st_ctime_nsec as u32)
}

/// The file system's own time, which on a network is not this machine's.
pub(crate) struct Clock {
    began: Duration,
    since: Instant,
}

impl Clock {
    /// Starts by touching a file in `folder`.
    pub fn start(folder: &Path) -> Result<Self> {
        let (since, path) = (Instant::now(), folder.join("clock"));
        let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
        let touched = muster_os::file::append_private(&path).and_then(|file| {
            rustix::fs::futimens(&file, &Timestamps { last_access: now, last_modification: now })?;
            Ok(rustix::fs::fstat(&file)?)
        });
        Ok(Self { began: changed(&touched.map_err(Error::io)?), since })
    }

    /// Whether the file's stamp vouches for all that was read of it since this clock started.
    pub fn is_settled(&self, file: &Stat) -> bool {
        let step = if file.st_ctime_nsec == 0 { WHOLE_SECONDS_CLOCK_STEP } else { CLOCK_STEP };
        let (changed, began) = (changed(file), self.began);
        // A time in the future is from before the clock was set back.
        changed.saturating_add(step) < began
            || changed > began + self.since.elapsed() + WHOLE_SECONDS_CLOCK_STEP
    }

    pub fn settled_stamp(&self, file: &Stat) -> Option<u64> {
        self.is_settled(file).then(|| stamp(file))
    }

    /// Like [`Self::settled_stamp`], for a file that need not exist.
    pub fn settled_stamp_at(&self, path: &Path) -> Option<u64> {
        rustix::fs::stat(path).map_or(Some(0), |file| self.settled_stamp(&file))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_settled_long_before_or_long_after_the_present_but_not_near_it() {
        let file = rustix::fs::fstat(tempfile::tempfile().unwrap()).unwrap();
        let at = |began| Clock { began, since: Instant::now() }.is_settled(&file);
        let (written, hour) = (changed(&file), Duration::from_secs(3600));
        assert_eq!([at(written + hour), at(written), at(written - hour)], [true, false, true]);
    }
}
