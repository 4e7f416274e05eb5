//! Which branches a request means: one by its name or folder, or all that are verified.

use std::path::{Path, PathBuf};

use muster_ledger::{DecisionStatus, GapKind, Ledger, Settings, Status, Strategy, Trust, Verdict};
use muster_os::git::Location;
use muster_protocol::api::{ApiError, SkippedBranch, WorktreeCreate};
use muster_queue::{Asker, Request, Way};
use muster_worktree::{Checkout, Repository, Trash};

use crate::main_line::MainLine;
use crate::site::ledger_at;
use crate::uncommitted::Uncommitted;
use crate::{Result, branch, examine, history, questions};

type Found<T> = std::result::Result<T, ApiError>;

#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    /// The git folder that the repository's worktrees share.
    pub repository: PathBuf,
    pub branch: String,
    pub worktree: PathBuf,
    catch_up: String,
}

impl Target {
    pub fn request(&self, by: Asker, way: Way, asked_unix_ms: u64) -> Request {
        let Self { branch, worktree, catch_up, .. } = self.clone();
        Request {
            branch,
            worktree,
            catch_up,
            by,
            way,
            unchecked: false,
            any_files: false,
            asked_unix_ms,
        }
    }

    /// The branch of the checkout that a folder lies in.
    pub fn at(folder: &Path) -> Found<Self> {
        let repository = Repository::find(folder)?;
        Self::of(&repository, repository.at(&repository.source)?)
    }

    pub fn is_branch(repository: &Repository, name: &str) -> bool {
        let verify = ["show-ref", "--verify", "--quiet", &format!("refs/heads/{name}")];
        muster_os::git::run(&repository.source, &verify).is_ok()
    }

    /// A branch that has no worktree gets one: there it is verified, and a person is asked about it.
    pub fn on(repository: &Repository, name: &str, home: &Path, trash: &Trash) -> Found<Self> {
        let is_it =
            |it: &&Checkout| it.path.exists() && branch::name_of(it).as_deref() == Some(name);
        if let Some(checkout) = repository.checkouts().find(is_it) {
            return Self::of(repository, checkout);
        }
        require_other_than(&MainLine::of(repository)?, name)?;
        let request = WorktreeCreate { branch: Some(name.to_owned()), ..WorktreeCreate::default() };
        Self::of(repository, &repository.add(&request, home, trash)?.checkout)
    }

    fn of(repository: &Repository, checkout: &Checkout) -> Found<Self> {
        Self::new(repository, &MainLine::of(repository)?, checkout)
    }

    fn new(repository: &Repository, main_line: &MainLine, checkout: &Checkout) -> Found<Self> {
        let worktree = checkout.path.clone();
        let refuse = |why| api_error!("nothing_to_land", "{} {why}", worktree.display());
        let branch = branch::name_of(checkout)
            .ok_or_else(|| refuse("has a detached HEAD, and so no branch to land"))?;
        worktree
            .to_str()
            .and(repository.git_dir.to_str())
            .ok_or_else(|| refuse("has a path that is not UTF-8"))?;
        require_other_than(main_line, &branch)?;
        let settings =
            Settings::load(&repository.main.path).map_err(|it| ApiError::new(it.code, it))?;
        let verb =
            if settings.automation.land.strategy == Strategy::Rebase { "rebase" } else { "merge" };
        let catch_up = format!("git {verb} {}", main_line.name);
        Ok(Self { repository: repository.git_dir.clone(), branch, worktree, catch_up })
    }
}

fn require_other_than(main_line: &MainLine, branch: &str) -> Found<()> {
    if main_line.name != branch {
        return Ok(());
    }
    Err(api_error!(
        "nothing_to_land",
        "{branch} is the main line itself; name a branch to land on it, or give --all"
    ))
}

/// The linked worktrees that have work to land, the oldest first: those that are verified, and the
/// others. Where there are no checks, all count as the former.
pub fn survey(repository: &Repository) -> Found<(Vec<Target>, Vec<SkippedBranch>)> {
    let (main_line, mut ready, mut skipped) = (MainLine::of(repository)?, Vec::new(), Vec::new());
    let mut checkouts = Vec::from_iter(repository.linked.iter().filter(|it| it.path.exists()));
    let made = |it: &Checkout| {
        Location::at(&it.path)?.git_dir.join("commondir").metadata().ok()?.modified().ok()
    };
    checkouts.sort_by_cached_key(|it| made(it));
    for checkout in checkouts {
        if branch::name_of(checkout).is_none_or(|it| it == main_line.name) {
            continue;
        }
        let target = Target::new(repository, &main_line, checkout)?;
        let judge = || {
            let ledger = ledger_at(&target.worktree)?;
            has_work(repository, &main_line, &ledger)?
                .then(|| examine::standing(&ledger))
                .transpose()
        };
        let detail = match judge() {
            Ok(None) => continue,
            Ok(Some(status)) if status.trust == Trust::NoChecks || is_verified(&status) => {
                ready.push(target);
                continue;
            }
            Ok(Some(status)) => format!("its verdict is {}", status.verdict_line()),
            Err(crate::Error(fault)) => fault.detail,
        };
        skipped.push(SkippedBranch { branch: target.branch, detail });
    }
    Ok((ready, skipped))
}

/// A question of an earlier landing's own does not count against it.
fn is_verified(status: &Status) -> bool {
    let mut open =
        status.decisions.iter().filter(|it| it.status == DecisionStatus::Open).peekable();
    let is_in_the_way = |kind: GapKind| kind.needs_human() && kind != GapKind::Decision;
    status.ruling.verdict == Verdict::Verified
        || status.ruling.verdict == Verdict::NeedsHuman
            && status.checked
            && open.peek().is_some()
            && open.all(questions::is_about_landing)
            && !status.gaps.iter().any(|gap| is_in_the_way(gap.kind))
}

fn has_work(repository: &Repository, main_line: &MainLine, ledger: &Ledger) -> Result<bool> {
    let Some(tip) = branch::commit(&ledger.project().root, "HEAD")? else { return Ok(false) };
    Ok(!Uncommitted::of(ledger.project())?.is_empty()
        || !main_line.has(&tip)?
            && history::newest(repository, main_line, |it| it.tip == tip)?.is_none())
}

/// Whether a person has trusted the main checkout's setting to land whatever is verified.
pub(crate) fn lands_by_itself(main: &Path) -> bool {
    let is_trusted = || {
        Result::Ok({
            let ledger = ledger_at(main)?;
            ledger.trust_in(&ledger.project().definition()?)? == Trust::Trusted
        })
    };
    Settings::load(main).is_ok_and(|it| it.automation.land.auto) && is_trusted().unwrap_or(false)
}

/// A linked worktree's branch and version, if it has work and its project lands by itself.
pub fn offer(worktree: &Path) -> Option<(Target, String)> {
    Location::at(worktree)?.main_checkout().filter(|main| lands_by_itself(main))?;
    let repository = Repository::find(worktree).ok()?;
    let target = Target::of(&repository, repository.at(worktree).ok()?).ok()?;
    let has_work =
        has_work(&repository, &MainLine::of(&repository).ok()?, &ledger_at(worktree).ok()?);
    Some((target, branch::version(worktree)?)).filter(|_| has_work.unwrap_or(false))
}
