//! What hooks are told.

use serde_json::{Value, json};

use super::{Agent, LARGE, SMALL, Session};

fn prompt(agent: &Agent, text: &str) -> String {
    agent.hook(json!({ "kind": "prompt", "text": text }))["context"].to_string()
}

fn edit(session: &Session, agent: &Agent, path: &str) -> Value {
    let paths = [session.root.join(path)];
    agent.hook(json!({ "kind": "before_edit", "paths": paths }))["refusal"].take()
}

fn stop(agent: &Agent) -> Value {
    agent.hook(json!({ "kind": "stop" }))["refusal"].take()
}

#[test]
fn a_protected_edit_is_refused_by_any_name() {
    let session = Session::with("");
    session.write("migrations/1.sql", "");
    std::os::unix::fs::symlink("migrations", session.root.join("db")).unwrap();
    // Only now, or those could count as its own edits, which would make the work planned.
    let agent = session.agent();
    for path in ["migrations/new/2.sql", "missing/../migrations/1.sql", "db/1.sql"] {
        assert!(edit(&session, &agent, path).to_string().contains("is protected"), "{path}");
    }
    assert!(edit(&session, &agent, "app.txt").is_null());
    assert!(edit(&session, &agent, "../migrations/1.sql").is_null());
}

#[test]
fn wording_that_is_only_large_refuses_no_edit_until_the_edits_are() {
    let session = Session::with("");
    let agent = session.agent();
    assert!(prompt(&agent, "rename foo to bar everywhere").contains("G-0001"));
    for file in 1..8 {
        assert!(edit(&session, &agent, &format!("{file}.txt")).is_null());
    }
    assert!(edit(&session, &agent, "8.txt").to_string().contains("G-0001 has no plan yet"));
}

#[test]
fn a_route_that_a_person_fixed_needs_its_plan_at_once() {
    let session = Session::with("");
    let agent = session.agent();
    agent.call("work.route", json!({ "route": "planned" })).unwrap();
    prompt(&agent, SMALL);
    assert!(edit(&session, &agent, "app.txt").to_string().contains("has no plan yet"));
}

#[test]
fn risky_work_needs_a_plan_and_the_todo_list_is_one() {
    let session = Session::with("");
    let agent = session.agent();
    let context = prompt(&agent, "drop the users table in production");
    assert!(context.contains("to-do list") && context.contains("G-0001"), "{context}");
    assert!(edit(&session, &agent, "app.txt").to_string().contains("G-0001 has no plan yet"));

    let items =
        json!([{ "text": "Copy", "status": "done" }, { "text": "Switch", "status": "pending" }]);
    agent.hook(json!({ "kind": "todos", "items": items }));
    assert!(edit(&session, &agent, "app.txt").is_null());
    assert_eq!(agent.wait_for("tasks_total", 2)["tasks_done"], 1);
    assert_eq!(agent.inspect()["tasks"][0]["status"], "claimed");

    session.write("app.txt", "works well\n");
    assert!(stop(&agent).is_null());
    agent.wait_for("verdict", "verified");
    assert_eq!(agent.inspect()["tasks"][0]["status"], "done");
    let resumed = agent.hook(json!({ "kind": "session_start", "resumed": true }));
    assert!(resumed["context"].to_string().contains("T-0002 [todo] Switch"));
}

#[test]
fn a_prompt_that_the_hook_and_the_screen_both_tell_of_starts_one_goal() {
    let session = Session::with("");
    let agent = session.agent();
    prompt(&agent, LARGE);
    assert_eq!(agent.turn(LARGE, "")["ungated"], false);
    assert_eq!(session.goals().len(), 1);
    assert_eq!(agent.turn(SMALL, "")["ungated"], true);
}

#[test]
fn failing_checks_send_the_agent_back_and_then_ask_a_human() {
    let session = Session::with("[gates]\nstop_retries = 2");
    let agent = session.agent();
    prompt(&agent, SMALL);
    session.write("app.txt", "broken\n");
    for _ in 0..2 {
        assert!(stop(&agent).to_string().contains("app says: broken"));
    }
    assert!(stop(&agent).is_null());
    agent.wait_for("verdict", "needs_human");
    assert!(agent.inspect()["decisions"][0]["text"].to_string().contains("2 times"));

    prompt(&agent, SMALL);
    session.write("app.txt", "works again\n");
    assert!(stop(&agent).is_null());
    agent.wait_for("verdict", "verified");
}

#[test]
fn a_stop_is_not_refused_unless_the_project_asks_for_that() {
    let session = Session::with("");
    let agent = session.agent();
    prompt(&agent, SMALL);
    session.write("app.txt", "broken\n");
    assert!(stop(&agent).is_null());
    agent.wait_for("verdict", "failed");
}
