//! `muster worktree`.

use std::process::ExitCode;

use muster_protocol::api::*;

use super::args::{self, Focus};
use super::{Call, Caller, setup, tables};
use crate::call;
use crate::output::print_json;

pub const EXAMPLES: &str = "\
Examples:
  muster worktree create --cwd . --branch fix-login --focus
  muster worktree list --cwd .
  muster worktree remove fix-login";

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List a repository's worktrees
    List(Repository),
    /// Add a worktree, make it ready to run, and open it as a workspace
    #[command(after_help = "\
Example:
  muster worktree create --cwd . --branch fix-login --base origin/main --focus")]
    Create {
        #[command(flatten)]
        opening: Opening,
        /// Where a new branch starts [default: HEAD]
        #[arg(long, value_name = "COMMIT")]
        base: Option<String>,
        /// Also wait for the project's set-up command, and fail if it does
        #[arg(long)]
        wait: bool,
        /// Give up waiting after this many milliseconds [default: never]
        #[arg(long, value_name = "MS", requires = "wait")]
        timeout: Option<u64>,
    },
    /// Open an existing worktree as a workspace
    Open(Opening),
    /// Delete a worktree and close its workspace; the branch stays, and unsaved files go to a trash
    Remove {
        /// The worktree's branch, in the repository that this runs in
        #[arg(required_unless_present_any = ["workspace", "named"], conflicts_with_all = ["workspace", "named"])]
        branch: Option<String>,
        /// The same as an option
        #[arg(long = "branch", value_name = "BRANCH", conflicts_with = "workspace")]
        named: Option<String>,
        /// The repository of this directory
        #[arg(long, value_name = "DIR", value_parser = args::path, conflicts_with = "workspace")]
        cwd: Option<String>,
        /// The worktree's workspace
        #[arg(long)]
        workspace: Option<String>,
        /// Even if it has uncommitted or unmerged work, or an agent works in it
        #[arg(long)]
        force: bool,
    },
    /// Run the project's set-up command here, asking first unless it is trusted
    Setup {
        /// Ask nothing: run it only if it is trusted
        #[arg(long)]
        if_trusted: bool,
    },
    /// Let the project's set-up command run by itself in each new worktree
    Trust,
}

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct Repository {
    /// The repository of this workspace [default: the focused one]
    #[arg(long)]
    workspace: Option<String>,
    /// The repository of this directory
    #[arg(long, value_name = "DIR", value_parser = args::path)]
    cwd: Option<String>,
}

#[derive(clap::Args)]
pub struct Opening {
    #[command(flatten)]
    repository: Repository,
    /// The worktree's branch
    #[arg(long)]
    branch: Option<String>,
    /// The worktree's directory
    #[arg(long, value_name = "DIR", value_parser = args::path)]
    path: Option<String>,
    /// The workspace's name [default: the branch]
    #[arg(long)]
    label: Option<String>,
    #[command(flatten)]
    focus: Focus,
}

pub fn run(command: Command, caller: &Caller) -> anyhow::Result<ExitCode> {
    caller.make(match command {
        Command::List(Repository { workspace: workspace_id, cwd }) => {
            Call::list(op::WorktreeList(WorktreeList { workspace_id, cwd }), tables::worktrees)
        }
        Command::Create { opening, base, wait, timeout } => {
            let WorktreeOpen { workspace_id, cwd, path, branch, label, focus } = opening.into();
            let params = WorktreeCreate { workspace_id, cwd, branch, base, path, label, focus };
            if wait {
                return create_and_wait(params, timeout, caller);
            }
            Call::json(op::WorktreeCreate(params))
        }
        Command::Setup { if_trusted: true } => return setup::run_if_trusted(caller.context),
        Command::Setup { if_trusted: false } => return setup::ask_and_run(caller.context),
        Command::Trust => return setup::trust(caller.context),
        Command::Open(opening) => Call::json(op::WorktreeOpen(opening.into())),
        Command::Remove { branch, named, cwd, workspace: workspace_id, force } => {
            let branch = branch.or(named);
            let cwd =
                cwd.or_else(|| branch.as_ref().and_then(|_| crate::context::repository_folder()));
            Call::json(op::WorktreeRemove(WorktreeRemove { workspace_id, branch, cwd, force }))
        }
    })
}

/// The reply is printed even if the set-up fails, since the worktree is there.
fn create_and_wait(
    params: WorktreeCreate,
    timeout_ms: Option<u64>,
    caller: &Caller,
) -> anyhow::Result<ExitCode> {
    caller.ask(op::WorktreeCreate(params), |reply| {
        let id = call::request_id(op::WorktreeCreate::DESCRIPTION);
        print_json(&Response::new(id, Ok(&reply)))?;
        if reply.preparation.setup.is_some() {
            let wait = SetupWait { pane_id: reply.root_pane.pane_id, timeout_ms };
            call::Api::new(caller.context)?.call(op::WorktreeWaitForSetup(wait))?;
        }
        Ok(ExitCode::SUCCESS)
    })
}

impl From<Opening> for WorktreeOpen {
    fn from(Opening { repository, branch, path, label, focus }: Opening) -> Self {
        let Repository { workspace: workspace_id, cwd } = repository;
        Self { workspace_id, cwd, path, branch, label, focus: focus.asked() }
    }
}
