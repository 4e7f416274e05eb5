//! The variables that the agent, multiplexer or terminal which started the server has added.
//!
//! They describe that program, or keep its commands from asking questions, and are wrong in a pane.
//! A variable that a user might set too is removed only along with the mark of a program that sets
//! it, and only if it has that program's value.

use std::collections::BTreeMap;

/// Never true in a pane. A name that ends in `*` is a prefix.
const IDENTITIES: &str = "
    AI_AGENT
    CLAUDECODE CLAUDE_PID CLAUDE_CODE_CHILD_* CLAUDE_CODE_ENTRYPOINT CLAUDE_CODE_EXECPATH
    CLAUDE_CODE_MESSAGING_* CLAUDE_CODE_PERSONS_* CLAUDE_CODE_SESSION_ID CLAUDE_CODE_SESSION_ATTENDED
    CLAUDE_CODE_SESSION_ACCESS_TOKEN CLAUDE_CODE_SSE_PORT CLAUDE_CODE_STARTER_*
    CODEX_CI CODEX_MANAGED_* CODEX_SANDBOX CODEX_SANDBOX_NETWORK_DISABLED CODEX_SESSION_ID
    CODEX_THREAD_ID CODEX_TOOL_CALL_ID
    COPILOT_AGENT_SESSION_ID COPILOT_CLI COPILOT_CLI_BINARY_VERSION COPILOT_CLI_RESOLVED_DIST_DIR
    COPILOT_LOADER_PID
    GEMINI_CLI GEMINI_CLI_IDE_* GEMINI_CLI_IN_SHELL
    QWEN_CODE QWEN_CODE_AGENT_ID QWEN_CODE_CLI QWEN_CODE_IDE_* QWEN_CODE_LAUNCHER_PID
    QWEN_CODE_MANAGED_* QWEN_CODE_MESSAGING_* QWEN_CODE_MODEL_IDENTITY QWEN_CODE_PRIVATE_*
    QWEN_CODE_PROJECT_DIR QWEN_CODE_PROMPT_ID QWEN_CODE_SESSION_ID QWEN_CODE_STARTUP_VERSION
    OPENCODE OPENCODE_PID PI_CODING_AGENT CURSOR_AGENT CURSOR_TRACE_ID

    TMUX TMUX_PANE STY ZELLIJ ZELLIJ_PANE_ID ZELLIJ_SESSION_NAME
    HERDR_PANE_ID HERDR_TAB_ID HERDR_WORKSPACE_ID MUSTER_PANE_ID MUSTER_TAB_ID MUSTER_WORKSPACE_ID

    COLUMNS LINES WINDOWID GPG_TTY TERM_SESSION_ID TERM_FEATURES TERMINAL_EMULATOR VTE_VERSION
    XTERM_VERSION LC_TERMINAL LC_TERMINAL_VERSION ITERM_SESSION_ID ITERM_PROFILE WT_SESSION
    WT_PROFILE_ID KITTY_WINDOW_ID KITTY_PID KITTY_LISTEN_ON KITTY_PUBLIC_KEY KITTY_INSTALLATION_DIR
    KITTY_SHELL_INTEGRATION ALACRITTY_WINDOW_ID ALACRITTY_SOCKET ALACRITTY_LOG WEZTERM_PANE
    WEZTERM_UNIX_SOCKET WEZTERM_EXECUTABLE* GHOSTTY_RESOURCES_DIR GHOSTTY_BIN_DIR GHOSTTY_SHELL_*
    KONSOLE_* GNOME_TERMINAL_* TILIX_ID TERMINATOR_* WARP_IS_LOCAL_SHELL_SESSION WARP_SESSION_ID
    Q_TERM QTERM_SESSION_ID Q_SET_PARENT_CHECK INSIDE_EMACS NVIM VIM_TERMINAL ZED_TERM
    VSCODE_GIT_* VSCODE_INJECTION VSCODE_IPC_HOOK_CLI VSCODE_NONCE VSCODE_SHELL_INTEGRATION";

