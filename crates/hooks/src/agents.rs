//! The agents that have hooks: where their settings are, and which of their events muster hears.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use muster_os::env;

pub struct Integration {
    pub id: &'static str,
    pub(crate) label: &'static str,
    /// The variable that moves the agent's folder, and the path from its value to the folder.
    moved_by: (&'static str, &'static str),
    home: Home,
    /// From the agent's folder.
    file: &'static str,
    pub(crate) dialect: Dialect,
    pub(crate) hooks: &'static [Hook],
    /// What the user has to know after installing.
    pub(crate) notes: &'static [&'static str],
}

enum Home {
    User(&'static str),
    Config(&'static str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// Entries among the user's settings. Codex and Qwen have taken it over.
    Claude,
    /// The same entries, with other answers and with time limits in milliseconds.
    Gemini,
    /// A file of muster's own. Events do not say their name.
    Copilot,
    /// A script of muster's own, which runs inside the agent and writes Claude's events.
    Script(&'static str),
}

/// One of an agent's events, under the agent's name for it.
pub(crate) struct Hook {
    pub event: &'static str,
    pub moment: Moment,
    /// The tools that it is wanted for.
    pub matcher: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Moment {
    SessionStart,
    Prompt,
    BeforeTool,
    AfterTool,
    Stop,
    Failure,
}

impl Moment {
    /// How long the server may take. A stop can wait for the project's checks.
    pub fn patience(self) -> Duration {
        Duration::from_secs(if self == Moment::Stop { 570 } else { 5 })
    }
}

const fn on(event: &'static str, moment: Moment) -> Hook {
    Hook { event, moment, matcher: None }
}

const fn on_tools(event: &'static str, moment: Moment, tools: &'static str) -> Hook {
    Hook { event, moment, matcher: Some(tools) }
}

const SCRIPT_HOOKS: &[Hook] = &[
    on("SessionStart", Moment::SessionStart),
    on("UserPromptSubmit", Moment::Prompt),
    on("PreToolUse", Moment::BeforeTool),
    on("PostToolUse", Moment::AfterTool),
    on("Stop", Moment::Stop),
    on("StopFailure", Moment::Failure),
];

pub static INTEGRATIONS: [Integration; 7] = [
    Integration {
        id: "claude",
        label: "Claude Code",
        moved_by: ("CLAUDE_CONFIG_DIR", ""),
        home: Home::User(".claude"),
        file: "settings.json",
        dialect: Dialect::Claude,
        hooks: &[
            on("SessionStart", Moment::SessionStart),
            on("UserPromptSubmit", Moment::Prompt),
            on_tools("PreToolUse", Moment::BeforeTool, "Write|Edit|MultiEdit|NotebookEdit"),
            on_tools("PostToolUse", Moment::AfterTool, "TodoWrite|TaskCreate|TaskUpdate"),
            on("Stop", Moment::Stop),
            on("StopFailure", Moment::Failure),
        ],
        notes: &[],
    },
    Integration {
        id: "codex",
        label: "Codex",
        moved_by: ("CODEX_HOME", ""),
        home: Home::User(".codex"),
        file: "hooks.json",
        dialect: Dialect::Claude,
        hooks: &[
            on("SessionStart", Moment::SessionStart),
            on("UserPromptSubmit", Moment::Prompt),
            // A shell command can hold a patch.
            on_tools("PreToolUse", Moment::BeforeTool, "apply_patch|Bash"),
            on_tools("PostToolUse", Moment::AfterTool, "update_plan"),
            on("Stop", Moment::Stop),
        ],
        notes: &[
            "Codex runs new hooks only after you have trusted them: it asks at its next start.",
            "If Codex's shared daemon was started outside muster, its hooks stay silent; \
             `codex --no-daemon` avoids that.",
        ],
    },
    Integration {
        id: "gemini",
        label: "Gemini CLI",
        moved_by: ("GEMINI_CLI_HOME", ".gemini"),
        home: Home::User(".gemini"),
        file: "settings.json",
        dialect: Dialect::Gemini,
        hooks: &[
            on("SessionStart", Moment::SessionStart),
            on("BeforeAgent", Moment::Prompt),
            on_tools("BeforeTool", Moment::BeforeTool, "^(write_file|replace)$"),
            on_tools("AfterTool", Moment::AfterTool, "write_todos"),
            on("AfterAgent", Moment::Stop),
        ],
        notes: &[],
    },
    Integration {
        id: "qwen",
        label: "Qwen Code",
        moved_by: ("QWEN_HOME", ""),
        home: Home::User(".qwen"),
        file: "settings.json",
        dialect: Dialect::Claude,
        hooks: &[
            on("SessionStart", Moment::SessionStart),
            on("UserPromptSubmit", Moment::Prompt),
            on_tools("PreToolUse", Moment::BeforeTool, "write_file|edit|notebook_edit"),
            on_tools("PostToolUse", Moment::AfterTool, "todo_write"),
            on("Stop", Moment::Stop),
            on("StopFailure", Moment::Failure),
        ],
        notes: &[],
    },
    Integration {
        id: "copilot",
        label: "GitHub Copilot CLI",
        moved_by: ("COPILOT_HOME", ""),
        home: Home::User(".copilot"),
        file: "hooks/muster.json",
        dialect: Dialect::Copilot,
        hooks: &[
            on("sessionStart", Moment::SessionStart),
            on("userPromptSubmitted", Moment::Prompt),
            on("preToolUse", Moment::BeforeTool),
            on("agentStop", Moment::Stop),
        ],
        notes: &[],
    },
    Integration {
        id: "opencode",
        label: "opencode",
        moved_by: ("OPENCODE_CONFIG_DIR", ""),
        home: Home::Config("opencode"),
        file: "plugins/muster.js",
        dialect: Dialect::Script(concat!(
            include_str!("scripts/report.js"),
            include_str!("scripts/opencode.js")
        )),
        hooks: SCRIPT_HOOKS,
        notes: &[],
    },
    Integration {
        id: "pi",
        label: "pi",
        moved_by: ("PI_CODING_AGENT_DIR", ""),
        home: Home::User(".pi/agent"),
        file: "extensions/muster.ts",
        dialect: Dialect::Script(concat!(
            include_str!("scripts/report.js"),
            include_str!("scripts/pi.js")
        )),
        hooks: SCRIPT_HOOKS,
        notes: &[],
    },
];

impl Integration {
    pub fn named(id: &str) -> io::Result<&'static Integration> {
        INTEGRATIONS.iter().find(|integration| integration.id == id).ok_or_else(|| {
            let known = INTEGRATIONS.each_ref().map(|integration| integration.id).join(", ");
            io::Error::other(format!(
                "there are no hooks for {id:?}, only for {known}; other agents work without them"
            ))
        })
    }

    /// The folder of the agent's settings.
    pub fn folder(&self) -> io::Result<PathBuf> {
        let (variable, below) = self.moved_by;
        Ok(match (std::env::var_os(variable).filter(|it| !it.is_empty()), &self.home) {
            (Some(folder), _) => PathBuf::from(folder).join(below),
            (None, Home::User(name)) => env::home()?.join(name),
            (None, Home::Config(name)) => env::config_home()?.join(name),
        })
    }

    /// The file that holds the hooks.
    pub fn file(&self) -> io::Result<PathBuf> {
        Ok(self.folder()?.join(self.file))
    }
}
