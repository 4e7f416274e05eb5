//! The tasks that `muster new` gives to agents. `task.*` are the steps of a goal, so these are
//! called assignments here.

use super::*;

operations! {
    /// Give tasks to new agents, each in a worktree of its own. It answers at once.
    "assignment.create" AssignmentCreate(AssignmentCreate) -> StartedReply, Changes, |_| NewPane;
    /// Wait until none of these tasks is `starting`.
    "assignment.wait" AssignmentWait(AssignmentWait) -> StartedReply, Waits, |_| Nothing;
    /// List the tasks, the oldest first.
    "assignment.list" AssignmentList(Empty) -> AssignmentsReply, Reads, |_| Nothing;
    /// Drop tasks that wait or have failed.
    "assignment.cancel" AssignmentCancel(AssignmentNames) -> AssignmentsReply, Changes, |_| Nothing;
    /// Start tasks that wait or have failed now, whatever they wait for.
    "assignment.start" AssignmentStart(AssignmentNames) -> StartedReply, Changes, |_| NewPane;
}

replies! {
    "assignments_started" StartedReply { started: Vec<Assignment> }
    "assignments" AssignmentsReply { tasks: Vec<Assignment> }
}

records! {
    #[derive(Default)]
    struct AssignmentCreate {
        tasks: Vec<NewTask>,
        /// A folder of the repository. The default is the focused pane's.
        cwd?: Option<String>,
        /// Several race each task. Default: the project's setting, else the one used last.
        agents?: Vec<String>,
        args?: Vec<String>,
        /// Where the branches start. Default: the main line.
        base?: Option<String>,
        /// How many agents race each task.
        attempts?: Option<usize>,
        /// They wait while `work.max_running_tasks` work, as those of a list do.
        queue?: bool,
        /// They wait while this many of them work.
        max_running?: Option<usize>,
        /// A request with a key that was seen before starts nothing, and gets the same answer.
        key?: Option<String>,
        /// Go to the first one's pane.
        focus?: bool,
    }

    #[derive(Default)]
    struct NewTask {
        text: String,
        /// Of its branch and its agent. The default is made from the text.
        name?: Option<String>,
        /// The tasks or branches that have to land first.
        after?: Vec<String>,
        /// In place of the request's `agents`.
        agent?: Option<String>,
    }

    struct AssignmentNames { names: Vec<String> }

    struct AssignmentWait { names: Vec<String>, timeout_ms?: Option<u64> }

    struct Assignment {
        name: String,
        branch: String,
        /// Null while it has no worktree, like `pane_id`.
        path: Option<String>,
        pane_id: Option<String>,
        state: AssignmentState,
        /// What it waits for, or why it failed.
        detail?: String,
        /// It will not start unless a person acts.
        stuck?: bool,
        /// The start of its text, less its secrets.
        task: String,
        /// All of its text, in `assignment.list` until its agent has that.
        text?: Option<String>,
        agent: String,
        /// The repository's name.
        repository: String,
        /// What the attempts at one task share.
        race?: Option<String>,
        since_unix_ms: u64,
    }

    /// One of several agents that race the same task.
    struct Attempt {
        race: String,
        /// The attempt that has landed.
        beaten_by?: Option<String>,
        started_unix_ms: u64,
    }
}

words! {
    enum AssignmentState {
        Waiting,
        Starting,
        /// Its agent shows a first-run dialog, and the prompt waits for the answer.
        Asking,
        Started,
        Failed,
        Landed,
        Cancelled,
    }
}
