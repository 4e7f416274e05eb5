//! `muster api`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context as _;
use muster_protocol::api::*;
use serde_json::{Value, json};

use super::{Call, Caller, args};
use crate::output::{print_raw, print_text};

pub const EXAMPLES: &str = r#"Examples:
  muster api snapshot
  muster api call layout.export '{"tab_id": "w1:t1"}'
  muster api schema --output muster.schema.json"#;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print the whole session: workspaces, tabs, panes, layouts and agents
    Snapshot,
    /// Call any method
    Call {
        /// Its name, such as layout.apply
        method: String,
        /// Its parameters as a JSON object; - is standard input
        #[arg(default_value = "{}")]
        params: String,
    },
    /// List the methods
    Methods,
    /// Print the JSON Schema of all requests, responses and events
    Schema {
        /// Write it to a file instead
        #[arg(long, value_name = "PATH")]
        output: Option<PathBuf>,
    },
}

pub fn run(command: Command, caller: &Caller) -> anyhow::Result<ExitCode> {
    match command {
        Command::Snapshot => caller.make(Call::json(op::SessionSnapshot(Empty {}))),
        Command::Call { method, params } => caller.make(Call::json(parse(&method, params)?)),
        Command::Methods => print_text(Vec::from_iter(operations().map(|it| it.name)).join("\n")),
        Command::Schema { output } => {
            let text = format!(
                "{:#}\n",
                if super::is_through_link() { in_herdrs_shape(&schema()) } else { schema() }
            );
            let Some(path) = output else { return print_raw(text) };
            std::fs::write(&path, text)
                .with_context(|| format!("cannot write {}", path.display()))?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

/// One schema for each kind of line, each with the definitions beside it.
fn in_herdrs_shape(whole: &Value) -> Value {
    let defined = &whole["$defs"];
    let outcome = |at: usize| {
        let mut response = defined["Response"]["oneOf"][at].clone();
        response["properties"]["id"] = json!({ "type": "string" });
        response
    };
    let kinds = [
        ("request", defined["Request"].clone()),
        ("success_response", outcome(0)),
        ("error_response", outcome(1)),
        ("event", defined["EventEnvelope"].clone()),
        ("subscription_event", defined["PaneEventEnvelope"].clone()),
    ];
    let with_definitions = |(name, mut schema): (&str, Value)| {
        schema["$defs"] = defined.clone();
        let text = schema.to_string().replace("\"#/$defs/", &format!("\"#/schemas/{name}/$defs/"));
        (name.to_owned(), text.parse().unwrap_or(schema))
    };
    let schemas = serde_json::Map::from_iter(kinds.map(with_definitions));
    json!({ "$schema": whole["$schema"], "protocol": PROTOCOL, "schema_version": 1, "title": whole["title"], "schemas": schemas })
}

fn parse(method: &str, params: String) -> anyhow::Result<Method> {
    let params = if params == "-" { args::read_input(Path::new("-"))? } else { params };
    let params = serde_json::from_str(&params)
        .map_err(|error| ApiError::invalid_request(format!("the parameters: {error}")))?;
    let method = Method::named(method, params)?;
    anyhow::ensure!(!method.is::<op::EventsSubscribe>(), "`muster events` streams events");
    Ok(method)
}
