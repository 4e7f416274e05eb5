//! What only a person may do.

use muster_testkit::{Ran, Screen};

use super::{CHECK, Project};

const APPROVE: &[&str] = &["decision", "approve", "D-0001"];

fn with_question() -> Project {
    let project = Project::at_work();
    let opened = project.json(&["decision", "open", "Ship on Friday?"]);
    assert_eq!(opened["decision"]["decision_id"], "D-0001");
    project
}

#[test]
fn piped_input_approves_nothing() {
    let project = with_question();
    let piped =
        Ran::of(project.sandbox.command().current_dir(&project.root).args(APPROVE), "yes\n");
    assert!(piped.code == 1 && piped.stderr.contains("needs a human"), "{piped:?}");
    project.refused(&["finish"], "D-0001 awaits a human");
}

#[test]
fn a_terminal_under_an_agent_approves_nothing() {
    let project = with_question();
    let agent = project.sandbox.script("claude", "muster decision approve; echo exit $?");
    let mut command = project.sandbox.program(agent);
    command.current_dir(&project.root);
    let shown = Screen::run(command, 200, 10).wait_for("exit 1");
    assert!(shown.contains("runs under an agent (claude)"), "{shown}");
}

#[test]
fn a_person_on_a_terminal_approves_by_typing_yes() {
    let project = with_question();
    assert_eq!(project.as_person(APPROVE, "Type yes", "").0, 1);
    assert!(project.confirm(APPROVE).contains("Ship on Friday?"));
    assert_eq!(project.json(&["finish"])["packet"]["decisions"][0]["status"], "approved");
}

#[test]
fn an_approval_of_a_protected_change_holds_for_those_contents_only() {
    let project = Project::at_work();
    project.write("migrations/1.sql", "add a column\n");
    project.refused(&["verify"], "D-0001");
    project.confirm(APPROVE);
    assert_eq!(project.verdict(), "verified");
    project.write("migrations/1.sql", "drop the table\n");
    project.refused(&["finish"], "D-0002");
    project.confirm(&["decision", "reject"]);
    project.refused(&["finish"], "D-0002 rejected the change to migrations/1.sql");
    project.write("migrations/1.sql", "add a column\n");
    project.ok(&["finish"]);
}

#[test]
fn trust_shows_the_change_and_pins_it() {
    let project = Project::at_work();
    project.write("muster.toml", &project.read("muster.toml").replace(CHECK, "true"));
    project.refused(&["trust"], "needs a human");
    let shown = project.confirm(&["trust"]);
    assert!(shown.contains(&format!("-check cat (600s): {CHECK}\n+check cat (600s): true")));
    project.ok(&["finish"]);
}

#[test]
fn dropping_a_protected_pattern_or_cancelling_the_goal_is_no_way_round() {
    let project = with_question();
    project.ok(&["goal", "cancel"]);
    project.ok(&["goal", "start", "The same again"]);
    project.refused(&["finish"], "D-0001 awaits a human");
    project.write("muster.toml", &project.read("muster.toml").replace("migrations/", "other"));
    project.refused(&["finish"], "muster trust");
}
