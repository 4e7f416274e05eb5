//! The server's description of the session, kept in shared memory for its successor.

use std::io;
use std::os::fd::OwnedFd;

use muster_os::shared_memory::{self, SharedMemory};

/// The longest state that can be kept.
const MAX_STATE_BYTES: usize = 64 << 20;
const HEADER_BYTES: usize = 8;
/// Under a `ulimit -v`, the state takes one of this many parts of it.
const SHARES: usize = 32;

/// Two slots, and one word that holds the current one's length and, in its lowest bit, its index.
pub(crate) struct StateSlots(SharedMemory);

impl StateSlots {
    pub fn allocate() -> io::Result<OwnedFd> {
        shared_memory::create((HEADER_BYTES + 2 * MAX_STATE_BYTES).min(shared_memory::room(SHARES)))
    }

    pub fn map(fd: OwnedFd) -> io::Result<Self> {
        SharedMemory::map(fd).map(Self)
    }

    pub fn load(&self) -> Option<Vec<u8>> {
        let current = self.0.word(0) as usize;
        let state = self.0[self.slot_start(current & 1)..].get(..current >> 1)?;
        (!state.is_empty()).then(|| state.to_vec())
    }

    pub fn save(&mut self, state: &[u8]) -> io::Result<()> {
        if state.len() > self.slot_bytes() {
            let limit = self.slot_bytes();
            return Err(io::Error::other(format!("the session's state is over {limit} bytes")));
        }
        let spare = !self.0.word(0) as usize & 1;
        let start = self.slot_start(spare);
        self.0[start..][..state.len()].copy_from_slice(state);
        self.0.set_word(0, (state.len() << 1 | spare) as u64);
        Ok(())
    }

    fn slot_bytes(&self) -> usize {
        (self.0.len().saturating_sub(HEADER_BYTES) / 2).min(MAX_STATE_BYTES)
    }

    fn slot_start(&self, slot: usize) -> usize {
        HEADER_BYTES + slot * self.slot_bytes()
    }
}
