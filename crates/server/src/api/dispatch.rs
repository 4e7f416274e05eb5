//! The table from methods to their handlers. Scripts, keys and clicks all come through here.

use muster_protocol::api::{ApiError, Method, Reply};

use super::{
    Caller, Outcome, arrange, copying, layouts, moves, panes, session, subscriptions, tabs, text,
    workspaces,
};
use crate::handle::off_loop;
use crate::{
    Handle, Server, agents, commands, hooks, metadata, plugins, survival, work, worktrees,
};

/// Handles the methods that wait, and hands the rest to `answer`.
pub async fn dispatch(handle: &Handle, caller: Caller, method: Method) -> Outcome {
    let actor = handle.with(|server| super::reach::check(server, caller, &method))?;
    match method {
        Method::PaneWaitForOutput(request) => text::wait_for_output(handle, request).await,
        Method::ServerLiveHandoff(request) => survival::live_handoff(handle, request).await,
        Method::EventsWait(request) => subscriptions::wait(handle, request).await,
        Method::WorktreeList(request) => worktrees::list(handle, request).await,
        Method::WorktreeCreate(request) => worktrees::create(handle, caller, request).await,
        Method::WorktreeOpen(request) => worktrees::open(handle, request).await,
        Method::WorktreeRemove(request) => worktrees::remove(handle, request).await,
        Method::PluginLink(_)
        | Method::PluginUnlink(_)
        | Method::PluginEnable(_)
        | Method::PluginDisable(_) => plugins::change(handle, method).await,
        Method::HookReport(request) => hooks::report(handle, request).await,
        Method::IntegrationList(_) => off_loop(|| Ok(muster_hooks::list())).await,
        Method::IntegrationInstall(it) => off_loop(|| muster_hooks::install(it.target)).await,
        Method::IntegrationUninstall(it) => off_loop(|| muster_hooks::uninstall(it.target)).await,
        Method::PaneRead(request) => text::read(handle, request).await,
        Method::AgentRead(request) => agents::read(handle, request).await,
        Method::AgentWait(request) => agents::wait(handle, request).await,
        Method::AgentStart(request) => agents::start(handle, actor, request).await,
        Method::AgentPrompt(request) => agents::prompt(handle, request).await,
        Method::AgentAnswer(request) => agents::answer(handle, actor, request).await,
        Method::WorkInspect(request) => work::inspect(handle, request).await,
        Method::WorkLog(request) => work::log(handle, request).await,
        Method::WorkDiff(request) => work::diff(handle, request).await,
        Method::WorkCheck(request) => work::check(handle, request).await,
        Method::WorkSendFailure(request) => work::send_failure(handle, request).await,
        Method::WorkDecide(request) => work::decide(handle, caller, request).await,
        Method::WorkTrust(request) => work::trust(handle, caller, request).await,
        Method::WorkClose(request) => work::close(handle, request).await,
        Method::WorkRoute(request) => work::route(handle, request).await,
        method if work::is_ledger_call(&method) => work::ledger_call(handle, method).await,
        method => handle
            .with(|server| agents::acting(server, actor, |server| answer(server, caller, method))),
    }
}

