//! Which files count: those that git tracks, and the others that it does not ignore.
//!
//! git decides. Its answer holds while every folder has the same names, and the index and the
//! ignore rules are unwritten, so most snapshots do not ask it.

use std::{
    collections::{BTreeSet, HashSet},
    ffi::OsStr,
    fs,
    io::ErrorKind,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

use rustix::fs::{FileType, Stat};
use serde::{Deserialize, Serialize};

use super::{
    config::GitConfig,
    oid::{Algorithm, Entry, Mode},
    stamp::{Clock, digest, stamp},
};
use crate::{Error, Project, Result, git};

/// A forgotten data folder would be read for minutes.
pub(super) const MAX_UNTRACKED_FILES: usize = 200_000;

const IGNORE_FILE: &str = ".gitignore";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Listing {
    pub algorithm: Algorithm,
    #[serde(with = "serde_bytes")]
    excludes_file: Vec<u8>,
    /// A digest of all that bears on the listing from outside the folders.
    rules: Option<u64>,
    folders: Vec<Folder>,
    /// Sorted by path.
    pub files: Vec<File>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct File {
    #[serde(with = "serde_bytes")]
    pub path: Vec<u8>,
    pub is_tracked: bool,
    /// What counts for a path that is rightly not checked out: a submodule, or a file outside a
    /// sparse checkout.
    pub stand_in: Option<Entry>,
    /// What the last snapshot found there.
    pub entry: Option<Entry>,
    pub stamp: u64,
    /// Its ctime, in Unix seconds.
    pub changed: u64,
    /// Whether any further edit is sure to change the stamp.
    pub is_settled: bool,
}

/// A folder that git looks into. Digests are absent where they vouch for nothing.
#[derive(Serialize, Deserialize)]
struct Folder {
    /// With its closing slash; empty for the root.
    #[serde(with = "serde_bytes")]
    path: Vec<u8>,
    stamp: Option<u64>,
    names: Option<u64>,
    /// The stamp of its `.gitignore`, if it has one.
    ignore_file: Option<Option<u64>>,
    /// The paths in it that git ignores, folders with a closing slash.
    ignored: Vec<serde_bytes::ByteBuf>,
}

impl File {
    fn untracked(path: Vec<u8>) -> Self {
        let (stand_in, entry) = (None, None);
        Self { path, is_tracked: false, stand_in, entry, stamp: 0, changed: 0, is_settled: false }
    }

    /// Reads an item of `git ls-files -sto`: `? <path>`, or `<tag> <mode> <oid> <stage>\t<path>`.
    fn parse(item: &[u8]) -> Option<Self> {
        if let Some(path) = item.strip_prefix(b"? ") {
            // git does not look into a nested repository. The survey does.
            return (!path.ends_with(b"/")).then(|| Self::untracked(path.to_vec()));
        }
        let (fields, path) = item.split_at(item.iter().position(|&byte| byte == b'\t')?);
        let (mode, oid) = (fields.get(2..8)?, fields.get(9..fields.len() - 2)?);
        let may_be_absent = fields.starts_with(b"S") || mode == b"160000";
        let stand_in = may_be_absent.then(|| Entry::parse(mode, oid)).flatten();
        Some(Self { is_tracked: true, stand_in, ..Self::untracked(path[1..].to_vec()) })
    }

    pub fn is_submodule(&self) -> bool {
        self.stand_in.is_some_and(|entry| entry.mode == Mode::Submodule)
    }
}

/// The folder of a path, with its closing slash.
pub(crate) fn folder_of(path: &[u8]) -> &[u8] {
    let name = path.strip_suffix(b"/").unwrap_or(path);
    &path[..name.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1)]
}

impl Listing {
    pub fn file(&self, path: &[u8]) -> Option<&File> {
        self.files.binary_search_by(|file| file.path[..].cmp(path)).ok().map(|at| &self.files[at])
    }

    /// The outermost ignored paths, folders with a closing slash.
    pub fn ignored(&self) -> impl Iterator<Item = &[u8]> {
        self.folders.iter().flat_map(|folder| &folder.ignored).map(|path| &path[..])
    }

    /// Brings the listing up to date, and says whether it is worth saving again. `config` is that of
    /// the outermost repository, so that an unchanged submodule costs no process.
    pub fn refresh(
        &mut self,
        project: &Project,
        config: &GitConfig,
        clock: &Clock,
    ) -> Result<bool> {
        if self.rules.is_some()
            && self.rules == self.present_rules(project, config, clock)
            && let Some(restamped) = self.confirm_folders(project, clock)
        {
            return Ok(restamped);
        }
        let own = project.git_config()?;
        let listed = project.git_bytes(&["ls-files", "-zsto", "--exclude-standard"])?;
        let mut files: Vec<_> = git::items(&listed).filter_map(File::parse).collect();
        let folders = Survey::of(project, clock, &mut files)?;
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files.dedup_by(|a, b| a.path == b.path);

        let mut earlier = self.files.iter().peekable();
        for file in files.iter_mut().filter(|_| own.algorithm() == self.algorithm) {
            while earlier.next_if(|it| it.path < file.path).is_some() {}
            if let Some(it) = earlier.next_if(|it| it.path == file.path) {
                (file.entry, file.stamp, file.is_settled) = (it.entry, it.stamp, it.is_settled);
            }
        }
        let excludes_file = own.excludes_file().into_os_string().into_vec();
        *self = Self { algorithm: own.algorithm(), excludes_file, rules: None, folders, files };
        self.rules = self.present_rules(project, config, clock);
        Ok(true)
    }

    fn present_rules(&self, project: &Project, config: &GitConfig, clock: &Clock) -> Option<u64> {
        let (own, common) = (project.git_dir.as_ref()?, project.ledger_dir.parent()?);
        let files = [
            own.join("index"),
            common.join("config"),
            common.join("info/exclude"),
            project.path(&self.excludes_file),
        ];
        let stamps: Option<Vec<_>> = files.iter().map(|it| clock.settled_stamp_at(it)).collect();
        Some(digest((stamps?, config.digest(), config.excludes_file())))
    }

    /// `None` if a folder has other names or rules now; otherwise whether any has a new stamp.
    fn confirm_folders(&mut self, project: &Project, clock: &Clock) -> Option<bool> {
        let mut restamped = false;
        for folder in &mut self.folders {
            let path = project.path(&folder.path);
            let found = stat_folder(&path)?;
            if folder.stamp != Some(stamp(&found)) {
                if folder.names? != digest_of_names(&names_in(&path).ok()?) {
                    return None;
                }
                (folder.stamp, restamped) = (clock.settled_stamp(&found), true);
            }
            if let Some(known) = folder.ignore_file
                && known? != clock.settled_stamp_at(&path.join(IGNORE_FILE))?
            {
                return None;
            }
        }
        Some(restamped)
    }
}

impl Project {
    /// The full path of one that git gave.
    pub(crate) fn path(&self, from_root: &[u8]) -> PathBuf {
        let from_root = from_root.strip_suffix(b"/").unwrap_or(from_root);
        self.root.join(OsStr::from_bytes(from_root))
    }

    /// Those of `paths` that the ignore rules match.
    pub(super) fn ignored_among(
        &self,
        paths: impl Iterator<Item: AsRef<[u8]>>,
    ) -> Result<HashSet<Vec<u8>>> {
        let mut asked = Vec::new();
        for path in paths {
            // Without the dot, git would read a leading colon as magic.
            let path = path.as_ref();
            asked.extend([b"./", path.strip_suffix(b"/").unwrap_or(path), b"\0"].concat());
        }
        if asked.is_empty() {
            return Ok(HashSet::new());
        }
        let mut git = self.git(["check-ignore", "--no-index", "-z", "--stdin"]);
        let ignored = git.input(asked).answer()?.unwrap_or_default();
        Ok(git::items(&ignored).filter_map(|it| Some(it.strip_prefix(b"./")?.to_vec())).collect())
    }
}

/// As in git, a folder that a link has replaced is gone.
fn stat_folder(path: &Path) -> Option<Stat> {
    rustix::fs::lstat(path).ok().filter(|it| FileType::from_raw_mode(it.st_mode).is_dir())
}

/// The names in a folder, those of folders with a closing slash.
pub(crate) fn names_in(folder: &Path) -> std::io::Result<Vec<Vec<u8>>> {
    let name = |entry: fs::DirEntry| {
        let mut name = entry.file_name().into_vec();
        name.extend(entry.file_type().is_ok_and(|it| it.is_dir()).then_some(b'/'));
        name
    };
    fs::read_dir(folder)?.map(|entry| entry.map(name)).collect()
}

fn digest_of_names(names: &[Vec<u8>]) -> u64 {
    names.iter().fold(0, |sum, name| sum.wrapping_add(digest(name)))
}

/// A walk over the folders that git looks into, after it has listed the files. It finds the folders
/// that have nothing listed yet, and the files of nested repositories, which count like any others.
struct Survey<'a> {
    project: &'a Project,
    clock: &'a Clock,
    /// The listed files, and with a closing slash their folders and the submodules.
    listed: HashSet<&'a [u8]>,
    folders: Vec<Folder>,
    unasked: Vec<Unlisted>,
}

