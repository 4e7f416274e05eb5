//! `harness build` and `harness audit`.

use anyhow::{Context as _, bail};
use muster_protocol::api::WorkflowRun;
use muster_workflow::harness::{self, Mode, Registry, Survey, Unbuildable};
use muster_workflow::{Status, bundled};
use muster_workflow_host::harness::read_project;
use muster_workflow_host::{Library, PendingRun, RunFolder};
use serde::Deserialize;
use serde_json::json;

use super::launch::{self, Options};
use crate::{Context, Outcome, output::exit};

commands! {
    enum Command(cx) {
        /// Have agents design a domain's harness, or extend or maintain it
        Build(it: BuildArgs) => build(&it, super::library(cx)?, cx),
        /// Find where the files and the manifest disagree, with no model
        Audit => audit(&super::library(cx)?, cx),
    }
}

#[derive(clap::Args)]
pub struct BuildArgs {
    /// The harness's name, such as `release-notes`
    #[arg(value_parser = parse_domain, required_unless_present = "resume")]
    domain: Option<String>,
    /// What it should do
    #[arg(required_unless_present = "resume")]
    request: Option<String>,
    /// Build from nothing, and replace this domain's files
    #[arg(long, group = "mode")]
    full: bool,
    /// Add only what is new
    #[arg(long, group = "mode")]
    extend: bool,
    /// Verify and register the files as they are, and bring back missing ones
    #[arg(long, group = "mode")]
    maintain: bool,
    #[command(flatten)]
    options: Options,
}

fn parse_domain(text: &str) -> Result<String, String> {
    harness::check_name(text).map(|()| text.to_owned())
}

fn build(args: &BuildArgs, library: Library, context: &Context) -> Outcome {
    let survey = match (&args.options.run.resume, &args.domain, &args.request) {
        (None, Some(domain), Some(request)) => {
            Some(json!(survey(args, domain, request, &library)?))
        }
        _ => None,
    };
    let workflow = Some(bundled::harness().origin);
    let asked = WorkflowRun { workflow, args: survey, ..args.options.asked(&library) };
    let request = PendingRun::new(library.clone(), &asked)?;
    let survey = Survey::deserialize(request.args.clone().unwrap_or_default());
    let survey = survey.ok().with_context(|| format!("{} built no harness", request.run.id))?;
    if args.domain.as_ref().is_some_and(|domain| *domain != survey.domain) {
        bail!("{} built the harness {}", request.run.id, survey.domain);
    }
    launch::start(asked, library, &args.options, context)
}

fn survey(
    args: &BuildArgs,
    domain: &str,
    request: &str,
    library: &Library,
) -> anyhow::Result<Survey> {
    if request.trim().is_empty() {
        bail!("say what the harness should do");
    }
    let modes =
        [(args.full, Mode::New), (args.extend, Mode::Extend), (args.maintain, Mode::Maintain)];
    let mode = modes.into_iter().find_map(|(chosen, mode)| chosen.then_some(mode));
    let files = read_project(&library.project.root)?;
    Survey::take(domain, request, mode, &files).map_err(|reason| {
        let quoted = shlex::try_quote(request).unwrap_or_default();
        let full = format!("a full build: muster harness build {domain} {quoted} --full");
        let resume = match last_good_build(library) {
            Some(run) => format!("muster harness build --resume {}", run.id),
            None => "muster harness build --resume RUN, but this machine has none".to_owned(),
        };
        match reason {
            Unbuildable::Unlisted(_) => anyhow::anyhow!("{reason}, so it needs {full}"),
            _ => anyhow::anyhow!(
                "{reason}, so a partial rebuild is not safe. There are two ways back:\n  \
                 {full}\n  a resume from the last good journal: {resume}"
            ),
        }
    })
}

fn last_good_build(library: &Library) -> Option<RunFolder> {
    let origin = bundled::harness().origin;
    RunFolder::of_project(library).into_iter().find(|run| {
        run.last_launch().is_ok_and(|launch| launch.origin == origin)
            && run.progress().is_ok_and(|progress| progress.status == Status::Completed)
    })
}

fn audit(library: &Library, context: &Context) -> Outcome {
    let files = read_project(&library.project.root)?;
    let drift = harness::audit(&files);
    let registry = Registry::read(&files).ok().flatten().unwrap_or_default();
    let domains = Vec::from_iter(registry.harnesses.into_keys());
    context.result(&json!({"harnesses": domains, "drift": drift}), || {
        match (&drift[..], &domains[..]) {
            ([], []) => "This project has no harness.".to_owned(),
            ([], _) => format!("No drift in {}.", domains.join(", ")),
            _ => drift.iter().map(|one| format!("{} {}\n", one.path, one.problem)).collect(),
        }
    })?;
    exit(drift.is_empty())
}
