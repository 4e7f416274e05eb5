//! Which directory a pane is in. Few shells say, so the process is asked after each command.

use std::path::PathBuf;
use std::time::Duration;

use muster_os::process::{self, Process};
use muster_os::pty;
use muster_session::TerminalId;
use muster_term::{Input, KeyCode};

use super::Pane;
use crate::Server;

/// Pauses between looks after Enter, last first: a `cd` is quick, but may follow something slow.
const PAUSES: [Duration; 2] = [Duration::from_millis(900), Duration::from_millis(100)];

impl Pane {
    pub fn cwd(&self) -> PathBuf {
        process::cwd(self.pid).unwrap_or_else(|| {
            self.facts.cwd.as_ref().map_or_else(|| self.launch.cwd.clone(), PathBuf::from)
        })
    }

    /// Where its innermost shell is, such as one of `nix develop`.
    pub fn shell_cwd(&self) -> PathBuf {
        let job = pty::foreground_group(self.pty.get_ref()).into_iter();
        let outwards = job.flat_map(|job| [job].into_iter().chain(process::ancestors(job)));
        let mut inside = outwards.take_while(|&pid| pid != self.pid).filter_map(Process::inspect);
        let nested = inside.find(|process| {
            muster_detect::Process { name: &process.name, argv: &process.argv, executable: None }
                .is_bare_shell()
        });
        nested.and_then(|shell| shell.cwd).unwrap_or_else(|| self.cwd())
    }
}

impl Server {
    pub fn expect_new_directory(&mut self, id: TerminalId, input: &Input) {
        let submits = match input {
            Input::Key(key) => key.code == KeyCode::Enter,
            Input::Bytes(bytes) => matches!(bytes.last(), Some(b'\r' | b'\n')),
            _ => false,
        };
        if submits
            && let Some(pane) = self.panes.get_mut(&id)
            && std::mem::replace(&mut pane.directory_checks, PAUSES.len() as u8) == 0
        {
            self.plan_directory_check(id);
        }
    }

    fn plan_directory_check(&mut self, id: TerminalId) {
        let left = self.panes.get(&id).and_then(|pane| pane.directory_checks.checked_sub(1));
        let Some(left) = left else { return };
        self.after(PAUSES[usize::from(left)], move |server| {
            if let Some(pane) = server.panes.get_mut(&id) {
                pane.directory_checks -= 1;
                server.check_directory(id);
                crate::moments::line_entered(server, id);
                server.plan_directory_check(id);
            }
        });
    }

    pub(super) fn check_directory(&mut self, id: TerminalId) {
        let Some(pane) = self.panes.get(&id) else { return };
        let cwd = Some(pane.cwd().to_string_lossy().into_owned());
        if cwd != pane.facts.cwd {
            self.update_facts(id, |facts| facts.cwd = cwd);
            self.follow_branches();
        }
    }
}
