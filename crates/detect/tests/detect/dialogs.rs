//! What is read from a dialog, beside the conversation above it.

use std::time::Instant;

use muster_detect::{Catalog, PlainText, Reason, Tracker};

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
