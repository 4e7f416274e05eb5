//! `workflow run`: from the command line to a run, here or in a pane, and then to its result.

use std::num::{NonZeroU64, NonZeroUsize};
use std::process::ExitCode;

use anyhow::Context as _;
use muster_workflow::journal::{FORMAT, Launch, Settings};
use muster_workflow::progress::Progress;
use muster_workflow::{Limits, Script, Source, Status, sha256};
use serde_json::{Value, json};

use super::display::{self, Display};
use super::library::{Library, read_small};
use super::store::{Run, now_unix_ms};
use super::{dry_run, live, panes};
use crate::output::Output;

#[derive(clap::Args)]
pub struct RunArgs {
    /// A workflow's name or file. With --resume, the default is the run's own
    #[arg(value_name = "NAME|FILE", required_unless_present = "resume")]
    target: Option<String>,
    /// The script's `args`
    #[arg(long, value_name = "JSON", value_parser = parse_json, allow_hyphen_values = true)]
    args: Option<Value>,
    /// Go through the script with placeholder answers, and start nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    pub options: Options,
}

// What `workflow run` and `harness build` have in common.
#[derive(clap::Args, Default)]
pub struct Options {
    /// The agent that answers [default: the first installed of claude, codex, gemini, qwen,
    /// opencode, copilot, pi]
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// An argument to add to the agent's command, such as one that lets it edit files
    #[arg(long = "agent-arg", value_name = "ARG", allow_hyphen_values = true)]
    agent_args: Vec<String>,
    /// The model for a tier, in place of the manifest's; an empty one is the agent's default
    #[arg(long = "model", value_name = "TIER=MODEL", value_parser = parse_tier)]
    models: Vec<(String, String)>,
    /// A shell command that answers instead of an agent: JSON request in, answer out
    #[arg(long, value_name = "CMD", conflicts_with_all = ["agent", "agent_args"])]
    runner_command: Option<String>,
    /// Output tokens after which agent() throws
    #[arg(long, value_name = "TOKENS")]
    budget: Option<u64>,
    /// Agents and checks that run at once [default: the processors less 2, from 2 to 16]
    #[arg(long, value_name = "N")]
    concurrency: Option<NonZeroUsize>,
    /// How long one agent or command may take [default: 3600]
    #[arg(long, value_name = "SECONDS")]
    call_timeout: Option<NonZeroU64>,
    /// Go on with this run, repeating only the calls that changed or never finished
    #[arg(long, value_name = "RUN")]
    pub resume: Option<String>,
    /// Run here, even if a server is running
    #[arg(long)]
    foreground: bool,
    /// Return as soon as the run has its pane
    #[arg(long, conflicts_with = "foreground")]
    detach: bool,
    #[command(flatten)]
    pub output: Output,
}

fn parse_json(text: &str) -> Result<Value, String> {
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("{error}; a text needs its own quotes, as in '\"text\"'"))
}

fn parse_tier(text: &str) -> Result<(String, String), &'static str> {
    let (tier, model) =
        text.split_once('=').ok_or("expected TIER=MODEL, such as opus=gpt-6-sol")?;
    Ok((tier.to_owned(), model.to_owned()))
}

impl Options {
    pub fn resuming(run_id: &str) -> Self {
        Self { resume: Some(run_id.to_owned()), ..Self::default() }
    }

    /// These options, over those of the launch before.
    fn settings(&self, mut settings: Settings) -> Settings {
        let answerer = (self.agent.clone(), self.runner_command.clone());
        if answerer != (None, None) && answerer != (settings.agent.clone(), None) {
            (settings.agent, settings.runner_command) = answerer;
            settings.agent_args.clear();
            settings.models.clear();
        }
        if !self.agent_args.is_empty() {
            settings.agent_args.clone_from(&self.agent_args);
        }
        settings.models.extend(self.models.iter().cloned());
        Settings {
            budget: self.budget.or(settings.budget),
            concurrency: self.concurrency.map(usize::from).or(settings.concurrency),
            call_timeout_seconds: self
                .call_timeout
                .map(u64::from)
                .or(settings.call_timeout_seconds),
            ..settings
        }
    }
}

/// A launch that has not begun.
pub struct Request {
    pub run: Run,
    pub library: Library,
    pub script: Script,
    pub args: Option<Value>,
    pub settings: Settings,
}

impl Request {
    /// What is not given comes from the run that `options` resumes.
    pub fn new(
        mut library: Library,
        source: Option<Source>,
        args: Option<Value>,
        options: &Options,
    ) -> anyhow::Result<Self> {
        let Some(id) = &options.resume else {
            let script = Script::parse(source.context("name a workflow")?)?;
            let settings = options.settings(Settings::default());
            return Ok(Self { run: Run::new(&library), library, script, args, settings });
        };
        let run = Run::find(&library, id)?;
        if run.is_running() {
            return Err(run.still_running());
        }
        let before = run.last_launch()?;
        library = Library::open(library.paths, &before.cwd)?;
        let source = match source.map_or_else(|| library.find(&before.origin), Ok) {
            Ok(source) => source,
            Err(error) => {
                crate::output::complain(format!("{error:#}; using the copy that last ran"));
                Source::new(before.origin, &read_small(&run.script_path())?)
            }
        };
        let (script, settings) = (Script::parse(source)?, options.settings(before.settings));
        Ok(Self { run, library, script, args: args.or(before.args), settings })
    }

    pub fn launch(&self, tree: Option<String>) -> Launch {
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
            live::Agents::new(&self.library, &self.settings).check_ready()?;
        }
        Ok(())
    }

    pub fn limits(&self) -> Limits {
        let processors = std::thread::available_parallelism().map_or(1, usize::from);
        let concurrency = self.settings.concurrency.unwrap_or(processors.clamp(4, 18) - 2);
        Limits { concurrency, budget: self.settings.budget, ..Limits::default() }
    }
}

pub fn run(args: RunArgs, library: Library) -> anyhow::Result<ExitCode> {
    let RunArgs { target, args, dry_run, options } = args;
    let source = target.map(|target| library.find(&target)).transpose()?;
    let request = Request::new(library, source, args, &options)?;
    if dry_run { dry_run::rehearse(request, options.output) } else { start(request, &options) }
}

pub fn start(request: Request, options: &Options) -> anyhow::Result<ExitCode> {
    request.check_ready()?;
    let in_pane = if options.foreground { None } else { panes::open(&request)? };
    let progress = match in_pane {
        Some(pane) if options.detach => {
            let progress = pane.run.progress()?;
            let text = || format!("{} runs in pane {}", progress.run_id, pane.pane_id);
            return options.output.result(&json!({"run": progress, "pane_id": pane.pane_id}), text);
        }
        Some(pane) => pane.follow()?,
        None if options.detach => anyhow::bail!("--detach needs a server: `muster server start`"),
        None => live::execute(request, vec![Box::new(Display::of_own_run())])?,
    };
    conclude(&progress, options.output)
}

/// Prints a run's value on standard output, and why it has none on standard error.
pub fn conclude(progress: &Progress, output: Output) -> anyhow::Result<ExitCode> {
    display::say(&display::conclusion(progress));
    output.result(&json!({ "run": progress }), || display::value(&progress.value))?;
    let succeeded = matches!(progress.status, Status::Completed | Status::DryRun);
    Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
