//! No key is dropped, changed or invented on its way to a pane.

use muster_os::process::{self, Signal};
use muster_term::{KeyboardFlags, Modes, Size, Terminal};

use super::*;

#[test]
fn shift_enter_arrives_in_the_form_that_each_pane_asked_for() {
    for (modes, form) in [("\x1b[>1u", "\x1b[13;2u"), ("\x1b[>4;2m", "\x1b[27;2;13~"), ("", "\r")] {
        let sandbox = server();
        open_tap(&sandbox, "tap", modes);
        let screen = attach(&sandbox, "tap is ready");
        screen.send("\x1b[13;2u\x1b[27;2;13~");
        assert_tapped(&sandbox, "tap", &form.repeat(2));
    }
}

#[test]
fn a_release_goes_to_the_pane_that_got_the_press() {
    let sandbox = server();
    open_tap(&sandbox, "first", "\x1b[>3u");
    let second = open_tap(&sandbox, "second", "\x1b[>3u");
    let screen = attach(&sandbox, "first is ready");
    assert!(
        screen.with_terminal(|t| t.modes().keyboard_flags.contains(KeyboardFlags::EVENT_TYPES))
    );
    screen.send("a");
    assert_tapped(&sandbox, "first", "a");
    sandbox.api("pane.focus", json!({"pane_id": second}));
    screen.wait_for("second is ready");
    screen.send("\x1b[97;1:3ub");
    assert_tapped(&sandbox, "first", "a\x1b[97;1:3u");
    assert_tapped(&sandbox, "second", "b");
}

#[test]
fn rare_keys_keep_their_modifiers() {
    let sandbox = server();
    open_tap(&sandbox, "tap", "\x1b=");
    let screen = attach(&sandbox, "tap is ready");
    let keys = "\x1b[Z\x1b\x7f\x1b\x01\x1f\0\n\r\x1bOM\x1bOu\x1b[1;5D\x1b[15;2~é日😀";
    screen.send(format!("{keys}\x1b[11~"));
    assert_tapped(&sandbox, "tap", &format!("{keys}\x1bOP"));
}

#[test]
fn escape_arrives_alone_and_a_later_key_is_not_alt() {
    let sandbox = server();
    open_tap(&sandbox, "tap", "\x1b[>1u");
    let screen = attach(&sandbox, "tap is ready");
    screen.send("\x1b");
    assert_tapped(&sandbox, "tap", "\x1b[27u");
    screen.send("x");
    assert_tapped(&sandbox, "tap", "\x1b[27ux");
}

#[test]
fn reports_and_characters_cut_across_reads_leave_no_tail() {
    let sandbox = server();
    open_tap(&sandbox, "tap", "");
    let screen = attach(&sandbox, "tap is ready");
    // A key that has arrived proves that the bytes written with it were read, and no later ones.
    let mut expected = String::new();
    for (whole, typed) in [("\x1b[<35;10;5M", ""), ("\x1b]11;rgb:00/00/00\x1b\\", ""), ("日", "日")]
    {
        for cut in 3.min(whole.len() - 2)..whole.len() {
            screen.send([b".", &whole.as_bytes()[..cut]].concat());
            expected.push('.');
            assert_tapped(&sandbox, "tap", &expected);
            screen.send(&whole.as_bytes()[cut..]);
            expected.push_str(typed);
        }
    }
    screen.send("\x1b]11;rgb:00ls");
    assert_tapped(&sandbox, "tap", &format!("{expected}ls"));
}

#[test]
fn bindings_match_on_any_layout_and_the_prefix_twice_is_sent() {
    let sandbox = sandbox();
    sandbox.configure("[keys]\nsplit_vertical = \"prefix+|\"\nsplit_horizontal = \"ctrl+w\"\n");
    sandbox.start_server();
    open_tap(&sandbox, "tap", "");
    let screen = attach(&sandbox, "tap is ready");
    screen.send("\x02\x02");
    assert_tapped(&sandbox, "tap", "\x02");
    // AltGr with the key `<`, Ctrl+W on a Russian layout, then an input method's full-width `?`.
    screen.send("\x02\x1b[60;1;124u\x1b[1094::119;5u\x02？");
    screen.wait_for("Help");
    assert_eq!(panes(&sandbox).len(), 3);
}

#[test]
fn keys_typed_at_once_after_starting_or_splitting_reach_the_new_pane() {
    let sandbox = sandbox();
    let screen = Screen::attach(&sandbox, 120, 30);
    wait_until("raw mode", || screen.with_terminal(|terminal| terminal.modes().alt_screen));
    screen.send("echo one-$MUSTER_PANE_ID\r\x02vecho two-$MUSTER_PANE_ID\r");
    screen.wait_for("one-w1:p1");
    screen.wait_for("two-w1:p2");
}

#[test]
fn programs_hear_when_they_gain_and_lose_the_keyboard() {
    let sandbox = server();
    open_tap(&sandbox, "tap", "\x1b[?1004h");
    open_tap(&sandbox, "other", "");
    let screen = attach(&sandbox, "tap is ready");
    screen.send("\x1b[Oa\x1b[Ib\x02w2c");
    assert_tapped(&sandbox, "tap", "\x1b[I\x1b[Oa\x1b[Ib\x1b[O");
    assert_tapped(&sandbox, "other", "c");
}

#[test]
fn the_outer_terminal_is_restored_on_every_way_out() {
    type Ending = fn(&Sandbox, &Screen);
    let endings: [(Ending, i32); 4] = [
        (|_, screen| screen.send("\x02q"), 0),
        (|_, screen| process::signal(screen.pid(), Signal::TERM).unwrap(), 143),
        (|_, screen| process::signal(screen.pid(), Signal::HUP).unwrap(), 129),
        (|sandbox, _| drop(sandbox.run(&["server", "stop"]).ok()), 0),
    ];
    let sandbox = server();
    open_tap(&sandbox, "tap", "\x1b[>31u\x1b[?1003h\x1b[5 q\x1b[?25l");
    let untouched: Modes = Terminal::new(Size::default(), 0).modes();
    for (end, code) in endings {
        let mut screen = attach(&sandbox, "tap is ready");
        end(&sandbox, &screen);
        assert_eq!(screen.wait_for_exit(), code);
        screen.with_terminal(|terminal| {
            assert_eq!(terminal.modes(), untouched);
            assert!(terminal.cursor().visible);
        });
    }
}

#[test]
fn ctrl_with_a_letter_of_another_script_is_the_shortcut_in_its_place() {
    let forms = [("", "\x03"), ("\x1b[>1u", "\x1b[99;5u"), ("\x1b[>4;2m", "\x1b[27;5;99~")];
    for (modes, form) in forms {
        let sandbox = server();
        open_tap(&sandbox, "tap", modes);
        let screen = attach(&sandbox, "tap is ready");
        for letter in ['с', 'ψ', 'ב', 'ؤ'].map(u32::from) {
            screen.send(format!("\x1b[{letter};5u\x1b[{letter}::99;5u\x1b[27;5;{letter}~"));
        }
        assert_tapped(&sandbox, "tap", &form.repeat(12));
    }
}

#[test]
fn each_of_several_prefixes_works() {
    let sandbox = sandbox();
    sandbox.configure("[keys]\nprefix = ['ctrl+space', 'ctrl+s']\n");
    sandbox.start_server();
    open_tap(&sandbox, "tap", "");
    let screen = attach(&sandbox, "tap is ready");
    screen.send("\x02\x13\x13\0v\x13v");
    assert_tapped(&sandbox, "tap", "\x02\x13");
    wait_until("two splits", || panes(&sandbox).len() == 3);
}
