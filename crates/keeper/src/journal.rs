//! A pane's history in shared memory: a checkpoint of its terminal, and all that came after.
//!
//! The server can be killed between any two instructions, so one word, the [`Commit`], says what
//! counts, and every change ends by storing it. The one gap is between `read` taking bytes from
//! the PTY and that store. The log is therefore zero beyond its end, and recovery takes what it
//! finds there: trailing NULs are all it can miss, and terminals ignore those.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use muster_os::shared_memory::{self, SharedMemory};

/// Half of it is the output between checkpoints in a flood: enough that they cost little beside
/// parsing. The other half is room for the reads between becoming full and the checkpoint.
const LOG_BYTES: usize = 8 << 20;
/// The longest compressed checkpoint.
const SLOT_BYTES: usize = 128 << 20;
/// A journal's length, unless a `ulimit` makes it shorter.
const USUAL_BYTES: usize = LOG_START + LOG_BYTES + 2 * SLOT_BYTES;
/// The header, a log of two blocks, and one block for each slot.
const LEAST_BYTES: usize = 5 * BLOCK;
/// Under a `ulimit -v`, journals get smaller as panes get more, so that all of them take under
/// half of it: each takes one part in this many times the number of panes.
const SHARES_PER_PANE: usize = 16;
const FEWEST_PANES: usize = 16;
/// A longer checkpoint is compressed even in a flood, which holds two.
const MAX_UNCOMPRESSED: usize = 32 << 20;
const FULL_RESIZES: usize = 64;
const MAX_RESIZES: usize = 256;
const MAX_READ: usize = 64 << 10;
/// What a Linux PTY delivers at once.
const MIN_READ: usize = 4 << 10;
const MAX_GROWTH: usize = 256 << 10;
/// A multiple of every page size, so that whole pages are given back.
const BLOCK: usize = 64 << 10;
const LOG_START: usize = BLOCK;

/// A replay that crashes the server drops the output at once. One that ends in SIGKILL may be
/// chance or the out-of-memory killer, and does so only when that keeps happening.
pub(crate) const STRIKES_TO_DROP: u64 = 5;

/// The words of the header.
mod word {
    /// 0 for this layout.
    pub const FORMAT: usize = 0;
    pub const COMMIT: usize = 1;
    /// How much of the log the terminal has seen.
    pub const PARSED: usize = 2;
    pub const REPLAYING: usize = 3;
    pub const STRIKES: usize = 4;
    /// Set while the checkpoint and the log do not add up to all output.
    pub const GAP: usize = 5;
    /// One for each slot.
    pub const SLOT_LENS: usize = 6;
    /// How much of the log kept its pages when it was emptied in a flood.
    pub const KEPT: usize = 8;
    /// 0, or one more than [`CutInput::paste_end_owed`](super::CutInput).
    pub const CUT_INPUT: usize = 9;
    /// Each holds a position in the log, the columns and the rows.
    pub const RESIZES: usize = 16;
}

#[derive(Clone, Copy, Debug, Default)]
struct Commit {
    len: usize,
    resizes: usize,
    slot: usize,
    /// The log was emptied, but may not be zero yet.
    wiping: bool,
}

impl Commit {
    fn unpack(word: u64, layout: Layout) -> Self {
        Self {
            len: (word as u32 as usize).min(layout.log),
            resizes: usize::from((word >> 32) as u16).min(MAX_RESIZES),
            slot: (word >> 48 & 1) as usize,
            wiping: word >> 49 & 1 == 1,
        }
    }

    fn pack(self) -> u64 {
        self.len as u64
            | (self.resizes as u64) << 32
            | (self.slot as u64) << 48
            | u64::from(self.wiping) << 49
    }
}

/// One thing that happened to a terminal after its checkpoint.
#[derive(Debug, PartialEq, Eq)]
pub enum Record {
    /// Output that the last server acted on: its queries were answered and its alerts raised.
    Output(Vec<u8>),
    /// Output that the last server read, but died before it had parsed.
    Unparsed(Vec<u8>),
    Resize {
        cols: u16,
        rows: u16,
    },
}

/// What it takes to rebuild a terminal.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Recovered {
    pub checkpoint: Option<Vec<u8>>,
    pub records: Vec<Record>,
    /// Some output is missing, because it crashed the server or found no room.
    pub dropped_output: bool,
}

