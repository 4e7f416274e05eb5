//! Methods about the server as a whole.

use muster_config::Delivery;
use muster_protocol::api::*;
use muster_protocol::wire::{AlertKind, ToClient};
use muster_session::clean_label;

use super::Outcome;
use crate::{Server, VERSION, moments, settings};

const MAX_NOTIFICATION_TITLE_CHARS: usize = 80;
const MAX_NOTIFICATION_BODY_CHARS: usize = 240;

serve! {
    Ping => ping,
    ServerStop => stop,
    ServerReloadConfig => reload_config,
    SessionSnapshot => snapshot,
    NotificationShow => notify,
    ClientWindowTitleSet => |server: &mut Server, it: ClientWindowTitleSet| set_window_title(server, &it.title),
    ClientWindowTitleClear => |server: &mut Server, _| set_window_title(server, ""),
}

fn ping(_: &Server, _: Empty) -> Outcome<PongReply> {
    let capabilities = Some(Capabilities { live_handoff: true, detached_server_daemon: true });
    Ok(PongReply { version: VERSION.to_owned(), protocol: PROTOCOL, capabilities })
}

fn stop(server: &Server, _: Empty) -> Outcome<OkReply> {
    server.stop.notify_one();
    Ok(OkReply {})
}

fn reload_config(server: &mut Server, _: Empty) -> Outcome<ConfigReloadReply> {
    let (status, diagnostics) = settings::reload(server);
    let diagnostics =
        diagnostics.iter().map(|found| found.in_file(&server.paths.config_file)).collect();
    Ok(ConfigReloadReply { status, diagnostics })
}

fn snapshot(server: &Server, _: Empty) -> Outcome<SessionSnapshotReply> {
    let session = server.session();
    let focus = session.focus();
    let snapshot = Snapshot {
        version: VERSION.to_owned(),
        protocol: PROTOCOL,
        workspaces: server.workspace_infos()?,
        tabs: session.tabs().map(|tab| server.tab_info(tab.id)).collect::<Result<_, _>>()?,
        panes: session.panes().map(|pane| server.pane_info(pane)).collect::<Result<_, _>>()?,
        layouts: session.tabs().map(|tab| server.geometry(tab.id)).collect::<Result<_, _>>()?,
        agents: moments::agent_list(server),
        focused_workspace_id: focus.map(|focus| focus.tab.workspace.to_string()),
        focused_tab_id: focus.map(|focus| focus.tab.to_string()),
        focused_pane_id: focus.map(|focus| server.pane_id(focus.pane)),
        seq: server.events.seq,
    };
    Ok(SessionSnapshotReply { snapshot })
}

fn one_line(text: &str, max_chars: usize) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    clean_label(&words.join(" ")).unwrap_or_default().chars().take(max_chars).collect()
}

fn notify(server: &mut Server, request: NotificationShow) -> Outcome<NotificationShowReply> {
    let title = one_line(&request.title, MAX_NOTIFICATION_TITLE_CHARS);
    if title.is_empty() {
        refuse!("invalid_params", "a notification needs a title");
    }
    let reason = if server.config.ui.toast.delivery == Delivery::Off {
        NotificationReason::Disabled
    } else if server.clients.latest().is_none() {
        NotificationReason::NoForegroundClient
    } else {
        let kind = match request.sound {
            Sound::None => AlertKind::Notice,
            Sound::Done => AlertKind::Done,
            Sound::Request => AlertKind::Request,
        };
        let body = one_line(&request.body.unwrap_or_default(), MAX_NOTIFICATION_BODY_CHARS);
        let alert = kind.about(None, title, body);
        match request.position {
            Some(corner) => server.clients.offer_to_latest(&ToClient::AlertAt(alert, corner)),
            None => server.alert(alert),
        }
        NotificationReason::Shown
    };
    Ok(NotificationShowReply { shown: reason == NotificationReason::Shown, reason })
}

/// A blank title gives the window back to `ui.window_title`.
fn set_window_title(server: &mut Server, title: &str) -> Outcome<ClientWindowTitleReply> {
    let Some(client) = server.clients.latest() else {
        return Ok(ClientWindowTitleReply {
            changed: false,
            reason: WindowTitleReason::NoForegroundClient,
        });
    };
    let title = clean_label(title);
    let reason = if title.is_some() { WindowTitleReason::Set } else { WindowTitleReason::Cleared };
    server.clients.send(client, &ToClient::WindowTitle(title));
    Ok(ClientWindowTitleReply { changed: true, reason })
}
