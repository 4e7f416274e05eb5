//! `muster workspace`.

use muster_protocol::api::*;

use super::args::{Launch, Tokens, name};
use super::tables;

pub const EXAMPLES: &str = "\
A WORKSPACE_ID is an id such as w2, or a position such as 2.

Examples:
  muster workspace create --cwd ~/src/shop --label shop --focus
  muster workspace rename w2 shop backend
  muster workspace report-metadata w2 --source ci --token build=green";

commands! {
    enum Command(cx) {
        /// List the workspaces
        List => cx.list(op::WorkspaceList(Empty {}), tables::workspaces),
        /// Open a workspace with one pane
        Create {
            /// Its name [default: the directory's name]
            #[arg(long)]
            label: Option<String>,
            #[command(flatten)] launch: Launch,
            /// A program to run instead of the shell
            #[arg(last = true)]
            command: Option<Vec<String>>,
        } => {
            let (env, focus, cwd) = (launch.env(), launch.view.focus, launch.cwd);
            let it = WorkspaceCreate { label, env, focus, cwd, command, source_workspace_id: None };
            cx.reply(op::WorkspaceCreate(it))
        },
        /// Describe a workspace
        Get(it: WorkspaceTarget) => cx.reply(op::WorkspaceGet(it)),
        /// Go to a workspace
        Focus(it: WorkspaceTarget) => cx.reply(op::WorkspaceFocus(it)),
        /// Name a workspace
        Rename {
            #[command(flatten)] it: WorkspaceTarget,
            /// The name; words are joined with spaces
            #[arg(required = true, allow_hyphen_values = true)]
            words: Vec<String>,
        } => {
            let it = WorkspaceRename { workspace_id: it.workspace_id, label: name(&words) };
            cx.reply(op::WorkspaceRename(it))
        },
        /// Move a workspace in the sidebar
        Move(it: WorkspaceMove) => cx.list(op::WorkspaceMove(it), tables::workspaces),
        /// Close a workspace and end its processes
        Close(it: WorkspaceClose) => cx.reply(op::WorkspaceClose(it)),
        /// Set tokens for the sidebar to show
        ReportMetadata {
            #[command(flatten)] it: WorkspaceReportMetadata,
            #[command(flatten)] tokens: Tokens,
        } => cx.silent(op::WorkspaceReportMetadata(WorkspaceReportMetadata { tokens: tokens.patch(), ..it })),
    }
}
