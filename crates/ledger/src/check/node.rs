//! The links by which `node_modules` leads to a repository's own packages.

use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use crate::checkouts::Checkouts;
use muster_os::folder;

pub(crate) const MODULES: &str = "node_modules";
/// Tools keep compiled sources in these, which must not pass from one checkout to another.
const CACHES: &[&str] = &[".cache", ".tmp", ".vite", ".vite-temp", ".vitest"];

/// The packages in a `node_modules`, by name.
fn packages(modules: &Path) -> impl Iterator<Item = PathBuf> {
    let is_scope =
        |path: &Path| path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"@"));
    let paths = folder::paths(modules).flat_map(move |path| {
        if is_scope(&path) { folder::paths(&path).collect() } else { vec![path] }
    });
    paths.filter_map(move |path| Some(path.strip_prefix(modules).ok()?.to_owned()))
}

fn is_source(relative: &Path) -> bool {
    relative.iter().all(|part| part != MODULES)
}

/// A package that Node would load from another checkout, and that checkout. Node also looks in the
/// folders above, so a worktree inside the main checkout finds that one's.
pub(super) fn foreign_package(checkouts: &Checkouts) -> Option<(PathBuf, &Path)> {
    let mut nearer: Vec<PathBuf> = Vec::new();
    for modules in
        checkouts.own.ancestors().map(|folder| folder.join(MODULES)).filter(|it| it.is_dir())
    {
        for name in packages(&modules) {
            let link = modules.join(&name);
            if link.is_symlink()
                && checkouts.within_other(&link).is_some_and(|relative| is_source(&relative))
                && !nearer.iter().any(|modules| modules.join(&name).exists())
            {
                return Some((name, checkouts.other_with(&link)?));
            }
        }
        nearer.push(modules);
    }
    None
}

/// Fills `to`, in a scratch copy of `worktree`, with links to what `from` holds. Links to the
/// worktree's own packages lead to the copy's instead.
pub(super) fn lend(from: &Path, to: &Path, worktree: &Path, copy: &Path) -> io::Result<()> {
    fs::create_dir(to)?;
    for entry in folder::paths(from) {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        let link = to.join(&*name);
        if name.starts_with('@') || name == ".bin" {
            lend(&entry, &link, worktree, copy)?;
        } else if !CACHES.contains(&&*name) {
            let target = folder::real(&entry);
            let own = target.strip_prefix(worktree).ok().filter(|relative| is_source(relative));
            symlink(own.map_or(target.clone(), |relative| copy.join(relative)), link)?;
        }
    }
    Ok(())
}
