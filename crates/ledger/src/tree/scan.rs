//! Taking a snapshot: reading the listed files whose stamps have changed, and no others.

use std::{
    fs,
    io::{self, Read},
    os::{fd::OwnedFd, unix::ffi::OsStringExt},
    path::PathBuf,
};

use rustix::{
    fs::{AtFlags, FileType, OFlags, Stat},
    io::Errno,
};
use serde::{Deserialize, Serialize};

use super::{
    Snapshot, cache,
    config::GitConfig,
    listing::{File, Listing, MAX_UNTRACKED_FILES, folder_of, too_many_untracked},
    oid::{self, Algorithm, Entry, Kind, Mode, Oid, Trees},
    path_text,
    stamp::{Clock, digest, stamp},
    unreadable,
};
use crate::{Error, Project, Result};

/// Fewer files than this are not worth a thread.
const FILES_PER_THREAD: usize = 2000;

/// A forgotten data folder would be read for minutes.
const MAX_UNTRACKED_BYTES: u64 = 1 << 30;
/// So would a tracked or protected file beyond this.
const MAX_HASHED_FILE_BYTES: u64 = 8 << 30;

/// Deeper than this, submodules are taken to lead in a circle.
const MAX_SUBMODULE_DEPTH: usize = 32;

const FILES_NAME: &str = "files";

/// What one repository's last snapshot found.
#[derive(Default, Serialize, Deserialize)]
struct Known {
    listing: Listing,
    /// A digest of all the files, and their tree.
    tree: Option<(u64, Oid)>,
    /// For a submodule: a digest of its tree and its `HEAD`, and what it counts as.
    submodule: Option<(u64, Oid)>,
    #[serde(skip)]
    is_unsaved: bool,
}

impl Known {
    fn make_trees(&self, omitted: &[u8]) -> (Oid, Trees) {
        let (files, mut trees) = (self.present(omitted), Trees::new());
        let files: Vec<_> = files.map(|(file, entry)| (&file.path[..], entry)).collect();
        (oid::make_trees(self.listing.algorithm, &files, 0, &mut trees), trees)
    }

    fn present(&self, omitted: &[u8]) -> impl Iterator<Item = (&File, Entry)> {
        let files = self.listing.files.iter().filter(move |it| it.is_tracked || it.path != omitted);
        files.filter_map(|file| Some((file, file.entry?)))
    }

    /// A digest of all the files, their tree, and its objects if they had to be made.
    fn identify(&mut self, omitted: &[u8]) -> (u64, Oid, Option<Trees>) {
        let each = self.present(omitted).map(|(it, entry)| digest((&it.path, it.stamp, entry)));
        let all = each.fold(0, u64::wrapping_add);
        if let Some((_, tree)) = self.tree.filter(|(known, _)| *known == all) {
            return (all, tree, None);
        }
        let (tree, trees) = self.make_trees(omitted);
        (self.tree, self.is_unsaved) = (Some((all, tree)), true);
        (all, tree, Some(trees))
    }
}

/// What a snapshot shares with those of its submodules.
pub(super) struct Scanner {
    cache_dir: PathBuf,
    clock: Clock,
    config: GitConfig,
}

/// What `stat` says about a listed path.
enum Found {
    Known,
    Unread { mode: Mode, bytes: u64 },
    Submodule,
}

impl Project {
    /// The last snapshot that anybody took, if it found `tree`.
    pub(super) fn last_snapshot(&self, tree: &str) -> Option<(Snapshot, Listing)> {
        let known: Known = cache::load(&self.cache_dir().ok()?.join(FILES_NAME));
        let (stamp, _) = known.tree.filter(|(_, found)| found.to_string() == tree)?;
        Some((Snapshot { tree: tree.to_owned(), stamp }, known.listing))
    }
}

impl Scanner {
    pub fn new(project: &Project) -> Result<Self> {
        let cache_dir = project.cache_dir()?;
        Ok(Self { clock: Clock::start(&cache_dir)?, config: project.git_config()?, cache_dir })
    }

    pub fn snapshot(&self, project: &Project, omitted: &[u8]) -> Result<(Snapshot, Listing)> {
        let path = self.cache_dir.join(FILES_NAME);
        let mut known = cache::load(&path);
        self.read_files(project, &mut known, 0)?;
        let (stamp, tree, trees) = known.identify(omitted);
        let objects = project.objects(tree.algorithm)?;
        if objects.recall(digest(tree)).is_none() {
            objects.put_trees(&trees.unwrap_or_else(|| known.make_trees(omitted).1))?;
            objects.remember(digest(tree), tree)?;
        }
        if known.is_unsaved {
            cache::save(&path, &known);
        }
        Ok((Snapshot { tree: tree.to_string(), stamp }, known.listing))
    }

