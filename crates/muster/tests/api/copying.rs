//! Scrolling, selecting and searching from a script.

use super::*;

fn at(row: usize, col: usize) -> Value {
    json!({"row": row, "col": col})
}

fn showing(script: &str) -> (Sandbox, String) {
    let sandbox = server();
    let pane = run(&sandbox, &format!("{script}; printf end"));
    sandbox.wait_for_text(&pane, "end");
    (sandbox, pane)
}

#[test]
fn a_scroll_moves_the_visible_rows_but_not_the_recent_ones() {
    let (sandbox, pane) = showing("seq 200");
    let mut changes = subscribe(&sandbox, json!({"type": "pane.scroll_changed", "pane_id": pane}));
    let top = sandbox.api("pane.scroll", json!({"pane_id": pane, "offset_from_bottom": 9999}));
    let scroll = &top["pane"]["scroll"];
    assert_eq!(scroll["offset_from_bottom"], scroll["max_offset_from_bottom"]);
    assert_has(
        &changes.next().unwrap(),
        json!({"event": "pane.scroll_changed", "data": {"scroll": scroll}}),
    );
    assert!(
        cli(&sandbox, &format!("pane read {pane} --source visible")).ok().starts_with("1\n2\n")
    );
    assert_eq!(cli(&sandbox, &format!("pane read {pane} --lines 2")).ok(), "200\nend\n");

    cli(&sandbox, &format!("pane send-text {pane} x")).ok();
    assert_eq!(changes.next().unwrap()["data"]["scroll"]["offset_from_bottom"], 0);
}

#[test]
fn motions_and_selections_count_in_cells() {
    let (sandbox, pane) = showing(r"printf '  日本 a.b c\nnext\n\nlast\n'");
    for (motion, from, to) in [
        ("first_non_blank", at(0, 9), at(0, 2)),
        ("line_end", at(0, 0), at(0, 11)),
        ("next_word_start", at(0, 7), at(0, 8)),
        ("next_big_word_start", at(0, 7), at(0, 11)),
        ("next_word_end", at(0, 11), at(1, 3)),
        ("previous_big_word_start", at(0, 11), at(0, 7)),
        ("next_paragraph", at(0, 5), at(2, 0)),
        ("previous_paragraph", at(3, 1), at(2, 0)),
    ] {
        let moved = sandbox
            .api("pane.copy_motion", json!({"pane_id": pane, "cursor": from, "motion": motion}));
        assert_eq!(moved["cursor"], to, "{motion}");
    }
    let backwards = json!({"pane_id": pane, "anchor": at(1, 1), "cursor": at(0, 4)});
    assert_eq!(sandbox.api("pane.selection.read", backwards)["text"], "本 a.b c\nne");
    let outside =
        json!({"pane_id": pane, "anchor": at(0, 0), "cursor": at(usize::MAX, usize::MAX)});
    assert_refused(&sandbox, "pane.selection.read", outside, "invalid_params");
}

#[test]
fn a_search_goes_round_and_refuses_text_that_has_changed() {
    let (sandbox, pane) = showing("echo Cat; seq 100; echo a cat");
    let mut params =
        json!({"pane_id": pane, "query": "cat", "direction": "forward", "cursor": at(101, 2)});
    let found = sandbox.api("pane.copy_search", params.clone());
    let matches = json!([{"start": at(0, 0), "end": at(0, 2)}, {"start": at(101, 2)}]);
    assert_has(&found, json!({"total": 2, "current": 0, "matches": matches}));

    sandbox.type_line(&pane, "more");
    sandbox.wait_for_text(&pane, "more");
    params["content_revision"] = found["content_revision"].clone();
    assert_refused(&sandbox, "pane.copy_search", params, "stale_content");
}

#[test]
fn a_long_read_of_a_full_screen_agent_scrolls_it_up_and_back() {
    // Twenty of its sixty rows show between a heading and an input box. A notch is three rows.
    let agent = r#"stty -echo -icanon; printf '\033[?1049h\033[?1000h\033[?1006h'; top=41
        while printf '\033[?2026h\033[2J\033[Hheading\n%s\nbox\033[?2026l' "$(seq $top $((top + 19)))"
            read -r -d M notch
        do
            case $notch in *'<64;'*) top=$((top - 3));; *) top=$((top + 3));; esac
            top=$((top < 1 ? 1 : top > 41 ? 41 : top))
        done"#;
    let sandbox = server();
    sandbox.api("workspace.create", json!({"command": ["bash", "-c", agent]}));
    let screen = sandbox.wait_for_text("w1:p1", "box");
    let report = |state| {
        cli(&sandbox, &format!("pane report-agent w1:p1 --source a --agent b --state {state}")).ok()
    };
    report("working");
    assert_eq!(cli_error(&sandbox, "agent read w1:p1 --lines 100")["code"], "agent_not_idle");

    report("idle");
    let rows: String = (1..=60).map(|row| format!("{row}\n")).collect();
    let whole = json!({"read": {"text": format!("heading\n{rows}box\n"), "truncated": false}});
    let long = json!({"target": "w1:p1", "source": "recent", "lines": 100});
    wait_for_result(&sandbox, "agent.read", long, whole);
    let visible = json!({"pane_id": "w1:p1", "source": "visible"});
    wait_for_result(&sandbox, "pane.read", visible, json!({"read": {"text": screen}}));
}
