//! `muster worktree`.

use std::process::ExitCode;

use muster_protocol::api::*;

use super::args::{self, Focus};
use super::{setup, tables};
use crate::call;
use crate::output::print_json;
use crate::{Context, Outcome};

pub const EXAMPLES: &str = "\
Examples:
  muster worktree create --cwd . --branch fix-login --focus
  muster worktree list --cwd .
  muster worktree remove fix-login";

commands! {
    enum Command(cx) {
        /// List a repository's worktrees
        List(it: Repository) => {
            let it = WorktreeList { workspace_id: it.workspace, cwd: it.cwd };
            cx.list(op::WorktreeList(it), tables::worktrees)
        },
        /// Add a worktree, make it ready to run, and open it as a workspace
        #[command(after_help = "\
Example:
  muster worktree create --cwd . --branch fix-login --base origin/main --focus")]
        Create {
            #[command(flatten)] opening: Opening,
            /// Where a new branch starts [default: HEAD]
            #[arg(long, value_name = "COMMIT")]
            base: Option<String>,
            /// Also wait for the project's set-up command, and fail if it does
            #[arg(long)]
            wait: bool,
            /// Give up waiting after this many milliseconds [default: never]
            #[arg(long, value_name = "MS", requires = "wait")]
            timeout: Option<u64>,
        } => {
            let WorktreeOpen { workspace_id, cwd, path, branch, label, focus } = opening.into();
            let it = WorktreeCreate { workspace_id, cwd, branch, base, path, label, focus };
            if wait { create_and_wait(it, timeout, cx) } else { cx.reply(op::WorktreeCreate(it)) }
        },
        /// Open an existing worktree as a workspace
        Open(it: Opening) => cx.reply(op::WorktreeOpen(it.into())),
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
            #[arg(long, value_name = "WORKSPACE_ID")]
            workspace: Option<String>,
            /// Even if it has uncommitted or unmerged work, or an agent works in it
            #[arg(long)]
            force: bool,
        } => {
            let branch = branch.or(named);
            let cwd = cwd.or_else(|| branch.as_ref().and_then(|_| crate::context::repository_folder()));
            cx.reply(op::WorktreeRemove(WorktreeRemove { workspace_id: workspace, branch, cwd, force }))
        },
        /// Run the project's set-up command here, asking first unless it is trusted
        Setup {
            /// Ask nothing: run it only if it is trusted
            #[arg(long)]
            if_trusted: bool,
        } => if if_trusted { setup::run_if_trusted(cx) } else { setup::ask_and_run(cx) },
        /// Let the project's set-up command run by itself in each new worktree
        Trust => setup::trust(cx),
    }
}

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct Repository {
    /// The repository of this workspace [default: the focused one]
    #[arg(long, value_name = "WORKSPACE_ID")]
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

/// The reply is printed even if the set-up fails, since the worktree is there.
fn create_and_wait(params: WorktreeCreate, timeout_ms: Option<u64>, context: &Context) -> Outcome {
    context.ask(op::WorktreeCreate(params), |reply| {
        let id = call::request_id(op::WorktreeCreate::DESCRIPTION);
        print_json(&Response::new(id, Ok(&reply)))?;
        if reply.preparation.setup.is_some() {
            let wait = SetupWait { pane_id: reply.root_pane.pane_id, timeout_ms };
            context.api()?.call(op::WorktreeWaitForSetup(wait))?;
        }
        Ok(ExitCode::SUCCESS)
    })
}

impl From<Opening> for WorktreeOpen {
    fn from(Opening { repository, branch, path, label, focus }: Opening) -> Self {
        let Repository { workspace: workspace_id, cwd } = repository;
        Self { workspace_id, cwd, path, branch, label, focus: focus.focus }
    }
}
