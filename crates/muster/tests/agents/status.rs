//! False status: screens, reports and deaths that could be read as something else.

use muster_os::process::Signal;
use muster_testkit::wait_until;
use serde_json::{Value, json};

use super::stand_in::{Mode, NAME, StandIn};
use super::{code, wait_for_field, wait_for_status};

const TRUST: &str = " Is this a project you trust?\n\n ❯ No, exit\n   Yes, I trust this folder\n\n \
                     Enter to confirm · Esc to cancel";

fn attention(agent: &Value) -> (&str, &str) {
    let field = |name| agent["attention"][name].as_str().unwrap_or_default();
    (field("reason"), field("text"))
}

fn explain(agent: &StandIn) -> Value {
    agent.sandbox.json(&["agent", "explain", NAME, "--json"])
}

#[test]
fn turn_goes_working_blocked_done_and_is_idle_once_seen() {
    let agent = StandIn::ready();
    assert_eq!(attention(&agent.wait_for("idle")), ("", ""));
    agent.work();
    let blocked = agent.ask("make install");
    assert_eq!(blocked["agent_status"], "blocked");
    assert_eq!(attention(&blocked), ("permission", "Do you want to proceed? make install"));
    agent.finish("Installed.");
    assert_eq!(attention(&agent.wait_for("done")), ("finished", "Installed."));
    agent.call("agent.focus", json!({})).unwrap();
    assert_eq!(attention(&agent.wait_for("idle")), ("", ""));
}

#[test]
fn dialog_quoted_above_an_empty_input_box_is_no_dialog() {
    let agent = StandIn::working();
    agent.finish("It said:\n  Do you want to proceed?\n  ❯ 1. Yes\n    2. No\n\n  Esc to cancel");
    let waited = agent.call("agent.wait", json!({})).unwrap();
    assert_eq!(waited["agent"]["agent_status"], "done");
}

#[test]
fn menu_at_start_up_needs_the_user() {
    let agent = StandIn::installed(Mode::Showing(TRUST));
    let refused = agent.start();
    assert!(refused.stderr.contains("asks first: Is this a project you trust?"), "{refused:?}");
    let blocked = agent.wait_for("blocked");
    assert_eq!(attention(&blocked), ("startup", "Is this a project you trust?"));
    assert_eq!(blocked["question"]["options"], json!(["No, exit", "Yes, I trust this folder"]));
    assert_eq!(agent.refusal_of("hello"), "agent_blocked");
}

#[test]
fn unrecognised_screen_is_unknown_takes_no_prompt_and_hides_no_news() {
    let agent = StandIn::working();
    agent.finish("Unread.");
    agent.wait_for("done");
    agent.change(|play| play.mode = Mode::Showing("Something new"));
    agent.wait_for("unknown");
    assert_eq!(agent.refusal_of("hello"), "agent_not_ready");
    agent.change(|play| play.mode = Mode::Idle);
    assert_eq!(attention(&agent.wait_for("done")), ("finished", "Unread."));
}

#[test]
fn turn_that_ends_in_an_error_or_a_question_is_shown_as_that() {
    let agent = StandIn::working();
    agent.finish("API Error: 429 quota exceeded");
    assert_eq!(attention(&agent.wait_for("idle")), ("error", "API Error: 429 quota exceeded"));
    agent.work();
    agent.finish("Two would do.\n\n  Which database should I use?");
    assert_eq!(attention(&agent.wait_for("done")), ("question", "Which database should I use?"));
    agent.call("agent.answer", json!({ "text": "SQLite" })).unwrap();
    assert_eq!(agent.play().prompts, ["SQLite"]);
}

#[test]
fn killed_agent_stays_listed_as_crashed_until_it_is_seen() {
    let agent = StandIn::working();
    agent.signal(Signal::KILL);
    agent.wait_for_field("/attention/reason", json!("crashed"));
    assert_eq!(agent.sandbox.json(&["agent", "list", "--json"])[0]["name"], NAME);
    agent.call("agent.focus", json!({})).unwrap();
    assert_eq!(code(agent.call("agent.get", json!({}))), "agent_not_found");
}

