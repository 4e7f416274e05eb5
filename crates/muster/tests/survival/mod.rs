//! Losing nothing, through the real binary: crashes, upgrades, reboots, closes and shortages.

mod agents;
mod bad_output;
pub mod chaos;
mod clients;
mod crash;
mod demo;
mod doctor;
mod files;
mod gaps;
mod hangs;
mod restore;
mod shortage;
mod undo;
mod upgrade;
mod verdicts;
mod versions;

use muster_os::process::{self, Signal};
use muster_testkit::{Sandbox, wait_for, wait_until};
use serde_json::{Value, json};

const MUSTER: &str = env!("CARGO_BIN_EXE_muster");

fn server() -> Sandbox {
    server_with("")
}

fn server_with(config: &str) -> Sandbox {
    let sandbox = Sandbox::new(MUSTER);
    sandbox.configure(config);
    sandbox.start_server();
    sandbox
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}")).to_owned()
}

fn pid(value: &Value) -> u32 {
    value.as_u64().unwrap_or_else(|| panic!("no process id: {value}")) as u32
}

fn status(sandbox: &Sandbox) -> Value {
    wait_for("a server", || sandbox.try_api("server.status", json!({})).ok())["server"].take()
}

fn notices(sandbox: &Sandbox) -> String {
    status(sandbox)["notices"].to_string()
}

fn panes(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.api("pane.list", json!({}))["panes"].as_array().unwrap().clone()
}

fn pane_pid(sandbox: &Sandbox, pane: &str) -> u32 {
    pid(&sandbox.api("pane.process_info", json!({"pane_id": pane}))["process_info"]["shell_pid"])
}

/// Opens a workspace whose shell has shown its prompt.
fn shell(sandbox: &Sandbox, folder: &str) -> String {
    std::fs::create_dir_all(sandbox.home().join(folder)).unwrap();
    let pane = sandbox.open_pane(folder);
    sandbox.wait_for_text(&pane, "$");
    pane
}

/// Proves that the pane's shell still takes commands.
fn assert_shell_answers(sandbox: &Sandbox, pane: &str, word: &str) {
    sandbox.type_line(pane, &format!("echo {word}-$((6 * 7))"));
    sandbox.wait_for_text(pane, &format!("{word}-42"));
}

/// Ends the server, and returns once another answers.
fn crash(sandbox: &Sandbox, signal: Signal) {
    let old = status(sandbox)["pid"].take();
    process::signal(pid(&old), signal).unwrap();
    wait_until("a new server", || status(sandbox)["pid"] != old);
}

fn kill_keeper(sandbox: &Sandbox) {
    let old = status(sandbox)["keeper_pid"].take();
    process::signal(pid(&old), Signal::KILL).unwrap();
    wait_until("a new keeper", || status(sandbox)["keeper_pid"] != old);
}

fn stop_and_start(sandbox: &Sandbox) {
    sandbox.run(&["server", "stop"]).ok();
    sandbox.start_server();
}

fn saved(sandbox: &Sandbox) -> String {
    sandbox.read(sandbox.session_dir().join("session.json"))
}

/// Waits until the saved session holds `text`, kills every process, and starts again.
fn cut_power_once_saved(sandbox: &Sandbox, text: &str) {
    wait_until(&format!("{text:?} to be saved"), || saved(sandbox).contains(text));
    sandbox.kill_all();
    sandbox.start_server();
}

/// A size from `/proc/PID/status`, such as `VmData`.
#[cfg(target_os = "linux")]
fn kilobytes(pid: u32, field: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}