/// Input was still waiting for the program when the server ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CutInput {
    /// How many bytes of a bracketed paste's end marker the program still waits for.
    pub paste_end_owed: usize,
}

/// The lengths of the log and of each slot, which follow from that of the whole.
#[derive(Clone, Copy, Debug)]
struct Layout {
    log: usize,
    slot: usize,
}

impl Layout {
    fn within(len: usize) -> Self {
        let blocks = |len: usize| len / BLOCK * BLOCK;
        let log = blocks(len / 4).clamp(2 * BLOCK, LOG_BYTES);
        Self { log, slot: blocks((len - LOG_START - log) / 2).min(SLOT_BYTES) }
    }

    fn slot_start(self, slot: usize) -> usize {
        LOG_START + self.log + slot * self.slot
    }
}

#[derive(Debug)]
pub struct Journal {
    memory: SharedMemory,
    layout: Layout,
    commit: Commit,
    /// How much of the log has its pages. A `read` that faults while the process is being killed
    /// loses the bytes that it took from the PTY.
    resident: usize,
}

impl Journal {
    /// The memory for one more pane, in a session that has `panes`.
    pub(crate) fn allocate(panes: usize) -> io::Result<OwnedFd> {
        let room = shared_memory::room(SHARES_PER_PANE * panes.max(FEWEST_PANES));
        shared_memory::create(room.clamp(LEAST_BYTES, USUAL_BYTES))
    }

    pub(crate) fn map(fd: OwnedFd) -> io::Result<Self> {
        let memory = SharedMemory::map(fd)?;
        if memory.len() < LEAST_BYTES || memory.word(word::FORMAT) != 0 {
            return Err(io::Error::other("a pane's journal is of a later version of muster"));
        }
        let layout = Layout::within(memory.len());
        let commit = Commit::unpack(memory.word(word::COMMIT), layout);
        let mut journal = Self { memory, layout, commit, resident: commit.len };
        if commit.wiping {
            journal.resident = layout.log;
            journal.empty_log(commit.slot);
        }
        Ok(journal)
    }

    /// Reads from a PTY into the journal, and returns the new bytes: none once the PTY is closed.
    /// Call [`Journal::mark_parsed`] when the terminal has seen them.
    pub fn read_from(&mut self, pty: impl AsFd) -> io::Result<&[u8]> {
        if self.resident - self.commit.len < MIN_READ {
            self.make_room();
        }
        let start = LOG_START + self.commit.len;
        let end = (LOG_START + self.resident).min(start + MAX_READ);
        let count = muster_os::pty::read(pty, &mut self.memory[start..end])?;
        self.store(Commit { len: self.commit.len + count, ..self.commit });
        Ok(&self.memory[start..start + count])
    }

    /// Notes that all output so far was acted on, so that a replay does not answer it again.
    pub fn mark_parsed(&mut self) {
        self.memory.set_word(word::PARSED, self.commit.len as u64);
    }

    pub fn note_resize(&mut self, cols: u16, rows: u16) {
        let index = self.commit.resizes.min(MAX_RESIZES - 1);
        let entry = (self.commit.len as u64) << 32 | u64::from(cols) << 16 | u64::from(rows);
        self.memory.set_word(word::RESIZES + index, entry);
        self.store(Commit { resizes: index + 1, ..self.commit });
    }

    /// Whether it is time for a checkpoint, however busy the pane is.
    pub fn is_full(&self) -> bool {
        self.commit.len >= self.layout.log / 2 || self.commit.resizes >= FULL_RESIZES
    }

    /// The bytes of output since the last checkpoint.
    pub fn pending_bytes(&self) -> usize {
        self.commit.len
    }

    /// About how much memory the log takes, which [`Journal::checkpoint`] gives back.
    pub fn held_bytes(&self) -> usize {
        self.commit.len.max(self.memory.word(word::KEPT) as usize)
    }

    pub fn note_input(&mut self, cut: Option<CutInput>) {
        self.memory.set_word(word::CUT_INPUT, cut.map_or(0, |cut| cut.paste_end_owed as u64 + 1));
    }

