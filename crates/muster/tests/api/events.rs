//! What is announced, waiting for it, and `muster events`.

use std::process::Stdio;

use super::*;

#[test]
fn each_change_is_announced_once_and_in_order() {
    let sandbox = server();
    let mut events = subscribe(&sandbox, json!({"type": "*"}));
    let focused = "workspace_focused tab_focused pane_focused";
    let opened = "workspace_created tab_created pane_created layout_updated";
    for (line, expected) in [
        ("workspace create -- cat", &format!("{opened} {focused}")[..]),
        ("workspace create -- cat", opened),
        ("workspace rename w2 api", "workspace_renamed"),
        ("workspace move w2 0", "workspace_moved"),
        ("workspace report-metadata w2 --source ci --token a=b", "workspace_metadata_updated"),
        ("workspace focus w2", focused),
        ("tab create -- cat", "tab_created pane_created layout_updated"),
        ("tab rename w2:t2 logs", "tab_renamed"),
        ("tab move w2:t2 0", "tab_moved"),
        ("pane split w1:p1 --direction down -- cat", "pane_created layout_updated"),
        ("pane report-metadata w1:p1 --source ci --token a=b", "pane_updated"),
        (
            "pane move w1:p2 --tab w2:t2 --split down --no-focus",
            "pane_moved layout_updated layout_updated",
        ),
        ("pane close w2:p3", "pane_closed layout_updated"),
        ("tab close w2:t2", "tab_closed"),
        ("workspace close w1", "workspace_closed"),
        ("workspace rename w2 last", "workspace_renamed"),
    ] {
        cli(&sandbox, line).ok();
        let events: Vec<_> = events.by_ref().take(expected.split(' ').count()).collect();
        assert!(events.iter().all(|event| event["event"] == event["data"]["type"]));
        let names: Vec<_> = events.iter().map(|event| text(&event["event"])).collect();
        assert_eq!(names.join(" "), expected, "{line}");
    }
}

#[test]
fn output_is_announced_each_time_that_it_begins_to_match() {
    let sandbox = server();
    let pane =
        run(&sandbox, r"stty -echo; while read -r line; do printf '\033[2J\033[H%s' $line; done");
    let pattern = json!({"type": "regex", "value": r"^fail\d$"});
    let wish = json!({"type": "pane.output_matched", "pane_id": pane, "source": "visible", "match": pattern});
    let mut events = subscribe(&sandbox, wish);
    for line in ["fail1", "fail2"] {
        sandbox.type_line(&pane, line);
        assert_has(
            &events.next().unwrap(),
            json!({"event": "pane.output_matched", "data": {"matched_line": line}}),
        );
        sandbox.type_line(&pane, "fine");
        let visible = json!({"pane_id": pane, "source": "visible"});
        wait_for_result(&sandbox, "pane.read", visible, json!({"read": {"text": "fine\n"}}));
    }
}

#[test]
fn any_event_can_be_awaited() {
    let sandbox = server();
    let pane = run(&sandbox, "");
    for (wanted, line) in [
        (json!({"event": "tab_renamed", "tab_id": "1:1", "label": "go"}), "tab rename w1:t1 go"),
        (json!({"event": "pane_created", "pane_id": "w1:p2"}), "pane split --direction down"),
        (json!({"event": "pane_moved", "pane_id": pane}), "pane move w1:p1 --new-workspace"),
    ] {
        let waiting = sandbox.request("events.wait", json!({"match_event": wanted})).unwrap();
        sandbox.api("ping", json!({}));
        cli(&sandbox, line).ok();
        let matched = json!({"result": {"event": {"event": wanted["event"]}}});
        assert_has(&json_lines(waiting).next().unwrap(), matched);
    }
    let never = json!({"match_event": {"event": "tab_closed"}, "timeout_ms": 1});
    assert_refused(&sandbox, "events.wait", never, "timeout");
    let unknown = json!({"match_event": {"event": "moon_rose"}});
    assert_refused(&sandbox, "events.wait", unknown, "unsupported_event_wait_match");
}

#[test]
fn the_stream_and_a_wait_carry_on_through_a_crash_of_the_server() {
    let sandbox = server();
    let pane = run(&sandbox, "");
    let start = |line: &str| {
        sandbox
            .command()
            .args(line.split(' '))
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let mut waiting = start(&format!("pane wait-output {pane} --match later --timeout 30000"));
    let mut stream = start("events --type tab.renamed --since 0");
    let renames = json_lines(stream.stdout.take().unwrap());
    let mut labels = renames.filter_map(|event| event["data"]["label"].as_str().map(str::to_owned));
    cli(&sandbox, "tab rename w1:t1 before").ok();
    assert_eq!(labels.next().unwrap(), "before");

    crash(&sandbox);
    cli(&sandbox, "tab rename w1:t1 after").ok();
    sandbox.type_line(&pane, "later");
    assert_eq!(labels.next().unwrap(), "after");
    assert!(waiting.wait().unwrap().success());

    cli(&sandbox, "server stop").ok();
    assert_eq!(stream.wait().unwrap().code(), Some(1));
}
