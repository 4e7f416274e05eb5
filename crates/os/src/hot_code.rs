//! The code that a key and its echo run through, which a release build links into one section.

/// Starts loading that code into the processor's cache. It has left the cache since the last key,
/// and fetching it line by line as it runs takes longer than running it.
///
/// Where the linker gathered nothing, the section holds only this function.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[unsafe(link_section = "hot_code")]
#[inline(never)]
pub fn prefetch() {
    use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};

    const CACHE_LINE_BYTES: usize = 64;
    unsafe extern "C" {
        static __start_hot_code: i8;
        static __stop_hot_code: i8;
    }
    let (start, stop) = (&raw const __start_hot_code, &raw const __stop_hot_code);
    for line in (start.addr()..stop.addr()).step_by(CACHE_LINE_BYTES) {
        // SAFETY: every x86-64 processor has this instruction, and it never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(start.with_addr(line)) };
    }
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub fn prefetch() {}
