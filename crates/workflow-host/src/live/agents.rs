//! Answering `agent()`: through a manifest's headless command, or through the user's runner.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::process::Command;
use std::sync::{Mutex, OnceLock};

use anyhow::{Context as _, anyhow, bail};
use muster_detect::{Catalog, USER_FOLDER};
use muster_os::lock;
use muster_text::shorten;
use muster_workflow::headless::{Files, Headless};
use muster_workflow::journal::{Level, Settings};
use muster_workflow::{AgentCall, Outcome, Task, Tokens};
use serde_json::json;

use super::Shared;
use super::child::{self, Finished, Stream};
use super::transcript::Transcript;
use super::worktrees::AgentWorktree;
use crate::PendingRun;

const PREFERENCE: [&str; 7] = ["claude", "codex", "gemini", "qwen", "opencode", "copilot", "pi"];
const MAX_ACTIVITY_CHARS: usize = 4000;
const MAX_ERROR_CHARS: usize = 1000;
const QUOTED_STDERR_LINES: usize = 8;

pub struct Agents {
    settings: Settings,
    manifests: std::path::PathBuf,
    search_path: OsString,
    catalog: OnceLock<Mutex<Catalog>>,
    /// Warnings that have been given, each of which is given once.
    warned: Mutex<HashSet<String>>,
}

impl Agents {
    pub fn new(PendingRun { library, settings, environment, .. }: &PendingRun) -> Self {
        let search_path = match environment {
            Some(environment) => environment.get("PATH").map(OsString::from),
            None => std::env::var_os("PATH"),
        };
        Self {
            settings: settings.clone(),
            manifests: library.paths.config_dir.join(USER_FOLDER),
            search_path: search_path.unwrap_or_default(),
            catalog: OnceLock::new(),
            warned: Mutex::default(),
        }
    }

    /// Whether something is there to answer. It does not try a login.
    pub fn check_ready(&self) -> anyhow::Result<()> {
        if self.settings.runner_command.is_none() {
            self.choose(None)?;
        }
        Ok(())
    }

    fn choose(&self, wanted: Option<&str>) -> anyhow::Result<(String, Headless)> {
        match wanted.or(self.settings.agent.as_deref()) {
            Some(id) => Ok((id.to_owned(), self.headless(id)?)),
            None => (PREFERENCE.iter())
                .find_map(|id| Some((id.to_string(), self.headless(id).ok()?)))
                .with_context(|| {
                    let ids = PREFERENCE.join(", ");
                    format!("none of {ids} is on PATH; install one, or give --runner-command")
                }),
        }
    }

    fn headless(&self, id: &str) -> anyhow::Result<Headless> {
        let catalog = self.catalog.get_or_init(|| {
            let mut catalog = Catalog::bundled();
            catalog.set_files(muster_os::folder::read_toml_files(&self.manifests));
            Mutex::new(catalog)
        });
        let manifest = lock(catalog).get(id);
        let manifest = manifest.with_context(|| format!("no agent manifest has the id {id:?}"))?;
        let table = manifest.headless().with_context(|| {
            format!("{id}'s manifest has no [headless] table; add one, or give --runner-command")
        })?;
        let headless: Headless =
            table.clone().try_into().with_context(|| format!("in {id}'s [headless] table"))?;
        let program = headless.program().with_context(|| format!("{id}'s command is empty"))?;
        if !std::env::split_paths(&self.search_path).any(|folder| folder.join(program).is_file()) {
            bail!("{program} is not on PATH");
        }
        Ok(headless)
    }

    fn has_warned(&self, text: &str) -> bool {
        lock(&self.warned).contains(text)
    }

    fn warn_once(&self, shared: &Shared, text: String) {
        if lock(&self.warned).insert(text.clone()) {
            shared.note(Level::Warning, text);
        }
    }
}

