//! The session's rotating log, which the keeper and the server both write.

use std::io::Write;
use std::path::{Path, PathBuf};

use log::{LevelFilter, Metadata, Record};

/// The size at which the log is rotated.
pub const MAX_LOG_BYTES: u64 = 2 << 20;
/// How many rotated logs are kept.
pub const OLD_LOGS: u32 = 2;
/// What Rust's runtime exits with after a panic.
const PANIC_EXIT: i32 = 101;

struct FileLog {
    path: PathBuf,
    role: &'static str,
}

/// Sends the `log` macros to `path`, at the level in `MUSTER_LOG` or else `info`.
pub fn init(path: &Path, role: &'static str) {
    let level = muster_os::env::var("LOG").and_then(|level| level.parse().ok());
    if log::set_boxed_logger(Box::new(FileLog { path: path.to_owned(), role })).is_ok() {
        log::set_max_level(level.unwrap_or(LevelFilter::Info));
    }
}

/// Logs a panic and exits. Unwinding one task would leave the others with half-changed state,
/// and the keeper has a better server to offer.
pub fn exit_on_panic() {
    std::panic::set_hook(Box::new(|panic| {
        log::error!("{panic}");
        std::process::exit(PANIC_EXIT);
    }));
}

impl FileLog {
    fn rotate(&self) {
        let numbered = |number: u32| match number {
            0 => self.path.clone(),
            _ => self.path.with_added_extension(number.to_string()),
        };
        for number in (0..OLD_LOGS).rev() {
            let _ = std::fs::rename(numbered(number), numbered(number + 1));
        }
    }
}

impl log::Log for FileLog {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    /// Opens the file for each line, so that either process can rotate it under the other.
    fn log(&self, record: &Record) {
        if self.path.metadata().is_ok_and(|file| file.len() >= MAX_LOG_BYTES) {
            self.rotate();
        }
        // People read logs in terminals, and messages may quote a pane.
        let message = muster_text::blank_controls(&record.args().to_string());
        let (now, level, role, pid) =
            (jiff::Timestamp::now(), record.level(), self.role, std::process::id());
        let line = format!("{now:.3} {level:5} {role}[{pid}] {message}\n");
        if let Ok(mut file) = muster_os::file::append_private(&self.path) {
            let _ = file.write_all(line.as_bytes());
        }
    }

    fn flush(&self) {}
}

#[cfg(test)]
mod tests {
    use log::Log;

    use super::*;

    #[test]
    fn a_full_log_is_rotated_and_the_oldest_is_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let log = FileLog { path: folder.path().join("log"), role: "server" };
        for round in 1..=4 {
            log.log(&Record::builder().args(format_args!("round\x1b{round}")).build());
            let file = muster_os::file::append_private(&log.path).unwrap();
            file.set_len(MAX_LOG_BYTES).unwrap();
        }
        let text = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
        assert!(text("log").contains("round 4"));
        assert!(text("log.2").contains("round 2"));
        assert_eq!(folder.path().read_dir().unwrap().count(), 3);
    }
}
