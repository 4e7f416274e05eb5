//! What an agent's hooks tell the server, in one vocabulary for all agents, and its answer.

records! {
    struct HookReport {
        pane_id: String,
        /// The agent's id, such as `claude`.
        agent: String,
        /// The hook's process, whose ancestors show whether the pane's own agent ran it.
        pid: u32,
        /// The agent's conversation.
        session_id?: Option<String>,
        session_path?: Option<String>,
        /// The folder that the agent works in.
        cwd?: Option<String>,
        event: HookEvent,
    }

    struct HookTodo {
        text: String,
        status: HookTodoStatus,
    }

    /// Empty when the agent may simply go on.
    #[derive(Default)]
    struct HookOutcome {
        /// Why the edit or the stop is refused, in words for the agent.
        refusal?: Option<String>,
        /// Text for the agent to read with the prompt: the playbook or the handoff.
        context?: Option<String>,
    }
}

variants! {
    #[serde(tag = "kind")]
    enum HookEvent {
        SessionStart {
            /// An earlier conversation goes on, so the handoff is wanted.
            resumed?: bool,
        },
        Prompt { text: String },
        /// The paths are absolute.
        BeforeEdit { paths: Vec<String> },
        /// The agent's whole to-do list.
        Todos { items: Vec<HookTodo> },
        Stop {
            last_reply?: Option<String>,
            /// The turn ended on an error, so the stop cannot be refused.
            failed?: bool,
        },
    }
}

words! {
    enum HookTodoStatus { Pending, InProgress, Done }
}
