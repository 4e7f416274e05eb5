//! `workflow.list`, `get` and `stop`, which need no server.

use std::collections::HashSet;

use anyhow::{Context as _, bail};
use muster_ledger::Settings;
use muster_protocol::api::{
    WorkflowInfo, WorkflowListReply, WorkflowRun, WorkflowRunInfo, WorkflowRunReply,
    WorkflowStoppedReply, WorkflowTarget,
};
use muster_workflow::progress::Progress;
use muster_workflow::{Script, sha256};

use crate::{Library, PendingRun, RunFolder, Tail, retention};

/// Older runs are listed only while they are going.
const LISTED_RUNS: usize = 20;

impl Library {
    pub fn list(&self) -> WorkflowListReply {
        retention::prune(self);
        let (mut workflows, mut broken) = (Vec::<WorkflowInfo>::new(), Vec::new());
        let mut seen = HashSet::new();
        for source in self.sources().filter(|source| seen.insert(source.origin.clone())) {
            match Script::parse(source) {
                Ok(script) if workflows.iter().any(|it| it.meta.name == script.meta.name) => {}
                Ok(script) => workflows.push(self.describe(&script)),
                Err(rejected) => broken.push(rejected.source_file.origin),
            }
        }
        let runs = RunFolder::of_project(self).into_iter().enumerate();
        let runs = runs.filter(|(age, run)| *age < LISTED_RUNS || run.is_running());
        let runs = runs.filter_map(|(_, run)| {
            let Progress { run_id, name, status, usage, started_unix_ms, .. } =
                run.progress().ok()?;
            Some(WorkflowRunInfo { run_id, name, status, usage, started_unix_ms })
        });
        WorkflowListReply { workflows, broken, runs: runs.collect() }
    }

    pub fn describe(&self, script: &Script) -> WorkflowInfo {
        let settings = (!script.commands.is_empty()).then(|| Settings::load(&self.project.root));
        let checks = settings.into_iter().flatten().flat_map(|settings| settings.checks);
        WorkflowInfo {
            meta: script.meta.clone(),
            origin: script.source.origin.clone(),
            sha256: sha256(&script.source.text),
            commands: script.commands.clone(),
            project_checks: checks.map(|check| (check.name, check.command)).collect(),
        }
    }

    pub fn run_or_latest(&self, id: Option<&str>) -> anyhow::Result<RunFolder> {
        let latest = || RunFolder::of_project(self).into_iter().next();
        id.map_or_else(
            || latest().context("this project has no runs"),
            |id| RunFolder::find(self, id),
        )
    }

    pub fn get(&self, target: &WorkflowTarget) -> anyhow::Result<WorkflowRunReply> {
        let folder = self.run_or_latest(target.run_id.as_deref())?;
        let run = folder.progress()?;
        let call = target.call.map(|id| {
            run.calls.get(&id).cloned().with_context(|| format!("{} has no call {id}", folder.id))
        });
        let call = call.transpose()?;
        let transcript = call.as_ref().map(|call| {
            let bytes = Tail::new(&folder.call_file(&call.heading.key, "log")).lines();
            String::from_utf8_lossy(&bytes).into_owned()
        });
        let mut resume = WorkflowRun::default();
        resume.options.resume = Some(folder.id);
        let next = run.status.is_cut_short().then(|| PendingRun::new(self.clone(), &resume).ok());
        let workflow = next.flatten().map(|next| next.library.describe(&next.script));
        Ok(WorkflowRunReply { run, workflow, call, transcript })
    }

    pub fn stop(&self, target: &WorkflowTarget) -> anyhow::Result<WorkflowStoppedReply> {
        let folder = match &target.run_id {
            Some(id) => RunFolder::find(self, id)?,
            None => {
                let mut runs = RunFolder::of_project(self);
                runs.retain(RunFolder::is_running);
                match &runs[..] {
                    [] => bail!("nothing is running in this project"),
                    [run] => run.clone(),
                    _ => bail!("several runs are going; name one"),
                }
            }
        };
        match target.call {
            Some(call) => folder.skip(call)?,
            None => folder.stop()?,
        }
        Ok(WorkflowStoppedReply { run: folder.progress()?, skipped: target.call })
    }
}