fn answer(server: &mut Server, caller: Caller, method: Method) -> Outcome {
    match method {
        Method::Ping(_) => session::ping(),
        Method::ServerStop(_) => session::stop(server),
        Method::ServerStatus(_) => Ok(survival::status(server)),
        Method::SessionUndoClose(_) => survival::undo_close(server),
        Method::ServerReloadConfig(_) => session::reload_config(server),
        Method::SessionSnapshot(_) => session::snapshot(server),
        Method::NotificationShow(request) => session::notify(server, request),
        Method::ClientWindowTitleSet(request) => session::set_window_title(server, &request.title),
        Method::ClientWindowTitleClear(_) => session::set_window_title(server, ""),

        Method::WorkspaceCreate(request) => workspaces::create(server, request),
        Method::WorkspaceList(_) => workspaces::list(server),
        Method::WorkspaceGet(request) => workspaces::get(server, request),
        Method::WorkspaceFocus(request) => workspaces::focus(server, request),
        Method::WorkspaceRename(request) => workspaces::rename(server, request),
        Method::WorkspaceMove(request) => workspaces::move_one(server, request),
        Method::WorkspaceMoveBlock(request) => workspaces::move_block(server, request),
        Method::WorkspaceClose(request) => workspaces::close(server, caller, request),

        Method::TabCreate(request) => tabs::create(server, request),
        Method::TabList(request) => tabs::list(server, request),
        Method::TabGet(request) => tabs::get(server, request),
        Method::TabFocus(request) => tabs::focus(server, request),
        Method::TabRename(request) => tabs::rename(server, request),
        Method::TabMove(request) => tabs::move_to(server, request),
        Method::TabClose(request) => tabs::close(server, caller, request),

        Method::PaneList(request) => panes::list(server, request),
        Method::PaneGet(request) => panes::get(server, request),
        Method::PaneCurrent(request) => panes::current(server, request),
        Method::PaneSplit(request) => panes::split(server, request),
        Method::PaneClose(request) => panes::close(server, caller, request),
        Method::PaneReset(request) => panes::reset(server, request),
        Method::PaneRename(request) => panes::rename(server, request),
        Method::PaneFocus(request) => panes::focus(server, request),
        Method::PaneProcessInfo(request) => panes::process_info(server, request),
        Method::PaneInputSet(request) => panes::set_input(server, request),
        Method::PaneFocusDirection(request) => arrange::focus_direction(server, request),
        Method::PaneLayout(request) => arrange::layout(server, request),
        Method::PaneNeighbor(request) => arrange::neighbor(server, request),
        Method::PaneEdges(request) => arrange::edges(server, request),
        Method::PaneResize(request) => arrange::resize(server, request),
        Method::PaneSwap(request) => arrange::swap(server, request),
        Method::PaneZoom(request) => arrange::zoom(server, request),
        Method::PaneMove(request) => moves::move_pane(server, request),
        Method::PaneSendText(request) => text::send_text(server, request),
        Method::PaneSendKeys(request) => text::send_keys(server, request),
        Method::PaneSendInput(request) => text::send_input(server, request),
        Method::PaneScroll(request) => copying::scroll(server, request),
        Method::PaneSelectionRead(request) => copying::read_selection(server, request),
        Method::PaneCopyMotion(request) => copying::motion(server, request),
        Method::PaneCopySearch(request) => copying::search(server, request),
        Method::PaneLinkActivate(request) => copying::activate_link(server, request),
        Method::TerminalOpen(request) => panes::open_terminal(server, request),
        Method::LayoutExport(request) => layouts::export(server, request),
        Method::LayoutApply(request) => layouts::apply(server, request),
        Method::LayoutSetSplitRatio(request) => layouts::set_split_ratio(server, request),

        Method::PaneReportMetadata(request) => metadata::report_pane(server, request),
        Method::WorkspaceReportMetadata(request) => metadata::report_workspace(server, request),
        Method::AgentViewSet(request) => metadata::view::set(server, request),
        Method::AgentViewClear(request) => metadata::view::clear(server, request),
        Method::CommandInvoke(request) => commands::invoke(server, request),
        Method::PaneEditScrollback(request) => commands::edit_scrollback(server, request),
        Method::PopupClose(_) => commands::passing::close_popup(server),
        Method::PluginList(request) => plugins::list(server, request),
        Method::PluginActionList(request) => plugins::list_actions(server, request),
        Method::PluginActionInvoke(request) => plugins::invoke(server, *request),
        Method::PluginLogList(request) => plugins::list_logs(server, request),
        Method::PluginPaneOpen(request) => plugins::open_pane(server, request),
        Method::PluginPaneFocus(request) => plugins::focus_pane(server, request),
        Method::PluginPaneClose(request) => plugins::close_pane(server, request),
        Method::AgentList(_) => Ok(Reply::AgentList { agents: agents::list(server) }),
        Method::AgentGet(request) => agents::get(server, request),
        Method::AgentLast(request) => agents::last(server, request),
        Method::AgentSendKeys(request) => agents::send_keys(server, request),
        Method::AgentRename(request) => agents::rename(server, request),
        Method::AgentFocus(request) => agents::focus(server, request),
        Method::AgentExplain(request) => agents::explain(server, request),
        Method::PaneReportAgent(report) => agents::report_state(server, report, caller.pid),
        Method::PaneReportAgentSession(report) => {
            agents::report_session(server, report, caller.pid)
        }
        Method::PaneReleaseAgent(request) => agents::release(server, request),
        Method::PaneClearAgentAuthority(request) => agents::clear_authority(server, request),
        Method::ServerAgentManifests(_) => agents::manifest_status(server),
        Method::ServerReloadAgentManifests(_) => agents::reload_manifests(server),

        Method::WorkTyped(request) => work::typed(server, request),
        method => Err(method.refusal().unwrap_or_else(|| {
            ApiError::new("not_implemented", format!("{} is not offered here", method.name()))
        })),
    }
}
