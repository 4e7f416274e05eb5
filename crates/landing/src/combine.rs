//! Making the commits that put a branch on top of another commit. No checkout is touched.

use muster_ledger::{Strategy, text};
use muster_os::git::{self, Git};
use muster_protocol::api::LandingReason;
use muster_queue::Candidate;

use crate::history::landed_under;
use crate::site::Site;
use crate::{Error, Result};

const AUTHOR: [&str; 3] = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"];
const MAX_LISTED_CONFLICTS: usize = 30;

pub struct Combiner<'a> {
    site: &'a Site<'a>,
    strategy: Strategy,
    signs: bool,
}

enum Merged {
    Tree(String),
    Conflicts(Vec<String>),
}

impl<'a> Combiner<'a> {
    pub fn new(site: &'a Site) -> Result<Self> {
        let setting = ["config", "--type=bool", "commit.gpgSign"];
        let signs = site.git_as_user(&site.repository.main.path, setting).answer()?;
        let signs = signs.is_some_and(|it| it.starts_with(b"true"));
        Ok(Self { site, strategy: site.strategy()?, signs })
    }

    /// The commit that has `head` and the branch. `earlier` are the branches in `head` that have
    /// yet to land.
    pub fn add(&self, head: &str, branch: &Candidate, earlier: &[Candidate]) -> Result<String> {
        let Candidate { tip, branch: name, .. } = branch;
        let landed = landed_under(self.site, head, tip, earlier)?;
        let had = Vec::from_iter([head].into_iter().chain(landed.iter().map(String::as_str)));
        let ours = if landed.is_empty() { head.to_owned() } else { self.stand_in(head, &had)? };
        let tree = match self.merge(&ours, tip)? {
            Merged::Tree(tree) => tree,
            Merged::Conflicts(paths) => return Err(self.conflict(&paths)),
        };
        if tree == self.tree_of(head)? {
            return Ok(head.to_owned());
        }
        let mut list = self.site.git(&["rev-list", "--reverse", "--topo-order", "--no-merges"]);
        let own = list.args(["--parents", tip, "--not"]).args(&had).text()?;
        // A commit without a parent lies at the edge of a shallow clone.
        let own =
            Vec::from_iter(own.lines().map(|line| line.split_once(' ').unwrap_or((line, ""))));
        if self.strategy == Strategy::Rebase
            && let Some(rebased) = self.rebase(head, &own)?
            && self.tree_of(&rebased)? == tree
        {
            return Ok(rebased);
        }
        if self.strategy == Strategy::Merge {
            let mut merge = self.commit(&tree, &[head, tip])?;
            return Ok(merge.input(format!("Merge branch '{name}'\n")).text()?);
        }
        // Also where only the branch as a whole applies, as when it resolved a conflict in a merge.
        let commits = Vec::from_iter(own.iter().map(|(commit, _)| *commit));
        self.commit_as(if commits.is_empty() { vec![tip] } else { commits }, &tree, head)
    }

    /// `None` if one of the commits, each given with its parent, does not apply by itself.
    fn rebase(&self, onto: &str, commits: &[(&str, &str)]) -> Result<Option<String>> {
        let mut head = onto.to_owned();
        for &(commit, parent) in commits {
            if parent == head {
                head = commit.to_owned();
                continue;
            }
            if parent.is_empty() {
                return Ok(None);
            }
            let Merged::Tree(tree) = self.merge(&self.stand_in(&head, &[parent])?, commit)? else {
                return Ok(None);
            };
            if tree != self.tree_of(&head)? {
                head = self.commit_as(vec![commit], &tree, &head)?;
            }
        }
        Ok(Some(head))
    }

    fn merge(&self, ours: &str, theirs: &str) -> Result<Merged> {
        let merge =
            ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs];
        let git::Output { code, stdout, stderr } = self.site.git(&merge).output()?;
        let mut items = git::items(&stdout).map(|it| String::from_utf8_lossy(it).into_owned());
        match (code, items.next()) {
            (0, Some(tree)) => Ok(Merged::Tree(tree)),
            (1, Some(_)) => Ok(Merged::Conflicts(items.collect())),
            _ if stderr.contains("usage: ") => Err(Error::other("landing takes git 2.38 or newer")),
            _ if self.site.git(&["merge-base", ours, theirs]).answer()?.is_none() => {
                let is_shallow = self.site.git(&["rev-parse", "--is-shallow-repository"]).text()?;
                let advice = " in this shallow clone; `git fetch --unshallow` gets the rest";
                let advice = if is_shallow == "true" { advice } else { "" };
                let main = &self.site.main_line.name;
                Err(Error::other(format!("it has no commit in common with {main}{advice}")))
            }
            _ => Err(git::Error::Failed { name: "merge-tree".into(), code, stderr }.into()),
        }
    }

    fn conflict(&self, paths: &[String]) -> Error {
        let (main, names) = (&self.site.main_line.name, text::some_of(paths, 3));
        let listed = &paths[..paths.len().min(MAX_LISTED_CONFLICTS)];
        Error::new(LandingReason::Conflict, format!("it conflicts with {main} in {names}"))
            .with_log(&listed.join("\n"))
    }

    fn tree_of(&self, commit: &str) -> Result<String> {
        Ok(self.site.git(&["rev-parse", &format!("{commit}^{{tree}}")]).text()?)
    }

    /// A throwaway commit with the files of `like`, whose parents choose the base of a merge.
    fn stand_in(&self, like: &str, parents: &[&str]) -> Result<String> {
        let mut git = self.site.git(&["commit-tree", "-m", "-", &format!("{like}^{{tree}}")]);
        for role in ["AUTHOR", "COMMITTER"] {
            git.env(&format!("GIT_{role}_NAME"), "muster").env(&format!("GIT_{role}_EMAIL"), "");
        }
        Ok(git.args(parents.iter().flat_map(|it| ["-p", it])).text()?)
    }

    /// The git that makes a commit as the user, from the message that it is given.
    fn commit(&self, tree: &str, parents: &[&str]) -> Result<Git> {
        let folder = &self.site.repository.main.path;
        self.site.require_identity(folder)?;
        let mut git = self.site.git_as_user(folder, ["commit-tree", tree]);
        git.args(parents.iter().flat_map(|it| ["-p", it])).args(self.signs.then_some("-S"));
        Ok(git)
    }

    /// A commit with the messages of all the originals, and the author of the first.
    fn commit_as(&self, originals: Vec<&str>, tree: &str, parent: &str) -> Result<String> {
        let show =
            ["log", "--no-walk=unsorted", "--no-show-signature", "--date=raw", "--stdin", "-z"];
        let mut log = self.site.git(&show);
        let shown =
            log.arg("--format=%an%n%ae%n%ad%n%B").input(originals.join("\n") + "\n").bytes()?;
        let (mut commit, mut messages) = (self.commit(tree, &[parent])?, Vec::new());
        for original in git::items(&shown) {
            let mut parts = original.splitn(AUTHOR.len() + 1, |&byte| byte == b'\n');
            for (name, value) in AUTHOR.into_iter().zip(parts.by_ref()) {
                if messages.is_empty() {
                    commit.env(name, &*String::from_utf8_lossy(value));
                }
            }
            messages.push(parts.next().unwrap_or_default());
        }
        Ok(commit.input(messages.join(&b'\n')).text()?)
    }
}
