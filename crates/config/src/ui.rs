//! The `[ui]` table: sidebar, input, panes, notifications and sound.

use std::collections::BTreeMap;

use crate::{Color, HeldModifiers, Sidebar, TabBarItem, WindowTitle};

settings! {
    Ui {
        /// Columns of the sidebar at start, kept between its least and greatest width.
        sidebar_width: u16 = 26,
        /// The least width that dragging gives the sidebar.
        sidebar_min_width: u16 = 18,
        /// The greatest width that dragging gives the sidebar.
        sidebar_max_width: u16 = 36,
        /// Start with the sidebar collapsed.
        sidebar_start_collapsed: bool = false,
        /// What remains of a collapsed sidebar.
        sidebar_collapsed_mode: CollapsedMode = CollapsedMode::Compact,
        /// At this many columns or fewer, use the layout for phones.
        mobile_width_threshold: u16 = 64,
        /// List agents by workspace, or those that need you first.
        agent_panel_sort: AgentSort = AgentSort::Spaces,
        /// The set of glyphs for states.
        status_indicators: StatusIndicators = StatusIndicators::Symbols,
        /// Replaces the theme's accent colour.
        accent: Option<Color> = None,
        /// Take the mouse from the outer terminal.
        mouse_capture: bool = true,
        /// Copy a selection as soon as the button is released.
        copy_on_select: bool = true,
        /// Lines per notch of the wheel.
        mouse_scroll_lines: u16 = 3,
        /// Modifiers, such as `ctrl`, that send a right click to the pane instead of opening the menu.
        right_click_passthrough_modifier: HeldModifiers = HeldModifiers::default(),
        /// Use the outer terminal's cursor, or paint one.
        host_cursor: HostCursor = HostCursor::Auto,
        /// Repaint everything when the outer terminal regains focus.
        redraw_on_focus_gained: bool = true,
        /// Ask before closing a workspace, or anything that holds a working agent.
        confirm_close: bool = true,
        /// Ask for the name of a new tab.
        prompt_new_tab_name: bool = true,
        /// Ask for the name of a new workspace.
        prompt_new_workspace_name: bool = false,
        /// Draw borders around split panes, nowhere, or around a lone pane too. `true` and `false` work as well.
        pane_borders: PaneBorders = PaneBorders::Auto,
        /// Draw them along the outer edge too.
        pane_outer_borders: bool = true,
        /// Show a scrollbar on a pane that has history.
        pane_scrollbars: bool = true,
        /// Give each pane a border of its own instead of a shared one.
        pane_gaps: bool = true,
        /// Name the agent on its pane's border.
        show_agent_labels_on_pane_borders: bool = true,
        /// Where the tab bar is.
        tab_bar_position: TabBarPosition = TabBarPosition::Top,
        /// Hide the tab bar while a workspace has one tab.
        hide_tab_bar_when_single_tab: bool = false,
        /// Entries at the right end of the tab bar.
        tab_bar_right: Vec<TabBarItem> = Vec::new(),
        /// The text between those entries.
        tab_bar_right_separator: String = " ".to_owned(),
        /// The outer terminal's title, from `{hostname}`, `{workspace}`, `{tab}`, `{pane}` and
        /// `{terminal_title}`. Doubled braces are literal; empty leaves the title alone.
        window_title: WindowTitle = WindowTitle::default(),
        toast: Toast = Toast::default(),
        sound: Sound = Sound::default(),
        sidebar: Sidebar = Sidebar::default(),
    }
    ignored {
        "agent_panel_scope" => "the sidebar always lists every agent",
    }
}

choices! {
    PaneBorders { Auto = "auto" | "true", Off = "off" | "false", Always }
    CollapsedMode { Compact, Hidden }
    AgentSort { Spaces = "spaces" | "workspaces", Priority }
    StatusIndicators { Symbols, Dots }
    HostCursor { Auto, Native, Drawn }
    TabBarPosition { Top, Bottom }
    Delivery { Auto, InApp = "muster" | "herdr", Terminal, System, Off }
    ToastPosition {
        TopLeft = "top-left",
        TopCenter = "top-center",
        TopRight = "top-right",
        BottomLeft = "bottom-left",
        BottomCenter = "bottom-center",
        BottomRight = "bottom-right",
    }
    AgentSound { Default, On, Off }
}

settings! {
    Toast {
        /// Where notifications go. `auto` is a toast in muster, plus the outer terminal's or the
        /// system's notification.
        delivery: Delivery = Delivery::Auto,
        /// How long a state must last before it is announced.
        delay_seconds: u64 = 1,
        muster | "herdr": InAppToast = InAppToast::default(),
        clipboard: ClipboardToast = ClipboardToast::default(),
    }
}

settings! {
    InAppToast {
        /// Where toasts appear.
        position: ToastPosition = ToastPosition::BottomRight,
    }
}

settings! {
    ClipboardToast {
        /// Confirm each copy.
        enabled: bool = true,
        /// Where the confirmation appears.
        position: ToastPosition = ToastPosition::BottomCenter,
    }
}

settings! {
    Sound {
        /// Make a sound when an agent out of view finishes or needs you.
        enabled: bool = true,
        /// A sound file for both occasions, relative to this file.
        path: Option<String> = None,
        /// A sound file for a finished turn.
        done_path: Option<String> = None,
        /// A sound file for an agent that needs you.
        request_path: Option<String> = None,
        /// Exceptions by agent id, such as `{ codex = "off" }`. `droid` is off unless named.
        agents: BTreeMap<String, AgentSound> = BTreeMap::new(),
    }
}

impl Sound {
    pub fn enabled_for(&self, agent_id: &str) -> bool {
        let herdr_key = match agent_id {
            "opencode" => "open_code",
            "copilot" => "github_copilot",
            other => other,
        };
        let chosen = self.agents.get(agent_id).or_else(|| self.agents.get(herdr_key));
        self.enabled && chosen.map_or(agent_id != "droid", |&sound| sound != AgentSound::Off)
    }
}
