//! `muster route`: the route policy, explained. It changes nothing and needs no server.

use std::io::{self, BufRead};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context as _;
use muster_os::folder::read_toml_files;
use muster_route::{ActivePlan, Decision, PROJECT_FOLDER, Policy, USER_FOLDER};
use serde::Deserialize;
use serde_json::json;
use strum::VariantNames;

use crate::output::print_json;
use crate::{Context, Outcome};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  muster route 'drop the prod users table'
  muster route --active-plan same-pane 'ok, go ahead'
  echo '{\"text\": \"continue\", \"active_plan\": \"other-pane\"}' | muster route --batch")]
pub struct Args {
    /// The request
    #[arg(required_unless_present = "batch")]
    text: Vec<String>,
    /// The plan that it could attach to
    #[arg(long, value_name = "PLAN", default_value = "none")]
    #[arg(value_parser = crate::herdr::word::<ActivePlan>(ActivePlan::VARIANTS))]
    active_plan: ActivePlan,
    /// Read JSON lines {text, active_plan} and write one decision a line
    #[arg(long, conflicts_with = "text")]
    batch: bool,
}

pub fn run(Args { text, active_plan, batch }: Args, context: &Context) -> Outcome {
    let (policy, faults) = policy(&context.paths()?.config_dir)?;
    for fault in faults {
        crate::output::complain(format!("left out {fault}"));
    }
    if batch {
        return route_lines(&policy, active_plan);
    }
    let decision = policy.decide(&text.join(" "), active_plan);
    context.result(&decision, || explain(&decision))
}

/// The bundled vocabulary with the user's and the project's additions, and their faults.
pub fn policy(config_dir: &Path) -> anyhow::Result<(Policy, Vec<String>)> {
    let here = std::env::current_dir().context("cannot find the current directory")?;
    let project = muster_os::git::Location::around(&here).map_or(here, |it| it.root);
    let folders = [config_dir.join(USER_FOLDER), project.join(PROJECT_FOLDER)];
    let (policy, errors) = Policy::with_files(folders.iter().flat_map(|it| read_toml_files(it)));
    Ok((policy, errors.iter().map(ToString::to_string).collect()))
}

const MAX_LINE_BYTES: u64 = 16 << 20;

/// A bad line gets an error line, so that answers stay in step with requests.
fn route_lines(policy: &Policy, default: ActivePlan) -> Outcome {
    #[derive(Deserialize)]
    struct Request {
        text: String,
        active_plan: Option<ActivePlan>,
    }

    let mut status = ExitCode::SUCCESS;
    let mut input = io::stdin().lock();
    for index in 0_u64.. {
        let mut line = Vec::new();
        let read = io::Read::take(&mut input, MAX_LINE_BYTES + 1).read_until(b'\n', &mut line);
        match read.context("cannot read standard input")? as u64 {
            0 => break,
            1..=MAX_LINE_BYTES => {}
            _ => anyhow::bail!(
                "request {} is over the limit of {} MiB",
                index + 1,
                MAX_LINE_BYTES >> 20
            ),
        }
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        if line.is_empty() {
            continue;
        }
        match serde_json::from_slice::<Request>(line) {
            Ok(request) => {
                print_json(&policy.decide(&request.text, request.active_plan.unwrap_or(default)))?
            }
            Err(error) => {
                status = ExitCode::FAILURE;
                let message = format!("request {}: {error}", index + 1);
                print_json(&json!({ "error": { "code": "invalid_request", "message": message } }))?
            }
        };
    }
    Ok(status)
}

fn explain(decision: &Decision) -> String {
    let mut lines =
        vec![format!("route      {}", decision.route), format!("plan       {}", decision.plan)];
    if !decision.playbooks.is_empty() {
        let playbooks: Vec<&str> =
            decision.playbooks.iter().map(|playbook| playbook.word()).collect();
        lines.push(format!("playbooks  {}", playbooks.join(", ")));
    }
    lines.extend(decision.execution.map(|execution| format!("execution  {execution}")));
    lines.extend(decision.reasons.iter().map(|reason| format!("because    {reason}")));
    lines.join("\n")
}
