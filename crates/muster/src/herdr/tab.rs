//! `muster tab`.

use std::process::ExitCode;

use muster_protocol::api::*;

use super::args::{Launch, Program};
use super::{Call, Caller, tables};

pub const EXAMPLES: &str = "\
A TAB is an id such as w1:t2, or positions such as 1:2.

Examples:
  muster tab create --workspace 1 --label frontend
  muster tab create --label logs -- tail -f app.log
  muster tab focus 1:2";

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the tabs
    List {
        /// Only this workspace's
        #[arg(long)]
        workspace: Option<String>,
    },
    /// Open a tab with one pane
    Create {
        /// Where [default: the focused workspace]
        #[arg(long)]
        workspace: Option<String>,
        /// Its name [default: its position]
        #[arg(long)]
        label: Option<String>,
        #[command(flatten)]
        launch: Launch,
        #[command(flatten)]
        program: Program,
    },
    /// Describe a tab
    Get {
        /// The tab, such as w1:t2 or 1:2
        tab: String,
    },
    /// Go to a tab
    Focus {
        /// The tab, such as w1:t2 or 1:2
        tab: String,
    },
    /// Name a tab
    Rename {
        /// The tab, such as w1:t2 or 1:2
        tab: String,
        /// The name; words are joined with spaces
        #[arg(required = true, allow_hyphen_values = true)]
        words: Vec<String>,
    },
    /// Move a tab within its workspace
    Move {
        /// The tab, such as w1:t2 or 1:2
        tab: String,
        /// The gap to move it into: 0 is before the first tab
        index: usize,
    },
    /// Close a tab and end its processes
    Close {
        /// The tab, such as w1:t2 or 1:2
        tab: String,
    },
}

pub fn run(command: Command, caller: &Caller) -> anyhow::Result<ExitCode> {
    let target = |tab_id| TabTarget { tab_id };
    caller.make(match command {
        Command::List { workspace: workspace_id } => {
            Call::list(op::TabList(WorkspaceFilter { workspace_id }), tables::tabs)
        }
        Command::Create { workspace, label, launch, program } => {
            Call::json(op::TabCreate(TabCreate {
                workspace_id: workspace,
                label,
                env: launch.env(),
                focus: launch.focus.asked(),
                cwd: launch.cwd,
                command: program.argv(),
            }))
        }
        Command::Get { tab } => Call::json(op::TabGet(target(tab))),
        Command::Focus { tab } => Call::json(op::TabFocus(target(tab))),
        Command::Rename { tab: tab_id, words } => {
            Call::json(op::TabRename(TabRename { tab_id, label: words.join(" ") }))
        }
        Command::Move { tab: tab_id, index: insert_index } => {
            Call::list(op::TabMove(TabMove { tab_id, insert_index }), tables::tabs)
        }
        Command::Close { tab } => Call::json(op::TabClose(target(tab))),
    })
}
