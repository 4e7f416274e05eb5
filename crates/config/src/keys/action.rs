//! Everything that a key can do, with its name in config.toml, its default keys and its description.

/// The heading under which help lists an action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    Attention,
    General,
    Workspaces,
    Tabs,
    Panes,
    /// Keys that work only in navigate mode.
    Navigate,
}

impl Group {
    pub fn title(self) -> &'static str {
        match self {
            Group::Attention => "Agents",
            Group::General => "General",
            Group::Workspaces => "Workspaces",
            Group::Tabs => "Tabs",
            Group::Panes => "Panes",
            Group::Navigate => "Navigate mode",
        }
    }
}

macro_rules! actions {
    ($($group:ident { $($action:ident $name:literal [$($key:literal),*] $description:literal,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Action {
            $($(#[doc = $description] $action,)*)*
        }

        impl Action {
            /// In the order that help lists them.
            pub const ALL: &[Action] = &[$($(Action::$action,)*)*];

            /// Its key in the `[keys]` table.
            pub fn name(self) -> &'static str {
                match self { $($(Action::$action => $name,)*)* }
            }

            pub fn description(self) -> &'static str {
                match self { $($(Action::$action => $description,)*)* }
            }

            pub fn group(self) -> Group {
                match self { $($(Action::$action => Group::$group,)*)* }
            }

            pub(crate) fn default_keys(self) -> &'static [&'static str] {
                match self { $($(Action::$action => &[$($key),*],)*)* }
            }
        }
    };
}

actions! {
    Attention {
        Inbox "inbox" ["prefix+i"] "Open the inbox of all that needs you",
        NextAttention "next_attention" ["prefix+a"] "Go to the agent that has waited longest",
        Inspector "inspector" ["prefix+d"] "Inspect this pane's plan, checks and evidence",
        Workflows "workflows" ["prefix+f"] "Start or resume a workflow",
        OpenNotificationTarget "open_notification_target" ["prefix+o"] "Go to the last notification",
        PreviousAgent "previous_agent" [] "Previous agent",
        NextAgent "next_agent" [] "Next agent",
        FocusAgent "focus_agent" [] "Go to an agent by number",
    }
    General {
        Help "help" ["prefix+?"] "List the keys",
        CommandPalette "command_palette" ["prefix+colon", "prefix+space"] "Open the command palette",
        Navigator "goto" ["prefix+g"] "Find a workspace, tab or pane",
        Settings "settings" ["prefix+s"] "Open the settings",
        ReloadConfig "reload_config" ["prefix+shift+r"] "Reload the settings",
        ToggleSidebar "toggle_sidebar" ["prefix+b"] "Collapse or expand the sidebar",
        UndoClose "undo_close" ["prefix+u"] "Bring back what was closed last",
        Detach "detach" ["prefix+q"] "Detach, leaving everything running",
        RemoteImagePaste "remote_image_paste" ["ctrl+v"] "Paste a local image into a remote pane",
    }
    Workspaces {
        WorkspacePicker "workspace_picker" ["prefix+w"] "Pick a workspace in navigate mode",
        NewWorkspace "new_workspace" ["prefix+shift+n"] "New workspace",
        RenameWorkspace "rename_workspace" ["prefix+shift+w"] "Rename the workspace",
        CloseWorkspace "close_workspace" ["prefix+shift+d"] "Close the workspace",
        PreviousWorkspace "previous_workspace" [] "Previous workspace",
        NextWorkspace "next_workspace" [] "Next workspace",
        SwitchWorkspace "switch_workspace" [] "Go to a workspace by number",
        NewWorktree "new_worktree" ["prefix+shift+g"] "New git worktree",
        OpenWorktree "open_worktree" [] "Open a git worktree",
        RemoveWorktree "remove_worktree" [] "Remove this git worktree",
    }
    Tabs {
        NewTab "new_tab" ["prefix+c"] "New tab",
        RenameTab "rename_tab" ["prefix+shift+t"] "Rename the tab",
        CloseTab "close_tab" ["prefix+shift+x"] "Close the tab",
        PreviousTab "previous_tab" ["prefix+p"] "Previous tab",
        NextTab "next_tab" ["prefix+n"] "Next tab",
        SwitchTab "switch_tab" ["prefix+1..9"] "Go to a tab by number",
        MoveTabPrevious "move_tab_previous" [] "Move the tab left",
        MoveTabNext "move_tab_next" [] "Move the tab right",
    }
    Panes {
        SplitVertical "split_vertical" ["prefix+v"] "Split side by side",
        SplitHorizontal "split_horizontal" ["prefix+minus"] "Split stacked",
        ClosePane "close_pane" ["prefix+x"] "Close the pane",
        RenamePane "rename_pane" ["prefix+shift+p"] "Rename the pane",
        MovePane "move_pane" ["prefix+m"] "Move the pane to another tab",
        BreakPane "break_pane" ["prefix+!"] "Move the pane to a tab of its own",
        EvenLayout "even_layout" ["prefix+="] "Give the panes equal room",
        Zoom "zoom" ["prefix+z"] "Zoom the pane in or out",
        CopyMode "copy_mode" ["prefix+["] "Scroll, search and copy with vi keys",
        SearchScrollback "search_scrollback" ["prefix+/"] "Search the scrollback",
        PasteBuffer "paste_buffer" ["prefix+]"] "Paste what was copied last",
        EditScrollback "edit_scrollback" ["prefix+e"] "Open the scrollback in $EDITOR",
        ResetPane "reset_pane" [] "Reset the pane's terminal",
        FocusPaneLeft "focus_pane_left" ["prefix+h"] "Focus the pane to the left",
        FocusPaneDown "focus_pane_down" ["prefix+j"] "Focus the pane below",
        FocusPaneUp "focus_pane_up" ["prefix+k"] "Focus the pane above",
        FocusPaneRight "focus_pane_right" ["prefix+l"] "Focus the pane to the right",
        CyclePaneNext "cycle_pane_next" ["prefix+tab"] "Next pane",
        CyclePanePrevious "cycle_pane_previous" ["prefix+shift+tab"] "Previous pane",
        LastPane "last_pane" [] "Go back to the last pane",
        SwapPaneLeft "swap_pane_left" ["prefix+shift+h"] "Swap with the pane to the left",
        SwapPaneDown "swap_pane_down" ["prefix+shift+j"] "Swap with the pane below",
        SwapPaneUp "swap_pane_up" ["prefix+shift+k"] "Swap with the pane above",
        SwapPaneRight "swap_pane_right" ["prefix+shift+l"] "Swap with the pane to the right",
        ResizeMode "resize_mode" ["prefix+r"] "Resize panes with the keys",
        ResizePaneLeft "resize_pane_left" [] "Move the pane's border left",
        ResizePaneDown "resize_pane_down" [] "Move the pane's border down",
        ResizePaneUp "resize_pane_up" [] "Move the pane's border up",
        ResizePaneRight "resize_pane_right" [] "Move the pane's border right",
    }
    Navigate {
        NavigateWorkspaceUp "navigate_workspace_up" ["up"] "Select the workspace above",
        NavigateWorkspaceDown "navigate_workspace_down" ["down"] "Select the workspace below",
        NavigatePaneLeft "navigate_pane_left" ["h"] "Select the pane to the left",
        NavigatePaneDown "navigate_pane_down" ["j"] "Select the pane below",
        NavigatePaneUp "navigate_pane_up" ["k"] "Select the pane above",
        NavigatePaneRight "navigate_pane_right" ["l"] "Select the pane to the right",
    }
}

impl Action {
    pub fn named(name: &str) -> Option<Action> {
        let name = match name {
            "fullscreen" => "zoom",
            "navigator" => "goto",
            other => other,
        };
        Action::ALL.iter().copied().find(|action| action.name() == name)
    }

    /// Whether it takes a number from 1 to 9.
    pub fn is_indexed(self) -> bool {
        matches!(self, Action::SwitchTab | Action::SwitchWorkspace | Action::FocusAgent)
    }
}
