//! Agents through the real binary: their states, and what is typed to them.

mod answering;
mod inbox;
mod launching;
mod manifests;
mod prompts;
mod stand_in;
mod status;
mod survival;
mod unknown_dialogs;

use muster_testkit::{Sandbox, wait_for};
use serde_json::{Value, json};

fn server() -> Sandbox {
    let sandbox = Sandbox::new(env!("CARGO_BIN_EXE_muster"));
    sandbox.start_server();
    sandbox
}

/// Waits until the agent's record has this value at this JSON pointer, and returns the record.
#[track_caller]
fn wait_for_field(sandbox: &Sandbox, target: &str, pointer: &str, value: Value) -> Value {
    wait_for(&format!("{pointer} of {target} to be {value}"), || {
        let agent = sandbox.try_api("agent.get", json!({ "target": target })).ok()?["agent"].take();
        (*agent.pointer(pointer).unwrap_or(&Value::Null) == value).then_some(agent)
    })
}

#[track_caller]
fn wait_for_status(sandbox: &Sandbox, target: &str, status: &str) -> Value {
    wait_for_field(sandbox, target, "/agent_status", json!(status))
}

#[track_caller]
fn code(outcome: Result<Value, Value>) -> String {
    outcome.unwrap_err()["code"].as_str().unwrap().to_owned()
}
