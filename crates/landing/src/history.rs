//! The record of a repository's landings: making one, finding one, and taking the last one back.
//!
//! A landing is written down before the main line moves, and counts only while the main line holds
//! its commit. So no crash, reset or undo can make the record say more than is true.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use muster_ledger::text;
use muster_os::file::{self, Lock};
use muster_os::git;
use muster_protocol::api::{ApiError, LandUndoneReply};
use muster_queue::{Candidate, Moved};
use muster_worktree::Repository;
use serde::{Deserialize, Serialize};

use crate::main_line::MainLine;
use crate::site::{Site, ledger_at};
use crate::{Error, Result, branch};

const VERSION: u32 = 1;
const MAX_REMEMBERED_BRANCHES: usize = 5000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landed {
    pub branch: String,
    /// The branch's commit. After a rebase or a squash, the main line has only its changes.
    pub tip: String,
    /// What the main line moved to, with all the branches that landed together.
    pub commit: String,
    /// Where the main line was before.
    pub from: String,
}

#[derive(Serialize, Deserialize)]
struct History {
    version: u32,
    /// The oldest first.
    landed: Vec<Landed>,
    /// What was taken back, and has not landed since.
    #[serde(default)]
    undone: Vec<Landed>,
}

fn path(repository: &Repository) -> PathBuf {
    repository.git_dir.join("muster/landings.json")
}

fn lock(repository: &Repository) -> io::Result<Lock> {
    file::create_private_dir(repository.git_dir.join("muster"))?;
    Lock::acquire(path(repository).with_extension("lock"))
}

pub(crate) fn read(repository: &Repository) -> Result<Vec<Landed>> {
    Ok(load(repository)?.landed)
}

fn load(repository: &Repository) -> Result<History> {
    let path = path(repository);
    let Some(text) = file::read_text_if_present(&path)? else {
        return Ok(History { version: VERSION, landed: Vec::new(), undone: Vec::new() });
    };
    let unusable = |why: String| Error::other(format!("{}: {why}", path.display()));
    match serde_json::from_str(&text) {
        Ok(history @ History { version: VERSION, .. }) => Ok(history),
        Ok(History { version, .. }) => Err(unusable(format!("unknown version {version}"))),
        Err(error) => Err(unusable(format!("{error}; remove it to forget earlier landings"))),
    }
}

fn write(repository: &Repository, mut history: History) -> io::Result<()> {
    for list in [&mut history.landed, &mut history.undone] {
        list.drain(..list.len().saturating_sub(MAX_REMEMBERED_BRANCHES));
    }
    file::write_atomically(path(repository), serde_json::to_vec(&history)?)
}

/// The last landing of a branch of this name that the main line holds.
pub fn landed(
    repository: &Repository,
    branch: &str,
) -> std::result::Result<Option<Landed>, ApiError> {
    if !path(repository).exists() {
        return Ok(None);
    }
    Ok(newest(repository, &MainLine::of(repository)?, |it| it.branch == branch)?)
}

pub(crate) fn newest(
    repository: &Repository,
    main_line: &MainLine,
    is_wanted: impl Fn(&Landed) -> bool,
) -> Result<Option<Landed>> {
    for landed in read(repository)?.into_iter().rev().filter(is_wanted) {
        if main_line.has(&landed.commit)? {
            return Ok(Some(landed));
        }
    }
    Ok(None)
}

/// The commits under `tip` that `base` lacks, though their changes have landed or are `landing`.
pub(crate) fn landed_under(
    site: &Site,
    base: &str,
    tip: &str,
    landing: &[Candidate],
) -> Result<Vec<String>> {
    let own = site.git(&["rev-list", tip, "--not", base]).text()?;
    let own: HashSet<_> = own.lines().collect();
    let mut found = Vec::from_iter(landing.iter().map(|it| it.tip.clone()));
    found.retain(|tip| own.contains(tip.as_str()));
    for Landed { tip, commit, .. } in read(&site.repository)? {
        if own.contains(tip.as_str()) && !found.contains(&tip) && site.main_line.has(&commit)? {
            found.push(tip);
        }
    }
    Ok(found)
}

/// The other branches whose landing was undone, and whose work this one was built on.
pub(crate) fn undone_under(site: &Site, branch: &str, tip: &str) -> Result<Vec<String>> {
    let mut undone = load(&site.repository)?.undone;
    undone.retain(|it| it.branch != branch);
    if !undone.is_empty() {
        let own = site.git(&["rev-list", tip, "--not", &site.main_line.tip()?]).text()?;
        undone.retain(|it| own.contains(&it.commit) || own.contains(&it.tip));
    }
    Ok(undone.into_iter().map(|it| it.branch).collect())
}

