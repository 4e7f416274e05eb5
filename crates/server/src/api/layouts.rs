//! The `layout.*` methods: a tab as a tree, read out or built.

use muster_protocol::api::*;
use muster_session::{Layout, Side, TabId, TerminalId, clean_label};

use super::Outcome;
use crate::Server;
use crate::panes::Launch;
use crate::topology::Closing;

const MAX_APPLIED_PANES: usize = 24;
const MAX_APPLIED_DEPTH: usize = 16;

serve! {
    LayoutExport => export,
    LayoutApply => apply,
    LayoutSetSplitRatio => set_split_ratio,
}

fn find_layout(server: &Server, tab: Option<&str>, pane: Option<&str>) -> Result<TabId, ApiError> {
    let found = match (tab, pane) {
        (Some(_), Some(_)) => {
            refuse!("layout_not_found", "give a tab or a pane, not both");
        }
        (Some(tab), None) => server.find_tab(tab),
        (None, pane) => server.pane_or_focused(pane).and_then(|pane| Ok(server.placed(pane)?.tab)),
    };
    found.map_err(|error| ApiError::new("layout_not_found", error.message))
}

fn tree(server: &Server, id: TabId) -> Result<Tree, ApiError> {
    let tab = server.tab(id)?;
    Ok(Tree {
        workspace_id: id.workspace.to_string(),
        tab_id: id.to_string(),
        zoomed: tab.zoomed,
        focused_pane_id: server.pane_id(tab.focused),
        root: node(server, &tab.layout)?,
    })
}

fn node(server: &Server, layout: &Layout) -> Result<Node, ApiError> {
    Ok(match layout {
        Layout::Pane(id) => Node::Pane {
            pane_id: Some(server.pane_id(*id)),
            label: server.placed(*id)?.label.clone(),
            cwd: Some(server.running(*id)?.cwd().to_string_lossy().into_owned()),
            command: server.running(*id)?.launch.command.clone(),
            // It may hold secrets.
            env: Default::default(),
        },
        Layout::Split { direction, ratio, first, second } => Node::Split {
            direction: *direction,
            ratio: ratio.get() as f32,
            first: Box::new(node(server, first)?),
            second: Box::new(node(server, second)?),
        },
    })
}

fn export(server: &Server, request: LayoutExport) -> Outcome<LayoutExportReply> {
    let tab = find_layout(server, request.tab_id.as_deref(), request.pane_id.as_deref())?;
    Ok(LayoutExportReply { layout: tree(server, tab)? })
}

fn set_split_ratio(
    server: &mut Server,
    request: LayoutSetSplitRatio,
) -> Outcome<LayoutSplitRatioSetReply> {
    if !request.ratio.is_finite() {
        refuse!("invalid_ratio", "a ratio is a number from 0.1 to 0.9");
    }
    let tab = find_layout(server, request.tab_id.as_deref(), request.pane_id.as_deref())?;
    let path: Vec<_> = request
        .path
        .iter()
        .map(|second| if *second { Side::Second } else { Side::First })
        .collect();
    let ratio = server.tab_mut(tab)?.layout.ratio_mut(&path);
    *ratio.ok_or_else(|| api_error!("split_not_found", "the path leads to no split"))? =
        f64::from(request.ratio).into();
    Ok(LayoutSplitRatioSetReply { layout: tree(server, tab)? })
}

/// The panes of a tree that is to be built.
struct Plan {
    source: TerminalId,
    launches: Vec<(TerminalId, Launch)>,
    labels: Vec<(TerminalId, Option<String>)>,
}

impl Plan {
    fn add(&mut self, server: &mut Server, node: Node, depth: usize) -> Result<Layout, ApiError> {
        if depth > MAX_APPLIED_DEPTH || self.launches.len() == MAX_APPLIED_PANES {
            refuse!(
                "invalid_layout",
                "a layout has at most {MAX_APPLIED_PANES} panes and {MAX_APPLIED_DEPTH} levels"
            );
        }
        match node {
            Node::Pane { command: Some(command), .. } if command.is_empty() => {
                Err(api_error!("invalid_layout", "a pane's command names no program"))
            }
            Node::Pane { label, cwd, command, env, .. } => {
                let id = server.edit().new_terminal();
                self.launches.push((
                    id,
                    Launch::new(server.new_cwd(cwd.as_deref(), Some(self.source)), command, env)?,
                ));
                self.labels.push((id, label.as_deref().and_then(clean_label)));
                Ok(Layout::Pane(id))
            }
            Node::Split { direction, ratio, first, second } => Ok(Layout::Split {
                direction,
                ratio: f64::from(ratio).into(),
                first: Box::new(self.add(server, *first, depth + 1)?),
                second: Box::new(self.add(server, *second, depth + 1)?),
            }),
        }
    }
}

fn apply(server: &mut Server, request: LayoutApply) -> Outcome<LayoutApplyReply> {
    if request.tab_id.is_some() && request.workspace_id.is_some() {
        refuse!("invalid_target", "give a workspace or a tab to replace, not both");
    }
    let replaced =
        request.tab_id.map(|id| server.tab(server.find_tab(&id)?).cloned()).transpose()?;
    let source = replaced.as_ref().map_or_else(
        || server.focus_in(request.workspace_id.as_deref()).map(|focus| focus.pane),
        |tab| Ok(tab.focused),
    )?;
    let workspace = server.placed(source)?.tab.workspace;
    let mut plan = Plan { source, launches: Vec::new(), labels: Vec::new() };
    let layout = plan.add(server, request.root, 1)?;
    let first = layout.first_pane();
    let label = request
        .tab_label
        .as_deref()
        .and_then(clean_label)
        .or_else(|| replaced.as_ref()?.label.clone());
    let tab = server
        .open(plan.launches, |session| session.add_tab(workspace, label, layout))
        .map_err(|error| ApiError::new("layout_apply_failed", error))?;
    for (pane, label) in plan.labels {
        server.placed_mut(pane)?.label = label;
    }
    server.announce_tab(tab)?;
    if request.focus || (replaced.is_some() && server.pane_or_focused(None)? == source) {
        server.focus(first);
    }
    if let Some(replaced) = replaced {
        let position = server
            .workspace(workspace)?
            .tabs
            .iter()
            .take_while(|tab| tab.id != replaced.id)
            .count();
        server.edit().move_tab(tab, position);
        server.close(Closing::Tab(replaced.id))?;
    }
    Ok(LayoutApplyReply { layout: tree(server, tab)? })
}
