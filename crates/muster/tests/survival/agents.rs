//! Agents' names, states, unread marks and conversations, from one server to the next.

use muster_os::process::{self, Signal};
use muster_testkit::{Sandbox, wait_until};
use serde_json::{Value, json};

use super::*;

const MANIFEST: &str = r#"
id = "robot"
resume = ["robot", "--resume", "{session}"]

[[rules]]
id = "busy"
state = "working"
visible_working = true
contains = ["thinking"]

[[rules]]
id = "asks"
state = "blocked"
visible_blocker = true
contains = ["May I?"]
"#;
/// Shows the last line that it was sent, and nothing else.
const ROBOT: &str = r#"
echo "$MUSTER_PANE_ID $*" >> ~/starts
printf '\033[H\033[2Jready\n'
while read -r line; do printf '\033[H\033[2J%s\n' "$line"; done"#;

fn server_with_robots(config: &str) -> Sandbox {
    let sandbox = Sandbox::new(MUSTER);
    sandbox.configure(config);
    sandbox.write(".config/muster/agent-detection/robot.toml", MANIFEST);
    sandbox.script("robot", ROBOT);
    sandbox.start_server();
    // It takes the focus, so that no agent's news counts as seen.
    shell(&sandbox, "");
    sandbox
}

fn agent(sandbox: &Sandbox, target: &str) -> Value {
    sandbox.try_api("agent.get", json!({"target": target})).unwrap_or_default()["agent"].take()
}

fn wait_for_status(sandbox: &Sandbox, target: &str, status: &str) {
    wait_until(&format!("{target} to be {status}"), || {
        agent(sandbox, target)["agent_status"] == status
    });
}

/// Starts an agent whose conversation is `talk-NAME`, and takes it through these screens.
fn robot(sandbox: &Sandbox, name: &str, screens: &[(&str, &str)]) -> String {
    let pane = shell(sandbox, "");
    sandbox.type_line(&pane, "robot");
    wait_for_status(sandbox, &pane, "idle");
    sandbox.api("agent.rename", json!({"target": pane, "name": name}));
    let report = json!({"pane_id": pane, "source": "muster:robot", "agent": "robot", "agent_session_id": format!("talk-{name}")});
    sandbox.api("pane.report_agent_session", report);
    for (line, status) in screens {
        sandbox.type_line(&pane, line);
        wait_for_status(sandbox, name, status);
    }
    pane
}

const FINISHING: &[(&str, &str)] = &[("thinking", "working"), ("All done.", "done")];

#[test]
fn names_states_and_ages_are_the_same_after_a_crash_and_a_turn_still_ends() {
    let sandbox = server_with_robots("");
    let busy = robot(&sandbox, "busy", &[("thinking", "working")]);
    robot(&sandbox, "asking", &[("May I?", "blocked")]);
    robot(&sandbox, "finished", FINISHING);
    let look = || {
        ["busy", "asking", "finished"].map(|name| {
            let agent = agent(&sandbox, name);
            ["pane_id", "agent_status", "attention", "agent_session", "state_change_seq"]
                .map(|field| agent[field].clone())
        })
    };
    let before = look();
    crash(&sandbox, Signal::KILL);
    assert_eq!(look(), before);
    sandbox.type_line(&busy, "Finished.");
    wait_for_status(&sandbox, "busy", "done");
    assert_eq!(look()[1..], before[1..]);
}

#[test]
fn agents_resume_in_turn_after_a_power_cut_with_their_names_and_unread_marks() {
    let sandbox = server_with_robots("");
    let busy = robot(&sandbox, "busy", &[("thinking", "working")]);
    let finished = robot(&sandbox, "finished", FINISHING);
    cut_power_once_saved(&sandbox, "\"unread\":true");
    wait_for_status(&sandbox, "finished", "done");
    wait_for_status(&sandbox, "busy", "idle");
    let resumed = format!("{busy} --resume talk-busy\n{finished} --resume talk-finished\n");
    wait_until("both to resume", || sandbox.read("starts").ends_with(&resumed));
    stop_and_start(&sandbox);
    wait_until("both to resume again", || sandbox.read("starts").ends_with(&resumed.repeat(2)));
}

#[test]
fn an_agent_that_dies_first_at_shutdown_still_resumes() {
    let sandbox = server_with_robots("");
    let pane = robot(&sandbox, "auth", &[]);
    let info = sandbox.api("pane.process_info", json!({"pane_id": pane}));
    process::signal(pid(&info["process_info"]["foreground_process_group_id"]), Signal::TERM)
        .unwrap();
    wait_until("its end to be seen", || agent(&sandbox, "auth")["agent_status"] != "idle");
    process::signal(pid(&status(&sandbox)["pid"]), Signal::TERM).unwrap();
    wait_until("the session to end", || sandbox.processes().is_empty());
    sandbox.start_server();
    wait_for_status(&sandbox, "auth", "idle");
    wait_until("the resume", || sandbox.read("starts").contains("--resume talk-auth"));
}

#[test]
fn an_agent_that_was_quit_or_whose_offer_was_declined_is_not_resumed() {
    let sandbox = server_with_robots("[session]\nresume_agents_on_restore = false\n");
    let (quit, declined) = (robot(&sandbox, "quit", &[]), robot(&sandbox, "declined", &[]));
    sandbox.api("pane.send_keys", json!({"pane_id": quit, "keys": ["ctrl+d"]}));
    wait_until("its end to be seen", || agent(&sandbox, "quit").is_null());
    stop_and_start(&sandbox);
    sandbox.wait_for_text(&declined, "run again: robot --resume talk-declined");
    assert_shell_answers(&sandbox, &declined, "other");
    sandbox.run(&["server", "stop"]).ok();
    assert!(!saved(&sandbox).contains("talk-"), "{}", saved(&sandbox));
    assert!(!sandbox.read("starts").contains("--resume"));
}
