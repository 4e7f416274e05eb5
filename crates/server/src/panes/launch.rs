//! Starting a pane's process: its program, its directory and its environment.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use muster_config::{NewCwd, ShellMode};
use muster_keeper::{KeptPane, Spawn};
use muster_os::env::Environment;
use muster_os::env::starter::Cleanup;
use muster_os::{env, process};
use muster_protocol::api::ApiError;
use muster_session::TerminalId;
use muster_term::{Size, Terminal};
use serde::{Deserialize, Serialize};

use crate::Server;
use crate::background::{herdr_variable, link_binary};
use crate::clients::DESKTOP_VARIABLES;

pub const MAX_PANES: usize = 4096;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub cwd: PathBuf,
    /// `None` runs the user's shell.
    pub command: Option<Vec<String>>,
    pub env: BTreeMap<String, String>,
}

impl Launch {
    pub fn new(
        cwd: PathBuf,
        command: Option<Vec<String>>,
        env: BTreeMap<String, String>,
    ) -> Result<Self, ApiError> {
        let unusable = |(name, value): &(&String, &String)| {
            name.is_empty() || name.contains(['=', '\0']) || value.contains('\0')
        };
        if let Some((name, _)) = env.iter().find(unusable) {
            refuse!(
                "invalid_env",
                "{name:?} cannot be set: a name is not empty and has no `=`, and nothing holds a NUL"
            );
        }
        if command.as_ref().is_some_and(Vec::is_empty) {
            refuse!("invalid_params", "command names no program");
        }
        Ok(Self { cwd, command, env })
    }
}

fn expand_home(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), env::home()) {
        (Ok(rest), Ok(home)) => home.components().chain(rest.components()).collect(),
        _ => path.into(),
    }
}

fn changed_environment(Cleanup { remove, set }: Cleanup) -> Environment {
    let mut environment = Environment::current();
    remove.iter().for_each(|name| environment.remove(name));
    set.into_iter().for_each(|(name, value)| environment.set(name, value));
    environment
}

impl Server {
    /// The directory that was asked for, or else what `terminal.new_cwd` makes of the source pane.
    pub fn new_cwd(&self, asked: Option<&str>, source: Option<TerminalId>) -> PathBuf {
        if let Some(asked) = asked.map(expand_home) {
            return std::path::absolute(&asked).unwrap_or(asked);
        }
        let preferred = match &self.config.terminal.new_cwd {
            NewCwd::Follow => source.and_then(|id| self.panes.get(&id)).map(super::Pane::shell_cwd),
            NewCwd::Home => None,
            NewCwd::Current => std::env::current_dir().ok(),
            NewCwd::Path(path) => Some(expand_home(path)),
        };
        preferred
            .into_iter()
            .chain(env::home())
            // Directories are saved and sent as text.
            .find(|path| path.is_dir() && path.to_str().is_some())
            .unwrap_or_else(|| "/".into())
    }

    /// Starts a terminal. If the session already has a pane for it, the process is told its ids.
    pub fn start_terminal(&mut self, id: TerminalId, launch: Launch, size: Size) -> io::Result<()> {
        if self.panes.len() >= MAX_PANES {
            return Err(io::Error::other(format!("a server runs at most {MAX_PANES} panes")));
        }
        let size = size.clamped();
        let kept = self.spawn_process(id, &launch, size)?;
        let mut terminal = Terminal::new(size, self.config.terminal.scrollback_lines);
        if let Some(palette) = &self.clients.palette {
            terminal.set_palette(palette.clone());
        }
        self.adopt(id, kept, terminal, launch).inspect_err(|_| self.keeper.hang_up(id.0))
    }

    /// Starts a shell in a terminal whose process has ended, below what that left on the screen.
    pub fn follow_with_shell(&mut self, id: TerminalId) -> io::Result<()> {
        let pane = self.panes.get(&id).ok_or(io::ErrorKind::NotFound)?;
        let launch = Launch { command: None, ..pane.launch.clone() };
        let size = pane.terminal.size();
        self.keeper.hang_up(id.0);
        let kept = self.spawn_process(id, &launch, size)?;
        self.replace_process(id, kept, launch)
    }

