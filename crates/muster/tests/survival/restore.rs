//! What returns after a stop or a reboot.

use std::fs;

use muster_os::process::{self, Signal};
use muster_testkit::{Sandbox, wait_until};
use serde_json::{Value, json};

use super::*;

const OFFER: &str = "Press Enter to run again";

fn outline(sandbox: &Sandbox) -> Value {
    let all = sandbox.api("session.snapshot", json!({}))["snapshot"].take();
    let pane = |pane: &Value| json!([pane["pane_id"], pane["label"], pane["cwd"]]);
    let panes: Value = all["panes"].as_array().unwrap().iter().map(pane).collect();
    json!([all["workspaces"], all["tabs"], all["layouts"], all["focused_pane_id"], panes])
}

fn arrange(sandbox: &Sandbox) {
    let first = shell(sandbox, "api");
    fs::create_dir(sandbox.home().join("api/my src")).unwrap();
    sandbox.api("pane.split", json!({"target_pane_id": first, "direction": "down", "ratio": 0.3}));
    sandbox.type_line(&first, "cd 'my src'");
    wait_until("the new directory to be saved", || saved(sandbox).contains("my src"));
    sandbox.api("tab.create", json!({"label": "logs", "focus": true}));
    shell(sandbox, "web");
    sandbox.api("pane.rename", json!({"pane_id": first, "label": "named last"}));
}

fn press_enter(sandbox: &Sandbox, pane: &str) {
    sandbox.api("pane.send_keys", json!({"pane_id": pane, "keys": ["enter"]}));
}

#[test]
fn layout_names_directories_and_focus_return_after_a_stop_and_after_a_power_cut() {
    let sandbox = server();
    arrange(&sandbox);
    let before = outline(&sandbox);
    cut_power_once_saved(&sandbox, "named last");
    assert_eq!(outline(&sandbox), before);
    stop_and_start(&sandbox);
    assert_eq!(outline(&sandbox), before);
    sandbox.type_line("w1:p1", "echo \"[$MUSTER_PANE_ID ${PWD##*/}]\"");
    sandbox.wait_for_text("w1:p1", "[w1:p1 my src]");
}

#[test]
fn a_command_is_offered_and_runs_only_on_enter() {
    let sandbox = server();
    sandbox.script("serve", "echo \"$1\" >> runs; echo serving; cat");
    let (accepting, declining) = (shell(&sandbox, "a"), shell(&sandbox, "b"));
    for pane in [&accepting, &declining] {
        sandbox.type_line(pane, "serve 'a b'");
        sandbox.wait_for_text(pane, "serving");
    }
    stop_and_start(&sandbox);
    sandbox.wait_for_text(&accepting, OFFER);
    assert_shell_answers(&sandbox, &declining, "other");
    assert_eq!([sandbox.read("a/runs"), sandbox.read("b/runs")], ["a b\n", "a b\n"]);
    press_enter(&sandbox, &accepting);
    sandbox.wait_for_text(&accepting, "serving");
    assert_eq!(sandbox.read("a/runs"), "a b\na b\n");
}

#[test]
fn a_command_that_had_finished_is_not_offered() {
    let sandbox = server();
    let pane = shell(&sandbox, "");
    sandbox.type_line(&pane, "sleep 987; echo over-$((1 + 1))");
    wait_until("the command to be saved", || saved(&sandbox).contains("sleep 987"));
    let info = sandbox.api("pane.process_info", json!({"pane_id": pane}));
    process::signal(pid(&info["process_info"]["foreground_process_group_id"]), Signal::TERM)
        .unwrap();
    sandbox.wait_for_text(&pane, "over-2");
    stop_and_start(&sandbox);
    assert!(!sandbox.wait_for_text(&pane, "$").contains(OFFER));
}

#[test]
fn panes_that_die_first_at_shutdown_stay_in_the_saved_layout() {
    let sandbox = server();
    arrange(&sandbox);
    let before = outline(&sandbox);
    sandbox.type_line("w2:p1", "exit 1");
    for pane in ["w1:p1", "w1:p2", "w1:p3"] {
        process::signal(pane_pid(&sandbox, pane), Signal::HUP).unwrap();
    }
    wait_until("every pane to close", || panes(&sandbox).is_empty());
    process::signal(pid(&status(&sandbox)["keeper_pid"]), Signal::TERM).unwrap();
    wait_until("the session to end", || sandbox.processes().is_empty());
    sandbox.start_server();
    assert_eq!(outline(&sandbox)[4], before[4]);
    assert_eq!(outline(&sandbox)[2][0]["splits"], before[2][0]["splits"]);
}

#[test]
fn a_pane_that_was_closed_or_left_does_not_return() {
    let sandbox = server();
    let [kept, closed, left] = ["", "", ""].map(|folder| shell(&sandbox, folder));
    sandbox.api("pane.close", json!({"pane_id": closed}));
    sandbox.type_line(&left, "exit");
    wait_until("one pane", || panes(&sandbox).len() == 1);
    stop_and_start(&sandbox);
    assert_eq!(
        panes(&sandbox).iter().map(|pane| text(&pane["pane_id"])).collect::<Vec<_>>(),
        [kept]
    );
}

#[test]
fn a_missing_directory_is_named_and_tried_again_at_the_next_start() {
    let sandbox = server();
    let pane = shell(&sandbox, "disk/project");
    let folder = sandbox.home().join("disk/project");
    sandbox.run(&["server", "stop"]).ok();
    fs::remove_dir(&folder).unwrap();
    sandbox.start_server();
    assert!(notices(&sandbox).contains("disk/project is missing"));
    assert_shell_answers(&sandbox, &pane, "nearby");
    fs::create_dir(&folder).unwrap();
    stop_and_start(&sandbox);
    assert_eq!(panes(&sandbox)[0]["cwd"], folder.to_str().unwrap());
}

#[test]
fn panes_whose_shell_does_not_start_stay_saved() {
    let sandbox = server();
    arrange(&sandbox);
    let before = outline(&sandbox);
    sandbox.configure("[terminal]\ndefault_shell = '/no/such/shell'\n");
    stop_and_start(&sandbox);
    assert!(notices(&sandbox).contains("stays saved, but did not start"));
    sandbox.configure("");
    stop_and_start(&sandbox);
    assert_eq!(outline(&sandbox)[4], before[4]);
}

#[test]
fn scrollback_reaches_the_disk_only_while_that_is_asked_for() {
    let sandbox = server();
    let on_disk = || {
        let mut grep = sandbox.program("grep");
        muster_testkit::Ran::of(grep.args(["-rq", "secret-42", ".local"]), "").code == 0
    };
    let pane = shell(&sandbox, "");
    assert_shell_answers(&sandbox, &pane, "secret");
    stop_and_start(&sandbox);
    assert!(!on_disk());

    sandbox.configure("[session]\npersist_scrollback = true\n");
    stop_and_start(&sandbox);
    assert_shell_answers(&sandbox, &pane, "secret");
    stop_and_start(&sandbox);
    assert!(on_disk());
    sandbox.wait_for_text(&pane, "secret-42");

    sandbox.configure("");
    stop_and_start(&sandbox);
    assert!(!on_disk());
}
