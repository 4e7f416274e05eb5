//! What a person has typed to an agent, from the keys and from its input box.

use std::time::Instant;

use muster_detect::{Draft, Stroke, Typing};
use muster_term::Input;

fn typed(keys: &str) -> Typing {
    let mut typing = Typing::default();
    press(&mut typing, keys);
    typing
}

fn press(typing: &mut Typing, keys: &str) {
    for stroke in Stroke::all_of(&Input::Bytes(keys.into())) {
        typing.press(&stroke, Instant::now());
    }
}

/// Enter is pressed while the box shows `shown`, and the agent then empties the box.
fn submitted(keys: &str, shown: &str) -> Option<String> {
    let mut typing = typed(keys);
    typing.sees(Some(Draft::Text(shown.into())), Instant::now());
    press(&mut typing, "\r");
    typing.sees(Some(Draft::Empty), Instant::now())
}

#[test]
fn keys_tell_a_folded_paste_and_the_box_tells_an_edit() {
    assert_eq!(submitted("\x1b[200~a\rb\x1b[201~x\x7f", "[Pasted]").unwrap(), "a\nb");
    assert_eq!(submitted("fx\x1b[Di", "fix").unwrap(), "fix");
}

#[test]
fn key_that_the_box_never_shows_stops_counting_as_a_draft() {
    let mut typing = typed("?");
    typing.sees(Some(Draft::Empty), Instant::now());
    assert!(typing.has_plain_text());
    typing.sees(Some(Draft::Empty), typing.deadline().unwrap());
    assert!(!typing.has_plain_text() && typing.deadline().is_none());
}

#[test]
fn text_that_never_showed_may_be_a_password_and_is_not_kept() {
    for (echoed, prompt) in [(true, Some("words")), (false, None)] {
        let mut typing = typed("words\r");
        typing.sees_no_box(|_| echoed);
        assert_eq!(typing.turn_began().as_deref(), prompt);
    }
}
