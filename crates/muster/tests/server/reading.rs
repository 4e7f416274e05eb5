//! Reading panes and waiting for their output.

use std::io::BufRead;

use serde_json::{Value, json};

use super::{run, server};

fn numbers(read: &Value) -> Vec<u32> {
    read["text"].as_str().unwrap().lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn five_thousand_lines_come_whole_or_in_pages() {
    let sandbox = server();
    let pane = run(&sandbox, "seq 5000; cat");
    sandbox.wait_for_text(&pane, "5000");
    let read = |lines: u32, before: &Value| {
        sandbox.api(
            "pane.read",
            json!({"pane_id": pane, "source": "recent", "lines": lines, "before_row": before}),
        )["read"]
            .clone()
    };
    let all: Vec<u32> = (1..=5000).collect();
    let whole = read(9000, &Value::Null);
    assert_eq!((numbers(&whole), &whole["truncated"]), (all.clone(), &json!(false)));

    let mut page = read(1200, &Value::Null);
    let mut paged = numbers(&page);
    while page["truncated"] == true {
        page = read(1200, &page["first_row"]);
        paged.splice(..0, numbers(&page));
    }
    assert_eq!(paged, all);
}

#[test]
fn a_wait_sees_a_line_that_scrolls_past_in_a_burst_and_a_last_word() {
    let sandbox = server();
    let pane = run(&sandbox, "read go; seq 3000; echo needle; seq 3000; echo goodbye");
    let waits = ["needle", "goodbye"].map(|word| {
        let pattern = json!({"type": "substring", "value": word});
        (
            word,
            sandbox
                .request(
                    "pane.wait_for_output",
                    json!({"pane_id": pane, "source": "recent", "match": pattern}),
                )
                .unwrap(),
        )
    });
    sandbox.api("ping", json!({}));
    sandbox.type_line(&pane, "");
    for (word, wait) in waits {
        let reply: Value = serde_json::from_str(&wait.lines().next().unwrap().unwrap()).unwrap();
        assert_eq!(reply["result"]["matched_line"], word, "{reply}");
    }
}

#[test]
fn a_hidden_pane_gets_answers_to_its_queries_in_order() {
    let sandbox = server();
    let pane = run(
        &sandbox,
        r"stty raw -echo; printf '\033[6n\033[?u\033[5n'; head -c 15 | tr '\033' E; cat",
    );
    sandbox.wait_for_text(&pane, "E[1;1RE[?0uE[0n");
}

#[test]
fn an_unfinished_synchronized_update_is_shown_in_the_end() {
    let sandbox = server();
    let pane = run(&sandbox, r"printf '\033[?2026hhalf a frame'; cat");
    let pattern = json!({"type": "substring", "value": "half"});
    let matched = sandbox.api(
        "pane.wait_for_output",
        json!({"pane_id": pane, "source": "visible", "match": pattern}),
    );
    assert_eq!(matched["matched_line"], "half a frame");
}

#[test]
fn a_spinner_in_the_title_is_no_change() {
    let sandbox = server();
    let pane = run(&sandbox, r"printf '\033]0;✳ build\007\033]0;⠂ build\007done'; cat");
    sandbox.wait_for_text(&pane, "done");
    let info = &sandbox.api("pane.get", json!({"pane_id": pane}))["pane"];
    assert_eq!(
        [&info["terminal_title"], &info["terminal_title_stripped"], &info["revision"]],
        [&json!("⠂ build"), &json!("build"), &json!(1)]
    );
}
