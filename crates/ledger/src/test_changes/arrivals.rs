//! What a merge, a rebase or a pull brought in from the base branch, which is no agent's doing.

use std::{collections::HashSet, fs};

use serde::{Deserialize, Serialize};

use crate::{Project, Result};

/// Beside the branch's upstream and whatever the main checkout is on.
const USUAL_BASES: &[&str] = &["main", "master", "trunk", "develop"];

const MAX_REFLOG_BYTES: u64 = 64 << 20;

/// Where a worktree's history stood.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Head {
    pub commit: Option<String>,
    /// The length of `HEAD`'s reflog, which tells the commits made here since.
    reflog_bytes: u64,
}

impl Project {
    /// While the reflog is as long as it was when `known` was taken, git need not be asked.
    pub(super) fn head(&self, known: &Head) -> Result<Head> {
        let reflog = self.git_dir.as_ref().map(|dir| fs::metadata(dir.join("logs/HEAD")));
        let reflog_bytes = reflog.and_then(|file| file.ok()).map_or(0, |file| file.len());
        if reflog_bytes > 0 && reflog_bytes == known.reflog_bytes {
            return Ok(known.clone());
        }
        Ok(Head { commit: self.commit_named("HEAD")?, reflog_bytes })
    }

    fn commit_named(&self, name: &str) -> Result<Option<String>> {
        let found = self.git_text(&["rev-list", "-1", "--ignore-missing", name, "--"])?;
        Ok(Some(found).filter(|commit| !commit.is_empty()))
    }

    /// The commit that a linked worktree was made at, or the main one's `HEAD`, with its tree.
    pub(super) fn start_of_branch(&self) -> Result<(String, Head)> {
        let first = self.reflog_after(0).lines().next().and_then(commit_and_action).map(|it| it.0);
        let first = first.filter(|_| self.worktree != ".");
        let head = match first.map(|commit| self.commit_named(&commit)).transpose()?.flatten() {
            Some(commit) => Head { commit: Some(commit), reflog_bytes: 0 },
            None => self.head(&Head::default())?,
        };
        let tree = match &head.commit {
            Some(commit) => self.tree_of(commit)?,
            None => self.committed_tree()?,
        };
        Ok((self.as_checked_out(&tree, &self.snapshot()?.tree)?, head))
    }

    /// What a merge that is not yet committed brings.
    pub(super) fn merging(&self, since: &Head, tree: &str) -> Result<Vec<(String, String)>> {
        if !self.git_dir.iter().any(|dir| dir.join("MERGE_HEAD").exists()) {
            return Ok(Vec::new());
        }
        self.arrivals(since, self.commit_named("MERGE_HEAD")?.as_deref(), tree)
    }

    /// Pairs of trees, before and after, for what `now` has of each base branch and `since` lacked.
    pub(super) fn arrivals(
        &self,
        since: &Head,
        now: Option<&str>,
        snapshot: &str,
    ) -> Result<Vec<(String, String)>> {
        let (Some(before), Some(now)) = (since.commit.as_deref(), now) else {
            return Ok(Vec::new());
        };
        if before == now || self.commit_named(before)?.is_none() {
            return Ok(Vec::new());
        }
        let own = self.made_here(since);
        let mut pairs = Vec::new();
        for base in self.bases()? {
            let Ok(shared) = self.git_text(&["merge-base", now, &base]) else { continue };
            let options = ["rev-list", "--parents", "--topo-order", "--reverse"];
            let range = format!("{before}..{shared}");
            let history = self.git_text(&[&options[..], &[&range, "--"]].concat())?;
            let Some(arrived) = newest_foreign(&history, &own) else { continue };
            let Ok(fork) = self.git_text(&["merge-base", before, arrived]) else { continue };
            let tree = |commit| self.as_checked_out(&self.tree_of(commit)?, snapshot);
            let pair = (tree(&fork)?, tree(arrived)?);
            if !pairs.contains(&pair) {
                pairs.push(pair);
            }
        }
        Ok(pairs)
    }

