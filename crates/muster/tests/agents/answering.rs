//! Who may answer whose dialog.

use muster_testkit::{Sandbox, wait_for, wait_until};
use serde_json::json;

use super::{server, wait_for_status};

/// Runs each line that it is sent. After `ask`, the next line is an answer.
const AGENT: &str = r#"
show() { printf '\033[H\033[2J%s' "$1"; }
ask() { show 'Delete the data? [y/n] '; read -r answer; echo "$answer" >> ~/answers; }
while show 'READY ' && read -r line; do eval "$line"; done"#;

fn scene() -> Sandbox {
    let sandbox = server();
    sandbox.script("maki", AGENT);
    sandbox
}

fn typed_by_a_person(sandbox: &Sandbox) -> String {
    let pane = sandbox.open_pane("");
    sandbox.type_line(&pane, "maki");
    sandbox.wait_for_text(&pane, "READY");
    wait_for_status(sandbox, &pane, "idle");
    pane
}

/// Has a pane's agent or shell run a command, and returns its status and its output.
fn run_in(sandbox: &Sandbox, pane: &str, command: &str) -> String {
    sandbox.write("outcome", "");
    let script = format!("{command} > ~/said 2>&1; echo $? $(cat ~/said) > ~/outcome");
    sandbox.write("command.sh", script);
    sandbox.type_line(pane, "sh ~/command.sh < /dev/null");
    wait_for(command, || Some(sandbox.read("outcome")).filter(|it| it.ends_with('\n')))
}

fn start_from(sandbox: &Sandbox, starter: &str, name: &str) -> String {
    let outcome = run_in(sandbox, starter, &format!("muster agent start {name} --kind maki"));
    assert!(outcome.starts_with('0'), "{outcome}");
    let agent = wait_for_status(sandbox, name, "idle");
    assert_eq!(agent["started_by"], starter);
    agent["pane_id"].as_str().unwrap().to_owned()
}

fn ask(sandbox: &Sandbox, pane: &str) {
    sandbox.type_line(pane, "ask");
    wait_for_status(sandbox, pane, "blocked");
}

#[test]
fn an_agent_reaches_no_strangers_dialog_by_any_method() {
    let sandbox = scene();
    let (asker, other) = (typed_by_a_person(&sandbox), typed_by_a_person(&sandbox));
    ask(&sandbox, &asker);
    for command in [
        format!("muster agent answer {asker} 1"),
        format!("muster agent send-keys {asker} y enter"),
        format!("muster pane send-keys {asker} y enter"),
        format!("muster pane send-text {asker} y"),
        format!("muster pane run {asker} y"),
        format!("env -i HOME=$HOME ~/bin/muster pane run {asker} y"),
    ] {
        let outcome = run_in(&sandbox, &other, &command);
        assert!(outcome.contains("out_of_reach"), "{command}: {outcome}");
    }
    let outcome = run_in(&sandbox, &other, &format!("muster agent prompt {asker} y"));
    assert!(outcome.contains("agent_blocked"), "{outcome}");
    let input = r#"{"type":"terminal.input","text":"y\r"}"#;
    let control = format!("printf '%s\\n' '{input}' | muster terminal session control {asker}");
    run_in(&sandbox, &other, &control);

    sandbox.type_line(&asker, "n");
    wait_until("the person's answer", || !sandbox.read("answers").is_empty());
    assert_eq!(sandbox.read("answers"), "n\n");
}

#[test]
fn an_agent_answers_those_that_it_started_directly_or_not_and_the_log_says_so() {
    let sandbox = scene();
    let eldest = typed_by_a_person(&sandbox);
    let child = start_from(&sandbox, &eldest, "child");
    let grandchild = start_from(&sandbox, &child, "grandchild");
    ask(&sandbox, &grandchild);
    let outcome = run_in(&sandbox, &eldest, "muster agent answer grandchild 1");
    assert!(outcome.starts_with('0'), "{outcome}");
    assert_eq!(sandbox.read("answers"), "y\n");
    let log = sandbox.read(sandbox.session_dir().join("server.log"));
    assert!(log.contains(&format!("under an agent in {eldest} answered question")), "{log}");

    ask(&sandbox, &eldest);
    let outcome = run_in(&sandbox, &child, &format!("muster agent answer {eldest} 1"));
    assert!(outcome.contains("out_of_reach"), "{outcome}");
}

#[test]
fn a_shell_is_recorded_as_a_starter_and_may_answer_any_agent() {
    let sandbox = scene();
    let (shell, stranger) = (sandbox.open_pane(""), typed_by_a_person(&sandbox));
    start_from(&sandbox, &shell, "child");
    ask(&sandbox, &stranger);
    let outcome = run_in(&sandbox, &shell, &format!("muster agent answer {stranger} 2"));
    assert!(outcome.starts_with('0'), "{outcome}");
    assert_eq!(sandbox.read("answers"), "n\n");
}

#[test]
fn a_command_that_an_agent_types_into_a_shell_is_still_the_agents() {
    let sandbox = scene();
    let (asker, other) = (typed_by_a_person(&sandbox), typed_by_a_person(&sandbox));
    let shell = sandbox.open_pane("");
    sandbox.wait_for_text(&shell, "$");
    ask(&sandbox, &asker);
    run_in(&sandbox, &other, &format!("muster pane run {shell} muster agent answer {asker} 1"));
    sandbox.wait_for_text(&shell, "may answer only the agents that it started");
}

#[test]
fn a_setting_lets_every_agent_answer() {
    let sandbox = scene();
    sandbox.configure("[server]\nanswer_reach = 'session'\n");
    sandbox.api("server.reload_config", json!({}));
    let (asker, other) = (typed_by_a_person(&sandbox), typed_by_a_person(&sandbox));
    ask(&sandbox, &asker);
    let outcome = run_in(&sandbox, &other, &format!("muster agent answer {asker} 1"));
    assert!(outcome.starts_with('0'), "{outcome}");
}
