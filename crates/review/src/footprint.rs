//! Where a branch has touched the files, which is enough to tell whether two branches conflict.
//!
//! A footprint holds no contents. So work that is not committed is compared without being copied,
//! and a pair of branches costs no run of git.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use crate::{FileDiff, has_too_many_lines, is_binary};

/// Some lines of the old file, and what has taken their place.
#[derive(Clone, Debug, PartialEq)]
struct Splice {
    lines: Range<u32>,
    new_lines: u32,
    new_text: u64,
}

impl Splice {
    /// As in git, edits conflict when they overlap or touch, unless they are the same edit.
    fn clashes(&self, other: &Self) -> bool {
        self != other && self.lines.start <= other.lines.end && other.lines.start <= self.lines.end
    }
}

/// What became of one file.
#[derive(Clone, Debug, PartialEq)]
pub struct Touch {
    /// Names its new contents. Absent if it was deleted.
    result: Option<String>,
    moved_to: Option<String>,
    /// Absent if it is new, or cannot be merged line by line.
    splices: Option<Vec<Splice>>,
}

impl Touch {
    /// A file that was added, deleted, or changed in a way that has no lines.
    pub fn whole(result: Option<String>) -> Self {
        Self { result, moved_to: None, splices: None }
    }

    /// A file that merges with any edit, such as one that was only renamed.
    pub fn harmless(result: String) -> Self {
        Self { splices: Some(Vec::new()), ..Self::whole(Some(result)) }
    }

    pub fn edit(result: String, old: &[u8], new: &[u8]) -> Self {
        if [old, new].iter().any(|it| is_binary(it) || has_too_many_lines(it)) {
            return Self::whole(Some(result));
        }
        let diff = FileDiff::new(old, new);
        let splice = |edit: &imara_diff::Hunk| {
            let mut hasher = DefaultHasher::new();
            let lines = &diff.new[edit.after.start as usize..edit.after.end as usize];
            // One checkout may have carriage returns where another has none.
            lines.iter().for_each(|line| {
                line.strip_suffix(b"\r\n")
                    .or(line.strip_suffix(b"\n"))
                    .unwrap_or(line)
                    .hash(&mut hasher)
            });
            Splice {
                lines: edit.before.clone(),
                new_lines: edit.after.len() as u32,
                new_text: hasher.finish(),
            }
        };
        Self { splices: Some(diff.edits.iter().map(splice).collect()), ..Self::whole(Some(result)) }
    }

    fn clashes(&self, other: &Self) -> bool {
        let moves = self.moved_to.as_ref().zip(other.moved_to.as_ref());
        match (&self.splices, &other.splices) {
            _ if moves.is_some_and(|(ours, theirs)| ours != theirs) => true,
            _ if self.result == other.result => false,
            _ if self.result.is_none() || other.result.is_none() => true,
            (Some(ours), Some(theirs)) => ours.iter().any(|it| {
                let from = theirs.partition_point(|other| other.lines.end < it.lines.start);
                theirs[from..]
                    .iter()
                    .take_while(|other| other.lines.start <= it.lines.end)
                    .any(|other| it.clashes(other))
            }),
            (Some(edits), None) | (None, Some(edits)) => !edits.is_empty(),
            (None, None) => true,
        }
    }

    /// The same edits, counted in the lines that `earlier` left. `None` if it made them all.
    fn after(&self, earlier: &Self) -> Option<Self> {
        let moved_to = self.moved_to.clone().filter(|_| earlier.moved_to.is_none());
        let (Some(ours), Some(theirs)) = (&self.splices, &earlier.splices) else {
            return (self.result != earlier.result).then(|| Self { moved_to, ..self.clone() });
        };
        let shifted = |it: &Splice| {
            let above = theirs.iter().take_while(|other| other.lines.end < it.lines.start);
            let growth = above.map(|other| other.new_lines as i32 - other.lines.len() as i32).sum();
            let moved = |line: u32| line.saturating_add_signed(growth);
            Splice { lines: moved(it.lines.start)..moved(it.lines.end), ..*it }
        };
        let left = Vec::from_iter(ours.iter().filter(|it| !theirs.contains(it)).map(shifted));
        (!left.is_empty() || moved_to.is_some()).then(|| Self {
            result: self.result.clone(),
            moved_to,
            splices: Some(left),
        })
    }
}

/// By each file's old path, or else its new one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Footprint(BTreeMap<String, Touch>);

impl Footprint {
    pub fn add(&mut self, old_path: Option<String>, new_path: String, touch: Touch) {
        match old_path.filter(|old| *old != new_path) {
            Some(old) => {
                self.0.insert(new_path.clone(), Touch::whole(touch.result.clone()));
                self.0.insert(old, Touch { moved_to: Some(new_path), ..touch });
            }
            None => drop(self.0.insert(new_path, touch)),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    /// The paths at which two footprints on the same files conflict.
    pub fn conflicts(&self, other: &Self) -> Vec<String> {
        let is_file_in = |side: &Self, path: &str| {
            side.0.get(path).is_some_and(|it| it.result.is_some() && it.moved_to.is_none())
        };
        let has_files_under = |side: &Self, path: &str| {
            let folder = format!("{path}/");
            let mut below =
                side.0.range(folder.clone()..).take_while(|(it, _)| it.starts_with(&folder));
            below.any(|(it, _)| is_file_in(side, it))
        };
        let is_in_the_way = |path: &str| {
            has_files_under(other, path)
                || path.match_indices('/').any(|(at, _)| is_file_in(other, &path[..at]))
        };
        let clashes = |(path, touch): &(&String, &Touch)| match other.0.get(*path) {
            Some(theirs) => touch.clashes(theirs),
            None => is_file_in(self, path) && is_in_the_way(path),
        };
        self.0.iter().filter(clashes).map(|(path, _)| path.clone()).collect()
    }

    /// What is left of it on top of `earlier`, less the files at which the two conflict.
    pub fn after(&self, earlier: &Self) -> Self {
        let carried = self.0.iter().filter_map(|(path, touch)| match earlier.0.get(path) {
            None => Some((path.clone(), touch.clone())),
            Some(theirs) if touch.clashes(theirs) => None,
            Some(theirs) => {
                Some((theirs.moved_to.as_ref().unwrap_or(path).clone(), touch.after(theirs)?))
            }
        });
        Self(carried.collect())
    }
}
