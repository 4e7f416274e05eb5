//! How the terminal is divided. It depends on its size and the settings, never on what agents do,
//! so that no change of state resizes a pane.

use muster_config::{CollapsedMode, PaneBorders, TabBarPosition};
use muster_session::{Insets, Viewport};
use ratatui::layout::Rect;

use super::canvas::{cut_bottom, cut_left, cut_top};
use crate::Scope;
use crate::state::State;

const COMPACT_SIDEBAR_WIDTH: u16 = 5;

/// Parts that are not shown are empty.
#[derive(Default)]
pub struct Regions {
    pub sidebar: Rect,
    pub tab_bar: Rect,
    /// A phone's row of things to tap.
    pub buttons: Rect,
    pub panes: Rect,
}

pub fn screen(state: &State) -> Rect {
    Rect::new(0, 0, state.host.size.cols, state.host.size.rows)
}

pub fn is_phone(state: &State) -> bool {
    state.scope == Scope::Session
        && state.host.size.cols <= state.config().ui.mobile_width_threshold
}

impl Regions {
    pub fn of(state: &State) -> Self {
        let (ui, mut rest) = (&state.config().ui, screen(state));
        let mut regions = Self::default();
        if is_phone(state) {
            regions.tab_bar = cut_top(&mut rest, 1);
            regions.buttons = cut_bottom(&mut rest, 1);
        } else if state.scope == Scope::Session {
            let width = match (state.sidebar.collapsed, ui.sidebar_collapsed_mode) {
                (false, _) => state.sidebar.width.min(rest.width / 2),
                (true, CollapsedMode::Compact) => COMPACT_SIDEBAR_WIDTH,
                (true, CollapsedMode::Hidden) => 0,
            };
            regions.sidebar = cut_left(&mut rest, width);
            let workspace = state.focused_workspace();
            let is_hidden =
                ui.hide_tab_bar_when_single_tab && workspace.is_none_or(|w| w.tabs.len() == 1);
            regions.tab_bar = match ui.tab_bar_position {
                _ if is_hidden => Rect::default(),
                TabBarPosition::Top => cut_top(&mut rest, 1),
                TabBarPosition::Bottom => cut_bottom(&mut rest, 1),
            };
        }
        Self { panes: rest, ..regions }
    }
}

/// What a server needs to know to size the panes for this client.
pub fn viewport(state: &State) -> Viewport {
    let ui = &state.config().ui;
    let Rect { x, y, width, height } = Regions::of(state).panes;
    let (none, shared) = (Insets::default(), Insets { left: 1, top: 1, ..Insets::default() });
    let has_borders = ui.pane_borders != PaneBorders::Off;
    let outer = if has_borders && ui.pane_outer_borders { Insets::all(1) } else { none };
    let one_at_a_time = is_phone(state) || state.scope != Scope::Session;
    Viewport {
        area: muster_session::Rect { x, y, width, height },
        lone: if ui.pane_borders == PaneBorders::Always && !one_at_a_time { outer } else { none },
        inner: match (has_borders, ui.pane_gaps) {
            (true, true) => Insets::all(1),
            (false, false) => none,
            _ => shared,
        },
        outer,
        one_at_a_time,
    }
}
