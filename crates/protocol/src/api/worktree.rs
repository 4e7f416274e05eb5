//! Parameters and records of git worktrees. All paths are absolute.

use super::*;

operations! {
    /// List a repository's worktrees.
    "worktree.list" WorktreeList(WorktreeList) -> WorktreeListReply, Reads, |_| Nothing;
    /// Make a worktree, set it up and open it as a workspace.
    "worktree.create" WorktreeCreate(WorktreeCreate) -> WorktreeCreatedReply, Changes, |_| Nothing;
    /// Open an existing worktree as a workspace.
    "worktree.open" WorktreeOpen(WorktreeOpen) -> WorktreeOpenedReply, Changes, |_| Nothing;
    /// Remove a worktree and close its workspace.
    "worktree.remove" WorktreeRemove(WorktreeRemove) -> WorktreeRemovedReply, Changes,
        |it| it.workspace_id.as_deref().map_or(Session, Workspace);
    /// Say how the set-up in a pane stands. `muster worktree setup` does.
    "worktree.report_setup" WorktreeReportSetup(SetupReport) -> OkReply, Changes, |_| Nothing;
    /// Wait for the set-up in a new worktree's first pane, and fail unless it succeeds.
    "worktree.wait_for_setup" WorktreeWaitForSetup(SetupWait) -> OkReply, Waits, |_| Nothing;
}

replies! {
    "worktree_list" WorktreeListReply { source: WorktreeSource, worktrees: Vec<WorktreeInfo> }
    "worktree_created" WorktreeCreatedReply {
        workspace: WorkspaceInfo,
        tab: TabInfo,
        root_pane: PaneInfo,
        worktree: WorktreeInfo,
        preparation?: Preparation,
    }
    "worktree_opened" WorktreeOpenedReply {
        workspace: WorkspaceInfo,
        tab: TabInfo,
        root_pane: PaneInfo,
        worktree: WorktreeInfo,
        already_open: bool,
    }
    "worktree_removed" WorktreeRemovedReply {
        /// Empty if it had none.
        workspace_id: String,
        path: String,
        forced: bool,
        /// The folder that keeps, for 30 days, the files that existed nowhere else.
        trash?: Option<String>,
        warnings?: Vec<String>,
    }
}

records! {
    #[derive(Default)]
    struct WorktreeInfo {
        path: String,
        branch?: Option<String>,
        label: String,
        is_bare: bool,
        is_detached: bool,
        is_prunable: bool,
        is_linked_worktree: bool,
        open_workspace_id?: Option<String>,
        /// The first of the ports that are this worktree's own.
        port?: Option<u16>,
    }

    struct WorktreeSource {
        repo_key: String,
        repo_name: String,
        repo_root: String,
        source_checkout_path: String,
        source_workspace_id?: Option<String>,
        /// The branch that work is merged into. The interface starts new worktrees there.
        main_line?: Option<String>,
    }

    /// What was done to make a new worktree ready to run.
    #[derive(Default)]
    struct Preparation {
        /// The ignored files that were copied from the main checkout.
        copied?: Vec<String>,
        setup?: Option<Setup>,
        warnings?: Vec<String>,
    }

    #[derive(Default)]
    struct WorktreeList { workspace_id?: Option<String>, cwd?: Option<String> }

    #[derive(Default)]
    struct WorktreeCreate {
        workspace_id?: Option<String>,
        cwd?: Option<String>,
        /// An existing branch, local or a remote's, or the name of a new one.
        branch?: Option<String>,
        /// Where a new branch starts. Default: `HEAD`, or in the interface the main line.
        base?: Option<String>,
        path?: Option<String>,
        label?: Option<String>,
        focus?: bool,
    }

    struct SetupReport { pane_id: String, progress: SetupProgress, detail?: String }

    struct SetupWait { pane_id: String, timeout_ms?: Option<u64> }

    #[derive(Default)]
    struct WorktreeOpen {
        workspace_id?: Option<String>,
        cwd?: Option<String>,
        path?: Option<String>,
        branch?: Option<String>,
        label?: Option<String>,
        focus?: bool,
    }

    #[derive(Default)]
    struct WorktreeRemove {
        workspace_id?: Option<String>,
        /// In place of `workspace_id`: a branch of the repository that `cwd`, or else the focus, is in.
        branch?: Option<String>,
        cwd?: Option<String>,
        /// Remove it even with uncommitted or unmerged work, or under an agent.
        force?: bool,
    }
}

words! {
    /// What became of the project's set-up command.
    enum Setup { Started, NeedsTrust }

    enum SetupProgress { Running, Done, Failed, Skipped }
}
