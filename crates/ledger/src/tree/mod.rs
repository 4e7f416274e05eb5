//! The git tree hash of the working files: untracked ones too, ignored ones not.
//!
//! git's index cannot serve as the cache. It compares times to the second and obeys
//! `assume-unchanged`, so it can miss an edit. Here a file is hashed again unless its path, size,
//! inode, mtime and ctime are the same to the nanosecond, and no program can set a ctime back.

mod holds;
mod kept;

use std::{
    collections::HashMap,
    ffi::OsStr,
    fs::{self, File},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    io::{BufRead, BufReader, ErrorKind, Read, Write},
    os::{fd::OwnedFd, unix::ffi::OsStrExt},
    path::Path,
    process::{Child, ChildStdout, Stdio},
    time::{Duration, SystemTime},
};

use rustix::{
    fs::{AtFlags, FileType, Mode, OFlags, Stat},
    io::Errno,
};

use crate::{Error, Project, Result, git};

/// Files can vanish between being listed and being read.
const ATTEMPTS: usize = 3;

/// The kernel's clock for file times moves in steps; within one, two edits look alike.
const CLOCK_STEP: Duration = Duration::from_millis(30);
const WHOLE_SECONDS_CLOCK_STEP: Duration = Duration::from_secs(2);

/// Fewer files than this are not worth a thread.
const FILES_PER_THREAD: usize = 2000;

/// Contents are copied for later diffs up to this size; larger files are only hashed.
const MAX_COPIED_BYTES: u64 = 1 << 20;
/// A forgotten data folder would be read for minutes.
const MAX_UNTRACKED_BYTES: u64 = 1 << 30;
const MAX_UNTRACKED_FILES: usize = 200_000;

/// The longest line of the cache: a digest, a SHA-256 object id and a newline.
const CACHE_LINE_BYTES: u64 = 16 + 64 + 1;

const SYMLINK: &str = "120000";
const GITLINK: &str = "160000";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    pub tree: String,
    /// Differs when any file was written, even with the contents that it had.
    pub(crate) stamp: u64,
}

struct Entry<'a> {
    path: &'a [u8],
    mode: &'a str,
    /// Empty until it is known.
    oid: &'a str,
    bytes: u64,
    /// A digest of the file's path and metadata.
    stamp: u64,
    /// Whether any further edit is sure to change the stamp.
    settled: bool,
}

/// Object ids by digest: of a file's stamp, of a folder's listing, or first of all, of every stamp.
type Cache<'a> = HashMap<u64, &'a str>;

fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl Project {
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.snapshot_without(Path::new(""))
    }

    /// A snapshot that leaves out one untracked file, given from the root.
    pub(crate) fn snapshot_without(&self, omitted: &Path) -> Result<Snapshot> {
        let omitted = omitted.as_os_str().as_bytes();
        let cache_path = self.worktree_dir()?.join("tree-cache");
        self.prepare_objects()?;
        let mut attempt = self.scan(&cache_path, omitted);
        for _ in 1..ATTEMPTS {
            attempt = attempt.or_else(|_| self.scan(&cache_path, omitted));
        }
        let (snapshot, cache) = attempt?;
        if let Some(cache) = cache {
            // Without its cache the next snapshot is slower, and no less right.
            let _ = crate::replace_file(&cache_path, cache.as_bytes());
        }
        Ok(snapshot)
    }

    /// Also returns the cache's new text, if there is something to add to it.
    fn scan(&self, cache_path: &Path, omitted: &[u8]) -> Result<(Snapshot, Option<String>)> {
        let (mut tracked, mut untracked) = (Vec::new(), Vec::new());
        let mut entries = std::thread::scope(|scope| {
            let others =
                spawn(scope, || self.git_bytes(&["ls-files", "-zo", "--exclude-standard"]))?;
            tracked = self.git_bytes(&["ls-files", "-zst"])?;
            let mut listed: Vec<_> = git::items(&tracked).filter_map(Listed::tracked).collect();
            listed.dedup_by_key(|file| file.path);
            let mut entries = self.examine(&listed)?;
            untracked = joined(others)?;
            let others = git::items(&untracked).filter(|&path| path != omitted);
            let listed: Vec<_> = others.map(Listed::untracked).collect();
            let others = self.examine(&listed)?;
            let bytes: u64 = others.iter().map(|entry| entry.bytes).sum();
            if bytes > MAX_UNTRACKED_BYTES || others.len() > MAX_UNTRACKED_FILES {
                let message = format!(
                    "git neither tracks nor ignores {} files of {} MiB; add them to .gitignore",
                    others.len(),
                    bytes >> 20
                );
                return Err(Error::new("too_large", message).remedy("git status --short"));
            }
            entries.extend(others);
            Ok::<_, Error>(entries)
        })?;
        let stamp = entries.iter().fold(0u64, |sum, entry| sum.wrapping_add(entry.stamp));
        let whole = entries.iter().all(|entry| entry.settled).then(|| digest(stamp));
        let read_cache = |limit| {
            let file = File::open(cache_path).map(|file| file.take(limit));
            file.and_then(std::io::read_to_string).unwrap_or_default()
        };
        if let Some(tree) = whole
            .and_then(|key| Some(parse_cache(&read_cache(CACHE_LINE_BYTES)).get(&key)?.to_string()))
        {
            return Ok((Snapshot { tree, stamp }, None));
        }
        let stored = read_cache(u64::MAX);
        let cache = parse_cache(&stored);
        entries.sort_by_key(|entry| entry.path);

        for entry in entries.iter_mut().filter(|entry| entry.oid.is_empty() && entry.settled) {
            entry.oid = cache.get(&entry.stamp).unwrap_or(&"");
        }
        let unknown: Vec<_> = entries.iter().filter(|entry| entry.oid.is_empty()).collect();
        let learnt_files = unknown.iter().any(|entry| entry.settled);
        let oids = self.hash(&unknown)?;
        for (entry, oid) in entries.iter_mut().filter(|entry| entry.oid.is_empty()).zip(&oids) {
            entry.oid = oid;
        }

        let mut folders = Folders { project: self, cache: &cache, mktree: None, seen: Vec::new() };
        let tree = folders.write(&entries, 0)?;
        let text = (learnt_files || whole.is_some() || folders.mktree.is_some()).then(|| {
            let files = entries.iter().filter(|it| it.settled).map(|it| (it.stamp, it.oid));
            let folders = folders.seen.iter().map(|(key, oid)| (*key, oid.as_str()));
            print_cache(
                whole.map(|key| (key, tree.as_str())).into_iter().chain(files).chain(folders),
            )
        });
        Ok((Snapshot { tree, stamp }, text))
    }

    fn examine<'a>(&self, listed: &[Listed<'a>]) -> Result<Vec<Entry<'a>>> {
        let now = SystemTime::now();
        let some = |files: &[Listed<'a>]| -> Result<Vec<Entry<'a>>> {
            let mut folder = OpenFolder { root: &self.root, open: None };
            let mut entries = Vec::with_capacity(files.len());
            for file in files {
                entries.extend(file.examine(self, folder.stat(file.path), now)?);
            }
            Ok(entries)
        };
        if listed.len() <= FILES_PER_THREAD {
            return some(listed);
        }
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let share = listed.len().div_ceil(threads).max(FILES_PER_THREAD);
        std::thread::scope(|scope| {
            let parts: Vec<_> = listed.chunks(share).map(|it| spawn(scope, || some(it))).collect();
            let mut entries = Vec::with_capacity(listed.len());
            for part in parts {
                entries.extend(joined(part?)?);
            }
            Ok(entries)
        })
    }

    /// The object ids of `entries`, in order.
    fn hash(&self, entries: &[&Entry]) -> Result<Vec<String>> {
        let run = |options: &[&str], input: &[u8]| {
            let oids = git::output(self.git(["hash-object"].iter().chain(options)), input)?;
            Ok::<_, Error>(String::from_utf8_lossy(&oids).trim_end().to_owned())
        };
        let is_large = |entry: &Entry| entry.bytes > MAX_COPIED_BYTES;
        let files = |large, options: &[&str]| {
            let mut paths = Vec::new();
            let files = entries.iter().filter(|entry| ![SYMLINK, GITLINK].contains(&entry.mode));
            for entry in files.filter(|entry| is_large(entry) == large) {
                // Quoted as in C, which is how git takes a name with a newline.
                let octal = entry.path.iter().map(|byte| format!("\\{byte:03o}"));
                paths.extend(format!("\"{}\"\n", octal.collect::<String>()).bytes());
            }
            if paths.is_empty() { Ok(String::new()) } else { run(options, &paths) }
        };
        let (small, large) =
            (files(false, &["-w", "--stdin-paths"])?, files(true, &["--stdin-paths"])?);
        let (mut small, mut large) = (small.lines(), large.lines());
        let oid = |entry: &&Entry| {
            let path = self.root.join(OsStr::from_bytes(entry.path));
            match entry.mode {
                SYMLINK => {
                    let target = fs::read_link(&path).map_err(Error::at(&path))?;
                    run(&["-w", "--stdin"], target.as_os_str().as_bytes())
                }
                GITLINK => Self::repository_at(&path)
                    .ok_or_else(|| Error::at(&path)(ErrorKind::NotFound.into()))?
                    .nested_oid(),
                _ if is_large(entry) => Ok(large.next().unwrap_or_default().to_owned()),
                _ => Ok(small.next().unwrap_or_default().to_owned()),
            }
        };
        entries.iter().map(oid).collect()
    }

    /// A clean submodule counts as its commit, as in git; an edited one as its own tree hash.
    fn nested_oid(&self) -> Result<String> {
        let tree = self.snapshot()?.tree;
        match self.tree_of("HEAD") {
            Ok(committed) if committed == tree => self.git_text(&["rev-parse", "HEAD"]),
            _ => Ok(tree),
        }
    }
}

