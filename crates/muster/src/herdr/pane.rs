//! `muster pane`: finding and arranging panes. Typing and reading are in `pane_io`.

use std::process::ExitCode;

use muster_protocol::api::*;

use super::args::{self, Focus, Launch, Program, Selector};
use super::{Call, Caller, metadata, pane_io, tables};

pub const EXAMPLES: &str = "\
A PANE is an id such as w1:p2.

Examples:
  muster pane split --current --direction right --cwd ./frontend
  muster pane split --tab 1:2 --direction down -- npm run dev
  muster pane run w1:p2 cargo test
  muster pane wait-output w1:p2 --regex '^test result' --timeout 600000
  muster pane read w1:p2 --lines 200";

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the panes
    List {
        /// Only this workspace's
        #[arg(long)]
        workspace: Option<String>,
    },
    /// Describe a pane
    Get {
        /// The pane, such as w1:p2
        pane: String,
    },
    /// Describe the pane that this command runs in, or else the focused one
    Current(Selector),
    /// Split a pane in two
    #[command(after_help = "\
Examples:
  muster pane split --current --direction right --ratio 0.7
  muster pane split --tab 1:2 --direction down --env PORT=3001 -- npm run dev")]
    Split(SplitArgs),
    #[command(flatten)]
    Io(pane_io::Command),
    /// Name a pane
    Rename {
        /// The pane, such as w1:p2
        pane: String,
        /// The name; words are joined with spaces
        #[arg(required_unless_present = "clear", allow_hyphen_values = true)]
        words: Vec<String>,
        /// Remove its name
        #[arg(long, conflicts_with = "words")]
        clear: bool,
    },
    /// Close a pane and end its processes
    Close {
        /// The pane, such as w1:p2
        pane: String,
    },
    /// Go to a pane, or to its neighbour in a direction
    Focus {
        /// Go to the neighbour on this side
        #[arg(long, value_parser = args::direction(), required_unless_present = "Selector")]
        direction: Option<Direction>,
        #[command(flatten)]
        pane: Selector,
    },
    /// Move the divider next to a pane
    Resize {
        #[command(flatten)]
        towards: Towards,
        /// By how much of the split, at most 0.5 [default: 0.05]
        #[arg(long, value_parser = args::finite, allow_negative_numbers = true)]
        amount: Option<f32>,
    },
    /// Let a pane fill its tab, or stop it
    Zoom(ZoomArgs),
    /// Exchange two panes of a tab
    Swap(SwapArgs),
    /// Move a pane, with its process, to another tab or workspace
    #[command(after_help = "\
Examples:
  muster pane move w1:p2 --tab w2:t1 --split down
  muster pane move w1:p2 --new-workspace --label logs --no-focus")]
    Move(MoveArgs),
    /// Print where the panes of a pane's tab lie
    Layout(Selector),
    /// Print the neighbour on one side of a pane
    Neighbor(Towards),
    /// Print which edges of its tab a pane touches
    Edges(Selector),
    /// Print the processes in a pane's foreground
    ProcessInfo(Selector),
    /// Choose who receives a pane's right clicks
    Input {
        #[command(flatten)]
        pane: Selector,
        /// muster's menu, or the pane's program
        #[arg(long, value_parser = args::right_click())]
        right_click: RightClick,
    },
    #[command(flatten)]
    Report(metadata::Command),
}

#[derive(clap::Args)]
pub struct Towards {
    /// The side of the pane
    #[arg(long, value_parser = args::direction())]
    direction: Direction,
    #[command(flatten)]
    pane: Selector,
}

