//! One tab, and what it shows in a viewport.

use serde::{Deserialize, Serialize};

use crate::{Layout, Rect, TabId, TerminalId, Viewport};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tab {
    pub id: TabId,
    pub label: Option<String>,
    pub layout: Layout,
    /// The pane that anyone focused here last.
    pub focused: TerminalId,
    pub zoomed: bool,
}

impl Tab {
    /// The panes on screen, with their borders, for someone whose focus is on `focused`.
    pub fn shown(&self, viewport: &Viewport, focused: TerminalId) -> Vec<(TerminalId, Rect)> {
        if self.zoomed || viewport.one_at_a_time {
            vec![(focused, viewport.area)]
        } else {
            self.layout.arrange(viewport.area).panes
        }
    }
}
