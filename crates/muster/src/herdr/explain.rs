//! `muster agent explain`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use muster_detect::{Catalog, PlainText};
use muster_protocol::api::*;
use serde_json::Value;

use super::{Caller, args};
use crate::call;
use crate::output::{Table, print_json, print_text};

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

pub fn run(args: Args, caller: &Caller) -> anyhow::Result<ExitCode> {
    let show = |explanation: &Value| match (caller.json || args.format == "json", args.verbose) {
        (true, _) => print_json(explanation),
        (false, false) => print_text(summary(explanation)),
        (false, true) => print_text(format!("{}\n{}", summary(explanation), rules(explanation))),
    };
    if let Some((file, agent)) = args.file.as_ref().zip(args.agent.as_ref()) {
        return show(&explain_file(file, agent, caller)?);
    }
    let target = args.target.clone().unwrap_or_default();
    caller.ask(op::AgentExplain(AgentTarget { target }), |reply| show(&reply.explain))
}

fn explain_file(file: &Path, agent: &str, caller: &Caller) -> anyhow::Result<Value> {
    let screen = args::read_input(file)?;
    let folder = call::paths(caller.context)?.config_dir.join(muster_detect::USER_FOLDER);
    let mut catalog = Catalog::bundled();
    catalog.set_files(muster_os::folder::read_toml_files(&folder));
    Ok(serde_json::to_value(catalog.explain(agent, &PlainText(&screen)))?)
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

fn rules(explanation: &Value) -> Table {
    let row = |rule: &Value| {
        let [id, state, priority, matched, region] =
            ["id", "state", "priority", "matched", "region"].map(|key| text(&rule[key]));
        [id, state, priority, matched, region, rule["evidence"]["region_preview"].to_string()]
    };
    let rules = explanation["evaluated_rules"].as_array().into_iter().flatten();
    Table::new(["RULE", "STATE", "PRIORITY", "MATCHED", "REGION", "TEXT"], rules.map(row))
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