/// The marks of a program, and what else it sets: `NAME`, `NAME=VALUE`, or `NAME=*END`.
const ADDITIONS: [(&str, &str); 10] = [
    (
        "CLAUDECODE",
        "GIT_EDITOR=true CLAUDE_EFFORT CLAUDE_PROJECT_DIR COREPACK_ENABLE_AUTO_PIN=0
         NoDefaultCurrentDirectoryInExePath=1",
    ),
    (
        "CODEX_THREAD_ID CODEX_CI CODEX_SANDBOX",
        "CODEX_VERSION CODEX_APPLY_PATCH_PRESERVE_LINE_ENDINGS NO_COLOR=1 PAGER=cat GIT_PAGER=cat
         GH_PAGER=cat LC_ALL=C.UTF-8 LC_CTYPE=C.UTF-8",
    ),
    (
        "GEMINI_CLI",
        "GEMINI_CLI_NO_RELAUNCH PAGER=cat GIT_PAGER=cat GIT_TERMINAL_PROMPT=0 GIT_ASKPASS=
         SSH_ASKPASS= GCM_INTERACTIVE=never GH_PROMPT_DISABLED=1 GIT_CONFIG_NOSYSTEM=1
         GIT_CONFIG_SYSTEM=/dev/null GIT_CONFIG_GLOBAL=/dev/null DISPLAY= DBUS_SESSION_BUS_ADDRESS=",
    ),
    ("QWEN_CODE", "QWEN_CODE_MODEL QWEN_CODE_NO_RELAUNCH PAGER=cat GIT_PAGER=cat"),
    (
        "COPILOT_CLI",
        "GCM_INTERACTIVE=Never GIT_ASKPASS= SSH_ASKPASS= GIT_OPTIONAL_LOCKS=0 GIT_TERMINAL_PROMPT=0",
    ),
    ("OPENCODE", "AGENT=1 npm_config_user_agent"),
    ("VSCODE_GIT_ASKPASS_MAIN", "GIT_ASKPASS=*/askpass.sh"),
    ("VSCODE_GIT_EDITOR_MAIN", "GIT_EDITOR=*/git-editor.sh\""),
    ("STY", "WINDOW TERMCAP"),
    ("KITTY_PID GHOSTTY_RESOURCES_DIR", "TERMINFO"),
];

/// The settings that a program adds to git's `GIT_CONFIG_KEY_n` and `GIT_CONFIG_VALUE_n`.
const GIT_SETTINGS: [(&str, &str); 2] = [
    (
        "GEMINI_CLI",
        "credential.helper= core.fsmonitor= core.hooksPath= core.sshCommand= core.pager=cat
         core.editor= sequence.editor= diff.external=",
    ),
    (
        "COPILOT_CLI",
        "safe.bareRepository=explicit credential.interactive=never core.fsmonitor=false",
    ),
];

/// What to change in an environment: first remove, then set.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Cleanup {
    pub remove: Vec<String>,
    pub set: Vec<(String, String)>,
}

impl Cleanup {
    /// For the children of this process.
    pub fn of_own_environment() -> Self {
        let text = |it: std::ffi::OsString| it.to_string_lossy().into_owned();
        Self::of(&std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect())
    }

    fn of(variables: &BTreeMap<String, String>) -> Self {
        let of_starters = |table: &[(&str, &'static str)]| -> Vec<&str> {
            let is_marked = |marks: &str| marks.split(' ').any(|mark| variables.contains_key(mark));
            let marked = table.iter().filter(|(marks, _)| is_marked(marks));
            marked.flat_map(|(_, added)| added.split_whitespace()).collect()
        };
        let added: Vec<_> = IDENTITIES.split_whitespace().chain(of_starters(&ADDITIONS)).collect();
        let inherited = variables.iter().filter(|(name, value)| is_among(&added, name, value));
        let mut cleanup =
            Self { remove: inherited.map(|(name, _)| name.clone()).collect(), set: Vec::new() };
        cleanup.drop_git_settings(variables, &of_starters(&GIT_SETTINGS));
        cleanup
    }

    /// The user's own settings stay, and are numbered anew.
    fn drop_git_settings(&mut self, variables: &BTreeMap<String, String>, added: &[&str]) {
        let count = variables.get("GIT_CONFIG_COUNT").and_then(|count| count.parse::<usize>().ok());
        let Some(count) = count.filter(|_| !added.is_empty()) else { return };
        let names = |n| [format!("GIT_CONFIG_KEY_{n}"), format!("GIT_CONFIG_VALUE_{n}")];
        let mut kept = 0;
        for old in (0..count).map(names) {
            let [Some(key), Some(value)] = old.each_ref().map(|name| variables.get(name)) else {
                break;
            };
            self.remove.extend(old);
            if !is_among(added, key, value) {
                self.set.extend(names(kept).into_iter().zip([key.clone(), value.clone()]));
                kept += 1;
            }
        }
        self.remove.push("GIT_CONFIG_COUNT".to_owned());
        self.set.extend((kept > 0).then(|| ("GIT_CONFIG_COUNT".to_owned(), kept.to_string())));
    }
}

fn is_among(patterns: &[&str], name: &str, value: &str) -> bool {
    patterns.iter().any(|pattern| match pattern.split_once('=') {
        Some((wanted, given)) => {
            wanted == name
                && given.strip_prefix('*').map_or(given == value, |end| value.ends_with(end))
        }
        None => pattern.strip_suffix('*').map_or(*pattern == name, |start| name.starts_with(start)),
    })
}