/// Moves the main line to a commit that has passed.
pub(crate) fn land(site: &Site, from: &str, to: &str, branches: &[Candidate]) -> Result<Moved> {
    let Site { repository, main_line, .. } = site;
    let turn = lock(repository)?;
    // The next trial says which branch it is that the checkout's new edits are in the way of.
    if main_line.tip()? != from || main_line.require_way(from, to).is_err() {
        return Ok(Moved::Overtaken);
    }
    let mut history = load(repository)?;
    history.undone.retain(|undone| branches.iter().all(|it| it.branch != undone.branch));
    history.landed.extend(branches.iter().map(|it| Landed {
        branch: it.branch.clone(),
        tip: it.tip.clone(),
        commit: to.to_owned(),
        from: from.to_owned(),
    }));
    write(repository, history)?;
    let reflog = format!("muster land: {}", text::some_of(branches.iter().map(|it| &it.branch), 8));
    if from != to && !main_line.advance(from, to, &reflog)? {
        return Ok(Moved::Overtaken);
    }
    drop(turn);
    Ok(Moved::Done(branches.iter().map(|it| conclude(site, &it.worktree, &it.tip, to)).collect()))
}

/// Closes the goals of a worktree whose branch has landed, and says how it all went.
pub(crate) fn conclude(site: &Site, worktree: &Path, tip: &str, commit: &str) -> String {
    let (main, name) = (&site.repository.main, &site.main_line.name);
    let mut said = vec![format!("{name} has it as of {}", text::short(commit))];
    if !site.main_line.is_checked_out() && !main.is_bare && main.branch.is_none() {
        said.push(format!("{} has a detached HEAD and stays where it is", main.path.display()));
    }
    if branch::commit(worktree, "HEAD").is_ok_and(|head| head.as_deref() != Some(tip)) {
        said.push("the commits that were made meanwhile have not landed".into());
    } else if let Ok(ledger) = ledger_at(worktree) {
        for id in ledger.goals_here().unwrap_or_default().into_iter().map(|it| it.goal_id) {
            said.push(match ledger.close_goal(Some(id)) {
                Ok(_) => format!("{id} is closed"),
                Err(error) => format!("{id} stays open ({})", text::one_line(&error.message, 160)),
            });
        }
    }
    said.join("; ")
}

/// Moves the main line back to where it was before its last landing.
pub fn undo(repository: &Repository) -> std::result::Result<LandUndoneReply, ApiError> {
    let refuse = |message: String| Err(ApiError::new("cannot_undo", message));
    let _turn = lock(repository).map_err(Error::from)?;
    let (main_line, folder) = (MainLine::of(repository)?, &repository.main.path);
    let name = &main_line.name;
    let Some(Landed { from, commit, .. }) =
        newest(repository, &main_line, |it| it.from != it.commit)?
    else {
        return refuse(format!("nothing has landed on {name}"));
    };
    let revert =
        format!("`git revert {}..{}` takes it back", text::short(&from), text::short(&commit));
    let contains = ["for-each-ref", "--format=%(refname:lstrip=3)", "--contains", &commit];
    let pushed =
        git::run(folder, &[&contains[..], &["refs/remotes"]].concat()).map_err(Error::from)?;
    if pushed.lines().any(|it| it == name) {
        return refuse(format!("the last landing has been pushed; {revert}"));
    }
    let has_moved = format!("{name} has moved since the last landing; {revert}");
    if main_line.tip()? != commit {
        return refuse(has_moved);
    }
    main_line.require_way(&commit, &from)?;
    let mut history = load(repository)?;
    let undone = Vec::from_iter(history.landed.extract_if(.., |it| it.commit == commit));
    history.undone.extend(undone.clone());
    let mut branches = Vec::new();
    for Landed { branch, tip, .. } in undone {
        let has_it = branch::is_ancestor(folder, &tip, &format!("refs/heads/{branch}"));
        // `muster clean` may have removed the branch, and the main line held its only copy.
        if !has_it.unwrap_or(false) {
            let is_free = branch::commit(folder, &format!("refs/heads/{branch}"))?.is_none();
            let name = if is_free {
                branch.clone()
            } else {
                format!("{branch}-undone-{}", text::short(&tip))
            };
            let start = branch::commit(folder, &tip)?.unwrap_or_else(|| commit.clone());
            git::run(folder, &["branch", "--force", "--", &name, &start]).map_err(Error::from)?;
        }
        branches.extend((!branches.contains(&branch)).then_some(branch));
    }
    if !main_line.advance(&commit, &from, "muster land --undo")? {
        return refuse(has_moved);
    }
    // Were this to fail, they would still not count: the main line no longer holds their commit.
    let _ = write(repository, history);
    Ok(LandUndoneReply { main_line: main_line.name, commit: from, branches })
}
