//! What the tools that were written for herdr 0.9.5 rely on.

use muster_testkit::{Ran, Sandbox, wait_until};
use serde_json::{Value, json};

use super::server;

fn herdr(sandbox: &Sandbox, args: &[&str]) -> Ran {
    let link = sandbox.home().join("herdr");
    let _ = std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_muster"), &link);
    Ran::of(sandbox.program(link).args(args), "")
}

#[test]
fn under_its_name_the_status_the_version_and_the_schema_have_herdrs_shapes() {
    let sandbox = server();
    let status = herdr(&sandbox, &["status"]).ok();
    assert!(
        status.contains(
            "server:\n  status: running\n  version: 0.9.5\n  protocol: 22\n  compatible: yes\n"
        ),
        "{status}"
    );
    assert!(sandbox.run(&["status"]).ok().starts_with("client   "));
    assert_eq!(herdr(&sandbox, &["api", "call", "ping"]).json()["version"], "0.9.5");
    let schema: Value = herdr(&sandbox, &["api", "schema", "--json"]).ok().parse().unwrap();
    let ping = &schema["schemas"]["request"]["oneOf"][0]["properties"];
    assert!(
        ping["method"]["const"].is_string()
            && schema.pointer(&ping["params"]["$ref"].as_str().unwrap()[1..]).is_some()
    );
    assert!(herdr(&sandbox, &["agent", "start", "--help"]).ok().contains("[possible values: agy,"));
    herdr(&sandbox, &["completions", "zsh"]).ok();
    sandbox.run(&["server", "stop"]).ok();
    assert!(
        herdr(&sandbox, &["status", "server"]).ok().starts_with("status: not running\nsocket: ")
    );
}

#[test]
fn a_split_with_no_target_is_of_the_calling_pane() {
    let sandbox = server();
    sandbox.open_pane("");
    let caller = sandbox.open_pane("");
    sandbox.api("pane.focus", json!({ "pane_id": "w1:p1" }));
    sandbox.type_line(&caller, "muster pane split --direction right; echo $HERDR_CONFIG_PATH");
    sandbox.wait_for_text(&caller, "muster/config.toml");
    sandbox.api("pane.get", json!({ "pane_id": "w2:p2" }));
}

#[test]
fn a_reported_resume_command_runs_after_a_restart() {
    let sandbox = server();
    sandbox.script("bot", r#"echo "$@" > ~/resumed"#);
    let pane = sandbox.open_pane("");
    let report = |source: &str, command: &str| {
        sandbox.run(&[
            "pane",
            "report-agent-session",
            &pane,
            "--source",
            source,
            "--agent",
            "bot",
            "--",
            command,
            "--resume",
            "a b",
        ])
    };
    sandbox
        .run(&[
            "pane",
            "report-agent",
            &pane,
            "--source",
            "custom:bot",
            "--agent",
            "bot",
            "--state",
            "idle",
            "--",
            "bot",
        ])
        .ok();
    assert!(report("custom:bot", "/bin/bot").stderr.contains("invalid_resume_argv"));
    assert!(report("custom:other", "bot").stderr.contains("resume_not_accepted"));
    report("custom:bot", "bot").ok();
    sandbox.run(&["server", "stop"]).ok();
    sandbox.start_server();
    wait_until("the command", || sandbox.read("resumed") == "--resume a b\n");
}

#[test]
fn machines_are_labelled_renamed_switched_off_and_tried() {
    let sandbox = Sandbox::new(env!("CARGO_BIN_EXE_muster"));
    sandbox.script("ssh", "echo 'Permission denied (publickey).' >&2; exit 255");
    sandbox.run(&["machine", "add", "me@far", "--label", "gpu", "--remote-session", "night"]).ok();
    sandbox.run(&["machine", "disable", "gpu"]).ok();
    sandbox.run(&["machine", "rename", "gpu", "--label", "box"]).ok();
    let listed = json!([{ "name": "box", "host": "me@far", "session": "night", "enabled": false }]);
    assert_eq!(sandbox.json(&["machine", "list", "--json"])["machines"], listed);
    let tried = sandbox.run(&["machine", "status", "box"]);
    assert!(tried.code == 1 && tried.stdout.contains("Permission denied"), "{tried:?}");
}
