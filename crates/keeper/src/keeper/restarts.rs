//! Which binary to start after a server has died, and when to stop trying.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use muster_os::process::{Executable, Signal};

use super::pulse::ANSWER_LIMIT;
use crate::protocol::Start;

/// After this many failed starts in a row, the keeper stops restarting of its own accord.
const MAX_FAILED_STARTS: u32 = 8;
/// A server that crashes sooner than this after its start has not really started.
const SETTLING_TIME: Duration = Duration::from_secs(5);

enum Upgrade {
    /// The old server has yet to exit.
    Asked(std::io::Result<Executable>),
    /// The new server has yet to say that it is ready.
    OnTrial { fallback: Executable },
}

pub struct Restarts {
    pub binary: Executable,
    /// What the next server is told.
    pub start: Start,
    pub failed_starts: u32,
    upgrade: Option<Upgrade>,
}

impl Restarts {
    pub fn new(binary: Executable) -> Self {
        Self { binary, start: Start::Fresh, failed_starts: 0, upgrade: None }
    }

    pub fn is_exhausted(&self) -> bool {
        self.failed_starts >= MAX_FAILED_STARTS
    }

    pub fn ask_upgrade(&mut self, binary: &Path) {
        self.upgrade = Some(Upgrade::Asked(Executable::open(binary)));
    }

    pub fn note_ready(&mut self) {
        self.upgrade = None;
    }

    /// Lets installing a fixed binary rescue the panes of a server that cannot start.
    pub fn take_installed_binary(&mut self) {
        if let Ok(installed) = Executable::open(self.binary.path()) {
            self.binary = installed;
        }
    }

    /// `status` is unknown for a server that was not our child; `uptime` counts from its ready.
    pub fn note_exit(&mut self, status: Option<ExitStatus>, uptime: Option<Duration>) {
        let how = status.map_or_else(|| "unknown cause".to_owned(), |status| status.to_string());
        // One that never gets ready after a crash or a hang is likely stuck on the same output.
        let is_repeat = uptime.is_none() && matches!(self.start, Start::Crashed { .. });
        let killed = status.is_none_or(|status| status.signal() == Some(Signal::KILL.as_raw()));
        if self.upgrade.is_some() {
            return self.note_failure(how);
        }
        if uptime.is_some_and(|uptime| killed || uptime >= SETTLING_TIME) {
            self.failed_starts = 0;
        } else {
            self.failed_starts += 1;
        }
        log::error!("the server died ({how})");
        self.start = if killed && !is_repeat { Start::Killed } else { Start::Crashed { how } };
    }

    /// Like [`Restarts::note_exit`], for a server that was killed because it did not answer.
    pub fn note_hang(&mut self) {
        let how = format!("it gave no answer for {} s", ANSWER_LIMIT.as_secs());
        if self.upgrade.is_some() {
            return self.note_failure(how);
        }
        self.start = Start::Crashed { how };
    }

    /// No server runs, for this reason. That moves an upgrade on to its next step.
    pub fn note_failure(&mut self, how: String) {
        self.start = match self.upgrade.take() {
            Some(Upgrade::Asked(Ok(binary))) => {
                log::info!("upgrading to {}", binary.path().display());
                let fallback = std::mem::replace(&mut self.binary, binary);
                self.upgrade = Some(Upgrade::OnTrial { fallback });
                Start::Upgraded
            }
            Some(Upgrade::Asked(Err(error))) => Start::UpgradeFailed { reason: error.to_string() },
            Some(Upgrade::OnTrial { fallback }) => {
                let failed = std::mem::replace(&mut self.binary, fallback);
                Start::UpgradeFailed {
                    reason: format!("{} did not start ({how})", failed.path().display()),
                }
            }
            None => {
                log::error!("cannot start a server: {how}");
                self.failed_starts += 1;
                return;
            }
        };
    }
}
