//! Parameters and records about how panes are arranged.
//!
//! A `ratio` is the share of the left or upper side, from 0.1 to 0.9.

use super::*;

operations! {
    /// Go to the neighbouring pane.
    "pane.focus_direction" PaneFocusDirection(PaneDirection) -> PaneFocusDirectionReply, Changes,
        |_| Nothing;
    /// Give the place and size of each pane in a tab.
    "pane.layout" PaneLayout(PaneOrFocused) -> PaneLayoutReply, Reads, |_| Nothing;
    /// Name the neighbouring pane.
    "pane.neighbor" PaneNeighbor(PaneDirection) -> PaneNeighborReply, Reads, |_| Nothing;
    /// Say which edges of its tab a pane touches.
    "pane.edges" PaneEdges(PaneOrFocused) -> PaneEdgesReply, Reads, |_| Nothing;
    /// Move one of a pane's borders.
    "pane.resize" PaneResize(PaneResize) -> PaneResizeReply, Changes, |_| Nothing;
    /// Exchange the places of two panes.
    "pane.swap" PaneSwap(PaneSwap) -> PaneSwapReply, Changes, |_| Nothing;
    /// Let a pane fill its tab, or end that.
    "pane.zoom" PaneZoom(PaneZoom) -> PaneZoomReply, Changes, |_| Nothing;
    /// Move a pane to another tab or workspace.
    "pane.move" PaneMove(PaneMove) -> PaneMoveReply, Changes, |it| Pane(&it.pane_id);
    /// Describe a tab as a tree of splits.
    "layout.export" LayoutExport(LayoutExport) -> LayoutExportReply, Reads, |_| Nothing;
    /// Open a tab from a tree of splits, or replace one.
    "layout.apply" LayoutApply(LayoutApply) -> LayoutApplyReply, Changes,
        |it| it.tab_id.as_deref().map_or(NewPane, Tab);
    /// Set how one split divides its space.
    "layout.set_split_ratio" LayoutSetSplitRatio(LayoutSetSplitRatio) -> LayoutSplitRatioSetReply, Changes,
        |_| Nothing;
}

replies! {
    "pane_focus_direction" PaneFocusDirectionReply { focus: FocusResult }
    "pane_layout" PaneLayoutReply { layout: Geometry }
    "pane_neighbor" PaneNeighborReply { neighbor: NeighborResult }
    "pane_edges" PaneEdgesReply { edges: EdgesResult }
    "pane_resize" PaneResizeReply { resize: ResizeResult }
    "pane_swap" PaneSwapReply { swap: SwapResult }
    "pane_zoom" PaneZoomReply { zoom: ZoomResult }
    "pane_move" PaneMoveReply { move_result: MoveResult }
    "layout_export" LayoutExportReply { layout: Tree }
    "layout_apply" LayoutApplyReply { layout: Tree }
    "layout_split_ratio_set" LayoutSplitRatioSetReply { layout: Tree }
}

