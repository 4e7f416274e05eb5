//! `workflow run`, `list`, `show`, `stop` and `lint`, with no server.

use muster_os::process;
use muster_testkit::{wait_for, wait_until};
use serde_json::json;

use super::{Project, assert_has, logs, text, value};

const COUNTED: &str = "{ type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] }";

#[test]
fn the_runner_gets_one_request_and_loses_only_its_final_newline() {
    let project = Project::new(r"printf ' two\nlines\n\n'");
    project.save("return [args, await agent(`Say ${args.word}`, { label: 'a', model: 'haiku' })]");
    let run = project.run(&["flow", "--args", r#"{"word": "'hi' $(x)"}"#]);
    assert_eq!(run["usage"]["agent_count"], 1);
    assert_eq!(value(run), json!([{"word": "'hi' $(x)"}, " two\nlines\n"]));
    let request = &project.requests()[0];
    let parts = ["prompt", "schema", "model", "label"].map(|name| &request[name]);
    assert_eq!(json!(parts), json!(["Say 'hi' $(x)", null, "haiku", "a"]));
}

#[test]
fn without_json_the_value_alone_is_on_standard_output() {
    let project = Project::echoing();
    project.save("phase('Ask'); log('\\x1b[2Jsoon'); return agent('x', { label: 'first' })");
    let ran = project.muster(&["workflow", "run", "flow", "--runner-command", "runner"]);
    assert_has(&ran.stderr, "Ask:\n  [2Jsoon\n  ✓ done    #1 first");
    assert_eq!(ran.ok(), "first\n");
}

#[test]
fn a_terminal_shows_what_is_running() {
    let project = Project::new("wait_for go; echo answered");
    project.save("phase('Ask'); return agent('x', { label: 'slow' })");
    let mut screen = project.on_screen(&["workflow", "run", "flow", "--runner-command", "runner"]);
    screen.wait_for("◐ working #1 slow\nAsk 0/1\nagents: 0 done, 1 working");
    project.sandbox.write("go", "");
    assert_eq!(screen.wait_for_exit(), 0);
    assert!(!screen.wait_for("answered").contains("working"));
}

#[test]
fn a_failed_run_exits_1_with_the_scripts_line() {
    let project = Project::echoing();
    project.save("await agent('x')\n\nnull.field");
    let ran = project.muster(&["workflow", "run", "flow", "--runner-command", "runner"]);
    assert_eq!(ran.code, 1);
    assert_has(&ran.stderr, "flow.js:4: TypeError");
    assert_has(&ran.stderr, "4 | null.field");
    assert_eq!(project.latest_run()["error"]["line"], 4);
}

#[test]
fn an_answer_that_fails_its_schema_is_asked_for_again_with_the_errors() {
    let runner = r#"case $request in *rejected*) echo '{"n": 3}';; *) echo '{"n": "3"}';; esac"#;
    let project = Project::new(runner);
    project.save(&format!("return agent('Count', {{ schema: {COUNTED} }})"));
    assert_eq!(value(project.run(&["flow"])), json!({"n": 3}));
    assert_has(text(&project.requests()[1]["prompt"]), r#"/n: "3" is not of type "integer""#);
}

#[test]
fn failed_and_overlong_calls_give_null_and_are_logged() {
    let runner =
        "case $label in bad) echo no quota >&2; exit 3;; slow) wait_for never;; *) echo ok;; esac";
    let project = Project::new(runner);
    project.save(
        "return parallel(['bad', 'slow', 'fine'].map((label) => () => agent(label, { label })))",
    );
    let run = project.run(&["flow", "--call-timeout", "1"]);
    assert_eq!(logs(&run, "dropped").lines().count(), 2);
    assert_has(&logs(&run, "capped"), "slow was ended: it took over 1 s");
    assert_eq!(value(run), json!([null, null, "ok"]));
}

#[test]
fn a_runner_that_cannot_start_fails_the_run() {
    let project = Project::echoing();
    project.save("return agent('x')");
    let ran = project.muster(&["workflow", "run", "flow", "--runner-command", "no-such-runner"]);
    assert_eq!(ran.code, 1);
    assert_has(&ran.stderr, "cannot start the runner");
}

#[test]
fn no_more_agents_run_at_once_than_asked() {
    let project = Project::new(r#"mkdir "$HOME/only" && echo alone && rmdir "$HOME/only""#);
    project.save("return pipeline([1, 2, 3, 4], (n) => agent(`${n}`))");
    assert_eq!(value(project.run(&["flow", "--concurrency", "1"])), json!(["alone"; 4].to_vec()));
}

#[test]
fn the_budget_ends_a_loop_and_says_so() {
    let project = Project::new("echo twelve bytes");
    project.save("for (;;) await agent('more')");
    let run = project.run(&["flow", "--budget", "6"]);
    assert_eq!((&run["status"], &run["usage"]["output_tokens"]), (&json!("failed"), &json!(6)));
    assert_has(&logs(&run, "capped"), "the budget of 6 output tokens is spent");
}

#[test]
fn a_dry_run_starts_nothing_and_claims_nothing() {
    let project = Project::echoing();
    project.save("await agent('Look'); await check('touch ran')");
    let args = ["workflow", "run", "flow", "--dry-run", "--runner-command", "runner"];
    let said = project.muster(&args).ok();
    for part in ["Look", "touch ran", "proves nothing about logins or providers"] {
        assert_has(&said, part);
    }
    assert!(project.asked().is_empty() && !project.sandbox.home().join("project/ran").exists());
    assert_eq!(project.muster(&["workflow", "list", "--json"]).json()["runs"], json!([]));
}

#[test]
fn the_nearest_workflow_of_a_name_wins_however_it_was_saved() {
    let project = Project::echoing();
    let script = |answer| {
        format!(
            "\u{feff}export const meta = {{ name: 'review', description: 'Ours' }}\r\nreturn '{answer}'\r\n"
        )
    };
    project.sandbox.write(".claude/workflows/mine.js", script("home"));
    assert_eq!(value(project.run(&["review"])), "home");
    project.write(".claude/workflows/ours.js", &script("project"));
    project.save("return workflow('review')");
    assert_eq!(value(project.run(&["flow"])), "project");
    let listed = project.muster(&["workflow", "list"]).ok();
    assert_eq!(listed.matches("Ours").count(), 1, "{listed}");
    assert_eq!(listed.matches("completed").count(), 2, "{listed}");
}

#[test]
fn stop_ends_the_run_and_all_that_its_agents_started() {
    let project = Project::new(r#"sleep 600 & echo $! > "$HOME/pid"; wait"#);
    project.save("await agent('x')");
    let started = project.start(&["flow"]);
    let pid = wait_for("the agent", || project.sandbox.read("pid").trim().parse().ok());
    assert_has(&project.muster(&["workflow", "stop"]).ok(), "--resume wf_");
    assert_eq!(started.finish()["status"], "stopped");
    wait_until("the agent's child to end", || !process::is_alive(pid));
}

#[test]
fn a_skipped_agent_gives_null_and_the_run_goes_on() {
    let project = Project::new(r#"[ "$label" = next ] || wait_for never; echo fine"#);
    project
        .save("return [await agent('1', { label: 'stuck' }), await agent('2', { label: 'next' })]");
    let started = project.start(&["flow"]);
    let id = project.wait_until_asked("stuck");
    project.muster(&["workflow", "stop", &id, "--call", "1"]).ok();
    assert_eq!(value(started.finish()), json!([null, "fine"]));
    assert_has(&project.muster(&["workflow", "show", &id, "--call", "2"]).ok(), "answer\nfine");
}

#[test]
fn lint_fails_on_errors_and_on_warnings_only_when_strict() {
    let project = Project::echoing();
    project.save("await agent('Do it')");
    assert_has(&project.muster(&["workflow", "lint", "flow"]).ok(), "[no-verify-stage]");
    assert_eq!(project.muster(&["workflow", "lint", "flow", "--strict"]).code, 1);
    project.save("return Date.now()");
    let ran = project.muster(&["workflow", "lint", "flow"]);
    assert_eq!(ran.code, 1);
    assert_has(&ran.stdout, "flow.js:2:8: error");
    assert_has(&project.muster(&["workflow", "run", "flow"]).stderr, "flow.js:2:8: error");
}
