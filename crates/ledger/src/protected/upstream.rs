//! What has arrived from upstream: from the branch's own remote branch, or a remote's main line.
//!
//! Contents that were pushed from this repository have not arrived, or a push would approve them.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use crate::{Fingerprints, Position, Project, Result};

const MAX_REMOTE_BRANCHES: usize = 8;
/// How far back a remote branch's log is searched for pushes.
const MAX_SEARCHED_UPDATES: usize = 200;

const MAIN_LINES: [&str; 3] =
    ["refs/remotes/*/HEAD", "refs/remotes/*/main", "refs/remotes/*/master"];

pub(super) struct Upstream<'a> {
    project: &'a Project,
    branches: Vec<RemoteBranch>,
}

struct RemoteBranch {
    name: String,
    /// Its newest commit that `HEAD` includes.
    merged: String,
}

#[derive(Default)]
pub(super) struct Arrivals {
    /// The paths that hold what upstream has given them since they were last approved.
    pub held: BTreeSet<String>,
    /// The paths that upstream has changed since then, in commits that `HEAD` includes.
    pub merged: BTreeSet<String>,
}

impl Project {
    /// The full name of the branch that is checked out; `HEAD` if there is none.
    pub(super) fn branch(&self) -> String {
        let head =
            self.git_dir.iter().find_map(|it| muster_os::file::read_text(it.join("HEAD")).ok());
        let named = head.as_ref().and_then(|head| head.strip_prefix("ref:")).map(str::trim);
        match named {
            // Such a repository keeps even `HEAD` in a reftable.
            Some("refs/heads/.invalid") => self.git_text(&["symbolic-ref", "-q", "HEAD"]).ok(),
            named => named.map(String::from),
        }
        .unwrap_or_else(|| "HEAD".into())
    }

    pub(super) fn position(&self) -> Result<Position> {
        let upstream = Upstream::of(self)?.branches.into_iter().map(|it| it.merged).collect();
        Ok(Position { branch: self.branch(), commit: self.resolve("HEAD")?, upstream })
    }

    /// The newest commit that both `HEAD` and `revision` include, if both are there.
    pub(super) fn fork_point(&self, revision: &str) -> Result<Option<String>> {
        for end in ["HEAD", revision] {
            if self.resolve(&format!("{end}^{{commit}}"))?.is_none() {
                return Ok(None);
            }
        }
        self.git_answer(&["merge-base", "HEAD", revision])
    }

    /// Whether a tree, or a commit, is still in the repository or the ledger.
    pub(super) fn has_tree(&self, object: &str) -> Result<bool> {
        Ok(self.resolve(&format!("{object}^{{tree}}"))?.is_some())
    }
}

impl<'a> Upstream<'a> {
    pub fn of(project: &'a Project) -> Result<Self> {
        let format = "--format=%(upstream) %(symref) %(refname)";
        let own = project.branch();
        let listed =
            project.git_text(&[&["for-each-ref", format, &own][..], &MAIN_LINES].concat())?;
        let names = listed.lines().filter_map(|line| line.split_whitespace().next());
        let names: BTreeSet<_> = names.filter(|name| name.starts_with("refs/remotes/")).collect();
        let mut branches = Vec::new();
        for name in names.into_iter().take(MAX_REMOTE_BRANCHES) {
            let merged = project.fork_point(name)?;
            branches.extend(merged.map(|merged| RemoteBranch { name: name.to_owned(), merged }));
        }
        Ok(Self { project, branches })
    }

    /// The paths that the upstream commits merged since `start` have touched.
    pub fn paths_changed_since(&self, start: &Position) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        // A remote may have been added since.
        let earlier = match &start.upstream[..] {
            [] => start.commit.as_slice(),
            upstream => upstream,
        };
        for branch in self.branches.iter().filter(|it| !earlier.contains(&it.merged)) {
            for then in earlier {
                if self.project.has_tree(then)? {
                    let changes = self.project.changes(then, &branch.merged)?;
                    paths.extend(changes.into_iter().map(|change| change.path));
                }
            }
        }
        Ok(paths)
    }

    /// `approved_at` says where the branch stood when a path was last approved.
    pub fn arrivals<'p>(
        &self,
        paths: &BTreeSet<String>,
        tree: &str,
        approved_at: &dyn Fn(&str) -> &'p Position,
    ) -> Result<Arrivals> {
        let mut found = Arrivals::default();
        let mut versions = Versions { project: self.project, paths, known: BTreeMap::new() };
        for branch in self.branches.iter().filter(|_| !paths.is_empty()) {
            let pushes = self.pushes_to(&branch.name)?;
            // A file may be taken from the newest commit without a merge.
            for commit in [&branch.merged, &branch.name] {
                let mut arrived = Vec::new();
                for path in paths {
                    let version = versions.of(commit, path)?;
                    let mut is_new = true;
                    for then in &approved_at(path).upstream {
                        is_new &= versions.of(then, path)? != version;
                    }
                    for (before, pushed) in &pushes {
                        is_new = is_new
                            && (versions.of(pushed, path)? != version
                                || versions.of(before, path)? == version);
                    }
                    arrived.extend(is_new.then_some(path));
                }
                if arrived.is_empty() {
                    continue;
                }
                let checked_out =
                    self.project.as_checked_out(&self.project.tree_of(commit)?, tree)?;
                for path in arrived {
                    if versions.of(&checked_out, path)? == versions.of(tree, path)? {
                        found.held.insert(path.clone());
                    } else if *commit == branch.merged {
                        found.merged.insert(path.clone());
                    }
                }
            }
        }
        Ok(found)
    }

    /// The commits before and after each push from here. The first is empty for a new branch.
    fn pushes_to(&self, branch: &str) -> Result<Vec<(String, String)>> {
        let count = format!("--max-count={MAX_SEARCHED_UPDATES}");
        let options = ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs"];
        let log = self.project.git_text(&[&options[..], &[&count, branch, "--"]].concat())?;
        let updates: Vec<_> = log.lines().filter_map(|line| line.split_once(' ')).collect();
        let befores = updates.iter().skip(1).map(|(commit, _)| *commit).chain([""]);
        let pushes = befores.zip(&updates).filter(|(_, (_, why))| *why == "update by push");
        Ok(pushes.map(|(before, (after, _))| (before.to_owned(), (*after).to_owned())).collect())
    }
}

/// What some paths hold in each commit or tree that is asked about.
struct Versions<'a> {
    project: &'a Project,
    paths: &'a BTreeSet<String>,
    known: BTreeMap<String, Fingerprints>,
}

impl Versions<'_> {
    /// `None` if the commit is gone.
    fn of(&mut self, commit: &str, path: &str) -> Result<Option<String>> {
        let objects = match self.known.entry(commit.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) if commit.is_empty() || !self.project.has_tree(commit)? => {
                new.insert(Fingerprints::new())
            }
            Entry::Vacant(new) => new.insert(self.project.objects_at(commit, self.paths)?),
        };
        Ok(objects.get(path).cloned())
    }
}