/// `Scope::spawn` panics when threads run out, which would end the server.
pub(crate) fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope std::thread::Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> Result<std::thread::ScopedJoinHandle<'scope, T>> {
    let started = std::thread::Builder::new().spawn_scoped(scope, work);
    started.map_err(|error| Error::new("io_error", format!("cannot start a thread: {error}")))
}

fn joined<T>(thread: std::thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn parse_cache(text: &str) -> Cache<'_> {
    let mut cache = Cache::with_capacity(text.len() / 56);
    cache.extend(text.split_inclusive('\n').filter_map(|line| {
        let (key, oid) = line.strip_suffix('\n')?.split_at_checked(16)?;
        Some((u64::from_str_radix(key, 16).ok()?, oid)).filter(|_| matches!(oid.len(), 40 | 64))
    }));
    cache
}

fn print_cache<'a>(items: impl Iterator<Item = (u64, &'a str)>) -> String {
    use std::fmt::Write;
    items.fold(String::new(), |mut text, (key, oid)| {
        let _ = writeln!(text, "{key:016x}{oid}");
        text
    })
}

/// A path as `git ls-files` gives it.
struct Listed<'a> {
    path: &'a [u8],
    /// The mode and object that stand in for a path that is rightly not checked out: a submodule,
    /// or a file outside a sparse checkout.
    stand_in: Option<(&'a str, &'a str)>,
}

impl<'a> Listed<'a> {
    /// Reads `<tag> <mode> <oid> <stage>\t<path>`.
    fn tracked(item: &'a [u8]) -> Option<Self> {
        let (fields, path) = item.split_at(item.iter().position(|&byte| byte == b'\t')?);
        let fields = str::from_utf8(fields).ok()?;
        let (mode, oid) = (fields.get(2..8)?, fields.get(9..fields.len() - 2)?);
        let stand_in = (fields.starts_with('S') || mode == GITLINK).then_some((mode, oid));
        Some(Self { path: &path[1..], stand_in })
    }

    fn untracked(item: &'a [u8]) -> Self {
        Self { path: item.strip_suffix(b"/").unwrap_or(item), stand_in: None }
    }

    fn examine(
        &self,
        project: &Project,
        file: rustix::io::Result<Stat>,
        now: SystemTime,
    ) -> Result<Option<Entry<'a>>> {
        let standing_in = |(mode, oid): (&'a str, &'a str)| {
            let (stamp, settled) = (digest((self.path, mode, oid)), !oid.is_empty());
            Entry { path: self.path, mode, oid, bytes: 0, stamp, settled }
        };
        let path = || project.root.join(OsStr::from_bytes(self.path));
        let file = match file {
            Ok(file) => file,
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => {
                return Ok(self.stand_in.map(standing_in));
            }
            Err(error) => return Err(Error::at(&path())(error.into())),
        };
        let mode = match FileType::from_raw_mode(file.st_mode) {
            FileType::Symlink => SYMLINK,
            FileType::RegularFile if file.st_mode & 0o100 == 0 => "100644",
            FileType::RegularFile => "100755",
            _ => {
                // A worktree kept inside the repository has verdicts of its own.
                let nested = Project::repository_at(&path())
                    .filter(|it| it.ledger_dir != project.ledger_dir);
                return Ok(nested.map(|_| (GITLINK, "")).or(self.stand_in).map(standing_in));
            }
        };
        let times = (file.st_mtime, file.st_mtime_nsec, file.st_ctime, file.st_ctime_nsec);
        let stamp = digest((self.path, file.st_size, file.st_ino, file.st_mode, times));
        let (bytes, settled) = (file.st_size as u64, is_settled(&file, now));
        Ok(Some(Entry { path: self.path, mode, oid: "", bytes, stamp, settled }))
    }
}

