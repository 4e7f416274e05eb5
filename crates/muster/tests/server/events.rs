//! Numbered events, resuming, and gaps.

use std::io::BufRead;

use muster_testkit::Sandbox;
use serde_json::{Value, json};

use super::{run, server};

/// The lines after `subscription_started`.
fn subscribe(
    sandbox: &Sandbox,
    name: &str,
    since: Option<u64>,
) -> impl Iterator<Item = Value> + use<> {
    let params = json!({"subscriptions": [{"type": name}], "since_seq": since});
    let lines = sandbox.request("events.subscribe", params).unwrap().lines();
    let mut values = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    assert_eq!(values.next().unwrap()["result"]["type"], "subscription_started");
    values
}

fn rename(sandbox: &Sandbox, label: impl ToString) {
    sandbox.api("workspace.rename", json!({"workspace_id": "w1", "label": label.to_string()}));
}

#[test]
fn a_subscriber_resumes_after_the_number_that_it_saw() {
    let sandbox = server();
    run(&sandbox, "cat");
    let mut first = subscribe(&sandbox, "workspace.renamed", None);
    ["one", "two", "three"].iter().for_each(|label| rename(&sandbox, label));
    let seen = first.next().unwrap()["seq"].as_u64();
    let labels: Vec<_> = subscribe(&sandbox, "workspace.renamed", seen)
        .take(2)
        .map(|event| event["data"]["label"].clone())
        .collect();
    assert_eq!(labels, ["two", "three"]);
}

#[test]
fn a_subscriber_that_is_too_far_behind_is_told_of_the_gap() {
    let sandbox = server();
    run(&sandbox, "cat");
    (0..2100).for_each(|label| rename(&sandbox, label));
    let mut events = subscribe(&sandbox, "workspace.renamed", Some(1));
    let (gap, next) = (events.next().unwrap(), events.next().unwrap());
    assert_eq!([&gap["event"], &gap["data"]["from_seq"]], [&json!("events_gap"), &json!(2)]);
    assert_eq!(next["seq"], gap["data"]["to_seq"].as_u64().unwrap() + 1);
}

#[test]
fn a_last_pane_that_exits_closes_its_tab_and_workspace_in_order() {
    let sandbox = server();
    let pane = run(&sandbox, "read go; exit 3");
    let events = subscribe(&sandbox, "*", None);
    sandbox.type_line(&pane, "");
    let events: Vec<_> = events.take(4).collect();
    assert_eq!(
        events.iter().map(|event| &event["event"]).collect::<Vec<_>>(),
        ["pane_exited", "pane_closed", "tab_closed", "workspace_closed"]
    );
    assert_eq!(events[0]["data"]["exit_code"], 3);
}
