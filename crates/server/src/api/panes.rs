//! The methods that make, describe and close single panes.

use muster_os::{process, pty};
use muster_protocol::api::{
    self, ApiError, PaneCurrent, PaneInputSet, PaneOrFocused, PaneRename, PaneSplit, PaneTarget,
    Process, ProcessInfo, Reply, TerminalAccess, TerminalOpen, WorkspaceFilter,
};
use muster_protocol::wire::{Farewell, ToClient};
use muster_session::{Ratio, RightClick, Workspace, clean_label};

use super::Outcome;
use crate::Server;
use crate::panes::Launch;
use crate::topology::Closing;

pub fn ratio_or_half(share: Option<f32>) -> Ratio {
    share.map_or(Ratio::HALF, |share| f64::from(share).into())
}

fn right_click(receiver: api::RightClick) -> RightClick {
    match receiver {
        api::RightClick::Herdr => RightClick::Menu,
        api::RightClick::Pane => RightClick::Pane,
    }
}

pub fn list(server: &Server, request: WorkspaceFilter) -> Outcome {
    let panes = server.workspaces_in(request.workspace_id.as_deref())?.flat_map(Workspace::panes);
    Ok(Reply::PaneList {
        panes: panes.map(|pane| server.pane_info(pane)).collect::<Result<_, _>>()?,
    })
}

pub fn get(server: &Server, request: PaneTarget) -> Outcome {
    Ok(Reply::PaneInfo { pane: server.pane_info(server.find_pane(&request.pane_id)?)? })
}

pub fn current(server: &Server, request: PaneCurrent) -> Outcome {
    Ok(Reply::PaneCurrent {
        pane: server.pane_info(server.pane_or_focused(request.caller_pane_id.as_deref())?)?,
    })
}

pub fn split(server: &mut Server, request: PaneSplit) -> Outcome {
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
    Ok(Reply::PaneInfo { pane: server.pane_info(pane)? })
}

pub fn close(server: &mut Server, caller: super::Caller, request: PaneTarget) -> Outcome {
    server.close_for(caller, Closing::Pane(server.find_pane(&request.pane_id)?))?;
    Ok(Reply::Ok)
}

pub fn rename(server: &mut Server, request: PaneRename) -> Outcome {
    let pane = server.find_pane(&request.pane_id)?;
    server.placed_mut(pane)?.label = request.label.as_deref().and_then(clean_label);
    Ok(Reply::PaneInfo { pane: server.pane_info(pane)? })
}

/// Recovers a terminal that output has left in a bad state.
pub fn reset(server: &mut Server, request: PaneTarget) -> Outcome {
    let id = server.find_pane(&request.pane_id)?;
    server.panes.entry(id).and_modify(|pane| pane.terminal.reset());
    server.show_output(id);
    get(server, request)
}

pub fn focus(server: &mut Server, request: PaneTarget) -> Outcome {
    server.focus(server.find_pane(&request.pane_id)?);
    get(server, request)
}

pub fn set_input(server: &mut Server, request: PaneInputSet) -> Outcome {
    server.placed_mut(server.find_pane(&request.pane_id)?)?.right_click =
        right_click(request.right_click);
    Ok(Reply::Ok)
}

pub fn process_info(server: &Server, request: PaneOrFocused) -> Outcome {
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
    Ok(Reply::PaneProcessInfo { process_info })
}

pub fn open_terminal(server: &mut Server, request: TerminalOpen) -> Outcome {
    let id = server.find_target(&request.target)?;
    let pane = server.pane_info(id)?;
    match (request.access, server.sizes.pinned_by(id)) {
        (TerminalAccess::Control, Some(_)) => {
            let message = format!("{} is attached elsewhere; --takeover ends that", pane.pane_id);
            return Err(ApiError::new("terminal_in_use", message));
        }
        (TerminalAccess::Takeover, Some(other)) => {
            let reason = "another attachment took over".to_owned();
            server.clients.send(other, &ToClient::Farewell(Farewell::Refused(reason)));
        }
        _ => {}
    }
    Ok(Reply::PaneInfo { pane })
}
