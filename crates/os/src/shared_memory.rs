//! Memory that outlives the process that writes it, for as long as another holds its descriptor.

use std::io;
use std::ops::{Deref, DerefMut, Range};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU64, Ordering, compiler_fence};

use rustix::mm::{MapFlags, ProtFlags};
use rustix::process::Resource;

use crate::{explain, system};

/// Makes `len` zero bytes that are in no file system. A page takes memory only once it is used.
pub fn create(len: usize) -> io::Result<OwnedFd> {
    let fd = system::anonymous_memory().map_err(|error| explain(error, "cannot share memory"))?;
    rustix::fs::ftruncate(&fd, len as u64).map_err(|error| {
        explain(error, format_args!("cannot share {} KiB of memory (see `ulimit -f`)", len >> 10))
    })?;
    Ok(fd)
}

/// The longest memory that `ulimit -f` allows, and that takes no more than one of `shares` equal
/// parts of what `ulimit -v` allows.
pub fn room(shares: usize) -> usize {
    let limit = |resource| {
        let bytes = rustix::process::getrlimit(resource).current;
        bytes.and_then(|bytes| usize::try_from(bytes).ok()).unwrap_or(usize::MAX)
    };
    limit(Resource::Fsize).min(limit(Resource::As) / shares)
}

/// A mapping of what [`create`] made. Only one process at a time may use the memory.
#[derive(Debug)]
pub struct SharedMemory {
    fd: OwnedFd,
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: the mapping is owned like a `Box<[u8]>`, and changed only through `&mut self`.
unsafe impl Send for SharedMemory {}
// SAFETY: as above.
unsafe impl Sync for SharedMemory {}

impl SharedMemory {
    pub fn map(fd: OwnedFd) -> io::Result<Self> {
        let len = usize::try_from(rustix::fs::fstat(&fd)?.st_size).map_err(io::Error::other)?;
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel picks the address, so no existing memory is replaced.
        let start =
            unsafe { rustix::mm::mmap(ptr::null_mut(), len, access, MapFlags::SHARED, &fd, 0)? };
        let start = NonNull::new(start.cast()).ok_or(io::ErrorKind::OutOfMemory)?;
        Ok(Self { fd, start, len })
    }

    /// The 64-bit word with this index.
    pub fn word(&self, index: usize) -> u64 {
        u64::from_ne_bytes(self.as_chunks().0[index])
    }

    /// Stores a word in one step. If the process is killed, the word is there only if all
    /// earlier writes are, and later writes are there only if the word is.
    pub fn set_word(&mut self, index: usize, value: u64) {
        let word = self.as_chunks_mut::<8>().0[index].as_mut_ptr();
        compiler_fence(Ordering::SeqCst);
        // SAFETY: the word is in bounds, borrowed exclusively, and aligned since the mapping is.
        unsafe { AtomicU64::from_ptr(word.cast()) }.store(value, Ordering::Release);
        compiler_fence(Ordering::SeqCst);
    }

    /// Gives the range its pages now, so that writing to it cannot fault.
    pub fn make_resident(&mut self, range: Range<usize>) {
        // SAFETY: `sysconf` only reads a constant of the system.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let pages = &mut self[range.start / page * page..range.end];
        if !system::populate(pages) {
            for byte in pages.iter_mut().step_by(page) {
                // SAFETY: the pointer comes from a reference.
                unsafe { ptr::write_volatile(byte, *byte) };
            }
        }
    }

    /// Zeroes the range, and gives its pages back where the system can.
    pub fn discard(&mut self, range: Range<usize>) {
        if !range.is_empty() && !system::punch_hole(self.fd.as_fd(), &range) {
            self[range].fill(0);
        }
    }
}

impl Deref for SharedMemory {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: `len` bytes are mapped at `start` for as long as `self` lives.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl DerefMut for SharedMemory {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`, and `self` is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

impl AsFd for SharedMemory {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `map` made, and no borrow of it is left.
        let _ = unsafe { rustix::mm::munmap(self.start.as_ptr().cast(), self.len) };
    }
}
