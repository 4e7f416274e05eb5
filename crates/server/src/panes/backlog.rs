//! Input that a program has not read yet, and what it is owed if the server dies before it has.

use std::collections::VecDeque;
use std::ops::Range;

use muster_keeper::CutInput;

const PASTE_START: &[u8] = b"\x1b[200~";
pub const PASTE_END: &[u8] = b"\x1b[201~";

#[derive(Default)]
pub struct Backlog {
    bytes: VecDeque<u8>,
    /// How many bytes have left, which is where `pastes` count from.
    taken: usize,
    /// The bracketed pastes that have not all left, with their markers.
    pastes: VecDeque<Range<usize>>,
}

impl Backlog {
    /// What is owed after a cut. It is owed again if this server, too, ends before it has left.
    pub fn closing(cut: CutInput) -> Self {
        let owed = &PASTE_END[PASTE_END.len().saturating_sub(cut.paste_end_owed)..];
        let open = (!owed.is_empty()).then_some(0..1 + owed.len());
        Self { bytes: owed.iter().copied().collect(), taken: 1, pastes: open.into_iter().collect() }
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let marks = |marker: &'static [u8]| bytes.windows(marker.len()).map(move |it| it == marker);
        if let Some(start) = marks(PASTE_START).position(|is_it| is_it)
            && let Some(end) = marks(PASTE_END).rposition(|is_it| is_it)
        {
            let offset = self.taken + self.bytes.len();
            self.pastes.push_back(offset + start..offset + end + PASTE_END.len());
        }
        self.bytes.extend(bytes);
    }

    /// Some of the bytes that are next.
    pub fn front(&self) -> &[u8] {
        self.bytes.as_slices().0
    }

    pub fn take(&mut self, count: usize) {
        self.bytes.drain(..count);
        self.taken += count;
        while self.pastes.pop_front_if(|paste| paste.end <= self.taken).is_some() {}
        if self.bytes.is_empty() {
            self.bytes.shrink_to(256);
        }
    }

    pub fn has_paste(&self) -> bool {
        !self.pastes.is_empty()
    }

    /// What the next server has to know if this one ends now.
    pub fn cut(&self) -> Option<CutInput> {
        let open = self.pastes.front().filter(|paste| paste.start < self.taken);
        let owed = open.map_or(0, |paste| (paste.end - self.taken).min(PASTE_END.len()));
        (!self.is_empty()).then_some(CutInput { paste_end_owed: owed })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_inside_a_paste_owes_what_is_left_of_its_end() {
        let mut backlog = Backlog::default();
        backlog.push(b"a");
        backlog.push(b"\x1b[200~xy\x1b[201~\r");
        let mut owed = Vec::new();
        while let Some(cut) = backlog.cut() {
            owed.push(cut.paste_end_owed);
            backlog.take(1);
        }
        assert_eq!(owed, [0, 0, 6, 6, 6, 6, 6, 6, 6, 6, 5, 4, 3, 2, 1, 0]);
    }
}
