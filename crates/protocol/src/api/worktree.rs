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
        |it| Workspace(&it.workspace_id);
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
        workspace_id: String,
        path: String,
        forced: bool,
        /// The folder that keeps, for 30 days, the files that existed nowhere else.
        trash?: Option<String>,
        warnings?: Vec<String>,
    }
}

records! {
    /// The checkout that a workspace stands for.
    struct Origin {
        /// The git directory that the repository's worktrees share.
        repo_key: String,
        repo_name: String,
        repo_root: String,
        checkout_path: String,
        is_linked_worktree: bool,
    }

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
        workspace_id: String,
        /// Remove it even with uncommitted or unmerged work, or under an agent.
        force?: bool,
    }
}

words! {
    /// What became of the project's set-up command.
    enum Setup { Started, NeedsTrust }
}
