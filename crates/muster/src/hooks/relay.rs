//! `muster hook`: one event from an agent to the pane's server, and the answer back.
//!
//! Whatever goes wrong, it exits with 0 and lets the agent go on.

use std::io::{self, Read};
use std::process::ExitCode;

use anyhow::bail;
use muster_hooks::Integration;
use muster_os::env;
use muster_protocol::api::*;

use crate::output::print_json;
use crate::{Context, Outcome};

/// An event holds all that a tool is about to write.
const MAX_EVENT_BYTES: u64 = 64 << 20;

pub fn run(agent: &str, event: Option<&str>, context: &Context) -> Outcome {
    if let Err(error) = relay(agent, event, context)
        && env::var("LOG").is_some()
    {
        // Some agents show a hook's standard error, or take it for its answer.
        crate::output::complain(&error);
    }
    Ok(ExitCode::SUCCESS)
}

fn relay(agent: &str, event: Option<&str>, context: &Context) -> anyhow::Result<()> {
    let mut input = Vec::new();
    io::stdin().take(MAX_EVENT_BYTES).read_to_end(&mut input)?;
    let Some(pane) = env::var("PANE_ID") else { bail!("this is not a pane of muster") };
    let integration = Integration::named(agent)?;
    let Some(call) = integration.hear(pane, event, &serde_json::from_slice(&input)?) else {
        return Ok(());
    };
    let api = context.api()?.with_timeout(call.patience());
    let reply = api.call(op::HookReport(call.report.clone()))?;
    if let Some(answer) = call.answer(reply.outcome) {
        print_json(&answer)?;
    }
    Ok(())
}
