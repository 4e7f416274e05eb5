//! The installed commands, between an agent's event and a stand-in for the server.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};

use muster_testkit::{Ran, Sandbox};
use serde_json::{Value, json};

use super::{AGENTS, sandbox};

/// The command that `integration install` wrote for an event.
fn installed_command(sandbox: &Sandbox, agent: &str, event: &str) -> String {
    sandbox.run(&["integration", "install", agent]).ok();
    let file = AGENTS.iter().find(|(id, _)| *id == agent).unwrap().1;
    let settings: Value = serde_json::from_str(&sandbox.read(file)).unwrap();
    let entry = &settings["hooks"][event][0];
    entry.get("bash").unwrap_or(&entry["hooks"][0]["command"]).as_str().unwrap().to_owned()
}

fn pane() -> Sandbox {
    let mut sandbox = sandbox();
    let socket = sandbox.home().join("server.sock");
    sandbox.set_env("MUSTER_BIN_PATH", env!("CARGO_BIN_EXE_muster"));
    sandbox.set_env("MUSTER_PANE_ID", "w1:p1").set_env("MUSTER_SOCKET_PATH", socket);
    sandbox
}

/// What the server was told, and what the agent was. Either is null if it was told nothing.
fn exchange(sandbox: &Sandbox, agent: &str, event: &str, mut input: Value) -> (Value, Value) {
    let command = installed_command(sandbox, agent, event);
    if agent != "copilot" {
        input["hook_event_name"] = event.into();
    }
    input["cwd"] = "/project".into();
    let socket = sandbox.home().join("server.sock");
    let listener = UnixListener::bind(&socket).unwrap();
    let server = std::thread::spawn(move || {
        let (mut stream, mut line) = (listener.accept().unwrap().0, String::new());
        BufReader::new(&stream).read_line(&mut line).unwrap();
        let outcome = json!({"refusal": "WHY", "context": "PLAYBOOK"});
        let reply = json!({"id": "", "result": {"type": "hook_outcome", "outcome": outcome}});
        let _ = writeln!(stream, "{reply}");
        serde_json::from_str::<Value>(&line).unwrap_or_default()["params"].clone()
    });
    let answer = Ran::of(sandbox.program("sh").args(["-c", &command]), input.to_string()).ok();
    // Ends the wait of a server that was never called.
    drop(UnixStream::connect(&socket));
    std::fs::remove_file(socket).unwrap();
    (server.join().unwrap(), serde_json::from_str(&answer).unwrap_or_default())
}

#[test]
fn a_prompt_brings_its_conversation_and_gets_context() {
    let sandbox = pane();
    for (agent, event) in [("claude", "UserPromptSubmit"), ("gemini", "BeforeAgent")] {
        let (told, answer) =
            exchange(&sandbox, agent, event, json!({"session_id": "s", "prompt": "hi"}));
        assert_eq!([&told["pane_id"], &told["agent"], &told["session_id"]], ["w1:p1", agent, "s"]);
        assert_eq!(told["event"], json!({"kind": "prompt", "text": "hi"}));
        let context = json!({"hookEventName": event, "additionalContext": "PLAYBOOK"});
        assert_eq!(answer, json!({ "hookSpecificOutput": context }));
    }
}

