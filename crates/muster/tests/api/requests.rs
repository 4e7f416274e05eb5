//! The socket: framing, refusals, and callers that are slow.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use muster_protocol::api::operations;

use super::*;

fn exchange(sandbox: &Sandbox, bytes: &[u8]) -> String {
    let mut stream = UnixStream::connect(sandbox.api_socket()).unwrap();
    stream.write_all(bytes).unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    reply
}

#[test]
fn an_undecodable_request_is_invalid_and_keeps_the_id_that_it_has() {
    let sandbox = server();
    for line in [
        &b"{not json"[..],
        b"\xff\xfe",
        b"[]",
        br#"{"id": 1, "method": "ping", "params": {}}"#,
        br#"{"id": "a", "method": "ping"}"#,
        br#"{"id": "a", "method": "no.such", "params": {}}"#,
        br#"{"id": "a", "method": "pane.get", "params": {"pane_id": null}}"#,
        br#"{"id": "a", "method": "pane.split", "params": {"direction": "sideways"}}"#,
        br#"{"id": "a", "method": "tab.move", "params": {"tab_id": "w1:t1", "insert_index": -1}}"#,
    ] {
        let reply = serde_json::from_str(&exchange(&sandbox, &[line, b"\n"].concat())).unwrap();
        let id = if line.starts_with(br#"{"id": "a""#) { "a" } else { "" };
        assert_has(&reply, json!({"id": id, "error": {"code": "invalid_request"}}));
    }
    assert_eq!(exchange(&sandbox, b"\n"), "");
}

#[test]
fn a_null_is_as_good_as_a_field_that_is_left_out() {
    let sandbox = server();
    let nulls = json!({"cwd": null, "label": null, "env": null, "focus": null, "later": 1});
    assert_has(&sandbox.api("workspace.create", nulls), json!({"workspace": {"label": "~"}}));
}

#[test]
fn every_method_is_served_or_says_why_not() {
    let sandbox = server();
    let mut refused = Vec::new();
    for name in operations().map(|it| it.name).filter(|name| !name.starts_with("server.")) {
        // With these, most methods get as far as looking for something that isn't there.
        let point = json!({"row": 0, "col": 0});
        let params = json!({
            "pane_id": "w9:p9", "tab_id": "w9:t9", "workspace_id": "w9", "target": "nobody",
            "source": "recent", "cursor": point, "anchor": point, "motion": "line_end",
            "offset_from_bottom": 0, "command_id": "none", "plugin_id": "none", "cwd": "/none",
        });
        if let Err(error) = sandbox.try_api(name, params) {
            assert_ne!(error["code"], "no_reply", "{name}");
            if error["code"] == "not_implemented" || error["code"] == "feature_disabled" {
                refused.push(name);
            }
        }
    }
    let graphics = ["info", "set", "clear", "stream"].map(|name| format!("pane.graphics.{name}"));
    let interface =
        ["client_shell.surface.set", "product_announcement.dismiss", "release_notes.dismiss"];
    assert_eq!(refused, [&graphics[..], &interface.map(str::to_owned)].concat());
}

#[test]
fn a_refused_request_changes_nothing() {
    let sandbox = server();
    let pane = run(&sandbox, "");
    let snapshot = || sandbox.api("session.snapshot", json!({}))["snapshot"].take();
    let before = snapshot();
    let leaf = |cwd: &str| json!({"type": "pane", "cwd": cwd});
    let half_bad = json!({
        "type": "split", "direction": "down", "ratio": 0.5, "first": leaf("/"), "second": leaf("/none"),
    });
    let nowhere = json!({"type": "tab", "tab_id": "w1:t9", "split": "right"});
    for (method, params, code) in [
        ("workspace.create", json!({"cwd": "/none"}), "workspace_create_failed"),
        ("workspace.create", json!({"env": {"A=B": "c"}}), "invalid_env"),
        (
            "workspace.move",
            json!({"workspace_id": "w1", "insert_index": 2}),
            "workspace_move_failed",
        ),
        ("workspace.move_block", json!({"workspace_ids": []}), "workspace_move_block_failed"),
        ("tab.create", json!({"command": ["/none"]}), "tab_create_failed"),
        ("tab.move", json!({"tab_id": "w1:t1", "insert_index": 2}), "tab_move_failed"),
        ("pane.split", json!({"direction": "down", "cwd": "/none"}), "pane_split_failed"),
        ("pane.swap", json!({}), "invalid_pane_swap"),
        ("pane.move", json!({"pane_id": pane, "destination": nowhere}), "tab_not_found"),
        ("pane.send_keys", json!({"pane_id": pane, "keys": ["a", "C-d"]}), "invalid_key"),
        ("layout.apply", json!({"root": half_bad}), "layout_apply_failed"),
        (
            "layout.apply",
            json!({"root": leaf("/"), "tab_id": "1:1", "workspace_id": "1"}),
            "invalid_target",
        ),
        ("layout.export", json!({"tab_id": "w1:t1", "pane_id": pane}), "layout_not_found"),
        ("layout.set_split_ratio", json!({"path": [], "ratio": 0.3}), "split_not_found"),
        ("popup.close", json!({}), "popup_not_open"),
    ] {
        assert_refused(&sandbox, method, params, code);
    }
    assert_eq!(snapshot(), before);
    assert_eq!(sandbox.pane_text(&pane), "");
}

#[test]
fn callers_that_say_nothing_or_read_nothing_delay_no_other() {
    let sandbox = server();
    let pane = run(&sandbox, "seq -f '%080g' 9000; echo end");
    sandbox.wait_for_text(&pane, "end");
    let mut halting = UnixStream::connect(sandbox.api_socket()).unwrap();
    halting.write_all(br#"{"id": "a", "me"#).unwrap();
    let everything = json!({"pane_id": pane, "source": "recent", "lines": 9000});
    let _unread = sandbox.request("pane.read", everything).unwrap();
    let _deaf = subscribe(&sandbox, json!({"type": "*"}));
    for label in 0..300 {
        sandbox.api(
            "workspace.rename",
            json!({"workspace_id": "w1", "label": format!("{label:0>99}")}),
        );
    }
    assert_has(&sandbox.api("ping", json!({})), json!({"protocol": 22}));
}

#[test]
fn a_pane_can_be_kept_from_typing_into_or_closing_other_workspaces() {
    let sandbox = sandbox();
    sandbox.configure("[server]\npane_reach = 'workspace'");
    sandbox.start_server();
    let other = run(&sandbox, "");
    let script = r#"own=$MUSTER_PANE_ID; export MUSTER_PANE_ID=w1:p1
        for words in "pane run w1:p1 oops" "tab close 1:1" "pane move w1:p1 --new-tab" "server stop" \
            "pane read w1:p1" "pane report-agent $own --source a --agent b --state idle" "pane send-keys $own space"
        do muster $words >/dev/null 2>&1; codes=$codes$?; done; echo "codes $codes.""#;
    sandbox.wait_for_text(&run(&sandbox, script), "codes 1111000.");
    cli(&sandbox, &format!("pane run {other} from outside")).ok();
    assert!(!sandbox.wait_for_text(&other, "from outside").contains("oops"));
}
