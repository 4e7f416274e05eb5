//! `hook.report`: finds the pane that an agent's hook speaks for, and passes its event on.

use std::time::Duration;

use muster_protocol::api::*;
use muster_session::TerminalId;

use crate::agents::{self, HookNote};
use crate::api::Outcome;
use crate::handle::off_loop;
use crate::{Handle, Server, usage, vitals, work};

/// After each of these pauses, the screens are searched for a prompt that a daemon reported. The
/// first lets every pane that was just given the same prompt show it.
const PROMPT_SEARCHES_MS: [u64; 3] = [300, 700, 1500];
/// How much of a prompt's end a screen has to show.
const PROMPT_TAIL_CHARS: usize = 40;

serve! {
    HookReport => report,
    IntegrationList => list_integrations,
    IntegrationInstall => install,
    IntegrationUninstall => uninstall,
}

pub async fn report(handle: &Handle, report: HookReport) -> Outcome<HookOutcomeReply> {
    let nothing = Ok(HookOutcomeReply { outcome: HookOutcome::default() });
    let (pane, is_own) = if agents::is_run_by_daemon(report.pid) {
        let Some(pane) = daemon_client(handle, &report).await else { return nothing };
        (pane, true)
    } else {
        let pane = handle.with(|server| server.find_pane(&report.pane_id))?;
        (pane, handle.with(|server| agents::is_own_process(server, pane, report.pid)))
    };
    // An agent that the pane's agent started has the same variables. Its edits are gated, but its
    // conversation and its turns are not the pane's.
    if is_own {
        handle.with(|server| {
            agents::note_hook(server, pane, note(&report));
            usage::note_window(server, pane, report.context_window);
            if let HookEvent::BeforeEdit { paths } = &report.event {
                paths.first().into_iter().for_each(|path| vitals::note_edit(server, pane, path));
            }
        });
    } else if !matches!(report.event, HookEvent::BeforeEdit { .. }) {
        return nothing;
    }
    Ok(HookOutcomeReply { outcome: work::hook(handle, pane, report.event).await })
}

async fn list_integrations(_: &Handle, _: Empty) -> Outcome<IntegrationListReply> {
    off_loop(|| Ok(muster_hooks::list())).await
}

async fn install(_: &Handle, request: IntegrationTarget) -> Outcome<IntegrationInstallReply> {
    off_loop(|| muster_hooks::install(request.target)).await
}

async fn uninstall(_: &Handle, request: IntegrationTarget) -> Outcome<IntegrationUninstallReply> {
    off_loop(|| muster_hooks::uninstall(request.target)).await
}

fn note(report: &HookReport) -> HookNote {
    let mut note = HookNote {
        agent: report.agent.clone(),
        session_id: report.session_id.clone(),
        session_path: report.session_path.clone(),
        ..HookNote::default()
    };
    match &report.event {
        HookEvent::Prompt { text } => note.prompt = Some(text.clone()),
        HookEvent::Stop { last_reply, .. } => note.last_reply.clone_from(last_reply),
        _ => {}
    }
    note
}

/// The pane that has the conversation, or for a new one, the pane that has just taken its prompt.
async fn daemon_client(handle: &Handle, report: &HookReport) -> Option<TerminalId> {
    let known = handle.with(|server| {
        server.session().panes().find(|&pane| {
            let conversation = agents::conversation(server, pane);
            conversation.is_some_and(|it| Some(&it.value) == report.session_id.as_ref())
                && agents::kind(server, pane) == Some(&report.agent)
        })
    });
    let (None, HookEvent::Prompt { text }) = (known, &report.event) else { return known };
    for pause in PROMPT_SEARCHES_MS {
        tokio::time::sleep(Duration::from_millis(pause)).await;
        if let Some(pane) = handle.with(|server| pane_with_prompt(server, report, text)) {
            return Some(pane);
        }
    }
    None
}

/// Of several, one without a conversation is likelier, then one in the same folder. A tie is no
/// answer, since a wrong pane would later resume the wrong conversation.
fn pane_with_prompt(server: &Server, report: &HookReport, prompt: &str) -> Option<TerminalId> {
    let unwrapped = |text: &str| text.split_whitespace().collect::<String>();
    let prompt = unwrapped(prompt);
    let start = prompt.char_indices().nth_back(PROMPT_TAIL_CHARS).map_or(0, |(at, _)| at);
    let likelihood = |id: TerminalId| {
        let pane = server.panes.get(&id)?;
        let takes_it = agents::kind(server, id) == Some(&report.agent)
            && agents::is_in_turn(server, id)
            && unwrapped(&pane.terminal.screen_text().concat()).contains(&prompt[start..]);
        let same_folder = report.cwd.as_deref() == pane.cwd().to_str();
        takes_it.then(|| ((agents::conversation(server, id).is_none(), same_folder), id))
    };
    let mut candidates: Vec<_> = server.session().panes().filter_map(likelihood).collect();
    candidates.sort_by_key(|&(likelihood, _)| likelihood);
    let (best, pane) = candidates.pop()?;
    candidates.last().is_none_or(|&(next, _)| next < best).then_some(pane)
}
