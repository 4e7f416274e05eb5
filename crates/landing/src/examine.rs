//! The gates that one branch passes before it is combined with others.

use muster_ledger::{CheckStatus, Ledger, Status, Trust, Verdict, text};
use muster_os::git::{self, Git};
use muster_protocol::api::LandingReason;
use muster_queue::{Asker, Candidate, Examine, Finding, Request, Way};
use muster_verdict::Reason;
use muster_worktree::Ports;

use crate::questions::{self, Answer, Question};
use crate::site::{Site, ledger_at};
use crate::uncommitted::Uncommitted;
use crate::{Error, Result, branch, history, screen, targets, trial};

/// A commit hook may rewrite files, which then have to be verified and committed in their turn.
const MAX_COMMITS: usize = 3;
const MAX_NAMED_FILES: usize = 50;
const GONE: &str = "its worktree is gone";

pub fn consult(site: &Site, request: &Request) -> Result<Finding> {
    if !request.worktree.exists() {
        return Ok(Finding::Dropped(GONE.into()));
    }
    let main = &site.main_line.name;
    let cause = match request.way {
        Way::MainLine if targets::lands_by_itself(&site.repository.main.path) => {
            return Ok(Finding::Approved(Asker::Person));
        }
        Way::MainLine => {
            format!("An agent asks to put it on {main}, once it passes the checks there.")
        }
        Way::PullRequest => "An agent asks to push it and open a pull request.".to_owned(),
    };
    let question = Question { reason: LandingReason::Request, cause };
    Ok(match question.ask(&ledger_at(&request.worktree)?, request)? {
        Answer::Yes => Finding::Approved(Asker::Person),
        Answer::No(detail) => Finding::Dropped(detail),
    })
}

pub fn examine(site: &Site, asked: &Examine) -> Result<Finding> {
    let Examine { request, only_if_verified, unless_version } = asked;
    let worktree = &request.worktree;
    if !worktree.exists() {
        return Ok(Finding::Dropped(GONE.into()));
    }
    let ledger = ledger_at(worktree)?;
    // A mended branch that lacks only an approval is held for that, and no longer for its old fault.
    let may_go_on = |ruling: muster_session::Ruling| {
        ruling.verdict == Verdict::Verified
            || unless_version.is_some() && ruling.reason == Some(Reason::TestsChanged)
    };
    if unless_version.is_some() && *unless_version == branch::version(worktree)
        || *only_if_verified && !may_go_on(standing(&ledger)?.ruling)
    {
        return Ok(Finding::LeftAlone);
    }
    for _ in 0..=MAX_COMMITS {
        require_at_rest(request)?;
        let version = branch::version(worktree);
        let tip = git::run(worktree, &["rev-parse", "HEAD"])?;
        let uncommitted = Uncommitted::of(ledger.project())?;
        if uncommitted.is_empty()
            && let Some(finding) = nothing_to_land(site, request, &tip)?
        {
            return Ok(finding);
        }
        let has_no_checks = ledger.trust_in(&ledger.project().definition()?)? == Trust::NoChecks;
        let doubts = match request.any_files {
            true => Vec::new(),
            false => screen::doubts(site, &ledger, &tip, &uncommitted)?,
        };
        let about_files = (!doubts.is_empty()).then(|| Question {
            reason: LandingReason::Files,
            cause: format!("{}.", text::some_of(&doubts, MAX_NAMED_FILES)),
        });
        let about_checks = (has_no_checks && !request.unchecked).then(|| Question {
            reason: LandingReason::NoChecks,
            cause: "The project has no checks, so nothing shows that it works.".into(),
        });
        let undone = history::undone_under(site, &request.branch, &tip)?;
        let about_undone = (!undone.is_empty()).then(|| Question {
            reason: LandingReason::Approval,
            cause: format!(
                "It would bring back {}, whose landing was undone.",
                text::some_of(&undone, 5)
            ),
        });
        for question in about_files.into_iter().chain(about_checks).chain(about_undone) {
            if let Answer::No(detail) = question.ask(&ledger, request)? {
                return Ok(Finding::Dropped(detail));
            }
        }
        questions::withdraw(&ledger)?;
        require_verdict(site, &ledger)?;
        // What was judged is no longer what is there.
        if version != branch::version(worktree) {
            continue;
        }
        if uncommitted.is_empty() {
            let (branch, worktree) = (request.branch.clone(), worktree.clone());
            let unchecked = request.unchecked || has_no_checks;
            return Ok(Finding::Ready(Candidate { branch, worktree, tip, unchecked }));
        }
        uncommitted.commit(site, worktree, &title(&ledger)?.unwrap_or(request.branch.clone()))?;
    }
    Err(Error::other("its files keep changing while they are being committed"))
}

