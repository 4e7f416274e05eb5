//! The state machine of goals, tasks and criteria.

use super::Project;

#[test]
fn a_goal_is_blocked_resumed_and_closed_once() {
    let project = Project::at_work();
    project.refused(&["goal", "start", "Another"], "G-0001 is still open");
    project.ok(&["goal", "block", "--reason", "waiting for keys"]);
    project.refused(&["finish"], "muster goal resume G-0001");
    project.ok(&["goal", "resume"]);
    project.ok(&["finish"]);
    project.ok(&["goal", "close", "G-0001"]);
    project.refused(&["goal", "cancel", "G-0001"], "G-0001 is closed");
    project.refused(&["task", "add", "More"], "muster goal start");
}

#[test]
fn tasks_wait_for_their_dependencies_which_form_no_cycle() {
    let project = Project::at_work();
    project.ok(&["task", "add", "First"]);
    project.ok(&["task", "add", "Second", "--after", "T-0001"]);
    project.refused(&["task", "depend", "T-0001", "--after", "T-0002"], "cycle");
    project.refused(&["task", "start", "T-0002"], "comes after T-0001");
    assert_eq!(project.json(&["next"])["next"]["command"], "muster task start T-0001");
    project.ok(&["task", "start"]);
    project.ok(&["evidence", "run", "--", "echo", "it's fine"]);
    project.ok(&["task", "done", "--evidence", "E-0001"]);
    project.ok(&["task", "skip", "T-0002", "--reason", "not needed"]);
    assert!(project.ok(&["finish"]).contains("risk: T-0002 is skipped: Second (not needed)"));
}

#[test]
fn each_criterion_is_met_only_in_its_own_way() {
    let project = Project::at_work();
    project.refused(&["criterion", "add", "It works", "--check", "nope"], "no check is named");
    project.ok(&["criterion", "add", "It works", "--check", "cat"]);
    project.ok(&["criterion", "add", "It is quick"]);
    project.ok(&["criterion", "add", "It looks right", "--human"]);
    project.ok(&["evidence", "run", "true"]);
    project.refused(&["criterion", "meet", "C-0003", "--evidence", "E-0001"], "a human's approval");
    project.refused(&["finish"], "Is this met? It looks right");
    project.confirm(&["decision", "approve"]);
    project.refused(&["finish"], "C-0002 is not met");
    project.ok(&["criterion", "meet", "C-0002", "--evidence", "E-0001"]);
    assert_eq!(project.json(&["finish"])["outcome"], "COMPLETED_VERIFIED");
}

#[test]
fn a_run_is_recorded_as_it_really_went() {
    let project = Project::at_work();
    let ran = project.run(&["evidence", "run", "--", "sh", "-c", "echo out; echo err >&2; exit 3"]);
    assert_eq!(ran.code, 1);
    let shown = project.json(&["evidence", "show", "E-0001"]);
    assert_eq!(
        (&shown["text"], &shown["evidence"]["exit_code"]),
        (&"out\nerr\n".into(), &3.into())
    );
    let sha256 = shown["evidence"]["sha256"].as_str().unwrap();
    assert!(project.copy_of("command").ends_with(sha256));
}

#[test]
fn a_spent_budget_is_its_own_outcome() {
    let project = Project::at_work();
    project.refused(&["finish", "--budget", "0"], "INCOMPLETE_BUDGET_EXHAUSTED");
    project.refused(&["goal", "close"], "has not run");
}
