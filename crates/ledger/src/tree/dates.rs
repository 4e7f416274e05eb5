//! Keeping tools that know a file by its date from running the build of its earlier contents.
//!
//! `mv main.c.bak main.c` leaves a source older than its product, so make and cargo build nothing.
//! Python takes two contents of one size, written in the same second, for the same.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::Path,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use muster_os::folder;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW, UTIME_OMIT};

use super::Snapshot;
use crate::{Project, Result};

/// An editor that writes a new file and renames it takes less than this.
const SAVING: Duration = Duration::from_millis(250);

impl Project {
    /// A snapshot, after which builds see the files that were written since `last_run` as new.
    pub(crate) fn snapshot_for_run(
        &self,
        last_run: SystemTime,
        watched: Option<&str>,
    ) -> Result<Snapshot> {
        let known = watched.and_then(|tree| self.last_snapshot(tree));
        let (snapshot, listing) =
            known.map_or_else(|| self.snapshot_and_listing(Path::new("")), Ok)?;
        let since = last_run.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let mut redated = false;
        for file in listing.files.iter().filter(|it| it.entry.is_some() && it.changed >= since) {
            let path = self.path(&file.path);
            forget_bytecode(&path);
            redated |= is_backdated(&path) && set_to_now(&path).is_ok();
        }
        if redated { self.snapshot() } else { Ok(snapshot) }
    }
}

fn is_backdated(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|file| {
        let changed = Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
        file.is_file() && file.modified().is_ok_and(|at| at + SAVING < UNIX_EPOCH + changed)
    })
}

fn set_to_now(path: &Path) -> rustix::io::Result<()> {
    let [last_access, last_modification] =
        [UTIME_OMIT, UTIME_NOW].map(|tv_nsec| Timespec { tv_sec: 0, tv_nsec });
    let times = Timestamps { last_access, last_modification };
    rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)
}

fn forget_bytecode(source: &Path) {
    let Some(module) = source.file_name().and_then(|name| name.to_str()?.strip_suffix(".py"))
    else {
        return;
    };
    let (cache, start) = (source.with_file_name("__pycache__"), format!("{module}."));
    let is_compiled = |name: &str| name.starts_with(&start) && name.ends_with(".pyc");
    for path in folder::paths(&cache).filter(|_| !cache.is_symlink()) {
        if path.file_name().and_then(|name| name.to_str()).is_some_and(is_compiled) {
            let _ = fs::remove_file(path);
        }
    }
}
