//! Agents whose process is ended while they are idle.

use super::*;

fn asleep() -> (Fleet, String) {
    let fleet = Fleet::with("");
    let pane = fleet.start("ann");
    fleet.prompt("ann", "echo $$ > ~/pid; echo before-$((6*7))", &["--wait"]);
    fleet.sandbox.run(&["agent", "sleep", "ann"]).ok();
    (fleet, pane)
}

#[test]
fn a_sleeper_keeps_its_row_and_screen_and_a_prompt_wakes_it_as_it_was_launched() {
    let (fleet, pane) = asleep();
    let pid = fleet.sandbox.read("pid").trim().to_owned();
    assert!(!muster_os::process::is_alive(pid.parse().unwrap()));
    fleet.kill_server();
    fleet.wait_for("ann", "/asleep", json!(true));
    assert!(fleet.sandbox.pane_text(&pane).contains("before-42"));
    fleet.prompt("ann", ": after", &["--wait"]);
    assert_eq!(
        fleet.sandbox.read("launches").lines().last().unwrap(),
        format!("--resume talk{pid} --careful")
    );
    fleet.wait_for("ann", "/usage/input_tokens", json!(200));
}

#[test]
fn what_is_typed_at_a_sleeper_reaches_it_whole() {
    let (fleet, pane) = asleep();
    fleet.sandbox.type_line(&pane, ": typed in its sleep");
    wait_until("the words", || fleet.sandbox.read("heard").ends_with("\n: typed in its sleep\n"));
}

#[test]
fn sleep_outlasts_a_stop() {
    let (fleet, _) = asleep();
    fleet.sandbox.run(&["server", "stop"]).ok();
    fleet.sandbox.start_server();
    fleet.wait_for("ann", "/asleep", json!(true));
    assert_eq!(fleet.sandbox.read("launches").lines().count(), 1);
    fleet.sandbox.run(&["agent", "wake", "ann"]).ok();
    fleet.prompt("ann", ": after", &["--wait"]);
}

#[test]
fn nothing_sleeps_that_would_lose_something() {
    let fleet = Fleet::with("");
    let refusal = |name| fleet.sandbox.run(&["agent", "sleep", name]).stderr;
    for (name, prompt, flags, why) in [
        ("busy", "hold ever", &[][..], "is at work"),
        ("job", "sleep 60 &", &["--wait"], "job in the background"),
        ("lost", "line=other", &["--wait"], "no conversation"),
    ] {
        fleet.start(name);
        fleet.prompt(name, prompt, flags);
        assert!(refusal(name).contains(why), "{}", refusal(name));
    }
    let pane = fleet.start("draft");
    fleet.prompt("draft", ": hello", &["--wait"]);
    fleet.sandbox.api("pane.send_text", json!({ "pane_id": pane, "text": "half a thought" }));
    fleet.sandbox.wait_for_text(&pane, "half a thought");
    assert!(refusal("draft").contains("draft or a menu"), "{}", refusal("draft"));
}

#[test]
fn a_setting_puts_idle_agents_to_sleep() {
    let fleet = Fleet::with("[agents]\nsleep_after_minutes = 0.02");
    fleet.start("ann");
    fleet.prompt("ann", ": hello", &["--wait"]);
    fleet.wait_for("ann", "/asleep", json!(true));
}