#[derive(clap::Args)]
pub struct SplitArgs {
    #[command(flatten)]
    pane: Selector,
    /// Split this tab's focused pane
    #[arg(long, conflicts_with_all = ["Selector", "workspace"])]
    tab: Option<String>,
    /// Split this workspace's focused pane
    #[arg(long, conflicts_with = "Selector")]
    workspace: Option<String>,
    /// Where the new pane goes
    #[arg(long, value_parser = args::split())]
    direction: Split,
    /// The share that the old pane keeps [default: 0.5]
    #[arg(long, value_parser = args::finite)]
    ratio: Option<f32>,
    /// Who receives the new pane's right clicks
    #[arg(long, value_parser = args::right_click())]
    right_click: Option<RightClick>,
    #[command(flatten)]
    launch: Launch,
    #[command(flatten)]
    program: Program,
}

#[derive(clap::Args)]
pub struct ZoomArgs {
    #[command(flatten)]
    pane: Selector,
    /// Zoom if it is not zoomed, and the reverse (the default)
    #[arg(long, group = "mode")]
    toggle: bool,
    /// Zoom
    #[arg(long, group = "mode")]
    on: bool,
    /// Show all panes again
    #[arg(long, group = "mode")]
    off: bool,
}

#[derive(clap::Args)]
pub struct SwapArgs {
    /// Exchange it with the neighbour on this side
    #[arg(long, value_parser = args::direction(), required_unless_present = "source_pane")]
    direction: Option<Direction>,
    #[command(flatten)]
    pane: Selector,
    /// One of the two
    #[arg(long, value_name = "PANE", requires = "target_pane")]
    #[arg(conflicts_with_all = ["direction", "Selector"])]
    source_pane: Option<String>,
    /// The other
    #[arg(long, value_name = "PANE", requires = "source_pane", conflicts_with = "direction")]
    target_pane: Option<String>,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("destination").required(true))]
pub struct MoveArgs {
    /// The pane, such as w1:p2
    pane: String,
    /// Into this tab
    #[arg(long, group = "destination", requires = "split")]
    tab: Option<String>,
    /// On which side of the pane that is there
    #[arg(long, value_parser = args::split(), conflicts_with_all = ["new_tab", "new_workspace"])]
    split: Option<Split>,
    /// Next to this pane of the tab [default: its focused one]
    #[arg(long, value_name = "PANE", conflicts_with_all = ["new_tab", "new_workspace"])]
    target_pane: Option<String>,
    /// The share that the pane there keeps [default: 0.5]
    #[arg(long, value_parser = args::finite, conflicts_with_all = ["new_tab", "new_workspace"])]
    ratio: Option<f32>,
    /// Into a tab of its own
    #[arg(long, group = "destination")]
    new_tab: bool,
    /// Where the new tab goes [default: the pane's workspace]
    #[arg(long, conflicts_with_all = ["tab", "new_workspace"])]
    workspace: Option<String>,
    /// Into a workspace of its own
    #[arg(long, group = "destination")]
    new_workspace: bool,
    /// The name of the new tab or workspace
    #[arg(long, conflicts_with = "tab")]
    label: Option<String>,
    /// The name of the new workspace's tab
    #[arg(long, value_name = "LABEL", conflicts_with_all = ["tab", "new_tab"])]
    tab_label: Option<String>,
    #[command(flatten)]
    focus: Focus,
}

