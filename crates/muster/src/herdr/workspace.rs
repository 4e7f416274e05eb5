//! `muster workspace`.

use std::process::ExitCode;

use muster_protocol::api::*;

use super::args::{Launch, Program};
use super::{Call, Caller, metadata, tables};

pub const EXAMPLES: &str = "\
A WORKSPACE is an id such as w2, or a position such as 2.

Examples:
  muster workspace create --cwd ~/src/shop --label shop --focus
  muster workspace rename w2 shop backend
  muster workspace report-metadata w2 --source ci --token build=green";

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the workspaces
    List,
    /// Open a workspace with one pane
    Create {
        /// Its name [default: the directory's name]
        #[arg(long)]
        label: Option<String>,
        #[command(flatten)]
        launch: Launch,
        #[command(flatten)]
        program: Program,
    },
    /// Describe a workspace
    Get {
        /// The workspace, such as w2 or 2
        workspace: String,
    },
    /// Go to a workspace
    Focus {
        /// The workspace, such as w2 or 2
        workspace: String,
    },
    /// Name a workspace
    Rename {
        /// The workspace, such as w2 or 2
        workspace: String,
        /// The name; words are joined with spaces
        #[arg(required = true, allow_hyphen_values = true)]
        words: Vec<String>,
    },
    /// Move a workspace in the sidebar
    Move {
        /// The workspace, such as w2 or 2
        workspace: String,
        /// The gap to move it into: 0 is before the first workspace
        index: usize,
    },
    /// Close a workspace and end its processes
    Close {
        /// The workspace, such as w2 or 2
        workspace: String,
        /// Also close the workspaces of this repository's worktrees
        #[arg(long)]
        group: bool,
    },
    /// Set tokens for the sidebar to show
    ReportMetadata {
        /// The workspace, such as w2 or 2
        workspace: String,
        #[command(flatten)]
        report: metadata::Tokens,
    },
}

pub fn run(command: Command, caller: &Caller) -> anyhow::Result<ExitCode> {
    let target = |workspace_id| WorkspaceTarget { workspace_id };
    caller.make(match command {
        Command::List => Call::list(op::WorkspaceList(Empty {}), tables::workspaces),
        Command::Create { label, launch, program } => {
            Call::json(op::WorkspaceCreate(WorkspaceCreate {
                label,
                env: launch.env(),
                focus: launch.focus.asked(),
                cwd: launch.cwd,
                command: program.argv(),
                source_workspace_id: None,
            }))
        }
        Command::Get { workspace } => Call::json(op::WorkspaceGet(target(workspace))),
        Command::Focus { workspace } => Call::json(op::WorkspaceFocus(target(workspace))),
        Command::Rename { workspace: workspace_id, words } => {
            let label = words.join(" ");
            Call::json(op::WorkspaceRename(WorkspaceRename { workspace_id, label }))
        }
        Command::Move { workspace: workspace_id, index: insert_index } => {
            let params = WorkspaceMove { workspace_id, insert_index };
            Call::list(op::WorkspaceMove(params), tables::workspaces)
        }
        Command::Close { workspace: workspace_id, group: close_group } => {
            Call::json(op::WorkspaceClose(WorkspaceClose { workspace_id, close_group }))
        }
        Command::ReportMetadata { workspace, report } => {
            Call::silent(op::WorkspaceReportMetadata(report.for_workspace(workspace)))
        }
    })
}
