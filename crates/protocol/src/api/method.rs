//! The table of methods: each name, with its variant and its parameters.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::*;

records! {
    /// No parameters.
    #[derive(Default)]
    struct Empty {}
}

macro_rules! methods {
    ($($(#[$meta:meta])* $name:literal => $variant:ident($params:ty),)*) => {
        #[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
        #[serde(tag = "method", content = "params")]
        pub enum Method {$(
            $(#[$meta])*
            #[serde(rename = $name)]
            $variant($params),
        )*}

        impl Method {
            pub const NAMES: &[&str] = &[$($name),*];

            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $name,)*
                }
            }

            /// Decodes the parameters of the method called `name`. A null is as good as left out.
            pub fn from_parts(name: &str, mut params: Value) -> Result<Self, ApiError> {
                if let Value::Object(fields) = &mut params {
                    fields.retain(|_, value| !value.is_null());
                }
                match name {
                    $($name => serde_json::from_value(params).map(Self::$variant),)*
                    _ => return Err(ApiError::invalid_request(format!("unknown method {name:?}"))),
                }
                .map_err(|error| ApiError::invalid_request(format!("{name}: {error}")))
            }
        }
    };
}

// By hand, because the derived version compiles every method's decoder several times over.
impl<'de> Deserialize<'de> for Method {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Parts {
            method: String,
            params: Value,
        }
        let Parts { method, params } = Parts::deserialize(deserializer)?;
        Self::from_parts(&method, params).map_err(serde::de::Error::custom)
    }
}

