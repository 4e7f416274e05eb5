//! `muster worktree setup` and `trust`: a project's set-up command, and a person's consent to it.

use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use anyhow::Context as _;
use muster_protocol::api::{
    ApiError, Match, Method, NotificationShow, PaneWaitForOutput, ReadSource, Sound,
};
use muster_worktree::{Repository, SetupCommand};

use crate::call::Api;
use crate::context::Context;
use crate::ledger::human;
use crate::output::print_text;

const NOTIFY_TIME_LIMIT: Duration = Duration::from_secs(2);

pub fn trust(context: &Context) -> anyhow::Result<ExitCode> {
    obtain_trust(&find()?.0, context)?;
    print_text("the set-up command is trusted")
}

pub fn ask_and_run(context: &Context) -> anyhow::Result<ExitCode> {
    let (setup, checkout) = find()?;
    obtain_trust(&setup, context)?;
    run(&setup, checkout, context)
}

pub fn run_if_trusted(context: &Context) -> anyhow::Result<ExitCode> {
    let (setup, checkout) = find().context("set-up failed")?;
    if setup.is_trusted() {
        return run(&setup, checkout, context);
    }
    let advice = "a person can review and run it with `muster worktree setup`";
    print_text(format!(
        "muster: set-up skipped: `{}` is not trusted; {advice}",
        visible(&setup.text)
    ))?;
    Ok(ExitCode::FAILURE)
}

/// Waits for the last line of the set-up that a new worktree's first pane runs.
pub fn wait(pane_id: String, timeout_ms: Option<u64>, context: &Context) -> Result<(), ApiError> {
    let pattern = Match::Regex { value: "muster: set-up (done|failed|skipped)".to_owned() };
    let (source, lines) = (ReadSource::Recent, None);
    let request = PaneWaitForOutput { pane_id, source, pattern, lines, timeout_ms };
    let result = Api::new(context)?.call_json(Method::PaneWaitForOutput(request))?;
    let line = result["matched_line"].as_str().unwrap_or_default();
    match line.rsplit("muster: ").next().unwrap_or_default() {
        "set-up done" => Ok(()),
        trouble => Err(ApiError::new("worktree_setup_failed", trouble)),
    }
}

/// The command, and the checkout that we are in.
fn find() -> anyhow::Result<(SetupCommand, PathBuf)> {
    let repository = Repository::find(&std::env::current_dir()?)?;
    let setup = SetupCommand::find(&repository)?;
    Ok((setup.context("muster.toml has no `setup` under [worktree]")?, repository.source))
}

fn obtain_trust(setup: &SetupCommand, context: &Context) -> anyhow::Result<()> {
    if setup.is_trusted() {
        return Ok(());
    }
    let scripts = setup
        .scripts
        .iter()
        .map(|(name, bytes)| format!("--- {name}\n{}\n", String::from_utf8_lossy(bytes)));
    let shown =
        visible(&format!("{}The set-up command is: {}", scripts.collect::<String>(), setup.text));
    human::confirm(&format!("{shown}\nRun it in each new worktree of this repository?"), context)?;
    Ok(setup.trust()?)
}

/// An escape sequence could hide part of a command from its reviewer.
fn visible(text: &str) -> String {
    text.replace("\r\n", "\n")
        .replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}")
}

fn run(setup: &SetupCommand, checkout: PathBuf, context: &Context) -> anyhow::Result<ExitCode> {
    let mut shell = Command::new("/bin/sh");
    // What is typed meanwhile is meant for the prompt that follows.
    shell.args(["-c", &setup.text]).current_dir(&checkout).stdin(Stdio::null());
    let status = shell.status().context("set-up failed")?;
    if status.success() {
        return print_text("muster: set-up done");
    }
    print_text(format!("muster: set-up failed: {status}"))?;
    let notice = NotificationShow {
        title: "Worktree set-up failed".to_owned(),
        body: Some(checkout.display().to_string()),
        sound: Sound::Request,
        position: None,
    };
    // Without a server, the line above is all there is to say.
    let _ =
        Api::new(context)?.with_timeout(NOTIFY_TIME_LIMIT).call(Method::NotificationShow(notice));
    Ok(ExitCode::FAILURE)
}