    /// The tips of the branches that this one may be based on. Commits made here are told apart
    /// by the reflog, so the branch itself may be among them.
    fn bases(&self) -> Result<HashSet<String>> {
        let has_reflog = self.git_dir.iter().any(|dir| dir.join("logs/HEAD").exists());
        let own = self.git_text(&["symbolic-ref", "-q", "HEAD"]).unwrap_or_default();
        let mut patterns = vec!["refs/remotes/*/HEAD".to_owned()];
        for name in USUAL_BASES {
            patterns.extend([format!("refs/heads/{name}"), format!("refs/remotes/*/{name}")]);
        }
        patterns.retain(|name| *name != own || has_reflog);
        let mut args = vec!["for-each-ref", "--format=%(objectname)"];
        args.extend(patterns.iter().map(String::as_str));
        let mut tips: HashSet<_> = self.git_text(&args)?.lines().map(str::to_owned).collect();
        tips.extend(self.commit_named("@{upstream}").ok().flatten());
        if self.worktree != "." {
            tips.extend(self.commit_named("main-worktree/HEAD")?);
        }
        Ok(tips)
    }

    fn reflog_after(&self, offset: u64) -> String {
        let path = self.git_dir.as_ref().map(|dir| dir.join("logs/HEAD"));
        let log = path.and_then(|path| muster_os::file::read(&path, MAX_REFLOG_BYTES).ok());
        let log = log.unwrap_or_default();
        // `git gc` may have shortened it.
        String::from_utf8_lossy(log.get(offset as usize..).unwrap_or(&log)).into_owned()
    }

    /// Pushing a commit, or making it on the base branch, does not make it somebody else's.
    fn made_here(&self, since: &Head) -> HashSet<String> {
        let reflog = self.reflog_after(since.reflog_bytes);
        let entries = reflog.lines().filter_map(commit_and_action);
        entries.filter(|(_, action)| makes_a_commit(action)).map(|(commit, _)| commit).collect()
    }
}

/// Reads `<old> <new> <who and when>\t<action>`.
fn commit_and_action(entry: &str) -> Option<(String, &str)> {
    let action = entry.split_once('\t').map_or("", |(_, action)| action);
    Some((entry.split(' ').nth(1)?.to_owned(), action))
}

fn makes_a_commit(action: &str) -> bool {
    let (command, result) = action.split_once(": ").unwrap_or((action, ""));
    let only_moves = ["", "checkout", "reset", "clone"].contains(&command)
        || ["(start)", "(finish)", "(abort)"].iter().any(|step| command.ends_with(step))
        || !command.starts_with("commit") && result.eq_ignore_ascii_case("fast-forward");
    !only_moves
}

/// The last commit of a history, parents first, that descends from none of `own`.
fn newest_foreign<'a>(history: &'a str, own: &HashSet<String>) -> Option<&'a str> {
    let mut tainted: HashSet<&str> = own.iter().map(String::as_str).collect();
    let mut newest = None;
    for line in history.lines() {
        let commit = line.split(' ').next()?;
        if line.split(' ').any(|it| tainted.contains(it)) {
            tainted.insert(commit);
        } else {
            newest = Some(commit);
        }
    }
    newest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_descends_from_a_commit_made_here_has_not_arrived() {
        let own = HashSet::from(["c".to_owned()]);
        assert_eq!(newest_foreign("a z\nb a\nc z\nm b c\nd m", &own), Some("b"));
        assert_eq!(newest_foreign("c z\nd c", &own), None);
    }

    #[test]
    fn moving_head_makes_no_commit() {
        for action in ["pull: Fast-forward", "rebase (start): checkout main", "reset: moving to a"]
        {
            assert!(!makes_a_commit(action), "{action}");
        }
        for action in ["commit: Fast-forward", "commit (amend): a", "rebase (pick): a", "am: a"] {
            assert!(makes_a_commit(action), "{action}");
        }
    }
}