struct Unlisted {
    path: Vec<u8>,
    /// Its folder's place in [`Survey::folders`].
    folder: usize,
    in_nested_repository: bool,
}

impl Survey<'_> {
    /// Also adds to `files` those of nested repositories, and drops those beyond a link.
    fn of(project: &Project, clock: &Clock, files: &mut Vec<File>) -> Result<Vec<Folder>> {
        let mut parents = BTreeSet::from([&b""[..]]);
        for siblings in files.chunk_by(|a, b| folder_of(&a.path) == folder_of(&b.path)) {
            let mut folder = folder_of(&siblings[0].path);
            while parents.insert(folder) {
                folder = folder_of(folder);
            }
        }
        let submodules = files.iter().filter(|file| file.is_submodule());
        let submodules: Vec<_> = submodules.map(|file| [&file.path[..], b"/"].concat()).collect();
        let paths = files.iter().map(|file| &file.path).chain(&submodules).map(Vec::as_slice);
        let listed = paths.chain(parents.iter().copied()).collect();
        let mut survey =
            Survey { project, clock, listed, folders: Vec::new(), unasked: Vec::new() };

        let mut gone = HashSet::new();
        for &folder in &parents {
            if gone.contains(folder_of(folder)) || !survey.visit(folder.to_vec(), false)? {
                gone.insert(folder.to_vec());
            }
        }
        let nested = survey.follow_unlisted()?;
        let folders = survey.folders;
        if !gone.is_empty() {
            files.retain(|file| file.stand_in.is_some() || !gone.contains(folder_of(&file.path)));
        }
        files.extend(nested.into_iter().map(File::untracked));
        Ok(folders)
    }

    /// Returns the files that count although git did not list them.
    fn follow_unlisted(&mut self) -> Result<Vec<Vec<u8>>> {
        let (mut files, listed_folders) = (Vec::new(), self.folders.len());
        while !self.unasked.is_empty() {
            let asked = std::mem::take(&mut self.unasked);
            let ignored = self.project.ignored_among(asked.iter().map(|it| &it.path))?;
            for Unlisted { path, folder, in_nested_repository } in asked {
                if ignored.contains(path.strip_suffix(b"/").unwrap_or(&path)) {
                    self.folders[folder].ignored.push(path.into());
                } else if path.ends_with(b"/") {
                    self.visit(path, in_nested_repository)?;
                } else {
                    files.push(path);
                }
                if files.len() + self.folders.len() - listed_folders > MAX_UNTRACKED_FILES {
                    return Err(too_many_untracked());
                }
            }
        }
        Ok(files)
    }

    /// Returns whether the folder is there.
    fn visit(&mut self, folder: Vec<u8>, mut in_nested_repository: bool) -> Result<bool> {
        let path = self.project.path(&folder);
        let mut names = match stat_folder(&path).map(|_| names_in(&path)) {
            Some(Ok(names)) => names,
            Some(Err(error)) if error.kind() != ErrorKind::NotFound => {
                return Err(super::unreadable(&folder, error));
            }
            _ => return Ok(false),
        };
        // Taken last, it is settled only if the names have not changed since before git listed them.
        let stamp = stat_folder(&path).and_then(|found| self.clock.settled_stamp(&found));
        let digest = stamp.map(|_| digest_of_names(&names));
        let has_rules = names.iter().any(|name| name == IGNORE_FILE.as_bytes());
        let ignore_file = has_rules.then(|| self.clock.settled_stamp_at(&path.join(IGNORE_FILE)));

        let is_git = |name: &Vec<u8>| matches!(&name[..], b".git" | b".git/");
        if !self.listed.contains(&folder[..]) && names.iter().any(is_git) {
            in_nested_repository = true;
            // A worktree kept inside the repository has verdicts of its own.
            if Project::repository_at(&path)
                .is_some_and(|it| it.ledger_dir == self.project.ledger_dir)
            {
                names.clear();
            }
        }
        let (mut ignored, mut path) = (Vec::new(), folder.clone());
        for name in names.iter().filter(|name| !is_git(name)) {
            path.truncate(folder.len());
            path.extend(name);
            if self.listed.contains(&path[..]) {
                continue;
            }
            if in_nested_repository || name.ends_with(b"/") {
                let (path, folder) = (path.clone(), self.folders.len());
                self.unasked.push(Unlisted { path, folder, in_nested_repository });
            } else {
                ignored.push(path.clone().into());
            }
        }
        self.folders.push(Folder { path: folder, stamp, names: digest, ignore_file, ignored });
        Ok(true)
    }
}

pub(super) fn too_many_untracked() -> Error {
    let message = format!(
        "git neither tracks nor ignores over {MAX_UNTRACKED_FILES} files; add them to .gitignore"
    );
    Error::new("too_large", message).remedy("git status --short")
}
