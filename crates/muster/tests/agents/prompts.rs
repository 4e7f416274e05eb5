//! Sending prompts and answers.

use muster_os::process::Signal;
use muster_testkit::wait_until;
use serde_json::json;

use super::code;
use super::stand_in::{Mode, NAME, StandIn};

#[test]
fn prompt_is_refused_at_a_dialog_and_a_queued_one_waits_for_the_turn_to_end() {
    let agent = StandIn::working();
    agent.ask("rm -rf build");
    assert_eq!(agent.refusal_of("do not delete anything"), "agent_blocked");
    for text in ["first", "second"] {
        let queued = agent.sandbox.json(&["agent", "prompt", NAME, text, "--queue"]);
        assert_eq!(queued["queued"], true);
    }
    agent.work();
    assert_eq!(agent.play().keys, "\x01");

    agent.finish("Stopped.");
    agent.wait_for_prompts(1);
    assert_eq!(agent.wait_for("working")["queued_prompts"], 1);
    agent.finish("One.");
    agent.wait_for_prompts(2);
    assert_eq!(agent.play().prompts, ["first", "second"]);
    assert!(agent.play().answers.is_empty());
}

#[test]
fn dialog_that_comes_between_the_paste_and_its_enter_is_not_approved() {
    let agent = StandIn::working();
    agent.play().on_paste = Some(Mode::Asking("rm -rf build"));
    assert_eq!(agent.refusal_of("do not delete anything"), "agent_blocked");
    agent.type_text("!");
    wait_until("the later key", || agent.play().keys.ends_with('!'));
    assert!(!agent.play().keys.contains('\r'));
}

#[test]
fn prompt_is_never_joined_to_a_draft() {
    let agent = StandIn::ready();
    agent.type_text("half");
    assert_eq!(agent.refusal_of("other"), "agent_has_draft");
    agent.call("agent.prompt", json!({ "text": "other", "queue": true })).unwrap();

    agent.type_text(" a thought\r");
    agent.wait_for("working");
    agent.finish("Go on.");
    agent.wait_for_prompts(2);
    assert_eq!(agent.play().prompts, ["half a thought", "other"]);
}

#[test]
fn draft_that_the_agent_put_back_by_itself_is_kept_too() {
    let agent = StandIn::ready();
    agent.change(|play| play.draft = "interrupted".into());
    agent.sandbox.wait_for_text(&agent.pane, "interrupted");
    assert_eq!(agent.refusal_of("other"), "agent_has_draft");
    assert_eq!(agent.play().draft, "interrupted");
}

#[test]
fn long_prompt_to_a_just_started_agent_arrives_whole_and_its_turn_has_begun() {
    let agent = StandIn::installed(Mode::Idle);
    let start = json!({ "name": NAME, "kind": "claude", "pane_id": agent.pane });
    assert_eq!(agent.sandbox.api("agent.start", start)["agent"]["launch_pending"], true);
    let text = "a line of a long prompt\n".repeat(100) + "end\x1b[201~\x03!";
    let prompted = agent.call("agent.prompt", json!({ "text": text })).unwrap();
    assert_eq!(prompted["agent"]["agent_status"], "working");
    assert_eq!(agent.play().prompts, [text.replace(['\x1b', '\x03'], "")]);
}

#[test]
fn enter_that_the_agent_missed_is_sent_again_but_the_text_is_not() {
    let agent = StandIn::ready();
    agent.play().enters_to_miss = 1;
    agent.call("agent.prompt", json!({ "text": "once" })).unwrap();
    assert_eq!(agent.play().prompts, ["once"]);
}

#[test]
fn enter_is_not_sent_again_to_an_agent_that_is_stalled() {
    let (stalled, clock) = (StandIn::ready(), StandIn::ready());
    stalled.order("sh -c ': > stalling; kill -s STOP $$'");
    wait_until("the stall", || stalled.sandbox.home().join("stalling").exists());
    (stalled.play().enters_to_miss, clock.play().enters_to_miss) = (1, 1);
    std::thread::scope(|threads| {
        let waiting = threads.spawn(|| stalled.call("agent.prompt", json!({ "text": "once" })));
        wait_until("the first Enter", || stalled.play().keys.contains('\r'));
        // By the time this one has had its second Enter, the other's is overdue.
        clock.call("agent.prompt", json!({ "text": "later" })).unwrap();
        stalled.change(|play| (play.draft, play.mode) = (String::new(), Mode::Working));
        waiting.join().unwrap().unwrap();
    });
    stalled.type_text("!");
    wait_until("the later key", || stalled.play().keys.ends_with('!'));
    assert_eq!(stalled.play().keys.matches('\r').count(), 1);
}

#[test]
fn prompts_sent_at_the_same_moment_stay_apart() {
    let agent = StandIn::ready();
    std::thread::scope(|threads| {
        for text in ["one", "two", "three"] {
            let agent = &agent;
            threads.spawn(move || agent.call("agent.prompt", json!({ "text": text })).unwrap());
        }
    });
    let mut prompts = agent.play().prompts.clone();
    prompts.sort();
    assert_eq!(prompts, ["one", "three", "two"]);
}

#[test]
fn waiting_on_a_done_agent_waits_for_the_new_turn_and_last_gives_its_reply() {
    let agent = StandIn::working();
    agent.finish("Old news.");
    agent.wait_for("done");
    std::thread::scope(|threads| {
        let waiting =
            threads.spawn(|| agent.sandbox.json(&["agent", "prompt", NAME, "again", "--wait"]));
        agent.wait_for("working");
        agent.finish("Two lines\n  of news.");
        assert_eq!(waiting.join().unwrap()["agent"]["attention"]["text"], "Two lines of news.");
    });
    assert_eq!(agent.sandbox.run(&["agent", "last", NAME]).ok(), "Two lines\nof news.\n");
}

