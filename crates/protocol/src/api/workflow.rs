//! Workflows and their runs.

use std::num::{NonZeroU64, NonZeroUsize};

use muster_workflow_records::journal::Status;
use muster_workflow_records::progress::{CallProgress, Progress, Usage};
use muster_workflow_records::{CallId, Meta};
use serde_json::Value;

use super::{Description, Effect, Operation, Touches};

operations! {
    /// List the workflows on offer, and the project's latest runs.
    "workflow.list" WorkflowList(WorkflowPlace) -> WorkflowListReply, Reads, |_| Nothing;
    /// Start or resume a run in a new tab, and answer once it has begun. This consents to the
    /// commands that the script holds.
    "workflow.run" WorkflowRun(WorkflowRun) -> WorkflowStartedReply, Changes, |_| NewPane;
    /// Give a run's phases, calls and result. The default is the project's latest run.
    "workflow.get" WorkflowGet(WorkflowTarget) -> WorkflowRunReply, Reads, |_| Nothing;
    /// Stop a run, or skip one of its agents. The default is the project's only running one.
    "workflow.stop" WorkflowStop(WorkflowTarget) -> WorkflowStoppedReply, Changes, |_| Nothing;
}

replies! {
    "workflow_list" WorkflowListReply {
        workflows: Vec<WorkflowInfo>,
        /// The scripts that cannot run; `muster workflow lint` says why.
        broken: Vec<String>,
        runs: Vec<WorkflowRunInfo>,
    }
    "workflow_started" WorkflowStartedReply {
        run: Progress,
        pane_id: String,
        warning?: Option<String>,
    }
    "workflow_run" WorkflowRunReply {
        run: Progress,
        /// What a resume would run, if the run was cut short and its script is sound.
        workflow?: Option<WorkflowInfo>,
        /// The call that was asked for.
        call?: Option<CallProgress>,
        /// That call's prompt, activity and answer.
        transcript?: Option<String>,
    }
    "workflow_stopped" WorkflowStoppedReply { run: Progress, skipped?: Option<CallId> }
}

records! {
    /// Where workflows are looked up and run.
    #[derive(Default)]
    struct WorkflowPlace {
        /// Gives the workspace and the folder. Default: the caller's pane, or else the focused one.
        pane_id?: Option<String>,
        /// An absolute path, in place of that pane's folder.
        cwd?: Option<String>,
    }

    #[derive(Default)]
    struct WorkflowTarget {
        #[serde(flatten)]
        place: WorkflowPlace,
        run_id?: Option<String>,
        call?: Option<CallId>,
    }

    #[derive(Default)]
    struct WorkflowRun {
        #[serde(flatten)]
        place: WorkflowPlace,
        /// A name or a file. With `resume`, the default is the run's own.
        workflow?: Option<String>,
        /// The script's `args`.
        args?: Option<Value>,
        /// The same as a person types it: JSON, or else plain text.
        args_text?: Option<String>,
        /// Refuse unless the script is still the one that was shown.
        sha256?: Option<String>,
        focus?: bool,
        #[serde(flatten)]
        options: WorkflowOptions,
    }

    struct WorkflowInfo {
        #[serde(flatten)]
        meta: Meta,
        /// The script's path, or `bundled:NAME`.
        origin: String,
        sha256: String,
        /// The first argument of each `check()`, as written.
        commands: Vec<String>,
        /// The commands of the project's checks, by name, if the script has a `check()`.
        project_checks?: super::TextMap,
    }

    struct WorkflowRunInfo {
        run_id: String,
        name: String,
        status: Status,
        usage: Usage,
        started_unix_ms: u64,
    }

    // How a run's calls are answered. What is left out of a resume stays as it was.
    #[derive(Default, clap::Args)]
    struct WorkflowOptions {
        /// The agent that answers [default: the first installed of claude, codex, gemini, qwen,
        /// opencode, copilot, pi]
        #[arg(long, value_name = "ID")]
        agent?: Option<String>,
        /// Let the agents edit files without asking
        #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
        #[arg(default_missing_value = "true")]
        allow_edits?: Option<bool>,
        /// An argument to add to the agent's command
        #[arg(long = "agent-arg", value_name = "ARG", allow_hyphen_values = true)]
        agent_args?: Vec<String>,
        /// The model for a tier, in place of the manifest's; an empty one is the agent's default
        #[arg(long = "model", value_name = "TIER=MODEL", value_parser = parse_tier)]
        models?: Vec<TierModel>,
        /// A shell command that answers instead of an agent: JSON request in, answer out
        #[arg(long, value_name = "CMD", conflicts_with_all = ["agent", "agent_args"])]
        runner_command?: Option<String>,
        /// Output tokens after which agent() throws
        #[arg(long, value_name = "TOKENS")]
        budget?: Option<u64>,
        /// Agents and checks that run at once [default: the processors less 2, from 2 to 16]
        #[arg(long, value_name = "N")]
        concurrency?: Option<NonZeroUsize>,
        /// How long one agent or command may take [default: 3600]
        #[arg(long = "call-timeout", value_name = "SECONDS")]
        call_timeout_seconds?: Option<NonZeroU64>,
        /// Go on with this run, repeating only the calls that changed or never finished
        #[arg(long, value_name = "RUN")]
        resume?: Option<String>,
    }

    struct TierModel { tier: String, model: String }
}

impl WorkflowInfo {
    /// What a person must read before running it.
    pub fn consent_text(&self) -> String {
        let mut lines = vec![self.meta.description.clone(), self.origin.clone(), String::new()];
        lines.push(
            "Running a script consents to the commands that it holds, and that any script it \
             calls holds. They run as you, with no further question."
                .to_owned(),
        );
        lines.extend(self.commands.iter().map(|command| format!("  {command}")));
        lines.extend(self.commands.is_empty().then(|| "  None is written out in this one.".into()));
        let checks = self.project_checks.iter();
        lines.extend(checks.map(|(name, it)| format!("  the project's check {name:?} is: {it}")));
        lines.push(String::new());
        lines.extend(self.meta.phases.iter().map(|phase| {
            format!("{:<12} {}", phase.title, phase.detail.as_deref().unwrap_or_default())
        }));
        lines.extend(self.meta.when_to_use.clone());
        lines.join("\n").trim_end().to_owned()
    }
}

fn parse_tier(text: &str) -> Result<TierModel, &'static str> {
    let (tier, model) =
        text.split_once('=').ok_or("expected TIER=MODEL, such as opus=gpt-6-sol")?;
    Ok(TierModel { tier: tier.to_owned(), model: model.to_owned() })
}
