//! Titles, labels and tokens from scripts, and the agent view.

use super::*;

#[test]
fn tokens_are_patched_cleaned_and_expire_one_by_one() {
    let sandbox = server();
    let pane = run(&sandbox, "");
    let report =
        |rest: &str| cli(&sandbox, &format!("pane report-metadata {pane} --source ci {rest}")).ok();
    report("--token a=1 --token 'b= x\x1b[31m ' --token c=3 --seq 5");
    report("--token a=late --seq 5");
    report("--clear-token c --token brief=1 --ttl-ms 1");
    let tokens = json!({"a": "1", "b": "x[31m", "c": null, "brief": null});
    wait_for_result(
        &sandbox,
        "pane.get",
        json!({"pane_id": pane}),
        json!({"pane": {"tokens": tokens}}),
    );
    crash(&sandbox);
    assert_has(
        &sandbox.api("pane.get", json!({"pane_id": pane})),
        json!({"pane": {"tokens": tokens}}),
    );
}

#[test]
fn a_title_can_depend_on_the_agent_and_on_who_reports_it() {
    let sandbox = server();
    let pane = run(&sandbox, "");
    let title = || cli(&sandbox, &format!("pane get {pane}")).json()["pane"]["title"].take();
    let conditions = "--agent bot --applies-to-source hook";
    cli(&sandbox, &format!("pane report-metadata {pane} --source ci --title Docs {conditions}"))
        .ok();
    assert_eq!(title(), Value::Null);
    cli(&sandbox, &format!("pane report-agent {pane} --source hook --agent bot --state idle")).ok();
    assert_eq!(title(), "Docs");
    cli(&sandbox, &format!("pane report-agent {pane} --source other --agent bot --state idle"))
        .ok();
    assert_eq!(title(), Value::Null);
}

#[test]
fn each_bad_report_has_its_code() {
    let sandbox = server();
    let pane = run(&sandbox, "");
    let tokens =
        |names: std::ops::Range<u32>| -> Value { names.map(|n| (format!("t{n}"), "x")).collect() };
    let report = |mut params: Value| {
        params["pane_id"] = pane.as_str().into();
        params.as_object_mut().unwrap().entry("source").or_insert("ci".into());
        params
    };
    for names in [0..16, 16..32] {
        sandbox.api("pane.report_metadata", report(json!({"tokens": tokens(names)})));
    }
    for (params, code) in [
        (json!({"source": "a b", "title": "x"}), "invalid_metadata_source"),
        (json!({"tokens": {"a.b": "x"}}), "invalid_metadata_token"),
        (json!({"tokens": tokens(0..17)}), "invalid_metadata_token"),
        (json!({"tokens": tokens(32..33), "title": "x"}), "metadata_token_limit"),
        (json!({"title": "x", "ttl_ms": 0}), "invalid_metadata_ttl"),
        (json!({"title": "x", "clear_title": true}), "invalid_metadata_request"),
        (json!({}), "invalid_metadata_request"),
        (json!({"state_labels": {"sleepy": "x"}}), "invalid_state_label"),
    ] {
        assert_refused(&sandbox, "pane.report_metadata", report(params), code);
    }
    assert_has(&sandbox.api("pane.get", report(json!({}))), json!({"pane": {"title": null}}));
}

#[test]
fn only_its_source_clears_a_view() {
    let sandbox = server();
    let filter = json!({"op": "in", "field": "status", "values": ["blocked", "done"]});
    let sort = json!([{"field": {"token": "rank"}, "order": "desc"}]);
    let view = json!({"source": "mine", "label": "Waiting", "filter": filter, "sort": sort});
    assert_has(&sandbox.api("agent.view.set", view), json!({"active": true, "label": "Waiting"}));
    assert_eq!(sandbox.api("agent.view.clear", json!({"source": "other"}))["active"], true);
    assert_eq!(sandbox.api("agent.view.clear", json!({"source": "mine"}))["active"], false);
    assert_refused(&sandbox, "agent.view.set", json!({"source": " "}), "invalid_agent_view");
    assert_refused(
        &sandbox,
        "agent.view.set",
        json!({"source": "plugin:none"}),
        "plugin_not_found",
    );
}
