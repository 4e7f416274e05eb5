//! `muster api`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context as _;
use muster_protocol::api::*;
use serde_json::{Value, json};

use crate::Outcome;
use crate::output::{print_raw, print_text};

pub const EXAMPLES: &str = r#"Examples:
  muster api snapshot
  muster api call layout.export '{"tab_id": "w1:t1"}'
  muster api schema --output muster.schema.json"#;

commands! {
    enum Command(cx) {
        /// Print the whole session: workspaces, tabs, panes, layouts and agents
        Snapshot => cx.reply(op::SessionSnapshot(Empty {})),
        /// Call any method
        Call {
            /// Its name, such as layout.apply
            method: String,
            /// Its parameters as a JSON object; - is standard input
            #[arg(default_value = "{}")]
            params: String,
        } => cx.reply(parse(&method, params)?),
        /// List the methods
        Methods => print_text(Vec::from_iter(operations().map(|it| it.name)).join("\n")),
        /// Print the JSON Schema of all requests, responses and events
        Schema {
            /// Write it to a file instead
            #[arg(long, value_name = "PATH")]
            output: Option<PathBuf>,
        } => write_schema(output),
    }
}

fn write_schema(path: Option<PathBuf>) -> Outcome {
    let schema = if super::is_through_link() { in_herdrs_shape(&schema()) } else { schema() };
    let text = format!("{schema:#}\n");
    let Some(path) = path else { return print_raw(text) };
    std::fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(ExitCode::SUCCESS)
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
    let params =
        if params == "-" { muster_os::file::read_argument(Path::new("-"))? } else { params };
    let params = serde_json::from_str(&params)
        .map_err(|error| ApiError::invalid_request(format!("the parameters: {error}")))?;
    let method = Method::named(method, params)?;
    anyhow::ensure!(!method.is::<op::EventsSubscribe>(), "`muster events` streams events");
    Ok(method)
}
