//! What processes use, and how much memory the machine has left.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::system;

/// Below this share of all memory, and below the next figure, memory is short.
const SHORT_PERCENT: u64 = 12;
const AMPLE_BYTES: u64 = 4 << 30;

#[derive(Clone, Debug, Default)]
pub struct Load {
    pub pid: u32,
    pub parent: u32,
    pub name: String,
    /// All that it has used so far.
    pub cpu_ms: u64,
    pub resident_bytes: u64,
}

/// Every process at one moment, by its parent.
#[derive(Default)]
pub struct Table {
    loads: HashMap<u32, Load>,
    children: HashMap<u32, Vec<u32>>,
}

impl Table {
    /// This scans the process table.
    pub fn read() -> Self {
        let mut table = Self::default();
        for load in system::all_pids().into_iter().filter_map(system::load) {
            table.children.entry(load.parent).or_default().push(load.pid);
            table.loads.insert(load.pid, load);
        }
        table
    }

    pub fn get(&self, pid: u32) -> Option<&Load> {
        self.loads.get(&pid)
    }

    /// A process, and all under it but the `skipped` and what is under those.
    pub fn tree(&self, root: u32, skipped: impl Fn(&Load) -> bool) -> Vec<&Load> {
        let (mut found, mut seen) = (Vec::from_iter(self.get(root)), BTreeSet::from([root]));
        let mut visited = 0;
        while let Some(parent) = found.get(visited).map(|it| it.pid) {
            let children =
                self.children.get(&parent).into_iter().flatten().filter(|it| seen.insert(**it));
            found.extend(children.filter_map(|it| self.get(*it)).filter(|it| !skipped(it)));
            visited += 1;
        }
        found
    }
}

/// Of the machine, or of this process's control group where that leaves less.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Memory {
    pub total_bytes: u64,
    pub available_bytes: u64,
}

impl Memory {
    pub fn read() -> Option<Self> {
        system::memory()
    }

    pub fn is_short(self) -> bool {
        self.available_bytes < (self.total_bytes / 100 * SHORT_PERCENT).min(AMPLE_BYTES)
    }
}

/// Whether the kernel has killed a process for memory since this was last asked. macOS does not say.
pub fn claim_memory_kill() -> bool {
    static KNOWN: AtomicU64 = AtomicU64::new(u64::MAX);
    let count = system::memory_kills();
    KNOWN.swap(count, Ordering::Relaxed) < count
}

/// When memory runs out, the kernel takes this child and its children before this process.
pub use system::put_first_in_line;
