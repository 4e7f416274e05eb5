//! `muster agent explain`.

use std::path::{Path, PathBuf};

use muster_detect::PlainText;
use muster_protocol::api::*;
use serde_json::Value;

use crate::output::{print_json, print_text, table};
use crate::{Context, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// The agent's name, or the id of its pane
    #[arg(required_unless_present = "file", conflicts_with_all = ["file", "agent"])]
    target: Option<String>,
    /// Explain the screen in this text file, with no server; - is standard input
    #[arg(long, requires = "agent")]
    file: Option<PathBuf>,
    /// Whose rules to apply to the file
    #[arg(long)]
    agent: Option<String>,
    /// `json` is the same as --json
    #[arg(long, default_value = "text", value_parser = ["text", "json"])]
    format: String,
    /// Also show each rule and the text that it looked at
    #[arg(long, short)]
    verbose: bool,
}

pub fn run(args: Args, context: &Context) -> Outcome {
    let show = |explanation: &Value| match (context.json || args.format == "json", args.verbose) {
        (true, _) => print_json(explanation),
        (false, false) => print_text(summary(explanation)),
        (false, true) => print_text(format!("{}\n{}", summary(explanation), rules(explanation))),
    };
    if let Some((file, agent)) = args.file.as_ref().zip(args.agent.as_ref()) {
        return show(&explain_file(file, agent, context)?);
    }
    let target = args.target.clone().unwrap_or_default();
    context.ask(op::AgentExplain(AgentTarget { target }), |reply| show(&reply.explain))
}

fn explain_file(file: &Path, agent: &str, context: &Context) -> anyhow::Result<Value> {
    let screen = muster_os::file::read_argument(file)?;
    Ok(serde_json::to_value(context.catalog()?.explain(agent, &PlainText(&screen)))?)
}

/// A `key: value` line for each field that says something.
fn summary(explanation: &Value) -> String {
    let line = |(key, value): (&String, &Value)| match value {
        Value::Null | Value::Bool(false) | Value::Array(_) => None,
        rule if key == "matched_rule" => {
            let [id, region, priority] = ["id", "region", "priority"].map(|key| text(&rule[key]));
            Some(format!("{key}: {id} (region {region}, priority {priority})\n"))
        }
        value => Some(format!("{key}: {}\n", text(value))),
    };
    explanation.as_object().into_iter().flatten().filter_map(line).collect()
}

fn rules(explanation: &Value) -> String {
    let row = |rule: &Value| {
        let [id, state, priority, matched, region] =
            ["id", "state", "priority", "matched", "region"].map(|key| text(&rule[key]));
        [id, state, priority, matched, region, rule["evidence"]["region_preview"].to_string()]
    };
    let rules = explanation["evaluated_rules"].as_array().into_iter().flatten();
    table("", ["RULE", "STATE", "PRIORITY", "MATCHED", "REGION", "TEXT"], rules.map(row))
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