    /// What the last server gave to [`Journal::note_input`].
    pub fn cut_input(&self) -> Option<CutInput> {
        let paste_end_owed = (self.memory.word(word::CUT_INPUT) as usize).checked_sub(1)?;
        Some(CutInput { paste_end_owed })
    }

    /// Replaces all that is recorded by the terminal's saved state, and frees its memory.
    ///
    /// Tells whether it fits. If not, all output so far counts as dropped after a crash.
    pub fn checkpoint(&mut self, terminal: &[u8]) -> bool {
        let (old, new) = (self.commit.slot, 1 - self.commit.slot);
        self.empty_slot(new);
        let slot = &mut self.memory[self.layout.slot_start(new)..][..self.layout.slot];
        let (size, body) = slot.split_at_mut(4);
        size.copy_from_slice(&(terminal.len() as u32).to_le_bytes());
        // Compressing in place takes room for the worst case.
        let len = lz4_flex::compress_into(terminal, body).ok().or_else(|| {
            let compressed = lz4_flex::compress(terminal);
            body.get_mut(..compressed.len())?.copy_from_slice(&compressed);
            Some(compressed.len())
        });
        let Some(len) = len else {
            self.drop_output();
            return false;
        };
        self.memory.set_word(word::SLOT_LENS + new, 4 + len as u64);
        self.empty_log(new);
        self.memory.set_word(word::GAP, 0);
        self.empty_slot(old);
        true
    }

    /// A checkpoint that compresses nothing and keeps its pages for the output to come. Either
    /// would take milliseconds, for which keys in other panes would wait.
    pub fn checkpoint_in_flood(&mut self, terminal: &[u8]) -> bool {
        if terminal.len() > MAX_UNCOMPRESSED.min(self.layout.slot / 2) {
            return self.checkpoint(terminal);
        }
        let slot = 1 - self.commit.slot;
        let header = uncompressed_header(terminal.len());
        let len = header.len() + terminal.len();
        self.resize_slot(slot, len);
        let (head, body) =
            self.memory[self.layout.slot_start(slot)..][..len].split_at_mut(header.len());
        head.copy_from_slice(&header);
        body.copy_from_slice(terminal);
        self.memory.set_word(word::KEPT, self.resident.max(self.held_bytes()) as u64);
        let used = self.commit.len;
        self.restart_log(slot, |memory| memory[LOG_START..][..used].fill(0));
        self.memory.set_word(word::GAP, 0);
        true
    }

    /// Returns what the last server recorded. Call [`Journal::finish_replay`] after the terminal
    /// is rebuilt: a server that dies before that holds this pane's output responsible.
    pub fn recover(&mut self) -> Recovered {
        self.claim_last_read();
        self.memory.set_word(word::REPLAYING, 1);
        let slot = &self.memory[self.layout.slot_start(self.commit.slot)..]
            [..self.slot_len(self.commit.slot)];
        Recovered {
            checkpoint: lz4_flex::decompress_size_prepended(slot).ok(),
            records: self.records(),
            dropped_output: self.memory.word(word::GAP) != 0,
        }
    }

    pub fn finish_replay(&mut self) {
        self.mark_parsed();
        self.memory.set_word(word::REPLAYING, 0);
        self.memory.set_word(word::STRIKES, 0);
    }

    /// Counts the last server's death against this pane, if it died in its replay. Drops first
    /// the log and then the checkpoint, and returns whether it did.
    pub(crate) fn blame(&mut self, strikes: u64) -> bool {
        if self.memory.word(word::REPLAYING) == 0 {
            return false;
        }
        let before = self.memory.word(word::STRIKES);
        self.memory.set_word(word::REPLAYING, 0);
        self.memory.set_word(word::STRIKES, before + strikes);
        match (before / STRIKES_TO_DROP, (before + strikes) / STRIKES_TO_DROP) {
            (0, 1) => self.drop_output(),
            (1, 2) => {
                self.drop_output();
                self.empty_slot(self.commit.slot);
            }
            _ => return false,
        }
        true
    }

    fn store(&mut self, commit: Commit) {
        self.commit = commit;
        self.memory.set_word(word::COMMIT, commit.pack());
    }

