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
use muster_ledger::{Caller, Ledger, Observer, Origin, Project};
use muster_protocol::api::{Description, Empty, Operation, op};
use muster_server::Performed;

use self::progress::Live;
use self::show::Shown;
use crate::{Context, Outcome, output::exit};

commands! {
    enum Command(cx) {
        /// Write muster.toml with the project's checks, and tell agents about them
        Init(it: init::Init) => init::run(&it, cx),
        /// Start, show, close, block, cancel and resume goals
        Goal { #[command(subcommand)] it: GoalCommand } => it.run(cx),
        /// Split a goal into tasks, each done only with evidence
        Task { #[command(subcommand)] it: TaskCommand } => it.run(cx),
        /// Say what must be true before a goal closes
        Criterion { #[command(subcommand)] it: CriterionCommand } => it.run(cx),
        /// Keep files and real command runs as evidence
        Evidence { #[command(subcommand)] it: EvidenceCommand } => it.run(cx),
        /// Ask a human, and answer as one
        Decision { #[command(subcommand)] it: DecisionCommand } => it.run(cx),
        /// Run the project's checks and store a completion packet
        Verify(it: Verify) => perform::<op::LedgerVerify>(it, cx),
        /// Verify, and close the goal if that completes it
        Finish(it: Verify) => perform::<op::LedgerFinish>(it, cx),
        /// Export a completion packet, or check one against these files
        Packet { #[command(subcommand)] it: PacketCommand } => it.run(cx),
        /// Show how the checks changed, and trust them again (needs a person)
        Trust => gates::trust(cx),
        /// Name the one next action, and who may take it
        Next(it: InGoal) => perform::<op::LedgerNext>(it, cx),
        /// Print a short handoff from which any agent can carry on
        Resume(it: InGoal) => perform::<op::LedgerResume>(it, cx),
        /// Report what is ready, what is not, and what was not tried
        Doctor => doctor::run(cx),
        /// Check that the ledger, its audit log and its evidence agree
        Validate(it: Validate) => perform::<op::LedgerValidate>(it, cx),
        /// Delete now the logs, copies and workflow journals that nothing open needs
        Forget(it: forget::Forget) => forget::run(&it, cx),
        /// Show or steer a pane's route, checks and verdict
        Work { #[command(subcommand)] it: work::Command } => it.run(cx),
        /// Write a page that shows people where the work stands
        #[group(skip)]
        Dashboard {
            #[command(flatten)] it: Dashboard,
            /// Open it in the browser
            #[arg(long)]
            open: bool,
        } => dashboard(&it, open, cx),
    }

    enum GoalCommand(cx) {
        /// Start a goal, measured from the files as they are now
        Start(it: GoalStart) => perform::<op::GoalStart>(it, cx),
        /// List goals
        List(it: GoalList) => perform::<op::GoalList>(it, cx),
        /// Show a goal, its verdict and what it still lacks
        Show(it: GoalRef) => perform::<op::GoalShow>(it, cx),
        /// Close a goal, if its newest packet still holds for these files
        Close(it: GoalRef) => perform::<op::GoalClose>(it, cx),
        /// Set a goal aside until it is resumed
        Block(it: GoalStop) => perform::<op::GoalBlock>(it, cx),
        /// Give a goal up
        Cancel(it: GoalStop) => perform::<op::GoalCancel>(it, cx),
        /// Reopen a blocked goal, or take one over for this pane
        Resume(it: GoalRef) => perform::<op::GoalResume>(it, cx),
    }

    enum TaskCommand(cx) {
        /// Add a task to a goal
        Add(it: TaskAdd) => perform::<op::TaskAdd>(it, cx),
        /// Make a task wait for others
        Depend(it: TaskDepend) => perform::<op::TaskDepend>(it, cx),
        /// Start a task whose dependencies are settled
        Start(it: TaskStart) => perform::<op::TaskStart>(it, cx),
        /// Finish a task, naming its evidence
        Done(it: TaskDone) => perform::<op::TaskDone>(it, cx),
        /// Set a task aside until it is started again
        Block(it: TaskStop) => perform::<op::TaskBlock>(it, cx),
        /// Leave a task undone, which the packet lists as a risk
        Skip(it: TaskStop) => perform::<op::TaskSkip>(it, cx),
        /// List a goal's tasks
        List(it: InGoal) => perform::<op::TaskList>(it, cx),
    }

    enum CriterionCommand(cx) {
        /// Add an acceptance criterion to a goal
        Add(it: CriterionAdd) => perform::<op::CriterionAdd>(it, cx),
        /// Meet a criterion with evidence
        Meet(it: CriterionMeet) => perform::<op::CriterionMeet>(it, cx),
        /// List a goal's criteria, met or not
        List(it: InGoal) => perform::<op::CriterionList>(it, cx),
    }

    enum EvidenceCommand(cx) {
        /// Copy a file into the ledger
        Add(it: EvidenceAdd) => perform::<op::EvidenceAdd>(it, cx),
        /// Run a command, and record it with its exit code and output
        Run(it: EvidenceRun) => perform::<op::EvidenceRun>(it, cx),
        /// List evidence
        List(it: EvidenceList) => perform::<op::EvidenceList>(it, cx),
        /// Show a piece of evidence and its contents
        Show(it: EvidenceShow) => perform::<op::EvidenceShow>(it, cx),
        /// Stop a piece of evidence from counting; its record stays
        Retract(it: EvidenceRetract) => perform::<op::EvidenceRetract>(it, cx),
    }

    enum DecisionCommand(cx) {
        /// Ask a question that stops completion until a human answers
        Open(it: DecisionOpen) => perform::<op::DecisionOpen>(it, cx),
        /// List decisions
        List(it: DecisionList) => perform::<op::DecisionList>(it, cx),
        /// Approve a decision (needs a person)
        Approve(it: gates::Answer) => gates::answer(it, "Approve", Ledger::approve, cx),
        /// Reject a decision (needs a person)
        Reject(it: gates::Answer) => gates::answer(it, "Reject", Ledger::reject, cx),
    }

    enum PacketCommand(cx) {
        /// Print or write the newest packet, with its logs
        Export(it: PacketExport) => perform::<op::PacketExport>(it, cx),
        /// Check that an exported packet is whole and about the files that are here
        Check(it: PacketCheck) => perform::<op::PacketCheck>(it, cx),
    }
}

/// The project that this command runs in, and who runs it. Nothing is created.
pub fn locate(context: &Context) -> anyhow::Result<(Project, Caller)> {
    let paths = context.paths()?;
    let cwd = std::env::current_dir().context("cannot read the current folder")?;
    let pane =
        muster_os::env::var("PANE_ID").map(|id| Caller::pane_name(paths.session.as_deref(), &id));
    Ok((Project::locate(&cwd, &paths.state_dir)?, Caller { cwd, pane }))
}

pub fn open(context: &Context) -> anyhow::Result<Ledger> {
    let (project, caller) = locate(context)?;
    Ok(Ledger::of(project, caller)?)
}

fn perform<O: Performed<Result: Shown>>(params: O::Own, context: &Context) -> Outcome {
    let is = |other: &Description| other.name == O::DESCRIPTION.name;
    let live = if is(op::EvidenceRun::DESCRIPTION) {
        Live::for_command(context)
    } else {
        Live::for_checks(context)
    };
    let runs_checks = is(op::LedgerVerify::DESCRIPTION) || is(op::LedgerFinish::DESCRIPTION);
    let origin = if runs_checks { human::origin(context)? } else { Origin::default() };
    let observer =
        Observer { progress: Some(&|progress| live.show(progress)), origin, ..Observer::default() };
    let reply = locate(context).and_then(|(project, caller)| {
        let is_read_only = O::DESCRIPTION.effect.may_repeat() && project.is_read_only();
        let scratch = is_read_only.then(tempfile::tempdir).and_then(Result::ok);
        let project =
            Project { scratch: scratch.as_ref().map(|it| it.path().to_owned()), ..project };
        Ok(O::perform(&Ledger::of(project, caller)?, &params, &observer)?)
    });
    live.clear();
    print(&reply?, context)
}

fn print(reply: &impl Shown, context: &Context) -> Outcome {
    match reply.exact_text().filter(|_| !context.json) {
        Some(text) => crate::output::print_raw(text),
        None => context.result(reply, || reply.text()),
    }?;
    exit(reply.is_success())
}

fn dashboard(args: &Dashboard, opens: bool, context: &Context) -> Outcome {
    let rows = match context.api()?.call(op::BoardList(Empty {})) {
        Err(error) if error.code == "server_not_running" => Vec::new(),
        reply => reply?.rows,
    };
    let files = open(context)?.write_dashboard(args, muster_server::fleet(&rows))?;
    let code = print(&files, context)?;
    if !opens {
        return Ok(code);
    }
    let mut opener = std::process::Command::new(muster_os::env::OPENER);
    let opener = opener.arg(&files.html).stdin(Stdio::null()).stdout(Stdio::null());
    opener.spawn().with_context(|| format!("cannot run {}", muster_os::env::OPENER))?;
    Ok(ExitCode::SUCCESS)
}
