//! Files that the checks write and git does not ignore: test binaries, reports, a lock file.
//!
//! No system says who wrote a file. So a new file, or an untracked one that looks like a product, is
//! only presumed to be a check's, and a pass counts once the checks have also run with it in place.

use std::{
    collections::{BTreeSet, HashSet},
    ffi::OsStr,
    fs::File,
    io::Read,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::Regex;

use crate::{Change, ChangeKind, Project, Result, git, tree::Oid};

/// In the worktree's own folder: the paths that earlier runs made. Losing it costs one more run.
const FILE_NAME: &str = "products.json";
const MAX_REMEMBERED: usize = 20_000;
/// As many as git reads to tell a binary file from text.
const SNIFFED_BYTES: u64 = 8000;

/// What the changes during one pass of the checks mean for its result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Written {
    /// The result holds for the files as they are now.
    KnownProducts,
    /// They may have been somebody's new source files, which only another pass would take in.
    PresumedProducts,
    /// The result is void.
    Edits,
}

impl Project {
    fn products(&self) -> Result<BTreeSet<String>> {
        let text = muster_os::file::read_text(self.worktree_dir()?.join(FILE_NAME));
        Ok(text.ok().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default())
    }

    /// The paths that differ between two trees and cannot be a check's products.
    pub fn edits_between(&self, from: &str, to: &str) -> Result<Vec<String>> {
        self.edited_paths(&self.changes(from, to)?)
    }

    /// The same while a check runs, less emptied files: a formatter may be about to write them back.
    pub fn edits_during_run(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let mut changes = self.changes(from, to)?;
        changes.retain(|it| !Oid::parse(&it.object).is_some_and(Oid::is_empty_file));
        self.edited_paths(&changes)
    }

    fn edited_paths(&self, changes: &[Change]) -> Result<Vec<String>> {
        Ok(self.edits_among(changes, &self.products()?)?.iter().map(|it| it.path.clone()).collect())
    }

    fn edits_among<'a>(
        &self,
        changes: &'a [Change],
        products: &BTreeSet<String>,
    ) -> Result<Vec<&'a Change>> {
        let is_old = |it: &&Change| it.change != ChangeKind::Added && !products.contains(&it.path);
        let (leftovers, mut edits): (Vec<_>, Vec<_>) =
            changes.iter().filter(is_old).partition(|it| self.may_be_leftover(&it.path));
        if !leftovers.is_empty() {
            let tracked = self.git_bytes(&["ls-files", "-z"])?;
            let tracked: HashSet<_> = git::items(&tracked).collect();
            edits.extend(leftovers.into_iter().filter(|it| tracked.contains(it.path.as_bytes())));
        }
        Ok(edits)
    }

    /// Whether a file looks like what the tests left when a person or an agent ran them: a binary,
    /// a report, or one that is gone, as it is while a linker replaces it.
    fn may_be_leftover(&self, path: &str) -> bool {
        static REPORT: LazyLock<Regex> = LazyLock::new(|| {
            let names = r"(coverage|junit|report|results?)[\w.-]*\.(xml|json|html|txt)";
            let endings = r"\.(log|out|tap|lcov|gcov|prof|coverprofile|tsbuildinfo)";
            Regex::new(&format!(r"({names}|{endings}|lcov\.info|\.eslintcache)$|(^|/)(coverage|htmlcov)/.*\.(html|json|xml)$"))
                .expect("a constant pattern")
        });
        let file = self.root.join(path);
        let is_binary = || {
            let mut start = Vec::new();
            let read =
                File::open(&file).and_then(|it| it.take(SNIFFED_BYTES).read_to_end(&mut start));
            read.is_ok() && start.contains(&0)
        };
        REPORT.is_match(path)
            || file.symlink_metadata().map_or(true, |it| it.is_file() && is_binary())
    }

    /// These new files, less tools' caches and what running the checks leaves behind.
    pub fn without_leftovers(&self, mut paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        let products = self.products()?;
        paths.retain(|path| {
            let path = path.to_string_lossy();
            let is_product = products.contains(&*path) && self.may_be_leftover(&path);
            !is_product && !crate::protected::is_cache(&path, &[])
        });
        Ok(paths)
    }

    /// Judges what changed during one pass, and remembers the new products.
    pub(crate) fn note_written(&self, changes: &[Change]) -> Result<Written> {
        if changes.is_empty() {
            return Ok(Written::KnownProducts);
        }
        let mut products = self.products()?;
        if !self.edits_among(changes, &products)?.is_empty() {
            return Ok(Written::Edits);
        }
        let tracked = self.git_bytes(&["ls-files", "-z"])?;
        let tracked = git::items(&tracked).map(|path| Path::new(OsStr::from_bytes(path)));
        let is_source = |path: &&Path| !path.to_str().is_some_and(|it| products.contains(it));
        let source_families: HashSet<_> = tracked.filter(is_source).map(family).collect();
        let product_families: HashSet<_> =
            products.iter().map(|it| family(Path::new(it))).collect();
        // A report may have the time in its name. A file that is being typed is saved in every pass.
        let is_known = |change: &Change| {
            let family = family(Path::new(&change.path));
            let passes_for_source = family.1.is_some() && source_families.contains(&family);
            let is_familiar = products.contains(&change.path)
                || family.1.is_some() && product_families.contains(&family);
            is_familiar && !passes_for_source
        };
        let all_known = changes.iter().all(is_known);

        products.extend(changes.iter().map(|change| change.path.clone()));
        products.retain(|path| self.root.join(path).symlink_metadata().is_ok());
        let remembered = Vec::from_iter(products.iter().take(MAX_REMEMBERED));
        let file = self.worktree_dir()?.join(FILE_NAME);
        crate::replace_file(&file, &serde_json::to_vec(&remembered)?)?;
        Ok(if all_known { Written::KnownProducts } else { Written::PresumedProducts })
    }
}

/// A file's folder and extension.
fn family(path: &Path) -> (Option<&Path>, Option<&OsStr>) {
    (path.parent(), path.extension())
}
