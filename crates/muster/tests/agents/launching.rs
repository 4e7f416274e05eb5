//! An agent starts, and resumes, exactly as it was launched.

use muster_testkit::{Sandbox, wait_for, wait_until};
use serde_json::{Value, json};

use super::{code, wait_for_status};

/// Logs its folder, its profile and each argument, and runs each line that it is sent.
const AGENT: &str = r#"
here=$(pwd -P)
{ printf '%s %s ' "${here#$HOME}" "${CLAUDE_CONFIG_DIR-none}"; printf '[%s]' "$@"; printf '\0'; } >> ~/starts
printf '\033[H\033[2JREADY\n'
while read -r line; do eval "$line"; done"#;
const RULES: &str = "id = 'claude'\n[[rules]]\nid = 'i'\nstate = 'idle'\nline_regex = ['^READY']\n";

fn with_bash(rc: &str) -> Sandbox {
    let mut sandbox = Sandbox::new(env!("CARGO_BIN_EXE_muster"));
    sandbox.set_env("SHELL", "/bin/bash").write(".bashrc", format!("PS1='$ '\n{rc}\n"));
    sandbox.write(".config/muster/agent-detection/claude.toml", RULES);
    sandbox.write("api/file", "");
    sandbox.script("claude", AGENT);
    sandbox.start_server();
    sandbox
}

/// Waits for so many starts, and returns the last.
fn start_number(sandbox: &Sandbox, number: usize) -> String {
    wait_for(&format!("start {number}"), || {
        let starts = sandbox.read("starts");
        Some(starts.split_inclusive('\0').nth(number - 1)?.strip_suffix('\0')?.to_owned())
    })
}

fn start(sandbox: &Sandbox, pane: &str, args: &[&str]) -> Result<Value, Value> {
    let request =
        json!({ "name": "one", "kind": "claude", "pane_id": pane, "args": args, "wait": true });
    sandbox.try_api("agent.start", request)
}

/// Types a command, and has its agent's hook name the conversation `talk` and this transcript.
fn converse(sandbox: &Sandbox, command: &str, transcript: &str) -> String {
    let pane = sandbox.open_pane("");
    sandbox.type_line(&pane, command);
    sandbox.wait_for_text(&pane, "READY");
    wait_for_status(sandbox, &pane, "idle");
    let path = sandbox.home().join(transcript);
    let event =
        json!({ "hook_event_name": "SessionStart", "session_id": "talk", "transcript_path": path });
    sandbox.write("event.json", event.to_string());
    sandbox.type_line(&pane, "muster hook claude < ~/event.json");
    super::wait_for_field(sandbox, &pane, "/agent_session/value", json!("talk"));
    pane
}

fn restart(sandbox: &Sandbox) {
    sandbox.run(&["server", "stop"]).ok();
    sandbox.start_server();
}

#[test]
fn long_and_odd_arguments_arrive_whole_after_a_slow_rc_file_in_vi_mode() {
    let sandbox = with_bash("set -o vi; sleep 3");
    let pane = sandbox.open_pane("");
    let long = "x".repeat(6000);
    let args = [&long, "two\nlines", "it's $HOME \\ !!", "", "\t"];
    start(&sandbox, &pane, &args).unwrap();
    assert_eq!(start_number(&sandbox, 1), format!(" none [{}]", args.join("][")));
}

#[test]
fn a_shell_in_vi_command_mode_eats_no_letter() {
    let sandbox = with_bash("set -o vi");
    let pane = sandbox.open_pane("");
    sandbox.wait_for_text(&pane, "$");
    sandbox.api("pane.send_text", json!({ "pane_id": pane, "text": "half\x1b0x" }));
    sandbox.wait_for_text(&pane, "$ alf");
    start(&sandbox, &pane, &["--verbose"]).unwrap();
    assert_eq!(start_number(&sandbox, 1), " none [--verbose]");
}

#[test]
fn an_rc_files_question_is_not_answered() {
    let sandbox = with_bash("read -r -n 1 -p 'Update now? ' key; echo \"$key\" > ~/key");
    let pane = sandbox.open_pane("");
    sandbox.wait_for_text(&pane, "Update now?");
    let request = json!({ "name": "one", "kind": "claude", "pane_id": pane, "timeout_ms": 3001 });
    assert_eq!(code(sandbox.try_api("agent.start", request)), "agent_pane_busy");
    sandbox.api("pane.send_text", json!({ "pane_id": pane, "text": "n" }));
    start(&sandbox, &pane, &[]).unwrap();
    assert_eq!(sandbox.read("key"), "n\n");
}