#[test]
fn being_idle_between_the_enter_and_the_turn_does_not_end_the_wait() {
    let agent = StandIn::ready();
    agent.play().on_enter = Some(Mode::Showing("Loading"));
    std::thread::scope(|threads| {
        let waiting =
            threads.spawn(|| agent.call("agent.prompt", json!({ "text": "go", "wait": {} })));
        agent.wait_for("unknown");
        agent.change(|play| play.mode = Mode::Idle);
        agent.wait_for("idle");
        agent.work();
        agent.finish("At last.");
        assert_eq!(waiting.join().unwrap().unwrap()["agent"]["attention"]["text"], "At last.");
    });
}

#[test]
fn wait_fails_when_the_agent_dies() {
    let agent = StandIn::ready();
    std::thread::scope(|threads| {
        let waiting =
            threads.spawn(|| agent.call("agent.prompt", json!({ "text": "go", "wait": {} })));
        agent.wait_for("working");
        agent.signal(Signal::KILL);
        assert_eq!(code(waiting.join().unwrap()), "agent_not_running");
    });
    assert_eq!(agent.refusal_of("echo to the shell"), "agent_not_running");
}

#[test]
fn answer_is_bound_to_the_question_that_was_shown() {
    let agent = StandIn::ready();
    assert_eq!(code(agent.call("agent.answer", json!({ "option": 1 }))), "agent_not_blocked");
    let seen = agent.ask("ls")["question"].take();
    assert_eq!(seen["options"], json!(["Yes", "Yes, and don't ask again", "No"]));
    let shown = agent.ask("rm -rf build")["question"].take();

    let answer =
        |option, id| agent.call("agent.answer", json!({ "option": option, "question": id }));
    assert_eq!(code(answer(1, &seen["id"])), "agent_question_changed");
    assert_eq!(code(answer(4, &shown["id"])), "invalid_agent_answer");
    assert_eq!(answer(3, &shown["id"]).unwrap()["agent"]["agent_status"], "working");

    agent.ask("rm -rf build");
    assert_eq!(code(answer(1, &shown["id"])), "agent_question_changed");
    agent.sandbox.run(&["agent", "answer", NAME, "--text", "yes, and"]).ok();
    assert_eq!(agent.play().answers, ["No", "Yes, and don't ask again"]);
}

#[test]
fn answer_waits_for_a_dialog_that_is_reported_before_it_is_drawn() {
    let agent = StandIn::ready();
    agent.print("\x1b]7501;state=blocked:app=claude-code\x1b\\");
    assert!(agent.wait_for("blocked")["question"].is_null());
    let answering = agent.sandbox.request("agent.answer", json!({ "target": NAME, "option": 3 }));
    agent.call("agent.get", json!({})).unwrap();
    agent.change(|play| play.mode = Mode::Asking("ls"));
    wait_until("the answer", || agent.play().answers == ["No"]);
    drop(answering);
}

#[test]
fn start_makes_its_own_pane_and_says_why_it_cannot() {
    let agent = StandIn::installed(Mode::Idle);
    let start = |args: &[&str]| agent.sandbox.run(&[&["agent", "start"], args].concat());
    let started = start(&["--name", NAME, "--argv", "claude --model 'a b'"]).json();
    assert_ne!(started["agent"]["pane_id"], agent.pane);
    assert_eq!(agent.sandbox.read("arguments"), "--model a b\n");

    let busy = started["agent"]["pane_id"].as_str().unwrap();
    for (args, code) in [
        (&[NAME, "--kind", "claude"][..], "agent_name_taken"),
        (&["No Name", "--kind", "claude"], "invalid_agent_name"),
        (&["other", "--kind", "nonesuch"], "unsupported_agent_kind"),
        (&["other", "--kind", "claude", "--pane", busy], "agent_pane_busy"),
        (&["other", "--kind", "maki", "--pane", &agent.pane], "agent_start_failed"),
    ] {
        let refused = start(args);
        assert!(refused.code == 1 && refused.stderr.contains(code), "{refused:?}");
    }
    assert_eq!(agent.sandbox.json(&["agent", "list", "--json"]).as_array().unwrap().len(), 1);
}

#[test]
fn queue_holds_at_an_error_until_a_turn_succeeds() {
    let agent = StandIn::working();
    agent.call("agent.prompt", json!({ "text": "queued", "queue": true })).unwrap();
    agent.finish("API Error: 429 quota exceeded");
    let failed = agent.wait_for_field("/attention/reason", json!("error"));
    assert_eq!(failed["queued_prompts"], 1);

    agent.call("agent.prompt", json!({ "text": "try again" })).unwrap();
    agent.finish("Done.");
    agent.wait_for_prompts(2);
    assert_eq!(agent.play().prompts, ["try again", "queued"]);
}

#[test]
fn a_command_that_ends_the_agent_has_been_delivered() {
    let sandbox = muster_testkit::Sandbox::new(env!("CARGO_BIN_EXE_muster"));
    sandbox
        .script("helper", r"printf '\033[?2004h\033]7501;state=idle:app=helper\033\\'; read -r _");
    sandbox.write(".config/muster/agent-detection/helper.toml", "id = 'helper'");
    sandbox.start_server();
    sandbox.api("workspace.create", json!({}));
    sandbox.json(&["agent", "start", "one", "--kind", "helper"]);
    assert_eq!(sandbox.json(&["agent", "prompt", "one", "/quit"])["agent"]["name"], "one");
}
