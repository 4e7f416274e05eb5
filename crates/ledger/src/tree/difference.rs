//! Asking git about trees and objects: what differs, what is there, and what it holds.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    fmt::Write,
    sync::Mutex,
};

use muster_os::lock;

use super::oid::{Entry, Mode, Oid};
use crate::{Error, Project, Result, git};

/// One path at which two trees differ.
pub(crate) struct Difference {
    pub path: Vec<u8>,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Difference {
    pub fn is_folder(&self) -> bool {
        self.old.or(self.new).is_some_and(|entry| entry.mode == Mode::Folder)
    }
}

/// A path for people. Bytes that are not UTF-8 read `\xNN`, so that two names never look the same.
pub(crate) fn path_text(path: &[u8]) -> String {
    let mut text = String::with_capacity(path.len());
    for chunk in path.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    text
}

pub(super) fn oid_of(tree: &str) -> Result<Oid> {
    Oid::parse(tree)
        .ok_or_else(|| Error::new("invalid_params", format!("{tree:?} is no tree hash")))
}

/// Folders are listed too. No setting may hide a submodule.
const DIFF_TREE: [&str; 6] =
    ["diff-tree", "-r", "-t", "-z", "--no-renames", "--ignore-submodules=none"];

const REMEMBERED_ANSWERS: usize = 16;
const MAX_REMEMBERED_BYTES: usize = 64 << 10;

type Answer = ((Oid, Oid), Vec<u8>);

impl Project {
    /// git would read the whole index first, and has no use for it here.
    fn diff_tree(&self, from: &str, to: &str) -> muster_os::git::Git {
        let mut git = self.git(DIFF_TREE);
        git.args([from, to]).env("GIT_INDEX_FILE", self.ledger_dir.join("no-index"));
        git
    }

    /// The files and the folders that differ.
    pub(crate) fn differences(&self, from: &str, to: &str) -> Result<Vec<Difference>> {
        if from == to {
            return Ok(Vec::new());
        }
        // One turn asks a dozen times about the same few trees, and their hashes fix the answer.
        static ANSWERS: Mutex<VecDeque<Answer>> = Mutex::new(VecDeque::new());
        let answers = || lock(&ANSWERS);
        let key = Oid::parse(from).zip(Oid::parse(to));
        if let Some((_, known)) = answers().iter().find(|it| Some(it.0) == key) {
            return Ok(parse(known));
        }
        let answer = self.diff_tree(from, to).bytes()?;
        if let Some(key) = key.filter(|_| answer.len() <= MAX_REMEMBERED_BYTES) {
            let mut answers = answers();
            answers.truncate(REMEMBERED_ANSWERS - 1);
            answers.push_front((key, answer.clone()));
        }
        Ok(parse(&answer))
    }

    /// Like [`Self::differences`], unless git's list of them exceeds `max_bytes`.
    pub(super) fn few_differences(
        &self,
        from: &str,
        to: &str,
        max_bytes: usize,
    ) -> Result<Option<Vec<Difference>>> {
        match self.diff_tree(from, to).max_output(max_bytes).bytes() {
            Err(muster_os::git::Error::TooLarge { .. }) => Ok(None),
            raw => Ok(Some(parse(&raw?))),
        }
    }

    /// The sizes of those objects that the repository or the ledger has.
    pub(super) fn sizes_of(&self, oids: impl Iterator<Item = Oid>) -> Result<HashMap<Oid, u64>> {
        let answers = self.cat_file("--batch-check", oids)?;
        Ok(answers.split(|&byte| byte == b'\n').filter_map(parse_header).collect())
    }

    /// The bodies of as many of these as fit in `room` bytes, for two runs of git.
    pub(crate) fn bodies_within(
        &self,
        oids: impl Iterator<Item = Oid>,
        mut room: u64,
    ) -> Result<HashMap<Oid, Vec<u8>>> {
        let mut sizes = self.sizes_of(oids)?;
        sizes.retain(|_, size| room.checked_sub(*size).inspect(|left| room = *left).is_some());
        self.bodies_of(sizes.into_keys())
    }

    /// The bodies of those objects that the repository or the ledger has.
    pub(super) fn bodies_of(
        &self,
        oids: impl Iterator<Item = Oid>,
    ) -> Result<HashMap<Oid, Vec<u8>>> {
        let answers = self.cat_file("--batch", oids)?;
        let (mut rest, mut bodies) = (&answers[..], HashMap::new());
        while let Some(end) = rest.iter().position(|&byte| byte == b'\n') {
            let header = parse_header(&rest[..end]);
            rest = &rest[end + 1..];
            if let Some((oid, size)) = header
                && let Some((body, [b'\n', after @ ..])) = rest.split_at_checked(size as usize)
            {
                bodies.insert(oid, body.to_vec());
                rest = after;
            }
        }
        Ok(bodies)
    }

    fn cat_file(&self, batch: &str, oids: impl Iterator<Item = Oid>) -> Result<Vec<u8>> {
        let distinct: HashSet<_> = oids.collect();
        let asked: String = distinct.iter().map(|oid| format!("{oid}\n")).collect();
        if asked.is_empty() {
            return Ok(Vec::new());
        }
        Ok(self.git(["cat-file", batch, "--buffer"]).input(asked).bytes()?)
    }
}

/// Reads `<oid> <type> <size>`.
fn parse_header(line: &[u8]) -> Option<(Oid, u64)> {
    let mut words = str::from_utf8(line).ok()?.split(' ');
    Some((Oid::parse(words.next()?)?, words.nth(1)?.parse().ok()?))
}

/// Reads pairs of `:<mode> <mode> <oid> <oid> <status>` and a path. An absent side has mode 0.
fn parse(raw: &[u8]) -> Vec<Difference> {
    let items: Vec<_> = git::items(raw).collect();
    let difference = |pair: &[&[u8]]| {
        let fields: Vec<_> = pair[0].strip_prefix(b":")?.split(|&byte| byte == b' ').collect();
        let [old_mode, new_mode, old, new, _] = fields[..] else { return None };
        let (old, new) = (Entry::parse(old_mode, old), Entry::parse(new_mode, new));
        Some(Difference { path: pair[1].to_vec(), old, new })
    };
    items.chunks_exact(2).filter_map(difference).collect()
}
