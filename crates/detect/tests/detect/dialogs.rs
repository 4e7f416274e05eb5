//! What is read from a dialog, beside the conversation above it.

use std::time::Instant;

use muster_detect::{Catalog, PlainText, Reason, State, Tracker};

fn claude_showing(screen: &str, report: &str) -> Tracker {
    let now = Instant::now();
    let mut tracker = Tracker::new(Catalog::bundled().get("claude"), now);
    tracker.report(report);
    tracker.observe(&PlainText(screen), now);
    tracker
}

#[test]
fn a_dialog_without_options_takes_none_from_the_conversation() {
    let dialog = "──────────\n  Stay in this mode?\n\n  enter to stay · esc to cancel\n";
    let ids =
        ["● Running ls\n  ⎿  $ ls", "  Running ls\n  ⎿  $ ls", "● Steps:\n  1. Read\n  2. Edit"]
            .map(|above| {
                let tracker =
                    claude_showing(&format!("Banner\n\n{above}\n\n{dialog}"), "state=working");
                let read = tracker.dialog().unwrap();
                assert_eq!(
                    (&*read.question, read.options.len()),
                    ("Stay in this mode?", 0),
                    "{above}"
                );
                read.id.clone()
            });
    assert!(ids.iter().all(|id| *id == ids[0]));
}

#[test]
fn the_question_of_trust_begins_no_turn() {
    let screen =
        "──────────\n Trust it?\n\n ❯ No, exit\n   Yes, I trust this folder\n\n Enter to confirm\n";
    let tracker = claude_showing(screen, "state=blocked:kind=permission");
    assert_eq!((tracker.attention().unwrap().reason, tracker.turns_begun()), (Reason::Startup, 0));
}

fn settled(agent: &str, screen: &str, report: &str) -> Tracker {
    let now = Instant::now();
    let mut tracker = Tracker::new(Catalog::bundled().get(agent), now);
    tracker.report(report);
    tracker.observe(&PlainText(screen), now);
    tracker.observe(&PlainText(screen), now + std::time::Duration::from_secs(2));
    tracker
}

#[test]
fn a_view_in_front_of_a_dialog_offers_no_answer() {
    let picker = "▔▔▔▔▔▔\n  Select model\n  ❯ 1. Default\n    2. Other\n  s to use this session only · enter to save\n";
    for screen in [picker, "──────\n  dialog waiting · Showing detailed transcript\n"]
    {
        let tracker = settled("claude", screen, "state=blocked:kind=permission");
        assert_eq!((tracker.state(), tracker.dialog()), (State::Blocked, None), "{screen}");
    }
}

#[test]
fn a_lead_rests_beside_its_teammates_but_not_beside_a_background_agent() {
    let state = |above: &str, hint: &str| {
        let screen =
            format!("{above}\n\n──────\n❯ \n──────\n  {hint}\n\n  ● main\n  ◯ alice  Greet\n");
        settled("claude", &screen, "state=working").state()
    };
    assert_eq!(state("● Done.", "? for shortcuts"), State::Idle);
    assert_eq!(state("● Done.", "esc to interrupt"), State::Working);
    assert_eq!(state("✻ Waiting for 1 background agent to finish", ""), State::Working);
}

#[test]
fn numbered_buttons_are_options() {
    let screen =
        "│  Trust this folder?  │\n│  1. Trust folder    2. Don't trust  │\n│  Enter select  │\n";
    assert_eq!(
        settled("vibe", screen, "").dialog().unwrap().options,
        ["Trust folder", "Don't trust"]
    );
}
