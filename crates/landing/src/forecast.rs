//! How each live worktree stands to the main line and to the others, before anything is merged.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use muster_ledger::{Delta, Project, Side};
use muster_os::git::{self, Git};
use muster_review::{FileDiff, Footprint, Touch, is_binary};
use muster_session::{BranchStanding, DiffSize};
use muster_worktree::{Checkout, Repository};

use crate::history::{self, Landed};
use crate::main_line::MainLine;
use crate::{Error, Result};

/// Files that are read with one git.
const FILES_AT_ONCE: usize = 64;
/// One footprint reads this much. Further files count as changed throughout.
const MAX_READ_BYTES: u64 = 128 << 20;
const MAX_NAMED_FILES: usize = 20;
/// Of a branch's own commits, to tell that another one is stacked on it.
const MAX_KNOWN_COMMITS: &str = "--max-count=1000";

#[derive(Clone, Debug, PartialEq)]
pub struct Prospect {
    pub branch: String,
    pub standing: BranchStanding,
    /// The main line first, then the other worktrees' branches.
    pub conflicts_with: Vec<String>,
}

pub struct Outlook {
    /// By worktree.
    pub prospects: BTreeMap<PathBuf, Prospect>,
    /// The main checkout, if the main line has just got a commit that no landing checked.
    pub unchecked_main: Option<PathBuf>,
    /// The worktrees that could not be read, and why.
    pub troubles: Vec<String>,
}

/// What is known of a repository, so that a turn costs only a look at its own worktree.
#[derive(Default)]
pub struct Forecast {
    main_tip: String,
    branches: BTreeMap<PathBuf, Branch>,
}

struct Branch {
    head: String,
    /// The commit from which its changes count.
    fork: String,
    commits: HashSet<String>,
    own: Footprint,
    on_main: Footprint,
    standing: BranchStanding,
}

/// One look at a repository.
struct Survey {
    main_tip: String,
    landed: Vec<Landed>,
    /// What the main line has changed since each fork.
    main_since: HashMap<String, Vec<Delta>>,
}

impl Forecast {
    /// `edited` are those of the `live` worktrees whose files may have changed. Worktrees that
    /// `are_rivals` race for one task, so only one of them is meant to land.
    pub fn update(
        &mut self,
        repository: &Path,
        (live, edited): (&BTreeSet<PathBuf>, &BTreeSet<PathBuf>),
        are_rivals: impl Fn(&str, &str) -> bool,
    ) -> Result<Outlook> {
        let repository = Repository::find(repository)?;
        let main_line = MainLine::of(&repository)?;
        let (main_tip, landed) = (main_line.tip()?, history::read(&repository)?);
        let old_tip = std::mem::replace(&mut self.main_tip, main_tip.clone());
        let has_moved = old_tip != main_tip;
        let is_unchecked =
            has_moved && !old_tip.is_empty() && landed.iter().all(|it| it.commit != main_tip);
        let mut survey = Survey { main_tip, landed, main_since: HashMap::new() };

        let (mut known, mut troubles, mut named) =
            (std::mem::take(&mut self.branches), Vec::new(), Vec::new());
        for checkout in repository.linked.iter().filter(|it| live.contains(&it.path)) {
            let Some(name) = crate::branch::name_of(checkout).filter(|it| *it != main_line.name)
            else {
                continue;
            };
            let is_same = |it: &Branch| {
                !edited.contains(&checkout.path) && Some(&it.head) == checkout.head.as_ref()
            };
            let branch = match known.remove(&checkout.path).filter(is_same) {
                Some(branch) if !has_moved => Ok(branch),
                old => survey.branch(checkout, old),
            };
            match branch {
                Ok(branch) => {
                    self.branches.insert(checkout.path.clone(), branch);
                    let is_wanted =
                        Project::repository_at(&checkout.path).is_some_and(|it| !it.is_discarded());
                    named.push((&checkout.path, name, is_wanted));
                }
                Err(Error(fault)) => troubles.push(format!("{name}: {}", fault.detail)),
            }
        }

        let prospect = |(path, name, _): &(&PathBuf, String, bool)| {
            let branch = &self.branches[*path];
            let mut standing = branch.standing.clone();
            let mut conflicts_with = Vec::from_iter(
                (!standing.conflicting_files.is_empty()).then(|| main_line.name.clone()),
            );
            for (other, other_name, is_wanted) in &named {
                if other != path && *is_wanted && !are_rivals(name, other_name) {
                    let paths = branch.conflicts(&self.branches[*other]);
                    conflicts_with.extend((!paths.is_empty()).then(|| other_name.clone()));
                    standing.conflicting_files.extend(paths);
                }
            }
            standing.conflicting_files = BTreeSet::from_iter(standing.conflicting_files)
                .into_iter()
                .take(MAX_NAMED_FILES)
                .collect();
            ((*path).clone(), Prospect { branch: name.clone(), standing, conflicts_with })
        };
        let unchecked_main = (is_unchecked
            && repository.main.branch == Some(main_line.name.clone()))
        .then(|| repository.main.path.clone());
        Ok(Outlook { prospects: named.iter().map(prospect).collect(), unchecked_main, troubles })
    }
}

impl Branch {
    fn conflicts(&self, other: &Self) -> Vec<String> {
        let is_on_main =
            |it: &Self| it.on_main.is_empty() && it.standing.conflicting_files.is_empty();
        // One that is stacked on the other edits the same lines, and merges all the same.
        if is_on_main(self) || is_on_main(other) || !self.commits.is_disjoint(&other.commits) {
            Vec::new()
        } else if self.fork == other.fork {
            self.own.conflicts(&other.own)
        } else {
            self.on_main.conflicts(&other.on_main)
        }
    }
}

