//! Goals, tasks, evidence and checks: each command becomes one request to the ledger.

mod doctor;
mod forget;
mod gates;
pub mod human;
mod init;
mod progress;
pub mod setup;
mod show;
mod work;

use std::process::{ExitCode, Stdio};

use anyhow::Context as _;
use muster_ledger::request::*;
use muster_ledger::{Caller, Error, Ledger, Observer, Origin, Project};
use muster_protocol::api::{ApiError, Description, Empty, Operation, op};
use muster_server::Performed;

use self::progress::Live;
use self::show::Shown;
use crate::call;
use crate::context::Context;
use crate::output::Output;

// A command's parameters and `--json`.
#[derive(clap::Args)]
pub struct With<T: clap::Args> {
    #[command(flatten)]
    params: T,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Write muster.toml with the project's checks, and tell agents about them
    Init(With<init::Init>),
    /// Start, show, close, block, cancel and resume goals
    Goal {
        #[command(subcommand)]
        command: GoalCommand,
    },
    /// Split a goal into tasks, each done only with evidence
    Task {
        #[command(subcommand)]
        command: TaskCommand,
    },
    /// Say what must be true before a goal closes
    Criterion {
        #[command(subcommand)]
        command: CriterionCommand,
    },
    /// Keep files and real command runs as evidence
    Evidence {
        #[command(subcommand)]
        command: EvidenceCommand,
    },
    /// Ask a human, and answer as one
    Decision {
        #[command(subcommand)]
        command: DecisionCommand,
    },
    /// Run the project's checks and store a completion packet
    Verify(With<Verify>),
    /// Verify, and close the goal if that completes it
    Finish(With<Verify>),
    /// Export a completion packet, or check one against these files
    Packet {
        #[command(subcommand)]
        command: PacketCommand,
    },
    /// Show how the checks changed, and trust them again (needs a person)
    Trust(Output),
    /// Name the one next action, and who may take it
    Next(With<InGoal>),
    /// Print a short handoff from which any agent can carry on
    Resume(With<InGoal>),
    /// Report what is ready, what is not, and what was not tried
    Doctor(Output),
    /// Check that the ledger, its audit log and its evidence agree
    Validate(With<Validate>),
    /// Delete now the logs, copies and workflow journals that nothing open needs
    Forget(With<forget::Forget>),
    /// Show or steer a pane's route, checks and verdict
    Work {
        #[command(subcommand)]
        command: work::Command,
    },
    /// Write a page that shows people where the work stands
    #[group(skip)]
    Dashboard {
        #[command(flatten)]
        args: With<Dashboard>,
        /// Open it in the browser
        #[arg(long)]
        open: bool,
    },
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum GoalCommand {
    /// Start a goal, measured from the files as they are now
    Start(With<GoalStart>),
    /// List goals
    List(With<GoalList>),
    /// Show a goal, its verdict and what it still lacks
    Show(With<GoalRef>),
    /// Close a goal, if its newest packet still holds for these files
    Close(With<GoalRef>),
    /// Set a goal aside until it is resumed
    Block(With<GoalStop>),
    /// Give a goal up
    Cancel(With<GoalStop>),
    /// Reopen a blocked goal, or take one over for this pane
    Resume(With<GoalRef>),
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum TaskCommand {
    /// Add a task to a goal
    Add(With<TaskAdd>),
    /// Make a task wait for others
    Depend(With<TaskDepend>),
    /// Start a task whose dependencies are settled
    Start(With<TaskStart>),
    /// Finish a task, naming its evidence
    Done(With<TaskDone>),
    /// Set a task aside until it is started again
    Block(With<TaskStop>),
    /// Leave a task undone, which the packet lists as a risk
    Skip(With<TaskStop>),
    /// List a goal's tasks
    List(With<InGoal>),
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum CriterionCommand {
    /// Add an acceptance criterion to a goal
    Add(With<CriterionAdd>),
    /// Meet a criterion with evidence
    Meet(With<CriterionMeet>),
    /// List a goal's criteria, met or not
    List(With<InGoal>),
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum EvidenceCommand {
    /// Copy a file into the ledger
    Add(With<EvidenceAdd>),
    /// Run a command, and record it with its exit code and output
    Run(With<EvidenceRun>),
    /// List evidence
    List(With<EvidenceList>),
    /// Show a piece of evidence and its contents
    Show(With<EvidenceShow>),
    /// Stop a piece of evidence from counting; its record stays
    Retract(With<EvidenceRetract>),
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum DecisionCommand {
    /// Ask a question that stops completion until a human answers
    Open(With<DecisionOpen>),
    /// List decisions
    List(With<DecisionList>),
    /// Approve a decision (needs a person)
    Approve(With<gates::Answer>),
    /// Reject a decision (needs a person)
    Reject(With<gates::Answer>),
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum PacketCommand {
    /// Print or write the newest packet, with its logs
    Export(With<PacketExport>),
    /// Check that an exported packet is whole and about the files that are here
    Check(With<PacketCheck>),
}

pub fn run(command: Command, context: &Context) -> anyhow::Result<ExitCode> {
    match command {
        Command::Init(args) => reporting(args.output, init::run(&args, context)),
        Command::Goal { command } => match command {
            GoalCommand::Start(args) => perform::<op::GoalStart>(args, context),
            GoalCommand::List(args) => perform::<op::GoalList>(args, context),
            GoalCommand::Show(args) => perform::<op::GoalShow>(args, context),
            GoalCommand::Close(args) => perform::<op::GoalClose>(args, context),
            GoalCommand::Block(args) => perform::<op::GoalBlock>(args, context),
            GoalCommand::Cancel(args) => perform::<op::GoalCancel>(args, context),
            GoalCommand::Resume(args) => perform::<op::GoalResume>(args, context),
        },
        Command::Task { command } => match command {
            TaskCommand::Add(args) => perform::<op::TaskAdd>(args, context),
            TaskCommand::Depend(args) => perform::<op::TaskDepend>(args, context),
            TaskCommand::Start(args) => perform::<op::TaskStart>(args, context),
            TaskCommand::Done(args) => perform::<op::TaskDone>(args, context),
            TaskCommand::Block(args) => perform::<op::TaskBlock>(args, context),
            TaskCommand::Skip(args) => perform::<op::TaskSkip>(args, context),
            TaskCommand::List(args) => perform::<op::TaskList>(args, context),
        },
        Command::Criterion { command } => match command {
            CriterionCommand::Add(args) => perform::<op::CriterionAdd>(args, context),
            CriterionCommand::Meet(args) => perform::<op::CriterionMeet>(args, context),
            CriterionCommand::List(args) => perform::<op::CriterionList>(args, context),
        },
        Command::Evidence { command } => match command {
            EvidenceCommand::Add(args) => perform::<op::EvidenceAdd>(args, context),
            EvidenceCommand::Run(args) => perform::<op::EvidenceRun>(args, context),
            EvidenceCommand::List(args) => perform::<op::EvidenceList>(args, context),
            EvidenceCommand::Show(args) => perform::<op::EvidenceShow>(args, context),
            EvidenceCommand::Retract(args) => perform::<op::EvidenceRetract>(args, context),
        },
        Command::Decision { command } => match command {
            DecisionCommand::Open(args) => perform::<op::DecisionOpen>(args, context),
            DecisionCommand::List(args) => perform::<op::DecisionList>(args, context),
            DecisionCommand::Approve(args) => {
                reporting(args.output, gates::approve(&args, context))
            }
            DecisionCommand::Reject(args) => reporting(args.output, gates::reject(&args, context)),
        },
        Command::Verify(args) => perform::<op::LedgerVerify>(args, context),
        Command::Finish(args) => perform::<op::LedgerFinish>(args, context),
        Command::Packet { command } => match command {
            PacketCommand::Export(args) => perform::<op::PacketExport>(args, context),
            PacketCommand::Check(args) => perform::<op::PacketCheck>(args, context),
        },
        Command::Trust(output) => reporting(output, gates::trust(output, context)),
        Command::Work { command } => work::run(command, context),
        Command::Next(args) => perform::<op::LedgerNext>(args, context),
        Command::Resume(args) => perform::<op::LedgerResume>(args, context),
        Command::Doctor(output) => reporting(output, doctor::run(output, context)),
        Command::Validate(args) => perform::<op::LedgerValidate>(args, context),
        Command::Forget(args) => reporting(args.output, forget::run(&args, context)),
        Command::Dashboard { args, open } => {
            reporting(args.output, dashboard(&args, open, context))
        }
    }
}

/// The project that this command runs in, and who runs it. Nothing is created.
pub fn locate(context: &Context) -> anyhow::Result<(Project, Caller)> {
    let paths = call::paths(context)?;
    let cwd = std::env::current_dir().context("cannot read the current folder")?;
    let pane =
        muster_os::env::var("PANE_ID").map(|id| Caller::pane_name(paths.session.as_deref(), &id));
    Ok((Project::locate(&cwd, &paths.state_dir)?, Caller { cwd, pane }))
}

pub fn open(context: &Context) -> anyhow::Result<Ledger> {
    let (project, caller) = locate(context)?;
    Ok(Ledger::of(project, caller)?)
}

fn perform<O: Performed<Own: clap::Args, Result: Shown>>(
    With { params, output }: With<O::Own>,
    context: &Context,
) -> anyhow::Result<ExitCode> {
    let is = |other: &Description| other.name == O::DESCRIPTION.name;
    let live = if is(op::EvidenceRun::DESCRIPTION) {
        Live::for_command(output)
    } else {
        Live::for_checks(output)
    };
    let runs_checks = is(op::LedgerVerify::DESCRIPTION) || is(op::LedgerFinish::DESCRIPTION);
    let origin = if runs_checks { human::origin(context)? } else { Origin::default() };
    let observer =
        Observer { progress: Some(&|progress| live.show(progress)), origin, ..Observer::default() };
    let reply = locate(context).and_then(|(project, caller)| {
        let only_looks = O::DESCRIPTION.effect.may_repeat() && project.is_read_only();
        let scratch = only_looks.then(tempfile::tempdir).and_then(Result::ok);
        let project =
            Project { scratch: scratch.as_ref().map(|it| it.path().to_owned()), ..project };
        Ok(O::perform(&Ledger::of(project, caller)?, &params, &observer)?)
    });
    live.clear();
    reporting(output, reply.and_then(|reply| print(&reply, output)))
}

fn print(reply: &impl Shown, output: Output) -> anyhow::Result<ExitCode> {
    match reply.exact_text().filter(|_| !output.json) {
        Some(text) => crate::output::print_raw(text),
        None => output.result(reply, || reply.text()),
    }?;
    Ok(if reply.is_success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Gives the ledger's refusals their code under `--json`.
fn reporting(output: Output, outcome: anyhow::Result<ExitCode>) -> anyhow::Result<ExitCode> {
    outcome.or_else(|error| {
        let mut error: Error = error.downcast()?;
        if ["Read-only file system", "readonly database", "Operation not permitted"]
            .iter()
            .any(|it| error.message.contains(it))
        {
            error.message += call::SANDBOX_ADVICE;
        }
        Ok(output.refuse(&ApiError::new(error.code, &error)))
    })
}

fn dashboard(args: &With<Dashboard>, opens: bool, context: &Context) -> anyhow::Result<ExitCode> {
    let rows = match call::Api::new(context)?.call(op::BoardList(Empty {})) {
        Err(error) if error.code == "server_not_running" => Vec::new(),
        reply => reply?.rows,
    };
    let files = open(context)?.write_dashboard(&args.params, muster_server::fleet(&rows))?;
    let code = print(&files, args.output)?;
    if !opens {
        return Ok(code);
    }
    let mut opener = std::process::Command::new(muster_os::env::OPENER);
    let opener = opener.arg(&files.html).stdin(Stdio::null()).stdout(Stdio::null());
    opener.spawn().with_context(|| format!("cannot run {}", muster_os::env::OPENER))?;
    Ok(ExitCode::SUCCESS)
}
