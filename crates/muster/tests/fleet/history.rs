//! The timeline, and what the work has cost.

use super::*;

fn usage(fleet: &Fleet, by: &str) -> Vec<(Value, Value, Value)> {
    let reply = fleet.sandbox.json(&["usage", "--by", by, "--json"]);
    reply["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (it["name"].clone(), it["input_tokens"].clone(), it["output_tokens"].clone()))
        .collect()
}

#[test]
fn two_agents_in_one_folder_keep_their_own_tokens_through_a_crash() {
    let fleet = Fleet::with("");
    fleet.start("ann");
    fleet.start("bob");
    for (name, text) in [("ann", ": one"), ("bob", ": two"), ("ann", ": three")] {
        fleet.prompt(name, text, &["--wait"]);
    }
    fleet.wait_for("ann", "/usage/input_tokens", json!(200));
    fleet.wait_for("bob", "/usage/output_tokens", json!(7));
    fleet.kill_server();
    fleet.prompt("bob", ": four", &["--wait"]);
    assert_eq!(usage(&fleet, "repository"), [(json!("billing"), json!(400), json!(28))]);
}

#[test]
fn records_that_cannot_be_matched_are_unknown_and_not_zero() {
    let fleet = Fleet::with("");
    fleet.start("ann");
    fleet.prompt("ann", "line=other", &["--wait"]);
    assert_eq!(usage(&fleet, "agent"), [(json!("ann"), Value::Null, Value::Null)]);
    assert!(fleet.sandbox.run(&["usage"]).ok().contains("unknown"));
}

#[test]
fn a_turn_that_a_stop_cuts_off_keeps_its_time() {
    let fleet = Fleet::with("");
    fleet.start("ann");
    fleet.prompt("ann", "hold go", &[]);
    let worked = || fleet.sandbox.json(&["usage", "--json"])["rows"][0]["working_ms"].as_u64();
    wait_until("some work", || worked() > Some(300));
    fleet.sandbox.run(&["server", "stop"]).ok();
    fleet.sandbox.start_server();
    assert!(worked() > Some(300));
}

#[test]
fn the_timeline_outlives_a_restart_and_greets_whoever_comes_back() {
    let fleet = Fleet::with("onboarding = false");
    let mut screen = Screen::attach(&fleet.sandbox, 120, 30);
    fleet.start("ann");
    fleet.start("bob");
    screen.wait_for("bob");
    screen.press(&["ctrl+b", "q"]);
    screen.wait_for_exit();
    fleet.prompt(
        "ann",
        ": fix the bug with ghp_0123456789abcdefghijklmnopqrstuvwxyz; hold go",
        &[],
    );
    wait_until("its task", || fleet.agent("ann")["task"].is_string());
    fleet.sandbox.write("go", "");
    fleet.prompt("bob", "fail 'no credit'", &["--wait"]);
    wait_until("the entries", || {
        fleet.sandbox.run(&["timeline"]).ok().contains("1 finished, 1 failed")
    });
    fleet.sandbox.run(&["server", "upgrade"]).ok();

    let reply = fleet.sandbox.json(&["timeline", "ann", "--since", "1h", "--json"]);
    let kinds = Vec::from_iter(reply["entries"].as_array().unwrap().iter().map(|it| &it["kind"]));
    assert_eq!(kinds, ["began", "finished"]);
    assert!(
        reply.to_string().contains("fix the bug") && !reply.to_string().contains("ghp_0"),
        "{reply}"
    );
    assert_eq!(
        fleet.sandbox.json(&["timeline", "--since", "2999-01-01", "--json"])["entries"],
        json!([])
    );
    assert!(fleet.sandbox.run(&["timeline", "--since", "soon"]).stderr.contains("such as 90m"));

    let screen = Screen::attach(&fleet.sandbox, 120, 30);
    assert!(screen.wait_for("While you were away").contains("1 finished, 1 failed"));
    screen.press(&["ctrl+b"]);
    screen.wait_until("it to go", |it| !it.contains("While you were away"));
}

#[test]
fn no_prompt_is_kept_when_prompts_are_not_recorded() {
    let fleet = Fleet::with("[work]\nrecord_prompts = false");
    fleet.start("ann");
    fleet.prompt("ann", "clear; : fix the zeppelin", &["--wait"]);
    for command in ["timeline", "board", "usage"] {
        let printed = fleet.sandbox.run(&[command, "--json"]).ok();
        assert!(printed.contains("ann") && !printed.contains("zeppelin"), "{printed}");
    }
}
