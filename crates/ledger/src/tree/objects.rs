//! The ledger's own git objects: every tree of a snapshot, and the contents that were kept.
//!
//! git reads them beside the repository's. They are written here because git would skip any object
//! that the repository has, and `git gc` may take that one away.

use std::{
    cell::OnceCell,
    collections::HashSet,
    fs,
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use miniz_oxide::deflate::compress_to_vec_zlib;
use muster_os::file;

use super::oid::{Algorithm, Kind, Oid, Trees};
use crate::{Error, Project, Result, now_unix_ms};

/// More new trees than this go into one pack, since each loose one takes a block of the disk.
const MAX_LOOSE_TREES: usize = 200;
const QUICK_COMPRESSION: u8 = 1;
const MAX_PACK_INDEX_BYTES: u64 = 1 << 30;

/// In a worktree's own folder: the trees that it stored lately, each with a time and a key.
pub(super) const RECENT_NAME: &str = "recent-trees";
/// A tree that is still in use is noted again this often, which keeps it from being pruned.
const NOTE_AGAIN_AFTER: Duration = Duration::from_secs(24 * 3600);

/// The right to add objects. Pruning waits for it to be dropped.
pub(super) struct Objects<'a> {
    project: &'a Project,
    dir: PathBuf,
    algorithm: Algorithm,
    packed: OnceCell<HashSet<Oid>>,
    _lock: Option<fs::File>,
}

impl Project {
    pub(crate) fn objects_dir(&self) -> PathBuf {
        self.scratch.as_ref().unwrap_or(&self.ledger_dir).join("objects")
    }

    pub(super) fn objects_lock(&self) -> Result<fs::File> {
        crate::project::open_lock(&self.objects_dir().with_extension("lock"))
    }

    pub(super) fn objects(&self, algorithm: Algorithm) -> Result<Objects<'_>> {
        self.prepare_ledger_dir()?;
        let (dir, lock) = (self.objects_dir(), self.objects_lock()?);
        lock.lock_shared().map_err(Error::at(&dir))?;
        let others = match self.scratch {
            None => b"../../objects".to_vec(),
            Some(_) => [self.ledger_dir.join("objects"), self.ledger_dir.with_file_name("objects")]
                .map(|it| it.into_os_string().into_encoded_bytes())
                .join(&b'\n'),
        };
        let objects = Objects::at(self, dir, algorithm, &others)?;
        Ok(Objects { _lock: Some(lock), ..objects })
    }
}

impl<'a> Objects<'a> {
    /// A folder of objects, through which git also sees those in `others`.
    pub fn at(
        project: &'a Project,
        dir: PathBuf,
        algorithm: Algorithm,
        others: &[u8],
    ) -> Result<Self> {
        let alternates = dir.join("info/alternates");
        if !alternates.exists() {
            file::write_atomically(alternates, [others, b"\n"].concat()).map_err(Error::io)?;
        }
        Ok(Self { project, dir, algorithm, packed: OnceCell::new(), _lock: None })
    }

    fn loose_path(&self, oid: Oid) -> PathBuf {
        let hex = oid.to_string();
        self.dir.join(&hex[..2]).join(&hex[2..])
    }

    pub fn has(&self, oid: Oid) -> bool {
        let in_packs = || pack_indexes(&self.dir).flat_map(|it| packed_in(&it, self.algorithm));
        // A power cut can leave an empty file.
        self.loose_path(oid).metadata().is_ok_and(|file| file.len() > 0)
            || self.packed.get_or_init(|| in_packs().collect()).contains(&oid)
    }

    /// Waits until the disk has an object that was just put.
    pub fn sync(&self, oid: Oid) -> Result<()> {
        let path = self.loose_path(oid);
        let sync = |path: &Path| fs::File::open(path).and_then(|it| it.sync_all());
        path.ancestors().take(2).try_for_each(sync).map_err(Error::at(&path))
    }

    pub fn put(&self, kind: Kind, oid: Oid, body: &[u8]) -> Result<()> {
        let path = self.loose_path(oid);
        let object = [kind.header(body.len() as u64).as_bytes(), body].concat();
        let packed = compress_to_vec_zlib(&object, QUICK_COMPRESSION);
        file::create_private_dir(path.parent().unwrap_or(&self.dir)).map_err(Error::io)?;
        crate::replace_file(&path, &packed)?;
        super::note_growth(&self.project.ledger_dir, packed.len() as u64);
        Ok(())
    }

