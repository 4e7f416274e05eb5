//! Hooks against the real server: whose events count as a pane's.

use muster_testkit::{Sandbox, wait_for, wait_until};
use serde_json::{Value, json};

use super::sandbox;

/// Runs each line that is typed to it.
const AGENT: &str = r#"printf '\033]7501;state=idle\a'; while read -r line; do eval "$line"; done"#;

fn server() -> Sandbox {
    let sandbox = sandbox();
    for agent in ["claude", "codex"] {
        sandbox.script(agent, AGENT);
    }
    sandbox.start_server();
    sandbox
}

fn start(sandbox: &Sandbox, agent: &str) -> String {
    let pane = sandbox.open_pane("");
    sandbox.type_line(&pane, agent);
    wait_for("the agent", || sandbox.try_api("agent.get", json!({ "target": pane })).ok());
    pane
}

/// Has the pane's agent run a hook, through `wrapper`, and waits for the hook's end.
fn fire(sandbox: &Sandbox, pane: &str, wrapper: &str, agent: &str, event: Value) {
    sandbox.write("event.json", event.to_string());
    sandbox.write(
        "hook.sh",
        format!("muster hook {agent} <~/event.json >~/answer; echo over >~/over"),
    );
    sandbox.write("over", "");
    sandbox.type_line(pane, wrapper);
    wait_until("the hook to end", || !sandbox.read("over").is_empty());
}

fn prompt(session: &str, text: &str) -> Value {
    json!({"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": text})
}

fn conversation(sandbox: &Sandbox, pane: &str) -> Value {
    sandbox.api("agent.get", json!({ "target": pane }))["agent"]["agent_session"]["value"].clone()
}

#[test]
fn the_conversation_and_the_reply_reach_the_pane() {
    let sandbox = server();
    let pane = start(&sandbox, "claude");
    let stop =
        json!({"hook_event_name": "Stop", "session_id": "one", "last_assistant_message": "Hi."});
    fire(&sandbox, &pane, "sh hook.sh", "claude", stop);
    assert_eq!(conversation(&sandbox, &pane), "one");
    assert_eq!(sandbox.api("agent.last", json!({ "target": pane }))["text"], "Hi.");

    let long = json!({"hook_event_name": "Stop", "session_id": "one", "last_assistant_message": "x".repeat(200_000)});
    fire(&sandbox, &pane, "sh hook.sh", "claude", long);
    assert_eq!(sandbox.api("agent.last", json!({ "target": pane }))["truncated"], true);
}

#[test]
fn an_agent_that_the_agent_started_does_not_take_over_the_pane() {
    let sandbox = server();
    let pane = start(&sandbox, "claude");
    fire(&sandbox, &pane, "sh hook.sh", "claude", prompt("outer", "hi"));
    sandbox.write("tool.sh", "echo 'sh hook.sh' | claude; true");
    fire(&sandbox, &pane, "sh tool.sh", "claude", prompt("inner", "hi"));
    assert_eq!(conversation(&sandbox, &pane), "outer");
}

#[test]
fn a_shared_daemons_events_go_to_the_pane_that_took_the_prompt() {
    let sandbox = server();
    let (first, second) = (start(&sandbox, "codex"), start(&sandbox, "codex"));
    let daemon = "sh hook.sh app-server";
    sandbox.type_line(&second, r"printf '\033]7501;state=working\a' # what is in the README");
    sandbox.api("agent.wait", json!({"target": second, "until": ["working"]}));
    fire(&sandbox, &first, daemon, "codex", prompt("theirs", "what is in the README"));
    assert_eq!(
        [conversation(&sandbox, &first), conversation(&sandbox, &second)],
        [Value::Null, json!("theirs")]
    );

    // A Codex that runs outside muster uses the same daemon.
    fire(&sandbox, &first, daemon, "codex", prompt("outsider", "something else"));
    assert_eq!(
        [conversation(&sandbox, &first), conversation(&sandbox, &second)],
        [Value::Null, json!("theirs")]
    );
}

#[test]
fn a_protected_edit_is_refused_however_its_path_is_spelt() {
    let sandbox = server();
    let root = sandbox.repository("project", &[("muster.toml", "protect = ['secrets/']")]);
    std::os::unix::fs::symlink(sandbox.write("project/secrets/key", ""), root.join("link"))
        .unwrap();
    let pane = start(&sandbox, "cd project; claude");
    for (path, is_refused) in [
        ("~/project/secrets/new", true),
        ("src/../secrets/key", true),
        ("link", true),
        ("a", false),
    ] {
        let edit = json!({
            "hook_event_name": "PreToolUse", "cwd": root,
            "tool_name": "Write", "tool_input": {"file_path": path},
        });
        fire(&sandbox, &pane, "sh ~/hook.sh", "claude", edit);
        assert_eq!(sandbox.read("answer").contains("is protected"), is_refused, "{path}");
    }
}
