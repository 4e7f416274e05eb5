//! A terminal's whole state as bytes, so that another process can carry on from the same byte.

use bincode::config::{self, Config};
use bincode::serde::{decode_from_slice, encode_into_std_write};
use serde_bytes::{ByteBuf, Bytes};

use crate::Terminal;
use crate::scan::Scanner;
use crate::screen::Screen;

const MAGIC: &[u8] = b"MTRM";
/// Raise it with any change to what is stored, and keep reading the older versions.
const VERSION: u8 = 1;

#[derive(Debug, thiserror::Error)]
pub enum RestoreError {
    #[error("the data is not a terminal checkpoint")]
    NotACheckpoint,
    #[error("the terminal checkpoint has version {0}, and this muster reads version {VERSION}")]
    Version(u8),
    #[error("the terminal checkpoint is damaged: {0}")]
    Damaged(String),
}

/// The limit stops a damaged length from asking for all memory.
fn encoding() -> impl Config {
    config::standard().with_limit::<{ 1 << 30 }>()
}

impl Terminal {
    /// Valid after any byte, also inside a character, a sequence or a synchronized update.
    pub fn checkpoint(&self) -> Vec<u8> {
        let screen = &self.screen;
        let mut out = Vec::with_capacity(screen.history.heap_bytes() + 4096);
        out.extend_from_slice(MAGIC);
        out.push(VERSION);
        let parts = (
            &screen.state,
            &screen.history,
            screen.save_rows(),
            &self.scanner.unfinished,
            Bytes::new(&self.held),
        );
        encode_into_std_write(parts, &mut out, encoding()).expect("plain data encodes into memory");
        out
    }

    pub fn restore(checkpoint: &[u8]) -> Result<Terminal, RestoreError> {
        let body = match checkpoint.strip_prefix(MAGIC) {
            Some([VERSION, body @ ..]) => body,
            Some([version, ..]) => return Err(RestoreError::Version(*version)),
            _ => return Err(RestoreError::NotACheckpoint),
        };
        let ((state, history, rows, unfinished, held), _) = decode_from_slice(body, encoding())
            .map_err(|error| RestoreError::Damaged(error.to_string()))?;
        let mut scanner = Scanner::default();
        scanner.unfinished = unfinished;
        Ok(Terminal {
            screen: Screen::restore(state, history, rows),
            scanner,
            held: ByteBuf::into_vec(held),
        })
    }
}
