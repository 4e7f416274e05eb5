//! `muster pane`: finding and arranging panes. Typing and reading are in `pane_io`.

use muster_protocol::api::*;

use super::args::{self, Focus, Launch, Selector};
use super::{pane_io, tables};
use crate::Context;

pub const EXAMPLES: &str = "\
A PANE_ID is an id such as w1:p2.

Examples:
  muster pane split --current --direction right --cwd ./frontend
  muster pane split --tab 1:2 --direction down -- npm run dev
  muster pane run w1:p2 cargo test
  muster pane wait-output w1:p2 --regex '^test result' --timeout 600000
  muster pane read w1:p2 --lines 200";

commands! {
    enum Command(cx) {
        /// List the panes
        List(it: WorkspaceFilter) => cx.list(op::PaneList(it), tables::panes),
        /// Describe a pane
        Get(it: PaneTarget) => cx.reply(op::PaneGet(it)),
        /// Describe the pane that this command runs in, or else the focused one
        Current(it: Selector) => {
            cx.reply(op::PaneCurrent(PaneCurrent { caller_pane_id: it.resolve(cx).or(cx.pane()) }))
        },
        /// Split a pane in two
        #[command(after_help = "\
Examples:
  muster pane split --current --direction right --ratio 0.7
  muster pane split --tab 1:2 --direction down --env PORT=3001 -- npm run dev")]
        Split(it: SplitArgs) => cx.reply(op::PaneSplit(it.into_params(cx))),
        #[command(flatten)] Io(it: pane_io::Command) => it.run(cx),
        /// Name a pane
        Rename {
            #[command(flatten)] it: PaneTarget,
            /// The name; words are joined with spaces
            #[arg(required_unless_present = "clear", allow_hyphen_values = true)]
            words: Vec<String>,
            /// Remove its name
            #[arg(long, conflicts_with = "words")]
            clear: bool,
        } => {
            let label = (!clear).then(|| args::name(&words));
            cx.reply(op::PaneRename(PaneRename { pane_id: it.pane_id, label }))
        },
        /// Close a pane and end its processes
        Close(it: PaneTarget) => cx.reply(op::PaneClose(it)),
        /// Go to a pane, or to its neighbour in a direction
        Focus {
            /// Go to the neighbour on this side
            #[arg(long, value_parser = args::direction(), required_unless_present = "Selector")]
            direction: Option<Direction>,
            #[command(flatten)] pane: Selector,
        } => match direction {
            Some(direction) => cx.reply(op::PaneFocusDirection(Towards { direction, pane }.resolve(cx))),
            None => cx.reply(op::PaneFocus(PaneTarget { pane_id: one_pane(pane, cx)? })),
        },
        /// Move the divider next to a pane
        Resize {
            #[command(flatten)] towards: Towards,
            /// By how much of the split, at most 0.5 [default: 0.05]
            #[arg(long, value_parser = args::finite, allow_negative_numbers = true)]
            amount: Option<f32>,
        } => {
            let PaneDirection { direction, pane_id } = towards.resolve(cx);
            cx.reply(op::PaneResize(PaneResize { direction, pane_id, amount }))
        },
        /// Let a pane fill its tab, or stop it
        Zoom {
            #[command(flatten)] pane: Selector,
            /// Zoom if it is not zoomed, and the reverse (the default)
            #[arg(long = "toggle", group = "mode")]
            _toggle: bool,
            /// Zoom
            #[arg(long, group = "mode")]
            on: bool,
            /// Show all panes again
            #[arg(long, group = "mode")]
            off: bool,
        } => {
            let mode = if on { ZoomMode::On } else if off { ZoomMode::Off } else { ZoomMode::Toggle };
            cx.reply(op::PaneZoom(PaneZoom { pane_id: pane.resolve(cx), mode }))
        },
        /// Exchange two panes of a tab
        Swap {
            /// Exchange it with the neighbour on this side
            #[arg(long, value_parser = args::direction(), required_unless_present = "source_pane_id")]
            direction: Option<Direction>,
            #[command(flatten)] pane: Selector,
            /// One of the two
            #[arg(long = "source-pane", value_name = "PANE_ID", requires = "target_pane_id")]
            #[arg(conflicts_with_all = ["direction", "Selector"])]
            source_pane_id: Option<String>,
            /// The other
            #[arg(long = "target-pane", value_name = "PANE_ID", requires = "source_pane_id")]
            #[arg(conflicts_with = "direction")]
            target_pane_id: Option<String>,
        } => {
            let pane_id = pane.resolve(cx);
            cx.reply(op::PaneSwap(PaneSwap { direction, pane_id, source_pane_id, target_pane_id }))
        },
        /// Move a pane, with its process, to another tab or workspace
        #[command(after_help = "\
Examples:
  muster pane move w1:p2 --tab w2:t1 --split down
  muster pane move w1:p2 --new-workspace --label logs --no-focus")]
        Move(it: MoveArgs) => cx.reply(op::PaneMove(it.into_params())),
        /// Print where the panes of a pane's tab lie
        Layout(it: Selector) => cx.reply(op::PaneLayout(PaneOrFocused { pane_id: it.resolve(cx) })),
        /// Print the neighbour on one side of a pane
        Neighbor(it: Towards) => cx.reply(op::PaneNeighbor(it.resolve(cx))),
        /// Print which edges of its tab a pane touches
        Edges(it: Selector) => cx.reply(op::PaneEdges(PaneOrFocused { pane_id: it.resolve(cx) })),
        /// Print the processes in a pane's foreground
        ProcessInfo(it: Selector) => cx.reply(op::PaneProcessInfo(PaneOrFocused { pane_id: it.resolve(cx) })),
        /// Choose who receives a pane's right clicks
        Input {
            #[command(flatten)] pane: Selector,
            /// muster's menu, or the pane's program
            #[arg(long, value_parser = args::right_click())]
            right_click: RightClick,
        } => cx.reply(op::PaneInputSet(PaneInputSet { pane_id: one_pane(pane, cx)?, right_click })),
        /// Report the state of a pane's agent, in place of what its screen shows
        #[command(after_help = "\
Example:
  muster pane report-agent w1:p2 --source custom:bot --agent bot --state working")]
        ReportAgent(it: PaneReportAgent) => cx.silent(op::PaneReportAgent(it)),
        /// Report the conversation that a pane's agent has open
        ReportAgentSession(it: PaneReportAgentSession) => cx.silent(op::PaneReportAgentSession(it)),
        /// Take back a report
        ReleaseAgent(it: Reporter) => cx.silent(op::PaneReleaseAgent(it)),
        /// Set a title, labels and tokens for the sidebar to show
        #[command(after_help = "\
Example:
  muster pane report-metadata w1:p2 --source ci --token build=green --ttl-ms 60000")]
        ReportMetadata {
            #[command(flatten)] it: PaneReportMetadata,
            #[command(flatten)] tokens: args::Tokens,
            /// The word to show for a status; may be repeated
            #[arg(long, value_name = "STATUS=TEXT", value_parser = args::pair)]
            state_label: Vec<(String, String)>,
        } => {
            let (tokens, state_labels) = (tokens.patch(), state_label.into_iter().collect());
            cx.silent(op::PaneReportMetadata(PaneReportMetadata { tokens, state_labels, ..it }))
        },
    }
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
    #[arg(long, value_name = "TAB_ID", conflicts_with_all = ["Selector", "workspace"])]
    tab: Option<String>,
    /// Split this workspace's focused pane
    #[arg(long, value_name = "WORKSPACE_ID", conflicts_with = "Selector")]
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
    /// A program to run instead of the shell
    #[arg(last = true)]
    command: Option<Vec<String>>,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("destination").required(true))]
