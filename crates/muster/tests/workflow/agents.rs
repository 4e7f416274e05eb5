//! Agents behind their manifests' headless commands. The scripts print what the real ones do;
//! tools/agents/workflows.py runs the real ones.

use serde_json::{Value, json};

use super::{Project, assert_has, logs, run_of, text, value};

const LOG_CALL: &str = r#"echo "$* < $(cat)" >> "$HOME/calls""#;

fn with_agent(name: &str, lines: &[Value]) -> Project {
    let project = Project::echoing();
    project
        .sandbox
        .write("output", lines.iter().map(|line| format!("{line}\n")).collect::<String>());
    project.sandbox.script(name, &format!("{LOG_CALL}\ncat \"$HOME/output\""));
    project
}

fn run_on(project: &Project, agent: &str) -> Value {
    run_of(&project.muster(&["workflow", "run", "flow", "--json", "--agent", agent]))
}

#[test]
fn claude_gets_the_role_and_its_tier_but_no_permission() {
    let usage = json!({"input_tokens": 100, "cache_read_input_tokens": 20, "output_tokens": 30});
    let denials = json!([{"tool_name": "Edit"}]);
    let result =
        json!({"type": "result", "result": "Seen", "usage": usage, "permission_denials": denials});
    let project = with_agent("claude", &[json!({"type": "system"}), result]);
    project
        .write(".claude/agents/scout.md", "---\nmodel: haiku\ntools: Read, Grep\n---\nOnly look.");
    project.save("return agent('Find it', { agentType: 'scout' })");
    let run = run_on(&project, "claude");
    assert_eq!([&run["usage"]["input_tokens"], &run["usage"]["output_tokens"]], [120, 30]);
    assert_has(&logs(&run, "warning"), "claude was not allowed to use Edit");
    assert_eq!(value(run), "Seen");
    assert_eq!(
        project.sandbox.read("calls"),
        "-p --output-format stream-json --verbose --model haiku --tools=Read,Grep \
         < Only look.\n\nFind it\n"
    );
}

#[test]
fn exit_0_with_a_wrong_answer_is_no_success() {
    let item = json!({"type": "agent_message", "text": r#"{"n": "three"}"#});
    let project = with_agent("codex", &[json!({"type": "item.completed", "item": item})]);
    project.save("await agent('Count', { schema: { type: 'object', properties: { n: { type: 'integer' } } } })");
    assert_has(
        text(&run_on(&project, "codex")["error"]["message"]),
        "no answer matched the schema",
    );
    assert_eq!(project.sandbox.read("calls").matches("exec --json").count(), 3);
}

#[test]
fn exit_0_with_an_api_error_gives_null() {
    let message = json!({"role": "assistant", "stopReason": "error", "errorMessage": "400 no"});
    let project = with_agent("pi", &[json!({"type": "message_end", "message": message})]);
    project.save("return [await agent('x')]");
    let run = run_on(&project, "pi");
    assert_eq!(run["calls"][0]["error"], "400 no");
    assert_eq!((&run["value"], &run["status"]), (&json!([null]), &json!("failed")));
}

#[test]
fn a_users_manifest_adds_an_agent() {
    let project = with_agent("oracle", &[json!(42)]);
    let manifest = r#"id = "oracle"
        [headless]
        command = ["oracle", "ask"]
        model_args = ["--size={model}"]
        models = { opus = "large" }"#;
    project.sandbox.write(".config/muster/agent-detection/oracle.toml", manifest);
    project.save("return agent('Why?', { model: 'opus' })");
    assert_eq!(value(run_on(&project, "oracle")), "42");
    assert_eq!(project.sandbox.read("calls"), "ask --size=large < Why?\n");
}

#[test]
fn an_unknown_agent_or_role_is_named_before_any_call() {
    let project = Project::echoing();
    project.save("return agent('x', { agentType: 'ghost' })");
    let ran = project.muster(&["workflow", "run", "flow", "--agent", "nobody"]);
    assert_has(&ran.stderr, r#"no agent manifest has the id "nobody""#);
    assert_has(text(&project.run(&["flow"])["error"]["message"]), r#"unknown agentType "ghost""#);
    assert!(project.asked().is_empty());
}

#[test]
fn the_ignored_files_of_an_isolated_agents_worktree_go_to_the_trash() {
    let project = Project::new("echo rows > found.db; echo done");
    project.sandbox.write("project/.git/info/exclude", "*.db\n");
    project.save("return agent('look', { isolation: 'worktree' })");
    value(project.run(&["flow"]));
    let mut bins = project.sandbox.home().join(".local/state/muster/trash").read_dir().unwrap();
    assert_eq!(
        project.sandbox.read(bins.next().unwrap().unwrap().path().join("found.db")),
        "rows\n"
    );
    assert_eq!(project.sandbox.git("project", &["worktree", "list"]).lines().count(), 1);
}

#[test]
fn an_isolated_agents_worktree_is_kept_only_if_it_changed() {
    let project = Project::new(r#"[ "$label" = reader ] || echo new > README.md; pwd"#);
    project.save("return pipeline(['reader', 'writer'], (label) => agent(label, { label, isolation: 'worktree' }))");
    let folders = value(project.run(&["flow"]));
    let readme =
        |index: usize| project.sandbox.read(format!("{}/README.md", text(&folders[index])));
    assert_eq!([readme(0), readme(1), project.read("README.md")], ["", "new\n", "Hello.\n"]);
    assert_eq!(
        project.sandbox.git("project", &["branch", "--list", "muster/*"]).lines().count(),
        1
    );
}

#[test]
fn a_roles_tools_are_enforced_or_the_call_is_refused() {
    for (agent, calls) in [("pi", "-p --mode json --tools grep,read < Look.\n\nx\n"), ("codex", "")]
    {
        let project = with_agent(agent, &[]);
        project.write(".claude/agents/scout.md", "---\ntools: Read, Grep\n---\nLook.");
        project.save("return agent('x', { agentType: 'scout' })");
        run_on(&project, agent);
        assert_eq!(project.sandbox.read("calls"), calls);
    }
}
