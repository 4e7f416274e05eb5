//! `harness build` and `harness audit`: the reading and writing around `muster_workflow::harness`.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context as _, bail};
use muster_os::file::{MAX_TEXT_BYTES, read, write_atomically};
use muster_workflow::harness::{
    self, Changes, Draft, FOLDERS, Files, MANIFEST, Mode, POINTER, Registry, Survey, Unbuildable,
};
use muster_workflow::{Status, bundled};
use serde::Deserialize;
use serde_json::{Value, json};

use super::launch::{self, Options, Request};
use super::library::{Library, files_under};
use super::reporting;
use super::store::{Run, now_unix_ms};
use crate::output::Output;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Have agents design a domain's harness, or extend or maintain it
    Build(Box<BuildArgs>),
    /// Find where the files and the manifest disagree, with no model
    Audit {
        #[command(flatten)]
        output: Output,
    },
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

pub fn run(command: Command, library: Library) -> anyhow::Result<ExitCode> {
    match command {
        Command::Build(args) => reporting(args.options.output, build(&args, library)),
        Command::Audit { output } => reporting(output, audit(&library, output)),
    }
}

fn build(args: &BuildArgs, library: Library) -> anyhow::Result<ExitCode> {
    let survey = match (&args.options.resume, &args.domain, &args.request) {
        (None, Some(domain), Some(request)) => {
            Some(json!(survey(args, domain, request, &library)?))
        }
        _ => None,
    };
    let request = Request::new(library, Some(bundled::harness()), survey, &args.options)?;
    let survey = Survey::deserialize(request.args.clone().unwrap_or_default());
    let survey = survey.ok().with_context(|| format!("{} built no harness", request.run.id))?;
    if args.domain.as_ref().is_some_and(|domain| *domain != survey.domain) {
        bail!("{} built the harness {}", request.run.id, survey.domain);
    }
    launch::start(request, &args.options)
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

fn last_good_build(library: &Library) -> Option<Run> {
    let origin = bundled::harness().origin;
    Run::of_project(library).into_iter().find(|run| {
        run.last_launch().is_ok_and(|launch| launch.origin == origin)
            && run.progress().is_ok_and(|progress| progress.status == Status::Completed)
    })
}

fn audit(library: &Library, output: Output) -> anyhow::Result<ExitCode> {
    let files = read_project(&library.project.root)?;
    let drift = harness::audit(&files);
    let registry = Registry::read(&files).ok().flatten().unwrap_or_default();
    let domains = Vec::from_iter(registry.harnesses.into_keys());
    output.result(&json!({"harnesses": domains, "drift": drift}), || {
        match (&drift[..], &domains[..]) {
            ([], []) => "This project has no harness.".to_owned(),
            ([], _) => format!("No drift in {}.", domains.join(", ")),
            _ => drift.iter().map(|one| format!("{} {}\n", one.path, one.problem)).collect(),
        }
    })?;
    Ok(if drift.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The texts in the places where a harness may live.
fn read_project(root: &Path) -> anyhow::Result<Files> {
    let found = FOLDERS.iter().flat_map(|folder| files_under(&root.join(folder)));
    let is_text =
        |path: &Path| path.extension().is_some_and(|e| e == "md" || e == "js" || e == "json");
    let mut files = Files::new();
    for path in found.filter(|path| is_text(path)).chain([MANIFEST, POINTER].map(|p| root.join(p)))
    {
        let name = path.strip_prefix(root)?.to_string_lossy().into_owned();
        let text = match read(&path, MAX_TEXT_BYTES) {
            // It is written back, so not a byte of it may be guessed at.
            Ok(bytes) if name == POINTER => {
                String::from_utf8(bytes).context("CLAUDE.md is not UTF-8")?
            }
            Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            Err(error) => return Err(error.into()),
        };
        files.insert(name, text);
    }
    Ok(files)
}

/// The services that `harness.js` calls.
pub fn serve(name: &str, input: Value, request: &Request) -> anyhow::Result<Value> {
    let survey = Survey::deserialize(request.args.clone().unwrap_or_default())?;
    let draft = Draft::deserialize(input)?;
    let root = &request.library.project.root;
    match name {
        "draft" => Ok(match survey.files(&draft) {
            Ok(files) => json!({"problems": survey.problems(&draft, &files), "files": files}),
            Err(problem) => json!({ "problems": [problem] }),
        }),
        "register" => {
            // Two builds must not each write a manifest that lacks the other.
            let _alone =
                muster_os::file::Lock::acquire(request.run.folder.with_file_name("register.lock"))?;
            let changes = survey.register(&draft, &read_project(root)?);
            let backup = request.run.folder.join(format!("replaced-{}", now_unix_ms()));
            apply(&changes.map_err(anyhow::Error::msg)?, root, &backup)
        }
        _ => bail!("there is no service {name:?}"),
    }
}

fn apply(changes: &Changes, root: &Path, backup: &Path) -> anyhow::Result<Value> {
    let written = Vec::from_iter(changes.write.iter().map(|(path, _)| path));
    for path in written.iter().copied().chain(&changes.remove) {
        match read(root.join(path), MAX_TEXT_BYTES) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            bytes => write_atomically(backup.join(path), bytes?)?,
        }
    }
    for (path, text) in &changes.write {
        let path = root.join(path);
        if path.exists() {
            write_atomically(&path, text)?;
        } else {
            // These are the project's files, so they get the usual permissions, not private ones.
            fs::create_dir_all(path.parent().unwrap_or(root))
                .and_then(|()| fs::write(&path, text))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    changes.remove.iter().try_for_each(|path| fs::remove_file(root.join(path)))?;
    Ok(json!({
        "written": written,
        "removed": changes.remove,
        "kept_as_found": changes.kept,
        "backup": backup.exists().then_some(backup),
    }))
}
