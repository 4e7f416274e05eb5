//! From what a caller asks for to a run that is ready to begin.

use anyhow::{Context as _, ensure};
use muster_os::env::Environment;
use muster_os::now_unix_ms;
use muster_protocol::api::{WorkflowOptions, WorkflowRun};
use muster_workflow::journal::{FORMAT, Launch, Settings};
use muster_workflow::{Limits, Script, Source, sha256};
use serde_json::Value;

use crate::library::{Library, read_small};
use crate::live::Agents;
use crate::store::RunFolder;

/// The options, over the settings of the launch before.
fn settings(options: &WorkflowOptions, mut settings: Settings) -> Settings {
    let answerer = (options.agent.clone(), options.runner_command.clone());
    if answerer != (None, None) && answerer != (settings.agent.clone(), None) {
        (settings.agent, settings.runner_command) = answerer;
        settings.agent_args.clear();
        settings.models.clear();
    }
    if !options.agent_args.is_empty() {
        settings.agent_args.clone_from(&options.agent_args);
    }
    settings.models.extend(options.models.iter().map(|it| (it.tier.clone(), it.model.clone())));
    let call_timeout_seconds = options.call_timeout_seconds.map(u64::from);
    Settings {
        allow_edits: options.allow_edits.unwrap_or(settings.allow_edits),
        budget: options.budget.or(settings.budget),
        concurrency: options.concurrency.map(usize::from).or(settings.concurrency),
        call_timeout_seconds: call_timeout_seconds.or(settings.call_timeout_seconds),
        ..settings
    }
}

/// A launch that has not begun.
pub struct PendingRun {
    pub run: RunFolder,
    pub library: Library,
    pub script: Script,
    pub args: Option<Value>,
    pub settings: Settings,
    /// What its pane and its agents get, in place of the server's environment.
    pub environment: Option<Environment>,
    /// What the caller should know before it begins.
    pub warning: Option<String>,
}

impl PendingRun {
    /// What is not given comes from the run that is resumed.
    pub fn new(library: Library, asked: &WorkflowRun) -> anyhow::Result<Self> {
        let source = asked.workflow.as_ref().map(|target| library.find(target)).transpose()?;
        let typed =
            |text: &String| serde_json::from_str(text).unwrap_or_else(|_| text.as_str().into());
        let args = asked.args.clone().or_else(|| asked.args_text.as_ref().map(typed));
        let pending = Self::resolve(library, source, args, &asked.options)?;
        let Source { origin, text } = &pending.script.source;
        let is_as_shown = asked.sha256.as_ref().is_none_or(|shown| *shown == sha256(text));
        ensure!(is_as_shown, "{origin} has changed since it was shown");
        Ok(pending)
    }

    fn resolve(
        library: Library,
        source: Option<Source>,
        args: Option<Value>,
        options: &WorkflowOptions,
    ) -> anyhow::Result<Self> {
        let Some(id) = &options.resume else {
            let script = Script::parse(source.context("name a workflow")?)?;
            let settings = settings(options, Settings::default());
            return Ok(Self::of(RunFolder::new(&library), library, script, args, settings));
        };
        let run = RunFolder::find(&library, id)?;
        if run.is_running() {
            return Err(run.still_running());
        }
        let before = run.last_launch()?;
        let library = Library::open(library.paths, &before.cwd)?;
        let (source, warning) = match source.map_or_else(|| library.find(&before.origin), Ok) {
            Ok(source) => (source, None),
            Err(error) => (
                Source::new(before.origin, &read_small(&run.script_path())?),
                Some(format!("{error:#}; using the copy that last ran")),
            ),
        };
        let (script, settings) = (Script::parse(source)?, settings(options, before.settings));
        Ok(Self { warning, ..Self::of(run, library, script, args.or(before.args), settings) })
    }

    pub(crate) fn of(
        run: RunFolder,
        library: Library,
        script: Script,
        args: Option<Value>,
        settings: Settings,
    ) -> Self {
        Self { run, library, script, args, settings, environment: None, warning: None }
    }

    pub(crate) fn launch(&self, tree: Option<String>) -> Launch {
        let Script { source, meta, .. } = &self.script;
        Launch {
            format: FORMAT,
            run_id: self.run.id.clone(),
            name: meta.name.clone(),
            origin: source.origin.clone(),
            script_sha256: sha256(&source.text),
            phases: meta.phases.iter().map(|phase| phase.title.clone()).collect(),
            args: self.args.clone(),
            cwd: self.library.cwd.clone(),
            settings: self.settings.clone(),
            tree,
            unix_ms: now_unix_ms(),
        }
    }

    /// Whether something is there to answer, if the script will ask.
    pub fn check_ready(&self) -> anyhow::Result<()> {
        if self.script.calls_agents || self.settings.agent.is_some() {
            Agents::new(self).check_ready()?;
        }
        Ok(())
    }

    pub(crate) fn limits(&self) -> Limits {
        let processors = std::thread::available_parallelism().map_or(1, usize::from);
        let concurrency = self.settings.concurrency.unwrap_or(processors.clamp(4, 18) - 2);
        Limits { concurrency, budget: self.settings.budget, ..Limits::default() }
    }
}
