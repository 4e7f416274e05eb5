//! The methods that make, describe and close single panes.

use muster_os::{process, pty};
use muster_protocol::api::{self, *};
use muster_protocol::wire::{Farewell, ToClient};
use muster_session::{Ratio, RightClick, Workspace, clean_label};

use super::Outcome;
use crate::Server;
use crate::panes::Launch;
use crate::topology::Closing;

serve! {
    PaneList => list,
    PaneGet => get,
    PaneCurrent => current,
    PaneSplit => split,
    PaneClose => close,
    PaneRename => rename,
    PaneReset => reset,
    PaneFocus => focus,
    PaneProcessInfo => process_info,
    PaneInputSet => set_input,
    TerminalOpen => open_terminal,
}

pub fn ratio_or_half(share: Option<f32>) -> Ratio {
    share.map_or(Ratio::HALF, |share| f64::from(share).into())
}

fn right_click(receiver: api::RightClick) -> RightClick {
    match receiver {
        api::RightClick::Herdr => RightClick::Menu,
        api::RightClick::Pane => RightClick::Pane,
    }
}

fn list(server: &Server, request: WorkspaceFilter) -> Outcome<PaneListReply> {
    let panes = server.workspaces_in(request.workspace_id.as_deref())?.flat_map(Workspace::panes);
    Ok(PaneListReply { panes: panes.map(|pane| server.pane_info(pane)).collect::<Result<_, _>>()? })
}

fn get(server: &Server, request: PaneTarget) -> Outcome<PaneInfoReply> {
    Ok(PaneInfoReply { pane: server.pane_info(server.find_pane(&request.pane_id)?)? })
}

fn current(server: &Server, request: PaneCurrent) -> Outcome<PaneCurrentReply> {
    Ok(PaneCurrentReply {
        pane: server.pane_info(server.pane_or_focused(request.caller_pane_id.as_deref())?)?,
    })
}

fn split(server: &mut Server, request: PaneSplit) -> Outcome<PaneInfoReply> {
    let target = match (&request.target_pane_id, &request.tab_id, &request.workspace_id) {
        (None, Some(tab), _) => server.tab(server.find_tab(tab)?)?.focused,
        (None, None, Some(workspace)) => server.focus_in(Some(workspace))?.pane,
        (pane, ..) => server.pane_or_focused(pane.as_deref())?,
    };
    let launch = Launch::new(
        server.new_cwd(request.cwd.as_deref(), Some(target)),
        request.command,
        request.env,
    )?;
    let pane =
        server.open_split(target, request.direction, ratio_or_half(request.ratio), launch)?;
    server.placed_mut(pane)?.right_click = right_click(request.right_click);
    if request.focus {
        server.focus(pane);
    }
    Ok(PaneInfoReply { pane: server.pane_info(pane)? })
}

fn close(server: &mut Server, caller: super::Caller, request: PaneTarget) -> Outcome<OkReply> {
    server.close_for(caller, Closing::Pane(server.find_pane(&request.pane_id)?))?;
    Ok(OkReply {})
}

fn rename(server: &mut Server, request: PaneRename) -> Outcome<PaneInfoReply> {
    let pane = server.find_pane(&request.pane_id)?;
    server.placed_mut(pane)?.label = request.label.as_deref().and_then(clean_label);
    Ok(PaneInfoReply { pane: server.pane_info(pane)? })
}

/// Recovers a terminal that output has left in a bad state.
fn reset(server: &mut Server, request: PaneTarget) -> Outcome<PaneInfoReply> {
    let id = server.find_pane(&request.pane_id)?;
    server.panes.entry(id).and_modify(|pane| pane.terminal.reset());
    server.show_output(id);
    get(server, request)
}

fn focus(server: &mut Server, request: PaneTarget) -> Outcome<PaneInfoReply> {
    server.focus(server.find_pane(&request.pane_id)?);
    get(server, request)
}

fn set_input(server: &mut Server, request: PaneInputSet) -> Outcome<OkReply> {
    server.placed_mut(server.find_pane(&request.pane_id)?)?.right_click =
        right_click(request.right_click);
    Ok(OkReply {})
}

fn process_info(server: &Server, request: PaneOrFocused) -> Outcome<PaneProcessInfoReply> {
    let id = server.pane_or_focused(request.pane_id.as_deref())?;
    let pane = server.running(id)?;
    let group = pty::foreground_group(pane.pty.get_ref());
    let processes = group.into_iter().flat_map(process::group_members).map(|member| Process {
        pid: member.pid,
        name: member.name,
        argv0: member.argv.first().cloned(),
        cmdline: Some(member.argv.join(" ")),
        argv: member.argv,
        cwd: member.cwd.map(|cwd| cwd.to_string_lossy().into_owned()),
    });
    let process_info = ProcessInfo {
        pane_id: server.pane_id(id),
        shell_pid: Some(pane.pid),
        foreground_process_group_id: group,
        tty: None,
        foreground_processes: processes.collect(),
    };
    Ok(PaneProcessInfoReply { process_info })
}

fn open_terminal(server: &mut Server, request: TerminalOpen) -> Outcome<PaneInfoReply> {
    let id = server.find_target(&request.target)?;
    let pane = server.pane_info(id)?;
    match (request.access, server.sizes.pinned_by(id)) {
        (TerminalAccess::Control, Some(_)) => {
            refuse!(
                "terminal_in_use",
                "{} is attached elsewhere; --takeover ends that",
                pane.pane_id
            );
        }
        (TerminalAccess::Takeover, Some(other)) => {
            let reason = "another attachment took over".to_owned();
            server.clients.send(other, &ToClient::Farewell(Farewell::Refused(reason)));
        }
        _ => {}
    }
    Ok(PaneInfoReply { pane })
}
