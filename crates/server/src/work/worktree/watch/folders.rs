//! The folders of a project that git does not ignore.
//!
//! The `ignore` crate's own walk would read a `.gitignore` that links to `/dev/zero` without end.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use muster_ledger::Project;
use muster_os::file;

const MAX_IGNORE_BYTES: u64 = 256 << 10;

/// The rules of one file, and those that they override.
struct Rules(Gitignore, Option<Rc<Rules>>);

impl Rules {
    /// A file that cannot be used ignores nothing, so more is watched and never less.
    fn add(outer: Option<Rc<Self>>, folder: &Path, file: &Path) -> Option<Rc<Self>> {
        let Ok(text) = file::read_text_up_to(file, MAX_IGNORE_BYTES) else { return outer };
        let mut rules = GitignoreBuilder::new(folder);
        text.lines().for_each(|line| drop(rules.add_line(None, line)));
        let Ok(rules) = rules.build() else { return outer };
        Some(Rc::new(Self(rules, outer)))
    }

    fn ignore(&self, folder: &Path) -> bool {
        match self.0.matched(folder, true) {
            found if found.is_none() => self.1.as_ref().is_some_and(|outer| outer.ignore(folder)),
            found => found.is_ignore(),
        }
    }
}

/// At most `limit` of them, the root included.
pub fn unignored(project: &Project, limit: usize) -> HashSet<PathBuf> {
    let root = &project.root;
    let mut general = None;
    if let Some(common) = project.common_dir() {
        let exclude = common.join("info/exclude");
        for file in ignore::gitignore::gitconfig_excludes_path().into_iter().chain([exclude]) {
            general = Rules::add(general, root, &file);
        }
    }
    let (mut found, mut waiting) = (HashSet::new(), vec![(root.clone(), general)]);
    while found.len() < limit
        && let Some((folder, mut rules)) = waiting.pop()
    {
        let own = folder.join(".gitignore");
        // git follows no link here either.
        if project.is_git() && !own.is_symlink() {
            rules = Rules::add(rules, &folder, &own);
        }
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let is_folder = entry.file_type().is_ok_and(|it| it.is_dir());
            if is_folder
                && entry.file_name() != ".git"
                && !rules.as_ref().is_some_and(|rules| rules.ignore(&entry.path()))
            {
                waiting.push((entry.path(), rules.clone()));
            }
        }
        found.insert(folder);
    }
    found
}
