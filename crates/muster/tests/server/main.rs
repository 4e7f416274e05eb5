//! The server's core, through the real binary and its API socket.

mod events;
mod launching;
mod load;
mod reading;

use muster_testkit::Sandbox;
use serde_json::{Value, json};

fn server() -> Sandbox {
    let sandbox = Sandbox::new(env!("CARGO_BIN_EXE_muster"));
    sandbox.start_server();
    sandbox
}

/// Opens a workspace whose pane runs a script, and returns the pane's id.
fn run(sandbox: &Sandbox, script: &str) -> String {
    let made = sandbox.api("workspace.create", json!({"command": ["sh", "-c", script]}));
    made["root_pane"]["pane_id"].as_str().unwrap().to_owned()
}

fn refusal(sandbox: &Sandbox, method: &str, params: Value) -> String {
    let error = sandbox.try_api(method, params).unwrap_err();
    format!("{}: {}", error["code"].as_str().unwrap(), error["message"].as_str().unwrap())
}
