//! The protected files that git ignores. Secrets such as `.env` are both, so no tree shows their
//! changes.

use std::{collections::BTreeMap, io::ErrorKind, path::Path};

use rustix::fs::FileType;

use super::{
    cache,
    listing::{Listing, names_in},
    path_text,
    scan::{Scanner, refuse_if_huge},
    stamp::{Clock, stamp},
    unreadable,
};
use crate::{Baseline, Error, Fingerprints, Project, Protected, Result, blobs::sha256_of_file};

const MAX_IGNORED_PROTECTED_FILES: usize = 100_000;

impl Project {
    /// The working files as they are now, to measure later changes from. Nothing is copied.
    pub fn baseline(&self, protected: &Protected) -> Result<Baseline> {
        let (snapshot, listing) = self.snapshot_and_listing(Path::new(""))?;
        Ok(Baseline {
            tree: snapshot.tree,
            committed_tree: self.committed_tree()?,
            ignored_protected: self.fingerprint_ignored(protected, &listing)?,
        })
    }

    pub(crate) fn ignored_protected(&self, protected: &Protected) -> Result<Fingerprints> {
        if protected.is_empty() {
            return Ok(Fingerprints::new());
        }
        self.fingerprint_ignored(protected, &Scanner::new(self)?.listing(self)?)
    }

    /// A file is read only if its stamp is new.
    fn fingerprint_ignored(
        &self,
        protected: &Protected,
        listing: &Listing,
    ) -> Result<Fingerprints> {
        let (paths, mut found) = (self.ignored_paths(protected, listing)?, Fingerprints::new());
        if paths.is_empty() {
            return Ok(found);
        }
        let dir = self.cache_dir()?;
        let (clock, cache) = (Clock::start(&dir)?, dir.join("ignored"));
        let (known, mut settled): (BTreeMap<u64, String>, _) =
            (cache::load(&cache), BTreeMap::new());
        for path in paths {
            let full = self.path(&path);
            let file = rustix::fs::stat(&full).ok();
            let Some(file) = file.filter(|it| FileType::from_raw_mode(it.st_mode).is_file()) else {
                continue;
            };
            let sha256 = match known.get(&stamp(&file)) {
                Some(sha256) => sha256.clone(),
                None => {
                    refuse_if_huge(&path, file.st_size as u64)?;
                    match sha256_of_file(&full) {
                        Err(error) if error.kind() == ErrorKind::NotFound => continue,
                        read => read.map_err(Error::io)?,
                    }
                }
            };
            settled.extend(clock.settled_stamp(&file).map(|stamp| (stamp, sha256.clone())));
            found.insert(path_text(&path), sha256);
        }
        if settled != known {
            cache::save(&cache, &settled);
        }
        Ok(found)
    }

    fn ignored_paths(&self, protected: &Protected, listing: &Listing) -> Result<Vec<Vec<u8>>> {
        let is_reached =
            |path: &&[u8]| !path.ends_with(b"/") || protected.reaches_into(&path_text(path));
        let outermost = listing.ignored().filter(|_| !protected.is_empty()).filter(is_reached);
        let (mut pending, mut paths): (Vec<_>, _) =
            (outermost.map(<[u8]>::to_vec).collect(), Vec::new());
        while let Some(path) = pending.pop() {
            if crate::protected::is_cache(&path_text(&path), protected.patterns()) {
                continue;
            }
            if path.ends_with(b"/") {
                match names_in(&self.path(&path)) {
                    Ok(names) => {
                        pending.extend(names.iter().map(|name| [&path[..], name].concat()))
                    }
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    Err(error) => return Err(unreadable(&path, error)),
                }
            } else if protected.covers(path_text(&path)) {
                paths.push(path);
            }
            if paths.len() > MAX_IGNORED_PROTECTED_FILES {
                let message = format!(
                    "`protect` covers over {MAX_IGNORED_PROTECTED_FILES} files that git ignores"
                );
                return Err(Error::new("too_large", message));
            }
        }
        Ok(paths)
    }
}