fn is_settled(file: &Stat, now: SystemTime) -> bool {
    let step = if file.st_ctime_nsec == 0 { WHOLE_SECONDS_CLOCK_STEP } else { CLOCK_STEP };
    let changed = Duration::new(file.st_ctime.max(0) as u64, file.st_ctime_nsec as u32);
    now.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|now| now > changed + step)
}

/// Keeps the last file's folder open, which spares the kernel a walk from the root for each file.
struct OpenFolder<'a> {
    root: &'a Path,
    open: Option<(&'a [u8], rustix::io::Result<OwnedFd>)>,
}

impl<'a> OpenFolder<'a> {
    fn stat(&mut self, path: &'a [u8]) -> rustix::io::Result<Stat> {
        let slash = path.iter().rposition(|&byte| byte == b'/');
        let (folder, name) = slash.map_or((&b"."[..], path), |at| (&path[..at], &path[at + 1..]));
        self.open.take_if(|(open, _)| *open != folder);
        let (_, opened) = self.open.get_or_insert_with(|| {
            // As in git, a folder that a link has replaced is gone.
            let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            (
                folder,
                rustix::fs::open(self.root.join(OsStr::from_bytes(folder)), flags, Mode::empty()),
            )
        });
        rustix::fs::statat(
            opened.as_ref().map_err(|error| *error)?,
            name,
            AtFlags::SYMLINK_NOFOLLOW,
        )
    }
}

/// Turns sorted entries into tree objects, asking git only about folders that it has not seen.
struct Folders<'a> {
    project: &'a Project,
    cache: &'a Cache<'a>,
    mktree: Option<(Child, BufReader<ChildStdout>)>,
    seen: Vec<(u64, String)>,
}

impl Folders<'_> {
    /// All of `entries` lie in the folder that their first `depth` bytes name.
    fn write(&mut self, mut entries: &[Entry], depth: usize) -> Result<String> {
        let mut listing = Vec::new();
        while let Some(first) = entries.first() {
            let name = &first.path[depth..];
            let mut list = |mode: &str, kind: &str, oid: &str, name: &[u8]| {
                for part in [mode.as_bytes(), kind.as_bytes(), oid.as_bytes(), b"\t", name, b"\0"] {
                    listing.extend_from_slice(part);
                }
            };
            let used = if let Some(slash) = name.iter().position(|&byte| byte == b'/') {
                let folder = &first.path[..=depth + slash];
                let inside = entries.partition_point(|entry| entry.path.starts_with(folder));
                let oid = self.write(&entries[..inside], folder.len())?;
                list("040000", " tree ", &oid, &name[..slash]);
                inside
            } else {
                let kind = if first.mode == GITLINK { " commit " } else { " blob " };
                list(first.mode, kind, first.oid, name);
                1
            };
            entries = &entries[used..];
        }
        let key = digest(&listing);
        let oid = match self.cache.get(&key) {
            Some(&oid) => oid.to_owned(),
            None => self.make_tree(listing).map_err(git::failed)?,
        };
        self.seen.push((key, oid.clone()));
        Ok(oid)
    }

    fn make_tree(&mut self, mut listing: Vec<u8>) -> std::io::Result<String> {
        let (child, answers) = match &mut self.mktree {
            Some(running) => running,
            none => {
                let mut git = self.project.git(["mktree", "-z", "--missing", "--batch"]);
                git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
                let mut child = git.spawn()?;
                let answers = child.stdout.take().ok_or(ErrorKind::BrokenPipe)?;
                none.insert((child, BufReader::new(answers)))
            }
        };
        listing.push(0);
        child.stdin.as_ref().ok_or(ErrorKind::BrokenPipe)?.write_all(&listing)?;
        let stopped = || Err(std::io::Error::other("mktree stopped; is the disk full?"));
        answers.lines().next().unwrap_or_else(stopped)
    }
}

impl Drop for Folders<'_> {
    fn drop(&mut self) {
        if let Some((child, _)) = &mut self.mktree {
            let _ = child.wait();
        }
    }
}
