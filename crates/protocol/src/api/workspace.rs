//! Parameters and records of workspaces and tabs.

use super::{Origin, Status, TextMap};

records! {
    struct WorkspaceInfo {
        workspace_id: String,
        /// The position in the sidebar, from 1.
        number: usize,
        label: String,
        focused: bool,
        pane_count: usize,
        tab_count: usize,
        active_tab_id: String,
        agent_status: Status,
        tokens?: TextMap,
        worktree?: Option<Origin>,
    }

    struct TabInfo {
        tab_id: String,
        workspace_id: String,
        /// The counter in the tab's id.
        number: usize,
        label: String,
        focused: bool,
        pane_count: usize,
        agent_status: Status,
    }

    struct WorkspaceTarget { workspace_id: String }

    /// One workspace, or all of them.
    #[derive(Default)]
    struct WorkspaceFilter { workspace_id?: Option<String> }

    #[derive(Default)]
    struct WorkspaceCreate {
        cwd?: Option<String>,
        label?: Option<String>,
        /// Variables for the first pane.
        env?: TextMap,
        focus?: bool,
        /// The workspace whose directory is followed when `cwd` is left out.
        source_workspace_id?: Option<String>,
        /// A program and its arguments, to run instead of the shell.
        command?: Option<Vec<String>>,
    }

    struct WorkspaceRename { workspace_id: String, label: String }

    struct WorkspaceMove {
        workspace_id: String,
        /// A gap, from 0 to the length, in the list before the workspace is taken out.
        insert_index: usize,
    }

    struct WorkspaceMoveBlock { workspace_ids: Vec<String>, before_workspace_id?: Option<String> }

    #[derive(Default)]
    struct WorkspaceClose {
        workspace_id: String,
        /// Also close the workspaces of this repository's worktrees.
        close_group?: bool,
    }

    struct TabTarget { tab_id: String }

    #[derive(Default)]
    struct TabCreate {
        workspace_id?: Option<String>,
        cwd?: Option<String>,
        label?: Option<String>,
        env?: TextMap,
        focus?: bool,
        /// A program and its arguments, to run instead of the shell.
        command?: Option<Vec<String>>,
    }

    struct TabRename { tab_id: String, label: String }

    struct TabMove {
        tab_id: String,
        /// A gap, from 0 to the length, in the list before the tab is taken out.
        insert_index: usize,
    }
}
