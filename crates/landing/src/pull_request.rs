//! Pushing a branch and following its pull request, through the user's `gh`.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use muster_ledger::request::{Format, PacketExport};
use muster_ledger::text;
use muster_os::child::{Bounded, End, Finished};
use muster_os::git;
use muster_protocol::api::LandingReason;
use muster_queue::{Candidate, PullRequest};
use serde::Deserialize;

use crate::error::end_of;
use crate::site::{Site, ledger_at};
use crate::{Error, Result, examine};

const TIME_LIMIT: Duration = Duration::from_secs(60);
/// GitHub takes 65,536 characters.
const MAX_BODY_BYTES: usize = 60_000;
const MAX_TITLE_CHARS: usize = 120;
const MAX_FETCHED_LOGS: usize = 2;
const LINES_OF_EACH_LOG: usize = 18;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Viewed {
    state: String,
    status_check_rollup: Option<Vec<Check>>,
}

/// A `CheckRun`, or under the other names a `StatusContext`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Check {
    #[serde(alias = "context")]
    name: String,
    /// Empty while a run is not over.
    #[serde(alias = "state")]
    conclusion: Option<String>,
    #[serde(alias = "targetUrl")]
    details_url: Option<String>,
}

impl Check {
    fn outcome(&self) -> LandingReason {
        match self.conclusion.as_deref().unwrap_or_default() {
            "" | "PENDING" | "EXPECTED" => LandingReason::Pending,
            "SUCCESS" | "NEUTRAL" | "SKIPPED" => LandingReason::Passed,
            _ => LandingReason::Failed,
        }
    }
}

pub fn propose(
    site: &Site,
    Candidate { branch, worktree, tip, .. }: &Candidate,
) -> Result<PullRequest> {
    // Before the push, which would be of no use without it.
    let path = site.user_environment().get("PATH").unwrap_or_default();
    if !std::env::split_paths(path).any(|folder| folder.join("gh").is_file()) {
        return Err(Error::other("a pull request takes GitHub's `gh`, which is not installed"));
    }
    let remotes = git::run(worktree, &["remote"])?;
    let remote = remotes.lines().find(|it| *it == "origin").or(remotes.lines().next());
    let remote = remote.ok_or_else(|| Error::other("the repository has no remote to push to"))?;
    let push = ["push", "--quiet", "--", remote, &format!("{tip}:refs/heads/{branch}")];
    site.git_as_user(worktree, push).time_limit(git::TRANSFER_TIME_LIMIT).bytes()?;

    let ledger = ledger_at(worktree)?;
    let subject = || git::run(worktree, &["log", "-1", "--no-show-signature", "--format=%s", tip]);
    let title =
        text::one_line(&examine::title(&ledger)?.map_or_else(subject, Ok)?, MAX_TITLE_CHARS);
    let export = PacketExport { format: Format::Markdown, output: None, goal_id: None };
    let packet = ledger.export_packet(&export).ok().and_then(|it| it.text);
    let mut body = packet.unwrap_or_else(|| "No checks have run on this branch.\n".into());
    body.truncate(body.floor_char_boundary(MAX_BODY_BYTES));
    let base = &site.main_line.name;
    let create =
        ["pr", "create", "--head", branch, "--base", base, "--title", &title, "--body-file", "-"];
    let url_in = |text: &str| {
        let is_url = |word: &&str| word.starts_with("http") && word.contains("/pull/");
        text.split_whitespace().rfind(is_url).map(text::printable)
    };
    let url = match gh(site, worktree, &create, &body) {
        Ok(printed) => url_in(&printed).ok_or_else(|| Error::other("gh named no pull request"))?,
        // gh refuses a second one for a branch, and names the first.
        Err(error) => {
            let log = error.0.log.as_deref().filter(|log| log.contains("already exists"));
            log.and_then(url_in).ok_or(error)?
        }
    };
    Ok(PullRequest {
        detail: format!("{url} has {}", text::short(tip)),
        url,
        reason: None,
        log: None,
    })
}

pub fn follow(site: &Site, worktree: &Path, url: &str) -> Result<PullRequest> {
    let printed =
        gh(site, worktree, &["pr", "view", url, "--json", "state,statusCheckRollup"], "")?;
    let viewed: Viewed = serde_json::from_str(&printed)
        .map_err(|error| Error::other(format!("cannot read what gh printed: {error}")))?;
    let checks = viewed.status_check_rollup.unwrap_or_default();
    let with = |outcome| Vec::from_iter(checks.iter().filter(|it| it.outcome() == outcome));
    let (failed, pending) = (with(LandingReason::Failed), with(LandingReason::Pending));
    let names = |checks: &[&Check]| {
        text::one_line(&text::some_of(checks.iter().map(|it| &it.name), 3), 200)
    };
    let (reason, detail) = match viewed.state.as_str() {
        "MERGED" => (Some(LandingReason::Merged), "is merged".to_owned()),
        "CLOSED" => (Some(LandingReason::Closed), "is closed".to_owned()),
        _ if !failed.is_empty() => {
            (Some(LandingReason::Failed), format!("fails {}", names(&failed)))
        }
        _ if !pending.is_empty() => {
            (Some(LandingReason::Pending), format!("waits for {}", names(&pending)))
        }
        _ if checks.is_empty() => (None, "has no checks".to_owned()),
        _ => {
            (Some(LandingReason::Passed), format!("passes {}", text::count(checks.len(), "check")))
        }
    };
    let logs = failed.iter().take(MAX_FETCHED_LOGS).map(|check| log_of(site, worktree, check));
    let log = (reason == Some(LandingReason::Failed)).then(|| end_of(&logs.collect::<String>()));
    Ok(PullRequest { url: url.to_owned(), reason, detail: format!("{url} {detail}"), log })
}

/// gh has the logs of GitHub Actions only. Of other checks there is the link.
fn log_of(site: &Site, worktree: &Path, check: &Check) -> String {
    let link = check.details_url.as_deref().unwrap_or_default();
    let job = link
        .split_once("/job/")
        .and_then(|(_, rest)| rest.split(|c: char| !c.is_ascii_digit()).next());
    let log = job.and_then(|job| {
        gh(site, worktree, &["run", "view", "--job", job, "--log-failed"], "").ok()
    });
    let tail = text::tail(log.unwrap_or_default().as_bytes(), LINES_OF_EACH_LOG);
    format!("{tail}\n[check {} failed: {link}]\n", check.name).trim_start().to_owned()
}

fn gh(site: &Site, worktree: &Path, args: &[&str], input: &str) -> Result<String> {
    let mut gh = Command::new("gh");
    gh.args(args).current_dir(worktree).env_clear().envs(site.user_environment().iter());
    gh.env("GH_PROMPT_DISABLED", "1").env("NO_COLOR", "1").env_remove("CLICOLOR_FORCE");
    let name = format!("gh {}", args[..args.len().min(2)].join(" "));
    match Bounded::new(gh, TIME_LIMIT).input(input).own_session().run() {
        Ok(Finished { end: End::Exited(0), stdout, .. }) => {
            Ok(String::from_utf8_lossy(&stdout).into_owned())
        }
        Ok(Finished { end: End::Exited(_), stderr, .. }) => {
            let stderr = String::from_utf8_lossy(&stderr);
            Err(Error::other(format!("{name} failed: {stderr}")).with_log(&stderr))
        }
        Ok(_) => Err(Error::other(format!("{name} did not finish"))),
        Err(error) => Err(Error::other(format!("cannot run gh: {error}"))),
    }
}