records! {
    /// Where a tab's panes and dividers lie, in cells, whether or not the tab is zoomed.
    struct Geometry {
        workspace_id: String,
        tab_id: String,
        zoomed: bool,
        area: Rect,
        focused_pane_id: String,
        panes: Vec<PanePlace>,
        splits: Vec<SplitPlace>,
    }

    struct PanePlace { pane_id: String, focused: bool, rect: Rect }

    struct SplitPlace { id: String, direction: Split, ratio: f32, rect: Rect }

    /// A tab as a tree of splits.
    struct Tree {
        workspace_id: String,
        tab_id: String,
        zoomed: bool,
        focused_pane_id: String,
        root: Node,
    }

    #[derive(Default)]
    struct LayoutExport { tab_id?: Option<String>, pane_id?: Option<String> }

    struct LayoutApply {
        root: Node,
        workspace_id?: Option<String>,
        /// A tab for the new one to replace.
        tab_id?: Option<String>,
        tab_label?: Option<String>,
        focus?: bool,
    }

    struct LayoutSetSplitRatio {
        /// From the root: false for `first`, true for `second`.
        path: Vec<bool>,
        ratio: f32,
        tab_id?: Option<String>,
        pane_id?: Option<String>,
    }

    /// A direction from a pane, by default the focused one.
    struct PaneDirection { direction: Direction, pane_id?: Option<String> }

    struct PaneResize {
        direction: Direction,
        pane_id?: Option<String>,
        /// A step of the ratio, at most 0.5. Default: 0.05.
        amount?: Option<f32>,
    }

    /// Either `direction`, or both `source_pane_id` and `target_pane_id`.
    #[derive(Default)]
    struct PaneSwap {
        direction?: Option<Direction>,
        pane_id?: Option<String>,
        source_pane_id?: Option<String>,
        target_pane_id?: Option<String>,
    }

    #[derive(Default)]
    struct PaneZoom { pane_id?: Option<String>, mode?: ZoomMode }

    struct PaneMove { pane_id: String, destination: Destination, focus?: bool }

    struct FocusResult {
        changed: bool,
        reason?: Option<Unchanged>,
        source_pane_id: String,
        focused_pane_id?: Option<String>,
        layout: Geometry,
    }

    struct NeighborResult {
        pane_id: String,
        direction: Direction,
        neighbor_pane_id?: Option<String>,
        layout: Geometry,
    }

    /// The edges of its tab that a pane touches.
    struct EdgesResult {
        pane_id: String,
        left: bool,
        right: bool,
        up: bool,
        down: bool,
        layout: Geometry,
    }

    struct ResizeResult {
        changed: bool,
        reason?: Option<Unchanged>,
        pane_id: String,
        focused_pane_id: String,
        layout: Geometry,
    }

    struct SwapResult {
        changed: bool,
        reason?: Option<Unchanged>,
        source_pane_id: String,
        target_pane_id?: Option<String>,
        focused_pane_id: String,
        layout: Geometry,
    }

    struct ZoomResult {
        changed: bool,
        zoom_changed: bool,
        focus_changed: bool,
        reason?: Option<Unchanged>,
        pane_id: String,
        focused_pane_id: String,
        zoomed: bool,
        layout: Geometry,
    }

    struct MoveResult {
        changed: bool,
        reason?: Option<Unchanged>,
        #[serde(flatten)]
        moved: Move,
        focused_pane_id: String,
        target_layout: Geometry,
        source_layout?: Option<Geometry>,
    }

    /// Where a pane is now and was before, and what came or went with it.
    struct Move {
        pane: PaneInfo,
        previous_pane_id: String,
        previous_workspace_id: String,
        previous_tab_id: String,
        created_workspace?: Option<WorkspaceInfo>,
        created_tab?: Option<TabInfo>,
        closed_workspace_id?: Option<String>,
        closed_tab_id?: Option<String>,
    }
}

variants! {
    #[serde(tag = "type")]
    enum Node {
        Pane {
            pane_id?: Option<String>,
            label?: Option<String>,
            cwd?: Option<String>,
            command?: Option<Vec<String>>,
            env?: TextMap,
        },
        Split { direction: Split, ratio: f32, first: Box<Node>, second: Box<Node> },
    }

    #[serde(tag = "type")]
    enum Destination {
        Tab { tab_id: String, split: Split, target_pane_id?: Option<String>, ratio?: Option<f32> },
        NewTab { workspace_id?: Option<String>, label?: Option<String> },
        NewWorkspace { label?: Option<String>, tab_label?: Option<String> },
    }
}

words! {
    #[derive(Default)]
    enum ZoomMode { #[default] Toggle, On, Off }

    /// Why a request left the layout as it was.
    enum Unchanged {
        NoNeighbor,
        AtLimit = "unchanged",
        SamePane,
        NotFound,
        CrossTab,
        SinglePane,
        AlreadyZoomed,
        AlreadyUnzoomed,
        SameTab,
        ZoomedTab,
    }
}
