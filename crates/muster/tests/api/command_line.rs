//! Spellings, output forms and exit codes.

use muster_testkit::Screen;

use super::*;

const AGENT_RULES: &str = "id = 'claude'\n[[rules]]\nid = 'ready'\nstate = 'idle'\n\
                           visible_idle = true\ncontains = ['at your service']\n";

#[test]
fn the_spellings_of_herdrs_tutorials_work() {
    let sandbox = sandbox();
    sandbox.write(".config/muster/agent-detection/claude.toml", AGENT_RULES);
    sandbox.script("claude", "echo at your service; while read -r line; do :; done");
    let frontend = sandbox.write("frontend/package.json", "{}").with_file_name("");
    sandbox.start_server();
    let shell = sandbox.open_pane("");

    let tab = cli(&sandbox, "tab create --workspace 1 --label frontend").json();
    assert_has(&tab, json!({"tab": {"tab_id": "w1:t2", "label": "frontend"}}));
    let split = cli(&sandbox, "pane split --tab 1:2 --direction right").json();
    assert_has(&split, json!({"pane": {"tab_id": "w1:t2"}}));
    let started = cli(&sandbox, "agent start --name frontend-agent --argv claude --cwd ./frontend");
    let cwd = frontend.canonicalize().unwrap();
    assert_has(&started.json(), json!({"agent": {"cwd": cwd, "pane_id": "w1:p4"}}));

    cli(&sandbox, &format!("pane report-agent {shell} --source me --agent bot --state working"))
        .ok();
    let agents = json!([
        {"name": shell, "agent_status": "working"},
        {"name": "frontend-agent", "agent_status": "idle"},
    ]);
    assert_has(&cli(&sandbox, "agent list --json").json(), agents);
    assert_has(&cli(&sandbox, "agent list").json(), json!({"type": "agent_list"}));
}

#[test]
fn lists_are_tables_on_a_terminal_and_envelopes_elsewhere() {
    let sandbox = server();
    cli(&sandbox, "workspace create --label 日本語").ok();
    let mut command = sandbox.command();
    command.args(["workspace", "list"]);
    let table = Screen::run(command, 80, 5).wait_for("*");
    let rows = [
        "WORKSPACE  LABEL   STATUS   TABS  PANES  FOCUS",
        "w1         日本語  unknown  1     1      *",
    ];
    assert_eq!(table.lines().take(2).collect::<Vec<_>>(), rows);
    let envelope = serde_json::from_str(&cli(&sandbox, "workspace list").ok()).unwrap();
    assert_has(
        &envelope,
        json!({"id": "cli:workspace:list", "result": {"type": "workspace_list"}}),
    );
}

#[test]
fn free_words_reach_the_pane_whatever_they_look_like() {
    let sandbox = server();
    let pane = run(&sandbox, "stty -echo; echo ready");
    sandbox.wait_for_text(&pane, "ready");
    for words in ["git log --json -h -- file", "-la --help"] {
        assert_eq!(cli(&sandbox, &format!("pane run {pane} {words}")).ok(), "");
        sandbox.wait_for_text(&pane, &format!("\n{words}\n"));
    }
}

#[test]
fn exit_codes_tell_refusal_from_misuse() {
    let sandbox = sandbox();
    assert_eq!(cli_error(&sandbox, "pane list")["code"], "server_not_running");
    assert_eq!(cli_error(&sandbox, "pane list --session ..")["code"], "invalid_session_name");
    assert!(!sandbox.api_socket().exists());
    for (line, code) in [
        ("pane", 2),
        ("pane frobnicate", 2),
        ("pane get", 2),
        ("pane split --direction sideways", 2),
        ("agent read a --source", 2),
        ("agent prompt a b --timeout 5", 2),
        ("agent read a --source sideways", 1),
        ("pane report-agent w1:p1 --source a --agent b --state done", 1),
        ("pane release-agent w1:p1 --source a --agent b --seq soon", 1),
        ("update", 1),
        ("channel set preview", 1),
        ("server update-agent-manifests", 1),
    ] {
        let ran = cli(&sandbox, line);
        assert_eq!((ran.code, ran.stdout.as_str()), (code, ""), "{line}: {ran:?}");
        assert!(!ran.stderr.is_empty() && !ran.stderr.starts_with('{'), "{line}: {ran:?}");
    }
}

#[test]
fn a_script_in_a_pane_works_through_a_link_named_herdr_and_herdrs_variables() {
    let sandbox = server();
    let link = sandbox.home().join("bin/herdr");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_muster"), link).unwrap();
    run(&sandbox, "");
    let script = r#"unset MUSTER_SOCKET_PATH MUSTER_PANE_ID; HOME=/none
        herdr pane split --current --direction down >/dev/null
        "$HERDR_BIN_PATH" pane rename "$HERDR_PANE_ID" $HERDR_ENV $HERDR_WORKSPACE_ID $HERDR_TAB_ID >/dev/null
        "$HERDR_BIN_PATH" --version"#;
    let pane = run(&sandbox, script);
    sandbox.wait_for_text(&pane, "herdr 0.9.5 (muster ");
    let panes = json!({"panes": [{"focused": true}, {"label": "1 w2 w2:t1"}, {"tab_id": "w2:t1"}]});
    assert_has(&cli(&sandbox, "pane list").json(), panes);
}

#[test]
fn each_group_has_help_with_examples_and_completions_know_its_flags() {
    let sandbox = sandbox();
    for group in
        ["agent", "workspace", "tab", "pane", "worktree", "plugin", "events", "terminal", "api"]
    {
        let help = sandbox.run(&[group, "--help"]).ok();
        assert!(help.contains(&format!("Examples:\n  muster {group}")), "{help}");
    }
    for shell in ["bash", "zsh", "fish"] {
        let script = sandbox.run(&["completion", shell]).ok();
        assert!(script.contains("new-workspace") && script.contains("takeover"), "{shell}");
    }
}

#[test]
fn reads_are_whole_or_lead_to_the_rest() {
    let sandbox = server();
    let (short, long) = (run(&sandbox, "echo a; echo b"), run(&sandbox, "seq 5000"));
    sandbox.wait_for_text(&short, "b");
    sandbox.wait_for_text(&long, "5000");
    assert_eq!(cli(&sandbox, &format!("pane read {short} --lines 5")).ok(), "a\nb\n");
    let all: String = (1..=5000).map(|number| format!("{number}\n")).collect();
    assert_eq!(cli(&sandbox, &format!("pane read {long} --all")).ok(), all);

    let last =
        cli(&sandbox, &format!("pane read {long} --lines 3000 --json")).json()["read"].take();
    assert_eq!(last["truncated"], true);
    let rest = format!("pane read {long} --all --before-row {}", last["first_row"]);
    assert_eq!(cli(&sandbox, &rest).ok() + &text(&last["text"]), all);
}
