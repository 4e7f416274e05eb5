//! `muster tab`.

use muster_protocol::api::*;

use super::{args::Launch, args::name, tables};

pub const EXAMPLES: &str = "\
A TAB_ID is an id such as w1:t2, or positions such as 1:2.

Examples:
  muster tab create --workspace 1 --label frontend
  muster tab create --label logs -- tail -f app.log
  muster tab focus 1:2";

commands! {
    enum Command(cx) {
        /// List the tabs
        List(it: WorkspaceFilter) => cx.list(op::TabList(it), tables::tabs),
        /// Open a tab with one pane
        Create {
            /// Where [default: the focused workspace]
            #[arg(long = "workspace")]
            workspace_id: Option<String>,
            /// Its name [default: its position]
            #[arg(long)]
            label: Option<String>,
            #[command(flatten)] launch: Launch,
            /// A program to run instead of the shell
            #[arg(last = true)]
            command: Option<Vec<String>>,
        } => {
            let (env, focus, cwd) = (launch.env(), launch.view.focus, launch.cwd);
            cx.reply(op::TabCreate(TabCreate { workspace_id, label, env, focus, cwd, command }))
        },
        /// Describe a tab
        Get(it: TabTarget) => cx.reply(op::TabGet(it)),
        /// Go to a tab
        Focus(it: TabTarget) => cx.reply(op::TabFocus(it)),
        /// Name a tab
        Rename {
            #[command(flatten)] it: TabTarget,
            /// The name; words are joined with spaces
            #[arg(required = true, allow_hyphen_values = true)]
            words: Vec<String>,
        } => cx.reply(op::TabRename(TabRename { tab_id: it.tab_id, label: name(&words) })),
        /// Move a tab within its workspace
        Move(it: TabMove) => cx.list(op::TabMove(it), tables::tabs),
        /// Close a tab and end its processes
        Close(it: TabTarget) => cx.reply(op::TabClose(it)),
    }
}