pub struct MoveArgs {
    /// The pane, such as w1:p2
    #[arg(value_name = "PANE_ID")]
    pane: String,
    /// Into this tab
    #[arg(long, value_name = "TAB_ID", group = "destination", requires = "split")]
    tab: Option<String>,
    /// On which side of the pane that is there
    #[arg(long, value_parser = args::split(), conflicts_with_all = ["new_tab", "new_workspace"])]
    split: Option<Split>,
    /// Next to this pane of the tab [default: its focused one]
    #[arg(long, value_name = "PANE_ID", conflicts_with_all = ["new_tab", "new_workspace"])]
    target_pane: Option<String>,
    /// The share that the pane there keeps [default: 0.5]
    #[arg(long, value_parser = args::finite, conflicts_with_all = ["new_tab", "new_workspace"])]
    ratio: Option<f32>,
    /// Into a tab of its own
    #[arg(long, group = "destination")]
    new_tab: bool,
    /// Where the new tab goes [default: the pane's workspace]
    #[arg(long, value_name = "WORKSPACE_ID", conflicts_with_all = ["tab", "new_workspace"])]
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

/// For the methods that have no default pane.
fn one_pane(pane: Selector, context: &Context) -> Result<String, ApiError> {
    let outside = || ApiError::new("pane_not_found", "this is not a pane of muster; name one");
    pane.resolve(context).or_else(|| context.pane()).ok_or_else(outside)
}

impl Towards {
    fn resolve(self, context: &Context) -> PaneDirection {
        PaneDirection { direction: self.direction, pane_id: self.pane.resolve(context) }
    }
}

impl SplitArgs {
    fn into_params(self, context: &Context) -> PaneSplit {
        PaneSplit {
            direction: self.direction,
            target_pane_id: self.pane.resolve(context).or_else(|| {
                context.pane().filter(|_| self.tab.is_none() && self.workspace.is_none())
            }),
            tab_id: self.tab,
            workspace_id: self.workspace,
            ratio: self.ratio,
            env: self.launch.env(),
            focus: self.launch.view.focus,
            cwd: self.launch.cwd,
            right_click: self.right_click.unwrap_or_default(),
            command: self.command,
        }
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
        PaneMove { pane_id: self.pane, destination, focus: !self.focus.no_focus }
    }
}
