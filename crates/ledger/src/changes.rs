//! What differs between two trees.

use std::collections::BTreeSet;

use crate::{Baseline, Change, ChangeKind, Fingerprints, Project, Result, git, tree::path_text};

const DELETED: &str = "deleted";

/// Beyond this many paths, listing a whole tree is as quick as naming them to git.
const MAX_NAMED_PATHS: usize = 500;

impl Project {
    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        let files = self.differences(from, to)?.into_iter().filter(|it| !it.is_folder());
        let changes = files.map(|it| Change {
            path: path_text(&it.path),
            change: match (it.old, it.new) {
                (None, _) => ChangeKind::Added,
                (_, None) => ChangeKind::Deleted,
                _ => ChangeKind::Modified,
            },
            object: it.new.map_or_else(|| DELETED.to_owned(), |entry| entry.oid.to_string()),
        });
        Ok(changes.collect())
    }

    /// The object at each of `paths` in a tree or a commit; `deleted` where it has none.
    pub(crate) fn objects_at(&self, tree: &str, paths: &BTreeSet<String>) -> Result<Fingerprints> {
        let mut objects: Fingerprints =
            paths.iter().map(|it| (it.clone(), DELETED.into())).collect();
        if paths.is_empty() {
            return Ok(objects);
        }
        let mut git = self.git(["ls-tree", "-r", "-z", tree, "--"]);
        // git would not know a name that is not UTF-8 by its text.
        if paths.len() <= MAX_NAMED_PATHS && !paths.iter().any(|path| path.contains('\\')) {
            git.args(paths.iter().map(|path| format!("./{path}")));
        }
        for item in git::items(&git.bytes()?).map(path_text) {
            // `<mode> <type> <oid>\t<path>`
            if let Some((fields, path)) = item.split_once('\t')
                && let Some(object) = objects.get_mut(path)
            {
                *object = fields.rsplit(' ').next().unwrap_or_default().to_owned();
            }
        }
        Ok(objects)
    }

    /// Every path that differs between two baselines, ignored but protected ones too.
    pub fn paths_between(&self, from: &Baseline, to: &Baseline) -> Result<Vec<String>> {
        let in_trees = self.changes(&from.tree, &to.tree)?.into_iter().map(|change| change.path);
        let ignored = differences(&from.ignored_protected, &to.ignored_protected);
        Ok(in_trees.chain(ignored.into_keys()).collect())
    }
}

pub(crate) fn differences(before: &Fingerprints, now: &Fingerprints) -> Fingerprints {
    let paths = before.keys().chain(now.keys()).filter(|path| before.get(*path) != now.get(*path));
    paths.map(|path| (path.clone(), now.get(path).map_or(DELETED, |it| it).to_owned())).collect()
}
