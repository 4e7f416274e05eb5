//! The agents that removing a worktree would interrupt, or leave without a folder.

use std::collections::BTreeSet;
use std::path::Path;

use muster_os::process::{self, Process};
use muster_session::{Status, TerminalId, WorkspaceId};

use crate::Server;

/// A line for each. An idle agent of the worktree's own workspace is none of them: it closes with
/// that. `inside` are the processes in the folder, which may be of any session, or of none.
pub fn agents_in(
    server: &Server,
    workspace: Option<WorkspaceId>,
    folder: &Path,
    inside: &[Process],
) -> Vec<String> {
    let pane_of = |pid: u32| {
        let line: Vec<_> = process::ancestors(pid).chain([pid]).collect();
        server.panes.iter().find(|(_, pane)| line.contains(&pane.pid)).map(|(id, _)| *id)
    };
    let (mut panes, mut strangers) = (BTreeSet::<TerminalId>::new(), Vec::new());
    for process in inside {
        match (pane_of(process.pid), server.agent_kind(process)) {
            (Some(pane), _) if server.panes[&pane].facts.agent.is_some() => _ = panes.insert(pane),
            (_, Some(kind)) => strangers.push(format!("{kind}, process {}", process.pid)),
            _ => {}
        }
    }
    let occupant = |id: TerminalId| {
        let pane = server.panes.get(&id)?;
        let agent = pane.facts.agent.as_ref()?;
        let counts = if Some(server.placed(id).ok()?.tab.workspace) == workspace {
            !matches!(agent.status, Status::Idle | Status::Done)
                || crate::agents::has_prompt_coming(server, id)
        } else {
            panes.contains(&id) || pane.cwd().starts_with(folder)
        };
        let name = agent.name.as_ref().unwrap_or(&agent.kind);
        counts.then(|| format!("{name} in {} is {}", server.pane_id(id), agent.status.word()))
    };
    server.session().panes().filter_map(occupant).chain(strangers).collect()
}
