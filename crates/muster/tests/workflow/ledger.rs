//! `check()` and `approve()`.

use muster_testkit::wait_until;
use serde_json::json;

use super::{Project, assert_has, text, value};

#[test]
fn a_check_really_runs_and_is_kept_as_evidence() {
    let project = Project::echoing();
    project.save("return check('cat README.md; exit 3')");
    let checked = value(project.run(&["flow"]));
    let parts = ["ok", "exit_code", "output"].map(|name| &checked[name]);
    assert_eq!(json!(parts), json!([false, 3, "Hello.\n"]));
    let shown = project.muster(&["evidence", "show", text(&checked["evidence"][0])]).ok();
    assert_has(&shown, "Hello.");
}

#[test]
fn a_project_check_is_reused_only_for_the_same_files() {
    let project = Project::echoing();
    project.write("muster.toml", "[[check]]\nname = 'greets'\ncommand = 'grep -q Hello README.md'");
    project.save("return [(await check('greets')).ok, (await check()).ok]");
    let first = project.run(&["flow"]);
    let resume = ["--resume", text(&first["run_id"])];
    assert_eq!(project.run(&resume)["calls"][0]["state"], "reused");
    project.write("README.md", "Goodbye.\n");
    assert_eq!(value(project.run(&resume)), json!([false, false]));
    assert_eq!(value(first), json!([true, true]));
}

#[test]
fn approve_waits_for_a_person_and_gives_the_answer() {
    let project = Project::echoing();
    project.save("return [await approve('Deploy?'), await approve('Delete?')]");
    let started = project.start(&["flow"]);
    let question = project.question();
    assert_has(text(&question["text"]), "Deploy?");
    assert_eq!(project.muster(&["decision", "approve", text(&question["decision_id"])]).code, 1);
    project.answer("approve");
    project.answer("reject");
    assert_eq!(value(started.finish()), json!([true, false]));
}

#[test]
fn a_question_outlives_a_killed_run_but_not_a_stopped_one() {
    let project = Project::echoing();
    project.save("await approve('First?'); await approve('Second?')");
    let started = project.start(&["flow"]);
    wait_until("the run to wait", || {
        project.muster(&["workflow", "show"]).stdout.contains("waits")
    });
    started.kill();
    project.answer("approve");

    let id = project.latest_run()["run_id"].take();
    let resumed = project.start(&["--resume", text(&id)]);
    assert_has(text(&project.question()["text"]), "Second?");
    project.muster(&["workflow", "stop"]).ok();
    assert_eq!(resumed.finish()["status"], "stopped");
    let open = project.muster(&["decision", "list", "--open", "--json"]).json();
    assert_eq!(open["decisions"], json!([]));
}
