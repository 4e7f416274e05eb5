//! What a watcher of one call sees. A resume does not need it, so a failed write is let go.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Write};

use muster_os::file::append_private;
use muster_workflow::Key;

use crate::RunFolder;

const MAX_BYTES: usize = 4 << 20;

pub struct Transcript {
    file: File,
    written: Cell<usize>,
}

impl Transcript {
    pub fn open(run: &RunFolder, key: &Key) -> io::Result<Self> {
        Ok(Self { file: append_private(run.call_file(key, "log"))?, written: Cell::new(0) })
    }

    pub fn add(&self, line: &str) {
        self.add_bytes([line, "\n"].concat().as_bytes());
    }

    pub fn add_bytes(&self, bytes: &[u8]) {
        let room = MAX_BYTES - self.written.get();
        let kept = &bytes[..bytes.len().min(room)];
        self.written.set(self.written.get() + kept.len());
        let _ = (&self.file).write_all(kept);
        if room > 0 && kept.len() == room {
            let _ = (&self.file).write_all("\n── the rest is left out\n".as_bytes());
        }
    }
}
