use muster_testkit::Ran;
use serde_json::Value;

use super::sandbox;

#[test]
fn a_route_is_explained_and_nothing_is_written() {
    let sandbox = sandbox();
    let project = sandbox.repository("project", &[]);
    let explained = sandbox.run_in(&project, &["route", "drop", "the prod users table"]).ok();
    assert!(explained.starts_with("route      planned\nplan       create\n"), "{explained}");
    assert!(explained.contains("because    it changes production"));
    assert_eq!(sandbox.git(&project, &["status", "--porcelain", "--ignored"]), "");
    assert!(!sandbox.home().join(".local").exists());
}

#[test]
fn a_batch_answers_each_line_in_step_even_a_bad_one() {
    let input =
        "\u{feff}{\"text\": \"ok\", \"active_plan\": \"same-pane\"}\r\n{\n{\"text\": \"ok\"}";
    let ran = Ran::of(sandbox().command().args(["route", "--batch"]), input);
    let lines: Vec<Value> =
        ran.stdout.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    assert_eq!(
        [&lines[0]["plan"], &lines[1]["error"]["code"], &lines[2]["route"]],
        ["reuse", "invalid_request", "noop"]
    );
    assert_eq!((ran.code, lines.len()), (1, 3));
}

#[test]
fn a_projects_vocabulary_applies_in_that_project_only() {
    let sandbox = sandbox();
    let words = "\u{feff}[words]\r\nproduction = ['Mothership']\r\n";
    sandbox.repository("project", &[(".muster/routes/ours.toml", words), ("src/a", "")]);
    let route =
        |folder| sandbox.run_in(folder, &["route", "--json", "restart the mothership"]).json();
    assert_eq!([&route("project/src")["route"], &route("")["route"]], ["planned", "guarded"]);
}
