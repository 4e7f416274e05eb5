//! Keys, pastes, focus and the mouse, for each mode that a program can set.

use muster_term::{
    Input, KeyCode, KeyEvent, KeyKind, Modifiers, MouseButton, MouseEvent, MouseKind,
};

use crate::terminal;

fn sent(setup: &str, input: Input) -> String {
    String::from_utf8(terminal(80, 24, setup).encode(&input)).unwrap()
}

fn key(name: &str) -> KeyEvent {
    KeyEvent::from_any_name(name).unwrap()
}

#[test]
fn keys_in_each_protocol() {
    // Plain, modifyOtherKeys 2, kitty's first level.
    for (name, expected) in [
        ("a", ["a", "a", "a"]),
        ("A", ["A", "A", "A"]),
        ("enter", ["\r", "\r", "\r"]),
        ("shift+enter", ["\r", "\x1b[27;2;13~", "\x1b[13;2u"]),
        ("alt+enter", ["\x1b\r", "\x1b[27;3;13~", "\x1b[13;3u"]),
        ("esc", ["\x1b", "\x1b", "\x1b[27u"]),
        ("shift+tab", ["\x1b[Z", "\x1b[Z", "\x1b[9;2u"]),
        ("ctrl+c", ["\x03", "\x1b[27;5;99~", "\x1b[99;5u"]),
        ("ctrl+j", ["\n", "\x1b[27;5;106~", "\x1b[106;5u"]),
        ("ctrl+alt+a", ["\x1b\x01", "\x1b[27;7;97~", "\x1b[97;7u"]),
        ("ctrl+_", ["\x1f", "\x1b[27;5;95~", "\x1b[95;5u"]),
        ("ctrl+space", ["\0", "\x1b[27;5;32~", "\x1b[32;5u"]),
        ("alt+backspace", ["\x1b\x7f", "\x1b[27;3;127~", "\x1b[127;3u"]),
        ("alt+B", ["\x1bB", "\x1b[27;4;66~", "\x1b[98;4u"]),
        ("cmd+k", ["", "\x1b[27;9;107~", "\x1b[107;9u"]),
        ("up", ["\x1b[A", "\x1b[A", "\x1b[A"]),
        ("ctrl+left", ["\x1b[1;5D", "\x1b[1;5D", "\x1b[1;5D"]),
        ("delete", ["\x1b[3~", "\x1b[3~", "\x1b[3~"]),
        ("f1", ["\x1bOP", "\x1bOP", "\x1b[P"]),
        ("f3", ["\x1bOR", "\x1bOR", "\x1b[13~"]),
        ("f17", ["\x1b[15;2~", "\x1b[15;2~", "\x1b[57380u"]),
        ("kp_5", ["5", "5", "5"]),
        ("kp_enter", ["\r", "\r", "\x1b[57414u"]),
    ] {
        assert_eq!(
            ["", "\x1b[>4;2m", "\x1b[>1u"].map(|setup| sent(setup, Input::Key(key(name)))),
            expected,
            "{name}"
        );
    }
}

#[test]
fn keys_follow_the_other_modes() {
    for (setup, name, expected) in [
        ("\x1b[?1h", "up", "\x1bOA"),
        ("\x1b=", "kp_5", "\x1bOu"),
        ("\x1b[>4;1m", "ctrl+c", "\x03"),
        ("\x1b[>4;1m", "shift+enter", "\x1b[27;2;13~"),
        ("\x1b[>4;2m\x1b[>4m", "shift+enter", "\r"),
        ("\x1b[>1u\x1b[?1049h", "esc", "\x1b"),
        ("\x1b[>5u", "ctrl+A", "\x1b[97:65;6u"),
        ("\x1b[>8u", "enter", "\x1b[13u"),
        ("\x1b[>24u", "a", "\x1b[97;;97u"),
        ("\x1b[>31u", "A", "\x1b[97:65;2;65u"),
    ] {
        assert_eq!(sent(setup, Input::Key(key(name))), expected, "{name} after {setup:?}");
    }
}

