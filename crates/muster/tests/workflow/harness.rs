//! `harness build` and `harness audit`, against a scripted model.

use std::fs;

use muster_testkit::Ran;
use serde_json::{Value, json};

use super::{Project, assert_has, run_of, text, value};

const FILES: [&str; 10] = [
    ".charlie/manifest.json",
    ".charlie/schemas/notes.draft.json",
    ".charlie/schemas/notes.final_verdict.json",
    ".charlie/schemas/notes.gather.json",
    ".claude/agents/editor.md",
    ".claude/agents/writer.md",
    ".claude/skills/notes-harness/SKILL.md",
    ".claude/skills/notes-writer/SKILL.md",
    ".claude/workflows/notes.js",
    "CLAUDE.md",
];

/// Each call is answered by the file `answers/` plus the first word of its label.
fn project() -> Project {
    let project = Project::new(r#"cat "$HOME/answers/${label%% *}""#);
    project.write("CLAUDE.md", "Our own rules.\n");
    let stages = [stage("Gather", "writer", "once"), stage("Draft", "writer", "per_item")];
    let result = json!({"summary": "s", "items": ["item"]});
    for (label, answer) in [
        ("audit", json!({"mode": "new", "notes": "A small project"})),
        ("analyze", analysis(&["Writer", "editor"])),
        ("design", json!({"stages": stages, "reviewer": "editor"})),
        ("score", json!({"scores": [1, 2, 3]})),
        ("write", json!({"instructions": "Be brief.", "skill": "Some reference."})),
        ("attack", json!({"approved": true, "flaws": []})),
        ("describe", json!({"summary": "What changed"})),
        ("gather", result.clone()),
        ("item", result.clone()),
        ("translate", result),
        ("verify", json!({"passed": true, "problems": []})),
    ] {
        will_answer(&project, label, answer);
    }
    project
}

fn will_answer(project: &Project, label: &str, answer: Value) {
    project.sandbox.write(format!("answers/{label}"), answer.to_string());
}

fn analysis(roles: &[&str]) -> Value {
    let role = |name| json!({"name": name, "purpose": "Does: \"it\"\n`well`", "tier": "sonnet"});
    let roles = Vec::from_iter(roles.iter().map(role));
    json!({"roles": roles, "data_flow": "In turn", "description": "Writes notes", "triggers": ["notes"]})
}

fn stage(title: &str, role: &str, runs: &str) -> Value {
    json!({"title": title, "role": role, "task": "Do '${it}'", "runs": runs, "fields": []})
}

fn build(project: &Project, args: &[&str]) -> Ran {
    project.muster(&[&["harness", "build", "--json", "--runner-command", "runner"], args].concat())
}

fn built() -> Project {
    let project = project();
    value(run_of(&build(&project, &["notes", "Write release notes"])));
    fs::remove_file(project.sandbox.home().join("requests")).unwrap();
    project
}

fn new_files(project: &Project) -> Vec<String> {
    let listed = project.sandbox.git("project", &["ls-files", "--others"]);
    listed.lines().map(str::to_owned).collect()
}

fn delete(project: &Project, path: &str) {
    fs::remove_file(project.sandbox.home().join("project").join(path)).unwrap();
}

#[track_caller]
fn assert_sound(project: &Project) -> Value {
    assert_eq!(project.muster(&["harness", "audit"]).ok(), "No drift in notes.\n");
    project.muster(&["workflow", "lint", "--strict", "notes"]).ok();
    value(project.run(&["notes", "--args", r#""Version 2""#]))
}

#[test]
fn a_build_writes_only_in_its_places_and_its_workflow_runs() {
    let project = project();
    let run = run_of(&build(&project, &["notes", "Write release notes"]));
    let phases = ["Audit", "Analyze", "Design", "Generate", "Verify", "Register"];
    assert_eq!(run["phases"], json!(phases));
    assert!(
        project
            .requests()
            .iter()
            .all(|call| call["schema"].is_object() && call["model"].is_string())
    );
    let mut files = new_files(&project);
    files.retain(|path| !path.contains("notes-editor"));
    assert_eq!(files, FILES);
    assert!(project.read("CLAUDE.md").starts_with("Our own rules.\n"));
    assert_has(&project.read(".claude/skills/notes-harness/SKILL.md"), "follow-up requests");
    assert_eq!(assert_sound(&project)["verdict"]["passed"], true);

    let twin = built();
    assert_eq!(FILES.map(|path| twin.read(path)), FILES.map(|path| project.read(path)));
}

#[test]
fn extending_generates_only_what_is_new() {
    let project = built();
    project.write(".claude/agents/writer.md", "Edited by hand.\n");
    let stages = [stage("Translate", "translator", "once")];
    will_answer(&project, "audit", json!({"mode": "extend", "notes": ""}));
    will_answer(&project, "analyze", analysis(&["writer", "translator"]));
    will_answer(
        &project,
        "design",
        json!({"stages": stages, "reviewer": "editor", "after": "Draft"}),
    );
    value(run_of(&build(&project, &["notes", "Also in French"])));

    let mut written = project.asked();
    written.retain(|label| label.starts_with("write"));
    assert_eq!(written, ["write translator"]);
    assert_eq!(project.read(".claude/agents/writer.md"), "Edited by hand.\n");
    assert_has(&project.read("CLAUDE.md"), "1. Built: What changed\n2. Extended: What changed");
    assert_eq!(assert_sound(&project)["results"]["translate"]["summary"], "s");
}

#[test]
fn audit_finds_drift_and_maintaining_repairs_it_without_designing() {
    let project = built();
    delete(&project, ".claude/agents/editor.md");
    project.write(".charlie/schemas/notes.draft.json", "{}");
    let audit = project.muster(&["harness", "audit"]);
    assert_eq!(audit.code, 1);
    assert_has(&audit.stdout, "notes.draft.json has changed\n.claude/agents/editor.md is missing");
    assert!(project.asked().is_empty());

    will_answer(&project, "audit", json!({"mode": "maintain", "notes": ""}));
    value(run_of(&build(&project, &["notes", "Repair it"])));
    let steps = project.asked();
    let steps = Vec::from_iter(steps.iter().filter_map(|label| label.split(' ').next()));
    assert_eq!(steps, ["audit", "attack", "attack", "attack", "describe"]);
    assert_sound(&project);
}

#[test]
fn a_lost_manifest_stops_a_rebuild_and_the_journal_brings_it_back() {
    let project = built();
    let (manifest, id) = (project.read(FILES[0]), project.latest_run()["run_id"].take());
    project.write(FILES[0], "{ cut");
    assert_has(&build(&project, &["notes", "More"]).stderr, "manifest.json is damaged");
    delete(&project, FILES[0]);
    let refused = build(&project, &["notes", "More"]);
    assert_eq!(refused.code, 1);
    assert_has(&refused.stderr, "muster harness build notes More --full");
    assert_has(&refused.stderr, &format!("muster harness build --resume {}", text(&id)));

    value(run_of(&build(&project, &["--resume", text(&id)])));
    assert_eq!(project.read(FILES[0]), manifest);
    assert!(project.asked().is_empty());
}

#[test]
fn a_harness_that_fails_its_review_writes_nothing() {
    let project = project();
    will_answer(&project, "attack", json!({"approved": false, "flaws": ["Too vague"]}));
    let run = run_of(&build(&project, &["notes", "Write release notes"]));
    assert_has(text(&run["error"]["message"]), "Too vague");
    assert_eq!(build(&project, &["../notes", "Write release notes"]).code, 2);
    assert_eq!(new_files(&project), ["CLAUDE.md"]);
}