    /// Grows with the log, so that a quiet pane holds two pages and a flood makes few calls.
    #[cold]
    fn make_room(&mut self) {
        if self.commit.len + MIN_READ > self.layout.log {
            self.drop_output();
        }
        let len = self.commit.len;
        let wanted = (len + len.clamp(2 * MIN_READ, MAX_GROWTH))
            .next_multiple_of(MIN_READ)
            .min(self.layout.log);
        self.memory.make_resident(LOG_START + self.resident..LOG_START + wanted);
        self.resident = wanted;
    }

    fn drop_output(&mut self) {
        self.memory.set_word(word::GAP, 1);
        self.empty_log(self.commit.slot);
    }

    fn empty_log(&mut self, slot: usize) {
        let used = self
            .resident
            .max(self.held_bytes() + MAX_READ)
            .next_multiple_of(BLOCK)
            .min(self.layout.log);
        self.restart_log(slot, |memory| memory.discard(LOG_START..LOG_START + used));
        self.memory.set_word(word::KEPT, 0);
        self.resident = 0;
    }

    /// Makes `slot` the checkpoint that counts. `wipe` must leave the log zero.
    fn restart_log(&mut self, slot: usize, wipe: impl FnOnce(&mut SharedMemory)) {
        let empty = Commit { slot, ..Commit::default() };
        self.store(Commit { wiping: true, ..empty });
        wipe(&mut self.memory);
        self.memory.set_word(word::PARSED, 0);
        self.store(empty);
    }

    fn empty_slot(&mut self, slot: usize) {
        self.resize_slot(slot, 0);
    }

    /// Gives back the pages beyond the new length.
    fn resize_slot(&mut self, slot: usize, len: usize) {
        let end = |len: usize| self.layout.slot_start(slot) + len.next_multiple_of(BLOCK);
        let unused = end(len)..end(self.slot_len(slot));
        self.memory.set_word(word::SLOT_LENS + slot, len as u64);
        self.memory.discard(unused);
    }

    fn slot_len(&self, slot: usize) -> usize {
        (self.memory.word(word::SLOT_LENS + slot) as usize).min(self.layout.slot)
    }

    /// Takes in the bytes of a `read` whose length was never stored.
    fn claim_last_read(&mut self) {
        let ahead = self.commit.len..(self.commit.len + MAX_READ).min(self.layout.log);
        let last = self.memory[LOG_START..][ahead.clone()].iter().rposition(|&byte| byte != 0);
        let len = last.map_or(ahead.start, |last| ahead.start + last + 1);
        self.store(Commit { len, ..self.commit });
        // Looking gave those pages memory.
        self.memory.discard(LOG_START + len..LOG_START + ahead.end);
        self.resident = len;
    }

    fn records(&self) -> Vec<Record> {
        let log = &self.memory[LOG_START..][..self.commit.len];
        let parsed = self.memory.word(word::PARSED) as usize;
        let resizes = (0..self.commit.resizes).map(|index| {
            let entry = self.memory.word(word::RESIZES + index);
            (
                (entry >> 32) as usize,
                Some(Record::Resize { cols: (entry >> 16) as u16, rows: entry as u16 }),
            )
        });
        let (mut records, mut start) = (Vec::new(), 0);
        for (end, resize) in resizes.chain([(log.len(), None)]) {
            let end = end.clamp(start, log.len());
            let (seen, unseen) = log[start..end].split_at(parsed.clamp(start, end) - start);
            records.extend((!seen.is_empty()).then(|| Record::Output(seen.to_vec())));
            records.extend((!unseen.is_empty()).then(|| Record::Unparsed(unseen.to_vec())));
            records.extend(resize);
            start = end;
        }
        records
    }
}

impl AsFd for Journal {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.memory.as_fd()
    }
}

/// What makes `len` plain bytes a slot's content: their size, and the start of an LZ4 block that
/// is one run of literals.
fn uncompressed_header(len: usize) -> Vec<u8> {
    let mut header = (len as u32).to_le_bytes().to_vec();
    header.push((len.min(15) as u8) << 4);
    if let Some(rest) = len.checked_sub(15) {
        header.extend(std::iter::repeat_n(255, rest / 255).chain([(rest % 255) as u8]));
    }
    header
}

#[cfg(test)]
mod tests;
