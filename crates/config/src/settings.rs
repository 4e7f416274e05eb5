//! The top of config.toml, and the tables that the server reads.

use toml::de::DeValue;

use crate::schema::{Reader, Value, quoted, text};
use crate::{Keymap, ThemeSettings, Ui};

/// More lines than this per pane is a slip of the fingers, not a wish.
pub const MAX_SCROLLBACK_LINES: usize = 10_000_000;
/// The widest and tallest area that panes get with no client attached.
pub const MAX_HEADLESS_CELLS: u16 = 1000;
/// A year.
const MAX_MINUTES: f64 = 525_600.0;
/// herdr's default of 10 MB stands for muster's default of 10,000 lines.
const BYTES_PER_SCROLLBACK_LINE: usize = 1000;

settings! {
    /// Everything in config.toml.
    Config {
        /// Show the hint line on first run.
        onboarding: bool = true,
        terminal: Terminal = Terminal::default(),
        server: Server = Server::default(),
        session: Session = Session::default(),
        work: Work = Work::default(),
        agents: Agents = Agents::default(),
        notify: Notify = Notify::default(),
        worktrees: Worktrees = Worktrees::default(),
        remote: Remote = Remote::default(),
        theme: ThemeSettings = ThemeSettings::default(),
        ui: Ui = Ui::default(),
        keys: Keymap = Keymap::default(),
        advanced: Advanced = Advanced::default(),
        experimental: Experimental = Experimental::default(),
        update: Update = Update::default(),
    }
}

settings! {
    Update {
        /// herdr's setting. muster never looks for a newer release, so `true` only warns.
        version_check: bool = false,
        /// herdr's setting. muster downloads no manifests, so `true` only warns.
        manifest_check: bool = false,
    }
    ignored {
        "channel" => "muster never updates itself",
    }
}

settings! {
    Terminal {
        /// The executable that new panes run. Empty means `$SHELL`, then `/bin/sh`.
        default_shell: String = String::new(),
        /// Whether it is a login shell; `auto` means on macOS only.
        shell_mode: ShellMode = ShellMode::Auto,
        /// Where a new pane starts: `follow` (the source pane's directory), `home`, `current` (the
        /// server's directory) or a path.
        new_cwd: NewCwd = NewCwd::Follow,
        /// Lines of history that each pane keeps.
        scrollback_lines: usize = 10_000,
        /// Show kitty-protocol images where the outer terminal supports them.
        kitty_graphics: bool = true,
    }
}