#[test]
fn each_agent_is_refused_an_edit_in_its_own_words() {
    let sandbox = pane();
    let call = |tool: &str, input: Value| json!({"tool_name": tool, "tool_input": input});
    let file = json!({"file_path": ".env"});
    let patch = json!({"command": "*** Begin Patch\n*** Delete File: .env\n*** End Patch\n"});
    let denial = "/hookSpecificOutput/permissionDecision";
    for (agent, event, input, decision) in [
        ("claude", "PreToolUse", call("Edit", file.clone()), denial),
        ("codex", "PreToolUse", call("apply_patch", patch), denial),
        ("qwen", "PreToolUse", call("write_file", file.clone()), denial),
        ("gemini", "BeforeTool", call("replace", file), "/decision"),
        (
            "copilot",
            "preToolUse",
            json!({"toolName": "create", "toolArgs": r#"{"path": ".env"}"#}),
            "/permissionDecision",
        ),
    ] {
        let (told, answer) = exchange(&sandbox, agent, event, input);
        assert_eq!(
            told["event"],
            json!({"kind": "before_edit", "paths": ["/project/.env"]}),
            "{agent}"
        );
        assert_eq!(answer.pointer(decision), Some(&json!("deny")), "{agent}");
        assert!(answer.to_string().contains("WHY"));
    }
}

#[test]
fn a_stop_brings_the_reply_and_can_be_refused() {
    let sandbox = pane();
    let (told, answer) =
        exchange(&sandbox, "gemini", "AfterAgent", json!({"prompt_response": "Done."}));
    assert_eq!(told["event"], json!({"kind": "stop", "last_reply": "Done."}));
    assert_eq!(answer, json!({"decision": "block", "reason": "WHY"}));
}

#[test]
fn copilots_reply_comes_from_its_event_log() {
    let sandbox = pane();
    let event = |kind: &str, text: &str| json!({"type": kind, "data": {"content": text}});
    let stop = json!({"type": "hook.start", "data": {"input": {"timestamp": 7}}});
    let (prompt, reply) = (event("user.message", "hi"), event("assistant.message", "Hello."));
    let log = sandbox.write("events.jsonl", format!("{prompt}\n{reply}\n{stop}\n{{\"cut"));
    let input = json!({"transcriptPath": log, "timestamp": 7});
    assert_eq!(
        exchange(&sandbox, "copilot", "agentStop", input).0["event"]["last_reply"],
        "Hello."
    );
}

#[test]
fn to_do_lists_arrive_whole() {
    let sandbox = pane();
    let expected = json!([{"text": "a", "status": "done"}, {"text": "b", "status": "in_progress"}]);
    let items = |field: &str| {
        [("a", "completed"), ("b", "in_progress"), ("c", "cancelled")]
            .map(|(text, status)| json!({field: text, "status": status}))
    };
    for (number, task) in [9, 10, 11].into_iter().zip(items("subject")) {
        sandbox.write(format!(".claude/tasks/s/{number}.json"), task.to_string());
    }
    for (agent, event, tool, input) in [
        ("claude", "PostToolUse", "TodoWrite", json!({"todos": items("content")})),
        ("claude", "PostToolUse", "TaskUpdate", json!({"taskId": "10"})),
        ("codex", "PostToolUse", "update_plan", json!({"plan": items("step")})),
        ("gemini", "AfterTool", "write_todos", json!({"todos": items("description")})),
    ] {
        let input = json!({"session_id": "s", "tool_name": tool, "tool_input": input});
        assert_eq!(exchange(&sandbox, agent, event, input).0["event"]["items"], expected, "{tool}");
    }
}

#[test]
fn reading_and_a_sub_agents_list_are_not_reported() {
    let sandbox = pane();
    let view = json!({"toolName": "view", "toolArgs": {"path": ".env"}});
    assert_eq!(exchange(&sandbox, "copilot", "preToolUse", view).0, Value::Null);
    let list = json!({"agent_id": "a1", "tool_name": "TodoWrite", "tool_input": {"todos": []}});
    assert_eq!(exchange(&sandbox, "claude", "PostToolUse", list).0, Value::Null);
}

#[test]
fn a_huge_prompt_still_arrives_with_both_its_ends() {
    let prompt = format!("first {} last", "한\u{1}".repeat(300_000));
    let (told, _) = exchange(&pane(), "claude", "UserPromptSubmit", json!({ "prompt": prompt }));
    let text = told["event"]["text"].as_str().unwrap();
    assert!(text.starts_with("first") && text.ends_with("last") && text.contains("left out"));
}

#[test]
fn outside_muster_or_without_a_server_a_hook_says_nothing_and_succeeds() {
    let edit = json!({"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": {"file_path": "a"}});
    for sandbox in [sandbox(), pane()] {
        let command = installed_command(&sandbox, "claude", "PreToolUse");
        for input in [&edit.to_string(), "", "{", "[1]"] {
            let ran = Ran::of(sandbox.program("sh").args(["-c", &command]), input);
            assert_eq!((ran.code, ran.stdout.as_str(), ran.stderr.as_str()), (0, "", ""));
        }
        assert!(!sandbox.home().join(".local").exists());
    }
}
