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
    #[derive(Default, clap::Args)]
    struct AssignmentCreate {
        #[arg(skip)] tasks: Vec<NewTask>,
        /// A folder of the repository [default: the command's own; in the API, the focused pane's]
        #[arg(long, value_name = "DIR")]
        cwd?: Option<String>,
        /// The agent; several race each task [default: the project's, else the one used last]
        #[arg(long = "agent", value_name = "KIND")]
        agents?: Vec<String>,
        /// Arguments for the agent
        #[arg(last = true, value_name = "AGENT ARGS")]
        args?: Vec<String>,
        /// Where the branches start [default: the main line]
        #[arg(long, value_name = "REV")]
        base?: Option<String>,
        /// Have this many agents race each task
        #[arg(long, value_name = "N")]
        attempts?: Option<usize>,
        /// They wait while `work.max_running_tasks` work, as those of a list do.
        #[arg(skip)] queue?: bool,
        /// Keep this many of these tasks working [default: the setting work.max_running_tasks]
        #[arg(long, value_name = "N")]
        max_running?: Option<usize>,
        /// A request with a key that was seen before starts nothing, and gets the same answer.
        #[arg(skip)] key?: Option<String>,
        /// Go to the first one's pane.
        #[arg(skip)] focus?: bool,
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
