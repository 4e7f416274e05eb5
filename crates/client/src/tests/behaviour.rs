//! What depends on the clock, and what must hold whatever is typed.

use muster_protocol::api::Inspection;
use muster_protocol::wire::ToClient;
use muster_session::{Status, TerminalId};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::scene::{ASKING, SHELL, Scene, agent, asking};
use crate::dialog::Prompt;
use crate::link::LinkEvent;
use crate::state::{ServerId, Staleness};
use crate::update::{Effect, Event, update};

#[test]
fn an_answer_names_the_question_that_was_read() {
    let mut scene = Scene::new(80, 24, "");
    scene.type_bytes("\x02i");
    scene.message(ToClient::Pane(ASKING, Box::new(asking("second", "Allow `rm -rf`?"))));
    scene.type_bytes("y");
    assert!(scene.calls.is_empty() && scene.text().contains("Not answered"));
    scene.wait(1000);
    scene.type_bytes("n");
    assert_eq!(
        scene.calls[0]["params"],
        json!({"target": "w1:p1", "option": 3, "question": "second"})
    );
}

#[test]
fn a_reply_stays_with_the_question_for_which_it_was_begun() {
    let mut scene = Scene::new(80, 24, "");
    scene.type_bytes("\x02irgo ");
    scene.message(ToClient::Pane(ASKING, Box::new(asking("second", "Allow `rm -rf`?"))));
    scene.type_bytes("on\r");
    assert_eq!(
        scene.calls[0]["params"],
        json!({"target": "w1:p1", "text": "go on", "question": "first"})
    );
}

#[test]
fn failed_checks_and_decisions_are_answered_in_the_inbox() {
    let mut scene = Scene::new(80, 24, "");
    scene.type_bytes("\x02ijsjy");
    assert_eq!(scene.calls[0]["method"], "work.send_failure");
    assert_eq!(
        scene.calls[1]["params"],
        json!({"pane_id": "w1:p2", "decision_id": "D-0002", "approve": true})
    );
}

#[test]
fn the_prefix_works_from_within_a_dialog() {
    let mut scene = Scene::new(80, 24, "");
    scene.type_bytes("\x02?\x02i");
    assert!(scene.text().contains("Inbox ·") && !scene.text().contains("Help"));
}

fn inspecting() -> Scene {
    let mut scene = Scene::new(80, 24, "");
    let inspection = Inspection { now: vec!["Move the sessions".into()], ..Inspection::default() };
    let replies = &mut scene.replies;
    replies.insert("work.inspect", json!({"type": "work_inspection", "inspection": inspection}));
    replies.insert("work.diff", json!({"type": "work_text", "text": "+a new line"}));
    scene.type_bytes("\x02d");
    scene
}

#[test]
fn a_prompt_opens_above_a_viewer_and_escape_closes_one_dialog_at_a_time() {
    let mut scene = inspecting();
    scene.type_bytes("d");
    scene.state.open(Prompt::new("Comment", "", "", |state, text| state.yanked = text));
    scene.type_bytes("q\x1b[200~uite\x1b[201~\x02");
    assert!(scene.text().contains("+a new line") && scene.text().contains("› quite"));
    scene.type_bytes("\r");
    assert_eq!(scene.state.yanked, "quite");
    assert!(scene.text().contains("+a new line") && !scene.text().contains("Comment"));
    scene.type_bytes("\x1b[27u");
    assert!(scene.text().contains("Move the sessions") && !scene.text().contains("+a new line"));
    scene.type_bytes("\x1b[27u");
    assert!(scene.state.dialogs.is_empty());
}

#[test]
fn a_reply_reaches_only_the_dialog_that_asked() {
    let mut scene = inspecting();
    scene.replies.insert("work.diff", Value::Null);
    scene.type_bytes("dq\x02d");
    let response = json!({"result": {"type": "work_text", "text": "+too late"}}).to_string();
    assert_eq!(scene.calls[1]["method"], "work.diff");
    scene.message(ToClient::Reply { number: 2, response });
    assert!(scene.text().contains("Move the sessions") && !scene.text().contains("+too late"));
}

