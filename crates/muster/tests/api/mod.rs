//! herdr's API and command line, plugins and worktrees, through the real binary.

mod arranging;
mod attaching;
mod command_line;
mod copying;
mod events;
mod herdrs_tools;
mod interface;
mod metadata;
mod outside_input;
mod plugins;
mod requests;
mod schema;
mod worktree_safety;
mod worktrees;

use std::io::{BufRead, BufReader, Read};

use muster_testkit::{Ran, Sandbox, wait_for};
use serde_json::{Value, json};

fn sandbox() -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_muster"))
}

fn server() -> Sandbox {
    let sandbox = sandbox();
    sandbox.start_server();
    sandbox
}

/// Opens a workspace whose pane runs a script and then stays, and returns the pane's id.
fn run(sandbox: &Sandbox, script: &str) -> String {
    let command = ["sh", "-c", &format!("{script}\nexec cat")];
    text(&sandbox.api("workspace.create", json!({"command": command}))["root_pane"]["pane_id"])
}

/// Runs a command line, split as a shell would split it.
#[track_caller]
fn cli(sandbox: &Sandbox, line: &str) -> Ran {
    Ran::of(sandbox.command().args(shlex::split(line).unwrap()), "")
}

/// The error of a command that the server must refuse.
#[track_caller]
fn cli_error(sandbox: &Sandbox, line: &str) -> Value {
    let ran = cli(sandbox, line);
    assert_eq!((ran.code, ran.stdout.as_str()), (1, ""), "{ran:?}");
    serde_json::from_str::<Value>(&ran.stderr).unwrap()["error"].take()
}

#[track_caller]
fn assert_refused(sandbox: &Sandbox, method: &str, params: Value, code: &str) {
    let outcome = sandbox.try_api(method, params.clone());
    let refused = outcome.as_ref().is_err_and(|error| error["code"] == code);
    assert!(refused, "{method} {params}: expected {code}, got {outcome:?}");
}

/// Objects may have more fields than are wanted; a wanted null is a field that is left out.
fn has(got: &Value, wanted: &Value) -> bool {
    match (got, wanted) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(name, wanted)| has(&got[name], wanted))
        }
        (Value::Array(got), Value::Array(wanted)) => {
            got.len() == wanted.len() && got.iter().zip(wanted).all(|(got, it)| has(got, it))
        }
        _ => got == wanted,
    }
}

#[track_caller]
fn assert_has(got: &Value, wanted: Value) {
    assert!(has(got, &wanted), "wanted {wanted}\n   got {got}");
}

/// Repeats a request until its result has what is wanted.
#[track_caller]
fn wait_for_result(sandbox: &Sandbox, method: &str, params: Value, wanted: Value) -> Value {
    wait_for(&format!("{method} to give {wanted}"), || {
        sandbox.try_api(method, params.clone()).ok().filter(|result| has(result, &wanted))
    })
}

#[track_caller]
fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string")).to_owned()
}

fn json_lines(source: impl Read) -> impl Iterator<Item = Value> {
    BufReader::new(source).lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap())
}

/// The events of one subscription, which has begun when this returns.
fn subscribe(sandbox: &Sandbox, subscription: Value) -> impl Iterator<Item = Value> + use<> {
    let stream = sandbox.request("events.subscribe", json!({"subscriptions": [subscription]}));
    let mut lines = json_lines(stream.unwrap());
    assert_has(&lines.next().unwrap(), json!({"result": {"type": "subscription_started"}}));
    lines
}

/// Kills the server's process, and waits until the keeper has started another.
fn crash(sandbox: &Sandbox) {
    let pid = || sandbox.try_api("server.status", json!({})).ok()?["server"]["pid"].as_u64();
    let old = pid().unwrap();
    muster_os::process::signal(old as u32, muster_os::process::Signal::KILL).unwrap();
    wait_for("a new server", || pid().filter(|new| *new != old));
}
