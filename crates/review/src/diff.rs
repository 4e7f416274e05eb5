//! The lines of two versions of a file, and the edits between them.

use std::hash::Hash;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, Hunk, InternedInput};

/// A file with more lines is not compared.
pub const MAX_LINES: usize = 500_000;

/// As in git, a NUL among the first bytes.
pub fn is_binary(bytes: &[u8]) -> bool {
    memchr::memchr(0, &bytes[..bytes.len().min(8000)]).is_some()
}

pub fn has_too_many_lines(bytes: &[u8]) -> bool {
    bytes.len() > MAX_LINES && memchr::memchr_iter(b'\n', bytes).count() > MAX_LINES
}

/// Each with its ending.
pub(crate) fn lines_of(bytes: &[u8]) -> Vec<&[u8]> {
    imara_diff::sources::byte_lines(bytes).collect()
}

pub(crate) fn interned<T: Eq + Hash + Copy + Default>(old: &[T], new: &[T]) -> InternedInput<T> {
    let mut input = InternedInput::default();
    input.reserve(old.len() as u32, new.len() as u32);
    input.update_before(old.iter().copied());
    input.update_after(new.iter().copied());
    input
}

/// Lines are counted from 0 here, and from 1 wherever people or callers see them.
pub struct FileDiff<'a> {
    pub(crate) old: Vec<&'a [u8]>,
    pub(crate) new: Vec<&'a [u8]>,
    pub(crate) edits: Vec<Hunk>,
}

impl<'a> FileDiff<'a> {
    pub fn new(old: &'a [u8], new: &'a [u8]) -> Self {
        let (old, new) = (lines_of(old), lines_of(new));
        if old.is_empty() != new.is_empty() {
            let all = Hunk { before: 0..old.len() as u32, after: 0..new.len() as u32 };
            return Self { edits: vec![all], old, new };
        }
        let input = interned(&old, &new);
        // git's default, so that the counts are those that `git diff --stat` gives.
        let mut diff = Diff::compute(Algorithm::Myers, &input);
        diff.postprocess_lines(&input);
        Self { edits: diff.hunks().collect(), old, new }
    }

    pub fn added(&self) -> u64 {
        self.edits.iter().map(|edit| edit.after.len() as u64).sum()
    }

    pub fn removed(&self) -> u64 {
        self.edits.iter().map(|edit| edit.before.len() as u64).sum()
    }

    /// What has taken the place of some old lines. It is empty if they were only removed.
    pub(crate) fn follow(&self, lines: Range<u32>) -> Range<u32> {
        let start = self.follow_line(lines.start).start;
        let last = lines.end.checked_sub(1).filter(|_| !lines.is_empty());
        start..last.map_or(start, |last| self.follow_line(last).end.max(start))
    }

    fn follow_line(&self, line: u32) -> Range<u32> {
        let passed = self.edits.partition_point(|edit| edit.before.end <= line);
        if let Some(edit) = self.edits.get(passed).filter(|edit| edit.before.contains(&line)) {
            return self.successor(edit, line);
        }
        let before = passed.checked_sub(1).map(|at| &self.edits[at]);
        let now = before.map_or(line, |edit| line - edit.before.end + edit.after.end);
        now..now + 1
    }

    /// Among the lines of an edit, the one that is most like an old one; else all of them.
    fn successor(&self, edit: &Hunk, line: u32) -> Range<u32> {
        let old = self.old[line as usize].trim_ascii();
        let offset = line - edit.before.start;
        let likeness = |at: &u32| shared_ends(old, self.new[*at as usize].trim_ascii());
        let nearness = |at: &u32| std::cmp::Reverse((at - edit.after.start).abs_diff(offset));
        match edit.after.clone().max_by_key(|at| (likeness(at), nearness(at))) {
            Some(best) if likeness(&best) * 2 > old.len() => best..best + 1,
            _ if edit.before.len() == edit.after.len() => {
                edit.after.start + offset..edit.after.start + offset + 1
            }
            _ => edit.after.clone(),
        }
    }

    pub(crate) fn has_edit_near(&self, lines: &Range<u32>, distance: u32) -> bool {
        let (start, end) = (lines.start.saturating_sub(distance), lines.end + distance);
        self.edits.iter().any(|edit| edit.before.start <= end && start <= edit.before.end)
    }
}

pub(crate) fn shared_start(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

fn shared_ends(a: &[u8], b: &[u8]) -> usize {
    let start = shared_start(a, b);
    let (a, b) = (a[start..].iter().rev(), b[start..].iter().rev());
    start + a.zip(b).take_while(|(a, b)| a == b).count()
}