choices! {
    ShellMode { Auto, Login, NonLogin }
    AnswerReach { Started, Session }
    PaneReach { Session, Workspace }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NewCwd {
    Follow,
    Home,
    Current,
    /// May start with `~`.
    Path(String),
}

impl Value for NewCwd {
    fn read(value: &DeValue) -> Result<Self, String> {
        Ok(match text(value)? {
            "" | "follow" => NewCwd::Follow,
            "home" => NewCwd::Home,
            "current" => NewCwd::Current,
            path => NewCwd::Path(path.to_owned()),
        })
    }

    fn to_toml(&self) -> Option<String> {
        quoted(match self {
            NewCwd::Follow => "follow",
            NewCwd::Home => "home",
            NewCwd::Current => "current",
            NewCwd::Path(path) => path,
        })
    }
}

settings! {
    Server {
        /// Columns that panes share while no client is attached.
        headless_cols: u16 = 120,
        /// Rows that panes share while no client is attached.
        headless_rows: u16 = 40,
        /// Which panes a process in a pane may type into or close through the API.
        pane_reach: PaneReach = PaneReach::Session,
        /// Whose dialogs an agent may answer or type into: those of the agents that it started, or any.
        answer_reach: AnswerReach = AnswerReach::Started,
        /// Let an agent that calls through `muster mcp` give arguments to the agents that it starts, and answer their permission dialogs.
        trust_mcp_callers: bool = false,
    }
    ignored {
        "allow_unelevated_clients" => "it is for Windows",
    }
}

settings! {
    Session {
        /// After a reboot or a stop, resume each agent whose conversation id is known.
        resume_agents_on_restore: bool = true,
        /// The time between two such resumes.
        startup_per_agent_delay_ms: u64 = 300,
        /// Keep scrollback on disk across a reboot. It may hold secrets.
        persist_scrollback: bool = false,
        /// How long a closed pane, tab or workspace can be brought back; 0 turns undo off.
        undo_seconds: u64 = 30,
    }
}

settings! {
    Work {
        /// Route and record the prompts that agents are given.
        record_prompts: bool = true,
        /// How many worktrees' checks run by themselves at once; 0 means half the cores.
        max_running_checks: usize = 0,
        /// Tasks from a list, or with `--after`, wait while this many work; 0 means no limit.
        max_running_tasks: usize = 8,
    }
}

settings! {
    Agents {
        /// An agent at work is flagged after so long with no output, edit or busy command; 0 is never.
        stall_minutes: f64 = 10.0,
        /// A task is interrupted after so much time at work, and you are asked; 0 is never.
        budget_minutes: f64 = 0.0,
        /// The same for its input and output tokens, less those from a cache.
        budget_tokens: u64 = 0,
        /// An idle agent is put to sleep after so long; 0 is never.
        sleep_after_minutes: f64 = 0.0,
        /// How often in a row an agent is resumed unasked when its usage limit resets.
        resumes_after_limit: u16 = 0,
        /// Memory counts as short when the panes together come near this; 0 leaves it to the system.
        max_memory_mb: u64 = 0,
    }
}

settings! {
    Notify {
        /// Run with `sh` when something needs you, with one JSON object on standard input.
        command: String = String::new(),
        /// With a client attached, it runs only once nobody has used that for so long.
        after_idle_minutes: f64 = 2.0,
    }
}

settings! {
    Worktrees {
        /// Where new git worktrees go.
        directory: String = "~/.muster/worktrees".to_owned(),
    }
}

settings! {
    Remote {
        /// Ask ssh for keep-alives, compression and a time limit on connecting.
        manage_ssh_config: bool = true,
    }
}

settings! {
    /// herdr's spelling of a setting; read `terminal.scrollback_lines` instead.
    Advanced {
        /// herdr's limit. Unless `terminal.scrollback_lines` is set, 1,000 bytes count as a line.
        scrollback_limit_bytes | "scrollback_lines": Option<usize> = None,
    }
}

settings! {
    Experimental {
        /// Let the UI start inside a muster pane.
        allow_nested: bool = false,
        /// An older name for `terminal.kitty_graphics`.
        kitty_graphics: Option<bool> = None,
        /// herdr's name for `session.persist_scrollback`.
        pane_history: bool = false,
    }
    ignored {
        "reveal_hidden_cursor_for_cjk_ime" | "cjk_ime_agents" | "cjk_ime_cursor_shape" =>
            "muster always parks the real cursor where an input method expects it",
        "switch_ascii_input_source_in_prefix" =>
            "muster matches bindings on the base layout instead of switching the input source",
    }
}

impl Config {
    /// Applies the rules that concern more than one value's type.
    pub(crate) fn reconcile(&mut self, last_good: &Config, reader: &mut Reader) {
        self.session.persist_scrollback |= self.experimental.pane_history;
        if let Some(shown) = self.experimental.kitty_graphics
            && reader.position("terminal.kitty_graphics").is_none()
        {
            self.terminal.kitty_graphics = shown;
        }
        if let Some(bytes) = self.advanced.scrollback_limit_bytes
            && reader.position("terminal.scrollback_lines").is_none()
        {
            let lines = bytes.div_ceil(BYTES_PER_SCROLLBACK_LINE);
            self.terminal.scrollback_lines = lines.min(MAX_SCROLLBACK_LINES);
        }

        let Update { version_check, manifest_check } = std::mem::take(&mut self.update);
        for (wanted, path) in
            [(version_check, "update.version_check"), (manifest_check, "update.manifest_check")]
        {
            if let Some(at) = reader.position(path).filter(|_| wanted) {
                reader.within(path, |reader| reader.ignore(at, "muster calls no network service"));
            }
        }

        macro_rules! within {
            ($table:ident . $key:ident, $low:expr, $high:expr) => {
                let path = concat!(stringify!($table), ".", stringify!($key));
                if !($low..=$high).contains(&self.$table.$key)
                    && let Some(at) = reader.position(path)
                {
                    let reason = format!("must be from {} to {}", $low, $high);
                    reader.within(path, |reader| reader.error(at, &reason));
                    self.$table.$key = last_good.$table.$key;
                }
            };
        }
        within!(terminal.scrollback_lines, 0, MAX_SCROLLBACK_LINES);
        within!(server.headless_cols, 1, MAX_HEADLESS_CELLS);
        within!(server.headless_rows, 1, MAX_HEADLESS_CELLS);
        within!(session.startup_per_agent_delay_ms, 0, 60_000);
        within!(session.undo_seconds, 0, 86_400);
        within!(agents.stall_minutes, 0.0, MAX_MINUTES);
        within!(agents.budget_minutes, 0.0, MAX_MINUTES);
        within!(agents.sleep_after_minutes, 0.0, MAX_MINUTES);
        within!(notify.after_idle_minutes, 0.0, MAX_MINUTES);
        within!(ui.mouse_scroll_lines, 1, 1000);
        within!(ui.sidebar_min_width, 1, self.ui.sidebar_max_width);
        within!(ui.sidebar_max_width, self.ui.sidebar_min_width, 1000);

        let ui = &mut self.ui;
        ui.sidebar_max_width = ui.sidebar_max_width.max(ui.sidebar_min_width);
        ui.sidebar_width = ui.sidebar_width.clamp(ui.sidebar_min_width, ui.sidebar_max_width);
    }
}