#[test]
fn a_typed_command_resumes_with_its_flags_folder_and_profile_less_its_prompt() {
    let sandbox = with_bash("");
    let command = "(cd api; CLAUDE_CONFIG_DIR=/job claude 'first prompt' --continue \
                   --permission-mode plan --disallowedTools Bash 'Edit(a b)')";
    converse(&sandbox, command, "api/file");
    let flags = "[--permission-mode][plan][--disallowedTools][Bash][Edit(a b)]";
    for number in [2, 3] {
        restart(&sandbox);
        assert_eq!(start_number(&sandbox, number), format!("/api /job [--resume][talk]{flags}"));
    }
}

#[test]
fn an_agent_whose_transcript_was_never_written_starts_anew_with_its_flags() {
    let sandbox = with_bash("");
    converse(&sandbox, "claude --permission-mode plan", "missing.jsonl");
    restart(&sandbox);
    assert_eq!(start_number(&sandbox, 2), " none [--permission-mode][plan]");
}

#[test]
fn a_resume_that_may_differ_is_only_offered() {
    for (command, reason) in [
        ("claude --flag-of-next-year word", "may be a prompt"),
        ("timeout --foreground 600 claude", "it ran through timeout"),
    ] {
        let sandbox = with_bash("");
        let pane = converse(&sandbox, command, "api/file");
        restart(&sandbox);
        let shown = sandbox.wait_for_text(&pane, "Press Enter to run again");
        assert!(shown.contains(reason), "{shown}");
        wait_until("the prompt", || sandbox.pane_text(&pane).trim_end().ends_with('$'));
        assert_eq!(sandbox.read("starts").matches('\0').count(), 1);
        sandbox.api("pane.send_keys", json!({ "pane_id": pane, "keys": ["enter"] }));
        assert!(start_number(&sandbox, 2).contains("[--resume][talk]"));
    }
}

#[test]
fn a_secret_is_not_saved_and_the_agent_does_not_resume_without_it() {
    let sandbox = with_bash("");
    let pane = converse(&sandbox, "ANTHROPIC_AUTH_TOKEN=hunter$((2)) claude", "api/file");
    restart(&sandbox);
    sandbox.wait_for_text(&pane, "the agent had ANTHROPIC_AUTH_TOKEN");
    assert!(!sandbox.read(sandbox.session_dir().join("session.json")).contains("hunter2"));
    assert_eq!(sandbox.read("starts").matches('\0').count(), 1);
}

#[test]
fn an_agent_is_found_behind_another_terminal_or_name_and_a_users_script_is_none() {
    let sandbox = super::server();
    let body = "echo ready; while :; do sleep 1; done";
    sandbox.script("pi", body);
    sandbox.script(".codex-unwrapped", body);
    sandbox.write("gemini.sh", body);
    let has = |program| {
        sandbox
            .program("sh")
            .args(["-c", &format!("{program} -V")])
            .output()
            .unwrap()
            .status
            .success()
    };
    let own = sandbox.open_pane("");
    sandbox.type_line(&own, "sh gemini.sh");
    sandbox.wait_for_text(&own, "ready");
    for (needs, line, kind) in [
        ("true", ".codex-unwrapped", "codex"),
        ("script", "script -qc pi /dev/null", "pi"),
        ("tmux", "tmux -S ~/tmux -f /dev/null new pi", "pi"),
    ] {
        if has(needs) {
            let pane = sandbox.open_pane("");
            sandbox.type_line(&pane, line);
            super::wait_for_field(&sandbox, &pane, "/agent", json!(kind));
        }
    }
    assert_eq!(sandbox.api("pane.get", json!({ "pane_id": own }))["pane"]["agent"], json!(null));
}

#[test]
fn a_launcher_may_run_the_agents_program_once_to_set_it_up() {
    let sandbox = with_bash("");
    let set_up = "[ \"$1\" = auth ] && sleep 1 && exit";
    sandbox.write("real/claude", format!("{set_up}\n{AGENT}"));
    sandbox.write("launch.sh", "sh ~/real/claude auth; exec sh ~/real/claude");
    sandbox.script("claude", "exec sh ~/launch.sh");
    sandbox.write(
        ".config/muster/agent-detection/claude.toml",
        format!("fallback = 'unknown'\n{RULES}"),
    );
    sandbox.api("server.reload_agent_manifests", json!({}));
    sandbox.run(&["agent", "start", "a", "--kind", "claude"]).ok();
    wait_for_status(&sandbox, "a", "idle");
}
