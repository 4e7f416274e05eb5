//! Manifests that users write.

use muster_testkit::{Sandbox, wait_for, wait_until};
use serde_json::json;

use super::{server, wait_for_field, wait_for_status};

const FILE: &str = ".config/muster/agent-detection/pytest.toml";
const PYTEST: &str = r#"id = "pytest"

[[rules]]
id = "running"
state = "working"
contains = ["collected"]

[[rules]]
id = "debugger"
state = "blocked"
priority = 1
region = "bottom_non_empty_lines(1)"
regex = ['^\(Pdb\)']
"#;

fn running_pytest(sandbox: &Sandbox) -> String {
    sandbox.script("pytest", "echo collected 3 items; read _; printf '(Pdb) '; read _");
    let pane = sandbox.open_pane("");
    sandbox.type_line(&pane, "pytest");
    sandbox.wait_for_text(&pane, "collected");
    pane
}

#[test]
fn new_file_applies_to_a_process_that_is_already_running() {
    let sandbox = server();
    let pane = running_pytest(&sandbox);
    sandbox.write(FILE, format!("\u{feff}{}", PYTEST.replace('\n', "\r\n")));
    wait_until("the agent", || {
        sandbox.api("agent.list", json!({}))["agents"][0]["agent"] == "pytest"
    });
    wait_for_status(&sandbox, &pane, "working");
    sandbox.type_line(&pane, "");
    wait_for_field(&sandbox, &pane, "/attention/text", json!("(Pdb)"));

    std::fs::remove_file(sandbox.home().join(FILE)).unwrap();
    wait_until("no agent", || sandbox.api("agent.list", json!({}))["agents"] == json!([]));
}

#[test]
fn broken_file_keeps_the_last_good_rules_and_says_where_and_why() {
    let sandbox = server();
    sandbox.write(FILE, PYTEST);
    let pane = running_pytest(&sandbox);
    wait_for_status(&sandbox, &pane, "working");
    sandbox.write(FILE, PYTEST.replace(r"\)", ")"));
    let warning = wait_for("the warning", || {
        let warning = sandbox.json(&["agent", "explain", &pane, "--json"])["warning"].take();
        warning.as_str().filter(|text| text.contains("pytest.toml:13: ")).map(str::to_owned)
    });
    assert!(warning.contains("unopened group"), "{warning}");
    sandbox.type_line(&pane, "");
    wait_for_status(&sandbox, &pane, "blocked");
}

#[test]
fn agent_behind_a_wrapper_is_named_by_a_variable() {
    let sandbox = server();
    sandbox.write(FILE, PYTEST);
    sandbox.script("in-container", "echo collected; read _");
    let pane = sandbox.open_pane("");
    sandbox.type_line(&pane, "MUSTER_AGENT=pytest in-container");
    assert_eq!(wait_for_status(&sandbox, &pane, "working")["agent"], "pytest");
}

#[test]
fn saved_screen_is_explained_without_a_server() {
    let sandbox = Sandbox::new(env!("CARGO_BIN_EXE_muster"));
    sandbox.write(FILE, PYTEST);
    sandbox.write("screen.txt", "collected 3 items\n(Pdb)\n\n");
    let why =
        sandbox.json(&["agent", "explain", "--file", "screen.txt", "--agent", "pytest", "--json"]);
    assert_eq!(why["state"], "blocked");
    assert_eq!(why["matched_rule"]["id"], "debugger");
    assert_eq!(why["evaluated_rules"][0]["matched"], true);
}