methods! {
    "ping" => Ping(Empty),
    "server.stop" => ServerStop(Empty),
    "server.status" => ServerStatus(Empty),
    "session.undo_close" => SessionUndoClose(Empty),
    "server.reload_config" => ServerReloadConfig(Empty),
    "server.agent_manifests" => ServerAgentManifests(Empty),
    "server.reload_agent_manifests" => ServerReloadAgentManifests(Empty),
    "server.live_handoff" => ServerLiveHandoff(ServerLiveHandoff),
    "session.snapshot" => SessionSnapshot(Empty),
    "notification.show" => NotificationShow(NotificationShow),
    "client.window_title.set" => ClientWindowTitleSet(ClientWindowTitleSet),
    "client.window_title.clear" => ClientWindowTitleClear(Empty),
    "integration.list" => IntegrationList(Empty),
    "integration.install" => IntegrationInstall(IntegrationTarget),
    "integration.uninstall" => IntegrationUninstall(IntegrationTarget),
    "hook.report" => HookReport(HookReport),
    "command.invoke" => CommandInvoke(CommandInvoke),

    "workspace.create" => WorkspaceCreate(WorkspaceCreate),
    "workspace.list" => WorkspaceList(Empty),
    "workspace.get" => WorkspaceGet(WorkspaceTarget),
    "workspace.focus" => WorkspaceFocus(WorkspaceTarget),
    "workspace.rename" => WorkspaceRename(WorkspaceRename),
    "workspace.move" => WorkspaceMove(WorkspaceMove),
    "workspace.move_block" => WorkspaceMoveBlock(WorkspaceMoveBlock),
    "workspace.report_metadata" => WorkspaceReportMetadata(WorkspaceReportMetadata),
    "workspace.close" => WorkspaceClose(WorkspaceClose),

    "tab.create" => TabCreate(TabCreate),
    "tab.list" => TabList(WorkspaceFilter),
    "tab.get" => TabGet(TabTarget),
    "tab.focus" => TabFocus(TabTarget),
    "tab.rename" => TabRename(TabRename),
    "tab.move" => TabMove(TabMove),
    "tab.close" => TabClose(TabTarget),

    "worktree.list" => WorktreeList(WorktreeList),
    "worktree.create" => WorktreeCreate(WorktreeCreate),
    "worktree.open" => WorktreeOpen(WorktreeOpen),
    "worktree.remove" => WorktreeRemove(WorktreeRemove),

    "pane.list" => PaneList(WorkspaceFilter),
    "pane.get" => PaneGet(PaneTarget),
    "pane.current" => PaneCurrent(PaneCurrent),
    "pane.split" => PaneSplit(PaneSplit),
    "pane.close" => PaneClose(PaneTarget),
    "pane.rename" => PaneRename(PaneRename),
    "pane.reset" => PaneReset(PaneTarget),
    "pane.focus" => PaneFocus(PaneTarget),
    "pane.focus_direction" => PaneFocusDirection(PaneDirection),
    "pane.layout" => PaneLayout(PaneOrFocused),
    "pane.neighbor" => PaneNeighbor(PaneDirection),
    "pane.edges" => PaneEdges(PaneOrFocused),
    "pane.resize" => PaneResize(PaneResize),
    "pane.swap" => PaneSwap(PaneSwap),
    "pane.zoom" => PaneZoom(PaneZoom),
    "pane.move" => PaneMove(PaneMove),
    "pane.process_info" => PaneProcessInfo(PaneOrFocused),
    "pane.input.set" => PaneInputSet(PaneInputSet),
    "pane.send_text" => PaneSendText(PaneSendText),
    "pane.send_keys" => PaneSendKeys(PaneSendKeys),
    "pane.send_input" => PaneSendInput(PaneSendInput),
    "pane.read" => PaneRead(PaneRead),
    "pane.wait_for_output" => PaneWaitForOutput(PaneWaitForOutput),
    "pane.scroll" => PaneScroll(PaneScroll),
    "pane.edit_scrollback" => PaneEditScrollback(PaneTarget),
    "pane.selection.read" => PaneSelectionRead(PaneSelectionRead),
    "pane.copy_motion" => PaneCopyMotion(PaneCopyMotion),
    "pane.copy_search" => PaneCopySearch(PaneCopySearch),
    "pane.link.activate" => PaneLinkActivate(PaneLinkActivate),
    "terminal.open" => TerminalOpen(TerminalOpen),
    "layout.export" => LayoutExport(LayoutExport),
    "layout.apply" => LayoutApply(LayoutApply),
    "layout.set_split_ratio" => LayoutSetSplitRatio(LayoutSetSplitRatio),
    "popup.close" => PopupClose(Empty),

    "agent.list" => AgentList(Empty),
    "agent.get" => AgentGet(AgentTarget),
    "agent.read" => AgentRead(AgentRead),
    "agent.wait" => AgentWait(AgentWait),
    "agent.start" => AgentStart(AgentStart),
    "agent.prompt" => AgentPrompt(AgentPrompt),
    "agent.answer" => AgentAnswer(AgentAnswer),
    "agent.last" => AgentLast(AgentTarget),
    "agent.send_keys" => AgentSendKeys(AgentSendKeys),
    "agent.rename" => AgentRename(AgentRename),
    "agent.focus" => AgentFocus(AgentTarget),
    "agent.explain" => AgentExplain(AgentTarget),
    "agent.view.set" => AgentViewSet(AgentViewSet),
    "agent.view.clear" => AgentViewClear(AgentViewClear),
    "pane.report_agent" => PaneReportAgent(PaneReportAgent),
    "pane.report_agent_session" => PaneReportAgentSession(PaneReportAgentSession),
    "pane.release_agent" => PaneReleaseAgent(PaneReleaseAgent),
    "pane.clear_agent_authority" => PaneClearAgentAuthority(PaneClearAgentAuthority),
    "pane.report_metadata" => PaneReportMetadata(PaneReportMetadata),

    "plugin.link" => PluginLink(PluginLink),
    "plugin.list" => PluginList(PluginFilter),
    "plugin.unlink" => PluginUnlink(PluginTarget),
    "plugin.enable" => PluginEnable(PluginTarget),
    "plugin.disable" => PluginDisable(PluginTarget),
    "plugin.action.list" => PluginActionList(PluginFilter),
    "plugin.action.invoke" => PluginActionInvoke(Box<PluginActionInvoke>),
    "plugin.log.list" => PluginLogList(PluginLogList),
    "plugin.pane.open" => PluginPaneOpen(PluginPaneOpen),
    "plugin.pane.focus" => PluginPaneFocus(PaneTarget),
    "plugin.pane.close" => PluginPaneClose(PaneTarget),

    "events.subscribe" => EventsSubscribe(EventsSubscribe),
    "events.wait" => EventsWait(EventsWait),

    "work.inspect" => WorkInspect(WorkTarget),
    "work.log" => WorkLog(WorkLog),
    "work.diff" => WorkDiff(WorkTarget),
    "work.check" => WorkCheck(WorkTarget),
    "work.send_failure" => WorkSendFailure(WorkTarget),
    "work.decide" => WorkDecide(WorkDecide),
    "work.trust" => WorkTrust(WorkTrust),
    "work.close" => WorkClose(WorkTarget),
    "work.route" => WorkRoute(WorkRoute),
    "work.typed" => WorkTyped(WorkTyped),

    "goal.start" => GoalStart(LedgerCall),
    "goal.list" => GoalList(LedgerCall),
    "goal.show" => GoalShow(LedgerCall),
    "goal.close" => GoalClose(LedgerCall),
    "goal.block" => GoalBlock(LedgerCall),
    "goal.cancel" => GoalCancel(LedgerCall),
    "goal.resume" => GoalResume(LedgerCall),
    "task.add" => TaskAdd(LedgerCall),
    "task.depend" => TaskDepend(LedgerCall),
    "task.start" => TaskStart(LedgerCall),
    "task.done" => TaskDone(LedgerCall),
    "task.block" => TaskBlock(LedgerCall),
    "task.skip" => TaskSkip(LedgerCall),
    "task.list" => TaskList(LedgerCall),
    "criterion.add" => CriterionAdd(LedgerCall),
    "criterion.meet" => CriterionMeet(LedgerCall),
    "criterion.list" => CriterionList(LedgerCall),
    "evidence.add" => EvidenceAdd(LedgerCall),
    "evidence.run" => EvidenceRun(LedgerCall),
    "evidence.list" => EvidenceList(LedgerCall),
    "evidence.show" => EvidenceShow(LedgerCall),
    "evidence.retract" => EvidenceRetract(LedgerCall),
    "decision.open" => DecisionOpen(LedgerCall),
    "decision.list" => DecisionList(LedgerCall),
    "packet.export" => PacketExport(LedgerCall),
    "packet.check" => PacketCheck(LedgerCall),
    "ledger.verify" => LedgerVerify(LedgerCall),
    "ledger.finish" => LedgerFinish(LedgerCall),
    "ledger.next" => LedgerNext(LedgerCall),
    "ledger.resume" => LedgerResume(LedgerCall),
    "ledger.doctor" => LedgerDoctor(LedgerCall),
    "ledger.validate" => LedgerValidate(LedgerCall),
    "ledger.dashboard" => LedgerDashboard(LedgerCall),

    /// Refused with `feature_disabled`.
    "pane.graphics.info" => PaneGraphicsInfo(Empty),
    /// Refused with `feature_disabled`.
    "pane.graphics.set" => PaneGraphicsSet(Empty),
    /// Refused with `feature_disabled`.
    "pane.graphics.clear" => PaneGraphicsClear(Empty),
    /// Refused with `feature_disabled`.
    "pane.graphics.stream" => PaneGraphicsStream(Empty),
    /// Refused with `not_implemented`.
    "client_shell.surface.set" => ClientShellSurfaceSet(Empty),
    /// Refused with `not_implemented`.
    "product_announcement.dismiss" => ProductAnnouncementDismiss(Empty),
    /// Refused with `not_implemented`.
    "release_notes.dismiss" => ReleaseNotesDismiss(Empty),
}

impl Method {
    /// Why muster does not offer this method of herdr's, if it doesn't.
    pub fn refusal(&self) -> Option<ApiError> {
        let (code, reason) = match self {
            Self::PaneGraphicsInfo(_)
            | Self::PaneGraphicsSet(_)
            | Self::PaneGraphicsClear(_)
            | Self::PaneGraphicsStream(_) => {
                ("feature_disabled", "muster draws no image layers over panes")
            }
            Self::ClientShellSurfaceSet(_)
            | Self::ProductAnnouncementDismiss(_)
            | Self::ReleaseNotesDismiss(_) => {
                ("not_implemented", "it controls a part of herdr's own interface")
            }
            _ => return None,
        };
        Some(ApiError::new(code, format!("{} is not offered: {reason}", self.name())))
    }
}
