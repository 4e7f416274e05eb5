//! Agents that have a terminal of their own inside the pane: under `script`, an autocomplete tool or tmux.

use std::process::Command;
use std::time::Duration;

use muster_os::child::Bounded;
use muster_os::process::{self, Process};
use muster_session::TerminalId;

use super::presence;
use crate::Server;
use crate::handle::off_loop;

/// Their terminals are windows among others, and keys may go elsewhere.
const EDITORS: [&str; 4] = ["vim", "nvim", "emacs", "muster"];
const TMUX_PATIENCE: Duration = Duration::from_secs(2);
const BETWEEN_QUESTIONS: Duration = Duration::from_secs(1);

/// What has the keyboard of a terminal that one of these has opened.
pub(super) fn behind_wrappers(members: &[Process]) -> Vec<Process> {
    let is_wrapper = |it: &&Process| {
        !presence::describe(it, None).is_shell()
            && !EDITORS.iter().any(|name| it.name.starts_with(name))
    };
    let inner = |wrapper: &Process| {
        let session = process::session_leader(wrapper.pid);
        process::descendants(wrapper.pid)
            .into_iter()
            .filter(move |it| process::session_leader(*it) != session)
    };
    members
        .iter()
        .filter(is_wrapper)
        .flat_map(inner)
        .filter_map(Process::inspect)
        .filter(|it| it.is_in_foreground)
        .collect()
}

/// tmux's panes are under its server, and only that knows which one a client shows.
pub(super) fn ask_tmux(server: &mut Server, pane: TerminalId, group: u32, members: &[Process]) {
    let Some(client) = members.iter().find(|it| it.name.starts_with("tmux")) else { return };
    let Some(program) = process::executable(client.pid) else { return };
    if std::mem::replace(
        &mut server.agents.panes.entry(pane).or_default().processes.is_asking_tmux,
        true,
    ) {
        return;
    }
    let mut tmux = Command::new(program);
    tmux.args(
        client.argv.windows(2).find(|it| it[0] == "-L" || it[0] == "-S").into_iter().flatten(),
    );
    tmux.args(["list-clients", "-F", "#{client_pid} #{pane_pid}"])
        .current_dir(client.cwd.clone().unwrap_or("/".into()));
    tmux.env_remove("TMUX")
        .envs(process::variable(client.pid, &["TMUX_TMPDIR"]).map(|it| ("TMUX_TMPDIR", it)));
    let start = format!("{} ", client.pid);
    server.spawn(move |handle| async move {
        tokio::time::sleep(BETWEEN_QUESTIONS).await;
        let listed = off_loop(move || Ok(Bounded::new(tmux, TMUX_PATIENCE).run()))
            .await
            .ok()
            .and_then(Result::ok);
        let root = listed.and_then(|it| {
            String::from_utf8_lossy(&it.stdout)
                .lines()
                .find_map(|line| line.strip_prefix(&start)?.parse::<u32>().ok())
        });
        let all = root.into_iter().flat_map(|it| [it].into_iter().chain(process::descendants(it)));
        let shown =
            Vec::from_iter(all.filter_map(Process::inspect).filter(|it| it.is_in_foreground));
        handle.with(|server| {
            server.agents.panes.entry(pane).and_modify(|it| it.processes.is_asking_tmux = false);
            if presence::foreground_group(server, pane) == Some(group)
                && !presence::has_terminal(server, pane)
            {
                presence::attach_among(server, pane, group, &shown);
            }
        });
    });
}
