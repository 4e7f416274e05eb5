//! Parameters and records of single panes: what they are, and typing into them.

use super::*;

operations! {
    /// List the panes.
    "pane.list" PaneList(WorkspaceFilter) -> PaneListReply, Reads, |_| Nothing;
    /// Describe a pane.
    "pane.get" PaneGet(PaneTarget) -> PaneInfoReply, Reads, |_| Nothing;
    /// Describe the caller's pane, or else the focused one.
    "pane.current" PaneCurrent(PaneCurrent) -> PaneCurrentReply, Reads, |_| Nothing;
    /// Open a pane beside or below another.
    "pane.split" PaneSplit(PaneSplit) -> PaneInfoReply, Changes, |_| NewPane;
    /// Close a pane and end its processes.
    "pane.close" PaneClose(PaneTarget) -> OkReply, Changes, |it| Pane(&it.pane_id);
    /// Name a pane.
    "pane.rename" PaneRename(PaneRename) -> PaneInfoReply, Changes, |_| Nothing;
    /// Reset the terminal modes that a program left behind.
    "pane.reset" PaneReset(PaneTarget) -> PaneInfoReply, Changes, |it| Pane(&it.pane_id);
    /// Go to a pane.
    "pane.focus" PaneFocus(PaneTarget) -> PaneInfoReply, Changes, |_| Nothing;
    /// Describe a pane's shell and foreground processes.
    "pane.process_info" PaneProcessInfo(PaneOrFocused) -> PaneProcessInfoReply, Reads, |_| Nothing;
    /// Choose whether muster or the pane's program gets right clicks.
    "pane.input.set" PaneInputSet(PaneInputSet) -> OkReply, Changes, |_| Nothing;
    /// Type text into a pane, as it is.
    "pane.send_text" PaneSendText(PaneSendText) -> OkReply, Changes, |it| Keyboard(&it.pane_id);
    /// Press keys in a pane.
    "pane.send_keys" PaneSendKeys(PaneSendKeys) -> OkReply, Changes, |it| Keyboard(&it.pane_id);
    /// Paste text into a pane and then press keys, in one write.
    "pane.send_input" PaneSendInput(PaneSendInput) -> OkReply, Changes, |it| Keyboard(&it.pane_id);
    /// Ask to watch or control one pane, before attaching to it.
    "terminal.open" TerminalOpen(TerminalOpen) -> PaneInfoReply, Changes,
        |it| if it.access == TerminalAccess::Observe { Nothing } else { Pane(&it.target) };
}

replies! {
    "pane_list" PaneListReply { panes: Vec<PaneInfo> }
    "pane_info" PaneInfoReply { pane: PaneInfo }
    "pane_current" PaneCurrentReply { pane: PaneInfo }
    "pane_process_info" PaneProcessInfoReply { process_info: ProcessInfo }
}

records! {
    struct PaneInfo {
        pane_id: String,
        /// Stays the same when the pane moves.
        terminal_id: String,
        workspace_id: String,
        tab_id: String,
        focused: bool,
        agent_status: Status,
        /// Counts changes of the stripped terminal title and of the tokens.
        revision: u64,
        cwd?: Option<String>,
        foreground_cwd?: Option<String>,
        label?: Option<String>,
        agent?: Option<String>,
        display_agent?: Option<String>,
        title?: Option<String>,
        terminal_title?: Option<String>,
        terminal_title_stripped?: Option<String>,
        state_labels?: TextMap,
        tokens?: TextMap,
        agent_session?: Option<AgentSession>,
        scroll?: Option<Scroll>,
        attention?: Option<Attention>,
        work?: Option<Work>,
        /// Present once its worktree's branch was asked to land.
        landing?: Option<Landing>,
    }

    /// The conversation that an agent reported, to resume it by.
    struct AgentSession { source: String, agent: String, kind: SessionKind, value: String }

    #[derive(Copy, Default)]
    struct Scroll { offset_from_bottom: usize, max_offset_from_bottom: usize, viewport_rows: usize }

    #[derive(Default)]
    struct ProcessInfo {
        pane_id: String,
        shell_pid?: Option<u32>,
        foreground_process_group_id?: Option<u32>,
        tty?: Option<String>,
        foreground_processes?: Vec<Process>,
    }

    #[derive(Default)]
    struct Process {
        pid: u32,
        name: String,
        argv0?: Option<String>,
        argv?: Vec<String>,
        cmdline?: Option<String>,
        cwd?: Option<String>,
    }

    #[derive(clap::Args)]
    struct PaneTarget {
        /// The pane, such as w1:p2
        pane_id: String,
    }

    /// A pane, by default the focused one.
    #[derive(Default)]
    struct PaneOrFocused { pane_id?: Option<String> }

    #[derive(Default)]
    struct PaneCurrent { caller_pane_id?: Option<String> }

    struct PaneSplit {
        direction: Split,
        /// The pane to split. Default: the focused pane of the tab, workspace or session.
        target_pane_id?: Option<String>,
        tab_id?: Option<String>,
        workspace_id?: Option<String>,
        /// The share that the split pane keeps. Default: 0.5.
        ratio?: Option<f32>,
        cwd?: Option<String>,
        env?: TextMap,
        focus?: bool,
        right_click?: RightClick,
        /// A program and its arguments, to run instead of the shell.
        command?: Option<Vec<String>>,
    }

    struct PaneRename {
        pane_id: String,
        /// Blank or left out clears the label.
        label?: Option<String>,
    }

    /// Finds the terminal of an agent's name, a pane's id or a terminal's id, to attach to it.
    struct TerminalOpen { target: String, access: TerminalAccess }

    struct PaneInputSet { pane_id: String, right_click: RightClick }

    struct PaneSendText { pane_id: String, text: String }

    #[derive(clap::Args)]
    struct PaneSendKeys {
        /// The pane, such as w1:p2
        pane_id: String,
        /// The keys, in order; if one is unknown, none is sent
        #[arg(required = true)]
        keys: Vec<String>,
    }

    /// The text, as a paste, and then the keys.
    #[derive(Default)]
    struct PaneSendInput { pane_id: String, text?: String, keys?: Vec<String> }
}

words! {
    enum SessionKind { Id, Path }

    /// One attachment at a time controls a terminal's size; `takeover` ends the one that does.
    enum TerminalAccess { Observe, Control, Takeover }

    /// Who receives a pane's right clicks: the multiplexer or the program.
    #[derive(Default)]
    enum RightClick { #[default] #[serde(alias = "muster")] Herdr, Pane }
}

impl PaneSplit {
    /// Splits the focused pane in half and starts a shell there, in the background.
    pub fn new(direction: Split) -> Self {
        Self {
            direction,
            target_pane_id: None,
            tab_id: None,
            workspace_id: None,
            ratio: None,
            cwd: None,
            env: TextMap::new(),
            focus: false,
            right_click: RightClick::default(),
            command: None,
        }
    }
}
