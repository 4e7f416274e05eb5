//! Parameters and records of workspaces and tabs.

use super::*;

operations! {
    /// Open a workspace with one tab and one pane.
    "workspace.create" WorkspaceCreate(WorkspaceCreate) -> WorkspaceCreatedReply, Changes,
        |_| NewPane;
    /// List the workspaces.
    "workspace.list" WorkspaceList(Empty) -> WorkspaceListReply, Reads, |_| Nothing;
    /// Describe a workspace.
    "workspace.get" WorkspaceGet(WorkspaceTarget) -> WorkspaceInfoReply, Reads, |_| Nothing;
    /// Go to a workspace.
    "workspace.focus" WorkspaceFocus(WorkspaceTarget) -> WorkspaceInfoReply, Changes, |_| Nothing;
    /// Name a workspace.
    "workspace.rename" WorkspaceRename(WorkspaceRename) -> WorkspaceInfoReply, Changes, |_| Nothing;
    /// Move a workspace within the sidebar.
    "workspace.move" WorkspaceMove(WorkspaceMove) -> WorkspaceListReply, Changes, |_| Nothing;
    /// Move several workspaces together.
    "workspace.move_block" WorkspaceMoveBlock(WorkspaceMoveBlock) -> WorkspaceListReply, Changes,
        |_| Nothing;
    /// Close a workspace and end its processes.
    "workspace.close" WorkspaceClose(WorkspaceClose) -> OkReply, Changes,
        |it| if it.close_group { Session } else { Workspace(&it.workspace_id) };
    /// Open a tab with one pane.
    "tab.create" TabCreate(TabCreate) -> TabCreatedReply, Changes, |_| NewPane;
    /// List the tabs.
    "tab.list" TabList(WorkspaceFilter) -> TabListReply, Reads, |_| Nothing;
    /// Describe a tab.
    "tab.get" TabGet(TabTarget) -> TabInfoReply, Reads, |_| Nothing;
    /// Go to a tab.
    "tab.focus" TabFocus(TabTarget) -> TabInfoReply, Changes, |_| Nothing;
    /// Name a tab.
    "tab.rename" TabRename(TabRename) -> TabInfoReply, Changes, |_| Nothing;
    /// Move a tab within its workspace.
    "tab.move" TabMove(TabMove) -> TabListReply, Changes, |_| Nothing;
    /// Close a tab and end its processes.
    "tab.close" TabClose(TabTarget) -> OkReply, Changes, |it| Tab(&it.tab_id);
}

replies! {
    "workspace_created" WorkspaceCreatedReply { workspace: WorkspaceInfo, tab: TabInfo, root_pane: PaneInfo }
    "workspace_list" WorkspaceListReply { workspaces: Vec<WorkspaceInfo> }
    "workspace_info" WorkspaceInfoReply { workspace: WorkspaceInfo }
    "tab_created" TabCreatedReply { tab: TabInfo, root_pane: PaneInfo }
    "tab_list" TabListReply { tabs: Vec<TabInfo> }
    "tab_info" TabInfoReply { tab: TabInfo }
}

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

    #[derive(clap::Args)]
    struct WorkspaceTarget {
        /// The workspace, such as w2 or 2
        workspace_id: String,
    }

    #[derive(Default, clap::Args)]
    struct WorkspaceFilter {
        /// Only this workspace's
        #[arg(long = "workspace")]
        workspace_id?: Option<String>,
    }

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

    #[derive(clap::Args)]
    struct WorkspaceMove {
        /// The workspace, such as w2 or 2
        workspace_id: String,
        /// The gap to move it into, counted before it is taken out: 0 is before the first
        insert_index: usize,
    }

    struct WorkspaceMoveBlock { workspace_ids: Vec<String>, before_workspace_id?: Option<String> }

    #[derive(Default, clap::Args)]
    struct WorkspaceClose {
        /// The workspace, such as w2 or 2
        workspace_id: String,
        /// Also close the workspaces of this repository's worktrees
        #[arg(long = "group")]
        close_group?: bool,
    }

    #[derive(clap::Args)]
    struct TabTarget {
        /// The tab, such as w1:t2 or 1:2
        tab_id: String,
    }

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

    #[derive(clap::Args)]
    struct TabMove {
        /// The tab, such as w1:t2 or 1:2
        tab_id: String,
        /// The gap to move it into, counted before it is taken out: 0 is before the first
        insert_index: usize,
    }
}
