//! `muster new`: gives tasks to new agents, and tells how each start went.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context as _;
use muster_protocol::api::*;

use crate::call::Api;
use crate::lifecycle::ensure_server;
use crate::output::{self, table};
use crate::{Context, Outcome};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("what").required(true)), after_help = "\
Examples:
  muster new \"Fix the login timeout\"
  muster new \"Add a search page\" --agent codex --after fix-login-timeout
  muster new \"Speed up the import\" --attempts 3
  muster new --from tasks.md --max-running 4")]
pub struct Args {
    /// What the agent is to do
    #[arg(group = "what")]
    task: Option<String>,
    /// Read the tasks from a Markdown list; - is standard input
    #[arg(long, value_name = "FILE", group = "what", conflicts_with = "name")]
    from: Option<PathBuf>,
    /// Of its branch and its agent [default: made from the task]
    #[arg(long)]
    name: Option<String>,
    /// Wait until this task or branch has landed
    #[arg(long, value_name = "NAME")]
    after: Vec<String>,
    /// Return before the agents have their tasks
    #[arg(long)]
    no_wait: bool,
    /// Show how each task stands
    #[arg(long, group = "what")]
    list: bool,
    /// Drop tasks that wait or have failed
    #[arg(long, value_name = "NAME", num_args = 1.., group = "what")]
    cancel: Vec<String>,
    /// Start tasks that wait or have failed now
    #[arg(long, value_name = "NAME", num_args = 1.., group = "what")]
    start: Vec<String>,
    #[command(flatten)]
    request: AssignmentCreate,
}

pub fn run(args: Args, context: &Context) -> Outcome {
    let (no_wait, paths) = (args.no_wait, context.paths()?);
    let api = Api::at(&paths);
    if args.list {
        return context.call(op::AssignmentList(Empty {}), |it| listing(&it.tasks));
    }
    if !args.cancel.is_empty() {
        let cancel = op::AssignmentCancel(AssignmentNames { names: args.cancel });
        return context.call(cancel, |it| it.tasks.iter().map(line).collect::<String>());
    }
    let mut reply = if args.start.is_empty() {
        let request = request(args)?;
        ensure_server(&paths)?;
        api.insist(op::AssignmentCreate(request))?
    } else {
        api.call(op::AssignmentStart(AssignmentNames { names: args.start }))?
    };
    if !no_wait {
        let starting = reply.started.iter().filter(|it| it.state == AssignmentState::Starting);
        if !context.json && output::is_terminal() {
            output::print_text(starting.map(line).collect::<String>())?;
        }
        let names = reply.started.iter().map(|it| it.name.clone()).collect();
        reply = api.insist(op::AssignmentWait(AssignmentWait { names, timeout_ms: None }))?;
    }
    context.result(&reply, || reply.started.iter().map(line).collect::<String>())?;
    let failed =
        Vec::from_iter(reply.started.iter().filter(|it| it.state == AssignmentState::Failed));
    let Some(first) = failed.first() else { return Ok(ExitCode::SUCCESS) };
    let names = Vec::from_iter(failed.iter().map(|it| it.name.as_str())).join(" ");
    let cause = first.detail.lines().next().unwrap_or_default();
    let message = format!(
        "{cause}. The task is kept: `muster new --start {names}` tries again, and `--cancel` drops it"
    );
    Err(ApiError::new("task_not_started", message).into())
}

fn request(args: Args) -> anyhow::Result<AssignmentCreate> {
    let Args { task, from, name, after, request, .. } = args;
    let mut tasks = match &from {
        Some(file) => {
            let markdown = muster_os::file::read_argument(file)?;
            let tasks = muster_backlog::parse_list(&markdown);
            tasks.map_err(|it| {
                ApiError::new(&it.code, format!("{}: {}", file.display(), it.message))
            })?
        }
        None => vec![NewTask { text: task.unwrap_or_default(), name, ..NewTask::default() }],
    };
    tasks.iter_mut().for_each(|task| task.after.extend_from_slice(&after));
    let cwd = std::path::absolute(request.cwd.as_deref().unwrap_or("."))
        .context("cannot find the repository")?;
    let cwd = Some(cwd.display().to_string());
    let key = Some(format!("{}-{}", std::process::id(), muster_os::now_unix_ms()));
    Ok(AssignmentCreate { tasks, cwd, queue: from.is_some(), key, ..request })
}

fn line(it: &Assignment) -> String {
    let Assignment { name, agent, state, detail, .. } = it;
    let (mark, said) = match state {
        AssignmentState::Started | AssignmentState::Landed => {
            let place = it.pane_id.iter().chain(&it.path).map(String::as_str);
            ('✓', format!("{agent} has the task, in {}", Vec::from_iter(place).join(", ")))
        }
        AssignmentState::Starting => ('◐', format!("starting {agent}")),
        AssignmentState::Waiting => ('○', detail.clone()),
        AssignmentState::Asking => ('▲', detail.clone()),
        AssignmentState::Failed => ('✗', detail.replace('\n', "\n  │ ")),
        AssignmentState::Cancelled => ('–', "cancelled".to_owned()),
    };
    format!("{mark} {name}: {said}\n")
}

fn listing(tasks: &[Assignment]) -> String {
    let row = |it: &Assignment| {
        let (task, detail) =
            (muster_text::one_line(&it.task, 50), it.detail.lines().next().unwrap_or_default());
        [it.name.clone(), it.agent.clone(), it.state.to_string(), task, detail.to_owned()]
    };
    table("no tasks", ["NAME", "AGENT", "STATE", "TASK", "DETAIL"], tasks.iter().map(row))
}
