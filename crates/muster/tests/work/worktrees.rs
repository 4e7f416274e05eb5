//! Goals, decisions and evidence belong to their worktree.

use muster_testkit::wait_until;
use serde_json::json;

use super::{LARGE, SMALL, Session};

#[test]
fn another_worktrees_goals_questions_and_logs_stay_there() {
    let session = Session::with("");
    for name in ["one", "two"] {
        let folder = session.worktree(name);
        for args in [&["verify"][..], &["decision", "open", "Why?"], &["goal", "start", "Far"]] {
            session.sandbox.run_in(&folder, args).ok();
        }
        session.sandbox.run_in(&folder, &["decision", "open", "How?"]).ok();
    }
    let agent = session.agent();
    let inspection = agent.inspect();
    assert_eq!((&inspection["evidence"], &inspection["decisions"]), (&json!([]), &json!([])));
    agent.turn(SMALL, "touch notes");
    assert_eq!(agent.settle()["verdict"], "verified");
    session.muster(&["verify"]);

    session.sandbox.run_in("one", &["decision", "open", "--project", "All of us?"]).ok();
    assert!(agent.wait_for("reason", "decision")["detail"].to_string().contains("All of us?"));
}

#[test]
fn a_prompts_goal_ends_with_its_pane_unless_it_has_a_plan() {
    let session = Session::with("");
    let (planner, idler) = (session.agent(), session.agent());
    planner.turn(LARGE, "");
    session.muster(&["task", "add", "Copy the tables"]);
    idler.turn(LARGE, "");
    for agent in [planner, idler] {
        agent.call("pane.close", json!({})).unwrap();
    }
    wait_until("the empty goal's end", || session.goals()[1]["status"] == "cancelled");
    assert_eq!(session.goals()[0]["status"], "open");
}