pub fn ask(shared: &Shared, task: &Task, call: &AgentCall) -> anyhow::Result<Outcome> {
    let own = call.isolation.as_ref().filter(|_| call.worktree.is_none()).map(|_| task.key.short());
    let name = call.worktree.as_ref().or(own.as_ref());
    let worktree = name.map(|name| shared.worktrees.open(name, shared, task)).transpose()?;
    let transcript = Transcript::open(&shared.request.run, &task.key)?;
    let attempt = Attempt { shared, task, worktree: worktree.as_ref(), transcript };
    attempt.transcript.add(&format!("── prompt\n{}\n── {}", call.prompt, task.label));
    let outcome = match &shared.agents.settings.runner_command {
        Some(runner) => attempt.ask_runner(runner, call),
        None => attempt.ask_agent(call),
    };
    if let (Some(_), Some(worktree)) = (own, &worktree) {
        let notes = shared.worktrees.remove_if_unchanged(worktree).unwrap_or_default();
        notes.into_iter().for_each(|text| shared.note(Level::Log, text));
    }
    match &outcome {
        Ok(Outcome::Answer { text, .. }) => attempt.transcript.add(&format!("── answer\n{text}")),
        Ok(Outcome::Failed { error, .. }) => attempt.transcript.add(&format!("── failed\n{error}")),
        _ => {}
    }
    outcome
}

struct Attempt<'a> {
    shared: &'a Shared,
    task: &'a Task,
    worktree: Option<&'a AgentWorktree>,
    transcript: Transcript,
}

