//! What a run tells the server: its row in the sidebar, and a pane for each working agent.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use muster_config::WORKFLOW_AGENT;
use muster_os::env;
use muster_os::paths::Paths;
use muster_protocol::api::{PaneReportMetadata, PaneSplit, Split, TabCreate, op};
use muster_workflow::progress::{CallState, Progress};
use muster_workflow::{CallId, Entry, Kind, Status, report};
use muster_workflow_host::{Observer, RunFolder, own_command};

use super::panes::api;
use crate::call::Api;

/// More agents than this get tabs of their own.
const MAX_SPLITS: usize = 4;

/// The pane that this process runs in. Reports are a courtesy: a failed one changes nothing.
#[derive(Clone)]
pub struct Pane {
    api: Api,
    id: String,
    agent: &'static str,
}

impl Pane {
    pub fn own(paths: &Paths, agent: &'static str) -> Option<Self> {
        Some(Self { api: api(paths), id: env::var("PANE_ID")?, agent })
    }

    /// By OSC 7501, as agents do. Unlike the API, it can say that a turn ended in an error.
    pub fn report(&self, state: &str, message: &str) {
        let message = BASE64_STANDARD.encode(message);
        let report = format!("\x1b]7501;state={state}:app={}:msg={message}\x1b\\", self.agent);
        let _ = io::stderr().write_all(report.as_bytes());
    }

    /// `doing` stands in for the word "working".
    pub fn describe<const N: usize>(
        &self,
        name: &str,
        doing: &str,
        tokens: [(&str, Option<String>); N],
    ) {
        let _ = self.api.call(op::PaneReportMetadata(PaneReportMetadata {
            pane_id: self.id.clone(),
            source: WORKFLOW_AGENT.to_owned(),
            display_agent: Some(name.to_owned()),
            state_labels: [("working".to_owned(), doing.to_owned())].into(),
            tokens: tokens.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
            ..PaneReportMetadata::default()
        }));
    }

    /// Without this, the end of the process would count as a crash.
    pub fn release(&self) {
        self.report("clear", "");
    }
}

/// Keeps the run's row in the sidebar up to date, and gives each agent a pane.
pub struct Sidebar {
    pane: Pane,
    run: RunFolder,
    cwd: PathBuf,
    /// The agents' panes in the run's tab, the largest first.
    splits: VecDeque<(CallId, String)>,
    /// Agents that began in the last update. One that is over by the next is not worth a pane.
    starting: Vec<CallId>,
}

impl Observer for Sidebar {
    fn update(&mut self, progress: &Progress, entries: &[Entry]) {
        if !entries.is_empty() {
            self.report(progress);
        }
        let is_running = |id: &CallId| progress.calls[id].state == CallState::Running;
        self.splits.retain(|(id, _)| is_running(id));
        let started = entries.iter().filter_map(|entry| match entry {
            Entry::Started(heading) if heading.kind == Kind::Agent => Some(heading.call),
            _ => None,
        });
        for id in std::mem::replace(&mut self.starting, started.collect()) {
            if is_running(&id) {
                self.open_watcher(id, &progress.calls[&id].heading.label);
            }
        }
    }
}

impl Sidebar {
    pub fn new(pane: Pane, run: RunFolder, cwd: PathBuf) -> Self {
        Self { pane, run, cwd, splits: VecDeque::new(), starting: Vec::new() }
    }

    fn report(&self, progress: &Progress) {
        let mut running = progress.calls_in(CallState::Running);
        match (running.find(|call| call.heading.kind == Kind::Approve), &progress.error) {
            (Some(call), _) => self.pane.report("blocked:kind=question", &call.heading.label),
            (_, Some(failure)) => self.pane.report("error", &failure.message),
            _ if progress.status == Status::Running => self.pane.report("working", ""),
            _ => self.pane.report("done", &report::summary(progress)),
        }
        let failed = Vec::from_iter(progress.calls_in(CallState::Failed));
        let labels = Vec::from_iter(failed.iter().map(|call| call.heading.label.as_str()));
        let phase = progress.phase.as_ref().map(|title| report::phase(progress, title));
        let tokens = [
            ("run", Some(progress.run_id.clone())),
            ("phases", Some(report::phases(progress))),
            ("agents", Some(report::agents(progress))),
            ("tokens", Some(report::tokens(progress))),
            ("failures", failed.first().map(|_| format!("✗ {}", labels.join(", ")))),
            ("last_error", failed.last().and_then(|call| call.error.clone())),
        ];
        self.pane.describe(&progress.name, phase.as_deref().unwrap_or("working"), tokens);
    }

    fn open_watcher(&mut self, id: CallId, label: &str) {
        let folder = self.run.folder.to_string_lossy();
        let Ok(command) = own_command(&["watch", &folder, &id.to_string()]) else { return };
        let (target, direction) = match self.splits.front() {
            Some((_, largest)) => (largest, Split::Down),
            None => (&self.pane.id, Split::Right),
        };
        let (cwd, command) = (Some(self.cwd.to_string_lossy().into_owned()), Some(command));
        let split = PaneSplit {
            target_pane_id: Some(target.clone()),
            cwd: cwd.clone(),
            command: command.clone(),
            ..PaneSplit::new(direction)
        };
        let (api, has_room) = (&self.pane.api, self.splits.len() < MAX_SPLITS);
        if let Some(Ok(created)) = has_room.then(|| api.call(op::PaneSplit(split))) {
            self.splits.push_front((id, created.pane.pane_id));
            self.splits.rotate_left(2.min(self.splits.len()));
        } else {
            let (workspace_id, label) = (env::var("WORKSPACE_ID"), Some(label.to_owned()));
            let tab = TabCreate { workspace_id, cwd, label, command, ..TabCreate::default() };
            // The run's pane may have been moved out of a workspace that is gone now.
            let anywhere = TabCreate { workspace_id: None, ..tab.clone() };
            let _ = api.call(op::TabCreate(tab)).or_else(|_| api.call(op::TabCreate(anywhere)));
        }
    }
}
