//! From prompts and edits to routes and goals.

use serde_json::json;

use super::{LARGE, QUESTION, SMALL, Session, routed};

#[test]
fn each_pane_has_its_own_plan_and_only_a_resume_takes_one_over() {
    let session = Session::plain();
    let (first, second) = (session.agent(), session.agent());
    assert_eq!(routed(&first.turn(LARGE, "")), "planned/create/G-0001");
    assert_eq!(routed(&first.turn("ok, go ahead", "")), "direct/reuse/G-0001");
    assert_eq!(routed(&second.turn("ok, go ahead", "")), "noop/none/-");
    assert_eq!(routed(&second.turn("continue", "")), "direct/reuse/G-0001");
    assert_eq!(routed(&first.turn(LARGE, "")), "planned/create/G-0002");

    session.muster(&["goal", "block", "G-0002"]);
    assert_eq!(routed(&first.turn("continue", "")), "direct/none/G-0002");
    assert_eq!(session.goals()[0]["title"], LARGE);
    assert_eq!(session.sandbox.git("app", &["status", "--short"]), "");
}

#[test]
fn what_is_typed_to_an_agent_is_routed_and_what_is_typed_to_a_shell_is_not() {
    let session = Session::with("");
    let shell = session.sandbox.open_pane("app");
    session.sandbox.type_line(&shell, &format!(": {LARGE}; echo $((6 * 7))"));
    session.sandbox.wait_for_text(&shell, "42");
    let agent = session.agent();
    session.sandbox.api("pane.send_text", json!({ "pane_id": agent.pane, "text": LARGE }));
    session.sandbox.wait_for_text(&agent.pane, LARGE);
    session.sandbox.type_line(&agent.pane, "");
    agent.wait_for("goal_id", "G-0001");
    assert_eq!(session.goals().len(), 1);
}

#[test]
fn recording_can_be_turned_off() {
    let session = Session::with("[prompts]\nrecord = false");
    assert_eq!(session.agent().turn(LARGE, "")["goal_id"], json!(null));
    assert_eq!(session.goals().len(), 0);
}

#[test]
fn edits_correct_the_route() {
    let session = Session::with("");
    let agent = session.agent();
    assert_eq!(routed(&agent.turn(QUESTION, "touch out.log")), "direct/none/-");
    assert_eq!(routed(&agent.turn(QUESTION, "touch notes")), "guarded/none/-");
    let wide = "for n in 1 2 3 4 5 6 7 8 9; do echo $n > part$n; done";
    assert_eq!(routed(&agent.turn(SMALL, wide)), "planned/create/G-0001");
    let diff = agent.call("work.diff", json!({})).unwrap()["text"].to_string();
    assert!(diff.contains("b/part1") && !diff.contains("notes"), "{diff}");
}

#[test]
fn touching_a_protected_path_is_planned_work_that_needs_a_human() {
    let session = Session::with("");
    let agent = session.agent();
    let work = agent.turn(SMALL, "mkdir migrations; touch migrations/1.sql");
    assert_eq!(routed(&work), "planned/create/G-0001");
    agent.wait_for("verdict", "needs_human");
    let question = &agent.inspect()["decisions"][0]["text"];
    assert_eq!(question, "Accept the change to protected migrations/1.sql?");
}

#[test]
fn an_ignored_protected_file_is_a_persons_only_before_the_first_agent() {
    let session = Session::with("");
    session.write("migrations/mine.log", "");
    let agent = session.agent();
    agent.turn(SMALL, "touch migrations/first.log");
    let second = session.agent();
    second.turn(SMALL, "touch notes");
    let detail = second.settle()["detail"].take();
    assert!(detail.as_str().unwrap().ends_with("protected migrations/first.log?"), "{detail}");
}

#[test]
fn a_chosen_route_holds_until_it_is_given_back() {
    let session = Session::plain();
    let agent = session.agent();
    session.muster(&["work", "route", "guarded", "--pane", &agent.pane]);
    assert_eq!(routed(&agent.turn(LARGE, "")), "guarded/none/-");
    session.muster(&["work", "route", "auto", "--pane", &agent.pane]);
    assert_eq!(routed(&agent.turn(SMALL, "")), "guarded/none/-");
    session.muster(&["work", "route", "planned", "--pane", &agent.pane]);
    assert_eq!(routed(&agent.work()), "planned/create/G-0001");
    assert_eq!(
        agent.call("work.route", json!({ "route": "x" })).unwrap_err()["code"],
        "invalid_request"
    );
}

#[test]
fn a_shell_leaves_nothing_in_a_repository_until_the_ledger_is_used() {
    let session = Session::plain();
    let shell = super::Agent { sandbox: &session.sandbox, pane: session.sandbox.open_pane("app") };
    session.sandbox.type_line(&shell.pane, "echo $((6 * 7))");
    session.sandbox.wait_for_text(&shell.pane, "42");
    assert!(!session.root.join(".git/muster").exists());
    session.muster(&["goal", "start", "From outside"]);
    session.muster(&["task", "add", "One step"]);
    assert_eq!(shell.wait_for("tasks_total", 1)["goal_id"], "G-0001");
}
