//! Telling hosts apart that share a home folder.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::file::{self, Lock};
use crate::{env, socket, system};

/// In a session's folder: the name and the machine id of the host that last ran it.
const MARK_FILE: &str = "host";
/// No session's name holds it.
pub(crate) const SEPARATOR: char = '@';
/// A keeper that has just taken its lock has not yet signed it, and looks like another host's.
const START_TIME: Duration = Duration::from_millis(500);

/// `first`, unless that is another host's. Then it is `first@HOST`, from now on.
///
/// `socket` and `lock` are those of a session that runs in `first`.
pub(crate) fn own_folder(first: PathBuf, socket: &Path, lock: &Path) -> PathBuf {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let mut own = first.clone().into_os_string();
    own.push(format!("{SEPARATOR}{}", env::host_name().replace(|c| !is_plain(c), "_")));
    let own = PathBuf::from(own);
    if own.exists() || is_foreign(&first, socket, lock) { own } else { first }
}

fn is_foreign(folder: &Path, socket: &Path, lock: &Path) -> bool {
    let mark = file::read_text(folder.join(MARK_FILE)).unwrap_or_default();
    match mark.split_once('\n') {
        // Another name alone proves nothing: laptops and containers change theirs.
        Some((name, id)) if name != env::host_name() => {
            system::is_network_folder(folder)
                || id.trim() != system::machine_id()
                || Lock::is_held(lock) && !Lock::holder(lock).is_some_and(system::shares_host_name)
        }
        _ => runs_elsewhere(socket, lock),
    }
}

/// A socket's file can be seen from every host, but called only on its own.
fn runs_elsewhere(socket: &Path, lock: &Path) -> bool {
    let deadline = Instant::now() + START_TIME;
    while Lock::is_held(lock)
        && Lock::holder(lock).is_none()
        && socket.exists()
        && !socket::is_listened_on(socket)
    {
        if Instant::now() > deadline {
            return true;
        }
        std::thread::sleep(START_TIME / 50);
    }
    false
}

/// Says in a session's folder that this host runs it.
pub fn mark(session_dir: &Path) -> io::Result<()> {
    let path = session_dir.join(MARK_FILE);
    let mark = format!("{}\n{}\n", env::host_name(), system::machine_id());
    if file::read_text(&path).is_ok_and(|found| found == mark) {
        return Ok(());
    }
    // Losing it to a power cut costs less than waiting for the disk at every first start.
    let file = file::append_private(path)?;
    file.set_len(0)?;
    io::Write::write_all(&mut &file, mark.as_bytes())
}

/// Whether other hosts may use the folder too: it is on NFS, SMB or a cluster's file system.
pub use system::is_network_folder;