    fn spawn_process(
        &mut self,
        id: TerminalId,
        launch: &Launch,
        size: Size,
    ) -> io::Result<KeptPane> {
        if !launch.cwd.is_dir() {
            return Err(io::Error::other(format!("{} is not a directory", launch.cwd.display())));
        }
        let Cleanup { remove, set } = self.changes_for(id, launch);
        let spawn = Spawn {
            argv: launch.command.clone().unwrap_or_else(|| self.shell_command()),
            cwd: launch.cwd.clone(),
            env: set,
            env_remove: remove,
            cols: size.cols,
            rows: size.rows,
        };
        self.keeper.spawn(id.0, &spawn)
    }

    /// How a pane's environment differs from the server's.
    fn changes_for(&self, id: TerminalId, launch: &Launch) -> Cleanup {
        let mut changes = self.common_changes();
        changes.set.extend(self.environment(id, launch));
        changes
    }

    fn common_changes(&self) -> Cleanup {
        let mut changes = Cleanup::of_own_environment();
        if let Some(desktop) = self.clients.desktop() {
            changes.remove.extend(DESKTOP_VARIABLES.map(str::to_owned));
            changes.set.extend_from_slice(desktop);
        }
        changes
    }

    /// The environment that a pane starts with, before its shell's start-up files.
    pub fn first_environment(&self, id: TerminalId) -> Environment {
        let launch = self.panes.get(&id).map(|pane| pane.launch.clone()).unwrap_or_default();
        changed_environment(self.changes_for(id, &launch))
    }

    /// What every new pane starts with.
    pub fn fresh_environment(&self) -> Environment {
        let mut changes = self.common_changes();
        changes.set.extend(self.ssh_agent_variable());
        changed_environment(changes)
    }

    pub fn shell_command(&self) -> Vec<String> {
        let settings = &self.config.terminal;
        let shell = if settings.default_shell.is_empty() {
            env::shell()
        } else {
            expand_home(&settings.default_shell).to_string_lossy().into_owned()
        };
        let login = match settings.shell_mode {
            ShellMode::Auto => std::env::consts::OS == "macos",
            mode => mode == ShellMode::Login,
        };
        [shell].into_iter().chain(login.then(|| "-l".to_owned())).collect()
    }

    /// Later entries win, so muster's own variables beat the caller's.
    fn environment(&self, id: TerminalId, launch: &Launch) -> Vec<(String, String)> {
        let text = |path: &Path| OsString::from(path).to_string_lossy().into_owned();
        let mut own = vec![("ENV", "1".to_owned()), ("SOCKET_PATH", text(&self.paths.api_socket))];
        own.extend(process::binary_path().ok().map(|path| ("BIN_PATH", text(&path))));
        if let Some(pane) = self.session().pane(id) {
            own.push(("WORKSPACE_ID", pane.tab.workspace.to_string()));
            own.push(("TAB_ID", pane.tab.to_string()));
            own.push(("PANE_ID", pane.id.to_string()));
        }
        let terminal = [
            ("TERM", crate::PANE_TERM),
            ("COLORTERM", "truecolor"),
            ("TERM_PROGRAM", "muster"),
            ("TERM_PROGRAM_VERSION", crate::VERSION),
            ("PWD", &text(&launch.cwd)),
            // For tools that edit herdr's settings and then have them reloaded.
            ("HERDR_CONFIG_PATH", &text(&self.paths.config_file)),
        ];
        let mut all: Vec<_> =
            terminal.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        all.extend(crate::moments::pane_environment(self, id));
        all.extend(launch.env.clone());
        for (name, value) in own {
            all.extend(
                ["MUSTER", "HERDR"].map(|product| (format!("{product}_{name}"), value.clone())),
            );
        }
        all.extend(link_binary(self).map(|links| herdr_variable(&links)));
        all
    }
}
