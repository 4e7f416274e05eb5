//! What an agent's hooks tell the server, in one vocabulary for all agents, and its answer.

use super::*;

operations! {
    /// Report an event of an agent's hook, and learn whether the agent may go on.
    "hook.report" HookReport(HookReport) -> HookOutcomeReply, Changes, |_| Nothing;
    /// List the agents that have hooks, and whether those are installed.
    "integration.list" IntegrationList(Empty) -> IntegrationListReply, Reads, |_| Nothing;
    /// Add muster's hooks to an agent's settings.
    "integration.install" IntegrationInstall(IntegrationTarget) -> IntegrationInstallReply, Changes,
        |_| Nothing;
    /// Remove muster's hooks from an agent's settings.
    "integration.uninstall" IntegrationUninstall(IntegrationTarget) -> IntegrationUninstallReply, Changes,
        |_| Nothing;
}

replies! {
    "integration_list" IntegrationListReply {
        integrations: Vec<IntegrationInfo>,
        /// Those that herdr lacks, whose `target` its client libraries would refuse.
        more_integrations: Vec<IntegrationInfo>,
    }
    "integration_install" IntegrationInstallReply { target: String, details: IntegrationDetails }
    "integration_uninstall" IntegrationUninstallReply { target: String, details: IntegrationDetails }
    "hook_outcome" HookOutcomeReply { outcome: HookOutcome }
}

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
        /// How many tokens its model takes.
        context_window?: Option<u64>,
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