    pub fn put_trees(&self, trees: &Trees) -> Result<()> {
        let mut seen = HashSet::new();
        let new: Vec<_> =
            trees.iter().filter(|(oid, _)| seen.insert(oid) && !self.has(*oid)).collect();
        if new.len() <= MAX_LOOSE_TREES {
            return new.iter().try_for_each(|(oid, body)| self.put(Kind::Tree, *oid, body));
        }
        let pack = pack_of(self.algorithm, &new)?;
        let indexer = ["-c", "pack.indexVersion=2", "index-pack", "--stdin"];
        let size = pack.len() as u64;
        self.project.git(indexer).input(pack).bytes()?;
        crate::project::make_contents_private(&self.dir.join("pack"));
        super::note_growth(&self.project.ledger_dir, size);
        Ok(())
    }

    /// The tree that was last remembered under `key`, provided that it is still stored.
    pub fn recall(&self, key: u64) -> Option<Oid> {
        let recent = read_recent(&self.project.worktree_dir().ok()?);
        let noted = recent.into_iter().rfind(|it| it.key == key)?;
        let is_fresh = noted.unix_ms.abs_diff(now_unix_ms()) < NOTE_AGAIN_AFTER.as_millis() as u64;
        (is_fresh && self.has(noted.tree)).then_some(noted.tree)
    }

    /// Notes that `tree` is stored whole and in use.
    pub fn remember(&self, key: u64, tree: Oid) -> Result<()> {
        if self.project.scratch.is_some() {
            return Ok(());
        }
        let path = self.project.worktree_dir()?.join(RECENT_NAME);
        let line = Recent { unix_ms: now_unix_ms(), key, tree }.line();
        let mut recent = file::append_private(&path).map_err(Error::io)?;
        super::note_growth(&self.project.ledger_dir, line.len() as u64);
        recent.write_all(line.as_bytes()).map_err(Error::at(&path))
    }
}

pub(super) struct Recent {
    pub unix_ms: i64,
    key: u64,
    pub tree: Oid,
}

impl Recent {
    pub fn line(&self) -> String {
        format!("{} {} {}\n", self.unix_ms, self.key, self.tree)
    }
}

/// Oldest first.
pub(super) fn read_recent(worktree_dir: &Path) -> Vec<Recent> {
    let parse = |line: &str| {
        let mut words = line.split(' ');
        let (unix_ms, key) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        Some(Recent { unix_ms, key, tree: Oid::parse(words.next()?)? })
    };
    let text = file::read_text(worktree_dir.join(RECENT_NAME)).unwrap_or_default();
    text.lines().filter_map(parse).collect()
}

/// A pack of whole trees, as gitformat-pack(5) describes.
fn pack_of(algorithm: Algorithm, trees: &[&(Oid, Vec<u8>)]) -> Result<Vec<u8>> {
    const TREE: u8 = 2 << 4;
    let mut pack = [*b"PACK", 2u32.to_be_bytes(), (trees.len() as u32).to_be_bytes()].concat();
    for (_, body) in trees {
        let (mut byte, mut rest) = (TREE | (body.len() & 0xf) as u8, body.len() >> 4);
        while rest > 0 {
            pack.push(byte | 0x80);
            (byte, rest) = ((rest & 0x7f) as u8, rest >> 7);
        }
        pack.push(byte);
        pack.extend(compress_to_vec_zlib(body, QUICK_COMPRESSION));
    }
    let (checksum, _) = algorithm.checksum(&pack[..]).map_err(Error::io)?;
    pack.extend(checksum.bytes());
    Ok(pack)
}

pub(super) fn pack_indexes(objects: &Path) -> impl Iterator<Item = PathBuf> {
    let files = fs::read_dir(objects.join("pack")).into_iter().flatten().flatten();
    files.map(|file| file.path()).filter(|path| path.extension().is_some_and(|it| it == "idx"))
}

/// The ids in a pack's index. They follow a header and 256 running counts, the last of all ids.
pub(super) fn packed_in(index: &Path, algorithm: Algorithm) -> Vec<Oid> {
    let index = file::read(index, MAX_PACK_INDEX_BYTES).unwrap_or_default();
    let Some((count, ids)) = index.get(8 + 255 * 4..).and_then(<[u8]>::split_first_chunk) else {
        return Vec::new();
    };
    let ids = ids.chunks_exact(algorithm.width()).take(u32::from_be_bytes(*count) as usize);
    ids.map(|id| Oid::new(algorithm, id)).collect()
}
