//! `muster api`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context as _;
use muster_protocol::api::*;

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
            let text = format!("{:#}\n", schema());
            let Some(path) = output else { return print_raw(text) };
            std::fs::write(&path, text)
                .with_context(|| format!("cannot write {}", path.display()))?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

fn parse(method: &str, params: String) -> anyhow::Result<Method> {
    let params = if params == "-" { args::read_input(Path::new("-"))? } else { params };
    let params = serde_json::from_str(&params)
        .map_err(|error| ApiError::invalid_request(format!("the parameters: {error}")))?;
    let method = Method::named(method, params)?;
    anyhow::ensure!(!method.is::<op::EventsSubscribe>(), "`muster events` streams events");
    Ok(method)
}
