//! The ssh agent of panes. A forwarded agent's socket changes with each login, and a running
//! process's environment can't, so panes get a link that follows the client last used.

use std::path::{Path, PathBuf};
use std::{fs, io};

use muster_os::process;

use crate::Server;

const VARIABLE: &str = "SSH_AUTH_SOCK";

pub(super) fn of_process(pid: u32) -> Option<PathBuf> {
    process::variable(pid, &[VARIABLE]).map(PathBuf::from)
}

impl Server {
    /// Beside the sockets, whose path is known to be short enough.
    fn ssh_agent_link(&self) -> PathBuf {
        self.paths.api_socket.with_extension("agent")
    }

    /// With no client that has an agent, the link leads to the one that the server started with.
    pub fn follow_ssh_agent(&self) {
        let link = self.ssh_agent_link();
        let is_usable = |agent: &PathBuf| agent.is_absolute() && *agent != link;
        let offered = self.clients.iter().filter_map(|(_, client)| {
            Some((client.last_used, client.ssh_agent.clone().filter(is_usable)?))
        });
        let own = || std::env::var_os(VARIABLE).map(PathBuf::from).filter(is_usable);
        if let Some(agent) = offered.max().map(|(_, agent)| agent).or_else(own)
            && let Err(error) = point(&link, &agent)
        {
            log::warn!("cannot point {} at the ssh agent: {error}", link.display());
        }
    }

    /// Unset while there has been no agent, since shells start their own when it is.
    pub fn ssh_agent_variable(&self) -> Option<(String, String)> {
        let link = Some(self.ssh_agent_link()).filter(|link| link.is_symlink())?;
        Some((VARIABLE.to_owned(), link.to_str()?.to_owned()))
    }
}

fn point(link: &Path, target: &Path) -> io::Result<()> {
    if link.read_link().is_ok_and(|old| old == target) {
        return Ok(());
    }
    let _ = fs::remove_file(link);
    std::os::unix::fs::symlink(target, link)
}