#[test]
fn killed_agent_that_had_no_shell_keeps_its_pane() {
    let agent = StandIn::installed(Mode::Working);
    let (sandbox, pane) = (&agent.sandbox, &agent.pane);
    sandbox.type_line(pane, "exec claude");
    wait_for_status(sandbox, pane, "working");
    agent.signal(Signal::KILL);
    wait_for_field(sandbox, pane, "/attention/text", json!("ended by signal 9"));
    sandbox.type_line(pane, "echo $((6 * 7))");
    assert!(sandbox.wait_for_text(pane, "42").contains("esc to interrupt"));
}

#[test]
fn agent_that_quits_while_idle_just_leaves() {
    let agent = StandIn::ready();
    agent.order("kill $(jobs -p); exit");
    wait_until("its row to go", || agent.call("agent.get", json!({})).is_err());
}

#[test]
fn suspended_agent_keeps_its_name_and_its_shell_gets_no_prompt() {
    let agent = StandIn::ready();
    agent.call("agent.send_keys", json!({ "keys": ["ctrl+z"] })).unwrap();
    agent.wait_for("unknown");
    assert_eq!(agent.refusal_of("rm -rf build"), "agent_not_ready");
    agent.type_text("fg\n");
    agent.change(|_| {});
    agent.wait_for("idle");
}

#[test]
fn own_report_outranks_a_silent_screen_but_not_a_dialog() {
    let agent = StandIn::ready();
    agent.print("\x1b]7501;state=working:app=claude-code\x1b\\");
    agent.wait_for("working");
    // A sub-agent or a background shell ends.
    agent.print("\x1b]7501;state=done:app=claude-code:id=task/1\x1b\\");
    agent.change(|play| play.transcript = "✺ A new spinner".into());
    agent.sandbox.wait_for_text(&agent.pane, "A new spinner");
    let why = explain(&agent);
    assert_eq!((&why["state"], &why["decided_by"]), (&json!("working"), &json!("osc_7501")));
    assert!(why["evidence_age_ms"].is_u64());

    agent.ask("ls");
    assert_eq!(explain(&agent)["decided_by"], "dialog");
}

#[test]
fn report_that_is_out_of_order_is_ignored() {
    let sandbox = super::server();
    let pane = sandbox.open_pane("");
    for (seq, state) in [(1, "idle"), (3, "blocked"), (2, "working")] {
        let report = json!({ "pane_id": pane, "source": "ci", "agent": "robot", "state": state, "seq": seq });
        sandbox.api("pane.report_agent", report);
    }
    assert_eq!(sandbox.json(&["agent", "get", &pane])["agent"]["agent_status"], "blocked");
}

#[test]
fn nested_agent_does_not_replace_the_owners_conversation() {
    let agent = StandIn::ready();
    let report = "muster pane report-agent-session $MUSTER_PANE_ID --source herdr:claude \
                  --agent claude --agent-session-id";
    agent.sandbox.script("codex", &format!("{report} nested; echo $? > ~/reported"));
    agent.order(&format!("{report} owner; sh -c 'codex; :'"));
    wait_until("both reports", || agent.sandbox.read("reported") == "0\n");
    assert_eq!(agent.wait_for("idle")["agent_session"]["value"], "owner");
}

#[test]
fn declining_to_trust_the_folder_is_no_crash() {
    let agent = StandIn::installed(Mode::Showing(TRUST));
    agent.start();
    agent.wait_for("blocked");
    agent.sandbox.api("pane.send_keys", json!({ "pane_id": agent.pane, "keys": ["1"] }));
    agent.order("exit 1");
    muster_testkit::wait_until("its row to go", || agent.call("agent.get", json!({})).is_err());
}