impl Survey {
    /// `old` is what was known of the same commit and files, before the main line moved.
    fn branch(&mut self, checkout: &Checkout, old: Option<Branch>) -> Result<Branch> {
        let (folder, main) = (&checkout.path, &self.main_tip);
        let project = Project::repository_at(folder).ok_or_else(|| Error::other("it is gone"))?;
        let head = checkout.head.clone().ok_or_else(|| Error::other("it has no commit"))?;
        let listed = git::run(folder, &["rev-list", MAX_KNOWN_COMMITS, &head, "--not", main])?;
        // After a rebase or a squash, the main line has a landed commit's changes but not the commit.
        let landing_of = |commit: &str| self.landed.iter().rfind(|it| it.tip == commit);
        let landing = listed.lines().find_map(landing_of);
        let landing = landing
            .filter(|it| crate::branch::is_ancestor(folder, &it.commit, main).unwrap_or(false));
        let fork = match landing {
            Some(landing) => landing.tip.clone(),
            None => git::run(folder, &["merge-base", &head, main])?,
        };
        let commits =
            HashSet::from_iter(listed.lines().take_while(|it| *it != fork).map(String::from));
        let (own, size) = match old.filter(|it| it.fork == fork) {
            Some(old) => (old.own, old.standing.size),
            None => {
                let files = project.snapshot()?.tree;
                let base = project.as_checked_out(&project.tree_of(&fork)?, &files)?;
                footprint(&project, &project.deltas(&base, &files)?, |_| true)?
            }
        };
        let mut standing = BranchStanding { size, ..BranchStanding::default() };
        let mut on_main = own.clone();
        if fork != *main {
            standing.behind = git::run(folder, &["rev-list", "--count", main, "--not", &head])?
                .parse()
                .unwrap_or(0);
        }
        if fork != *main && !own.is_empty() {
            if !self.main_since.contains_key(&fork) {
                let deltas = project.deltas(&project.tree_of(&fork)?, &project.tree_of(main)?)?;
                self.main_since.insert(fork.clone(), deltas);
            }
            let (theirs, _) = footprint(&project, &self.main_since[&fork], |path| own.has(path))?;
            (standing.conflicting_files, on_main) = (own.conflicts(&theirs), own.after(&theirs));
        }
        // A branch that has never had a commit has nothing that the main line lacks, either.
        let has_had_work = || landing.is_some() || !own.is_empty() || has_committed(checkout);
        standing.merged =
            on_main.is_empty() && standing.conflicting_files.is_empty() && has_had_work();
        Ok(Branch { head, fork, commits, own, on_main, standing })
    }
}

fn has_committed(checkout: &Checkout) -> bool {
    let log = git::run(
        &checkout.path,
        &["log", "--walk-reflogs", "--no-show-signature", "--format=%gs", "HEAD"],
    );
    log.is_ok_and(|log| log.lines().any(|entry| entry.starts_with("commit")))
}

/// Reads the lines of those files whose old path `is_wanted`.
fn footprint(
    project: &Project,
    deltas: &[Delta],
    is_wanted: impl Fn(&str) -> bool,
) -> Result<(Footprint, DiffSize)> {
    let (mut footprint, mut room) = (Footprint::default(), MAX_READ_BYTES);
    let mut size = DiffSize { file_count: deltas.len(), ..DiffSize::default() };
    let unions = merged_as_unions(&project.root, deltas)?;
    for some in deltas.chunks(FILES_AT_ONCE) {
        let mut sides = Vec::new();
        for delta @ Delta { old, new } in some {
            let bytes = [old, new].into_iter().flatten().filter_map(|it| it.bytes).sum();
            let is_read =
                is_wanted(&old.as_ref().map_or(delta.path(), Side::path)) && bytes <= room;
            room -= if is_read { bytes } else { 0 };
            sides.extend([old, new].map(|side| side.as_ref().filter(|_| is_read)));
        }
        for (delta, [before, after]) in some.iter().zip(project.read_sides(&sides)?.as_chunks().0) {
            let texts = [before, after].map(|it| it.as_deref().unwrap_or_default());
            if !texts.iter().any(|it| is_binary(it)) {
                let diff = FileDiff::new(texts[0], texts[1]);
                (size.added, size.removed) =
                    (size.added + diff.added(), size.removed + diff.removed());
            }
            let touch = match (
                delta.old.as_ref().map(Side::object),
                delta.new.as_ref().map(Side::object),
            ) {
                (old, Some(new))
                    if old.as_ref() == Some(&new) || unions.contains(&delta.path()) =>
                {
                    Touch::harmless(new)
                }
                (_, Some(new)) if before.is_some() && after.is_some() => {
                    Touch::edit(new, texts[0], texts[1])
                }
                (_, new) => Touch::whole(new),
            };
            footprint.add(delta.old.as_ref().map(Side::path), delta.path(), touch);
        }
    }
    Ok((footprint, size))
}

/// The files, such as a changelog, for which `.gitattributes` has git keep the lines of both sides.
fn merged_as_unions(folder: &Path, deltas: &[Delta]) -> Result<HashSet<String>> {
    if deltas.is_empty() {
        return Ok(HashSet::new());
    }
    let paths: String = deltas.iter().map(|it| it.path() + "\0").collect();
    let answers = Git::new(folder, ["check-attr", "-z", "--stdin", "merge"]).input(paths).text()?;
    let answers = Vec::from_iter(answers.split('\0'));
    Ok(answers
        .as_chunks::<3>()
        .0
        .iter()
        .filter(|it| it[2] == "union")
        .map(|it| it[0].to_owned())
        .collect())
}