/// What the worktree's newest goal is called.
pub fn title(ledger: &Ledger) -> Result<Option<String>> {
    Ok(ledger.goals_here()?.pop().map(|goal| goal.title))
}

fn require_at_rest(Request { branch, worktree, .. }: &Request) -> Result<()> {
    let unmerged = ["diff", "--name-only", "-z", "--diff-filter=U"];
    let unmerged = branch::paths(&mut Git::new(worktree, unmerged))?;
    let names = text::some_of(unmerged.iter().map(|it| it.display()), 5);
    let unfinished = match branch::unfinished_operation(worktree) {
        Some(operation) if operation != "merge" => {
            format!("a {operation} is in progress in its worktree")
        }
        _ if !unmerged.is_empty() => format!("its worktree has unresolved conflicts in {names}"),
        _ if git::branch(worktree)?.as_ref() == Some(branch) => return Ok(()),
        _ => return Err(Error::other(format!("{} is no longer on it", worktree.display()))),
    };
    Err(Error::new(LandingReason::Conflict, unfinished))
}

fn nothing_to_land(site: &Site, request: &Request, tip: &str) -> Result<Option<Finding>> {
    let Site { repository, main_line, .. } = site;
    let is_it = |it: &history::Landed| it.branch == request.branch && it.tip == tip;
    if let Some(history::Landed { commit, .. }) = history::newest(repository, main_line, is_it)? {
        let detail = history::conclude(site, &request.worktree, tip, &commit);
        return Ok(Some(Finding::Landed { commit, detail }));
    }
    let detail = || format!("it has no commit or edit that {} lacks", main_line.name);
    Ok(main_line.has(tip)?.then(|| Finding::Dropped(detail())))
}

/// How the worktree stands: for the first of its goals that is not verified, else for the last.
pub fn standing(ledger: &Ledger) -> Result<Status> {
    let (mut goals, tree) = (ledger.goals_here()?, ledger.project().snapshot()?.tree);
    let status_of = |goal: Option<_>| {
        let status = ledger.status_at(goal.clone(), Some(tree.clone()))?;
        // Where no pane follows the worktree, nothing else opens the decisions that it calls for.
        if status.wants_reassessing && ledger.reassess(goal.as_ref()).is_ok() {
            return ledger.status_at(goal, Some(tree.clone()));
        }
        Ok(status)
    };
    let last = goals.pop();
    for goal in goals {
        let status = status_of(Some(goal))?;
        if status.ruling.verdict != Verdict::Verified {
            return Ok(status);
        }
    }
    Ok(status_of(last)?)
}

/// Runs the checks in the worktree if they have no result for its files. Only that run can tell
/// whether the tests were changed.
fn require_verdict(site: &Site, ledger: &Ledger) -> Result<()> {
    let mut has_run = false;
    loop {
        let status = standing(ledger)?;
        let detail = status.ruling.detail.as_ref().or(status.gaps.first().map(|gap| &gap.text));
        let stopped =
            |reason| Error::new(reason, detail.map_or("it is not verified", String::as_str));
        let mut checks = status.packet.iter().flat_map(|packet| &packet.checks);
        let check = checks.find(|it| it.status.is_failure() || it.status == CheckStatus::CannotRun);
        let of_check = check
            .filter(|_| status.result.is_some())
            .map(|it| trial::fault_of(it, "in its worktree"));
        match (status.ruling.verdict, status.ruling.reason) {
            (Verdict::Verified, _) => return Ok(()),
            (Verdict::Checking, _) => ledger.project().wait_for_checks()?,
            (Verdict::Failed, _) => {
                return Err(of_check.unwrap_or_else(|| stopped(LandingReason::Failed)));
            }
            (_, Some(reason)) if reason != Reason::CannotRun => {
                return Err(stopped(LandingReason::Approval));
            }
            _ if status.trust == Trust::NoChecks => return Ok(()),
            _ if has_run => {
                return Err(of_check.unwrap_or_else(|| stopped(LandingReason::CannotRun)));
            }
            _ => {
                let _room = (site.runner.wait_for_room)()?;
                let environment = site.runner.agent_environment.clone().unwrap_or_else(|| {
                    let (root, main) = (&ledger.project().root, &site.repository.main.path);
                    let port = Ports::new(&site.runner.state_dir).all().remove(root);
                    site.runner
                        .shell
                        .environment_in(root, &muster_worktree::variables(root, main, port))
                });
                ledger.verify_if_trusted(status.goal.as_ref(), &site.observer(environment))?;
                has_run = true;
            }
        }
    }
}
