//! The OSC 8 targets on the screen, so that a cell holds only a small id.

use std::collections::HashMap;
use std::sync::Arc;

use crate::limits::{MAX_LINK_TABLE_BYTES, MAX_LINKS};

#[derive(Clone, Debug, Default)]
pub(crate) struct Links {
    targets: Vec<Arc<str>>,
    ids: HashMap<Arc<str>, u16>,
    bytes: usize,
}

impl Links {
    #[inline]
    pub fn get(&self, id: u16) -> Option<&str> {
        self.targets.get(usize::from(id.checked_sub(1)?)).map(|target| &**target)
    }

    /// The target's id, or `None` when the table is full.
    pub fn intern(&mut self, target: &str) -> Option<u16> {
        if let Some(&id) = self.ids.get(target) {
            return Some(id);
        }
        if self.targets.len() >= MAX_LINKS || self.bytes + target.len() > MAX_LINK_TABLE_BYTES {
            return None;
        }
        self.bytes += target.len();
        let target = Arc::<str>::from(target);
        self.targets.push(target.clone());
        let id = self.targets.len() as u16;
        self.ids.insert(target, id);
        Some(id)
    }

    /// Keeps only the targets that these ids name, and renumbers the ids.
    pub fn retain<'a>(&mut self, used: impl Iterator<Item = &'a mut u16>) {
        let old = std::mem::take(self);
        let mut renumbered = vec![None; old.targets.len() + 1];
        for id in used {
            if let Some(target) = old.get(*id) {
                *id = *renumbered[usize::from(*id)]
                    .get_or_insert_with(|| self.intern(target).unwrap_or(0));
            }
        }
    }
}
