//! The methods about where panes lie within their tab.

use muster_protocol::api::*;
use muster_session::{Arrangement, Direction, Layout, Rect, TerminalId};

use super::Outcome;
use crate::Server;

const DEFAULT_RESIZE_STEP: f32 = 0.05;
const MAX_RESIZE_STEP: f32 = 0.5;
/// Neighbours and edges are found on a large area, where no pane is squeezed to nothing.
const ROOMY: Rect = Rect { x: 0, y: 0, width: u16::MAX, height: u16::MAX };

serve! {
    PaneFocusDirection => focus_direction,
    PaneLayout => layout,
    PaneNeighbor => neighbor,
    PaneEdges => edges,
    PaneResize => resize,
    PaneSwap => swap,
    PaneZoom => zoom,
}

fn arrangement(server: &Server, pane: TerminalId) -> Result<Arrangement, ApiError> {
    Ok(server.tab(server.placed(pane)?.tab)?.layout.arrange(ROOMY))
}

fn geometry(server: &Server, pane: TerminalId) -> Result<Geometry, ApiError> {
    server.geometry(server.placed(pane)?.tab)
}

fn layout(server: &Server, request: PaneOrFocused) -> Outcome<PaneLayoutReply> {
    Ok(PaneLayoutReply {
        layout: geometry(server, server.pane_or_focused(request.pane_id.as_deref())?)?,
    })
}

fn neighbor(
    server: &Server,
    PaneDirection { direction, pane_id }: PaneDirection,
) -> Outcome<PaneNeighborReply> {
    let pane = server.pane_or_focused(pane_id.as_deref())?;
    let neighbor_pane_id =
        arrangement(server, pane)?.neighbor(pane, direction).map(|id| server.pane_id(id));
    Ok(PaneNeighborReply {
        neighbor: NeighborResult {
            pane_id: server.pane_id(pane),
            direction,
            neighbor_pane_id,
            layout: geometry(server, pane)?,
        },
    })
}

fn focus_direction(
    server: &mut Server,
    request: PaneDirection,
) -> Outcome<PaneFocusDirectionReply> {
    let pane = server.pane_or_focused(request.pane_id.as_deref())?;
    let neighbor = arrangement(server, pane)?.neighbor(pane, request.direction);
    if let Some(neighbor) = neighbor {
        server.focus(neighbor);
    }
    let layout = geometry(server, pane)?;
    let focus = FocusResult {
        changed: neighbor.is_some(),
        reason: neighbor.is_none().then_some(Unchanged::NoNeighbor),
        source_pane_id: server.pane_id(pane),
        focused_pane_id: Some(layout.focused_pane_id.clone()),
        layout,
    };
    Ok(PaneFocusDirectionReply { focus })
}

fn edges(server: &Server, request: PaneOrFocused) -> Outcome<PaneEdgesReply> {
    let pane = server.pane_or_focused(request.pane_id.as_deref())?;
    let rect = arrangement(server, pane)?.rect(pane).unwrap_or(ROOMY);
    let [left, right, up, down] =
        [Direction::Left, Direction::Right, Direction::Up, Direction::Down]
            .map(|side| rect.edge(side) == ROOMY.edge(side));
    Ok(PaneEdgesReply {
        edges: EdgesResult {
            pane_id: server.pane_id(pane),
            left,
            right,
            up,
            down,
            layout: geometry(server, pane)?,
        },
    })
}

fn resize(server: &mut Server, request: PaneResize) -> Outcome<PaneResizeReply> {
    let pane = server.pane_or_focused(request.pane_id.as_deref())?;
    let step = request.amount.unwrap_or(DEFAULT_RESIZE_STEP).abs().min(MAX_RESIZE_STEP);
    let changed = server.tab_mut(server.placed(pane)?.tab)?.layout.resize(
        pane,
        request.direction,
        step.into(),
    );
    let layout = geometry(server, pane)?;
    let resize = ResizeResult {
        changed,
        reason: (!changed).then_some(Unchanged::AtLimit),
        pane_id: server.pane_id(pane),
        focused_pane_id: layout.focused_pane_id.clone(),
        layout,
    };
    Ok(PaneResizeReply { resize })
}

fn swap(server: &mut Server, request: PaneSwap) -> Outcome<PaneSwapReply> {
    let (source, target, absent) =
        match (request.direction, &request.source_pane_id, &request.target_pane_id) {
            (Some(direction), None, None) => {
                let source = server.pane_or_focused(request.pane_id.as_deref())?;
                (
                    Some(source),
                    arrangement(server, source)?.neighbor(source, direction),
                    Unchanged::NoNeighbor,
                )
            }
            (None, Some(source), Some(target)) => (
                server.session().find_pane(source),
                server.session().find_pane(target),
                Unchanged::NotFound,
            ),
            _ => {
                refuse!(
                    "invalid_pane_swap",
                    "give either a direction, or a source and a target pane"
                );
            }
        };
    let reason = match source.zip(target) {
        None => Some(absent),
        Some((source, target)) if source == target => Some(Unchanged::SamePane),
        Some((source, target)) => {
            let swapped = server.tab_mut(server.placed(source)?.tab)?.layout.swap(source, target);
            swapped.inspect(|()| server.focus(source)).is_none().then_some(Unchanged::CrossTab)
        }
    };
    let layout =
        geometry(server, source.or(target).map_or_else(|| server.pane_or_focused(None), Ok)?)?;
    let swap = SwapResult {
        changed: reason.is_none(),
        reason,
        source_pane_id: source
            .map(|id| server.pane_id(id))
            .or(request.source_pane_id)
            .unwrap_or_default(),
        target_pane_id: target.map(|id| server.pane_id(id)).or(request.target_pane_id),
        focused_pane_id: layout.focused_pane_id.clone(),
        layout,
    };
    Ok(PaneSwapReply { swap })
}

fn zoom(server: &mut Server, request: PaneZoom) -> Outcome<PaneZoomReply> {
    let pane = server.pane_or_focused(request.pane_id.as_deref())?;
    let focus_changed = server.pane_or_focused(None)? != pane;
    server.focus(pane);
    let tab = server.tab_mut(server.placed(pane)?.tab)?;
    let reason = match (request.mode, tab.zoomed) {
        _ if tab.layout == Layout::Pane(pane) => Some(Unchanged::SinglePane),
        (ZoomMode::On, true) => Some(Unchanged::AlreadyZoomed),
        (ZoomMode::Off, false) => Some(Unchanged::AlreadyUnzoomed),
        _ => None,
    };
    let zoom_changed = reason.is_none();
    tab.zoomed ^= zoom_changed;
    let layout = geometry(server, pane)?;
    let zoom = ZoomResult {
        changed: zoom_changed || focus_changed,
        zoom_changed,
        focus_changed,
        reason,
        pane_id: server.pane_id(pane),
        focused_pane_id: layout.focused_pane_id.clone(),
        zoomed: layout.zoomed,
        layout,
    };
    Ok(PaneZoomReply { zoom })
}
