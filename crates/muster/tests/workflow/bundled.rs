//! `review`, `implement` and `council`.

use serde_json::json;

use super::{Project, assert_has, text, value};

#[test]
fn review_keeps_a_finding_unless_a_majority_refutes_it() {
    let project = Project::new(
        r#"finding() { echo '{"findings": [{"file": "'$1'", "line": 1, "severity": "low", "problem": "p"}]}'; }
        case $label in
        'review correctness') finding real;;
        'review security') finding imagined;;
        review*) exit 1;;
        'refute real:1 #1' | 'refute imagined:1 #'[12]) echo '{"refuted": true, "reason": "r"}';;
        *) echo '{"refuted": false, "reason": "r"}';;
        esac"#,
    );
    let found = value(project.run(&["review"]));
    assert_eq!(
        [&found["confirmed"][0]["file"], &found["refuted"][0]["file"]],
        ["real", "imagined"]
    );
    assert_has(text(&found["unreviewed"][0]), "tests");
}

#[test]
fn implement_hands_the_real_failure_back_and_leaves_the_checkout_alone() {
    let project = Project::new(
        r#"case $request in *'says wrong'*) echo right > answer;; *) echo wrong > answer;; esac
        echo '{"summary": "All tests pass"}'"#,
    );
    let args = json!({"task": "Answer", "check": "echo says $(cat answer); grep -q right answer"});
    let done = value(project.run(&["implement", "--args", &args.to_string()]));
    assert_eq!(done["attempts"], 2);
    assert_eq!(project.sandbox.read(format!("{}/answer", text(&done["worktree"]))), "right\n");
    assert_eq!(project.sandbox.git("project", &["status", "--porcelain"]), "");
}

#[test]
fn implement_asks_a_person_when_its_attempts_are_spent() {
    let project = Project::new(r#"echo '{"summary": "All tests pass"}'"#);
    let args = json!({"task": "Answer", "check": "false", "attempts": 1});
    let started = project.start(&["implement", "--args", &args.to_string()]);
    project.answer("approve");
    assert_has(text(&started.finish()["error"]["message"]), "not done after 2 attempt(s)");
    let models = Vec::from_iter(project.requests().iter().map(|request| request["model"].clone()));
    assert_eq!(models, ["sonnet", "opus"]);
}

#[test]
fn council_meets_only_on_the_request_that_was_approved() {
    let project = Project::new(
        r#"case $label in
        cross-check) echo '{"advice": "a", "agreed": [], "disputed": [], "for_a_human": []}';;
        *) echo '{"advice": "a", "reasons": [], "risks": []}';;
        esac"#,
    );
    let started = project.start(&["council", "--args", r#""Rewrite?""#]);
    let question = project.question();
    assert!(project.asked().is_empty());
    project.answer("approve");
    let run = started.finish();
    assert_eq!(run["value"]["kind"], "advice");
    assert_has(text(&question["text"]), text(&run["value"]["request_sha256"]));

    let changed = project.start(&["--resume", text(&run["run_id"]), "--args", r#""Delete?""#]);
    project.answer("reject");
    assert_has(text(&changed.finish()["error"]["message"]), "was not approved");
    assert_eq!(project.asked().len(), 4);
}
