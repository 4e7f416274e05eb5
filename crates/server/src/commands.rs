//! The user's own commands from `[[keys.command]]`, and the editor on a pane's scrollback.

use std::io::Write;

use muster_config::{CommandKind, CustomCommand};
use muster_protocol::api::*;
use muster_protocol::wire::AlertKind;
use muster_session::{TerminalId, clean_label};

use crate::api::{self, Outcome};
use crate::panes::Launch;
use crate::{Server, background, overlays, plugins};

/// The editor may have arguments. The file goes however the editor ends.
const EDIT_SCRIPT: &str =
    r#"trap 'rm -f "$0"' EXIT; trap exit HUP TERM; eval "${VISUAL:-${EDITOR:-vi}}" '"$0"'"#;

serve! {
    CommandInvoke => invoke,
    PaneEditScrollback => edit_scrollback,
}

pub fn invoke(server: &mut Server, request: CommandInvoke) -> Outcome<CommandReply> {
    let pane = match (&request.pane_id, &request.tab_id) {
        (Some(pane), _) => server.find_pane(pane)?,
        (None, Some(tab)) => server.tab(server.find_tab(tab)?)?.focused,
        (None, None) => server.focus_in(request.workspace_id.as_deref())?.pane,
    };
    let commands = &server.config.keys.commands;
    let numbered = request.command_id.parse().ok().and_then(|index: usize| commands.get(index));
    let described = || commands.iter().find(|command| command.title() == request.command_id);
    let Some(command) = numbered.or_else(described).cloned() else {
        return invoke_action(server, request.command_id.clone(), pane, request);
    };
    match command.kind {
        CommandKind::PluginAction => return invoke_action(server, command.command, pane, request),
        CommandKind::Shell => detach(server, launch(server, pane, "-lc", &command)?, command),
        CommandKind::Pane => {
            let overlay =
                overlays::open_overlay(server, pane, launch(server, pane, "-c", &command)?)?;
            server.placed_mut(overlay)?.label = clean_label(command.title());
        }
        CommandKind::Popup => {
            let [width, height] = [command.width, command.height].map(|size| size.map(popup_size));
            let launch = launch(server, pane, "-c", &command)?;
            overlays::open_popup(server, launch, width.as_ref(), height.as_ref())?;
        }
    }
    Ok(CommandReply::Started(OkReply {}))
}

fn popup_size(size: muster_config::PopupSize) -> PopupSize {
    match size {
        muster_config::PopupSize::Cells(cells) => PopupSize::Cells(cells),
        muster_config::PopupSize::Percent(share) => PopupSize::Percent(format!("{share}%")),
    }
}

fn invoke_action(
    server: &mut Server,
    action_id: String,
    pane: TerminalId,
    request: CommandInvoke,
) -> Outcome<CommandReply> {
    let selection = request.selection.map(|it| api::selected_text(server, &it)).transpose()?;
    let context = PluginContext {
        focused_pane_id: Some(server.pane_id(pane)),
        selected_text: request.selected_text.or(selection),
        invocation_source: Some("keybinding".to_owned()),
        ..PluginContext::default()
    };
    plugins::invoke(
        server,
        PluginActionInvoke { action_id, plugin_id: None, context: Some(context) },
    )
    .map(|reply| CommandReply::Action(Box::new(reply)))
}

fn launch(
    server: &Server,
    pane: TerminalId,
    option: &str,
    command: &CustomCommand,
) -> Result<Launch, ApiError> {
    let active = server.pane_info(pane)?;
    let variables = [
        ("ACTIVE_WORKSPACE_ID", Some(active.workspace_id)),
        ("ACTIVE_TAB_ID", Some(active.tab_id)),
        ("ACTIVE_PANE_ID", Some(active.pane_id)),
        ("ACTIVE_PANE_CWD", active.cwd),
    ];
    let argv = ["/bin/sh", option, &command.command].map(str::to_owned).into();
    Launch::new(server.running(pane)?.cwd(), Some(argv), background::environment(server, variables))
}

/// Nobody sees a detached command's output, so its failure is an alert.
fn detach(server: &Server, launch: Launch, command: CustomCommand) {
    server.spawn(|handle| async move {
        let reason = match background::run(launch).await {
            Ok(ended) if ended.exit_code == 0 => return,
            Ok(ended) => format!(
                "exit {} {}",
                ended.exit_code,
                ended.stderr.lines().last().unwrap_or_default()
            ),
            Err(error) => error.to_string(),
        };
        let [title, body] = [format!("{} failed", command.title()), reason]
            .map(|text| clean_label(&text).unwrap_or_default());
        handle.with(|server| server.alert(AlertKind::Failure.about(None, title, body)));
    });
}

pub fn edit_scrollback(server: &mut Server, request: PaneTarget) -> Outcome<OkReply> {
    let pane = server.find_pane(&request.pane_id)?;
    let all = PaneRead {
        source: ReadSource::RecentUnwrapped,
        lines: Some(usize::MAX),
        ..PaneRead::default()
    };
    let text = server.read(pane, &all)?.text;
    let failed = |error| api_error!("internal_error", "cannot save the scrollback: {error}");
    let file = tempfile::Builder::new()
        .prefix("scrollback-")
        .suffix(".txt")
        .tempfile_in(&server.paths.session_dir);
    let mut file = file.map_err(failed)?;
    file.write_all(text.as_bytes()).map_err(failed)?;
    let argv =
        ["/bin/sh", "-c", EDIT_SCRIPT, &file.path().to_string_lossy()].map(str::to_owned).into();
    let launch = Launch::new(server.new_cwd(None, Some(pane)), Some(argv), TextMap::new())?;
    let editor = overlays::open_overlay(server, pane, launch)?;
    file.disable_cleanup(true);
    server.placed_mut(editor)?.label = Some("scrollback".to_owned());
    Ok(OkReply {})
}
