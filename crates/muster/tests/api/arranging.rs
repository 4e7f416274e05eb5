//! Ids, order, focus and layout.

use super::*;

fn pane_ids(layout: &Value) -> Vec<String> {
    layout["panes"].as_array().unwrap().iter().map(|pane| text(&pane["pane_id"])).collect()
}

#[test]
fn older_spellings_of_ids_resolve() {
    let sandbox = server();
    (0..2).for_each(|_| drop(run(&sandbox, "")));
    cli(&sandbox, "tab create --workspace w_2").ok();
    for (line, pointer, id) in [
        ("workspace get 2", "/workspace/workspace_id", "w2"),
        ("tab get w2:2", "/tab/tab_id", "w2:t2"),
        ("tab get t_2_2", "/tab/tab_id", "w2:t2"),
        ("pane get 2-2", "/pane/pane_id", "w2:p2"),
    ] {
        assert_eq!(cli(&sandbox, line).json().pointer(pointer).unwrap(), id);
    }
    assert_eq!(
        cli_error(&sandbox, "workspace get 99999999999999999999")["code"],
        "workspace_not_found"
    );
}

#[test]
fn workspaces_move_alone_or_as_a_block() {
    let sandbox = server();
    (0..4).for_each(|_| drop(run(&sandbox, "")));
    let order = |result: Value| {
        let all = result["workspaces"].as_array().unwrap().iter();
        all.map(|workspace| text(&workspace["workspace_id"])).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(order(cli(&sandbox, "workspace move w1 3").json()), "w2 w3 w1 w4");
    let block = json!({"workspace_ids": ["w4", "w1"], "before_workspace_id": "w2"});
    assert_eq!(order(sandbox.api("workspace.move_block", block)), "w4 w1 w2 w3");
    let to_the_end = json!({"workspace_ids": ["w4"]});
    assert_eq!(order(sandbox.api("workspace.move_block", to_the_end)), "w1 w2 w3 w4");
}

#[test]
fn panes_are_split_resized_swapped_and_zoomed() {
    let sandbox = server();
    run(&sandbox, "");
    cli(&sandbox, "pane split w1:p1 --direction right --ratio 0.3").ok();
    cli(&sandbox, "pane split --pane w1:p2 --direction down --ratio 5").ok();
    let splits = json!([{"id": "split_0_root", "ratio": 0.3}, {"id": "split_1_1", "ratio": 0.9}]);
    let layout = json!({"focused_pane_id": "w1:p1", "splits": splits});
    assert_has(&cli(&sandbox, "pane layout").json()["layout"], layout);
    let edges = json!({"left": false, "right": true, "up": false, "down": true});
    assert_has(&cli(&sandbox, "pane edges --pane w1:p3").json()["edges"], edges);

    let resized = cli(&sandbox, "pane resize --direction right --amount -0.2").json();
    assert_has(&resized["resize"]["layout"]["splits"][0], json!({"ratio": 0.5}));
    let stuck = cli(&sandbox, "pane focus --direction left").json();
    assert_has(&stuck["focus"], json!({"changed": false, "reason": "no_neighbor"}));
    let swapped = cli(&sandbox, "pane swap --source-pane w1:p3 --target-pane w1:p1").json();
    assert_eq!(pane_ids(&swapped["swap"]["layout"]), ["w1:p3", "w1:p2", "w1:p1"]);
    assert_eq!(swapped["swap"]["focused_pane_id"], "w1:p3");

    let zoomed = json!({"zoomed": true, "zoom_changed": true, "focus_changed": true});
    assert_has(&cli(&sandbox, "pane zoom w1:p2 --on").json()["zoom"], zoomed);
    let held = cli(&sandbox, "pane move w1:p1 --new-tab").json();
    assert_has(&held["move_result"], json!({"changed": false, "reason": "zoomed_tab"}));
}

#[test]
fn a_moved_pane_keeps_its_process_its_terminal_and_its_old_id() {
    let sandbox = server();
    let (stays, goes) = (run(&sandbox, ""), run(&sandbox, "echo alive"));
    let terminal = cli(&sandbox, &format!("pane get {goes}")).json()["pane"]["terminal_id"].take();
    let moved = cli(&sandbox, &format!("pane move {goes} --tab w1:t1 --split down")).json();
    let result = json!({
        "previous_pane_id": goes,
        "closed_workspace_id": "w2",
        "pane": {"pane_id": "w1:p2", "terminal_id": terminal, "focused": true},
    });
    assert_has(&moved["move_result"], result);
    assert_eq!(pane_ids(&moved["move_result"]["target_layout"]), [stays.as_str(), "w1:p2"]);
    sandbox.wait_for_text(&goes, "alive");
}

#[test]
fn an_applied_layout_replaces_a_tab_and_exports_without_its_environment() {
    let sandbox = server();
    run(&sandbox, "");
    cli(&sandbox, "tab rename w1:t1 my work --json").ok();
    let command = ["sh", "-c", "echo role=$ROLE; cat"];
    let first = json!({"type": "pane", "label": "a", "command": command, "env": {"ROLE": "db"}});
    let root = json!({
        "type": "split", "direction": "down", "ratio": 0.7, "first": first, "second": {"type": "pane"},
    });
    sandbox.api("layout.apply", json!({"tab_id": "w1:t1", "root": root}));
    sandbox.wait_for_text("w1:p2", "role=db");
    let tabs = json!({"tabs": [{"tab_id": "w1:t2", "label": "my work", "focused": true}]});
    assert_has(&cli(&sandbox, "tab list").json(), tabs);
    let exported = json!({"ratio": 0.7, "first": {"label": "a", "command": command, "env": null}});
    assert_has(&cli(&sandbox, "api call layout.export").json()["layout"]["root"], exported);
}
