//! `muster land`, which queues branches and tells what comes of each, and `muster clean`.

use std::io::{self, IsTerminal};

use muster_protocol::api::*;

use crate::call::Api;
use crate::context::repository_folder;
use crate::lifecycle::ensure_server;
use crate::output::{self, table};
use crate::{Context, Outcome, output::exit};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("other").conflicts_with_all(["all", "pull_request", "no_wait", "unchecked", "any_files"])))]
pub struct Args {
    #[command(flatten)]
    request: LandQueue,
    /// Only queue them
    #[arg(long)]
    no_wait: bool,
    /// Show how each landing stands
    #[arg(long, group = "other", conflicts_with = "names")]
    list: bool,
    /// Take them out of the queue
    #[arg(long, group = "other")]
    cancel: bool,
    /// Send what holds them, or fails their pull requests, to their agents
    #[arg(long, group = "other")]
    send: bool,
    /// Move the main line back to where it was before the last landing
    #[arg(long, group = "other", conflicts_with = "names")]
    undo: bool,
}

pub fn run(args: Args, context: &Context) -> Outcome {
    let cwd = repository_folder();
    let LandQueue { names, all, .. } = args.request.clone();
    if cwd.is_none() && names.is_empty() && !(all || args.list || args.undo) {
        let advice = "outside a repository, name an agent, a pane or a branch";
        anyhow::bail!(ApiError::new("not_git_worktree", advice));
    }
    let paths = context.paths()?;
    if !args.list {
        ensure_server(&paths)?;
    }
    let api = Api::at(&paths);
    if args.undo {
        return context.call(op::LandUndo(LandUndo { cwd }), |it| {
            let (commit, branches) = (muster_text::short(&it.commit), it.branches.join(", "));
            format!("{} is back at {commit}, without {branches}", it.main_line)
        });
    }
    if args.list {
        let row = |it: &Landing| [it.branch.clone(), it.label().to_owned(), it.detail.clone()];
        return context.call(op::LandList(Empty {}), |it| {
            table("no landings", ["BRANCH", "STATE", "DETAIL"], it.landings.iter().map(row))
        });
    }
    if args.cancel || args.send {
        let targets = LandTargets { names, cwd };
        let reply = if args.send {
            api.call(op::LandSend(targets))?
        } else {
            api.call(op::LandCancel(targets))?
        };
        return context.result(&reply, || reply.landings.iter().map(line).collect::<String>());
    }

    let request = LandQueue { cwd, ..args.request };
    let mut reply = api.insist(op::LandQueue(request.clone()))?;
    let (skipped, asked) = (std::mem::take(&mut reply.skipped), reply.landings.len());
    let mut progress = Progress { is_silent: context.json, told: Vec::new() };
    for SkippedBranch { branch, detail } in &skipped {
        progress.say(&format!("– {branch} is left out: {detail}"))?;
    }
    if asked == 0 {
        progress.say(if skipped.is_empty() {
            "no worktree has work to land"
        } else {
            "none is verified"
        })?;
    }
    progress.show(&reply.landings)?;
    if !args.no_wait {
        reply = progress.follow(&api, reply)?;
        let lacks_checks = |it: &Landing| it.reason == Some(LandingReason::NoChecks);
        let can_ask = !context.json && io::stdin().is_terminal() && output::is_terminal();
        if can_ask
            && reply.landings.iter().any(lacks_checks)
            && crate::output::agrees("Land without checks? [y/N] ")
        {
            let again = api.insist(op::LandQueue(LandQueue { unchecked: true, ..request }))?;
            reply = progress.follow(&api, again)?;
        }
    }
    let has_arrived =
        |it: &Landing| matches!(it.state, LandingState::Landed | LandingState::PullRequest);
    let succeeded = match asked {
        0 => skipped.is_empty(),
        _ => {
            args.no_wait || reply.landings.len() == asked && reply.landings.iter().all(has_arrived)
        }
    };
    if reply.landings.len() < asked {
        progress.say("some have left the queue with their worktrees")?;
    }
    if !context.json && reply.landings.iter().any(|it| it.state == LandingState::Landed) {
        offer_to_discard_rivals(&api, &reply.landings)?;
    }
    context.result(&LandingsReply { skipped, ..reply }, String::new)?;
    exit(succeeded)
}

