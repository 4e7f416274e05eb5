//! Everything that a key can do, with its name in config.toml, its default keys and its description.

use super::KeyMode;

/// The heading under which help lists an action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
pub enum Group {
    #[strum(to_string = "Agents")]
    Attention,
    General,
    Workspaces,
    Tabs,
    Panes,
    /// Keys that work only in navigate mode.
    #[strum(to_string = "Navigate mode")]
    Navigate,
    /// Keys that work only in copy mode.
    #[strum(to_string = "Copy mode")]
    Copy,
}

impl Group {
    /// The mode to which its keys belong, if they work in only one.
    pub fn mode(self) -> Option<KeyMode> {
        match self {
            Group::Navigate => Some(KeyMode::Navigate),
            Group::Copy => Some(KeyMode::Copy),
            _ => None,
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
        NewTask "new_task" ["prefix+t"] "Give a task to a new agent",
        Inbox "inbox" ["prefix+i"] "Open the inbox of all that needs you",
        Board "board" ["prefix+shift+b"] "Open the board of all agents and tasks",
        NextAttention "next_attention" ["prefix+a"] "Go to the agent that has waited longest",
        Inspector "inspector" ["prefix+d"] "Inspect this pane's plan, checks and evidence",
        Review "review" ["prefix+shift+v"] "Review this pane's changes and turns",
        Land "land" ["prefix+y"] "Land this pane's branch",
        LandAll "land_all" ["prefix+shift+y"] "Land all that is verified in this repository",
        OpenPullRequest "open_pull_request" [] "Push this pane's branch and open a pull request",
        Clean "clean" [] "Remove what has landed or been discarded",
        UndoLanding "undo_landing" [] "Undo this repository's last landing",
        Sleep "sleep" [] "Put this pane's agent to sleep",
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
    Copy {
        CopyLeft "copy_left" ["h", "left"] "Move left",
        CopyDown "copy_down" ["j", "down"] "Move down",
        CopyUp "copy_up" ["k", "up"] "Move up",
        CopyRight "copy_right" ["l", "right"] "Move right",
        CopyNextWord "copy_next_word" ["w"] "To the next word",
        CopyPreviousWord "copy_previous_word" ["b"] "To the previous word",
        CopyWordEnd "copy_word_end" ["e"] "To the word's end",
        CopyNextBigWord "copy_next_big_word" ["shift+w"] "To the next word, up to blanks",
        CopyPreviousBigWord "copy_previous_big_word" ["shift+b"] "To the previous word, up to blanks",
        CopyBigWordEnd "copy_big_word_end" ["shift+e"] "To the word's end, up to blanks",
        CopyRowStart "copy_row_start" ["0", "home"] "To the row's start",
        CopyFirstCharacter "copy_first_character" ["^"] "To the row's first character",
        CopyRowEnd "copy_row_end" ["$", "end"] "To the row's end",
        CopyJump "copy_jump" ["f"] "Forward onto a character",
        CopyJumpBack "copy_jump_back" ["shift+f"] "Back onto a character",
        CopyJumpBefore "copy_jump_before" ["t"] "Forward up to a character",
        CopyJumpBackBefore "copy_jump_back_before" ["shift+t"] "Back up to a character",
        CopyJumpAgain "copy_jump_again" [";"] "Jump again",
        CopyJumpReverse "copy_jump_reverse" [","] "Jump again, the other way",
        CopyPreviousParagraph "copy_previous_paragraph" ["{"] "Up a paragraph",
        CopyNextParagraph "copy_next_paragraph" ["}"] "Down a paragraph",
        CopyWindowTop "copy_window_top" ["shift+h"] "To the window's top",
        CopyWindowMiddle "copy_window_middle" ["shift+m"] "To the window's middle",
        CopyWindowBottom "copy_window_bottom" ["shift+l"] "To the window's bottom",
        CopyTop "copy_top" ["g"] "To the oldest row",
        CopyBottom "copy_bottom" ["shift+g"] "To the newest row",
        CopyHalfPageUp "copy_half_page_up" ["ctrl+u"] "Scroll up half a page",
        CopyHalfPageDown "copy_half_page_down" ["ctrl+d"] "Scroll down half a page",
        CopyPageUp "copy_page_up" ["ctrl+b", "pageup"] "Scroll up a page",
        CopyPageDown "copy_page_down" ["ctrl+f", "pagedown"] "Scroll down a page",
        CopyScrollUp "copy_scroll_up" ["ctrl+y"] "Scroll up a row",
        CopyScrollDown "copy_scroll_down" ["ctrl+e"] "Scroll down a row",
        CopySearchDown "copy_search_down" ["/"] "Search down",
        CopySearchUp "copy_search_up" ["?"] "Search up",
        CopySearchAgain "copy_search_again" ["n"] "Search again",
        CopySearchReverse "copy_search_reverse" ["shift+n"] "Search again, the other way",
        CopySearchWordDown "copy_search_word_down" ["*"] "Search down for this word",
        CopySearchWordUp "copy_search_word_up" ["#"] "Search up for this word",
        CopySelect "copy_select" ["v", "space"] "Select cells",
        CopySelectLines "copy_select_lines" ["shift+v"] "Select lines",
        CopySelectBlock "copy_select_block" ["ctrl+v"] "Select a block",
        CopyOtherEnd "copy_other_end" ["o"] "To the selection's other end",
        CopyYank "copy_yank" ["y", "shift+y", "enter"] "Copy the selection or the line, and leave",
        CopyCancel "copy_cancel" ["esc"] "Drop the selection, or leave",
        CopyQuit "copy_quit" ["q", "ctrl+c"] "Leave",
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
