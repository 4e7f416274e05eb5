//! `muster worktree setup` and `trust`: a project's set-up command, and a person's consent to it.

use std::process::{ExitCode, Stdio};
use std::time::Duration;

use anyhow::Context as _;
use muster_ledger::{Ledger, Setup};
use muster_protocol::api::*;

use crate::call::Api;
use crate::context::Context;
use crate::ledger::{self, human};
use crate::output::print_text;

const NOTIFY_TIME_LIMIT: Duration = Duration::from_secs(2);

pub fn trust(context: &Context) -> anyhow::Result<ExitCode> {
    trusted_setup(&ledger::open(context)?, context)?;
    print_text("the set-up command is trusted")
}

pub fn ask_and_run(context: &Context) -> anyhow::Result<ExitCode> {
    let ledger = ledger::open(context)?;
    run(&ledger, &trusted_setup(&ledger, context)?, context)
}

pub fn run_if_trusted(context: &Context) -> anyhow::Result<ExitCode> {
    let ledger = ledger::open(context).context("set-up failed")?;
    let setup = find(&ledger).context("set-up failed")?;
    if ledger.trusts_setup(&setup)? {
        return run(&ledger, &setup, context);
    }
    let advice = "a person can review and run it with `muster worktree setup`";
    let command = muster_ledger::text::one_line(&setup.command, 200);
    print_text(format!("muster: set-up skipped: `{command}` is not trusted; {advice}"))?;
    Ok(ExitCode::FAILURE)
}

/// Waits for the last line of the set-up that a new worktree's first pane runs.
pub fn wait(pane_id: String, timeout_ms: Option<u64>, context: &Context) -> Result<(), ApiError> {
    let pattern = Match::Regex { value: "muster: set-up (done|failed|skipped)".to_owned() };
    let (source, lines) = (ReadSource::Recent, None);
    let request = PaneWaitForOutput { pane_id, source, pattern, lines, timeout_ms };
    let result = Api::new(context)?.call_json(op::PaneWaitForOutput(request))?;
    let line = result["matched_line"].as_str().unwrap_or_default();
    match line.rsplit("muster: ").next().unwrap_or_default() {
        "set-up done" => Ok(()),
        trouble => Err(ApiError::new("worktree_setup_failed", trouble)),
    }
}

fn find(ledger: &Ledger) -> anyhow::Result<Setup> {
    ledger.project().definition()?.setup.context("muster.toml has no `setup` under [worktree]")
}

/// The set-up is part of the one definition, so a person is shown all that changed in that.
fn trusted_setup(ledger: &Ledger, context: &Context) -> anyhow::Result<Setup> {
    if !ledger.trusts_setup(&find(ledger)?)? {
        let request = ledger.trust_request()?;
        let question = format!("{}\nLet muster run this, also by itself?", request.change);
        ledger.trust(&request.definition_sha256, human::confirm(&question, context)?)?;
    }
    let setup = find(ledger)?;
    anyhow::ensure!(ledger.trusts_setup(&setup)?, "the set-up changed again after it was shown");
    Ok(setup)
}

fn run(ledger: &Ledger, setup: &Setup, context: &Context) -> anyhow::Result<ExitCode> {
    let project = ledger.project();
    let status =
        ledger::setup::run_here(project, setup, Stdio::inherit()).context("set-up failed")?;
    if status.success() {
        return print_text("muster: set-up done");
    }
    print_text(format!("muster: set-up failed: {status}"))?;
    let notice = NotificationShow {
        title: "Worktree set-up failed".to_owned(),
        body: Some(project.root.display().to_string()),
        sound: Sound::Request,
        position: None,
    };
    // Without a server, the line above is all there is to say.
    let _ = Api::new(context)?.with_timeout(NOTIFY_TIME_LIMIT).call(op::NotificationShow(notice));
    Ok(ExitCode::FAILURE)
}