/// Of the agents that raced for a task, the others are of no more use once one has landed.
fn offer_to_discard_rivals(api: &Api, landings: &[Landing]) -> anyhow::Result<()> {
    let tasks = api.call(op::AssignmentList(Empty {}))?.tasks;
    let has_won = |it: &&Assignment| {
        it.state == AssignmentState::Landed
            && landings.iter().any(|landed| Some(&landed.path) == it.path.as_ref())
    };
    let races = Vec::from_iter(tasks.iter().filter(has_won).filter_map(|it| it.race.as_ref()));
    let is_rival = |it: &&Assignment| {
        it.state == AssignmentState::Started
            && it.race.as_ref().is_some_and(|it| races.contains(&it))
    };
    let rivals = Vec::from_iter(
        tasks
            .iter()
            .filter(is_rival)
            .filter_map(|it| Some((it.name.as_str(), it.pane_id.clone()?))),
    );
    let names = Vec::from_iter(rivals.iter().map(|it| it.0)).join(", ");
    if rivals.is_empty() {
        return Ok(());
    }
    if !io::stdin().is_terminal()
        || !crate::output::agrees(&format!("Discard the other attempts, {names}? [y/N] "))
    {
        return output::print_text(format!(
            "`muster review discard NAME`, or the inbox, discards the other attempts: {names}"
        ))
        .map(drop);
    }
    for (_, target) in rivals {
        api.call(op::ReviewDiscard(ReviewDiscard { target, undo: false }))?;
    }
    output::print_text("they are discarded; `muster clean` removes them").map(drop)
}

/// Prints a line whenever a landing has got further.
struct Progress {
    is_silent: bool,
    told: Vec<Landing>,
}

impl Progress {
    fn say(&self, text: &str) -> anyhow::Result<()> {
        if self.is_silent { Ok(()) } else { output::print_text(text).map(drop) }
    }

    fn show(&mut self, landings: &[Landing]) -> anyhow::Result<()> {
        for landing in landings {
            let is_told = |it: &Landing| it.path == landing.path && it.state == landing.state;
            // A branch waits its turn again after each halving, which is no news.
            if !self
                .told
                .iter()
                .any(|it| is_told(it) && (it.is_under_way() || it.detail == landing.detail))
            {
                self.say(&line(landing))?;
                self.told.push(landing.clone());
            }
        }
        Ok(())
    }

    fn follow(&mut self, api: &Api, mut reply: LandingsReply) -> anyhow::Result<LandingsReply> {
        let paths = Vec::from_iter(reply.landings.iter().map(|it| it.path.clone()));
        while reply.landings.iter().any(Landing::is_under_way) {
            let wait =
                LandWait { paths: paths.clone(), seen: Some(reply.revision), timeout_ms: None };
            reply = api.insist(op::LandWait(wait))?;
            self.show(&reply.landings)?;
        }
        Ok(reply)
    }
}

fn line(landing: &Landing) -> String {
    let Landing { branch, state, reason, detail, log, .. } = landing;
    let mark = match state {
        LandingState::Queued => '○',
        LandingState::Checking => '◐',
        LandingState::SentBack => '↩',
        LandingState::Held => '▲',
        LandingState::Landed | LandingState::PullRequest => '✓',
        LandingState::Cancelled => '–',
    };
    let log = log.iter().filter(|_| *state == LandingState::Held).flat_map(|it| it.lines());
    let log: String = log.map(|line| format!("  │ {line}\n")).collect();
    let name = shlex::try_quote(branch).unwrap_or_default();
    let advice = match reason.filter(|_| *state == LandingState::Held) {
        None => String::new(),
        Some(LandingReason::NoChecks) => {
            format!("  answer in the inbox, or run: muster land {name} --unchecked\n")
        }
        Some(LandingReason::Files) => {
            format!("  answer in the inbox, or run: muster land {name} --any-files\n")
        }
        Some(reason) if reason.awaits_answer() => {
            "  it goes on once a person has answered in the inbox\n".into()
        }
        Some(_) => format!("  when that is mended, run: muster land {name}\n"),
    };
    format!("{mark} {branch} {}: {detail}\n{log}{advice}", landing.label())
}

pub fn clean(dry_run: bool, context: &Context) -> Outcome {
    ensure_server(&context.paths()?)?;
    context.call(op::LandClean(LandClean { cwd: repository_folder(), dry_run }), |reply| {
        let verb = if dry_run { "would remove" } else { "removed" };
        let removed =
            reply.removed.iter().map(|Cleaned { branch, commit, reason, trash, .. }| {
                let trash = trash.as_ref().map(|it| format!("; its unsaved files are in {it}"));
                format!(
                    "{verb} {branch} ({reason}, was at {}){}\n",
                    muster_text::short(commit),
                    trash.unwrap_or_default()
                )
            });
        let kept = reply.skipped.iter().map(|it| format!("kept {}: {}\n", it.branch, it.detail));
        Some(removed.chain(kept).collect::<String>())
            .filter(|it| !it.is_empty())
            .unwrap_or_else(|| "nothing has landed or been discarded".to_owned())
    })
}
