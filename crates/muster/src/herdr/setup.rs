//! `muster worktree setup` and `trust`: a project's set-up command, and a person's consent to it.

use std::process::Stdio;
use std::time::Duration;

use anyhow::Context as _;
use muster_ledger::{Ledger, Setup};
use muster_protocol::api::*;

use crate::ledger::{self, human};
use crate::output::print_text;
use crate::{Context, Outcome, output::exit};

const SERVER_PATIENCE: Duration = Duration::from_secs(20);

pub fn trust(context: &Context) -> Outcome {
    trusted_setup(&ledger::open(context)?, context)?;
    print_text("the set-up command is trusted")
}

pub fn ask_and_run(context: &Context) -> Outcome {
    reported(context, |ledger| run(ledger, &trusted_setup(ledger, context)?))
}

pub fn run_if_trusted(context: &Context) -> Outcome {
    reported(context, |ledger| {
        let setup = find(ledger)?;
        if ledger.trusts_setup(&setup)? {
            return run(ledger, &setup);
        }
        let advice = "a person can review and run it with `muster worktree setup`";
        let command = muster_text::one_line(&setup.command, 200);
        Ok((
            SetupProgress::Skipped,
            format!("set-up skipped: `{command}` is not trusted; {advice}"),
        ))
    })
}

/// Tells the pane's server, for those who wait, when the set-up begins and how it ends.
fn reported(
    context: &Context,
    act: impl FnOnce(&Ledger) -> anyhow::Result<(SetupProgress, String)>,
) -> Outcome {
    let report = |progress, detail: &str| {
        let report = SetupReport {
            pane_id: muster_os::env::var("PANE_ID")?,
            progress,
            detail: detail.to_owned(),
        };
        context
            .api()
            .ok()?
            .with_timeout(SERVER_PATIENCE)
            .insist(op::WorktreeReportSetup(report))
            .ok()
    };
    report(SetupProgress::Running, "");
    let outcome = ledger::open(context).and_then(|ledger| act(&ledger));
    let (progress, detail) = outcome
        .unwrap_or_else(|error| (SetupProgress::Failed, format!("set-up failed: {error:#}")));
    print_text(format!("muster: {detail}"))?;
    report(progress, &detail);
    exit(progress == SetupProgress::Done)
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

fn run(ledger: &Ledger, setup: &Setup) -> anyhow::Result<(SetupProgress, String)> {
    let status = ledger::setup::run_here(ledger.project(), setup, Stdio::inherit())?;
    anyhow::ensure!(status.success(), "{status}");
    Ok((SetupProgress::Done, "set-up done".to_owned()))
}