#[test]
fn releases_reach_only_programs_that_asked() {
    let release = |name| Input::Key(KeyEvent { kind: KeyKind::Release, ..key(name) });
    assert_eq!(
        ["", "\x1b[>1u", "\x1b[>3u"].map(|setup| sent(setup, release("a"))),
        ["", "", "\x1b[97;1:3u"]
    );
    assert_eq!(["a", "enter"].map(|name| sent("\x1b[>3u", Input::Key(key(name)))), ["a", "\r"]);
    assert_eq!(sent("\x1b[>3u", release("enter")), "");
}

#[test]
fn other_layouts_keep_their_shortcuts_and_text() {
    let cyrillic =
        KeyEvent { base_layout: Some('w'), ..KeyEvent::new(KeyCode::Char('ц'), Modifiers::CTRL) };
    assert_eq!(
        ["", "\x1b[>5u"].map(|setup| sent(setup, Input::Key(cyrillic.clone()))),
        ["\x17", "\x1b[1094::119;5u"]
    );
    let third_level = KeyEvent { text: Some("|".into()), ..key("alt+7") };
    let shifted = KeyEvent { shifted: Some('/'), ..key("shift+7") };
    assert_eq!([third_level, shifted].map(|key| sent("\x1b[>1u", Input::Key(key))), ["|", "/"]);
}

#[test]
fn key_names_are_herdrs() {
    for (name, same) in [
        ("C-c", "ctrl+c"),
        ("+", "plus"),
        ("Tab+SHIFT", "shift+tab"),
        ("option+Return", "alt+enter"),
    ] {
        assert_eq!(KeyEvent::from_name(name).unwrap(), key(same));
    }
    for name in ["", "C-d", "prefix+c", "home", "ctrl", "a+b", "ctrl+", "f0", "f36"] {
        assert!(KeyEvent::from_name(name).is_err(), "{name}");
    }
}

#[test]
fn a_paste_cannot_end_its_own_block() {
    let paste = |text: &str| Input::Paste(text.into());
    assert_eq!(sent("", paste("a\r\n\nb")), "a\r\rb");
    assert_eq!(sent("\x1b[?2004h", paste("a\n\n\x02b")), "\x1b[200~a\n\n\x02b\x1b[201~");
    assert_eq!(
        sent("\x1b[?2004h", paste("a\x1b[20\x1b[201~1~\u{9b}201~b")),
        "\x1b[200~ab\x1b[201~"
    );
}

#[test]
fn mouse_and_focus_reach_only_programs_that_asked() {
    use {MouseButton::*, MouseKind::*};
    for (modes, kind, expected) in [
        ("25", Press(Left), ""),
        ("1000", Press(Left), "\x1b[M0%#"),
        ("1000", Release(Left), "\x1b[M3%#"),
        ("1000;1006", Release(Right), "\x1b[<18;5;3m"),
        ("1000;1006", Drag(Left), ""),
        ("1002;1006", Drag(Left), "\x1b[<48;5;3M"),
        ("1002;1006", Move, ""),
        ("1003;1015", Move, "\x1b[83;5;3M"),
        ("1000;1006", ScrollDown, "\x1b[<81;5;3M"),
        ("1049", ScrollUp, "\x1b[A\x1b[A\x1b[A"),
        ("25", ScrollUp, ""),
    ] {
        let event = MouseEvent { kind, col: 4, row: 2, modifiers: Modifiers::CTRL };
        assert_eq!(
            sent(&format!("\x1b[?{modes}h"), Input::Mouse(event)),
            expected,
            "{kind:?} with {modes}"
        );
    }
    assert_eq!(["", "\x1b[?1004h"].map(|setup| sent(setup, Input::Focus(false))), ["", "\x1b[O"]);
}
