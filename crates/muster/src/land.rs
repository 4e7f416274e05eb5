//! `muster land`: queues branches, and tells what comes of each.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use muster_protocol::api::*;

use crate::call::{self, Api};
use crate::context::{Context, repository_folder};
use crate::ledger::human;
use crate::lifecycle::ensure_server;
use crate::output::{self, Output, Table};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("other").conflicts_with_all(["all", "pr", "no_wait", "unchecked", "any_files"])))]
pub struct Args {
    /// Agents, panes or branches [default: the branch that is checked out here]
    #[arg(value_name = "NAME", conflicts_with_all = ["all", "list", "undo"])]
    names: Vec<String>,
    /// Land every worktree of this repository that is verified
    #[arg(long)]
    all: bool,
    /// Push and open a pull request instead, through gh
    #[arg(long)]
    pr: bool,
    /// Only queue them
    #[arg(long)]
    no_wait: bool,
    /// Land even if the project has no checks
    #[arg(long)]
    unchecked: bool,
    /// Land even with files that look like secrets or are very large
    #[arg(long)]
    any_files: bool,
    /// Show how each landing stands
    #[arg(long, group = "other")]
    list: bool,
    /// Take them out of the queue
    #[arg(long, group = "other")]
    cancel: bool,
    /// Send what holds them, or fails their pull requests, to their agents
    #[arg(long, group = "other")]
    send: bool,
    /// Move the main line back to where it was before the last landing
    #[arg(long, group = "other")]
    undo: bool,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let output = args.output;
    perform(args, context).or_else(|error| Ok(output.refuse(&error.downcast::<ApiError>()?)))
}

fn perform(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let Args { names, all, pr, unchecked, any_files, output, .. } = args;
    let cwd = repository_folder();
    if cwd.is_none() && names.is_empty() && !(all || args.list || args.undo) {
        return Err(ApiError::new(
            "not_git_worktree",
            "outside a repository, name an agent, a pane or a branch",
        )
        .into());
    }
    let paths = call::paths(context)?;
    if !args.list {
        ensure_server(&paths)?;
    }
    let api = Api::at(&paths);
    if args.undo {
        let reply = api.call(op::LandUndo(LandUndo { cwd }))?;
        let LandUndoneReply { main_line, commit, branches } = &reply;
        let (commit, branches) = (muster_ledger::text::short(commit), branches.join(", "));
        return output
            .result(&reply, || format!("{main_line} is back at {commit}, without {branches}"));
    }
    if args.list {
        let reply = api.call(op::LandList(LandList {}))?;
        let row = |it: &Landing| [it.branch.clone(), it.label().to_owned(), it.detail.clone()];
        return output.result(&reply, || {
            Table::new(["BRANCH", "STATE", "DETAIL"], reply.landings.iter().map(row))
        });
    }
    if args.cancel || args.send {
        let targets = LandTargets { names, cwd };
        let reply = if args.send {
            api.call(op::LandSend(targets))?
        } else {
            api.call(op::LandCancel(targets))?
        };
        return output.result(&reply, || reply.landings.iter().map(line).collect::<String>());
    }

    let request = LandQueue { names, all, cwd, pull_request: pr, unchecked, any_files };
    let mut reply = api.insist(op::LandQueue(request.clone()))?;
    let (skipped, asked) = (std::mem::take(&mut reply.skipped), reply.landings.len());
    let mut progress = Progress { output, told: Vec::new() };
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
        let can_ask = !output.json && io::stdin().is_terminal() && output::is_terminal();
        if can_ask
            && reply.landings.iter().any(lacks_checks)
            && human::ask("Land without checks? [y/N] ")?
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
    if !output.json && reply.landings.iter().any(|it| it.state == LandingState::Landed) {
        offer_to_discard_rivals(&api, &reply.landings)?;
    }
    output.result(&LandingsReply { skipped, ..reply }, String::new)?;
    Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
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
        || !human::ask(&format!("Discard the other attempts, {names}? [y/N] "))?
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
    output: Output,
    told: Vec<Landing>,
}

impl Progress {
    fn say(&self, text: &str) -> anyhow::Result<()> {
        if self.output.json { Ok(()) } else { output::print_text(text).map(drop) }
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
