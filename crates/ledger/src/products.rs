//! Files that the checks write and git does not ignore: test binaries, reports, a lock file.
//!
//! No system says who wrote a file. So a new file is only presumed to be a check's, and a pass counts
//! once the checks have also run with that file in place.

use std::{
    collections::{BTreeSet, HashSet},
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::Path,
};

use crate::{Change, ChangeKind, Project, Result, git};

/// In the worktree's own folder: the paths that earlier runs made. Losing it costs one more run.
const FILE_NAME: &str = "products.json";
const MAX_REMEMBERED: usize = 20_000;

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
        let (changes, products) = (self.changes(from, to)?, self.products()?);
        Ok(changes.into_iter().filter(|it| is_edit(it, &products)).map(|it| it.path).collect())
    }

    /// Judges what changed during one pass, and remembers the new products.
    pub(crate) fn note_written(&self, changes: &[Change]) -> Result<Written> {
        if changes.is_empty() {
            return Ok(Written::KnownProducts);
        }
        let mut products = self.products()?;
        if changes.iter().any(|change| is_edit(change, &products)) {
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

fn is_edit(change: &Change, products: &BTreeSet<String>) -> bool {
    change.change != ChangeKind::Added && !products.contains(&change.path)
}

/// A file's folder and extension.
fn family(path: &Path) -> (Option<&Path>, Option<&OsStr>) {
    (path.parent(), path.extension())
}