impl Attempt<'_> {
    fn command(&self, program: &str) -> Command {
        let cwd = self.worktree.map_or(&self.shared.request.library.cwd, |it| &it.cwd);
        let mut command = Command::new(program);
        command.current_dir(cwd).env("PWD", cwd);
        command.envs(self.worktree.into_iter().flat_map(|it| it.variables.clone()));
        command
    }

    fn ask_runner(&self, runner: &str, call: &AgentCall) -> anyhow::Result<Outcome> {
        let models = &self.shared.agents.settings.models;
        let request = json!({
            "prompt": call.prompt,
            "schema": call.schema,
            "model": call.model.as_ref().map(|tier| models.get(tier).unwrap_or(tier)),
            "label": self.task.label,
            "phase": self.task.phase,
            "effort": call.effort,
            "agent_type": call.agent_type,
            "tools": call.role.as_ref().and_then(|role| role.tools.as_ref()),
            "cli": call.cli,
        });
        let mut command = self.command("/bin/sh");
        command.args(["-c", runner]);
        let on_line = |stream, line: &str| {
            if stream == Stream::Error {
                self.transcript.add(line);
            }
        };
        let finished =
            child::run(self.shared, self.task.id, command, format!("{request}\n"), on_line)
                .context("cannot start the runner")?;
        // The shell's codes for a command that it could not start.
        if matches!(finished.code, 126 | 127) {
            bail!("cannot start the runner: {}", finished.stderr.trim());
        }
        if let Some(error) = self.failure(&finished, None) {
            return Ok(Outcome::Failed { error, tokens: Tokens::default() });
        }
        let text = finished.stdout.strip_suffix('\n').unwrap_or(&finished.stdout).to_owned();
        Ok(Outcome::Answer { tokens: Tokens::estimate(&call.prompt, &text), text })
    }

    fn ask_agent(&self, call: &AgentCall) -> anyhow::Result<Outcome> {
        let agents = &self.shared.agents;
        let (id, mut headless) = agents.choose(call.cli.as_deref())?;
        // The run's arguments and models are meant for the run's own agent.
        let is_default = call.cli.is_none() || agents.choose(None).is_ok_and(|(own, _)| own == id);
        let defaults = Settings::default();
        let settings = if is_default { &agents.settings } else { &defaults };
        headless.override_models(&settings.models);
        if let (Some(_), Some(home)) = (self.worktree, std::env::home_dir()) {
            let read = |file: &str| muster_os::file::read_text(home.join(file)).unwrap_or_default();
            headless.inherit_trust(&self.shared.request.library.cwd, read);
        }
        if agents.settings.allow_edits && !headless.allow_edits() {
            let warning = format!("{id} has no flag that allows edits, so its own settings decide");
            agents.warn_once(self.shared, warning);
        }
        let tier = call.model.as_deref().unwrap_or_default();
        let warning = format!(
            "{id} does not offer the model for {tier}, so its default answers; \
             choose one with --model {tier}=MODEL"
        );
        if !agents.has_warned(&warning) {
            let (outcome, stderr) = self.invoke(&id, &headless, call, &settings.agent_args)?;
            let lacks_model = matches!(&outcome, Outcome::Failed { error, .. }
                if headless.lacks_model(tier, error) || headless.lacks_model(tier, &stderr));
            if !lacks_model || settings.models.contains_key(tier) {
                return Ok(outcome);
            }
            agents.warn_once(self.shared, warning);
        }
        let call = AgentCall { model: None, ..call.clone() };
        Ok(self.invoke(&id, &headless, &call, &settings.agent_args)?.0)
    }

    /// The outcome, and the agent's standard error.
    fn invoke(
        &self,
        id: &str,
        headless: &Headless,
        call: &AgentCall,
        extra_args: &[String],
    ) -> anyhow::Result<(Outcome, String)> {
        let scratch = tempfile::tempdir()?;
        let [schema, usage] = ["schema.json", "usage.json"].map(|name| scratch.path().join(name));
        fs::write(&schema, json!(call.schema).to_string())?;
        let files = Files { schema: &schema.to_string_lossy(), usage: &usage.to_string_lossy() };
        let invocation = headless.invocation(call, &files).map_err(|why| {
            let role = call.agent_type.as_deref().unwrap_or_default();
            anyhow!(
                "{id} cannot keep to the `tools` of the role {role}: {why}; choose another --agent"
            )
        })?;
        for option in invocation.ignored {
            self.shared.agents.warn_once(
                self.shared,
                format!("{id} has no flag for `{option}`, which is ignored"),
            );
        }
        let (program, arguments) = invocation.argv.split_first().context("the command is empty")?;
        let mut command = self.command(program);
        command.args(arguments).args(extra_args);
        let on_line = |stream, line: &str| match stream {
            Stream::Error => self.transcript.add(line),
            Stream::Out => (headless.activity(line).iter())
                .for_each(|text| self.transcript.add(&shorten(text, MAX_ACTIVITY_CHARS))),
        };
        let finished = child::run(self.shared, self.task.id, command, invocation.stdin, on_line)
            .with_context(|| format!("cannot start {program}"))?;

        let reading =
            headless.read(&finished.stdout, &muster_os::file::read_text(usage).unwrap_or_default());
        if !reading.denied.is_empty() {
            let (label, tools) = (&self.task.label, reading.denied.join(", "));
            let text = format!(
                "{label}: {id} was not allowed to use {tools}; see --allow-edits and --agent-arg"
            );
            self.shared.note(Level::Warning, text);
        }
        let mut tokens = reading.tokens;
        let outcome = match (self.failure(&finished, reading.error), reading.answer) {
            (Some(error), _) => Outcome::Failed { error, tokens },
            (None, None) => Outcome::Failed { error: format!("{id} gave no answer"), tokens },
            (None, Some(text)) => {
                if tokens == Tokens::default() {
                    tokens = Tokens::estimate(&call.prompt, &text);
                }
                Outcome::Answer { text, tokens }
            }
        };
        Ok((outcome, finished.stderr))
    }

    fn failure(&self, finished: &Finished, reported: Option<String>) -> Option<String> {
        if let Some(limit) = &finished.cut_short {
            self.shared.note(Level::Capped, format!("{} was ended: {limit}", self.task.label));
            return Some(limit.clone());
        }
        let exited = (finished.code != 0).then(|| {
            let lines = Vec::from_iter(finished.stderr.trim().lines());
            let last = lines[lines.len().saturating_sub(QUOTED_STDERR_LINES)..].join("\n");
            format!("exit code {} {last}", finished.code).trim_end().to_owned()
        });
        reported.or(exited).map(|error| shorten(&error, MAX_ERROR_CHARS))
    }
}
