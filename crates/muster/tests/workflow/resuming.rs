//! The journal: what `--resume` repeats, and what it does not.

use std::fs;

use serde_json::json;

use super::{Project, assert_has, logs, text, value};

fn in_turn(labels: [&str; 3]) -> String {
    let calls = labels.map(|label| format!("await agent('{label}', {{ label: '{label}' }})"));
    format!("return [{}]", calls.join(", "))
}

#[test]
fn a_run_killed_halfway_repeats_no_finished_call() {
    let project = Project::new(r#"[ "$label" != b ] || wait_for go; echo "$label""#);
    project.save(&in_turn(["a", "b", "c"]));
    let started = project.start(&["flow"]);
    let id = project.wait_until_asked("b");
    assert_has(&project.muster(&["workflow", "run", "--resume", &id]).stderr, "still running");
    started.kill();
    project.sandbox.kill_all();
    assert_eq!(project.latest_run()["status"], "interrupted");

    project.sandbox.write("go", "");
    assert_eq!(value(project.run(&["--resume", &id])), json!(["a", "b", "c"]));
    assert_eq!(project.asked(), ["a", "b", "b", "c"]);
}

#[test]
fn only_an_edited_call_runs_again_and_an_unchanged_rerun_makes_none() {
    let project = Project::echoing();
    project.save(&in_turn(["a", "b", "a"]));
    let id = project.run(&["flow"])["run_id"].take();
    let again = project.run(&["flow", "--resume", text(&id)]);
    assert_eq!(again["usage"]["agents_reused"], 3);
    assert_eq!(logs(&again, "warning"), "");

    project.save(&in_turn(["a", "x", "a"]));
    let edited = project.run(&["flow", "--resume", text(&id)]);
    assert_has(&logs(&edited, "warning"), "the tree has moved");
    assert_eq!(value(edited), json!(["a", "x", "a"]));
    assert_eq!(project.asked(), ["a", "b", "a", "x"]);
}

#[test]
fn a_line_cut_short_costs_only_its_own_call() {
    let project = Project::echoing();
    project.save(&in_turn(["a", "b", "c"]));
    let id = project.run(&["flow"])["run_id"].take();
    let path = format!(".local/state/muster/workflows/{}/journal.jsonl", text(&id));
    let journal = project.sandbox.read(&path);
    project.sandbox.write(&path, &journal[..journal.rfind(r#""value":"c""#).unwrap()]);
    let run = project.run(&["--resume", text(&id)]);
    assert_has(&logs(&run, "warning"), "1 damaged journal line");
    assert_eq!(value(run), json!(["a", "b", "c"]));
    assert_eq!(project.asked(), ["a", "b", "c", "c"]);
}

/// The fixture is a released format: add another beside it, and never edit it.
#[test]
fn a_journal_of_format_1_resumes_with_no_call() {
    let project = Project::new("exit 1");
    let root = project.sandbox.home().join("project");
    let journal =
        include_str!("fixtures/journal-1.jsonl").replace("/project", root.to_str().unwrap());
    project.sandbox.write(".local/state/muster/workflows/wf_0123456789/journal.jsonl", journal);
    fs::write(root.join("journal-1.js"), include_str!("fixtures/journal-1.js")).unwrap();
    project.write(".claude/agents/counter.md", "---\nmodel: haiku\n---\nCount.\n");

    let run = project.run(&["--resume", "wf_0123456789"]);
    assert_eq!(value(run), json!(["first", "second", {"n": 3}, "checked\n", true]));
    assert!(project.asked().is_empty());
    assert_eq!(project.muster(&["evidence", "list", "--json"]).json()["evidence"], json!([]));
}

#[test]
fn journals_go_with_age_or_at_once_unless_they_could_be_resumed() {
    let project = Project::echoing();
    let run = |body: &str| {
        project.save(body);
        let id = text(&project.run(&["flow"])["run_id"]).to_owned();
        project.sandbox.home().join(".local/state/muster/workflows").join(id)
    };
    let (old, done, failed) = (run("return 1"), run("return 2"), run("throw new Error('no')"));
    for file in [old.join("journal.jsonl"), old.with_file_name("pruned-since")] {
        let file = std::fs::File::options().write(true).open(file).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    let left_after = |args: &[&str]| {
        project.muster(args).ok();
        [&old, &done, &failed].map(|run| run.exists())
    };
    assert_eq!(left_after(&["workflow", "list"]), [false, true, true]);
    assert_eq!(left_after(&["forget"]), [false, false, true]);
    assert_eq!(left_after(&["forget", "--all"]), [false; 3]);
}
