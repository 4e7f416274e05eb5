//! The server's core, through the real binary and its API socket.

mod events;
mod launching;
mod load;
mod reading;

use muster_testkit::Sandbox;
use serde_json::Value;

fn server() -> Sandbox {
    let sandbox = Sandbox::new(env!("CARGO_BIN_EXE_muster"));
    sandbox.start_server();
    sandbox
}

fn run(sandbox: &Sandbox, script: &str) -> String {
    sandbox.run_in_pane(script)
}

fn refusal(sandbox: &Sandbox, method: &str, params: Value) -> String {
    let error = sandbox.try_api(method, params).unwrap_err();
    format!("{}: {}", error["code"].as_str().unwrap(), error["message"].as_str().unwrap())
}
