//! The ledger over the JSON API.

use std::io::BufRead;

use serde_json::{Value, json};

use super::Session;

#[test]
fn methods_do_what_commands_do_and_each_change_is_an_event() {
    let session = Session::with("");
    let (sandbox, cwd) = (&session.sandbox, &session.root);
    let wanted = json!({ "subscriptions": [{ "type": "ledger.changed" }] });
    let mut lines = sandbox.request("events.subscribe", wanted).unwrap().lines();
    lines.next();
    let mut next_change = || {
        let event: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
        format!("{} {}", event["data"]["change"], event["data"]["id"]).replace('"', "")
    };

    let started = sandbox.api("goal.start", json!({ "cwd": cwd, "title": "Improve the app" }));
    assert_eq!(started["goal"]["goal_id"], "G-0001");
    assert_eq!(next_change(), "goal.started G-0001");

    let agent = session.agent();
    agent.wait_for("goal_id", "G-0001");
    session.muster(&["task", "add", "From the command line"]);
    agent.call("task.skip", json!({ "task_id": "T-0001" })).unwrap();
    assert_eq!([next_change(), next_change()], ["task.added T-0001", "task.skipped T-0001"]);

    assert_eq!(agent.call("goal.close", json!({})).unwrap_err()["code"], "not_verified");
    assert_eq!(
        agent.call("goal.list", json!({ "open": 1 })).unwrap_err()["code"],
        "invalid_request"
    );
    session.write("app.txt", "works well\n");
    assert_eq!(agent.call("ledger.finish", json!({})).unwrap()["outcome"], "COMPLETED_WITH_RISK");
    assert_eq!(agent.work()["goal_id"], json!(null));
}

#[test]
fn no_script_approves_over_the_api_or_by_typing_into_a_pane() {
    let session = Session::with("");
    let (sandbox, pane) = (&session.sandbox, session.sandbox.open_pane("app"));
    session.muster(&["decision", "open", "Ship it?"]);
    let approval = json!({ "pane_id": pane, "decision_id": "D-0001", "approve": true });
    assert_eq!(sandbox.try_api("work.decide", approval).unwrap_err()["code"], "human_required");

    sandbox.type_line(&pane, "muster decision approve");
    sandbox.wait_for_text(&pane, "Type yes");
    sandbox.type_line(&pane, "yes");
    sandbox.wait_for_text(&pane, "this needs a human");
    assert!(session.muster(&["decision", "list", "--open"]).contains("Ship it?"));
}