    /// Which files count and which are ignored, without looking at the files themselves.
    pub fn listing(&self, project: &Project) -> Result<Listing> {
        let mut listing = project.last_listing()?;
        listing.refresh(project, &self.config, &self.clock)?;
        Ok(listing)
    }

    fn read_files(&self, project: &Project, known: &mut Known, depth: usize) -> Result<()> {
        known.is_unsaved = known.listing.refresh(project, &self.config, &self.clock)?;
        let (algorithm, files) = (known.listing.algorithm, &mut known.listing.files);
        let found = in_parallel(files, |files| {
            let mut folder = OpenFolder { project, open: None };
            files.iter_mut().map(|file| self.examine(file, folder.stat(&file.path))).collect()
        })?;
        refuse_excess(files, &found)?;

        let mut unread = Vec::new();
        for (file, (found, _)) in files.iter_mut().zip(found) {
            match found {
                Found::Known => {}
                Found::Unread { mode, bytes } => {
                    refuse_if_huge(&file.path, bytes)?;
                    unread.push((file, mode));
                }
                Found::Submodule => {
                    if let Some(inner) = Project::repository_at(&project.path(&file.path)) {
                        let oid = self.submodule(&inner, depth + 1).map_err(|error| {
                            let message =
                                format!("in {}: {}", path_text(&file.path), error.message);
                            Error { message, ..error }
                        })?;
                        file.entry = Some(Entry { mode: Mode::Submodule, oid });
                    }
                }
            }
        }
        known.is_unsaved |= !unread.is_empty();
        in_parallel(&mut unread, |files| {
            let read = |(file, mode): &mut (&mut File, Mode)| {
                let oid = project.hash_file(algorithm, &file.path, *mode);
                let oid = oid.map_err(|error| unreadable(&file.path, error))?;
                file.entry = Some(Entry { mode: *mode, oid });
                Ok(())
            };
            files.iter_mut().map(read).collect()
        })
        .map(drop)
    }

    /// Notes the file's stamp. Also returns its size.
    fn examine(&self, file: &mut File, found: rustix::io::Result<Stat>) -> Result<(Found, u64)> {
        let found = match found {
            Ok(found) => Some(found),
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => None,
            Err(error) => return Err(unreadable(&file.path, error.into())),
        };
        let mode = found.and_then(|found| match FileType::from_raw_mode(found.st_mode) {
            FileType::Symlink => Some(Mode::Symlink),
            FileType::RegularFile if found.st_mode & 0o100 == 0 => Some(Mode::File),
            FileType::RegularFile => Some(Mode::Executable),
            _ => None,
        });
        let (Some(found), Some(mode)) = (found, mode) else {
            file.entry = file.stand_in.filter(|_| found.is_none() || file.is_submodule());
            (file.stamp, file.is_settled) = (0, false);
            let is_submodule = found.is_some() && file.is_submodule();
            return Ok((if is_submodule { Found::Submodule } else { Found::Known }, 0));
        };
        let (stamp, bytes) = (stamp(&found), found.st_size as u64);
        file.changed = found.st_ctime.max(0) as u64;
        if file.is_settled && file.stamp == stamp {
            return Ok((Found::Known, bytes));
        }
        (file.stamp, file.is_settled) = (stamp, self.clock.is_settled(&found));
        Ok((Found::Unread { mode, bytes }, bytes))
    }

    /// A clean submodule counts as its commit, as in git; an edited one as its own tree hash.
    fn submodule(&self, project: &Project, depth: usize) -> Result<Oid> {
        if depth > MAX_SUBMODULE_DEPTH {
            let message = format!("submodules lie more than {MAX_SUBMODULE_DEPTH} deep");
            return Err(Error::new("too_large", message));
        }
        let path = self.cache_dir.join(format!("{FILES_NAME}-{:016x}", digest(&project.root)));
        let mut known = cache::load(&path);
        self.read_files(project, &mut known, depth)?;
        let (_, tree, _) = known.identify(b"");
        let key = self.head_stamp(project).map(|head| digest((tree, head, self.config.digest())));
        let oid = match known.submodule {
            Some((known, oid)) if Some(known) == key => oid,
            _ => {
                let oid = project.commit_checked_out_as(&known.listing, tree)?.unwrap_or(tree);
                (known.submodule, known.is_unsaved) = (key.map(|key| (key, oid)), true);
                oid
            }
        };
        if known.is_unsaved {
            cache::save(&path, &known);
        }
        Ok(oid)
    }