pub fn run(command: Command, caller: &Caller) -> anyhow::Result<ExitCode> {
    let or_focused = |pane: Selector| PaneOrFocused { pane_id: pane.resolve(caller) };
    caller.make(match command {
        Command::Io(command) => command.into(),
        Command::Report(command) => Call::silent(command),
        Command::List { workspace: workspace_id } => {
            Call::list(op::PaneList(WorkspaceFilter { workspace_id }), tables::panes)
        }
        Command::Get { pane: pane_id } => Call::json(op::PaneGet(PaneTarget { pane_id })),
        Command::Close { pane: pane_id } => Call::json(op::PaneClose(PaneTarget { pane_id })),
        Command::Current(pane) => {
            let caller_pane_id = pane.resolve(caller).or_else(|| caller.pane());
            Call::json(op::PaneCurrent(PaneCurrent { caller_pane_id }))
        }
        Command::Split(args) => Call::json(op::PaneSplit(args.into_params(caller))),
        Command::Rename { pane: pane_id, words, clear } => Call::json(op::PaneRename(PaneRename {
            pane_id,
            label: (!clear).then(|| words.join(" ")),
        })),
        Command::Focus { direction: Some(direction), pane } => {
            Call::json(op::PaneFocusDirection(PaneDirection {
                direction,
                pane_id: pane.resolve(caller),
            }))
        }
        Command::Focus { direction: None, pane } => {
            Call::json(op::PaneFocus(one_pane(pane, caller)?))
        }
        Command::Resize { towards: Towards { direction, pane }, amount } => {
            Call::json(op::PaneResize(PaneResize {
                direction,
                pane_id: pane.resolve(caller),
                amount,
            }))
        }
        Command::Zoom(args) => Call::json(op::PaneZoom(args.into_params(caller))),
        Command::Swap(args) => Call::json(op::PaneSwap(PaneSwap {
            direction: args.direction,
            pane_id: args.pane.resolve(caller),
            source_pane_id: args.source_pane,
            target_pane_id: args.target_pane,
        })),
        Command::Move(args) => Call::json(op::PaneMove(args.into_params())),
        Command::Layout(pane) => Call::json(op::PaneLayout(or_focused(pane))),
        Command::Neighbor(Towards { direction, pane }) => {
            Call::json(op::PaneNeighbor(PaneDirection { direction, pane_id: pane.resolve(caller) }))
        }
        Command::Edges(pane) => Call::json(op::PaneEdges(or_focused(pane))),
        Command::ProcessInfo(pane) => Call::json(op::PaneProcessInfo(or_focused(pane))),
        Command::Input { pane, right_click } => {
            let pane_id = one_pane(pane, caller)?.pane_id;
            Call::json(op::PaneInputSet(PaneInputSet { pane_id, right_click }))
        }
    })
}

/// For the methods that have no default pane.
fn one_pane(pane: Selector, caller: &Caller) -> Result<PaneTarget, ApiError> {
    let outside = || ApiError::new("pane_not_found", "this is not a pane of muster; name one");
    let pane_id = pane.resolve(caller).or_else(|| caller.pane()).ok_or_else(outside)?;
    Ok(PaneTarget { pane_id })
}

impl SplitArgs {
    fn into_params(self, caller: &Caller) -> PaneSplit {
        PaneSplit {
            direction: self.direction,
            target_pane_id: self.pane.resolve(caller).or_else(|| {
                caller.pane().filter(|_| self.tab.is_none() && self.workspace.is_none())
            }),
            tab_id: self.tab,
            workspace_id: self.workspace,
            ratio: self.ratio,
            env: self.launch.env(),
            focus: self.launch.focus.asked(),
            cwd: self.launch.cwd,
            right_click: self.right_click.unwrap_or_default(),
            command: self.program.argv(),
        }
    }
}

impl ZoomArgs {
    fn into_params(self, caller: &Caller) -> PaneZoom {
        let mode = match (self.on, self.off) {
            (true, _) => ZoomMode::On,
            (_, true) => ZoomMode::Off,
            _ => ZoomMode::Toggle,
        };
        PaneZoom { pane_id: self.pane.resolve(caller), mode }
    }
}

impl MoveArgs {
    fn into_params(self) -> PaneMove {
        let Self { label, tab_label, ratio, target_pane: target_pane_id, .. } = self;
        let destination = match self.tab.zip(self.split) {
            Some((tab_id, split)) => Destination::Tab { tab_id, split, target_pane_id, ratio },
            None if self.new_tab => Destination::NewTab { workspace_id: self.workspace, label },
            None => Destination::NewWorkspace { label, tab_label },
        };
        PaneMove { pane_id: self.pane, destination, focus: self.focus.unless_declined() }
    }
}