#[test]
fn words_that_a_lost_link_swallowed_can_be_pasted() {
    let mut scene = Scene::new(80, 24, "");
    scene.replies.insert("agent.answer", Value::Null);
    scene.type_bytes("\x02irgo on\r");
    scene.event(Event::Link(ServerId(0), LinkEvent::Lost("no answer".into())));
    assert_eq!(scene.state.yanked, "go on");
    assert!(scene.text().contains("pastes what you wrote"));
}

#[test]
fn output_leaves_the_chrome_alone_and_only_an_age_sets_a_deadline() {
    let mut scene = Scene::new(80, 24, "[ui.sidebar.agents]\nrows = [['agent']]");
    assert_eq!(scene.state.deadline(), None);
    scene.state.view.shapes.clear();
    scene.print(SHELL, "typed");
    assert!(scene.state.view.shapes.is_empty() && scene.state.staleness == Staleness::None);
    assert!(scene.text().contains("typed"));

    let mut scene = Scene::new(200, 40, "");
    assert_eq!(scene.state.deadline(), Some(scene.now + 1000));
    scene.wait(1000);
    assert!(scene.text().contains("13s"));
}

#[test]
fn idle_agents_wake_nothing_for_an_hour_and_then_show_their_age() {
    let mut scene = Scene::new(200, 40, "");
    for pane in (1..=6).map(TerminalId) {
        scene.message(ToClient::Pane(pane, Box::new(agent("claude", Status::Idle, 0, None))));
    }
    scene.message(ToClient::Sync(None));
    assert_eq!(scene.state.deadline(), Some(scene.now + 3_600_000));
    assert!(!scene.text().contains("1h"));
    scene.wait(3_600_000);
    assert!(scene.text().contains("1h"));
}

#[test]
fn typing_waits_for_a_local_server_and_one_that_stays_away_ends_the_interface() {
    let mut scene = Scene::new(80, 24, "");
    let lost = || Event::Link(ServerId(0), LinkEvent::Lost("no such file".into()));
    scene.event(lost());
    scene.type_bytes("\x02v");
    assert!(scene.calls.is_empty());
    scene.event(Event::Link(ServerId(0), LinkEvent::Opened));
    scene.message(ToClient::Sync(None));
    assert_eq!(scene.calls[0]["method"], "pane.split");

    scene.event(lost());
    let effects = update(&mut scene.state, lost(), scene.now + 10_000);
    assert!(
        matches!(effects.last(), Some(Effect::Abort(reason)) if reason.contains("no such file"))
    );
}

#[derive(Clone, Debug)]
enum Step {
    Type(String),
    Print(String),
}

fn step() -> impl Strategy<Value = Step> {
    let mouse = (prop::sample::select(vec![0, 2, 32, 64, 65]), 1..90, 1..26, "[Mm]");
    prop_oneof![
        "\x02[a-z?:/\\[1-3DPW]".prop_map(Step::Type),
        "[jkvVyGgwbe$rtn/\r\t\x03日]{1,3}".prop_map(Step::Type),
        mouse.prop_map(|(button, col, row, last)| Step::Type(format!(
            "\x1b[<{button};{col};{row}{last}"
        ))),
        "(x|日本|❤\u{fe0f}|\r\n|\x1b\\[[0-9][ABCDJKLMmP]|\x1b\\[4[1-3]m){1,20}"
            .prop_map(Step::Print),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn at_any_size_nothing_panics_and_painting_changes_equals_painting_anew(
        (cols, rows) in prop_oneof![(2..12u16, 1..6u16), (2..140u16, 1..26u16)],
        config in prop::sample::select(vec!["", "ui.mobile_width_threshold = 0", "ui = { pane_gaps = false, pane_outer_borders = false }"]),
        steps in prop::collection::vec(step(), 0..16),
    ) {
        let mut scene = Scene::new(cols, rows, config);
        for step in steps {
            match step {
                Step::Type(bytes) => scene.type_bytes(&bytes),
                Step::Print(text) => scene.print(ASKING, &text),
            }
        }
        let looks = |scene: &Scene| (muster_term::ansi_text(&scene.outer.screen_lines()), scene.outer.cursor().visible);
        let painted = looks(&scene);
        scene.composer.start_over();
        scene.paint();
        prop_assert_eq!(painted, looks(&scene));
    }
}
