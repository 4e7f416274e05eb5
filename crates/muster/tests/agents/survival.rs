//! What of an agent comes back after the server's crash, and after a stop.

use muster_os::process::{self, Signal};
use muster_testkit::{Sandbox, wait_until};
use serde_json::json;

use super::stand_in::{NAME, StandIn};
use super::wait_for_status;

fn crash_server(sandbox: &Sandbox) {
    let pid = || sandbox.try_api("server.status", json!({})).ok()?["server"]["pid"].as_u64();
    let old = pid().unwrap();
    process::signal(old as u32, Signal::KILL).unwrap();
    wait_until("a new server", || pid().is_some_and(|new| new != old));
}

#[test]
fn name_state_and_queue_outlive_a_crash_of_the_server() {
    let agent = StandIn::ready();
    agent.print("\x1b]7501;state=working:app=claude-code\x1b\\");
    let before = agent.wait_for("working");
    agent.call("agent.prompt", json!({ "text": "later", "queue": true })).unwrap();
    crash_server(&agent.sandbox);

    let after = agent.call("agent.get", json!({})).unwrap()["agent"].take();
    assert_eq!(after["agent_status"], "working");
    assert_eq!(after["state_change_seq"], before["state_change_seq"]);
    agent.print("\x1b]7501;state=done:app=claude-code\x1b\\");
    agent.wait_for_prompts(1);
}

#[test]
fn question_keeps_its_id_and_its_age_through_a_crash_of_the_server() {
    let agent = StandIn::working();
    agent.ask("ls");
    agent.work();
    let before = agent.ask("ls");
    crash_server(&agent.sandbox);
    let after = agent.wait_for("blocked");
    assert_eq!(after["question"], before["question"]);
    assert_eq!(after["attention"], before["attention"]);
}

#[test]
fn reported_agent_outlives_a_crash_of_the_server() {
    let sandbox = super::server();
    let pane = sandbox.open_pane("");
    let report = |state| {
        let report = json!({ "pane_id": pane, "source": "ci", "agent": "robot", "state": state });
        sandbox.api("pane.report_agent", report);
    };
    report("working");
    crash_server(&sandbox);
    wait_for_status(&sandbox, &pane, "working");
    report("idle");
    crash_server(&sandbox);
    wait_for_status(&sandbox, &pane, "done");
}

#[test]
fn conversation_is_resumed_after_a_stop_with_its_name_and_unread_mark() {
    let agent = StandIn::ready();
    let (sandbox, pane) = (&agent.sandbox, &agent.pane);
    let report = json!({ "pane_id": pane, "source": "herdr:claude", "agent": "claude", "agent_session_id": "a b" });
    sandbox.api("pane.report_agent_session", report);
    agent.work();
    agent.finish("Nobody has read this.");
    agent.wait_for("done");
    sandbox.run(&["server", "stop"]).ok();
    wait_until("the agent's end", || sandbox.processes().is_empty());

    sandbox.start_server();
    let resumed = agent.wait_for_field("/interactive_ready", json!(true));
    assert_eq!(sandbox.read("arguments"), "--resume a b\n");
    assert_eq!((&resumed["name"], &resumed["agent_status"]), (&json!(NAME), &json!("done")));
    assert_eq!(resumed["attention"]["text"], "Nobody has read this.");

    sandbox.run(&["server", "stop"]).ok();
    wait_until("the agent's end", || sandbox.processes().is_empty());
    sandbox.start_server();
    agent.call("agent.prompt", json!({ "text": "at once" })).unwrap();
    assert_eq!(agent.play().prompts, ["at once"]);
}
