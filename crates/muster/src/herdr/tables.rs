//! The tables that list commands print on a terminal.

use muster_protocol::api::*;

use crate::output::{self, shortened};

pub fn workspaces(reply: WorkspaceListReply) -> String {
    let heading = ["WORKSPACE", "LABEL", "STATUS", "TABS", "PANES", "FOCUS"];
    table("workspaces", heading, reply.workspaces, |it| {
        let (tabs, panes) = (it.tab_count.to_string(), it.pane_count.to_string());
        let status = it.agent_status.word().into();
        [it.workspace_id, text([Some(it.label)]), status, tabs, panes, mark(it.focused)]
    })
}

pub fn tabs(reply: TabListReply) -> String {
    table("tabs", ["TAB", "LABEL", "STATUS", "PANES", "FOCUS"], reply.tabs, |it| {
        let (status, panes) = (it.agent_status.word().into(), it.pane_count.to_string());
        [it.tab_id, text([Some(it.label)]), status, panes, mark(it.focused)]
    })
}

pub fn panes(reply: PaneListReply) -> String {
    let heading = ["PANE", "TAB", "LABEL", "AGENT", "STATUS", "FOCUS", "DIRECTORY"];
    table("panes", heading, reply.panes, |it| {
        let label = text([it.label, it.title, it.terminal_title_stripped]);
        let (status, directory) = (it.agent_status.word().into(), it.foreground_cwd.or(it.cwd));
        let directory = directory.unwrap_or_default();
        [it.pane_id, it.tab_id, label, text([it.agent]), status, mark(it.focused), directory]
    })
}

pub fn agents(reply: AgentListReply) -> String {
    let heading =
        ["PANE", "NAME", "AGENT", "STATUS", "VERDICT", "REPOSITORY", "TASK", "ATTENTION", "TEXT"];
    table(
        "agents",
        heading,
        reply.agents,
        |AgentInfo { pane, name, repository, task, asleep, .. }| {
            [
                pane.pane_id,
                text([name]),
                text([pane.display_agent, pane.agent]),
                if asleep { "asleep" } else { pane.agent_status.word() }.into(),
                pane.work.map_or("", |it| it.ruling.verdict.word()).into(),
                text([repository]),
                text([task]),
                pane.attention.as_ref().map_or("", |it| it.reason.word()).into(),
                text([pane.attention.map(|it| it.text), pane.title]),
            ]
        },
    )
}

pub fn worktrees(reply: WorktreeListReply) -> String {
    table("worktrees", ["BRANCH", "WORKSPACE", "PORT", "PATH"], reply.worktrees, |it| {
        let port = it.port.map(|port| port.to_string());
        [text([it.branch]), text([it.open_workspace_id]), text([port]), it.path]
    })
}

pub fn actions(reply: PluginActionListReply) -> String {
    table("actions", ["PLUGIN", "ACTION", "TITLE"], reply.actions, |it| {
        [it.plugin_id, it.action_id, text([Some(it.title)])]
    })
}

pub fn logs(reply: PluginLogListReply) -> String {
    table("logs", ["PLUGIN", "FOR", "STATUS", "EXIT", "TEXT"], reply.logs, |it| {
        [
            it.plugin_id,
            text([it.action_id, it.event]),
            it.status.to_string(),
            text([it.exit_code.map(|code| code.to_string())]),
            text([it.error, it.stderr, it.stdout]),
        ]
    })
}

fn table<T, const N: usize>(
    kind: &str,
    heading: [&str; N],
    items: Vec<T>,
    row: fn(T) -> [String; N],
) -> String {
    let filled = |cell: String| if cell.is_empty() { "-".to_owned() } else { cell };
    output::table(
        &format!("no {kind}"),
        heading,
        items.into_iter().map(|item| row(item).map(filled)),
    )
}

/// The first of these that says anything.
fn text<const N: usize>(choices: [Option<String>; N]) -> String {
    shortened(&choices.into_iter().flatten().find(|it| !it.is_empty()).unwrap_or_default())
}

fn mark(is_set: bool) -> String {
    if is_set { "*" } else { "" }.to_owned()
}