    /// Changes when `HEAD` moves, in whichever form the repository keeps its references.
    fn head_stamp(&self, project: &Project) -> Option<u64> {
        let (own, common) = (project.git_dir.as_ref()?, project.ledger_dir.parent()?);
        let head = muster_os::file::read_text(own.join("HEAD")).ok()?;
        let branch = head.strip_prefix("ref:").map(str::trim);
        let names = ["packed-refs", "reftable/tables.list"].into_iter().chain(branch);
        let files = names
            .map(|name| common.join(name))
            .chain(["index", "reftable/tables.list"].map(|name| own.join(name)));
        let stamps: Option<Vec<_>> = files.map(|it| self.clock.settled_stamp_at(&it)).collect();
        Some(digest((stamps?, &head)))
    }
}

impl Project {
    /// The files as the last snapshot found them.
    pub(super) fn last_listing(&self) -> Result<Listing> {
        Ok(cache::load::<Known>(&self.cache_dir()?.join(FILES_NAME)).listing)
    }

    /// The length and the bytes of a working file, or of a link's target.
    pub(super) fn open_file(&self, path: &[u8], mode: Mode) -> io::Result<(u64, Box<dyn Read>)> {
        let path = self.path(path);
        if mode == Mode::Symlink {
            let target = fs::read_link(path)?.into_os_string().into_vec();
            return Ok((target.len() as u64, Box::new(io::Cursor::new(target))));
        }
        // It may have become a link or a pipe since it was examined.
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = fs::File::from(rustix::fs::open(path, flags, rustix::fs::Mode::empty())?);
        Ok((file.metadata()?.len(), Box::new(file)))
    }

    pub(super) fn hash_file(
        &self,
        algorithm: Algorithm,
        path: &[u8],
        mode: Mode,
    ) -> io::Result<Oid> {
        let (length, bytes) = self.open_file(path, mode)?;
        algorithm.hash_stream(Kind::Blob, length, bytes)
    }
}

pub(super) fn refuse_if_huge(path: &[u8], bytes: u64) -> Result<()> {
    if bytes <= MAX_HASHED_FILE_BYTES {
        return Ok(());
    }
    let (name, limit) = (path_text(path), MAX_HASHED_FILE_BYTES >> 30);
    Err(Error::new("too_large", format!("{name} is larger than the {limit} GiB that muster reads")))
}

fn refuse_excess(files: &[File], found: &[(Found, u64)]) -> Result<()> {
    let all = files.iter().zip(found).map(|(file, (_, bytes))| (file, *bytes));
    let untracked: Vec<_> = all.filter(|(file, _)| !file.is_tracked).collect();
    if untracked.len() > MAX_UNTRACKED_FILES {
        return Err(too_many_untracked());
    }
    let bytes = untracked.iter().fold(0, |sum, (_, bytes)| bytes.saturating_add(sum));
    match untracked.iter().max_by_key(|(_, bytes)| bytes) {
        Some((largest, _)) if bytes > MAX_UNTRACKED_BYTES => {
            let message = format!(
                "git neither tracks nor ignores {} MiB of files, such as {}; add them to .gitignore",
                bytes >> 20,
                path_text(&largest.path)
            );
            Err(Error::new("too_large", message).remedy("git status --short"))
        }
        _ => Ok(()),
    }
}

/// Shares the items out among the processor's cores, and joins the results in order.
fn in_parallel<T: Send, R: Send>(
    items: &mut [T],
    work: impl Fn(&mut [T]) -> Result<Vec<R>> + Sync,
) -> Result<Vec<R>> {
    if items.len() <= FILES_PER_THREAD {
        return work(items);
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let share = items.len().div_ceil(threads).max(FILES_PER_THREAD);
    std::thread::scope(|scope| {
        // `Scope::spawn` panics when threads run out, which would end the server.
        let start = |part| std::thread::Builder::new().spawn_scoped(scope, || work(part));
        let mut results = Vec::new();
        for started in items.chunks_mut(share).map(start).collect::<Vec<_>>() {
            let thread = started
                .map_err(|it| Error::new("io_error", format!("cannot start a thread: {it}")))?;
            results.extend(thread.join().unwrap_or_else(|it| std::panic::resume_unwind(it))?);
        }
        Ok(results)
    })
}

/// Keeps the last file's folder open, which spares the kernel a walk from the root for each file.
struct OpenFolder<'a> {
    project: &'a Project,
    open: Option<(Vec<u8>, rustix::io::Result<OwnedFd>)>,
}

impl OpenFolder<'_> {
    fn stat(&mut self, path: &[u8]) -> rustix::io::Result<Stat> {
        let (folder, name) = path.split_at(folder_of(path).len());
        self.open.take_if(|(open, _)| open != folder);
        let (_, opened) = self.open.get_or_insert_with(|| {
            let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            let path = self.project.path(folder);
            (folder.to_vec(), rustix::fs::open(path, flags, rustix::fs::Mode::empty()))
        });
        let opened = opened.as_ref().map_err(|error| *error)?;
        rustix::fs::statat(opened, name, AtFlags::SYMLINK_NOFOLLOW)
    }
}
